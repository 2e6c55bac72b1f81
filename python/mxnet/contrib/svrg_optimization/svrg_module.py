"""A module that corrects each batch's gradient with a snapshot of the weights."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

from ... import ndarray
from ...context import Context
from ...module import Module
from ...module.module import DEFAULT_CONTEXT
from ...ndarray import NDArray
from ...optimizer import Optimizer
from ...symbol import Symbol
from .svrg_optimizer import FULL_SUFFIX, _SVRGOptimizer


def _gradients(module: Module) -> Iterator[tuple[int, str, NDArray]]:
    """Those of the trained parameters, each with its device's position and its name."""
    for name, copies in zip(module._param_names, module._exec_group.grad_arrays, strict=True):
        for device, gradient in enumerate(copies):
            if gradient is not None:
                yield device, name, gradient


class SVRGModule(Module):
    """Steps along `g(weights) - g(snapshot) + mean g(snapshot)`, where `g` is a batch's gradient.

    `update_full_grads` takes the snapshot and the mean; `fit` does so every `update_freq` epochs.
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
        update_freq: int | None = None,
    ) -> None:
        if not isinstance(update_freq, int):
            raise TypeError(f"update_freq must be a number of epochs, not {update_freq!r}")
        if update_freq < 1:
            raise ValueError(f"update_freq must be at least 1, not {update_freq}")
        inputs = symbol, data_names, label_names, logger, context, work_load_list
        others = fixed_param_names, state_names, group2ctxs, compression_params
        super().__init__(*inputs, *others)
        names = set(self._param_names)
        if reserved := names & {name + FULL_SUFFIX for name in names}:
            raise ValueError(f"the names {sorted(reserved)} are kept for the full gradients")
        self.update_freq = update_freq
        self._mod_aux = Module(*inputs, *others)  # The snapshot.
        # Each device's share of the mean. The shares are summed along with the gradients.
        self._param_dict: list[dict[str, NDArray]] = []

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
        if "add" in ([grad_req] if isinstance(grad_req, str) else _values(grad_req)):
            raise ValueError("an SVRGModule cannot accumulate gradients: grad_req is 'add'")
        shapes = data_shapes, label_shapes
        super().bind(*shapes, for_training, inputs_need_grad, True, shared_module, grad_req)
        self._param_dict = []
        if for_training:
            self._mod_aux.bind(*shapes, force_rebind=True, grad_req=grad_req)

    def _optimizer_in_use(self, optimizer: Optimizer) -> Optimizer:
        return _SVRGOptimizer(optimizer, param_idx2name=optimizer.idx2name)

    def update_full_grads(self, train_data: Any) -> None:
        """Takes a snapshot of the weights, and their mean gradient over an iterator's batches."""
        self._require(params=True)
        if not self.for_training:
            raise AssertionError("there are no gradients: bind with for_training=True")
        snapshot = self._mod_aux
        snapshot.set_params(*self.get_params())
        means: list[dict[str, NDArray]] = [{} for _ in self._context]
        for device, name, gradient in _gradients(snapshot):
            means[device][name] = ndarray.zeros_like(gradient)
        batches = 0.0
        train_data.reset()
        for batch in train_data:
            snapshot.forward_backward(batch)
            batches += 1 - (batch.pad or 0) / snapshot._exec_group.batch_size
            for device, name, gradient in _gradients(snapshot):
                means[device][name] += gradient
        if not batches:
            raise ValueError("train_data has no batches")
        self._param_dict = [{name: each[name] / batches for name in each} for each in means]

    def _start_epoch(self, epoch: int, train_data: Any) -> None:
        if epoch % self.update_freq == 0 or not self._param_dict:
            self.update_full_grads(train_data)
            train_data.reset()

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        super().forward(data_batch, is_train)
        if self._param_dict and (is_train is None or is_train):
            if self._state_names:
                self._mod_aux.set_states(self.get_states(merge_multi_context=False))
            self._mod_aux.forward(data_batch, is_train=True)

    def backward(self, out_grads: Any = None) -> None:
        super().backward(out_grads)
        if self._param_dict:
            self._mod_aux.backward(out_grads)

    def update(self) -> None:
        """Before the first snapshot, this takes the plain gradients."""
        if self._param_dict:
            pairs = zip(_gradients(self), _gradients(self._mod_aux), strict=True)
            for (device, name, gradient), (_, _, at_snapshot) in pairs:
                gradient += self._param_dict[device][name] - at_snapshot
        super().update()


def _values(requests: Any) -> list[str]:
    return list(requests.values() if isinstance(requests, dict) else requests)
