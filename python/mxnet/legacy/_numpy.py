"""The names that NumPy has dropped since 1.19."""

import math
import sys
import warnings
from typing import Any

import numpy as np

from ._absent import supply

# Each name that is still there, with the dropped ones that meant the same.
SYNONYMS = {
    "inf": "Inf Infinity infty PINF",
    "nan": "NaN NAN",
    "float64": "float_",
    "longdouble": "longfloat",
    "complex64": "singlecomplex",
    "complex128": "complex_ cfloat",
    "clongdouble": "clongfloat longcomplex",
    "bytes_": "string_ bytes0",
    "str_": "unicode_ str0",
    "bool_": "bool8",
    "object_": "object0",
    "void": "void0",
    "intp": "int0",
    "uintp": "uint0",
    "prod": "product",
    "cumprod": "cumproduct",
    "all": "alltrue",
    "any": "sometrue",
    "round": "round_",
    "vstack": "row_stack",
    "asmatrix": "mat",
    "trapezoid": "trapz",
    "sctypeDict": "typeDict",
}
BUILT_IN_TYPES = {
    "bool": bool,
    "int": int,
    "long": int,
    "float": float,
    "complex": complex,
    "object": object,
    "str": str,
    "unicode": str,
}
SCALAR_TYPES = {
    "int": [np.int8, np.int16, np.int32, np.int64],
    "uint": [np.uint8, np.uint16, np.uint32, np.uint64],
    "float": [np.float16, np.float32, np.float64, np.longdouble],
    "complex": [np.complex64, np.complex128, np.clongdouble],
    "others": [bool, object, bytes, str, np.void],
}
MODULES_OF_LIB = (
    "arraypad arraysetops function_base histograms index_tricks nanfunctions polynomial shape_base "
    "twodim_base type_check ufunclike utils"
)


def asscalar(a: Any) -> Any:
    return a.item()


def alen(a: Any) -> int:
    return len(np.atleast_1d(a))


def asfarray(a: Any, dtype: Any = np.float64) -> np.ndarray:
    return np.asarray(a, dtype if np.issubdtype(dtype, np.inexact) else np.float64)


def in1d(ar1: Any, ar2: Any, assume_unique: bool = False, invert: bool = False) -> np.ndarray:
    return np.isin(ar1, ar2, assume_unique, invert).ravel()


def msort(a: Any) -> np.ndarray:
    return np.sort(a, axis=0)


def _restore_modules_of_lib() -> None:
    """Such as `np.lib.arraysetops`, which is now `np.lib._arraysetops_impl`."""
    for name in MODULES_OF_LIB.split():
        if module := vars(np.lib).get(f"_{name}_impl"):
            supply(np.lib, {name: sys.modules.setdefault(f"numpy.lib.{name}", module)})


def restore() -> None:
    present = vars(np)
    for kept in SYNONYMS.keys() & present.keys():
        supply(np, dict.fromkeys(SYNONYMS[kept].split(), present[kept]))
    supply(np, BUILT_IN_TYPES)
    supply(np, {"NINF": -math.inf, "PZERO": 0.0, "NZERO": -0.0, "math": math, "warnings": warnings})
    supply(np, {each.__name__: each for each in (asscalar, alen, asfarray, in1d, msort)})
    _restore_modules_of_lib()
    supply(np, {"sctypes": SCALAR_TYPES})
    supply(np.lib, {"pad": np.pad})
    if exceptions := getattr(np, "exceptions", None):
        supply(np, {name: each for name, each in vars(exceptions).items() if name[0].isupper()})
