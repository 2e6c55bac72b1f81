"""The report of `sennit diagnose`. It contacts no host, and shows no secret."""

from __future__ import annotations

import os
import platform
import re
import sys
from collections.abc import Callable
from functools import partial
from importlib import metadata

from . import _core, _os, libinfo, runtime
from .base import MXNetError

_PACKAGES = re.compile(r"numpy|scipy|pillow|torch|onnx.*|gluon.*|opencv.*|(.*-)?mxnet(-.*)?")
_VARIABLES = re.compile(
    r"(MXNET|SENNIT|DMLC|OMP|KMP|MKL|OPENBLAS|ONEDNN|DNNL|CUDA|NCCL|HF)_.*"
    r"|LD_LIBRARY_PATH|LD_PRELOAD|PYTHONPATH"
)
_SECRET = re.compile(r"TOKEN|KEY|SECRET|PASS|AUTH|CREDENTIAL")
_VECTOR_FLAGS = re.compile(r"sse4.*|avx.*|amx.*|fma|f16c|asimd.*|sve.*|bf16|i8mm")


def _answer(question: Callable[[], object]) -> object:
    """A bad setting is just what the report should show, so it must not end it."""
    try:
        return question()
    except MXNetError as error:
        return f"error: {error}"


def _versions() -> dict[str, object]:
    installed = {str(each.name).lower(): each for each in metadata.distributions()}
    return {
        "Sennit": _core.version,
        "MXNet API": libinfo.__version__,
        "package": libinfo.PACKAGE,
        "Python": f"{platform.python_version()} ({sys.executable})",
        "system": platform.platform(),
        **{
            name: installed[name].version for name in sorted(installed) if _PACKAGES.fullmatch(name)
        },
    }


def _features() -> dict[str, object]:
    features = runtime.feature_list()
    return {
        "on": " ".join(each.name for each in features if each.enabled),
        "off": " ".join(each.name for each in features if not each.enabled),
    }


def _cpu() -> dict[str, object]:
    model, flags = _os.describe_cpu()
    return {
        "model": model or platform.machine(),
        "instructions": " ".join(filter(_VECTOR_FLAGS.fullmatch, flags)),
        "cores": f"{len(_os.allowed_cpus())} of {os.cpu_count()} allowed",
        "threads": _answer(_core.num_threads),
        "memory": f"{_os.memory_bytes() / 2**30:.1f} GiB",
    }


def _describe_gpu(number: int) -> str:
    free, total = _core.gpu_memory_info(number)
    links = (_core.gpu_link(number, other) for other in range(_core.num_gpus()))
    capability = _core.gpu_capability(number)
    return (
        f"{_core.gpu_model(number)}{f' (sm_{capability})' if capability else ''}, "
        f"{free / 2**30:.1f} of {total / 2**30:.1f} GiB free, links {' '.join(map(str, links))}"
    )


def _gpus() -> dict[str, object]:
    count = _answer(_core.num_gpus)
    facts = {"count": count, "backend": _answer(_core.gpu_backend)}
    if count == 0:
        facts["cause"] = _core.why_no_gpus()
    for number in range(count if isinstance(count, int) else 0):
        facts[f"gpu({number})"] = _answer(partial(_describe_gpu, number))
    return facts


def _variables() -> dict[str, object]:
    return {
        # A URL may hold a password before its host, or a signature in its query.
        name: "(hidden)" if _SECRET.search(name) else re.sub(r"(?<=://).*@|\?.*", "(hidden)", value)
        for name, value in sorted(os.environ.items())
        if _VARIABLES.fullmatch(name)
    }


def report() -> str:
    sections = {
        "Versions": _versions(),
        "Features": _features(),
        "CPU": _cpu(),
        "GPUs": _gpus(),
        "Environment": _variables(),
    }
    return "\n\n".join(
        "\n".join([title, *(f"  {name}: {value}" for name, value in facts.items())])
        for title, facts in sections.items()
    )
