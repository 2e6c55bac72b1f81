"""New arrays. They are float32 and on the current device unless told otherwise."""

from typing import Any

import numpy as onp

from ..context import Context
from . import _conversion
from . import _internal as npi
from ._constants import as_input
from ._operands import (
    NUMBERS,
    Array,
    fits_a_setting,
    is_array,
    is_integer,
    is_symbol,
    require_c_order,
)

_Device = Context | None


def zeros(shape: Any, dtype: Any = None, order: str = "C", ctx: _Device = None) -> Array:
    """An array of zeros, by default float32 and on the current device."""
    require_c_order("zeros", order)
    return npi.zeros(shape, ctx, dtype)


def ones(shape: Any, dtype: Any = onp.float32, order: str = "C", ctx: _Device = None) -> Array:
    """An array of ones, by default on the current device."""
    require_c_order("ones", order)
    return npi.ones(shape, ctx, dtype)


def _placed(x: Array, dtype: Any, ctx: _Device) -> Array:
    x = x if dtype is None else x.astype(dtype, copy=False)
    return x if ctx is None or is_symbol(x) else x.as_in_ctx(ctx)


def full(
    shape: Any,
    fill_value: Any,
    dtype: Any = None,
    order: str = "C",
    ctx: _Device = None,
    out: Array = None,
) -> Array:
    """An array with one number throughout, or with an array that is broadcast to the shape."""
    require_c_order("full", order)
    if fits_a_setting(fill_value):
        if dtype is None and isinstance(fill_value, bool | onp.bool_):
            dtype = bool
        return npi.full(shape, ctx, dtype, float(fill_value), out=out)
    if not is_array(fill_value):
        fill_value = _conversion.array(fill_value, dtype, ctx)
        if is_symbol(model := zeros(())):
            fill_value = as_input(fill_value.asnumpy(), model)
    return npi.broadcast_to(_placed(fill_value, dtype, ctx), shape, out=out)


def full_like(
    a: Array,
    fill_value: Any,
    dtype: Any = None,
    order: str = "C",
    ctx: _Device = None,
    out: Array = None,
) -> Array:
    """`full` with the shape of `a`, and by default with its type and device."""
    require_c_order("full_like", order)
    if fits_a_setting(fill_value) and (ctx is None or is_symbol(a)):
        return npi.full_like(a, float(fill_value), dtype=dtype, out=out)
    if is_symbol(a) and is_integer(fill_value):
        filled = zeros_like(a, dtype) + fill_value
        return filled if dtype is None else filled.astype(dtype)
    return full(a.shape, fill_value, a.dtype if dtype is None else dtype, order, ctx or a.ctx, out)


def zeros_like(
    a: Array, dtype: Any = None, order: str = "C", ctx: _Device = None, out: Array = None
) -> Array:
    """Zeros in the shape of `a`, and by default in its type and on its device."""
    if order == "C" and ctx is None and out is None:
        return npi.full_like(a, 0, None, dtype)
    return full_like(a, 0, dtype, order, ctx, out)


def ones_like(
    a: Array, dtype: Any = None, order: str = "C", ctx: _Device = None, out: Array = None
) -> Array:
    """Ones in the shape of `a`, and by default in its type and on its device."""
    if order == "C" and ctx is None and out is None:
        return npi.full_like(a, 1, None, dtype)
    return full_like(a, 1, dtype, order, ctx, out)


def empty_like(
    prototype: Array, dtype: Any = None, order: str = "C", subok: bool = False, shape: Any = None
) -> Array:
    """An array like another, whose values are unspecified."""
    if subok:
        raise NotImplementedError("empty_like makes no arrays of subclasses")
    if order not in ("C", "F", "A", "K"):  # Unspecified values are the same in any order.
        raise ValueError(f"the order is 'C', 'F', 'A' or 'K', not {order!r}")
    blank = zeros_like(prototype, dtype)
    return blank if shape is None else npi.resize(blank, shape)


def identity(n: int, dtype: Any = None, ctx: _Device = None) -> Array:
    """The identity matrix with `n` rows."""
    if not is_integer(n):
        raise TypeError(f"identity takes a number of rows, not {n!r}")
    if n < 0:
        raise ValueError(f"a matrix cannot have {n} rows")
    return npi.identity((n, n), ctx, dtype)


def eye(N: int, M: int | None = None, k: int = 0, dtype: Any = onp.float32, **kwargs: Any) -> Array:
    """An N by M matrix, by default square, with ones on the diagonal `k` above the main one."""
    require_c_order("eye", kwargs.pop("order", "C"))
    return npi.eye(N, M, k, dtype=dtype, **kwargs)


def indices(dimensions: Any, dtype: Any = onp.int32, ctx: _Device = None) -> Array:
    """For each axis of a grid, the position of every element along it."""
    if not isinstance(dimensions, tuple | list):
        raise ValueError(f"the dimensions are a sequence of sizes, not {dimensions!r}")
    return npi.indices(dimensions, dtype, ctx)


def arange(
    start: float,
    stop: float | None = None,
    step: float | None = 1,
    dtype: Any = None,
    ctx: _Device = None,
) -> Array:
    """Values from `start` up to, but without, `stop`. `arange(n)` counts from 0."""
    if start is None:
        raise ValueError("arange needs a start")
    if step == 0:
        raise ZeroDivisionError("the step of a range cannot be 0")
    if stop is None:
        start, stop = 0, start
    bounds = start, stop, 1 if step is None else step
    if all(map(is_integer, bounds)) and not all(map(fits_a_setting, bounds)):
        steps = npi.arange(0, len(range(*map(int, bounds))), ctx=ctx, dtype=onp.int64)
        return (steps * bounds[2] + start).astype(dtype, copy=False)
    return npi.arange(*bounds, ctx=ctx, dtype=dtype)


def _require_numbers(function: str, start: Any, stop: Any, axis: int) -> None:
    if not isinstance(start, NUMBERS) or not isinstance(stop, NUMBERS) or axis not in (0, -1):
        raise NotImplementedError(f"{function} takes two numbers, and gives one axis")


def linspace(
    start: float,
    stop: float,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
    ctx: _Device = None,
) -> Any:
    """`num` evenly spaced values, of which `stop` is the last if `endpoint`; and their distance."""
    _require_numbers("linspace", start, stop, axis)
    values = npi.linspace(start, stop, num, endpoint, ctx, dtype)
    gaps = num - bool(endpoint)
    return (values, (stop - start) / gaps if gaps > 0 else onp.nan) if retstep else values


def logspace(
    start: float,
    stop: float,
    num: int = 50,
    endpoint: bool = True,
    base: float = 10.0,
    dtype: Any = None,
    axis: int = 0,
    ctx: _Device = None,
) -> Array:
    """`base` to the power of `linspace`."""
    _require_numbers("logspace", start, stop, axis)
    return npi.logspace(start, stop, num, endpoint, base, ctx, dtype)
