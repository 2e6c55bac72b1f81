"""Batches from arrays that are in memory or in an HDF5 file."""

from __future__ import annotations

import sys
from collections import OrderedDict
from collections.abc import Mapping
from typing import Any

import numpy as np

from .. import ndarray
from ..base import mx_real_t
from ..ndarray import NDArray
from ..ndarray._creation import is_scipy_sparse
from ._batch import DataDesc, DataIter, samples

_Sources = list[tuple[str, Any]]
_ENDINGS = ("pad", "discard", "roll_over")


def _is_hdf5(source: Any) -> bool:
    h5py = sys.modules.get("h5py")  # Whoever has a dataset has imported it.
    return h5py is not None and isinstance(source, h5py.Dataset)


def _named(given: Any, default_name: str) -> _Sources:
    if given is None:
        return []
    if isinstance(given, NDArray | np.ndarray) or _is_hdf5(given) or is_scipy_sparse(given):
        given = [given]
    if isinstance(given, list) and len(given) == 1:
        pairs = [(default_name, given[0])]
    elif isinstance(given, list):
        pairs = [(f"_{number}_{default_name}", each) for number, each in enumerate(given)]
    elif isinstance(given, Mapping):
        names = list(given) if isinstance(given, OrderedDict) else sorted(given)
        pairs = [(name, given[name]) for name in names]
    else:
        raise TypeError(
            f"{default_name} must be an array, or a list or a dict of arrays, "
            f"not {type(given).__name__}"
        )
    for name, source in pairs:
        if not (source.ndim if hasattr(source, "ndim") else np.ndim(source)):
            raise TypeError(f"{name} must be an array of samples, not {source!r}")
    return [
        (name, each if isinstance(each, NDArray) or _is_hdf5(each) else ndarray.array(each))
        for name, each in pairs
    ]


def _gather(source: Any, axis: int, rows: Any) -> NDArray:
    if not isinstance(source, NDArray):
        ascending, places = np.unique(rows, return_inverse=True)  # As HDF5 demands.
        return ndarray.array(source[(slice(None),) * axis + (ascending,)].take(places, axis))
    if source.stype != "row_sparse" and (np.diff(rows) == 1).all():
        return samples(source, axis, slice(int(rows[0]), int(rows[-1]) + 1))
    return ndarray.take(source, ndarray.array(rows, source.context, np.int64), axis=axis)


class NDArrayIter(DataIter):
    """Cuts `data` and `label`, each an array or a list or dict of them, along the N of `layout`.

    An NDArray keeps its type, and anything else becomes float32. A dict is taken in the order of
    its sorted names, unless it is an OrderedDict. `shuffle` draws from `numpy.random`.

    `last_batch_handle` says what becomes of an incomplete batch: "pad" fills it from the epoch's
    start, "discard" drops it, and "roll_over" puts its samples before those of the next epoch.
    Batches of a csr array, or of a sparse matrix of SciPy's, are csr. They need "discard".
    """

    def __init__(
        self,
        data: Any,
        label: Any = None,
        batch_size: int = 1,
        shuffle: bool = False,
        last_batch_handle: str = "pad",
        data_name: str = "data",
        label_name: str = "softmax_label",
        layout: str = "NCHW",
    ) -> None:
        super().__init__(batch_size)
        if not isinstance(batch_size, int | np.integer) or batch_size < 1:
            raise ValueError(f"batch_size must be a positive integer, not {batch_size!r}")
        if last_batch_handle not in _ENDINGS:
            raise ValueError(f"last_batch_handle is {last_batch_handle!r}, not one of {_ENDINGS}")
        if DataDesc.get_batch_axis(layout) < 0:
            raise ValueError(f"the layout {layout!r} has no N")
        self.data, self.label = _named(data, data_name), _named(label, label_name)
        if not self.data:
            raise AssertionError("NDArrayIter needs at least one data array")
        self.shuffle, self.last_batch_handle, self.layout = shuffle, last_batch_handle, layout
        self.data_list = [source for _, source in self.data + self.label]
        if last_batch_handle != "discard" and any(
            getattr(source, "stype", None) == "csr" for source in self.data_list
        ):
            raise NotImplementedError("csr arrays need last_batch_handle='discard'")
        self.num_source = len(self.data_list)
        counts = [source.shape[self._axis(source)] for source in self.data_list]
        self.num_data = counts[0]
        if min(counts) < self.num_data:
            names = [name for name, _ in self.data + self.label]
            raise ValueError(f"the arrays {names} have different numbers of samples: {counts}")
        self.idx = np.arange(self.num_data)  # What the last shuffle did to the order before it.
        self._order = self.idx.copy()
        self._left_over = self._order[:0]
        self.reset()

    def _axis(self, source: Any) -> int:
        """An array with too few axes for the layout, such as one label per sequence, uses 0."""
        axis = DataDesc.get_batch_axis(self.layout)
        return axis if axis < len(source.shape) else 0

    def _describe(self, name: str, source: Any) -> DataDesc:
        axis, shape = self._axis(source), list(source.shape)
        shape[axis] = self.batch_size
        dtype = source.dtype if isinstance(source, NDArray) else mx_real_t
        fits = axis == DataDesc.get_batch_axis(self.layout)
        return DataDesc(name, tuple(shape), dtype, self.layout if fits else "N")

    @property
    def provide_data(self) -> list[DataDesc]:
        """A `DataDesc` for each of a batch's data arrays."""
        return [self._describe(*each) for each in self.data]

    @property
    def provide_label(self) -> list[DataDesc]:
        """A `DataDesc` for each of a batch's labels."""
        return [self._describe(*each) for each in self.label]

    def reset(self) -> None:
        if self.shuffle:
            np.random.shuffle(self.idx)
            self._order = self._order[self.idx]
        # Samples from the last epoch have the positions below 0.
        self._carried, self._left_over = self._left_over, self._order[:0]
        self._epoch = np.concatenate([self._carried, self._order])
        self.cursor = -len(self._carried) - self.batch_size

    def hard_reset(self) -> None:
        """`reset`, without rolling any samples over."""
        self._left_over = self._order[:0]
        self.reset()

    def iter_next(self) -> bool:
        self.cursor += self.batch_size
        remaining = self.num_data - self.cursor
        if self.last_batch_handle == "roll_over" and 0 < remaining < self.batch_size:
            self._left_over = self._epoch[-remaining:]
        return bool(remaining >= (1 if self.last_batch_handle == "pad" else self.batch_size))

    def _current(self, sources: _Sources) -> list[NDArray]:
        start = self.cursor + len(self._carried)
        if not 0 <= start < len(self._epoch):
            raise AssertionError("there is no current batch: call iter_next, or reset first")
        rows = self._epoch.take(np.arange(start, start + self.batch_size), mode="wrap")
        return [_gather(source, self._axis(source), rows) for _, source in sources]

    def getdata(self) -> list[NDArray]:
        return self._current(self.data)

    def getlabel(self) -> list[NDArray]:
        return self._current(self.label)

    def getpad(self) -> int:
        """How many samples fill the batch up, or were rolled over into it."""
        return max(0, -self.cursor, self.cursor + self.batch_size - self.num_data)
