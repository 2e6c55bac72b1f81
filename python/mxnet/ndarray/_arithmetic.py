"""Functions of two operands, each of which is an array or a number. Arrays are broadcast."""

import operator
from collections.abc import Callable
from typing import Any

from ..base import numeric_types
from . import _internal, op
from .ndarray import NDArray

__all__ = [
    "add",
    "divide",
    "equal",
    "greater",
    "greater_equal",
    "lesser",
    "lesser_equal",
    "logical_and",
    "logical_or",
    "logical_xor",
    "maximum",
    "minimum",
    "modulo",
    "multiply",
    "not_equal",
    "power",
    "subtract",
    "true_divide",
]

Binary = Callable[[Any, Any], Any]


def _checked(name: str, doc: str, apply: Binary) -> Binary:
    def function(lhs: Any, rhs: Any) -> Any:
        for operand in (lhs, rhs):
            if not isinstance(operand, (NDArray, *numeric_types)):
                raise TypeError(f"{name} takes NDArrays and numbers, not {type(operand).__name__}")
        result = apply(lhs, rhs)
        return int(result) if isinstance(result, bool) else result

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"{doc}, element by element."
    return function


def _commutative(on_arrays: Binary, with_number: Binary, on_numbers: Binary) -> Binary:
    def apply(lhs: Any, rhs: Any) -> Any:
        if isinstance(lhs, NDArray):
            return (on_arrays if isinstance(rhs, NDArray) else with_number)(lhs, rhs)
        return with_number(rhs, lhs) if isinstance(rhs, NDArray) else on_numbers(lhs, rhs)

    return apply


add = _checked("add", "lhs + rhs", operator.add)
subtract = _checked("subtract", "lhs - rhs", operator.sub)
multiply = _checked("multiply", "lhs * rhs", operator.mul)
divide = true_divide = _checked("divide", "lhs / rhs", operator.truediv)
modulo = _checked("modulo", "lhs % rhs", operator.mod)
equal = _checked("equal", "1 if lhs == rhs, else 0", operator.eq)
not_equal = _checked("not_equal", "1 if lhs != rhs, else 0", operator.ne)
greater = _checked("greater", "1 if lhs > rhs, else 0", operator.gt)
greater_equal = _checked("greater_equal", "1 if lhs >= rhs, else 0", operator.ge)
lesser = _checked("lesser", "1 if lhs < rhs, else 0", operator.lt)
lesser_equal = _checked("lesser_equal", "1 if lhs <= rhs, else 0", operator.le)
maximum = _checked(
    "maximum",
    "The greater operand",
    _commutative(op.broadcast_maximum, _internal._maximum_scalar, max),
)
minimum = _checked(
    "minimum",
    "The lesser operand",
    _commutative(op.broadcast_minimum, _internal._minimum_scalar, min),
)
logical_and = _checked(
    "logical_and",
    "1 if neither is 0, else 0",
    _commutative(
        op.broadcast_logical_and, _internal._logical_and_scalar, lambda a, b: bool(a and b)
    ),
)
logical_or = _checked(
    "logical_or",
    "0 if both are 0, else 1",
    _commutative(op.broadcast_logical_or, _internal._logical_or_scalar, lambda a, b: bool(a or b)),
)
logical_xor = _checked(
    "logical_xor",
    "1 if just one is 0, else 0",
    _commutative(
        op.broadcast_logical_xor, _internal._logical_xor_scalar, lambda a, b: bool(a) != bool(b)
    ),
)
_power = _checked("power", "base ** exp", operator.pow)


def power(base: Any, exp: Any) -> Any:
    """base ** exp, element by element."""
    return _power(base, exp)
