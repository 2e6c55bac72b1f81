"""Resize, and its predecessor Upsample."""

import functools
import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from ..._core import Dim
from .._common import Size, is_float, is_static, refuse_unless
from . import algebra
from .algebra import apply, cast, reshape, unary
from .rules import imports
from .sampling import CUBIC_COEFFICIENT, length_like, taps_at
from .tensors import Graph, Tensor, fixed, numbers

# For each nearest_mode: a function, and what is added before it.
_ROUNDINGS = {
    "floor": ("floor", 0),
    "ceil": ("ceil", 0),
    "round_prefer_floor": ("ceil", -0.5),
    "round_prefer_ceil": ("floor", 0.5),
}


@dataclass
class _Method:
    mode: str = "nearest"
    coordinate_transformation_mode: str = "asymmetric"
    nearest_mode: str = "floor"
    cubic_coeff_a: float = CUBIC_COEFFICIENT
    exclude_outside: int = 0
    antialias: int = 0
    extrapolation_value: float = 0

    def sources(self, old: int, new: int, scale: float, crop: tuple[float, float]) -> np.ndarray:
        """Where each result lies on the old axis."""
        i, exact = np.arange(new), old * scale
        centered = (i + 0.5) / scale - 0.5
        spread = i / (new - 1) if new > 1 else None
        start, extent = crop[0] * (old - 1), (crop[1] - crop[0]) * (old - 1)
        return {
            "half_pixel": centered,
            "half_pixel_symmetric": centered + old / 2 * (1 - new / exact),
            "pytorch_half_pixel": centered if new > 1 else i * 0.0,
            "tf_half_pixel_for_nn": centered + 0.5,
            "align_corners": i * 0.0 if spread is None else spread * (old - 1),
            "asymmetric": i / scale,
            "tf_crop_and_resize": start + extent * (i + 0.5 if spread is None else spread),
        }[self.coordinate_transformation_mode]

    def squeeze(self, scale: float) -> float:
        return min(scale, 1) if self.antialias else 1

    def radius(self, scale: float) -> int:
        return math.ceil((2 if self.mode == "cubic" else 1) / self.squeeze(scale))

    def taps(self, sources: np.ndarray, old: int, scale: float) -> tuple[np.ndarray, np.ndarray]:
        """Positions and weights, with a row for each result."""
        if self.mode == "nearest":
            rounding, offset = _ROUNDINGS[self.nearest_mode]
            nearest = getattr(np, rounding)(sources + offset)
            return nearest.clip(0, old - 1)[:, None], np.ones((len(sources), 1))
        squeeze, radius, a = self.squeeze(scale), self.radius(scale), self.cubic_coeff_a
        positions = np.floor(sources)[:, None] + np.arange(1 - radius, radius + 1)
        d = abs(positions - sources[:, None]) * squeeze
        weights = np.maximum(1 - d, 0)
        if self.mode == "cubic":
            far = a * (((d - 5) * d + 8) * d - 4) * (d < 2)
            weights = np.where(d <= 1, ((a + 2) * d - (a + 3)) * d * d + 1, far)
        if self.exclude_outside:
            weights = weights * ((positions >= 0) & (positions < old))
        totals = weights.sum(1, keepdims=True)
        return positions.clip(0, old - 1), weights / np.where(totals == 0, 1, totals)

    def along(self, x: Tensor, axis: int, new: int, scale: float, crop: Any) -> Tensor:
        g, old = x.graph, x.shape[axis]
        g.require_room([new, 2 * self.radius(scale)], "its weights")
        sources = self.sources(old, new, scale, crop)
        positions, weights = self.taps(sources, old, scale)
        if self.mode == "nearest":
            y = algebra.take(x, g.constant(positions[:, 0], "int64"), axis)
        else:
            factors = weights.reshape(weights.shape + (1,) * (x.rank - axis - 1))
            taken = algebra.take(x, g.constant(positions, "int64"), axis)
            terms = apply("Mul", taken, g.constant(factors, x.dtype))
            y = algebra.reduce("sum", terms, [axis + 1], keepdims=False)
        if self.coordinate_transformation_mode != "tf_crop_and_resize":
            return y
        is_inside = algebra.along(g.constant((sources >= 0) & (sources <= old - 1)), axis, x.rank)
        return algebra.where(is_inside, y, self.extrapolation_value)

    def along_dynamic(self, x: Tensor, axis: int, new: Size, scale: float | None) -> Tensor:
        """`along`, with the positions computed at each run."""
        grid, old = self.coordinate_transformation_mode, x.shape[axis]
        is_plain = grid in ("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric")
        if self.antialias or self.exclude_outside or not is_plain:
            fixed([old, new], "the size, with these settings,")
        i, shift = cast(algebra.iota(x.graph, new), "float64"), 0.5 * ("half" in grid)
        centers = apply("Add", i, shift)
        if grid == "align_corners":
            old, new, scale = old - 1, Dim.max(new - 1, 1), None
        stretched = centers if scale else apply("Mul", centers, length_like(i, old))
        sources = apply("Sub", apply("Div", stretched, scale or length_like(i, new)), shift)
        if grid == "pytorch_half_pixel":
            sources = apply("Mul", sources, length_like(i, Dim.min(new - 1, 1)))
        if self.mode == "nearest":
            rounding, offset = _ROUNDINGS[self.nearest_mode]
            nearest = unary(rounding, apply("Add", sources, offset))
            return x.then("take", nearest, axis=axis, mode="clip")
        terms = [
            apply(
                "Mul",
                x.then("take", positions, axis=axis, mode="clip"),
                algebra.along(cast(weights, x.dtype), axis, x.rank),
            )
            for positions, weights in taps_at(sources, self.mode, self.cubic_coeff_a)
        ]
        return functools.reduce(functools.partial(apply, "Add"), terms)

    def as_layer(self, x: Tensor, shape: list[Size], is_exact: bool) -> Tensor | None:
        """The usual enlargements of images."""
        if x.rank != 4 or not is_exact or (self.antialias and self.mode != "nearest"):
            return None
        grid = self.coordinate_transformation_mode
        if self.mode == "nearest" and (grid, self.nearest_mode) == ("asymmetric", "floor"):
            factor = shape[2] // x.shape[2]
            if isinstance(factor, int) and shape[2:] == [size * factor for size in x.shape[2:]]:
                return x.then("UpSampling", scale=factor, sample_type="nearest")
        # For a size of 1, MXNet takes the first pixel.
        least = [
            new if isinstance(new, int) else new // old
            for old, new in zip(x.shape, shape, strict=True)
        ]
        may_be_one = not all(isinstance(size, int) and size > 1 for size in least[2:])
        if self.mode != "linear" or (grid == "half_pixel" and may_be_one):
            return None
        if grid not in ("align_corners", "half_pixel", "pytorch_half_pixel"):
            return None
        model, aligned = x.graph.model((*x.shape[:2], *shape[2:]), x), grid == "align_corners"
        return x.then("_contrib_BilinearResize2D", model, mode="like", align_corners=aligned)


