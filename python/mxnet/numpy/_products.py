"""Products of arrays. Those of integers are exact, and wrap as their type does."""

import string
from typing import Any

import numpy as onp

from ..util import _check_ufunc_options
from . import _internal as npi
from ._constants import as_inputs
from ._operands import Array, is_integer, is_symbol

# Small products are frequent, so their usual calls take a short cut.
_dot, _matmul = npi.operator("_np_dot"), npi.operator("_npi_matmul")


def dot(a: Array, b: Array, out: Array = None) -> Array:
    """Sums products over the last axis of `a` and the last but one of `b`, or its only one."""
    return _dot(a, b) if out is None else _dot(a, b, out=out)


def matmul(a: Array, b: Array, out: Array = None, **kwargs: Any) -> Array:
    """The products of the matrices in the last two axes. The other axes are broadcast."""
    if kwargs:
        _check_ufunc_options("matmul", kwargs)
    return _matmul(a, b) if out is None else _matmul(a, b, out=out)


def tensordot(a: Array, b: Array, axes: Any = 2) -> Array:
    """Sums products over a pair of lists of axes, or over a number of adjoining ones."""
    if is_integer(axes):
        return npi.tensordot_int_axes(a, b, axes)
    if len(axes) != 2:
        raise ValueError(f"the axes are a number or a pair, not {axes!r}")
    return npi.tensordot(a, b, *(onp.ravel(each).tolist() for each in axes))


def inner(a: Array, b: Array) -> Array:
    """Sums products over the last axis of each."""
    return tensordot(a, b, (-1, -1))


def outer(a: Array, b: Array) -> Array:
    """The matrix of each element of `a` times each element of `b`."""
    return npi.tensordot_int_axes(*(x.reshape(-1) for x in as_inputs((a, b))), 0)


def vdot(a: Array, b: Array) -> Array:
    """The inner product of the flattened arrays."""
    return npi.tensordot_int_axes(*(x.reshape(-1) for x in as_inputs((a, b))), 1)


def kron(a: Array, b: Array) -> Array:
    """A copy of `b` for each element of `a`, scaled by it."""
    return npi.kron(a, b)


def cross(
    a: Array, b: Array, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None
) -> Array:
    """The cross products of vectors with three components. Those of two give a number each."""
    if axis is not None:
        axisa = axisb = axisc = axis
    a, b = as_inputs((a, b))
    a, b = npi.moveaxis(a, axisa, -1), npi.moveaxis(b, axisb, -1)
    products = npi.cross(a, b)
    if axisc == -1:
        return products
    if is_symbol(a):
        raise NotImplementedError("a symbol's cross products lie along its last axis")
    return products if a.shape[-1] == b.shape[-1] == 2 else npi.moveaxis(products, -1, axisc)


def _subscripts_from(axes: Any) -> str:
    letters = string.ascii_uppercase + string.ascii_lowercase
    if not all(axis is ... or 0 <= axis < len(letters) for axis in axes):
        raise ValueError(f"axes are named by numbers from 0 to {len(letters) - 1}, not {axes}")
    return "".join("..." if axis is ... else letters[axis] for axis in axes)


EINSUM_OPTIONS = {"out", "optimize"}


def einsum(*operands: Any, **kwargs: Any) -> Array:
    """Sums products as Einstein's notation says, such as `einsum("ij,jk->ik", a, b)`.

    Each array may instead be followed by a list of numbers for its axes. It takes `out`. Pairs are
    multiplied in an order that keeps their products small, whatever `optimize` says.
    """
    if unknown := kwargs.keys() - EINSUM_OPTIONS:
        raise TypeError(f"einsum takes no arguments named {sorted(unknown)}")
    if len(operands) < 2:
        raise ValueError("einsum needs subscripts and at least one array")
    if isinstance(operands[0], str):
        subscripts, arrays = operands[0], operands[1:]
    else:
        subscripts, arrays = ",".join(map(_subscripts_from, operands[1::2])), operands[:-1:2]
        if len(operands) % 2:
            subscripts += "->" + _subscripts_from(operands[-1])
    optimize = int(bool(kwargs.get("optimize")))
    return npi.einsum(*arrays, subscripts=subscripts, optimize=optimize, out=kwargs.get("out"))
