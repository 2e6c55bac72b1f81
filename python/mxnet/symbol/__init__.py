"""Graphs of operators, which can be saved, inspected and bound to arrays."""

from typing import TYPE_CHECKING, Any

from . import _internal, contrib, image, linalg, op, random, sparse
from ._creation import (
    Group,
    Variable,
    arange,
    eye,
    full,
    linspace,
    load,
    load_json,
    ones,
    var,
    zeros,
)
from .op import *  # noqa: F403
from .symbol import Symbol, histogram, hypot, maximum, minimum, pow, power, split_v2

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
