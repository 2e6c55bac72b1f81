"""ResNets of version 1b, which are those of torchvision and timm, under GluonCV's names.

Unlike version 1, a bottleneck strides in its 3x3 convolution, and no convolution has a bias.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

from ....base import FilePath
from ... import nn
from ...block import HybridBlock
from ...parameter import _Contexts
from ._parts import HOST, Pretrained, conv, relu, variant, with_weights
from .resnet import resnet_spec

__all__ = [
    "BasicBlockV1b",
    "BottleneckV1b",
    "ResNetV1b",
    "get_resnet_v1b",
    "resnet18_v1b",
    "resnet34_v1b",
    "resnet50_v1b",
    "resnet101_v1b",
    "resnet152_v1b",
]

_Norm = Callable[..., HybridBlock]


class _UnitV1b(HybridBlock):
    """Layers `conv1`, `bn1`, `relu1`, `conv2` and so on. The shortcut joins before the last."""

    expansion: int  # The output has this many channels for each of `planes`.

    def __init__(
        self,
        planes: int,
        strides: int = 1,
        *,
        downsample: HybridBlock | None = None,
        norm_layer: _Norm = nn.BatchNorm,
        last_gamma: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        steps = self._convolutions(planes, strides)
        self._depth = len(steps)
        for number, (size, channels, stride) in enumerate(steps, 1):
            start = {"gamma_initializer": "zeros"} if last_gamma and number == len(steps) else {}
            setattr(self, f"conv{number}", conv(size, channels, stride))
            setattr(self, f"bn{number}", norm_layer(in_channels=channels, **start))
            setattr(self, f"relu{number}", relu())
        self.downsample = downsample

    def _convolutions(self, planes: int, strides: int) -> list[tuple[int, int, int]]:
        """The size, channels and stride of each."""
        raise NotImplementedError

    def hybrid_forward(self, F: ModuleType, x: Any) -> Any:
        y = x
        for number in range(1, self._depth + 1):
            y = getattr(self, f"bn{number}")(getattr(self, f"conv{number}")(y))
            if number == self._depth:
                y = y + (x if self.downsample is None else self.downsample(x))
            y = getattr(self, f"relu{number}")(y)
        return y


class BasicBlockV1b(_UnitV1b):
    """Two 3x3 convolutions of `planes` channels, and a shortcut through `downsample` if given."""

    expansion = 1

    def _convolutions(self, planes: int, strides: int) -> list[tuple[int, int, int]]:
        return [(3, planes, strides), (3, planes, 1)]


class BottleneckV1b(_UnitV1b):
    """A 3x3 convolution of `planes` channels between two 1x1 ones, and a shortcut."""

    expansion = 4

    def _convolutions(self, planes: int, strides: int) -> list[tuple[int, int, int]]:
        return [(1, planes, 1), (3, planes, strides), (1, planes * self.expansion, 1)]


class ResNetV1b(HybridBlock):
    """A stem, four stages `layer1` to `layer4` of `layers[i]` units each, and the dense `fc`.

    `norm_layer(**norm_kwargs)` makes each normalization, and `use_global_stats` freezes their
    statistics. `last_gamma` starts each unit's last scale at 0, so that only its shortcut counts.
    """

    def __init__(
        self,
        block: type[_UnitV1b],
        layers: Sequence[int],
        classes: int = 1000,
        *,
        norm_layer: _Norm = nn.BatchNorm,
        norm_kwargs: dict[str, Any] | None = None,
        last_gamma: bool = False,
        use_global_stats: bool = False,
        name_prefix: str = "",
        **kwargs: Any,
    ) -> None:
        super().__init__(**{"prefix": name_prefix, **kwargs})
        if len(layers) != 4 or min(layers) < 1:
            raise ValueError(f"layers={layers} must be four positive numbers")
        frozen = {"use_global_stats": True} if use_global_stats else {}
        norm = functools.partial(norm_layer, **{**(norm_kwargs or {}), **frozen})
        unit = functools.partial(block, norm_layer=norm, last_gamma=last_gamma)
        with self.name_scope():
            channels = 64
            self.conv1, self.bn1 = conv(7, channels, 2), norm(in_channels=channels)
            self.relu, self.maxpool = relu(), nn.MaxPool2D(3, 2, 1)
            for number, depth in enumerate(layers, 1):
                planes, stride = 32 << number, min(number, 2)
                before, channels, shortcut = channels, planes * block.expansion, None
                if before != channels:
                    shortcut = nn.HybridSequential(prefix=f"down{number}_")
                    with shortcut.name_scope():
                        shortcut.add(conv(1, channels, stride), norm(in_channels=channels))
                stage = nn.HybridSequential(prefix=f"layers{number}_")
                with stage.name_scope():
                    stage.add(unit(planes, stride, downsample=shortcut))
                    stage.add(*(unit(planes) for _ in range(depth - 1)))
                setattr(self, f"layer{number}", stage)
            self.avgpool, self.flat = nn.GlobalAvgPool2D(), nn.Flatten()
            self.fc = nn.Dense(classes, in_units=channels)
        self._timm_architecture: str | None = None

    def hybrid_forward(self, F: ModuleType, x: Any) -> Any:
        x = self.maxpool(self.relu(self.bn1(self.conv1(x))))
        for number in range(1, 5):
            x = getattr(self, f"layer{number}")(x)
        return self.fc(self.flat(self.avgpool(x)))


def get_resnet_v1b(
    num_layers: int,
    pretrained: Pretrained = False,
    ctx: _Contexts = HOST,
    root: FilePath | None = None,
    **kwargs: Any,
) -> ResNetV1b:
    """The `ResNetV1b` of a published depth. `get_model` describes the other arguments."""
    if num_layers not in resnet_spec:
        raise ValueError(f"num_layers={num_layers} is not one of {list(resnet_spec)}")
    kind, depths, _ = resnet_spec[num_layers]
    unit = BasicBlockV1b if kind == "basic_block" else BottleneckV1b
    net = ResNetV1b(unit, depths, **{"name_prefix": "resnetv1b_", **kwargs})
    net._timm_architecture = f"resnet{num_layers}"
    return with_weights(net, f"resnet{num_layers}_v1b", pretrained, ctx, root)


resnet18_v1b = variant("resnet18_v1b", get_resnet_v1b, 18)
resnet34_v1b = variant("resnet34_v1b", get_resnet_v1b, 34)
resnet50_v1b = variant("resnet50_v1b", get_resnet_v1b, 50)
resnet101_v1b = variant("resnet101_v1b", get_resnet_v1b, 101)
resnet152_v1b = variant("resnet152_v1b", get_resnet_v1b, 152)
