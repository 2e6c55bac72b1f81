"""Checkpoints that hold unpacked weights, so that fused and plain cells read each other's."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Mapping

from .. import symbol as sym
from ..base import FilePath
from ..callback import _every
from ..model import Params, load_checkpoint, save_checkpoint
from ..ndarray import NDArray
from ..symbol import Symbol
from ._base import BaseRNNCell, Series, States

Cells = BaseRNNCell | Iterable[BaseRNNCell]


def _listed(cells: Cells) -> list[BaseRNNCell]:
    return [cells] if isinstance(cells, BaseRNNCell) else list(cells)


def save_rnn_checkpoint(
    cells: Cells,
    prefix: FilePath,
    epoch: int,
    symbol: Symbol | None,
    arg_params: Mapping[str, NDArray],
    aux_params: Mapping[str, NDArray],
) -> None:
    """`mx.model.save_checkpoint`, after `unpack_weights` of each cell."""
    for cell in _listed(cells):
        arg_params = cell.unpack_weights(arg_params)
    save_checkpoint(prefix, epoch, symbol, arg_params, aux_params)


def load_rnn_checkpoint(
    cells: Cells, prefix: FilePath, epoch: int
) -> tuple[Symbol, Params, Params]:
    """`mx.model.load_checkpoint`, followed by `pack_weights` of each cell."""
    symbol, arg_params, aux_params = load_checkpoint(prefix, epoch)
    for cell in _listed(cells):
        arg_params = cell.pack_weights(arg_params)
    return symbol, arg_params, aux_params


def do_rnn_checkpoint(cells: Cells, prefix: FilePath, period: int = 1) -> Callable[..., None]:
    """`mx.callback.do_checkpoint` through `save_rnn_checkpoint`."""
    listed = _listed(cells)
    return _every(period, lambda *state: save_rnn_checkpoint(listed, prefix, *state))


def rnn_unroll(
    cell: BaseRNNCell,
    length: int,
    inputs: Series | None = None,
    begin_state: States | None = None,
    input_prefix: str = "",
    layout: str = "NTC",
) -> tuple[Series, States]:
    """`cell.unroll`. Without `inputs`, step 3 reads the variable `{input_prefix}t3_data`."""
    warnings.warn("rnn_unroll is deprecated in favour of the cell's unroll", stacklevel=2)
    if inputs is None:
        inputs = [sym.var(f"{input_prefix}t{step}_data") for step in range(length)]
    return cell.unroll(length, inputs, begin_state, layout)
