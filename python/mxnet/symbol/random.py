"""Symbols that draw new random numbers in each run.

A distribution's parameters are all numbers, or all symbols of one shape. In the latter case each of
their elements gets draws of `shape`.
"""

from typing import Any

from .._samplers import Samplers
from ..base import _Null
from . import _internal
from .register import populate

__all__ = ["multinomial", "randn", "shuffle"]
populate(__name__)  # For the `_like` operators. The samplers below replace their namesakes.
__all__[:] = sorted(name for name in set(__all__) if not name.startswith("pdf_"))

_samplers = Samplers(_internal)
exponential = _samplers.exponential
gamma = _samplers.gamma
generalized_negative_binomial = _samplers.generalized_negative_binomial
negative_binomial = _samplers.negative_binomial
normal = _samplers.normal
poisson = _samplers.poisson
randint = _samplers.randint
randn = _samplers.randn
shuffle = _samplers.shuffle
uniform = _samplers.uniform


def multinomial(
    data: Any, shape: Any = _Null, get_prob: bool = True, dtype: Any = "int32", **kwargs: Any
) -> Any:
    """Positions along the last axis, drawn in proportion to `data`.

    `get_prob` adds a second result, which has a gradient: the logarithm of `data` at each.
    """
    return _internal._sample_multinomial(data, shape, get_prob, dtype, **kwargs)
