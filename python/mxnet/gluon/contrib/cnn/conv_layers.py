"""Convolutions that learn where to sample their input."""

from __future__ import annotations

import math
from collections.abc import Sequence
from types import ModuleType
from typing import Any

from ...block import HybridBlock
from ...nn._window import (
    _convolution_settings,
    _describe_convolution,
    _per_axis,
    _Size,
    _weight_shape,
)
from ...nn.activations import _optional_activation
from ...parameter import Parameter, ParameterDict, _Init

__all__ = ["DeformableConvolution", "ModulatedDeformableConvolution"]


class _Deformable(HybridBlock):
    """An ordinary convolution that predicts the offsets, and a deformable one that uses them."""

    _modulated = False
    offset_weight: Parameter
    deformable_conv_weight: Parameter

    def __init__(
        self,
        channels: int,
        kernel_size: _Size = (1, 1),
        strides: _Size = (1, 1),
        padding: _Size = (0, 0),
        dilation: _Size = (1, 1),
        groups: int = 1,
        num_deformable_group: int = 1,
        layout: str = "NCHW",
        use_bias: bool = True,
        in_channels: int = 0,
        activation: str | None = None,
        weight_initializer: _Init = None,
        bias_initializer: _Init = "zeros",
        offset_weight_initializer: _Init = "zeros",
        offset_bias_initializer: _Init = "zeros",
        offset_use_bias: bool = True,
        op_name: str = "DeformableConvolution",
        adj: Sequence[int] | None = None,
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(prefix, params)
        if adj is not None:
            raise ValueError(f"a deformable convolution has no output padding, so no adj={adj}")
        if num_deformable_group < 1:
            raise ValueError(f"num_deformable_group={num_deformable_group} must be at least 1")
        self._channels, self._in_channels, self._op_name = channels, in_channels, op_name
        kernel = _per_axis(kernel_size, 2, "kernel_size")
        window = (kernel, strides, padding, dilation, groups, layout, in_channels)
        taps = num_deformable_group * math.prod(kernel)
        self._kwargs_deformable_conv = _convolution_settings(channels, *window, use_bias)
        self._kwargs_deformable_conv["num_deformable_group"] = num_deformable_group
        # Each tap has two coordinates, and if modulated a strength.
        predicted = taps * (3 if self._modulated else 2)
        self._kwargs_offset = _convolution_settings(predicted, *window, offset_use_bias)
        if self._modulated:
            self.offset_split_index = 2 * taps
        parts = [
            ("offset", self._kwargs_offset, offset_weight_initializer, offset_bias_initializer),
            ("deformable_conv", self._kwargs_deformable_conv, weight_initializer, bias_initializer),
        ]
        # The order is that of MXNet's `collect_params`.
        for part in reversed(parts) if self._modulated else parts:
            self._declare(*part)
        with self.name_scope():
            self.act = _optional_activation(activation)

    def _declare(
        self, part: str, settings: dict[str, Any], weight_init: _Init, bias_init: _Init
    ) -> None:
        def attach(name: str, shape: Sequence[int], init: _Init) -> None:
            param = self.params.get(name, shape=shape, init=init, allow_deferred_init=True)
            setattr(self, name, param)

        filters = settings["num_filter"]
        attach(f"{part}_weight", _weight_shape(settings, filters, self._in_channels), weight_init)
        if settings["no_bias"]:
            setattr(self, f"{part}_bias", None)
        else:
            attach(f"{part}_bias", (filters,), bias_init)

    def _sampling_inputs(self, F: ModuleType, predicted: Any) -> list[Any]:
        """The deformable operator's inputs between the data and the weight."""
        return [predicted]

    def hybrid_forward(
        self,
        F: ModuleType,
        x: Any,
        offset_weight: Any,
        deformable_conv_weight: Any,
        offset_bias: Any = None,
        deformable_conv_bias: Any = None,
    ) -> Any:
        def given(*operands: Any) -> list[Any]:
            return [operand for operand in operands if operand is not None]

        predicted = F.Convolution(
            *given(x, offset_weight, offset_bias), **self._kwargs_offset, cudnn_off=True
        )
        y = getattr(F.contrib, self._op_name)(
            x,
            *self._sampling_inputs(F, predicted),
            *given(deformable_conv_weight, deformable_conv_bias),
            name="fwd",
            **self._kwargs_deformable_conv,
        )
        return y if self.act is None else self.act(y)


class DeformableConvolution(_Deformable):
    """A `Conv2D` whose taps are moved by offsets that a second convolution predicts.

    The input channels fall into `num_deformable_group` sets, each with its own offsets. The
    arguments that begin with `offset_` configure the second convolution.
    """

    def __repr__(self) -> str:
        shape = self.deformable_conv_weight.shape
        return _describe_convolution(self, self._kwargs_deformable_conv, shape, self.act)

    def _alias(self) -> str:
        return "deformable_conv"


class ModulatedDeformableConvolution(_Deformable):
    """A `DeformableConvolution` that also predicts a strength from 0 to 2 for each tap."""

    _modulated = True

    def __init__(
        self,
        channels: int,
        kernel_size: _Size = (1, 1),
        strides: _Size = (1, 1),
        padding: _Size = (0, 0),
        dilation: _Size = (1, 1),
        groups: int = 1,
        num_deformable_group: int = 1,
        layout: str = "NCHW",
        use_bias: bool = True,
        in_channels: int = 0,
        activation: str | None = None,
        weight_initializer: _Init = None,
        bias_initializer: _Init = "zeros",
        offset_weight_initializer: _Init = "zeros",
        offset_bias_initializer: _Init = "zeros",
        offset_use_bias: bool = True,
        op_name: str = "ModulatedDeformableConvolution",
        adj: Sequence[int] | None = None,
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        window = (kernel_size, strides, padding, dilation, groups, num_deformable_group, layout)
        main = (use_bias, in_channels, activation, weight_initializer, bias_initializer)
        offsets = (offset_weight_initializer, offset_bias_initializer, offset_use_bias)
        super().__init__(channels, *window, *main, *offsets, op_name, adj, prefix, params)

    def _alias(self) -> str:
        return "modulated_deformable_conv"

    def _sampling_inputs(self, F: ModuleType, predicted: Any) -> list[Any]:
        offsets = F.slice_axis(predicted, axis=1, begin=0, end=self.offset_split_index)
        strengths = F.slice_axis(predicted, axis=1, begin=self.offset_split_index, end=None)
        return [offsets, F.sigmoid(strengths) * 2]
