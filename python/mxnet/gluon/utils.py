"""Helpers for splitting batches and fetching files."""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Callable, Iterable, MutableMapping, Sequence
from typing import Any

import numpy as np

from .. import autograd, ndarray, numpy
from ..context import Context
from ..ndarray import NDArray
from ..util import is_np_array, is_np_shape
from ._download import (  # noqa: F401
    _file_digest,
    _get_repo_file_url,
    _get_repo_url,
    check_sha1,
    download,
    replace_file,
)

__all__ = [
    "check_sha1",
    "clip_global_norm",
    "download",
    "replace_file",
    "split_and_load",
    "split_data",
]
_NORM_OFFSET = 1e-8  # Keeps the scale finite when every value is 0.


def split_data(
    data: NDArray, num_slice: int, batch_axis: int = 0, even_split: bool = True
) -> list[NDArray]:
    """Cut `data` into `num_slice` parts. Without `even_split` the first ones may be one longer."""
    if num_slice < 1:
        raise ValueError(f"num_slice={num_slice} must be at least 1")
    size, longer = divmod(data.shape[batch_axis], num_slice)
    if longer and even_split:
        raise ValueError(
            f"axis {batch_axis} of shape {data.shape} does not divide into {num_slice} equal "
            "parts; even_split=False allows unequal ones"
        )
    edges = [part * size + min(part, longer) for part in range(num_slice + 1)]
    if getattr(data, "stype", None) == "csr" and batch_axis == 0:
        return [data[begin:end] for begin, end in itertools.pairwise(edges)]
    return [
        ndarray.slice_axis(data, axis=batch_axis, begin=begin, end=end)
        for begin, end in itertools.pairwise(edges)
    ]


def split_and_load(
    data: Any, ctx_list: Sequence[Context], batch_axis: int = 0, even_split: bool = True
) -> list[NDArray]:
    """`split_data` into one part for each context, and put each part there."""
    if isinstance(ctx_list, Context):
        raise TypeError(f"ctx_list must be a list of contexts, such as [{ctx_list}]")
    if not ctx_list:
        raise ValueError("ctx_list is empty")
    convert = numpy.array if is_np_array() else ndarray.array
    whole = data if isinstance(data, NDArray) else convert(data, ctx=ctx_list[0])
    count = len(ctx_list)
    parts = [whole] if count == 1 else split_data(whole, count, batch_axis, even_split)
    return [part.as_in_context(ctx) for part, ctx in zip(parts, ctx_list, strict=True)]


def clip_global_norm(
    arrays: Sequence[NDArray], max_norm: float, check_isfinite: bool = True
) -> Any:
    """Scale `arrays` in place so that their joint 2-norm is at most `max_norm`.

    Returns the norm from before. With `check_isfinite` it is a number, and there is a warning if it
    is not finite; otherwise it is an array, and the call does not wait for it.
    """
    if not arrays:
        raise AssertionError("clip_global_norm needs at least one array")
    if not max_norm >= 0:
        raise ValueError(f"max_norm={max_norm} must be at least 0")
    home = arrays[0].context
    dtypes = {np.dtype(array.dtype) for array in arrays}
    if whole := sorted(each.name for each in dtypes if each.kind in "biu"):
        raise TypeError(f"only floats can be scaled in place, not {', '.join(whole)}")
    wide = np.float64 if np.dtype(np.float64) in dtypes else np.float32
    with autograd.pause():
        norms = (ndarray.norm(array.astype(wide, copy=False)) for array in arrays)
        total = ndarray.norm(ndarray.concat(*(norm.as_in_context(home) for norm in norms), dim=0))
        scale = ndarray.minimum(max_norm / (total + _NORM_OFFSET), 1)
        for array in arrays:
            array *= scale.as_in_context(array.context).astype(array.dtype, copy=False)
    if not check_isfinite:
        return total
    value = total.asnumpy()[0]
    if not np.isfinite(value):
        warnings.warn(f"the norm is {value}, so the clipped arrays are meaningless", stacklevel=2)
    return value


def shape_is_known(shape: Sequence[int] | None) -> bool:
    """Whether `shape` has a rank and every size."""
    if is_np_shape():
        return shape is not None and all(size >= 0 for size in shape)
    return shape is not None and len(shape) > 0 and all(size > 0 for size in shape)


def _indent(s_: str, numSpaces: int) -> str:
    """Indent every line but the first."""
    return s_.replace("\n", "\n" + " " * numSpaces)


def _brief_print_list(lst: Iterable[Any], limit: int = 7) -> str:
    """The quoted items, with the middle left out if there are more than `limit`."""
    items = [f"'{item}'" for item in lst]
    if len(items) > limit:
        items[limit // 2 : len(items) - limit // 2] = ["..."]
    return ", ".join(items) or "nothing"


class HookHandle:
    """Removes a hook on `detach`, or at the end of a `with` statement."""

    def __init__(self) -> None:
        self._hooks: MutableMapping[int, Callable[..., Any]] = {}
        self._id = 0

    def attach(
        self, hooks_dict: MutableMapping[int, Callable[..., Any]], hook: Callable[..., Any]
    ) -> HookHandle:
        """Add `hook` to a block's table of hooks."""
        self._hooks, self._id = hooks_dict, id(hook)
        hooks_dict[self._id] = hook
        return self

    def detach(self) -> None:
        """Remove the hook, if it is still there."""
        self._hooks.pop(self._id, None)

    def __enter__(self) -> HookHandle:
        return self

    def __exit__(self, *error: object) -> None:
        self.detach()
