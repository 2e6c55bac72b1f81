"""What a backend is, their registry, and the partitioning for one."""

import inspect
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from .. import _core
from ..base import MXNetError
from ..context import Context
from ..ndarray import NDArray
from ..symbol import Symbol
from ..symbol._nodes import Node, nodes_of

# Takes an array for each of a region's `inputs`, and gives a new one for each output.
Engine = Callable[..., Sequence[NDArray]]


@dataclass(frozen=True)
class Region:
    """A part of a graph, for one set of shapes, types and parameter values."""

    symbol: Symbol
    params: dict[str, NDArray]
    inputs: dict[str, NDArray]  # Those of the first call, in the order of every call.
    outputs: list[tuple[tuple[int, ...] | None, Any]]  # Shapes, unless values decide, and dtypes.
    ctx: Context


class Backend:
    """The options of `optimize_for` go to the constructor. They are saved as JSON."""

    def claims(self, node: Node) -> bool:
        """Whether the node should be part of a region."""
        raise NotImplementedError(f"{type(self).__name__} does not define claims")

    def compile(self, region: Region) -> Engine:
        """Raise `UnsupportedError` to leave this region to Sennit."""
        raise NotImplementedError(f"{type(self).__name__} does not define compile")


B = TypeVar("B", bound=type[Backend])
_registered: dict[str, type[Backend]] = {}


def register(name: str) -> Callable[[B], B]:
    """A decorator for a subclass of `Backend`. It replaces an earlier one of that name."""
    if name in ("NONE", *_core.fusing_backends()):
        raise ValueError(f"the name {name!r} is taken by MXNet")

    def add(cls: B) -> B:
        if not (isinstance(cls, type) and issubclass(cls, Backend)):
            raise TypeError(f"{cls!r} is not a subclass of mx.subgraph.Backend")
        _registered[name] = cls
        return cls

    return add


def list_backends() -> list[str]:
    """The names that `optimize_for` takes: MXNet's own, and the registered ones."""
    return [*_core.fusing_backends(), *_registered]


def create(name: str, options: Mapping[str, Any]) -> Backend | None:
    """None for MXNet's own backends, which only fuse layers."""
    if name not in list_backends():
        raise MXNetError(
            f"there is no backend named {name!r}; choose from {', '.join(list_backends())}"
        )
    make: Callable[..., Backend | None] = _registered.get(name, lambda: None)
    try:
        inspect.signature(make).bind(**options)
    except TypeError as error:
        raise MXNetError(f"the options of the backend {name}: {error}") from None
    return make(**options)


def delegated(symbol: Symbol, name: str, options: Mapping[str, Any]) -> Symbol:
    """The graph with regions for a backend. MXNet's own leave it as it is."""
    backend = create(name, options)
    if backend is None:
        return symbol

    def is_claimed(node: Node) -> bool:
        # A node without inputs may need the whole graph to tell its shape.
        is_free = node.inputs and node.op != "_delegate" and node.symbol.attr("ctx_group") is None
        return bool(is_free and backend.claims(node))

    claimed = list(map(is_claimed, nodes_of(symbol)[0]))
    settings = {"backend": name, "options": json.dumps(dict(options))}
    return type(symbol)(_core.delegate(symbol.handle, claimed, settings))


def undelegated(symbol: Symbol) -> Symbol:
    """The graph with the nodes of its regions in their place."""
    if all(node.op != "_delegate" for node in nodes_of(symbol)[0]):
        return symbol
    nodes: list[dict[str, Any]] = []

    def add(graph: dict[str, Any], operands: Iterator[list[int]] | None) -> list[list[int]]:
        values: list[Any] = []  # By node: its new position, or else the entries of its outputs.

        def moved(entries: list[list[int]]) -> list[list[int]]:
            pairs = ((values[position], output) for position, output, *_ in entries)
            return [[x, output, 0] if isinstance(x, int) else x[output] for x, output in pairs]

        for node in graph["nodes"]:
            if node["op"] == "null" and operands:
                values.append([next(operands)])
            elif node["op"] == "_delegate":
                values.append(add(node["subgraphs"][0], iter(moved(node["inputs"]))))
            else:
                nodes.append(node | {"inputs": moved(node["inputs"])})
                values.append(len(nodes) - 1)
        return moved(graph["heads"])

    whole = json.loads(symbol.handle.to_json())
    heads = add(whole, None)
    variables = [i for i, node in enumerate(nodes) if node["op"] == "null"]
    flat = {"nodes": nodes, "arg_nodes": variables, "heads": heads, "attrs": whole["attrs"]}
    return Symbol(_core.Symbol.from_json(json.dumps(flat).encode()))
