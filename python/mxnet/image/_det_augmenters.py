"""Steps that prepare an image with its boxes, for `ImageDetIter`. `detection` describes labels."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import ndarray
from .._generators import generators
from ..ndarray import NDArray
from ._augmenters import Augmenter, Described, ForceResizeAug, ResizeAug, color_steps
from ._geometry import Region, fixed_crop, size_of
from ._pixels import copyMakeBorder

Sample = tuple[NDArray, Any]
_CORNERS = slice(1, 5)


def _range(setting: Any) -> Any:
    return setting if isinstance(setting, list | tuple) else (setting, setting)


def _is_usable(name: str, limits: Sequence[float], above: float) -> bool:
    usable = limits[0] <= limits[1] and limits[1] > above
    if not usable:
        warnings.warn(f"{name}={limits} allows no change, so the step is off", stacklevel=3)
    return usable


def _areas(corners: Any) -> Any:
    return np.maximum(corners[:, 2:] - corners[:, :2], 0).prod(axis=1)


def _height_for(area: float, aspect: float) -> int:
    return round(math.sqrt(area / aspect))


class DetAugmenter(Described):
    """Base class. A subclass defines `__call__`, from an image and its label to the same."""

    def __call__(self, src: NDArray, label: Any) -> Sample:
        raise NotImplementedError(f"{type(self).__name__} does not define __call__")


class DetBorrowAug(DetAugmenter):
    """An `Augmenter` that leaves the boxes where they are."""

    def __init__(self, augmenter: Augmenter) -> None:
        if not isinstance(augmenter, Augmenter):
            raise TypeError(f"a {type(augmenter).__name__} is not an Augmenter")
        super().__init__(augmenter=augmenter.dumps())
        self.augmenter = augmenter

    def dumps(self) -> Any:
        return self._named(self.augmenter.dumps())

    def __call__(self, src: NDArray, label: Any) -> Sample:
        return self.augmenter(src), label


class DetRandomSelectAug(DetAugmenter):
    """One of `aug_list` at random, or none with probability `skip_prob`."""

    def __init__(self, aug_list: Any, skip_prob: float = 0) -> None:
        super().__init__(skip_prob=skip_prob)
        self.aug_list = list(aug_list) if isinstance(aug_list, list | tuple) else [aug_list]
        for step in self.aug_list:
            if not isinstance(step, DetAugmenter):
                raise ValueError(f"a {type(step).__name__} is not a DetAugmenter")
        self.skip_prob = skip_prob if self.aug_list else 1

    def dumps(self) -> Any:
        return self._named([step.dumps() for step in self.aug_list])

    def __call__(self, src: NDArray, label: Any) -> Sample:
        if generators.python.random() < self.skip_prob:
            return src, label
        generators.python.shuffle(self.aug_list)  # Unlike `choice`, this draws what MXNet draws.
        return self.aug_list[0](src, label)


class DetHorizontalFlipAug(DetAugmenter):
    """With probability `p`, swaps left and right."""

    def __init__(self, p: float) -> None:
        super().__init__(p=p)
        self.p = p

    def __call__(self, src: NDArray, label: Any) -> Sample:
        if generators.python.random() >= self.p:
            return src, label
        label[:, [1, 3]] = 1 - label[:, [3, 1]]
        return ndarray.flip(src, axis=1), label


class DetRandomCropAug(DetAugmenter):
    """A random crop, or the whole image if none of `max_attempts` suits.

    Its width over its height is in `aspect_ratio_range`, and its share of the image in
    `area_range`. It shows over `min_object_covered` of every object that it touches. Objects of
    which it shows no more than `min_eject_coverage` leave the label; at least one stays.
    """

    def __init__(
        self,
        min_object_covered: float = 0.1,
        aspect_ratio_range: Any = (0.75, 1.33),
        area_range: Any = (0.05, 1.0),
        min_eject_coverage: float = 0.3,
        max_attempts: int = 50,
    ) -> None:
        self.min_object_covered, self.min_eject_coverage = min_object_covered, min_eject_coverage
        self.aspect_ratio_range, self.area_range = _range(aspect_ratio_range), _range(area_range)
        self.max_attempts = max_attempts
        super().__init__(
            min_object_covered=min_object_covered,
            aspect_ratio_range=self.aspect_ratio_range,
            area_range=self.area_range,
            min_eject_coverage=min_eject_coverage,
            max_attempts=max_attempts,
        )
        self.enabled = _is_usable("area_range", self.area_range, 0) and _is_usable(
            "aspect_ratio_range", self.aspect_ratio_range, 0
        )

    def __call__(self, src: NDArray, label: Any) -> Sample:
        size = size_of(src)
        for _ in range(self.max_attempts if self.enabled else 0):
            region = self._propose(*size)
            if region and (kept := self._objects_in(region, size, label)) is not None:
                return fixed_crop(src, *region), kept
        return src, label

    def _propose(self, width: int, height: int) -> Region | None:
        least, most = (share * height * width for share in self.area_range)
        aspect = generators.python.uniform(*self.aspect_ratio_range)
        if aspect <= 0:
            return None
        tallest = _height_for(most, aspect)
        if round(tallest * aspect) > width:
            tallest = math.ceil((width + 0.5) / aspect) - 1
        tallest = min(tallest, height)
        h = min(_height_for(least, aspect), tallest)
        if h < tallest:
            h = generators.python.randint(h, tallest)
        # Rounding may have put the area just outside its range.
        h += h * round(h * aspect) < least
        h -= h * round(h * aspect) > most
        w = round(h * aspect)
        if not (max(least, 1) <= w * h <= most and w <= width and h <= height):
            return None
        y = generators.python.randint(0, height - h)
        return generators.python.randint(0, width - w), y, w, h

    def _objects_in(self, region: Region, size: tuple[int, int], label: Any) -> Any:
        """The label of the crop, or None if the crop does not suit."""
        origin, extent = np.divide(region[:2], size), np.divide(region[2:], size)
        corners = label[:, _CORNERS]
        inside = np.clip((corners - np.tile(origin, 2)) / np.tile(extent, 2), 0, 1)
        areas = _areas(corners)
        shown = _areas(inside) * extent.prod() / np.where(areas > 0, areas, np.inf)
        touched = shown[(shown > 0) & (areas * size[0] * size[1] > 2)]  # Specks have no say.
        if region[2] * region[3] < 2 or not touched.size:
            return None
        stays = shown > max(self.min_eject_coverage, 0)
        if touched.min() <= self.min_object_covered or not stays.any():
            return None
        kept = label[stays]
        kept[:, _CORNERS] = inside[stays]
        return kept


class DetRandomPadAug(DetAugmenter):
    """The image at a random place on a larger canvas of the color `pad_val`.

    The canvas's width over its height is in `aspect_ratio_range`, and its area over the image's in
    `area_range`. If none of `max_attempts` is large enough, the image stays as it is.
    """

    def __init__(
        self,
        aspect_ratio_range: Any = (0.75, 1.33),
        area_range: Any = (1.0, 3.0),
        max_attempts: int = 50,
        pad_val: Any = (128, 128, 128),
    ) -> None:
        self.aspect_ratio_range, self.area_range = _range(aspect_ratio_range), _range(area_range)
        self.max_attempts, self.pad_val = max_attempts, pad_val
        super().__init__(
            aspect_ratio_range=self.aspect_ratio_range,
            area_range=self.area_range,
            max_attempts=max_attempts,
            pad_val=pad_val,
        )
        self.enabled = _is_usable("area_range", self.area_range, 1) and _is_usable(
            "aspect_ratio_range", self.aspect_ratio_range, 0
        )

    def __call__(self, src: NDArray, label: Any) -> Sample:
        width, height = size_of(src)
        for _ in range(self.max_attempts if self.enabled else 0):
            if placement := self._propose(width, height):
                x, y, w, h = placement
                moved = label.copy()
                pixels = label[:, _CORNERS] * (width, height, width, height) + (x, y, x, y)
                moved[:, _CORNERS] = pixels / (w, h, w, h)
                color = (
                    (self.pad_val,) * src.shape[2] if np.isscalar(self.pad_val) else self.pad_val
                )
                margins = y, h - y - height, x, w - x - width
                return copyMakeBorder(src, *margins, values=tuple(color)), moved
        return src, label

    def _propose(self, width: int, height: int) -> Region | None:
        """The image's place on the canvas, and the size of that."""
        aspect = generators.python.uniform(*self.aspect_ratio_range)
        if aspect <= 0:
            return None
        h, tallest = (_height_for(share * height * width, aspect) for share in self.area_range)
        if round(h * aspect) < width:
            h = math.ceil((width + 0.5) / aspect) - 1
        h = min(max(h, height), tallest)
        if h < tallest:
            h = generators.python.randint(h, tallest)
        w = round(h * aspect)
        if h < height + 2 or w < width + 2:
            return None
        y = generators.python.randint(0, h - height)
        return generators.python.randint(0, w - width), y, w, h


