"""The older way to use TensorRT, around `symbol.get_backend_symbol("TensorRT")`."""

import os
from typing import Any

from .._core import environment_switch
from ..executor import _set_presets

_VARIABLE = "MXNET_TENSORRT_USE_FP16"


def set_use_fp16(status: bool) -> None:
    """Sets the precision of the regions that state none, and that have not run yet."""
    os.environ[_VARIABLE] = str(int(bool(status)))


def get_use_fp16() -> bool:
    """Whether the regions that state no precision compute in float16. By default they do not."""
    return environment_switch(_VARIABLE, False)


def init_tensorrt_params(
    sym: Any, arg_params: dict[str, Any], aux_params: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Has the executors of `sym` start with these parameters, and returns them all."""
    _set_presets(sym, sym, arg_params, aux_params)
    return dict(arg_params), dict(aux_params)
