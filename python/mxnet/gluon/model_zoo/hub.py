"""Weights in safetensors files, from a Hugging Face repository or a folder."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ... import ndarray
from ...base import FilePath
from ...ndarray import NDArray
from ..block import Block
from ..parameter import Parameter, _Contexts
from ..utils import _brief_print_list

__all__ = ["load_weights"]

_WEIGHTS, _CONFIG = "model.safetensors", "config.json"
_REPOSITORY = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_PYTORCH_NAMES = {"gamma": "weight", "beta": "bias"}
_PYTORCH_COUNTER = "num_batches_tracked"  # Gluon's BatchNorm has no use for it.


def load_weights(
    net: Block, source: FilePath, ctx: _Contexts = None, revision: str | None = None
) -> None:
    """Give `net` the weights in `source`: a file, a folder, or a repository as "owner/name".

    A folder or repository holds `model.safetensors`; `revision` is a repository's branch, tag or
    commit. Arrays are named by attribute path, as Gluon or PyTorch writes it, and are converted to
    the types of the parameters. If they do not suit `net`, ValueError says how, and `net` is
    unchanged.
    """
    weights_file, config_file = _locate(source, revision)
    arrays = ndarray.load(weights_file)
    if not isinstance(arrays, dict):
        raise ValueError(f"the arrays in '{weights_file}' have no names")
    params = net._collect_params_with_prefix()
    arrays = _with_gluon_names(arrays, params)
    faults = _config_mismatches(net, config_file) + _array_mismatches(arrays, params)
    if faults:
        raise ValueError(f"'{source}' does not suit this {type(net).__name__}: {'; '.join(faults)}")
    for path, param in params.items():
        param._load_init(arrays[path], ctx, cast_dtype=True)


def _locate(source: FilePath, revision: str | None) -> tuple[Path, Path | None]:
    """The file of weights, and the description of their network if there is one."""
    path = Path(source).expanduser()
    if not path.exists():
        # A mistyped path is not sent to the hub.
        is_file_name = path.suffix in (".params", ".safetensors")
        if not isinstance(source, str) or is_file_name or not _REPOSITORY.fullmatch(source):
            raise FileNotFoundError(f"'{source}' is no file, no folder and no repository's name")
        return _from_repository(source, revision)
    if revision is not None:
        raise ValueError(f"revision='{revision}' needs a repository, but '{source}' is on disk")
    if not path.is_dir():
        return path, None
    if not (path / _WEIGHTS).exists():
        raise FileNotFoundError(f"the folder '{source}' has no {_WEIGHTS}")
    return path / _WEIGHTS, path / _CONFIG if (path / _CONFIG).exists() else None


def _from_repository(name: str, revision: str | None) -> tuple[Path, Path | None]:
    try:
        from huggingface_hub import hf_hub_download
        from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError
    except ImportError as error:
        raise ImportError(
            f"'{name}' is not on disk, and fetching it as a Hugging Face repository needs "
            "huggingface_hub: pip install 'sennit[hub]'"
        ) from error

    weights = Path(hf_hub_download(name, _WEIGHTS, revision=revision))
    try:
        return weights, Path(hf_hub_download(name, _CONFIG, revision=revision))
    except (EntryNotFoundError, LocalEntryNotFoundError):
        return weights, None


def _with_gluon_names(
    arrays: Mapping[str, NDArray], params: Mapping[str, Parameter]
) -> dict[str, NDArray]:
    renamed = {}
    for path in params.keys() - arrays.keys():
        layer, dot, leaf = path.rpartition(".")
        theirs = layer + dot + _PYTORCH_NAMES.get(leaf, leaf)
        if theirs not in params:
            renamed[theirs] = path
    return {
        renamed.get(name, name): array
        for name, array in arrays.items()
        if name in params or not name.endswith(_PYTORCH_COUNTER)
    }


def _config_mismatches(net: Block, config_file: Path | None) -> list[str]:
    """Finds variants in timm whose arrays have the same shapes but are used in another way."""
    ours = getattr(net, "_timm_architecture", None)
    if ours is None or config_file is None:
        return []
    try:
        config: dict[str, Any] = {**json.loads(config_file.read_bytes())}
    except (ValueError, TypeError) as error:
        raise ValueError(f"'{config_file}' is not a JSON object: {error}") from error
    wanted = {"architecture": ours, "global_pool": "avg", "model_args": {}}
    return [
        f"its {key} is {config[key]!r}, not {value!r}"
        for key, value in wanted.items()
        if config.get(key, value) != value
    ]


def _array_mismatches(arrays: Mapping[str, NDArray], params: Mapping[str, Parameter]) -> list[str]:
    faults = []
    if missing := [path for path in params if path not in arrays]:
        faults.append(f"it lacks {_brief_print_list(missing, 4)}")
    if extra := [path for path in arrays if path not in params]:
        faults.append(f"the network has no {_brief_print_list(extra, 4)}")
    misshapen = [
        f"'{path}' has the shape {arrays[path].shape}, not {param.shape}"
        for path, param in params.items()
        if path in arrays and not _fits(arrays[path].shape, param.shape)
    ]
    if len(misshapen) > 3:
        misshapen[2:] = [f"{len(misshapen) - 2} more shapes differ"]
    return faults + misshapen


def _fits(shape: tuple[int, ...], partial: tuple[int, ...] | None) -> bool:
    if not partial:
        return True
    return len(shape) == len(partial) and all(
        wanted <= 0 or size == wanted for size, wanted in zip(shape, partial, strict=True)
    )
