"""Crops and rotations.

Random choices are drawn in MXNet's order, so a seed for `random` or NumPy gives the same ones.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from .. import ndarray
from .._generators import generators
from ..ndarray import NDArray
from ._pixels import imresize

Size = Sequence[int]
Region = tuple[int, int, int, int]

_BILINEAR, _BICUBIC, _AREA, _LANCZOS, _BY_DIRECTION, _AT_RANDOM = 1, 2, 3, 4, 9, 10
_CROP_ATTEMPTS = 10


def _get_interp_method(interp: int, sizes: Sequence[int] = ()) -> int:
    """The method for `imresize` that `interp` stands for.

    10 is one at random. 9 is bicubic to enlarge, area to shrink and otherwise bilinear, judged by
    `sizes`: the old height and width, then the new.
    """
    if interp == _AT_RANDOM:
        return generators.python.randint(0, _LANCZOS)
    if interp == _BY_DIRECTION:
        if not sizes:
            return _BICUBIC
        old_height, old_width, height, width = sizes
        if height > old_height and width > old_width:
            return _BICUBIC
        return _AREA if height < old_height and width < old_width else _BILINEAR
    if interp not in range(_LANCZOS + 1):
        raise ValueError(f"interp={interp!r} is not 0, 1, 2, 3, 4, 9 or 10")
    return interp


def size_of(image: NDArray) -> tuple[int, int]:
    if image.ndim != 3:
        raise ValueError(f"an image has the shape (height, width, channels), not {image.shape}")
    return image.shape[1], image.shape[0]


def resize_to(image: NDArray, size: Size, interp: int) -> NDArray:
    width, height = size
    method = _get_interp_method(interp, (*image.shape[:2], height, width))
    return imresize(image, width, height, interp=method)


def scale_down(src_size: Size, size: Size) -> tuple[int, int]:
    """`size`, shrunk in proportion until it fits in `src_size`."""
    width: float = size[0]
    height: float = size[1]
    if height > src_size[1]:
        width, height = width * src_size[1] / height, src_size[1]
    if width > src_size[0]:
        width, height = src_size[0], height * src_size[0] / width
    return int(width), int(height)


def resize_short(src: NDArray, size: int, interp: int = 2) -> NDArray:
    """The image, resized in proportion so that its shorter side is `size`."""
    width, height = size_of(src)
    shorter = min(width, height)
    return resize_to(src, (width * size // shorter, height * size // shorter), interp)


def fixed_crop(
    src: NDArray, x0: int, y0: int, w: int, h: int, size: Size | None = None, interp: int = 2
) -> NDArray:
    """A region of the image, resized to `size` if one is given."""
    part = src[y0 : y0 + h, x0 : x0 + w]
    if not part.size:
        raise ValueError(f"the region {(x0, y0, w, h)} holds nothing of the shape {src.shape}")
    return part if size is None or tuple(size) == (w, h) else resize_to(part, size, interp)


def _crop_anywhere(src: NDArray, extent: Size, size: Size, interp: int) -> tuple[NDArray, Region]:
    (width, height), (w, h) = size_of(src), extent
    region = generators.python.randint(0, width - w), generators.python.randint(0, height - h), w, h
    return fixed_crop(src, *region, size, interp), region


def random_crop(src: NDArray, size: Size, interp: int = 2) -> tuple[NDArray, Region]:
    """A part of `size` from a random place, and its region. One that had to shrink is enlarged."""
    return _crop_anywhere(src, scale_down(size_of(src), size), size, interp)


def center_crop(src: NDArray, size: Size, interp: int = 2) -> tuple[NDArray, Region]:
    """Like `random_crop`, but from the middle."""
    width, height = size_of(src)
    w, h = scale_down((width, height), size)
    region = (width - w) // 2, (height - h) // 2, w, h
    return fixed_crop(src, *region, size, interp), region


def area_setting(area: Any, older_names: dict[str, Any]) -> Any:
    """`area`, or the value given under its former name."""
    if unknown := older_names.keys() - {"min_area"}:
        raise AssertionError(f"a crop has no settings named {sorted(unknown)}")
    if older_names:
        warnings.warn("min_area is now called area", DeprecationWarning, stacklevel=3)
    return older_names.get("min_area", area)


def random_size_crop(
    src: NDArray, size: Size, area: Any, ratio: Sequence[float], interp: int = 2, **kwargs: Any
) -> tuple[NDArray, Region]:
    """A random region resized to `size`, and that region; `center_crop` if ten tries do not fit.

    `area` is the range of its share of the image, or the least share. `ratio` is the range of its
    width over its height.
    """
    area = area_setting(area, kwargs)
    least, most = (float(area), 1.0) if isinstance(area, Real) else area
    width, height = size_of(src)
    for _ in range(_CROP_ATTEMPTS):
        pixels = generators.python.uniform(least, most) * (width * height)
        aspect = math.exp(generators.python.uniform(math.log(ratio[0]), math.log(ratio[1])))
        w, h = round(math.sqrt(pixels * aspect)), round(math.sqrt(pixels / aspect))
        if 0 < w <= width and 0 < h <= height:
            return _crop_anywhere(src, (w, h), size, interp)
    return center_crop(src, size, interp)


def imrotate(
    src: NDArray, rotation_degrees: Any, zoom_in: bool = False, zoom_out: bool = False
) -> NDArray:
    """A float32 (channels, height, width) image, or a batch, turned anticlockwise.

    A batch may have an array with an angle for each image. `zoom_in` enlarges the picture until no
    corner is empty; `zoom_out` shrinks it until none is cut off.
    """
    if zoom_in and zoom_out:
        raise ValueError("zoom_in and zoom_out exclude each other")
    if src.dtype != np.float32:
        raise TypeError(f"only float32 images can be rotated, not {np.dtype(src.dtype)}")
    if src.ndim not in (3, 4):
        raise ValueError(f"the shape {src.shape} is not (channels, height, width) or a batch of it")
    if src.ndim == 3:
        if not isinstance(rotation_degrees, Real):
            raise TypeError("the angle of a single image must be a number")
        return imrotate(ndarray.expand_dims(src, 0), rotation_degrees, zoom_in, zoom_out)[0]
    count, _, height, width = src.shape
    angles = np.radians(np.asarray(rotation_degrees, np.float64))
    if angles.shape not in ((), (count,)):
        raise ValueError(f"{count} images need as many angles, not the shape {angles.shape}")
    cos, sin = (np.broadcast_to(part, count) for part in (np.cos(angles), np.sin(angles)))
    if zoom_in or zoom_out:
        spread = abs(cos) + abs(sin) * max(width / height, height / width)
        cos, sin = (cos * spread, sin * spread) if zoom_out else (cos / spread, sin / spread)
    # Each axis of the sampler runs from -1 to 1 between the centres of its outermost pixels.
    stretch, none = max(width - 1, 1) / max(height - 1, 1), np.zeros(count)
    affine = np.stack([cos, -sin / stretch, none, sin * stretch, cos, none], axis=1)
    grid = ndarray.GridGenerator(
        ndarray.array(affine, src.context), transform_type="affine", target_shape=(height, width)
    )
    return ndarray.BilinearSampler(src, grid)


def random_rotate(
    src: NDArray, angle_limits: Sequence[float], zoom_in: bool = False, zoom_out: bool = False
) -> NDArray:
    """`imrotate`, with an angle for each image drawn between the two `angle_limits`."""
    least, most = angle_limits
    angles = generators.numpy.uniform(least, most, size=len(src) if src.ndim == 4 else None)
    return imrotate(src, angles, zoom_in, zoom_out)
