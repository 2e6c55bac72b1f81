"""What the rules write with. Sizes may be dynamic throughout."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..._core import Dim
from .._common import Shape, Size, broadcast_shape, is_float, is_static, refuse_unless, with_size
from .tensors import Graph, Tensor

Operand = Tensor | float


def _moved(x: Tensor, move: Callable[[np.ndarray], Any]) -> Tensor:
    return x.graph.constant(move(x.known()), x.dtype)


def reshape(x: Tensor, shape: Sequence[Size]) -> Tensor:
    shape = tuple(shape)
    if shape == x.shape:
        return x
    if x.is_fixed and is_static(shape):
        return _moved(x, lambda a: a.reshape(shape))
    old = dict(enumerate(x.shape))
    codes = [
        size if isinstance(size, int) else 0 if size == old.get(axis) else -1
        for axis, size in enumerate(shape)
    ]
    if codes.count(-1) > 1 or 0 in shape:
        return x.then("reshape_like", x.graph.model(shape, x), shape=shape)
    return x.graph.wrap(x.graph.node("Reshape", [x], shape=codes or [1]), x.dtype, shape)


def along(vector: Tensor, axis: int, rank: int) -> Tensor:
    """A vector that broadcasts along one axis of an array of this rank."""
    return reshape(vector, with_size((1,) * rank, axis, math.prod(vector.shape)))


def transpose(x: Tensor, order: Sequence[int]) -> Tensor:
    return x if list(order) == list(range(x.rank)) else x.then("transpose", axes=tuple(order))


def move_axis(x: Tensor, source: int, target: int) -> Tensor:
    order = list(range(x.rank))
    order.insert(x.axis(target), order.pop(source))
    return transpose(x, order)


def cast(x: Tensor, dtype: str) -> Tensor:
    if x.dtype == dtype:
        return x
    if x.has_sizes and dtype in ("int32", "int64"):
        return x.graph.constant(x.array, dtype)
    return x.then("Cast", dtype=dtype, shape=x.shape)


def widened(x: Tensor) -> Tensor:
    """For a computation of several steps, which should round to 16 bits only once."""
    return cast(x, "float32") if x.dtype in ("float16", "bfloat16") else x


def expand(x: Tensor, shape: Sequence[Size]) -> Tensor:
    shape = tuple(shape)
    if x.is_fixed and (x.known().size == 1 or x.has_sizes) and x.graph.folds(shape, x):
        return _moved(x, lambda a: np.broadcast_to(a, shape))
    x = reshape(x, (1,) * (len(shape) - x.rank) + x.shape)
    return x if x.shape == shape else x.then("broadcast_like", x.graph.model(shape, x), shape=shape)


def iota(graph: Graph, count: Size) -> Tensor:
    if graph.folds([count]):
        return graph.constant(np.arange(count), "int64")
    return graph.model([count], graph.constant(0)).then("_contrib_arange_like", axis=0)


def size_value(graph: Graph, size: Size) -> Tensor:
    return reshape(graph.integers([size]), ())


def concatenate(parts: Sequence[Tensor], axis: int) -> Tensor:
    axis = parts[0].axis(axis)
    parts = [part for part in parts if part.shape[axis] != 0] or parts[:1]
    is_fixed = all(part.is_fixed for part in parts)
    if is_fixed and parts[0].graph.folds([sum(part.known().size for part in parts)], *parts):
        return _moved(parts[0], lambda _: np.concatenate([part.known() for part in parts], axis))
    return parts[0].then("Concat", *parts[1:], dim=axis) if len(parts) > 1 else parts[0]


def stack(parts: Sequence[Tensor], axis: int) -> Tensor:
    """`axis` is not negative."""
    return concatenate([reshape(x, (*x.shape[:axis], 1, *x.shape[axis:])) for x in parts], axis)


def from_start(indices: Tensor, size: Size) -> Tensor:
    """As int64, with the negative ones counted from the end."""
    indices = cast(indices, "int64")
    if indices.is_fixed and not indices.has_sizes and (indices.known() >= 0).all():
        return indices
    from_end = apply("Add", indices, size_value(indices.graph, size))
    return where(apply("Less", indices, 0), from_end, indices)


def take(x: Tensor, indices: Tensor, axis: int) -> Tensor:
    """An index that is out of range fails the run."""
    axis = x.axis(axis)
    size, shape = x.shape[axis], (*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :])
    if indices.is_fixed and not indices.has_sizes:
        if x.graph.folds(shape, x):
            return _moved(x, lambda a: np.take(a, indices.known(), axis))
        if indices.known().size == 1:  # The compiler spares what a slice leaves out.
            start = indices.known().item()
            end = None if start == -1 else start + 1
            return reshape(x.then("slice_axis", axis=axis, begin=start, end=end), shape)
    return reshape(x.then("take", from_start(indices, size), axis=axis, mode="raise"), shape)


def section(x: Tensor, axis: int, start: Size, count: Size, step: int = 1) -> Tensor:
    """`count` positions along an axis, all of which exist."""
    axis = x.axis(axis)
    shape = with_size(x.shape, axis, count)
    if (start, count, step) == (0, x.shape[axis], 1):
        return x
    if is_static([start, count]):
        start, stop = (start, start + count * step) if count else (0, 0)
        cut = slice(start, None if stop < 0 else stop, step)
        if x.is_fixed:
            return _moved(x, lambda a: a[(slice(None),) * axis + (cut,)])
        begin, end, steps = ((*[None] * axis, each) for each in (cut.start, cut.stop, step))
        return x.then("slice", begin=begin, end=end, step=steps, shape=shape)
    if (start, step) == (0, 1):
        return x.then("slice_like", x.graph.model(shape, x), axes=(axis,), shape=shape)
    positions = apply("Add", apply("Mul", iota(x.graph, count), step), size_value(x.graph, start))
    return x.then("take", positions, axis=axis, mode="raise", shape=shape)


def _pad_by_sizes(
    x: Tensor, margins: Sequence[tuple[Size, Size]], mode: str, value: float
) -> Tensor:
    refuse_unless(mode in ("constant", "edge"), f"a {mode} padding must not depend on a size")
    for axis, (before, after) in enumerate(margins):
        if (before, after) == (0, 0):
            continue
        size = x.shape[axis]
        sources = apply("Sub", iota(x.graph, size + before + after), size_value(x.graph, before))
        x = x.then("take", sources, axis=axis, mode="clip")
        if mode == "constant":
            ends = (
                apply("LessOrEqual", 0, sources),
                apply("Less", sources, size_value(x.graph, size)),
            )
            x = where(along(apply("And", *ends), axis, x.rank), x, value)
    return x


def pad(
    x: Tensor, margins: Sequence[tuple[Size, Size]], mode: str = "constant", value: float = 0
) -> Tensor:
    """A negative margin cuts."""
    if not all(map(is_static, margins)):
        return _pad_by_sizes(x, margins, mode, value)

    def cut(y: Tensor) -> Tensor:
        for axis, (before, after) in enumerate(margins):
            start = max(-before, 0)
            y = section(y, axis, start, y.shape[axis] - start + min(after, 0))
        return y

    def grow(y: Tensor) -> Tensor:
        widths = tuple((max(before, 0), max(after, 0)) for before, after in margins)
        settings: dict[str, Any] = {"pad_width": widths, "mode": mode, "constant_value": value}
        return y.then("_npi_pad", **settings) if any(map(any, widths)) else y

    return cut(grow(x)) if mode == "constant" else grow(cut(x))


def reduce(op: str, x: Tensor, axes: Sequence[int], keepdims: bool = True) -> Tensor:
    """`op` is sum, mean, prod, max or min."""
    axes = sorted({x.axis(axis) for axis in axes})
    kept = x.then(op, axis=tuple(axes), keepdims=True) if axes else x
    return kept if keepdims else reshape(kept, [n for i, n in enumerate(x.shape) if i not in axes])


def _sizes_equal(a: Size, b: Size) -> bool | None:
    """None if it depends on the run. A sum of products of sizes is never negative."""
    if a == b or isinstance(a - b, int):
        return a == b
    is_positive = any("-" not in str(each) and "(" not in str(each) for each in (a - b, b - a))
    has_constant = any(isinstance(each, int) and each < 0 for each in (a, b))
    return False if is_positive and has_constant else None


def _sizes_quotient(a: Size, b: Size) -> Size | None:
    """None unless it is sure that rounding down truncates."""
    return None if "-" in f"{a}{b}" or b == 0 else a // b


# For each operator: MXNet's, its forms with a number on the right and on the left, and on sizes.
_BINARY: dict[str, tuple[str, str | None, str | None, Callable[[Size, Size], Any] | None]] = {
    "Add": ("broadcast_add", "_plus_scalar", "_plus_scalar", operator.add),
    "Sub": ("broadcast_sub", "_minus_scalar", "_rminus_scalar", operator.sub),
    "Mul": ("broadcast_mul", "_mul_scalar", "_mul_scalar", operator.mul),
    "Div": ("broadcast_div", "_div_scalar", "_rdiv_scalar", _sizes_quotient),
    "Pow": ("broadcast_power", "_power_scalar", "_rpower_scalar", None),
    "Max": ("broadcast_maximum", "_maximum_scalar", "_maximum_scalar", Dim.max),
    "Min": ("broadcast_minimum", "_minimum_scalar", "_minimum_scalar", Dim.min),
    "Mod": ("broadcast_mod", None, None, lambda a, b: a - a // b * b),
    "Equal": ("_npi_equal", None, None, _sizes_equal),
    "Less": ("_npi_less", None, None, None),
    "LessOrEqual": ("_npi_less_equal", None, None, None),
    "Greater": ("_npi_greater", None, None, None),
    "GreaterOrEqual": ("_npi_greater_equal", None, None, None),
    "And": ("broadcast_logical_and", None, None, None),
    "Or": ("broadcast_logical_or", None, None, None),
    "Xor": ("broadcast_logical_xor", None, None, None),
    "BitwiseAnd": ("_npi_bitwise_and", None, None, None),
    "BitwiseOr": ("_npi_bitwise_or", None, None, None),
    "BitwiseXor": ("_npi_bitwise_xor", None, None, None),
}
BINARY = frozenset(_BINARY)


def _tensors(*operands: Operand) -> list[Tensor]:
    model = next(each for each in operands if isinstance(each, Tensor))
    return [x if isinstance(x, Tensor) else model.graph.constant(x, model.dtype) for x in operands]


def _folds(*operands: Tensor) -> bool:
    return all(x.is_fixed for x in operands) and operands[0].graph.folds(
        broadcast_shape([x.shape for x in operands]), *operands
    )


def _broadcast(op: str, *operands: Tensor) -> Tensor:
    return operands[0].then(op, *operands[1:], shape=None if any(x.rank for x in operands) else ())


def apply(op: str, left: Operand, right: Operand) -> Tensor:
    """One of ONNX's binary operators. A number takes the type of the other operand."""
    a, b = _tensors(left, right)
    general, with_right, with_left, on_sizes = _BINARY[op]
    if on_sizes and (a.has_sizes or b.has_sizes) and _folds(a, b):
        sizes = np.frompyfunc(on_sizes, 2, 1)(a.known().astype(object), b.known().astype(object))
        if all(each is not None for each in np.ravel(sizes)):
            return a.graph.constant(np.asarray(sizes, object), "bool" if op == "Equal" else a.dtype)
    for x, other, with_number in ((a, b, with_right), (b, a, with_left)):
        is_number = other.is_fixed and is_float(other.dtype) and other.known().size == 1
        if with_number and is_number and other.rank <= x.rank:
            return x.then(with_number, scalar=float(other.known().flat[0]), shape=x.shape)
    return _broadcast(general, a, b)


def where(condition: Tensor, chosen: Operand, other: Operand) -> Tensor:
    a, b = _tensors(chosen, other)
    if _folds(condition, a, b):
        return _moved(a, lambda array: np.where(condition.known(), array, b.known()))
    return _broadcast("_npi_where", condition, a, b)


def unary(op: str, x: Tensor, **settings: Any) -> Tensor:
    return x.then(op, shape=x.shape, **settings)


def masked_rows(x: Tensor, mask: Tensor, axis: int = 0) -> Tensor:
    """The slices where a vector is true. Only a run can tell how many there are."""
    made = x.graph.node("_contrib_boolean_mask", [x, mask], axis=axis)
    shape: Shape = with_size(x.shape, axis, None)
    return x.graph.wrap(made, x.dtype, shape)
