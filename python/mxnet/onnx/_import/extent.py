"""How many nodes a model stands for, and how deeply they are nested."""

from collections.abc import Iterator, Sequence

import onnx

from ... import _core
from .._common import refuse_unless

FunctionKey = tuple[str, str, str]  # A domain, a name and an overload.


def functions_of(model: onnx.ModelProto) -> dict[FunctionKey, onnx.FunctionProto]:
    return {(each.domain, each.name, each.overload): each for each in model.functions}


def callee_of(node: onnx.NodeProto) -> FunctionKey:
    return node.domain, node.op_type, node.overload


def all_nodes(nodes: Sequence[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    """With those in their bodies."""
    for node in nodes:
        yield node
        for attribute in node.attribute:
            yield from all_nodes(attribute.g.node)


def require_within_limits(count: int, depth: int) -> None:
    refuse_unless(
        depth <= _core.max_nesting,
        f"the model's bodies and functions are nested over {_core.max_nesting} deep",
    )
    refuse_unless(
        count <= _core.max_nodes,
        f"the model stands for {count} nodes, over the limit of {_core.max_nodes}",
    )


def check_extent(model: onnx.ModelProto) -> None:
    """Import writes out each call of a function, so a small file can stand for any number of nodes.

    A graph that is passed to a function counts once here, so the reader keeps count as well.
    """
    functions = functions_of(model)
    measured: dict[FunctionKey, tuple[int, int]] = {}
    entered = set()

    def measure_call(key: FunctionKey, depth: int) -> tuple[int, int]:
        if key not in measured:
            refuse_unless(key not in entered, f"the function {key[1]} calls itself")
            entered.add(key)
            measured[key] = measure(functions[key].node, depth)
        return measured[key]

    def measure(nodes: Sequence[onnx.NodeProto], depth: int) -> tuple[int, int]:
        """Their number, and the levels below them."""
        count, levels = len(nodes), 0
        require_within_limits(count, depth)
        for node in nodes:
            parts = [measure(x.g.node, depth + 1) for x in node.attribute if x.HasField("g")]
            if (key := callee_of(node)) in functions:
                parts.append(measure_call(key, depth + 1))
            for inner_count, inner_levels in parts:
                count, levels = count + inner_count, max(levels, inner_levels + 1)
        require_within_limits(count, depth + levels)
        return count, levels

    measure(model.graph.node, 0)
