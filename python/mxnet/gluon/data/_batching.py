"""The making of one batch from samples."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ... import _flavors, context, ndarray, numpy
from ...ndarray import NDArray
from .dataset import ArrayDataset, _DownloadedDataset

Batchify = Callable[[list[Any]], Any]
SHARED = context.Context("cpu_shared")


def default_batchify_fn(data: Sequence[Any]) -> Any:
    """Stack samples along a new first axis. Tuples give a list with one batch for each member."""
    if isinstance(data[0], tuple):
        return [default_batchify_fn(column) for column in _columns(data)]
    if isinstance(data[0], NDArray):
        return _flavors.current(ndarray.stack(*data))
    return _from_numpy(_stacked(data))


def default_mp_batchify_fn(data: Sequence[Any]) -> Any:
    """`default_batchify_fn` for worker processes: the batch is on the context `cpu_shared`."""
    if isinstance(data[0], tuple):
        return [default_mp_batchify_fn(column) for column in _columns(data)]
    with SHARED:
        if not isinstance(data[0], NDArray):
            return _from_numpy(_stacked(data))
        batch = ndarray.empty((len(data), *data[0].shape), dtype=data[0].dtype)
        return ndarray.stack(*data, out=_flavors.current(_flavors.like(data[0], batch)))


def _columns(samples: Sequence[tuple[Any, ...]]) -> Iterator[tuple[Any, ...]]:
    if len(lengths := set(map(len, samples))) > 1:
        raise ValueError(f"the samples of a batch are tuples of different lengths: {lengths}")
    return zip(*samples, strict=True)


def _stacked(samples: Sequence[Any]) -> Any:
    # NumPy refuses such samples, but before 1.24 or with `mxnet.legacy` makes objects of them.
    with contextlib.suppress(ValueError):
        values = np.asarray(samples)
        if values.dtype != object or len(set(map(np.shape, samples))) == 1:
            return values
    raise ValueError("samples of different shapes need a batchify_fn that pads them")


def _from_numpy(values: Any) -> Any:
    if values.dtype.kind not in "biuf":
        raise TypeError(f"samples of type {values.dtype} need a batchify_fn: they are not numbers")
    return _flavors.current(ndarray.array(values, dtype=values.dtype))


def as_in_context(data: Any, ctx: context.Context) -> Any:
    """`data` with every array in it, at any depth, moved to `ctx`."""
    if isinstance(data, (list, tuple)):
        return [as_in_context(member, ctx) for member in data]
    return data.as_in_context(ctx) if isinstance(data, NDArray) else data


# Taken at import, so that both overriding and patching turn the fast path off.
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
        if not (on_host or (type(column) in (NDArray, numpy.ndarray) and column.ndim > 1)):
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
        _flavors.current(ndarray.take(column, ndarray.array(rows, column.context, np.int64)))
        if isinstance(column, NDArray)
        else _from_numpy(column[rows])
        for column in columns
    ]
    return batch if len(batch) > 1 else batch[0]


def make_batch(indices: Any, batchify_fn: Batchify, dataset: Any) -> Any:
    """`batchify_fn` of the samples at `indices`."""
    shared = batchify_fn is default_mp_batchify_fn
    if (shared or batchify_fn is default_batchify_fn) and isinstance(indices, (list, np.ndarray)):
        columns = _plain_columns(dataset)
        if columns and (batch := _gather(columns, indices)) is not None:
            return as_in_context(batch, SHARED) if shared else batch
    try:
        return batchify_fn([dataset[index] for index in indices])
    except StopIteration as error:  # It would pass for the end of the epoch.
        raise RuntimeError(f"making the batch of {indices} raised StopIteration") from error
