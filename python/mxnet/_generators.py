"""The generators from which the package's Python code draws, which depend on the thread."""

import os
import random
import threading
from typing import Any

import numpy as np

from . import _core


class _Generators(threading.local):
    """The global ones, except in a thread that has called `use_own`."""

    python: Any = random
    numpy: Any = np.random

    def use_own(self) -> None:
        """Gives this thread generators of its own, those of `mx.random` among them."""
        self.python, self.numpy = random.Random(), np.random.RandomState()
        _core.use_own_random_streams()

    def restart(self, seed: int, number: int) -> None:
        """Seeds all three for one of the pieces of work that share `seed`."""
        self.python.seed(seed << 64 | number)
        self.numpy.seed([self.python.getrandbits(32) for _ in range(4)])
        _core.seed_all(self.python.getrandbits(64))


def _unlock_numpy() -> None:
    """Another thread may have been drawing at a fork, and NumPy would wait for it for ever."""
    shared: Any = np.random.mtrand._rand
    shared._bit_generator.lock._at_fork_reinit()


generators = _Generators()
os.register_at_fork(after_in_child=_unlock_numpy)
