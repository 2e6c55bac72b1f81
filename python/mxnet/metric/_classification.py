"""Metrics of the classes that a model picks."""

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


@register
@alias("acc")
class Accuracy(EvalMetric):
    """The share of right answers.

    Predictions of the labels' shape are classes; any others are scores, with classes along `axis`.
    """

    def __init__(
        self,
        axis: int = 1,
        name: str = "accuracy",
        output_names: _Names = None,
        label_names: _Names = None,
    ) -> None:
        self.axis = axis
        super().__init__(name, output_names, label_names, has_global_stats=True, axis=axis)

    def update(self, labels: Any, preds: Any) -> None:
        for truth, guess in _host_pairs(labels, preds):
            if guess.shape != truth.shape:
                guess = guess.argmax(self.axis)
            truth, guess = check_label_shapes(truth.ravel(), guess.ravel())
            right = truth.astype(numpy.int64) == guess.astype(numpy.int64)
            self._accumulate(int(right.sum()), right.size)


@register
@alias("top_k_accuracy", "top_k_acc")
class TopKAccuracy(EvalMetric):
    """The share of rows whose label is among the `top_k` highest scores."""

    def __init__(
        self,
        top_k: int = 1,
        name: str = "top_k_accuracy",
        output_names: _Names = None,
        label_names: _Names = None,
    ) -> None:
        if top_k < 2:
            raise AssertionError(f"top_k={top_k} must be at least 2; Accuracy is the top 1")
        self.top_k = top_k
        super().__init__(
            f"{name}_{top_k}", output_names, label_names, has_global_stats=True, top_k=top_k
        )

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "name": self.name.removesuffix(f"_{self.top_k}")}

    def update(self, labels: Any, preds: Any) -> None:
        for truth, scores in _host_pairs(labels, preds):
            if scores.ndim != 2:
                raise AssertionError(f"scores must be (samples, classes), not {scores.shape}")
            truth, _ = check_label_shapes(truth.reshape(-1, 1).astype(numpy.int64), scores)
            kept = min(self.top_k, scores.shape[1])
            best = numpy.argpartition(scores, -kept)[:, -kept:]
            self._accumulate(int((best == truth).sum()), len(truth))


def _correlation(confusion: HostArray[Any]) -> float:
    """Matthews' coefficient of a square table of counts, or NaN if a side has one class only."""
    total, guessed, actual = confusion.sum(), confusion.sum(1), confusion.sum(0)
    spread = (total**2 - guessed @ guessed) * (total**2 - actual @ actual)
    covariance = total * confusion.trace() - guessed @ actual
    return float(covariance / math.sqrt(spread)) if spread else math.nan


class _BinaryClassificationMetrics:
    """Counts of the four outcomes of a yes-or-no decision, where class 1 is yes."""

    def __init__(self) -> None:
        self.reset_stats()

    def reset_stats(self) -> None:
        self.true_positives = self.false_positives = 0
        self.true_negatives = self.false_negatives = 0

    def update_binary_stats(self, label: Any, pred: Any) -> None:
        ((truth, scores),) = _host_pairs([label], [pred])
        if scores.ndim < 2:
            raise ValueError(f"scores need their classes on axis 1, but have shape {scores.shape}")
        truth, guess = check_label_shapes(
            truth.ravel().astype(numpy.int64), scores.argmax(1).ravel()
        )
        if len(classes := numpy.unique(truth)) > 2:
            raise ValueError(f"this metric is for two classes, but the labels hold {classes}")
        outcomes = numpy.bincount(2 * (guess == 1) + (truth == 1), minlength=4).tolist()
        self.true_negatives += outcomes[0]
        self.false_negatives += outcomes[1]
        self.false_positives += outcomes[2]
        self.true_positives += outcomes[3]

    def _share_of_hits(self, misses: float) -> float:
        return self.true_positives / (self.true_positives + misses) if self.true_positives else 0.0

    @property
    def precision(self) -> float:
        return self._share_of_hits(self.false_positives)

    @property
    def recall(self) -> float:
        return self._share_of_hits(self.false_negatives)

    @property
    def fscore(self) -> float:
        return self._share_of_hits((self.false_positives + self.false_negatives) / 2)

    @property
    def total_examples(self) -> int:
        return int(self._confusion().sum())

    def matthewscc(self) -> float:
        score = _correlation(self._confusion())
        return 0.0 if math.isnan(score) else score

    def _confusion(self) -> HostArray[Any]:
        said_no = [self.true_negatives, self.false_negatives]
        return numpy.array([said_no, [self.false_positives, self.true_positives]], numpy.float64)


