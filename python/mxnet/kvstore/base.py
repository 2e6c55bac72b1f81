"""The interface of a store, and the way to make one by name."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, TypeVar

from .. import _core, autograd, ndarray
from ..base import FilePath, _as_list

__all__ = ["KVStoreBase", "TestStore", "create"]

_Class = TypeVar("_Class", bound=type)

IN_PROCESS_STORES = tuple(name for name in _core.Store.types() if not name.startswith("dist"))


class Transfer(NamedTuple):
    """One key's share of a training step. Without targets, it is only pushed."""

    key: Any
    parts: Sequence[Any]
    targets: Sequence[Any]
    priority: int


class KVStoreBase:
    """The interface that a trainer needs of a store. `register` adds one of your own."""

    OPTIMIZER = "optimizer"
    kv_registry: ClassVar[dict[str, Any]] = {}
    _is_lockstep = False  # Whether each push waits for those of all other ranks.
    _is_async = False  # Whether other ranks change its values at any time.

    @staticmethod
    def register(klass: _Class) -> _Class:
        """Class decorator: let `create` find a store by its name, in any case."""
        KVStoreBase.kv_registry[klass.__name__.lower()] = klass
        return klass

    def _undefined(self, method: str) -> NotImplementedError:
        return NotImplementedError(f"{type(self).__name__} does not define {method}")

    def broadcast(self, key: Any, value: Any, out: Any, priority: int = 0) -> None:
        """Gives every array in `out`, on every rank, the `value` that rank 0 has for `key`."""
        raise self._undefined("broadcast")

    def pushpull(self, key: Any, value: Any, out: Any = None, priority: int = 0) -> None:
        """Sums the arrays in `value` over devices and ranks, into `out` or else into them."""
        raise self._undefined("pushpull")

    def _pushpull_all(self, transfers: Sequence[Transfer]) -> None:
        """A whole step, which has the same keys on all ranks."""
        for key, parts, targets, priority in transfers:
            self.pushpull(key, parts, out=targets, priority=priority)

    def set_optimizer(self, optimizer: Any) -> None:
        """Has the store update its values with `optimizer`, if it is capable of that."""
        raise self._undefined("set_optimizer")

    def is_capable(self, capability: str) -> bool:
        """Whether the store has a capability. The only one is `KVStoreBase.OPTIMIZER`."""
        raise self._undefined("is_capable")

    def save_optimizer_states(self, fname: FilePath, dump_optimizer: bool = False) -> None:
        """Writes the optimizer's states to a file; with `dump_optimizer`, the optimizer too."""
        raise self._undefined("save_optimizer_states")

    def load_optimizer_states(self, fname: FilePath) -> None:
        """Replaces the optimizer's states by those that `save_optimizer_states` wrote."""
        raise self._undefined("load_optimizer_states")

    @property
    def type(self) -> str:
        """The name under which `create` makes such a store."""
        raise self._undefined("type")

    @property
    def rank(self) -> int:
        """This process's number among the workers."""
        raise self._undefined("rank")

    @property
    def num_workers(self) -> int:
        """The number of processes that share the store."""
        raise self._undefined("num_workers")


@KVStoreBase.register
class TestStore(KVStoreBase):
    """The least that a registered store can be: it keeps nothing, and takes one key at a time."""

    def broadcast(self, key: Any, value: Any, out: Any, priority: int = 0) -> None:
        with autograd.pause():
            for target in _as_list(out):
                value.copyto(target)

    def pushpull(self, key: Any, value: Any, out: Any = None, priority: int = 0) -> None:
        arrays = _as_list(value)
        with autograd.pause():
            total = ndarray.add_n(*(each.as_in_context(arrays[0].context) for each in arrays))
        self.broadcast(key, total, arrays if out is None else out)

    @staticmethod
    def is_capable(capability: str) -> bool:
        return False

    @property
    def type(self) -> str:
        return "teststore"

    @property
    def rank(self) -> int:
        return 0

    @property
    def num_workers(self) -> int:
        return 1


def create(name: str = "local") -> Any:
    """A new store: "local" sums on the CPU, "device" on the GPUs, and "nccl" through NCCL.

    "dist_sync" and "dist_device_sync" sum over the ranks of a job too. With "dist_async", ranks
    update the values without waiting for each other.
    """
    from ._dist import AsyncStore, SyncStore
    from .kvstore import KVStore

    if not isinstance(name, str):
        raise TypeError(f"a kvstore's name must be a string, not {type(name).__name__}")
    name = name.lower()
    if name in KVStoreBase.kv_registry:
        return KVStoreBase.kv_registry[name]()
    if name not in _core.Store.types():
        known = ", ".join([*_core.Store.types(), *KVStoreBase.kv_registry])
        raise ValueError(f"no kvstore is named {name!r}; choose from {known}")
    if name in IN_PROCESS_STORES:
        return KVStore(name)
    return AsyncStore(name) if "async" in name else SyncStore(name)
