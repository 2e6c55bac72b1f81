"""MXNet's hints for grouping small operations.

They are remembered and change nothing, since a cheap operation runs at once on the calling thread.
"""

from __future__ import annotations

import operator
import threading
from typing import Any


class _Hints(threading.local):
    bulk_size = 0


_hints = _Hints()


def set_bulk_size(size: int) -> int:
    """Sets this thread's bulk size, and returns the previous one."""
    size = operator.index(size)
    if size < 0:
        raise ValueError(f"a bulk size cannot be negative, as {size} is")
    previous, _hints.bulk_size = _hints.bulk_size, size
    return previous


class _BulkScope:
    def __init__(self, size: int) -> None:
        self._size = size

    def __enter__(self) -> _BulkScope:
        self._previous = set_bulk_size(self._size)
        return self

    def __exit__(self, *exception: Any) -> None:
        set_bulk_size(self._previous)


def bulk(size: int) -> _BulkScope:
    """`set_bulk_size(size)` for the length of a `with` block."""
    return _BulkScope(size)
