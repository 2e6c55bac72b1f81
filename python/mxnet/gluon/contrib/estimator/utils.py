"""Checks and defaults for the metrics of an estimator."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from ....metric import (
    MAE,
    MSE,
    RMSE,
    Accuracy,
    CompositeEvalMetric,
    CrossEntropy,
    EvalMetric,
    Loss,
    NegativeLogLikelihood,
    Perplexity,
)
from ...loss import SoftmaxCrossEntropyLoss

_Metrics = EvalMetric | Sequence[EvalMetric] | None

_COSTS = (Loss, MAE, MSE, RMSE, CrossEntropy, NegativeLogLikelihood, Perplexity)


def _check_metrics(metrics: _Metrics) -> list[EvalMetric]:
    """The simple metrics in one metric or a list, with composite ones taken apart."""
    if metrics is None:
        return []
    if isinstance(metrics, CompositeEvalMetric):
        return _check_metrics(metrics.metrics)
    if isinstance(metrics, EvalMetric):
        return [metrics]
    if not isinstance(metrics, (list, tuple)):
        raise ValueError(f"metrics must be an EvalMetric or a list of them, not {metrics!r}")
    return [simple for member in metrics for simple in _check_metrics(member)]


def _suggest_metric_for_loss(loss: Any) -> EvalMetric | None:
    return Accuracy() if isinstance(loss, SoftmaxCrossEntropyLoss) else None


def _check_monitor(monitor: Any) -> EvalMetric:
    if not isinstance(monitor, EvalMetric) or isinstance(monitor, CompositeEvalMetric):
        raise ValueError(
            f"monitor must be one of the estimator's train_metrics or val_metrics, not {monitor!r}"
        )
    return monitor


def _is_better(monitor: EvalMetric, mode: str) -> np.ufunc:
    """The comparison that holds when its first argument is the better value of `monitor`."""
    if mode in ("min", "max"):
        return np.less if mode == "min" else np.greater
    if mode != "auto":
        warnings.warn(f"mode={mode!r} is not 'min', 'max' or 'auto'; using 'auto'", stacklevel=3)
    named_cost = any(word in monitor.name.lower() for word in ("loss", "error"))
    return np.less if named_cost or isinstance(monitor, _COSTS) else np.greater


def _worst_value(is_better: np.ufunc) -> float:
    return np.inf if is_better is np.less else -np.inf


def _monitored_value(monitor: EvalMetric) -> float | None:
    """The metric's value, or None with a warning if it has none."""
    name, value = monitor.get()
    if np.isnan(value):
        warnings.warn(f"the monitor '{name}' is NaN: has it been updated?", stacklevel=3)
        return None
    return float(value)
