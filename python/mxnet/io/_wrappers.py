"""Iterators over other iterators."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..base import _as_list
from ._batch import DataBatch, DataDesc, DataIter, describe

_Renames = Sequence[Mapping[str, str]] | None


class _Wrapper(DataIter):
    """Serves the `current_batch` that `iter_next` stores."""

    current_batch: Any = None

    def next(self) -> DataBatch:
        if not self.iter_next():
            raise StopIteration
        return self.current_batch

    def getdata(self) -> Any:
        return self.current_batch.data

    def getlabel(self) -> Any:
        return self.current_batch.label

    def getindex(self) -> Any:
        return self.current_batch.index

    def getpad(self) -> Any:
        return self.current_batch.pad


class ResizeIter(_Wrapper):
    """Makes epochs of `size` batches, and restarts `data_iter` whenever that runs out.

    Without `reset_internal`, an epoch goes on from where the last one stopped.
    """

    def __init__(self, data_iter: Any, size: int, reset_internal: bool = True) -> None:
        super().__init__(data_iter.batch_size)
        self.data_iter, self.size, self.reset_internal = data_iter, size, reset_internal
        self.provide_data, self.provide_label = data_iter.provide_data, data_iter.provide_label
        if hasattr(data_iter, "default_bucket_key"):
            self.default_bucket_key = data_iter.default_bucket_key
        self.cur = 0

    def reset(self) -> None:
        self.cur = 0
        if self.reset_internal:
            self.data_iter.reset()

    def iter_next(self) -> bool:
        if self.cur >= self.size:
            return False
        batch = _next_or_none(self.data_iter)
        if batch is None:
            self.data_iter.reset()
            batch = _next_or_none(self.data_iter)
        if batch is None:
            raise ValueError("ResizeIter's iterator has no batches, even after a reset")
        self.current_batch = batch
        self.cur += 1
        return True


def _next_or_none(source: Any) -> Any:
    try:
        return source.next()
    except StopIteration:
        return None


def _joined(lists: Iterable[Any]) -> list[Any]:
    return [item for each in lists for item in each or ()]


def _renamed(descriptions: list[Any], renames: _Renames) -> list[Any]:
    if renames is None:
        return _joined(descriptions)
    return [
        DataDesc(names.get(desc.name, desc.name), desc.shape, desc.dtype, desc.layout)
        for descs, names in zip(descriptions, renames, strict=True)
        for desc in map(describe, descs or ())
    ]


class PrefetchingIter(_Wrapper):
    """Reads one batch ahead from each of `iters`, in threads, and joins their arrays.

    `rename_data` and `rename_label` have a dict of new names for each iterator. An iterator's
    error is raised where its batch is asked for.
    """

    def __init__(
        self, iters: Any, rename_data: _Renames = None, rename_label: _Renames = None
    ) -> None:
        self.iters = list(_as_list(iters))
        self.n_iter = len(self.iters)
        if not self.iters:
            raise AssertionError("PrefetchingIter needs at least one iterator")
        for renames in (rename_data, rename_label):
            if renames is not None and len(renames) != self.n_iter:
                raise ValueError(f"{renames} must have a dict for each of {self.n_iter} iterators")
        self.rename_data, self.rename_label = rename_data, rename_label
        first = describe(self.provide_data[0])
        super().__init__(first.shape[max(0, DataDesc.get_batch_axis(first.layout))])
        self._start_threads()
        self._read_ahead()

    def _start_threads(self) -> None:
        from concurrent.futures import ThreadPoolExecutor

        self._threads, self._process = ThreadPoolExecutor(self.n_iter, "prefetch"), os.getpid()
        self._pending: list[Any] = []

    @property
    def provide_data(self) -> list[Any]:
        """The descriptions of all the iterators' data, under their new names."""
        return _renamed([each.provide_data for each in self.iters], self.rename_data)

    @property
    def provide_label(self) -> list[Any]:
        """The descriptions of all the iterators' labels, under their new names."""
        return _renamed([each.provide_label for each in self.iters], self.rename_label)

    def _read_ahead(self) -> None:
        self._pending = [self._threads.submit(_next_or_none, each) for each in self.iters]

    def reset(self) -> None:
        if self._process != os.getpid():
            self._start_threads()
        for future in self._pending:
            future.exception()  # Waits. Nobody asked for this batch, so its error is dropped too.
        for each in self.iters:
            each.reset()
        self._read_ahead()

    def iter_next(self) -> bool:
        if self._process != os.getpid():  # The batch that was being read is lost with its thread.
            raise RuntimeError("a PrefetchingIter needs reset() after a fork")
        batches = [future.result() for future in self._pending]
        ended = [batch is None for batch in batches]
        if all(ended):
            return False
        if any(ended):
            raise AssertionError(f"iterator {ended.index(True)} has fewer batches than the others")
        first = batches[0]
        if any(batch.pad != first.pad for batch in batches):
            raise AssertionError(f"the batches differ in padding: {[each.pad for each in batches]}")

        def provided(role: str) -> list[Any]:
            return [
                getattr(batch, role, None) or getattr(source, role)
                for batch, source in zip(batches, self.iters, strict=True)
            ]

        self.current_batch = DataBatch(
            _joined(batch.data for batch in batches),
            _joined(batch.label for batch in batches),
            first.pad,
            first.index,
            getattr(first, "bucket_key", None),
            _renamed(provided("provide_data"), self.rename_data),
            _renamed(provided("provide_label"), self.rename_label),
        )
        self._read_ahead()
        return True
