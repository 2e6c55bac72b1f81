"""Steps that prepare an image for `ImageIter`."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import ndarray
from .._generators import generators
from ..ndarray import NDArray
from . import _geometry
from ._geometry import Size

_RGB_TO_YIQ = np.array([[0.299, 0.587, 0.114], [0.596, -0.274, -0.321], [0.211, -0.523, 0.311]])
_YIQ_TO_RGB = np.array([[1.0, 0.956, 0.621], [1.0, -0.272, -0.647], [1.0, -1.107, 1.705]])
_LUMA = _RGB_TO_YIQ[0]
_GRAY_FROM_RGB = np.outer([0.21, 0.72, 0.07], np.ones(3))

# ImageNet's pixels: their moments, and the principal components of their colors.
IMAGENET_MEAN = (123.68, 116.28, 103.53)
IMAGENET_STD = (58.395, 57.12, 57.375)
_IMAGENET_EIGENVALUES = np.array([55.46, 4.794, 1.148])
_IMAGENET_EIGENVECTORS = np.array(
    [[-0.5675, 0.7192, 0.4009], [-0.5808, -0.0045, -0.814], [-0.5836, -0.6948, 0.4203]]
)


def _floating(image: NDArray) -> NDArray:
    is_integer = isinstance(image, NDArray) and np.dtype(image.dtype).kind in "biu"
    return image.astype(np.float32) if is_integer else image


def _operand(values: Any, image: NDArray) -> Any:
    """A number as it is; an array in the image's type and on its device."""
    if np.isscalar(values) or not isinstance(image, NDArray):
        return values
    if isinstance(values, NDArray):
        return values.astype(image.dtype, copy=False).as_in_context(image.context)
    return ndarray.array(values, image.context, image.dtype)


def _mix_channels(image: NDArray, matrix: Any) -> NDArray:
    image = _floating(image)
    return ndarray.dot(image, _operand(matrix, image))


def _luma(image: NDArray) -> NDArray:
    return (image * _operand(_LUMA, image)).sum(axis=2, keepdims=True)


def _factor_near_one(spread: float) -> float:
    return 1.0 + generators.python.uniform(-spread, spread)


def _blend(image: NDArray, gray: NDArray, factor: float) -> NDArray:
    image *= factor
    image += gray * (1.0 - factor)
    return image


def color_normalize(src: NDArray, mean: Any, std: Any = None) -> NDArray:
    """`(src - mean) / std`, in place unless `src` holds integers. None leaves a step out."""
    src = _floating(src)
    if mean is not None:
        src -= _operand(mean, src)
    if std is not None:
        src /= _operand(std, src)
    return src


class Described:
    """Keeps an augmenter's settings, for `dumps`."""

    def __init__(self, **kwargs: Any) -> None:
        self._kwargs = {
            name: np.asarray(value).tolist() if isinstance(value, NDArray | np.ndarray) else value
            for name, value in kwargs.items()
        }

    def dumps(self) -> Any:
        """The name and settings as JSON; for a group, a list of its name and its members'."""
        return json.dumps(self._named(self._kwargs))

    def _named(self, details: Any) -> list[Any]:
        return [type(self).__name__.lower(), details]


class Augmenter(Described):
    """Base class. A subclass defines `__call__`, from an image to an image."""

    def __call__(self, src: NDArray) -> NDArray:
        raise NotImplementedError(f"{type(self).__name__} does not define __call__")


class _Group(Augmenter):
    def __init__(self, ts: list[Augmenter]) -> None:
        super().__init__()
        self.ts = ts

    def dumps(self) -> Any:
        return self._named([step.dumps() for step in self.ts])

    def __call__(self, src: NDArray) -> NDArray:
        for step in self.ts:
            src = step(src)
        return src


class SequentialAug(_Group):
    """The augmenters `ts`, in order."""


class RandomOrderAug(_Group):
    """The augmenters `ts`, shuffled at each call."""

    def __call__(self, src: NDArray) -> NDArray:
        order = list(self.ts)  # Another thread may be going through the old list.
        generators.python.shuffle(order)
        self.ts = order
        return super().__call__(src)


class _ToSize(Augmenter):
    def __init__(self, size: Any, interp: int = 2) -> None:
        super().__init__(size=size, interp=interp)
        self.size, self.interp = size, interp


