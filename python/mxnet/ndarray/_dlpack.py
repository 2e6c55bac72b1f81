"""Arrays that share their memory with other libraries."""

from typing import Any

from .. import _core
from ._creation import array
from .ndarray import NDArray


def to_dlpack_for_read(data: NDArray) -> Any:
    """A DLPack capsule for the array's memory, once all writes to it have ended."""
    return data.to_dlpack_for_read()


def to_dlpack_for_write(data: NDArray) -> Any:
    """A DLPack capsule for the array's memory, once all reads and writes have ended."""
    return data.to_dlpack_for_write()


def from_dlpack(dlpack: Any) -> NDArray:
    """An array over the memory of a capsule, or of an object that has `__dlpack__`.

    The memory must be row-major and on the host. If it is read-only, it is copied.
    """
    if isinstance(dlpack, NDArray):
        return dlpack.detach()
    if hasattr(dlpack, "__dlpack__"):
        try:
            dlpack = dlpack.__dlpack__(max_version=(1, 0))
        except TypeError:  # Older producers know no versions.
            dlpack = dlpack.__dlpack__()
    return _core.from_dlpack(dlpack)


def _unlock(ndarray: Any) -> bool:
    """Makes it writable, as after an earlier `from_numpy`. NumPy refuses where that is unsafe."""
    try:
        ndarray.flags.writeable = True
    except ValueError:
        return ndarray.flags.writeable
    return True


def from_numpy(ndarray: Any, zero_copy: bool = True, array_cls: type[NDArray] = NDArray) -> NDArray:
    """An array of the same type. With `zero_copy` it takes the memory, leaving it read-only.

    Memory that can never be written, such as that of `bytes`, is copied.
    """
    if not hasattr(ndarray, "flags"):
        raise TypeError(f"from_numpy takes a NumPy array, not {type(ndarray).__name__}")
    if zero_copy and not ndarray.flags.c_contiguous:
        raise ValueError("only a C-contiguous array can be shared; pass zero_copy=False to copy it")
    if not (zero_copy and _unlock(ndarray)):
        return array_cls(array(ndarray, dtype=ndarray.dtype))
    try:
        return array_cls(from_dlpack(ndarray))
    finally:
        ndarray.flags.writeable = False
