"""The nested lists of arrays or symbols that control flow takes and returns."""

from collections.abc import Callable, Iterable
from typing import Any


def leaves(nest: Any, kind: type, role: str) -> list[Any]:
    """In order. A symbol with several outputs counts as a list of them."""
    if isinstance(nest, list | tuple) or _is_group(nest):
        return [leaf for member in nest for leaf in leaves(member, kind, role)]
    if not isinstance(nest, kind):
        raise AssertionError(
            f"{role} must be a {kind.__name__} or nested lists of them, not {type(nest).__name__}"
        )
    return [nest]


def mapped(nest: Any, function: Callable[[Any], Any]) -> Any:
    """The same nesting, as lists, with `function` applied to the leaves in order."""
    if isinstance(nest, list | tuple) or _is_group(nest):
        return [mapped(member, function) for member in nest]
    return function(nest)


def refilled(nest: Any, values: Iterable[Any]) -> Any:
    """The same nesting around other leaves."""
    rest = iter(values)
    return mapped(nest, lambda _: next(rest))


def _is_group(nest: Any) -> bool:
    return hasattr(type(nest), "list_outputs") and len(nest.handle) > 1


def checked_limit(max_iterations: Any) -> int:
    if max_iterations is None:
        raise ValueError("while_loop needs max_iterations")
    limit = int(
        max_iterations.asnumpy().item() if hasattr(max_iterations, "asnumpy") else max_iterations
    )
    if limit < 0:
        raise ValueError(f"max_iterations cannot be {limit}")
    return limit
