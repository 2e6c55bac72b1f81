"""Residual networks (He, Zhang, Ren and Sun): version 1, and version 2 with pre-activation.

Published weights fix the attribute names, the order in which layers are made, and which
convolutions have a bias.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

from ....context import cpu
from ... import nn
from ...block import HybridBlock
from ...parameter import _Contexts
from ...utils import _Path

__all__ = [
    "BasicBlockV1",
    "BasicBlockV2",
    "BottleneckV1",
    "BottleneckV2",
    "ResNetV1",
    "ResNetV2",
    "get_resnet",
    "resnet18_v1",
    "resnet18_v2",
    "resnet34_v1",
    "resnet34_v2",
    "resnet50_v1",
    "resnet50_v2",
    "resnet101_v1",
    "resnet101_v2",
    "resnet152_v1",
    "resnet152_v2",
]


def _conv(size: int, channels: int, stride: int = 1, in_channels: int = 0) -> nn.Conv2D:
    """A square convolution without bias, padded so that only the stride shrinks the image."""
    return nn.Conv2D(channels, size, stride, size // 2, use_bias=False, in_channels=in_channels)


def _conv3x3(channels: int, stride: int, in_channels: int) -> nn.Conv2D:
    return _conv(3, channels, stride, in_channels)


def _chain(*blocks: HybridBlock) -> nn.HybridSequential:
    chain = nn.HybridSequential(prefix="")
    chain.add(*blocks)
    return chain


def _norm_relu() -> tuple[HybridBlock, HybridBlock]:
    return nn.BatchNorm(), nn.Activation("relu")


class _Unit(HybridBlock):
    """A residual unit. With `downsample`, its shortcut is a 1x1 convolution of the same stride."""

    def __init__(
        self,
        channels: int,
        stride: int,
        downsample: bool = False,
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._make_branch(channels, stride, in_channels)
        self.downsample = self._make_shortcut(channels, stride, in_channels) if downsample else None

    def _make_branch(self, channels: int, stride: int, in_channels: int) -> None:
        raise NotImplementedError

    def _make_shortcut(self, channels: int, stride: int, in_channels: int) -> HybridBlock:
        return _conv(1, channels, stride, in_channels)


class _UnitV1(_Unit):
    body: nn.HybridSequential

    def _make_shortcut(self, channels: int, stride: int, in_channels: int) -> HybridBlock:
        return _chain(super()._make_shortcut(channels, stride, in_channels), nn.BatchNorm())

    def _branch_and_shortcut(self, x: Any) -> tuple[Any, Any]:
        return self.body(x), x if self.downsample is None else self.downsample(x)


class BasicBlockV1(_UnitV1):
    """Two 3x3 convolutions and a shortcut, as in ResNet-18 and ResNet-34."""

    def _make_branch(self, channels: int, stride: int, in_channels: int) -> None:
        self.body = _chain(
            _conv(3, channels, stride, in_channels),
            *_norm_relu(),
            _conv(3, channels, in_channels=channels),
            nn.BatchNorm(),
        )

    def hybrid_forward(self, F: ModuleType, x: Any) -> Any:
        branch, shortcut = self._branch_and_shortcut(x)
        # The order of a sum's operands is the order of the nodes in an exported graph.
        return F.Activation(shortcut + branch, act_type="relu")


class BottleneckV1(_UnitV1):
    """A 3x3 convolution between two 1x1 ones and a shortcut, as in ResNet-50 and deeper."""

    def _make_branch(self, channels: int, stride: int, in_channels: int) -> None:
        narrow = channels // 4
        self.body = _chain(
            nn.Conv2D(narrow, 1, stride),
            *_norm_relu(),
            _conv(3, narrow, in_channels=narrow),
            *_norm_relu(),
            nn.Conv2D(channels, 1),
            nn.BatchNorm(),
        )

    def hybrid_forward(self, F: ModuleType, x: Any) -> Any:
        branch, shortcut = self._branch_and_shortcut(x)
        return F.Activation(branch + shortcut, act_type="relu")


class _UnitV2(_Unit):
    def _steps(self) -> list[tuple[HybridBlock, HybridBlock]]:
        """The branch, as (normalization, convolution) with a ReLU between the two."""
        raise NotImplementedError

    def hybrid_forward(self, F: ModuleType, x: Any) -> Any:
        shortcut = x
        for position, (norm, conv) in enumerate(self._steps()):
            activated = F.Activation(norm(x), act_type="relu")
            if position == 0 and self.downsample is not None:
                shortcut = self.downsample(activated)
            x = conv(activated)
        return x + shortcut


class BasicBlockV2(_UnitV2):
    """`BasicBlockV1` with normalization and ReLU before each convolution."""

    def _make_branch(self, channels: int, stride: int, in_channels: int) -> None:
        self.bn1, self.conv1 = nn.BatchNorm(), _conv(3, channels, stride, in_channels)
        self.bn2, self.conv2 = nn.BatchNorm(), _conv(3, channels, in_channels=channels)

    def _steps(self) -> list[tuple[HybridBlock, HybridBlock]]:
        return [(self.bn1, self.conv1), (self.bn2, self.conv2)]


class BottleneckV2(_UnitV2):
    """`BottleneckV1` with normalization and ReLU before each convolution."""

    def _make_branch(self, channels: int, stride: int, in_channels: int) -> None:
        narrow = channels // 4
        self.bn1, self.conv1 = nn.BatchNorm(), _conv(1, narrow)
        self.bn2, self.conv2 = nn.BatchNorm(), _conv(3, narrow, stride, narrow)
        self.bn3, self.conv3 = nn.BatchNorm(), _conv(1, channels)

    def _steps(self) -> list[tuple[HybridBlock, HybridBlock]]:
        return [(self.bn1, self.conv1), (self.bn2, self.conv2), (self.bn3, self.conv3)]


class _ResNet(HybridBlock):
    def __init__(
        self,
        block: Callable[..., HybridBlock],
        layers: Sequence[int],
        channels: Sequence[int],
        classes: int = 1000,
        thumbnail: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if len(channels) != len(layers) + 1:
            raise AssertionError(f"channels={channels} must be one longer than layers={layers}")
        with self.name_scope():
            self.features = _chain(*self._before_stem())
            if thumbnail:
                self.features.add(_conv(3, channels[0]))
            else:
                self.features.add(_conv(7, channels[0], 2), *_norm_relu(), nn.MaxPool2D(3, 2, 1))
            for stage, depth in enumerate(layers, 1):
                width, before = channels[stage], channels[stage - 1]
                stride = 1 if stage == 1 else 2
                self.features.add(self._make_layer(block, depth, width, stride, stage, before))
            self.features.add(*self._after_stages())
            self.output = nn.Dense(classes, in_units=channels[-1])

    def _before_stem(self) -> list[HybridBlock]:
        return []

    def _after_stages(self) -> list[HybridBlock]:
        return [nn.GlobalAvgPool2D()]

    def _make_layer(
        self,
        block: Callable[..., HybridBlock],
        layers: int,
        channels: int,
        stride: int,
        stage_index: int,
        in_channels: int = 0,
    ) -> nn.HybridSequential:
        """One stage: `layers` units, of which the first changes the size and the channels."""
        stage = nn.HybridSequential(prefix=f"stage{stage_index}_")
        with stage.name_scope():
            for _ in range(layers):
                reshapes = stride != 1 or in_channels != channels
                stage.add(block(channels, stride, reshapes, in_channels=in_channels, prefix=""))
                stride, in_channels = 1, channels
        return stage

    def hybrid_forward(self, F: ModuleType, x: Any) -> Any:
        return self.output(self.features(x))


class ResNetV1(_ResNet):
    """A stem of `channels[0]`, then stages of `layers[i]` units of `block` and `channels[i + 1]`.

    `thumbnail` gives a stem that keeps the size of small images.
    """


class ResNetV2(_ResNet):
    """`ResNetV1` for pre-activation units: the input and the last stage's output are normalized."""

    def _before_stem(self) -> list[HybridBlock]:
        return [nn.BatchNorm(center=False, scale=False)]

    def _after_stages(self) -> list[HybridBlock]:
        return [*_norm_relu(), nn.GlobalAvgPool2D(), nn.Flatten()]


