"""The switches for NumPy semantics, and a few questions about the process."""

from __future__ import annotations

import functools
import inspect
import os
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from . import _core
from .base import DTYPES, FilePath, MXNetError
from .context import Context

_T = TypeVar("_T")


def makedirs(d: FilePath) -> None:
    """Makes a folder and its parents, unless they exist."""
    os.makedirs(d, exist_ok=True)


def getenv(name: str) -> str | None:
    """An environment variable, or None if it is not set."""
    return os.environ.get(name)


def setenv(name: str, value: str | None) -> None:
    """Sets an environment variable for both Python and the core. None removes it."""
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value


def get_gpu_count() -> int:
    """The same as `mx.context.num_gpus`."""
    return _core.num_gpus()


def get_gpu_memory(gpu_dev_id: int) -> tuple[int, int]:
    """The GPU's free and total bytes. Memory that Sennit keeps for reuse is not free."""
    return _core.gpu_memory_info(gpu_dev_id)


def get_cuda_compute_capability(ctx: Context) -> int:
    """Such as 90 for version 9.0. Raises ValueError for a CPU."""
    if ctx.device_type != "gpu":
        raise ValueError(f"only a GPU has a compute capability, not {ctx}")
    capability = _core.gpu_capability(ctx.device_id)
    if capability == 0:
        raise MXNetError(f"{ctx} is simulated, so it has no compute capability")
    return capability


def set_module(module: str | None) -> Callable[[_T], _T]:
    """A decorator that sets `__module__`, unless `module` is None."""

    def rename(target: _T) -> _T:
        if module is not None:
            target.__module__ = module
        return target

    return rename


def is_np_shape() -> bool:
    """Whether this thread's shapes follow NumPy.

    Then `()` is the shape of a single number and 0 is a size, while -1 and None are unknown.
    """
    return _core.is_np_shape()


def is_np_array() -> bool:
    """Whether Gluon, iterators and images give this thread `mx.np` arrays."""
    return _core.is_np_array()


def set_np_shape(active: bool) -> bool:
    """Sets what `is_np_shape` tells, and returns what it told."""
    if not active and is_np_array():
        raise ValueError("NumPy shape semantics cannot end while NumPy array semantics last")
    return _core.set_np_shape(bool(active))


def set_np(shape: bool = True, array: bool = True) -> None:
    """Sets both switches for this thread."""
    if array and not shape:
        raise ValueError("NumPy array semantics need NumPy shape semantics")
    _core.set_np_array(bool(array))
    set_np_shape(shape)


def reset_np() -> None:
    """Turns both of NumPy's semantics off for this thread."""
    set_np(shape=False, array=False)


class _NumpyShapeScope(_core.SwitchScope):
    def __init__(self, is_np_shape: bool) -> None:
        super().__init__(np_shape=bool(is_np_shape))


class _NumpyArrayScope(_core.SwitchScope):
    def __init__(self, is_np_array: bool) -> None:
        self._is_np_array = bool(is_np_array)
        super().__init__(np_array=self._is_np_array)


def np_shape(active: bool = True) -> _NumpyShapeScope:
    """`set_np_shape(active)` for the length of a `with` block."""
    return _NumpyShapeScope(active)


def np_array(active: bool = True) -> _NumpyArrayScope:
    """Sets NumPy array semantics for the length of a `with` block."""
    return _NumpyArrayScope(active)


def _run_within(scope: Callable[[], _core.SwitchScope], target: Any) -> Any:
    """Wraps a function in `scope`; or a class's constructor, methods and properties.

    Inherited ones count, since a block's `forward` and `initialize` are. Special methods do not.
    """
    if isinstance(target, type):
        for name in dir(target):
            member = inspect.getattr_static(target, name)
            if name.startswith("__") and name != "__init__":
                continue
            if inspect.isfunction(member):
                setattr(target, name, _run_within(scope, member))
            elif isinstance(member, property) and member.fget is not None:
                setattr(target, name, member.getter(_run_within(scope, member.fget)))
        return target
    if not callable(target):
        raise TypeError(f"only a function or a class can be decorated, not {target!r}")

    @functools.wraps(target)
    def within(*args: Any, **kwargs: Any) -> Any:
        with scope():
            return target(*args, **kwargs)

    return within


def use_np_shape(func: Any) -> Any:
    """Decorates a function or class to run under `np_shape()`."""
    return _run_within(np_shape, func)


def use_np_array(func: Any) -> Any:
    """Decorates a function or class to run under `np_array()`."""
    return _run_within(np_array, func)


def use_np(func: Any) -> Any:
    """`use_np_shape` and `use_np_array` together."""
    return use_np_shape(use_np_array(func))


# NumPy's options for its element-wise functions: the values that `mx.np` honours, and the others.
_UFUNC_OPTIONS: dict[str, tuple[tuple[Any, ...], tuple[Any, ...]]] = {
    "where": ((True,), (False,)),
    "casting": (("same_kind",), ("no", "equiv", "safe", "unsafe")),
    "order": (("K",), ()),
    "dtype": ((None,), (*DTYPES, *(np.dtype(each).name for each in DTYPES))),
    "subok": ((True,), (False,)),
}


def np_ufunc_legal_option(key: str, value: Any) -> bool:
    """Whether NumPy's element-wise functions take this option."""
    if key == "where" or (key == "order" and isinstance(value, str)):
        return True
    return any(value in values for values in _UFUNC_OPTIONS.get(key, ()))


def _check_ufunc_options(function: str, options: dict[str, Any]) -> None:
    """Refuses the options of NumPy's element-wise functions, unless they change nothing."""
    for key, value in options.items():
        if key not in _UFUNC_OPTIONS:
            raise TypeError(f"{function} takes no argument named {key!r}")
        if not np_ufunc_legal_option(key, value):
            raise TypeError(f"{function} does not understand {key}={value!r}")
        if not isinstance(value, str | bool | None) or value not in _UFUNC_OPTIONS[key][0]:
            raise NotImplementedError(f"{function} does not support {key}={value!r}")


def wrap_np_unary_func(func: Callable[..., _T]) -> Callable[..., _T]:
    """Lets `func(x, out)` take the options of NumPy's element-wise functions, at their defaults."""

    @functools.wraps(func)
    def checked(x: Any, out: Any = None, **kwargs: Any) -> _T:
        _check_ufunc_options(func.__name__, kwargs)
        return func(x, out=out)

    return checked


def wrap_np_binary_func(func: Callable[..., _T]) -> Callable[..., _T]:
    """`wrap_np_unary_func` for `func(x1, x2, out)`."""

    @functools.wraps(func)
    def checked(x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> _T:
        _check_ufunc_options(func.__name__, kwargs)
        return func(x1, x2, out=out)

    return checked
