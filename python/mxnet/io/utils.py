"""A helper of MXNet's that other iterators import."""

from typing import Any

from ._array_iter import _named, _Sources


def _init_data(data: Any, allow_empty: bool, default_name: str) -> _Sources:
    """Pairs of a name and an array, as `NDArrayIter` makes of its `data` or `label`."""
    sources = _named(data, default_name)
    if not sources and not allow_empty:
        raise AssertionError(f"{default_name} needs at least one array")
    return sources
