"""The handlers that come with the estimator."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ....metric import EvalMetric, Loss
from ._checkpoints import CheckpointHandler
from ._events import (
    BatchBegin,
    BatchEnd,
    EpochBegin,
    EpochEnd,
    TrainBegin,
    TrainEnd,
    _check_event_handlers,
    _completes_period,
    _Handlers,
)
from ._events import EventHandler as EventHandler
from .utils import (
    _check_metrics,
    _check_monitor,
    _is_better,
    _Metrics,
    _monitored_value,
    _worst_value,
)

if TYPE_CHECKING:
    from .estimator import Estimator

__all__ = [
    "BatchBegin",
    "BatchEnd",
    "CheckpointHandler",
    "EarlyStoppingHandler",
    "EpochBegin",
    "EpochEnd",
    "GradientUpdateHandler",
    "LoggingHandler",
    "MetricHandler",
    "StoppingHandler",
    "TrainBegin",
    "TrainEnd",
    "ValidationHandler",
]


class StoppingHandler(TrainBegin, BatchEnd, EpochEnd):
    """Ends the training after `max_epoch` epochs or `max_batch` batches, by default `fit`'s."""

    def __init__(self, max_epoch: int | None = None, max_batch: int | None = None) -> None:
        self.max_epoch, self.max_batch = max_epoch, max_batch
        self._follows_estimator = max_epoch is None and max_batch is None
        self.current_epoch = self.current_batch = 0
        self.stop_training = False

    def train_begin(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        if self._follows_estimator:
            self.max_epoch, self.max_batch = estimator.max_epoch, estimator.max_batch
        self.current_epoch = self.current_batch = 0
        self.stop_training = False

    def batch_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> bool:
        self.current_batch += 1
        self.stop_training |= self.current_batch >= (self.max_batch or math.inf)
        return self.stop_training

    def epoch_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> bool:
        self.current_epoch += 1
        self.stop_training |= self.current_epoch >= (self.max_epoch or math.inf)
        return self.stop_training


class GradientUpdateHandler(BatchEnd):
    """Takes the trainer's step, for as many samples as there are losses."""

    def __init__(self, priority: float = -2000) -> None:
        self.priority = priority

    def batch_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        loss = kwargs["loss"]
        parts = loss if isinstance(loss, (list, tuple)) else [loss]
        estimator.trainer.step(sum(part.shape[0] for part in parts))


class MetricHandler(EpochBegin, BatchEnd):
    """Resets `metrics` at each epoch and updates them at each batch, a `Loss` with the losses."""

    def __init__(self, metrics: _Metrics, priority: float = -1000) -> None:
        self.metrics, self.priority = _check_metrics(metrics), priority

    def epoch_begin(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        for metric in self.metrics:
            metric.reset()

    def batch_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        for metric in self.metrics:
            metric.update(kwargs["label"], kwargs["loss" if isinstance(metric, Loss) else "pred"])


class ValidationHandler(TrainBegin, BatchEnd, EpochEnd):
    """Calls `eval_fn`, such as `Estimator.evaluate`, on `val_data` with `event_handlers`.

    It does so every `epoch_period` epochs and every `batch_period` batches; None is never.
    """

    def __init__(
        self,
        val_data: Any,
        eval_fn: Callable[..., Any],
        epoch_period: int | None = 1,
        batch_period: int | None = None,
        priority: float = -1000,
        event_handlers: _Handlers = None,
    ) -> None:
        _check_event_handlers(event_handlers)
        self.val_data, self.eval_fn, self.event_handlers = val_data, eval_fn, event_handlers
        self.epoch_period, self.batch_period, self.priority = epoch_period, batch_period, priority
        self.current_epoch = self.current_batch = 0

    def train_begin(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        self.current_epoch = self.current_batch = 0

    def batch_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        self.current_batch += 1
        if _completes_period(self.current_batch, self.batch_period):
            self._validate(estimator)

    def epoch_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        self.current_epoch += 1
        if _completes_period(self.current_epoch, self.epoch_period):
            self._validate(estimator)

    def _validate(self, estimator: Estimator) -> None:
        self.eval_fn(
            val_data=self.val_data,
            event_handlers=self.event_handlers,
            batch_axis=estimator.batch_axis,
        )


class LoggingHandler(TrainBegin, TrainEnd, EpochBegin, EpochEnd, BatchBegin, BatchEnd):
    """Writes times and `metrics` to `estimator.logger` after each epoch.

    If `log_interval` is a number, it also does so at every such batch, starting with the first.
    """

    def __init__(
        self,
        log_interval: int | str = "epoch",
        metrics: _Metrics = None,
        priority: float = math.inf,
    ) -> None:
        if log_interval != "epoch" and not (isinstance(log_interval, int) and log_interval > 0):
            raise ValueError(f"log_interval={log_interval!r} is not 'epoch' or a positive integer")
        self.log_interval, self.priority = log_interval, priority
        self.metrics = _check_metrics(metrics)
        self._training = False
        self._restart()

    def _restart(self) -> None:
        self.current_epoch = self.batch_index = self.processed_samples = 0
        self.log_interval_time = 0.0

    def _log(self, estimator: Estimator, text: str, separator: str) -> None:
        pairs = (pair for metric in self.metrics for pair in metric.get_name_value())
        scores = ", ".join(f"{name}: {value:.4f}" for name, value in pairs)
        estimator.logger.info(f"{text}{separator}{scores}" if scores else text)

    def train_begin(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        self._restart()
        self._training, self.train_start = True, time.time()
        optimizer = type(estimator.trainer.optimizer).__name__
        epochs, batches = estimator.max_epoch, estimator.max_batch
        length = f"{epochs} epochs" if epochs else f"{batches} batches"
        estimator.logger.info(f"Training for {length} with {optimizer}")

    def train_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        self._training = False
        seconds = time.time() - self.train_start
        self._log(estimator, f"Trained for {self.current_epoch} epochs in {seconds:.0f}s.", " ")

    def epoch_begin(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        self.epoch_start = time.time()
        if self._training:
            rate = estimator.trainer.learning_rate
            estimator.logger.info(f"[Epoch {self.current_epoch}] Begin, learning rate: {rate:.4g}")
        else:
            estimator.logger.info("Validation Begin")

    def epoch_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        seconds = time.time() - self.epoch_start
        self._log(estimator, f"[Epoch {self.current_epoch}] Finished in {seconds:.3f}s", ", ")
        self.current_epoch, self.batch_index = self.current_epoch + 1, 0

    def batch_begin(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        self.batch_start = time.time()

    def batch_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        if isinstance(self.log_interval, int):
            self.processed_samples += kwargs["batch"][0].shape[0]
            self.log_interval_time += time.time() - self.batch_start
            if self.batch_index % self.log_interval == 0:
                place = f"[Epoch {self.current_epoch}][Batch {self.batch_index}]"
                work = f"[Samples {self.processed_samples}] time/interval: "
                self._log(estimator, f"{place}{work}{self.log_interval_time:.3f}s", " ")
                self.log_interval_time = 0.0
        self.batch_index += 1


class EarlyStoppingHandler(TrainBegin, EpochEnd, TrainEnd):
    """Ends the training once `monitor` has failed to improve for `patience` epochs in a row.

    An improvement beats the best value so far, at first `baseline`, by more than `min_delta`.
    `mode` says whether the "min" or the "max" is best; "auto" takes the minimum of losses and
    errors, and the maximum of anything else.
    """

    def __init__(
        self,
        monitor: EvalMetric,
        min_delta: float = 0,
        patience: int = 0,
        mode: str = "auto",
        baseline: float | None = None,
    ) -> None:
        self.monitor, self.monitor_op = monitor, _is_better(_check_monitor(monitor), mode)
        self.patience, self.baseline = patience, baseline
        # Signed, so that subtracting it always makes a value worse.
        self.min_delta = min_delta if self.monitor_op(1, 0) else -min_delta
        self._restart()

    def _restart(self) -> None:
        self.wait = self.current_epoch = self.stopped_epoch = 0
        self.stop_training = False
        self.best = _worst_value(self.monitor_op) if self.baseline is None else self.baseline

    def train_begin(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        self._restart()

    def epoch_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> bool:
        value = _monitored_value(self.monitor)
        if value is not None and self.monitor_op(value - self.min_delta, self.best):
            self.best, self.wait = value, 0
        elif value is not None:
            self.wait += 1
            if self.wait >= self.patience:
                self.stop_training, self.stopped_epoch = True, self.current_epoch
        self.current_epoch += 1
        return self.stop_training

    def train_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        if self.stop_training:
            estimator.logger.info(
                f"[Epoch {self.stopped_epoch}] Stopped early: {self.monitor.name} has stalled"
            )
