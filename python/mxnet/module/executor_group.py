"""One executor on each device, each with its share of a batch."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

from .. import _replicas, ndarray
from ..base import MXNetError, numpy_dtype
from ..context import Context, cpu
from ..executor import Executor, Requests
from ..executor_manager import _split_input_slice
from ..io import DataDesc
from ..io._batch import describe, samples
from ..ndarray import NDArray
from ..symbol import Symbol


def _batch_axes(descs: Sequence[DataDesc]) -> list[int]:
    return [DataDesc.get_batch_axis(desc.layout) for desc in descs]


def _copy(name: str, source: Any, target: NDArray) -> None:
    if not isinstance(source, NDArray):
        source = ndarray.array(source, target.context, target.dtype)
    if source.shape != target.shape:
        raise MXNetError(f"{name} is bound with shape {target.shape}, not {source.shape}")
    if source is not target:
        source.copyto(target)


def _divide(name: str, whole: Any, like: Sequence[NDArray], axis: int) -> list[Any]:
    """A part of `whole` for each of `like`. A list is taken to be divided already."""
    if isinstance(whole, list | tuple):
        if len(whole) != len(like):
            raise ValueError(f"{name} has {len(whole)} parts, for {len(like)} devices")
        return list(whole)
    if len(like) == 1 or axis < 0:
        return [whole] * len(like)
    if not isinstance(whole, NDArray):
        whole = ndarray.array(whole, dtype=like[0].dtype)
    if whole.shape != (shape := _merged_shape(like, axis)):
        raise MXNetError(f"{name} is bound with shape {shape}, not {whole.shape}")
    bounds = [0, *accumulate(part.shape[axis] for part in like)]
    return [samples(whole, axis, part) for part in map(slice, bounds, bounds[1:])]


def _scatter(name: str, whole: Any, targets: Sequence[NDArray], axis: int) -> None:
    for part, target in zip(_divide(name, whole, targets, axis), targets, strict=True):
        _copy(name, part, target)


def _load_general(data: Sequence[Any], targets: Sequence[Any], major_axis: Sequence[int]) -> None:
    """Copies each array to its target: an array, or an item of a group's `data_arrays`.

    Subclasses of `Module` call this and the two below.
    """
    for place, (whole, target, axis) in enumerate(zip(data, targets, major_axis, strict=False)):
        parts = [target] if isinstance(target, NDArray) else [part for _, part in target]
        _scatter(f"input {place}", whole, parts, axis)


def _of_batch(role: str, batch: Any) -> Sequence[Any]:
    """A batch's data or labels. A list of batches gives a part of each for every device."""
    if isinstance(batch, list):
        return list(zip(*(getattr(part, role) for part in batch), strict=True))
    return getattr(batch, role)


def _load_data(batch: Any, targets: Sequence[Any], major_axis: Sequence[int]) -> None:
    _load_general(_of_batch("data", batch), targets, major_axis)


def _load_label(batch: Any, targets: Sequence[Any], major_axis: Sequence[int]) -> None:
    _load_general(_of_batch("label", batch), targets, major_axis)


def _merged_shape(parts: Sequence[NDArray], axis: int) -> tuple[int, ...]:
    return tuple(
        sum(part.shape[axis] for part in parts) if position == axis else size
        for position, size in enumerate(parts[0].shape)
    )


def _merge_multi_context(outputs: Sequence[Any], major_axis: Sequence[int]) -> list[NDArray]:
    """Joins each output's parts. Without a batch axis, the first device speaks for all."""
    return [
        parts[0]
        if len(parts) == 1 or axis < 0 or parts[0] is None
        else ndarray.concat(*_replicas.on_first_device(parts), dim=axis)
        for parts, axis in zip(outputs, major_axis, strict=True)
    ]


def _groups_by_device(group2ctxs: Any, count: int) -> list[Any]:
    """From a list of dicts, or a dict whose values are a context or a list of them."""
    if group2ctxs is None:
        return [None] * count
    if not isinstance(group2ctxs, Mapping):
        if len(group2ctxs) != count:
            raise AssertionError(f"group2ctxs needs a dict for each of the {count} contexts")
        return list(group2ctxs)
    choices = {
        group: [each] if isinstance(each, Context) else each for group, each in group2ctxs.items()
    }
    if any(len(each) not in (1, count) for each in choices.values()):
        raise AssertionError(f"each group needs one context or {count}, unlike in {group2ctxs}")
    return [
        {group: each[device % len(each)] for group, each in choices.items()}
        for device in range(count)
    ]


