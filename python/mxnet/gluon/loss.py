"""Loss functions. Unless it says otherwise, each returns one value for every sample of the batch.

The optional `sample_weight` of a call is broadcast against the loss before its mean is taken.
"""

from __future__ import annotations

import math
from numbers import Real
from types import ModuleType
from typing import Any

from .block import HybridBlock

__all__ = [
    "CTCLoss",
    "CosineEmbeddingLoss",
    "HingeLoss",
    "HuberLoss",
    "KLDivLoss",
    "L1Loss",
    "L2Loss",
    "LogisticLoss",
    "Loss",
    "PoissonNLLLoss",
    "SDMLLoss",
    "SigmoidBCELoss",
    "SigmoidBinaryCrossEntropyLoss",
    "SoftmaxCELoss",
    "SoftmaxCrossEntropyLoss",
    "SquaredHingeLoss",
    "TripletLoss",
]

_TINY = 1e-12  # Keeps logarithms and quotients finite.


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


def _softplus(F: ModuleType, x: Any) -> Any:
    """`log(1 + exp(x))`, without overflow."""
    return F.Activation(x, act_type="softrelu")


def _binary_cross_entropy(F: ModuleType, logit: Any, positive: Any, negative: Any) -> Any:
    """The loss of a logit, given the weights of the two classes."""
    return positive * _softplus(F, -logit) + negative * _softplus(F, logit)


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