def _scaled(size: Size, scale: float) -> Size:
    if isinstance(size, int):
        return int(size * scale)
    ratio = Fraction(scale)
    return size * ratio.numerator // ratio.denominator


@imports("Resize")
def _resize(
    g: Graph,
    x: Tensor,
    *inputs: Tensor | None,
    axes: list[int] | None = None,
    keep_aspect_ratio_policy: str = "stretch",
    **settings: Any,
) -> Tensor:
    method = _Method(**settings)
    roi, scales, sizes = (None, *inputs, None) if g.opset < 11 else (*inputs, None, None, None)[:3]
    named = [x.axis(axis) for axis in axes or range(x.rank)]
    old = [x.shape[axis] for axis in named]
    if sizes and sizes.shape != (0,):
        new, factors = numbers(sizes), None
        if keep_aspect_ratio_policy != "stretch":
            choose = min if keep_aspect_ratio_policy == "not_larger" else max
            factor = choose(np.divide(fixed(new, "the size"), fixed(old, "the size")))
            new, factors = [int(size * factor + 0.5) for size in old], [factor] * len(old)
    else:
        factors = numbers(scales)
        new = list(map(_scaled, old, factors))
    wanted = dict(zip(named, new, strict=True))
    shape = [wanted.get(axis, size) for axis, size in enumerate(x.shape)]
    is_exact = not factors or all(
        f == int(f) or (isinstance(a, int) and a * f == b)
        for a, b, f in zip(old, new, factors, strict=True)
    )
    floats = x if is_float(x.dtype) or method.mode == "nearest" else cast(x, "float32")
    keeps_images = all(
        a == b or not is_static([a, b]) for a, b in zip(x.shape[:2], shape, strict=False)
    )
    if keeps_images and (y := method.as_layer(floats, shape, is_exact)):
        return cast(reshape(y, shape), x.dtype)
    crops = method.coordinate_transformation_mode == "tf_crop_and_resize"
    refuse_unless(roi or not crops, "it needs a region to crop")
    bounds = numbers(roi) if crops else [0] * len(named) + [1] * len(named)
    for i, axis in enumerate(named):
        crop = bounds[i], bounds[len(named) + i]
        scale = factors[i] if factors else None
        if old[i] == new[i] and crop == (0, 1) and scale in (None, 1):
            continue
        if is_static([old[i], new[i]]):
            floats = method.along(floats, axis, new[i], scale or new[i] / old[i], crop)
        else:
            floats = method.along_dynamic(floats, axis, new[i], scale)
    return cast(floats, x.dtype)


@imports("Upsample")
def _upsample(g: Graph, x: Tensor, scales: Any, mode: str) -> Tensor:
    factors = g.constant(numbers(scales), "float32")
    return _resize(g, x, factors, mode="linear" if mode == "bilinear" else mode)
