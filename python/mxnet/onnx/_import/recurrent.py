"""RNN, GRU and LSTM: as MXNet's fused layer where that fits, and otherwise as a loop."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._common import GATES, refuse_unless
from . import algebra
from .algebra import apply, concatenate, reshape, section, transpose, unary
from .control_flow import scan
from .layers import matmul
from .rules import Rule, imports
from .tensors import Graph, Tensor

_USUAL = {"RNN": ["tanh"], "GRU": ["sigmoid", "tanh"], "LSTM": ["sigmoid", "tanh", "tanh"]}


@dataclass
class _Cell:
    """One direction of a layer. The gates are in ONNX's order."""

    kind: str
    units: int
    from_input: Tensor
    from_state: Tensor
    input_bias: Tensor
    state_bias: Tensor
    peepholes: Tensor | None
    activations: list[str]
    clip: float | None
    resets_late: bool

    @property
    def mode(self) -> str | None:
        """Of the fused layer that computes the same, if there is one."""
        if self.peepholes or self.clip or (self.kind == "GRU" and not self.resets_late):
            return None
        if self.kind == "RNN" and self.activations != ["sigmoid"]:
            return f"rnn_{self.activations[0]}"
        return self.kind.lower() if self.activations == _USUAL[self.kind] else None

    def part(self, x: Tensor, gate: int, axis: int = -1) -> Tensor:
        return section(x, axis, gate * self.units, self.units)

    def packed(self) -> list[Tensor]:
        order = np.argsort(GATES[self.kind])
        given = self.from_input, self.from_state, self.input_bias, self.state_bias
        arrays = [concatenate([self.part(x, int(gate), 0) for gate in order], 0) for x in given]
        return [reshape(x, [math.prod(x.shape)]) for x in arrays]

    def activate(self, which: int, x: Tensor) -> Tensor:
        x = unary("clip", x, a_min=-self.clip, a_max=self.clip) if self.clip else x
        return unary(self.activations[which], x)

    def step(self, x: Tensor, hidden: Tensor, memory: Tensor | None = None) -> list[Tensor]:
        def affine(vector: Tensor, matrix: Tensor, bias: Tensor) -> Tensor:
            return apply("Add", matmul(x.graph, vector, transpose(matrix, (1, 0))), bias)

        fed = affine(x, self.from_input, self.input_bias)
        kept = affine(hidden, self.from_state, self.state_bias)
        sums = apply("Add", fed, kept)
        if self.kind == "RNN":
            return [self.activate(0, sums)]
        if memory is None:
            update, reset = (self.activate(0, self.part(sums, gate)) for gate in (0, 1))
            if self.resets_late:
                recalled = apply("Mul", reset, self.part(kept, 2))
            else:
                own = (self.part(each, 2, 0) for each in (self.from_state, self.state_bias))
                recalled = affine(apply("Mul", reset, hidden), *own)
            new = self.activate(1, apply("Add", self.part(fed, 2), recalled))
            return [apply("Add", new, apply("Mul", update, apply("Sub", hidden, new)))]

        def gate(which: int, seen: Tensor) -> Tensor:
            total = self.part(sums, which)
            if self.peepholes:
                total = apply("Add", total, apply("Mul", self.part(self.peepholes, which), seen))
            return self.activate(0, total)

        added = apply("Mul", gate(0, memory), self.activate(1, self.part(sums, 3)))
        memory = apply("Add", apply("Mul", gate(2, memory), memory), added)
        return [apply("Mul", gate(1, memory), unary(self.activations[2], memory)), memory]

    def run(self, x: Tensor, states: list[Tensor], lengths: Tensor | None) -> list[Tensor]:
        """The sequence of results, and the last states, each with a first axis of size 1."""
        g = x.graph
        if self.mode:
            settings = {"state_size": self.units, "num_layers": 1, "state_outputs": True}
            by_length = {"use_sequence_length": True, "sequence_length": lengths and lengths.symbol}
            operands = [x, concatenate(self.packed(), 0), *states]
            made = g.node(
                "RNN", operands, mode=self.mode, **settings, **by_length if lengths else {}
            )
            shapes = [(*x.shape[:2], self.units), *(each.shape for each in states)]
            return [g.wrap(v, x.dtype, shape) for v, shape in zip(made, shapes, strict=True)]

        def step(*given: Tensor) -> list[Tensor]:
            *before, row, time = given
            after = self.step(row, *before)
            if not lengths:
                return [*after, after[0]]
            is_live = apply("Less", time, reshape(algebra.cast(lengths, "int64"), (x.shape[1], 1)))
            held = [algebra.where(is_live, *pair) for pair in zip(after, before, strict=True)]
            return [*held, algebra.where(is_live, after[0], 0)]

        starts = [reshape(each, each.shape[1:]) for each in states]
        *ends, results = scan(g, step, starts, [x, algebra.iota(g, x.shape[0])])
        return [results, *(reshape(each, (1, *each.shape)) for each in ends)]


