"""The interface of a module, and the loops that are written against it."""

from __future__ import annotations

import logging
import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np

from .. import metric, ndarray
from ..base import FilePath
from ..initializer import Uniform
from ..io import DataBatch, DataDesc
from ..io._batch import describe
from ..model import BatchEndParam, _read_params, _write_params
from ..ndarray import NDArray
from ..symbol import Symbol

__all__ = ["BaseModule"]

Values = Mapping[str, NDArray] | None

DEFAULT_INITIALIZER = Uniform(0.01)
DEFAULT_OPTIMIZER_PARAMS = (("learning_rate", 0.01),)


def _as_list(items: Any) -> list[Any]:
    if items is None:
        return []
    return list(items) if isinstance(items, list | tuple) else [items]


def _complain(message: str, throw: bool) -> None:
    if throw:
        raise ValueError(message)
    warnings.warn(message, stacklevel=4)


def _check_input_names(symbol: Symbol, names: Sequence[str], typename: str, throw: bool) -> None:
    arguments = symbol.list_arguments()
    if unknown := [name for name in names if name not in arguments]:
        weights = ("_weight", "_bias", "_gamma", "_beta")
        others = [name for name in arguments if not name.endswith(weights)]
        _complain(
            f"{typename}_names has {unknown}, but the symbol has no such arguments; "
            f"apart from weights, it has {others}",
            throw,
        )


def _described(names: Sequence[str], shapes: Any, role: str, throw: bool) -> list[DataDesc]:
    descs = [describe(each) for each in shapes or ()]
    for desc in descs:
        if not isinstance(desc.shape, list | tuple):
            raise TypeError(f"{desc.name}'s shape must be a tuple, not {type(desc.shape).__name__}")
    given = [desc.name for desc in descs]
    if sorted(given) != sorted(names):
        _complain(f"{role}_shapes describes {given}, but {role}_names is {list(names)}", throw)
    return [DataDesc(each.name, tuple(each.shape), each.dtype, each.layout) for each in descs]


def _parse_data_desc(
    data_names: Sequence[str], label_names: Sequence[str], data_shapes: Any, label_shapes: Any
) -> tuple[list[DataDesc], list[DataDesc] | None]:
    data = _described(data_names, data_shapes, "data", throw=True)
    return data, _described(label_names, label_shapes, "label", throw=False) or None


