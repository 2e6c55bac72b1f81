"""Convolutions and poolings."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._core import Dim
from .._common import Size, is_float, refuse_unless
from . import algebra
from .algebra import apply, cast, reduce, reshape, section, unary
from .rules import Rule, imports
from .tensors import Graph, Tensor, fixed, numbers, unrolled

Margins = list[tuple[Size, Size]]


def _halves(totals: Sequence[Size], more_at_end: bool) -> Margins:
    halves = [(total // 2, total - total // 2) for total in totals]
    return halves if more_at_end else [(after, before) for before, after in halves]


class Window:
    """The attributes that these operators share, for one input."""

    def __init__(
        self,
        x: Tensor,
        kernel_shape: Sequence[int],
        auto_pad: str = "NOTSET",
        pads: list[int] | None = None,
        strides: list[int] | None = None,
        dilations: list[int] | None = None,
    ) -> None:
        rank = x.rank - 2
        refuse_unless(1 <= rank <= 3, "Sennit's windows have one to three axes")
        self.sizes, self.kernel = x.shape[2:], tuple(fixed(kernel_shape, "the kernel"))
        self.stride, self.dilate = tuple(strides or [1] * rank), tuple(dilations or [1] * rank)
        refuse_unless(
            min(*self.kernel, *self.stride, *self.dilate) > 0,
            "its kernel, strides and dilations must be positive",
        )
        self.spans = [(k - 1) * d + 1 for k, d in zip(self.kernel, self.dilate, strict=True)]
        self.auto_pad = auto_pad
        pads = pads if pads and auto_pad == "NOTSET" else [0] * 2 * rank
        self.stated: Margins = list(zip(pads[:rank], pads[rank:], strict=True))

    def settings(self) -> dict[str, Any]:
        return {"kernel": self.kernel, "stride": self.stride, "dilate": self.dilate}

    def margins(self) -> Margins:
        if not self.auto_pad.startswith("SAME"):
            return self.stated
        totals = [
            (size - 1) // stride * stride + span - size
            for size, stride, span in zip(self.sizes, self.stride, self.spans, strict=True)
        ]
        return _halves([Dim.max(total, 0) for total in totals], "UPPER" in self.auto_pad)


def _window_of(x: Tensor, weight: Tensor, given: dict[str, Any]) -> Window:
    others = {name: each for name, each in given.items() if name != "kernel_shape"}
    return Window(x, weight.shape[2:], **others)


def _padded(x: Tensor, margins: Margins, value: float = 0) -> Tensor:
    return algebra.pad(x, [(0, 0), (0, 0), *margins], value=value)


def _is_even(margins: Margins) -> bool:
    return all(isinstance(before, int) and before == after for before, after in margins)


def _evenly_padded(x: Tensor, margins: Margins, value: float = 0) -> tuple[Tensor, tuple[int, ...]]:
    """The input and the setting `pad` of a layer, which can only pad both ends alike."""
    if _is_even(margins):
        return x, tuple(before for before, _ in margins)
    return _padded(x, margins, value), (0,) * len(margins)


@imports("Conv")
def convolve(
    g: Graph, x: Tensor, weight: Tensor, bias: Tensor | None = None, *, group: int, **given: Any
) -> Tensor:
    window = _window_of(x, weight, given)
    x, pad = _evenly_padded(x, window.margins())
    return x.then(
        "Convolution",
        *filter(None, (weight, bias)),
        **window.settings(),
        pad=pad,
        num_filter=fixed(weight.shape, "the weights")[0],
        num_group=group,
        no_bias=not bias,
    )


@imports("ConvTranspose")
def _deconvolve(
    g: Graph,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    group: int,
    output_padding: list[int] | None = None,
    output_shape: list[int] | None = None,
    **given: Any,
) -> Tensor:
    window = _window_of(x, weight, given)
    rank, margins = len(window.sizes), window.stated
    extra = output_padding or [0] * rank
    if output_shape or window.auto_pad.startswith("SAME"):
        wanted = output_shape or [n * s for n, s in zip(window.sizes, window.stride, strict=True)]
        totals = [
            (window.sizes[i] - 1) * window.stride[i] + window.spans[i] + extra[i] - size
            for i, size in enumerate(wanted[-rank:])
        ]
        cut = _halves([max(n, 0) for n in fixed(totals, "the padding")], "UPPER" in window.auto_pad)
        margins = [(b, a + min(n, 0)) for (b, a), n in zip(cut, totals, strict=True)]
    settings = window.settings()
    settings |= {"num_filter": fixed(weight.shape, "the weights")[1] * group, "num_group": group}
    if _is_even(margins) and all(e < s for e, s in zip(extra, window.stride, strict=True)):
        settings |= {"pad": tuple(before for before, _ in margins), "adj": tuple(extra)}
        return x.then("Deconvolution", *filter(None, (weight, bias)), no_bias=not bias, **settings)
    whole = x.then("Deconvolution", weight, no_bias=True, **settings)
    y = _padded(whole, [(-b, e - a) for (b, a), e in zip(margins, extra, strict=True)])
    return apply("Add", y, algebra.along(bias, 1, y.rank)) if bias else y


@imports("DeformConv")
def _deformable(
    g: Graph,
    x: Tensor,
    weight: Tensor,
    offsets: Tensor,
    bias: Tensor | None = None,
    mask: Tensor | None = None,
    *,
    group: int,
    offset_group: int,
    **given: Any,
) -> Tensor:
    refuse_unless(x.rank == 4, "Sennit deforms only windows with two axes")
    window = _window_of(x, weight, given)
    x, pad = _evenly_padded(x, window.margins())
    return x.then(
        f"_contrib_{'Modulated' if mask else ''}DeformableConvolution",
        *filter(None, (offsets, mask, weight, bias)),
        **window.settings(),
        pad=pad,
        num_filter=fixed(weight.shape, "the weights")[0],
        num_group=group,
        num_deformable_group=offset_group,
        no_bias=not bias,
    )


@imports("Col2Im")
def _fold(g: Graph, x: Tensor, image_shape: Tensor, block_shape: Tensor, **given: Any) -> Tensor:
    sizes = fixed(numbers(image_shape), "the image's size")
    window = Window(Tensor(g, x.dtype, (1, 1, *sizes)), numbers(block_shape), **given)
    whole = tuple(size + sum(margin) for size, margin in zip(sizes, window.stated, strict=True))
    images = x.then("col2im", output_size=whole, **window.settings())
    return _padded(images, [(-before, -after) for before, after in window.stated])


def _overhangs(window: Window, ceil_mode: int) -> list[int]:
    """How far the last window reaches beyond the padding. It never starts there."""
    if not ceil_mode or window.auto_pad != "NOTSET":
        return [0] * len(window.sizes)
    overhangs = []
    for axis, (before, after) in enumerate(window.stated):
        size, stride, span = window.sizes[axis], window.stride[axis], window.spans[axis]
        if not isinstance(size, int):
            refuse_unless(stride + after <= span, "its last window depends on a dynamic size")
            overhangs.append(stride - 1)
            continue
        last = -((size + before + after - span) // -stride) * stride
        last -= stride if last >= size + before else 0
        overhangs.append(max(last + span - size - before - after, 0))
    return overhangs


def _taps(x: Tensor, window: Window) -> Tensor:
    """The elements of each window of a padded input, along a new first axis."""
    unrolled(math.prod(window.kernel), "taps")
    taps = []
    for offsets in itertools.product(*map(range, window.kernel)):
        tap = x
        for axis, offset in enumerate(offsets):
            stride = window.stride[axis]
            count = (x.shape[axis + 2] - window.spans[axis]) // stride + 1
            tap = section(tap, axis + 2, offset * window.dilate[axis], count, stride)
        taps.append(tap)
    return algebra.stack(taps, 0)


def _pool(kind: str, x: Tensor, window: Window, margins: Margins) -> Tensor:
    """`kind` is max or sum."""
    filling = -math.inf if kind == "max" else 0
    if max(window.dilate) > 1:
        return reduce(kind, _taps(_padded(x, margins, filling), window), [0], keepdims=False)
    x, pad = _evenly_padded(x, margins, filling)
    return x.then("Pooling", pool_type=kind, kernel=window.kernel, stride=window.stride, pad=pad)


def _reach(window: Window, ceil_mode: int) -> Margins:
    pairs = zip(window.margins(), _overhangs(window, ceil_mode), strict=True)
    return [(before, after + overhang) for (before, after), overhang in pairs]


@imports("MaxPool")
def _max_pool(
    g: Graph, x: Tensor, ceil_mode: int = 0, storage_order: int = 0, **given: Any
) -> list[Tensor]:
    window = Window(x, **given)
    margins, floats = _reach(window, ceil_mode), x if is_float(x.dtype) else cast(x, "float32")
    maxima = cast(_pool("max", floats, window, margins), x.dtype)
    if g.num_outputs == 1:
        return [maxima]
    order = [0, 1, *(range(x.rank - 1, 1, -1) if storage_order else range(2, x.rank))]
    positions = reshape(algebra.iota(g, math.prod(x.shape)), [x.shape[axis] for axis in order])
    places = _taps(_padded(algebra.transpose(positions, order), margins), window)
    winners = _taps(_padded(floats, margins, -math.inf), window).then("_npi_argmax", axis=0)
    return [maxima, places.then("pick", winners, axis=0)]


@imports("AveragePool")
def _average_pool(
    g: Graph, x: Tensor, ceil_mode: int = 0, count_include_pad: int = 0, **given: Any
) -> Tensor:
    window = Window(x, **given)
    margins, reach = window.margins(), _reach(window, ceil_mode)
    if _is_even(margins) and reach == margins and max(window.dilate) == 1:
        settings = {"kernel": window.kernel, "stride": window.stride}
        settings |= {"pad": tuple(before for before, _ in margins)}
        return x.then(
            "Pooling", pool_type="avg", count_include_pad=bool(count_include_pad), **settings
        )
    ones = algebra.expand(g.constant(np.ones((), x.dtype)), (1, 1, *window.sizes))
    counted = _padded(ones, margins, count_include_pad)
    overhangs = [(0, each) for each in _overhangs(window, ceil_mode)]
    return apply("Div", _pool("sum", x, window, reach), _pool("sum", counted, window, overhangs))


@imports("LpPool")
def _norm_pool(g: Graph, x: Tensor, p: float, ceil_mode: int = 0, **given: Any) -> Tensor:
    window = Window(x, **given)
    sums = _pool("sum", apply("Pow", unary("abs", x), p), window, _reach(window, ceil_mode))
    return apply("Pow", sums, 1 / p)


def _global_rule(kind: str) -> Rule:
    return lambda g, x: x.then("Pooling", pool_type=kind, global_pool=True)


imports("GlobalAveragePool")(_global_rule("avg"))
imports("GlobalMaxPool")(_global_rule("max"))


@imports("GlobalLpPool")
def _global_norm(g: Graph, x: Tensor, p: float) -> Tensor:
    return apply("Pow", reduce("sum", apply("Pow", unary("abs", x), p), range(2, x.rank)), 1 / p)
