"""NumPy computations from which tests build their expected values."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np


def _elementwise(function: Callable[..., Any] | None, *arrays: Any) -> Any:
    if function is None:
        return np.array(arrays[0])
    if any(each.shape != arrays[0].shape for each in arrays):
        raise AssertionError(f"the shapes {[each.shape for each in arrays]} differ")
    values = map(function, *(each.flat for each in arrays))
    return np.fromiter(values, np.float64).reshape(arrays[0].shape)


def assign_each(the_input: Any, function: Callable[[Any], Any] | None) -> Any:
    """`function` of each element, as float64. None copies the input."""
    return _elementwise(function, the_input)


def assign_each2(input1: Any, input2: Any, function: Callable[[Any, Any], Any] | None) -> Any:
    """`function` of each pair of elements, as float64. None copies the first input."""
    return _elementwise(function, input1, input2)


def np_reduce(
    dat: Any,
    axis: int | Sequence[int] | None,
    keepdims: bool,
    numpy_reduce_func: Callable[..., Any],
) -> Any:
    """Reduce over several axes, or with None over all, by a function that takes only one."""
    listed = range(dat.ndim) if axis is None else np.atleast_1d(axis)
    axes = sorted((range(dat.ndim)[each] for each in listed), reverse=True)
    for each in axes:
        dat = numpy_reduce_func(dat, axis=each)
    return np.expand_dims(dat, axes) if keepdims else dat


def collapse_sum_like(a: Any, shape: Sequence[int]) -> Any:
    """Sum `a` over the axes along which an array of `shape` would be broadcast to it."""
    added = a.ndim - len(shape)
    if added < 0:
        raise AssertionError(f"the shape {shape} does not broadcast to {a.shape}")
    stretched = [added + axis for axis, size in enumerate(shape) if size != a.shape[added + axis]]
    total = a.sum((*range(added), *stretched), dtype=None if a.dtype == bool else a.dtype)
    return total.reshape(shape)
