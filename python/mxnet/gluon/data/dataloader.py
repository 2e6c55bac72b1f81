"""Delivery of a data set in batches."""

from __future__ import annotations

import multiprocessing
import pickle
from collections.abc import Callable, Iterator
from multiprocessing.reduction import ForkingPickler
from typing import Any

from ... import _core, context, util
from ..._generators import generators
from ._batching import Batchify, default_batchify_fn, default_mp_batchify_fn, make_batch
from ._batching import as_in_context as _as_in_context
from .sampler import BatchSampler, RandomSampler, SequentialSampler

__all__ = ["DataLoader"]

# Arrays can be pickled, so the standard queues carry them.
Queue, SimpleQueue = multiprocessing.Queue, multiprocessing.SimpleQueue

# Set in worker processes only.
_worker_dataset: Any = None
_worker_batchify_fn: Any = None


def _worker_initializer(dataset: Any, batchify_fn: Batchify | None = None) -> None:
    global _worker_dataset, _worker_batchify_fn
    _worker_dataset, _worker_batchify_fn = dataset, batchify_fn


def _worker_fn(samples: Any, batchify_fn: Batchify, dataset: Any = None) -> bytes:
    """A pickled batch, for a `multiprocessing.Pool` whose workers ran `_worker_initializer`."""
    batch = make_batch(samples, batchify_fn, _worker_dataset)
    return bytes(ForkingPickler.dumps(batch, pickle.HIGHEST_PROTOCOL))


def _process_worker_fn(samples: Any, *unused: None) -> Any:
    """The worker has had `batchify_fn` from its start, so under fork it need not be picklable."""
    return make_batch(samples, _worker_batchify_fn, _worker_dataset)


def _as_ordered(
    semantics: tuple[bool, bool],
    seed: tuple[int, int] | None,
    worker_fn: Callable[..., Any],
    *task: Any,
) -> Any:
    """Runs a task under the NumPy semantics of the thread that ordered it.

    With a seed for each batch, it does not matter which worker makes that, or when.
    """
    if seed is not None:
        generators.restart(*seed)
    with util.np_shape(semantics[0]), util.np_array(semantics[1]):
        return worker_fn(*task)


class _MultiWorkerIter:
    """One epoch from a pool that has `apply_async`, with `prefetch` batches in the making.

    `worker_fn(indices, batchify_fn, dataset)` returns a batch, pickled if `dataset` is None.
    GluonCV subclasses this, and uses its attributes.
    """

    def __init__(
        self,
        worker_pool: Any,
        batchify_fn: Batchify | None,
        batch_sampler: Any,
        pin_memory: bool = False,
        pin_device_id: int = 0,
        worker_fn: Callable[..., Any] = _worker_fn,
        prefetch: int = 0,
        dataset: Any = None,
        data_loader: Any = None,
        timeout: float | None = 120,
    ) -> None:
        self._worker_pool, self._worker_fn, self._timeout = worker_pool, worker_fn, timeout
        self._dataset, self._batchify_fn = dataset, batchify_fn
        self._pin_memory, self._pin_device_id = pin_memory, pin_device_id
        self._data_loader = data_loader  # It may own the pool.
        self._batch_sampler, self._iter = batch_sampler, iter(batch_sampler)
        self._data_buffer: dict[int, Any] = {}
        self._sent_idx = self._rcvd_idx = 0
        # The threads of a caller's own pool would restart the generators of the whole program.
        shares_generators = dataset is not None and worker_fn is not make_batch
        self._seed = None if shares_generators else _core.next_worker_seed()
        for _ in range(prefetch):
            self._push_next()

    def __len__(self) -> int:
        return len(self._batch_sampler)

    def __iter__(self) -> _MultiWorkerIter:
        return self

    def _push_next(self) -> None:
        """Orders one more batch, if the epoch has one."""
        if (indices := next(self._iter, None)) is not None:
            semantics = util.is_np_shape(), util.is_np_array()
            seed = None if self._seed is None else (self._seed, self._sent_idx)
            task = semantics, seed, self._worker_fn, indices, self._batchify_fn, self._dataset
            self._data_buffer[self._sent_idx] = self._worker_pool.apply_async(_as_ordered, task)
            self._sent_idx += 1

    def __next__(self) -> Any:
        self._push_next()
        if self._rcvd_idx == self._sent_idx:
            raise StopIteration
        self._rcvd_idx += 1
        batch = self._data_buffer.pop(self._rcvd_idx - 1).get(self._timeout)
        if self._dataset is None and self._worker_fn is not _process_worker_fn:
            batch = pickle.loads(batch)
        if self._pin_memory:
            batch = _as_in_context(batch, context.cpu_pinned(self._pin_device_id))
        return batch

    def next(self) -> Any:
        return self.__next__()


