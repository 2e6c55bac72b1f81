"""Inception, version 3 (Szegedy and others). Its input is 299x299."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from ....base import FilePath
from ... import nn
from ...block import HybridBlock
from ...parameter import _Contexts
from ._parts import HOST, Classifier, Pretrained, chain, norm_relu, side_by_side, with_weights

__all__ = ["Inception3", "inception_v3"]


def _valid(channels: int, size: Any, stride: int = 1, padding: Any = 0) -> HybridBlock:
    convolution = nn.Conv2D(channels, size, stride, padding, use_bias=False)
    return chain(convolution, *norm_relu(epsilon=0.001))


def _same(channels: int, height: int, width: int | None = None) -> HybridBlock:
    """`_valid`, padded to keep the size."""
    width = width or height
    return _valid(channels, (height, width), padding=(height // 2, width // 2))


def _pooled(channels: int) -> HybridBlock:
    return chain(nn.AvgPool2D(3, 1, 1), _same(channels, 1))


def _mixed(prefix: str, branches: Iterable[HybridBlock]) -> HybridBlock:
    """`branches` is a generator, so that its layers are made, and named, under `prefix`."""
    module = side_by_side(prefix=prefix)
    with module.name_scope():
        module.add(*branches)
    return module


def _grid_35(pool_channels: int) -> Iterator[HybridBlock]:
    yield chain(_same(64, 1))
    yield chain(_same(48, 1), _same(64, 5))
    yield chain(_same(64, 1), _same(96, 3), _same(96, 3))
    yield _pooled(pool_channels)


def _reduce_to_17() -> Iterator[HybridBlock]:
    yield chain(_valid(384, 3, 2))
    yield chain(_same(64, 1), _same(96, 3), _valid(96, 3, 2))
    yield chain(nn.MaxPool2D(3, 2))


def _grid_17(inner: int) -> Iterator[HybridBlock]:
    yield chain(_same(192, 1))
    yield chain(_same(inner, 1), _same(inner, 1, 7), _same(192, 7, 1))
    sizes = [(1, 1), (7, 1), (1, 7), (7, 1)]
    yield chain(*(_same(inner, *size) for size in sizes), _same(192, 1, 7))
    yield _pooled(192)


def _reduce_to_8() -> Iterator[HybridBlock]:
    yield chain(_same(192, 1), _valid(320, 3, 2))
    yield chain(_same(192, 1), _same(192, 1, 7), _same(192, 7, 1), _valid(192, 3, 2))
    yield chain(nn.MaxPool2D(3, 2))


def _grid_8() -> Iterator[HybridBlock]:
    def row_and_column() -> HybridBlock:
        return side_by_side(chain(_same(384, 1, 3)), chain(_same(384, 3, 1)))

    yield chain(_same(320, 1))
    yield chain(chain(_same(384, 1)), row_and_column())
    yield chain(chain(_same(448, 1), _same(384, 3)), row_and_column())
    yield _pooled(192)


def make_aux(classes: int) -> HybridBlock:
    """The auxiliary classifier for the 17x17 grid, which `Inception3` leaves out."""
    reduced = nn.AvgPool2D(5, 3), _valid(128, 1), _valid(768, 5)
    return chain(*reduced, nn.Flatten(), nn.Dense(classes))


class Inception3(Classifier):
    """A stem, then eleven modules of parallel branches on grids of 35, 17 and 8 cells a side."""

    def __init__(self, classes: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = chain(_valid(32, 3, 2), _valid(32, 3), _same(64, 3), nn.MaxPool2D(3, 2))
            add = self.features.add
            add(_valid(80, 1), _valid(192, 3), nn.MaxPool2D(3, 2))
            for number, channels in enumerate((32, 64, 64), 1):
                add(_mixed(f"A{number}_", _grid_35(channels)))
            add(_mixed("B_", _reduce_to_17()))
            for number, channels in enumerate((128, 160, 160, 192), 1):
                add(_mixed(f"C{number}_", _grid_17(channels)))
            add(_mixed("D_", _reduce_to_8()), _mixed("E1_", _grid_8()), _mixed("E2_", _grid_8()))
            add(nn.AvgPool2D(8), nn.Dropout(0.5))
            self.output = nn.Dense(classes)


def inception_v3(
    pretrained: Pretrained = False,
    ctx: _Contexts = HOST,
    root: FilePath | None = None,
    **kwargs: Any,
) -> Inception3:
    """`Inception3(**kwargs)`. `get_model` describes the other arguments."""
    return with_weights(Inception3(**kwargs), "inceptionv3", pretrained, ctx, root)
