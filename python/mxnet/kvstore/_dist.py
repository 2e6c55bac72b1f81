"""The stores that the ranks of a job share."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Sequence
from functools import partial
from numbers import Real
from typing import Any

from .. import _core, _job, autograd, lr_scheduler
from .. import optimizer as opt
from ..base import _as_list
from ..optimizer import _states
from .base import KVStoreBase, Transfer
from .kvstore import KVStore, _items


def _described(owner: object, names: Iterable[str]) -> str:
    values = ((name, getattr(owner, name, None)) for name in names)
    listed = (f"{name}={float(value)}" for name, value in values if isinstance(value, Real))
    return f"{type(owner).__name__}({', '.join(listed)})"


def _settings_of(updater: Any, is_whole_step: bool) -> str:
    """What must be the same on all ranks, or their copies of a value would drift apart."""
    if not isinstance(updater, opt.Updater):
        return ""
    names = ["lr", "wd", "rescale_grad", "clip_gradient", "momentum", "beta1", "beta2"]
    if not is_whole_step:  # How far the optimizer has come then depends on the order of the keys.
        return _described(updater.optimizer, names)
    settings = _described(updater.optimizer, [*names, "num_update"])
    schedule = updater.optimizer.lr_scheduler
    if type(schedule).__module__ != lr_scheduler.__name__:  # A user's may hold anything.
        return settings
    # Reading a schedule changes these, and one rank may do so for its log.
    fixed = sorted(vars(schedule).keys() - {"base_lr", "count", "cur_step_ind"})
    return f"{settings} with {_described(schedule, fixed)}"


class _DistStore(KVStore):
    def __init__(self, name: str) -> None:
        _job.join()
        super().__init__(name)

    def _pushpull_all(self, transfers: Sequence[Transfer]) -> None:
        parts = _items([each.key for each in transfers], [each.parts for each in transfers])
        targets = [(each.key, each.targets) for each in transfers if each.targets]
        self._pushpull(parts, targets, 0, has_same_keys=True)


class SyncStore(_DistStore):
    """Every rank keeps every value, and applies its own optimizer to the sums over all ranks."""

    _is_lockstep = True

    def _pushpull(
        self, parts: Any, targets: Any, priority: int, has_same_keys: bool = False
    ) -> None:
        settings = _settings_of(self._updater, has_same_keys)
        self._native.pushpull(parts, targets, self._updater, priority, has_same_keys, settings)

    def _any_worker(self, subject: str, flags: list[bool]) -> list[bool]:
        return _job.any_rank(subject, flags, [])


def _report(updater: opt.Updater, kept: list[Any]) -> bytes:
    """The state and the number of steps of each key that this rank updates."""
    counts = updater.optimizer._index_update_count
    states = updater.states
    return _states.dumps({key: (states[key], counts.get(key)) for key in kept if key in states})


class AsyncStore(_DistStore):
    """Each key is kept by one rank, which applies its optimizer to every push as that comes."""

    _is_async = True
    _common_scale: float | None = None  # The `rescale_grad` of all ranks' optimizers.
    _own_factor = 1.0  # What this rank's steps need beside that.

    def _set_updater(self, updater: Any) -> None:
        super()._set_updater(updater)
        self._common_scale, self._own_factor = None, 1.0
        self._native.serve(updater, partial(_report, updater))

    def _scale_steps_by(self, scale: float) -> None:
        """Gives this rank's next steps that `rescale_grad`. The first call waits for all ranks.

        An optimizer serves all ranks at any time, so it cannot follow one rank's batch size.
        """
        if self._updater is None:
            return
        optimizer = self._updater.optimizer
        if self._common_scale is None:
            call = _core.Call("the first step of an asynchronous trainer", [], [])
            first = float(_core.share_bytes(call, str(float(scale)).encode())[0])
            self._common_scale = optimizer.rescale_grad = first or 1.0
            self._barrier()
        optimizer.rescale_grad = self._common_scale  # Loading states may have replaced it.
        self._own_factor = scale / self._common_scale

    def _pushpull_all(self, transfers: Sequence[Transfer]) -> None:
        if self._own_factor != 1:
            with autograd.pause():
                transfers = [
                    each._replace(parts=[part * self._own_factor for part in each.parts])
                    for each in transfers
                ]
        super()._pushpull_all(transfers)

    def _get_states(self, dump_optimizer: bool) -> bytes:
        merged = opt.get_updater(copy.copy(self._optimizing().optimizer))
        optimizer = merged.optimizer
        optimizer._all_index_update_counts = {}
        optimizer._set_current_context(0)
        for report in self._native.reports():
            for key, (state, count) in _states.loads(report)[0].items():
                merged.states[key] = state
                if count is not None:
                    optimizer._index_update_count[key] = count
                    optimizer.num_update = max(optimizer.num_update, count)
        return merged.get_states(dump_optimizer)


@KVStoreBase.register
class Horovod(KVStoreBase):
    """Keeps nothing: `pushpull` is a sum over the ranks, and `broadcast` comes from rank 0."""

    _is_lockstep = True

    def __init__(self) -> None:
        from .. import distributed  # It needs `gluon`, which needs this file.

        distributed.init()
        self._hvd = distributed

    @property
    def type(self) -> str:
        return "horovod"

    @property
    def rank(self) -> int:
        return self._hvd.rank()

    @property
    def local_rank(self) -> int:
        """This process's number among those on its host."""
        return self._hvd.local_rank()

    @property
    def num_workers(self) -> int:
        return self._hvd.size()

    @staticmethod
    def is_capable(capability: str) -> bool:
        return False

    def broadcast(self, key: Any, value: Any, out: Any, priority: int = 0) -> None:
        for (name, source), (_, targets) in zip(_items(key, value), _items(key, out), strict=True):
            self._hvd._training.broadcast_into(
                f"the key {name!r}", _as_list(source)[0], _as_list(targets), 0, priority
            )

    def pushpull(self, key: Any, value: Any, out: Any = None, priority: int = 0) -> None:
        pairs = zip(_items(key, value), _items(key, value if out is None else out), strict=True)
        for (name, parts), (_, targets) in pairs:
            transfer = Transfer(name, _as_list(parts), _as_list(targets), priority)
            self._hvd._training.sum_over_ranks(f"the key {name!r}", [transfer])

    def _pushpull_all(self, transfers: Sequence[Transfer]) -> None:
        self._hvd._training.sum_over_ranks("the gradients of a horovod kvstore", transfers)

    def _any_worker(self, subject: str, flags: list[bool]) -> list[bool]:
        return _job.any_rank(subject, flags, self._hvd.global_process_set._group())
