"""Cells of fully connected layers."""

from __future__ import annotations

from types import ModuleType
from typing import Any

from ..parameter import Parameter, ParameterDict, _Init
from ._base import Activation, Result, StateInfo, States
from ._gated import GatedCell


class DenseCell(GatedCell):
    i2h_weight: Parameter

    def __init__(
        self, hidden_size: int, input_size: int, prefix: str | None, params: ParameterDict | None
    ) -> None:
        super().__init__(prefix=prefix, params=params)
        self._hidden_size, self._input_size = hidden_size, input_size

    def _declare_projections(
        self,
        output_size: int,
        weight_inits: tuple[_Init, _Init],
        bias_inits: tuple[_Init, _Init],
        **other_weights: tuple[tuple[int, ...], _Init],
    ) -> None:
        rows = self._num_gates * self._hidden_size
        self._declare(
            i2h_weight=((rows, self._input_size), weight_inits[0]),
            h2h_weight=((rows, output_size), weight_inits[1]),
            **other_weights,
            i2h_bias=((rows,), bias_inits[0]),
            h2h_bias=((rows,), bias_inits[1]),
        )

    def _alias(self) -> str:
        return self._mode.partition("_")[0]

    def _summary(self, ending: str = "") -> str:
        rows, columns = self.i2h_weight.shape or (0, 0)
        return f"{type(self).__name__}({columns or None} -> {rows}{ending})"

    def __repr__(self) -> str:
        return self._summary()

    def state_info(self, batch_size: int = 0) -> StateInfo:
        shape, count = (batch_size, self._hidden_size), 2 if self._mode == "lstm" else 1
        return [{"shape": shape, "__layout__": "NC"} for _ in range(count)]

    def _project(
        self,
        F: ModuleType,
        inputs: Any,
        states: States,
        i2h_weight: Any,
        h2h_weight: Any,
        i2h_bias: Any,
        h2h_bias: Any,
    ) -> tuple[Any, Any]:
        self._check_states(states)
        rows, step = self._num_gates * self._hidden_size, self._step_name
        return (
            F.FullyConnected(inputs, i2h_weight, i2h_bias, num_hidden=rows, name=step + "i2h"),
            F.FullyConnected(states[0], h2h_weight, h2h_bias, num_hidden=rows, name=step + "h2h"),
        )


class RNNCell(DenseCell):
    """Elman's cell: `activation` of the sum of the projections of the input and of the state.

    `activation` is a name, a block, or a function of a tensor and a `name`. An `input_size` of 0
    is taken from the first input.
    """

    _mode = "rnn_tanh"

    def __init__(
        self,
        hidden_size: int,
        activation: Activation = "tanh",
        i2h_weight_initializer: _Init = None,
        h2h_weight_initializer: _Init = None,
        i2h_bias_initializer: _Init = "zeros",
        h2h_bias_initializer: _Init = "zeros",
        input_size: int = 0,
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(hidden_size, input_size, prefix, params)
        self._declare_projections(
            hidden_size,
            (i2h_weight_initializer, h2h_weight_initializer),
            (i2h_bias_initializer, h2h_bias_initializer),
        )
        self._activation = activation

    def __repr__(self) -> str:
        return self._summary(f", {self._activation}")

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
        i2h, h2h = self._project(F, inputs, states, i2h_weight, h2h_weight, i2h_bias, h2h_bias)
        return self._plain_step(F, i2h, h2h, self._activation)


class LSTMCell(DenseCell):
    """Long short-term memory, whose states are the output and the memory.

    The rows of the weights belong to the input, forget, candidate and output gates in turn.
    `activation` shapes the candidate and the memory, and `recurrent_activation` the other gates.
    """

    _mode = "lstm"

    def __init__(
        self,
        hidden_size: int,
        i2h_weight_initializer: _Init = None,
        h2h_weight_initializer: _Init = None,
        i2h_bias_initializer: _Init = "zeros",
        h2h_bias_initializer: _Init = "zeros",
        input_size: int = 0,
        prefix: str | None = None,
        params: ParameterDict | None = None,
        activation: Activation = "tanh",
        recurrent_activation: Activation = "sigmoid",
    ) -> None:
        super().__init__(hidden_size, input_size, prefix, params)
        self._declare_projections(
            hidden_size,
            (i2h_weight_initializer, h2h_weight_initializer),
            (i2h_bias_initializer, h2h_bias_initializer),
        )
        self._activation = activation
        self._recurrent_activation = recurrent_activation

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
        i2h, h2h = self._project(F, inputs, states, i2h_weight, h2h_weight, i2h_bias, h2h_bias)
        return self._lstm_step(F, i2h, h2h, states[1], self._activation, self._recurrent_activation)


class GRUCell(DenseCell):
    """A gated recurrent unit that, like the fused layer, resets the state after projecting it.

    The rows of the weights belong to the reset, update and candidate gates in turn.
    """

    _mode = "gru"

    def __init__(
        self,
        hidden_size: int,
        i2h_weight_initializer: _Init = None,
        h2h_weight_initializer: _Init = None,
        i2h_bias_initializer: _Init = "zeros",
        h2h_bias_initializer: _Init = "zeros",
        input_size: int = 0,
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(hidden_size, input_size, prefix, params)
        self._declare_projections(
            hidden_size,
            (i2h_weight_initializer, h2h_weight_initializer),
            (i2h_bias_initializer, h2h_bias_initializer),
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
        i2h, h2h = self._project(F, inputs, states, i2h_weight, h2h_weight, i2h_bias, h2h_bias)
        return self._gru_step(F, i2h, h2h, states[0])
