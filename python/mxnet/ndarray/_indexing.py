"""Translates Python's index expressions into views and operators."""

import math
import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core
from ..base import host_array, numeric_types
from . import _internal, op

if TYPE_CHECKING:
    from .ndarray import NDArray


def _is_array(item: Any) -> bool:
    return isinstance(item, list | tuple | range | _core.ArrayBase) or (
        isinstance(item, np.ndarray) and item.ndim > 0
    )


def _expanded(key: Any, rank: int) -> list[Any]:
    """The key's items, with one for each axis besides those that are None."""
    items = list(key) if isinstance(key, tuple) else [key]
    ellipses = [position for position, item in enumerate(items) if item is Ellipsis]
    missing = rank - sum(item is not None for item in items) + len(ellipses)
    if missing < 0 or len(ellipses) > 1:
        raise IndexError(f"too many indices or ellipses for an array with {rank} axes")
    position = ellipses[0] if ellipses else len(items)
    items[position : position + 1] = [slice(None)] * missing
    return items


def _position(item: Any, size: int) -> int:
    if isinstance(item, bool) or not hasattr(item, "__index__"):
        raise IndexError(f"an NDArray cannot be indexed with {item!r}")
    index = operator.index(item)
    if not -size <= index < size:
        raise IndexError(f"index {index} is out of range for an axis of size {size}")
    return index % size


class _Region:
    """What integers, slices and None select."""

    def __init__(
        self, items: list[Any], shape: tuple[int, ...], keeps_an_axis: bool = True
    ) -> None:
        self._whole = shape
        self._ranges: list[range] = []
        sizes = []
        for item in items:
            if item is None:
                sizes.append(1)
            elif isinstance(item, slice):
                self._ranges.append(range(shape[len(self._ranges)])[item])
                sizes.append(len(self._ranges[-1]))
            else:
                position = _position(item, shape[len(self._ranges)])
                self._ranges.append(range(position, position + 1))
        self.shape = tuple(sizes) or (1,) * keeps_an_axis
        self.counts = tuple(map(len, self._ranges))
        if 0 in self.counts:
            self._ranges = [range(count) for count in self.counts]

    def contiguous_start(self) -> int | None:
        """The first element, if the others follow it in memory."""
        if 0 in self.counts:
            return 0
        start, stride, count = 0, 1, 1
        for positions, size in zip(reversed(self._ranges), reversed(self._whole), strict=True):
            if len(positions) > 1 and (positions.step != 1 or count != stride):
                return None
            start += positions.start * stride
            stride *= size
            count *= len(positions)
        return start

    def bounds(self) -> dict[str, Any]:
        """The settings of the slicing operators."""
        return {
            "begin": [each.start for each in self._ranges],
            "end": [each.stop if each.stop >= 0 else None for each in self._ranges],
            "step": [each.step for each in self._ranges],
        }


def selects_a_view(key: Any, shape: tuple[int, ...]) -> bool:
    """Whether integers and slices select elements that follow each other in memory."""
    return _Region(_expanded(key, len(shape)), shape).contiguous_start() is not None


def _from_host(values: Any, dtype: Any, model: "NDArray") -> "NDArray":
    values = host_array(values, dtype)
    array = _core.empty(values.shape, dtype, model.context)
    _core.copy_from_host(array, values)
    return array


def _positions(item: Any, size: int) -> Any:
    indices = np.asarray(item)
    if indices.dtype.kind not in "iuf":  # MXNet programs keep indices in arrays of floats.
        raise IndexError(f"an NDArray cannot be indexed with an array of {indices.dtype}")
    if indices.size and not (-size <= indices.min() and indices.max() < size):
        raise IndexError(
            f"indices from {indices.min()} to {indices.max()} do not fit an axis of size {size}"
        )
    return indices.astype(np.int64) % max(size, 1)


def _gather(array: "NDArray", items: list[Any]) -> "NDArray":
    """NumPy's advanced indexing, in which integers count as arrays."""
    axes = [axis for axis, item in enumerate(items) if not isinstance(item, slice | None)]
    part = read(
        array, tuple(slice(None) if axis in axes else item for axis, item in enumerate(items))
    )
    sizes = [part.shape[axis] for axis in axes]
    indices = [_positions(items[axis], size) for axis, size in zip(axes, sizes, strict=True)]
    try:
        flat = np.ravel_multi_index(indices, sizes)
    except ValueError as error:
        raise IndexError(f"the index arrays do not match: {error}") from None
    first = axes[0]
    if axes[-1] - first >= len(axes):  # Separated axes move to the front.
        part, first = (
            op.transpose(part, axes + [axis for axis in range(part.ndim) if axis not in axes]),
            0,
        )
    merged = (*part.shape[:first], math.prod(sizes), *part.shape[first + len(axes) :])
    return op.take(_core.view(part, merged, 0), _from_host(flat, np.int64, array), axis=first)


