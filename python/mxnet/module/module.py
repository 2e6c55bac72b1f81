"""A symbol with its parameters and its optimizer, on one or several devices."""

from __future__ import annotations

import copy
import logging
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .. import optimizer as opt
from ..base import FilePath, MXNetError, write_atomically
from ..context import Context, cpu
from ..initializer import InitDesc
from ..io import DataDesc
from ..kvstore.kvstore import compress_gradients
from ..model import (
    _checkpoint_file,
    _create_kvstore,
    _initialize_kvstore,
    _update_params,
    _update_params_on_kvstore,
    load_checkpoint,
    save_checkpoint,
)
from ..symbol import Symbol
from .base_module import (
    DEFAULT_INITIALIZER,
    DEFAULT_OPTIMIZER_PARAMS,
    BaseModule,
    Values,
    _check_input_names,
    _parse_data_desc,
)
from .executor_group import DataParallelExecutorGroup

__all__ = ["Module"]

DEFAULT_CONTEXT = cpu()


@dataclass
class _Staleness:
    """Whether the devices are ahead of the CPU's copies. Modules that share those share this."""

    dirty: bool = False
    # The row_sparse parameters whose rows in the store are newer, or more, than on the devices.
    outdated: set[str] = field(default_factory=set)
    partial: set[str] = field(default_factory=set)

    @property
    def unfetched(self) -> set[str]:
        return self.outdated | self.partial


