"""Batches, their descriptions, and the protocol of the iterators."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from .. import ndarray
from ..base import mx_real_t
from ..ndarray import NDArray


class _NameAndShape(NamedTuple):
    name: str
    shape: Any


class DataDesc(_NameAndShape):
    """The pair (name, shape) of an input, with its `dtype` and `layout` as attributes."""

    dtype: Any
    layout: str | None

    def __new__(
        cls, name: str, shape: Any, dtype: Any = mx_real_t, layout: str | None = "NCHW"
    ) -> DataDesc:
        desc = super().__new__(cls, name, shape)
        desc.dtype, desc.layout = dtype, layout
        return desc

    def _replace(self, **changes: Any) -> DataDesc:
        """A tuple's own would lose `dtype` and `layout`."""
        return type(self)(**{**self._asdict(), **vars(self), **changes})

    def __repr__(self) -> str:
        return f"DataDesc[{self.name},{self.shape},{self.dtype},{self.layout}]"

    @staticmethod
    def get_batch_axis(layout: str | None) -> int:
        """Where `layout` has its N: 0 for None, and -1 if the input is not split by samples."""
        return 0 if layout is None else layout.find("N")

    @staticmethod
    def get_list(shapes: Iterable[Any], types: Iterable[Any] | None) -> list[DataDesc]:
        """Descriptions from (name, shape) pairs and, optionally, (name, dtype) pairs."""
        if types is None:
            return [DataDesc(name, shape) for name, shape in shapes]
        dtypes = dict(types)
        return [DataDesc(name, shape, dtypes[name]) for name, shape in shapes]


def describe(pair: Any) -> DataDesc:
    """A description from itself, or from the arguments of one."""
    return pair if isinstance(pair, DataDesc) else DataDesc(*pair)


def samples(array: NDArray, axis: int, part: slice) -> NDArray:
    """A range along a batch axis; the whole array if it has none."""
    if axis < 0 or (part.start, part.stop) == (0, array.shape[axis]):
        return array
    if axis == 0:
        return array[part]
    return ndarray.slice_axis(array, axis=axis, begin=part.start, end=part.stop)


class DataBatch:
    """Lists of `data` and `label` arrays, whose last `pad` samples only fill the batch up.

    A `BucketingModule` also needs `bucket_key`, `provide_data` and `provide_label`.
    """

    def __init__(
        self,
        data: Any,
        label: Any = None,
        pad: int | None = None,
        index: Any = None,
        bucket_key: Any = None,
        provide_data: Any = None,
        provide_label: Any = None,
    ) -> None:
        for role, arrays in (("data", data), ("label", label)):
            if not isinstance(arrays, list | tuple | None):
                raise AssertionError(f"{role} must be a list, not {type(arrays).__name__}")
        self.data, self.label = data, label
        self.pad, self.index = pad, index
        self.bucket_key = bucket_key
        self.provide_data, self.provide_label = provide_data, provide_label

    def __str__(self) -> str:
        data, label = (
            [each.shape for each in arrays] if arrays else None
            for arrays in (self.data, self.label)
        )
        return f"{type(self).__name__}: data shapes: {data} label shapes: {label}"


class DataIter:
    """Base class. A subclass defines `next`, or else `iter_next` and the `get` methods.

    For a module it also has `provide_data` and `provide_label`, lists of `DataDesc`.
    """

    def __init__(self, batch_size: int = 0) -> None:
        self.batch_size = batch_size

    def __iter__(self) -> DataIter:
        return self

    def __next__(self) -> DataBatch:
        return self.next()

    def next(self) -> DataBatch:
        """The next batch. Raises StopIteration at the end of an epoch."""
        if not self.iter_next():
            raise StopIteration
        return DataBatch(self.getdata(), self.getlabel(), self.getpad(), self.getindex())

    def reset(self) -> None:
        """Starts the next epoch."""

    def iter_next(self) -> bool | None:
        """Moves to the next batch, and says whether there is one."""

    def getdata(self) -> Any:
        """The current batch's `data`."""

    def getlabel(self) -> Any:
        """The current batch's `label`."""

    def getindex(self) -> Any:
        """The current batch's `index`."""

    def getpad(self) -> Any:
        """The current batch's `pad`."""