class DataLoader:
    """Iterates over `dataset` in batches, which `batchify_fn` makes from lists of samples.

    The indices come from `batch_sampler`, or else in groups of `batch_size` from `sampler`, or else
    in order or shuffled; `last_batch` is as in `BatchSampler`. `pin_memory` puts batches on
    `cpu_pinned(pin_device_id)`.

    `num_workers` processes, or threads if `thread_pool`, keep `prefetch` batches in the making:
    by default two each. The processes see the data set as it is when the loader is made. A batch
    that takes over `timeout` seconds is an error. With `auto_reload` the workers begin each epoch
    before it is asked for.
    """

    _keeps_workers = True

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = None,
        shuffle: bool = False,
        sampler: Any = None,
        last_batch: str | None = None,
        batch_sampler: Any = None,
        batchify_fn: Batchify | None = None,
        num_workers: int = 0,
        pin_memory: bool = False,
        pin_device_id: int = 0,
        prefetch: int | None = None,
        thread_pool: bool = False,
        timeout: float | None = 120,
        auto_reload: bool = False,
    ) -> None:
        if timeout is not None and not timeout > 0:
            raise AssertionError(f"timeout={timeout} must be a positive number of seconds, or None")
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
        self._pin_memory, self._pin_device_id = pin_memory, pin_device_id
        self._num_workers = max(num_workers, 0)
        self._prefetch = 2 * self._num_workers if prefetch is None else max(int(prefetch), 0)
        self._thread_pool, self._timeout, self.auto_reload = thread_pool, timeout, auto_reload
        if batchify_fn is None:
            batchify_fn = default_mp_batchify_fn if self._num_workers else default_batchify_fn
        self._batchify_fn = batchify_fn
        self._worker_pool: Any = None
        if self._num_workers and self._keeps_workers:
            self._worker_pool = self._start_workers()
        self._iter: Iterator[Any] | None = None
        if auto_reload:
            self.refresh()

    def __len__(self) -> int:
        return len(self._batch_sampler)

    def __iter__(self) -> Iterator[Any]:
        epoch, self._iter = self._iter, None
        yield from self._prefetch_iter() if epoch is None else epoch
        if self.auto_reload:
            self.refresh()

    def refresh(self) -> None:
        """Has the workers begin the next epoch now."""
        self._iter = self._prefetch_iter() if self._num_workers else None

    def clean(self) -> None:
        """Drops the batches that `refresh` or `auto_reload` had prepared."""
        self._iter = None

    def _start_workers(self) -> Any:
        from . import _workers  # Its imports are slow.

        if self._thread_pool:
            return _workers.ThreadPool(self._num_workers)
        # Each batch in the making holds a descriptor.
        self._prefetch = min(self._prefetch, self._num_workers * _workers.MAX_TASKS_PER_WORKER // 2)
        arguments = self._dataset, self._batchify_fn
        return _workers.ProcessPool(
            self._num_workers, _worker_initializer, arguments, self._timeout
        )

    def _prefetch_iter(self) -> Iterator[Any]:
        if not self._num_workers:
            return self._batches_on_this_thread()
        pool = self._worker_pool
        if pool is None or not pool.is_running:
            pool = self._start_workers()
        self._worker_pool = pool if self._keeps_workers else None
        threaded = self._thread_pool
        return _MultiWorkerIter(
            pool,
            self._batchify_fn if threaded else None,
            self._batch_sampler,
            self._pin_memory,
            self._pin_device_id,
            make_batch if threaded else _process_worker_fn,
            self._prefetch,
            self._dataset if threaded else None,
            timeout=self._timeout,
        )

    def _batches_on_this_thread(self) -> Iterator[Any]:
        for indices in self._batch_sampler:
            batch = make_batch(indices, self._batchify_fn, self._dataset)
            if self._pin_memory:
                batch = _as_in_context(batch, context.cpu_pinned(self._pin_device_id))
            yield batch


class DataLoaderV1(DataLoader):
    """A `DataLoader` whose workers last for one epoch, and so see changes to the data set."""

    _keeps_workers = False
