"""Questions about index expressions, which MXNet's `mx.nd` answers publicly."""

from typing import Any

from ._indexing import _expanded, _is_array

_BASIC, _ADVANCED = 0, 1


def get_indexing_dispatch_code(key: tuple[Any, ...]) -> int:
    """1 if the items of a key hold an array or a sequence, and 0 if all are basic."""
    for item in key:
        if _is_array(item):
            return _ADVANCED
        if not isinstance(item, slice | None) and not hasattr(item, "__index__"):
            raise ValueError(f"an NDArray cannot be indexed with {item!r}")
    return _BASIC


def indexing_key_expand_implicit_axes(key: Any, shape: tuple[int, ...]) -> tuple[Any, int]:
    """The key with an item for each axis; and -1, which says that it holds no plain boolean."""
    items = _expanded(key, len(shape))
    if any(isinstance(item, bool) for item in items):
        raise IndexError("an NDArray cannot be indexed with a boolean")
    return tuple(items), -1


def get_oshape_of_gather_nd_op(dshape: tuple[int, ...], ishape: tuple[int, ...]) -> tuple[int, ...]:
    """The shape that `gather_nd` gives for data and indices of these shapes."""
    return (*ishape[1:], *dshape[ishape[0] :])
