"""Cells made of several cells. Their states are those of their children, in one flat list."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from types import ModuleType
from typing import Any

from ..utils import _indent
from ._base import HybridRecurrentCell, RecurrentCell, Result, StateInfo, States, _get_begin_state
from ._sequences import _format_sequence, _reverse_sequences, is_merged


def _cells_state_info(cells: Iterable[Any], batch_size: int) -> StateInfo:
    return [info for cell in cells for info in cell.state_info(batch_size)]


def _cells_begin_state(cells: Iterable[Any], **kwargs: Any) -> States:
    return [state for cell in cells for state in cell.begin_state(**kwargs)]


class _Container(RecurrentCell):
    def state_info(self, batch_size: int = 0) -> StateInfo:
        return _cells_state_info(self._children.values(), batch_size)

    def begin_state(self, batch_size: int = 0, func: Any = None, **kwargs: Any) -> States:
        """The children's first states. Without `func`, each child uses its own default."""
        self._require_unmodified()
        if func is not None:
            kwargs["func"] = func
        return _cells_begin_state(self._children.values(), batch_size=batch_size, **kwargs)

    def _with_own_states(self, states: States) -> list[tuple[Any, States]]:
        cells: list[Any] = list(self._children.values())
        counts = [len(cell.state_info()) for cell in cells]
        if len(states) < sum(counts):
            raise ValueError(f"'{self.name}' needs {sum(counts)} states, not {len(states)}")
        rest = iter(states)
        return [
            (cell, [next(rest) for _ in range(n)]) for cell, n in zip(cells, counts, strict=True)
        ]


class _Stack(_Container):
    def __repr__(self) -> str:
        lines = (f"({key}): {_indent(repr(cell), 2)}" for key, cell in self._children.items())
        return type(self).__name__ + "(\n" + "\n".join(lines) + "\n)"

    def add(self, cell: RecurrentCell) -> None:
        """Put `cell` on top of the stack."""
        self.register_child(cell)

    def __getitem__(self, i: int | str) -> Any:
        return self._children[i] if isinstance(i, str) else list(self)[i]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._children.values())

    def __len__(self) -> int:
        return len(self._children)

    def __call__(self, inputs: Any, states: States) -> Result:
        """Take one step in each cell. Hybridized, each of them is a graph of its own."""
        self._counter += 1
        new_states: States = []
        for cell, own in self._with_own_states(states):
            if isinstance(cell, BidirectionalCell):
                raise AssertionError("a stack with a BidirectionalCell takes no steps: use unroll")
            inputs, own = cell(inputs, own)
            new_states += own
        return inputs, new_states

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
        inputs, _, F, batch_size = _format_sequence(length, inputs, layout, None)
        states = _get_begin_state(self, F, begin_state, inputs, batch_size)
        last_states: States = []
        for position, (cell, own) in enumerate(self._with_own_states(states), 1):
            inputs, own = cell.unroll(
                length,
                inputs=inputs,
                begin_state=own,
                layout=layout,
                merge_outputs=merge_outputs if position == len(self) else None,
                valid_length=valid_length,
            )
            last_states += own
        return inputs, last_states


class SequentialRNNCell(_Stack):
    """A stack of cells, each of which takes the output of the one before it."""

    def hybrid_forward(self, *args: Any, **kwargs: Any) -> Result:
        """Refused, since the cells of this stack need not be hybrid."""
        raise NotImplementedError("this stack is not hybrid; HybridSequentialRNNCell is")


class HybridSequentialRNNCell(_Stack, HybridRecurrentCell):
    """A stack of hybrid cells, which can be part of a `HybridBlock`."""

    def hybrid_forward(self, F: ModuleType, inputs: Any, states: States) -> Result:
        return self(inputs, states)


class BidirectionalCell(_Container, HybridRecurrentCell):
    """Runs `l_cell` forwards and `r_cell` backwards, and joins their outputs along the channels.

    It needs the whole sequence, so it can only be unrolled.
    """

    def __init__(
        self, l_cell: RecurrentCell, r_cell: RecurrentCell, output_prefix: str = "bi_"
    ) -> None:
        super().__init__(prefix="")
        self.register_child(l_cell, "l_cell")
        self.register_child(r_cell, "r_cell")
        self._output_prefix = output_prefix

    def __repr__(self) -> str:
        forward, backward = self._children.values()
        return f"{type(self).__name__}(forward={forward}, backward={backward})"

    def __call__(self, inputs: Any, states: States) -> Result:
        raise NotImplementedError("a BidirectionalCell takes no single steps: use unroll")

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
        steps, _, F, batch_size = _format_sequence(length, inputs, layout, False)
        states = _get_begin_state(self, F, begin_state, steps, batch_size)
        (l_cell, l_states), (r_cell, r_states) = self._with_own_states(states)
        backwards = _reverse_sequences(steps, length, valid_length)
        left, l_states = l_cell.unroll(length, steps, l_states, layout, merge_outputs, valid_length)
        right, r_states = r_cell.unroll(length, backwards, r_states, layout, False, valid_length)
        right = _reverse_sequences(right, length, valid_length)
        if is_merged(left):
            right = _format_sequence(length, right, layout, True)[0]
            outputs = F.concat(left, right, dim=2, name=self._output_prefix + "out")
        else:
            outputs = [
                F.concat(*pair, dim=1, name=f"{self._output_prefix}t{time}")
                for time, pair in enumerate(zip(left, right, strict=True))
            ]
        return outputs, [*l_states, *r_states]


def is_bidirectional(cell: Any) -> bool:
    """Whether it is a `BidirectionalCell` or holds one."""
    return isinstance(cell, BidirectionalCell) or any(
        map(is_bidirectional, cell._children.values())
    )
