"""What dense and convolutional cells share: two projections, and the gates that combine them.

`step` starts the names of a step's nodes, `i2h` is the projection of the input and `h2h` that of
the first state.
"""

from __future__ import annotations

from collections.abc import Sequence
from types import ModuleType
from typing import Any

from ...initializer import _GATES
from ._base import Activation, HybridRecurrentCell, Result, States


class GatedCell(HybridRecurrentCell):
    _mode: str  # As the RNN operator calls this recurrence.

    @property
    def _gate_names(self) -> Sequence[str]:
        return _GATES[self._mode]

    @property
    def _num_gates(self) -> int:
        return len(self._gate_names)

    @property
    def _step_name(self) -> str:
        return f"t{self._counter}_"

    def _declare(self, **specs: tuple[tuple[int, ...], Any]) -> None:
        """Add parameters, each from its shape and its initializer."""
        for key, (shape, init) in specs.items():
            param = self.params.get(key, shape=shape, init=init, allow_deferred_init=True)
            setattr(self, key, param)

    def _check_states(self, states: States) -> None:
        count = 2 if self._mode == "lstm" else 1
        if not isinstance(states, (list, tuple)) or len(states) < count:
            raise ValueError(f"'{self.name}' needs a list of {count} states, as from begin_state")

    def _plain_step(self, F: ModuleType, i2h: Any, h2h: Any, activation: Activation) -> Result:
        step = self._step_name
        total = F.elemwise_add(i2h, h2h, name=step + "plus0")
        output = self._get_activation(F, total, activation, name=step + "out")
        return output, [output]

    def _lstm_step(
        self,
        F: ModuleType,
        i2h: Any,
        h2h: Any,
        memory: Any,
        activation: Activation = "tanh",
        gate_activation: Activation = "sigmoid",
        axis: int = 1,
        output_name: str = "out",
    ) -> Result:
        step = self._step_name
        total = F.elemwise_add(i2h, h2h, name=step + "plus0")
        sums = F.SliceChannel(total, num_outputs=4, axis=axis, name=step + "slice")
        admit, keep, news, emit = (
            self._get_activation(
                F, sums[i], activation if gate == "c" else gate_activation, name=step + gate
            )
            for i, gate in enumerate("ifco")
        )
        kept = F.elemwise_mul(keep, memory, name=step + "mul0")
        admitted = F.elemwise_mul(admit, news, name=step + "mul1")
        memory = F.elemwise_add(kept, admitted, name=step + "state")
        shown = self._get_activation(F, memory, activation, name=step + "activation0")
        output = F.elemwise_mul(emit, shown, name=step + output_name)
        return output, [output, memory]

    def _gru_step(
        self,
        F: ModuleType,
        i2h: Any,
        h2h: Any,
        previous: Any,
        activation: Activation = "tanh",
        axis: int = 1,
    ) -> Result:
        step = self._step_name
        new = F.SliceChannel(i2h, num_outputs=3, axis=axis, name=step + "i2h_slice")
        old = F.SliceChannel(h2h, num_outputs=3, axis=axis, name=step + "h2h_slice")
        recall, keep = (
            F.sigmoid(F.elemwise_add(new[i], old[i], name=f"{step}plus{i}"), name=step + gate)
            for i, gate in enumerate(("r_act", "z_act"))
        )
        recalled = F.elemwise_mul(recall, old[2], name=step + "mul0")
        total = F.elemwise_add(new[2], recalled, name=step + "plus2")
        news = self._get_activation(F, total, activation, name=step + "h_act")
        admit = F.elemwise_sub(
            F.ones_like(keep, name=step + "ones_like0"), keep, name=step + "minus0"
        )
        admitted = F.elemwise_mul(admit, news, name=step + "mul1")
        kept = F.elemwise_mul(keep, previous, name=step + "mul20")
        output = F.elemwise_add(admitted, kept, name=step + "out")
        return output, [output]
