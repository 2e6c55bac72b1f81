"""The base class of the optimizers. Its attribute names are part of the `.states` format."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np

from .. import ndarray, registry
from ..base import is_16_bit_float
from ..ndarray import NDArray
from ..ndarray._creation import zeros_as_given

if TYPE_CHECKING:
    from ..gluon.parameter import Parameter
    from ..lr_scheduler import LRScheduler
    from ..symbol import Symbol

_Class = TypeVar("_Class", bound=type)
_T = TypeVar("_T")
_MODULE_IN_FILES = "mxnet.optimizer.optimizer"  # Where pickles, and so MXNet, look for the classes.


def _zeros_like(weight: NDArray, lazy: bool = False) -> NDArray:
    """A state. An update is lazy only if its states are stored like the weight."""
    stype = "row_sparse" if lazy and weight.stype == "row_sparse" else None
    return zeros_as_given(weight.shape, weight.context, weight.dtype, stype)


def _as_lists(index: Any, *others: Any) -> tuple[Any, ...]:
    """The arguments of `update` for several weights, given those for one or for several."""
    if isinstance(index, (list, tuple)):
        return index, *others
    return [index], *([each] for each in others)


class Optimizer:
    """Base class. A subclass defines `update` and, if it keeps state, `create_state`.

    A gradient is multiplied by `rescale_grad` and clipped to `clip_gradient`, unless that is
    negative; `wd` is the weight decay. Weights are identified by an index. Its multipliers for the
    rate and the decay come from `param_dict[index]`, or else from `set_lr_mult` and `set_wd_mult`,
    or the attributes in `sym`, with `param_idx2name` giving the names. `multi_precision` updates
    16-bit weights through a float32 copy.
    """

    __module__ = _MODULE_IN_FILES
    opt_registry: ClassVar[dict[str, type[Optimizer]]]

    def __init__(
        self,
        rescale_grad: float = 1.0,
        param_idx2name: Mapping[Any, str] | None = None,
        wd: float = 0.0,
        clip_gradient: float | None = None,
        learning_rate: float | None = None,
        lr_scheduler: LRScheduler | None = None,
        sym: Symbol | None = None,
        begin_num_update: int = 0,
        multi_precision: bool = False,
        param_dict: Mapping[Any, Parameter] | None = None,
    ) -> None:
        if lr_scheduler is None:
            learning_rate = 0.01 if learning_rate is None else learning_rate
        elif learning_rate is not None and learning_rate != lr_scheduler.base_lr:
            warnings.warn(
                f"learning_rate={learning_rate} differs from the scheduler's "
                f"base_lr={lr_scheduler.base_lr}; give both the same value",
                stacklevel=3,
            )
            lr_scheduler.base_lr = learning_rate
        self.lr: Any = learning_rate
        self.lr_scheduler = lr_scheduler
        self.wd = wd
        self.rescale_grad = rescale_grad
        self.clip_gradient = clip_gradient
        self.multi_precision = multi_precision
        self.aggregate_num = 0  # Above 0, `update` takes lists of up to this many weights.
        self.allow_np_array = False
        self.num_update = self.begin_num_update = begin_num_update
        self._index_update_count: dict[Hashable, int] = {}
        self._all_index_update_counts: dict[Hashable, dict[Hashable, int]] = {
            0: self._index_update_count
        }
        self.param_dict = param_dict or {}
        self.idx2name = dict(param_idx2name or {})
        self.sym_info: Any = () if sym is None else (sym.attr_dict(), sym.list_arguments())
        self.set_lr_mult({})
        self.set_wd_mult({})

    @staticmethod
    def register(klass: _Class) -> _Class:
        """Class decorator: let `create` find an optimizer by its name, in any case."""
        return _register(klass)

    @staticmethod
    def create_optimizer(name: str, **kwargs: Any) -> Optimizer:
        """The registered optimizer called `name`, made with `kwargs`."""
        known = Optimizer.opt_registry
        if not isinstance(name, str):
            raise TypeError(f"an optimizer's name must be a string, not {type(name).__name__}")
        if name.lower() not in known:
            raise ValueError(f"no optimizer is named '{name}'; choose from {', '.join(known)}")
        return known[name.lower()](**kwargs)

    @property
    def learning_rate(self) -> float:
        """The rate now, before any multiplier."""
        rate: float = self.lr if self.lr_scheduler is None else self.lr_scheduler(self.num_update)
        return rate

    def set_learning_rate(self, lr: float) -> None:
        """Change the rate of an optimizer that has no scheduler."""
        if self.lr_scheduler is not None:
            raise UserWarning("the learning rate cannot be set: lr_scheduler decides it")
        self.lr = lr

    def set_lr_scale(self, args_lrscale: Any) -> None:
        """Refused, as in MXNet 1.9.1."""
        raise DeprecationWarning("set_lr_scale has been replaced by set_lr_mult")

    def set_lr_mult(self, args_lr_mult: Mapping[Any, float]) -> None:
        """Replace the rate multipliers, keyed by index or name."""
        self.lr_mult = {**self._symbol_multipliers("__lr_mult__"), **args_lr_mult}

    def set_wd_mult(self, args_wd_mult: Mapping[Any, float]) -> None:
        """Replace the decay multipliers. Of named weights, only `_weight` and `_gamma` decay."""
        decaying = ("_weight", "_gamma")
        exempt = {name: 0.0 for name in self.idx2name.values() if not name.endswith(decaying)}
        self.wd_mult = {**exempt, **self._symbol_multipliers("__wd_mult__"), **args_wd_mult}

    def create_state(self, index: Any, weight: NDArray) -> Any:
        """What `update` keeps for one weight between steps."""
        return None

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        """Change `weight` and `state` in place."""
        raise NotImplementedError(f"{type(self).__name__} does not define update")

    def create_state_multi_precision(self, index: Any, weight: NDArray) -> Any:
        """The state for `update_multi_precision`: (float32 copy, its state) where one is due."""
        if self._keeps_float32_copy(weight):
            precise = weight.astype(np.float32)
            return precise, self.create_state(index, precise)
        if is_16_bit_float(weight.dtype):
            warnings.warn(
                "16 bits round small updates away; consider multi_precision=True", stacklevel=2
            )
        return self.create_state(index, weight)

    def update_multi_precision(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        """`update`, applied to the float32 copy where there is one."""
        if self._keeps_float32_copy(weight):
            precise, inner = state
            self.update(index, precise, grad.astype(np.float32), inner)
            weight[:] = precise.astype(weight.dtype)
        else:
            self.update(index, weight, grad, state)

    def _keeps_float32_copy(self, weight: NDArray) -> bool:
        return bool(self.multi_precision and is_16_bit_float(weight.dtype))

    def _symbol_multipliers(self, key: str) -> dict[Any, float]:
        attrs, names = self.sym_info or ({}, ())
        return {name: float(attrs[name][key]) for name in names if key in attrs.get(name, ())}

    def _set_current_context(self, device_id: Hashable) -> None:
        """Count updates for each device apart, so that replicas do not advance each other."""
        self._index_update_count = self._all_index_update_counts.setdefault(device_id, {})

    def _update_count(self, index: Any) -> None:
        counts = self._index_update_count
        for key in index if isinstance(index, (list, tuple)) else (index,):
            counts[key] = count = counts.get(key, self.begin_num_update) + 1
            if count > self.num_update:
                self.num_update = count

    def _alike_on_replicas(self, index: Hashable, decide: Callable[[], _T]) -> _T:
        """What `decide()` gave for the first copy of a weight to take the step just counted.

        Whatever an update advances or draws in the optimizer itself must pass through here, or
        the copies on several devices would drift apart. A module gives those one name.
        """
        latest = vars(self).setdefault("_decisions", {})
        weight, step = self.idx2name.get(index, index), self._index_update_count[index]
        if weight not in latest or latest[weight][0] != step:
            latest[weight] = step, decide()
        return latest[weight][1]

    def _multiplier(self, index: Hashable, kind: str) -> Any:
        if index in self.param_dict:
            return getattr(self.param_dict[index], kind)
        table = getattr(self, kind)
        return table.get(index if index in table else self.idx2name.get(index), 1.0)

    def _get_lrs(self, indices: Iterable[Any]) -> list[float]:
        # Not `learning_rate`, which subclasses shadow with attributes of their own.
        rate = self.lr if self.lr_scheduler is None else self.lr_scheduler(self.num_update)
        return [rate * self._multiplier(index, "lr_mult") for index in indices]

    def _get_wds(self, indices: Iterable[Any]) -> list[float]:
        return [self.wd * self._multiplier(index, "wd_mult") for index in indices]

    def _get_lr(self, index: Any) -> float:
        return self._get_lrs([index])[0]

    def _get_wd(self, index: Any) -> float:
        return self._get_wds([index])[0]

    def _gradient_settings(self) -> dict[str, Any]:
        """The keywords that every update operator takes."""
        if self.clip_gradient:
            return {"rescale_grad": self.rescale_grad, "clip_gradient": self.clip_gradient}
        return {"rescale_grad": self.rescale_grad}

    def _step_settings(self, index: Any) -> dict[str, Any]:
        """Counts a step, and returns its rate and decay along with `_gradient_settings`."""
        self._update_count(index)
        return {"lr": self._get_lr(index), "wd": self._get_wd(index), **self._gradient_settings()}

    def _prepared(self, grad: Any, decay: Any = None) -> Any:
        """The gradient rescaled, with any `decay` added, and then clipped."""
        grad = grad * self.rescale_grad
        if decay is not None:
            grad = grad + decay
        bound = self.clip_gradient
        return grad if bound is None or bound < 0 else ndarray.clip(grad, -bound, bound)

    def __getstate__(self) -> dict[str, Any]:
        unsaved = ("param_dict", "_decisions")
        return {key: value for key, value in vars(self).items() if key not in unsaved}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Files from early versions of MXNet lack these.
        vars(self).update(aggregate_num=0, allow_np_array=False, multi_precision=False, sym_info=())
        vars(self).update(state, param_dict={})
        if "_index_update_count" in state:
            vars(self).setdefault("_all_index_update_counts", {0: self._index_update_count})
        if (sym := state.get("sym")) is not None and "sym_info" not in state:
            self.sym_info = sym.attr_dict(), sym.list_arguments()


Optimizer.opt_registry = registry._table(Optimizer)
_register = registry.get_register_func(Optimizer, "optimizer")
register = Optimizer.register
create = Optimizer.create_optimizer


def _built_in(klass: _Class) -> _Class:
    """`register`, for a class that MXNet has too."""
    klass.__module__ = _MODULE_IN_FILES
    return register(klass)
