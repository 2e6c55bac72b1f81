"""What an estimator does with one batch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from .... import autograd
from ....context import Context
from ....ndarray import NDArray
from ...utils import split_and_load

if TYPE_CHECKING:
    from .estimator import Estimator

__all__ = ["BatchProcessor"]

_Results = tuple[list[Any], list[Any], list[Any], list[Any]]


class BatchProcessor:
    """Runs batches of `(data, label)`; subclass it for other kinds.

    Both methods return the data, labels, predictions and losses, as lists with one item for each
    context.
    """

    def _get_data_and_label(
        self, batch: Any, ctx: Sequence[Context], batch_axis: int = 0
    ) -> tuple[list[NDArray], list[NDArray]]:
        if not isinstance(batch, (list, tuple)) or len(batch) < 2:
            raise ValueError("a batch must be (data, label); other kinds need a BatchProcessor")
        data, label = (split_and_load(part, ctx, batch_axis) for part in batch[:2])
        return data, label

    def evaluate_batch(self, estimator: Estimator, val_batch: Any, batch_axis: int = 0) -> _Results:
        """Run the validation network and its loss."""
        data, label = self._get_data_and_label(val_batch, estimator.context, batch_axis)
        pred = list(map(estimator.val_net, data))
        return data, label, pred, list(map(estimator.val_loss, pred, label))

    def fit_batch(self, estimator: Estimator, train_batch: Any, batch_axis: int = 0) -> _Results:
        """Run the network and its loss, and compute the gradients. A handler applies them."""
        data, label = self._get_data_and_label(train_batch, estimator.context, batch_axis)
        with autograd.record():
            pred = list(map(estimator.net, data))
            loss = list(map(estimator.loss, pred, label))
        autograd.backward(loss)
        return data, label, pred, loss
