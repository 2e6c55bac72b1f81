"""The interface of a store, and the way to make one by name."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, TypeVar

from .. import _core, autograd, ndarray
from ..base import FilePath, _as_list

_Class = TypeVar("_Class", bound=type)

IN_PROCESS_STORES = tuple(name for name in _core.Store.types() if not name.startswith("dist"))


class Transfer(NamedTuple):
    """One key's share of a training step. Without targets, it is only pushed."""

    key: Any
    parts: Sequence[Any]
    targets: Sequence[Any]
    priority: int


class KVStoreBase:
    """Base class. `KVStore` describes the methods."""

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
        raise self._undefined("broadcast")

    def pushpull(self, key: Any, value: Any, out: Any = None, priority: int = 0) -> None:
        raise self._undefined("pushpull")

    def _pushpull_all(self, transfers: Sequence[Transfer]) -> None:
        """A whole step, which has the same keys on all ranks."""
        for key, parts, targets, priority in transfers:
            self.pushpull(key, parts, out=targets, priority=priority)

    def set_optimizer(self, optimizer: Any) -> None:
        raise self._undefined("set_optimizer")

    def is_capable(self, capability: str) -> bool:
        raise self._undefined("is_capable")

    def save_optimizer_states(self, fname: FilePath, dump_optimizer: bool = False) -> None:
        raise self._undefined("save_optimizer_states")

    def load_optimizer_states(self, fname: FilePath) -> None:
        raise self._undefined("load_optimizer_states")

    @property
    def type(self) -> str:
        raise self._undefined("type")

    @property
    def rank(self) -> int:
        raise self._undefined("rank")

    @property
    def num_workers(self) -> int:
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
    from .dist import AsyncStore, SyncStore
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
