"""`mx.model.FeedForward`, the interface that came before modules, on top of them."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from . import metric
from .base import FilePath
from .callback import LogValidationMetricsCallback
from .context import cpu
from .io import NDArrayIter, ResizeIter
from .model import BatchEndParam, load_checkpoint, save_checkpoint
from .module import BucketingModule, Module
from .module.base_module import DEFAULT_INITIALIZER, _as_list
from .ndarray import NDArray
from .symbol import Symbol

_LOG_VALIDATION = LogValidationMetricsCallback()
_WEIGHTS = ("weight", "bias", "gamma", "beta", "parameters")  # How their names end.


def _counting_from_one(callback: Callable[..., Any]) -> Callable[[BatchEndParam], Any]:
    return lambda param: callback(param._replace(nbatch=param.nbatch + 1))


def _sole_or_all(arrays: list[Any]) -> Any:
    return arrays[0] if len(arrays) == 1 else arrays


class FeedForward:
    """A symbol, or a function from bucket keys to symbols, with parameters and training settings.

    `kwargs` go to the optimizer. Arrays are cut into batches of `numpy_batch_size`, and an epoch
    has `epoch_size` batches if that is given. Deprecated: use `mx.mod.Module`.
    """

    __module__ = "mxnet.model"

    def __init__(
        self,
        symbol: Any,
        ctx: Any = None,
        num_epoch: int | None = None,
        epoch_size: int | None = None,
        optimizer: Any = "sgd",
        initializer: Any = DEFAULT_INITIALIZER,
        numpy_batch_size: int = 128,
        arg_params: Any = None,
        aux_params: Any = None,
        allow_extra_params: bool = False,
        begin_epoch: int = 0,
        **kwargs: Any,
    ) -> None:
        warnings.warn("use mx.mod.Module in place of FeedForward", DeprecationWarning, stacklevel=2)
        self.symbol: Any = symbol if isinstance(symbol, Symbol) else None
        self.sym_gen: Any = None if isinstance(symbol, Symbol) else symbol
        self.ctx = _as_list(ctx) or [cpu()]
        self.begin_epoch, self.num_epoch, self.epoch_size = begin_epoch, num_epoch, epoch_size
        self.optimizer, self.kwargs, self.initializer = optimizer, kwargs, initializer
        self.numpy_batch_size = numpy_batch_size
        self.arg_params, self.aux_params = arg_params, aux_params
        self.allow_extra_params = allow_extra_params

    def _batches(self, data: Any, labels: Any = None, training: bool = False) -> Any:
        if not isinstance(data, np.ndarray | NDArray):
            if not hasattr(data, "provide_data"):
                raise TypeError(f"X must be an array or a DataIter, not {type(data).__name__}")
            return data
        if labels is None:
            if training:
                raise ValueError("training on an array needs the labels y")
            labels = np.zeros(len(data))
        if len(labels) != len(data):
            raise ValueError(f"X has {len(data)} samples, but y has {len(labels)}")
        if labels.shape[1:] == (1,):
            labels = labels.reshape(-1)
        size = min(len(data), self.numpy_batch_size)
        return NDArrayIter(data, labels, size, training, "roll_over" if training else "pad")

    def _module(self, batches: Any, labels: Any, **settings: Any) -> Any:
        data_names = [name for name, _ in batches.provide_data]
        label_names = [name for name, _ in labels or ()]

        if self.sym_gen is None:
            return Module(self.symbol, data_names, label_names, **settings)

        def with_names(key: Any) -> tuple[Symbol, list[str], list[str]]:
            symbol = self.sym_gen(key)
            implied = [name for name in symbol.list_arguments() if name.endswith("label")]
            return symbol, data_names, label_names or implied

        module = BucketingModule(with_names, batches.default_bucket_key, **settings)
        self.symbol = module.symbol
        return module

    def _unfed(self, fed: Any) -> list[str]:
        """The inputs that prediction leaves at 0: the labels, and others that are no weights."""
        given = {*dict(fed), *(self.arg_params or ())}
        rest = [name for name in self.symbol.list_arguments() if name not in given]
        labels = [name for name in rest if name.endswith("label")]
        if self.arg_params is None:  # An untrained model's other inputs may all be weights.
            return labels
        others = [name for name in rest if name not in labels and not name.endswith(_WEIGHTS)]
        if others:
            warnings.warn(f"no values are given for {others}, so they are 0", stacklevel=4)
        return labels + others

    def _predictor(self, batches: Any) -> Any:
        labels, unfed = batches.provide_label or [], []
        if self.sym_gen is None:
            # Labels that the symbol does not take, such as those made up for an array, stay out.
            labels = labels if dict(labels).keys() <= set(self.symbol.list_inputs()) else []
            unfed = self._unfed([*batches.provide_data, *labels])
        module = self._module(batches, labels, context=self.ctx[0], state_names=unfed)
        given = {**(self.arg_params or {}), **(self.aux_params or {})}
        if not self.allow_extra_params and (extra := given.keys() - set(self.symbol.list_inputs())):
            raise ValueError(f"the symbol has no {sorted(extra)}; allow_extra_params skips them")
        module.bind(batches.provide_data, labels or None, for_training=False)
        module.set_params(self.arg_params, self.aux_params)
        return module

    def fit(
        self,
        X: Any,
        y: Any = None,
        eval_data: Any = None,
        eval_metric: Any = "acc",
        epoch_end_callback: Any = None,
        batch_end_callback: Any = None,
        kvstore: Any = "local",
        logger: Any = None,
        work_load_list: Any = None,
        monitor: Any = None,
        eval_end_callback: Any = _LOG_VALIDATION,
        eval_batch_end_callback: Any = None,
    ) -> None:
        """Trains on an iterator, or on arrays. `eval_data` is an iterator or a pair of arrays."""
        batches = self._batches(X, y, training=True)
        batches.reset()
        if self.epoch_size is not None:
            batches = ResizeIter(batches, self.epoch_size, reset_internal=False)
        if isinstance(eval_data, list | tuple):
            data, labels = eval_data
            eval_data = self._batches(np.asarray(data), np.asarray(labels))
        logger = logger or logging
        logger.info("Start training with %s", self.ctx)
        module = self._module(
            batches,
            batches.provide_label,
            logger=logger,
            context=self.ctx,
            work_load_list=work_load_list,
        )
        eval_metric = metric.create(eval_metric)

        def keep(epoch: int, symbol: Symbol, arg_params: Any, aux_params: Any) -> None:
            self.arg_params, self.aux_params = arg_params, aux_params
            for callback in _as_list(epoch_end_callback):
                callback(epoch, self.symbol, arg_params, aux_params)
            if eval_data is not None:  # Here, so that only `eval_end_callback` logs the scores.
                callbacks = eval_batch_end_callback, eval_end_callback
                module.score(eval_data, eval_metric, None, *callbacks, epoch=epoch)

        module.fit(
            batches,
            eval_metric=eval_metric,
            epoch_end_callback=keep,
            batch_end_callback=[_counting_from_one(each) for each in _as_list(batch_end_callback)],
            kvstore=kvstore,
            optimizer=self.optimizer,
            optimizer_params=self.kwargs,
            initializer=self.initializer,
            arg_params=self.arg_params,
            aux_params=self.aux_params,
            allow_missing=True,
            begin_epoch=self.begin_epoch,
            num_epoch=self.num_epoch,
            monitor=monitor,
        )
        self.arg_params, self.aux_params = module.get_params()

    def predict(
        self, X: Any, num_batch: int | None = None, return_data: bool = False, reset: bool = True
    ) -> Any:
        """The outputs as NumPy arrays; with `return_data`, (outputs, data, labels)."""
        batches = self._batches(X)
        module = self._predictor(batches)
        rows: list[list[list[Any]]] = []
        for outputs, _, batch in module.iter_predict(batches, num_batch, reset):
            rows.append([[each.asnumpy() for each in outputs]])
            for arrays in (batch.data, batch.label or ()) if return_data else ():
                rows[-1].append([each.asnumpy()[: len(each) - (batch.pad or 0)] for each in arrays])
        if not rows:
            raise ValueError("X has no batches to predict")
        merged = [
            _sole_or_all([np.concatenate(parts) for parts in zip(*role, strict=True)])
            for role in zip(*rows, strict=True)
        ]
        return tuple(merged) if return_data else merged[0]

    def score(
        self,
        X: Any,
        eval_metric: Any = "acc",
        num_batch: int | None = None,
        batch_end_callback: Any = None,
        reset: bool = True,
    ) -> Any:
        """The metric's value over an iterator's batches."""
        batches, eval_metric = self._batches(X), metric.create(eval_metric)
        module = self._predictor(batches)
        module.score(batches, eval_metric, num_batch, batch_end_callback, reset=reset)
        return eval_metric.get()[1]

    def save(
        self, prefix: FilePath, epoch: int | None = None, remove_amp_cast: bool = True
    ) -> None:
        """Writes a checkpoint, by default for `num_epoch`."""
        epoch = self.num_epoch if epoch is None else epoch
        if epoch is None or self.arg_params is None:
            raise AssertionError("save needs an epoch, and parameters")
        save_checkpoint(
            prefix, epoch, self.symbol, self.arg_params, self.aux_params or {}, remove_amp_cast
        )

    @staticmethod
    def load(prefix: FilePath, epoch: int, ctx: Any = None, **kwargs: Any) -> FeedForward:
        """A model from a checkpoint, whose training goes on from `epoch`."""
        symbol, args, states = load_checkpoint(prefix, epoch)
        return FeedForward(
            symbol, ctx, arg_params=args, aux_params=states, begin_epoch=epoch, **kwargs
        )

    @staticmethod
    def create(
        symbol: Any,
        X: Any,
        y: Any = None,
        ctx: Any = None,
        num_epoch: int | None = None,
        epoch_size: int | None = None,
        optimizer: Any = "sgd",
        initializer: Any = DEFAULT_INITIALIZER,
        eval_data: Any = None,
        eval_metric: Any = "acc",
        epoch_end_callback: Any = None,
        batch_end_callback: Any = None,
        kvstore: Any = "local",
        logger: Any = None,
        work_load_list: Any = None,
        eval_end_callback: Any = _LOG_VALIDATION,
        eval_batch_end_callback: Any = None,
        **kwargs: Any,
    ) -> FeedForward:
        """A new model, after `fit`."""
        model = FeedForward(symbol, ctx, num_epoch, epoch_size, optimizer, initializer, **kwargs)
        model.fit(
            X,
            y,
            eval_data,
            eval_metric,
            epoch_end_callback,
            batch_end_callback,
            kvstore,
            logger,
            work_load_list,
            eval_end_callback=eval_end_callback,
            eval_batch_end_callback=eval_batch_end_callback,
        )
        return model
