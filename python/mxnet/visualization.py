"""A symbol's layers as a table or as a drawing."""

import json
import math
import re
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .symbol import Symbol

_Shapes = Mapping[str, Sequence[int]]

_LEARNED_SUFFIXES = ("weight", "bias", "gamma", "beta", "parameters")
# Operators whose inputs after the first are learned, whatever their names.
_LAYERS = {"BatchNorm", "Convolution", "Deconvolution", "Embedding", "FullyConnected"}
_HIDDEN_SUFFIXES = tuple(
    f"_{name}"
    for name in "weight bias gamma beta moving_mean moving_var running_mean running_var".split()
)
_COLOURS = {
    "null": "#8dd3c7",
    "Convolution": "#fb8072",
    "FullyConnected": "#fb8072",
    "BatchNorm": "#bebada",
    "Activation": "#ffffb3",
    "LeakyReLU": "#ffffb3",
    "Pooling": "#80b1d3",
    "Concat": "#fdb462",
    "Flatten": "#fdb462",
    "Reshape": "#fdb462",
}
_OTHER_COLOUR = "#fccde5"


class _Graph:
    """A symbol's nodes, with the shapes and types of values by (node's number, output's number)."""

    def __init__(
        self, symbol: Symbol, shape: _Shapes | None, dtype: Mapping[str, Any] | None = None
    ) -> None:
        if not isinstance(symbol, Symbol):
            raise TypeError(f"symbol must be a Symbol, not {type(symbol).__name__}")
        internals = symbol.get_internals()
        graph = json.loads(internals.tojson(remove_amp_cast=False))
        self.nodes: list[dict[str, Any]] = graph["nodes"]
        values = [(node, output) for node, output, *_ in graph["heads"]]

        infer = internals.infer_shape_partial if shape is None else internals.infer_shape
        if (shapes := infer(**(shape or {}))[1]) is None:
            raise ValueError(f"the shapes {shape} do not determine all others")
        self.shapes = dict(zip(values, shapes, strict=True))
        self.dtypes = {}
        if dtype is not None:
            if (dtypes := internals.infer_type(**dtype)[1]) is None:
                raise ValueError(f"the types {dtype} do not determine all others")
            self.dtypes = dict(zip(values, dtypes, strict=True))

    def sample_shape(self, node: int, output: int = 0) -> str:
        """A value's shape without the batch axis."""
        return "x".join(map(str, self.shapes.get((node, output), ())[1:]))


def print_summary(
    symbol: Symbol,
    shape: _Shapes | None = None,
    line_length: int = 120,
    positions: Sequence[float] = [0.44, 0.64, 0.74, 1.0],
) -> None:
    """Print each layer's output shape, number of learned values and preceding layers.

    `shape` gives the inputs' shapes; without it, only parameters of a known size count.
    `positions` are the columns' right edges, in characters or as shares of `line_length`.
    """
    if len(positions) != 4:
        raise ValueError(f"positions needs an edge for each of the 4 columns, not {positions}")
    graph = _Graph(symbol, shape)
    edges = [int(edge * line_length if positions[-1] <= 1 else edge) for edge in positions]
    not_learned = {*(shape or ()), *symbol.list_auxiliary_states()}

    def row(*cells: object) -> str:
        line = ""
        for cell, edge in zip(cells, edges, strict=True):
            line = f"{line}{cell}"[:edge].ljust(edge)
        return line

    def learned(layer: dict[str, Any]) -> dict[int, int]:
        """The size of each of the layer's parameters, by its node's number."""
        sizes = {}
        for place, (number, *_) in enumerate(layer["inputs"]):
            name, dims = graph.nodes[number]["name"], graph.shapes.get((number, 0))
            is_weight = name.endswith(_LEARNED_SUFFIXES) or (place and layer["op"] in _LAYERS)
            if graph.nodes[number]["op"] == "null" and is_weight and name not in not_learned:
                sizes[number] = math.prod(dims) if dims else 0
        return sizes

    listed = {n: node for n, node in enumerate(graph.nodes) if n == 0 or node["op"] != "null"}
    parameters: dict[int, int] = {}
    entries = []
    for number, node in listed.items():
        own = learned(node)
        parameters |= own
        sources = [listed[source]["name"] for source, *_ in node["inputs"] if source in listed]
        first, *others = sources or [""]
        output = "" if shape is None else graph.sample_shape(number)
        lines = [row(f"{node['name']}({node['op']})", output, sum(own.values()), first)]
        entries.append("\n".join(lines + [row("", "", "", source) for source in others]))

    thin, thick = "_" * line_length, "=" * line_length
    header = row("Layer (type)", "Output Shape", "Param #", "Previous Layer")
    total = f"Total params: {sum(parameters.values())}"
    print(thin, header, thick, f"\n{thin}\n".join(entries), thick, total, thin, sep="\n")


