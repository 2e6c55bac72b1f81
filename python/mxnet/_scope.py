"""Settings that a `with` block changes for its own thread."""

import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class ScopeStack(threading.local, Generic[T]):
    """Each thread's stack begins with its own default."""

    def __init__(self, make_default: Callable[[], T]) -> None:
        self._make_default = make_default
        self._scopes: list[T] = []

    @property
    def value(self) -> T:
        if not self._scopes:
            self._scopes.append(self._make_default())
        return self._scopes[-1]

    @value.setter
    def value(self, scope: T) -> None:
        self._scopes[-1:] = [scope]

    def push(self, scope: T) -> None:
        self._scopes[-1:] = [self.value, scope]

    def pop(self) -> None:
        self._scopes.pop()


class Innermost(Generic[T]):
    """A class attribute that reads as the innermost scope of a stack."""

    def __init__(self, stack: ScopeStack[T]) -> None:
        self._stack = stack

    def __get__(self, instance: Any, owner: Any = None) -> T:
        return self._stack.value

    def replace(self, scope: T) -> None:
        self._stack.value = scope


class Scoped(type):
    """For classes with an `Innermost`, so that assigning to it affects the calling thread alone."""

    def __setattr__(cls, name: str, value: Any) -> None:
        held = next((vars(each)[name] for each in cls.__mro__ if name in vars(each)), None)
        if isinstance(held, Innermost):
            held.replace(value)
        else:
            super().__setattr__(name, value)
