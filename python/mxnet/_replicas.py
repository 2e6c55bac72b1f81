"""The copies that one array has on several devices."""

from collections.abc import Sequence

import numpy as np

from . import ndarray
from .ndarray import NDArray


def on_first_device(copies: Sequence[NDArray]) -> list[NDArray]:
    return [each.as_in_context(copies[0].context) for each in copies]


def mean(copies: Sequence[NDArray]) -> NDArray:
    """Sums in float64, so that equal copies of a narrower type give exactly their value."""
    if len(copies) == 1:
        return copies[0]
    total = ndarray.add_n(*(each.astype(np.float64) for each in on_first_device(copies)))
    return (total / len(copies)).astype(copies[0].dtype)
