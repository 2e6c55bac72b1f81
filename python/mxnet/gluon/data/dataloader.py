"""Delivery of a data set in batches."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ... import context, ndarray
from ...ndarray import NDArray
from .dataset import ArrayDataset, _DownloadedDataset
from .sampler import BatchSampler, RandomSampler, SequentialSampler

__all__ = ["DataLoader"]


def default_batchify_fn(data: Sequence[Any]) -> Any:
    """Stack samples along a new first axis. Tuples give a list with one batch for each member."""
    if isinstance(data[0], tuple):
        return [default_batchify_fn(column) for column in zip(*data, strict=True)]
    if isinstance(data[0], NDArray):
        return ndarray.stack(*data)
    return _from_numpy(np.asarray(data))


def _from_numpy(values: Any) -> Any:
    if values.dtype.kind not in "biuf":
        raise TypeError(f"samples of type {values.dtype} need a batchify_fn: they are not numbers")
    return ndarray.array(values, dtype=values.dtype)


def _as_in_context(data: Any, ctx: context.Context) -> Any:
    """`data` with every array in it, at any depth, moved to `ctx`."""
    if isinstance(data, (list, tuple)):
        return [_as_in_context(member, ctx) for member in data]
    return data.as_in_context(ctx) if isinstance(data, NDArray) else data


# Taken at import, so that both overriding and patching turn the fast path off.
_STOCK_BATCHIFY = default_batchify_fn
_ROW_OF_ARRAYS = ArrayDataset.__getitem__
_ROW_AND_LABEL = _DownloadedDataset.__getitem__


def _plain_columns(dataset: Any) -> list[Any] | None:
    """The arrays of which `dataset[i]` is known to be just row `i`, or None."""
    getter = getattr(type(dataset), "__getitem__", None)
    if getter is _ROW_OF_ARRAYS:
        columns = list(dataset._data)
    elif getter is _ROW_AND_LABEL and dataset._transform is None:
        columns = [dataset._data, dataset._label]
    else:
        return None
    for column in columns:
        on_host = type(column) is np.ndarray and column.dtype.kind in "biuf"
        if not (on_host or (type(column) is NDArray and column.ndim > 1)):
            return None
    return columns


def _gather(columns: list[Any], indices: Any) -> Any:
    """What `default_batchify_fn` makes of these rows, in one copy for each column.

    None if the indices are not all in range: sample-by-sample access gives those their meaning.
    """
    rows = np.asarray(indices)
    if rows.ndim != 1 or rows.dtype.kind != "i" or rows.size == 0:
        return None
    if rows.min() < 0 or rows.max() >= min(map(len, columns)):
        return None
    batch = [
        ndarray.take(column, ndarray.array(rows, ctx=column.context, dtype=np.int64))
        if isinstance(column, NDArray)
        else _from_numpy(column[rows])
        for column in columns
    ]
    return batch if len(batch) > 1 else batch[0]


class DataLoader:
    """Iterates over `dataset` in batches, which `batchify_fn` makes from lists of samples.

    The indices come from `batch_sampler`, or else in groups of `batch_size` from `sampler`, or else
    in order or shuffled; `last_batch` is as in `BatchSampler`. `pin_memory` puts batches on
    `cpu_pinned(pin_device_id)`.

    Batches are made on the calling thread. `num_workers`, `prefetch`, `thread_pool`, `timeout` and
    `auto_reload` are performance hints that do not change them.
    """

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = None,
        shuffle: bool = False,
        sampler: Any = None,
        last_batch: str | None = None,
        batch_sampler: Any = None,
        batchify_fn: Callable[[list[Any]], Any] | None = None,
        num_workers: int = 0,
        pin_memory: bool = False,
        pin_device_id: int = 0,
        prefetch: int | None = None,
        thread_pool: bool = False,
        timeout: float = 120,
        auto_reload: bool = False,
    ) -> None:
        if batch_sampler is not None:
            if shuffle or any(given is not None for given in (batch_size, sampler, last_batch)):
                raise ValueError(
                    "batch_sampler excludes batch_size, shuffle, sampler and last_batch"
                )
        elif batch_size is None:
            raise ValueError("DataLoader needs a batch_size or a batch_sampler")
        elif shuffle and sampler is not None:
            raise ValueError("sampler decides the order, so it excludes shuffle")
        else:
            if sampler is None:
                sampler = (RandomSampler if shuffle else SequentialSampler)(len(dataset))
            batch_sampler = BatchSampler(sampler, batch_size, last_batch or "keep")
        self._dataset = dataset
        self._batch_sampler = batch_sampler
        self._batchify_fn = default_batchify_fn if batchify_fn is None else batchify_fn
        self._pin_memory, self._pin_device_id = pin_memory, pin_device_id
        self._num_workers = max(num_workers, 0)
        self._prefetch = 2 * self._num_workers if prefetch is None else max(prefetch, 0)
        self._thread_pool, self._timeout, self.auto_reload = thread_pool, timeout, auto_reload

    def __len__(self) -> int:
        return len(self._batch_sampler)

    def __iter__(self) -> Iterator[Any]:
        for indices in self._batch_sampler:
            batch = self._make_batch(indices)
            if self._pin_memory:
                batch = _as_in_context(batch, context.cpu_pinned(self._pin_device_id))
            yield batch

    def _make_batch(self, indices: Any) -> Any:
        dataset = self._dataset
        if self._batchify_fn is _STOCK_BATCHIFY and isinstance(indices, (list, np.ndarray)):
            columns = _plain_columns(dataset)
            if columns and (batch := _gather(columns, indices)) is not None:
                return batch
        return self._batchify_fn([dataset[index] for index in indices])
