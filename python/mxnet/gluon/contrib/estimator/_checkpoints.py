"""Saving and resuming an estimator's training."""

from __future__ import annotations

import contextlib
import os
import re
from typing import TYPE_CHECKING, Any

from ....base import FilePath
from ....metric import EvalMetric
from ._events import BatchEnd, EpochEnd, TrainBegin, _completes_period
from .utils import _check_monitor, _is_better, _monitored_value, _worst_value

if TYPE_CHECKING:
    from .estimator import Estimator


class CheckpointHandler(TrainBegin, BatchEnd, EpochEnd):
    """Saves the network and the trainer every `epoch_period` epochs and `batch_period` batches.

    The files are `model_prefix-epochEbatchB.params` and `.states` in `model_dir`, and
    `model_prefix-symbol.json` for a hybridized network. Only the last `max_checkpoints` that this
    handler wrote are kept. With `save_best`, the checkpoint at which `monitor` was best since `fit`
    began is also kept as `model_prefix-best`; `mode` is as in `EarlyStoppingHandler`.

    `resume_from_checkpoint` has `fit` load the latest checkpoint and do only the work that remains.
    Checkpoints must then be made only by the unit, epochs or batches, in which `fit` counts.
    """

    def __init__(
        self,
        model_dir: FilePath,
        model_prefix: str = "model",
        monitor: EvalMetric | None = None,
        verbose: int = 0,
        save_best: bool = False,
        mode: str = "auto",
        epoch_period: int | None = 1,
        batch_period: int | None = None,
        max_checkpoints: int = 5,
        resume_from_checkpoint: bool = False,
    ) -> None:
        if save_best:
            self.monitor_op = _is_better(_check_monitor(monitor), mode)
        os.makedirs(model_dir, exist_ok=True)
        self.model_dir, self.model_prefix, self.verbose = model_dir, model_prefix, verbose
        self.monitor, self.save_best = monitor, save_best
        self.epoch_period, self.batch_period = epoch_period, batch_period
        self.max_checkpoints, self.resume_from_checkpoint = max_checkpoints, resume_from_checkpoint
        self.current_epoch = self.current_batch = 0
        self.saved_checkpoints: list[str] = []

    def train_begin(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        self.current_epoch = self.current_batch = 0
        self._earlier_epochs = self._earlier_batches = 0
        self._graph_saved = False
        if self.save_best:
            self.best = _worst_value(self.monitor_op)
        if self.resume_from_checkpoint:
            self._resume_from_checkpoint(estimator)

    def batch_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        if _completes_period(self.current_batch + 1, self.batch_period):
            self._save_checkpoint(estimator)
        self.current_batch += 1

    def epoch_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        if _completes_period(self.current_epoch + 1, self.epoch_period):
            self._save_checkpoint(estimator)
        self.current_epoch += 1

    def _path(self, name: str) -> str:
        return os.path.join(self.model_dir, name)

    def _report(self, estimator: Estimator, text: str) -> None:
        if self.verbose:
            estimator.logger.info(f"[Epoch {self.current_epoch}] CheckpointHandler: {text}")

    def _save_checkpoint(self, estimator: Estimator) -> None:
        if not self._graph_saved:
            self._save_symbol(estimator)
        epoch = self._earlier_epochs + self.current_epoch
        name = f"{self.model_prefix}-epoch{epoch}batch{self._earlier_batches + self.current_batch}"
        self._save_params_and_trainer(estimator, name)
        self._report(estimator, f"saved {self._path(name)}")
        self.saved_checkpoints = [*(old for old in self.saved_checkpoints if old != name), name]
        while len(self.saved_checkpoints) > max(self.max_checkpoints, 0):
            oldest = self._path(self.saved_checkpoints.pop(0))
            for suffix in (".params", ".states"):
                with contextlib.suppress(FileNotFoundError):
                    os.remove(oldest + suffix)
        if self.save_best and self.monitor is not None:
            value = _monitored_value(self.monitor)
            if value is not None and self.monitor_op(value, self.best):
                self.best = value
                self._save_params_and_trainer(estimator, f"{self.model_prefix}-best")
                self._report(estimator, f"{self.monitor.name} is at its best, {value:.5f}")

    def _save_symbol(self, estimator: Estimator) -> None:
        if graph := getattr(estimator.net, "_cached_graph", ()):
            graph[1].save(self._path(f"{self.model_prefix}-symbol.json"))
        self._graph_saved = True

    def _save_params_and_trainer(self, estimator: Estimator, file_prefix: str) -> None:
        estimator.net.save_parameters(self._path(f"{file_prefix}.params"))
        estimator.trainer.save_states(self._path(f"{file_prefix}.states"))

    def _latest_checkpoint(self) -> tuple[int, int] | None:
        """The epoch and batch of the last one that has both of its files."""
        pattern = re.compile(rf"({re.escape(self.model_prefix)}-epoch(\d+)batch(\d+))\.params")
        names = set(os.listdir(self.model_dir))
        matches = filter(None, map(pattern.fullmatch, names))
        whole = [(int(m[2]), int(m[3])) for m in matches if f"{m[1]}.states" in names]
        return max(whole, default=None)

    def _resume_from_checkpoint(self, estimator: Estimator) -> None:
        by_batches = estimator.max_batch is not None
        unit, other = ("batches", "epoch_period") if by_batches else ("epochs", "batch_period")
        if getattr(self, other):
            raise AssertionError(f"to resume a training that counts {unit}, pass {other}=None")
        latest = self._latest_checkpoint()
        if latest is None:
            estimator.logger.info(f"CheckpointHandler: {self.model_dir} has nothing to resume from")
            return
        epoch, batch = self.trained_epoch, self.trained_batch = latest
        # B counts from 0 at the end of a batch, but is the number done at the end of an epoch.
        self._earlier_epochs, self._earlier_batches = epoch + 1, batch + by_batches
        done = self._earlier_batches if by_batches else self._earlier_epochs
        remaining = (estimator.max_batch or estimator.max_epoch or 0) - done
        path = self._path(f"{self.model_prefix}-epoch{epoch}batch{batch}")
        if remaining < 1:
            raise ValueError(
                f"{path} has already been trained for {done} {unit}: ask for more, or start "
                "again with resume_from_checkpoint=False"
            )
        estimator.net.load_parameters(f"{path}.params", ctx=estimator.context)
        estimator.trainer.load_states(f"{path}.states")
        setattr(estimator, "max_batch" if by_batches else "max_epoch", remaining)
        estimator.logger.info(f"CheckpointHandler: resumed from {path}; {remaining} {unit} remain")
