"""MobileNet (Howard and others) and MobileNetV2 (Sandler and others)."""

from __future__ import annotations

from collections.abc import Callable
from types import ModuleType
from typing import Any

from ....base import FilePath
from ... import nn
from ...block import HybridBlock
from ...parameter import _Contexts
from ._parts import HOST, Classifier, Pretrained, chain, conv, relu, variant, with_weights

__all__ = [
    "MobileNet",
    "MobileNetV2",
    "get_mobilenet",
    "get_mobilenet_v2",
    "mobilenet0_25",
    "mobilenet0_5",
    "mobilenet0_75",
    "mobilenet1_0",
    "mobilenet_v2_0_25",
    "mobilenet_v2_0_5",
    "mobilenet_v2_0_75",
    "mobilenet_v2_1_0",
]

# For each stage: channels, units, and the stride of the first unit.
_STAGES = [(64, 1, 1), (128, 2, 2), (256, 2, 2), (512, 6, 2), (1024, 2, 2)]
_STAGES_V2 = [(16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]


class RELU6(HybridBlock):
    """Clips to the range from 0 to 6."""

    def hybrid_forward(self, F: ModuleType, x: Any) -> Any:
        return F.clip(x, 0, 6, name="relu6")


def _activated(
    convolution: HybridBlock, activation: Callable[[], HybridBlock]
) -> list[HybridBlock]:
    return [convolution, nn.BatchNorm(), activation()]


def _depthwise(channels: int, stride: int) -> HybridBlock:
    return conv(3, channels, stride, groups=channels)


class LinearBottleneck(HybridBlock):
    """Widens `t` times, filters each channel and narrows; adds its input if the shape is kept."""

    def __init__(self, in_channels: int, channels: int, t: int, stride: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.use_shortcut = (stride, in_channels) == (1, channels)
        wide = t * in_channels
        with self.name_scope():
            self.out = nn.HybridSequential()
            self.out.add(*_activated(conv(1, wide), RELU6))
            self.out.add(*_activated(_depthwise(wide, stride), RELU6))
            self.out.add(conv(1, channels), nn.BatchNorm())

    def hybrid_forward(self, F: ModuleType, x: Any) -> Any:
        return F.elemwise_add(self.out(x), x) if self.use_shortcut else self.out(x)


class MobileNet(Classifier):
    """Thirteen depthwise separable convolutions, whose channels `multiplier` scales."""

    def __init__(self, multiplier: float = 1.0, classes: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            channels = int(32 * multiplier)
            self.features = chain(*_activated(conv(3, channels, 2), relu))
            for width, units, first_stride in _STAGES:
                for stride in [first_stride] + [1] * (units - 1):
                    self.features.add(*_activated(_depthwise(channels, stride), relu))
                    channels = int(width * multiplier)
                    self.features.add(*_activated(conv(1, channels), relu))
            self.features.add(nn.GlobalAvgPool2D(), nn.Flatten())
            self.output = nn.Dense(classes)


class MobileNetV2(Classifier):
    """Seventeen `LinearBottleneck` units, whose channels `multiplier` scales."""

    def __init__(self, multiplier: float = 1.0, classes: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = nn.HybridSequential(prefix="features_")
            self.output = output = nn.HybridSequential(prefix="output_")
        with self.features.name_scope():
            channels, widening = int(32 * multiplier), 1
            self.features.add(*_activated(conv(3, channels, 2), RELU6))
            for width, units, first_stride in _STAGES_V2:
                for stride in [first_stride] + [1] * (units - 1):
                    before, channels = channels, int(width * multiplier)
                    self.features.add(LinearBottleneck(before, channels, widening, stride))
                    widening = 6
            self.features.add(*_activated(conv(1, int(1280 * max(multiplier, 1))), RELU6))
            self.features.add(nn.GlobalAvgPool2D())
        with output.name_scope():
            output.add(conv(1, classes, prefix="pred_"), nn.Flatten())


def get_mobilenet(
    multiplier: float,
    pretrained: Pretrained = False,
    ctx: _Contexts = HOST,
    root: FilePath | None = None,
    **kwargs: Any,
) -> MobileNet:
    """`MobileNet(multiplier, **kwargs)`. `get_model` describes the other arguments."""
    name = f"mobilenet{float(multiplier)}"
    return with_weights(MobileNet(multiplier, **kwargs), name, pretrained, ctx, root)


def get_mobilenet_v2(
    multiplier: float,
    pretrained: Pretrained = False,
    ctx: _Contexts = HOST,
    root: FilePath | None = None,
    **kwargs: Any,
) -> MobileNetV2:
    """`MobileNetV2(multiplier, **kwargs)`. `get_model` describes the other arguments."""
    name = f"mobilenetv2_{float(multiplier)}"
    return with_weights(MobileNetV2(multiplier, **kwargs), name, pretrained, ctx, root)


mobilenet0_25 = variant("mobilenet0_25", get_mobilenet, 0.25)
mobilenet0_5 = variant("mobilenet0_5", get_mobilenet, 0.5)
mobilenet0_75 = variant("mobilenet0_75", get_mobilenet, 0.75)
mobilenet1_0 = variant("mobilenet1_0", get_mobilenet, 1.0)
mobilenet_v2_0_25 = variant("mobilenet_v2_0_25", get_mobilenet_v2, 0.25)
mobilenet_v2_0_5 = variant("mobilenet_v2_0_5", get_mobilenet_v2, 0.5)
mobilenet_v2_0_75 = variant("mobilenet_v2_0_75", get_mobilenet_v2, 0.75)
mobilenet_v2_1_0 = variant("mobilenet_v2_1_0", get_mobilenet_v2, 1.0)
