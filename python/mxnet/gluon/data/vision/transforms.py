"""Blocks that prepare images, for `Dataset.transform_first`."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import groupby
from types import ModuleType
from typing import Any

from ...block import HybridBlock
from ...nn import HybridSequential, Sequential

__all__ = ["Cast", "Compose", "ToTensor"]


class Compose(Sequential):
    """The `transforms`, one after another. Neighbouring hybrid ones are compiled together."""

    def __init__(self, transforms: Iterable[Any]) -> None:
        super().__init__()
        for hybrid, members in groupby(transforms, lambda step: isinstance(step, HybridBlock)):
            steps = list(members)
            if hybrid and len(steps) > 1:
                graph = HybridSequential()
                graph.add(*steps)
                graph.hybridize()
                steps = [graph]
            self.add(*steps)


class Cast(HybridBlock):
    """Convert to `dtype`."""

    def __init__(self, dtype: Any = "float32") -> None:
        super().__init__()
        self._dtype = dtype

    def hybrid_forward(self, F: ModuleType, x: Any) -> Any:
        return F.cast(x, dtype=self._dtype)


class ToTensor(HybridBlock):
    """From (height, width, channels) in 0 to 255, to float32 (channels, height, width) in 0 to 1.

    A leading batch axis is kept.
    """

    def __init__(self) -> None:
        super().__init__()

    def hybrid_forward(self, F: ModuleType, x: Any) -> Any:
        return F.image.to_tensor(x)
