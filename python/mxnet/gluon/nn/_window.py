"""The arguments that describe a window over one, two or three spatial axes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

_Size = int | Sequence[int]


def _per_axis(size: Any, rank: int, argument: str) -> tuple[int, ...]:
    sizes: Any = (size,) * rank if isinstance(size, Real) else tuple(size)
    if len(sizes) != rank:
        raise AssertionError(f"{argument}={size} must be one number, or {rank} of them")
    if any(each != int(each) for each in sizes):
        raise ValueError(f"{argument}={size} must be whole numbers")
    return tuple(map(int, sizes))


def _check_layout(layout: str, rank: int) -> None:
    spatial = "DHW"[-rank:]
    if layout not in (f"NC{spatial}", f"N{spatial}C"):
        raise AssertionError(f"layout={layout!r} is neither 'NC{spatial}' nor 'N{spatial}C'")


def _convolution_settings(
    channels: int,
    kernel_size: Sequence[int],
    strides: _Size,
    padding: _Size,
    dilation: _Size,
    groups: int,
    layout: str,
    in_channels: int,
    use_bias: bool,
) -> dict[str, Any]:
    """A layer's arguments, checked, under the names that the convolution operators give them."""
    rank = len(kernel_size)
    _check_layout(layout, rank)
    if channels < 1 or min(kernel_size) < 1:
        raise ValueError(f"channels={channels} and kernel_size={kernel_size} must be positive")
    if groups < 1 or channels % groups or in_channels % groups:
        raise ValueError(
            f"groups={groups} must be positive and divide channels={channels} and "
            f"in_channels={in_channels}"
        )
    return {
        "kernel": tuple(kernel_size),
        "stride": _per_axis(strides, rank, "strides"),
        "dilate": _per_axis(dilation, rank, "dilation"),
        "pad": _per_axis(padding, rank, "padding"),
        "num_filter": channels,
        "num_group": groups,
        "no_bias": not use_bias,
        "layout": layout,
    }


def _weight_shape(settings: Mapping[str, Any], whole: int, grouped: int) -> tuple[int, ...]:
    """`whole` channels first, and one group's share of `grouped` where the layout has its C."""
    shape = [whole, *settings["kernel"]]
    shape.insert(settings["layout"].index("C"), grouped // settings["num_group"])
    return tuple(shape)


def _describe_convolution(
    layer: object, settings: Mapping[str, Any], weight_shape: Sequence[int], activation: object
) -> str:
    inputs = weight_shape[settings["layout"].index("C")] or None
    parts = {
        f"{inputs} -> {weight_shape[0]}": True,
        f"kernel_size={settings['kernel']}, stride={settings['stride']}": True,
        f"padding={settings['pad']}": any(settings["pad"]),
        f"dilation={settings['dilate']}": set(settings["dilate"]) != {1},
        f"groups={settings['num_group']}": settings["num_group"] != 1,
        "bias=False": settings["no_bias"],
        f"{activation}": activation is not None,
    }
    return f"{type(layer).__name__}({', '.join(text for text, on in parts.items() if on)})"
