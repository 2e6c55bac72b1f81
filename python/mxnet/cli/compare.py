"""Judge backends or precisions against float64, and find where one diverges.

A side is BACKEND[:PRECISION], such as native, native:bf16, ONNXRuntime or TensorRT:fp16. Its error
is the greatest difference in a tensor, divided by the greatest magnitude in that tensor, so that
values near zero do not count for more. The exit status is 3 if a side's outputs diverge.

  sennit compare resnet-symbol.json native TensorRT:fp16 --input batch.npy --gpu 0
"""

import argparse
import json
import math
from typing import Any

import numpy as np

from .. import _core, symbol
from ..base import MXNetError
from ..ndarray import NDArray
from ..onnx._common import is_float, type_name
from ..symbol import Symbol
from ..symbol._nodes import nodes_of
from ._models import PRECISIONS, Model, add_device_argument, add_model_arguments, compiled
from ._text import add_json_option, show, table

DIVERGED = 3
_FRACTION_BITS = {"fp32": 23, "fp16": 10, "bf16": 7}


def _side(text: str) -> tuple[str, str]:
    backend, _, precision = text.partition(":")
    if precision not in ("", *PRECISIONS):
        raise argparse.ArgumentTypeError(f"the precision must be one of {', '.join(PRECISIONS)}")
    return backend, precision or "fp32"


def _tolerance(text: str) -> float:
    if not float(text) >= 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0 on")
    return float(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    add = parser.add_argument
    add("sides", nargs="+", type=_side, metavar="SIDE", help="BACKEND[:PRECISION]")
    add("--input", action="append", default=[], metavar="[NAME=]FILE.npy", help="else made up")
    add("--tolerance", type=_tolerance, help="by default, half of the precision's digits")
    add_device_argument(parser)
    add_json_option(parser)


def _in_float64(graph: Symbol) -> Symbol:
    """With float64 wherever a setting names a floating-point type."""

    def widen(nodes: list[dict[str, Any]]) -> None:
        for node in nodes:
            settings = node.setdefault("attrs", {})
            if node["op"] == "null":
                continue
            defaults = {
                each.name: each.default for each in _core.find_operator(node["op"]).attributes
            }
            if is_float(settings.get("dtype") or defaults.get("dtype") or ""):
                settings["dtype"] = "float64"
            for body in node.get("subgraphs", ()):
                widen(body["nodes"])

    described = json.loads(graph.tojson())
    widen(described["nodes"])
    return symbol.load_json(json.dumps(described))


def _error(result: NDArray, reference: NDArray) -> float:
    got, wanted = (each.astype("float64").asnumpy() for each in (result, reference))
    if got.shape != wanted.shape:
        return math.inf
    differs = (got != wanted) & ~(np.isnan(got) & np.isnan(wanted))
    distance = np.abs(got[differs] - wanted[differs]).max(initial=0)
    scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=0) or 1
    return float(distance / scale) if np.isfinite(distance) else math.inf


def _all_layers(graph: Symbol) -> Symbol:
    nodes, _ = nodes_of(symbol.load_json(graph.tojson()))  # Without the casts of mixed precision.
    return symbol.Group([node.symbol for node in nodes if node.op != "null"])


def run(options: argparse.Namespace) -> int:
    model = Model.load(options.model, options.params)
    given = model.by_input(options.input, "--input")
    arrays = model.arrays(options, model.read_inputs(given, options))
    wide = {
        n: x.astype("float64") if is_float(type_name(x.dtype)) else x for n, x in arrays.items()
    }

    def exact(graph: Symbol) -> list[NDArray]:
        try:
            return compiled(_in_float64(graph))(wide)
        except MXNetError as error:
            raise MXNetError(f"the model does not run in float64: {error}") from None

    def errors(graph: Symbol, side: tuple[str, str]) -> list[tuple[str, float]]:
        results = compiled(graph, *side)(arrays)
        return list(zip(graph.list_outputs(), map(_error, results, exact(graph)), strict=True))

    sides = []
    for side in options.sides:
        usual = 2 ** (-_FRACTION_BITS[side[1]] / 2)
        tolerance = usual if options.tolerance is None else options.tolerance
        output, error = max(errors(model.symbol, side), key=lambda pair: pair[1])
        report = {"side": ":".join(side), "output": output, "error": error, "tolerance": tolerance}
        report |= {"agrees": error <= tolerance, "first_divergent_layer": None}
        if error > tolerance:  # Asking for every layer keeps them from fusing, so it comes second.
            beyond = (name for name, e in errors(_all_layers(model.symbol), side) if e > tolerance)
            report["first_divergent_layer"] = next(beyond, None)
        sides.append(report)

    def verdict(side: dict[str, Any]) -> str:
        if side["agrees"]:
            return "agrees"
        layer = side["first_divergent_layer"]
        return f"diverges at {layer}" if layer else "diverges when fused"

    rows = [(x["side"], f"{x['error']:.2e}", f"{x['tolerance']:.2e}", verdict(x)) for x in sides]
    show(options, {"sides": sides}, table(("side", "error", "tolerance", "verdict"), rows))
    return 0 if all(each["agrees"] for each in sides) else DIVERGED
