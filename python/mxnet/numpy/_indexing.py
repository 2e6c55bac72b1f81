"""Indexing with booleans. It comes down to the indexing with integers that `mx.nd` has."""

from typing import Any

import numpy as onp

from .. import _core
from ..ndarray import NDArray, _indexing
from . import _internal as npi
from ._operands import Array, fits_a_setting

_NEVER_MASKS = (int, slice, type(None), type(Ellipsis))


def _mask_in(item: Any) -> Any:
    """The item as a NumPy array, if it holds booleans."""
    if isinstance(item, bool | list | tuple):
        item = onp.asarray(item)
    return onp.asarray(item) if getattr(item, "dtype", None) == onp.bool_ else None


def _without_masks(array: Array, key: Any) -> tuple[Array, Any]:
    """An equivalent key, in which each mask has become the coordinates of its true elements.

    A mask without axes selects from a new axis, so the array may come back in another shape.
    """
    items = key if isinstance(key, tuple) else (key,)
    if all(type(item) in _NEVER_MASKS for item in items):
        return array, key
    masks = [_mask_in(item) for item in items]
    widths = [
        mask.ndim if mask is not None else item is not None and item is not Ellipsis
        for item, mask in zip(items, masks, strict=True)
    ]
    shape, plain, axis = list(array.shape), [], 0
    for item, mask, width in zip(items, masks, widths, strict=True):
        if mask is None:
            plain.append(item)
            axis += array.ndim - sum(widths) if item is Ellipsis else width
            continue
        if not mask.ndim:
            mask = mask[None]
            shape.insert(axis, 1)
        if list(mask.shape) != shape[axis : axis + mask.ndim]:
            raise IndexError(
                f"a mask of shape {mask.shape} does not fit the shape {array.shape} at axis {axis}"
            )
        plain += mask.nonzero()
        axis += mask.ndim
    return array if len(shape) == array.ndim else _core.view(array, shape, 0), tuple(plain)


def read(self: Array, key: Any) -> Array:
    """Indexes as NumPy does. A contiguous part shares the array's memory; others are copies."""
    if type(key) is not int:
        self, key = _without_masks(self, key)
    return _indexing.read(self, key, keeps_an_axis=False)


def write(self: Array, key: Any, value: Any) -> None:
    is_mask = isinstance(key, NDArray) and key.dtype == onp.bool_
    if is_mask and fits_a_setting(value) and key.shape == self.shape[: key.ndim]:
        # This way does not wait for the mask.
        npi.boolean_mask_assign_scalar(self, key.as_in_context(self.ctx), value, 0, out=self)
        return
    target, key = _without_masks(self, key)
    if target is self:
        _indexing.write(self, key, value, keeps_an_axis=False)
    else:  # Autograd must see the array itself change, not a view of it.
        changed = target.copy()
        _indexing.write(changed, key, value, keeps_an_axis=False)
        _core.copy_into(_core.view(changed, self.shape, 0), self)
