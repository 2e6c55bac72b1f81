"""Registries that find the subclasses of a base class by name."""

from __future__ import annotations

import json
import warnings
from collections.abc import Callable
from typing import Any, Protocol, TypeVar

_T = TypeVar("_T")
_Class = TypeVar("_Class", bound=type)

_REGISTRY: dict[type, dict[str, Any]] = {}


class _Register(Protocol):
    def __call__(self, klass: _Class, name: str | None = None) -> _Class: ...


class _Decorator(Protocol):
    def __call__(self, klass: _Class) -> _Class: ...


def _table(base_class: type[_T]) -> dict[str, type[_T]]:
    return _REGISTRY.setdefault(base_class, {})


def get_registry(base_class: type[_T]) -> dict[str, type[_T]]:
    """A copy of the table from lower-case name to registered subclass of `base_class`."""
    return dict(_table(base_class))


def get_register_func(base_class: type, nickname: str) -> _Register:
    """A class decorator that registers subclasses of `base_class`, by default under their name."""

    def register(klass: _Class, name: str | None = None) -> _Class:
        """Class decorator: lets `create` find the class by `name`, or its own, in any case."""
        if not issubclass(klass, base_class):
            raise AssertionError(f"{klass.__name__} is not a subclass of {base_class.__name__}")
        key = (name or klass.__name__).lower()
        table: dict[str, type] = _table(base_class)
        if key in table:
            old = table[key]
            warnings.warn(
                f"{klass.__module__}.{klass.__name__} replaces {old.__module__}.{old.__name__} "
                f"as the {nickname} '{key}'",
                stacklevel=2,
            )
        table[key] = klass
        return klass

    return register


def get_alias_func(base_class: type, nickname: str) -> Callable[..., _Decorator]:
    """A function such that `@alias("a", "b")` registers a class under those names."""
    register = get_register_func(base_class, nickname)

    def alias(*names: str) -> _Decorator:
        """A class decorator that lets `create` find the class by these names."""

        def register_names(klass: _Class) -> _Class:
            for name in names:
                register(klass, name)
            return klass

        return register_names

    return alias


def get_create_func(base_class: type[_T], nickname: str) -> Callable[..., _T]:
    """A factory for the registered subclasses of `base_class`.

    Its first argument, or the keyword `nickname`, is one of: a name, followed by the constructor's
    arguments; an instance, which is returned; a dict of keywords, or that dict as JSON; the JSON
    list `[name, keywords]`.
    """

    def create(*args: Any, **kwargs: Any) -> _T:
        """An instance, from a registered name and its arguments, or from settings in JSON."""
        if not args and nickname not in kwargs:
            raise TypeError(f"no {nickname} was named")
        spec, rest = (args[0], args[1:]) if args else (kwargs.pop(nickname), ())
        if isinstance(spec, str) and not spec.startswith(("[", "{")):
            table = _table(base_class)
            if spec.lower() not in table:
                raise AssertionError(
                    f"{nickname} '{spec}' is not registered; choose from {', '.join(sorted(table))}"
                )
            return table[spec.lower()](*rest, **kwargs)
        if not isinstance(spec, (base_class, dict, str)):
            raise AssertionError(
                f"{nickname} must be a name, a dict or an instance of {base_class.__name__}, "
                f"not {type(spec).__name__}"
            )
        if rest or kwargs:
            raise AssertionError(f"{spec!r} is a complete {nickname} and takes no more arguments")
        if isinstance(spec, base_class):
            return spec
        config: Any = json.loads(spec) if isinstance(spec, str) else spec
        return create(**config) if isinstance(config, dict) else create(config[0], **config[1])

    return create
