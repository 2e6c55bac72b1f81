"""Residual networks (He, Zhang, Ren and Sun): version 1, and version 2 with pre-activation."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

from ....base import FilePath
from ... import nn
from ...block import HybridBlock
from ...parameter import _Contexts
from ._parts import HOST, Classifier, Pretrained, chain, conv, norm_relu, variant, with_weights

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


def _conv3x3(channels: int, stride: int, in_channels: int) -> nn.Conv2D:
    return conv(3, channels, stride, in_channels)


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
        return conv(1, channels, stride, in_channels)


class _UnitV1(_Unit):
    body: nn.HybridSequential

    def _make_shortcut(self, channels: int, stride: int, in_channels: int) -> HybridBlock:
        return chain(super()._make_shortcut(channels, stride, in_channels), nn.BatchNorm())

    def _branch_and_shortcut(self, x: Any) -> tuple[Any, Any]:
        return self.body(x), x if self.downsample is None else self.downsample(x)


class BasicBlockV1(_UnitV1):
    """Two 3x3 convolutions and a shortcut, as in ResNet-18 and ResNet-34."""

    def _make_branch(self, channels: int, stride: int, in_channels: int) -> None:
        self.body = chain(
            conv(3, channels, stride, in_channels),
            *norm_relu(),
            conv(3, channels, in_channels=channels),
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
        self.body = chain(
            nn.Conv2D(narrow, 1, stride),
            *norm_relu(),
            conv(3, narrow, in_channels=narrow),
            *norm_relu(),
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
        for position, (norm, convolution) in enumerate(self._steps()):
            activated = F.Activation(norm(x), act_type="relu")
            if position == 0 and self.downsample is not None:
                shortcut = self.downsample(activated)
            x = convolution(activated)
        return x + shortcut


class BasicBlockV2(_UnitV2):
    """`BasicBlockV1` with normalization and ReLU before each convolution."""

    def _make_branch(self, channels: int, stride: int, in_channels: int) -> None:
        self.bn1, self.conv1 = nn.BatchNorm(), conv(3, channels, stride, in_channels)
        self.bn2, self.conv2 = nn.BatchNorm(), conv(3, channels, in_channels=channels)

    def _steps(self) -> list[tuple[HybridBlock, HybridBlock]]:
        return [(self.bn1, self.conv1), (self.bn2, self.conv2)]


class BottleneckV2(_UnitV2):
    """`BottleneckV1` with normalization and ReLU before each convolution."""

    def _make_branch(self, channels: int, stride: int, in_channels: int) -> None:
        narrow = channels // 4
        self.bn1, self.conv1 = nn.BatchNorm(), conv(1, narrow)
        self.bn2, self.conv2 = nn.BatchNorm(), conv(3, narrow, stride, narrow)
        self.bn3, self.conv3 = nn.BatchNorm(), conv(1, channels)

    def _steps(self) -> list[tuple[HybridBlock, HybridBlock]]:
        return [(self.bn1, self.conv1), (self.bn2, self.conv2), (self.bn3, self.conv3)]


class _ResNet(Classifier):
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
            self.features = chain(*self._before_stem())
            if thumbnail:
                self.features.add(conv(3, channels[0]))
            else:
                self.features.add(conv(7, channels[0], 2), *norm_relu(), nn.MaxPool2D(3, 2, 1))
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


class ResNetV1(_ResNet):
    """A stem of `channels[0]`, then stages of `layers[i]` units of `block` and `channels[i + 1]`.

    `thumbnail` gives a stem that keeps the size of small images.
    """


class ResNetV2(_ResNet):
    """`ResNetV1` for pre-activation units: the input and the last stage's output are normalized."""

    def _before_stem(self) -> list[HybridBlock]:
        return [nn.BatchNorm(center=False, scale=False)]

    def _after_stages(self) -> list[HybridBlock]:
        return [*norm_relu(), nn.GlobalAvgPool2D(), nn.Flatten()]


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
    pretrained: Pretrained = False,
    ctx: _Contexts = HOST,
    root: FilePath | None = None,
    **kwargs: Any,
) -> HybridBlock:
    """The ResNet of a published version and depth. `get_model` describes the other arguments."""
    if version not in (1, 2):
        raise AssertionError(f"version={version} is neither 1 nor 2")
    if num_layers not in resnet_spec:
        raise AssertionError(f"num_layers={num_layers} is not one of {list(resnet_spec)}")
    kind, depths, widths = resnet_spec[num_layers]
    unit = resnet_block_versions[version - 1][kind]
    net = resnet_net_versions[version - 1](unit, depths, widths, **kwargs)
    return with_weights(net, f"resnet{num_layers}_v{version}", pretrained, ctx, root)


resnet18_v1 = variant("resnet18_v1", get_resnet, 1, 18)
resnet34_v1 = variant("resnet34_v1", get_resnet, 1, 34)
resnet50_v1 = variant("resnet50_v1", get_resnet, 1, 50)
resnet101_v1 = variant("resnet101_v1", get_resnet, 1, 101)
resnet152_v1 = variant("resnet152_v1", get_resnet, 1, 152)
resnet18_v2 = variant("resnet18_v2", get_resnet, 2, 18)
resnet34_v2 = variant("resnet34_v2", get_resnet, 2, 34)
resnet50_v2 = variant("resnet50_v2", get_resnet, 2, 50)
resnet101_v2 = variant("resnet101_v2", get_resnet, 2, 101)
resnet152_v2 = variant("resnet152_v2", get_resnet, 2, 152)