class _BinaryMetric(EvalMetric):
    """A score of the four outcomes: the mean over updates ("macro") or of all samples ("micro")."""

    def __init__(self, name: str, output_names: _Names, label_names: _Names, average: str) -> None:
        self.average = _checked_average(average)
        self.metrics = _BinaryClassificationMetrics()
        self._global_metrics = _BinaryClassificationMetrics()
        super().__init__(name, output_names, label_names, has_global_stats=True, average=average)

    def _score(self, outcomes: _BinaryClassificationMetrics) -> float:
        raise NotImplementedError

    def update(self, labels: Any, preds: Any) -> None:
        if self.average == "macro":
            batch = _BinaryClassificationMetrics()
            for label, pred in _host_pairs(labels, preds):
                batch.update_binary_stats(label, pred)
            self._accumulate(self._score(batch), 1)
            return
        for label, pred in _host_pairs(labels, preds):
            self.metrics.update_binary_stats(label, pred)
            self._global_metrics.update_binary_stats(label, pred)
        self.num_inst = self.metrics.total_examples
        self.sum_metric = self.num_inst * self._score(self.metrics)
        self.global_num_inst = self._global_metrics.total_examples
        self.global_sum_metric = self.global_num_inst * self._score(self._global_metrics)

    def reset(self) -> None:
        super().reset()
        self.metrics.reset_stats()
        self._global_metrics.reset_stats()

    def reset_local(self) -> None:
        super().reset_local()
        self.metrics.reset_stats()


@register
class F1(_BinaryMetric):
    """The harmonic mean of precision and recall, for two classes whose scores lie along axis 1.

    `average="macro"` gives the mean of each update's score, and "micro" the score of all samples.
    """

    def __init__(
        self,
        name: str = "f1",
        output_names: _Names = None,
        label_names: _Names = None,
        average: str = "macro",
    ) -> None:
        super().__init__(name, output_names, label_names, average)

    def _score(self, outcomes: _BinaryClassificationMetrics) -> float:
        return outcomes.fscore


@register
class MCC(_BinaryMetric):
    """Matthews' correlation for two classes, or 0 where it is undefined. Arguments as for `F1`."""

    def __init__(
        self,
        name: str = "mcc",
        output_names: _Names = None,
        label_names: _Names = None,
        average: str = "macro",
    ) -> None:
        super().__init__(name, output_names, label_names, average)

    @property
    def _metrics(self) -> _BinaryClassificationMetrics:
        """The name by which subclasses know the counts."""
        return self.metrics

    def _score(self, outcomes: _BinaryClassificationMetrics) -> float:
        return outcomes.matthewscc()


@register
class PCC(EvalMetric):
    """Matthews' correlation for any number of classes, over all samples.

    Predictions are classes or scores, as for `Accuracy`. `lcm` and `gcm` are the local and the
    global table of counts, with a row for each predicted class.
    """

    lcm: HostArray[Any]
    gcm: HostArray[Any]

    def __init__(
        self,
        name: str = "pcc",
        output_names: _Names = None,
        label_names: _Names = None,
        has_global_stats: bool = True,
    ) -> None:
        self.k = 2
        super().__init__(name, output_names, label_names, has_global_stats=has_global_stats)

    def update(self, labels: Any, preds: Any) -> None:
        for truth, guess in _host_pairs(labels, preds):
            if guess.shape != truth.shape:
                guess = guess.argmax(1)
            cells = numpy.array(check_label_shapes(guess.ravel(), truth.ravel()), numpy.int64)
            if cells.min(initial=0) < 0:
                raise ValueError(f"the class {cells.min()} is negative")
            if (more := int(cells.max(initial=0)) + 1 - self.k) > 0:
                self.k += more
                self.lcm, self.gcm = numpy.pad(self.lcm, (0, more)), numpy.pad(self.gcm, (0, more))
            for table in (self.lcm, self.gcm):
                numpy.add.at(table, tuple(cells), 1)
        self._accumulate(0, 1)
        self.sum_metric = self.num_inst * _correlation(self.lcm)
        self.global_sum_metric = self.global_num_inst * _correlation(self.gcm)

    def get(self) -> tuple[str, float]:
        return self.name, _correlation(self.lcm)

    def get_global(self) -> tuple[str, float]:
        return self.name, _correlation(self.gcm if self._has_global_stats else self.lcm)

    def reset(self) -> None:
        super().reset()
        self.lcm = numpy.zeros((self.k, self.k))
        self.gcm = numpy.zeros((self.k, self.k))

    def reset_local(self) -> None:
        super().reset_local()
        self.lcm = numpy.zeros((self.k, self.k))
