"""Batches of images with the boxes of their objects."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..base import FilePath
from ..ndarray import NDArray
from ._augmenters import IMAGENET_MEAN, IMAGENET_STD, channel_values
from ._det_augmenters import CreateDetAugmenter
from ._iterator import ImageIter

_LEAST_HEADER, _LEAST_COLUMNS = 2, 5


def _has_area(objects: Any) -> Any:
    return (objects[:, 3:5] > objects[:, 1:3]).all(axis=1)


def _outline(canvas: Any, corners: Sequence[int], color: Any, thickness: int) -> None:
    """Draws a box, which a negative thickness fills."""
    left, top, right, bottom = corners
    sides = [(left, y, right, y) for y in (top, bottom)]
    sides += [(x, top, x, bottom) for x in (left, right)]
    before, after = max(thickness, 1) // 2, (max(thickness, 1) + 1) // 2
    for x0, y0, x1, y1 in [corners] if thickness < 0 else sides:
        rows = slice(max(y0 - before, 0), max(y1 + after, 0))
        canvas[rows, max(x0 - before, 0) : max(x1 + after, 0)] = color


class ImageDetIter(ImageIter):
    """An `ImageIter` for detection, with `CreateDetAugmenter` for its default augmenters.

    A stored label is flat. It starts with a header, whose first two numbers are its own length and
    the length of an object. Each object is a class, then left, top, right and bottom as shares of
    the image, then anything else. A batch's labels have a row for each object, and rows of -1 up to
    `label_shape`, which fits the fullest image.
    """

    def __init__(
        self,
        batch_size: int,
        data_shape: Sequence[int],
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
        label_name: str = "label",
        last_batch_handle: str = "pad",
        **kwargs: Any,
    ) -> None:
        self.check_data_shape(data_shape)
        self._settings = kwargs if aug_list is None else None
        if aug_list is None:
            aug_list, kwargs = CreateDetAugmenter(data_shape, **kwargs), {}
        sources = path_imgrec, path_imglist, path_root, path_imgidx
        order = shuffle, part_index, num_parts
        super().__init__(
            batch_size,
            data_shape,
            1,
            *sources,
            *order,
            aug_list,
            imglist,
            data_name,
            label_name,
            last_batch_handle=last_batch_handle,
            **kwargs,
        )
        self.label_shape = self._estimate_label_shape()
        self.provide_label = [(label_name, (batch_size, *self.label_shape))]

    def _samples(self) -> Iterator[tuple[Any, bytes]]:
        while True:
            try:
                yield self.next_sample()
            except StopIteration:
                return

    def _estimate_label_shape(self) -> tuple[int, int]:
        self.reset()
        most = columns = 0
        for label, _ in self._samples():
            count, width = self._parse_label(label).shape
            if columns not in (0, width):
                raise RuntimeError(
                    f"{self._source}: its objects have {width} values, and earlier ones {columns}"
                )
            most, columns = max(most, count), width
        if not most:
            raise ValueError("there are no images, so their labels have no shape")
        self.reset()
        return most, columns

    def _parse_label(self, label: Any) -> Any:
        """The rows of the objects in a stored label."""
        values = np.array(label).ravel()
        header, columns = map(int, np.nan_to_num(values[:2])) if len(values) > 1 else (0, 0)
        rest = len(values) - header
        if header < _LEAST_HEADER or not _LEAST_COLUMNS <= columns <= rest or rest % columns:
            raise RuntimeError(
                f"{self._source}: its {len(values)} label values, starting {values[:2].tolist()},"
                " are not a header followed by whole objects of at least 5 values"
            )
        objects = values[header:].reshape(-1, columns)
        usable = _has_area(objects)
        if not usable.any():
            raise RuntimeError(f"{self._source}: none of its boxes has an area")
        if not usable.all():
            warnings.warn(f"{self._source}: boxes without an area are left out", stacklevel=2)
        return objects[usable]

    def _check_valid_label(self, label: Any) -> None:
        if label.ndim != 2 or label.shape[1] < _LEAST_COLUMNS:
            raise RuntimeError(f"{self._source}: the shape {label.shape} is not rows of objects")
        if not (_has_area(label) & (label[:, 0] >= 0)).any():
            raise RuntimeError(f"{self._source}: it has no object with a class and an area")

    def augmentation_transform(self, data: NDArray, label: Any) -> Any:  # type: ignore[override]
        """The image and its label after all of `auglist`."""
        for step in self.auglist:
            data, label = step(data, label)
        return data, label

    def _augmented(self, image: NDArray, label: Any) -> tuple[NDArray, Any]:
        image, objects = self.augmentation_transform(image, self._parse_label(label))
        self._check_valid_label(objects)
        if len(objects) > self.label_shape[0] or objects.shape[1] != self.label_shape[1]:
            raise ValueError(
                f"{self._source}: objects of shape {objects.shape} do not fit {self.label_shape}"
            )
        rows = np.full(self.label_shape, -1, np.float32)
        rows[: len(objects)] = objects
        return image, rows

    def check_label_shape(self, label_shape: Sequence[int]) -> None:
        """Raises ValueError unless every label fits in this shape."""
        most, columns = self.label_shape
        if len(label_shape) != 2 or label_shape[0] < most or label_shape[1] != columns:
            raise ValueError(f"label_shape={label_shape} is not (at least {most}, {columns})")

    def reshape(
        self, data_shape: Sequence[int] | None = None, label_shape: Sequence[int] | None = None
    ) -> None:
        """Changes the shapes of one sample. Default augmenters follow the new `data_shape`."""
        if data_shape is not None and tuple(data_shape) != self.data_shape:
            self.check_data_shape(data_shape)
            self.data_shape, self._left_over = tuple(data_shape), []
            self.provide_data = [(self.provide_data[0][0], (self.batch_size, *data_shape))]
            if self._settings is not None:
                self.auglist = CreateDetAugmenter(data_shape, **self._settings)
        if label_shape is not None:
            self.check_label_shape(label_shape)
            added = [(0, label_shape[0] - self.label_shape[0]), (0, 0)]
            self._left_over = [
                (image, np.pad(rows, added, constant_values=-1)) for image, rows in self._left_over
            ]
            self.label_shape = label_shape[0], label_shape[1]
            self.provide_label = [(self.provide_label[0][0], (self.batch_size, *label_shape))]

    def sync_label_shape(self, it: ImageDetIter, verbose: bool = False) -> ImageDetIter:
        """Gives this iterator and `it` the larger of their label shapes, and returns `it`."""
        if not isinstance(it, ImageDetIter) or it.label_shape[1] != self.label_shape[1]:
            raise AssertionError("it must be an ImageDetIter whose objects have as many values")
        shape = max(self.label_shape, it.label_shape)
        self.reshape(label_shape=shape)
        it.reshape(label_shape=shape)
        if verbose:
            logging.info("Both iterators have labels of shape %s", shape)
        return it

    def draw_next(
        self,
        color: Sequence[int] | None = None,
        thickness: int = 2,
        mean: Any = None,
        std: Any = None,
        clip: bool = True,
        waitKey: int | None = None,
        window_name: str = "draw_next",
        id2labels: Mapping[int, str] | None = None,
    ) -> Iterator[Any]:
        """The rest of the epoch as uint8 pictures in blue, green, red, with their boxes drawn in.

        `color` is RGB, or random for each box. `mean` and `std` undo the normalization. Two things
        need OpenCV: `id2labels`, which writes the names of the classes, and `waitKey`, which shows
        each picture in a window for that many milliseconds.
        """
        if id2labels is not None or waitKey is not None:
            import cv2
        scale = channel_values("std", std, IMAGENET_STD)
        shift = channel_values("mean", mean, IMAGENET_MEAN)
        for label, content in self._samples():
            image, objects = self.augmentation_transform(
                self.imdecode(content), self._parse_label(label)
            )
            pixels = image.asnumpy() * (1 if scale is None else scale)
            pixels = pixels + (0 if shift is None else shift)
            canvas = (pixels.clip(0, 255) if clip else pixels)[..., ::-1].astype(np.uint8, "C")
            for row in objects:
                corners = (row[1:5] * np.tile(canvas.shape[1::-1], 2)).astype(int).tolist()
                ink = np.random.randint(256, size=3).tolist() if color is None else color[::-1]
                _outline(canvas, corners, ink, thickness)
                if id2labels is not None and int(row[0]) in id2labels:
                    place = corners[0] + 4, corners[1] + 16
                    cv2.putText(canvas, id2labels[int(row[0])], place, 0, 0.5, ink)
            if waitKey is not None:
                cv2.imshow(window_name, canvas)
                cv2.waitKey(waitKey)
            yield canvas
