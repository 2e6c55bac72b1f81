"""The division of a batch among devices, and the executors of programs older than Module."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from . import _replicas
from .context import Context
from .executor import Executor
from .io._batch import describe
from .ndarray import NDArray
from .symbol import Symbol


def _split_input_slice(batch_size: int, work_load_list: Sequence[float]) -> list[slice]:
    """A range of samples for each device, in proportion to its load. The last takes the rest."""
    total = sum(work_load_list)
    bounds = [0]
    for load in work_load_list[:-1]:
        bounds.append(bounds[-1] + round(load * batch_size / total))
    parts = list(map(slice, bounds, [*bounds[1:], batch_size]))
    if any(part.start >= part.stop for part in parts):
        raise ValueError(
            f"a batch of {batch_size} leaves a device without samples "
            f"under the loads {list(work_load_list)}"
        )
    return parts


def _check_arguments(symbol: Symbol) -> None:
    """Raises ValueError if two arguments, or two auxiliary states, have one name."""
    for names in (symbol.list_arguments(), symbol.list_auxiliary_states()):
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise ValueError(f"the symbol has several inputs named {', '.join(repeated)}")


def _load_general(data: Sequence[NDArray], targets: Sequence[Any]) -> None:
    """Copies each array to its target: an array, or (slice of the samples, array) pairs."""
    for source, target in zip(data, targets, strict=False):
        if isinstance(target, NDArray):
            source.copyto(target)
            continue
        if len(source) != (size := target[-1][0].stop):
            raise AssertionError(f"the batch has {len(source)} samples, but {size} are bound")
        for part, array in target:
            source[part].copyto(array)


def _load_data(batch: Any, targets: Sequence[Any]) -> None:
    _load_general(batch.data, targets)


def _load_label(batch: Any, targets: Sequence[Any]) -> None:
    _load_general(batch.label or (), targets)


def _bind_exec(
    sym: Symbol,
    ctx: Context,
    input_shapes: Mapping[str, Any],
    param_names: Sequence[str],
    need_grad: bool | Collection[str] = False,
    base_exec: Executor | None = None,
    shared_data_arrays: dict[str, NDArray] | None = None,
    input_types: Mapping[str, Any] | None = None,
    logger: Any = logging,
) -> Executor:
    """Binds with the parameters of `base_exec`. `need_grad` is a flag, or names some of them."""
    wanted = param_names if need_grad is True else need_grad or ()
    return sym.simple_bind(
        ctx,
        {name: "write" if name in wanted else "null" for name in sym.list_arguments()},
        input_types,
        shared_arg_names=param_names,
        shared_exec=base_exec,
        shared_buffer=shared_data_arrays,
        **input_shapes,
    )


class DataParallelExecutorGroup:
    """An executor on each of `ctx`, for its slice of the batches that `train_data` describes."""

    def __init__(
        self,
        sym: Symbol,
        arg_names: Sequence[str],
        param_names: Sequence[str],
        ctx: Sequence[Context],
        slices: Sequence[slice],
        train_data: Any,
        shared_group: DataParallelExecutorGroup | None = None,
    ) -> None:
        _check_arguments(sym)
        data = [describe(each) for each in train_data.provide_data]
        labels = [describe(each) for each in train_data.provide_label or ()]
        self.slices = slices
        self.data_names = [each.name for each in data]
        self.label_names = [each.name for each in labels]
        self.aux_names = sym.list_auxiliary_states()
        self.param_idx = [index for index, name in enumerate(arg_names) if name in param_names]
        self.param_names = [arg_names[index] for index in self.param_idx]
        self.shared_data_arrays: list[dict[str, NDArray]] = (
            shared_group.shared_data_arrays if shared_group else [{} for _ in ctx]
        )
        self.train_execs: list[Executor] = [
            _bind_exec(
                sym,
                context,
                {each.name: (part.stop - part.start, *each.shape[1:]) for each in data + labels},
                self.param_names,
                need_grad=True,
                base_exec=shared_group.train_execs[device] if shared_group else None,
                shared_data_arrays=self.shared_data_arrays[device],
                input_types={each.name: each.dtype for each in data + labels},
            )
            for device, (context, part) in enumerate(zip(ctx, slices, strict=True))
        ]

        def collect(table: str, names: Sequence[str]) -> list[list[Any]]:
            return [[getattr(each, table)[name] for each in self.train_execs] for name in names]

        self.data_arrays, self.label_arrays = (
            [list(zip(slices, copies, strict=True)) for copies in collect("arg_dict", names)]
            for names in (self.data_names, self.label_names)
        )
        self.param_arrays = collect("arg_dict", self.param_names)
        self.grad_arrays = collect("grad_dict", self.param_names)
        self.aux_arrays = collect("aux_dict", self.aux_names)

    def load_data_batch(self, data_batch: Any) -> None:
        """Copies each device's slice of a batch into its executor."""
        _load_data(data_batch, self.data_arrays)
        _load_label(data_batch, self.label_arrays)

    def forward(self, is_train: bool = False) -> None:
        """Runs the loaded batch on every device."""
        for each in self.train_execs:
            each.forward(is_train)

    def backward(self) -> None:
        """Computes the gradients on every device."""
        for each in self.train_execs:
            each.backward()

    def update_metric(self, metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        """Scores each device's outputs. With `pre_sliced`, `labels` has a list for each."""
        for device, (each, part) in enumerate(zip(self.train_execs, self.slices, strict=True)):
            own = labels[device] if pre_sliced else [label[part] for label in labels]
            metric.update(own, each.outputs)


class DataParallelExecutorManager:
    """Runs batches on several devices. With `sym_gen`, each bucket key gets a symbol of its own."""

    def __init__(
        self,
        symbol: Symbol,
        ctx: Sequence[Context],
        train_data: Any,
        arg_names: Sequence[str],
        param_names: Sequence[str],
        aux_names: Sequence[str],
        work_load_list: Sequence[float] | None = None,
        logger: Any = None,
        sym_gen: Callable[[Any], Symbol] | None = None,
    ) -> None:
        (logger or logging).info("Start training with %s", ctx)
        loads = [1] * len(ctx) if work_load_list is None else work_load_list
        if len(loads) != len(ctx):
            raise AssertionError(f"work_load_list needs one load for each of {ctx}, not {loads}")
        self.symbol, self.ctx, self.sym_gen = symbol, ctx, sym_gen
        self.arg_names, self.param_names, self.aux_names = arg_names, param_names, aux_names
        self.slices = _split_input_slice(train_data.batch_size, loads)
        self.execgrp = self._bind(symbol, train_data, None)
        self.curr_execgrp: DataParallelExecutorGroup | None = None
        if sym_gen is not None:
            self.execgrp_bucket = {train_data.default_bucket_key: self.execgrp}

    def _bind(
        self, symbol: Symbol, inputs: Any, shared: DataParallelExecutorGroup | None
    ) -> DataParallelExecutorGroup:
        return DataParallelExecutorGroup(
            symbol, symbol.list_arguments(), self.param_names, self.ctx, self.slices, inputs, shared
        )

    def _current(self) -> DataParallelExecutorGroup:
        if self.curr_execgrp is None:
            raise AssertionError("there is no batch yet: call load_data_batch first")
        return self.curr_execgrp

    @property
    def param_arrays(self) -> list[list[NDArray]]:
        """For each parameter, its array on each device."""
        return self.execgrp.param_arrays

    @property
    def grad_arrays(self) -> list[list[NDArray]]:
        """For each parameter, its gradient on each device."""
        return self.execgrp.grad_arrays

    @property
    def aux_arrays(self) -> list[list[NDArray]]:
        """For each auxiliary state, its array on each device."""
        return self.execgrp.aux_arrays

    def install_monitor(self, monitor: Any) -> None:
        """Has a `mx.monitor.Monitor` watch the executors. Buckets cannot be watched."""
        if self.sym_gen is not None:
            raise NotImplementedError("a monitor cannot watch buckets")
        for each in self.execgrp.train_execs:
            monitor.install(each)

    def set_params(
        self, arg_params: Mapping[str, NDArray], aux_params: Mapping[str, NDArray]
    ) -> None:
        """Copies values by name to every device."""
        for each in self.execgrp.train_execs:
            each.copy_params_from(arg_params, aux_params)

    def copy_to(self, arg_params: Mapping[str, NDArray], aux_params: Mapping[str, NDArray]) -> None:
        """Writes the devices' mean values into the arrays of the two dicts."""
        for targets, names, arrays in (
            (arg_params, self.execgrp.param_names, self.param_arrays),
            (aux_params, self.execgrp.aux_names, self.aux_arrays),
        ):
            for name, copies in zip(names, arrays, strict=True):
                _replicas.mean(copies).copyto(targets[name])

    def load_data_batch(self, data_batch: Any) -> None:
        """Divides a batch among the devices, after binding its bucket if that is new."""
        if self.sym_gen is None:
            self.curr_execgrp = self.execgrp
        else:
            key = data_batch.bucket_key
            if key not in self.execgrp_bucket:
                self.execgrp_bucket[key] = self._bind(self.sym_gen(key), data_batch, self.execgrp)
            self.curr_execgrp = self.execgrp_bucket[key]
        self.curr_execgrp.load_data_batch(data_batch)

    def forward(self, is_train: bool = False) -> None:
        """Runs the loaded batch."""
        self._current().forward(is_train)

    def backward(self) -> None:
        """Computes the gradients of the last forward pass."""
        self._current().backward()

    def update_metric(self, metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        """Scores the last outputs. With `pre_sliced`, `labels` has a list for each device."""
        self._current().update_metric(metric, labels, pre_sliced)
