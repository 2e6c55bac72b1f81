"""The classes of sparse arrays. Operators choose their sparse forms in src/runtime."""

import operator
from collections.abc import Callable
from typing import Any

from .. import _core, autograd
from ..base import DTYPES, NotSupportedForSparseNDArray, dtype_flag, numeric_types
from . import _arithmetic, _creation, _internal, op
from .ndarray import NDArray

_Binary = Callable[[Any, Any], Any]


def stored_values(array: NDArray) -> NDArray:
    """A dense array itself, or the memory of a sparse one's values. It is not for writing."""
    return array if array.stype == "default" else _core.sparse_parts(array)[0]


def _are_alike(lhs: Any, rhs: Any) -> bool:
    return isinstance(lhs, NDArray) and isinstance(rhs, NDArray) and lhs.shape == rhs.shape


def _function(on_alike: _Binary, otherwise: _Binary) -> _Binary:
    """Only operators that do not broadcast can promise a sparse result for two sparse arrays."""

    def function(lhs: Any, rhs: Any) -> Any:
        return (on_alike if _are_alike(lhs, rhs) else otherwise)(lhs, rhs)

    function.__name__ = function.__qualname__ = otherwise.__name__
    function.__doc__ = otherwise.__doc__
    return function


def _in_place(on_alike: Callable[..., Any], otherwise: _Binary) -> _Binary:
    return _function(lambda lhs, rhs: on_alike(lhs, rhs, out=lhs), otherwise)


add = _function(op.elemwise_add, _arithmetic.add)
subtract = _function(op.elemwise_sub, _arithmetic.subtract)
multiply = _function(op.elemwise_mul, _arithmetic.multiply)
divide = _function(op.elemwise_div, _arithmetic.divide)


def _is_everything(key: Any) -> bool:
    return key is Ellipsis or (isinstance(key, slice) and key == slice(None))


class BaseSparseNDArray(NDArray):
    """An array that stores only some of its elements. The others are 0."""

    __slots__ = ()
    __module__ = "mxnet.ndarray.sparse"  # Where pickles look for these classes.

    __add__ = _function(op.elemwise_add, NDArray.__add__)
    __sub__ = _function(op.elemwise_sub, NDArray.__sub__)
    __mul__ = _function(op.elemwise_mul, NDArray.__mul__)
    __iadd__ = _in_place(op.elemwise_add, NDArray.__iadd__)
    __isub__ = _in_place(op.elemwise_sub, NDArray.__isub__)
    __imul__ = _in_place(op.elemwise_mul, NDArray.__imul__)

    def __repr__(self) -> str:
        return f"\n<{type(self).__name__} {'x'.join(map(str, self.shape))} @{self.context}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (None,), self.__getstate__()

    def __setitem__(self, key: Any, value: Any) -> None:
        """`x[:] = value` replaces the whole array."""
        if not _is_everything(key):
            raise ValueError(f"a {self.stype} array can be assigned to only as a whole, by [:]")
        if isinstance(value, numeric_types) and value == 0:
            value = _creation.zeros(self.shape, self.context, self.dtype, self.stype)
        elif not _are_alike(self, value):
            dense = _creation.empty(self.shape, self.context, self.dtype)
            dense[:] = value
            value = dense
        value.copyto(self)

    @property
    def data(self) -> NDArray:
        """A copy of the stored values."""
        return stored_values(self).copy()

    @property
    def indices(self) -> NDArray:
        """A copy of the stored rows' numbers, or for csr of the stored elements' columns."""
        return _core.sparse_parts(self)[-1].copy()

    @property
    def _num_aux(self) -> int:
        return len(_core.sparse_parts(self)) - 1

    def asnumpy(self) -> Any:
        """A dense copy of the values."""
        return self.detach().tostype("default").asnumpy()

    def as_np_ndarray(self) -> Any:
        """Refused, since an `mx.np` array is dense and so could not share the memory."""
        raise ValueError(f"mx.np has no {self.stype} arrays; mx.np.array makes a dense copy")

    def astype(self, dtype: Any, copy: bool = True) -> NDArray:
        if not copy and DTYPES[dtype_flag(dtype)] is self.dtype:
            return self
        if autograd.is_recording() and _core.wants_gradient(self):
            return super().astype(dtype).tostype(self.stype)
        return _core.with_values(self, lambda values: values.astype(dtype))

    def reshape(self, *shape: Any, **kwargs: Any) -> NDArray:
        """Refused, since the result could not share the memory. `mx.nd.reshape` makes a copy."""
        raise NotSupportedForSparseNDArray(self.reshape, None, shape)

    def broadcast_to(self, shape: Any) -> NDArray:
        """A dense copy, repeated along its axes of size 1 and along new leading ones."""
        return self.tostype("default").broadcast_to(shape)

    def check_format(self, full_check: bool = True) -> None:
        """Checks the indices again, as was done when the array was built or loaded."""
        values, *offsets, indices = _core.sparse_parts(self)
        _core.sparse_array(self.shape, values, indices, offsets[0] if offsets else None)


class RowSparseNDArray(BaseSparseNDArray):
    """Stores some rows: `data[i]` is row `indices[i]`. The indices ascend."""

    __slots__ = ()
    __module__ = BaseSparseNDArray.__module__
    stype = "row_sparse"

    def __getitem__(self, key: Any) -> NDArray:
        """`x[:]` is the array itself."""
        if not _is_everything(key):
            raise ValueError("a row_sparse array takes no index but [:]; use retain or take")
        return self

    def retain(self, *args: Any, **kwargs: Any) -> Any:
        """A copy that stores only the given rows."""
        return _internal._sparse_retain(self, *args, **kwargs)


class CSRNDArray(BaseSparseNDArray):
    """A matrix in compressed rows.

    Row `i` has the values `data[indptr[i]:indptr[i + 1]]`, in the ascending columns that are at the
    same positions in `indices`.
    """

    __slots__ = ()
    __module__ = BaseSparseNDArray.__module__
    stype = "csr"

    def __getitem__(self, key: Any) -> NDArray:
        """A copy of a range of rows. An integer gives a matrix with one row."""
        if _is_everything(key):
            return self
        if isinstance(key, slice) and key.step in (None, 1):
            return op.slice(self, begin=(key.start,), end=(key.stop,))
        if not hasattr(key, "__index__"):
            raise ValueError(f"a csr array takes an integer or a slice of rows, not {key!r}")
        if not -len(self) <= (row := operator.index(key)) < len(self):
            raise IndexError(f"row {row} is out of range for an array with {len(self)} rows")
        return self[row : row + 1 or None]

    @property
    def indptr(self) -> NDArray:
        """A copy of the positions at which the rows begin, and that at which the last ends."""
        return _core.sparse_parts(self)[1].copy()

    def asscipy(self) -> Any:
        """A copy, as a `scipy.sparse.csr_matrix`."""
        from scipy.sparse import csr_matrix

        values, offsets, columns = (part.asnumpy() for part in _core.sparse_parts(self))
        return csr_matrix((values, columns, offsets), shape=self.shape)


_core.set_sparse_classes(RowSparseNDArray, CSRNDArray)
