"""AlexNet, in the single-column form of Krizhevsky's "One weird trick" (2014)."""

from __future__ import annotations

from typing import Any

from ....base import FilePath
from ... import nn
from ...parameter import _Contexts
from ._parts import HOST, Classifier, Pretrained, chain, with_weights

__all__ = ["AlexNet", "alexnet"]

# For each convolution: channels, size, stride, padding, and whether pooling follows.
_CONVOLUTIONS = [
    (64, 11, 4, 2, True),
    (192, 5, 1, 2, True),
    (384, 3, 1, 1, False),
    (256, 3, 1, 1, False),
    (256, 3, 1, 1, True),
]


class AlexNet(Classifier):
    """Five convolutions and three dense layers."""

    def __init__(self, classes: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = chain()
            for channels, size, stride, padding, pools in _CONVOLUTIONS:
                self.features.add(nn.Conv2D(channels, size, stride, padding, activation="relu"))
                if pools:
                    self.features.add(nn.MaxPool2D(3, 2))
            self.features.add(nn.Flatten())
            for _ in range(2):
                self.features.add(nn.Dense(4096, "relu"), nn.Dropout(0.5))
            self.output = nn.Dense(classes)


def alexnet(
    pretrained: Pretrained = False,
    ctx: _Contexts = HOST,
    root: FilePath | None = None,
    **kwargs: Any,
) -> AlexNet:
    """`AlexNet(**kwargs)`. `get_model` describes the other arguments."""
    return with_weights(AlexNet(**kwargs), "alexnet", pretrained, ctx, root)
