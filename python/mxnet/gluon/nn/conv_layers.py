"""Convolution and pooling over one, two or three spatial axes.

A size is one number for all spatial axes, or a tuple with one for each. In a `layout`, N is the
batch, C the channels, and D, H and W the spatial axes.
"""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Integral
from types import ModuleType
from typing import Any

from ..block import HybridBlock
from ..parameter import Parameter, _Init
from .activations import _optional_activation

__all__ = [
    "AvgPool1D",
    "AvgPool2D",
    "AvgPool3D",
    "Conv1D",
    "Conv2D",
    "Conv3D",
    "GlobalAvgPool1D",
    "GlobalAvgPool2D",
    "GlobalAvgPool3D",
    "GlobalMaxPool1D",
    "GlobalMaxPool2D",
    "GlobalMaxPool3D",
    "MaxPool1D",
    "MaxPool2D",
    "MaxPool3D",
]

_Size = int | Sequence[int]


def _per_axis(size: Any, rank: int, argument: str) -> tuple[int, ...]:
    sizes = (size,) * rank if isinstance(size, Integral) else tuple(size)
    if len(sizes) != rank:
        raise AssertionError(f"{argument}={size} must be one number, or {rank} of them")
    return tuple(map(int, sizes))


def _check_layout(layout: str, rank: int) -> None:
    spatial = "DHW"[-rank:]
    if layout not in (f"NC{spatial}", f"N{spatial}C"):
        raise AssertionError(f"layout={layout!r} is neither 'NC{spatial}' nor 'N{spatial}C'")