def _rule(kind: str) -> Rule:
    def rule(
        g: Graph,
        x: Tensor,
        *given: Tensor | None,
        hidden_size: int,
        direction: str,
        activations: list[str] | None = None,
        clip: float | None = None,
        layout: int = 0,
        linear_before_reset: int = 0,
        input_forget: int = 0,
        output_sequence: int = 0,
    ) -> list[Tensor]:
        inputs: list[Any] = [*given, *[None] * 5][:7]
        w, r, bias, lengths, *starts, peepholes = inputs
        ways, usual = w.shape[0], _USUAL[kind]
        refuse_unless(ways in (1, 2), f"its weights are for {ways} directions")
        names = [name.lower() for name in activations or usual * ways]
        refuse_unless(
            {*names} <= {"relu", "sigmoid", "tanh"}, f"Sennit's cells lack one of {names}"
        )
        refuse_unless(not input_forget, "Sennit's LSTM does not couple its gates")
        swapped: Callable[[Tensor], Tensor] = lambda a: transpose(a, (1, 0, 2)) if layout else a  # noqa: E731
        x, zero = swapped(x), g.constant(np.zeros((), x.dtype))
        bias = bias or algebra.expand(zero, (ways, 2 * w.shape[1]))
        states = [
            swapped(start) if start else algebra.expand(zero, (ways, x.shape[1], hidden_size))
            for start in starts[: 2 if kind == "LSTM" else 1]
        ]

        def reversed_if(backwards: bool, sequence: Tensor) -> Tensor:
            if not backwards:
                return sequence
            settings: dict[str, Any] = {
                "use_sequence_length": bool(lengths),
                "shape": sequence.shape,
            }
            return sequence.then("SequenceReverse", *filter(None, [lengths]), **settings)

        runs = []
        for way in range(ways):
            own = [
                a and reshape(section(a, 0, way, 1), a.shape[1:]) for a in (w, r, bias, peepholes)
            ]
            biases = [section(own[2], 0, half * w.shape[1], w.shape[1]) for half in (0, 1)]
            functions = names[way * len(usual) :][: len(usual)]
            settings = own[3], functions, clip, bool(linear_before_reset)
            cell = _Cell(kind, hidden_size, own[0], own[1], biases[0], biases[1], *settings)
            backwards = way == 1 or direction == "reverse"
            first = [section(state, 0, way, 1) for state in states]
            y, *ends = cell.run(reversed_if(backwards, x), first, lengths)
            runs.append([reversed_if(backwards, y), *ends])
        results, *finals = zip(*runs, strict=True)
        y = algebra.stack(results, 1)
        y = transpose(y, (2, 0, 1, 3)) if layout else y
        return [y, *(swapped(concatenate(each, 0)) for each in finals)]

    return rule


for _kind in _USUAL:
    imports(_kind)(_rule(_kind))
