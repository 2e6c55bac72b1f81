"""SqueezeNet (Iandola and others)."""

from __future__ import annotations

from typing import Any

from ....base import FilePath
from ... import nn
from ...block import HybridBlock
from ...parameter import _Contexts
from ._parts import HOST, Classifier, Pretrained, chain, relu, side_by_side, variant, with_weights

__all__ = ["SqueezeNet", "squeezenet1_0", "squeezenet1_1"]

# The stem's channels and size; then, after each pooling, the squeezed channels of the fire modules.
_VERSIONS = {
    "1.0": (96, 7, [[16, 16, 32], [32, 48, 48, 64], [64]]),
    "1.1": (64, 3, [[16, 16], [32, 32], [48, 48, 64, 64]]),
}


def _conv_relu(channels: int, size: int) -> HybridBlock:
    return chain(nn.Conv2D(channels, size, padding=size // 2), relu())


def _fire(squeezed: int) -> HybridBlock:
    squeeze = _conv_relu(squeezed, 1)
    return chain(squeeze, side_by_side(*(_conv_relu(4 * squeezed, size) for size in (1, 3))))


class SqueezeNet(Classifier):
    """Eight fire modules. `version` is "1.0", or "1.1", which pools sooner and so is cheaper."""

    def __init__(self, version: str, classes: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if version not in _VERSIONS:
            raise AssertionError(f"version={version!r} is not one of {list(_VERSIONS)}")
        stem_channels, stem_size, stages = _VERSIONS[version]
        with self.name_scope():
            self.features = chain(nn.Conv2D(stem_channels, stem_size, 2), relu())
            for stage in stages:
                self.features.add(nn.MaxPool2D(3, 2, ceil_mode=True), *map(_fire, stage))
            self.features.add(nn.Dropout(0.5))
            self.output = chain(nn.Conv2D(classes, 1), relu(), nn.AvgPool2D(13), nn.Flatten())


def get_squeezenet(
    version: str,
    pretrained: Pretrained = False,
    ctx: _Contexts = HOST,
    root: FilePath | None = None,
    **kwargs: Any,
) -> SqueezeNet:
    """`SqueezeNet(version, **kwargs)`. `get_model` describes the other arguments."""
    net = SqueezeNet(version, **kwargs)
    return with_weights(net, f"squeezenet{version}", pretrained, ctx, root)


squeezenet1_0 = variant("squeezenet1_0", get_squeezenet, "1.0")
squeezenet1_1 = variant("squeezenet1_1", get_squeezenet, "1.1")
