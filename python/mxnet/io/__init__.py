"""Iterators that feed batches to a module."""

from .io import *  # noqa: F403
from .io import __all__ as __all__
from .utils import _init_data as _init_data