def CreateMultiRandCropAugmenter(
    min_object_covered: Any = 0.1,
    aspect_ratio_range: Any = (0.75, 1.33),
    area_range: Any = (0.05, 1.0),
    min_eject_coverage: Any = 0.3,
    max_attempts: Any = 50,
    skip_prob: float = 0,
) -> DetRandomSelectAug:
    """A random choice among `DetRandomCropAug`s. A setting that is a list has a value for each."""
    settings = min_object_covered, aspect_ratio_range, area_range, min_eject_coverage, max_attempts
    columns = [each if isinstance(each, list) else [each] for each in settings]
    count = max(map(len, columns))
    if any(len(column) not in (1, count) for column in columns):
        raise AssertionError(f"the lists of settings differ in length: {list(map(len, columns))}")
    rows = zip(*(column * (count // len(column)) for column in columns), strict=True)
    return DetRandomSelectAug([DetRandomCropAug(*row) for row in rows], skip_prob)


def CreateDetAugmenter(
    data_shape: Sequence[int],
    resize: int = 0,
    rand_crop: float = 0,
    rand_pad: float = 0,
    rand_gray: float = 0,
    rand_mirror: bool = False,
    mean: Any = None,
    std: Any = None,
    brightness: float = 0,
    contrast: float = 0,
    saturation: float = 0,
    pca_noise: float = 0,
    hue: float = 0,
    inter_method: int = 2,
    min_object_covered: Any = 0.1,
    aspect_ratio_range: Any = (0.75, 1.33),
    area_range: Any = (0.05, 3.0),
    min_eject_coverage: Any = 0.3,
    max_attempts: Any = 50,
    pad_val: Any = (127, 127, 127),
) -> list[DetAugmenter]:
    """`CreateAugmenter` for detection. `rand_crop` and `rand_pad` are probabilities.

    The steps `resize` the shorter side, crop, mirror, pad, stretch to `data_shape`, change the
    colors and normalize.
    """
    steps: list[DetAugmenter] = []
    if resize > 0:
        steps.append(DetBorrowAug(ResizeAug(resize, inter_method)))
    if rand_crop > 0:
        limits = min_object_covered, aspect_ratio_range, area_range, min_eject_coverage
        steps.append(CreateMultiRandCropAugmenter(*limits, max_attempts, 1 - rand_crop))
    if rand_mirror:
        steps.append(DetHorizontalFlipAug(0.5))
    if rand_pad > 0:
        growth = 1.0, _range(area_range)[1]
        pad = DetRandomPadAug(aspect_ratio_range, growth, max_attempts, pad_val)
        steps.append(DetRandomSelectAug(pad, 1 - rand_pad))
    stretch = ForceResizeAug((data_shape[2], data_shape[1]), inter_method)
    colors = color_steps((brightness, contrast, saturation), hue, pca_noise, rand_gray, mean, std)
    return steps + [DetBorrowAug(step) for step in (stretch, *colors)]