def read(array: "NDArray", key: Any, keeps_an_axis: bool = True) -> "NDArray":
    """`array[key]`. With `keeps_an_axis`, a single element has the shape (1,)."""
    shape = array.shape
    if type(key) is int and shape:
        row = shape[1:] or (1,) * keeps_an_axis
        return _core.view(array, row, _position(key, shape[0]) * math.prod(row))
    if isinstance(key, slice) and key == slice(None) and shape:
        return array  # Itself, so that its history and its gradient go along.
    items = _expanded(key, len(shape))
    if any(map(_is_array, items)):
        return _gather(array, items)
    region = _Region(items, shape, keeps_an_axis)
    start = region.contiguous_start()
    if start is None:
        array, start = op.slice(array, **region.bounds()), 0
    return _core.view(array, region.shape, start)


def _fitted(value: Any, shape: tuple[int, ...], target: "NDArray") -> "NDArray":
    """The value as an array of that shape, with the target's type and device."""
    array: Any = (
        value if isinstance(value, _core.ArrayBase) else _from_host(value, target.dtype, target)
    )
    if array.stype != "default":
        array = array.tostype("default")
    array = array.as_in_context(target.context).astype(target.dtype, copy=False)
    surplus = array.ndim - len(shape)
    if surplus > 0 and math.prod(array.shape[:surplus]) == 1:
        array = _core.view(array, array.shape[surplus:], 0)
    return array if array.shape == shape else array.broadcast_to(shape)


def _is_followed(value: Any) -> bool:
    """Whether autograd must learn of an assignment of this value, even to no elements."""
    return _core.is_recording() and isinstance(value, _core.ArrayBase)


def _scatter(array: "NDArray", items: list[Any], value: Any) -> None:
    """Assignment through advanced indexing. Of several values for one element, the last stays."""
    while isinstance(items[-1], slice) and items[-1] == slice(None):
        items = items[:-1]  # Whole trailing axes are written as rows.
    key: list[Any] = []
    sizes: list[int] = []
    for item in items:
        if item is not None:
            sizes.append(array.shape[len(sizes)])
        if isinstance(item, slice | None):
            key.append(item)
        else:
            key.append((_positions if _is_array(item) else _position)(item, sizes[-1]))
    coordinates = np.stack(
        [np.broadcast_to(axis, sizes)[tuple(key)] for axis in np.indices(sizes, sparse=True)]
    )
    selected = coordinates.shape[1:] + array.shape[len(sizes) :]
    if 0 not in selected or _is_followed(value):
        rows = coordinates.reshape(len(sizes), -1)
        source = _fitted(value, selected, array)
        source = _core.view(source, rows.shape[1:] + array.shape[len(sizes) :], 0)
        indices = _from_host(rows, np.int64, array)
        _internal._scatter_set_nd(array, source, indices, shape=array.shape, out=array)


def write(array: "NDArray", key: Any, value: Any, keeps_an_axis: bool = True) -> None:
    """`array[key] = value`. `keeps_an_axis` is as for `read`."""
    if not array.ndim and isinstance(key, slice) and key == slice(None):
        key = ...
    items = _expanded(key, array.ndim)
    if any(map(_is_array, items)):
        _scatter(array, items, value)
        return
    region = _Region(items, array.shape, keeps_an_axis)
    if 0 in region.counts and not _is_followed(value):
        np.broadcast_shapes(np.shape(value), region.shape)  # Raises unless the value fits.
        return
    start = region.contiguous_start()
    # Autograd must see the whole array change, not a view of it.
    is_whole = region.counts == array.shape
    part = None
    if start is not None and (is_whole or not _core.is_recording()):
        part = array if is_whole else _core.view(array, region.counts, start)

    # A float64 holds every number that the operators take, but not every integer.
    if isinstance(value, numeric_types) and not abs(float(value)) >= 2**53:
        if part is None:
            _internal._slice_assign_scalar(array, value, **region.bounds(), out=array)
        else:
            _internal._full(shape=part.shape, dtype=part.dtype, value=value, out=part)
        return
    source = _core.view(_fitted(value, region.shape, array), region.counts, 0)
    if part is None:
        _internal._slice_assign(array, source, **region.bounds(), out=array)
    else:
        _core.copy_into(source, part)