class ResizeAug(_ToSize):
    """Resizes in proportion, so that the shorter side is `size`."""

    def __call__(self, src: NDArray) -> NDArray:
        return _geometry.resize_short(src, self.size, self.interp)


class ForceResizeAug(_ToSize):
    """Resizes to the (width, height) of `size`, whatever the proportions."""

    def __call__(self, src: NDArray) -> NDArray:
        return _geometry.resize_to(src, self.size, self.interp)


class RandomCropAug(_ToSize):
    """Crops a part of `size` from a random place, as `random_crop` does."""

    def __call__(self, src: NDArray) -> NDArray:
        return _geometry.random_crop(src, self.size, self.interp)[0]


class CenterCropAug(_ToSize):
    """Crops the middle part of `size`, as `center_crop` does."""

    def __call__(self, src: NDArray) -> NDArray:
        return _geometry.center_crop(src, self.size, self.interp)[0]


class RandomSizedCropAug(Augmenter):
    """Resizes a random region to `size`, as `random_size_crop` does."""

    def __init__(
        self, size: Size, area: Any, ratio: Sequence[float], interp: int = 2, **kwargs: Any
    ) -> None:
        area = _geometry.area_setting(area, kwargs)
        super().__init__(size=size, area=area, ratio=ratio, interp=interp)
        self.size, self.area, self.ratio, self.interp = size, area, ratio, interp

    def __call__(self, src: NDArray) -> NDArray:
        return _geometry.random_size_crop(src, self.size, self.area, self.ratio, self.interp)[0]


class BrightnessJitterAug(Augmenter):
    """Scales the pixels by a factor within `brightness` of 1."""

    def __init__(self, brightness: float) -> None:
        super().__init__(brightness=brightness)
        self.brightness = brightness

    def __call__(self, src: NDArray) -> NDArray:
        src = _floating(src)
        src *= _factor_near_one(self.brightness)
        return src


class ContrastJitterAug(Augmenter):
    """Scales the distance from the image's mean gray by a factor within `contrast` of 1."""

    def __init__(self, contrast: float) -> None:
        super().__init__(contrast=contrast)
        self.contrast = contrast

    def __call__(self, src: NDArray) -> NDArray:
        src = _floating(src)
        return _blend(src, _luma(src).mean(), _factor_near_one(self.contrast))


class SaturationJitterAug(Augmenter):
    """Scales each pixel's distance from its own gray by a factor within `saturation` of 1."""

    def __init__(self, saturation: float) -> None:
        super().__init__(saturation=saturation)
        self.saturation = saturation

    def __call__(self, src: NDArray) -> NDArray:
        src = _floating(src)
        return _blend(src, _luma(src), _factor_near_one(self.saturation))


class HueJitterAug(Augmenter):
    """Turns the colors in YIQ space, by up to `hue` half turns either way."""

    def __init__(self, hue: float) -> None:
        super().__init__(hue=hue)
        self.hue = hue

    def __call__(self, src: NDArray) -> NDArray:
        angle = math.pi * generators.python.uniform(-self.hue, self.hue)
        turn = np.eye(3)
        turn[1:, 1:] = [[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]]
        return _mix_channels(src, (_YIQ_TO_RGB @ turn @ _RGB_TO_YIQ).T)


class ColorJitterAug(RandomOrderAug):
    """The jitters of brightness, contrast and saturation, in a random order."""

    def __init__(self, brightness: float, contrast: float, saturation: float) -> None:
        kinds = BrightnessJitterAug, ContrastJitterAug, SaturationJitterAug
        spreads = zip(kinds, (brightness, contrast, saturation), strict=True)
        super().__init__([kind(spread) for kind, spread in spreads if spread > 0])


class LightingAug(Augmenter):
    """Adds one color: the columns of `eigvec` times `eigval` times noise of size `alphastd`."""

    def __init__(self, alphastd: float, eigval: Any, eigvec: Any) -> None:
        super().__init__(alphastd=alphastd, eigval=eigval, eigvec=eigvec)
        self.alphastd, self.eigval, self.eigvec = alphastd, eigval, eigvec

    def __call__(self, src: NDArray) -> NDArray:
        weights = generators.numpy.normal(0, self.alphastd, 3) * np.asarray(self.eigval)
        src = _floating(src)
        src += _operand(np.asarray(self.eigvec) @ weights, src)
        return src


