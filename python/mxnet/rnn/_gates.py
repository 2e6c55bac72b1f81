"""The recurrences, from the projections of a step's input (`i2h`) and state (`h2h`).

Each returns the step's output and the next states. `slicing` holds further arguments of the
operator that separates the gates.
"""

from __future__ import annotations

from typing import Any

from .. import symbol
from ..symbol import Symbol
from ._base import Activation, BaseRNNCell, States


def plain_step(
    cell: BaseRNNCell, step: str, i2h: Symbol, h2h: Symbol, activation: Activation
) -> tuple[Symbol, States]:
    output = cell._get_activation(i2h + h2h, activation, name=step + "out")
    return output, [output]


def lstm_step(
    cell: BaseRNNCell,
    step: str,
    i2h: Symbol,
    h2h: Symbol,
    memory: Symbol,
    activation: Activation,
    **slicing: Any,
) -> tuple[Symbol, States]:
    sums = symbol.SliceChannel(i2h + h2h, num_outputs=4, name=step + "slice", **slicing)
    admit, keep, candidate, emit = (
        cell._get_activation(total, activation if gate == "c" else "sigmoid", name=step + gate)
        for gate, total in zip("ifco", sums, strict=True)
    )
    memory = symbol.elemwise_add(keep * memory, admit * candidate, name=step + "state")
    output = symbol.elemwise_mul(emit, cell._get_activation(memory, activation), name=step + "out")
    return output, [output, memory]


def gru_step(
    cell: BaseRNNCell,
    step: str,
    i2h: Symbol,
    h2h: Symbol,
    previous: Symbol,
    activation: Activation,
    **slicing: Any,
) -> tuple[Symbol, States]:
    new = symbol.SliceChannel(i2h, num_outputs=3, name=step + "_i2h_slice", **slicing)
    old = symbol.SliceChannel(h2h, num_outputs=3, name=step + "_h2h_slice", **slicing)
    recall = cell._get_activation(new[0] + old[0], "sigmoid", name=step + "_r_act")
    keep = cell._get_activation(new[1] + old[1], "sigmoid", name=step + "_z_act")
    candidate = cell._get_activation(new[2] + recall * old[2], activation, name=step + "_h_act")
    output = symbol.elemwise_add((1.0 - keep) * candidate, keep * previous, name=step + "out")
    return output, [output]
