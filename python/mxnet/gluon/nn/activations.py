"""Element-wise non-linearities."""

from __future__ import annotations

from types import ModuleType
from typing import Any

from ... import initializer
from ..block import HybridBlock
from ..parameter import _Init

__all__ = ["ELU", "GELU", "SELU", "Activation", "LeakyReLU", "PReLU", "Swish"]

_FIRST_SLOPE = initializer.Constant(0.25)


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


class LeakyReLU(HybridBlock):
    """`x` above 0, and `alpha * x` elsewhere."""

    def __init__(self, alpha: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if alpha < 0:
            raise AssertionError(f"alpha={alpha} is negative")
        self._alpha = alpha

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._alpha})"

    def hybrid_forward(self, F: ModuleType, x: Any) -> Any:
        return F.LeakyReLU(x, name="fwd", slope=self._alpha, act_type="leaky")


class PReLU(HybridBlock):
    """A `LeakyReLU` that learns its slope: one for all channels, or one for each of them."""

    def __init__(
        self, alpha_initializer: _Init = _FIRST_SLOPE, in_channels: int = 1, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.alpha = self.params.get("alpha", init=alpha_initializer, shape=(in_channels,))

    def hybrid_forward(self, F: ModuleType, x: Any, alpha: Any) -> Any:
        return F.LeakyReLU(x, alpha, name="fwd", act_type="prelu")


class ELU(HybridBlock):
    """`x` above 0, and `alpha * (exp(x) - 1)` elsewhere."""

    def __init__(self, alpha: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._alpha = alpha

    def hybrid_forward(self, F: ModuleType, x: Any) -> Any:
        return F.LeakyReLU(x, slope=self._alpha, act_type="elu")


class SELU(HybridBlock):
    """An `ELU` scaled so that it keeps a mean of 0 and a variance of 1."""

    def hybrid_forward(self, F: ModuleType, x: Any) -> Any:
        return F.LeakyReLU(x, name="fwd", act_type="selu")


class GELU(HybridBlock):
    """`x` times the chance that a standard normal value is below `x`."""

    def hybrid_forward(self, F: ModuleType, x: Any) -> Any:
        return F.LeakyReLU(x, name="fwd", act_type="gelu")


class Swish(HybridBlock):
    """`x * sigmoid(beta * x)`."""

    def __init__(self, beta: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._beta = beta

    def hybrid_forward(self, F: ModuleType, x: Any) -> Any:
        return x * F.sigmoid(x * self._beta, name="fwd")


def _optional_activation(activation: str | None) -> Activation | None:
    """The child for a layer's `activation` argument. Call it in that layer's name scope."""
    return None if activation is None else Activation(activation, prefix=f"{activation}_")
