"""Seeding, and the samplers of `mxnet.ndarray.random`."""

from . import _core
from .base import integer_types
from .context import Context
from .ndarray.random import (
    exponential,
    gamma,
    generalized_negative_binomial,
    multinomial,
    negative_binomial,
    normal,
    poisson,
    randint,
    randn,
    shuffle,
    uniform,
)

__all__ = [
    "exponential",
    "gamma",
    "generalized_negative_binomial",
    "multinomial",
    "negative_binomial",
    "normal",
    "poisson",
    "randint",
    "randn",
    "seed",
    "shuffle",
    "uniform",
]


def seed(seed_state: int, ctx: Context | str = "all") -> None:
    """Restarts the random numbers, which then depend only on the order of the calls.

    With "all", each device gets a different stream. Devices that are seeded one by one with the
    same number get the same stream. A program starts as if with the seed 0, except in the workers
    of a `DataLoader`. The streams are not those of MXNet.
    """
    if not isinstance(seed_state, integer_types):
        raise ValueError(f"the seed must be an integer, not {seed_state!r}")
    state = int(seed_state) % 2**64
    if ctx == "all":
        _core.seed_all(state)
    else:
        _core.seed_device(Context(ctx), state)
