"""The training loop."""

from __future__ import annotations

import copy
import logging
import string
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from .... import metric
from ....context import Context, cpu, gpu, num_gpus
from ....metric import EvalMetric
from ...block import Block
from ...data import DataLoader
from ...loss import Loss
from ...parameter import Parameter, _Contexts, _Init
from ...trainer import Trainer
from ._events import (
    BatchBegin,
    BatchEnd,
    EpochBegin,
    EpochEnd,
    TrainBegin,
    TrainEnd,
    _check_event_handlers,
    _Handlers,
)
from .batch_processor import BatchProcessor
from .event_handler import (
    CheckpointHandler,
    EarlyStoppingHandler,
    GradientUpdateHandler,
    LoggingHandler,
    MetricHandler,
    StoppingHandler,
    ValidationHandler,
)
from .utils import _check_metrics, _Metrics, _suggest_metric_for_loss

__all__ = ["Estimator"]

_DEFAULT_RATE = 0.001


def _loss_name(loss: Loss) -> str:
    return loss.name.rstrip(string.digits)


def _name_for_stage(metrics: Sequence[EvalMetric], stage: str) -> None:
    for each in metrics:
        each.name = f"{stage} {each.name.removeprefix(f'{stage} ')}"


def _is_placed(param: Parameter) -> bool:
    return param._data is not None or bool(param._deferred_init)


def _check_loader(data: Any, argument: str) -> None:
    if not isinstance(data, DataLoader):
        raise ValueError(f"{argument} must be a gluon.data.DataLoader, not {type(data).__name__}")


def _held_metrics(handler: Any) -> list[EvalMetric]:
    values = (
        each if isinstance(each, (list, tuple)) else [each] for each in vars(handler).values()
    )
    return _check_metrics(
        [item for each in values for item in each if isinstance(item, EvalMetric)]
    )


