"""The VGG networks (Simonyan and Zisserman)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ....base import FilePath
from ....initializer import Xavier
from ... import nn
from ...parameter import _Contexts
from ._parts import HOST, Classifier, Pretrained, chain, norm_relu, relu, variant, with_weights

__all__ = [
    "VGG",
    "get_vgg",
    "vgg11",
    "vgg11_bn",
    "vgg13",
    "vgg13_bn",
    "vgg16",
    "vgg16_bn",
    "vgg19",
    "vgg19_bn",
]


class VGG(Classifier):
    """Stages of `layers[i]` 3x3 convolutions with `filters[i]` channels, then dense layers."""

    def __init__(
        self,
        layers: Sequence[int],
        filters: Sequence[int],
        classes: int = 1000,
        batch_norm: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if len(layers) != len(filters):
            raise AssertionError(f"layers={layers} and filters={filters} differ in length")
        with self.name_scope():
            self.features = self._make_features(layers, filters, batch_norm)
            for _ in range(2):
                hidden = nn.Dense(4096, "relu", weight_initializer="normal")
                self.features.add(hidden, nn.Dropout(0.5))
            self.output = nn.Dense(classes, weight_initializer="normal")

    def _make_features(
        self, layers: Sequence[int], filters: Sequence[int], batch_norm: bool
    ) -> nn.HybridSequential:
        stages, he_normal = chain(), Xavier("gaussian", "out", 2)
        for depth, channels in zip(layers, filters, strict=True):
            for _ in range(depth):
                stages.add(nn.Conv2D(channels, 3, padding=1, weight_initializer=he_normal))
                stages.add(*(norm_relu() if batch_norm else [relu()]))
            stages.add(nn.MaxPool2D(2, 2))
        return stages


_WIDTHS = [64, 128, 256, 512, 512]
vgg_spec = {
    11: ([1, 1, 2, 2, 2], _WIDTHS),
    13: ([2, 2, 2, 2, 2], _WIDTHS),
    16: ([2, 2, 3, 3, 3], _WIDTHS),
    19: ([2, 2, 4, 4, 4], _WIDTHS),
}


def get_vgg(
    num_layers: int,
    pretrained: Pretrained = False,
    ctx: _Contexts = HOST,
    root: FilePath | None = None,
    **kwargs: Any,
) -> VGG:
    """The `VGG` of a published depth. `get_model` describes the other arguments."""
    if num_layers not in vgg_spec:
        raise KeyError(f"num_layers={num_layers} is not one of {list(vgg_spec)}")
    name = f"vgg{num_layers}{'_bn' if kwargs.get('batch_norm') else ''}"
    return with_weights(VGG(*vgg_spec[num_layers], **kwargs), name, pretrained, ctx, root)


vgg11 = variant("vgg11", get_vgg, 11)
vgg11_bn = variant("vgg11_bn", get_vgg, 11, batch_norm=True)
vgg13 = variant("vgg13", get_vgg, 13)
vgg13_bn = variant("vgg13_bn", get_vgg, 13, batch_norm=True)
vgg16 = variant("vgg16", get_vgg, 16)
vgg16_bn = variant("vgg16_bn", get_vgg, 16, batch_norm=True)
vgg19 = variant("vgg19", get_vgg, 19)
vgg19_bn = variant("vgg19_bn", get_vgg, 19, batch_norm=True)
