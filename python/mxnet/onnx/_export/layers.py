"""Layers that ONNX has whole, and that runtimes would not recognize in their primitives.

A rule takes the node and its inputs. It returns None to leave a use of the layer to the primitives.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ... import _core
from ...symbol._nodes import Node
from .._common import GATES, Shape, is_float, is_static, refuse_unless, with_size
from . import algebra, functions
from .algebra import apply, cast, concatenate, reshape, section
from .graph import Value
from .primitives import standardize_rows
from .steps import types_of
from .windows import resize


def _batch_norm(node: Node, x: Value, gamma: Value, *others: Value) -> Value | None:
    axis = node["axis"] if node.op == "BatchNorm" else 1
    if node["output_mean_var"] or axis % x.rank != 1 or not is_static(gamma.shape):
        return None
    if node["fix_gamma"]:
        gamma = x.graph.constant(np.ones(gamma.shape, gamma.dtype), gamma.call.name)
    settings: dict[str, Any] = {"epsilon": float(node["eps"]), "momentum": float(node["momentum"])}
    return cast(
        cast(x, gamma.dtype).then("BatchNormalization", gamma, *others, **settings), x.dtype
    )


def _layer_norm(node: Node, x: Value, gamma: Value, beta: Value) -> Value | None:
    if node["output_mean_var"] or node["axis"] % x.rank != x.rank - 1:
        return None
    return cast(standardize_rows(None, node["eps"], cast(x, gamma.dtype), gamma, beta), x.dtype)


def _instance_norm(node: Node, x: Value, gamma: Value, beta: Value) -> Value:
    y = cast(x, gamma.dtype).then("InstanceNormalization", gamma, beta, epsilon=float(node["eps"]))
    return cast(y, x.dtype)


def _group_norm(node: Node, x: Value, gamma: Value, beta: Value) -> Value | None:
    """MXNet's has one gamma for each group, not for each channel."""
    if node["output_mean_var"]:
        return None
    groups = node["num_groups"]
    grouped = reshape(x, (x.shape[0], groups, x.shape[1] // groups * math.prod(x.shape[2:])))
    return reshape(_instance_norm(node, grouped, gamma, beta), x.shape)


def _leaky(node: Node, x: Value, gamma: Value | None = None) -> Value | None:
    kind = node["act_type"]
    if gamma and gamma.rank == 1:
        return x.then("PRelu", reshape(gamma, (*gamma.shape, *[1] * (x.rank - 2))))
    if kind in ("leaky", "elu"):
        return x.then("Elu" if kind == "elu" else "LeakyRelu", alpha=float(node["slope"]))
    return x.then(kind.capitalize()) if kind in ("gelu", "selu") else None


def _clip(node: Node, x: Value) -> Value | None:
    low, high = node["a_min"], node["a_max"]
    return apply("Clip", x, low, high) if is_float(x.dtype) and low <= high else None


def _require_sizes(node: Node, x: Value) -> None:
    """An imported model may have folded its inputs' fixed sizes into constants."""
    for axis, (size, fixed) in enumerate(zip(x.shape, node["sizes"], strict=False)):
        refuse_unless(
            fixed == -1 or isinstance(size, int),
            f"axis {axis} cannot be dynamic, since the imported model fixes its size at {fixed}",
        )


def _where(node: Node, condition: Value, chosen: Value, other: Value) -> Value:
    """The operator itself is lowered only for fixed sizes, since its inference waits for them."""
    flags = reshape(condition, condition.shape + (1,) * (chosen.rank - condition.rank))
    return functions.call("select", cast(cast(flags, "bool"), chosen.dtype), chosen, other)


def _resized_shape(node: Node, x: Value, like: Sequence[Value]) -> Shape:
    """The operator scales sizes in float32. Multiples of 1/64 need none, and so suit any size."""
    scales = node["scale_height"], node["scale_width"]
    if node["mode"] == "size" and all(each and each * 64 % 1 == 0 for each in scales):
        sizes = (
            size * int(each * 64) // 64 for size, each in zip(x.shape[2:], scales, strict=True)
        )
        return (*x.shape[:2], *sizes)
    return _core.output_types(node.symbol.handle, types_of([x, *like]))[0][1]


def _bilinear(node: Node, x: Value, *like: Value) -> Value:
    shape = _resized_shape(node, x, like)
    grid = "align_corners" if node["align_corners"] else "pytorch_half_pixel"
    return resize(x, shape, mode="linear", coordinate_transformation_mode=grid)


def _roi_align(node: Node, x: Value, regions: Value) -> Value | None:
    if node["position_sensitive"]:
        return None
    count, (height, width) = regions.shape[0], node["pooled_size"]
    images = cast(reshape(section(regions, 1, 0, 1), [count]), "int64")
    y = x.then(
        "RoiAlign",
        section(regions, 1, 1, 4),
        apply("Max", images, 0),
        shape=(count, x.shape[1], height, width),
        coordinate_transformation_mode="half_pixel" if node["aligned"] else "output_half_pixel",
        output_height=height,
        output_width=width,
        sampling_ratio=max(node["sample_ratio"], 0),
        spatial_scale=float(node["spatial_scale"]),
    )
    return apply("Where", reshape(apply("Less", images, 0), (count, 1, 1, 1)), 0, y)


def _roi_pooling(node: Node, x: Value, regions: Value) -> Value:
    size, scale = list(node["pooled_size"]), float(node["spatial_scale"])
    shape = regions.shape[0], x.shape[1], *size
    return x.then("MaxRoiPool", regions, shape=shape, pooled_shape=size, spatial_scale=scale)


def _boolean_mask(node: Node, x: Value, mask: Value) -> Value:
    axis = node["axis"] % x.rank
    y = x.then("Compress", cast(mask, "bool"), axis=axis)
    return x.graph.settled(y, with_size(x.shape, axis, None))


def _choices(node: Node, weights: Value) -> list[Value]:
    types = _core.output_types(node.symbol.handle, types_of([weights]))
    rows, count = math.prod(weights.shape[:-1]), int(np.prod(node["shape"] or 1))
    scores = reshape(cast(weights, "float32"), (rows, weights.shape[-1])).then("Log")
    (drawn,) = scores.graph.call(
        "Multinomial", [scores], [("int32", (rows, count))], sample_size=count
    )
    results = drawn, scores.then("GatherElements", drawn, shape=drawn.shape, axis=1)
    return [
        cast(reshape(x, shape), dtype) for x, (dtype, shape) in zip(results, types, strict=False)
    ]


_CELLS: dict[str, tuple[str, dict[str, Any]]] = {
    "lstm": ("LSTM", {}),
    "gru": ("GRU", {"linear_before_reset": 1}),
    "rnn_tanh": ("RNN", {}),
    "rnn_relu": ("RNN", {"activations": ["Relu"]}),
}


def _recurrent(node: Node, x: Value, packed: Value, *others: Value) -> list[Value] | None:
    if node["projection_size"] is not None or node["lstm_state_clip_min"] is not None:
        return None
    op, settings = _CELLS[node["mode"]]
    gates = GATES[op]
    units, layers, ways = node["state_size"], node["num_layers"], 2 if node["bidirectional"] else 1
    settings = settings | {"direction": "bidirectional" if ways == 2 else "forward"}
    if "activations" in settings:
        settings["activations"] = settings["activations"] * ways
    states = others[: 2 if op == "LSTM" else 1]
    lengths = cast(others[-1], "int32") if node["use_sequence_length"] else None
    steps, batch, _ = x.shape
    rows, used = len(gates) * units, 0

    def unpack(*shape: int) -> Value:
        """The next matrix or bias, with its gates in ONNX's order."""
        nonlocal used
        flat = section(packed, 0, used, rows * math.prod(shape))
        used += flat.shape[0]
        whole = reshape(flat, (1, rows, *shape))
        return concatenate([section(whole, 1, gate * units, units) for gate in gates], 1)

    # The first layer's width follows from the number of parameters, and so is never dynamic.
    later = (layers - 1) * ways * rows * (units * ways + units + 2)
    width = (packed.shape[0] - later) // (ways * rows) - units - 2
    widths = [width] * ways + [units * ways] * (ways * (layers - 1))
    matrices = [(unpack(each), unpack(units)) for each in widths]
    cells = [(*pair, concatenate([unpack(), unpack()], 1)) for pair in matrices]
    finals = []
    for first in range(0, len(cells), ways):
        weights = [concatenate(each, 0) for each in zip(*cells[first : first + ways], strict=True)]
        starts = [section(state, 0, first, ways) for state in states]
        results = [(x.dtype, (steps, ways, batch, units)), *types_of(starts)]
        operands = [x, *weights, lengths, *starts]
        y, *ends = x.graph.call(op, operands, results, hidden_size=units, **settings)
        x = reshape(algebra.transpose(y, [0, 2, 1, 3]), (steps, batch, ways * units))
        finals.append(ends)
    return [x, *(concatenate(each, 0) for each in zip(*finals, strict=True))][: len(node.symbol)]


LAYERS: dict[str, Callable[..., Value | list[Value] | None]] = {
    "BatchNorm": _batch_norm,
    "BatchNorm_v1": _batch_norm,
    "_contrib_SyncBatchNorm": _batch_norm,
    "LayerNorm": _layer_norm,
    "InstanceNorm": _instance_norm,
    "GroupNorm": _group_norm,
    "LeakyReLU": _leaky,
    "clip": _clip,
    "where": _where,
    "_require_sizes": _require_sizes,
    "_contrib_BilinearResize2D": _bilinear,
    "_contrib_ROIAlign": _roi_align,
    "ROIPooling": _roi_pooling,
    "_contrib_boolean_mask": _boolean_mask,
    "_sample_multinomial": _choices,
    "RNN": _recurrent,
}
