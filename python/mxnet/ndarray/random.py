"""Random arrays."""

from .._samplers import Samplers
from . import _internal

__all__ = ["normal", "randn", "uniform"]

_samplers = Samplers(_internal)
normal, randn, uniform = _samplers.normal, _samplers.randn, _samplers.uniform
