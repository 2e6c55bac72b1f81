"""Sennit: the API of Apache MXNet 1.9 on an independent implementation.

`mx.nd` and `mx.np` compute on arrays, and `mx.autograd` differentiates them. `mx.gluon` builds and
trains networks as Python objects. `mx.sym` builds them as graphs, which `mx.mod` trains.
"""

import atexit as _atexit
import importlib as _importlib

from . import (
    _core,
    _install_check,
    _job,
    attribute,
    autograd,
    base,
    callback,
    context,
    contrib,
    engine,
    error,
    executor,
    executor_manager,
    gluon,
    image,
    initializer,
    io,
    kvstore,
    libinfo,
    library,
    log,
    lr_scheduler,
    metric,
    model,
    module,
    monitor,
    name,
    ndarray,
    ndarray_doc,
    notebook,
    numpy,
    numpy_dispatch_protocol,
    numpy_extension,
    numpy_op_fallback,
    numpy_op_signature,
    operator,
    optimizer,
    profiler,
    random,
    recordio,
    registry,
    rnn,
    rtc,
    runtime,
    symbol,
    symbol_doc,
    util,
    visualization,
)
from . import image as img
from . import initializer as init
from . import kvstore as kv
from . import module as mod
from . import monitor as mon
from . import ndarray as nd
from . import numpy as np
from . import numpy_extension as npx
from . import random as rnd
from . import symbol as sym
from . import visualization as viz
from ._feed_forward import FeedForward as _FeedForward
from .attribute import AttrScope
from .base import MXNetError
from .context import Context, cpu, cpu_pinned, current_context, gpu
from .util import (
    is_np_array,
    is_np_shape,
    np_array,
    np_shape,
    set_np_shape,
    use_np,
    use_np_array,
    use_np_shape,
)

__version__ = libinfo.__version__
__sennit_version__: str = _core.version

__all__ = [
    "AttrScope",
    "Context",
    "MXNetError",
    "attribute",
    "autograd",
    "base",
    "callback",
    "context",
    "contrib",
    "cpu",
    "cpu_pinned",
    "current_context",
    "engine",
    "error",
    "executor",
    "executor_manager",
    "gluon",
    "gpu",
    "image",
    "img",
    "init",
    "initializer",
    "io",
    "is_np_array",
    "is_np_shape",
    "kv",
    "kvstore",
    "libinfo",
    "library",
    "log",
    "lr_scheduler",
    "metric",
    "mod",
    "model",
    "module",
    "mon",
    "monitor",
    "name",
    "nd",
    "ndarray",
    "ndarray_doc",
    "notebook",
    "np",
    "np_array",
    "np_shape",
    "npx",
    "numpy",
    "numpy_dispatch_protocol",
    "numpy_extension",
    "numpy_op_fallback",
    "numpy_op_signature",
    "operator",
    "optimizer",
    "profiler",
    "random",
    "recordio",
    "registry",
    "rnd",
    "rnn",
    "rtc",
    "runtime",
    "set_np_shape",
    "sym",
    "symbol",
    "symbol_doc",
    "use_np",
    "use_np_array",
    "use_np_shape",
    "util",
    "visualization",
    "viz",
]


def __getattr__(name: str) -> object:
    """Imports at their first use the modules that are slow to load, or that few need."""
    if name not in ("distributed", "onnx", "subgraph", "test_utils"):
        raise AttributeError(f"module 'mxnet' has no attribute {name!r}")
    return _importlib.import_module(f"mxnet.{name}")


# MXNet loads these, so programs use them after importing only the package, as in `import urllib`.
for _name in ("importlib.util", "multiprocessing.pool", "multiprocessing.queues", "urllib.request"):
    _importlib.import_module(_name)

vars(autograd).update(NDArray=nd.NDArray, Symbol=sym.Symbol)  # Their modules import autograd.
vars(model).update(FeedForward=_FeedForward)
_install_check.warn_about_apache_mxnet()
_job.refuse_server_roles()
_atexit.register(_core.shut_down)
_atexit.register(_job.leave)  # It runs first, as it needs the engine.
