"""A Gluon loader as an iterator for Module."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from .. import ndarray
from ..io import DataDesc, DataIter
from ..ndarray import NDArray
from ..ndarray._creation import zeros_as_given

__all__ = ["DataLoaderIter"]


class DataLoaderIter(DataIter):
    """The (data, label) batches of `loader`, both converted to `dtype`.

    The first batch sets the size. Zeros fill up a shorter one, and its `pad` counts them.
    """

    def __init__(
        self,
        loader: Iterable[Any],
        data_name: str = "data",
        label_name: str = "softmax_label",
        dtype: Any = "float32",
    ) -> None:
        epoch = iter(loader)
        if (first := next(epoch, None)) is None:
            raise ValueError("the loader has no batches")
        data, label = first
        super().__init__(len(data))
        self.dtype = dtype
        self.provide_data = [DataDesc(data_name, data.shape, dtype)]
        self.provide_label = [DataDesc(label_name, label.shape, dtype)]
        self._loader = loader
        self._iter: Iterator[Any] = itertools.chain([first], epoch)
        self._current_batch: Any = None

    def reset(self) -> None:
        self._iter = iter(self._loader)

    def iter_next(self) -> bool:
        self._current_batch = next(self._iter, None)
        return self._current_batch is not None

    def getpad(self) -> int:
        size = len(self._current_batch[0])
        if size > self.batch_size:
            raise ValueError(f"a batch of {size} is larger than the first, of {self.batch_size}")
        return self.batch_size - size

    def getdata(self) -> list[NDArray]:
        return [self._filled(self._current_batch[0])]

    def getlabel(self) -> list[NDArray]:
        return [self._filled(self._current_batch[1])]

    def _filled(self, array: NDArray) -> NDArray:
        array = array.astype(self.dtype)
        if not (pad := self.getpad()):
            return array
        zeros = zeros_as_given((pad, *array.shape[1:]), array.context, self.dtype)
        return ndarray.concat(array, zeros, dim=0)
