"""Variational dropout, the projected LSTM cell, and unrolling by a loop in the graph."""

from __future__ import annotations

from types import ModuleType
from typing import Any

from ....base import _as_list
from ...parameter import ParameterDict, _Init
from ...rnn._base import RecurrentCell, Result, StateInfo, States, _get_begin_state
from ...rnn._containers import is_bidirectional
from ...rnn._dense import DenseCell
from ...rnn._modifiers import RememberingModifier
from ...rnn._sequences import _format_sequence

__all__ = ["LSTMPCell", "VariationalDropoutCell"]


def _drop_for_all_steps(F: ModuleType, sequence: Any, rate: float, time_axis: int) -> Any:
    return F.Dropout(sequence, p=rate, axes=(time_axis,)) if rate else sequence


class VariationalDropoutCell(RememberingModifier):
    """Dropout with the same masks at every step, until `reset` or the next `unroll`.

    `drop_states` applies to the first state alone, which for an LSTM spares the memory.
    """

    def __init__(
        self,
        base_cell: RecurrentCell,
        drop_inputs: float = 0.0,
        drop_states: float = 0.0,
        drop_outputs: float = 0.0,
    ) -> None:
        if drop_states and is_bidirectional(base_cell):
            raise AssertionError("drop_states needs steps: apply it inside the BidirectionalCell")
        super().__init__(base_cell)
        self.drop_inputs = drop_inputs
        self.drop_states = drop_states
        self.drop_outputs = drop_outputs

    def __repr__(self) -> str:
        return f"{type(self).__name__}(p_out = {self.drop_outputs}, p_state = {self.drop_states})"

    def _alias(self) -> str:
        return "vardrop"

    def _forget(self) -> None:
        self.drop_inputs_mask: Any = None
        self.drop_states_mask: Any = None
        self.drop_outputs_mask: Any = None

    def _initialize_input_masks(self, F: ModuleType, inputs: Any, states: States) -> None:
        if self.drop_states and self.drop_states_mask is None:
            self.drop_states_mask = F.Dropout(F.ones_like(states[0]), p=self.drop_states)
        if self.drop_inputs and self.drop_inputs_mask is None:
            self.drop_inputs_mask = F.Dropout(F.ones_like(inputs), p=self.drop_inputs)

    def _initialize_output_mask(self, F: ModuleType, output: Any) -> None:
        if self.drop_outputs and self.drop_outputs_mask is None:
            self.drop_outputs_mask = F.Dropout(F.ones_like(output), p=self.drop_outputs)

    def hybrid_forward(self, F: ModuleType, inputs: Any, states: States) -> Result:
        self._initialize_input_masks(F, inputs, states)
        if self.drop_states:
            states = [states[0] * self.drop_states_mask, *states[1:]]
        if self.drop_inputs:
            inputs = inputs * self.drop_inputs_mask
        output, states = self.base_cell(inputs, states)
        self._initialize_output_mask(F, output)
        return output * self.drop_outputs_mask if self.drop_outputs else output, states

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: States | None = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
        valid_length: Any = None,
    ) -> Result:
        if self.drop_states:
            return super().unroll(length, inputs, begin_state, layout, merge_outputs, valid_length)
        self.reset()
        inputs, axis, F, batch_size = _format_sequence(length, inputs, layout, True)
        states = _get_begin_state(self, F, begin_state, inputs, batch_size)
        inputs = _drop_for_all_steps(F, inputs, self.drop_inputs, axis)
        outputs, states = self.base_cell.unroll(length, inputs, states, layout, True, valid_length)
        outputs = _drop_for_all_steps(F, outputs, self.drop_outputs, axis)
        return _format_sequence(length, outputs, layout, merge_outputs)[0], states


class LSTMPCell(DenseCell):
    """An LSTM cell whose output, and first state, `h2r_weight` brings to `projection_size`."""

    _mode = "lstm"

    def __init__(
        self,
        hidden_size: int,
        projection_size: int,
        i2h_weight_initializer: _Init = None,
        h2h_weight_initializer: _Init = None,
        h2r_weight_initializer: _Init = None,
        i2h_bias_initializer: _Init = "zeros",
        h2h_bias_initializer: _Init = "zeros",
        input_size: int = 0,
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(hidden_size, input_size, prefix, params)
        self._projection_size = projection_size
        self._declare_projections(
            projection_size,
            (i2h_weight_initializer, h2h_weight_initializer),
            (i2h_bias_initializer, h2h_bias_initializer),
            h2r_weight=((projection_size, hidden_size), h2r_weight_initializer),
        )

    def __repr__(self) -> str:
        return self._summary(f" -> {self._projection_size}")

    def _alias(self) -> str:
        return "lstmp"

    def state_info(self, batch_size: int = 0) -> StateInfo:
        output, memory = super().state_info(batch_size)
        return [{**output, "shape": (batch_size, self._projection_size)}, memory]

    def hybrid_forward(
        self,
        F: ModuleType,
        inputs: Any,
        states: States,
        i2h_weight: Any,
        h2h_weight: Any,
        h2r_weight: Any,
        i2h_bias: Any,
        h2h_bias: Any,
    ) -> Result:
        i2h, h2h = self._project(F, inputs, states, i2h_weight, h2h_weight, i2h_bias, h2h_bias)
        hidden, (_, memory) = self._lstm_step(F, i2h, h2h, states[1], output_name="hidden")
        output = F.FullyConnected(
            hidden,
            h2r_weight,
            num_hidden=self._projection_size,
            no_bias=True,
            name=self._step_name + "out",
        )
        return output, [output, memory]


def dynamic_unroll(
    cell: RecurrentCell,
    inputs: Any,
    begin_state: States,
    drop_inputs: float = 0,
    drop_outputs: float = 0,
    layout: str = "TNC",
    valid_length: Any = None,
) -> Result:
    """`cell.unroll` by `contrib.foreach`, so that one graph serves sequences of any length.

    The outputs are merged. Both kinds of dropout use the same mask at every step.
    """
    inputs, axis, F, _ = _format_sequence(None, inputs, layout, True)
    inputs = _drop_for_all_steps(F, inputs, drop_inputs, axis)
    for i in range(axis, 0, -1):
        inputs = F.swapaxes(inputs, i, i - 1)

    def step_while_valid(step: Any, carried: States) -> Result:
        *old_states, left = carried
        output, new_states = cell(step, old_states)
        pairs = zip(new_states, old_states, strict=True)
        return output, [*(F.where(left, new, old) for new, old in pairs), left - (left > 0)]

    if valid_length is None:
        outputs, states = F.contrib.foreach(cell, inputs, begin_state)
    else:
        carried = [*_as_list(begin_state), F.cast(valid_length, "int32")]
        outputs, (*states, _) = F.contrib.foreach(step_while_valid, inputs, carried)
        outputs = F.SequenceMask(outputs, valid_length, use_sequence_length=True)
    outputs = _drop_for_all_steps(F, outputs, drop_outputs, 0)
    for i in range(axis):
        outputs = F.swapaxes(outputs, i, i + 1)
    return outputs, states
