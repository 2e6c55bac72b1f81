"""What NumPy's own functions do when they are given `mx.np` arrays."""

import functools
import inspect
import sys
import warnings
from typing import Any

import numpy as onp

from ..numpy_dispatch_protocol import _NUMPY_ARRAY_FUNCTION_LIST, _NUMPY_ARRAY_UFUNC_LIST
from ..util import _check_ufunc_options
from ._operands import Array
from ._products import EINSUM_OPTIONS, einsum
from .fallback import on_host


def _member(package: Any, path: str) -> Any:
    module, _, name = path.rpartition(".")
    return getattr(getattr(package, module, None) if module else package, name, None)


@functools.cache
def _counterparts() -> dict[Any, Any]:
    """From NumPy's functions to ours. Each version of NumPy lacks some of the names."""
    ours = sys.modules["mxnet.numpy"]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        paths = _NUMPY_ARRAY_FUNCTION_LIST + _NUMPY_ARRAY_UFUNC_LIST
        return {_member(onp, path): _member(ours, path) for path in paths}


def _needs_numpy(ufunc: Any, keywords: dict[str, Any]) -> bool:
    """Ours write only to `mx.np` arrays, and take the other options only at their defaults."""
    try:
        _check_ufunc_options(ufunc.__name__, {k: v for k, v in keywords.items() if k != "out"})
    except (TypeError, NotImplementedError):
        return True
    return isinstance(keywords.get("out"), onp.ndarray)


def array_ufunc(self: Array, ufunc: Any, method: str, *inputs: Any, **kwargs: Any) -> Any:
    if method != "__call__":
        return NotImplemented
    if "out" in kwargs:
        if len(kwargs["out"]) != 1:
            raise ValueError(f"{ufunc.__name__} can write to one mx.np array only")
        kwargs["out"] = kwargs["out"][0]
    ours = _counterparts().get(ufunc)
    if ours is None or (kwargs and _needs_numpy(ufunc, kwargs)):
        return on_host(ufunc, inputs, kwargs)
    # NumPy's scalars arrive here as arrays without axes.
    return ours(*(x[()] if type(x) is onp.ndarray and not x.ndim else x for x in inputs), **kwargs)


def _by_name(function: Any, ours: Any, args: Any, kwargs: Any) -> tuple[Any, Any]:
    """Passes by name the arguments that the two functions take in different places."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        return args, kwargs
    theirs = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    names = list(inspect.signature(ours).parameters)
    for position, name in enumerate(theirs[: len(args)]):
        if name in names and names.index(name) != position:
            return args[:position], dict(
                zip(theirs[position:], args[position:], strict=False)
            ) | kwargs
    return args, kwargs


def _lacks_one_of(ours: Any, keywords: dict[str, Any]) -> bool:
    """NumPy has options that MXNet never had, and has renamed others."""
    if ours is einsum:  # Its signature does not name them.
        return not keywords.keys() <= EINSUM_OPTIONS
    parameters = inspect.signature(ours).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    return not takes_any and not keywords.keys() <= parameters.keys()


def _packed_as_by(function: Any, results: Any) -> Any:
    """NumPy 2 gives tuples for some lists of NumPy 1 and mx.np, and names the parts of others."""
    if function in (onp.linalg.eig, onp.linalg.eigh, onp.linalg.slogdet):
        kind = type(function(onp.eye(1)))
        return results if kind is tuple else kind(*results)
    reshapers = (onp.atleast_1d, onp.atleast_2d, onp.atleast_3d, onp.broadcast_arrays, onp.meshgrid)
    return type(function(0, 0))(results) if function in reshapers else results


def array_function(self: Array, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
    ours = _counterparts().get(func)
    if ours is None or not all(issubclass(each, type(self)) for each in types):
        return on_host(func, args, kwargs)
    placed, named = _by_name(func, ours, args, kwargs)
    if named and _lacks_one_of(ours, named):
        return on_host(func, args, kwargs)
    result = ours(*placed, **named)
    return _packed_as_by(func, result) if type(result) in (list, tuple) else result
