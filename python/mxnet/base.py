"""Errors, element types and other names that the whole package uses."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from . import _c_api, _core
from ._core import MXNetError, MXNetIndexError

__all__ = [
    "MXNetError",
    "MXNetIndexError",
    "NotImplementedForSymbol",
    "data_dir",
    "integer_types",
    "mx_real_t",
    "numeric_types",
    "string_types",
]

MXNetIndexError.__doc__ = "An index out of range. It is both an `MXNetError` and an `IndexError`."

basestring, long = str, int
string_types = (str,)
integer_types = (int, np.integer)
numeric_types = (float, int, np.generic)
mx_real_t = np.float32

FilePath = str | os.PathLike[str]

BFLOAT16 = np.dtype([("bfloat16", np.uint16)])
# By their numbers in files and in the C API.
DTYPES: list[Any] = [
    np.float32,
    np.float64,
    np.float16,
    np.uint8,
    np.int32,
    np.int8,
    np.int64,
    np.bool_,
    np.int16,
    np.uint16,
    np.uint32,
    np.uint64,
    BFLOAT16,
]
_DTYPE_MX_TO_NP = {-1: None, **dict(enumerate(DTYPES))}
_DTYPE_NP_TO_MX = {dtype: flag for flag, dtype in _DTYPE_MX_TO_NP.items()}
_FLAGS = {np.dtype(dtype): flag for flag, dtype in enumerate(DTYPES)}


class _NullType:
    """The default of an operator's settings: one that has this value is not passed on."""

    def __repr__(self) -> str:
        return "_Null"

    def __reduce__(self) -> str:
        return "_Null"


_Null: Any = _NullType()


class NotImplementedForSymbol(MXNetError):
    """Raised where a Symbol is used as if it had values."""

    def __init__(self, function: Any, alias: str | None = None, *args: Any) -> None:
        name = alias or getattr(function, "__name__", function)
        super().__init__(f"{name} needs an NDArray: a Symbol has no values")


error_types: dict[str, type] = {
    each.__name__: each
    for each in (
        NotImplementedForSymbol,
        ValueError,
        TypeError,
        AttributeError,
        IndexError,
        NotImplementedError,
    )
}


class NotSupportedForSparseNDArray(MXNetError):
    """A method of NDArray that sparse arrays lack."""

    def __init__(self, function: Callable[..., Any], alias: str | None, *args: Any) -> None:
        self.function, self.alias = function.__name__, alias
        super().__init__(
            f"a sparse array has no {alias or self.function}; tostype('default') makes a dense one"
        )


def register_error(func_name: Any = None, cls: type | None = None) -> Any:
    """Enters a class in `error_types`. It also serves as a decorator, with or without a name."""
    if isinstance(func_name, type):
        func_name, cls = None, func_name
    if cls is None:
        return lambda decorated: register_error(func_name, decorated)
    error_types[func_name or cls.__name__] = cls
    return cls


def numpy_dtype(dtype: Any) -> np.dtype[Any]:
    """`np.dtype`, which here also knows the name "bfloat16", and an NDArray for its type."""
    if isinstance(dtype, _core.ArrayBase):
        dtype = dtype.dtype
    return BFLOAT16 if isinstance(dtype, str) and dtype == "bfloat16" else np.dtype(dtype)


def is_16_bit_float(dtype: Any) -> bool:
    """Whether the type is float16 or bfloat16."""
    return numpy_dtype(dtype) in (np.dtype(np.float16), BFLOAT16)


def dtype_flag(dtype: Any) -> int:
    """The number of a type that is given in any way that NumPy understands."""
    described = numpy_dtype(dtype)
    flag = _FLAGS.get(described if described.isnative else described.newbyteorder())
    if flag is None:
        raise TypeError(f"an NDArray cannot hold the type {described}")
    return flag


def host_array(values: Any, dtype: Any) -> np.ndarray:
    """A row-major array. Integers beyond `dtype` wrap around, which NumPy 2 would refuse."""
    try:
        return np.asarray(values, dtype, order="C")
    except OverflowError:
        return np.asarray(values, np.int64).astype(dtype, order="C")


def _as_list(obj: Any) -> Any:
    """A list or tuple as it is, and anything else as a list of one."""
    return obj if isinstance(obj, list | tuple) else [obj]


def _untagged(name: str) -> str:
    """A parameter's name without the "arg:" or "aux:" that checkpoints put before it."""
    return name[4:] if name.startswith(("arg:", "aux:")) else name


def found_in_package(module_name: str) -> Callable[[str], Any]:
    """A `__getattr__` for a module that in MXNet defines what here its siblings do."""

    def find(name: str) -> Any:
        members = vars(sys.modules[module_name.rpartition(".")[0]])
        if name.startswith("__") or name not in members:
            raise AttributeError(f"module {module_name!r} has no attribute {name!r}")
        return members[name]

    return find


class classproperty:
    """A read-only `property` whose function gets the class."""

    def __init__(self, func: Callable[[Any], Any]) -> None:
        self._get = getattr(func, "__func__", func)

    def __get__(self, instance: Any, owner: type) -> Any:
        return self._get(owner)


def with_metaclass(meta: type, *bases: type) -> Any:
    """A base class that gives its subclasses these bases and this metaclass."""
    return meta("WithMetaclass", bases, {})


def __getattr__(name: str) -> Any:
    """`_LIB`, the C API, which is loaded at its first use; and the helpers for calling it."""
    if name == "_LIB":
        return _c_api.library()
    if name == "check_call" or name.startswith(("c_", "mx_")) or name.endswith("Handle"):
        return getattr(_c_api, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def py_str(x: bytes) -> str:
    """The text in UTF-8 bytes, such as the names that monitors get."""
    return x.decode()


def data_dir_default() -> str:
    """The folder ~/.mxnet."""
    return str(Path.home() / ".mxnet")


def data_dir() -> str:
    """The folder for datasets and models: MXNET_HOME, or else ~/.mxnet."""
    return os.environ.get("MXNET_HOME") or data_dir_default()


def write_atomically(path: FilePath, contents: bytes) -> None:
    """Replaces a file so that a failure leaves the old one whole."""
    _core.write_atomically(os.fsencode(path), contents)


_core.set_basics(DTYPES, dtype_flag, _Null)
