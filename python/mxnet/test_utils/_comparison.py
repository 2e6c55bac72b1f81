"""Tolerances, and comparisons of arrays within them."""

import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..ndarray import NDArray

# A number, a number for each NumPy dtype, or None for the defaults.
Tolerance = float | Mapping[Any, float] | None

_FLOATS = [np.dtype(name) for name in ("float16", "float32", "float64")]
_EXACT = {np.dtype(name): 0 for name in "bool int8 uint8 int32 uint32 int64 uint64".split()}
_FLOAT64 = np.dtype(np.float64)


def on_host(values: Any) -> Any:
    return values.asnumpy() if isinstance(values, NDArray) else np.asarray(values)


def default_rtols() -> dict[Any, float]:
    """The relative tolerance for each dtype."""
    return {**dict(zip(_FLOATS, (1e-2, 1e-4, 1e-5), strict=True)), **_EXACT}


def default_atols() -> dict[Any, float]:
    """The absolute tolerance for each dtype."""
    return {**dict(zip(_FLOATS, (1e-1, 1e-3, 1e-20), strict=True)), **_EXACT}


def default_numeric_eps() -> dict[Any, float]:
    """The step of finite differences for each dtype. Powers of two add without rounding."""
    return dict(zip(_FLOATS, (2**-6, 2**-9, 2**-14), strict=True))


def effective_dtype(dat: Any) -> Any:
    """The dtype whose precision an array's values have."""
    return np.dtype(dat.dtype) if hasattr(dat, "dtype") else np.asarray(dat).dtype


def get_tolerance(dat: Any, tol: Any, default_tol: Mapping[Any, float]) -> Any:
    """`tol` if it is a number, or else the entry for the dtype of `dat` in it or `default_tol`."""
    if isinstance(tol, numbers.Number):
        return tol
    dtype, table = effective_dtype(dat), {**default_tol, **(tol or {})}
    if dtype not in table:
        raise KeyError(f"{dtype} has no default tolerance, so one must be given")
    return table[dtype]


def get_tols(x: Any, y: Any, rtol: Tolerance, atol: Tolerance) -> tuple[float, float]:
    """The relative and the absolute tolerance for two arrays: those of the less precise."""
    return (
        max(get_tolerance(each, rtol, default_rtols()) for each in (x, y)),
        max(get_tolerance(each, atol, default_atols()) for each in (x, y)),
    )


def get_atol(atol: float | None = None, dtype: Any = _FLOAT64) -> float:
    """`atol`, or the default for `dtype`."""
    return default_atols()[np.dtype(dtype)] if atol is None else atol


def get_rtol(rtol: float | None = None, dtype: Any = _FLOAT64) -> float:
    """`rtol`, or the default for `dtype`."""
    return default_rtols()[np.dtype(dtype)] if rtol is None else rtol


def get_etol(etol: float | None = None) -> float:
    """The share of elements that may be wrong: `etol`, or none."""
    return etol or 0


def same(a: Any, b: Any) -> bool:
    """Whether the shapes and all values are equal."""
    return np.array_equal(on_host(a), on_host(b))


def same_array(array1: NDArray, array2: NDArray) -> bool:
    """Whether two arrays of one shape share their memory, found by writing to the first."""
    if not same(array1, array2):
        return False
    original = array1.asnumpy()
    try:
        array1[:] = original == 0  # Differs from the original everywhere.
        return same(array1, array2)
    finally:
        array1[:] = original


def checkShapes(a: Any, b: Any) -> None:
    """Assert that the shapes are equal."""
    if a.shape != b.shape:
        raise AssertionError(f"the shapes {a.shape} and {b.shape} differ")


def almost_equal(
    a: Any,
    b: Any,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = False,
    use_broadcast: bool = True,
) -> bool:
    """Whether `|a - b| <= atol + rtol * |b|` everywhere. The defaults are those of float64."""
    a, b = on_host(a), on_host(b)
    if not use_broadcast:
        checkShapes(a, b)
    return np.allclose(a, b, get_rtol(rtol), get_atol(atol), equal_nan)


def locationError(
    a: Any, b: Any, index: tuple[int, ...], names: tuple[str, str], maxError: bool = False
) -> str:
    """One line about the two values at `index`."""
    worst = "worst " if maxError else ""
    return f"{worst}at {index}: {names[0]}={a[index]:.9g}, {names[1]}={b[index]:.9g}"


