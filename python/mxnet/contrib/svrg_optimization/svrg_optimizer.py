"""The optimizer of an `SVRGModule`. Its names are part of the `.states` format."""

import inspect
from typing import Any

from ...ndarray import NDArray
from ...optimizer import Optimizer, create, register

__all__: list[str] = []

FULL_SUFFIX = "_full"


@register
class _AssignmentOptimizer(Optimizer):
    """Replaces the value, so that a kvstore only sums what is pushed."""

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        grad.copyto(weight)


@register
class _SVRGOptimizer(Optimizer):
    """`default_optimizer`, except that a key named `WEIGHT_full` is assigned what is pushed.

    So one kvstore can both update the weights and sum their full gradients.
    """

    def __init__(self, default_optimizer: str | Optimizer, **kwargs: Any) -> None:
        common = kwargs.keys() & inspect.signature(Optimizer).parameters.keys()
        super().__init__(**{key: kwargs[key] for key in common})
        if isinstance(default_optimizer, str):
            default_optimizer = create(default_optimizer, **kwargs)
        elif others := kwargs.keys() - common:
            raise TypeError(f"{sorted(others)} cannot change an optimizer that is already made")
        self.default_opt, self.aux_opt = default_optimizer, _AssignmentOptimizer()

    def _for(self, index: Any) -> Optimizer:
        name = str(self.idx2name.get(index, index))
        weight = name.removesuffix(FULL_SUFFIX)
        is_sum = weight != name and weight in self.idx2name.values()
        return self.aux_opt if is_sum else self.default_opt

    @property
    def learning_rate(self) -> float:
        return self.default_opt.learning_rate

    def set_learning_rate(self, lr: float) -> None:
        self.default_opt.set_learning_rate(lr)

    def _set_current_context(self, device_id: Any) -> None:
        self.default_opt._set_current_context(device_id)

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return self._for(index).create_state(index, weight)

    def create_state_multi_precision(self, index: Any, weight: NDArray) -> Any:
        return self._for(index).create_state_multi_precision(index, weight)

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        self._for(index).update(index, weight, grad, state)

    def update_multi_precision(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        self._for(index).update_multi_precision(index, weight, grad, state)