class Estimator:
    """Trains `net` to lower `loss`, and validates `val_net` by `val_loss`, by default the same.

    Without `train_metrics`, it follows the loss, and for a softmax loss the accuracy; without
    `val_metrics`, copies of those. Their names get "training" or "validation" in front. Parameters
    that are not initialized get `initializer`. The default `trainer` is plain SGD, and the default
    `context` is the network's, or else the first GPU, or else the CPU.
    """

    logger: logging.Logger = logging.getLogger(__name__)  # Each instance replaces it.

    def __init__(
        self,
        net: Block,
        loss: Loss,
        train_metrics: _Metrics = None,
        val_metrics: _Metrics = None,
        initializer: _Init = None,
        trainer: Trainer | None = None,
        context: _Contexts = None,
        val_net: Block | None = None,
        val_loss: Loss | None = None,
        batch_processor: BatchProcessor | None = None,
    ) -> None:
        self.net, self.val_net = net, net if val_net is None else val_net
        self.loss = self._check_loss(loss)
        self.val_loss = self.loss if val_loss is None else self._check_loss(val_loss)
        self._choose_metrics(_check_metrics(train_metrics), _check_metrics(val_metrics))
        self.batch_processor = self._check_batch_processor(batch_processor)
        self.context = self._check_context(context)
        self._initialize(initializer)
        self.trainer = self._check_trainer(trainer)
        # Its own, so that the handlers added to it go away with the estimator.
        self.logger = logging.Logger("Estimator", logging.INFO)
        self.logger.addHandler(logging.StreamHandler(sys.stdout))
        self.max_epoch: int | None = None
        self.max_batch: int | None = None
        self.batch_axis = 0

    @property
    def train_metrics(self) -> list[EvalMetric]:
        """The metrics of the current epoch of training."""
        return self._train_metrics

    @property
    def val_metrics(self) -> list[EvalMetric]:
        """The metrics of the last validation."""
        return self._val_metrics

    def _check_loss(self, loss: Any) -> Loss:
        if not isinstance(loss, Loss):
            raise ValueError(f"a loss must be a gluon.loss.Loss, not {loss!r}")
        return loss

    def _choose_metrics(self, training: list[EvalMetric], validation: list[EvalMetric]) -> None:
        defaulted = not training
        if defaulted:
            suggested = _check_metrics(_suggest_metric_for_loss(self.loss))
            training = [*suggested, metric.Loss(_loss_name(self.loss))]
        if not validation:
            validation = [copy.deepcopy(each) for each in training]
            for each in validation:
                each.name = each.name.removeprefix("training ")
            if defaulted:
                validation[-1].name = _loss_name(self.val_loss)
        _name_for_stage(training, "training")
        _name_for_stage(validation, "validation")
        self._train_metrics, self._val_metrics = training, validation

    def _check_batch_processor(self, batch_processor: Any) -> Any:
        chosen = BatchProcessor() if batch_processor is None else batch_processor
        for method in ("fit_batch", "evaluate_batch"):
            if not callable(getattr(chosen, method, None)):
                raise ValueError(f"batch_processor={chosen!r} has no method {method}")
        return chosen

    def _check_context(self, context: Any) -> list[Context]:
        if not context:
            placed = next(filter(_is_placed, self.net.collect_params().values()), None)
            return list(placed.list_ctx()) if placed else [gpu(0) if num_gpus() else cpu()]
        contexts = list(context) if isinstance(context, (list, tuple)) else [context]
        for each in contexts:
            if not isinstance(each, Context):
                raise ValueError(f"context must be a Context or a list of them, not {context!r}")
            if each.device_type == "gpu" and each.device_id >= num_gpus():
                raise AssertionError(f"there is no {each}: this machine has {num_gpus()} GPUs")
        return contexts

    def _initialize(self, initializer: _Init) -> None:
        missing = [param for param in self.net.collect_params().values() if not _is_placed(param)]
        for param in missing:
            param.initialize(ctx=self.context, default_init=initializer)
        if initializer is not None and not missing:
            warnings.warn("Network already fully initialized: initializer is unused", stacklevel=3)

    def _check_trainer(self, trainer: Any) -> Trainer:
        if trainer is None:
            warnings.warn(f"No trainer specified: using SGD at rate {_DEFAULT_RATE}", stacklevel=3)
            return Trainer(self.net.collect_params(), "sgd", {"learning_rate": _DEFAULT_RATE})
        if not isinstance(trainer, Trainer):
            raise ValueError(f"trainer must be a gluon.Trainer, not {trainer!r}")
        return trainer

    def _get_data_and_label(self, batch: Any, ctx: Sequence[Context], batch_axis: int = 0) -> Any:
        return BatchProcessor()._get_data_and_label(batch, ctx, batch_axis)

    def evaluate(
        self, val_data: DataLoader, batch_axis: int = 0, event_handlers: _Handlers = None
    ) -> None:
        """Pass once over `val_data`, and leave the results in `val_metrics`."""
        _check_loader(val_data, "val_data")
        for each in self.val_metrics:
            each.reset()
        handlers = self._prepare_default_validation_handlers(event_handlers)
        self._run_epoch(val_data, self.batch_processor.evaluate_batch, batch_axis, handlers)

    def fit(
        self,
        train_data: DataLoader,
        val_data: DataLoader | None = None,
        epochs: int | None = None,
        event_handlers: _Handlers = None,
        batches: int | None = None,
        batch_axis: int = 0,
    ) -> None:
        """Train for a number of either `epochs` or `batches`, validating after each epoch.

        Handlers that update the weights and the metrics, validate and log are added, unless
        `event_handlers` has one of their kind.
        """
        _check_loader(train_data, "train_data")
        if bool(epochs) == bool(batches) or (epochs or batches or 0) < 0:
            raise ValueError(
                f"exactly one of epochs={epochs} and batches={batches} must be above 0"
            )
        self.max_epoch, self.max_batch = epochs or None, batches or None
        self.batch_axis = batch_axis
        handlers = self._prepare_default_handlers(val_data, event_handlers)
        train_begin, *_, train_end = self._categorize_handlers(handlers)
        for handler in train_begin:
            handler.train_begin(self)
        finished = False
        while not finished:
            count, finished = self._run_epoch(
                train_data, self.batch_processor.fit_batch, batch_axis, handlers
            )
            if count == 0:
                raise ValueError("train_data has no batches")
        for handler in train_end:
            handler.train_end(self)

    def _run_epoch(
        self, data: DataLoader, process: Callable[..., Any], batch_axis: int, handlers: list[Any]
    ) -> tuple[int, bool]:
        """Returns the number of batches, and whether a handler wants the training to end."""
        _, epoch_begin, batch_begin, batch_end, epoch_end, _ = self._categorize_handlers(handlers)
        for handler in epoch_begin:
            handler.epoch_begin(self)
        count = 0
        for batch in data:
            count += 1
            for handler in batch_begin:
                handler.batch_begin(self, batch=batch)
            _, label, pred, loss = process(self, batch, batch_axis)
            results = {"batch": batch, "pred": pred, "label": label, "loss": loss}
            stops = [handler.batch_end(self, **results) for handler in batch_end]
            if any(stops):
                break
        stops = [handler.epoch_end(self) for handler in epoch_end]
        return count, any(stops)

    def _prepare_default_handlers(self, val_data: Any, event_handlers: _Handlers) -> list[Any]:
        given = _check_event_handlers(event_handlers)
        defaults: list[Any] = [
            GradientUpdateHandler(),
            MetricHandler(self.train_metrics),
            LoggingHandler(metrics=self.train_metrics),
        ]
        if val_data is not None:
            if not any(isinstance(each, ValidationHandler) for each in given):
                _check_loader(val_data, "val_data")
            defaults.append(ValidationHandler(val_data, self.evaluate))
        # It comes after the given ones, since resuming lowers the limits that it reads.
        return self._with_defaults([*given, StoppingHandler()], defaults)

    def _prepare_default_validation_handlers(self, event_handlers: _Handlers) -> list[Any]:
        defaults = [MetricHandler(self.val_metrics), LoggingHandler(metrics=self.val_metrics)]
        return self._with_defaults(_check_event_handlers(event_handlers), defaults)

    def _with_defaults(self, given: list[Any], defaults: list[Any]) -> list[Any]:
        added = [new for new in defaults if not any(isinstance(old, type(new)) for old in given)]
        handlers = given + added
        self._check_metrics_are_updated(handlers)
        return sorted(handlers, key=lambda handler: getattr(handler, "priority", 0))

    def _check_metrics_are_updated(self, handlers: list[Any]) -> None:
        kinds = (CheckpointHandler, EarlyStoppingHandler, LoggingHandler)
        readers = [each for each in handlers if type(each) in kinds]
        others = (each for each in handlers if each not in readers)
        updated = [*self.train_metrics, *self.val_metrics]
        updated += [held for each in others for held in _held_metrics(each)]
        for reader in readers:
            for held in _held_metrics(reader):
                if held not in updated:
                    raise ValueError(
                        f"a {type(reader).__name__} reads '{held.name}', which nothing updates: "
                        "take it from the estimator's train_metrics or val_metrics"
                    )

    def _categorize_handlers(self, event_handlers: Sequence[Any]) -> tuple[list[Any], ...]:
        """The handlers of each event, in the order that the events happen."""
        events = (TrainBegin, EpochBegin, BatchBegin, BatchEnd, EpochEnd, TrainEnd)
        return tuple([each for each in event_handlers if isinstance(each, on)] for on in events)
