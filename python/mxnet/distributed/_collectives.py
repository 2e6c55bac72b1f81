"""Collectives on arrays and on objects."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core, _flavors, autograd, ndarray
from ..ndarray import NDArray
from ..optimizer import _states
from ..util import np_shape
from ._ranks import ProcessSet, _current, global_process_set, rank

Average, Sum, Adasum, Min, Max, Product = range(6)
_NATIVE_KINDS = {Sum: 0, Average: 1, Min: 2, Max: 3, Product: 4}


def _call(kind: str, name: str | None, process_set: ProcessSet) -> _core.Call:
    return _core.Call(kind if name is None else f"{kind} {name!r}", process_set._group(), [])


def _reduction(op: int, prescale: float, postscale: float) -> _core.Reduction:
    if op not in _NATIVE_KINDS:
        raise ValueError(f"op must be Average, Sum, Min, Max or Product here, not {op!r}")
    return _core.Reduction(_NATIVE_KINDS[op], prescale, postscale)


def _in_job(root_rank: int) -> int:
    members = _current().members
    if not 0 <= root_rank < len(members):
        raise ValueError(f"root_rank={root_rank} is no rank from 0 to {len(members) - 1}")
    return members[root_rank]


def _empty_like(tensor: NDArray) -> NDArray:
    if not isinstance(tensor, NDArray):
        raise TypeError(f"a collective takes NDArrays, not {type(tensor).__name__}")
    with np_shape(True):
        return _flavors.like(tensor, ndarray.empty(tensor.shape, tensor.context, tensor.dtype))


def _adaptive_sum(terms: list[NDArray]) -> NDArray:
    """Adds pairs up a tree, each less half its projection on the other."""
    if len(terms) == 1:
        return terms[0]
    a, b = _adaptive_sum(terms[: len(terms) // 2]), _adaptive_sum(terms[len(terms) // 2 :])
    overlap = (a * b).sum() / 2
    tiny = float(np.finfo(np.float64).tiny)
    a, b = (x * (1 - overlap / ((x * x).sum() + tiny)) for x in (a, b))
    return a + b


def _allreduce(
    sources: Sequence[NDArray],
    targets: Sequence[NDArray],
    average: bool | None,
    name: str | None,
    priority: int,
    prescale: float,
    postscale: float,
    process_set: ProcessSet,
    op: int | None,
) -> list[NDArray]:
    if average is not None and op is not None:
        raise ValueError("give either average or op, not both")
    if op is None:
        op = Average if average or average is None else Sum
    call = _call("allreduce", name, process_set)
    if op != Adasum:
        _core.all_reduce(
            call, [*sources], [*targets], _reduction(op, prescale, postscale), priority
        )
        return [*targets]
    with autograd.pause():
        totals = []  # All are made before any is stored, as an array may be listed twice.
        for source in sources:
            if np.dtype(source.dtype).kind in "biu":
                raise ValueError(f"Adasum needs floats, not {np.dtype(source.dtype)}")
            stacked = _core.stack_ranks(call, source, priority).astype(np.float64) * prescale
            total = _adaptive_sum(list(stacked.reshape((0, -1)))) * postscale
            totals.append(total.astype(source.dtype))
        for total, target in zip(totals, targets, strict=True):
            total.copyto(target.as_nd_ndarray().reshape(-1))
    return [*targets]


def allreduce(
    tensor: NDArray,
    average: bool | None = None,
    name: str | None = None,
    priority: int = 0,
    prescale_factor: float = 1.0,
    postscale_factor: float = 1.0,
    process_set: ProcessSet = global_process_set,
    op: int | None = None,
) -> NDArray:
    """A new array with the ranks' average, or their sum if `average` is False, or what `op` says.

    The factors apply to each term and to the result. Integers are truncated after each.
    """
    settings = average, name, priority, prescale_factor, postscale_factor, process_set, op
    return grouped_allreduce([tensor], *settings)[0]


def allreduce_(
    tensor: NDArray,
    average: bool | None = None,
    name: str | None = None,
    priority: int = 0,
    prescale_factor: float = 1.0,
    postscale_factor: float = 1.0,
    process_set: ProcessSet = global_process_set,
    op: int | None = None,
) -> NDArray:
    """`allreduce` in place."""
    settings = average, name, priority, prescale_factor, postscale_factor, process_set, op
    return grouped_allreduce_([tensor], *settings)[0]


def grouped_allreduce(
    tensors: Sequence[NDArray],
    average: bool | None = None,
    name: str | None = None,
    priority: int = 0,
    prescale_factor: float = 1.0,
    postscale_factor: float = 1.0,
    process_set: ProcessSet = global_process_set,
    op: int | None = None,
) -> list[NDArray]:
    """`allreduce` of each array. The small ones travel together."""
    settings = average, name, priority, prescale_factor, postscale_factor, process_set, op
    return _allreduce(tensors, [_empty_like(each) for each in tensors], *settings)


def grouped_allreduce_(
    tensors: Sequence[NDArray],
    average: bool | None = None,
    name: str | None = None,
    priority: int = 0,
    prescale_factor: float = 1.0,
    postscale_factor: float = 1.0,
    process_set: ProcessSet = global_process_set,
    op: int | None = None,
) -> list[NDArray]:
    """`grouped_allreduce` in place."""
    settings = average, name, priority, prescale_factor, postscale_factor, process_set, op
    return _allreduce(tensors, tensors, *settings)


def broadcast(
    tensor: NDArray,
    root_rank: int,
    name: str | None = None,
    priority: int = 0,
    process_set: ProcessSet = global_process_set,
) -> NDArray:
    """A new array with the values that `root_rank` gave. That is no position in `process_set`."""
    result = _empty_like(tensor)
    call = _call("broadcast", name, process_set)
    _core.broadcast(call, tensor, result, _in_job(root_rank), priority)
    return result


def broadcast_(
    tensor: NDArray,
    root_rank: int,
    name: str | None = None,
    priority: int = 0,
    process_set: ProcessSet = global_process_set,
) -> NDArray:
    """`broadcast` in place."""
    call = _call("broadcast", name, process_set)
    _core.broadcast(call, tensor, tensor, _in_job(root_rank), priority)
    return tensor


def allgather(
    tensor: NDArray,
    name: str | None = None,
    priority: int = 0,
    process_set: ProcessSet = global_process_set,
) -> NDArray:
    """The ranks' arrays, joined along first axes that may differ. It waits for their calls."""
    return _core.all_gather(_call("allgather", name, process_set), tensor, priority)


