"""Offers the functions of `mx.np` and `mx.npx` again under `mx.nd` and `mx.sym`.

Those are what `F.np` and `F.npx` mean in a hybrid block. Each function is written once, with the
operators of `_internal`, and serves arrays and symbols.
"""

import functools
import inspect
import sys
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

from .. import _core, _operators, ndarray, symbol
from .._operators import Function
from ..attribute import AttrScope
from ..base import _Null
from . import _internal as npi
from ._operands import fits_a_setting

_SUBMODULES = ("linalg", "random", "image")
# The functions of these modules need values.
_EAGER_MODULES = ("._conversion", ".fallback", ".io", ".arrayprint", ".utils")


# In MXNet these are plain operators, and in `F.np` they have the operators' signatures.
_PLAIN_OPERATORS = frozenset(
    """
    all amax amin any atleast_1d atleast_2d atleast_3d copy cumsum diag diagflat diagonal dot max
    min moveaxis prod product repeat reshape roll sometrue squeeze sum trace transpose
    """.split()
)
# For these, the function of `mx.np` takes values that no setting can hold.
_WIDER_PARAMETERS = {"repeat": "repeats", "sum": "initial"}


def _for_arrays(function: Function, key: str) -> Function:
    if key not in _PLAIN_OPERATORS or "_operator" in vars(function):
        return function
    vars(function)["__signature__"] = inspect.signature(function)  # As MXNet's have it.
    operator, call = _core.find_operator(f"_np_{key}"), npi.operator(f"_np_{key}")
    signature = _operators.signature(operator, _operators.ARRAY_EXTRAS)
    wider = _WIDER_PARAMETERS.get(key, "")
    place = list(signature.parameters).index(wider) if wider else sys.maxsize

    @functools.wraps(function)
    def plain(*args: Any, **kwargs: Any) -> Any:
        value = args[place] if len(args) > place else kwargs.get(wider)
        if value is None or value is _Null or fits_a_setting(value):
            return call(*args, **kwargs)
        given = signature.bind(*args, **kwargs).arguments
        first, out = given.pop(operator.inputs[0]), given.pop("out", None)
        given.pop("name", None)
        result = function(first, **given.pop("kwargs", {}), **given)
        return result if out is None else npi.copy(result, out=out)

    vars(plain).update(__signature__=signature, _operator=operator)
    return plain


def _for_symbols(function: Function, key: str) -> Function:
    """The function, with `name` and `attr`, and making symbols where it has no inputs."""
    takes_name = "name" in inspect.signature(function).parameters
    function = _for_arrays(function, key)
    operator = vars(function).get("_operator")

    @functools.wraps(function)
    def symbolic(*args: Any, **kwargs: Any) -> Any:
        if operator:
            args, kwargs = _operators.extras_by_name(operator, args, kwargs)
        name, attr = kwargs.pop("name", None), kwargs.pop("attr", None)
        previous = _core.prefer_symbols(True)
        try:
            if takes_name:
                return function(*args, name=name, attr=attr, **kwargs)
            with AttrScope(**attr or {}):
                result = function(*args, **kwargs)
        finally:
            _core.prefer_symbols(previous)
        if name is not None:
            node = result[0] if isinstance(result, list | tuple) else result
            if any(node is given for given in (*args, *kwargs.values())):
                return sys.modules["mxnet.symbol.numpy"].copy(node, name=name)
            node.handle.rename(name)
        return result

    if operator:
        vars(symbolic)["__signature__"] = _operators.signature(operator, _operators.SYMBOL_EXTRAS)
    return symbolic


def _mirror(
    source: ModuleType, name: str, adapt: Callable[[Function, str], Function]
) -> ModuleType:
    mirror = sys.modules[name] = ModuleType(name, source.__doc__)
    mirror.__path__ = []
    for key, member in vars(source).items():
        if key in _SUBMODULES and getattr(member, "__name__", "") == f"{source.__name__}.{key}":
            setattr(mirror, key, _mirror(member, f"{name}.{key}", adapt))
        elif (
            isinstance(member, FunctionType)
            and not key.startswith("_")
            and member.__module__.startswith("mxnet.numpy")
            and not member.__module__.endswith(_EAGER_MODULES)
        ):
            setattr(mirror, key, adapt(member, key))
    return mirror


def gather(package: str, *families: ModuleType) -> None:
    """Gives a package the functions of its families: their `__all__`, or all that they define."""
    for family in families:
        own = [
            name
            for name, member in vars(family).items()
            if not name.startswith("_") and getattr(member, "__module__", None) == family.__name__
        ]
        vars(sys.modules[package]).update(
            {name: getattr(family, name) for name in getattr(family, "__all__", own)}
        )


def publish(package: str, short_name: str, **members: Any) -> None:
    """Mirrors `mxnet.numpy` or `mxnet.numpy_extension`, and adds `members` to the mirrors."""
    source = sys.modules[package]
    long_name = package.removeprefix("mxnet.")
    for parent, adapt in ((ndarray, _for_arrays), (symbol, _for_symbols)):
        mirror = _mirror(source, f"{parent.__name__}.{long_name}", adapt)
        vars(mirror).update(members)
        for key, member in members.items():
            if isinstance(member, ModuleType):
                sys.modules[f"{mirror.__name__}.{key}"] = member
        vars(parent).update({long_name: mirror, short_name: mirror})
