"""Collections of samples with random access."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from typing import Any

from ... import recordio
from ...base import FilePath
from ...ndarray import NDArray
from .sampler import FilterSampler, Sampler

__all__ = ["ArrayDataset", "Dataset", "RecordFileDataset", "SimpleDataset"]


class Dataset:
    """Base class. A subclass defines `__getitem__` and `__len__`."""

    def __getitem__(self, idx: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not define __getitem__")

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} does not define __len__")

    def transform(self, fn: Callable[..., Any], lazy: bool = True) -> Dataset:
        """The samples after `fn`, which takes a tuple's members as separate arguments.

        If `lazy`, it runs at every access; otherwise once, now.
        """
        mapped = _LazyTransformDataset(self, fn)
        return mapped if lazy else SimpleDataset([mapped[index] for index in range(len(mapped))])

    def transform_first(self, fn: Callable[[Any], Any], lazy: bool = True) -> Dataset:
        """`transform` for the first member of each sample only, which leaves labels alone."""
        return self.transform(_TransformFirstClosure(fn), lazy)

    def filter(self, fn: Callable[[Any], Any]) -> Dataset:
        """The samples for which `fn` is true."""
        return _SampledDataset(self, FilterSampler(fn, self))

    def take(self, count: int | None) -> Dataset:
        """The first `count` samples, or all if there are fewer or `count` is None."""
        if count is not None and count < 0:
            raise ValueError(f"count={count} is negative")
        return _SampledDataset(self, range(len(self))[:count])

    def shard(self, num_shards: int, index: int) -> Dataset:
        """One of `num_shards` consecutive parts, of which the first may be one sample longer."""
        if not 0 <= index < num_shards:
            raise AssertionError(f"index={index} is not one of {num_shards} shards")
        size, longer = divmod(len(self), num_shards)
        start, stop = (part * size + min(part, longer) for part in (index, index + 1))
        return _SampledDataset(self, range(start, stop))

    def sample(self, sampler: Sampler) -> Dataset:
        """The samples that one epoch of `sampler` visits, in that order."""
        if not isinstance(sampler, Sampler):
            raise TypeError(f"sampler must be a Sampler, not {type(sampler).__name__}")
        return _SampledDataset(self, sampler)


class SimpleDataset(Dataset):
    """The items of a list, or of anything that is indexed like one."""

    def __init__(self, data: Any) -> None:
        self._data = data

    def __getitem__(self, idx: Any) -> Any:
        return self._data[idx]

    def __len__(self) -> int:
        return len(self._data)


class ArrayDataset(Dataset):
    """Arrays or lists of one length. A sample is the tuple of their rows, or the only one's row."""

    def __init__(self, *args: Any) -> None:
        lengths = [len(column) for column in args]
        if len(set(lengths)) != 1:
            raise AssertionError(f"ArrayDataset needs arrays of one length, but got {lengths}")
        self._length = lengths[0]
        # The rows of a one-dimensional NDArray would keep an axis; NumPy's are scalars.
        self._data = [
            column.asnumpy() if isinstance(column, NDArray) and column.ndim == 1 else column
            for column in args
        ]

    def __getitem__(self, idx: Any) -> Any:
        row = tuple([column[idx] for column in self._data])
        return row if len(row) > 1 else row[0]

    def __len__(self) -> int:
        return self._length


class RecordFileDataset(Dataset):
    """The records of a `.rec` file as bytes, in the order of the `.idx` file beside it."""

    def __init__(self, filename: FilePath) -> None:
        self.filename = os.fspath(filename)
        self.idx_file = os.path.splitext(self.filename)[0] + ".idx"
        self._record = recordio.MXIndexedRecordIO(self.idx_file, self.filename, "r")

    def __getitem__(self, idx: Any) -> Any:
        return self._record.read_idx(self._record.keys[idx])

    def __len__(self) -> int:
        return len(self._record.keys)


class _LazyTransformDataset(SimpleDataset):
    def __init__(self, data: Dataset, fn: Callable[..., Any]) -> None:
        super().__init__(data)
        self._fn = fn

    def __getitem__(self, idx: Any) -> Any:
        sample = self._data[idx]
        return self._fn(*sample) if isinstance(sample, tuple) else self._fn(sample)


class _TransformFirstClosure:
    """A class rather than a closure, so that it can be pickled."""

    def __init__(self, fn: Callable[[Any], Any]) -> None:
        self._fn = fn

    def __call__(self, first: Any, *rest: Any) -> Any:
        return (self._fn(first), *rest) if rest else self._fn(first)


class _SampledDataset(Dataset):
    def __init__(self, dataset: Dataset, sampler: Iterable[int]) -> None:
        self._indices = list(iter(sampler))  # A sampler need not have a length.
        self._dataset = dataset

    def __getitem__(self, idx: Any) -> Any:
        return self._dataset[self._indices[idx]]

    def __len__(self) -> int:
        return len(self._indices)


class _DownloadedDataset(Dataset):
    """Samples and labels that a subclass's `_get_data` reads from files under `root`."""

    def __init__(self, root: FilePath, transform: Callable[[Any, Any], Any] | None) -> None:
        self._root = os.path.expanduser(root)
        self._transform = transform
        self._data: Any = None
        self._label: Any = None
        self._get_data()

    def _get_data(self) -> None:
        """Set `_data` and `_label`."""
        raise NotImplementedError(f"{type(self).__name__} does not define _get_data")

    def __getitem__(self, idx: Any) -> Any:
        pair = (self._data[idx], self._label[idx])
        return pair if self._transform is None else self._transform(*pair)

    def __len__(self) -> int:
        return len(self._label)
