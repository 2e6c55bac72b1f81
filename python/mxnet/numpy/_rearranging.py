"""Functions that reorder elements, or pick some of them by position."""

import math
from typing import Any

import numpy as onp

from .._core import ArrayBase
from . import _internal as npi
from ._constants import as_input
from ._operands import NUMBERS, Array, Axis, is_array, is_integer, is_symbol
from ._ufuncs import on_numbers

# Small calls of these are frequent, so the usual ones take a short cut.
_flip, _take = npi.operator("_npi_flip"), npi.operator("_npi_take")


def flip(m: Any, axis: Axis = None, out: Array = None) -> Any:
    """Reverses the order along some axes, by default along all."""
    if not isinstance(m, ArrayBase) and isinstance(m, NUMBERS):  # The first test is faster.
        return on_numbers("flip", out, m, axis)
    return _flip(m, axis) if out is None else _flip(m, axis, out=out)


def flipud(m: Array) -> Array:
    """Reverses the first axis."""
    return flip(m, 0)


def fliplr(m: Array) -> Array:
    """Reverses the second axis."""
    return flip(m, 1)


def roll(a: Array, shift: Any, axis: Axis = None) -> Array:
    """Moves the elements up along some axes, or as if flattened. The last come in at the start."""
    return npi.roll(a, shift, axis)


def rot90(m: Array, k: int = 1, axes: tuple[int, int] = (0, 1)) -> Array:
    """Turns by `k` right angles, from the first of two axes towards the second."""
    return npi.rot90(m, k, axes)


def moveaxis(a: Array, source: Any, destination: Any) -> Array:
    """Moves some axes to new positions. The others keep their order."""
    return npi.moveaxis(a, source, destination)


def swapaxes(a: Array, axis1: int, axis2: int) -> Array:
    """A copy with two axes exchanged."""
    return npi.swapaxes(a, axis1, axis2)


def take(
    a: Array, indices: Any, axis: int | None = None, mode: str = "raise", out: Array = None
) -> Array:
    """The slices at some positions along an axis, or the elements of the flattened array.

    A position outside the axis raises an IndexError, unless the mode is "clip" or "wrap".
    """
    if axis is None:
        a, axis = as_input(a, indices).reshape(-1), 0
    return _take(a, indices, axis, mode) if out is None else _take(a, indices, axis, mode, out=out)


def diag(array: Array, k: int = 0) -> Array:
    """The diagonal of a matrix that lies `k` above the main one; or a vector as that diagonal."""
    return npi.diag(array, k)


def diagflat(array: Array, k: int = 0) -> Array:
    """`diag` of the flattened array."""
    return npi.diagflat(array, k)


def diagonal(a: Array, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """A copy of a diagonal in the plane of two axes. It becomes the last axis."""
    return npi.diagonal(a, offset, axis1, axis2)


def trace(a: Array, offset: int = 0, axis1: int = 0, axis2: int = 1, out: Array = None) -> Array:
    """The sum of `diagonal`."""
    return npi.trace(a, offset, axis1, axis2, out=out)


def tril(m: Array, k: int = 0) -> Array:
    """Each matrix, with zeros above the diagonal that lies `k` above the main one."""
    return npi.tril(m, k)


def triu(m: Array, k: int = 0) -> Array:
    """Each matrix, with zeros below the diagonal that lies `k` above the main one."""
    return npi.triu(m, k)


def _rows(stacked: Array) -> Any:
    """A tuple of them. A symbol, which cannot count its rows, stays whole."""
    return stacked if is_symbol(stacked) else tuple(stacked)


def diag_indices_from(arr: Array) -> Any:
    """For each axis, the positions of the main diagonal along it."""
    return _rows(npi.diag_indices_from(arr))


def unravel_index(indices: Any, shape: Any, order: str = "C") -> Any:
    """For each axis of a shape, the coordinates of some positions in the flattened array."""
    if not is_array(indices):
        return onp.unravel_index(indices, shape, order)  # type: ignore[call-overload]
    if order not in ("C", "F"):
        raise ValueError(f"the order is 'C' or 'F', not {order!r}")
    sizes = (shape,) if is_integer(shape) else tuple(shape)
    whole = indices.astype(onp.int64)
    within = npi.operator("_npx_constraint_check")(
        (whole >= 0) & (whole < math.prod(sizes)), f"a position is outside the shape {sizes}"
    )
    unravel = npi.operator("_unravel_index")
    if order == "C":
        return _rows(unravel(indices * within, sizes))
    return _rows(flipud(unravel(indices * within, sizes[::-1])))
