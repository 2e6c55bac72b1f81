"""Operators that read images at fractional positions."""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._common import Size, refuse_unless
from . import algebra
from .algebra import along, apply, cast, iota, reshape, section, size_value, unary, where
from .rules import imports
from .tensors import Graph, Tensor, unrolled

CUBIC_COEFFICIENT = -0.75
Tap = tuple[Tensor, Tensor]  # Whole positions along one axis, as floats, and their weights.


def length_like(like: Tensor, size: Size) -> Tensor:
    return cast(size_value(like.graph, size), like.dtype)


def _polynomial(x: Tensor, coefficients: Sequence[float]) -> Tensor:
    total = apply("Add", apply("Mul", x, coefficients[0]), coefficients[1])
    for coefficient in coefficients[2:]:
        total = apply("Add", apply("Mul", total, x), coefficient)
    return total


def taps_at(position: Tensor, mode: str, a: float = CUBIC_COEFFICIENT) -> list[Tap]:
    if mode == "nearest":
        return [(unary("_npi_rint", position), unary("ones_like", position))]
    below = unary("floor", position)
    part = apply("Sub", position, below)
    rest = apply("Sub", 1, part)
    weights = {0: rest, 1: part}
    if mode == "cubic":
        near, far = (a + 2, -a - 3, 0, 1), (a, -2 * a, a, 0)
        pieces = {-1: (part, far), 0: (part, near), 1: (rest, near), 2: (rest, far)}
        weights = {offset: _polynomial(*piece) for offset, piece in pieces.items()}
    return [(apply("Add", below, offset), weight) for offset, weight in weights.items()]


def _clamped(position: Tensor, size: Size) -> Tensor:
    return apply("Min", apply("Max", position, 0), length_like(position, size - 1))


def _terms(x: Tensor, images: Tensor, taps: Sequence[Sequence[Tap]]) -> Iterator[Tensor]:
    """The weighted pixels, channels last, for each choice of a tap on every axis."""
    rows = reshape(algebra.move_axis(x, 1, -1), (x.shape[0] * math.prod(x.shape[2:]), x.shape[1]))
    unrolled(math.prod(map(len, taps)), "taps")
    for choice in itertools.product(*taps):
        row = images
        for (position, _), size in zip(choice, x.shape[2:], strict=True):
            whole = cast(_clamped(position, size), "int64")
            row = apply("Add", apply("Mul", row, size_value(x.graph, size)), whole)
        weight = functools.reduce(functools.partial(apply, "Mul"), (each for _, each in choice))
        pixels = rows.then("take", row, mode="clip")
        yield apply("Mul", pixels, reshape(weight, (*weight.shape, 1)))


def _beyond_border(tap: Tap, size: Size, padding: str, align_corners: int) -> Tap:
    position, weight = tap
    if padding == "zeros":
        return position, where(apply("Equal", position, _clamped(position, size)), weight, 0)
    if padding == "reflection":
        edge, span = (0, size - 1) if align_corners else (0.5, size)
        width = length_like(position, span)
        turn = apply("Mod", apply("Add", position, edge), apply("Mul", width, 2))
        position = apply("Sub", apply("Sub", width, unary("abs", apply("Sub", turn, width))), edge)
    return position, weight


@imports("GridSample")
def _grid_sample(
    g: Graph, x: Tensor, grid: Tensor, mode: str, padding_mode: str, align_corners: int
) -> Tensor:
    mode, dtype = mode.removeprefix("bi"), x.dtype
    refuse_unless(mode in ("nearest", "linear", "cubic"), f"there is no mode {mode!r}")
    refuse_unless(padding_mode in ("zeros", "border", "reflection"), "its padding_mode is unknown")
    working = "float64" if dtype == "float64" else "float32"
    x, grid, taps = cast(x, working), cast(grid, working), []
    for axis, size in enumerate(x.shape[2:]):
        share = reshape(section(grid, -1, x.rank - 3 - axis, 1), grid.shape[:-1])
        doubled = apply("Mul", apply("Add", share, 1), length_like(x, size - align_corners))
        position = apply("Div", apply("Sub", doubled, 1 - align_corners), 2)
        own = taps_at(position, mode)
        taps.append([_beyond_border(each, size, padding_mode, align_corners) for each in own])
    images = along(iota(g, x.shape[0]), 0, grid.rank - 1)
    total = functools.reduce(functools.partial(apply, "Add"), _terms(x, images, taps))
    return cast(algebra.move_axis(total, -1, 1), dtype)


def _greatest_terms(
    x: Tensor, boxes: Tensor, images: Tensor, size: tuple[int, int], samples: int, is_aligned: bool
) -> Tensor:
    """What ONNX calls the maximum of a bin: the greatest of the terms of its interpolations."""
    taps = []
    for axis, (bins, length) in enumerate(zip(size, x.shape[2:], strict=True)):
        start, end = (section(boxes, 1, first - axis, 1) for first in (1, 3))
        extent = apply("Sub", end, start)
        extent = extent if is_aligned else apply("Max", extent, 1)
        x.graph.require_room([bins, samples], "its samples")
        shares = x.graph.constant((np.arange(bins * samples) + 0.5) / (bins * samples), x.dtype)
        position = apply("Add", apply("Sub", start, is_aligned / 2), apply("Mul", extent, shares))
        position = algebra.stack([position], 2 - axis)
        is_near = apply(
            "And",
            apply("LessOrEqual", -1, position),
            apply("LessOrEqual", position, length_like(x, length)),
        )
        own = taps_at(_clamped(position, length), "linear")
        taps.append([(place, where(is_near, weight, 0)) for place, weight in own])
    terms = _terms(x, along(cast(images, "int64"), 0, 3), taps)
    greatest = algebra.move_axis(functools.reduce(functools.partial(apply, "Max"), terms), -1, 1)
    return greatest.then("Pooling", kernel=(samples, samples), stride=(samples, samples))


@imports("RoiAlign")
def _roi_align(
    g: Graph,
    x: Tensor,
    boxes: Tensor,
    images: Tensor,
    *,
    mode: str,
    output_height: int,
    output_width: int,
    sampling_ratio: int,
    spatial_scale: float,
    coordinate_transformation_mode: str = "output_half_pixel",
) -> Tensor:
    size, is_aligned = (output_height, output_width), coordinate_transformation_mode == "half_pixel"
    if mode == "max":
        refuse_unless(sampling_ratio > 0, "a maximum needs a sampling_ratio")
        scaled = apply("Mul", boxes, spatial_scale)
        return _greatest_terms(x, scaled, images, size, sampling_ratio, is_aligned)
    regions = algebra.concatenate([algebra.stack([cast(images, x.dtype)], 1), boxes], 1)
    settings: dict[str, Any] = {"sample_ratio": sampling_ratio or -1, "aligned": is_aligned}
    return x.then(
        "_contrib_ROIAlign", regions, pooled_size=size, spatial_scale=spatial_scale, **settings
    )


@imports("MaxRoiPool")
def _roi_pool(
    g: Graph, x: Tensor, regions: Tensor, pooled_shape: list[int], spatial_scale: float
) -> Tensor:
    return x.then("ROIPooling", regions, pooled_size=pooled_shape, spatial_scale=spatial_scale)
