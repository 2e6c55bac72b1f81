"""The C API through ctypes, under the names that `mxnet.base` has for it."""

import array
import ctypes
import functools
from collections.abc import Sequence
from typing import Any

from ._core import MXNetError
from .libinfo import find_lib_path

mx_int, mx_uint, mx_int64, mx_float = ctypes.c_int, ctypes.c_uint, ctypes.c_int64, ctypes.c_float
mx_float_p = ctypes.POINTER(mx_float)
NDArrayHandle = SymbolHandle = OpHandle = CachedOpHandle = ExecutorHandle = ctypes.c_void_p
DataIterCreatorHandle = DataIterHandle = KVStoreHandle = RecordIOHandle = ctypes.c_void_p
ProfileHandle = DLPackHandle = ctypes.c_void_p


@functools.cache
def library() -> ctypes.CDLL:
    # Calls keep Python's lock, which guards the arrays behind the handles. Waits release it.
    loaded = ctypes.PyDLL(find_lib_path()[0])
    loaded.MXGetLastError.restype = loaded.NNGetLastError.restype = ctypes.c_char_p
    # Programs that hand DLPack's capsules to the library rely on this, as MXNet sets it.
    ctypes.pythonapi.PyCapsule_GetPointer.restype = ctypes.c_void_p
    return loaded


def check_call(ret: int) -> None:
    """Raises MXNetError if a function of the C API has returned anything but 0."""
    if ret != 0:
        raise MXNetError(library().MXGetLastError().decode(errors="replace"))


class OwnedSymbolHandle(ctypes.c_void_p):
    """Frees its symbol when it dies."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self._free = library().MXSymbolFree  # At exit, this module may die first.

    def __del__(self) -> None:
        self._free(self)


def c_str(string: str) -> ctypes.c_char_p:
    return ctypes.c_char_p(string.encode())


def c_array(ctype: Any, values: Sequence[Any]) -> Any:
    """A new ctypes array of the values."""
    return (ctype * len(values))(*values)


def c_str_array(strings: Sequence[str]) -> Any:
    return c_array(ctypes.c_char_p, [each.encode() for each in strings])


def c_array_buf(ctype: Any, buf: "array.array[Any]") -> Any:
    """A ctypes array in the memory of `buf`."""
    return (ctype * len(buf)).from_buffer(buf)


def c_handle_array(objs: Sequence[Any]) -> Any:
    """A ctypes array of the handles of arrays or symbols."""
    handles = [getattr(each.handle, "_as_parameter_", each.handle) for each in objs]
    result = c_array(ctypes.c_void_p, handles)
    result.owners = handles
    return result
