"""The training step: sum gradients over contexts, then apply an optimizer."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

from .. import _core, _flavors
from .. import kvstore as kvs
from .. import optimizer as opt
from .._core import environment_switch
from ..base import FilePath, write_atomically
from ..context import Context
from ..kvstore import KVStore, KVStoreBase
from ..kvstore.base import IN_PROCESS_STORES, Transfer
from ..kvstore.kvstore import compress_gradients
from ..ndarray import NDArray
from ..ndarray._creation import zeros_as_given
from .parameter import Parameter, ParameterDict

__all__ = ["Trainer"]


class Trainer:
    """Applies `optimizer`, an instance or a name made with `optimizer_params`, to `params`.

    Parameters on several contexts have their gradients summed by `kvstore`, a name or a store,
    unless that is None. With `update_on_kvstore`, the store then runs the optimizer once and hands
    out the weights; otherwise it hands out the sums, and each context runs the optimizer. The
    default is the former, if the store can do it, no gradient is sparse and the first call is
    `step`. Sparse parameters always need it. `compression_params` go to the store's
    `set_gradient_compression`.

    With a `dist_sync` store, the first step gives every rank the parameters of rank 0, and each
    step applies the sum over all ranks: its `batch_size` is that of all of them together.
    """

    _sums_handwritten = False  # Whether gradients count that no backward pass has written.
    _since_last_step: _core.WriteWatch | None = None  # On the gradients, if those are summed.

    def __init__(
        self,
        params: ParameterDict | Mapping[str, Parameter] | Sequence[Parameter],
        optimizer: str | opt.Optimizer,
        optimizer_params: Mapping[str, Any] | None = None,
        kvstore: str | KVStoreBase | None = "device",
        compression_params: Mapping[str, Any] | None = None,
        update_on_kvstore: bool | None = None,
    ) -> None:
        if isinstance(kvstore, str) and kvstore and kvstore not in IN_PROCESS_STORES:
            kvstore = kvs.create(kvstore)
        if kvstore and not isinstance(kvstore, (str, KVStoreBase)):
            raise TypeError(f"kvstore must be a name, a store or None, not {kvstore!r}")
        if isinstance(params, (ParameterDict, Mapping)):
            params = [params[name] for name in sorted(params)]
        if not isinstance(params, (list, tuple)):
            raise ValueError(f"params must be a dict or a list, not {type(params).__name__}")
        for param in params:
            if not isinstance(param, Parameter):
                raise ValueError(f"params must hold Parameters, not {type(param).__name__}")
        self._params: list[Parameter] = list({id(param): param for param in params}.values())
        self._param2idx = {param.name: index for index, param in enumerate(self._params)}
        self._contexts = self._check_contexts()
        self._compression_params = compression_params
        self._kvstore_params: dict[str, Any] = {
            "kvstore": kvstore,
            "update_on_kvstore": update_on_kvstore,
        }
        self._updated_on_kvstore: set[int] = set()
        self._in_store_only: dict[Parameter, int] = {}  # Sparse ones, whose copies are not whole.
        self._reset_kvstore()
        self._init_optimizer(optimizer, optimizer_params or {})
        self._scale = self._amp_original_scale = self._optimizer.rescale_grad
        self._amp_loss_scaler: Any = None  # Set by amp.init_trainer.
        for param in self._params:
            param._set_trainer(self)

    def __getstate__(self) -> dict[str, Any]:
        """A copy makes a store of its own at its first step."""
        afresh = {"_kv_initialized": False, "_kvstore": None, "_params_to_init": list(self._params)}
        dropped = "_in_store_only", "_since_last_step"
        return {key: value for key, value in vars(self).items() if key not in dropped} | afresh

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"_in_store_only": {}} | state)

    @property
    def _contains_sparse_weight(self) -> bool:
        return any(param._stype != "default" for param in self._params)

    @property
    def _contains_sparse_grad(self) -> bool:
        return any(param._grad_stype != "default" for param in self._params)

    @property
    def _is_lockstep(self) -> bool:
        """Whether other ranks take each step with this one, and so must take the same one."""
        return bool(self._kvstore and self._kvstore._is_lockstep)

    def _any_worker(self, subject: str, flags: list[bool]) -> list[bool]:
        """In lockstep: whether each flag is set on any rank. It waits for them."""
        agreed: list[bool] = self._kvstore._any_worker(subject, flags)
        return agreed

    def _check_contexts(self) -> list[Context]:
        contexts = self._params[0].list_ctx() if self._params else []
        for param in self._params:
            if param.list_ctx() != contexts:
                raise AssertionError(
                    f"Parameter '{param.name}' is on {param.list_ctx()}, but "
                    f"'{self._params[0].name}' is on {contexts}"
                )
        return contexts

    def _init_optimizer(
        self, optimizer: str | opt.Optimizer, optimizer_params: Mapping[str, Any]
    ) -> None:
        by_index = dict(enumerate(self._params))
        if isinstance(optimizer, str):
            optimizer = opt.create(optimizer, param_dict=by_index, **optimizer_params)
        elif not isinstance(optimizer, opt.Optimizer):
            raise TypeError(f"optimizer must be a name or an Optimizer, not {optimizer!r}")
        elif optimizer_params:
            raise AssertionError("optimizer_params cannot change an optimizer that is already made")
        optimizer.param_dict = by_index
        self._optimizer = optimizer
        self._updaters = [opt.get_updater(optimizer) for _ in self._contexts]
        # Device numbers do not tell cpu(0) from gpu(0), and each must count its own steps.
        if len({ctx.device_id for ctx in self._contexts}) < len(self._contexts):
            for position, updater in enumerate(self._updaters):
                updater._replica = position

    def _reset_kvstore(self) -> None:
        for param in list(self._in_store_only):
            self._take_back(param)
        self._kv_initialized = False
        self._kvstore: Any = None
        self._update_on_kvstore: bool | None = None
        self._distributed: bool | None = None
        self._params_to_init = list(self._params)

    def _init_kvstore(self, may_update: bool = True) -> None:
        store, on_store = self._kvstore_params["kvstore"], self._kvstore_params["update_on_kvstore"]
        if self._contains_sparse_weight:
            if on_store is False or not (store and isinstance(store, str | KVStore)):
                raise ValueError("sparse parameters need a built-in kvstore, and update_on_kvstore")
            on_store = True
        may_update &= not self._contains_sparse_grad
        if isinstance(store, str):
            store = kvs.create(store) if store and (len(self._contexts) > 1 or on_store) else None
        if store and store._is_async:
            if on_store is False:
                raise ValueError(f"the kvstore {store.type!r} needs update_on_kvstore")
            on_store = True
        capable = bool(store) and store.is_capable(KVStoreBase.OPTIMIZER)
        if on_store and not capable:
            raise ValueError("update_on_kvstore=True needs a kvstore that can run an optimizer")
        compress_gradients(store, self._compression_params)
        if store:
            if on_store is None:
                wanted = environment_switch("MXNET_UPDATE_ON_KVSTORE", True)
                on_store = may_update and capable and wanted
            if isinstance(store, KVStore):  # The states stay ours, and outlive the store.
                store._set_updater(self._updaters[0] if on_store and self._updaters else None)
            elif on_store:
                store.set_optimizer(self._optimizer)
            self._kvstore, self._update_on_kvstore = store, on_store
        self._distributed = bool(store) and store.num_workers > 1
        self._kv_initialized = True

    def _init_params(self) -> None:
        """Tell the store of the parameters that have got their values since the last call."""
        store = self._kvstore
        pending = set(self._params_to_init) if store else set()
        for index, param in enumerate(self._params):
            if param in pending and not param._deferred_init:
                weights = param._copies()
                if isinstance(store, KVStore):  # It may know the key from before a reset.
                    store._adopt(index, weights[0])
                    store.pull(index, weights)
                    if param._stype != "default":
                        self._in_store_only[param] = index
                else:
                    store.broadcast(index, weights[0], weights)
        self._params_to_init = [param for param in pending if param._deferred_init]

    def _prepare_kvstore(self, may_update: bool = True) -> None:
        if not self._kv_initialized:
            self._init_kvstore(may_update)
        if self._params_to_init:
            self._init_params()

    def _row_sparse_pull(
        self, parameter: Parameter, out: Any, row_id: NDArray, full_idx: bool = False
    ) -> None:
        """`full_idx` is a hint that `row_id` names every row."""
        self._prepare_kvstore()
        index = self._in_store_only[parameter]
        self._kvstore.row_sparse_pull(index, out, -index, row_id)

    def _take_back(self, param: Parameter) -> None:
        """Give a sparse parameter all its rows. The store gets them again when it needs them."""
        if (index := self._in_store_only.pop(param, None)) is not None:
            self._kvstore.pull(index, param._copies(), ignore_sparse=False)
            self._params_to_init.append(param)

    def _parameter_replaced(self, param: Parameter) -> None:
        """Start the store afresh if it has a value of its own for `param`."""
        index = self._param2idx.get(param.name)
        # A float32 master copy would bring the old value back. A state just loaded has the new one.
        if index in self._updated_on_kvstore and param._data is not None:
            updater = self._updaters[0]
            is_in_use = updater.states_synced.get(index)
            if is_in_use and self._optimizer._keeps_float32_copy(param._data[0]):
                updater.states.pop(index, None)
        if self._update_on_kvstore and param not in self._params_to_init:
            self._reset_kvstore()

    def _parameter_moved(self, param: Parameter) -> None:
        """Send the states and step counts after `param`. Those of a store stay with its value."""
        contexts = param.list_ctx()
        if self._update_on_kvstore or len(contexts) != len(self._updaters):
            return
        index = next((i for i, each in enumerate(self._params) if each is param), None)
        for updater, ctx in zip(self._updaters, contexts, strict=True):
            if index in updater.states:
                updater.states[index] = updater.sync_state_context(updater.states[index], ctx)
        self._share_update_counts(contexts)

    @property
    def optimizer(self) -> opt.Optimizer:
        """The optimizer in use."""
        return self._optimizer

    @property
    def learning_rate(self) -> float:
        """The optimizer's rate now."""
        return self._optimizer.learning_rate

    def set_learning_rate(self, lr: float) -> None:
        """Change the rate of an optimizer that has no scheduler."""
        self._optimizer.set_learning_rate(lr)

    def step(self, batch_size: float, ignore_stale_grad: bool = False) -> None:
        """Update the parameters by their gradients divided by `batch_size`.

        A gradient that no `backward` has written since the last step is stale. That is an error,
        and nothing is updated, unless `ignore_stale_grad` says to leave such gradients out.
        """
        self._check_and_rescale_grad(self._scale_for(batch_size))
        self._prepare_kvstore()
        self._allreduce_grads()
        self._update(ignore_stale_grad)

    def allreduce_grads(self) -> None:
        """The first half of `step`: give every context the sum of all contexts' gradients.

        A gradient that nothing has written since the last step counts as zero.
        """
        self._prepare_half_step("allreduce_grads")
        self._sums_handwritten = True
        try:
            self._allreduce_grads()
        finally:
            self._sums_handwritten = False

    def update(self, batch_size: float, ignore_stale_grad: bool = False) -> None:
        """The second half of `step`, for use after `allreduce_grads`."""
        self._prepare_half_step("update")
        self._check_and_rescale_grad(self._scale_for(batch_size))
        self._update(ignore_stale_grad)

    def _prepare_half_step(self, method: str) -> None:
        self._prepare_kvstore(may_update=False)
        if self._update_on_kvstore:
            raise AssertionError(
                f"{method} cannot be used while the kvstore runs the optimizer: make the Trainer "
                "with update_on_kvstore=False"
            )

    def _store_has_states(self) -> bool:
        """Whether the optimizer's states are in a store of the user's own."""
        if isinstance(self._kvstore_params["kvstore"], (str, KVStore)):
            return False
        self._prepare_kvstore()
        return bool(self._update_on_kvstore)

    def save_states(self, fname: FilePath) -> None:
        """Save the optimizer with its states. If that fails, an existing file stays whole."""
        if self._store_has_states() or (self._kvstore and self._kvstore._is_async):
            self._kvstore.save_optimizer_states(fname, dump_optimizer=True)
            return
        updater = self._updaters[0] if self._updaters else opt.get_updater(self._optimizer)
        write_atomically(fname, updater.get_states(dump_optimizer=True))

    def load_states(self, fname: FilePath) -> None:
        """Replace the optimizer and its states by saved ones. Parameters keep their multipliers.

        The file may come from any number of contexts.
        """
        if self._store_has_states():
            self._kvstore.load_optimizer_states(fname)
            return
        with open(fname, "rb") as file:
            contents = file.read()
        for updater in self._updaters:
            updater.set_states(contents)
            self._optimizer = updater.optimizer = self._updaters[0].optimizer
        self._optimizer.param_dict = dict(enumerate(self._params))
        self._share_update_counts(self._params[0].list_ctx() if self._params else [])

    def _share_update_counts(self, contexts: Sequence[Context]) -> None:
        """Let every context count on from the steps taken on whichever devices they were."""
        by_device = self._optimizer._all_index_update_counts
        taken: dict[Any, int] = {}
        for counts in by_device.values():
            taken |= {index: max(count, taken.get(index, 0)) for index, count in counts.items()}
        devices = {0, *(ctx.device_id for ctx in contexts)}  # A store may sum on cpu(0).
        for device in devices | {each._replica for each in self._updaters} - {None}:
            by_device.setdefault(device, {}).update(taken)

    def _scale_for(self, batch_size: float) -> float:
        if batch_size == 0:
            raise ZeroDivisionError("a step divides the gradients by batch_size, which is 0")
        return self._scale / batch_size

    def _check_and_rescale_grad(self, scale: float) -> None:
        store = self._kvstore_params["kvstore"]
        if getattr(store, "_is_async", False):
            self._prepare_kvstore()
            store._scale_steps_by(scale)
        else:
            self._optimizer.rescale_grad = scale

    def _allreduce_grads(self) -> None:
        if self._kvstore and not self._update_on_kvstore:
            self._kvstore._pushpull_all(self._gradient_sums())

    def _gradient_sums(self) -> list[Transfer]:
        return [
            Transfer(index, parts, param.list_grad(), -index)
            for index, param in enumerate(self._params)
            if param.grad_req != "null" and not param._deferred_init
            if (parts := self._parts_of(param))
        ]

    def _parts_of(self, param: Parameter) -> list[NDArray]:
        """The gradients to sum. In lockstep, another rank may have one where this has none."""
        parts = (
            self._written_gradients(param) if self._sums_handwritten else _fresh_gradients(param)
        )
        if parts or not self._is_lockstep:
            return parts
        stale = param.list_grad()[0]
        zeros = zeros_as_given(stale.shape, stale.context, stale.dtype, stale.stype)
        return [_flavors.like(stale, zeros)]

    def _written_gradients(self, param: Parameter) -> list[NDArray]:
        watch = self._since_last_step
        return [
            grad
            for grad, weight in zip(param.list_grad(), param._copies(), strict=True)
            if weight._fresh_grad or watch is None or watch.has_seen_write(grad)
        ]

    def _due(self, ignore_stale_grad: bool) -> list[tuple[int, Parameter]]:
        """The trained parameters, once it is certain that the whole step can be taken."""
        due = []
        for index, param in enumerate(self._params):
            if param.grad_req == "null" or (ignore_stale_grad and param._deferred_init):
                continue
            weights = param._copies()
            if len(weights) != len(self._contexts):
                raise RuntimeError(
                    f"Parameter '{param.name}' has moved from {self._contexts} to "
                    f"{param.list_ctx()}: make a new Trainer"
                )
            # Programs count on a store to check only a parameter's first step.
            if not (ignore_stale_grad or index in self._updated_on_kvstore):
                for weight in weights:
                    if not weight._fresh_grad:
                        raise UserWarning(
                            f"the gradient of '{param.name}' on {weight.context} is stale: no "
                            "backward has reached it since the last step. If the model leaves it "
                            "out on purpose, pass ignore_stale_grad=True"
                        )
            due.append((index, param))
        return due

    def _update(self, ignore_stale_grad: bool = False) -> None:
        due = self._due(ignore_stale_grad)
        if ignore_stale_grad and self._is_lockstep:
            fresh = [bool(_fresh_gradients(param)) for _, param in due]
            due = list(compress(due, self._any_worker("the stale gradients", fresh)))
        if not self._skips_for_overflow([param for _, param in due]):
            (self._update_in_store if self._update_on_kvstore else self._update_each_context)(due)
        if (self._kvstore or self._is_lockstep) and not self._update_on_kvstore:
            gradients = [grad for param in self._params for grad in param._grad or ()]
            self._since_last_step = _core.WriteWatch(gradients)

    def _skips_for_overflow(self, due: list[Parameter]) -> bool:
        def anywhere(found: bool) -> bool:
            return self._any_worker("the overflows", [found])[0] if self._is_lockstep else found

        scaler = self._amp_loss_scaler
        if scaler is None or not scaler.has_overflow(filter(_fresh_gradients, due), anywhere):
            return False
        for param in due:
            for weight in param._copies():
                weight._fresh_grad = False
        return True

    def _update_in_store(self, due: list[tuple[int, Parameter]]) -> None:
        store = self._kvstore
        transfers = [
            Transfer(index, parts, [] if param in self._in_store_only else param._copies(), -index)
            for index, param in due
            if (parts := self._parts_of(param))
        ]
        if isinstance(store, KVStore) and not store._is_async:
            for index, _, weights, _ in transfers:
                if weights:  # They may have been changed in place.
                    store._lend(index, weights[0])
        store._pushpull_all(transfers)
        for index, *_ in transfers:
            self._updated_on_kvstore.add(index)
            for weight in self._params[index]._copies():
                weight._fresh_grad = False

    def _update_each_context(self, due: list[tuple[int, Parameter]]) -> None:
        # For each context: the indices, gradients and weights.
        work: list[tuple[list[Any], list[Any], list[Any]]] = [([], [], []) for _ in self._updaters]
        for index, param in due:
            weights = param._copies()
            # Copies must stay equal, so a sum from other contexts is applied to all of them.
            summed = self._is_lockstep or (self._kvstore and _fresh_gradients(param))
            for lists, grad, weight in zip(work, param.list_grad(), weights, strict=True):
                if summed or weight._fresh_grad:
                    lists[0].append(index)
                    lists[1].append(grad)
                    lists[2].append(weight)
        for updater, (indices, grads, weights) in zip(self._updaters, work, strict=True):
            updater(indices, grads, weights)
            for weight in weights:
                weight._fresh_grad = False


def _fresh_gradients(param: Parameter) -> list[NDArray]:
    """Those that a backward pass has written since the last step. The others hold old values."""
    pairs = zip(param.list_grad(), param._copies(), strict=True)
    return [grad for grad, weight in pairs if weight._fresh_grad]
