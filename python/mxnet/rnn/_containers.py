"""Cells that combine other cells."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from .. import symbol
from ..model import Params
from ..ndarray import NDArray
from ..symbol import Symbol
from ._base import BaseRNNCell, RNNParams, Series, StateInfo, States, as_steps


class _Container(BaseRNNCell):
    """Its parameters and states are those of its cells, in their order."""

    def __init__(self, params: RNNParams | None) -> None:
        super().__init__("", params)
        self._cells: list[BaseRNNCell] = []

    def _adopt(self, cell: BaseRNNCell) -> None:
        variables = cell.params._params
        if not self._own_params:
            if variables or not cell._own_params:
                raise AssertionError(
                    f"{type(self).__name__} cannot impose its params on a {type(cell).__name__}"
                    " that has some already; give them to the cell instead"
                )
            variables.update(self.params._params)
        self.params._params.update(variables)
        self._cells.append(cell)

    def _with_states(self, states: States) -> Iterator[tuple[BaseRNNCell, States]]:
        if len(states) != len(self.state_info):
            raise ValueError(f"the cells have {len(self.state_info)} states, not {len(states)}")
        remaining = iter(states)
        for cell in self._cells:
            yield cell, [next(remaining) for _ in cell.state_info]

    @property
    def state_info(self) -> StateInfo:
        return [info for cell in self._cells for info in cell.state_info]

    def begin_state(self, func: Callable[..., Symbol] | None = None, **kwargs: Any) -> States:
        if func is not None:
            kwargs["func"] = func
        return [state for cell in self._cells for state in cell.begin_state(**kwargs)]

    def unpack_weights(self, args: Mapping[str, NDArray]) -> Params:
        for cell in self._cells:
            args = cell.unpack_weights(args)
        return dict(args)

    def pack_weights(self, args: Mapping[str, NDArray]) -> Params:
        for cell in self._cells:
            args = cell.pack_weights(args)
        return dict(args)


class SequentialRNNCell(_Container):
    """A stack, in which each cell reads the outputs of the one before."""

    def __init__(self, params: RNNParams | None = None) -> None:
        super().__init__(params)

    def add(self, cell: BaseRNNCell) -> None:
        """Puts `cell` on top of the stack."""
        self._adopt(cell)

    def __call__(self, inputs: Symbol, states: States) -> tuple[Symbol, States]:
        self._counter += 1
        next_states: States = []
        for cell, own in self._with_states(states):
            inputs, own = cell(inputs, own)
            next_states += own
        return inputs, next_states

    def unroll(
        self,
        length: int,
        inputs: Series,
        begin_state: States | None = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
    ) -> tuple[Series, States]:
        self.reset()
        states = self.begin_state() if begin_state is None else begin_state
        last_states: States = []
        for depth, (cell, own) in enumerate(self._with_states(states), 1):
            merge = merge_outputs if depth == len(self._cells) else None
            inputs, own = cell.unroll(
                length, inputs=inputs, begin_state=own, layout=layout, merge_outputs=merge
            )
            last_states += own
        return inputs, last_states


class BidirectionalCell(_Container):
    """Joins the outputs of `l_cell`, run forward in time, and `r_cell`, run backward.

    It can only be unrolled, and returns its last states as two lists, one for each cell.
    """

    def __init__(
        self,
        l_cell: BaseRNNCell,
        r_cell: BaseRNNCell,
        params: RNNParams | None = None,
        output_prefix: str = "bi_",
    ) -> None:
        super().__init__(params)
        self._output_prefix = output_prefix
        self._adopt(l_cell)
        self._adopt(r_cell)

    def unroll(
        self,
        length: int,
        inputs: Series,
        begin_state: States | None = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
    ) -> tuple[Series, States]:
        self.reset()
        steps = as_steps(length, inputs, layout)
        states = self.begin_state() if begin_state is None else begin_state
        (forward, forward_states), (backward, backward_states) = (
            cell.unroll(
                length, inputs=order, begin_state=own, layout=layout, merge_outputs=merge_outputs
            )
            for (cell, own), order in zip(
                self._with_states(states), (steps, steps[::-1]), strict=True
            )
        )
        states, axis = [forward_states, backward_states], layout.index("T")
        if isinstance(forward, Symbol) and isinstance(backward, Symbol):
            backward = symbol.reverse(backward, axis=axis)
            return symbol.Concat(forward, backward, dim=2, name=self._output_prefix + "out"), states
        early, late = (
            list(symbol.SliceChannel(each, axis=axis, num_outputs=length, squeeze_axis=1))
            if isinstance(each, Symbol)
            else each
            for each in (forward, backward)
        )
        return [
            symbol.Concat(*pair, dim=1, name=f"{self._output_prefix}t{step}")
            for step, pair in enumerate(zip(early, reversed(late), strict=True))
        ], states
