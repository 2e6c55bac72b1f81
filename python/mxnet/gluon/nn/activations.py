"""Element-wise non-linearities."""

from __future__ import annotations

from types import ModuleType
from typing import Any

from ..block import HybridBlock

__all__ = ["Activation"]


class Activation(HybridBlock):
    """The function named `activation`: "relu", "sigmoid", "tanh", "softrelu" or "softsign"."""

    def __init__(self, activation: str, **kwargs: Any) -> None:
        self._act_type = activation  # The prefix is made from it.
        super().__init__(**kwargs)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._act_type})"

    def _alias(self) -> str:
        return self._act_type

    def hybrid_forward(self, F: ModuleType, x: Any) -> Any:
        return F.Activation(x, act_type=self._act_type, name="fwd")


def _optional_activation(activation: str | None) -> Activation | None:
    """The child for a layer's `activation` argument. Call it in that layer's name scope."""
    return None if activation is None else Activation(activation, prefix=f"{activation}_")