class _Conv(HybridBlock):
    """A convolution with `channels` outputs, whose rank is the length of `kernel_size`.

    `groups` splits the channels into independent sets. `in_channels` is taken from the first batch
    when it is 0.
    """

    def __init__(
        self,
        channels: int,
        kernel_size: Sequence[int],
        strides: _Size,
        padding: _Size,
        dilation: _Size,
        groups: int,
        layout: str,
        in_channels: int = 0,
        activation: str | None = None,
        use_bias: bool = True,
        weight_initializer: _Init = None,
        bias_initializer: _Init = "zeros",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        rank = len(kernel_size)
        _check_layout(layout, rank)
        if channels < 1 or min(kernel_size) < 1:
            raise ValueError(f"channels={channels} and kernel_size={kernel_size} must be positive")
        if groups < 1 or channels % groups or in_channels % groups:
            raise ValueError(
                f"groups={groups} must be positive and divide channels={channels} and "
                f"in_channels={in_channels}"
            )
        self._op_name = "Convolution"
        self._channels, self._in_channels = channels, in_channels
        self._kwargs: dict[str, Any] = {
            "kernel": tuple(kernel_size),
            "stride": _per_axis(strides, rank, "strides"),
            "dilate": _per_axis(dilation, rank, "dilation"),
            "pad": _per_axis(padding, rank, "padding"),
            "num_filter": channels,
            "num_group": groups,
            "no_bias": not use_bias,
            "layout": layout,
        }
        weight_shape = [channels, *kernel_size]
        weight_shape.insert(layout.index("C"), in_channels // groups)

        def declare(name: str, shape: Sequence[int], init: _Init) -> Parameter:
            return self.params.get(name, shape=shape, init=init, allow_deferred_init=True)

        self.weight = declare("weight", weight_shape, weight_initializer)
        self.bias = declare("bias", (channels,), bias_initializer) if use_bias else None
        with self.name_scope():
            self.act = _optional_activation(activation)

    def __repr__(self) -> str:
        settings, shape = self._kwargs, self.weight.shape
        inputs = shape[settings["layout"].index("C")] or None
        parts = {
            f"{inputs} -> {shape[0]}": True,
            f"kernel_size={settings['kernel']}, stride={settings['stride']}": True,
            f"padding={settings['pad']}": any(settings["pad"]),
            f"dilation={settings['dilate']}": set(settings["dilate"]) != {1},
            f"groups={settings['num_group']}": settings["num_group"] != 1,
            "bias=False": self.bias is None,
            f"{self.act}": self.act is not None,
        }
        return f"{type(self).__name__}({', '.join(text for text, on in parts.items() if on)})"

    def _alias(self) -> str:
        return "conv"

    def hybrid_forward(self, F: ModuleType, x: Any, weight: Any, bias: Any = None) -> Any:
        operands = (x, weight) if bias is None else (x, weight, bias)
        y = getattr(F, self._op_name)(*operands, name="fwd", **self._kwargs)
        return y if self.act is None else self.act(y)


class Conv1D(_Conv):
    """Convolution over a sequence. `in_channels` is taken from the first batch when it is 0."""

    def __init__(
        self,
        channels: int,
        kernel_size: _Size,
        strides: _Size = 1,
        padding: _Size = 0,
        dilation: _Size = 1,
        groups: int = 1,
        layout: str = "NCW",
        activation: str | None = None,
        use_bias: bool = True,
        weight_initializer: _Init = None,
        bias_initializer: _Init = "zeros",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        window = (_per_axis(kernel_size, 1, "kernel_size"), strides, padding, dilation)
        weights = (use_bias, weight_initializer, bias_initializer)
        super().__init__(
            channels, *window, groups, layout, in_channels, activation, *weights, **kwargs
        )


class Conv2D(_Conv):
    """Convolution over an image. `in_channels` is taken from the first batch when it is 0."""

    def __init__(
        self,
        channels: int,
        kernel_size: _Size,
        strides: _Size = (1, 1),
        padding: _Size = (0, 0),
        dilation: _Size = (1, 1),
        groups: int = 1,
        layout: str = "NCHW",
        activation: str | None = None,
        use_bias: bool = True,
        weight_initializer: _Init = None,
        bias_initializer: _Init = "zeros",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        window = (_per_axis(kernel_size, 2, "kernel_size"), strides, padding, dilation)
        weights = (use_bias, weight_initializer, bias_initializer)
        super().__init__(
            channels, *window, groups, layout, in_channels, activation, *weights, **kwargs
        )


class Conv3D(_Conv):
    """Convolution over a volume. `in_channels` is taken from the first batch when it is 0."""

    def __init__(
        self,
        channels: int,
        kernel_size: _Size,
        strides: _Size = (1, 1, 1),
        padding: _Size = (0, 0, 0),
        dilation: _Size = (1, 1, 1),
        groups: int = 1,
        layout: str = "NCDHW",
        activation: str | None = None,
        use_bias: bool = True,
        weight_initializer: _Init = None,
        bias_initializer: _Init = "zeros",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        window = (_per_axis(kernel_size, 3, "kernel_size"), strides, padding, dilation)
        weights = (use_bias, weight_initializer, bias_initializer)
        super().__init__(
            channels, *window, groups, layout, in_channels, activation, *weights, **kwargs
        )


class _Pooling(HybridBlock):
    """Pooling whose rank is the length of `pool_size`, which is also the default for `strides`.

    `ceil_mode` keeps a last window that reaches past the edge. `count_include_pad` says whether
    padding counts in an average.
    """

    def __init__(
        self,
        pool_size: Sequence[int],
        strides: _Size | None,
        padding: _Size,
        ceil_mode: bool,
        global_pool: bool,
        pool_type: str,
        layout: str,
        count_include_pad: bool | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        rank = len(pool_size)
        _check_layout(layout, rank)
        self._kwargs: dict[str, Any] = {
            "kernel": tuple(pool_size),
            "stride": _per_axis(pool_size if strides is None else strides, rank, "strides"),
            "pad": _per_axis(padding, rank, "padding"),
            "global_pool": global_pool,
            "pool_type": pool_type,
            "layout": layout,
            "pooling_convention": "full" if ceil_mode else "valid",
        }
        if count_include_pad is not None:
            self._kwargs["count_include_pad"] = count_include_pad

    def __repr__(self) -> str:
        settings = self._kwargs
        shown = {
            "size": settings["kernel"],
            "stride": settings["stride"],
            "padding": settings["pad"],
            "ceil_mode": settings["pooling_convention"] == "full",
            **{key: settings[key] for key in ("global_pool", "pool_type", "layout")},
        }
        return f"{type(self).__name__}({', '.join(f'{k}={v}' for k, v in shown.items())})"

    def _alias(self) -> str:
        return "pool"

    def hybrid_forward(self, F: ModuleType, x: Any) -> Any:
        return F.Pooling(x, name="fwd", **self._kwargs)


class MaxPool1D(_Pooling):
    """The maximum of each window of a sequence. `strides` defaults to `pool_size`."""

    def __init__(
        self,
        pool_size: _Size = 2,
        strides: _Size | None = None,
        padding: _Size = 0,
        layout: str = "NCW",
        ceil_mode: bool = False,
        **kwargs: Any,
    ) -> None:
        window = (_per_axis(pool_size, 1, "pool_size"), strides, padding, ceil_mode)
        super().__init__(*window, False, "max", layout, **kwargs)


class MaxPool2D(_Pooling):
    """The maximum of each window of an image. `strides` defaults to `pool_size`."""

    def __init__(
        self,
        pool_size: _Size = (2, 2),
        strides: _Size | None = None,
        padding: _Size = 0,
        layout: str = "NCHW",
        ceil_mode: bool = False,
        **kwargs: Any,
    ) -> None:
        window = (_per_axis(pool_size, 2, "pool_size"), strides, padding, ceil_mode)
        super().__init__(*window, False, "max", layout, **kwargs)


class MaxPool3D(_Pooling):
    """The maximum of each window of a volume. `strides` defaults to `pool_size`."""

    def __init__(
        self,
        pool_size: _Size = (2, 2, 2),
        strides: _Size | None = None,
        padding: _Size = 0,
        ceil_mode: bool = False,
        layout: str = "NCDHW",
        **kwargs: Any,
    ) -> None:
        window = (_per_axis(pool_size, 3, "pool_size"), strides, padding, ceil_mode)
        super().__init__(*window, False, "max", layout, **kwargs)


class AvgPool1D(_Pooling):
    """The mean of each window of a sequence. `strides` defaults to `pool_size`."""

    def __init__(
        self,
        pool_size: _Size = 2,
        strides: _Size | None = None,
        padding: _Size = 0,
        layout: str = "NCW",
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        **kwargs: Any,
    ) -> None:
        window = (_per_axis(pool_size, 1, "pool_size"), strides, padding, ceil_mode)
        super().__init__(*window, False, "avg", layout, count_include_pad, **kwargs)


class AvgPool2D(_Pooling):
    """The mean of each window of an image. `strides` defaults to `pool_size`."""

    def __init__(
        self,
        pool_size: _Size = (2, 2),
        strides: _Size | None = None,
        padding: _Size = 0,
        ceil_mode: bool = False,
        layout: str = "NCHW",
        count_include_pad: bool = True,
        **kwargs: Any,
    ) -> None:
        window = (_per_axis(pool_size, 2, "pool_size"), strides, padding, ceil_mode)
        super().__init__(*window, False, "avg", layout, count_include_pad, **kwargs)


class AvgPool3D(_Pooling):
    """The mean of each window of a volume. `strides` defaults to `pool_size`."""

    def __init__(
        self,
        pool_size: _Size = (2, 2, 2),
        strides: _Size | None = None,
        padding: _Size = 0,
        ceil_mode: bool = False,
        layout: str = "NCDHW",
        count_include_pad: bool = True,
        **kwargs: Any,
    ) -> None:
        window = (_per_axis(pool_size, 3, "pool_size"), strides, padding, ceil_mode)
        super().__init__(*window, False, "avg", layout, count_include_pad, **kwargs)


class GlobalMaxPool1D(_Pooling):
    """The maximum of each channel of a sequence."""

    def __init__(self, layout: str = "NCW", **kwargs: Any) -> None:
        super().__init__((1,), None, 0, True, True, "max", layout, **kwargs)


class GlobalMaxPool2D(_Pooling):
    """The maximum of each channel of an image."""

    def __init__(self, layout: str = "NCHW", **kwargs: Any) -> None:
        super().__init__((1, 1), None, 0, True, True, "max", layout, **kwargs)


class GlobalMaxPool3D(_Pooling):
    """The maximum of each channel of a volume."""

    def __init__(self, layout: str = "NCDHW", **kwargs: Any) -> None:
        super().__init__((1, 1, 1), None, 0, True, True, "max", layout, **kwargs)


class GlobalAvgPool1D(_Pooling):
    """The mean of each channel of a sequence."""

    def __init__(self, layout: str = "NCW", **kwargs: Any) -> None:
        super().__init__((1,), None, 0, True, True, "avg", layout, **kwargs)


class GlobalAvgPool2D(_Pooling):
    """The mean of each channel of an image."""

    def __init__(self, layout: str = "NCHW", **kwargs: Any) -> None:
        super().__init__((1, 1), None, 0, True, True, "avg", layout, **kwargs)


class GlobalAvgPool3D(_Pooling):
    """The mean of each channel of a volume."""

    def __init__(self, layout: str = "NCDHW", **kwargs: Any) -> None:
        super().__init__((1, 1, 1), None, 0, True, True, "avg", layout, **kwargs)
