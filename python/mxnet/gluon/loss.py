"""Loss functions. Each returns one value for every sample of the batch.

The optional `sample_weight` of a call is broadcast against the loss before its mean is taken.
"""

from __future__ import annotations

from numbers import Real
from types import ModuleType
from typing import Any

from .block import HybridBlock

__all__ = ["L1Loss", "L2Loss", "Loss", "SoftmaxCELoss", "SoftmaxCrossEntropyLoss"]


def _apply_weighting(
    F: ModuleType, loss: Any, weight: float | None = None, sample_weight: Any = None
) -> Any:
    """`loss` times the number `weight` and the array `sample_weight`, where they are given."""
    if not (weight is None or isinstance(weight, Real)):
        raise AssertionError(f"weight must be a number, not {type(weight).__name__}")
    weighted = loss if sample_weight is None else F.broadcast_mul(loss, sample_weight)
    return weighted if weight is None else weighted * weight


def _reshape_like(F: ModuleType, x: Any, y: Any) -> Any:
    return F.reshape_like(x, y)


class Loss(HybridBlock):
    """Base class. `weight` scales the loss, and `batch_axis` is the axis that is kept."""

    def __init__(self, weight: float | None, batch_axis: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._weight, self._batch_axis = weight, batch_axis

    def __repr__(self) -> str:
        return f"{type(self).__name__}(batch_axis={self._batch_axis}, w={self._weight})"

    def _per_sample(
        self, F: ModuleType, loss: Any, weight: float | None, sample_weight: Any
    ) -> Any:
        weighted = _apply_weighting(F, loss, weight, sample_weight)
        return F.mean(weighted, axis=self._batch_axis, exclude=True)


class L2Loss(Loss):
    """Half the mean squared difference. `label` is reshaped to the shape of `pred`."""

    def __init__(self, weight: float | None = 1.0, batch_axis: int = 0, **kwargs: Any) -> None:
        super().__init__(weight, batch_axis, **kwargs)

    def hybrid_forward(
        self, F: ModuleType, pred: Any, label: Any, sample_weight: Any = None
    ) -> Any:
        half = 0.5 if self._weight is None else self._weight / 2
        squares = F.square(_reshape_like(F, label, pred) - pred)
        return self._per_sample(F, squares, half, sample_weight)


class L1Loss(Loss):
    """The mean absolute difference. `label` is reshaped to the shape of `pred`."""

    def __init__(self, weight: float | None = None, batch_axis: int = 0, **kwargs: Any) -> None:
        super().__init__(weight, batch_axis, **kwargs)

    def hybrid_forward(
        self, F: ModuleType, pred: Any, label: Any, sample_weight: Any = None
    ) -> Any:
        distances = F.abs(_reshape_like(F, label, pred) - pred)
        return self._per_sample(F, distances, self._weight, sample_weight)


class SoftmaxCrossEntropyLoss(Loss):
    """Cross-entropy of the softmax of `pred` along `axis`.

    `label` holds class numbers, or without `sparse_label` a distribution shaped like `pred`.
    `from_logits` says that `pred` already holds log-probabilities.
    """

    def __init__(
        self,
        axis: int = -1,
        sparse_label: bool = True,
        from_logits: bool = False,
        weight: float | None = None,
        batch_axis: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._from_logits, self._sparse_label, self._axis = from_logits, sparse_label, axis

    def hybrid_forward(
        self, F: ModuleType, pred: Any, label: Any, sample_weight: Any = None
    ) -> Any:
        log_p = pred if self._from_logits else F.log_softmax(pred, axis=self._axis)
        if self._sparse_label:
            likelihood = F.pick(log_p, label, axis=self._axis, keepdims=True)
        else:
            terms = log_p * _reshape_like(F, label, log_p)
            likelihood = F.sum(terms, axis=self._axis, keepdims=True)
        return self._per_sample(F, -likelihood, self._weight, sample_weight)


SoftmaxCELoss = SoftmaxCrossEntropyLoss
