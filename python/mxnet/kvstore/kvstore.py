"""The built-in store."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .. import _core
from .. import optimizer as opt
from ..base import FilePath, _as_list, integer_types, write_atomically
from ..ndarray import NDArray
from .base import KVStoreBase, Transfer

__all__ = ["KVStore"]

_Key = int | str


def _items(keys: Any, values: Any) -> list[tuple[_Key, Any]]:
    if not isinstance(keys, list | tuple):
        keys, values = [keys], [values]
    if not isinstance(values, list | tuple) or len(values) != len(keys):
        raise AssertionError(f"the keys {keys} need a list with one item for each")
    for key, value in zip(keys, values, strict=True):
        if not isinstance(key, (str, *integer_types)):
            raise TypeError(f"a key must be an integer or a string, not {key!r}")
        if value is None:
            raise TypeError(f"the key {key!r} needs an NDArray or a list of them")
    keys = [key if isinstance(key, str) else int(key) for key in keys]
    return list(zip(keys, values, strict=True))


def _dense_among(items: list[tuple[_Key, Any]]) -> list[tuple[_Key, Any]]:
    return [
        (key, array)
        for key, arrays in items
        for array in (arrays if isinstance(arrays, list | tuple) and arrays else [arrays])
        if getattr(array, "stype", "default") == "default"
    ]


class KVStore(KVStoreBase):
    """Arrays by key; `create` makes one. The keys are all integers or all strings.

    A method takes one key, with an array or a list of them, or a list of keys with such an item
    for each. It only queues the work. Of the work that is ready, that with a higher `priority`
    goes first; all other work has priority 0.
    """

    def __init__(self, name: str) -> None:
        self._native = _core.Store(name)
        self._updater: Any = None

    @property
    def type(self) -> str:
        return self._native.type

    @property
    def rank(self) -> int:
        return self._native.rank

    @property
    def num_workers(self) -> int:
        return self._native.num_workers

    def is_capable(self, capability: str) -> bool:
        if capability.lower() != self.OPTIMIZER:
            raise ValueError(f"the only capability is {self.OPTIMIZER!r}, not {capability!r}")
        return True

    def init(self, key: Any, value: Any) -> None:
        """Adds keys, each with a copy of one array. Among several ranks, that is rank 0's."""
        self._native.init(_items(key, value))

    def _adopt(self, key: _Key, value: NDArray) -> None:
        """`init` for a key that may be known."""
        self._native.adopt(key, value)

    def _store(self, key: _Key, value: NDArray) -> None:
        """Adds a key or replaces its value, without the updater."""
        self._native.set(key, value)

    def _lend(self, key: _Key, value: NDArray) -> None:
        """`_store`, which may keep and update `value` itself."""
        self._native.lend(key, value)

    def _pushpull(
        self, parts: Any, targets: Any, priority: int, has_same_keys: bool = False
    ) -> None:
        self._native.pushpull(parts, targets, self._updater, priority, has_same_keys)

    def _pushpull_all(self, transfers: Sequence[Transfer]) -> None:
        for key, parts, targets, priority in transfers:
            if targets:
                self.pushpull(key, parts, out=targets, priority=priority)
            else:
                self.push(key, parts, priority=priority)

    def push(self, key: Any, value: Any, priority: int = 0) -> None:
        """Sums each key's arrays. The sum goes to the optimizer, or else is the new value."""
        self._pushpull(_items(key, value), [], priority)

    def pull(
        self, key: Any, out: Any = None, priority: int = 0, ignore_sparse: bool = True
    ) -> None:
        """Copies each key's value into its arrays. `ignore_sparse` skips the sparse ones."""
        targets = _items(key, out)
        self._native.pushpull(
            [], _dense_among(targets) if ignore_sparse else targets, None, priority
        )

    def pushpull(self, key: Any, value: Any, out: Any = None, priority: int = 0) -> None:
        """`push`, then `pull` into `out` or else into `value`."""
        parts = _items(key, value)
        targets = parts if out is None else _items(key, out)
        self._pushpull(parts, targets, priority)

    def broadcast(self, key: Any, value: Any, out: Any, priority: int = 0) -> None:
        """`init`, then `pull`."""
        self.init(key, value)
        self.pull(key, out, priority, ignore_sparse=False)

    def row_sparse_pull(
        self, key: Any, out: Any = None, priority: int = 0, row_ids: Any = None
    ) -> None:
        """Gives each row_sparse array in `out` only the rows that its array in `row_ids` names.

        Those may come in any order, and repeat. One such array may serve all of a key's targets.
        """
        targets = _items(key, out)
        if row_ids is None:
            raise TypeError("row_sparse_pull needs row_ids")
        if isinstance(key, list | tuple) and isinstance(row_ids, NDArray):
            row_ids = [row_ids] * len(key)
        rows = []
        for (name, ids), (_, arrays) in zip(_items(key, row_ids), targets, strict=True):
            listed = _as_list(ids)
            rows.append((name, listed * len(_as_list(arrays)) if len(listed) == 1 else listed))
        self._native.pull_rows(targets, rows, priority)

    def set_gradient_compression(self, compression_params: Any) -> None:
        """Makes `push` send two bits for each element: `{"type": "2bit", "threshold": 0.5}`.

        An element counts as the threshold, its negative or 0. What it differs by is added to the
        same context's next push. Sparse arrays are sent as they are.
        """
        self._native.set_compression({k: str(v) for k, v in compression_params.items()})

    def set_optimizer(self, optimizer: opt.Optimizer) -> None:
        """Makes `push` update the values with `optimizer`."""
        self._set_updater(opt.get_updater(optimizer))

    def _set_updater(self, updater: Any) -> None:
        """Makes `push` call `updater(key, sum, value)`, which changes the value in place."""
        self._updater = updater

    def _barrier(self) -> None:
        """Waits for the other workers' calls."""
        self._native.barrier()

    def _optimizing(self) -> Any:
        if not isinstance(self._updater, opt.Updater):
            raise AssertionError("the kvstore has no optimizer: call set_optimizer first")
        return self._updater

    def _get_states(self, dump_optimizer: bool) -> bytes:
        states: bytes = self._optimizing().get_states(dump_optimizer)
        return states

    def save_optimizer_states(self, fname: FilePath, dump_optimizer: bool = False) -> None:
        """Writes a `.states` file, with `dump_optimizer` including the optimizer itself."""
        write_atomically(fname, self._get_states(dump_optimizer))

    def load_optimizer_states(self, fname: FilePath) -> None:
        self._optimizing().set_states(Path(fname).read_bytes())


def compress_gradients(store: Any, compression_params: Any) -> None:
    """Applies the setting of a trainer or a module to its store, which may be None."""
    if not compression_params:
        return
    if not store:
        KVStore("local").set_gradient_compression(compression_params)  # Refuses bad settings.
        warnings.warn("compression_params has no effect: no kvstore sums gradients", stacklevel=3)
    elif hasattr(store, "set_gradient_compression"):
        store.set_gradient_compression(compression_params)
    else:
        raise ValueError(f"{type(store).__name__} cannot honour compression_params")
