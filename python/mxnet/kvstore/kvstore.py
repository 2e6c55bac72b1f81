"""The store within one process."""

from __future__ import annotations

from itertools import islice
from pathlib import Path
from typing import Any

from .. import autograd, ndarray
from .. import optimizer as opt
from ..base import FilePath, MXNetError, integer_types, write_atomically
from ..context import Context, cpu
from ..ndarray import NDArray
from .base import KVStoreBase

_Key = int | str


def _by_key(keys: Any, values: Any) -> dict[_Key, list[NDArray]]:
    """The arrays of each key, in the order given."""
    if not isinstance(keys, list | tuple):
        keys, values = [keys], [values]
    if not isinstance(values, list | tuple) or len(values) != len(keys):
        raise AssertionError(f"the keys {keys} need a list with one item for each")
    grouped: dict[_Key, list[NDArray]] = {}
    for key, value in zip(keys, values, strict=True):
        if not isinstance(key, (str, *integer_types)):
            raise TypeError(f"a key must be an integer or a string, not {key!r}")
        arrays = value if isinstance(value, list | tuple) else [value]
        if not arrays or not all(isinstance(each, NDArray) for each in arrays):
            raise TypeError(f"the key {key!r} needs an NDArray or a list of them")
        grouped.setdefault(key if isinstance(key, str) else int(key), []).extend(arrays)
    return grouped


class KVStore(KVStoreBase):
    """Dense arrays by key; `create` makes one. The keys are all integers or all strings.

    A method takes one key, with an array or a list of them, or a list of keys with such an item
    for each. Sums run in the order of that list. `priority` is a hint, and has no effect.
    """

    def __init__(self, name: str) -> None:
        self._type = name
        self._values: dict[_Key, NDArray] = {}
        self._homes: dict[
            _Key, Context
        ] = {}  # Where a key's sums are made, from its first push on.
        self._updater: Any = None

    @property
    def type(self) -> str:
        return self._type

    @property
    def rank(self) -> int:
        return 0

    @property
    def num_workers(self) -> int:
        return 1

    def is_capable(self, capability: str) -> bool:
        if capability.lower() != self.OPTIMIZER:
            raise ValueError(f"the only capability is {self.OPTIMIZER!r}, not {capability!r}")
        return True

    def init(self, key: Any, value: Any) -> None:
        """Adds keys, each with a copy of one array."""
        grouped = _by_key(key, value)
        some_keys = [*grouped, *islice(self._values, 1)]
        if len({isinstance(each, str) for each in some_keys}) > 1:
            raise MXNetError(
                f"a kvstore cannot have both integers and strings as keys: {some_keys}"
            )
        for each, arrays in grouped.items():
            if each in self._values or len(arrays) > 1:
                raise MXNetError(f"the key {each!r} can be initialized only once, with one array")
        for each, (array,) in grouped.items():
            self._store(each, array)

    def _store(self, key: _Key, value: NDArray) -> None:
        """Adds a key or replaces its value, without the updater."""
        self._values[key] = value.detach().copyto(self._homes.get(key, cpu()))

    def _matched(self, keys: Any, values: Any) -> dict[_Key, list[NDArray]]:
        grouped = _by_key(keys, values)
        for key, arrays in grouped.items():
            if key not in self._values:
                raise MXNetError(f"the key {key!r} has not been initialized")
            shape = self._values[key].shape
            for array in arrays:
                if array.shape != shape:
                    raise MXNetError(f"the key {key!r} has shape {shape}, not {array.shape}")
        return grouped

    def push(self, key: Any, value: Any, priority: int = 0) -> None:
        """Sums each key's arrays. The sum goes to the optimizer, or else is the new value."""
        on_device = self._type == "nccl" or self._type.endswith("device")
        with autograd.pause():
            for each, arrays in self._matched(key, value).items():
                home = self._homes.setdefault(each, arrays[0].context if on_device else cpu())
                total = ndarray.add_n(*(array.as_in_context(home) for array in arrays))
                if self._updater is None:
                    self._values[each] = total
                else:
                    stored = self._values[each] = self._values[each].as_in_context(home)
                    self._updater(each, total, stored)

    def pull(
        self, key: Any, out: Any = None, priority: int = 0, ignore_sparse: bool = True
    ) -> None:
        """Copies each key's value into its arrays."""
        with autograd.pause():
            for each, targets in self._matched(key, out).items():
                for target in targets:
                    self._values[each].copyto(target)

    def pushpull(self, key: Any, value: Any, out: Any = None, priority: int = 0) -> None:
        """`push`, then `pull` into `out` or else into `value`."""
        self.push(key, value, priority)
        self.pull(key, value if out is None else out, priority)

    def broadcast(self, key: Any, value: Any, out: Any, priority: int = 0) -> None:
        """`init`, then `pull`."""
        self.init(key, value)
        self.pull(key, out, priority)

    def row_sparse_pull(
        self, key: Any, out: Any = None, priority: int = 0, row_ids: Any = None
    ) -> None:
        raise MXNetError("row_sparse_pull needs sparse arrays, which are not supported")

    def set_gradient_compression(self, compression_params: Any) -> None:
        raise NotImplementedError("gradient compression is not supported")

    def set_optimizer(self, optimizer: opt.Optimizer) -> None:
        """Makes `push` update the values with `optimizer`."""
        self._set_updater(opt.get_updater(optimizer))

    def _set_updater(self, updater: Any) -> None:
        """Makes `push` call `updater(key, sum, value)`, which changes the value in place."""
        self._updater = updater

    def _barrier(self) -> None:
        """Waits for the other workers, of which there are none."""

    def _optimizing(self) -> Any:
        if not isinstance(self._updater, opt.Updater):
            raise AssertionError("the kvstore has no optimizer: call set_optimizer first")
        return self._updater

    def save_optimizer_states(self, fname: FilePath, dump_optimizer: bool = False) -> None:
        """Writes a `.states` file, with `dump_optimizer` including the optimizer itself."""
        write_atomically(fname, self._optimizing().get_states(dump_optimizer))

    def load_optimizer_states(self, fname: FilePath) -> None:
        self._optimizing().set_states(Path(fname).read_bytes())
