"""The `-model.json` file of `Block.save` and `Block.load`.

It nests one entry for each block, under its class name in lower case and its number in a walk that
takes parents first. An entry has the block's `orig_name`, and `children`, which maps each child's
name to its key. A hybrid block's also has `hybridized`, and if that is true its graph: `symbol`
and `inputs` as JSON text, `in_format` and `out_format`.
"""

from __future__ import annotations

import itertools
import json
from collections import OrderedDict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ... import symbol
from ...base import write_atomically
from ..parameter import Parameter
from ._base import Block
from ._hybrid import HybridBlock

_Entry = dict[str, Any]


def _label(block: Block, numbers: Iterator[int]) -> str:
    return f"{type(block).__name__.lower()}{next(numbers)}"


def _describe(block: Block, numbers: Iterator[int]) -> _Entry:
    label = _label(block, numbers)
    entry: _Entry = {"orig_name": block.name}
    if isinstance(block, HybridBlock):
        entry["hybridized"] = bool(block._active and block._cached_graph)
        if entry["hybridized"]:
            inputs, output = block._cached_graph
            entry["inputs"], entry["symbol"] = [var.tojson() for var in inputs], output.tojson()
            entry["in_format"], entry["out_format"] = block._in_format, block._out_format
    entry["children"] = {child.name: key for key, child in block._children.items()}
    for child in block._children.values():
        entry |= _describe(child, numbers)
    return {label: entry}


def save_model(network: Block, prefix: str) -> None:
    """`Block.save`."""
    structure = json.dumps(_describe(network, itertools.count()))
    network.save_parameters(f"{prefix}-model.params")
    write_atomically(f"{prefix}-model.json", structure.encode())


def _paired(block: Block, parent: _Entry, numbers: Iterator[int]) -> Iterator[tuple[Block, _Entry]]:
    label = _label(block, numbers)
    if label not in parent:
        raise ValueError(f"it has no '{label}' in the place of '{block.name}'")
    yield block, parent[label]
    for child in block._children.values():
        yield from _paired(child, parent[label], numbers)


def _by_saved_name(pairs: list[tuple[Block, _Entry]]) -> dict[str, Parameter]:
    """The parameters under the names that they had when saved, since prefixes are counted."""
    found = {param.name: param for block, _ in pairs for param in block.params.values()}
    for block, entry in pairs:
        for name, param in block.params.items():
            if block.prefix and name.startswith(block.prefix):
                found[entry["orig_name"] + name.removeprefix(block.name)] = param
    return found


def _graph(entry: _Entry, params: dict[str, Parameter]) -> tuple[Any, ...]:
    inputs = [symbol.load_json(text) for text in entry["inputs"]]
    output = symbol.load_json(entry["symbol"])
    names = set(output.list_inputs()) - {var.name for var in inputs}
    if unknown := sorted(names - params.keys()):
        raise ValueError(f"the graph of '{entry['orig_name']}' needs the parameters {unknown}")
    variables: dict[str, Any] = {name: params[name].var() for name in names}
    return inputs, output(**variables) if variables else output


def load_model(network: Block, prefix: str) -> None:
    """`Block.load`."""
    path = f"{prefix}-model.json"
    try:
        pairs = list(_paired(network, json.loads(Path(path).read_bytes()), itertools.count()))
        params = _by_saved_name(pairs)
        graphs = [
            (block, _graph(entry, params), entry["in_format"], entry["out_format"])
            for block, entry in pairs
            if isinstance(block, HybridBlock) and entry["hybridized"]
        ]
        keys = [(block, list(entry["children"].values())) for block, entry in pairs]
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise ValueError(f"'{path}' does not describe this network: {error}") from error
    for block, saved in keys:
        # The paths in the parameter file are made of these. Children of one name leave only one.
        if len(saved) == len(block._children):
            block._children = OrderedDict(zip(saved, block._children.values(), strict=True))
    network.load_parameters(f"{prefix}-model.params")
    for hybrid, graph, in_format, out_format in graphs:
        hybrid._clear_cached_op()
        hybrid._in_format, hybrid._out_format = in_format, out_format
        hybrid._cached_graph, hybrid._active = graph, True