def _assert_close(
    a: Any,
    b: Any,
    tolerances: tuple[float, float],
    etol: float,
    names: tuple[str, str],
    equal_nan: bool,
    mismatches: tuple[int, int],
) -> None:
    rtol, atol = tolerances
    if np.array_equal(a, b):  # Spares large arrays the temporaries of `isclose`.
        return
    if a.ndim and a.shape == b.shape and a.dtype == b.dtype == np.float16:
        wrong = a != b  # NumPy's float16 arithmetic is slow, so it gets only these.
        wrong[wrong] = ~np.isclose(a[wrong], b[wrong], rtol, atol, equal_nan)
    else:
        wrong = np.atleast_1d(~np.isclose(a, b, rtol, atol, equal_nan))
    if (count := np.count_nonzero(wrong)) <= etol * wrong.size:
        return
    a, b = (np.broadcast_to(each, wrong.shape) for each in (a, b))
    with np.errstate(all="ignore"):
        ours, theirs = a[wrong].astype(np.float64), b[wrong].astype(np.float64)
        excess = np.abs(ours - theirs) - rtol * np.abs(theirs)
    worst = np.argwhere(wrong)[np.argsort(excess)[::-1][: max(mismatches[0], 1)]]
    lines = [
        locationError(a, b, tuple(index), names, maxError=rank == 0)
        for rank, index in enumerate(worst.tolist())
    ]
    summary = f"{count} of {wrong.size} elements differ by more than rtol={rtol}, atol={atol}"
    raise AssertionError("\n  ".join([summary, *lines]))


def assert_almost_equal(
    a: Any,
    b: Any,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    names: tuple[str, str] = ("a", "b"),
    equal_nan: bool = False,
    use_broadcast: bool = True,
    mismatches: tuple[int, int] = (10, 10),
) -> None:
    """Assert that `|a - b| <= atol + rtol * |b|` everywhere, by default within `get_tols`.

    Two NDArrays of one dtype and device are never broadcast. A failure lists the `mismatches[0]`
    worst elements.
    """
    alike = all(isinstance(each, NDArray) for each in (a, b))
    alike = alike and a.dtype == b.dtype and a.context == b.context
    a, b = on_host(a), on_host(b)
    if alike or not use_broadcast:
        checkShapes(a, b)
    _assert_close(a, b, get_tols(a, b, rtol, atol), 0, names, equal_nan, mismatches)


def assert_allclose(
    a: Any, b: Any, rtol: float = 1e-07, atol: float = 0, equal_nan: bool = True
) -> None:
    """`assert_almost_equal` with the defaults of NumPy's function of this name."""
    assert_almost_equal(a, b, rtol, atol, equal_nan=equal_nan)


def assert_almost_equal_with_err(
    a: Any,
    b: Any,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    etol: float | None = None,
    names: tuple[str, str] = ("a", "b"),
    equal_nan: bool = False,
    mismatches: tuple[int, int] = (10, 10),
) -> None:
    """`assert_almost_equal`, except that the share `etol` of the elements may be wrong."""
    if not etol:
        assert_almost_equal(a, b, rtol, atol, names, equal_nan, mismatches=mismatches)
        return
    a, b = on_host(a), on_host(b)
    _assert_close(a, b, get_tols(a, b, rtol, atol), etol, names, equal_nan, mismatches)


def assert_almost_equal_ignore_nan(
    a: Any,
    b: Any,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    names: tuple[str, str] = ("a", "b"),
) -> None:
    """`assert_almost_equal` for the positions where neither array is NaN."""
    a, b = on_host(a).copy(), on_host(b).copy()
    checkShapes(a, b)
    ignored = np.isnan(a) | np.isnan(b)
    a[ignored] = b[ignored] = 0
    assert_almost_equal(a, b, rtol, atol, names)


def compare_ndarray_tuple(t1: Any, t2: Any, rtol: Tolerance = None, atol: Tolerance = None) -> None:
    """`assert_almost_equal` for each pair in nested tuples. What either side lacks is skipped."""
    if t1 is None or t2 is None:
        return
    if isinstance(t1, tuple | list):
        for first, second in zip(t1, t2, strict=False):
            compare_ndarray_tuple(first, second, rtol, atol)
    else:
        assert_almost_equal(t1, t2, rtol, atol)
