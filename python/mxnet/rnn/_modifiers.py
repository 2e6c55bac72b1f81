"""Cells without weights of their own: dropout, zoneout and residual connections."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Mapping
from typing import Any

from .. import symbol
from ..model import Params
from ..ndarray import NDArray
from ..symbol import Symbol
from ._base import BaseRNNCell, RNNParams, Series, StateInfo, States, as_asked, as_steps, as_whole
from ._containers import BidirectionalCell
from ._convolutional import BaseConvRNNCell


class DropoutCell(BaseRNNCell):
    """Applies Dropout with the probability `dropout` to its input. It has no states."""

    def __init__(
        self, dropout: float, prefix: str = "dropout_", params: RNNParams | None = None
    ) -> None:
        super().__init__(prefix, params)
        if not isinstance(dropout, numbers.Real):
            raise AssertionError(f"dropout must be a number, not {dropout!r}")
        self.dropout: float = dropout

    @property
    def state_info(self) -> StateInfo:
        return []

    def __call__(self, inputs: Symbol, states: States) -> tuple[Symbol, States]:
        return (symbol.Dropout(inputs, p=self.dropout) if self.dropout else inputs), states

    def unroll(
        self,
        length: int,
        inputs: Series,
        begin_state: States | None = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
    ) -> tuple[Series, States]:
        inputs = as_asked(length, inputs, layout, merge_outputs)
        if isinstance(inputs, Symbol):
            return self(inputs, [])
        return super().unroll(length, inputs, begin_state, layout, merge_outputs)


class ModifierCell(BaseRNNCell):
    """Base class of cells that wrap `base_cell`, and have its parameters and states."""

    def __init__(self, base_cell: BaseRNNCell) -> None:
        self.base_cell = base_cell
        super().__init__()

    @property
    def params(self) -> RNNParams:
        return self.base_cell.params

    @property
    def state_info(self) -> StateInfo:
        return self.base_cell.state_info

    def begin_state(  # type: ignore[override]
        self, init_sym: Callable[..., Symbol] = symbol.zeros, **kwargs: Any
    ) -> States:
        """The initial states of `base_cell`. `init_sym` may be given as `func` too."""
        return self.base_cell.begin_state(**{"func": init_sym, **kwargs})

    def unpack_weights(self, args: Mapping[str, NDArray]) -> Params:
        return self.base_cell.unpack_weights(args)

    def pack_weights(self, args: Mapping[str, NDArray]) -> Params:
        return self.base_cell.pack_weights(args)


def _zoneout(new: Symbol, old: Symbol, probability: float) -> Symbol:
    if not probability:
        return new
    return symbol.where(symbol.Dropout(symbol.ones_like(new), p=probability), new, old)


class ZoneoutCell(ModifierCell):
    """In training, elements of the output and the states keep their last value by chance."""

    def __init__(
        self, base_cell: BaseRNNCell, zoneout_outputs: float = 0.0, zoneout_states: float = 0.0
    ) -> None:
        if type(base_cell).__call__ is BaseRNNCell.__call__:
            advice = "wrap its cells" if isinstance(base_cell, BidirectionalCell) else "unfuse it"
            raise AssertionError(
                f"zoneout needs single steps, which {type(base_cell).__name__} lacks; {advice}"
            )
        super().__init__(base_cell)
        self.zoneout_outputs, self.zoneout_states = zoneout_outputs, zoneout_states

    def reset(self) -> None:
        super().reset()
        self.prev_output: Symbol | None = None

    def __call__(self, inputs: Symbol, states: States) -> tuple[Symbol, States]:
        output, next_states = self.base_cell(inputs, states)
        previous = self.prev_output
        if previous is None:
            rank = len(self.state_shape[0]) if isinstance(self.base_cell, BaseConvRNNCell) else 2
            previous = symbol.zeros((0,) * rank)
        self.prev_output = _zoneout(output, previous, self.zoneout_outputs)
        pairs = zip(next_states, states, strict=True)
        return self.prev_output, [_zoneout(new, old, self.zoneout_states) for new, old in pairs]


def _plus_residual(output: Symbol, inputs: Symbol) -> Symbol:
    return symbol.elemwise_add(output, inputs, name=f"{output.name}_plus_residual")


class ResidualCell(ModifierCell):
    """Adds the input to the output of `base_cell`."""

    def __call__(self, inputs: Symbol, states: States) -> tuple[Symbol, States]:
        output, states = self.base_cell(inputs, states)
        return _plus_residual(output, inputs), states

    def unroll(
        self,
        length: int,
        inputs: Series,
        begin_state: States | None = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
    ) -> tuple[Series, States]:
        self.reset()
        outputs, states = self.base_cell.unroll(
            length,
            inputs=inputs,
            begin_state=begin_state,
            layout=layout,
            merge_outputs=merge_outputs,
        )
        if isinstance(outputs, Symbol):
            return _plus_residual(outputs, as_whole(length, inputs, layout)), states
        return list(map(_plus_residual, outputs, as_steps(length, inputs, layout))), states
