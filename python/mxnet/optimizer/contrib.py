"""Contributed optimizers. This module's path is part of the `.states` format."""

from typing import Any

from .. import ndarray
from ..ndarray import NDArray
from ..ndarray._creation import zeros_as_given
from .optimizer import Optimizer, register

__all__ = ["GroupAdaGrad"]


@register
class GroupAdaGrad(Optimizer):
    """`AdaGrad` for matrices, with one rate for each row and no weight decay."""

    def __init__(self, eps: float = 1e-5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.float_stable_eps = eps

    def create_state(self, index: Any, weight: NDArray) -> Any:
        if weight.ndim != 2:
            raise AssertionError(f"GroupAdaGrad updates matrices, not the shape {weight.shape}")
        return zeros_as_given((len(weight), 1), weight.context, weight.dtype, weight.stype)

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        settings = {"epsilon": self.float_stable_eps, **self._step_settings(index)}
        if decay := settings.pop("wd"):
            raise AssertionError(f"GroupAdaGrad has no weight decay, but wd is {decay}")
        ndarray.contrib.group_adagrad_update(weight, grad, state, out=weight, **settings)
