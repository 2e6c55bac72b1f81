"""Layers, and the containers that chain them.

A layer's further keywords are `prefix` and `params`, as in `Block`. An `..._initializer` is an
`mx.init.Initializer` or its name; None leaves the choice to `initialize`.
"""

from ..block import Block as Block
from ..block import HybridBlock as HybridBlock
from ..block import SymbolBlock as SymbolBlock
from .activations import *  # noqa: F403
from .basic_layers import *  # noqa: F403
from .conv_layers import *  # noqa: F403