class BaseModule:
    """Base class. `fit`, `score` and `predict` use only methods that a subclass can define.

    A module is bound to shapes, then given parameters and, for training, an optimizer. The flags
    `binded`, `params_initialized` and `optimizer_initialized` say how far it has come.
    """

    def __init__(self, logger: Any = logging) -> None:
        self.logger = logger
        self.binded = self.params_initialized = self.optimizer_initialized = False
        self.for_training = self.inputs_need_grad = False
        self._symbol: Any = None

    def _require(self, params: bool = False, optimizer: bool = False) -> None:
        """The module must be bound, and have what else is asked for."""
        if not self.binded:
            raise AssertionError("the module is not bound: call bind first")
        if (params or optimizer) and not self.params_initialized:
            raise AssertionError("the module has no parameters: call init_params or set_params")
        if optimizer and not self.optimizer_initialized:
            raise AssertionError("the module has no optimizer: call init_optimizer first")

    def _require_input_grads(self) -> None:
        self._require(params=True)
        if not self.inputs_need_grad:
            raise AssertionError("the inputs have no gradients: bind with inputs_need_grad=True")

    def _keeps_binding(self, force_rebind: bool) -> bool:
        keeps = self.binded and not force_rebind
        if keeps:
            self.logger.warning("The module stays bound as it is; force_rebind=True changes that")
        return keeps

    def _keeps_params(self, force_init: bool) -> bool:
        keeps = self.params_initialized and not force_init
        if keeps:
            warnings.warn("the module keeps its parameters without force_init=True", stacklevel=3)
        return keeps

    def _keeps_optimizer(self, force_init: bool) -> bool:
        keeps = self.optimizer_initialized and not force_init
        if keeps:
            self.logger.warning("The module keeps its optimizer; force_init=True replaces it")
        return keeps

    def _undefined(self, method: str) -> NotImplementedError:
        return NotImplementedError(f"{type(self).__name__} does not define {method}")

    def forward_backward(self, data_batch: Any) -> None:
        """A forward pass in training mode, and its backward pass."""
        self.forward(data_batch, is_train=True)
        self.backward()

    def _score_batch(self, eval_metric: Any, batch: Any) -> None:
        if isinstance(batch, list):
            self.update_metric(eval_metric, [part.label for part in batch], pre_sliced=True)
        else:
            self.update_metric(eval_metric, batch.label)

    def _evaluate(
        self, batches: Any, limit: int | None, reset: bool, sparse_row_id_fn: Any
    ) -> Iterator[Any]:
        """Yields each batch after its forward pass."""
        self._require(params=True)
        if reset:
            batches.reset()
        for batch in islice(batches, None if limit is None or limit < 0 else int(limit)):
            self.prepare(batch, sparse_row_id_fn=sparse_row_id_fn)
            self.forward(batch, is_train=False)
            yield batch

    def score(
        self,
        eval_data: Any,
        eval_metric: Any,
        num_batch: int | None = None,
        batch_end_callback: Any = None,
        score_end_callback: Any = None,
        reset: bool = True,
        epoch: int = 0,
        sparse_row_id_fn: Any = None,
    ) -> list[tuple[str, Any]]:
        """The metric's (name, score) pairs over an iterator's batches, padding included."""
        eval_metric = metric.create(eval_metric)
        eval_metric.reset()
        nbatch = -1
        batches = self._evaluate(eval_data, num_batch, reset, sparse_row_id_fn)
        for nbatch, eval_batch in enumerate(batches):
            self._score_batch(eval_metric, eval_batch)
            for callback in _as_list(batch_end_callback):
                callback(BatchEndParam(epoch, nbatch, eval_metric, locals()))
        for callback in _as_list(score_end_callback):
            callback(BatchEndParam(epoch, nbatch + 1, eval_metric, locals()))
        return eval_metric.get_name_value()

    def iter_predict(
        self,
        eval_data: Any,
        num_batch: int | None = None,
        reset: bool = True,
        sparse_row_id_fn: Any = None,
    ) -> Iterator[tuple[list[NDArray], int, Any]]:
        """Yields (copies of the outputs without the padding, the batch's number, the batch)."""
        batches = self._evaluate(eval_data, num_batch, reset, sparse_row_id_fn)
        for nbatch, batch in enumerate(batches):
            pad = getattr(batch, "pad", None)
            outputs = [each[: len(each) - pad] if pad else each for each in self.get_outputs()]
            yield [each.copy() for each in outputs], nbatch, batch

    def predict(
        self,
        eval_data: Any,
        num_batch: int | None = None,
        merge_batches: bool = True,
        reset: bool = True,
        always_output_list: bool = False,
        sparse_row_id_fn: Any = None,
    ) -> Any:
        """The outputs for an iterator's batches, or the first output for one array.

        With `merge_batches` each output is one array, and a sole one is not in a list unless
        `always_output_list` is set. Otherwise there is a list of outputs for each batch.
        """
        if isinstance(eval_data, NDArray | np.ndarray):
            self.forward(DataBatch([eval_data]), is_train=False)
            outputs = [each.copy() for each in self.get_outputs()]
            return outputs if always_output_list else outputs[0]
        if not hasattr(eval_data, "__iter__") or isinstance(eval_data, list | tuple):
            raise ValueError(
                f"predict takes an array or a DataIter, not {type(eval_data).__name__}"
            )
        results = self.iter_predict(eval_data, num_batch, reset, sparse_row_id_fn)
        by_batch = [outputs for outputs, _, _ in results]
        if not (merge_batches and by_batch):
            return by_batch
        if len({len(outputs) for outputs in by_batch}) > 1:
            raise AssertionError("the batches have different outputs: pass merge_batches=False")
        merged = [ndarray.concat(*parts, dim=0) for parts in zip(*by_batch, strict=True)]
        return merged if always_output_list or len(merged) > 1 else merged[0]

    def fit(
        self,
        train_data: Any,
        eval_data: Any = None,
        eval_metric: Any = "acc",
        epoch_end_callback: Any = None,
        batch_end_callback: Any = None,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = DEFAULT_OPTIMIZER_PARAMS,
        eval_end_callback: Any = None,
        eval_batch_end_callback: Any = None,
        initializer: Any = DEFAULT_INITIALIZER,
        arg_params: Values = None,
        aux_params: Values = None,
        allow_missing: bool = False,
        force_rebind: bool = False,
        force_init: bool = False,
        begin_epoch: int = 0,
        num_epoch: int | None = None,
        validation_metric: Any = None,
        monitor: Any = None,
        sparse_row_id_fn: Any = None,
    ) -> None:
        """Binds and initializes what is not yet, and trains from `begin_epoch` up to `num_epoch`.

        Each callback may be a list. `epoch_end_callback` gets the epoch, the symbol, the arguments
        and the auxiliary states; the others get a `BatchEndParam`.
        """
        if num_epoch is None:
            raise AssertionError("fit needs num_epoch")
        self.bind(
            data_shapes=train_data.provide_data,
            label_shapes=train_data.provide_label,
            for_training=True,
            force_rebind=force_rebind,
        )
        if monitor is not None:
            self.install_monitor(monitor)
        self.init_params(
            initializer=initializer,
            arg_params=arg_params,
            aux_params=aux_params,
            allow_missing=allow_missing,
            force_init=force_init,
        )
        self.init_optimizer(kvstore=kvstore, optimizer=optimizer, optimizer_params=optimizer_params)
        eval_metric = metric.create(eval_metric)

        # Callbacks look up this function's variables by name.
        for epoch in range(begin_epoch, num_epoch):
            tic = time.time()
            eval_metric.reset()
            self._start_epoch(epoch, train_data)
            data_iter = iter(train_data)
            next_data_batch, nbatch = next(data_iter, None), 0
            if next_data_batch is None:
                raise ValueError(f"train_data has no batch for epoch {epoch}; was it reset?")
            while (data_batch := next_data_batch) is not None:
                self.prepare(data_batch, sparse_row_id_fn=sparse_row_id_fn)
                if monitor is not None:
                    monitor.tic()
                self.forward_backward(data_batch)
                self.update()
                self._score_batch(eval_metric, data_batch)
                if monitor is not None:
                    monitor.toc_print()
                # Only now, since an iterator may reuse the arrays of its last batch.
                next_data_batch = next(data_iter, None)
                if next_data_batch is None:
                    scores = eval_metric.get_global_name_value()  # Before a callback resets it.
                for callback in _as_list(batch_end_callback):
                    callback(BatchEndParam(epoch, nbatch, eval_metric, locals()))
                nbatch += 1
            for score in scores:
                self.logger.info("Epoch[%d] Train-%s=%f", epoch, *score)
            self.logger.info("Epoch[%d] Time cost=%.3f", epoch, time.time() - tic)

            arg_params, aux_params = self.get_params()
            self.set_params(arg_params, aux_params)  # Gives all devices the mean auxiliary states.
            for callback in _as_list(epoch_end_callback):
                callback(epoch, self.symbol, arg_params, aux_params)
            if eval_data is not None:
                for score in self.score(
                    eval_data,
                    eval_metric if validation_metric is None else validation_metric,
                    batch_end_callback=eval_batch_end_callback,
                    score_end_callback=eval_end_callback,
                    epoch=epoch,
                ):
                    self.logger.info("Epoch[%d] Validation-%s=%f", epoch, *score)
            train_data.reset()

    def _start_epoch(self, epoch: int, train_data: Any) -> None:
        """Lets a subclass act before `fit` takes the epoch's first batch."""

    @property
    def symbol(self) -> Any:
        """The symbol in use, or None for a module that has none."""
        return self._symbol

    @property
    def data_names(self) -> Any:
        """The names of the data inputs."""
        raise self._undefined("data_names")

    @property
    def output_names(self) -> Any:
        """The names of the outputs."""
        raise self._undefined("output_names")

    @property
    def data_shapes(self) -> Any:
        """The descriptions of the data inputs, as they are bound."""
        raise self._undefined("data_shapes")

    @property
    def label_shapes(self) -> Any:
        """The descriptions of the labels, or None if the module is bound without any."""
        raise self._undefined("label_shapes")

    @property
    def output_shapes(self) -> Any:
        """The (name, shape) pair of each output."""
        raise self._undefined("output_shapes")

    def bind(
        self,
        data_shapes: Any,
        label_shapes: Any = None,
        for_training: bool = True,
        inputs_need_grad: bool = False,
        force_rebind: bool = False,
        shared_module: Any = None,
        grad_req: Any = "write",
    ) -> None:
        """Allocates arrays for inputs that are described by `DataDesc`s or (name, shape) pairs.

        With `shared_module`, the parameters and their gradients are that module's own arrays.
        """
        raise self._undefined("bind")

    def get_params(self) -> tuple[Any, Any]:
        """The arguments and the auxiliary states by name, on the CPU."""
        raise self._undefined("get_params")

    def init_params(
        self,
        initializer: Any = DEFAULT_INITIALIZER,
        arg_params: Values = None,
        aux_params: Values = None,
        allow_missing: bool = False,
        force_init: bool = False,
        allow_extra: bool = False,
    ) -> None:
        """Takes the parameters from the dicts that are given, and else from `initializer`.

        A dict must be complete, unless `allow_missing` is set. Other names in it are passed over.
        """
        raise self._undefined("init_params")

    def set_params(
        self,
        arg_params: Values,
        aux_params: Values,
        allow_missing: bool = False,
        force_init: bool = True,
        allow_extra: bool = False,
    ) -> None:
        """`init_params` without an initializer."""
        self.init_params(
            initializer=None,
            arg_params=arg_params,
            aux_params=aux_params,
            allow_missing=allow_missing,
            force_init=force_init,
            allow_extra=allow_extra,
        )

    def save_params(self, fname: FilePath) -> None:
        """Writes the parameters in the format of a checkpoint's `.params` file."""
        _write_params(fname, *self.get_params())

    def load_params(self, fname: FilePath) -> None:
        """Takes all parameters from a checkpoint's `.params` file."""
        self.set_params(*_read_params(fname))

    def get_states(self, merge_multi_context: bool = True) -> list[Any]:
        """The inputs named in `state_names`, which last from batch to batch; as `get_outputs`."""
        self._require(params=True)
        return []

    def set_states(self, states: Any = None, value: Any = None) -> None:
        """Sets the states to arrays in either form of `get_states`, or all to one number."""
        self._require(params=True)
        if states or value:
            raise AssertionError(f"a {type(self).__name__} has no states")

    def install_monitor(self, mon: Any) -> None:
        """Has a `mx.monitor.Monitor` watch the executors."""
        raise NotImplementedError(f"{type(self).__name__} has no executors to monitor")

    def prepare(self, data_batch: Any, sparse_row_id_fn: Any = None) -> None:
        """Gets ready for a batch. The loops call this before each forward pass."""
        if sparse_row_id_fn is not None:
            warnings.warn("sparse_row_id_fn is not called: all rows are at hand", stacklevel=2)

    def init_optimizer(
        self,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = DEFAULT_OPTIMIZER_PARAMS,
        force_init: bool = False,
    ) -> None:
        """Takes an optimizer, or makes one by name, by default with `rescale_grad` 1 / batch size.

        `kvstore`, a store or its name, sums the devices' gradients. With None they are not summed.
        """
        raise self._undefined("init_optimizer")

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        """Computes the outputs, by default in training mode if the module is bound for training."""
        raise self._undefined("forward")

    def backward(self, out_grads: Any = None) -> None:
        """Computes the gradients of the last forward pass."""
        raise self._undefined("backward")

    def update(self) -> None:
        """Applies the optimizer to the last gradients."""
        raise self._undefined("update")

    def get_outputs(self, merge_multi_context: bool = True) -> list[Any]:
        """An array for each output, or unmerged a list with each device's part.

        The next forward pass may overwrite them.
        """
        raise self._undefined("get_outputs")

    def get_input_grads(self, merge_multi_context: bool = True) -> list[Any]:
        """The data's gradients, in the form of `get_outputs`."""
        raise self._undefined("get_input_grads")

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        """Scores the last outputs. With `pre_sliced`, `labels` has a list for each device."""
        raise self._undefined("update_metric")
