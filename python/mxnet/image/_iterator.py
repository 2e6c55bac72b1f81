"""Batches of images from a record file or a list of files, prepared by Python augmenters."""

from __future__ import annotations

import os
import random
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .. import ndarray, recordio
from ..base import FilePath, MXNetError
from ..io import DataBatch, DataIter
from ..ndarray import NDArray
from ._augmenters import CreateAugmenter
from ._lists import read_list
from ._pixels import decode_from

_LABEL_TYPES = ("int32", "float32", "int64", "float64")
_LAST_BATCH_HANDLES = ("pad", "discard", "roll_over")


def _labelled_files(
    path_imglist: FilePath | None, imglist: Iterable[Sequence[Any]] | None, dtype: str
) -> dict[Any, tuple[NDArray, str]] | None:
    if path_imglist:
        rows = [entry for _, entry in read_list(path_imglist)]
        return {key: (ndarray.array(labels, dtype=dtype), path) for key, labels, path in rows}
    if imglist is None:
        return None
    return {
        str(number): (ndarray.array(np.ravel(row[:-1]), dtype=dtype), row[-1])
        for number, row in enumerate(imglist, 1)
    }


class ImageIter(DataIter):
    """Batches of float32 RGB images of `data_shape`, (3, height, width), and their labels.

    The images are in the record file `path_imgrec`, which needs its index `path_imgidx` for
    `shuffle` and `num_parts`. Or they are files under `path_root`, named in the `.lst` file
    `path_imglist` or in `imglist`, whose rows are labels and then a path. A `.lst` file beside a
    record file replaces its labels. Listed labels are read as `dtype`.

    `aug_list` prepares each image; by default it is `CreateAugmenter(data_shape, **kwargs)`.
    `last_batch_handle` fills a short last batch from the start ("pad"), drops it ("discard"), or
    keeps it for the next epoch ("roll_over"). It reads one of `num_parts` equal parts.
    """

    def __init__(
        self,
        batch_size: int,
        data_shape: Sequence[int],
        label_width: int = 1,
        path_imgrec: FilePath | None = None,
        path_imglist: FilePath | None = None,
        path_root: FilePath | None = None,
        path_imgidx: FilePath | None = None,
        shuffle: bool = False,
        part_index: int = 0,
        num_parts: int = 1,
        aug_list: list[Any] | None = None,
        imglist: Iterable[Sequence[Any]] | None = None,
        data_name: str = "data",
        label_name: str = "softmax_label",
        dtype: str = "float32",
        last_batch_handle: str = "pad",
        **kwargs: Any,
    ) -> None:
        super().__init__(batch_size)
        if batch_size < 1:
            raise ValueError(f"batch_size={batch_size} must be at least 1")
        if dtype not in _LABEL_TYPES:
            raise AssertionError(f"dtype={dtype!r} is not one of {_LABEL_TYPES}")
        if last_batch_handle not in _LAST_BATCH_HANDLES:
            raise ValueError(
                f"last_batch_handle={last_batch_handle!r} is not one of {_LAST_BATCH_HANDLES}"
            )
        if not 0 <= part_index < num_parts:
            raise AssertionError(f"part_index={part_index} is not one of {num_parts} parts")
        if imglist is not None and (path_imgrec or path_imglist):
            raise ValueError("imglist excludes path_imgrec and path_imglist")
        if aug_list is not None and kwargs:
            warnings.warn(f"aug_list replaces the settings {sorted(kwargs)}", stacklevel=2)
        self.check_data_shape(data_shape)
        self.data_shape, self.label_width = tuple(data_shape), label_width
        self.path_root, self.shuffle, self.last_batch_handle = path_root, shuffle, last_batch_handle
        self.provide_data = [(data_name, (batch_size, *data_shape))]
        label_shape = (batch_size, label_width) if label_width > 1 else (batch_size,)
        self.provide_label: list[Any] = [(label_name, label_shape)]
        self.auglist: list[Any] = (
            CreateAugmenter(data_shape, **kwargs) if aug_list is None else aug_list
        )

        self.imglist = _labelled_files(path_imglist, imglist, dtype)
        self._list_name = f"'{path_imglist}'" if path_imglist else "imglist"
        self.imgrec: Any = None
        self.seq: Any = None  # The keys in this epoch's order; None without an index.
        if path_imgrec and path_imgidx:
            self.imgrec = recordio.MXIndexedRecordIO(path_imgidx, path_imgrec, "r")
            self.seq = self.imgidx = list(self.imgrec.keys)
        elif path_imgrec:
            if shuffle or num_parts > 1:
                raise AssertionError("shuffle and num_parts need the index file path_imgidx")
            self.imgrec = recordio.MXRecordIO(path_imgrec, "r")
        elif self.imglist is not None:
            self.seq = list(self.imglist)
        else:
            raise AssertionError("one of path_imgrec, path_imglist and imglist must be given")
        if num_parts > 1:
            share = len(self.seq) // num_parts
            self.seq = self.seq[part_index * share :][:share]
        self.num_image = None if self.seq is None else len(self.seq)
        if self.num_image == 0:
            whole = self._list_name if self.imgrec is None else f"'{path_imgidx}'"
            warnings.warn(f"{whole} has no images for this iterator", stacklevel=2)
        self._source = "the image"  # Names the latest sample, for errors.
        self._left_over: list[tuple[NDArray, Any]] = []
        self.reset()

    def reset(self) -> None:
        """Starts the next epoch."""
        if self.shuffle:
            random.shuffle(self.seq)
        self._rewind()
        self._was_padded = False

    def hard_reset(self) -> None:
        """`reset`, which also forgets the samples that rolled over."""
        self._left_over = []
        self.reset()

    def _rewind(self) -> None:
        self.cur = 0
        if self.seq is None:
            self.imgrec.reset()

    def next_sample(self) -> tuple[Any, bytes]:
        """The next label and encoded image. Raises StopIteration at the end of the epoch."""
        if self.seq is None:
            key, record = None, self.imgrec.read()
            is_over = record is None
        elif not (is_over := self.cur >= len(self.seq)):
            key = self.seq[self.cur]
        if is_over:
            if self.last_batch_handle != "discard":
                self._rewind()
            raise StopIteration
        self.cur += 1
        if self.imgrec is None:
            label, name = self._listed(key)
            self._source = f"'{name}', entry {key} of {self._list_name}"
            return label, self.read_image(name)
        self._source = f"'{self.imgrec.uri}', record {self.cur - 1 if key is None else key}"
        header, content = unpack_from(
            self._source, record if key is None else self.imgrec.read_idx(key)
        )
        if self.imglist is None:
            return header.label, content
        return self._listed(header.id if key is None else key)[0], content

    def _listed(self, key: Any) -> tuple[NDArray, str]:
        if self.imglist is None or key not in self.imglist:
            raise KeyError(f"{self._source}: {self._list_name} has no index {key}")
        return self.imglist[key]

    def read_image(self, fname: str) -> bytes:
        """The contents of a file under `path_root`."""
        with open(os.path.join(self.path_root or "", fname), "rb") as file:
            return file.read()

    def imdecode(self, s: bytes) -> NDArray:
        """The pixels of the latest sample's encoded image."""
        return decode_from(self._source, s)

    def check_data_shape(self, data_shape: Sequence[int]) -> None:
        """Raises ValueError unless the iterator can give images of this shape."""
        if len(data_shape) != 3 or data_shape[0] != 3:
            raise ValueError(f"data_shape={data_shape} is not (3, height, width)")

    def check_valid_image(self, data: Any) -> None:
        """Raises RuntimeError if the decoded image has no pixels."""
        if not data[0].ndim or not data[0].size:
            raise RuntimeError(f"{self._source}: the image is empty")

    def augmentation_transform(self, data: NDArray) -> NDArray:
        """The image after all of `auglist`."""
        for step in self.auglist:
            data = step(data)
        return data

    def postprocess_data(self, datum: NDArray) -> NDArray:
        """The augmented image as it goes into the batch: with the channels first."""
        return datum.transpose((2, 0, 1))

    def _augmented(self, image: NDArray, label: Any) -> tuple[NDArray, Any]:
        """The image after the augmenters, and its row of the batch's labels."""
        values = np.ravel(np.asarray(label))
        if len(values) not in (1, self.label_width):
            raise ValueError(
                f"{self._source}: it has {len(values)} labels, but label_width={self.label_width}"
            )
        row = np.broadcast_to(values, self.label_width)
        return self.augmentation_transform(image), row if self.label_width > 1 else row[0]

    def _fill(self, samples: list[tuple[NDArray, Any]]) -> None:
        """Adds samples until the batch is full or the epoch is over."""
        while len(samples) < self.batch_size:
            try:
                label, content = self.next_sample()
            except StopIteration:
                return
            image = self.imdecode(content)
            self.check_valid_image(image)
            image, label = self._augmented(image, label)
            image = self.postprocess_data(image)
            if image.shape != self.data_shape:
                raise ValueError(
                    f"{self._source}: its shape is {image.shape} after the augmenters,"
                    f" but data_shape={self.data_shape}"
                )
            samples.append((image.astype(np.float32, copy=False), label))

    def next(self) -> DataBatch:
        """The next batch. Its `pad` counts the samples from beyond the end of an epoch."""
        if self._was_padded:
            raise StopIteration
        samples, self._left_over = self._left_over, []
        pad = -len(samples) % self.batch_size
        self._fill(samples)
        if len(samples) < self.batch_size:
            if self.last_batch_handle == "roll_over":
                self._left_over = samples
            if self.last_batch_handle != "pad" or not samples:
                raise StopIteration
            pad, self._was_padded = self.batch_size - len(samples), True
            for _ in range(pad):  # A small data set goes round more than once.
                self._fill(samples)
        images, labels = zip(*samples, strict=True)
        return DataBatch([ndarray.stack(*images)], [ndarray.array(np.array(labels))], pad=pad)


def unpack_from(source: str, record: bytes) -> tuple[Any, bytes]:
    """`recordio.unpack`, with `source` named in its error."""
    try:
        return recordio.unpack(record)
    except (MXNetError, ValueError) as error:
        raise MXNetError(f"{source}: {error}") from None
