"""A chain of modules."""

from __future__ import annotations

import copy
import logging
from collections import Counter
from typing import Any

from .base_module import DEFAULT_INITIALIZER, DEFAULT_OPTIMIZER_PARAMS, BaseModule, Values


class SequentialModule(BaseModule):
    """Feeds each module's outputs to the next as its data."""

    META_TAKE_LABELS = "take_labels"
    META_AUTO_WIRING = "auto_wiring"

    def __init__(self, logger: Any = logging) -> None:
        super().__init__(logger)
        self._modules: list[Any] = []
        self._metas: list[dict[str, bool]] = []
        self._label_shapes: Any = None

    def add(self, module: BaseModule, **kwargs: bool) -> SequentialModule:
        """Appends a module, after which the chain must be bound again. Returns the chain.

        With `take_labels` the module gets the labels and is scored. With `auto_wiring` its data
        is matched to the outputs before it by position, and not by name.
        """
        if unknown := kwargs.keys() - {self.META_TAKE_LABELS, self.META_AUTO_WIRING}:
            raise AssertionError(f"add takes take_labels and auto_wiring, not {sorted(unknown)}")
        self._modules.append(module)
        self._metas.append(kwargs)
        self.binded = self.params_initialized = self.optimizer_initialized = False
        return self

    def _labelled(self) -> list[Any]:
        pairs = zip(self._modules, self._metas, strict=True)
        return [module for module, meta in pairs if meta.get(self.META_TAKE_LABELS)]

    @property
    def data_names(self) -> Any:
        return self._modules[0].data_names if self._modules else []

    @property
    def output_names(self) -> Any:
        return self._modules[-1].output_names if self._modules else []

    @property
    def data_shapes(self) -> Any:
        self._require()
        return self._modules[0].data_shapes

    @property
    def label_shapes(self) -> Any:
        self._require()
        return self._label_shapes

    @property
    def output_shapes(self) -> Any:
        self._require()
        return self._modules[-1].output_shapes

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
        if self._keeps_binding(force_rebind):
            return
        if shared_module is not None:
            raise AssertionError("a SequentialModule cannot take a shared_module")
        if not self._modules:
            raise AssertionError("the SequentialModule is empty: call add first")
        for position, (module, meta) in enumerate(zip(self._modules, self._metas, strict=True)):
            if meta.get(self.META_AUTO_WIRING):
                if len(module.data_names) != len(data_shapes):
                    raise AssertionError(f"cannot wire {data_shapes} to {module.data_names}")
                pairs = zip(module.data_names, data_shapes, strict=True)
                data_shapes = [(name, shape) for name, (_, shape) in pairs]
            module.bind(
                data_shapes=data_shapes,
                label_shapes=label_shapes if meta.get(self.META_TAKE_LABELS) else None,
                for_training=for_training,
                inputs_need_grad=inputs_need_grad or (for_training and position > 0),
                force_rebind=force_rebind,
                grad_req=grad_req,
            )
            data_shapes = module.output_shapes
        self._label_shapes = label_shapes if self._labelled() else None
        self.for_training, self.inputs_need_grad = for_training, inputs_need_grad
        self.binded = True

    def get_params(self) -> tuple[Any, Any]:
        self._require(params=True)
        arg_params, aux_params = {}, {}
        for module in self._modules:
            args, states = module.get_params()
            arg_params.update(args)
            aux_params.update(states)
        return arg_params, aux_params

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
        uses: Counter[str] = Counter()
        for module in self._modules:
            module.init_params(
                initializer=initializer,
                arg_params=arg_params,
                aux_params=aux_params,
                allow_missing=allow_missing,
                force_init=force_init,
                allow_extra=allow_extra,
            )
            uses.update(name for params in module.get_params() for name in params)
        if repeated := [name for name, count in uses.items() if count > 1]:
            raise AssertionError(f"several modules have parameters named {repeated}")
        self.params_initialized = True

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
        for module in self._modules:
            module.init_optimizer(
                kvstore=kvstore,
                optimizer=optimizer,
                optimizer_params=optimizer_params,
                force_init=force_init,
            )
        self.optimizer_initialized = True

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        self._require(params=True)
        self._modules[0].forward(data_batch, is_train=is_train)
        for before, module in zip(self._modules, self._modules[1:], strict=False):
            data_batch = copy.copy(data_batch)
            data_batch.data = before.get_outputs()
            shapes = (each.shape for each in data_batch.data)
            data_batch.provide_data = list(zip(module.data_names, shapes, strict=False))
            module.forward(data_batch, is_train=is_train)

    def backward(self, out_grads: Any = None) -> None:
        self._require(params=True)
        for module in self._modules[:0:-1]:
            module.backward(out_grads=out_grads)
            out_grads = module.get_input_grads()
        self._modules[0].backward(out_grads=out_grads)

    def update(self) -> None:
        self._require(optimizer=True)
        for module in self._modules:
            module.update()

    def get_outputs(self, merge_multi_context: bool = True) -> list[Any]:
        self._require(params=True)
        return self._modules[-1].get_outputs(merge_multi_context=merge_multi_context)

    def get_input_grads(self, merge_multi_context: bool = True) -> list[Any]:
        self._require_input_grads()
        return self._modules[0].get_input_grads(merge_multi_context=merge_multi_context)

    def install_monitor(self, mon: Any) -> None:
        self._require()
        for module in self._modules:
            module.install_monitor(mon)

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        self._require(params=True)
        for module in self._labelled():
            module.update_metric(eval_metric, labels, pre_sliced)
