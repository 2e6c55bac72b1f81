"""Operator functions that compute at once."""

from typing import Any

from .. import _core, _operators

__all__: list[str] = []


def _make(operator: _core.Operator, name: str) -> _operators.Function:
    call = operator.on_arrays

    def function(*args: Any, **kwargs: Any) -> Any:
        return call(args, kwargs)

    return function


def populate(module_name: str) -> None:
    """Gives a module of `mx.nd` the functions of its operators."""
    _operators.populate(module_name, _make, "NDArray", _operators.ARRAY_EXTRAS)
