"""The optimizers. This module's path and their attribute names are part of the `.states` format."""

from __future__ import annotations

import math
import warnings
from collections.abc import Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np

from .. import ndarray, registry
from ..ndarray import NDArray
from .updater import Updater as Updater
from .updater import get_updater as get_updater

if TYPE_CHECKING:
    from ..gluon.parameter import Parameter
    from ..lr_scheduler import LRScheduler
    from ..symbol import Symbol

_Class = TypeVar("_Class", bound=type)


def _zeros_like(weight: NDArray) -> NDArray:
    zeros: NDArray = ndarray.zeros(weight.shape, ctx=weight.context, dtype=weight.dtype)
    return zeros


def _average_in(average: Any, share: float, value: Any) -> None:
    ndarray.elemwise_add(share * average, (1 - share) * value, out=average)


def _as_lists(index: Any, *others: Any) -> tuple[Any, ...]:
    """The arguments of `update` for several weights, given those for one or for several."""
    if isinstance(index, (list, tuple)):
        return index, *others
    return [index], *([each] for each in others)


def NDabs(data: Any = None, out: Any = None, name: Any = None, **kwargs: Any) -> Any:
    """`mx.nd.abs`, under the name that custom optimizers import."""
    return ndarray.abs(data, out=out, name=name, **kwargs)


class Optimizer:
    """Base class. A subclass defines `update` and, if it keeps state, `create_state`.

    A gradient is multiplied by `rescale_grad` and clipped to `clip_gradient`; `wd` is the weight
    decay. Weights are identified by an index. Its multipliers for the rate and the decay come from
    `param_dict[index]`, or else from `set_lr_mult` and `set_wd_mult`, or the attributes in `sym`,
    with `param_idx2name` giving the names. `multi_precision` updates float16 weights through a
    float32 copy.
    """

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
        if weight.dtype == np.float16:
            warnings.warn(
                "float16 rounds small updates away; consider multi_precision=True", stacklevel=2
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
        return bool(self.multi_precision and weight.dtype == np.float16)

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
        return grad if bound is None else ndarray.clip(grad, -bound, bound)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "param_dict"}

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


