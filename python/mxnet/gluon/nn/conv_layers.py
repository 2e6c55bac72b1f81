"""Convolution and padding. Programs import the pooling layers from here too.

A size is one number for all spatial axes, or a tuple with one for each. In a `layout`, N is the
batch, C the channels, and D, H and W the spatial axes.
"""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Real
from types import ModuleType
from typing import Any

from ... import symbol
from ..block import HybridBlock
from ..parameter import Parameter, ParameterDict, _Init
from ._pool_layers import (
    AvgPool1D,
    AvgPool2D,
    AvgPool3D,
    GlobalAvgPool1D,
    GlobalAvgPool2D,
    GlobalAvgPool3D,
    GlobalMaxPool1D,
    GlobalMaxPool2D,
    GlobalMaxPool3D,
    MaxPool1D,
    MaxPool2D,
    MaxPool3D,
)
from ._pool_layers import _Pooling as _Pooling
from ._window import _convolution_settings, _describe_convolution, _per_axis, _Size, _weight_shape
from .activations import Activation as Activation
from .activations import _optional_activation

__all__ = [
    "AvgPool1D",
    "AvgPool2D",
    "AvgPool3D",
    "Conv1D",
    "Conv1DTranspose",
    "Conv2D",
    "Conv2DTranspose",
    "Conv3D",
    "Conv3DTranspose",
    "GlobalAvgPool1D",
    "GlobalAvgPool2D",
    "GlobalAvgPool3D",
    "GlobalMaxPool1D",
    "GlobalMaxPool2D",
    "GlobalMaxPool3D",
    "MaxPool1D",
    "MaxPool2D",
    "MaxPool3D",
    "ReflectionPad2D",
]


def _infer_weight_shape(op_name: str, data_shape: Sequence[int], kwargs: dict[str, Any]) -> Any:
    """The shapes of all the operator's inputs. Other libraries' convolutions import it."""
    data = symbol.var("data", shape=data_shape)
    return getattr(symbol, op_name)(data, **kwargs).infer_shape_partial()[0]


class _Conv(HybridBlock):
    """A convolution with `channels` outputs, whose rank is the length of `kernel_size`.

    `groups` splits the channels into independent sets. `in_channels` is taken from the first batch
    when it is 0. `op_name` is the operator, and `adj` the output padding of "Deconvolution".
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
        op_name: str = "Convolution",
        adj: Sequence[int] | None = None,
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(prefix=prefix, params=params)
        self._op_name = op_name
        self._channels, self._in_channels = channels, in_channels
        self._kwargs = _convolution_settings(
            channels, kernel_size, strides, padding, dilation, groups, layout, in_channels, use_bias
        )
        if adj is not None:
            strides = self._kwargs["stride"]
            if not all(0 <= extra < step for extra, step in zip(adj, strides, strict=True)):
                raise ValueError(f"output_padding={adj} must be from 0 to below strides={strides}")
            self._kwargs["adj"] = adj
        sides = (in_channels, channels) if op_name == "Deconvolution" else (channels, in_channels)

        def declare(name: str, shape: Sequence[int], init: _Init) -> Parameter:
            return self.params.get(name, shape=shape, init=init, allow_deferred_init=True)

        self.weight = declare("weight", _weight_shape(self._kwargs, *sides), weight_initializer)
        self.bias = declare("bias", (channels,), bias_initializer) if use_bias else None
        with self.name_scope():
            self.act = _optional_activation(activation)

    def __repr__(self) -> str:
        return _describe_convolution(self, self._kwargs, self.weight.shape, self.act)

    def _alias(self) -> str:
        return "conv"

    def hybrid_forward(self, F: ModuleType, x: Any, weight: Any, bias: Any = None) -> Any:
        operands = (x, weight) if bias is None else (x, weight, bias)
        y = getattr(F, self._op_name)(*operands, name="fwd", **self._kwargs)
        return y if self.act is None else self.act(y)


class Conv1D(_Conv):
    """Convolution over a sequence in the `layout` "NCW" or "NWC". The rest is as in `Conv2D`."""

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
    """Convolution over an image.

    `channels` counts the outputs, and `groups` splits inputs and outputs into independent sets.
    `kernel_size`, `strides`, `padding` and `dilation` are each one number, or one for each spatial
    axis. `layout` is "NCHW" or "NHWC". `activation` is as in `Activation`. `in_channels` is taken
    from the first batch when it is 0.
    """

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
    """Convolution over a volume in the `layout` "NCDHW" or "NDHWC". The rest is as in `Conv2D`."""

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


class Conv1DTranspose(_Conv):
    """`Conv2DTranspose` for a sequence in the `layout` "NCW" or "NWC"."""

    def __init__(
        self,
        channels: int,
        kernel_size: _Size,
        strides: _Size = 1,
        padding: _Size = 0,
        output_padding: _Size = 0,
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
        window = (_per_axis(kernel_size, 1, "kernel_size"), strides, padding, dilation, groups)
        weights = (in_channels, activation, use_bias, weight_initializer, bias_initializer)
        self.outpad = _per_axis(output_padding, 1, "output_padding")
        super().__init__(
            channels, *window, layout, *weights, "Deconvolution", self.outpad, **kwargs
        )


class Conv2DTranspose(_Conv):
    """Transposed convolution, which enlarges an image by `strides`.

    `output_padding` lengthens each axis at its end, by less than its stride. The other arguments
    are as in `Conv2D`.
    """

    def __init__(
        self,
        channels: int,
        kernel_size: _Size,
        strides: _Size = (1, 1),
        padding: _Size = (0, 0),
        output_padding: _Size = (0, 0),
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
        window = (_per_axis(kernel_size, 2, "kernel_size"), strides, padding, dilation, groups)
        weights = (in_channels, activation, use_bias, weight_initializer, bias_initializer)
        self.outpad = _per_axis(output_padding, 2, "output_padding")
        super().__init__(
            channels, *window, layout, *weights, "Deconvolution", self.outpad, **kwargs
        )


class Conv3DTranspose(_Conv):
    """`Conv2DTranspose` for a volume in the `layout` "NCDHW" or "NDHWC"."""

    def __init__(
        self,
        channels: int,
        kernel_size: _Size,
        strides: _Size = (1, 1, 1),
        padding: _Size = (0, 0, 0),
        output_padding: _Size = (0, 0, 0),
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
        window = (_per_axis(kernel_size, 3, "kernel_size"), strides, padding, dilation, groups)
        weights = (in_channels, activation, use_bias, weight_initializer, bias_initializer)
        self.outpad = _per_axis(output_padding, 3, "output_padding")
        super().__init__(
            channels, *window, layout, *weights, "Deconvolution", self.outpad, **kwargs
        )


class ReflectionPad2D(HybridBlock):
    """Extend an NCHW image by its mirror image, without repeating the edge.

    `padding` is one width for all four sides, or the widths before and after each of the four axes.
    """

    def __init__(self, padding: _Size = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        widths = _per_axis(padding, 8, "padding")
        self._padding = (0, 0, 0, 0, *widths[4:]) if isinstance(padding, Real) else widths

    def hybrid_forward(self, F: ModuleType, x: Any) -> Any:
        return F.pad(x, mode="reflect", pad_width=self._padding)
