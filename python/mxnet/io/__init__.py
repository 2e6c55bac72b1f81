"""Iterators that feed batches to a module."""

from .io import *  # noqa: F403
from .io import __all__ as __all__