class _Descent(Optimizer):
    """Keeps a velocity if there is momentum. Saved states have any float32 copy after it."""

    momentum: float

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return _zeros_like(weight) if self.momentum else None

    def create_state_multi_precision(self, index: Any, weight: NDArray) -> Any:
        state = super().create_state_multi_precision(index, weight)
        return state[::-1] if self._keeps_float32_copy(weight) else state

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        self._update_impl(index, weight, grad, state)

    def update_multi_precision(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        first = weight[0] if isinstance(index, (list, tuple)) else weight
        self._update_impl(index, weight, grad, state, self._keeps_float32_copy(first))

    def _momentum_operator(self, multi_precision: bool) -> Any:
        return ndarray.mp_sgd_mom_update if multi_precision else ndarray.sgd_mom_update

    def _update_impl(
        self, indices: Any, weights: Any, grads: Any, states: Any, multi_precision: bool = False
    ) -> None:
        indices, weights, grads, states = _as_lists(indices, weights, grads, states)
        self._update_count(indices)
        common = self._gradient_settings()
        rates, decays = self._get_lrs(indices), self._get_wds(indices)
        for weight, grad, state, lr, wd in zip(weights, grads, states, rates, decays, strict=True):
            velocity, *precise = state if multi_precision else (state,)
            if velocity is None:
                op = ndarray.mp_sgd_update if precise else ndarray.sgd_update
                op(weight, grad, *precise, out=weight, lr=lr, wd=wd, **common)
            else:
                op = self._momentum_operator(multi_precision)
                arrays = (weight, grad, velocity, *precise)
                op(*arrays, out=weight, lr=lr, wd=wd, momentum=self.momentum, **common)


@register
class SGD(_Descent):
    """Gradient descent with momentum.

    With `g` the rescaled and clipped gradient: `v = momentum * v - lr * (g + wd * w)`, `w += v`.
    `lazy_update` concerns sparse gradients only.
    """

    def __init__(self, momentum: float = 0.0, lazy_update: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.aggregate_num = 4
        self.lazy_update = lazy_update
        self.momentum = momentum


@register
class ccSGD(SGD):
    """An old name for `SGD`."""


@register
class NAG(_Descent):
    """`SGD` with Nesterov's momentum: each step looks ahead along the new velocity."""

    def __init__(self, momentum: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.momentum = momentum

    def _momentum_operator(self, multi_precision: bool) -> Any:
        return ndarray.mp_nag_mom_update if multi_precision else ndarray.nag_mom_update


@register
class LARS(_Descent):
    """`SGD` with each weight's rate scaled by `eta * |w| / (|g| + wd * |w| + eps)` (You, 2017).

    Weights whose names in `param_idx2name` end in gamma, beta or bias keep the plain rate. With
    `momentum_correction`, the velocity is rescaled in the update that first sees a new rate.
    """

    def __init__(
        self,
        momentum: float = 0.0,
        lazy_update: bool = True,
        eta: float = 0.001,
        eps: float = 0,
        momentum_correction: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.aggregate_num = 4
        self.eta, self.eps = eta, eps
        self.momentum, self.momentum_correction = momentum, momentum_correction
        self.lazy_update = lazy_update
        self.cur_lr: float | None = None
        self.last_lr: float | None = None

    def set_wd_mult(self, args_wd_mult: Mapping[Any, float]) -> None:
        """Replace the decay multipliers. Of named weights, only `_weight` decays."""
        super().set_wd_mult(args_wd_mult)
        exempt = {name: 0.0 for name in self.idx2name.values() if not name.endswith("_weight")}
        self.wd_mult = exempt | self.wd_mult

    def _next_momentum(self) -> float:
        rate = self.learning_rate
        self.last_lr, self.cur_lr = rate if self.cur_lr is None else self.cur_lr, rate
        if self.momentum_correction and self.last_lr:
            return self.momentum * rate / self.last_lr
        return self.momentum

    def _update_impl(
        self, indices: Any, weights: Any, grads: Any, states: Any, multi_precision: bool = False
    ) -> None:
        indices, weights, grads, states = _as_lists(indices, weights, grads, states)
        self._update_count(indices)
        count, momentum = len(indices), self._next_momentum()
        adapts = [not self.idx2name.get(i, "").endswith(("gamma", "beta", "bias")) for i in indices]
        table = [self._get_lrs(indices), self._get_wds(indices), adapts]
        rates, decays, mask = ndarray.array(table, ctx=weights[0].context)
        rates = ndarray.multi_lars(
            rates,
            ndarray.multi_sum_sq(*weights, num_arrays=count) * mask,  # 0 leaves the rate as it is.
            ndarray.multi_sum_sq(*grads, num_arrays=count),
            decays,
            eta=self.eta,
            eps=self.eps,
            rescale_grad=abs(self.rescale_grad),
        )
        arrays = []
        for weight, grad, state in zip(weights, grads, states, strict=True):
            kept = state if multi_precision else (state,)
            arrays += [weight, grad, *(each for each in kept if each is not None)]
        settings, name = self._gradient_settings(), "sgd_update"
        if (states[0][0] if multi_precision else states[0]) is not None:
            settings["momentum"], name = momentum, "sgd_mom_update"
        op = getattr(ndarray, f"preloaded_multi_{'mp_' * multi_precision}{name}")
        op(*arrays, rates, decays, num_weights=count, out=weights, **settings)


@register
class LBSGD(Optimizer):
    """`SGD` for large batches: it averages `batch_scale` gradients, then takes one step.

    Over `warmup_epochs` of `updates_per_epoch` gradients, counted from `begin_epoch`, the rate
    grows to `batch_scale` times its value, along a "linear", "power2" or "sqrt" curve. The strategy
    "lars" scales it by the norms of the weight and the gradient instead. `num_epochs` is only kept.
    """

    _WARMUP_POWERS: ClassVar[dict[str, float]] = {"linear": 1, "power2": 2, "sqrt": 0.5}

    def __init__(
        self,
        momentum: float = 0.0,
        multi_precision: bool = False,
        warmup_strategy: str = "linear",
        warmup_epochs: int = 5,
        batch_scale: int = 1,
        updates_per_epoch: int = 32,
        begin_epoch: int = 0,
        num_epochs: int = 60,
        **kwargs: Any,
    ) -> None:
        super().__init__(multi_precision=multi_precision, **kwargs)
        strategies = [*self._WARMUP_POWERS, "lars"]
        if warmup_strategy not in strategies:
            raise ValueError(f"warmup_strategy={warmup_strategy!r} is not one of {strategies}")
        self.batch_scale, self.momentum = batch_scale, momentum
        self.warmup_epochs, self.warmup_strategy = warmup_epochs, warmup_strategy
        self.num_epochs, self.updates_per_epoch = num_epochs, updates_per_epoch
        self.init_updates = begin_epoch * updates_per_epoch
        self.cumgrads: dict[Hashable, dict[str, Any]] = {}

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return _zeros_like(weight) if self.momentum else None

    def _rate_factor(self, seen: int, weight: NDArray, grad: NDArray, wd: float) -> float:
        if self.warmup_strategy == "lars":
            weights, grads = ndarray.multi_sum_sq(weight, grad, num_arrays=2).asnumpy().tolist()
            return min(max(math.sqrt(weights / (grads + wd * weights + 1e-18)), 0.01), 100)
        length = self.warmup_epochs * self.updates_per_epoch
        progress = 1 if seen >= length else seen / length
        return 1 + (self.batch_scale - 1) * math.pow(
            progress, self._WARMUP_POWERS[self.warmup_strategy]
        )

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        rate = self._get_lr(index)  # Unlike the others, it reads the schedule before it counts.
        settings = self._step_settings(index)
        pending = self.cumgrads.setdefault(index, {"cum_grad": 0, "num_cums": self.init_updates})
        pending["cum_grad"] = grad + pending["cum_grad"]
        pending["num_cums"] += 1
        if pending["num_cums"] % self.batch_scale:
            return
        mean, pending["cum_grad"] = pending["cum_grad"] / self.batch_scale, 0
        settings["lr"] = rate * self._rate_factor(pending["num_cums"], weight, mean, settings["wd"])
        if state is None:
            ndarray.sgd_update(weight, mean, out=weight, **settings)
        else:
            settings["momentum"] = self.momentum
            ndarray.sgd_mom_update(weight, mean, state, out=weight, **settings)


@register
class Signum(Optimizer):
    """Steps of one size, against the sign of the gradient's moving average (Bernstein, 2018).

    `wd_lh` is a weight decay that bypasses the average and the sign.
    """

    def __init__(
        self, learning_rate: float = 0.01, momentum: float = 0.9, wd_lh: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.momentum, self.wd_lh = momentum, wd_lh

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return _zeros_like(weight) if self.momentum else None

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        settings = self._step_settings(index)
        if state is None:
            settings["wd"] += self.wd_lh  # Without momentum, `wd` bypasses the sign as well.
            ndarray.signsgd_update(weight, grad, out=weight, **settings)
        else:
            settings.update(momentum=self.momentum, wd_lh=self.wd_lh)
            ndarray.signum_update(weight, grad, state, out=weight, **settings)


@register
class DCASGD(Optimizer):
    """`SGD` that corrects a late gradient, by `lamda`, for the weight's move (Zheng, 2017)."""

    def __init__(self, momentum: float = 0.0, lamda: float = 0.04, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.lamda, self.momentum = lamda, momentum

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return _zeros_like(weight) if self.momentum else None, weight.copy()

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        self._update_count(index)
        (velocity, earlier), grad = state, self._prepared(grad)
        grad = grad + self.lamda * grad * grad * (weight - earlier)
        weight.copyto(earlier)
        settings = {"lr": self._get_lr(index), "wd": self._get_wd(index), "out": weight}
        if velocity is None:
            ndarray.sgd_update(weight, grad, **settings)
        else:
            ndarray.sgd_mom_update(weight, grad, velocity, momentum=self.momentum, **settings)


@register
class SGLD(Optimizer):
    """Langevin dynamics: half a step of `SGD`, plus normal noise whose variance is the rate."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        settings = self._step_settings(index)
        rate = settings.pop("lr")
        ndarray.sgd_update(weight, grad, out=weight, lr=rate / 2, **settings)
        weight += math.sqrt(rate) * ndarray._internal._random_normal_like(weight)


@register
class Adam(Optimizer):
    """Adam (Kingma and Ba, 2015), with the weight decay added to the gradient.

    `beta1` and `beta2` are the decay rates of the gradient's mean and mean square. `lazy_update`
    concerns sparse gradients only.
    """

    def __init__(
        self,
        learning_rate: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        lazy_update: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.lazy_update = lazy_update
        self.epsilon = epsilon
        self.beta1, self.beta2 = beta1, beta2

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return _zeros_like(weight), _zeros_like(weight)

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        settings = self._step_settings(index)
        steps = self._index_update_count[index]
        settings["lr"] *= math.sqrt(1 - self.beta2**steps) / (1 - self.beta1**steps)
        settings.update(beta1=self.beta1, beta2=self.beta2, epsilon=self.epsilon)
        ndarray.adam_update(weight, grad, *state, out=weight, **settings)


@register
class Adamax(Optimizer):
    """`Adam` with a decaying maximum of the gradient's magnitude in place of its mean square."""

    def __init__(
        self, learning_rate: float = 0.002, beta1: float = 0.9, beta2: float = 0.999, **kwargs: Any
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.beta1, self.beta2 = beta1, beta2

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return _zeros_like(weight), _zeros_like(weight)

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        self._update_count(index)
        (mean, peak), grad = state, self._prepared(grad, self._get_wd(index) * weight)
        _average_in(mean, self.beta1, grad)
        ndarray.broadcast_maximum(self.beta2 * peak, ndarray.abs(grad), out=peak)
        rate = self._get_lr(index) / (1 - self.beta1 ** self._index_update_count[index])
        weight -= rate * mean / (peak + (peak == 0))  # Where no gradient has come, avoid 0 / 0.


@register
class Nadam(Optimizer):
    """`Adam` with Nesterov's momentum, warmed up at a pace of `schedule_decay` (Dozat, 2016)."""

    def __init__(
        self,
        learning_rate: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        schedule_decay: float = 0.004,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.epsilon, self.schedule_decay = epsilon, schedule_decay
        self.beta1, self.beta2 = beta1, beta2
        self.m_schedule = 1.0  # The product of the momenta so far, over all weights.

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return _zeros_like(weight), _zeros_like(weight)

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        self._update_count(index)
        steps = self._index_update_count[index]
        now, ahead = (
            self.beta1 * (1 - 0.96 ** (step * self.schedule_decay) / 2)
            for step in (steps, steps + 1)
        )
        self.m_schedule *= now
        (mean, square), grad = state, self._prepared(grad, self._get_wd(index) * weight)
        _average_in(mean, self.beta1, grad)
        _average_in(square, self.beta2, grad * grad)
        direction = grad * ((1 - now) / (1 - self.m_schedule))
        direction += mean * (ahead / (1 - self.m_schedule * ahead))
        spread = ndarray.sqrt(square / (1 - self.beta2**steps)) + self.epsilon
        weight -= self._get_lr(index) * direction / spread


@register
class LAMB(Optimizer):
    """`Adam` with each weight's step scaled to its norm times the rate (You, 2019).

    That norm is first brought within `lower_bound` and `upper_bound`.
    """

    def __init__(
        self,
        learning_rate: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-6,
        lower_bound: float | None = None,
        upper_bound: float | None = None,
        bias_correction: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.aggregate_num = 45
        self.bias_correction, self.epsilon = bias_correction, epsilon
        self.lower_bound, self.upper_bound = lower_bound, upper_bound
        self.beta1, self.beta2 = beta1, beta2

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return _zeros_like(weight), _zeros_like(weight)

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        self._update_impl(index, weight, grad, state)

    def update_multi_precision(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        first = weight[0] if isinstance(index, (list, tuple)) else weight
        self._update_impl(index, weight, grad, state, self._keeps_float32_copy(first))

    def _update_impl(
        self, indices: Any, weights: Any, grads: Any, states: Any, multi_precision: bool = False
    ) -> None:
        indices, weights, grads, states = _as_lists(indices, weights, grads, states)
        self._update_count(indices)
        update, copies = ndarray.contrib.multi_lamb_update, []
        if multi_precision:
            precise, states = zip(*states, strict=True)
            update, copies = ndarray.contrib.multi_mp_lamb_update, [precise]
        update(
            weights,
            grads,
            *zip(*states, strict=True),
            *copies,
            step_count=[self._index_update_count[index] for index in indices],
            lrs=self._get_lrs(indices),
            wds=self._get_wds(indices),
            out=weights,
            bias_correction=self.bias_correction,
            lower_bound=self.lower_bound or -1,
            upper_bound=self.upper_bound or -1,
            epsilon=self.epsilon,
            beta1=self.beta1,
            beta2=self.beta2,
            **self._gradient_settings(),
        )


@register
class AdaGrad(Optimizer):
    """Divides each element's step by the root of `eps` plus its squared gradients so far."""

    def __init__(self, eps: float = 1e-7, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.float_stable_eps = eps

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return _zeros_like(weight)

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        settings = {"epsilon": self.float_stable_eps, **self._step_settings(index)}
        ndarray._internal._sparse_adagrad_update(weight, grad, state, out=weight, **settings)


@register
class AdaDelta(Optimizer):
    """Scales the gradient by the ratio of recent steps to recent gradients (Zeiler, 2012).

    `rho` is the decay rate of both mean squares. The method has no learning rate.
    """

    def __init__(self, rho: float = 0.9, epsilon: float = 1e-5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.epsilon, self.rho = epsilon, rho

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return _zeros_like(weight), _zeros_like(weight)

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        self._update_count(index)
        (gradients, steps), grad = state, self._prepared(grad)
        _average_in(gradients, self.rho, grad * grad)
        step = grad * ndarray.sqrt((steps + self.epsilon) / (gradients + self.epsilon))
        _average_in(steps, self.rho, step * step)
        ndarray.sgd_update(weight, step, out=weight, lr=1, wd=self._get_wd(index))


@register
class RMSProp(Optimizer):
    """Divides the gradient by the root of its mean square, which decays at a rate of `gamma1`.

    `centered` uses the variance instead, and adds a momentum of `gamma2` (Graves, 2013).
    `clip_weights` bounds the magnitude of the weights.
    """

    def __init__(
        self,
        learning_rate: float = 0.001,
        gamma1: float = 0.9,
        gamma2: float = 0.9,
        epsilon: float = 1e-8,
        centered: bool = False,
        clip_weights: float | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.centered, self.clip_weights, self.epsilon = centered, clip_weights, epsilon
        self.gamma1, self.gamma2 = gamma1, gamma2

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return tuple(_zeros_like(weight) for _ in range(3 if self.centered else 1))

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        settings = self._step_settings(index)
        settings.update(
            gamma1=self.gamma1, epsilon=self.epsilon, clip_weights=self.clip_weights or -1
        )
        if self.centered:
            settings["gamma2"] = self.gamma2
        op = ndarray.rmspropalex_update if self.centered else ndarray.rmsprop_update
        op(weight, grad, *state, out=weight, **settings)


@register
class Ftrl(Optimizer):
    """Follow the Regularized Leader (McMahan, 2013). `lamda1` is the L1 penalty; `beta` damps."""

    def __init__(
        self, lamda1: float = 0.01, learning_rate: float = 0.1, beta: float = 1, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)  # A scheduler keeps its own base_lr.
        self.lr, self.beta, self.lamda1 = learning_rate, beta, lamda1

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return _zeros_like(weight), _zeros_like(weight)

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        settings = {"beta": self.beta, "lamda1": self.lamda1, **self._step_settings(index)}
        ndarray.ftrl_update(weight, grad, *state, out=weight, **settings)


@register
class FTML(Optimizer):
    """Follow the Moving Leader (Zheng and Kwok, 2017). The settings are as in `Adam`."""

    def __init__(
        self, beta1: float = 0.6, beta2: float = 0.999, epsilon: float = 1e-8, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.beta1, self.beta2, self.epsilon = beta1, beta2, epsilon

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return _zeros_like(weight), _zeros_like(weight), _zeros_like(weight)

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        settings = self._step_settings(index)
        settings["clip_grad"] = settings.pop("clip_gradient", -1)
        settings.update(beta1=self.beta1, beta2=self.beta2, epsilon=self.epsilon)
        steps = self._index_update_count[index]
        ndarray.ftml_update(weight, grad, *state, out=weight, t=steps, **settings)


@register
class Test(Optimizer):
    """For tests of stores: adds the rescaled gradient, and keeps the new weight as its state."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return _zeros_like(weight)

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        weight += self.rescale_grad * grad
        weight.copyto(state)
