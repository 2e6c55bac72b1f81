"""What all metrics share, and those that wrap other metrics, losses or functions."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy
from numpy.typing import NDArray as HostArray

from .. import ndarray, registry
from ..base import BFLOAT16

_Names = Sequence[str] | None


def check_label_shapes(
    labels: Any, preds: Any, wrap: bool = False, shape: bool = False
) -> tuple[Any, Any]:
    """Raise ValueError unless both have one length, or with `shape` one shape; return both.

    With `wrap`, an array that is not in a list is returned in one.
    """
    ours, theirs = (labels.shape, preds.shape) if shape else (len(labels), len(preds))
    if ours != theirs:
        measure = "shape" if shape else "length"
        raise ValueError(f"the labels have {measure} {ours}, but the predictions {theirs}")
    return (_listed(labels), _listed(preds)) if wrap else (labels, preds)


def _listed(arrays: Any) -> Any:
    return [arrays] if isinstance(arrays, (ndarray.NDArray, numpy.ndarray)) else arrays


def _on_host(array: Any) -> HostArray[Any]:
    if isinstance(array, ndarray.NDArray) and array.dtype == BFLOAT16:  # NumPy has no such type.
        array = array.astype("float32")
    return numpy.asarray(array.asnumpy() if isinstance(array, ndarray.NDArray) else array)


def _host_pairs(labels: Any, preds: Any) -> Iterator[tuple[HostArray[Any], HostArray[Any]]]:
    """Each label array with its prediction."""
    for label, pred in zip(*check_label_shapes(_listed(labels), _listed(preds)), strict=True):
        yield _on_host(label), _on_host(pred)


def _checked_average(average: str) -> str:
    if average not in ("macro", "micro"):
        raise ValueError(f"average={average!r} is neither 'macro' nor 'micro'")
    return average


def _select(arrays: Mapping[str, Any], names: _Names) -> dict[str, Any]:
    if missing := [name for name in names or () if name not in arrays]:
        raise KeyError(f"the metric asks for {missing}, but the batch has only {list(arrays)}")
    return dict(arrays) if names is None else {name: arrays[name] for name in names}


def _pairs(names: Any, values: Any) -> list[tuple[str, Any]]:
    columns = (item if isinstance(item, list) else [item] for item in (names, values))
    return list(zip(*columns, strict=False))


class EvalMetric:
    """Base class. A subclass's `update` adds to `sum_metric` and `num_inst`.

    `output_names` and `label_names` pick the arrays that `update_dict` uses. A subclass that also
    keeps the `global_` counters, which outlive `reset_local`, passes `has_global_stats=True`.
    """

    def __init__(
        self, name: Any, output_names: _Names = None, label_names: _Names = None, **kwargs: Any
    ) -> None:
        self._has_global_stats = kwargs.pop("has_global_stats", False)
        self._kwargs = kwargs
        self.name = str(name)
        self.output_names = output_names
        self.label_names = label_names
        self.reset()

    def __str__(self) -> str:
        return f"EvalMetric: {dict(self.get_name_value())}"

    def get_config(self) -> dict[str, Any]:
        """The keywords from which `create` makes this metric again."""
        names = {key: getattr(self, key) for key in ("name", "output_names", "label_names")}
        return {**self._kwargs, "metric": type(self).__name__, **names}

    def update(self, labels: Any, preds: Any) -> None:
        """Score one batch. Each argument is an array or a list of arrays."""
        raise NotImplementedError(f"{type(self).__name__} does not define update")

    def update_dict(self, label: Mapping[str, Any], pred: Mapping[str, Any]) -> None:
        """Score one batch of named arrays."""
        labels, preds = _select(label, self.label_names), _select(pred, self.output_names)
        self.update(list(labels.values()), list(preds.values()))

    def _accumulate(self, total: float, count: int) -> None:
        self.sum_metric += total
        self.global_sum_metric += total
        self.num_inst += count
        self.global_num_inst += count

    def reset(self) -> None:
        """Forget every batch."""
        self.num_inst: Any = 0
        self.sum_metric: Any = 0.0
        self.global_num_inst: Any = 0
        self.global_sum_metric: Any = 0.0

    def reset_local(self) -> None:
        """Restart the score of `get`, and keep that of `get_global`."""
        self.num_inst, self.sum_metric = 0, 0.0

    def get(self) -> tuple[Any, Any]:
        """The name and the score, which is NaN before the first batch."""
        return self.name, self.sum_metric / self.num_inst if self.num_inst else math.nan

    def get_global(self) -> tuple[Any, Any]:
        """The name and the score since the last full `reset`."""
        if not self._has_global_stats:
            return self.get()
        count = self.global_num_inst
        return self.name, self.global_sum_metric / count if count else math.nan

    def get_name_value(self) -> list[tuple[str, Any]]:
        """`get` as a list of (name, score)."""
        return _pairs(*self.get())

    def get_global_name_value(self) -> list[tuple[str, Any]]:
        """`get_global` as a list of (name, score)."""
        return _pairs(*self.get_global())


register = registry.get_register_func(EvalMetric, "metric")
alias = registry.get_alias_func(EvalMetric, "metric")
_create = registry.get_create_func(EvalMetric, "metric")


def create(metric: Any, *args: Any, **kwargs: Any) -> EvalMetric:
    """A metric from a name, a config, a function for `CustomMetric`, or a list of these."""
    if isinstance(metric, list):
        return CompositeEvalMetric([create(part, *args, **kwargs) for part in metric])
    if callable(metric) and not isinstance(metric, EvalMetric):
        return CustomMetric(metric, *args, **kwargs)
    return _create(metric, *args, **kwargs)


@register
@alias("composite")
class CompositeEvalMetric(EvalMetric):
    """Several metrics that are updated together. `get` returns a list of names and of scores."""

    def __init__(
        self,
        metrics: Iterable[Any] | None = None,
        name: str = "composite",
        output_names: _Names = None,
        label_names: _Names = None,
    ) -> None:
        self.metrics: list[EvalMetric] = []  # Empty while the base class resets the parts.
        super().__init__(name, output_names, label_names, has_global_stats=True)
        self.metrics = [create(part) for part in metrics or ()]

    def add(self, metric: Any) -> None:
        """Append anything that `create` accepts."""
        self.metrics.append(create(metric))

    def get_metric(self, index: int) -> EvalMetric:
        """The part at `index`."""
        if not -len(self.metrics) <= index < len(self.metrics):
            raise ValueError(f"index {index} is outside the {len(self.metrics)} metrics")
        return self.metrics[index]

    def update(self, labels: Any, preds: Any) -> None:
        for part in self.metrics:
            part.update(labels, preds)

    def update_dict(self, labels: Mapping[str, Any], preds: Mapping[str, Any]) -> None:
        for part in self.metrics:
            part.update_dict(_select(labels, self.label_names), _select(preds, self.output_names))

    def reset(self) -> None:
        for part in self.metrics:
            part.reset()

    def reset_local(self) -> None:
        for part in self.metrics:
            part.reset_local()

    def get(self) -> tuple[list[str], list[Any]]:
        pairs = [pair for part in self.metrics for pair in part.get_name_value()]
        return [name for name, _ in pairs], [score for _, score in pairs]

    def get_global(self) -> tuple[list[str], list[Any]]:
        pairs = [pair for part in self.metrics for pair in part.get_global_name_value()]
        return [name for name, _ in pairs], [score for _, score in pairs]

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "metrics": [part.get_config() for part in self.metrics]}


@register
class Loss(EvalMetric):
    """The mean of the predictions, which are loss values. Labels are not used."""

    def __init__(
        self, name: str = "loss", output_names: _Names = None, label_names: _Names = None
    ) -> None:
        super().__init__(name, output_names, label_names, has_global_stats=True)

    def update(self, _: Any, preds: Any) -> None:
        for losses in map(_on_host, _listed(preds)):
            self._accumulate(float(losses.sum(dtype=numpy.float64)), losses.size)


@register
class Torch(Loss):
    """`Loss` under the name that Torch criteria had."""

    def __init__(
        self, name: str = "torch", output_names: _Names = None, label_names: _Names = None
    ) -> None:
        super().__init__(name, output_names, label_names)


@register
class Caffe(Loss):
    """`Loss` under the name that Caffe criteria had."""

    def __init__(
        self, name: str = "caffe", output_names: _Names = None, label_names: _Names = None
    ) -> None:
        super().__init__(name, output_names, label_names)


@register
class CustomMetric(EvalMetric):
    """The mean of `feval(label, pred)`, which takes NumPy arrays.

    It returns one batch's score, or (sum, count). `allow_extra_outputs` skips the predictions that
    have no label.
    """

    def __init__(
        self,
        feval: Callable[[Any, Any], Any],
        name: str | None = None,
        allow_extra_outputs: bool = False,
        output_names: _Names = None,
        label_names: _Names = None,
    ) -> None:
        if name is None:
            name = getattr(feval, "__name__", type(feval).__name__)
            name = f"custom({name})" if "<" in name else name
        self._feval = feval
        self._allow_extra_outputs = allow_extra_outputs
        super().__init__(name, output_names, label_names, has_global_stats=True)

    def update(self, labels: Any, preds: Any) -> None:
        labels, preds = _listed(labels), _listed(preds)
        if not self._allow_extra_outputs:
            check_label_shapes(labels, preds)
        for label, pred in zip(labels, preds, strict=False):
            score = self._feval(_on_host(label), _on_host(pred))
            total, count = score if isinstance(score, tuple) else (score, 1)
            self._accumulate(total, count)

    def get_config(self) -> dict[str, Any]:
        raise NotImplementedError("a CustomMetric holds a function, so it has no config")


def np(
    numpy_feval: Callable[[Any, Any], Any],
    name: str | None = None,
    allow_extra_outputs: bool = False,
) -> CustomMetric:
    """A `CustomMetric` from a function of two NumPy arrays."""
    return CustomMetric(numpy_feval, name, allow_extra_outputs)
