"""Metrics of the probability that a model gives to the right class."""

from __future__ import annotations

from typing import Any

import numpy
from numpy.typing import NDArray as HostArray

from ._base import EvalMetric, _host_pairs, _Names, alias, register

_LEAST_PROBABILITY = 1e-10  # Keeps the perplexity finite.


def _widened(probabilities: HostArray[Any]) -> HostArray[Any]:
    """At least float32, since the floors on probabilities would vanish in float16."""
    return probabilities.astype(numpy.promote_types(probabilities.dtype, numpy.float32))


def _classes(label: HostArray[Any], rows: HostArray[Any]) -> HostArray[Any]:
    if label.size != len(rows):
        raise AssertionError(f"{label.size} labels were given for {len(rows)} predictions")
    return label.ravel().astype(numpy.int64)


class _LogLoss(EvalMetric):
    def __init__(self, eps: float, name: str, output_names: _Names, label_names: _Names) -> None:
        self.eps = eps
        super().__init__(name, output_names, label_names, has_global_stats=True, eps=eps)

    def update(self, labels: Any, preds: Any) -> None:
        for label, rows in _host_pairs(labels, preds):
            chosen = _widened(rows[numpy.arange(len(rows)), _classes(label, rows)])
            self._accumulate(-float(numpy.log(chosen + self.eps).sum()), len(rows))


@register
@alias("ce")
class CrossEntropy(_LogLoss):
    """The mean of `-log(p + eps)`, where p is a row's probability for its label."""

    def __init__(
        self,
        eps: float = 1e-12,
        name: str = "cross-entropy",
        output_names: _Names = None,
        label_names: _Names = None,
    ) -> None:
        super().__init__(eps, name, output_names, label_names)


@register
@alias("nll_loss")
class NegativeLogLikelihood(_LogLoss):
    """`CrossEntropy` under another name."""

    def __init__(
        self,
        eps: float = 1e-12,
        name: str = "nll-loss",
        output_names: _Names = None,
        label_names: _Names = None,
    ) -> None:
        super().__init__(eps, name, output_names, label_names)


@register
class Perplexity(EvalMetric):
    """The exponential of the mean of `-log(p)`, where p is the probability of a label.

    Classes lie along `axis`. Labels equal to `ignore_label` do not count, and others that are out
    of range stand for the nearest class.
    """

    def __init__(
        self,
        ignore_label: int | None,
        axis: int = -1,
        name: str = "perplexity",
        output_names: _Names = None,
        label_names: _Names = None,
    ) -> None:
        self.ignore_label = ignore_label
        self.axis = axis
        settings = {"ignore_label": ignore_label, "axis": axis}
        super().__init__(name, output_names, label_names, has_global_stats=True, **settings)

    def update(self, labels: Any, preds: Any) -> None:
        for label, pred in _host_pairs(labels, preds):
            rows = numpy.moveaxis(pred, self.axis, -1).reshape(-1, pred.shape[self.axis])
            classes = _classes(label, rows)
            chosen = _widened(rows[numpy.arange(len(rows)), classes.clip(0, rows.shape[1] - 1)])
            if self.ignore_label is not None:
                chosen = chosen[classes != self.ignore_label]
            logarithms = numpy.log(numpy.maximum(chosen, _LEAST_PROBABILITY))
            self._accumulate(-float(logarithms.sum()), chosen.size)

    def get(self) -> tuple[str, float]:
        name, mean = super().get()
        return name, float(numpy.exp(mean))

    def get_global(self) -> tuple[str, float]:
        name, mean = super().get_global()
        return name, float(numpy.exp(mean))