def _names(names: Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def _fitted(descs: Sequence[DataDesc], batch: Any, role: str) -> list[DataDesc]:
    """The descriptions with the shapes of a batch, or of a list with one for each device."""
    batches = batch if isinstance(batch, list) else [batch]
    parts: list[Any] = [getattr(each, role, None) for each in batches]
    if not all(parts):
        return []
    fitted = []
    for desc, arrays in zip(descs, zip(*parts, strict=True), strict=False):
        shape, axis = list(arrays[0].shape), DataDesc.get_batch_axis(desc.layout)
        if 0 <= axis < len(shape):
            shape[axis] = sum(array.shape[axis] for array in arrays)
        fitted.append(DataDesc(desc.name, tuple(shape), desc.dtype, desc.layout))
    return fitted


class Module(BaseModule):
    """Runs `symbol` on `context`, or on a list of them that divide each batch by `work_load_list`.

    The arguments that are not named as data, labels or states are the parameters. Those in
    `fixed_param_names` are not trained.
    """

    def __init__(
        self,
        symbol: Symbol,
        data_names: Sequence[str] | None = ("data",),
        label_names: Sequence[str] | None = ("softmax_label",),
        logger: Any = logging,
        context: Context | Sequence[Context] = DEFAULT_CONTEXT,
        work_load_list: Sequence[float] | None = None,
        fixed_param_names: Sequence[str] | None = None,
        state_names: Sequence[str] | None = None,
        group2ctxs: Any = None,
        compression_params: Any = None,
    ) -> None:
        super().__init__(logger)
        self._compression_params = compression_params
        self._symbol, self._group2ctxs = symbol, group2ctxs
        self._context = [context] if isinstance(context, Context) else list(context)
        self._work_load_list = list(work_load_list or [1] * len(self._context))
        if not self._context or len(self._work_load_list) != len(self._context):
            raise AssertionError(
                f"a module needs contexts and a load for each, not {context} and {work_load_list}"
            )
        self._data_names, self._label_names = _names(data_names), _names(label_names)
        self._state_names, self._fixed_param_names = _names(state_names), _names(fixed_param_names)
        for role in ("data", "label", "state", "fixed_param"):
            _check_input_names(symbol, getattr(self, f"_{role}_names"), role, role != "label")
        inputs = {*self._data_names, *self._label_names, *self._state_names}
        self._param_names = [name for name in symbol.list_arguments() if name not in inputs]
        self._aux_names = symbol.list_auxiliary_states()
        self._output_names = symbol.list_outputs()

        self._arg_params: Any = None
        self._aux_params: Any = None
        self._staleness = _Staleness()
        self._optimizer: Any = None
        self._kvstore: Any = None
        self._update_on_kvstore = False
        self._updater: Any = None
        self._param_numbers: dict[str, int] = {}  # By which the updater knows the parameters.
        self._preload_opt_states: str | None = None
        self._states_need_keys = False
        self._grad_req: Any = None
        self._reset_bind()

    def _reset_bind(self) -> None:
        self.binded = False
        self._exec_group: Any = None
        self._data_shapes: Any = None
        self._label_shapes: Any = None
        self._declared_labels: list[DataDesc] = []  # They outlast batches without labels.

    @staticmethod
    def load(
        prefix: FilePath, epoch: int, load_optimizer_states: bool = False, **kwargs: Any
    ) -> Module:
        """An unbound module from a checkpoint. `init_optimizer` loads the optimizer's states."""
        symbol, arg_params, aux_params = load_checkpoint(prefix, epoch)
        module = Module(symbol, **kwargs)
        module._adopt_params(arg_params, aux_params)
        if load_optimizer_states:
            module._preload_opt_states = _checkpoint_file(prefix, epoch, "states")
        return module

    def _adopt_params(self, arg_params: Values, aux_params: Values) -> None:
        """Gives an unbound module the values that `bind` will put on the devices."""
        self._arg_params, self._aux_params = dict(arg_params or {}), dict(aux_params or {})
        self.params_initialized = True

    def save_checkpoint(
        self,
        prefix: FilePath,
        epoch: int,
        save_optimizer_states: bool = False,
        remove_amp_cast: bool = True,
    ) -> None:
        """`mx.model.save_checkpoint`, and optionally `prefix-0007.states` for epoch 7."""
        if save_optimizer_states:
            self._require(optimizer=True)
        save_checkpoint(prefix, epoch, self._symbol, *self.get_params(), remove_amp_cast)
        if save_optimizer_states:
            path = _checkpoint_file(prefix, epoch, "states")
            self.save_optimizer_states(path)
            logging.info('Saved optimizer state to "%s"', path)

    @property
    def data_names(self) -> list[str]:
        return self._data_names

    @property
    def label_names(self) -> list[str]:
        """The names of the labels."""
        return self._label_names

    @property
    def output_names(self) -> list[str]:
        return self._output_names

    @property
    def data_shapes(self) -> list[DataDesc]:
        self._require()
        return self._data_shapes

    @property
    def label_shapes(self) -> list[DataDesc] | None:
        self._require()
        return self._label_shapes

    @property
    def output_shapes(self) -> list[tuple[str, tuple[int, ...]]]:
        self._require()
        return self._exec_group.get_output_shapes()

    @property
    def _total_exec_bytes(self) -> int:
        return self._exec_group._total_exec_bytes

    @property
    def _params_dirty(self) -> bool:
        return self._staleness.dirty

    @_params_dirty.setter
    def _params_dirty(self, dirty: bool) -> None:
        self._staleness.dirty = dirty

    def bind(
        self,
        data_shapes: Any,
        label_shapes: Any = None,
        for_training: bool = True,
        inputs_need_grad: bool = False,
        force_rebind: bool = False,
        shared_module: Module | None = None,
        grad_req: Any = "write",
    ) -> None:
        if self._keeps_binding(force_rebind):
            return
        if inputs_need_grad and not for_training:
            raise AssertionError("inputs_need_grad needs for_training=True")
        if shared_module is not None:
            if not isinstance(shared_module, Module):
                raise AssertionError(f"cannot share arrays with a {type(shared_module).__name__}")
            shared_module._require(params=True)
        data, labels = _parse_data_desc(
            self._data_names, self._label_names, data_shapes, label_shapes
        )
        if self.binded and self.params_initialized:
            self.get_params()  # The old devices' values, for the new ones.
        group = DataParallelExecutorGroup(
            self._symbol,
            self._context,
            self._work_load_list,
            data,
            labels,
            self._param_names,
            for_training,
            inputs_need_grad,
            None if shared_module is None else shared_module._exec_group,
            self.logger,
            self._fixed_param_names,
            grad_req,
            self._state_names,
            self._group2ctxs,
        )
        if shared_module is not None:
            self._arg_params = shared_module._arg_params
            self._aux_params = shared_module._aux_params
            self._staleness = shared_module._staleness
            self.params_initialized = True
        elif self.params_initialized:
            self._check_values(group, self._arg_params, self._aux_params)
            group.set_params(self._arg_params, self._aux_params, allow_extra=True)
            absent = self._absent(self._arg_params, self._aux_params)
            if absent := [name for name in absent if not name.endswith("label")]:
                warnings.warn(f"the checkpoint lacks {absent}, which are set to 0", stacklevel=2)
        else:
            self._arg_params, self._aux_params = {}, {}
            group.get_params(self._arg_params, self._aux_params)
        self._exec_group, self._grad_req = group, grad_req
        self._data_shapes, self._label_shapes, self._declared_labels = data, labels, labels or []
        self.for_training, self.inputs_need_grad = for_training, inputs_need_grad
        self.binded = True
        if shared_module is not None and shared_module.optimizer_initialized:
            self.borrow_optimizer(shared_module)

    def reshape(self, data_shapes: Any, label_shapes: Any = None) -> None:
        """Binds to other input shapes, with the same parameters. `forward` does so as needed."""
        self._require()
        self._reshape(
            *_parse_data_desc(self._data_names, self._label_names, data_shapes, label_shapes)
        )

    def _reshape(self, data: list[DataDesc], labels: list[DataDesc] | None) -> None:
        self._exec_group.reshape(data, labels)
        self._data_shapes, self._label_shapes = data, labels
        self._declared_labels = labels or self._declared_labels

    def get_params(self) -> tuple[Any, Any]:
        """The module's own copies on the CPU, which later calls overwrite."""
        if not self.params_initialized:
            self._require(params=True)
        if self._params_dirty:
            self._sync_params_from_devices()
        return self._arg_params, self._aux_params

    def _copies_of(self, name: str) -> list[Any]:
        return [each.arg_dict[name] for each in self._exec_group.execs]

    def _pull_all_rows(self, names: set[str]) -> None:
        for name in names.intersection(self._param_names) if names and self._kvstore else ():
            self._kvstore.pull(name, self._copies_of(name), ignore_sparse=False)
            self._staleness.outdated.discard(name)
            self._staleness.partial.discard(name)

    def prepare(self, data_batch: Any, sparse_row_id_fn: Any = None) -> None:
        """Fetches rows of the row_sparse parameters that a kvstore updates.

        `sparse_row_id_fn(data_batch)` gives an array of row numbers for each parameter's name.
        Those that it leaves out are fetched whole.
        """
        self._require()
        if sparse_row_id_fn is None or not self._update_on_kvstore:
            super().prepare(data_batch, sparse_row_id_fn)
            wanted = {}
        else:
            wanted = sparse_row_id_fn(data_batch)
        for name, rows in wanted.items():
            if name not in self._param_names:
                raise ValueError(f"sparse_row_id_fn names {name!r}, which is no parameter")
            self._kvstore.row_sparse_pull(name, self._copies_of(name), row_ids=rows)
            self._staleness.outdated.discard(name)
            self._staleness.partial.add(name)
        self._pull_all_rows(self._staleness.partial - wanted.keys())

    def _sync_params_from_devices(self) -> None:
        self._pull_all_rows(self._staleness.unfetched)
        self._exec_group.get_params(self._arg_params, self._aux_params)
        self._mark_current()

    def _mark_current(self) -> None:
        """Unless the dicts also hold parameters that only a module which shares them can fetch."""
        held = len(self._arg_params) + len(self._aux_params)
        if held <= len(self._param_names) + len(self._aux_names):
            self._params_dirty = False

    def _absent(self, arg_params: Values, aux_params: Values) -> list[str]:
        """What the dicts that are given lack."""
        pairs = ((arg_params, self._param_names), (aux_params, self._aux_names))
        return [
            name
            for given, names in pairs
            if given is not None
            for name in names
            if name not in given
        ]

    @staticmethod
    def _check_values(
        group: Any, arg_params: Values, aux_params: Values, allow_extra: bool = True
    ) -> None:
        first = group.execs[0]
        for given, bound in ((arg_params, first.arg_dict), (aux_params, first.aux_dict)):
            for name, value in (given or {}).items():
                if name not in bound:
                    if not allow_extra:
                        raise ValueError(f"the symbol has no {name}; allow_extra=True skips it")
                elif value.shape != bound[name].shape:
                    raise MXNetError(f"{name} has shape {bound[name].shape}, not {value.shape}")

    def init_params(
        self,
        initializer: Any = DEFAULT_INITIALIZER,
        arg_params: Values = None,
        aux_params: Values = None,
        allow_missing: bool = False,
        force_init: bool = False,
        allow_extra: bool = False,
    ) -> None:
        if self._keeps_params(force_init):
            return
        self._require()
        if initializer is None:
            arg_params, aux_params = arg_params or {}, aux_params or {}
        absent = self._absent(arg_params, aux_params)
        if absent and not allow_missing:
            raise RuntimeError(f"no values are given for {absent}; allow_missing=True accepts that")
        self._check_values(self._exec_group, arg_params, aux_params)
        self._pull_all_rows(self._staleness.unfetched)
        attrs, first = self._symbol.attr_dict(), self._exec_group.execs[0]
        for given, names, held, bound in (
            (arg_params or {}, self._param_names, self._arg_params, first.arg_dict),
            (aux_params or {}, self._aux_names, self._aux_params, first.aux_dict),
        ):
            for name in sorted(names):
                if name not in held:
                    held[name] = bound[name].copyto(cpu())
                if name in given:
                    if given[name] is not held[name]:
                        given[name].copyto(held[name])
                elif initializer is not None:
                    initializer(InitDesc(name, attrs.get(name)), held[name])
                else:
                    bound[name].copyto(held[name])
        self._put_on_devices(self._arg_params, self._aux_params)
        self._mark_current()

    def set_params(
        self,
        arg_params: Values,
        aux_params: Values,
        allow_missing: bool = False,
        force_init: bool = True,
        allow_extra: bool = False,
    ) -> None:
        """With `allow_missing`, what is not given stays, and unknown names need `allow_extra`."""
        if not allow_missing:
            super().set_params(arg_params, aux_params, False, force_init, allow_extra)
        elif not self._keeps_params(force_init):
            self._require()
            self._check_values(self._exec_group, arg_params, aux_params, allow_extra)
            self._put_on_devices(arg_params or {}, aux_params or {})
            self._params_dirty = True

    def _put_on_devices(self, arg_params: Any, aux_params: Any) -> None:
        names = [
            name for name in self._param_names if self._update_on_kvstore and name in arg_params
        ]
        if names and self._kvstore._is_async:  # What is unchanged would undo the others' updates.
            own = self._on_first_device()
            names = [n for n in names if (own[n].asnumpy() != arg_params[n].asnumpy()).any()]
        self._exec_group.set_params(arg_params, aux_params, allow_extra=True)
        for name in names:  # Or the next update would bring the old values back.
            self._kvstore._store(name, self._on_first_device()[name])
        self.params_initialized = True

    def _on_first_device(self) -> dict[str, Any]:
        return self._exec_group.execs[0].arg_dict

    def init_optimizer(
        self,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = DEFAULT_OPTIMIZER_PARAMS,
        force_init: bool = False,
    ) -> None:
        self._require(params=True)
        if self._keeps_optimizer(force_init):
            return
        self._pull_all_rows(self._staleness.unfetched)
        store, in_store = _create_kvstore(kvstore, len(self._context), self._arg_params)
        compress_gradients(store, self._compression_params)
        copies = 1 if in_store else len(self._context)
        idx2name = dict(enumerate(name for name in self._param_names for _ in range(copies)))
        workers = store.num_workers if store is not None and "_sync" in store.type else 1
        scale = 1 / (self._exec_group.batch_size * workers)
        if isinstance(optimizer, str):
            settings = {"rescale_grad": scale, **dict(optimizer_params or ())}
            optimizer = opt.create(optimizer, sym=self._symbol, param_idx2name=idx2name, **settings)
        elif not isinstance(optimizer, opt.Optimizer):
            raise TypeError(f"optimizer must be a name or an Optimizer, not {optimizer!r}")
        else:
            if optimizer_params and optimizer_params is not DEFAULT_OPTIMIZER_PARAMS:
                warnings.warn("optimizer_params does not change a made optimizer", stacklevel=2)
            if optimizer.rescale_grad != scale:
                warnings.warn(
                    f"the optimizer's rescale_grad is {optimizer.rescale_grad}, "
                    f"but 1 / batch size is {scale}",
                    stacklevel=2,
                )
            optimizer.idx2name = optimizer.idx2name or idx2name
        optimizer = self._optimizer_in_use(optimizer)
        if store is not None:
            arrays = self._exec_group.param_arrays
            _initialize_kvstore(store, arrays, self._on_first_device(), self._param_names, in_store)
            self._params_dirty |= store.num_workers > 1  # They are now rank 0's.
            if in_store:
                store.set_optimizer(optimizer)
        self._optimizer, self._kvstore, self._update_on_kvstore = optimizer, store, in_store
        self._updater = None if in_store else opt.get_updater(optimizer)
        self._param_numbers = {name: number for number, name in enumerate(self._param_names)}
        self.optimizer_initialized = True
        if self._preload_opt_states is not None:
            self.load_optimizer_states(self._preload_opt_states)
            self._preload_opt_states = None

    def _optimizer_in_use(self, optimizer: opt.Optimizer) -> opt.Optimizer:
        """Lets a subclass wrap the optimizer that `init_optimizer` was given or has made."""
        return optimizer

    def borrow_optimizer(self, shared_module: Module) -> None:
        """Uses another module's optimizer, with the same state for parameters of the same name."""
        shared_module._require(optimizer=True)
        self._optimizer, self._updater = shared_module._optimizer, shared_module._updater
        self._kvstore = shared_module._kvstore
        self._update_on_kvstore = shared_module._update_on_kvstore
        self._param_numbers = numbers = shared_module._param_numbers
        for name in self._param_names:
            if name not in numbers:
                numbers[name] = len(numbers)
                if self._kvstore is not None:
                    self._kvstore.init(name, self._on_first_device()[name])
        self.optimizer_initialized = True

    def _active_updater(self) -> Any:
        self._require(optimizer=True)
        return self._kvstore._updater if self._update_on_kvstore else self._updater

    def save_optimizer_states(self, fname: FilePath) -> None:
        """Writes the optimizer's states to a `.states` file, without the optimizer itself."""
        updater = self._active_updater()
        in_store = self._update_on_kvstore
        write_atomically(
            fname, self._kvstore._get_states(False) if in_store else updater.get_states()
        )

    def load_optimizer_states(self, fname: FilePath) -> None:
        """Replaces the optimizer's states by those in a `.states` file."""
        self._active_updater().set_states(Path(fname).read_bytes())
        self._states_need_keys = True

    def _key_loaded_states(self) -> None:
        """Makes states from another number of devices usable, where their keys allow that.

        A store keys them by name, and an updater by number and device.
        """
        self._states_need_keys = False
        updater = self._active_updater()
        names, devices = list(self._param_numbers), len(self._context)
        loaded = updater.states
        if self._update_on_kvstore:
            if not all(key in range(len(names)) for key in loaded):
                return
            states = {names[number]: state for number, state in loaded.items()}
        elif all(key in self._param_numbers for key in loaded):
            states = {
                self._param_numbers[name] * devices + device: copy.deepcopy(state)
                for name, state in loaded.items()
                for device in range(devices)
            }
        else:
            return
        updater.states, updater.states_synced = states, dict.fromkeys(states, False)

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        """Takes a batch, or a list with one for each device, and reshapes the module to it."""
        self._require(params=True)
        data = _fitted(self._data_shapes, data_batch, "data")
        if len(data) != len(self._data_shapes):
            raise ValueError(f"the batch has {len(data)} data arrays, for {self._data_names}")
        labels = _fitted(self._declared_labels, data_batch, "label")
        if labels and len(labels) != len(self._declared_labels):
            raise ValueError(f"the batch has {len(labels)} labels, for {self._label_names}")
        if data != self._data_shapes or (labels and labels != self._label_shapes):
            self._reshape(data, labels or None)
        self._pull_all_rows(self._staleness.outdated)
        self._exec_group.forward(data_batch, is_train)
        if self._aux_names and (self.for_training if is_train is None else is_train):
            self._params_dirty = True

    def backward(self, out_grads: Any = None) -> None:
        self._require(params=True)
        self._exec_group.backward(out_grads)

    def update(self) -> None:
        self._require(optimizer=True)
        if not self.for_training:
            raise AssertionError("there are no gradients: bind with for_training=True")
        if self._states_need_keys:
            self._key_loaded_states()
        self._params_dirty = True
        arrays = self._exec_group.param_arrays, self._exec_group.grad_arrays
        names = self._param_names
        if self._update_on_kvstore:
            _update_params_on_kvstore(*arrays, self._kvstore, names)
            pairs = zip(names, arrays[0], strict=True)
            self._staleness.outdated.update(n for n, (w, *_) in pairs if w.stype == "row_sparse")
        else:
            numbers = [self._param_numbers[name] for name in names]
            devices = len(self._context)
            _update_params(*arrays, self._updater, devices, self._kvstore, names, numbers)

    def get_outputs(self, merge_multi_context: bool = True) -> list[Any]:
        self._require(params=True)
        return self._exec_group.get_outputs(merge_multi_context)

    def get_input_grads(self, merge_multi_context: bool = True) -> list[Any]:
        self._require_input_grads()
        return self._exec_group.get_input_grads(merge_multi_context)

    def get_states(self, merge_multi_context: bool = True) -> list[Any]:
        self._require(params=True)
        return self._exec_group.get_states(merge_multi_context)

    def set_states(self, states: Any = None, value: Any = None) -> None:
        self._require(params=True)
        self._exec_group.set_states(states, value)

    def install_monitor(self, mon: Any) -> None:
        self._require()
        self._exec_group.install_monitor(mon)

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        self._require()
        self._exec_group.update_metric(eval_metric, labels, pre_sliced)