class ColorNormalizeAug(Augmenter):
    """Subtracts `mean` and divides by `std`, as `color_normalize` does."""

    def __init__(self, mean: Any, std: Any) -> None:
        super().__init__(mean=mean, std=std)
        self.mean, self.std = (
            values if values is None or np.isscalar(values) else ndarray.array(values)
            for values in (mean, std)
        )

    def __call__(self, src: NDArray) -> NDArray:
        return color_normalize(src, self.mean, self.std)


class _Sometimes(Augmenter):
    def __init__(self, p: float) -> None:
        super().__init__(p=p)
        self.p = p


class RandomGrayAug(_Sometimes):
    """With probability `p`, makes all three channels gray."""

    def __call__(self, src: NDArray) -> NDArray:
        return _mix_channels(src, _GRAY_FROM_RGB) if generators.python.random() < self.p else src


class HorizontalFlipAug(_Sometimes):
    """With probability `p`, swaps left and right."""

    def __call__(self, src: NDArray) -> NDArray:
        return ndarray.flip(src, axis=1) if generators.python.random() < self.p else src


class CastAug(Augmenter):
    """Converts to the dtype `typ`."""

    def __init__(self, typ: Any = "float32") -> None:
        super().__init__(type=typ)
        self.typ = typ

    def __call__(self, src: NDArray) -> NDArray:
        return src.astype(self.typ)


def channel_values(name: str, values: Any, imagenet: Sequence[float]) -> Any:
    """None, or an array with one value or three. True stands for ImageNet's."""
    if values is None or values is False:
        return None
    values = np.asarray(imagenet if values is True else values)
    if values.shape[:1] not in ((1,), (3,)):
        raise AssertionError(f"{name} needs 1 or 3 values, but has the shape {values.shape}")
    return values


def color_steps(
    jitters: tuple[float, float, float],
    hue: float,
    pca_noise: float,
    rand_gray: float,
    mean: Any,
    std: Any,
) -> list[Augmenter]:
    """The end of both standard pipelines: float32, the color changes asked for, normalization."""
    steps: list[Augmenter] = [CastAug()]
    if any(jitters):
        steps.append(ColorJitterAug(*jitters))
    if hue:
        steps.append(HueJitterAug(hue))
    if pca_noise > 0:
        steps.append(LightingAug(pca_noise, _IMAGENET_EIGENVALUES, _IMAGENET_EIGENVECTORS))
    if rand_gray > 0:
        steps.append(RandomGrayAug(rand_gray))
    mean = channel_values("mean", mean, IMAGENET_MEAN)
    std = channel_values("std", std, IMAGENET_STD)
    if mean is not None or std is not None:
        steps.append(ColorNormalizeAug(mean, std))
    return steps


def CreateAugmenter(
    data_shape: Sequence[int],
    resize: int = 0,
    rand_crop: bool = False,
    rand_resize: bool = False,
    rand_mirror: bool = False,
    mean: Any = None,
    std: Any = None,
    brightness: float = 0,
    contrast: float = 0,
    saturation: float = 0,
    hue: float = 0,
    pca_noise: float = 0,
    rand_gray: float = 0,
    inter_method: int = 2,
) -> list[Augmenter]:
    """The standard steps towards float32 images of `data_shape`, (channels, height, width).

    They `resize` the shorter side, crop, mirror, change the colors and normalize. The crop is
    central, or anywhere with `rand_crop`, or also of any size with `rand_resize`. `mean` and `std`
    may be True, for ImageNet's.
    """
    size = data_shape[2], data_shape[1]
    steps: list[Augmenter] = [ResizeAug(resize, inter_method)] if resize > 0 else []
    if not rand_resize:
        steps.append((RandomCropAug if rand_crop else CenterCropAug)(size, inter_method))
    elif rand_crop:
        steps.append(RandomSizedCropAug(size, 0.08, (3 / 4, 4 / 3), inter_method))
    else:
        raise AssertionError("rand_resize needs rand_crop")
    if rand_mirror:
        steps.append(HorizontalFlipAug(0.5))
    jitters = brightness, contrast, saturation
    return steps + color_steps(jitters, hue, pca_noise, rand_gray, mean, std)
