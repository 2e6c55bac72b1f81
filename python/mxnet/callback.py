"""Callbacks for `fit`. Scripts parse the lines that they log, so those are MXNet's."""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Callable
from typing import Any

from .base import FilePath
from .model import BatchEndParam, save_checkpoint


def _every(period: int, save: Callable[..., None]) -> Callable[..., None]:
    period = max(1, int(period))

    def callback(iter_no: int, sym: Any = None, arg: Any = None, aux: Any = None) -> None:
        if (iter_no + 1) % period == 0:
            save(iter_no + 1, sym, arg, aux)

    return callback


def do_checkpoint(prefix: FilePath, period: int = 1) -> Callable[..., None]:
    """An epoch callback that saves every `period` epochs, under the number of finished ones."""
    return _every(period, lambda epoch, *model: save_checkpoint(prefix, epoch, *model))


def module_checkpoint(
    mod: Any, prefix: FilePath, period: int = 1, save_optimizer_states: bool = False
) -> Callable[..., None]:
    """`do_checkpoint` through `mod.save_checkpoint`, which can save the optimizer's states too."""
    return _every(
        period, lambda epoch, *_: mod.save_checkpoint(prefix, epoch, save_optimizer_states)
    )


def _scores(param: BatchEndParam, reset: bool = False) -> list[tuple[str, Any]]:
    if param.eval_metric is None:
        return []
    scores = list(param.eval_metric.get_name_value())
    if reset:
        param.eval_metric.reset_local()
    return scores


def log_train_metric(period: int, auto_reset: bool = False) -> Callable[[BatchEndParam], None]:
    """A batch callback that logs the metric every `period` batches."""
    if period == 0:
        raise ValueError("the period must be at least 1 batch, not 0")

    def callback(param: BatchEndParam) -> None:
        if param.nbatch % period == 0:
            for score in _scores(param, auto_reset):
                logging.info("Iter[%d] Batch[%d] Train-%s=%f", param.epoch, param.nbatch, *score)

    return callback


class Speedometer:
    """A batch callback that logs the speed and the metric every `frequent` batches.

    With `auto_reset`, each line scores only the batches since the last one.
    """

    def __init__(self, batch_size: int, frequent: int = 50, auto_reset: bool = True) -> None:
        if frequent == 0:
            raise ValueError("frequent must be at least 1 batch, not 0")
        self.batch_size, self.frequent, self.auto_reset = batch_size, frequent, auto_reset
        self.init = False  # Whether `tic` is the start of an interval in this epoch.
        self.tic = 0.0
        self.last_count = 0

    def __call__(self, param: BatchEndParam) -> None:
        timing = self.init and param.nbatch >= self.last_count
        self.init, self.last_count = True, param.nbatch
        if timing and param.nbatch % self.frequent:
            return
        if timing:
            self._log(param)
        self.tic = time.time()

    def _log(self, param: BatchEndParam) -> None:
        # First, because reading the metric may wait for the batches that are being timed.
        scores = "".join(f"\t{name}={value:f}" for name, value in _scores(param, self.auto_reset))
        seconds = time.time() - self.tic
        speed = self.frequent * self.batch_size / seconds if seconds > 0 else math.inf
        if param.eval_metric is None:
            place = f"Iter[{param.epoch}] Batch [{param.nbatch}]"
        else:
            first = param.nbatch - self.frequent if self.auto_reset else 0
            place = f"Epoch[{param.epoch}] Batch [{first}-{param.nbatch}]"
        logging.info("%s\tSpeed: %.2f samples/sec%s", place, speed, scores)


class ProgressBar:
    """A batch callback that logs a bar of `length` characters for an epoch of `total` batches."""

    def __init__(self, total: int, length: int = 80) -> None:
        self.total, self.bar_len = total, length

    def __call__(self, param: BatchEndParam) -> None:
        bar = "=" * round(self.bar_len * param.nbatch / self.total)
        percent = math.ceil(100 * param.nbatch / self.total)
        logging.info("[%s] %d%%\r", bar.ljust(self.bar_len, "-"), percent)


class LogValidationMetricsCallback:
    """A callback for the end of an evaluation, which logs its scores."""

    def __call__(self, param: BatchEndParam) -> None:
        for score in _scores(param):
            logging.info("Epoch[%d] Validation-%s=%f", param.epoch, *score)
