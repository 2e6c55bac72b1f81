"""What the networks share.

Published weights fix each network's attribute names, the nesting of its blocks, the order in which
its layers are made, and which of them have a bias.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeVar

from ....base import FilePath
from ....context import cpu
from ... import nn
from ...block import HybridBlock
from ...parameter import _Contexts
from .. import hub, model_store

HOST = cpu()
Pretrained = bool | FilePath
_Network = TypeVar("_Network", bound=HybridBlock)


class Classifier(HybridBlock):
    """A network in two parts, so that `output` can be replaced for other classes."""

    features: nn.HybridSequential
    output: HybridBlock

    def hybrid_forward(self, F: ModuleType, x: Any) -> Any:
        return self.output(self.features(x))


def chain(*blocks: HybridBlock) -> nn.HybridSequential:
    """The blocks one after another, in a container that adds nothing to their names."""
    container = nn.HybridSequential(prefix="")
    container.add(*blocks)
    return container


def side_by_side(*blocks: HybridBlock, prefix: str = "") -> nn.HybridSequential:
    """The blocks on one input, with their outputs joined along the channels."""
    from ...contrib.nn import HybridConcurrent

    container = HybridConcurrent(axis=1, prefix=prefix)
    container.add(*blocks)
    return container


def conv(size: int, channels: int, stride: int = 1, in_channels: int = 0, **more: Any) -> nn.Conv2D:
    """A square convolution without bias, padded so that only the stride shrinks the image."""
    padding = size // 2
    return nn.Conv2D(
        channels, size, stride, padding, use_bias=False, in_channels=in_channels, **more
    )


def relu() -> HybridBlock:
    return nn.Activation("relu")


def norm_relu(**settings: Any) -> tuple[HybridBlock, HybridBlock]:
    return nn.BatchNorm(**settings), relu()


def with_weights(
    net: _Network, name: str, pretrained: Pretrained, ctx: _Contexts, root: FilePath | None
) -> _Network:
    """`net`, with the weights that `pretrained` asks for; `name` is that of the published ones."""
    if pretrained and isinstance(pretrained, str | os.PathLike):
        if root is not None:
            raise ValueError(f"root is for pretrained=True, and has no meaning for '{pretrained}'")
        hub.load_weights(net, pretrained, ctx)
    elif pretrained:
        net.load_parameters(model_store.get_model_file(name, root), ctx=ctx)
    return net


def variant(
    name: str, family: Callable[..., _Network], *arguments: Any, **settings: Any
) -> Callable[..., _Network]:
    """The function `name`, which calls `family` with its first arguments fixed."""

    def make(**kwargs: Any) -> _Network:
        for key, value in settings.items():
            if kwargs.get(key, value) != value:
                raise ValueError(f"{name} has {key}={value}, not {kwargs[key]}")
        return family(*arguments, **{**kwargs, **settings})

    fixed = [*map(repr, arguments), *(f"{key}={value}" for key, value in settings.items())]
    make.__name__ = make.__qualname__ = name
    make.__module__ = family.__module__
    make.__doc__ = f"`{family.__name__}({', '.join(fixed)})`, with the keywords of `get_model`."
    return make
