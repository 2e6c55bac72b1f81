"""Makes the element-wise functions from their operators."""

from typing import Any

import numpy as onp

from .. import _core
from .._core import ArrayBase
from .._operators import Function
from ..util import _check_ufunc_options
from . import _internal as npi
from ._constants import exact
from ._operands import NUMBERS, Array, fits_a_setting, is_array, is_integer


def _named(function: Function, name: str, operator: str) -> Function:
    function.__name__ = function.__qualname__ = name
    function.__module__ = f"{__package__}._elementwise"
    function.__doc__ = _core.find_operator(operator).doc.replace("lhs", "x1").replace("rhs", "x2")
    return function


def on_numbers(name: str, out: Array, *numbers: Any) -> Any:
    """NumPy's own function `name`, with its result written to `out` if there is one."""
    result = getattr(onp, "trunc" if name == "fix" else name)(*numbers)  # NumPy is retiring fix.
    if out is None:
        return result
    out[...] = result
    return out


def unary(name: str, stem: str | None = None) -> Function:
    """NumPy's function `name`, from the operator `_npi_<stem>`."""
    operator = f"_npi_{stem or name}"
    call = npi.operator(operator)

    def function(x: Any, out: Array = None, **kwargs: Any) -> Any:
        if kwargs:
            _check_ufunc_options(name, kwargs)
        if not isinstance(x, ArrayBase) and isinstance(x, NUMBERS):  # The first test is faster.
            return on_numbers(name, out, x)
        if out is None:
            return call(x)
        if name.startswith("is") and out.dtype != onp.bool_:
            raise TypeError(f"{name} gives booleans, so `out` cannot be of {out.dtype}")
        return call(x, out=out)

    return _named(function, name, operator)


def binary(name: str, stem: str | None = None, reflected: str | None = None) -> Function:
    """NumPy's function `name`, from the operators `_npi_<stem>` and `_npi_<stem>_scalar`.

    `reflected` is the stem for a number on the left, unless the order does not matter.
    """
    operator = f"_npi_{stem or name}"
    of_arrays = npi.operator(operator)
    number_last = npi.operator(f"{operator}_scalar")
    number_first = npi.operator(f"_npi_{reflected}_scalar") if reflected else number_last

    def function(x1: Any, x2: Any, out: Array = None, **kwargs: Any) -> Any:
        if kwargs:
            _check_ufunc_options(name, kwargs)
        if not isinstance(x2, ArrayBase) and isinstance(x2, NUMBERS):
            if not isinstance(x1, ArrayBase) and isinstance(x1, NUMBERS):
                return on_numbers(name, out, x1, x2)
            call, x, number = number_last, x1, x2
        elif not isinstance(x1, ArrayBase) and isinstance(x1, NUMBERS):
            call, x, number = number_first, x2, x1
        else:
            return of_arrays(x1, x2) if out is None else of_arrays(x1, x2, out=out)
        is_int = is_integer(number)
        if is_int and not fits_a_setting(number) and is_array(whole := exact(number, x)):
            return of_arrays(*((x, whole) if x is x1 else (whole, x)), out=out)
        return call(x, float(number), is_int, out=out)

    return _named(function, name, operator)