def _label(node: dict[str, Any]) -> str:
    op, settings = node["op"], node.get("attrs", {})

    def sizes(key: str, default: str) -> str:
        return "x".join(re.findall(r"\d+", settings.get(key, ""))) or default

    window = f"{sizes('kernel', '[]')}/{sizes('stride', '1')}"
    details = {
        "Convolution": f"{window}, {settings.get('num_filter')}",
        "Pooling": f"{settings.get('pool_type', 'max')}, {window}",
        "FullyConnected": settings.get("num_hidden"),
        "Activation": settings.get("act_type"),
        "LeakyReLU": settings.get("act_type", "Leaky"),
    }
    if op == "Custom":
        return str(settings["op_type"])
    return f"{op}\n{details[op]}" if op in details else str(node["name"])


def plot_network(
    symbol: Symbol,
    title: str = "plot",
    save_format: str = "pdf",
    shape: _Shapes | None = None,
    dtype: Mapping[str, Any] | None = None,
    node_attrs: Mapping[str, str] = {},
    hide_weights: bool = True,
) -> Any:
    """The graph as a `graphviz.Digraph`, which needs the graphviz package.

    With the inputs' `shape` or `dtype`, each edge shows its own. `node_attrs` are Graphviz
    attributes for every node. `hide_weights` leaves out the variables that are named as parameters.
    """
    graph = _Graph(symbol, shape, dtype)
    try:
        from graphviz import Digraph
    except ImportError as error:
        raise ImportError("plot_network needs the package graphviz") from error

    counts = Counter(node["name"] for node in graph.nodes)
    if repeated := [name for name, count in counts.items() if count > 1]:
        warnings.warn(
            f"nodes that share a name are drawn as one, which may look like a cycle: {repeated}",
            RuntimeWarning,
            stacklevel=2,
        )
    shown = {
        number: node
        for number, node in enumerate(graph.nodes)
        if not (hide_weights and node["op"] == "null" and node["name"].endswith(_HIDDEN_SUFFIXES))
    }
    drawing = Digraph(name=title, format=save_format)
    for node in shown.values():
        look = {
            "label": _label(node),
            "shape": "oval" if node["op"] == "null" else "box",
            "fillcolor": _COLOURS.get(node["op"], _OTHER_COLOUR),
            "style": "filled",
            "fixedsize": "true",
            "width": "1.3",
            "height": "0.8034",
        }
        drawing.node(node["name"], **{**look, **node_attrs})
    for node in shown.values():
        for source, output, *_ in node["inputs"]:
            if source not in shown:
                continue
            label = "" if shape is None else graph.sample_shape(source, output)
            if (source, output) in graph.dtypes:
                label += f"({np.dtype(graph.dtypes[source, output]).name})"
            # Reversed edges put the inputs at the bottom.
            drawing.edge(node["name"], shown[source]["name"], label, dir="back", arrowtail="open")
    return drawing