class DataParallelExecutorGroup:
    """Binds `symbol` on each of `contexts`, which divide a batch in proportion to `workload`.

    `param_arrays`, `grad_arrays`, `aux_arrays`, `state_arrays` and `input_grad_arrays` have, for
    each name, a list with each device's array. `data_arrays` and `label_arrays` pair each such
    array with its slice of the batch. The parameters are those of `shared_group`, if there is one.
    """

    contexts: Sequence[Context]
    batch_size: int

    def __init__(
        self,
        symbol: Symbol,
        contexts: Sequence[Context],
        workload: Sequence[float],
        data_shapes: Any,
        label_shapes: Any,
        param_names: Sequence[str],
        for_training: bool,
        inputs_need_grad: bool,
        shared_group: DataParallelExecutorGroup | None = None,
        logger: Any = logging,
        fixed_param_names: Sequence[str] | None = None,
        grad_req: Requests = "write",
        state_names: Sequence[str] | None = None,
        group2ctxs: Any = None,
    ) -> None:
        self.group2ctxs = _groups_by_device(group2ctxs, len(contexts))
        if shared_group is not None and list(shared_group.contexts) != list(contexts):
            raise ValueError(f"cannot share arrays on {shared_group.contexts} with {contexts}")
        self.symbol, self.contexts, self.workload, self.logger = symbol, contexts, workload, logger
        self.for_training, self.inputs_need_grad = for_training, inputs_need_grad
        self.arg_names, self.aux_names = symbol.list_arguments(), symbol.list_auxiliary_states()
        self.param_names = param_names
        self.fixed_param_names = list(fixed_param_names or ())
        self.state_names = list(state_names or ())
        self.output_names = symbol.list_outputs()
        self.num_outputs = len(self.output_names)
        self.output_layouts = [DataDesc.get_batch_axis(each.attr("__layout__")) for each in symbol]
        self.grad_req = self._requests(grad_req, [name for name, *_ in data_shapes])
        self.shared_data_arrays: list[dict[str, NDArray]] = (
            [{} for _ in contexts] if shared_group is None else shared_group.shared_data_arrays
        )
        # A data variable's own type overrides that of its description, unlike a label's.
        attrs = symbol.attr_dict()
        self._typed = {
            name for name, *_ in data_shapes if attrs.get(name, {}).get("__dtype__", "-1") != "-1"
        }
        self.label_names: list[str] = []
        self.label_layouts: list[int] = []
        self.bind_exec(data_shapes, label_shapes, shared_group)

    def _requests(self, grad_req: Requests, data_names: list[str]) -> dict[str, str]:
        """A string, and whatever a dict leaves out, applies to what is trained or asked for."""
        if not self.for_training:
            return dict.fromkeys(self.arg_names, "null")
        if isinstance(grad_req, list | tuple):
            if len(grad_req) != len(self.arg_names):
                raise ValueError(f"grad_req needs one item for each of {self.arg_names}")
            return dict(zip(self.arg_names, grad_req, strict=True))
        if not isinstance(grad_req, str | Mapping):
            raise ValueError(f"grad_req must be a string, a list or a dict, not {grad_req!r}")
        usual, special = (grad_req, {}) if isinstance(grad_req, str) else ("write", grad_req)
        wanted = set(self.param_names).difference(self.fixed_param_names)
        wanted.update(data_names if self.inputs_need_grad else ())
        return {
            name: special.get(name, usual if name in wanted else "null") for name in self.arg_names
        }

    def _shares(self, inputs: list[DataDesc]) -> tuple[int, list[slice]]:
        """The batch size, and each device's part of it."""
        sizes = {}
        for desc, axis in zip(inputs, _batch_axes(inputs), strict=True):
            if axis >= len(desc.shape):
                raise ValueError(f"{desc} has no axis {axis} for its samples")
            if axis >= 0:
                sizes[desc.name] = desc.shape[axis]
        batch_size = next(iter(sizes.values()), 1)
        if len(self.contexts) > 1 and set(sizes.values()) != {batch_size}:
            raise AssertionError(
                f"several devices need one batch size, but the inputs have {sizes}"
            )
        return batch_size, _split_input_slice(batch_size, self.workload)

    def decide_slices(self, data_shapes: Any) -> list[int]:
        """Sets `slices` for such inputs, and returns their batch axes; -1 for one that has none.

        The batch size must be `batch_size`, unless that is None.
        """
        inputs = [describe(each) for each in data_shapes]
        if not inputs:
            raise AssertionError("a batch needs at least one input")
        axes = _batch_axes(inputs)
        if max(axes) >= 0:
            batch_size, slices = self._shares(inputs)
            if self.batch_size not in (None, batch_size):
                raise AssertionError(f"the batch size is {self.batch_size}, unlike in {inputs}")
            self.batch_size, self.slices = batch_size, slices
        return axes

    def _bind_device(
        self, device: int, part: slice, inputs: list[DataDesc], lender: Executor | None
    ) -> Executor:
        shapes: dict[str, Any] = {}
        for desc, axis in zip(inputs, _batch_axes(inputs), strict=True):
            shape = list(desc.shape)
            if axis >= 0 and len(self.contexts) > 1:
                shape[axis] = part.stop - part.start
            shapes[desc.name] = tuple(shape)
        executor = self.symbol.simple_bind(
            self.contexts[device],
            self.grad_req,
            {desc.name: desc.dtype for desc in inputs if desc.name not in self._typed},
            group2ctx=self.group2ctxs[device],
            shared_arg_names=self.param_names,
            shared_exec=lender,
            shared_buffer=self.shared_data_arrays[device],
            **shapes,
        )
        return executor._inherit_monitor(lender) if lender else executor

    @property
    def _total_exec_bytes(self) -> int:
        """The memory of the executors' outputs. Each pass borrows the rest from the pool."""
        outputs = (each for executor in self.execs for each in executor.outputs)
        return sum(each.size * numpy_dtype(each.dtype).itemsize for each in outputs)

    def install_monitor(self, mon: Any) -> None:
        """Has a `mx.monitor.Monitor` watch every executor."""
        for executor in self.execs:
            mon.install(executor)

    def bind_exec(
        self,
        data_shapes: Any,
        label_shapes: Any,
        shared_group: DataParallelExecutorGroup | None = None,
        reshape: bool = False,
    ) -> None:
        """Makes the executors; with `reshape`, on the present parameters.

        A label that the symbol does not take serves only metrics.
        """
        data = [describe(each) for each in data_shapes]
        labels = [describe(each) for each in label_shapes or ()]
        inputs = data + [desc for desc in labels if desc.name in self.arg_names]
        batch_size, slices = self._shares(inputs)
        lenders = self if reshape else shared_group
        self.execs: list[Executor] = [
            self._bind_device(device, part, inputs, lenders.execs[device] if lenders else None)
            for device, part in enumerate(slices)
        ]
        self.batch_size, self.slices = batch_size, slices
        self.data_shapes, self.label_shapes = data, labels or None
        self.data_names, self.data_layouts = [desc.name for desc in data], _batch_axes(data)
        if labels:
            self.label_names = [desc.name for desc in labels]
            self.label_layouts = _batch_axes(labels)

        def collect(table: str, names: Sequence[str]) -> list[list[Any]]:
            return [[getattr(each, table).get(name) for each in self.execs] for name in names]

        def with_slices(names: Sequence[str]) -> list[list[tuple[slice, Any]]]:
            return [list(zip(slices, each, strict=True)) for each in collect("arg_dict", names)]

        self.data_arrays = with_slices(self.data_names)
        self.label_arrays = with_slices(self.label_names) if labels else None
        self.param_arrays = collect("arg_dict", self.param_names)
        self.grad_arrays = collect("grad_dict", self.param_names)
        self.aux_arrays = collect("aux_dict", self.aux_names)
        self.state_arrays = collect("arg_dict", self.state_names)
        self.input_grad_arrays = collect("grad_dict", self.data_names)

    def reshape(self, data_shapes: Any, label_shapes: Any) -> None:
        """Binds to other input shapes, with the same parameters."""
        if (data_shapes, label_shapes) != (self.data_shapes, self.label_shapes):
            self.bind_exec(data_shapes, label_shapes, reshape=True)

    def set_params(
        self,
        arg_params: Mapping[str, NDArray],
        aux_params: Mapping[str, NDArray],
        allow_extra: bool = False,
    ) -> None:
        """Copies values by name to every device. Unknown names need `allow_extra`."""
        for each in self.execs:
            each.copy_params_from(arg_params, aux_params, allow_extra)

    def get_params(self, arg_params: dict[str, NDArray], aux_params: dict[str, NDArray]) -> None:
        """Writes the devices' mean values into the dicts' arrays, and adds those that they lack."""
        for targets, names, arrays in (
            (arg_params, self.param_names, self.param_arrays),
            (aux_params, self.aux_names, self.aux_arrays),
        ):
            for name, copies in zip(names, arrays, strict=True):
                targets[name] = _replicas.mean(copies).copyto(targets.get(name, cpu()))

    def _load(self, role: str, batch: Any, names: list[str], axes: list[int]) -> None:
        arrays = _of_batch(role, batch)
        if len(arrays) < len(names):
            raise ValueError(f"the batch's {role} has {len(arrays)} arrays, for {names}")
        for name, array, axis in zip(names, arrays, axes, strict=False):
            if name in self.execs[0].arg_dict:
                _scatter(name, array, [each.arg_dict[name] for each in self.execs], axis)

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        """Runs a batch, or a list with one for each device."""
        self._load("data", data_batch, self.data_names, self.data_layouts)
        first = data_batch[0] if isinstance(data_batch, list) else data_batch
        if self.label_shapes and getattr(first, "label", None):
            self._load("label", data_batch, self.label_names, self.label_layouts)
        for each in self.execs:
            each.forward(self.for_training if is_train is None else is_train)

    def backward(self, out_grads: Any = None) -> None:
        """Computes the gradients. `out_grads`, one for each output, are divided like the batch."""
        if not self.for_training:
            raise AssertionError("there are no gradients: bind with for_training=True")
        given = [out_grads] if isinstance(out_grads, NDArray) else list(out_grads or ())
        if given and len(given) != self.num_outputs:
            raise ValueError(f"out_grads has {len(given)} arrays, for {self.output_names}")
        outputs = zip(self.output_names, self.get_outputs(False), self.output_layouts, strict=True)
        divided = [
            _divide(name, grad, parts, axis)
            for grad, (name, parts, axis) in zip(given, outputs, strict=False)
        ]
        for device, (each, ctx) in enumerate(zip(self.execs, self.contexts, strict=True)):
            each.backward([parts[device].as_in_context(ctx) for parts in divided] or None)

    def get_output_shapes(self) -> list[tuple[str, tuple[int, ...]]]:
        """The (name, shape) pair of each output, for the whole batch."""
        shapes = map(_merged_shape, self.get_outputs(False), self.output_layouts)
        return list(zip(self.output_names, shapes, strict=True))

    def get_outputs(
        self, merge_multi_context: bool = True, begin: int = 0, end: int | None = None
    ) -> list[Any]:
        """The outputs from `begin` up to `end`: joined, or as a list of each device's part."""
        positions = range(self.num_outputs)[begin:end]
        parts = [[each.outputs[position] for each in self.execs] for position in positions]
        if merge_multi_context:
            return _merge_multi_context(parts, self.output_layouts[begin:end])
        return parts

    def get_input_grads(self, merge_multi_context: bool = True) -> list[Any]:
        """The data's gradients, in the form of `get_outputs`."""
        if merge_multi_context:
            return _merge_multi_context(self.input_grad_arrays, self.data_layouts)
        return self.input_grad_arrays

    def get_states(self, merge_multi_context: bool = True) -> list[Any]:
        """The inputs in `state_names`, in the form of `get_outputs`."""
        if merge_multi_context:
            return _merge_multi_context(self.state_arrays, [0] * len(self.state_arrays))
        return self.state_arrays

    def set_states(self, states: Any = None, value: Any = None) -> None:
        """Sets the states to arrays in either form of `get_states`, or all to one number."""
        if (states is None) == (value is None):
            raise AssertionError("set_states takes either states or value")
        if states is not None and len(states) != len(self.state_names):
            raise ValueError(f"{len(states)} states were given, for {self.state_names}")
        for position, targets in enumerate(self.state_arrays):
            if states is not None:
                _scatter(self.state_names[position], states[position], targets, 0)
            else:
                for target in targets:
                    target[:] = value

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool) -> None:
        """Scores each device's outputs against its part of the labels."""
        for device, (each, part) in enumerate(zip(self.execs, self.slices, strict=True)):
            arrays = (labels[device] if pre_sliced else labels) or ()
            names = self.label_names or [f"label{position}" for position in range(len(arrays))]
            axes = self.label_layouts or [0] * len(arrays)
            whole = pre_sliced or len(self.execs) == 1
            named = {
                name: array if whole else samples(array, axis, part)
                for name, array, axis in zip(names, arrays, axes, strict=False)
            }
            eval_metric.update_dict(named, dict(zip(self.output_names, each.outputs, strict=True)))
