"""The calls that NumPy took until 1.23, and now refuses or answers otherwise."""

import ctypes
import functools
import inspect
import warnings
from collections.abc import Callable
from typing import Any, cast

import numpy as np

# Each dropped keyword, with its present name and the functions that took it.
KEYWORDS = {
    "newshape": ("shape", "reshape"),
    "interpolation": ("method", "percentile quantile nanpercentile nanquantile"),
    "normed": ("density", "histogram histogram2d histogramdd"),
}


def _set_method(name: str, method: Callable[..., Any]) -> None:
    """A built-in type refuses `setattr`, so for a moment `ndarray` loses the flag that says so."""
    immutable = 1 << 8
    words = (ctypes.c_ulong * 32).from_address(id(np.ndarray))
    place, flags = list(words).index(np.ndarray.__flags__), np.ndarray.__flags__
    words[place] &= ~immutable
    try:
        setattr(np.ndarray, name, method)
    finally:
        words[place] |= flags & immutable


def _of_sole_element(convert: Callable[[np.ndarray], Any]) -> Callable[[np.ndarray], Any]:
    return lambda self: convert(self.view(np.ndarray).reshape(()) if self.size == 1 else self)


def _restore_arrays_as_numbers() -> None:
    """`float(loss.asnumpy())`, where the array has one element but also has axes."""
    for name in ("__int__", "__float__", "__complex__"):
        _set_method(name, _of_sole_element(getattr(np.ndarray, name)))


def _restore_binary_strings() -> None:
    """`array.tostring()`, and the `fromstring` without a separator that undoes it."""
    if hasattr(np.ndarray, "tostring"):
        return
    _set_method("tostring", np.ndarray.tobytes)
    parse = np.fromstring

    @functools.wraps(parse)
    def fromstring(
        string: Any, dtype: Any = float, count: int = -1, sep: str = "", **kwargs: Any
    ) -> np.ndarray:
        if sep:
            return parse(string, dtype, count, sep=sep, **kwargs)
        content = string.encode() if isinstance(string, str) else string
        return np.frombuffer(content, dtype, count, **kwargs).copy()

    vars(np)["fromstring"] = fromstring


class _StandIn:
    """Equals the function that it replaces, which `__array_function__` looks up in tables."""

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(cast(Any, self), function)
        self._function = function

    def __eq__(self, other: object) -> bool:
        return other is self or other is self._function

    def __hash__(self) -> int:
        return hash(self._function)

    def __reduce__(self) -> str:
        return self._function.__name__


class _TakingRagged(_StandIn):
    """Lists of unequal lengths make an array of objects, with a warning."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return self._function(*args, **kwargs)
        except ValueError as error:
            dtype = args[1] if len(args) > 1 else kwargs.get("dtype")
            if dtype is not None or "inhomogeneous" not in str(error):
                raise
        message = "these sequences differ in length, and so make an array of dtype=object"
        warnings.warn(message, vars(np)["VisibleDeprecationWarning"], stacklevel=2)
        if len(args) > 1:
            return self._function(args[0], object, *args[2:], **kwargs)
        return self._function(*args, **{**kwargs, "dtype": object})


class _WithKeyword(_StandIn):
    """Takes an older name for a keyword. Where both are given, the present one counts."""

    def __init__(self, function: Callable[..., Any], old: str, new: str) -> None:
        super().__init__(function)
        self._old, self._new = old, new

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if (value := kwargs.pop(self._old, None)) is not None and kwargs.get(self._new) is None:
            kwargs[self._new] = value
        return self._function(*args, **kwargs)


def _restore_keywords() -> None:
    for old, (new, names) in KEYWORDS.items():
        for name in names.split():
            if old not in inspect.signature(function := getattr(np, name)).parameters:
                setattr(np, name, _WithKeyword(function, old, new))


def restore() -> None:
    version = tuple(map(int, np.__version__.split(".")[:2]))
    _restore_binary_strings()
    _restore_keywords()
    if version >= (1, 24):
        for name in ("array", "asarray", "asanyarray"):
            setattr(np, name, _TakingRagged(getattr(np, name)))
    if version >= (2, 0):
        _set_method("ptp", lambda self, *args, **kwargs: np.ptp(np.asarray(self), *args, **kwargs))
        if not np.get_printoptions()["legacy"]:
            np.set_printoptions(legacy="1.25")  # A number in a tuple prints as 3, not np.int64(3).
    if version >= (2, 4):
        _restore_arrays_as_numbers()
