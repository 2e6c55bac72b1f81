"""Cells of fully connected layers."""

from __future__ import annotations

from collections.abc import Sequence

from .. import symbol
from ..initializer import _GATES, Initializer, LSTMBias
from ..symbol import Symbol
from ._base import Activation, BaseRNNCell, RNNParams, StateInfo, States
from ._gates import gru_step, lstm_step, plain_step


class _DenseCell(BaseRNNCell):
    _mode: str  # As the RNN operator calls this recurrence.

    def __init__(
        self,
        num_hidden: int,
        prefix: str,
        params: RNNParams | None,
        i2h_bias_init: Initializer | None = None,
    ) -> None:
        super().__init__(prefix, params)
        self._num_hidden = num_hidden
        self._iW, self._hW = self.params.get("i2h_weight"), self.params.get("h2h_weight")
        self._iB = self.params.get("i2h_bias", init=i2h_bias_init)
        self._hB = self.params.get("h2h_bias")

    @property
    def state_info(self) -> StateInfo:
        count = 2 if self._mode == "lstm" else 1
        return [{"shape": (0, self._num_hidden), "__layout__": "NC"} for _ in range(count)]

    @property
    def _gate_names(self) -> Sequence[str]:
        return _GATES[self._mode]

    def _project(self, inputs: Symbol, state: Symbol, stem: str) -> tuple[Symbol, Symbol]:
        width = self._num_hidden * len(self._gate_names)
        return (
            symbol.FullyConnected(inputs, self._iW, self._iB, num_hidden=width, name=stem + "i2h"),
            symbol.FullyConnected(state, self._hW, self._hB, num_hidden=width, name=stem + "h2h"),
        )


class RNNCell(_DenseCell):
    """Elman's cell. `activation` is an `act_type`, or a function of a symbol and a `name`."""

    _mode = "rnn_tanh"

    def __init__(
        self,
        num_hidden: int,
        activation: Activation = "tanh",
        prefix: str = "rnn_",
        params: RNNParams | None = None,
    ) -> None:
        super().__init__(num_hidden, prefix, params)
        self._activation = activation

    def __call__(self, inputs: Symbol, states: States) -> tuple[Symbol, States]:
        step = self._next_step()
        return plain_step(self, step, *self._project(inputs, states[0], step), self._activation)


class LSTMCell(_DenseCell):
    """Long short-term memory, whose states are the output and the memory.

    `forget_bias` is the initial value of the forget gate's part of `i2h_bias`.
    """

    _mode = "lstm"

    def __init__(
        self,
        num_hidden: int,
        prefix: str = "lstm_",
        params: RNNParams | None = None,
        forget_bias: float = 1.0,
    ) -> None:
        super().__init__(num_hidden, prefix, params, LSTMBias(forget_bias))

    def __call__(self, inputs: Symbol, states: States) -> tuple[Symbol, States]:
        step = self._next_step()
        return lstm_step(self, step, *self._project(inputs, states[0], step), states[1], "tanh")


class GRUCell(_DenseCell):
    """A gated recurrent unit that, like the RNN operator, resets the state after projecting it."""

    _mode = "gru"

    def __init__(
        self, num_hidden: int, prefix: str = "gru_", params: RNNParams | None = None
    ) -> None:
        super().__init__(num_hidden, prefix, params)

    def __call__(self, inputs: Symbol, states: States) -> tuple[Symbol, States]:
        step = self._next_step()
        i2h, h2h = self._project(inputs, states[0], step + "_")
        return gru_step(self, step, i2h, h2h, states[0], "tanh")
