"""New sparse arrays. They take their source's type, or float32 if it has none."""

from typing import Any

import numpy as np

from .. import _core, autograd
from ..base import BFLOAT16, MXNetError, integer_types
from ..context import Context
from . import _creation
from ._creation import is_scipy_sparse
from .ndarray import NDArray


def zeros(
    stype: str, shape: Any, ctx: Context | None = None, dtype: Any = None, **kwargs: Any
) -> NDArray:
    """An array that stores nothing."""
    return _creation.zeros(shape, ctx, dtype, stype, **kwargs)


def empty(stype: str, shape: Any, ctx: Context | None = None, dtype: Any = None) -> NDArray:
    """The same as `zeros`."""
    return _creation.empty(shape, ctx, dtype, stype)


def array(source_array: Any, ctx: Context | None = None, dtype: Any = None) -> NDArray:
    """A copy of a sparse NDArray, or a csr copy of one of SciPy's sparse matrices."""
    if is_scipy_sparse(source_array):
        return csr_matrix(source_array, None, ctx, dtype)
    if getattr(source_array, "stype", "default") == "default":
        raise ValueError("the source must be sparse; tostype converts a dense array")
    return _creation.array(source_array, ctx, dtype)


def _dense(source: Any, ctx: Context | None, dtype: Any) -> NDArray:
    with autograd.pause():
        return _creation.array(
            source, ctx, getattr(source, "dtype", None) if dtype is None else dtype
        )


def _integers(source: Any, name: str) -> np.ndarray:
    given = np.asarray(source)
    with np.errstate(invalid="ignore"):
        whole = given.astype(np.int64)
    if given.dtype.kind == "f" and (whole != given).any():
        raise MXNetError(f"a malformed sparse array: {name} must hold integers")
    return whole


def _extent(indices: np.ndarray) -> int:
    if not indices.size:
        raise ValueError("without any indices, the shape must be given")
    return max(int(indices.max()) + 1, 0)


def _require_shape(found: Any, shape: Any) -> None:
    if shape is not None and tuple(shape) != tuple(found):
        raise ValueError(f"the source has the shape {tuple(found)}, not {tuple(shape)}")


def _from_parts(shape: Any, values: NDArray, indices: Any, offsets: Any = None) -> NDArray:
    def placed(part: Any) -> NDArray | None:
        return None if part is None else _creation.array(part, values.context, np.int64)

    return _core.sparse_array(shape, values, placed(indices), placed(offsets))


def _converted(stype: str, source: Any, shape: Any, ctx: Context | None, dtype: Any) -> NDArray:
    """From a shape, or from a whole array."""
    if isinstance(source, tuple):
        _require_shape(source, shape)
        return zeros(stype, source, ctx, dtype)
    if is_scipy_sparse(source):
        source = csr_matrix(source)
    copy = _dense(source, ctx, dtype)
    _require_shape(copy.shape, shape)
    return copy if copy.stype == stype else copy.tostype(stype)


def _is_definition(source: Any) -> bool:
    return isinstance(source, tuple) and not all(isinstance(each, integer_types) for each in source)


def _from_coordinates(values: NDArray, rows: Any, columns: Any, shape: Any) -> NDArray:
    rows, columns = _integers(rows, "row"), _integers(columns, "col")
    if not (values.ndim == 1 and values.shape == rows.shape == columns.shape):
        raise ValueError("data, row and col must be vectors of one length")
    height, width = (_extent(rows), _extent(columns)) if shape is None else shape
    if ((rows < 0) | (rows >= height) | (columns < 0) | (columns >= width)).any():
        raise ValueError(f"row and col must lie within the shape {(height, width)}")
    order = np.lexsort((columns, rows))
    rows, columns = rows[order], columns[order]
    firsts = np.flatnonzero(np.diff(rows, prepend=-1) | np.diff(columns, prepend=-1))
    terms = (values.astype(np.float32) if values.dtype == BFLOAT16 else values).asnumpy()
    sums = _dense(np.add.reduceat(terms[order], firsts, dtype=terms.dtype), values.context, None)
    offsets = np.searchsorted(rows[firsts], np.arange(height + 1))
    return _from_parts((height, width), sums.astype(values.dtype, False), columns[firsts], offsets)


def _from_rows(values: NDArray, columns: Any, offsets: Any, shape: Any) -> NDArray:
    """Puts each row in order. Parts with any other fault go on as they are, to be refused."""
    is_sound = (
        np.shape(shape) == (2,)
        and offsets.shape == (max(shape[0], 0) + 1,)
        and values.shape == columns.shape == (offsets[-1],)
        and offsets[0] == 0
        and (np.diff(offsets) >= 0).all()
    )
    if is_sound and not np.isin(np.flatnonzero(np.diff(columns) <= 0) + 1, offsets).all():
        if (outside := columns[(columns < 0) | (columns >= shape[1])]).size:
            raise MXNetError(
                f"a malformed csr array: the index {outside[0]} is not within {shape[1]} columns"
            )
        rows = np.repeat(np.arange(shape[0]), np.diff(offsets))
        return _from_coordinates(values, rows, columns, shape)
    return _from_parts(shape, values, columns, offsets)


def csr_matrix(
    arg1: Any, shape: Any = None, ctx: Context | None = None, dtype: Any = None
) -> NDArray:
    """A `CSRNDArray`, from one of these:

    - a dense or sparse matrix, SciPy's included;
    - `(rows, columns)`, for zeros;
    - `(data, indices, indptr)`;
    - `(data, (row, col))`.

    Entries may come in any order, and are stored by row and column. Those for the same place are
    added. Without `shape`, the matrix is just large enough for the indices.
    """
    if is_scipy_sparse(arg1):
        _require_shape(arg1.shape, shape)
        matrix = arg1.tocsr(copy=True)
        matrix.check_format()  # Its other methods trust the indices.
        matrix.sum_duplicates()
        arg1, shape = (matrix.data, matrix.indices, matrix.indptr), matrix.shape
    if not _is_definition(arg1):
        return _converted("csr", arg1, shape, ctx, dtype)
    match arg1:
        case (data, (rows, columns)):
            return _from_coordinates(_dense(data, ctx, dtype), rows, columns, shape)
        case (data, indices, indptr):
            columns, offsets = _integers(indices, "indices"), _integers(indptr, "indptr")
            if shape is None:
                shape = max(offsets.size - 1, 0), _extent(columns)
            return _from_rows(_dense(data, ctx, dtype), columns, offsets, shape)
    raise ValueError("a tuple must be a shape, (data, indices, indptr) or (data, (row, col))")


def row_sparse_array(
    arg1: Any, shape: Any = None, ctx: Context | None = None, dtype: Any = None
) -> NDArray:
    """A `RowSparseNDArray`, from a dense or sparse array, a shape for zeros, or `(data, indices)`.

    The indices must ascend. Without `shape`, the array ends with the last stored row.
    """
    if not _is_definition(arg1):
        return _converted("row_sparse", arg1, shape, ctx, dtype)
    if len(arg1) != 2:
        raise ValueError("a tuple must be a shape or (data, indices)")
    values, rows = _dense(arg1[0], ctx, dtype), _integers(arg1[1], "indices")
    if shape is None:
        shape = (_extent(rows), *values.shape[1:])
    elif not values.size and not rows.size:  # An empty list has no shape for its rows.
        return zeros("row_sparse", shape, values.context, values.dtype)
    return _from_parts(shape, values, rows)
