"""Keeps small gradients from vanishing in 16 bits."""

import logging
from collections.abc import Callable, Iterable

from ... import autograd, ndarray
from ...context import Context
from ...gluon import Parameter
from ...ndarray import NDArray
from ...ndarray._sparse_arrays import stored_values

# Few enough that one program for them compiles quickly.
_ARRAYS_PER_CHECK = 200


class LossScaler:
    """A factor for the loss. An overflow halves it, and 2,000 steps without one double it."""

    def __init__(self) -> None:
        self._loss_scale = 2.0**16
        self._max_loss_scale = 2.0**24
        self._min_loss_scale = 2.0**-24  # At 0 it would never recover.
        self._scale_seq_len = 2000
        self._unskipped = 0

    @property
    def loss_scale(self) -> float:
        """The factor for the next backward pass."""
        return self._loss_scale

    @property
    def _next_loss_scale(self) -> float:
        """MXNet's name for it, under which programs save and restore it."""
        return self._loss_scale

    @_next_loss_scale.setter
    def _next_loss_scale(self, factor: float) -> None:
        self._loss_scale = factor

    def has_overflow(
        self, params: Iterable[Parameter], anywhere: Callable[[bool], bool] = bool
    ) -> bool:
        """Whether any gradient holds an infinity or a NaN. Adjusts the factor accordingly.

        `anywhere` turns this process's finding into that of all ranks.
        """
        grads = (grad for param in params if param._grad is not None for grad in param._grad)
        overflows = anywhere(not _are_finite(grads))
        self._unskipped = 0 if overflows else self._unskipped + 1
        if overflows:
            self._loss_scale = max(self._loss_scale / 2, self._min_loss_scale)
            logging.info("AMP: a step is skipped, and the loss scale is now %g", self._loss_scale)
        elif self._unskipped >= self._scale_seq_len:
            self._unskipped = 0
            self._loss_scale = min(self._loss_scale * 2, self._max_loss_scale)
        return overflows


def _are_finite(arrays: Iterable[NDArray]) -> bool:
    by_context: dict[Context, list[NDArray]] = {}
    for array in arrays:
        by_context.setdefault(array.context, []).append(stored_values(array))
    verdicts = []
    with autograd.pause():
        for group in by_context.values():
            for start in range(0, len(group), _ARRAYS_PER_CHECK):
                part = group[start : start + _ARRAYS_PER_CHECK]
                verdicts.append(ndarray.multi_all_finite(*part, num_arrays=len(part)))
    return all(bool(verdict) for verdict in verdicts)
