"""Statistics of the arrays inside a bound graph, for finding faults in training."""

import logging
import math
import re
from collections.abc import Callable
from typing import Any

from . import ndarray
from .base import py_str
from .executor import Executor
from .ndarray import NDArray


def _root_mean_square(array: NDArray) -> NDArray:
    return ndarray.norm(array) / math.sqrt(array.size)


class Monitor:
    """Applies `stat_func`, every `interval` batches, to the arrays whose names match `pattern`.

    Those are the nodes' outputs and gradients, the arguments and the states; with `monitor_all`,
    the nodes' inputs too. The statistic is by default the root of the mean square. A monitored
    graph runs node by node, which is slower.
    """

    def __init__(
        self,
        interval: int,
        stat_func: Callable[[NDArray], Any] | None = None,
        pattern: str = ".*",
        sort: bool = False,
        monitor_all: bool = False,
    ) -> None:
        if interval == 0:
            raise ValueError("the interval must be at least 1 batch, not 0")
        self.interval, self.stat_func = interval, stat_func or _root_mean_square
        self.re_prog, self.sort, self.monitor_all = re.compile(pattern), sort, monitor_all
        self.activated = False
        self.step = 0
        self.queue: list[tuple[int, str, Any]] = []
        self.exes: list[Executor] = []

    def _note(self, name: str, array: NDArray) -> None:
        if self.activated and self.re_prog.match(name):
            self.queue.append((self.step, name, self.stat_func(array)))

    def stat_helper(self, name: bytes, handle: Any) -> None:
        """The executors' callback, which notes the statistic of one array."""
        self._note(py_str(name), NDArray(handle))

    def install(self, exe: Executor) -> None:
        """Watches an executor. A module's `install_monitor` calls this for each of its own."""
        exe.set_monitor_callback(self.stat_helper, self.monitor_all)
        self.exes.append(exe)

    def tic(self) -> None:
        """Call this before each batch, and `toc` or `toc_print` after it."""
        if self.step % self.interval == 0:
            self.queue, self.activated = [], True
        self.step += 1

    def toc(self) -> list[tuple[int, str, str]]:
        """The batch's number, a name and the statistic as text, for each array since `tic`."""
        for exe in self.exes:
            for name, array in (*exe.arg_dict.items(), *exe.aux_dict.items()):
                self._note(name, array)
        notes, self.queue, self.activated = self.queue, [], False
        if self.sort:
            notes.sort(key=lambda note: note[1])
        return [(step, name, _text(statistic)) for step, name, statistic in notes]

    def toc_print(self) -> None:
        """Logs what `toc` returns."""
        for step, name, text in self.toc():
            logging.info("Batch: %7d %-30s %s", step, name, text)


def _text(statistic: NDArray | list[NDArray]) -> str:
    arrays = [statistic] if isinstance(statistic, NDArray) else statistic
    return "".join(
        f"{each.asscalar() if each.shape == (1,) else each.asnumpy()!s}\t" for each in arrays
    )
