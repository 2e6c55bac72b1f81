"""Optimizers whose rate is the same for all elements of a weight."""

import math
from collections.abc import Hashable, Mapping
from typing import Any, ClassVar

from .. import ndarray
from ..ndarray import NDArray
from ..ndarray._sparse_arrays import stored_values
from ._base import Optimizer, _as_lists, _built_in, _zeros_like


def _any_sparse(*arrays: NDArray) -> bool:
    return any(array.stype != "default" for array in arrays)


def _plus(grad: NDArray, total: Any) -> NDArray:
    """`total` is 0, or an array on any device."""
    return grad + (total.as_in_context(grad.context) if isinstance(total, NDArray) else total)


class _Descent(Optimizer):
    """Keeps a velocity if there is momentum. Saved states have any float32 copy after it."""

    momentum: float
    lazy_update: bool | None = None  # None where the operators have no such setting.

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return _zeros_like(weight, bool(self.lazy_update)) if self.momentum else None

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

    def _step_together(self, weights: Any, grads: Any, states: Any, **settings: Any) -> bool:
        """Updates all the weights with one operator if that pays, and says whether it did."""
        return False

    def _update_impl(
        self, indices: Any, weights: Any, grads: Any, states: Any, multi_precision: bool = False
    ) -> None:
        indices, weights, grads, states = _as_lists(indices, weights, grads, states)
        self._update_count(indices)
        common = self._gradient_settings()
        rates, decays = self._get_lrs(indices), self._get_wds(indices)
        parts = [state if multi_precision else (state,) for state in states]
        if self._step_together(weights, grads, parts, lrs=rates, wds=decays, **common):
            return
        for weight, grad, part, lr, wd in zip(weights, grads, parts, rates, decays, strict=True):
            self._step(weight, grad, part, self.momentum, lr=lr, wd=wd, **common)

    def _step(self, weight: Any, grad: Any, state: Any, momentum: float, **settings: Any) -> None:
        velocity, *precise = state
        if grad.stype != "default" and self.lazy_update is not None:
            settings["lazy_update"] = self.lazy_update
        if velocity is None:
            op = ndarray.mp_sgd_update if precise else ndarray.sgd_update
            op(weight, grad, *precise, out=weight, **settings)
        else:
            op = self._momentum_operator(bool(precise))
            op(weight, grad, velocity, *precise, out=weight, momentum=momentum, **settings)


