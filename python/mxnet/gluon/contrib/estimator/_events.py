"""The moments of training at which a handler can act. It derives from one class for each."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .estimator import Estimator


class EventHandler:
    """Base class. Handlers run in rising order of `priority`, which is 0 if they have none."""


class TrainBegin(EventHandler):
    """Base class of handlers that act before the training."""

    def train_begin(self, estimator: Estimator, *args: Any, **kwargs: Any) -> Any:
        """Called once, before the first epoch."""


class TrainEnd(EventHandler):
    """Base class of handlers that act after the training."""

    def train_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> Any:
        """Called once, after the last epoch."""


class EpochBegin(EventHandler):
    """Base class of handlers that act before each epoch."""

    def epoch_begin(self, estimator: Estimator, *args: Any, **kwargs: Any) -> Any:
        """Called before each pass over the data."""


class EpochEnd(EventHandler):
    """Base class of handlers that act after each epoch."""

    def epoch_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> Any:
        """Called after each pass over the data. A true result ends the training."""
        return False


class BatchBegin(EventHandler):
    """Base class of handlers that act before each batch."""

    def batch_begin(self, estimator: Estimator, *args: Any, **kwargs: Any) -> Any:
        """Called with the keyword `batch` before each one."""


class BatchEnd(EventHandler):
    """Base class of handlers that act after each batch."""

    def batch_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> Any:
        """Called with `batch`, `pred`, `label` and `loss`. A true result ends the epoch."""
        return False


_Handlers = EventHandler | Sequence[EventHandler] | None


def _check_event_handlers(handlers: _Handlers) -> list[Any]:
    listed = list(handlers) if isinstance(handlers, (list, tuple)) else [handlers]
    if handlers is not None and not all(isinstance(each, EventHandler) for each in listed):
        raise ValueError(f"event_handlers must be EventHandlers, not {handlers!r}")
    return [] if handlers is None else listed


def _completes_period(count: int, period: int | None) -> bool:
    return bool(period and count % period == 0)
