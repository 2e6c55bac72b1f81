"""The C predictor, for a symbol whose input is "data"."""

import tempfile
from ctypes import POINTER, byref, c_uint, c_void_p
from pathlib import Path

import numpy as np

from mxnet import nd
from mxnet.base import _LIB, c_array, c_str, c_str_array, check_call


def predict(symbol, weights, data):
    """The first output."""
    with tempfile.TemporaryDirectory() as folder:
        nd.save(f"{folder}/weights", weights)
        contents = Path(folder, "weights").read_bytes()
    handle, sizes, rank = c_void_p(), POINTER(c_uint)(), c_uint()
    shapes = c_str_array(["data"]), c_array(c_uint, [0, data.ndim]), c_array(c_uint, data.shape)
    check_call(
        _LIB.MXPredCreate(
            c_str(symbol.tojson()), contents, len(contents), 1, 0, 1, *shapes, byref(handle)
        )
    )
    try:
        check_call(_LIB.MXPredSetInput(handle, b"data", c_void_p(data.ctypes.data), data.size))
        check_call(_LIB.MXPredForward(handle))
        check_call(_LIB.MXPredGetOutputShape(handle, 0, byref(sizes), byref(rank)))
        output = np.empty(sizes[: rank.value], np.float32)
        check_call(_LIB.MXPredGetOutput(handle, 0, c_void_p(output.ctypes.data), output.size))
    finally:
        check_call(_LIB.MXPredFree(handle))
    return output
