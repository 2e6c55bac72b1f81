"""Metrics of predicted quantities."""

from __future__ import annotations

import math
from typing import Any

import numpy
from numpy.typing import NDArray as HostArray

from ._base import (
    EvalMetric,
    _checked_average,
    _host_pairs,
    _Names,
    alias,
    check_label_shapes,
    register,
)


class _ErrorMetric(EvalMetric):
    """The mean over batches of a size of `label - pred`. A vector counts as one column."""

    def _size(self, errors: HostArray[Any]) -> Any:
        raise NotImplementedError

    def update(self, labels: Any, preds: Any) -> None:
        for pair in _host_pairs(labels, preds):
            label, pred = (array[:, None] if array.ndim == 1 else array for array in pair)
            errors = numpy.subtract(label, pred, dtype=numpy.float64)
            self._accumulate(float(self._size(errors)), 1)


@register
class MAE(_ErrorMetric):
    """The mean over batches of the mean absolute error."""

    def __init__(
        self, name: str = "mae", output_names: _Names = None, label_names: _Names = None
    ) -> None:
        super().__init__(name, output_names, label_names, has_global_stats=True)

    def _size(self, errors: HostArray[Any]) -> Any:
        return numpy.abs(errors).mean()


@register
class MSE(_ErrorMetric):
    """The mean over batches of the mean squared error."""

    def __init__(
        self, name: str = "mse", output_names: _Names = None, label_names: _Names = None
    ) -> None:
        super().__init__(name, output_names, label_names, has_global_stats=True)

    def _size(self, errors: HostArray[Any]) -> Any:
        return numpy.square(errors).mean()


@register
class RMSE(_ErrorMetric):
    """The mean over batches of the root of each one's mean squared error."""

    def __init__(
        self, name: str = "rmse", output_names: _Names = None, label_names: _Names = None
    ) -> None:
        super().__init__(name, output_names, label_names, has_global_stats=True)

    def _size(self, errors: HostArray[Any]) -> Any:
        return numpy.sqrt(numpy.square(errors).mean())


class _Moments:
    """The means of two variables and the sums of their centred products, merged batch by batch."""

    def __init__(self) -> None:
        self.count = 0
        self.means = numpy.zeros(2)
        self.products = numpy.zeros((2, 2))

    def add(self, samples: HostArray[Any]) -> None:
        """`samples` has one row for each variable."""
        if not (count := samples.shape[1]):
            return
        means = samples.mean(1)
        centred, shift = samples - means[:, None], means - self.means
        share = count / (self.count + count)
        self.products += centred @ centred.T + numpy.outer(shift, shift) * self.count * share
        self.means += shift * share
        self.count += count

    def correlation(self) -> float:
        spread = math.sqrt(self.products[0, 0] * self.products[1, 1])
        return float(self.products[0, 1] / spread) if spread else math.nan


@register
@alias("pearsonr")
class PearsonCorrelation(EvalMetric):
    """Pearson's r between labels and predictions of one shape.

    `average="macro"` gives the mean of each batch's r, and "micro" the r of all samples.
    """

    def __init__(
        self,
        name: str = "pearsonr",
        output_names: _Names = None,
        label_names: _Names = None,
        average: str = "macro",
    ) -> None:
        self.average = _checked_average(average)
        super().__init__(name, output_names, label_names, has_global_stats=True, average=average)

    def update(self, labels: Any, preds: Any) -> None:
        for label, pred in _host_pairs(labels, preds):
            check_label_shapes(label, pred, shape=True)
            samples = numpy.array([label.ravel(), pred.ravel()], numpy.float64)
            if self.average == "macro":
                batch = _Moments()
                batch.add(samples)
                self._accumulate(batch.correlation(), 1)
                continue
            self._local.add(samples)
            self._global.add(samples)
            self._accumulate(0, 1)
            self._score_micro()

    def _score_micro(self) -> None:
        self.sum_metric = self.num_inst * self._local.correlation()
        self.global_sum_metric = self.global_num_inst * self._global.correlation()

    def update_variance(self, new_values: Any, *aggregate: float) -> tuple[float, float, float]:
        """A count, a mean and a sum of squared deviations, once they include a vector of values."""
        moments = _Moments()
        moments.count, moments.means[:], moments.products[:] = int(aggregate[0]), *aggregate[1:]
        moments.add(numpy.array([numpy.ravel(new_values)] * 2, numpy.float64))
        return moments.count, float(moments.means[0]), float(moments.products[0, 0])

    def update_cov(self, label: Any, pred: Any) -> None:
        """Adds to the micro score's sum of products, about its present means, which stay."""
        for moments in (self._local, self._global):
            term = numpy.sum((label - moments.means[0]) * (pred - moments.means[1]))
            moments.products += term * (1 - numpy.eye(2))
        if self.average == "micro":
            self._score_micro()

    def reset_micro(self) -> None:
        """Forgets the samples of the micro score."""
        self._local, self._global = _Moments(), _Moments()
        if self.average == "micro" and self.global_num_inst:
            self._score_micro()

    def reset(self) -> None:
        super().reset()
        self.reset_micro()

    def reset_local(self) -> None:
        super().reset_local()
        self._local = _Moments()
