"""Functions that join arrays, cut them apart, and add or remove elements."""

from collections.abc import Iterable
from typing import Any

import numpy as onp

from .._core import ArrayBase
from . import _internal as npi
from ._constants import as_input, exact
from ._operands import NUMBERS, Array, fits_a_setting, is_array, is_integer, is_symbol

# Small joins are frequent, so their usual calls take a short cut.
_concatenate, _stack = npi.operator("_npi_concatenate"), npi.operator("_npi_stack")


def concatenate(seq: Iterable[Array], axis: int | None = 0, out: Array = None) -> Array:
    """Joins arrays along an axis that they have. With an axis of None they are flattened."""
    if out is None and axis == 0:
        return _concatenate(*seq)
    return _concatenate(*seq, axis=axis, out=out)


def append(arr: Array, values: Array, axis: int | None = None) -> Array:
    """`concatenate` of two arrays, which are flattened unless an axis is given."""
    return concatenate((arr, values), axis)


def stack(arrays: Iterable[Array], axis: int = 0, out: Array = None) -> Array:
    """Joins arrays of one shape along a new axis."""
    return _stack(*arrays) if out is None and axis == 0 else _stack(*arrays, axis=axis, out=out)


def vstack(arrays: Iterable[Array], out: Array = None) -> Array:
    """Joins arrays along their first axis. Vectors count as rows."""
    return npi.vstack(*arrays, out=out)


def row_stack(arrays: Iterable[Array]) -> Array:
    """The same as `vstack`."""
    return vstack(arrays)


def hstack(arrays: Iterable[Array]) -> Array:
    """Joins arrays along their second axis, and vectors end to end."""
    return npi.hstack(*arrays)


def dstack(arrays: Iterable[Array]) -> Array:
    """Joins arrays along their third axis, after `atleast_3d`."""
    return npi.dstack(*arrays)


def column_stack(tup: Iterable[Array]) -> Array:
    """Joins arrays along their second axis. Vectors count as columns."""
    return npi.column_stack(*tup)


def atleast_1d(*arys: Any) -> Any:
    """Each array, with an axis if it has none. Several come as a list."""
    return npi.atleast_1d(*arys)


def atleast_2d(*arys: Any) -> Any:
    """Each array, as a row if it has fewer than two axes. Several come as a list."""
    return npi.atleast_2d(*arys)


def atleast_3d(*arys: Any) -> Any:
    """Each array after `atleast_2d`, with a last axis added if it has only two."""
    return npi.atleast_3d(*arys)


def _cut(operator: Any, ary: Array, indices_or_sections: Any, axis: int) -> list[Array]:
    if not is_integer(indices_or_sections):
        starts = [0, *map(int, indices_or_sections)]
        if min(starts) < 0 and not is_symbol(ary):
            starts = [max(start + ary.shape[axis], 0) if start < 0 else start for start in starts]
        parts = operator(ary, starts, axis)
    elif indices_or_sections > 0:
        parts = operator(ary, (), axis, sections=int(indices_or_sections))
    else:
        raise ValueError(f"an array cannot be cut into {indices_or_sections} sections")
    return parts if isinstance(parts, list) else [parts]


