"""Conversion between nested arguments and the flat lists that a graph takes.

A *format* describes a nesting and is plain JSON, which clients store: 0 is one array or symbol,
n > 0 a symbol with n outputs, -1 a None, and a list holds the formats of a list or tuple.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from ...ndarray import NDArray
from ...symbol import Symbol

_NONE = -1


def _flatten(args: Any, inout_str: str) -> tuple[list[Any], Any]:
    """The leaves of `args`, and its format. `inout_str` says in errors what `args` is."""
    leaves: list[Any] = []
    return leaves, _collect(args, leaves, inout_str)


def _collect(item: Any, leaves: list[Any], role: str) -> Any:
    if isinstance(item, (list, tuple)):
        return [_collect(member, leaves, role) for member in item]
    leaves.append(item)
    if isinstance(item, NDArray):
        return 0
    if isinstance(item, Symbol):
        outputs = len(item.list_outputs())
        return outputs if outputs > 1 else 0
    if item is None:
        return _NONE
    raise ValueError(
        f"the {role} of a hybridized block may hold arrays, symbols, None and lists of them, "
        f"but not {item!r} of type {type(item).__name__}"
    )


def _regroup(args: Iterable[Any], fmt: Any) -> Any:
    """Nest a flat list as `fmt` describes."""
    return _nest(iter(args), fmt)


def _regroup_tensors(tensors: Iterable[Any], fmt: Any) -> Any:
    """As `_regroup`, for a list that leaves out each None."""
    return _nest(iter(tensors), fmt, has_nones=False)


def _nest(leaves: Iterator[Any], fmt: Any, has_nones: bool = True) -> Any:
    if not isinstance(fmt, int):
        return [_nest(leaves, member, has_nones) for member in fmt]
    if fmt == _NONE and not has_nones:
        return None
    taken = list(islice(leaves, max(fmt, 1)))
    if len(taken) < max(fmt, 1):
        raise ValueError("there are fewer values than the format describes")
    if fmt == _NONE and taken[0] is not None:
        raise ValueError(f"the format has None in the place of {taken[0]!r}")
    return taken if fmt > 0 else taken[0]


def _same_arguments(fmt: list[Any], other: list[Any]) -> bool:
    """Whether two argument formats agree, taking omitted arguments for None."""
    size = max(len(fmt), len(other))
    return fmt + [_NONE] * (size - len(fmt)) == other + [_NONE] * (size - len(other))


def _tensors(args: Iterable[Any]) -> Iterator[NDArray | Symbol]:
    """The arrays and symbols in `args`, at any depth, passing over everything else."""
    for item in args:
        if isinstance(item, (NDArray, Symbol)):
            yield item
        elif isinstance(item, (list, tuple)):
            yield from _tensors(item)