def grouped_allgather(
    tensors: Sequence[NDArray],
    name: str | None = None,
    priority: int = 0,
    process_set: ProcessSet = global_process_set,
) -> list[NDArray]:
    """`allgather` of each array."""
    return [allgather(each, name, priority, process_set) for each in tensors]


def alltoall(
    tensor: NDArray,
    splits: Any = None,
    name: str | None = None,
    priority: int = 0,
    process_set: ProcessSet = global_process_set,
) -> Any:
    """Sends `splits[i]` rows to rank i, by default as many to each, and joins those that it gets.

    Given splits, it returns the numbers of rows that came from each rank too. It waits for the
    ranks' calls.
    """
    call = _call("alltoall", name, process_set)
    if splits is None:
        return _core.all_to_all(call, tensor, [], priority)[0]
    counts = np.asarray(splits.asnumpy() if isinstance(splits, NDArray) else splits)
    if counts.ndim != 1 or counts.dtype.kind not in "iu":
        raise ValueError(f"splits must be a vector of integers, not {counts.dtype}{counts.shape}")
    result, received = _core.all_to_all(call, tensor, counts.tolist(), priority)
    return result, _flavors.like(tensor, ndarray.array(received, dtype=np.int32))


def reducescatter(
    tensor: NDArray,
    op: int = Average,
    name: str | None = None,
    priority: int = 0,
    process_set: ProcessSet = global_process_set,
    prescale_factor: float = 1.0,
    postscale_factor: float = 1.0,
) -> NDArray:
    """This rank's share of the rows of an `allreduce`. The first ranks get those left over."""
    call = _call("reducescatter", name, process_set)
    reduction = _reduction(op, prescale_factor, postscale_factor)
    return _core.reduce_scatter(call, tensor, reduction, priority)


def grouped_reducescatter(
    tensors: Sequence[NDArray],
    op: int = Average,
    name: str | None = None,
    priority: int = 0,
    process_set: ProcessSet = global_process_set,
    prescale_factor: float = 1.0,
    postscale_factor: float = 1.0,
) -> list[NDArray]:
    """`reducescatter` of each array."""
    settings = op, name, priority, process_set, prescale_factor, postscale_factor
    return [reducescatter(each, *settings) for each in tensors]


def broadcast_object(obj: Any, root_rank: int = 0, name: str | None = None) -> Any:
    """A copy of `root_rank`'s object. It waits for the ranks' calls.

    The object may hold Python's numbers, strings and containers, arrays of numbers, optimizers, and
    instances of the classes that were given to `mx.optimizer.allow_in_states`.
    """
    _in_job(root_rank)
    call = _call(f"broadcast_object from rank {root_rank}", name, global_process_set)
    shared = _core.share_bytes(call, _states.dumps(obj) if rank() == root_rank else b"")
    return _states.unpickle(shared[root_rank], f"the objects of rank {root_rank}")


def allgather_object(obj: Any, name: str | None = None) -> list[Any]:
    """A copy of each rank's object, which is as for `broadcast_object`."""
    shared = _core.share_bytes(
        _call("allgather_object", name, global_process_set), _states.dumps(obj)
    )
    return [_states.unpickle(each, f"the objects of rank {i}") for i, each in enumerate(shared)]
