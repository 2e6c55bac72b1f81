"""Annotations for all symbols made in a block."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, ClassVar

from ._scope import Innermost, Scoped, ScopeStack

__all__ = ["AttrScope"]


class AttrScope(metaclass=Scoped):
    """In a `with` block, gives its annotations, and those of outer blocks, to each new symbol."""

    _current: ClassVar[ScopeStack["AttrScope"]] = ScopeStack(lambda: AttrScope())
    current = Innermost(_current)
    _subgraph_names: ClassVar[dict[str, int]] = defaultdict(int)  # How often each has been used.

    def __init__(self, **annotations: str) -> None:
        self._attr = checked(annotations)

    def get(self, attr: Mapping[str, Any] | None) -> dict[str, str]:
        """The scope's annotations, overridden by `attr`, whose values are turned into text."""
        return {**self._attr, **{key: str(value) for key, value in (attr or {}).items()}}

    def __enter__(self) -> "AttrScope":
        AttrScope._current.push(AttrScope(**AttrScope.current.get(self._attr)))
        return self

    def __exit__(self, *exception: Any) -> None:
        AttrScope._current.pop()


def checked(annotations: Mapping[str, Any]) -> dict[str, str]:
    """A copy of the annotations, whose values must all be strings."""
    for key, value in annotations.items():
        if not isinstance(value, str):
            raise ValueError(f"the attribute {key} must be a string, not {value!r}")
    return dict(annotations)