def array_split(ary: Array, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    """Cuts at rising positions, or into sections of which the first take any remainder."""
    return _cut(npi.split, ary, indices_or_sections, axis)


def split(ary: Array, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    """Cuts at rising positions, or into equal sections. A symbol's may be unequal."""
    if type(indices_or_sections) is int and indices_or_sections > 1:
        parts = npi.split(ary, (), axis, False, indices_or_sections)
    else:
        parts = array_split(ary, indices_or_sections, axis)
        if not is_integer(indices_or_sections):
            return parts
    _require_equal_sections(ary, axis, len(parts))
    return parts


def _require_equal_sections(ary: Array, axis: int, count: int) -> None:
    if isinstance(ary, ArrayBase) and ary.shape[axis] % count:
        raise ValueError(f"an axis of size {ary.shape[axis]} has no {count} equal sections")


def _require_axes(function: str, ary: Array, count: int) -> None:
    if not is_symbol(ary) and ary.ndim < count:
        raise ValueError(f"{function} needs at least {count} axes, not the shape {ary.shape}")


def vsplit(ary: Array, indices_or_sections: Any) -> list[Array]:
    """`split` along the first of at least two axes."""
    _require_axes("vsplit", ary, 2)
    return split(ary, indices_or_sections, 0)


def hsplit(ary: Array, indices_or_sections: Any) -> list[Array]:
    """`array_split` along the second axis, or along a vector."""
    _require_axes("hsplit", ary, 1)
    axis = 1 if is_symbol(ary) or ary.ndim > 1 else 0
    return _cut(npi.hsplit, ary, indices_or_sections, axis)


def dsplit(ary: Array, indices_or_sections: Any) -> list[Array]:
    """`split` along the third axis."""
    _require_axes("dsplit", ary, 3)
    parts = _cut(npi.dsplit, ary, indices_or_sections, 2)
    if is_integer(indices_or_sections):
        _require_equal_sections(ary, 2, len(parts))
    return parts


def _slice_settings(obj: slice) -> dict[str, Any]:
    return {"start": obj.start, "stop": obj.stop, "step": 1 if obj.step is None else obj.step}


def insert(arr: Array, obj: Any, values: Any, axis: int | None = None) -> Array:
    """With values before a position, or before each of a slice or a list of them."""
    if fits_a_setting(values):
        inputs, settings = [arr], {"axis": axis, "val": float(values)}
    else:
        inputs, settings = [arr, as_input(values, arr)], {"axis": axis}
    if is_integer(obj):
        return npi.insert_scalar(*inputs, int_ind=obj, **settings)
    if isinstance(obj, slice):
        return npi.insert_slice(*inputs, **_slice_settings(obj), **settings)
    return npi.insert_tensor(*inputs, obj=as_input(obj, arr), **settings)


def delete(arr: Array, obj: Any, axis: int | None = None) -> Array:
    """Without a position, or without those of a slice, a mask or a list.

    Listed positions that are negative or beyond the axis are passed over, as before NumPy 1.19.
    """
    if is_integer(obj):
        return npi.delete(arr, int_ind=obj, axis=axis)
    if isinstance(obj, slice):
        return npi.delete(arr, **_slice_settings(obj), axis=axis)
    return npi.delete(arr, as_input(obj, arr), axis=axis)


def pad(x: Array, pad_width: Any = None, mode: str = "constant", **kwargs: Any) -> Array:
    """Extends each axis by a number, a pair (before, after), or a pair of its own.

    The modes are NumPy's "constant", with one number as `constant_values`, "edge", "maximum",
    "minimum", "wrap", and "reflect" and "symmetric" with an even `reflect_type`.
    """
    widths = onp.asarray(pad_width)
    if widths.dtype.kind not in "iu" or widths.ndim > 2 or widths.shape[-1:] > (2,):
        raise TypeError(f"pad_width must be a count or pairs of counts, not {pad_width!r}")
    pairs = tuple(map(tuple, (onp.atleast_2d(widths) + [0, 0]).astype(int).tolist()))
    settings = {}
    if mode == "constant":
        settings["constant_value"] = kwargs.pop("constant_values", 0)
        if not isinstance(settings["constant_value"], NUMBERS):
            raise NotImplementedError("constant_values must be a single number")
    elif mode in ("reflect", "symmetric"):
        settings["reflect_type"] = kwargs.pop("reflect_type", "even")
    if kwargs:
        raise ValueError(f"pad in mode {mode!r} does not take {sorted(kwargs)}")
    if is_array(constant := exact(settings.get("constant_value"), x)):
        is_inside = npi.pad(npi.full_like(x, 1, dtype=bool), pairs)
        return npi.where(is_inside, npi.pad(x, pairs), constant)
    return npi.pad(x, pairs, mode, **settings)


def tile(A: Array, reps: Any) -> Array:
    """Repeats the whole array along its last axes, and along new ones in front."""
    return npi.tile(A, reps)


def repeat(a: Array, repeats: Any, axis: int | None = None) -> Array:
    """Repeats each element in its place, all equally often or each as often as a list says."""
    if is_integer(repeats):
        return npi.repeat(a, repeats, axis)
    counts = onp.asarray(repeats).astype(onp.int64).ravel()
    if counts.size == 1:
        return repeat(a, counts[0], axis)
    if is_symbol(a):
        raise NotImplementedError("a symbol's elements are all repeated equally often")
    length = a.size if axis is None else a.shape[axis]
    return a.take(onp.repeat(onp.arange(length), counts), axis)


def resize(a: Array, new_shape: Any) -> Array:
    """The elements, repeated until they fill a shape; zeros if there are none."""
    return npi.resize(a, new_shape)
