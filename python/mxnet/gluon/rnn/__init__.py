"""Recurrent cells, which take one step at a time, and fused layers, which take whole sequences."""

from . import rnn_cell as rnn_cell
from . import rnn_layer as rnn_layer
from .rnn_cell import *  # noqa: F403
from .rnn_layer import *  # noqa: F403
