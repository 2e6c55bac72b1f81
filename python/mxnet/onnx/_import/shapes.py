"""Operators that make arrays, tell their shapes or rearrange them."""

import itertools
import math
from typing import Any

import numpy as np

from ..._core import Dim
from .._common import Size, broadcast_shape, is_static, normal_axis, refuse_unless
from . import algebra
from .algebra import apply, cast, reshape, section, transpose
from .rules import imports
from .tensors import Graph, Tensor, fixed, number, numbers
from .types import dtype_named

_BEYOND = 2**31 - 1  # Exporters write this, or more, for "to the end".
_NO_SEED = "Sennit's random numbers are its own, so it takes no seed"

imports("Shape")(lambda g, x, start=0, end=None: g.integers(x.shape[start:end]))
imports("Size")(lambda g, x: algebra.size_value(g, math.prod(x.shape)))
imports("Transpose")(lambda g, x, perm=None: transpose(x, perm or range(x.rank)[::-1]))
imports("Concat")(lambda g, *parts, axis=1: algebra.concatenate(parts, axis))


@imports("Constant")
def _constant(
    g: Graph,
    value: np.ndarray | None = None,
    value_float: float | None = None,
    value_floats: list[float] | None = None,
    value_int: int | None = None,
    value_ints: list[int] | None = None,
) -> Tensor:
    if value is not None:
        return g.constant(value)
    if value_float is not None or value_floats is not None:
        return g.constant(value_floats if value_float is None else value_float, "float32")
    return g.constant(value_ints if value_int is None else value_int, "int64")


@imports("ConstantOfShape")
def _filled(g: Graph, shape: Tensor, value: np.ndarray | None = None) -> Tensor:
    element = g.constant(np.float32(0) if value is None else value.reshape(()))
    return algebra.expand(element, numbers(shape))


