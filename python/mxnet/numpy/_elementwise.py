"""Functions that work element by element, with broadcasting."""

from typing import Any

import numpy as onp

from .._core import ArrayBase
from ..util import _check_ufunc_options
from . import _internal as npi
from ._constants import as_input, exact
from ._operands import (
    NUMBERS,
    Array,
    able_to_hold,
    fits_a_setting,
    holds_floats,
    is_array,
)
from ._ufuncs import binary, on_numbers, unary

_PLAIN = (int, float)

abs = unary("abs", "absolute")
absolute = unary("absolute")
arccos = unary("arccos")
arccosh = unary("arccosh")
arcsin = unary("arcsin")
arcsinh = unary("arcsinh")
arctan = unary("arctan")
arctanh = unary("arctanh")
bitwise_not = unary("bitwise_not")
cbrt = unary("cbrt")
ceil = unary("ceil")
cos = unary("cos")
cosh = unary("cosh")
deg2rad = unary("deg2rad", "radians")
degrees = unary("degrees")
exp = unary("exp")
expm1 = unary("expm1")
fabs = unary("fabs", "absolute")
fix = unary("fix")
floor = unary("floor")
invert = unary("invert", "bitwise_not")
isfinite = unary("isfinite")
isinf = unary("isinf")
isnan = unary("isnan")
isneginf = unary("isneginf")
isposinf = unary("isposinf")
log = unary("log")
log10 = unary("log10")
log1p = unary("log1p")
log2 = unary("log2")
logical_not = unary("logical_not")
negative = unary("negative")
rad2deg = unary("rad2deg", "degrees")
radians = unary("radians")
reciprocal = unary("reciprocal")
rint = unary("rint")
sign = unary("sign")
sin = unary("sin")
sinh = unary("sinh")
sqrt = unary("sqrt")
square = unary("square")
tan = unary("tan")
tanh = unary("tanh")
trunc = unary("trunc")

add = binary("add")
arctan2 = binary("arctan2", reflected="rarctan2")
bitwise_and = binary("bitwise_and")
bitwise_or = binary("bitwise_or")
bitwise_xor = binary("bitwise_xor")
copysign = binary("copysign", reflected="rcopysign")
divide = binary("divide", "true_divide", "rtrue_divide")
equal = binary("equal")
greater = binary("greater", reflected="less")
greater_equal = binary("greater_equal", reflected="less_equal")
hypot = binary("hypot")
lcm = binary("lcm")
ldexp = binary("ldexp", reflected="rldexp")
less = binary("less", reflected="greater")
less_equal = binary("less_equal", reflected="greater_equal")
maximum = binary("maximum")
minimum = binary("minimum")
mod = binary("mod", reflected="rmod")
multiply = binary("multiply")
not_equal = binary("not_equal")
power = binary("power", reflected="rpower")
remainder = binary("remainder", "mod", "rmod")
subtract = binary("subtract", reflected="rsubtract")
true_divide = binary("true_divide", reflected="rtrue_divide")


def around(x: Any, decimals: int = 0, out: Array = None, **kwargs: Any) -> Any:
    """Rounds to a number of decimals. Halves go to the even neighbour."""
    if kwargs:
        _check_ufunc_options("around", kwargs)
    if not isinstance(x, ArrayBase) and isinstance(x, NUMBERS):
        return on_numbers("around", out, x, decimals)
    return npi.around(x, decimals, out=out)


round = round_ = around


def clip(a: Array, a_min: Any, a_max: Any, out: Array = None) -> Array:
    """Moves what lies outside the bounds onto the nearer one. Either bound may be None."""
    if type(a_min) in _PLAIN and type(a_max) in _PLAIN and a_min <= a_max and holds_floats(a):
        return npi.clip(a, a_min, a_max, out=out)
    if a_min is None and a_max is None:
        raise ValueError("clip needs a lower or an upper bound")
    if a_max is None:
        return maximum(a, a_min, out)
    if a_min is None:
        return minimum(a, a_max, out)
    if is_array(a) and fits_a_setting(a_min) and fits_a_setting(a_max) and a_min <= a_max:
        return npi.clip(able_to_hold(a, a_min, a_max), a_min, a_max, out=out)
    return minimum(maximum(a, a_min), a_max, out)


def nan_to_num(
    x: Any,
    copy: bool = True,
    nan: float = 0.0,
    posinf: float | None = None,
    neginf: float | None = None,
    **kwargs: Any,
) -> Any:
    """Replaces NaN and the infinities, by default with 0 and the ends of the type's range.

    Without `copy`, an array is changed in place.
    """
    _check_ufunc_options("nan_to_num", kwargs)
    if isinstance(x, NUMBERS):
        return onp.nan_to_num(x, copy, nan, posinf, neginf)
    out = x if not copy and isinstance(x, ArrayBase) else None
    return npi.nan_to_num(x, nan=nan, posinf=posinf, neginf=neginf, out=out)


def where(condition: Any, x: Any = None, y: Any = None) -> Any:
    """`x` where the condition holds and `y` elsewhere. With neither, `nonzero(condition)`."""
    if isinstance(condition, ArrayBase) and isinstance(x, ArrayBase) and isinstance(y, ArrayBase):
        return npi.where(condition, x, y)
    if x is None and y is None:
        return tuple(npi.nonzero(condition).T)
    if x is None or y is None:
        raise ValueError("where takes both x and y, or neither")
    if isinstance(condition, NUMBERS):
        return x if condition else y
    if isinstance(x, NUMBERS) and isinstance(y, NUMBERS):
        return npi.where_scalar2(condition, float(x), float(y))
    if isinstance(y, NUMBERS) and not is_array(y := exact(y, x)):
        return npi.where_rscalar(condition, able_to_hold(as_input(x, condition), y), float(y))
    if isinstance(x, NUMBERS) and not is_array(x := exact(x, y)):
        return npi.where_lscalar(condition, able_to_hold(as_input(y, condition), x), float(x))
    return npi.where(condition, x, y)
