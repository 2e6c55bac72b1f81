"""The array class. Its arithmetic and comparisons come from the native base."""

import warnings
from typing import Any

import numpy as onp

from .. import _core
from ..base import DTYPES, found_in_package
from ..context import Context
from ..ndarray import NDArray
from . import _elementwise, _indexing, _protocols
from ._methods import Methods, _np
from ._operands import Array, require_c_order, scalar_type

__getattr__ = found_in_package(__name__)

_DESCRIPTIONS = {dtype: onp.dtype(dtype) for dtype in DTYPES}


class ndarray(Methods, NDArray):  # type: ignore[misc]
    """An array with NumPy's interface, on some device, that autograd can follow.

    Use `array`, `zeros` and the like to make one. It is always row-major, so only indexing that
    selects a contiguous part shares memory; `reshape`, `T` and the others copy.
    """

    __module__ = "mxnet.numpy"

    __array_ufunc__ = _protocols.array_ufunc
    __array_function__ = _protocols.array_function
    __getitem__ = _indexing.read
    __setitem__ = _indexing.write
    reshape_view = NDArray.reshape

    @property
    def dtype(self) -> Any:
        """The `numpy.dtype` of the elements."""
        return _DESCRIPTIONS[scalar_type(self)]

    def __reduce__(self) -> tuple[Any, ...]:
        return ndarray, (None,), self.__getstate__()

    def _device_suffix(self, separator: str) -> str:
        return f"{separator}{self.ctx}" if self.ctx.device_type == "gpu" else ""

    def __repr__(self) -> str:
        """As NumPy's, but the type that goes without saying is float32. A GPU is named."""
        values = self.asnumpy()
        text = "array(" + onp.array2string(values, separator=", ", prefix="array(", suffix=",")
        if not values.size and values.shape != (0,):
            text += f", shape={values.shape}"
        if self.dtype != onp.float32 and (self.dtype != bool or not values.size):
            text += f", dtype={self.dtype}"
        return f"{text}{self._device_suffix(', ctx=')})"

    def __str__(self) -> str:
        return f"{self.asnumpy()!s}{self._device_suffix(' @') if self.ndim else ''}"

    def __format__(self, fmt: str) -> str:
        return format(self.asnumpy() if self.ndim else self.item(), fmt)

    def __bool__(self) -> bool:
        if self.size > 1:
            raise ValueError(f"an array of {self.size} elements is neither true nor false")
        if not self.size:
            warnings.warn("an empty array counts as false", DeprecationWarning, stacklevel=2)
        return self.size == 1 and bool(self.item())

    def _only_element(self) -> Any:
        if self.size != 1:
            raise TypeError(f"an array of shape {self.shape} is not a number")
        return self.item()

    def __float__(self) -> float:
        return float(self._only_element())

    def __int__(self) -> int:
        return int(self._only_element())

    def __index__(self) -> int:
        if self.ndim or self.dtype.kind not in "iu":
            raise TypeError("only an array of integers without axes can serve as an index")
        return self.item()

    def __iand__(self, other: Any) -> Array:  # type: ignore[misc]
        return _elementwise.bitwise_and(self, other, self)

    def __ior__(self, other: Any) -> Array:  # type: ignore[misc]
        return _elementwise.bitwise_or(self, other, self)

    def __ixor__(self, other: Any) -> Array:  # type: ignore[misc]
        return _elementwise.bitwise_xor(self, other, self)

    def __imatmul__(self, other: Any) -> Array:
        return _np.matmul(self, other, self)

    def copy(self, order: str = "C") -> Array:
        """The same values in new memory on the same device."""
        require_c_order("copy", order)
        return _core.copy_to_device(self, self.ctx)

    def item(self, *args: Any) -> Any:
        """One element as a Python number: the only one, or that at a flat or full index."""
        return self.asnumpy().item(*args)

    def tolist(self) -> Any:
        """The values as nested lists of Python numbers."""
        return self.asnumpy().tolist()

    def nonzero(self) -> tuple[Array, ...]:
        """For each axis, the coordinates of the elements that are not 0."""
        return _np.nonzero(self)

    def attach_grad(self, grad_req: str = "write") -> None:  # type: ignore[override]
        """Gives it a `grad` of zeros, which backward passes write or add to; "null" gives none."""
        if grad_req == "null":
            _core.attach_gradient(self, None, grad_req)
        else:
            super().attach_grad(grad_req)

    def as_in_ctx(self, ctx: Context) -> Array:
        """The array itself if it is on that device, and otherwise a copy there."""
        return self if self.ctx == ctx else self.copyto(ctx)

    def as_nd_ndarray(self) -> NDArray:
        """The same memory and history as an `mx.nd.NDArray`."""
        return _core.with_flavor(self, False)
