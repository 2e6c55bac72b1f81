"""New arrays. They are float32 and on the current device unless told otherwise."""

import sys
import warnings
from typing import Any, TypeVar

import numpy as np

from .. import _core
from ..base import BFLOAT16, DTYPES, MXNetError, dtype_flag, host_array, mx_real_t
from ..context import Context, current_context
from . import _internal
from .ndarray import NDArray, _is_sparse_type

_Nest = TypeVar("_Nest")


def is_scipy_sparse(source: Any) -> bool:
    """Whether it is one of SciPy's sparse matrices. This never imports SciPy."""
    scipy_sparse = sys.modules.get("scipy.sparse")  # Whoever has such a matrix has imported it.
    return scipy_sparse is not None and bool(scipy_sparse.issparse(source))


def empty(
    shape: Any, ctx: Context | None = None, dtype: Any = None, stype: str | None = None
) -> NDArray:
    """An array whose values are undefined until they are written. A sparse one is 0."""
    dtype, ctx = mx_real_t if dtype is None else dtype, ctx or current_context()
    if stype is not None and _is_sparse_type(stype):
        return _core.sparse_zeros(stype, shape, dtype, ctx)
    return _core.empty(shape, dtype, ctx)


def array(source_array: Any, ctx: Context | None = None, dtype: Any = None) -> NDArray:
    """A copy of anything that NumPy takes as an array. Only an NDArray passes on its own type.

    A sparse NDArray stays sparse, and a sparse matrix of SciPy's becomes csr, in its own type.
    """
    if isinstance(source_array, NDArray):
        dtype = source_array.dtype if dtype is None else dtype
        return source_array.copyto(empty(source_array.shape, ctx, dtype, source_array.stype))
    if type(source_array) is not np.ndarray and is_scipy_sparse(source_array):
        from ._sparse_creation import csr_matrix  # That module imports this one.

        return csr_matrix(source_array, None, ctx, dtype)
    dtype = mx_real_t if dtype is None else DTYPES[dtype_flag(dtype)]
    if dtype is BFLOAT16 and getattr(source_array, "dtype", None) != BFLOAT16:
        return array(source_array, ctx).astype(dtype)
    try:
        values = host_array(source_array, dtype)
    except (TypeError, ValueError, OverflowError) as error:
        raise TypeError(
            f"cannot make an array from this {type(source_array).__name__}: {error}"
        ) from None
    result = empty(values.shape, ctx, dtype)
    _core.copy_from_host(result, values)
    return result


def zeros(
    shape: Any,
    ctx: Context | None = None,
    dtype: Any = None,
    stype: str | None = None,
    **kwargs: Any,
) -> NDArray:
    """An array of zeros. Without NumPy shapes, `()` and a size of 0 are unknown, and need `out`."""
    if stype is not None and _is_sparse_type(stype):
        blank = empty(shape, ctx, dtype, stype)
        return _internal._copy(blank, **kwargs) if kwargs else blank
    return _internal._zeros(shape=shape, ctx=ctx, dtype=dtype, **kwargs)


def zeros_as_given(
    shape: tuple[int, ...], ctx: Context, dtype: Any, stype: str | None = None
) -> NDArray:
    """`zeros`, for the shape of an array or one that was inferred, in which nothing is unknown."""
    if stype is not None and _is_sparse_type(stype):
        return empty(shape, ctx, dtype, stype)
    return _core.zeros(shape, mx_real_t if dtype is None else dtype, ctx)


def ones(shape: Any, ctx: Context | None = None, dtype: Any = None, **kwargs: Any) -> NDArray:
    """An array of ones, in a shape that `zeros` would take."""
    return _internal._ones(shape=shape, ctx=ctx, dtype=dtype, **kwargs)


def _may_mean(given: tuple[int, ...], shape: tuple[int, ...]) -> bool:
    if _core.is_np_shape():
        return given == shape
    if len(given) != len(shape):
        return not given
    return all(each in (0, size) for each, size in zip(given, shape, strict=True))


def full(
    shape: Any,
    val: Any,
    ctx: Context | None = None,
    dtype: Any = mx_real_t,
    out: NDArray | None = None,
) -> NDArray:
    """An array with one value throughout. `out` must fit whatever else is given."""
    if out is None:
        out = empty(shape, ctx, dtype)
    elif ctx not in (None, out.context) and "gpu" in (ctx.device_type, out.context.device_type):
        raise MXNetError(f"full: ctx is {ctx}, but `out` is on {out.context}")
    elif shape is not None and not _may_mean(tuple(np.ravel(shape)), out.shape):
        raise MXNetError(f"full: the shape is {shape}, but that of `out` is {out.shape}")
    elif dtype not in (None, mx_real_t) and dtype_flag(dtype) != dtype_flag(out.dtype):
        raise MXNetError(f"full: dtype is {np.dtype(dtype)}, but `out` is of {np.dtype(out.dtype)}")
    out[:] = val
    return out


def arange(
    start: float,
    stop: float | None = None,
    step: float = 1.0,
    repeat: int = 1,
    infer_range: bool | None = None,
    ctx: Context | None = None,
    dtype: Any = mx_real_t,
) -> NDArray:
    """Values from `start` up to `stop`, each `repeat` times. `arange(n)` counts from 0."""
    if infer_range:
        warnings.warn("infer_range has no effect: only a symbol's length is inferred", stacklevel=2)
    return _internal._arange(start=start, stop=stop, step=step, repeat=repeat, ctx=ctx, dtype=dtype)


def linspace(
    start: float,
    stop: float,
    num: int,
    endpoint: bool = True,
    ctx: Context | None = None,
    dtype: Any = mx_real_t,
) -> NDArray:
    """`num` evenly spaced values from `start` up to `stop`, which is the last if `endpoint`."""
    return _internal._linspace(
        start=start, stop=stop, num=num, endpoint=endpoint, ctx=ctx, dtype=dtype
    )


def eye(
    N: int, M: int = 0, k: int = 0, ctx: Context | None = None, dtype: Any = None, **kwargs: Any
) -> NDArray:
    """An N by M matrix, square if M is 0, with ones on the diagonal `k` above the main one."""
    return _internal._eye(N=N, M=M, k=k, ctx=ctx, dtype=dtype, **kwargs)


def confirmed(arrays: _Nest) -> _Nest:
    """Waits for the new arrays in nested lists and tuples, and returns what it was given.

    For arrays that are kept for long: if there is no memory for one, the call that makes it fails
    and can be repeated.
    """
    if isinstance(arrays, NDArray):
        arrays.wait_to_read()
    elif isinstance(arrays, list | tuple):
        for each in arrays:
            confirmed(each)
    return arrays
