"""Names for symbols that are given none."""

from typing import Any, ClassVar

from ._scope import Innermost, Scoped, ScopeStack


class NameManager(metaclass=Scoped):
    """Numbers the symbols of each kind. In a `with` block, it names the new ones."""

    _current: ClassVar[ScopeStack["NameManager"]] = ScopeStack(lambda: NameManager())
    current = Innermost(_current)

    def __init__(self) -> None:
        self._counter: dict[str, int] = {}

    def get(self, name: str | None, hint: str) -> str:
        """`name`, or else `hint` followed by its next number."""
        if name:
            return name
        number = self._counter.get(hint, 0)
        self._counter[hint] = number + 1
        return f"{hint}{number}"

    def __enter__(self) -> "NameManager":
        NameManager._current.push(self)
        return self

    def __exit__(self, *exception: Any) -> None:
        NameManager._current.pop()


class Prefix(NameManager):
    """Puts a prefix before every name, given or generated."""

    def __init__(self, prefix: str) -> None:
        super().__init__()
        self._prefix = prefix

    def get(self, name: str | None, hint: str) -> str:
        return self._prefix + super().get(name, hint)
