"""Descriptions of an operator's input arrays, from which any dtype and seed can be drawn."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

FLOATS = ("float32", "float64", "float16")
INTEGERS = ("int32", "int64", "int8", "uint8")
NUMBERS = FLOATS + INTEGERS
# Enough elements to be split among threads, and no multiple of a vector or tile size.
LARGE = (211, 331)


@dataclass(frozen=True)
class Input:
    shape: tuple
    draw: Callable  # (RandomState, dtype) -> values
    # None follows the dtype under test; a function derives its own from that one.
    dtype: str | Callable | None = None
    # Indices, labels and conditions: their gradient is zero, whatever a small step would show.
    constant: bool = False

    def of_type(self, dtype):
        return replace(self, dtype=dtype)

    def as_constant(self):
        return replace(self, constant=True)

    def type_for(self, dtype):
        return self.dtype(dtype) if callable(self.dtype) else self.dtype or dtype

    def sample(self, dtype, seed):
        own = np.dtype(self.type_for(dtype))
        # RandomState's stream is the same under the oracle's NumPy and ours.
        return np.asarray(self.draw(np.random.RandomState(seed), own)).astype(own)


def fitted(values, dtype):
    """Floats as they are; for an integer type, small whole numbers, none of them zero."""
    if dtype.kind == "f":
        return values
    magnitudes = np.ceil(3 * np.abs(values))
    return magnitudes if dtype.kind == "u" else np.copysign(magnitudes, values)


def uniform(low, high, *shape):
    return Input(shape, lambda random, dtype: fitted(random.uniform(low, high, shape), dtype))


def positive(*shape):
    return uniform(0.3, 2, *shape)


def signed(*shape):
    """Both signs, away from the kinks and poles at zero."""

    def draw(random, dtype):
        return fitted(random.uniform(0.3, 2, shape) * random.choice([-1, 1], shape), dtype)

    return Input(shape, draw)


def distinct(*shape):
    """Evenly spaced and shuffled, so that a small step never changes which one is largest."""

    def draw(random, dtype):
        values = np.linspace(-1.9, 2, int(np.prod(shape)))
        return fitted(random.permutation(values).reshape(shape), dtype)

    return Input(shape, draw)


def indices(low, high, *shape):
    """Whole numbers in [low, high)."""
    return Input(shape, lambda random, _: random.randint(low, high, shape), constant=True)


def given(values):
    return Input(np.shape(values), lambda *_: values)
