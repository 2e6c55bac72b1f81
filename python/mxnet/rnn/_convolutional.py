"""Cells whose projections are convolutions, and whose states are feature maps."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from .. import symbol
from ..initializer import _GATES, Initializer
from ..symbol import Symbol
from ._base import Activation, BaseRNNCell, RNNParams, StateInfo, States
from ._gates import gru_step, lstm_step, plain_step

Sizes = Sequence[int]
Init = Initializer | str | None


def _leaky_relu(data: Symbol, **kwargs: Any) -> Symbol:
    return symbol.LeakyReLU(data, act_type="leaky", slope=0.2, **kwargs)


class BaseConvRNNCell(BaseRNNCell):
    """Base class. `input_shape` is that of one step, with its batch axis, in `conv_layout`.

    The `h2h` convolution is padded to keep the state's size, so its kernel must be odd.
    """

    def __init__(
        self,
        input_shape: Sizes,
        num_hidden: int,
        h2h_kernel: Sizes,
        h2h_dilate: Sizes,
        i2h_kernel: Sizes,
        i2h_stride: Sizes,
        i2h_pad: Sizes,
        i2h_dilate: Sizes,
        i2h_weight_initializer: Init,
        h2h_weight_initializer: Init,
        i2h_bias_initializer: Init,
        h2h_bias_initializer: Init,
        activation: Activation,
        prefix: str = "",
        params: RNNParams | None = None,
        conv_layout: str = "NCHW",
    ) -> None:
        super().__init__(prefix, params)
        if any(size % 2 == 0 for size in h2h_kernel):
            raise AssertionError(f"the sizes of h2h_kernel must be odd, not {h2h_kernel}")
        self._num_hidden, self._activation, self._conv_layout = num_hidden, activation, conv_layout
        self._i2h: dict[str, Any] = {
            "kernel": i2h_kernel,
            "stride": i2h_stride,
            "pad": i2h_pad,
            "dilate": i2h_dilate,
            "layout": conv_layout,
        }
        self._h2h: dict[str, Any] = {
            "kernel": h2h_kernel,
            "stride": (1,) * len(h2h_kernel),
            "pad": tuple(size // 2 * gap for size, gap in zip(h2h_kernel, h2h_dilate, strict=True)),
            "dilate": h2h_dilate,
            "layout": conv_layout,
        }
        # Unnamed on purpose: the numbers of a model's later convolutions count this one.
        trial = symbol.Convolution(symbol.var("data"), num_filter=num_hidden, **self._i2h)
        shapes = trial.infer_shape(data=input_shape)[1]
        if shapes is None:
            raise ValueError(f"input_shape={input_shape} has an unknown size")
        self._state_shape = (0, *shapes[0][1:])
        self._iW = self.params.get("i2h_weight", init=i2h_weight_initializer)
        self._hW = self.params.get("h2h_weight", init=h2h_weight_initializer)
        self._iB = self.params.get("i2h_bias", init=i2h_bias_initializer)
        self._hB = self.params.get("h2h_bias", init=h2h_bias_initializer)

    @property
    def _num_gates(self) -> int:
        return len(self._gate_names)

    @property
    def state_info(self) -> StateInfo:
        return [{"shape": self._state_shape, "__layout__": self._conv_layout} for _ in range(2)]

    def _conv_forward(self, inputs: Symbol, states: States, name: str) -> tuple[Symbol, Symbol]:
        convolve = functools.partial(
            symbol.Convolution, num_filter=self._num_hidden * self._num_gates
        )
        return (
            convolve(inputs, self._iW, self._iB, name=name + "i2h", **self._i2h),
            convolve(states[0], self._hW, self._hB, name=name + "h2h", **self._h2h),
        )


class _ConvCell(BaseConvRNNCell):
    """The defaults of the three cells."""

    _mode: str  # As the RNN operator calls this recurrence.
    _default_prefix: str

    def __init__(
        self,
        input_shape: Sizes,
        num_hidden: int,
        h2h_kernel: Sizes = (3, 3),
        h2h_dilate: Sizes = (1, 1),
        i2h_kernel: Sizes = (3, 3),
        i2h_stride: Sizes = (1, 1),
        i2h_pad: Sizes = (1, 1),
        i2h_dilate: Sizes = (1, 1),
        i2h_weight_initializer: Init = None,
        h2h_weight_initializer: Init = None,
        i2h_bias_initializer: Init = "zeros",
        h2h_bias_initializer: Init = "zeros",
        activation: Activation = _leaky_relu,
        prefix: str | None = None,
        params: RNNParams | None = None,
        conv_layout: str = "NCHW",
    ) -> None:
        super().__init__(
            input_shape,
            num_hidden,
            h2h_kernel,
            h2h_dilate,
            i2h_kernel,
            i2h_stride,
            i2h_pad,
            i2h_dilate,
            i2h_weight_initializer,
            h2h_weight_initializer,
            i2h_bias_initializer,
            h2h_bias_initializer,
            activation,
            self._default_prefix if prefix is None else prefix,
            params,
            conv_layout,
        )

    @property
    def _gate_names(self) -> Sequence[str]:
        return _GATES[self._mode]

    @property
    def state_info(self) -> StateInfo:
        return super().state_info[: 2 if self._mode == "lstm" else 1]


class ConvRNNCell(_ConvCell):
    """`RNNCell` with convolutions. The default prefix is "ConvRNN_"."""

    _mode, _default_prefix = "rnn_tanh", "ConvRNN_"

    def __call__(self, inputs: Symbol, states: States) -> tuple[Symbol, States]:
        step = self._next_step()
        return plain_step(self, step, *self._conv_forward(inputs, states, step), self._activation)


class ConvLSTMCell(_ConvCell):
    """`LSTMCell` with convolutions and `activation` for tanh. The default prefix is "ConvLSTM_"."""

    _mode, _default_prefix = "lstm", "ConvLSTM_"

    def __call__(self, inputs: Symbol, states: States) -> tuple[Symbol, States]:
        step, axis = self._next_step(), self._conv_layout.index("C")
        i2h, h2h = self._conv_forward(inputs, states, step)
        return lstm_step(self, step, i2h, h2h, states[1], self._activation, axis=axis)


class ConvGRUCell(_ConvCell):
    """`GRUCell` with convolutions, and `activation` for tanh. The default prefix is "ConvGRU_"."""

    _mode, _default_prefix = "gru", "ConvGRU_"

    def __call__(self, inputs: Symbol, states: States) -> tuple[Symbol, States]:
        step, axis = self._next_step(), self._conv_layout.index("C")
        i2h, h2h = self._conv_forward(inputs, states, step)
        slicing = {} if axis == 1 else {"axis": axis}  # Saved graphs leave the default out.
        return gru_step(self, step, i2h, h2h, states[0], self._activation, **slicing)
