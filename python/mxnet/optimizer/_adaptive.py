"""Optimizers that adapt a rate to each element of a weight."""

import math
from typing import Any

from .. import ndarray
from ..ndarray import NDArray
from ._base import Optimizer, _as_lists, _built_in, _zeros_like


def _average_in(average: Any, share: float, value: Any) -> None:
    ndarray.elemwise_add(share * average, (1 - share) * value, out=average)


@_built_in
class Adam(Optimizer):
    """Adam (Kingma and Ba, 2015), with the weight decay added to the gradient.

    `beta1` and `beta2` are the decay rates of the gradient's mean and mean square. With
    `lazy_update`, a row_sparse gradient changes only the rows that it stores.
    """

    lazy_update = True  # For the files of versions without this setting.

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
        return _zeros_like(weight, self.lazy_update), _zeros_like(weight, self.lazy_update)

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        settings = self._step_settings(index)
        steps = self._index_update_count[index]
        settings["lr"] *= math.sqrt(1 - self.beta2**steps) / (1 - self.beta1**steps)
        settings.update(beta1=self.beta1, beta2=self.beta2, epsilon=self.epsilon)
        if grad.stype != "default":
            settings["lazy_update"] = self.lazy_update
        ndarray.adam_update(weight, grad, *state, out=weight, **settings)


@_built_in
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


@_built_in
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
        self.m_schedule = product = self._alike_on_replicas(index, lambda: self.m_schedule * now)
        (mean, square), grad = state, self._prepared(grad, self._get_wd(index) * weight)
        _average_in(mean, self.beta1, grad)
        _average_in(square, self.beta2, grad * grad)
        direction = grad * ((1 - now) / (1 - product))
        direction += mean * (ahead / (1 - product * ahead))
        spread = ndarray.sqrt(square / (1 - self.beta2**steps)) + self.epsilon
        weight -= self._get_lr(index) * direction / spread


@_built_in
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


@_built_in
class AdaGrad(Optimizer):
    """Divides each element's step by the root of `eps` plus its squared gradients so far."""

    def __init__(self, eps: float = 1e-7, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.float_stable_eps = eps

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return _zeros_like(weight, lazy=True)

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        settings = {"epsilon": self.float_stable_eps, **self._step_settings(index)}
        ndarray._internal._sparse_adagrad_update(weight, grad, state, out=weight, **settings)


@_built_in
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
        ndarray.sgd_update(
            weight, step, out=weight, lr=1, wd=self._get_wd(index), lazy_update=False
        )


@_built_in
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


@_built_in
class Ftrl(Optimizer):
    """Follow the Regularized Leader (McMahan, 2013). `lamda1` is the L1 penalty; `beta` damps."""

    def __init__(
        self, lamda1: float = 0.01, learning_rate: float = 0.1, beta: float = 1, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)  # A scheduler keeps its own base_lr.
        self.lr, self.beta, self.lamda1 = learning_rate, beta, lamda1

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return _zeros_like(weight, lazy=True), _zeros_like(weight, lazy=True)

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        settings = {"beta": self.beta, "lamda1": self.lamda1, **self._step_settings(index)}
        ndarray.ftrl_update(weight, grad, *state, out=weight, **settings)


@_built_in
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
