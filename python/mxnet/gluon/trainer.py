"""The training step: sum gradients over contexts, then apply an optimizer."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from .. import _core, autograd, ndarray
from .. import optimizer as opt
from ..base import FilePath
from ..context import Context
from ..kvstore import KVStore
from ..kvstore.base import IN_PROCESS_STORES
from .parameter import Parameter, ParameterDict

__all__ = ["Trainer"]


class Trainer:
    """Applies `optimizer`, an instance or a name made with `optimizer_params`, to `params`.

    Parameters on several contexts have their gradients summed first, unless `kvstore` is None.
    """

    def __init__(
        self,
        params: ParameterDict | Mapping[str, Parameter] | Sequence[Parameter],
        optimizer: str | opt.Optimizer,
        optimizer_params: Mapping[str, Any] | None = None,
        kvstore: str | KVStore | None = "device",
        compression_params: Mapping[str, Any] | None = None,
        update_on_kvstore: bool | None = None,
    ) -> None:
        if kvstore and not isinstance(kvstore, KVStore) and kvstore not in IN_PROCESS_STORES:
            raise NotImplementedError(
                f"kvstore={kvstore!r} is not supported; use 'device', 'local' or None"
            )
        if compression_params:
            raise NotImplementedError("compression_params is not supported")
        if update_on_kvstore:
            raise NotImplementedError("update_on_kvstore=True is not supported")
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
        self._kvstore_params = {"kvstore": kvstore, "update_on_kvstore": update_on_kvstore}
        self._kvstore = None
        self._update_on_kvstore = False
        self._init_optimizer(optimizer, optimizer_params or {})
        self._scale = self._optimizer.rescale_grad
        for param in self._params:
            param._trainer = self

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
        self._check_and_rescale_grad(self._scale / batch_size)
        self._allreduce_grads()
        self._update(ignore_stale_grad)

    def allreduce_grads(self) -> None:
        """The first half of `step`: give every context the sum of all contexts' gradients."""
        self._allreduce_grads()

    def update(self, batch_size: float, ignore_stale_grad: bool = False) -> None:
        """The second half of `step`, for use after `allreduce_grads`."""
        self._check_and_rescale_grad(self._scale / batch_size)
        self._update(ignore_stale_grad)

    def save_states(self, fname: FilePath) -> None:
        """Save the optimizer with its states. If that fails, an existing file stays whole."""
        updater = self._updaters[0] if self._updaters else opt.get_updater(self._optimizer)
        _core.write_atomically(os.fsencode(fname), updater.get_states(dump_optimizer=True))

    def load_states(self, fname: FilePath) -> None:
        """Replace the optimizer and its states by saved ones. Parameters keep their multipliers."""
        with open(fname, "rb") as file:
            contents = file.read()
        for updater in self._updaters:
            updater.set_states(contents)
            self._optimizer = updater.optimizer = self._updaters[0].optimizer
        self._optimizer.param_dict = dict(enumerate(self._params))

    def _check_and_rescale_grad(self, scale: float) -> None:
        self._optimizer.rescale_grad = scale

    def _sums_gradients(self) -> bool:
        return len(self._contexts) > 1 and bool(self._kvstore_params["kvstore"])

    def _allreduce_grads(self) -> None:
        if not self._sums_gradients():
            return
        with autograd.pause():
            for param in self._params:
                if param.grad_req == "null" or param._deferred_init:
                    continue
                grads = param.list_grad()
                # A stale gradient still holds the previous step's sum.
                fresh = [g for g, w in zip(grads, param.list_data(), strict=True) if w._fresh_grad]
                if fresh:
                    home = fresh[0].context
                    total = ndarray.add_n(*(grad.as_in_context(home) for grad in fresh))
                    for grad in grads:
                        total.copyto(grad)

    def _update(self, ignore_stale_grad: bool = False) -> None:
        summed = self._sums_gradients()
        # For each context: the indices, gradients and weights that are due.
        work: list[tuple[list[Any], list[Any], list[Any]]] = [([], [], []) for _ in self._updaters]
        for index, param in enumerate(self._params):
            if param.grad_req == "null" or (ignore_stale_grad and param._deferred_init):
                continue
            weights = param.list_data()
            if len(weights) != len(work):
                raise RuntimeError(
                    f"Parameter '{param.name}' has moved from {self._contexts} to "
                    f"{param.list_ctx()}: make a new Trainer"
                )
            for due, grad, weight in zip(work, param.list_grad(), weights, strict=True):
                if not weight._fresh_grad:
                    if not ignore_stale_grad:
                        raise UserWarning(
                            f"the gradient of '{param.name}' on {weight.context} is stale: no "
                            "backward has reached it since the last step. If the model leaves it "
                            "out on purpose, pass ignore_stale_grad=True"
                        )
                    # Copies must stay equal, so a sum from other contexts is applied here too.
                    if not (summed and any(copy._fresh_grad for copy in weights)):
                        continue
                due[0].append(index)
                due[1].append(grad)
                due[2].append(weight)
        for updater, (indices, grads, weights) in zip(self._updaters, work, strict=True):
            updater(indices, grads, weights)
            for weight in weights:
                weight._fresh_grad = False
