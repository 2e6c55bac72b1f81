"""Applies an optimizer to weights, and keeps its states."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

from ..ndarray import NDArray
from ..ndarray._creation import confirmed
from . import _states
from ._descent import SGD

if TYPE_CHECKING:
    from ..context import Context
    from .optimizer import Optimizer

_WEIGHTS_PER_GPU_UPDATE = 64


class Updater:
    """Applies an optimizer to the weights of one device, and owns their `states`."""

    # Whose update counts it advances. None stands for the weights' device number.
    _replica: Hashable = None

    def __init__(self, optimizer: Optimizer) -> None:
        if not hasattr(optimizer, "aggregate_num"):
            raise TypeError(
                f"an updater needs an Optimizer whose __init__ has run, not {optimizer!r}; "
                "mx.optimizer.create makes one by name"
            )
        self.optimizer = optimizer
        self.aggregate_updates = optimizer.aggregate_num > 0
        self.states: dict[Hashable, Any] = {}
        # False for a loaded state, until it has moved to its weight's device.
        self.states_synced: dict[Hashable, bool] = {}

    def __call__(self, index: Any, grad: Any, weight: Any) -> None:
        """Update one weight, or several if each argument is a list."""
        if not isinstance(index, (list, tuple)):
            index, grad, weight = [index], [grad], [weight]
        if not index:
            return
        optimizer, states = self.optimizer, self.states
        replica = weight[0].context.device_id if self._replica is None else self._replica
        optimizer._set_current_context(replica)
        by_dtype: dict[Any, list[tuple[Any, ...]]] = {}
        for key, values, gradient in zip(index, weight, grad, strict=True):
            # Optimizers are written for the classic arrays.
            values, gradient = values.as_nd_ndarray(), gradient.as_nd_ndarray()
            if key not in states:
                states[key] = confirmed(optimizer.create_state_multi_precision(key, values))
            elif not self.states_synced.get(key, True):
                states[key] = confirmed(self.sync_state_context(states[key], values.context))
            self.states_synced[key] = True
            if self.aggregate_updates:
                by_dtype.setdefault(values.dtype, []).append((key, values, gradient, states[key]))
            else:
                optimizer.update_multi_precision(key, values, gradient, states[key])
        for rows in by_dtype.values():
            size = optimizer.aggregate_num
            # A subclass may rely on the length of its lists.
            if type(optimizer) is SGD and rows[0][1].context.device_type == "gpu":
                size = max(size, _WEIGHTS_PER_GPU_UPDATE)
            for start in range(0, len(rows), size):
                columns = zip(*rows[start : start + size], strict=True)
                optimizer.update_multi_precision(*map(list, columns))

    def sync_state_context(self, state: Any, context: Context) -> Any:
        """`state`, with its arrays on `context`."""
        if isinstance(state, (list, tuple)):
            moved = [self.sync_state_context(each, context) for each in state]
            return moved if isinstance(state, list) else tuple(moved)
        return state.as_in_context(context) if isinstance(state, NDArray) else state

    def get_states(self, dump_optimizer: bool = False) -> bytes:
        """The contents of a `.states` file, which may also hold the optimizer and its schedule."""
        return _states.dumps((self.states, self.optimizer) if dump_optimizer else self.states)

    def set_states(self, states: bytes) -> None:
        """Takes the result of `get_states`. See `allow_in_states` for the classes it may name."""
        loaded, optimizer = _states.loads(states)
        if optimizer is not None:
            self.optimizer, self.aggregate_updates = optimizer, optimizer.aggregate_num > 0
        self.states, self.states_synced = loaded, dict.fromkeys(loaded, False)


def get_updater(optimizer: Optimizer) -> Updater:
    """A new `Updater` for `optimizer`."""
    return Updater(optimizer)
