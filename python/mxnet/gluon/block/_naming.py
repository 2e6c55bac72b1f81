"""The scopes that give blocks, parameters and graph nodes their generated names."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING

from ...name import NameManager, Prefix
from ..parameter import ParameterDict

if TYPE_CHECKING:
    from ._base import Block


class _OpenScopes(threading.local):
    """One thread's innermost scope, and for each open scope what closing it restores."""

    def __init__(self) -> None:
        self.value: _BlockScope | None = None
        self.stack: list[tuple[_BlockScope | None, Prefix]] = []


class _BlockScope:
    """Inside it, new blocks and symbols take their prefix from one block.

    The scope of a block made with `prefix=""` does nothing, so its children count on in the
    enclosing scope.
    """

    _current = _OpenScopes()

    def __init__(self, block: Block) -> None:
        self._counter: dict[str, int] = {}
        self._block = block

    @staticmethod
    def create(
        prefix: str | None, params: ParameterDict | None, hint: str
    ) -> tuple[str, ParameterDict]:
        """The full prefix and the parameter dictionary of a new block of the kind `hint`."""
        scope = _BlockScope._current.value
        if prefix is None:
            name = NameManager.current.get(None, hint) if scope is None else scope._next_name(hint)
            prefix = name + "_"
        if params is not None:
            own = ParameterDict(params.prefix, params)
        elif scope is None:
            own = ParameterDict(prefix)
        else:
            inherited = scope._block.params
            own = ParameterDict(inherited.prefix + prefix, inherited._shared)
        return (prefix if scope is None else scope._block.prefix + prefix), own

    def _next_name(self, hint: str) -> str:
        number = self._counter.get(hint, 0)
        self._counter[hint] = number + 1
        return f"{hint}{number}"

    def __enter__(self) -> _BlockScope:
        if not self._block._empty_prefix:
            names = Prefix(self._block.prefix)
            names.__enter__()
            self._current.stack.append((self._current.value, names))
            self._current.value = self
        return self

    def __exit__(self, *error: object) -> None:
        if not self._block._empty_prefix:
            self._current.value, names = self._current.stack.pop()
            names.__exit__(None, None, None)
