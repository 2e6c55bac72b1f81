"""Operator functions that add a node to a graph."""

import warnings
from typing import Any

from .. import _core, _operators
from ..attribute import AttrScope
from ..name import NameManager

__all__: list[str] = []


def _without_symbols(called: str, kwargs: dict[str, Any]) -> dict[str, Any]:
    """MXNet passes over the symbols that are given by name to an operator without inputs."""
    symbols = [key for key, each in kwargs.items() if hasattr(each, "list_arguments")]
    if symbols:
        warnings.warn(f"{called} has no inputs, so {symbols} have no effect", stacklevel=3)
    return {key: each for key, each in kwargs.items() if key not in symbols}


def node_maker(operator: _core.Operator, called: str) -> _operators.Function:
    """The function of an operator. Nodes without a name are named after `called`."""
    is_source = not operator.inputs

    def function(*args: Any, **kwargs: Any) -> Any:
        args, kwargs = _operators.extras_by_name(operator, args, kwargs)
        name = NameManager.current.get(kwargs.pop("name", None), called.lower())
        attr = kwargs.pop("attr", None)
        if is_source:
            kwargs = _without_symbols(called, kwargs)
        return operator.on_symbols(name, AttrScope.current.get(attr), args, kwargs)

    return function


def populate(module_name: str) -> None:
    """Gives a module of `mx.sym` the functions of its operators."""
    _operators.populate(module_name, node_maker, "Symbol", _operators.SYMBOL_EXTRAS)
