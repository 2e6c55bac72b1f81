"""The methods that `mx.np.ndarray` and its symbols share."""

import sys
from typing import Any

import numpy as onp

from .. import _operators
from ..base import numpy_dtype
from . import _elementwise, _reductions, _shapes
from . import _internal as npi
from ._operands import Array, Axis, is_symbol, require_c_order

_np: Any = sys.modules[__package__]  # For the families that import these classes.


class _Absent:
    """Hides a method of the classic base class that NumPy's arrays do not have."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, instance: Any, owner: type) -> Any:
        if instance is None:
            return self
        raise AttributeError(
            f"an mx.np array has no {self._name}; look in mx.np or mx.npx, or use as_nd_ndarray()"
        )


def _one_sequence(items: tuple[Any, ...]) -> Any:
    """What was given either as one argument or as several."""
    return items[0] if len(items) == 1 else items


class Methods:
    __slots__ = ()
    _is_numpy = True

    __abs__ = _elementwise.absolute
    __neg__ = _elementwise.negative
    __invert__ = _elementwise.invert
    __and__: Any = _elementwise.bitwise_and
    __or__: Any = _elementwise.bitwise_or
    __xor__: Any = _elementwise.bitwise_xor
    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__
    __ceil__ = _elementwise.ceil
    __floor__ = _elementwise.floor
    __trunc__ = _elementwise.trunc

    argmax = _reductions.argmax
    argmin = _reductions.argmin
    cumsum = _reductions.cumsum
    mean = _reductions.mean
    prod = _reductions.prod
    std = _reductions.std
    var = _reductions.var

    def __round__(self, n: int = 0) -> Array:
        return _elementwise.around(self, n)

    def __matmul__(self, other: Array) -> Array:
        return npi.matmul(self, other)

    def __rmatmul__(self, other: Array) -> Array:
        return _np.matmul(other, self)

    @property
    def T(self) -> Array:
        """A copy with the axes reversed."""
        return _shapes.transpose(self)

    def astype(
        self: Array,
        dtype: Any,
        order: str = "K",
        casting: str = "unsafe",
        subok: bool = True,
        copy: bool = True,
    ) -> Array:
        """In another type. Without `copy`, an array that has the type is returned itself."""
        if order not in ("K", "C", "A") or not subok:
            raise ValueError("astype keeps the order 'C' and the class")
        dtype = numpy_dtype(onp.float32 if dtype is None else dtype)
        if is_symbol(self):
            if casting != "unsafe":
                raise ValueError(f"a symbol has no type yet to check for {casting!r} casting")
        elif not copy and self.dtype == dtype:
            return self
        elif casting != "unsafe" and not onp.can_cast(self.dtype, dtype, casting):  # type: ignore[arg-type]
            raise TypeError(f"casting {self.dtype} to {dtype} is not {casting!r}")
        return npi.cast(self, dtype)

    def all(self, axis: Axis = None, out: Array = None, keepdims: bool = False) -> Array:
        """Whether no element along `axis` is 0."""
        return npi.all(self, axis, keepdims, out=out)

    def any(self, axis: Axis = None, out: Array = None, keepdims: bool = False) -> Array:
        """Whether some element along `axis` is not 0."""
        return npi.any(self, axis, keepdims, out=out)

    def max(self, axis: Axis = None, out: Array = None, keepdims: bool = False) -> Array:
        """The greatest element along `axis`, by default of all."""
        return npi.max(self, axis, keepdims, out=out)

    def min(self, axis: Axis = None, out: Array = None, keepdims: bool = False) -> Array:
        """The least element along `axis`, by default of all."""
        return npi.min(self, axis, keepdims, out=out)

    def sum(
        self, axis: Axis = None, dtype: Any = None, out: Array = None, keepdims: bool = False
    ) -> Array:
        """The sum along `axis`, by default of all elements and in the array's type."""
        return npi.sum(self, axis, dtype, keepdims, out=out)

    def clip(self, min: Any = None, max: Any = None, out: Array = None) -> Array:
        """With what lies outside the bounds moved onto the nearer one. Either may be None."""
        return _elementwise.clip(self, min, max, out)

    def round(self, decimals: int = 0, out: Array = None, **kwargs: Any) -> Array:
        """Rounded to a number of decimals. Halves go to the even neighbour."""
        return _elementwise.around(self, decimals, out, **kwargs)

    def reshape(self, *args: Any, **kwargs: Any) -> Array:
        """A copy in another shape, given as a tuple or size by size. It takes `order`."""
        if args and not kwargs:
            return _shapes._reshape(self, args[0] if len(args) == 1 else args)
        if not args or kwargs.keys() != {"order"}:
            raise TypeError("reshape takes the new shape by position, and `order` by name")
        return _shapes.reshape(self, _one_sequence(args), **kwargs)

    def flatten(self, order: str = "C") -> Array:
        """A copy with one axis."""
        return _shapes.reshape(self, -1, order)

    def copy(self, order: str = "C") -> Array:
        """The same values in new memory."""
        require_c_order("copy", order)
        return npi.copy(self)

    def squeeze(self, axis: Axis = None) -> Array:
        """Without the given axes, which have a size of 1; by default without all such."""
        return _shapes.squeeze(self, axis)

    def transpose(self, *axes: Any) -> Array:
        """With the axes in an order, given as a tuple or one by one; by default reversed."""
        return _shapes.transpose(self, _one_sequence(axes) if axes else None)

    def broadcast_to(self, shape: Any) -> Array:
        """A copy, repeated along its axes of size 1 and along new leading ones."""
        return _shapes.broadcast_to(self, shape)

    def swapaxes(self, axis1: int, axis2: int) -> Array:
        """A copy with two axes exchanged."""
        return _np.swapaxes(self, axis1, axis2)

    def repeat(self, repeats: Any, axis: int | None = None) -> Array:
        """With each element repeated in its place, as by `mx.np.repeat`."""
        return _np.repeat(self, repeats, axis)

    def take(self, indices: Any, axis: int | None = None, mode: str = "raise") -> Array:
        """The slices at some positions along an axis, as by `mx.np.take`."""
        return _np.take(self, indices, axis, mode)

    def dot(self, b: Array, out: Array = None) -> Array:
        """`mx.np.dot` of this array and `b`."""
        return _np.dot(self, b, out)

    def sort(self, axis: int | None = -1, kind: Any = None, order: Any = None) -> Array:
        """A sorted copy. NumPy's method sorts in place."""
        return _np.sort(self, axis, kind, order)

    def argsort(self, axis: int | None = -1, kind: Any = None, order: Any = None) -> Array:
        """The positions, as int64, that would sort an axis."""
        return _np.argsort(self, axis, kind, order)

    def as_np_ndarray(self) -> Array:
        """Itself, since it already belongs to `mx.np`."""
        return self


for _name in (*_operators.METHODS, "asscalar", "split_v2", "tostype"):
    if _name not in (*vars(Methods), "broadcast_like"):
        setattr(Methods, _name, _Absent(_name))