_HOST = cpu()
_NARROW, _WIDE = [64, 64, 128, 256, 512], [64, 256, 512, 1024, 2048]
resnet_spec = {
    18: ("basic_block", [2, 2, 2, 2], _NARROW),
    34: ("basic_block", [3, 4, 6, 3], _NARROW),
    50: ("bottle_neck", [3, 4, 6, 3], _WIDE),
    101: ("bottle_neck", [3, 4, 23, 3], _WIDE),
    152: ("bottle_neck", [3, 8, 36, 3], _WIDE),
}
resnet_net_versions = [ResNetV1, ResNetV2]
resnet_block_versions: list[dict[str, type[_Unit]]] = [
    {"basic_block": BasicBlockV1, "bottle_neck": BottleneckV1},
    {"basic_block": BasicBlockV2, "bottle_neck": BottleneckV2},
]


def get_resnet(
    version: int,
    num_layers: int,
    pretrained: bool = False,
    ctx: _Contexts = _HOST,
    root: _Path | None = None,
    **kwargs: Any,
) -> HybridBlock:
    """An uninitialized ResNet. `ctx` and `root` concern only `pretrained`, which is refused."""
    if version not in (1, 2):
        raise AssertionError(f"version={version} is neither 1 nor 2")
    if num_layers not in resnet_spec:
        raise AssertionError(f"num_layers={num_layers} is not one of {list(resnet_spec)}")
    if pretrained:
        raise NotImplementedError(
            "pretrained=True is not supported; give a weight file to load_parameters"
        )
    kind, depths, widths = resnet_spec[num_layers]
    unit = resnet_block_versions[version - 1][kind]
    return resnet_net_versions[version - 1](unit, depths, widths, **kwargs)


def _named_resnet(version: int, depth: int) -> Callable[..., HybridBlock]:
    def make(**kwargs: Any) -> HybridBlock:
        return get_resnet(version, depth, **kwargs)

    make.__name__ = make.__qualname__ = f"resnet{depth}_v{version}"
    make.__doc__ = f"ResNet-{depth}, version {version}. The keywords are those of `get_resnet`."
    return make


resnet18_v1, resnet18_v2 = _named_resnet(1, 18), _named_resnet(2, 18)
resnet34_v1, resnet34_v2 = _named_resnet(1, 34), _named_resnet(2, 34)
resnet50_v1, resnet50_v2 = _named_resnet(1, 50), _named_resnet(2, 50)
resnet101_v1, resnet101_v2 = _named_resnet(1, 101), _named_resnet(2, 101)
resnet152_v1, resnet152_v2 = _named_resnet(1, 152), _named_resnet(2, 152)
