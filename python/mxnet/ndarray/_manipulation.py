"""Functions on arrays that are more than one operator's call."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _internal, op
from ._creation import array
from .ndarray import NDArray


def concatenate(arrays: Sequence[NDArray], axis: int = 0, always_copy: bool = True) -> NDArray:
    """Joins arrays, on the device of the first. Without `always_copy`, a lone one is returned."""
    if not isinstance(arrays, list | tuple) or not arrays:
        raise ValueError("concatenate needs a list of one or more arrays")
    if len(arrays) == 1 and not always_copy:
        return arrays[0]
    return op.concat(*(each.as_in_context(arrays[0].context) for each in arrays), dim=axis)


def _axes(axes: Any, rank: int, role: str) -> list[int]:
    given = [operator.index(each) for each in (axes if np.ndim(axes) else [axes])]
    if not all(-rank <= each < rank for each in given):
        raise ValueError(f"the {role} {axes} does not fit an array with {rank} axes")
    normal = [each % rank for each in given]
    if len(set(normal)) != len(normal):
        raise ValueError(f"the {role} {axes} names an axis twice")
    return normal


def moveaxis(tensor: NDArray, source: Any, destination: Any) -> NDArray:
    """A copy with one or several axes in new positions. The others keep their order."""
    old, new = _axes(source, tensor.ndim, "source"), _axes(destination, tensor.ndim, "destination")
    if len(old) != len(new):
        raise ValueError(f"the source {source} and the destination {destination} differ in length")
    moved = dict(zip(new, old, strict=True))
    others = (axis for axis in range(tensor.ndim) if axis not in old)
    return op.transpose(
        tensor, [moved[axis] if axis in moved else next(others) for axis in range(tensor.ndim)]
    )


def split_v2(
    ary: NDArray, indices_or_sections: Any, axis: int = 0, squeeze_axis: bool = False
) -> Any:
    """Cuts an axis into a number of equal parts, or at a tuple of positions."""
    return ary.split_v2(indices_or_sections, axis, squeeze_axis)


def histogram(a: NDArray, bins: Any = 10, range: Any = None) -> Any:
    """The counts and the edges of bins, given as an array of edges or as their number.

    The counts are int64. With a number of bins and no `range`, the call waits for the data, and
    both results are float32.
    """
    if isinstance(bins, NDArray):
        return _internal._histogram(a, bins)
    if not isinstance(bins, int | np.integer):
        raise ValueError(f"bins must be an integer or an NDArray, not {type(bins).__name__}")
    if range is None:
        return tuple(array(each, a.context) for each in np.histogram(a.asnumpy(), bins))
    return _internal._histogram(a, bin_cnt=bins, range=range)


def onehot_encode(indices: NDArray, out: NDArray) -> NDArray:
    """Fills a matrix with zeros, but for a 1 in each row at the column that `indices` gives."""
    return _internal._onehot_encode(indices, out, out=out)


def isnan(data: NDArray) -> NDArray:
    """1 where an element is NaN, and else 0."""
    return op.broadcast_not_equal(data, data)


def isinf(data: NDArray) -> NDArray:
    """1 where an element is an infinity, and else 0."""
    if np.dtype(data.dtype).kind in "iub":
        return op.zeros_like(data)
    return _internal._equal_scalar(op.abs(data), math.inf)


def isfinite(data: NDArray) -> NDArray:
    """0 where an element is NaN or an infinity, and else 1."""
    return _internal._equal_scalar(data - data, 0)
