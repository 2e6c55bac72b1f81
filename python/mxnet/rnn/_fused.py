"""The RNN operator as a cell."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from .. import ndarray, symbol
from ..initializer import _GATES, FusedRNN
from ..model import Params
from ..ndarray import NDArray
from ._base import BaseRNNCell, RNNParams, Series, StateInfo, States, as_asked, as_whole, take
from ._containers import BidirectionalCell, SequentialRNNCell
from ._dense import GRUCell, LSTMCell, RNNCell
from ._modifiers import DropoutCell


class FusedRNNCell(BaseRNNCell):
    """All layers and steps in one RNN operator, with all weights in the vector `parameters`.

    `mode` is "lstm", "gru", "rnn_tanh" or "rnn_relu", and `dropout` applies between layers. It can
    only be unrolled, and returns its last states only with `get_next_state`.
    """

    def __init__(
        self,
        num_hidden: int,
        num_layers: int = 1,
        mode: str = "lstm",
        bidirectional: bool = False,
        dropout: float = 0.0,
        get_next_state: bool = False,
        forget_bias: float = 1.0,
        prefix: str | None = None,
        params: RNNParams | None = None,
    ) -> None:
        super().__init__(f"{mode}_" if prefix is None else prefix, params)
        self._num_hidden, self._num_layers, self._mode = num_hidden, num_layers, mode
        self._bidirectional, self._dropout = bidirectional, dropout
        self._get_next_state, self._forget_bias = get_next_state, forget_bias
        # The initializer also knows how the vector is laid out.
        self._init = FusedRNN(None, num_hidden, num_layers, mode, bidirectional, forget_bias)
        self._parameter = self.params.get("parameters", init=self._init)

    @property
    def state_info(self) -> StateInfo:
        shape = (self._num_layers * (2 if self._bidirectional else 1), 0, self._num_hidden)
        count = 2 if self._mode == "lstm" else 1
        return [{"shape": shape, "__layout__": "LNC"} for _ in range(count)]

    @property
    def _gate_names(self) -> Sequence[str]:
        return _GATES[self._mode]

    def unpack_weights(self, args: Mapping[str, NDArray]) -> Params:
        arrays, name = dict(args), str(self._parameter.name)
        vector = take(arrays, name).reshape((-1,))
        end = 0
        for piece, shape in self._init._pieces(self._init._input_size(name, vector.size)):
            start, end = end, end + math.prod(shape)
            arrays[self._prefix + piece] = vector[start:end].reshape(shape).copy()
        return arrays

    def pack_weights(self, args: Mapping[str, NDArray]) -> Params:
        first = take(dict(args), f"{self._prefix}l0_i2h{self._gate_names[0]}_weight")
        arrays, pieces = dict(args), []
        for piece, shape in self._init._pieces(first.shape[-1]):
            array = take(arrays, self._prefix + piece)
            if array.shape != shape:
                raise ValueError(f"'{self._prefix}{piece}' has shape {array.shape}, not {shape}")
            pieces.append(array.as_in_context(first.context).astype(first.dtype).reshape((-1,)))
        arrays[str(self._parameter.name)] = ndarray.concat(*pieces, dim=0)
        return arrays

    def unroll(
        self,
        length: int,
        inputs: Series,
        begin_state: States | None = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
    ) -> tuple[Series, States]:
        if layout.find("T") not in (0, 1):
            raise AssertionError(f"the layout must be 'NTC' or 'TNC', not {layout!r}")
        self.reset()
        batch_first = layout.index("T") == 1
        data = as_whole(length, inputs, layout)
        if batch_first:
            data = symbol.swapaxes(data, dim1=0, dim2=1)
        states = self.begin_state() if begin_state is None else begin_state
        if len(states) != len(self.state_info):
            raise ValueError(f"the cell has {len(self.state_info)} states, not {len(states)}")
        outputs, *states = symbol.RNN(
            data,
            self._parameter,
            *states,
            state_size=self._num_hidden,
            num_layers=self._num_layers,
            bidirectional=self._bidirectional,
            p=self._dropout,
            state_outputs=self._get_next_state,
            mode=self._mode,
            name=self._prefix + "rnn",
        )
        for state in states:
            state._set_attr(__layout__="LNC")
        if batch_first:
            outputs = symbol.swapaxes(outputs, dim1=0, dim2=1)
        return as_asked(length, outputs, layout, merge_outputs), states

    def _single_cell(self, prefix: str) -> BaseRNNCell:
        if self._mode == "lstm":
            return LSTMCell(self._num_hidden, prefix, forget_bias=self._forget_bias)
        if self._mode == "gru":
            return GRUCell(self._num_hidden, prefix)
        return RNNCell(self._num_hidden, self._mode.removeprefix("rnn_"), prefix)

    def unfuse(self) -> SequentialRNNCell:
        """The same network as a stack of plain cells, with the same unpacked weights."""
        stack = SequentialRNNCell()
        for layer in range(self._num_layers):
            if layer and self._dropout:
                stack.add(DropoutCell(self._dropout))
            cell = self._single_cell(f"{self._prefix}l{layer}_")
            if self._bidirectional:
                backward = self._single_cell(f"{self._prefix}r{layer}_")
                cell = BidirectionalCell(cell, backward, None, f"{self._prefix}bi_l{layer}_")
            stack.add(cell)
        return stack
