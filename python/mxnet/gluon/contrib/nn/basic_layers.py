"""Branching containers, pixel shuffles and other less common layers."""

from __future__ import annotations

import threading
from types import ModuleType
from typing import Any

from .... import ndarray
from ....context import num_gpus
from ...block import Block, HybridBlock
from ...nn import BatchNorm, Embedding, HybridSequential, Sequential
from ...nn._window import _per_axis, _Size
from ...parameter import ParameterDict, _Init

__all__ = [
    "Concurrent",
    "HybridConcurrent",
    "Identity",
    "PixelShuffle1D",
    "PixelShuffle2D",
    "PixelShuffle3D",
    "SparseEmbedding",
    "SyncBatchNorm",
]

# The codes of `reshape`.
_KEEP, _REST, _MERGE, _SPLIT = 0, -1, -3, -4


class Concurrent(Sequential):
    """Blocks that all take the same input, with their outputs joined along `axis`."""

    def __init__(
        self, axis: int = -1, prefix: str | None = None, params: ParameterDict | None = None
    ) -> None:
        super().__init__(prefix, params)
        self.axis = axis

    def _empty_like(self) -> Concurrent:
        return type(self)(axis=self.axis, prefix=self._prefix)

    def forward(self, x: Any) -> Any:
        return ndarray.concat(*(branch(x) for branch in self), dim=self.axis)


class HybridConcurrent(HybridSequential):
    """Hybrid blocks that all take the same input, with their outputs joined along `axis`."""

    def __init__(
        self, axis: int = -1, prefix: str | None = None, params: ParameterDict | None = None
    ) -> None:
        super().__init__(prefix, params)
        self.axis = axis

    def _empty_like(self) -> HybridConcurrent:
        return type(self)(axis=self.axis, prefix=self._prefix)

    def hybrid_forward(self, F: ModuleType, x: Any) -> Any:
        return F.concat(*(branch(x) for branch in self), dim=self.axis)


class Identity(HybridBlock):
    """Returns its input: the shortcut among concurrent branches."""

    def hybrid_forward(self, F: ModuleType, x: Any) -> Any:
        return x


class SparseEmbedding(Block):
    """An embedding whose weight stays in the trainer's kvstore. Each call fetches its own rows."""

    _fetching = threading.RLock()  # Another thread's call would replace the rows.

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        dtype: Any = "float32",
        weight_initializer: _Init = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._kwargs = {"input_dim": input_dim, "output_dim": output_dim, "dtype": dtype}
        storage = dict.fromkeys(("stype", "grad_stype"), "row_sparse")
        self.weight = self.params.get(
            "weight", shape=(input_dim, output_dim), dtype=dtype, init=weight_initializer, **storage
        )

    __repr__: Any = Embedding.__repr__

    def forward(self, x: Any) -> Any:
        with self._fetching:
            rows = self.weight.row_sparse_data(x)
            return ndarray.Embedding(x, rows, sparse_grad=True, **self._kwargs)


class SyncBatchNorm(BatchNorm):
    """A `BatchNorm` over axis 1 for a batch that is split over `num_devices`, by default all GPUs.

    Training uses the statistics of the whole batch. Call the network on every device before
    reading any result, and run every device's backward pass before reading any gradient.
    """

    def __init__(
        self,
        in_channels: int = 0,
        num_devices: int | None = None,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        use_global_stats: bool = False,
        beta_initializer: _Init = "zeros",
        gamma_initializer: _Init = "ones",
        running_mean_initializer: _Init = "zeros",
        running_variance_initializer: _Init = "ones",
        **kwargs: Any,
    ) -> None:
        settings = (momentum, epsilon, center, scale, use_global_stats)
        learned = (beta_initializer, gamma_initializer)
        running = (running_mean_initializer, running_variance_initializer)
        super().__init__(1, *settings, *learned, *running, in_channels, **kwargs)
        del self._kwargs["axis"]
        self._kwargs["ndev"] = self._get_num_devices() if num_devices is None else num_devices
        self._kwargs["key"] = self.prefix

    def _get_num_devices(self) -> int:
        return num_gpus() or 1

    def hybrid_forward(
        self, F: ModuleType, x: Any, gamma: Any, beta: Any, running_mean: Any, running_var: Any
    ) -> Any:
        operands = (x, gamma, beta, running_mean, running_var)
        return F.contrib.SyncBatchNorm(*operands, name="fwd", **self._kwargs)


def _checked_factors(factor: _Size, rank: int) -> tuple[int, ...]:
    factors = _per_axis(factor, rank, "factor")
    if min(factors) < 1:
        raise ValueError(f"factor={factor} must be at least 1")
    return factors


class PixelShuffle1D(HybridBlock):
    """Move channels into the width: (N, C * factor, W) becomes (N, C, W * factor)."""

    def __init__(self, factor: int) -> None:
        super().__init__()
        (self._factor,) = _checked_factors(factor, 1)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._factor})"

    def hybrid_forward(self, F: ModuleType, x: Any) -> Any:
        phases = F.reshape(x, shape=(_KEEP, _SPLIT, _REST, self._factor, _KEEP))
        return F.reshape(F.transpose(phases, axes=(0, 1, 3, 2)), shape=(_KEEP, _KEEP, _MERGE))


class PixelShuffle2D(HybridBlock):
    """Move channels into the image: (N, C * a * b, H, W) becomes (N, C, H * a, W * b).

    `factor` is `(a, b)`, or one number for both.
    """

    def __init__(self, factor: _Size) -> None:
        super().__init__()
        self._factors = _checked_factors(factor, 2)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._factors})"

    def hybrid_forward(self, F: ModuleType, x: Any) -> Any:
        rows, columns = self._factors
        phases = F.reshape(x, shape=(_KEEP, _SPLIT, _REST, rows * columns, _KEEP, _KEEP))
        grid = F.reshape(phases, shape=(_KEEP, _KEEP, _SPLIT, rows, columns, _KEEP, _KEEP))
        interleaved = F.transpose(grid, axes=(0, 1, 4, 2, 5, 3))
        return F.reshape(interleaved, shape=(_KEEP, _KEEP, _MERGE, _MERGE))


class PixelShuffle3D(HybridBlock):
    """Move channels into the volume: (N, C * a * b * c, D, H, W) becomes (N, C, Da, Hb, Wc).

    `factor` is `(a, b, c)`, or one number for all three.
    """

    def __init__(self, factor: _Size) -> None:
        super().__init__()
        self._factors = _checked_factors(factor, 3)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._factors})"

    def hybrid_forward(self, F: ModuleType, x: Any) -> Any:
        # The axis of phases travels to the right, and leaves one factor in each spatial axis.
        remaining = self._factors[0] * self._factors[1] * self._factors[2]
        x = F.reshape(x, shape=(_KEEP, _SPLIT, _REST, remaining, _KEEP, _KEEP, _KEEP))
        for axis, factor in enumerate(self._factors, start=2):
            before, after = (_KEEP,) * axis, (_KEEP,) * (4 - axis)
            x = F.swapaxes(x, dim1=axis, dim2=axis + 1)
            if after:
                remaining //= factor
                x = F.reshape(x, shape=(*before, _KEEP, _SPLIT, factor, remaining, *after))
                after += (_KEEP,)
            x = F.reshape(x, shape=(*before, _MERGE, *after))
        return x
