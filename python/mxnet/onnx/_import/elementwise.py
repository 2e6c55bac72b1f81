"""Element-wise operators, activations and reductions."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._common import is_float, refuse_unless
from . import algebra
from .algebra import apply, cast, reduce, reshape, unary, where
from .rules import Rule, imports
from .tensors import Graph, Tensor, number, numbers
from .types import dtype_named

_UNARY = {
    "Abs": "abs", "Sign": "sign", "Ceil": "ceil", "Floor": "floor", "Round": "_npi_rint",
    "Sqrt": "sqrt", "Reciprocal": "reciprocal", "Exp": "exp", "Log": "log", "Erf": "erf",
    "Expm1": "expm1", "Log1p": "log1p",
    "Sin": "sin", "Cos": "cos", "Tan": "tan", "Asin": "arcsin", "Acos": "arccos", "Atan": "arctan",
    "Sinh": "sinh", "Cosh": "cosh", "Tanh": "tanh",
    "Asinh": "arcsinh", "Acosh": "arccosh", "Atanh": "arctanh",
    "Relu": "relu", "Sigmoid": "sigmoid", "Softsign": "softsign",
    "Not": "_npi_logical_not", "BitwiseNot": "_npi_bitwise_not", "IsNaN": "_npi_isnan",
}  # fmt: skip


def _unary_rule(op: str) -> Rule:
    return lambda g, x: unary(op, x)


def _binary_rule(op: str) -> Rule:
    def rule(g: Graph, a: Tensor, b: Tensor, broadcast: int = 0, axis: int | None = None) -> Tensor:
        if broadcast and axis is not None:  # Before opset 7, b could start at any axis.
            b = reshape(b, b.shape + (1,) * (a.rank - a.axis(axis) - b.rank))
        return apply(op, a, b)

    return rule


def _chain(op: str, *terms: Tensor) -> Tensor:
    return functools.reduce(functools.partial(apply, op), terms)


for _name, _op in _UNARY.items():
    imports(_name)(_unary_rule(_op))
for _name in algebra.BINARY - {"Max", "Min", "Mod", "Pow"}:
    imports(_name)(_binary_rule(_name))
imports("Max")(lambda g, *terms: _chain("Max", *terms))
imports("Min")(lambda g, *terms: _chain("Min", *terms))
imports("Sum")(lambda g, *terms: _chain("Add", *terms))
imports("Mean")(lambda g, *terms: apply("Div", _chain("Add", *terms), len(terms)))
imports("Neg")(lambda g, x: apply("Mul", x, -1) if x.has_sizes else unary("negative", x))
imports("Identity")(lambda g, x: x)
imports("Where")(lambda g, condition, a, b: where(condition, a, b))
# `saturate` and `round_mode` concern only the 8-bit floats, which are refused.
imports("Cast")(lambda g, x, to, saturate=1, round_mode="up": cast(x, dtype_named(to)))
imports("CastLike")(lambda g, x, model, saturate=1, round_mode="up": cast(x, model.dtype))
imports("Softplus")(lambda g, x: unary("Activation", x, act_type="softrelu"))
imports("LeakyRelu")(lambda g, x, alpha: unary("LeakyReLU", x, slope=alpha))
imports("Elu")(lambda g, x, alpha: unary("LeakyReLU", x, act_type="elu", slope=alpha))
imports("HardSigmoid")(lambda g, x, alpha, beta: unary("hard_sigmoid", x, alpha=alpha, beta=beta))


@imports("Pow")
def _power(g: Graph, base: Tensor, exponent: Tensor) -> Tensor:
    dtype = "float64" if is_float(exponent.dtype) and not is_float(base.dtype) else base.dtype
    return cast(apply("Pow", cast(base, dtype), cast(exponent, dtype)), base.dtype)


@imports("Mod")
def _modulo(g: Graph, a: Tensor, b: Tensor, fmod: int = 0) -> Tensor:
    if not is_float(a.dtype):
        return apply("Sub", a, apply("Mul", apply("Div", a, b), b)) if fmod else apply("Mod", a, b)
    if fmod:
        rest = apply("Mul", unary("sign", a), apply("Mod", unary("abs", a), unary("abs", b)))
    else:
        rest = apply("Mod", a, b)
    return where(apply("Equal", b, 0), math.nan, rest)


@imports("IsInf")
def _is_infinite(g: Graph, x: Tensor, detect_negative: int, detect_positive: int) -> Tensor:
    ends = ((-math.inf, detect_negative), (math.inf, detect_positive))
    return _chain("Or", *(apply("Equal", x, end if wanted else math.nan) for end, wanted in ends))


@imports("Clip")
def _clip(g: Graph, x: Tensor, min: Any = None, max: Any = None) -> Tensor:
    bounds = min, max
    if is_float(x.dtype) and all(type(b) is float or (b and b.is_fixed) for b in bounds):
        low, high = (float(number(each)) for each in bounds)
        if low <= high:  # As one node it can merge into a convolution.
            return unary("clip", x, a_min=low, a_max=high)
    for op, bound in (("Max", min), ("Min", max)):
        x = x if bound is None else apply(op, x, bound)
    return x


@imports("Selu")
def _selu(g: Graph, x: Tensor, alpha: float, gamma: float) -> Tensor:
    return apply("Mul", unary("LeakyReLU", x, act_type="elu", slope=alpha), gamma)


@imports("Gelu")
def _gelu(g: Graph, x: Tensor, approximate: str) -> Tensor:
    if approximate == "none":
        return unary("LeakyReLU", x, act_type="gelu")
    cubic = apply("Add", x, apply("Mul", apply("Mul", apply("Mul", x, x), x), 0.044715))
    return apply("Mul", x, unary("sigmoid", apply("Mul", cubic, math.sqrt(8 / math.pi))))


@imports("PRelu")
def _prelu(g: Graph, x: Tensor, slope: Tensor) -> Tensor:
    if g.opset < 7 and slope.rank == 1 and x.rank > 1:  # It then lay along the channels.
        slope = algebra.along(slope, 1, x.rank)
    return where(apply("Less", x, 0), apply("Mul", x, slope), x)


@imports("Dropout")
def _dropout(
    g: Graph,
    x: Tensor,
    ratio: Any = None,
    training_mode: Tensor | None = None,
    seed: int | None = None,
    is_test: int = 0,
) -> list[Tensor]:
    """It drops while Sennit trains, so that a model is fine-tuned as it was trained."""
    p, always = 0.5 if ratio is None else number(ratio), bool(number(training_mode))
    refuse_unless(not (always and p and seed is not None), "Sennit's random numbers are its own")
    mode = "always" if always else "training"
    if g.num_outputs == 1:
        return [x if x.is_fixed and not always else unary("Dropout", x, p=p, mode=mode)]
    factors = unary("Dropout", unary("ones_like", x), p=p, mode=mode)
    return [apply("Mul", x, factors), cast(factors, "bool" if g.opset >= 10 else x.dtype)]


def _softmax_rule(along: Callable[[Tensor, int], Tensor]) -> Rule:
    def rule(g: Graph, x: Tensor, axis: int) -> Tensor:
        axis, rows = x.axis(axis), x
        if g.opset < 13:  # All axes from that one on were taken together.
            rows = reshape(x, (*x.shape[:axis], math.prod(x.shape[axis:])))
        return reshape(cast(along(rows, axis), x.dtype), x.shape)

    return rule


def _is_first_maximum(x: Tensor, axis: int) -> Tensor:
    positions = algebra.along(algebra.iota(x.graph, x.shape[axis]), axis, x.rank)
    return apply("Equal", positions, x.then("_npi_argmax", axis=axis, keepdims=True))


def _log_softmax(x: Tensor, axis: int) -> Tensor:
    """ONNX asks for the digits of a result near 0, which `log_softmax` rounds away."""
    x = algebra.widened(x)
    shifted = apply("Sub", x, unary("BlockGrad", reduce("max", x, [axis])))
    terms = where(_is_first_maximum(x, axis), unary("expm1", shifted), unary("exp", shifted))
    return apply("Sub", shifted, unary("log1p", reduce("sum", terms, [axis])))


imports("Softmax")(_softmax_rule(lambda x, axis: unary("softmax", x, axis=axis)))
imports("LogSoftmax")(_softmax_rule(_log_softmax))
imports("Hardmax")(_softmax_rule(_is_first_maximum))


def _extreme(op: str, x: Tensor, axes: list[int]) -> Tensor:
    """Of no elements, it is the least or the greatest value of the type."""
    if all(x.shape[axis] != 0 for axis in axes):
        return reduce(op, x, axes)
    if is_float(x.dtype) or x.dtype == "bool":
        ends: Any = (False, True) if x.dtype == "bool" else (-math.inf, math.inf)
    else:
        ends = np.iinfo(x.dtype).min, np.iinfo(x.dtype).max
    return apply("Add", reduce("sum", x, axes), ends[op == "min"])


def _log_sum_exp(x: Tensor, axes: list[int]) -> Tensor:
    peak = unary("BlockGrad", _extreme("max", x, axes))
    peak = where(unary("_npi_isfinite", peak), peak, 0)
    total = reduce("sum", unary("exp", apply("Sub", x, peak)), axes)
    return apply("Add", unary("log", total), peak)


_REDUCTIONS: dict[str, Any] = {
    "Sum": functools.partial(reduce, "sum"),
    "Mean": functools.partial(reduce, "mean"),
    "Prod": functools.partial(reduce, "prod"),
    "Max": functools.partial(_extreme, "max"),
    "Min": functools.partial(_extreme, "min"),
    "L1": lambda x, axes: reduce("sum", unary("abs", x), axes),
    "L2": lambda x, axes: unary("sqrt", reduce("sum", unary("square", x), axes)),
    "SumSquare": lambda x, axes: reduce("sum", unary("square", x), axes),
    "LogSum": lambda x, axes: unary("log", reduce("sum", x, axes)),
    "LogSumExp": _log_sum_exp,
}


def _reduction_rule(kind: str) -> Rule:
    def rule(
        g: Graph, x: Tensor, axes: Any = None, *, keepdims: int, noop_with_empty_axes: int = 0
    ) -> Tensor:
        named = numbers(axes) or ([] if noop_with_empty_axes else range(x.rank))
        named = [x.axis(axis) for axis in named]
        if kind == "Prod" and x.has_sizes:
            kept = g.constant(np.prod(x.known(), tuple(named), keepdims=True), x.dtype)
        else:
            kept = cast(_REDUCTIONS[kind](algebra.widened(x), named), x.dtype)
        rest = [size for axis, size in enumerate(x.shape) if axis not in named]
        return kept if keepdims else reshape(kept, rest)

    return rule


for _name in _REDUCTIONS:
    imports(f"Reduce{_name}")(_reduction_rule(_name))


def _search_rule(op: str) -> Rule:
    def rule(g: Graph, x: Tensor, axis: int, keepdims: int, select_last_index: int = 0) -> Tensor:
        axis = x.axis(axis)
        searched = x.then("reverse", axis=axis) if select_last_index else x
        found = searched.then(op, axis=axis, keepdims=True)
        if select_last_index:
            found = apply("Sub", algebra.size_value(g, x.shape[axis] - 1), found)
        return found if keepdims else reshape(found, x.shape[:axis] + x.shape[axis + 1 :])

    return rule


imports("ArgMax")(_search_rule("_npi_argmax"))
imports("ArgMin")(_search_rule("_npi_argmin"))


@imports("CumSum")
def _running_sum(g: Graph, x: Tensor, along: Tensor, exclusive: int, reverse: int) -> Tensor:
    axis = x.axis(number(along))
    x = x.then("reverse", axis=axis) if reverse else x
    if exclusive:
        x = algebra.pad(x, [(1, -1) if each == axis else (0, 0) for each in range(x.rank)])
    wide = algebra.widened(x)
    x = cast(wide.then("_np_cumsum", axis=axis, dtype=wide.dtype), x.dtype)
    return x.then("reverse", axis=axis) if reverse else x
