"""Several symbols on one set of parameters."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .. import ndarray
from .. import symbol as sym
from ..base import FilePath, integer_types
from ..context import Context
from ..model import _checkpoint_file, load_params
from ..name import NameManager
from .base_module import DEFAULT_INITIALIZER, DEFAULT_OPTIMIZER_PARAMS, BaseModule, Values
from .module import DEFAULT_CONTEXT, Module


def _symbol_file(prefix: FilePath, bucket_key: int) -> str:
    return f"{os.fspath(prefix)}-{bucket_key}-symbol.json"


def _keys_file(prefix: FilePath) -> str:
    return f"{os.fspath(prefix)}.buckets"


class BucketingModule(BaseModule):
    """Runs each batch on the `Module` of its `bucket_key`, which is made at its first use.

    `sym_gen(key)` returns (symbol, data names, label names). The symbol of `default_bucket_key`
    must have every parameter. The other arguments are those of `Module`.
    """

    def __init__(
        self,
        sym_gen: Callable[[Any], Any],
        default_bucket_key: Any = None,
        logger: Any = logging,
        context: Context | Sequence[Context] = DEFAULT_CONTEXT,
        work_load_list: Sequence[float] | None = None,
        fixed_param_names: Sequence[str] | None = None,
        state_names: Sequence[str] | None = None,
        group2ctxs: Any = None,
        compression_params: Any = None,
    ) -> None:
        super().__init__(logger)
        if default_bucket_key is None or sym_gen is None:
            raise AssertionError("a BucketingModule needs sym_gen and default_bucket_key")
        self._sym_gen, self._default_bucket_key = sym_gen, default_bucket_key
        self._context, self._work_load_list = context, work_load_list
        self._fixed_param_names = list(fixed_param_names or ())
        self._state_names = list(state_names or ())
        self._group2ctxs, self._compression_params = group2ctxs, compression_params
        self._params_dirty = False  # For programs that write to the executors' arrays.
        self._grad_req: Any = None
        self._buckets: dict[Any, Module] = {}
        self._buckets[default_bucket_key] = self._new_bucket(default_bucket_key)
        self._select(default_bucket_key)

    def _call_sym_gen(self, *args: Any, **kwargs: Any) -> Any:
        with NameManager():  # So that every bucket generates the same names.
            return self._sym_gen(*args, **kwargs)

    def _new_bucket(self, bucket_key: Any, saved: sym.Symbol | None = None) -> Module:
        generated, data_names, label_names = self._call_sym_gen(bucket_key)
        symbol = generated if saved is None else saved
        fixed = self._fixed_param_names
        if bucket_key != self._default_bucket_key:
            arguments = set(symbol.list_arguments())
            fixed = [name for name in fixed if name in arguments]
        return Module(
            symbol,
            data_names,
            label_names,
            self.logger,
            self._context,
            self._work_load_list,
            fixed,
            self._state_names,
            self._group2ctxs,
            self._compression_params,
        )

    def _select(self, bucket_key: Any) -> None:
        self._curr_bucket_key, self._curr_module = bucket_key, self._buckets[bucket_key]

    @property
    def _default_module(self) -> Module:
        return self._buckets[self._default_bucket_key]

    @property
    def symbol(self) -> sym.Symbol:
        return self._curr_module.symbol

    @property
    def data_names(self) -> list[str]:
        return self._curr_module.data_names

    @property
    def output_names(self) -> list[str]:
        return self._curr_module.output_names

    @property
    def data_shapes(self) -> Any:
        return self._curr_module.data_shapes

    @property
    def label_shapes(self) -> Any:
        return self._curr_module.label_shapes

    @property
    def output_shapes(self) -> Any:
        return self._curr_module.output_shapes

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
        """Binds the default bucket."""
        if self._keeps_binding(force_rebind):
            return
        if shared_module is not None:
            raise AssertionError("a BucketingModule cannot take a shared_module")
        if self.params_initialized:
            self.get_params()
        default = self._default_module
        default.bind(
            data_shapes, label_shapes, for_training, inputs_need_grad, True, grad_req=grad_req
        )
        for module in self._buckets.values():
            if module is not default:
                module._reset_bind()
        self._select(self._default_bucket_key)
        self.for_training, self.inputs_need_grad = for_training, inputs_need_grad
        self._grad_req, self.binded = grad_req, True

    def _bound_bucket(self, bucket_key: Any, data_shapes: Any, label_shapes: Any) -> Module:
        self._require()
        module = self._buckets.get(bucket_key) or self._new_bucket(bucket_key)
        if not module.binded:
            if data_shapes is None:
                raise ValueError(f"the first batch of bucket {bucket_key!r} needs provide_data")
            default = self._default_module
            if unknown := set(module._aux_names).difference(default._aux_names):
                raise ValueError(f"the default bucket lacks the auxiliary states {sorted(unknown)}")
            module.bind(
                data_shapes,
                label_shapes,
                self.for_training,
                self.inputs_need_grad,
                shared_module=default,
                grad_req=self._grad_req,
            )
            self._buckets[bucket_key] = module
        return module

    def switch_bucket(self, bucket_key: Any, data_shapes: Any, label_shapes: Any = None) -> None:
        """Makes a bucket the current one. The shapes serve to bind it, if it is new."""
        self._bound_bucket(bucket_key, data_shapes, label_shapes)
        self._select(bucket_key)

    def _bucket_of(self, data_batch: Any) -> tuple[Any, Any, Any]:
        """The arguments of `switch_bucket`. A batch without a key is for the default bucket."""
        batch = data_batch[0] if isinstance(data_batch, list) else data_batch
        key = self._default_bucket_key if batch.bucket_key is None else batch.bucket_key
        return key, batch.provide_data, batch.provide_label

    def prepare(self, data_batch: Any, sparse_row_id_fn: Any = None) -> None:
        self._bound_bucket(*self._bucket_of(data_batch)).prepare(data_batch, sparse_row_id_fn)

    def get_params(self) -> tuple[Any, Any]:
        if self._params_dirty:
            self._default_module._params_dirty, self._params_dirty = True, False
        return self._default_module.get_params()

    def init_params(
        self,
        initializer: Any = DEFAULT_INITIALIZER,
        arg_params: Values = None,
        aux_params: Values = None,
        allow_missing: bool = False,
        force_init: bool = False,
        allow_extra: bool = False,
    ) -> None:
        self._default_module.init_params(
            initializer, arg_params, aux_params, allow_missing, force_init, allow_extra
        )
        self.params_initialized = True

    def set_params(
        self,
        arg_params: Values,
        aux_params: Values,
        allow_missing: bool = False,
        force_init: bool = True,
        allow_extra: bool = False,
    ) -> None:
        self._default_module.set_params(
            arg_params, aux_params, allow_missing, force_init, allow_extra
        )
        self.params_initialized = True

    def init_optimizer(
        self,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = DEFAULT_OPTIMIZER_PARAMS,
        force_init: bool = False,
    ) -> None:
        default = self._default_module
        default.init_optimizer(kvstore, optimizer, optimizer_params, force_init)
        for module in self._buckets.values():
            if module is not default and module.binded:
                module.borrow_optimizer(default)
        self.optimizer_initialized = True

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        self.switch_bucket(*self._bucket_of(data_batch))
        self._curr_module.forward(data_batch, is_train)

    def backward(self, out_grads: Any = None) -> None:
        self._curr_module.backward(out_grads)

    def update(self) -> None:
        self._curr_module.update()

    def get_outputs(self, merge_multi_context: bool = True) -> list[Any]:
        return self._curr_module.get_outputs(merge_multi_context)

    def get_input_grads(self, merge_multi_context: bool = True) -> list[Any]:
        return self._curr_module.get_input_grads(merge_multi_context)

    def get_states(self, merge_multi_context: bool = True) -> list[Any]:
        return self._curr_module.get_states(merge_multi_context)

    def set_states(self, states: Any = None, value: Any = None) -> None:
        self._curr_module.set_states(states, value)

    def install_monitor(self, mon: Any) -> None:
        self._require()
        for module in self._buckets.values():  # Later buckets inherit it.
            if module.binded:
                module.install_monitor(mon)

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        self._curr_module.update_metric(eval_metric, labels, pre_sliced)

    def save_checkpoint(self, prefix: FilePath, epoch: int, remove_amp_cast: bool = False) -> None:
        """Writes the parameters, `prefix-KEY-symbol.json` for each bucket, and `prefix.buckets`."""
        keys = list(self._buckets)
        if not all(isinstance(key, integer_types) for key in keys):
            raise TypeError(f"a checkpoint needs integers as bucket keys, not {keys}")
        self.save_params(_checkpoint_file(prefix, epoch))
        for key, module in self._buckets.items():
            module.symbol.save(_symbol_file(prefix, key), remove_amp_cast)
        ndarray.save(_keys_file(prefix), ndarray.array(keys, dtype=np.int32))

    @staticmethod
    def load(
        prefix: FilePath,
        epoch: int,
        sym_gen: Any = None,
        default_bucket_key: Any = None,
        **kwargs: Any,
    ) -> BucketingModule:
        """An unbound module from a checkpoint. `sym_gen` gives input names and further buckets."""
        keys = ndarray.load(_keys_file(prefix))[0].asnumpy().tolist()
        symbols = {key: sym.load(_symbol_file(prefix, key)) for key in keys}
        return BucketingModule.load_dict(
            symbols, sym_gen, default_bucket_key, *load_params(prefix, epoch), **kwargs
        )

    @staticmethod
    def load_dict(
        sym_dict: Mapping[Any, sym.Symbol] | None = None,
        sym_gen: Any = None,
        default_bucket_key: Any = None,
        arg_params: Values = None,
        aux_params: Values = None,
        **kwargs: Any,
    ) -> BucketingModule:
        """`load`, from symbols by bucket key and from parameters."""
        if sym_dict is None or arg_params is None:
            raise AssertionError("load_dict needs sym_dict and arg_params")
        module = BucketingModule(sym_gen, default_bucket_key, **kwargs)
        for key, symbol in sym_dict.items():
            module._buckets[key] = module._new_bucket(key, symbol)
        module._select(default_bucket_key)
        module._default_module._adopt_params(arg_params, aux_params)
        module.params_initialized = True
        return module
