"""Cells without parameters of their own: dropout, and those that wrap another cell."""

from __future__ import annotations

import contextlib
import numbers
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

from ... import autograd, ndarray, symbol
from ...ndarray import NDArray
from ..parameter import ParameterDict
from ._base import HybridRecurrentCell, RecurrentCell, Result, StateInfo, States
from ._containers import is_bidirectional
from ._sequences import _format_sequence, _mask_sequence_variable_length, is_merged


class DropoutCell(HybridRecurrentCell):
    """Dropout as a cell without states. The `axes` of its input share one mask."""

    def __init__(
        self,
        rate: float,
        axes: tuple[int, ...] = (),
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(prefix, params)
        self._rate, self._axes = rate, axes
        if not isinstance(rate, (float, numbers.Real)):
            raise AssertionError(f"rate={rate!r} is not a number")

    def __repr__(self) -> str:
        return f"{type(self).__name__}(rate={self._rate}, axes={self._axes})"

    def _alias(self) -> str:
        return "dropout"

    def state_info(self, batch_size: int = 0) -> StateInfo:
        return []

    def hybrid_forward(self, F: ModuleType, inputs: Any, states: States) -> Result:
        if self._rate != 0:
            inputs = F.Dropout(inputs, p=self._rate, axes=self._axes, name=f"t{self._counter}_fwd")
        return inputs, states

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: States | None = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
        valid_length: Any = None,
    ) -> Result:
        """Drop from a merged sequence all at once, or from each step. Padding is not zeroed."""
        self.reset()
        inputs, _, F, _ = _format_sequence(length, inputs, layout, merge_outputs)
        if is_merged(inputs):
            return self.hybrid_forward(F, inputs, begin_state or [])
        return super().unroll(length, inputs, begin_state, layout, merge_outputs)


class ModifierCell(HybridRecurrentCell):
    """The base of cells that change what `base_cell` does, and are then used in its place."""

    def __init__(self, base_cell: RecurrentCell) -> None:
        base_cell._require_unmodified()
        super().__init__(prefix=base_cell.prefix + self._alias())
        self.base_cell = base_cell
        base_cell._modified = True

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.base_cell})"

    @property
    def params(self) -> ParameterDict:
        """Those of the base cell."""
        return self.base_cell.params

    @contextlib.contextmanager
    def _released(self) -> Iterator[RecurrentCell]:
        self.base_cell._modified = False
        try:
            yield self.base_cell
        finally:
            self.base_cell._modified = True

    def state_info(self, batch_size: int = 0) -> StateInfo:
        return self.base_cell.state_info(batch_size)

    def begin_state(self, func: Callable[..., Any] = symbol.zeros, **kwargs: Any) -> States:  # type: ignore[override]
        """Those of the base cell. They are symbols unless `func` is, say, `mx.nd.zeros`."""
        self._require_unmodified()
        with self._released() as cell:
            return cell.begin_state(func=func, **kwargs)

    def hybrid_forward(self, F: ModuleType, inputs: Any, states: States) -> Result:
        """Take one step, by way of `base_cell`."""
        raise NotImplementedError(f"{type(self).__name__} does not define hybrid_forward")


class RememberingModifier(ModifierCell):
    """A modifier that keeps tensors from one step of training to the next.

    A compiled step would start afresh each time, so those steps run only the base cell compiled.
    """

    def forward(self, inputs: Any, states: States) -> Any:
        if self._active and isinstance(inputs, NDArray):
            if autograd.is_training():
                self._counter += 1
                return self.hybrid_forward(ndarray, inputs, states)
            try:
                self._forget()
                return super().forward(inputs, states)
            finally:
                self._forget()  # Tracing leaves symbols behind.
        return super().forward(inputs, states)

    def reset(self) -> None:
        super().reset()
        self._forget()

    def _forget(self) -> None:
        raise NotImplementedError


class ZoneoutCell(RememberingModifier):
    """In training, elements of the output and the states keep their last value at these rates."""

    def __init__(
        self, base_cell: RecurrentCell, zoneout_outputs: float = 0.0, zoneout_states: float = 0.0
    ) -> None:
        if is_bidirectional(base_cell):
            raise AssertionError("zoneout needs steps: apply it inside the BidirectionalCell")
        super().__init__(base_cell)
        self.zoneout_outputs, self.zoneout_states = zoneout_outputs, zoneout_states

    def __repr__(self) -> str:
        rates = f"p_out={self.zoneout_outputs}, p_state={self.zoneout_states}"
        return f"{type(self).__name__}({rates}, {self.base_cell})"

    def _alias(self) -> str:
        return "zoneout"

    def _forget(self) -> None:
        self._prev_output: Any = None

    def hybrid_forward(self, F: ModuleType, inputs: Any, states: States) -> Result:
        def mix(rate: float, new: Any, old: Any) -> Any:
            if rate == 0:
                return new
            renewed = F.Dropout(F.ones_like(new), p=rate)
            return F.where(renewed, new, F.zeros_like(new) if old is None else old)

        output, new_states = self.base_cell(inputs, states)
        self._prev_output = mix(self.zoneout_outputs, output, self._prev_output)
        pairs = zip(new_states, states, strict=False)
        return self._prev_output, [mix(self.zoneout_states, new, old) for new, old in pairs]


class ResidualCell(ModifierCell):
    """Adds the input of `base_cell` to its output."""

    def hybrid_forward(self, F: ModuleType, inputs: Any, states: States) -> Result:
        output, states = self.base_cell(inputs, states)
        return F.elemwise_add(output, inputs, name=f"t{self._counter}_fwd"), states

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: States | None = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
        valid_length: Any = None,
    ) -> Result:
        self.reset()
        with self._released() as cell:
            outputs, states = cell.unroll(
                length, inputs, begin_state, layout, merge_outputs, valid_length
            )
        merged = is_merged(outputs)
        inputs, axis, F, _ = _format_sequence(length, inputs, layout, merged)
        if valid_length is not None:
            inputs = _mask_sequence_variable_length(F, inputs, length, valid_length, axis, merged)
        if merged:
            return F.elemwise_add(outputs, inputs), states
        return [F.elemwise_add(*pair) for pair in zip(outputs, inputs, strict=True)], states
