"""Recurrent cells, with the helpers that other libraries build their own cells from."""

from ...base import _as_list as _as_list
from ._base import HybridRecurrentCell, RecurrentCell
from ._base import _get_begin_state as _get_begin_state
from ._containers import BidirectionalCell, HybridSequentialRNNCell, SequentialRNNCell
from ._containers import _cells_begin_state as _cells_begin_state
from ._containers import _cells_state_info as _cells_state_info
from ._dense import GRUCell, LSTMCell, RNNCell
from ._modifiers import DropoutCell, ModifierCell, ResidualCell, ZoneoutCell
from ._sequences import _format_sequence as _format_sequence
from ._sequences import _mask_sequence_variable_length as _mask_sequence_variable_length
from ._sequences import _reverse_sequences as _reverse_sequences

__all__ = [
    "BidirectionalCell",
    "DropoutCell",
    "GRUCell",
    "HybridRecurrentCell",
    "HybridSequentialRNNCell",
    "LSTMCell",
    "ModifierCell",
    "RNNCell",
    "RecurrentCell",
    "ResidualCell",
    "SequentialRNNCell",
    "ZoneoutCell",
]
