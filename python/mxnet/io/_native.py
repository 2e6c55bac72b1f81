"""The iterators that are written in C++, in src/data."""

import os
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from ..base import MXNetError
from ..ndarray import NDArray
from ._batch import DataBatch, DataDesc, DataIter


class MXDataIter(DataIter):
    """What `ImageRecordIter`, `CSVIter` and the like return. It loads its first batch at once.

    Each batch has new arrays, on the CPU. A forked process can go on using it.
    """

    def __init__(
        self,
        handle: _core.DataIterator,
        data_name: str = "data",
        label_name: str = "softmax_label",
        **_: Any,
    ) -> None:
        self.handle = handle
        self._debug_skip_load = False
        self.first_batch = self._current = self._load()
        if self._current is None:
            raise MXNetError(f"{handle.name()} has too few samples for a batch")
        data, label = self.getdata(), self.getlabel()
        super().__init__(data.shape[0])
        self.provide_data = [DataDesc(data_name, data.shape, data.dtype)]
        self.provide_label = [DataDesc(label_name, label.shape, label.dtype)]

    def _load(self) -> DataBatch | None:
        loaded = self.handle.next()
        if loaded is None:
            return None
        data, label, ids, pad = loaded
        return DataBatch([data], [label], pad, np.array(ids, np.uint64))

    def _advance(self) -> DataBatch | None:
        if self._debug_skip_load:
            return self._current
        batch, self.first_batch = self.first_batch, None
        batch = batch or self._load()
        self._current = batch or self._current
        return batch

    def debug_skip_load(self) -> None:
        """From now on repeats the current batch without end, to time a program without its I/O."""
        self._debug_skip_load = True

    def reset(self) -> None:
        self.first_batch = None
        self.handle.reset()

    def next(self) -> DataBatch:
        batch = self._advance()
        if batch is None:
            raise StopIteration
        return batch

    def iter_next(self) -> bool:
        return self._advance() is not None

    @property
    def _batch(self) -> Any:
        return self._current

    def getdata(self) -> NDArray:
        return self._batch.data[0]

    def getlabel(self) -> NDArray:
        return self._batch.label[0]

    def getindex(self) -> np.ndarray:
        """The ids of the records, or the numbers of the rows."""
        return self._batch.index

    def getpad(self) -> int:
        return self._batch.pad


def _text(name: str, value: Any) -> bytes:
    if isinstance(value, str | bytes | os.PathLike):
        return os.fsencode(value)
    if name == "dtype":
        return np.dtype(value).name.encode()
    return str(np.asarray(value).tolist()).encode()


def _maker(name: str) -> Callable[..., MXDataIter]:
    def make(
        *, data_name: str = "data", label_name: str = "softmax_label", **settings: Any
    ) -> MXDataIter:
        texts = {key: _text(key, value) for key, value in settings.items() if value is not None}
        handle, unused = _core.make_iterator(name, texts)
        if unused:
            warnings.warn(f"{name} does not use {', '.join(unused)}", stacklevel=2)
        return MXDataIter(handle, data_name, label_name)

    summary, described = _core.describe_iterator(name)
    entries = [
        f"{key} : {kind}, {'required' if default is None else f'default {default!r}'}\n    {doc}"
        for key, kind, default, doc in described
    ]
    make.__doc__ = "\n".join([summary, "", "Parameters", "----------", *entries])
    make.__name__ = make.__qualname__ = name
    return make


CSVIter = _maker("CSVIter")
ImageDetRecordIter = _maker("ImageDetRecordIter")
ImageRecordInt8Iter = _maker("ImageRecordInt8Iter")
ImageRecordIter = _maker("ImageRecordIter")
ImageRecordIter_v1 = _maker("ImageRecordIter_v1")
ImageRecordUInt8Iter = _maker("ImageRecordUInt8Iter")
ImageRecordUInt8Iter_v1 = _maker("ImageRecordUInt8Iter_v1")
LibSVMIter = _maker("LibSVMIter")
MNISTIter = _maker("MNISTIter")