@imports("Range")
def _range(g: Graph, start: Tensor, limit: Tensor, delta: Tensor, stash_type: int = 1) -> Tensor:
    first, last, step = (number(each) for each in (start, limit, delta))
    fixed([step], "the step")
    if is_static([first, last]):
        count: Size = max(math.ceil((float(last) - float(first)) / float(step)), 0)
        if g.folds([count]):
            return g.constant(first + np.arange(count) * step, start.dtype)
    else:
        count = Dim.max(0 - (first - last) // step, 0) if (first, step) != (0, 1) else last
    steps = cast(algebra.iota(g, count), start.dtype)
    return steps if (first, step) == (0, 1) else apply("Add", apply("Mul", steps, delta), start)


def _draw(op: str, model: Tensor, dtype: int | None, seed: float | None, **settings: Any) -> Tensor:
    refuse_unless(seed is None, _NO_SEED)
    return algebra.unary(op, cast(model, dtype_named(dtype) if dtype else model.dtype), **settings)


@imports("RandomNormalLike")
def _normal_like(g: Graph, x: Tensor, mean: float, scale: float, **rest: Any) -> Tensor:
    return _draw(
        "_random_normal_like", x, rest.get("dtype"), rest.get("seed"), loc=mean, scale=scale
    )


@imports("RandomUniformLike")
def _uniform_like(g: Graph, x: Tensor, low: float, high: float, **rest: Any) -> Tensor:
    return _draw("_random_uniform_like", x, rest.get("dtype"), rest.get("seed"), low=low, high=high)


def _zeros(g: Graph, shape: list[int]) -> Tensor:
    return algebra.expand(g.constant(np.float32(0)), shape)


imports("RandomNormal")(lambda g, shape, **rest: _normal_like(g, _zeros(g, shape), **rest))
imports("RandomUniform")(lambda g, shape, **rest: _uniform_like(g, _zeros(g, shape), **rest))


@imports("Multinomial")
def _choices(
    g: Graph, x: Tensor, dtype: int, sample_size: int, seed: float | None = None
) -> Tensor:
    refuse_unless(seed is None, _NO_SEED)
    drawn = g.node("_sample_multinomial", [x.then("softmax")], shape=(sample_size,))
    return cast(g.wrap(drawn, "int32", (x.shape[0], sample_size)), dtype_named(dtype))


def _offsets(g: Graph, rows: Size, columns: Size) -> Tensor:
    """Each element's distance to the right of the diagonal."""
    return apply("Sub", algebra.iota(g, columns), reshape(algebra.iota(g, rows), (rows, 1)))


@imports("EyeLike")
def _eye(g: Graph, x: Tensor, k: int, dtype: int | None = None) -> Tensor:
    return cast(apply("Equal", _offsets(g, *x.shape), k), dtype_named(dtype) if dtype else x.dtype)


@imports("Trilu")
def _triangle(g: Graph, x: Tensor, k: Tensor | None = None, *, upper: int) -> Tensor:
    offsets = _offsets(g, *x.shape[-2:])
    return algebra.where(apply("GreaterOrEqual" if upper else "LessOrEqual", offsets, k or 0), x, 0)


@imports("Reshape")
def _reshape(g: Graph, x: Tensor, shape: Any, allowzero: int = 0) -> Tensor:
    sizes = [x.shape[i] if n == 0 and not allowzero else n for i, n in enumerate(numbers(shape))]
    if -1 in sizes:
        sizes[sizes.index(-1)] = math.prod(x.shape) // math.prod(n for n in sizes if n != -1)
    return reshape(x, sizes)


@imports("Flatten")
def _flatten(g: Graph, x: Tensor, axis: int) -> Tensor:
    axis = axis if axis in (0, x.rank) else x.axis(axis)
    return reshape(x, (math.prod(x.shape[:axis]), math.prod(x.shape[axis:])))


@imports("Squeeze")
def _squeeze(g: Graph, x: Tensor, axes: Any = None) -> Tensor:
    if axes is None:
        return reshape(x, [size for size in fixed(x.shape, "its rank") if size != 1])
    gone = {x.axis(axis) for axis in np.ravel(numbers(axes))}
    return reshape(x, [size for axis, size in enumerate(x.shape) if axis not in gone])


@imports("Unsqueeze")
def _unsqueeze(g: Graph, x: Tensor, axes: Any) -> Tensor:
    added, shape = np.ravel(numbers(axes)).tolist(), list(x.shape)
    for axis in sorted(normal_axis(axis, x.rank + len(added)) for axis in added):
        shape.insert(axis, 1)
    return reshape(x, shape)


@imports("Expand")
def _expand(g: Graph, x: Tensor, shape: Tensor) -> Tensor:
    return algebra.expand(x, broadcast_shape([x.shape, tuple(numbers(shape))]))


@imports("Tile")
def _tile(g: Graph, x: Tensor, repeats: Tensor) -> Tensor:
    pairs = list(zip(numbers(repeats), x.shape, strict=True))
    spaced = reshape(x, [each for _, size in pairs for each in (1, size)])
    copies = algebra.expand(spaced, [each for pair in pairs for each in pair])
    return reshape(copies, [times * size for times, size in pairs])


@imports("Split")
def _split(
    g: Graph, x: Tensor, split: Any = None, axis: int = 0, num_outputs: int | None = None
) -> list[Tensor]:
    size, parts = x.shape[x.axis(axis)], num_outputs or g.num_outputs
    refuse_unless(parts >= g.num_outputs, f"num_outputs={parts} is not its number of outputs")
    longest = size // parts if num_outputs is None else (size + parts - 1) // parts
    last = size - longest * (parts - 1)
    lengths = numbers(split) or [longest if i < parts - 1 else last for i in range(g.num_outputs)]
    if numbers(split) and is_static([size, *lengths]):
        refuse_unless(sum(lengths) == size, f"its parts have {sum(lengths)} of {size} positions")
    lengths = lengths[: g.num_outputs]
    starts = itertools.accumulate(lengths, initial=0)
    return [section(x, axis, *cut) for cut in zip(starts, lengths, strict=False)]


def _position(index: Size, size: Size, low: int) -> Size:
    """A slice's bound, counted from the start and kept between `low` and `size + low`."""
    if isinstance(index, int) and abs(index) > (size if isinstance(size, int) else _BEYOND - 1):
        return low if index < 0 else size + low
    if index == size or index == 0 == low:
        return index + low
    if "-" not in str(index):
        return Dim.min(index, size + low)
    is_negative = Dim.min(Dim.max(0 - index, 0), 1)
    counted = Dim.max(index + size * is_negative, low)
    return counted if is_negative == 1 else Dim.min(counted, size + low)


def _between(x: Tensor, axis: int, start: Tensor, end: Tensor) -> Tensor:
    """A slice whose bounds only a run can tell."""
    positions = algebra.iota(x.graph, x.shape[axis])
    start, end = (algebra.from_start(each, x.shape[axis]) for each in (start, end))
    inside = apply("And", apply("LessOrEqual", start, positions), apply("Less", positions, end))
    return algebra.masked_rows(x, inside, axis)


@imports("Slice")
def _slice(
    g: Graph, x: Tensor, starts: Any, ends: Any, axes: Any = None, steps: Any = None
) -> Tensor:
    length = starts.shape[0] if isinstance(starts, Tensor) else len(starts)
    refuse_unless(length <= x.rank, f"it has {length} starts for {x.rank} axes")
    axes = [x.axis(axis) for axis in numbers(axes) or range(length)]
    steps = numbers(steps) or [1] * length
    is_computed = any(isinstance(each, Tensor) and each.array is None for each in (starts, ends))
    if is_computed and set(steps) == {1}:
        for i, axis in enumerate(axes):
            x = _between(x, axis, section(starts, 0, i, 1), section(ends, 0, i, 1))
        return x
    starts, ends = numbers(starts), numbers(ends)
    for axis, start, end, step in zip(axes, starts, ends, fixed(steps, "the step"), strict=True):
        low, size = 0 if step > 0 else -1, x.shape[axis]
        first, stop = _position(start, size, low), _position(end, size, low)
        first = first if step > 0 else Dim.max(first, 0)
        count = (stop - first - (1 if step > 0 else -1)) // step + 1
        x = section(x, axis, first, count if first == 0 < step else Dim.max(count, 0), step)
    return x


@imports("Pad")
def _pad(
    g: Graph, x: Tensor, pads: Any, value: Any = None, axes: Any = None, *, mode: str
) -> Tensor:
    widths, margins = numbers(pads), [(0, 0)] * x.rank
    named = numbers(axes) or range(x.rank)
    for i, axis in enumerate(named):
        margins[x.axis(axis)] = widths[i], widths[len(named) + i]
    return algebra.pad(x, margins, mode, float(number(value) or 0))


@imports("DepthToSpace")
def _depth_to_space(g: Graph, x: Tensor, blocksize: int, mode: str = "DCR") -> Tensor:
    (batch, channels, height, width), side = x.shape, blocksize
    depth = channels // side**2
    parts, order = (side, side, depth), (0, 3, 4, 1, 5, 2)
    if mode == "CRD":
        parts, order = (depth, side, side), (0, 1, 4, 2, 5, 3)
    blocks = transpose(reshape(x, (batch, *parts, height, width)), order)
    return reshape(blocks, (batch, depth, height * side, width * side))


@imports("SpaceToDepth")
def _space_to_depth(g: Graph, x: Tensor, blocksize: int, mode: str = "DCR") -> Tensor:
    (batch, channels, height, width), side = x.shape, blocksize
    blocks = reshape(x, (batch, channels, height // side, side, width // side, side))
    blocks = transpose(blocks, (0, 1, 3, 5, 2, 4) if mode == "CRD" else (0, 3, 5, 1, 2, 4))
    return reshape(blocks, (batch, channels * side**2, height // side, width // side))
