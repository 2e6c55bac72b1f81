"""Extras, and the older home of `mx.nd.contrib` and `mx.sym.contrib`."""

import importlib as _importlib

from . import autograd, ndarray, symbol
from . import io as io
from . import ndarray as nd
from . import symbol as sym

__all__ = ["autograd", "nd", "ndarray", "sym", "symbol"]


def __getattr__(name: str) -> object:
    """Imports the larger extras at their first use."""
    name = "quantization" if name == "quant" else name
    if name not in "amp onnx quantization svrg_optimization tensorboard tensorrt text".split():
        raise AttributeError(f"module 'mxnet.contrib' has no attribute {name!r}")
    return _importlib.import_module(f"mxnet.contrib.{name}")
