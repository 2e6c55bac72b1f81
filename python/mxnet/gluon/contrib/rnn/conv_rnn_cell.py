"""Cells whose projections are convolutions, and whose states are feature maps.

`input_shape` is that of one sample of one step, in `conv_layout` without its N. The `h2h`
convolution is padded to keep the size of the state, so its kernel must be odd. `activation` takes
the place of tanh.
"""

from __future__ import annotations

from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np

from ...nn._window import _per_axis, _Size
from ...parameter import ParameterDict, _Init
from ...rnn._base import Activation, Result, StateInfo, States
from ...rnn._gated import GatedCell

__all__ = [
    "Conv1DGRUCell",
    "Conv1DLSTMCell",
    "Conv1DRNNCell",
    "Conv2DGRUCell",
    "Conv2DLSTMCell",
    "Conv2DRNNCell",
    "Conv3DGRUCell",
    "Conv3DLSTMCell",
    "Conv3DRNNCell",
]


class _BaseConvRNNCell(GatedCell):
    def __init__(
        self,
        input_shape: Sequence[int],
        hidden_channels: int,
        i2h_kernel: _Size,
        h2h_kernel: _Size,
        i2h_pad: _Size,
        i2h_dilate: _Size,
        h2h_dilate: _Size,
        i2h_weight_initializer: _Init,
        h2h_weight_initializer: _Init,
        i2h_bias_initializer: _Init,
        h2h_bias_initializer: _Init,
        dims: int,
        conv_layout: str,
        activation: Activation,
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(prefix=prefix, params=params)
        self._hidden_channels, self._input_shape = hidden_channels, input_shape
        self._conv_layout, self._channel_axis = conv_layout, conv_layout.find("C")
        self._activation = activation
        self._i2h_kernel = _per_axis(i2h_kernel, dims, "i2h_kernel")
        self._i2h_pad = _per_axis(i2h_pad, dims, "i2h_pad")
        self._i2h_dilate = _per_axis(i2h_dilate, dims, "i2h_dilate")
        self._h2h_kernel = _per_axis(h2h_kernel, dims, "h2h_kernel")
        self._h2h_dilate = _per_axis(h2h_dilate, dims, "h2h_dilate")
        self._stride = (1,) * dims
        if any(size % 2 == 0 for size in self._h2h_kernel):
            raise AssertionError(f"the sizes of h2h_kernel must be odd, not {h2h_kernel}")
        if len(conv_layout) != dims + 2 or self._channel_axis not in (1, dims + 1):
            raise AssertionError(f"conv_layout={conv_layout!r} is no layout for {dims} dimensions")
        if len(input_shape) != dims + 1:
            raise AssertionError(f"input_shape={input_shape} does not fit {conv_layout[1:]}")

        sizes = list(input_shape)
        self._in_channels = sizes.pop(self._channel_axis - 1)
        self._h2h_pad = tuple((np.array(self._h2h_kernel) // 2 * self._h2h_dilate).tolist())
        lost = (np.array(self._i2h_kernel) - 1) * self._i2h_dilate - 2 * np.array(self._i2h_pad)
        state_sizes = np.where(sizes, sizes - lost, 0).tolist()  # An unknown size stays 0.
        self._state_shape = self._with_channels(hidden_channels, state_sizes)
        filters = hidden_channels * self._num_gates
        i2h_shape = filters, *self._with_channels(self._in_channels, self._i2h_kernel)
        h2h_shape = filters, *self._with_channels(hidden_channels, self._h2h_kernel)
        self._declare(
            i2h_weight=(i2h_shape, i2h_weight_initializer),
            h2h_weight=(h2h_shape, h2h_weight_initializer),
            i2h_bias=((filters,), i2h_bias_initializer),
            h2h_bias=((filters,), h2h_bias_initializer),
        )

    def _with_channels(self, channels: int, sizes: Sequence[int]) -> tuple[int, ...]:
        return (channels, *sizes) if self._channel_axis == 1 else (*sizes, channels)

    def _alias(self) -> str:
        return "conv_" + self._mode.partition("_")[0]

    def __repr__(self) -> str:
        shape = list(self._reg_params["i2h_weight"].shape or ())
        mapping = f"{shape[self._channel_axis] or None} -> {shape[0]}"
        return f"{type(self).__name__}({mapping}, {self._activation}, {self._conv_layout})"

    def state_info(self, batch_size: int = 0) -> StateInfo:
        shape, count = (batch_size, *self._state_shape), 2 if self._mode == "lstm" else 1
        return [{"shape": shape, "__layout__": self._conv_layout} for _ in range(count)]

    def _conv_forward(
        self,
        F: ModuleType,
        inputs: Any,
        states: States,
        i2h_weight: Any,
        h2h_weight: Any,
        i2h_bias: Any,
        h2h_bias: Any,
        prefix: str,
    ) -> tuple[Any, Any]:
        filters = self._hidden_channels * self._num_gates
        both = {"num_filter": filters, "stride": self._stride, "layout": self._conv_layout}
        i2h = {"kernel": self._i2h_kernel, "pad": self._i2h_pad, "dilate": self._i2h_dilate}
        h2h = {"kernel": self._h2h_kernel, "pad": self._h2h_pad, "dilate": self._h2h_dilate}
        return (
            F.Convolution(inputs, i2h_weight, i2h_bias, name=prefix + "i2h", **i2h, **both),
            F.Convolution(states[0], h2h_weight, h2h_bias, name=prefix + "h2h", **h2h, **both),
        )

    def hybrid_forward(
        self,
        F: ModuleType,
        inputs: Any,
        states: States,
        i2h_weight: Any,
        h2h_weight: Any,
        i2h_bias: Any,
        h2h_bias: Any,
    ) -> Result:
        self._check_states(states)
        i2h, h2h = self._conv_forward(
            F, inputs, states, i2h_weight, h2h_weight, i2h_bias, h2h_bias, self._step_name
        )
        if self._mode == "lstm":
            return self._lstm_step(
                F, i2h, h2h, states[1], self._activation, axis=self._channel_axis
            )
        if self._mode == "gru":
            return self._gru_step(F, i2h, h2h, states[0], self._activation, self._channel_axis)
        return self._plain_step(F, i2h, h2h, self._activation)


class _Cell1D(_BaseConvRNNCell):
    def __init__(
        self,
        input_shape: Sequence[int],
        hidden_channels: int,
        i2h_kernel: _Size,
        h2h_kernel: _Size,
        i2h_pad: _Size = (0,),
        i2h_dilate: _Size = (1,),
        h2h_dilate: _Size = (1,),
        i2h_weight_initializer: _Init = None,
        h2h_weight_initializer: _Init = None,
        i2h_bias_initializer: _Init = "zeros",
        h2h_bias_initializer: _Init = "zeros",
        conv_layout: str = "NCW",
        activation: Activation = "tanh",
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(
            input_shape,
            hidden_channels,
            i2h_kernel,
            h2h_kernel,
            i2h_pad,
            i2h_dilate,
            h2h_dilate,
            i2h_weight_initializer,
            h2h_weight_initializer,
            i2h_bias_initializer,
            h2h_bias_initializer,
            1,
            conv_layout,
            activation,
            prefix,
            params,
        )


class _Cell2D(_BaseConvRNNCell):
    def __init__(
        self,
        input_shape: Sequence[int],
        hidden_channels: int,
        i2h_kernel: _Size,
        h2h_kernel: _Size,
        i2h_pad: _Size = (0, 0),
        i2h_dilate: _Size = (1, 1),
        h2h_dilate: _Size = (1, 1),
        i2h_weight_initializer: _Init = None,
        h2h_weight_initializer: _Init = None,
        i2h_bias_initializer: _Init = "zeros",
        h2h_bias_initializer: _Init = "zeros",
        conv_layout: str = "NCHW",
        activation: Activation = "tanh",
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(
            input_shape,
            hidden_channels,
            i2h_kernel,
            h2h_kernel,
            i2h_pad,
            i2h_dilate,
            h2h_dilate,
            i2h_weight_initializer,
            h2h_weight_initializer,
            i2h_bias_initializer,
            h2h_bias_initializer,
            2,
            conv_layout,
            activation,
            prefix,
            params,
        )


class _Cell3D(_BaseConvRNNCell):
    def __init__(
        self,
        input_shape: Sequence[int],
        hidden_channels: int,
        i2h_kernel: _Size,
        h2h_kernel: _Size,
        i2h_pad: _Size = (0, 0, 0),
        i2h_dilate: _Size = (1, 1, 1),
        h2h_dilate: _Size = (1, 1, 1),
        i2h_weight_initializer: _Init = None,
        h2h_weight_initializer: _Init = None,
        i2h_bias_initializer: _Init = "zeros",
        h2h_bias_initializer: _Init = "zeros",
        conv_layout: str = "NCDHW",
        activation: Activation = "tanh",
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(
            input_shape,
            hidden_channels,
            i2h_kernel,
            h2h_kernel,
            i2h_pad,
            i2h_dilate,
            h2h_dilate,
            i2h_weight_initializer,
            h2h_weight_initializer,
            i2h_bias_initializer,
            h2h_bias_initializer,
            3,
            conv_layout,
            activation,
            prefix,
            params,
        )


class Conv1DRNNCell(_Cell1D):
    """`RNNCell` with 1-D convolutions. `input_shape` has the channels, but no batch axis."""

    _mode = "rnn_tanh"


class Conv2DRNNCell(_Cell2D):
    """`RNNCell` with 2-D convolutions. `input_shape` has the channels, but no batch axis."""

    _mode = "rnn_tanh"


class Conv3DRNNCell(_Cell3D):
    """`RNNCell` with 3-D convolutions. `input_shape` has the channels, but no batch axis."""

    _mode = "rnn_tanh"


class Conv1DLSTMCell(_Cell1D):
    """`LSTMCell` with 1-D convolutions. `input_shape` has the channels, but no batch axis."""

    _mode = "lstm"


class Conv2DLSTMCell(_Cell2D):
    """`LSTMCell` with 2-D convolutions. `input_shape` has the channels, but no batch axis."""

    _mode = "lstm"


class Conv3DLSTMCell(_Cell3D):
    """`LSTMCell` with 3-D convolutions. `input_shape` has the channels, but no batch axis."""

    _mode = "lstm"


class Conv1DGRUCell(_Cell1D):
    """`GRUCell` with 1-D convolutions. `input_shape` has the channels, but no batch axis."""

    _mode = "gru"


class Conv2DGRUCell(_Cell2D):
    """`GRUCell` with 2-D convolutions. `input_shape` has the channels, but no batch axis."""

    _mode = "gru"


class Conv3DGRUCell(_Cell3D):
    """`GRUCell` with 3-D convolutions. `input_shape` has the channels, but no batch axis."""

    _mode = "gru"
