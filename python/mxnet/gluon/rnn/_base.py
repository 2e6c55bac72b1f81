"""The base classes of recurrent cells."""

from __future__ import annotations

from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from ... import _flavors, ndarray
from ...base import BFLOAT16, _as_list
from ...context import Context
from ...ndarray import NDArray
from ..block import Block, HybridBlock
from ..nn import LeakyReLU
from ..parameter import ParameterDict
from ._sequences import _format_sequence, _mask_sequence_variable_length, unknown_size

Activation = str | Callable[..., Any]
StateInfo = list[dict[str, Any]]
States = list[Any]
# The output of a step or of a sequence, and the states after it.
Result = tuple[Any, States]


def _get_begin_state(
    cell: Any, F: ModuleType, begin_state: States | None, inputs: Any, batch_size: int
) -> States:
    """`begin_state`, or else zeros that suit the inputs."""
    if begin_state is not None:
        return begin_state
    first = _as_list(inputs)[0]
    if not isinstance(first, NDArray):
        return cell.begin_state(func=F.zeros, batch_size=batch_size or unknown_size())
    dtype = {"dtype": first.dtype} if first.dtype in (np.float16, np.float64, BFLOAT16) else {}
    with Context(first.context):
        return cell.begin_state(func=F.zeros, batch_size=batch_size, **dtype)


class RecurrentCell(Block):
    """One step of a recurrent network: `cell(inputs, states)` returns the output and new states.

    A subclass defines `state_info` and `forward`.
    """

    def __init__(self, prefix: str | None = None, params: ParameterDict | None = None) -> None:
        super().__init__(prefix=prefix, params=params)
        self._modified = False  # Whether a `ModifierCell` has taken it over.
        self.reset()

    def reset(self) -> None:
        """Forget the last sequence. `unroll` does so; call it yourself when you take the steps."""
        self._init_counter = -1
        self._counter = -1
        for child in self._children.values():
            if hasattr(child, "reset"):
                child.reset()

    def state_info(self, batch_size: int = 0) -> StateInfo:
        """For each state, a dictionary with its "shape" and "__layout__"."""
        raise NotImplementedError(f"{type(self).__name__} does not define state_info")

    def begin_state(
        self, batch_size: int = 0, func: Callable[..., Any] = ndarray.zeros, **kwargs: Any
    ) -> States:
        """First states, each made by `func` from a name, its `state_info` and `kwargs`."""
        self._require_unmodified()
        states = []
        for info in self.state_info(batch_size):
            self._init_counter += 1
            name = f"{self._prefix}begin_state_{self._init_counter}"
            states.append(_flavors.current(func(name=name, **{**(info or {}), **kwargs})))
        return states

    def _require_unmodified(self) -> None:
        if self._modified:
            raise AssertionError(f"'{self.name}' belongs to a modifier cell: use that in its place")

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: States | None = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
        valid_length: Any = None,
    ) -> Result:
        """Take `length` steps, and return their outputs and the last states.

        `inputs` is one tensor in `layout`, or a list with one for each step. `merge_outputs` makes
        the outputs one tensor or a list; None leaves the choice to the cell. With a `valid_length`
        for each sample, its later outputs are 0 and its states are those of its last valid step.
        """
        self.reset()
        steps, axis, F, batch_size = _format_sequence(length, inputs, layout, False)
        states = _get_begin_state(self, F, begin_state, steps, batch_size)
        outputs, history = [], []
        for step in steps:
            output, states = self(step, states)
            outputs.append(output)
            if valid_length is not None:
                history.append(states)
        if valid_length is not None:
            states = [
                F.SequenceLast(F.stack(*each, axis=0), valid_length, use_sequence_length=True)
                for each in zip(*history, strict=True)
            ]
            outputs = _mask_sequence_variable_length(F, outputs, length, valid_length, axis, True)
        return _format_sequence(length, outputs, layout, merge_outputs)[0], states

    def _get_activation(
        self, F: ModuleType, inputs: Any, activation: Activation, **kwargs: Any
    ) -> Any:
        if activation in ("tanh", "relu", "sigmoid", "softsign"):
            return getattr(F, str(activation))(inputs, **kwargs)
        if isinstance(activation, str):
            return F.Activation(inputs, act_type=activation, **kwargs)
        if type(activation) is LeakyReLU:  # Its own node would not have the step's name.
            return F.LeakyReLU(inputs, act_type="leaky", slope=activation._alpha, **kwargs)
        return activation(inputs) if isinstance(activation, Block) else activation(inputs, **kwargs)

    def forward(self, inputs: Any, states: States) -> Any:
        """Take one step."""
        self._counter += 1
        return super().forward(inputs, states)


class HybridRecurrentCell(RecurrentCell, HybridBlock):
    """A cell that defines `hybrid_forward(F, inputs, states)`, so that it can be compiled."""
