"""The array class. Its properties and its arithmetic come from the native base."""

import ctypes
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core, _operators, autograd
from ..base import DTYPES, MXNetError, dtype_flag, found_in_package
from ..context import Context
from . import _indexing, _internal, op

# The numbers in files and in `__storage_type__`.
_STORAGE_TYPE_STR_TO_ID = {"undefined": -1, "default": 0, "row_sparse": 1, "csr": 2}
_STORAGE_TYPE_ID_TO_STR = {number: name for name, number in _STORAGE_TYPE_STR_TO_ID.items()}
py_slice = slice  # Programs import this, since `mx.nd.slice` hides the built-in.
__getattr__ = found_in_package(__name__)


class ReshapeError(MXNetError, ValueError):
    """MXNet raises one or the other, depending on whether the shape is too large or too small."""


def _adopt(array: "NDArray", handle: Any) -> None:
    number = (handle.value or 0) if isinstance(handle, ctypes.c_void_p) else handle
    if not isinstance(number, int):
        raise TypeError(f"the handle must be an NDArray or a c_void_p, not {type(handle).__name__}")
    try:
        _core.adopt(array, number)
    except MXNetError as error:
        raise ValueError(f"{error}; a monitor's is valid only inside the callback") from None


class NDArray(_core.ArrayBase):
    """A dense array on some device.

    Operations return at once and run in the background, in an order that gives the same results
    as running them one by one. Reading values waits for them, and raises their errors.
    """

    __slots__ = ("__weakref__",)
    __array_priority__ = 1000.0  # NumPy leaves `number * array` to this class.

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def __init__(self, handle: Any, writable: bool = True) -> None:
        """Another object for an array, or the owner of a handle from a callback or the C API.

        Use `array`, `zeros` and the like to make an array.
        """
        if isinstance(handle, NDArray):
            _core.share(self, handle)
        elif handle is not None:
            _adopt(self, handle)
        if handle is not None and (sparse := _core.sparse_class_of(self)):
            self.__class__ = sparse
        if not writable:
            if self.stype != "default":
                raise ValueError("a sparse array cannot be read-only")
            self.__class__ = _ReadOnlyArray

    @property
    def handle(self) -> ctypes.c_void_p:
        """This object for the C API, `mx.base._LIB`. The handle lasts as long as the object."""
        return ctypes.c_void_p(self._handle)

    @property
    def stype(self) -> str:
        """The storage: "default" for a dense array, "row_sparse" or "csr"."""
        return "default"

    @property
    def writable(self) -> bool:
        """Whether assignment and in-place arithmetic are allowed."""
        return True

    @property
    def T(self) -> "NDArray":
        """A copy with the axes reversed; the array itself if it has only one."""
        return self if self.ndim < 2 else op.transpose(self)

    def __repr__(self) -> str:
        words = [type(self).__name__, "x".join(map(str, self.shape)), f"@{self.context}"]
        return f"\n{self.asnumpy()}\n<{' '.join(filter(None, words))}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return NDArray, (None,), self.__getstate__()

    def __getstate__(self) -> dict[str, Any]:
        return {"handle": _core.array_to_bytes(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["handle"] is not None:
            _core.array_from_bytes(self, state["handle"])

    def __deepcopy__(self, memo: Any) -> "NDArray":
        return self.detach().copy()

    def __copy__(self) -> "NDArray":
        return self.detach().copy()

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("an array without axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator["NDArray"]:
        return (self[row] for row in range(len(self)))

    def __bool__(self) -> bool:
        if self.size > 1:
            raise ValueError(f"an array of {self.size} elements is neither true nor false")
        return self.size == 1 and bool(self.asscalar())

    def __neg__(self) -> "NDArray":
        return op.negative(self)

    def __abs__(self) -> "NDArray":
        return op.abs(self)

    def __getitem__(self, key: Any) -> "NDArray":
        """Indexes as NumPy does. A contiguous part shares the array's memory; others are copies."""
        return _indexing.read(self, key, not _core.is_np_shape())

    def __setitem__(self, key: Any, value: Any) -> None:
        _indexing.write(self, key, value, not _core.is_np_shape())

    _basic_indexing_slice_is_contiguous = staticmethod(_indexing.selects_a_view)

    def wait_to_read(self) -> None:
        """Waits until the values have been computed."""
        _core.wait_to_read(self)

    def asnumpy(self) -> Any:
        """A copy of the values."""
        values = np.empty(self.shape, self.dtype)
        _core.copy_to_host(self, values)
        return values

    def asscalar(self) -> Any:
        """The only element, as a NumPy scalar."""
        if self.size != 1:
            raise ValueError(f"an array of shape {self.shape} is not a scalar")
        return self.asnumpy().flat[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        if copy is False:
            raise ValueError(
                "an NDArray becomes a NumPy array by copying; use from_dlpack to share"
            )
        return self.asnumpy() if dtype is None else self.asnumpy().astype(dtype, copy=False)

    def astype(self, dtype: Any, copy: bool = True) -> "NDArray":
        """A copy in another type. Without `copy`, an array of that type is returned itself."""
        if not copy and DTYPES[dtype_flag(dtype)] is self.dtype:
            return self
        return op.cast(self, dtype=DTYPES[dtype_flag(dtype)])

    def copy(self) -> "NDArray":
        """The same values in new memory on the same device."""
        return self.copyto(self.context)

    def copyto(self, other: "NDArray | Context") -> "NDArray":
        """Copies into an array of the same shape, or into a new array on a device."""
        if isinstance(other, Context):
            return _core.copy_to_device(self, other)
        if not isinstance(other, NDArray):
            raise TypeError(f"cannot copy to a {type(other).__name__}")
        _core.copy_into(self if self.dtype == other.dtype else self.astype(other.dtype), other)
        return other

    def as_in_context(self, context: Context) -> "NDArray":
        """The array itself if it is on that device, and otherwise a copy there."""
        return self if self.context == context else self.copyto(context)

    def as_nd_ndarray(self) -> "NDArray":
        """The array itself. An `mx.np.ndarray` gives an `NDArray` over its memory."""
        return self

    def as_np_ndarray(self) -> Any:
        """The same memory and history as an `mx.np.ndarray`."""
        return _core.with_flavor(self, True)

    def _at(self, idx: int) -> "NDArray":
        """The older spelling of `array[idx]`, as `_slice` is of `array[start:stop]`."""
        return self[idx]

    def _slice(self, start: int | None, stop: int | None) -> "NDArray":
        return self[start:stop]

    def tostype(self, stype: str) -> "NDArray":
        """A copy with the storage "default", "row_sparse" or "csr"."""
        if stype == "csr" and self.ndim != 2:
            raise ValueError(f"a csr array has two axes, unlike the shape {self.shape}")
        return op.cast_storage(self, stype=stype)

    def reshape(self, *shape: Any, **kwargs: Any) -> "NDArray":
        """The same memory in another shape, which may hold the codes of `mx.nd.reshape`."""
        if unknown := kwargs.keys() - {"shape", "reverse"}:
            raise TypeError(f"reshape takes no arguments named {sorted(unknown)}")
        codes = shape[0] if len(shape) == 1 else shape or kwargs.get("shape", ())
        try:
            return _core.reshaped_view(self, codes, bool(kwargs.get("reverse")))
        except MXNetError as error:
            raise ReshapeError(*error.args) from None

    def _reshaped(self, copy: "NDArray", inplace: bool) -> "NDArray":
        return _core.view(self, copy.shape, 0) if inplace else copy

    def expand_dims(self, axis: int, inplace: bool = False) -> "NDArray":
        """With an axis of size 1 inserted. The result shares the memory if `inplace` is set."""
        return self._reshaped(op.expand_dims(self, axis), inplace)

    def flatten(self, inplace: bool = False) -> "NDArray":
        """With all axes after the first merged. This shares the memory if `inplace` is set."""
        return self._reshaped(op.flatten(self), inplace)

    def squeeze(self, axis: Any = None, inplace: bool = False) -> "NDArray":
        """Without axes of size 1. The result shares the memory if `inplace` is set."""
        return self._reshaped(op.squeeze(self, axis), inplace)

    def broadcast_to(self, shape: Any) -> "NDArray":
        """A copy, repeated along its axes of size 1 and along new leading ones."""
        padded = (1,) * (len(shape) - self.ndim) + self.shape
        if len(padded) != len(shape) or any(
            size not in (1, new) and new for size, new in zip(padded, shape, strict=True)
        ):
            raise ValueError(f"cannot broadcast shape {self.shape} to {tuple(shape)}")
        return op.broadcast_to(_core.view(self, padded, 0), shape=tuple(shape))

    def broadcast_like(self, other: "NDArray") -> "NDArray":
        """`broadcast_to` the shape of another array."""
        return self.broadcast_to(other.shape)

    def split_v2(self, indices_or_sections: Any, axis: int = 0, squeeze_axis: bool = False) -> Any:
        """Cuts an axis into a number of equal parts, or at a tuple of positions."""
        settings = _operators.split_settings(indices_or_sections)
        if settings["sections"] and self.shape[axis] % settings["sections"]:
            raise ValueError(
                f"an axis of size {self.shape[axis]} has no {indices_or_sections} equal parts"
            )
        return _internal._split_v2(self, axis=axis, squeeze_axis=squeeze_axis, **settings)

    def slice_assign(self, rhs: "NDArray", begin: Any, end: Any, step: Any) -> "NDArray":
        """Stores an array in the part that `slice` would select, and returns this array."""
        return _internal._slice_assign(self, rhs, begin, end, step, out=self)

    def slice_assign_scalar(self, value: float, begin: Any, end: Any, step: Any) -> "NDArray":
        """Stores a number throughout the part that `slice` would select, and returns this array."""
        return _internal._slice_assign_scalar(self, value, begin, end, step, out=self)

    def attach_grad(self, grad_req: str = "write", stype: str | None = None) -> None:
        """Gives the array a `grad` of zeros, which backward passes write or add to.

        It is stored like the array, unless `stype` is given.
        """
        if _is_sparse_type(stype := stype or self.stype):
            empty = _core.sparse_zeros(stype, self.shape, self.dtype, self.context)
            _core.attach_gradient(self, empty, grad_req)
            return
        _core.attach_gradient(self, _core.zeros(self.shape, self.dtype, self.context), grad_req)

    def detach(self) -> "NDArray":
        """The same memory, without the history that autograd recorded."""
        return _core.detach(self)

    def backward(
        self, out_grad: "NDArray | None" = None, retain_graph: bool = False, train_mode: bool = True
    ) -> None:
        """`autograd.backward` with this array as the only head."""
        autograd.backward(self, out_grad, retain_graph, train_mode)

    def to_dlpack_for_read(self) -> Any:
        """A DLPack capsule for the memory, once all writes to it have ended."""
        return _core.to_dlpack(self, False, False)

    def to_dlpack_for_write(self) -> Any:
        """A DLPack capsule for the memory, once all reads and writes have ended."""
        return _core.to_dlpack(self, True, False)

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: Any = None,
        copy: bool | None = None,
    ) -> Any:
        if stream is not None or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("an NDArray is shared on its own device only, and on no stream")
        versioned = max_version is not None and max_version[0] >= 1
        return _core.to_dlpack(self.copy() if copy else self, True, versioned)

    def __dlpack_device__(self) -> tuple[int, int]:
        return (2, self.context.device_id) if self.context.device_type == "gpu" else (1, 0)


class _ReadOnlyArray(NDArray):
    """Refuses assignment and in-place arithmetic. Other objects may still change its memory."""

    __slots__ = ()
    writable = False

    def __setitem__(self, *args: Any) -> Any:
        raise ValueError("this array is read-only")

    __iadd__ = __isub__ = __imul__ = __itruediv__ = __imod__ = __setitem__


def _is_sparse_type(stype: str | None) -> bool:
    """Refuses what is no storage type. None means "default"."""
    if stype not in (None, "default", "row_sparse", "csr"):
        raise ValueError(f"{stype!r} is no storage type; choose from default, row_sparse and csr")
    return stype in ("row_sparse", "csr")


def waitall() -> None:
    """Waits for all operations, and raises the first error that no other wait has raised."""
    _core.wait_all()


_operators.add_methods(NDArray, op)
_core.set_array_class(NDArray)
