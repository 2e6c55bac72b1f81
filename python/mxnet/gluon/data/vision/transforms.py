"""Blocks that prepare images, for `Dataset.transform_first`.

An image is (height, width, channels), but (channels, height, width) from `ToTensor` on, and for the
rotations. A size is (width, height) or one number for both. `interpolation` is as in `imresize`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from types import ModuleType
from typing import Any

from .... import image
from ...._generators import generators
from ....base import numeric_types
from ...block import Block, HybridBlock
from ...nn import HybridSequential, Sequential

__all__ = [
    "Cast",
    "CenterCrop",
    "Compose",
    "CropResize",
    "Normalize",
    "RandomApply",
    "RandomBrightness",
    "RandomColorJitter",
    "RandomContrast",
    "RandomFlipLeftRight",
    "RandomFlipTopBottom",
    "RandomHue",
    "RandomLighting",
    "RandomResizedCrop",
    "RandomRotation",
    "RandomSaturation",
    "Resize",
    "Rotate",
    "ToTensor",
]


class Compose(Sequential):
    """The `transforms`, one after another. Neighbouring hybrid ones are compiled together."""

    def __init__(self, transforms: Iterable[Any]) -> None:
        super().__init__()
        for hybrid, members in groupby(transforms, lambda step: isinstance(step, HybridBlock)):
            steps = list(members)
            if hybrid and len(steps) > 1:
                graph = HybridSequential()
                graph.add(*steps)
                graph.hybridize()
                steps = [graph]
            self.add(*steps)


class Cast(HybridBlock):
    """Convert to `dtype`."""

    def __init__(self, dtype: Any = "float32") -> None:
        super().__init__()
        self._dtype = dtype

    def hybrid_forward(self, F: ModuleType, x: Any) -> Any:
        return F.cast(x, dtype=self._dtype)


class ToTensor(HybridBlock):
    """From (height, width, channels) in 0 to 255, to float32 (channels, height, width) in 0 to 1.

    A leading batch axis is kept.
    """

    def __init__(self) -> None:
        super().__init__()

    def hybrid_forward(self, F: ModuleType, x: Any) -> Any:
        return F.image.to_tensor(x)


class Normalize(HybridBlock):
    """`(x - mean) / std` after `ToTensor`. Each is a number, or has one for each channel."""

    def __init__(self, mean: Any = 0.0, std: Any = 1.0) -> None:
        super().__init__()
        self._mean, self._std = mean, std

    def hybrid_forward(self, F: ModuleType, x: Any) -> Any:
        return F.image.normalize(x, self._mean, self._std)


class Rotate(Block):
    """Turn a float32 image anticlockwise, as `mx.image.imrotate` does."""

    def __init__(
        self, rotation_degrees: Any, zoom_in: bool = False, zoom_out: bool = False
    ) -> None:
        super().__init__()
        self._args = rotation_degrees, zoom_in, zoom_out

    def forward(self, x: Any) -> Any:
        return image.imrotate(x, *self._args)


class RandomRotation(Block):
    """With probability `rotate_with_proba`, `Rotate` by an angle between the `angle_limits`."""

    def __init__(
        self,
        angle_limits: Sequence[float],
        zoom_in: bool = False,
        zoom_out: bool = False,
        rotate_with_proba: float = 1.0,
    ) -> None:
        super().__init__()
        if len(angle_limits) != 2 or angle_limits[0] >= angle_limits[1]:
            raise ValueError(f"angle_limits={angle_limits} is not an angle and a greater one")
        if not 0 <= rotate_with_proba <= 1:
            raise ValueError(f"rotate_with_proba={rotate_with_proba} is not between 0 and 1")
        self._args = angle_limits, zoom_in, zoom_out
        self._rotate_with_proba = rotate_with_proba

    def forward(self, x: Any) -> Any:
        if generators.numpy.random() < self._rotate_with_proba:
            return image.random_rotate(x, *self._args)
        return x


def _width_and_height(size: Any) -> Any:
    return (size, size) if isinstance(size, numeric_types) else size


class RandomResizedCrop(Block):
    """A random region, resized to `size`.

    `scale` is the range of its share of the image, and `ratio` that of its width over its height.
    """

    def __init__(
        self,
        size: Any,
        scale: Any = (0.08, 1.0),
        ratio: Sequence[float] = (3 / 4, 4 / 3),
        interpolation: int = 1,
    ) -> None:
        super().__init__()
        self._args = _width_and_height(size), scale, ratio, interpolation

    def forward(self, x: Any) -> Any:
        return image.random_size_crop(x, *self._args)[0]


class CropResize(HybridBlock):
    """The region whose top left corner is (`x`, `y`), resized if there is a `size`.

    `interpolation` is bilinear by default.
    """

    def __init__(
        self,
        x: int,
        y: int,
        width: int,
        height: int,
        size: Any = None,
        interpolation: int | None = None,
    ) -> None:
        super().__init__()
        self._region, self._size = (x, y, width, height), size
        self._interpolation = 1 if interpolation is None else interpolation

    def hybrid_forward(self, F: ModuleType, x: Any) -> Any:
        part = F.image.crop(x, *self._region)
        return F.image.resize(part, self._size, False, self._interpolation) if self._size else part


class CenterCrop(Block):
    """The middle part of `size`. From a smaller image, a smaller part is enlarged to it."""

    def __init__(self, size: Any, interpolation: int = 1) -> None:
        super().__init__()
        self._args = _width_and_height(size), interpolation

    def forward(self, x: Any) -> Any:
        return image.center_crop(x, *self._args)[0]


class Resize(HybridBlock):
    """Resize an image or a batch. With `keep_ratio`, a single number is the shorter side."""

    def __init__(self, size: Any, keep_ratio: bool = False, interpolation: int = 1) -> None:
        super().__init__()
        self._size, self._keep, self._interpolation = size, keep_ratio, interpolation

    def hybrid_forward(self, F: ModuleType, x: Any) -> Any:
        return F.image.resize(x, self._size, self._keep, self._interpolation)


class _ImageOperator(HybridBlock):
    """A call of an operator of `nd.image`, with the image and then `args`."""

    def __init__(self, operator: str, *args: float) -> None:
        super().__init__()
        self._operator, self._args = operator, args

    def hybrid_forward(self, F: ModuleType, x: Any) -> Any:
        return getattr(F.image, self._operator)(x, *self._args)


def _around_one(spread: float) -> tuple[float, float]:
    return max(0, 1 - spread), 1 + spread


class RandomFlipLeftRight(_ImageOperator):
    """Swap left and right half of the time."""

    def __init__(self) -> None:
        super().__init__("random_flip_left_right")


class RandomFlipTopBottom(_ImageOperator):
    """Swap top and bottom half of the time."""

    def __init__(self) -> None:
        super().__init__("random_flip_top_bottom")


class RandomBrightness(_ImageOperator):
    """Scale the brightness by a factor within `brightness` of 1."""

    def __init__(self, brightness: float) -> None:
        super().__init__("random_brightness", *_around_one(brightness))


class RandomContrast(_ImageOperator):
    """Scale the contrast by a factor within `contrast` of 1."""

    def __init__(self, contrast: float) -> None:
        super().__init__("random_contrast", *_around_one(contrast))


class RandomSaturation(_ImageOperator):
    """Scale the saturation by a factor within `saturation` of 1."""

    def __init__(self, saturation: float) -> None:
        super().__init__("random_saturation", *_around_one(saturation))


class RandomHue(_ImageOperator):
    """Turn the hue by up to `hue` of the color circle, either way."""

    def __init__(self, hue: float) -> None:
        super().__init__("random_hue", *_around_one(hue))


class RandomColorJitter(_ImageOperator):
    """The random changes of brightness, contrast, saturation and hue, in one step."""

    def __init__(
        self, brightness: float = 0, contrast: float = 0, saturation: float = 0, hue: float = 0
    ) -> None:
        super().__init__("random_color_jitter", brightness, contrast, saturation, hue)


class RandomLighting(_ImageOperator):
    """Add noise of size `alpha` along the principal components of ImageNet's colors."""

    def __init__(self, alpha: float) -> None:
        super().__init__("random_lighting", alpha)


class RandomApply(Sequential):
    """`transforms`, which is one transform or a list of them, with probability `p`."""

    def __init__(self, transforms: Any, p: float = 0.5) -> None:
        super().__init__()
        is_list = isinstance(transforms, list | tuple)
        self.transforms: Callable[[Any], Any] = Compose(transforms) if is_list else transforms
        self.p = p

    def forward(self, x: Any) -> Any:
        return self.transforms(x) if generators.python.random() < self.p else x