@_built_in
class SGD(_Descent):
    """Gradient descent with momentum.

    With `g` the rescaled and clipped gradient: `v = momentum * v - lr * (g + wd * w)`, `w += v`.
    With `lazy_update`, a row_sparse gradient changes only the rows that it stores.
    """

    def __init__(self, momentum: float = 0.0, lazy_update: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.aggregate_num = 4
        self.lazy_update = lazy_update
        self.momentum = momentum

    def _step_together(self, weights: Any, grads: Any, states: Any, **settings: Any) -> bool:
        context, coasts = weights[0].context, states[0][0] is not None
        if len(weights) == 1 or context.device_type != "gpu":
            return False
        if any(weight.context != context for weight in weights) or _any_sparse(*weights, *grads):
            return False
        if any((state[0] is not None) != coasts for state in states):
            return False
        mixed = len(states[0]) > 1
        if coasts:
            op = ndarray.multi_mp_sgd_mom_update if mixed else ndarray.multi_sgd_mom_update
            settings["momentum"] = self.momentum
        else:
            op = ndarray.multi_mp_sgd_update if mixed else ndarray.multi_sgd_update
        arrays = [
            array
            for weight, grad, state in zip(weights, grads, states, strict=True)
            for array in (weight, grad, *state)
            if array is not None
        ]
        op(*arrays, out=list(weights), num_weights=len(weights), **settings)
        return True


@_built_in
class ccSGD(SGD):
    """An old name for `SGD`."""


@_built_in
class NAG(_Descent):
    """`SGD` with Nesterov's momentum: each step looks ahead along the new velocity."""

    def __init__(self, momentum: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.momentum = momentum

    def _momentum_operator(self, multi_precision: bool) -> Any:
        return ndarray.mp_nag_mom_update if multi_precision else ndarray.nag_mom_update


@_built_in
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
        count, momentum = len(indices), self._alike_on_replicas(indices[0], self._next_momentum)
        adapts = [not self.idx2name.get(i, "").endswith(("gamma", "beta", "bias")) for i in indices]
        table = [self._get_lrs(indices), self._get_wds(indices), adapts]
        rates, decays, mask = ndarray.array(table, ctx=weights[0].context)
        rates = ndarray.multi_lars(  # A norm of 0 leaves the rate as it is.
            rates,
            ndarray.multi_sum_sq(*map(stored_values, weights), num_arrays=count) * mask,
            ndarray.multi_sum_sq(*map(stored_values, grads), num_arrays=count),
            decays,
            eta=self.eta,
            eps=self.eps,
            rescale_grad=abs(self.rescale_grad),
        )
        if _any_sparse(*weights, *grads):
            steps = zip(
                weights, grads, states, rates.asnumpy(), self._get_wds(indices), strict=True
            )
            for weight, grad, state, lr, wd in steps:
                kept = state if multi_precision else (state,)
                self._step(weight, grad, kept, momentum, lr=lr, wd=wd, **self._gradient_settings())
            return
        arrays = []
        for weight, grad, state in zip(weights, grads, states, strict=True):
            kept = state if multi_precision else (state,)
            arrays += [weight, grad, *(each for each in kept if each is not None)]
        settings, name = self._gradient_settings(), "sgd_update"
        if (states[0][0] if multi_precision else states[0]) is not None:
            settings["momentum"], name = momentum, "sgd_mom_update"
        op = getattr(ndarray, f"preloaded_multi_{'mp_' * multi_precision}{name}")
        op(*arrays, rates, decays, num_weights=count, out=weights, **settings)


@_built_in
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
        return _zeros_like(weight, lazy=True) if self.momentum else None

    def _rate_factor(self, seen: int, weight: NDArray, grad: NDArray, wd: float) -> float:
        if self.warmup_strategy == "lars":
            weights, grads = ndarray.multi_sum_sq(weight, grad, num_arrays=2).asnumpy().tolist()
            return min(max(math.sqrt(weights / (grads + wd * weights + 1e-18)), 0.01), 100)
        length = self.warmup_epochs * self.updates_per_epoch
        progress = 1 if seen >= length else seen / length
        return 1 + (self.batch_scale - 1) * math.pow(
            progress, self._WARMUP_POWERS[self.warmup_strategy]
        )

    def _gather(self, index: Any, grad: NDArray) -> tuple[int, Any]:
        """Keeps a gradient. Returns the count so far, and the sum of the step's earlier ones."""
        pending = self.cumgrads.setdefault(index, {"cum_grad": 0, "num_cums": self.init_updates})
        earlier = pending["cum_grad"]
        pending["num_cums"] += 1
        pending["cum_grad"] = _plus(grad, earlier) if pending["num_cums"] % self.batch_scale else 0
        return pending["num_cums"], earlier

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        before = self._get_lr(index)  # Unlike the others, it reads the schedule before it counts.
        settings = self._step_settings(index)
        rate, (seen, earlier) = self._alike_on_replicas(
            index, lambda: (before, self._gather(index, grad))
        )
        if seen % self.batch_scale:
            return
        mean = _plus(grad, earlier) / self.batch_scale
        settings["lr"] = rate * self._rate_factor(seen, weight, mean, settings["wd"])
        if state is None:
            ndarray.sgd_update(weight, mean, out=weight, **settings)
        else:
            settings["momentum"] = self.momentum
            ndarray.sgd_mom_update(weight, mean, state, out=weight, **settings)


@_built_in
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


@_built_in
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
        settings = {"lr": self._get_lr(index), "wd": self._get_wd(index), "lazy_update": False}
        if velocity is None:
            ndarray.sgd_update(weight, grad, out=weight, **settings)
        else:
            settings["momentum"] = self.momentum
            ndarray.sgd_mom_update(weight, grad, velocity, out=weight, **settings)


@_built_in
class SGLD(Optimizer):
    """Langevin dynamics: half a step of `SGD`, plus normal noise whose variance is the rate."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        settings = self._step_settings(index)
        rate = settings.pop("lr")
        ndarray.sgd_update(weight, grad, out=weight, lr=rate / 2, lazy_update=False, **settings)
        draw = ndarray._internal._random_normal_like
        noise = self._alike_on_replicas(index, lambda: draw(weight))
        weight += math.sqrt(rate) * noise.as_in_context(weight.context)


@_built_in
class Test(Optimizer):
    """For tests of stores: adds the rescaled gradient, and keeps the new weight as its state."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return _zeros_like(weight)

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        weight += self.rescale_grad * grad
        weight.copyto(state)
