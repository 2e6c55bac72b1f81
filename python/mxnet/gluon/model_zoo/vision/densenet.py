"""Densely connected networks with bottlenecks and compression (Huang and others)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ....base import FilePath
from ... import nn
from ...block import HybridBlock
from ...contrib.nn import Identity
from ...parameter import _Contexts
from ._parts import (
    HOST,
    Classifier,
    Pretrained,
    chain,
    conv,
    norm_relu,
    side_by_side,
    variant,
    with_weights,
)

__all__ = ["DenseNet", "densenet121", "densenet161", "densenet169", "densenet201"]


def _make_dense_layer(growth_rate: int, bn_size: int, dropout: float) -> HybridBlock:
    """Appends `growth_rate` channels to its input."""
    growth = chain(*norm_relu(), conv(1, bn_size * growth_rate), *norm_relu(), conv(3, growth_rate))
    if dropout:
        growth.add(nn.Dropout(dropout))
    return side_by_side(Identity(), growth)


def _make_dense_block(
    num_layers: int, bn_size: int, growth_rate: int, dropout: float, stage_index: int
) -> HybridBlock:
    stage = nn.HybridSequential(prefix=f"stage{stage_index}_")
    with stage.name_scope():
        stage.add(*(_make_dense_layer(growth_rate, bn_size, dropout) for _ in range(num_layers)))
    return stage


def _make_transition(num_output_features: int) -> HybridBlock:
    return chain(*norm_relu(), conv(1, num_output_features), nn.AvgPool2D(2, 2))


class DenseNet(Classifier):
    """A stem, then stages of `block_config[i]` layers that each add `growth_rate` channels.

    A layer's bottleneck has `bn_size` times as many. Between stages, the channels are halved.
    """

    def __init__(
        self,
        num_init_features: int,
        growth_rate: int,
        block_config: Sequence[int],
        bn_size: int = 4,
        dropout: float = 0,
        classes: int = 1000,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            channels = num_init_features
            self.features = chain(conv(7, channels, 2), *norm_relu(), nn.MaxPool2D(3, 2, 1))
            for stage, depth in enumerate(block_config, 1):
                if stage > 1:
                    channels //= 2
                    self.features.add(_make_transition(channels))
                self.features.add(_make_dense_block(depth, bn_size, growth_rate, dropout, stage))
                channels += depth * growth_rate
            self.features.add(*norm_relu(), nn.AvgPool2D(7), nn.Flatten())
            self.output = nn.Dense(classes)


densenet_spec = {
    121: (64, 32, [6, 12, 24, 16]),
    161: (96, 48, [6, 12, 36, 24]),
    169: (64, 32, [6, 12, 32, 32]),
    201: (64, 32, [6, 12, 48, 32]),
}


def get_densenet(
    num_layers: int,
    pretrained: Pretrained = False,
    ctx: _Contexts = HOST,
    root: FilePath | None = None,
    **kwargs: Any,
) -> DenseNet:
    """The `DenseNet` of a published depth. `get_model` describes the other arguments."""
    if num_layers not in densenet_spec:
        raise KeyError(f"num_layers={num_layers} is not one of {list(densenet_spec)}")
    net = DenseNet(*densenet_spec[num_layers], **kwargs)
    return with_weights(net, f"densenet{num_layers}", pretrained, ctx, root)


densenet121 = variant("densenet121", get_densenet, 121)
densenet161 = variant("densenet161", get_densenet, 161)
densenet169 = variant("densenet169", get_densenet, 169)
densenet201 = variant("densenet201", get_densenet, 201)
