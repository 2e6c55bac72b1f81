"""Operator functions that add a node to a graph."""

from typing import Any

from .. import _core, _operators
from ..attribute import AttrScope
from ..name import NameManager


def _make(operator: _core.Operator, called: str) -> _operators.Function:
    def function(*args: Any, name: str | None = None, attr: Any = None, **kwargs: Any) -> Any:
        name = NameManager.current.get(name, called.lower())
        return operator.on_symbols(name, AttrScope.current.get(attr), args, kwargs)

    return function


def populate(module_name: str) -> None:
    _operators.populate(module_name, _make, "Symbol", ("name", "attr"))
