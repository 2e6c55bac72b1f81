"""The table that `Block.summary` prints."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from ...ndarray import NDArray
from ...symbol import Symbol
from ..nn import HybridSequential, Sequential
from ..parameter import Parameter
from ._base import Block
from ._hybrid import HybridBlock
from ._nesting import _tensors

_WIDTH = 80


def _shapes(value: Any) -> str:
    def nested(item: Any) -> Any:
        if isinstance(item, (list, tuple)):
            return [nested(member) for member in item]
        return item.shape if isinstance(item, NDArray) else item

    text = str(nested(value))
    return text[1:-1] if isinstance(value, (list, tuple)) else text


def _row(layer: str, shapes: str, count: object) -> str:
    return f"{layer:>20}  {shapes:>42} {count:>15}"


def _count(params: Sequence[Parameter]) -> int:
    return sum(math.prod(param.shape or (0,)) for param in params)


def summarize(network: Block, inputs: Sequence[Any]) -> str:
    """One row for each call of a block, in the order that they return, and the totals."""
    rows = [_row("Input", _shapes(inputs), 0)]
    used: list[Parameter] = []

    def add_row(block: Block, _: Any, output: Any) -> None:
        if any(isinstance(tensor, Symbol) for tensor in _tensors([output])):
            return  # A trace that infers shapes.
        own = list(block.params.values())
        rows.append(_row(f"{type(block).__name__}-{len(rows)}", _shapes(output), _count(own)))
        used.extend(own)

    with ExitStack() as hooks:

        def watch(block: Block) -> None:
            if isinstance(block, HybridBlock) and block._active:
                raise AssertionError(f"summary cannot see into '{block.name}', which is hybridized")
            if not isinstance(block, (Sequential, HybridSequential)):
                hooks.enter_context(block.register_forward_hook(add_row))

        network.apply(watch)
        network(*inputs)

    total, unique = _count(used), _count(list(set(used)))
    trained = _count([param for param in used if param.grad_req != "null"])
    lines = [
        "-" * _WIDTH,
        _row("Layer (type)", "Output Shape", "Param #"),
        "=" * _WIDTH,
        *rows,
        "=" * _WIDTH,
        "Parameters in forward computation graph, duplicate included",
        f"   Total params: {total}",
        f"   Trainable params: {trained}",
        f"   Non-trainable params: {total - trained}",
        f"Shared params in forward computation graph: {total - unique}",
        f"Unique parameters in model: {unique}",
        "-" * _WIDTH,
    ]
    return "\n".join(lines)
