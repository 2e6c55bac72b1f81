"""Friendlier forms of the AdamW and LAMB operators, for `mx.nd.contrib` and `mx.sym.contrib`."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

from .base import numeric_types


def _interleaved(*lists: Sequence[Any]) -> list[Any]:
    return list(chain.from_iterable(zip(*lists, strict=True)))


class Updates:
    """`internal` is the front end's module of operators."""

    def __init__(self, internal: Any) -> None:
        self._internal = internal

    def _scale(self, rescale_grad: Any, weight: Any) -> Any:
        ctx = getattr(weight, "context", None)  # A Symbol has none.
        if isinstance(rescale_grad, numeric_types):
            return self._internal._full(shape=1, value=rescale_grad, ctx=ctx)
        return rescale_grad if ctx is None else rescale_grad.as_in_context(ctx)

    def adamw_update(
        self,
        weight: Any,
        grad: Any,
        mean: Any,
        var: Any,
        rescale_grad: Any,
        lr: float,
        eta: float,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        wd: float = 0,
        clip_gradient: float = -1,
        out: Any = None,
        name: str | None = None,
        **kwargs: Any,
    ) -> Any:
        """`weight - eta * (lr * mean / (sqrt(var) + epsilon) + wd * weight)`, with new moments.

        `rescale_grad` is a number or an array of one element. If it is 0, infinite or NaN, the
        weight and the moments stay as they are.
        """
        arrays = weight, grad, mean, var, self._scale(rescale_grad, weight)
        settings = lr, beta1, beta2, epsilon, wd, eta, clip_gradient
        return self._internal._adamw_update(*arrays, *settings, out=out, name=name, **kwargs)

    def mp_adamw_update(
        self,
        weight: Any,
        grad: Any,
        mean: Any,
        var: Any,
        weight32: Any,
        rescale_grad: Any,
        lr: float,
        eta: float,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        wd: float = 0,
        clip_gradient: float = -1,
        out: Any = None,
        name: str | None = None,
        **kwargs: Any,
    ) -> Any:
        """`adamw_update`, taken on `weight32`, a float32 copy of the weight."""
        arrays = weight, grad, mean, var, weight32, self._scale(rescale_grad, weight)
        settings = lr, beta1, beta2, epsilon, wd, eta, clip_gradient
        return self._internal._mp_adamw_update(*arrays, *settings, out=out, name=name, **kwargs)

    def multi_adamw_update(
        self,
        weights: Any,
        grads: Any,
        mean: Any,
        var: Any,
        rescale_grad: Any,
        lrs: Any,
        wds: Any,
        etas: Any,
        out: Any = None,
        name: str | None = None,
        size: int = 0,
        **kwargs: Any,
    ) -> Any:
        """`adamw_update` on lists, with an item for each weight."""
        arrays = *_interleaved(weights, grads, mean, var), self._scale(rescale_grad, weights[0])
        kwargs.update(lrs=lrs, wds=wds, etas=etas, num_weights=size or len(weights))
        return self._internal._multi_adamw_update(*arrays, out=out, name=name, **kwargs)

    def multi_mp_adamw_update(
        self,
        weights: Any,
        grads: Any,
        mean: Any,
        var: Any,
        weights32: Any,
        rescale_grad: Any,
        lrs: Any,
        wds: Any,
        etas: Any,
        out: Any = None,
        name: str | None = None,
        size: int = 0,
        **kwargs: Any,
    ) -> Any:
        """`mp_adamw_update` on lists, with an item for each weight."""
        arrays = _interleaved(weights, grads, mean, var, weights32)
        arrays.append(self._scale(rescale_grad, weights[0]))
        kwargs.update(lrs=lrs, wds=wds, etas=etas, num_weights=size or len(weights))
        return self._internal._multi_mp_adamw_update(*arrays, out=out, name=name, **kwargs)

    def multi_lamb_update(
        self,
        weights: Any,
        grads: Any,
        mean: Any,
        var: Any,
        step_count: Any,
        lrs: Any,
        wds: Any,
        out: Any = None,
        num_tensors: int = 0,
        **kwargs: Any,
    ) -> Any:
        """A step of LAMB on lists, with an item for each weight."""
        arrays, count = _interleaved(weights, grads, mean, var), num_tensors or len(weights)
        kwargs.update(learning_rates=lrs, wds=wds, step_count=step_count, num_tensors=count)
        return self._internal._multi_lamb_update(*arrays, out=out, **kwargs)

    def multi_mp_lamb_update(
        self,
        weights: Any,
        grads: Any,
        mean: Any,
        var: Any,
        weights32: Any,
        step_count: Any,
        lrs: Any,
        wds: Any,
        out: Any = None,
        num_tensors: int = 0,
        **kwargs: Any,
    ) -> Any:
        """`multi_lamb_update`, taken on float32 copies of the weights."""
        arrays = _interleaved(weights, grads, mean, var, weights32)
        count = num_tensors or len(weights)
        kwargs.update(learning_rates=lrs, wds=wds, step_count=step_count, num_tensors=count)
        return self._internal._multi_mp_lamb_update(*arrays, out=out, **kwargs)