class SigmoidBinaryCrossEntropyLoss(Loss):
    """Cross-entropy of `sigmoid(pred)`, or with `from_sigmoid` of `pred`, against labels in [0, 1].

    The `pos_weight` of a call is broadcast against the terms of the positive class.
    """

    def __init__(
        self,
        from_sigmoid: bool = False,
        weight: float | None = None,
        batch_axis: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._from_sigmoid = from_sigmoid

    def hybrid_forward(
        self,
        F: ModuleType,
        pred: Any,
        label: Any,
        sample_weight: Any = None,
        pos_weight: Any = None,
    ) -> Any:
        share = _reshape_like(F, label, pred)
        positive, negative = _apply_weighting(F, share, None, pos_weight), 1 - share
        if self._from_sigmoid:
            loss = -(positive * F.log(pred + _TINY) + negative * F.log(1 - pred + _TINY))
        else:
            loss = _binary_cross_entropy(F, pred, positive, negative)
        return self._per_sample(F, loss, self._weight, sample_weight)


SigmoidBCELoss = SigmoidBinaryCrossEntropyLoss


class LogisticLoss(Loss):
    """Cross-entropy of `sigmoid(pred)`. "signed" labels are -1 and 1, "binary" ones 0 and 1."""

    def __init__(
        self,
        weight: float | None = None,
        batch_axis: int = 0,
        label_format: str = "signed",
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        if label_format not in ("signed", "binary"):
            raise ValueError(f"label_format={label_format!r} is neither 'signed' nor 'binary'")
        self._label_format = label_format

    def hybrid_forward(
        self, F: ModuleType, pred: Any, label: Any, sample_weight: Any = None
    ) -> Any:
        given = _reshape_like(F, label, pred)
        share = given if self._label_format == "binary" else (given + 1) / 2
        loss = _binary_cross_entropy(F, pred, share, 1 - share)
        return self._per_sample(F, loss, self._weight, sample_weight)


class KLDivLoss(Loss):
    """The sum of `label * (log(label) - pred)`, for log-probabilities `pred`.

    Without `from_logits`, they come from a softmax along `axis`.
    """

    def __init__(
        self,
        from_logits: bool = True,
        axis: int = -1,
        weight: float | None = None,
        batch_axis: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._axis, self._from_logits = axis, from_logits

    def hybrid_forward(
        self, F: ModuleType, pred: Any, label: Any, sample_weight: Any = None
    ) -> Any:
        log_p = pred if self._from_logits else F.log_softmax(pred, axis=self._axis)
        terms = label * (F.log(label + _TINY) - log_p)
        weighted = _apply_weighting(F, terms, self._weight, sample_weight)
        return F.sum(weighted, axis=self._batch_axis, exclude=True)


class CTCLoss(Loss):
    """Connectionist temporal classification of unnormalized scores. The last class is the blank.

    In a layout, N is the batch, T the steps and C the classes. Labels are padded with -1, unless a
    call gives their lengths.
    """

    def __init__(
        self,
        layout: str = "NTC",
        label_layout: str = "NT",
        weight: float | None = None,
        **kwargs: Any,
    ) -> None:
        if layout not in ("NTC", "TNC"):
            raise AssertionError(f"layout={layout!r} is neither 'NTC' nor 'TNC'")
        if label_layout not in ("NT", "TN"):
            raise AssertionError(f"label_layout={label_layout!r} is neither 'NT' nor 'TN'")
        super().__init__(weight, label_layout.index("N"), **kwargs)
        self._layout, self._label_layout = layout, label_layout

    def hybrid_forward(
        self,
        F: ModuleType,
        pred: Any,
        label: Any,
        pred_lengths: Any = None,
        label_lengths: Any = None,
        sample_weight: Any = None,
    ) -> Any:
        steps = pred if self._layout == "TNC" else F.swapaxes(pred, dim1=0, dim2=1)
        rows = label if self._label_layout == "NT" else F.swapaxes(label, dim1=0, dim2=1)
        loss = F.CTCLoss(
            steps,
            rows,
            data_lengths=pred_lengths,
            label_lengths=label_lengths,
            blank_label="last",
            use_data_lengths=pred_lengths is not None,
            use_label_lengths=label_lengths is not None,
        )
        return _apply_weighting(F, loss, self._weight, sample_weight)


class HuberLoss(Loss):
    """The mean of `d ** 2 / (2 * rho)` for distances `d` up to `rho`, and `d - rho / 2` beyond."""

    def __init__(
        self, rho: float = 1, weight: float | None = None, batch_axis: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        if not rho > 0:
            raise ValueError(f"rho={rho} must be positive")
        self._rho = rho

    def hybrid_forward(
        self, F: ModuleType, pred: Any, label: Any, sample_weight: Any = None
    ) -> Any:
        distances = F.abs(_reshape_like(F, label, pred) - pred)
        far, near = distances - self._rho / 2, F.square(distances) * (0.5 / self._rho)
        loss = F.where(distances > self._rho, far, near)
        return self._per_sample(F, loss, self._weight, sample_weight)


class _MarginLoss(Loss):
    def __init__(
        self, margin: float = 1, weight: float | None = None, batch_axis: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._margin = margin

    def _shortfall(self, F: ModuleType, pred: Any, label: Any) -> Any:
        return F.relu(self._margin - pred * _reshape_like(F, label, pred))


class HingeLoss(_MarginLoss):
    """The mean of `max(0, margin - pred * label)`, for labels of -1 and 1."""

    def hybrid_forward(
        self, F: ModuleType, pred: Any, label: Any, sample_weight: Any = None
    ) -> Any:
        return self._per_sample(F, self._shortfall(F, pred, label), self._weight, sample_weight)


class SquaredHingeLoss(_MarginLoss):
    """The mean of `max(0, margin - pred * label) ** 2`, for labels of -1 and 1."""

    def hybrid_forward(
        self, F: ModuleType, pred: Any, label: Any, sample_weight: Any = None
    ) -> Any:
        squares = F.square(self._shortfall(F, pred, label))
        return self._per_sample(F, squares, self._weight, sample_weight)


class TripletLoss(_MarginLoss):
    """By how much `pred` fails to be `margin` nearer to `positive` than to `negative`.

    Distances are squared.
    """

    def hybrid_forward(self, F: ModuleType, pred: Any, positive: Any, negative: Any) -> Any:
        near, far = (
            F.square(_reshape_like(F, other, pred) - pred) for other in (positive, negative)
        )
        excess = F.sum(near - far, axis=self._batch_axis, exclude=True)
        return _apply_weighting(F, F.relu(excess + self._margin), self._weight)


class PoissonNLLLoss(Loss):
    """The negative log-likelihood of counts, as one mean over the whole batch.

    `pred` is the rate, or with `from_logits` its logarithm. `compute_full` adds Stirling's estimate
    of `log(target!)`. The `epsilon` of a call is added to a rate before its logarithm is taken.
    """

    def __init__(
        self,
        weight: float | None = None,
        from_logits: bool = True,
        batch_axis: int = 0,
        compute_full: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._compute_full, self._from_logits = compute_full, from_logits

    def hybrid_forward(
        self,
        F: ModuleType,
        pred: Any,
        target: Any,
        sample_weight: Any = None,
        epsilon: float = 1e-8,
    ) -> Any:
        counts = _reshape_like(F, target, pred)
        rate, log_rate = (F.exp(pred), pred) if self._from_logits else (pred, F.log(pred + epsilon))
        loss = rate - counts * log_rate
        if self._compute_full:
            n = F.maximum(counts, 1)
            loss = loss + (counts > 1) * (n * F.log(n) - n + 0.5 * F.log(2 * math.pi * n))
        return F.mean(_apply_weighting(F, loss, self._weight, sample_weight))


class CosineEmbeddingLoss(Loss):
    """`1 - cos` for a label of 1, and `max(0, cos - margin)` for one of -1.

    The vectors lie along the last axis. The result is a column with one value for each pair.
    """

    def __init__(
        self, weight: float | None = None, batch_axis: int = 0, margin: float = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._margin = margin

    def hybrid_forward(
        self, F: ModuleType, input1: Any, input2: Any, label: Any, sample_weight: Any = None
    ) -> Any:
        cosine = self._cosine_similarity(F, _reshape_like(F, input1, input2), input2)
        sign = F.reshape(label, shape=(-1, 1))
        loss = (sign == 1) * (1 - cosine) + (sign == -1) * F.relu(cosine - self._margin)
        return _apply_weighting(F, loss, self._weight, sample_weight)

    def _cosine_similarity(self, F: ModuleType, x: Any, y: Any, axis: int = -1) -> Any:
        lengths = F.maximum(F.norm(x, axis=axis) * F.norm(y, axis=axis), _TINY)
        return F.reshape(F.sum(x * y, axis=axis) / lengths, shape=(-1, 1))


class SDMLLoss(Loss):
    """Smoothed deep metric learning: each vector of `x1` should be nearest to its partner in `x2`.

    It is the divergence of a softmax over negative squared distances from a target that gives the
    other vectors of the batch a share of `smoothing_parameter` in all.
    """

    def __init__(
        self,
        smoothing_parameter: float = 0.3,
        weight: float | None = 1.0,
        batch_axis: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self.smoothing_parameter = smoothing_parameter
        self.kl_loss = KLDivLoss()

    def hybrid_forward(self, F: ModuleType, x1: Any, x2: Any) -> Any:
        if self._batch_axis:
            x1, x2 = (F.swapaxes(x, dim1=0, dim2=self._batch_axis) for x in (x1, x2))
        gaps = F.broadcast_sub(F.expand_dims(x1, axis=1), F.expand_dims(x2, axis=0))
        log_p = F.log_softmax(-F.sum(F.square(gaps), axis=2), axis=1)
        partners = F.diag(F.diag(F.ones_like(log_p)))
        others = 1 - partners
        spread = F.broadcast_div(others, F.maximum(F.sum(others, axis=1, keepdims=True), 1))
        target = partners + (spread - partners) * self.smoothing_parameter
        return _apply_weighting(F, self.kl_loss(log_p, target), self._weight)
