"""The protocol of the cells, and the two forms of a sequence.

Saved models depend on the names of nodes. Unnamed ones are numbered as they are made, so throughout
this package the order of the calls, and which alias of an operator is called, matter.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from .. import ndarray, symbol
from ..model import Params
from ..ndarray import NDArray
from ..symbol import Symbol

# One symbol with a time axis, or one symbol for each step.
Series = Symbol | Sequence[Symbol]
States = list[Any]
StateInfo = list[dict[str, Any]]
Activation = str | Callable[..., Symbol]


def time_axis(length: int, series: Series, layout: str) -> int:
    """Where `layout` has its T, once it is checked that `series` can have `length` steps."""
    if "T" not in layout:
        raise ValueError(f"the layout {layout!r} has no time axis T")
    if isinstance(series, Symbol):
        if len(series) != 1:
            raise AssertionError(f"a sequence cannot be a group of {len(series)}; give a list")
    elif not isinstance(series, Sequence):
        raise AssertionError(f"a sequence is a symbol or a list, not {type(series).__name__}")
    elif length is not None and len(series) != length:
        raise AssertionError(f"the length is {length}, but there are {len(series)} steps")
    return layout.index("T")


def as_steps(length: int, series: Series, layout: str) -> list[Symbol]:
    axis = time_axis(length, series, layout)
    if isinstance(series, Symbol):
        return list(symbol.split(series, axis=axis, num_outputs=length, squeeze_axis=1))
    return list(series)


def as_whole(length: int, series: Series, layout: str) -> Symbol:
    axis = time_axis(length, series, layout)
    if isinstance(series, Symbol):
        return series
    return symbol.Concat(*(symbol.expand_dims(step, axis=axis) for step in series), dim=axis)


def as_asked(length: int, series: Series, layout: str, merge: bool | None) -> Series:
    """One symbol for True, a list for False, and whichever it is for None."""
    if merge is None:
        return series
    return as_whole(length, series, layout) if merge else as_steps(length, series, layout)


def take(arrays: Params, name: str) -> NDArray:
    """Removes a cell's parameter from `arrays`."""
    if name not in arrays:
        raise KeyError(f"the cell's parameter '{name}' is not among {sorted(arrays)}")
    return arrays.pop(name)


class RNNParams:
    """Variables whose names begin with `prefix`. Cells that get the same object share weights."""

    def __init__(self, prefix: str = "") -> None:
        self._prefix = prefix
        self._params: dict[str, Symbol] = {}

    def get(self, name: str, **kwargs: Any) -> Symbol:
        """The variable of this name, which the first call makes with `mx.sym.var(**kwargs)`."""
        full_name = self._prefix + name
        if full_name not in self._params:
            self._params[full_name] = symbol.var(full_name, **kwargs)
        return self._params[full_name]


class BaseRNNCell:
    """Base class. A subclass defines `state_info` and `__call__`.

    With `_gate_names` and `_num_hidden`, its weights can be packed and unpacked too.
    """

    _num_hidden: int

    def __init__(self, prefix: str = "", params: RNNParams | None = None) -> None:
        self._prefix = prefix
        self._own_params = params is None
        self._params = RNNParams(prefix) if params is None else params
        self.reset()

    def reset(self) -> None:
        """Numbers steps and initial states from 0 again, for another graph."""
        self._counter = self._init_counter = -1

    def __call__(self, inputs: Symbol, states: States) -> tuple[Symbol, States]:
        """One step: its output and the next states."""
        raise NotImplementedError(f"{type(self).__name__} has no single step; use unroll")

    @property
    def params(self) -> RNNParams:
        """The variables of its weights, which another cell can be given to share them."""
        return self._params

    @property
    def state_info(self) -> StateInfo:
        """The `shape`, with 0 for the batch size, and the `__layout__` of each state."""
        raise NotImplementedError(f"{type(self).__name__} does not define state_info")

    @property
    def state_shape(self) -> list[tuple[int, ...]]:
        """The shape of each state, with 0 for the batch size."""
        return [info["shape"] for info in self.state_info]

    @property
    def _gate_names(self) -> Sequence[str]:
        return ()

    def begin_state(self, func: Callable[..., Symbol] = symbol.zeros, **kwargs: Any) -> States:
        """Initial states, each from `func` with a name, its `state_info` and `kwargs`."""
        states = []
        for info in self.state_info:
            self._init_counter += 1
            name = f"{self._prefix}begin_state_{self._init_counter}"
            states.append(func(name=name, **{**(info or {}), **kwargs}))
        return states

    def _gated_parameters(self) -> Iterator[tuple[str, list[str]]]:
        """The name of each parameter that stacks gates, with the names of its parts."""
        for source in ("i2h", "h2h") if self._gate_names else ():
            for kind in ("weight", "bias"):
                stem = self._prefix + source
                yield f"{stem}_{kind}", [f"{stem}{gate}_{kind}" for gate in self._gate_names]

    def unpack_weights(self, args: Mapping[str, NDArray]) -> Params:
        """A copy of `args` that has this cell's parameters as one array for each gate."""
        arrays = dict(args)
        for name, parts in self._gated_parameters():
            stack, units = take(arrays, name), self._num_hidden
            if stack.shape[0] != units * len(parts):
                raise ValueError(f"'{name}' has {stack.shape[0]} rows, not {units * len(parts)}")
            for index, part in enumerate(parts):
                arrays[part] = stack[index * units : (index + 1) * units].copy()
        return arrays

    def pack_weights(self, args: Mapping[str, NDArray]) -> Params:
        """The inverse of `unpack_weights`."""
        arrays = dict(args)
        for name, parts in self._gated_parameters():
            arrays[name] = ndarray.concat(*(take(arrays, part) for part in parts), dim=0)
        return arrays

    def unroll(
        self,
        length: int,
        inputs: Series,
        begin_state: States | None = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
    ) -> tuple[Series, States]:
        """The outputs of `length` steps, and the last states.

        `inputs` is a list of steps, or one symbol in `layout`. So are the outputs, by
        `merge_outputs`; None takes the form that costs nothing.
        """
        self.reset()
        steps = as_steps(length, inputs, layout)
        states = self.begin_state() if begin_state is None else begin_state
        outputs = []
        for step in steps:
            output, states = self(step, states)
            outputs.append(output)
        return as_asked(length, outputs, layout, merge_outputs), states

    def _next_step(self) -> str:
        """Counts a step, and returns the prefix of its nodes."""
        self._counter += 1
        return f"{self._prefix}t{self._counter}_"

    def _get_activation(self, inputs: Symbol, activation: Activation, **kwargs: Any) -> Symbol:
        if callable(activation):
            return activation(inputs, **kwargs)
        return symbol.Activation(inputs, act_type=activation, **kwargs)
