"""Operators that read and write at computed positions, or that choose among elements."""

import math
from typing import Any

import numpy as np

from ..._core import Dim
from .._common import Shape, is_float, normal_axis
from . import algebra
from .algebra import along, apply, cast, from_start, iota, reshape, section, where
from .rules import imports
from .tensors import Graph, Tensor, number

imports("Gather")(lambda g, x, indices, axis: algebra.take(x, indices, axis))


def _element_coordinates(x: Tensor, indices: Tensor, axis: int) -> Tensor:
    """For each index, its own coordinates with itself in the place of `axis`. These come first."""
    own = [along(iota(x.graph, size), i, x.rank) for i, size in enumerate(indices.shape)]
    own[x.axis(axis)] = cast(indices, "int64")
    return algebra.stack([algebra.expand(each, indices.shape) for each in own], 0)


@imports("GatherElements")
def _gather_elements(g: Graph, x: Tensor, indices: Tensor, axis: int) -> Tensor:
    return x.then("gather_nd", _element_coordinates(x, indices, axis), shape=indices.shape)


def _row_coordinates(indices: Tensor, batch_dims: int = 0) -> Tensor:
    """From ONNX's rows of coordinates to MXNet's columns, after those of the batch."""
    rows = indices.shape[:-1] or (1,)
    columns = algebra.move_axis(reshape(cast(indices, "int64"), (*rows, indices.shape[-1])), -1, 0)
    batch = [along(iota(indices.graph, rows[i]), i + 1, columns.rank) for i in range(batch_dims)]
    return algebra.concatenate([*(algebra.expand(each, (1, *rows)) for each in batch), columns], 0)


@imports("GatherND")
def _gather_rows(g: Graph, x: Tensor, indices: Tensor, batch_dims: int = 0) -> Tensor:
    shape = indices.shape[:-1] + x.shape[batch_dims + indices.shape[-1] :]
    return reshape(x.then("gather_nd", _row_coordinates(indices, batch_dims)), shape)


def _scatter(x: Tensor, coordinates: Tensor, updates: Tensor, reduction: str) -> Tensor:
    g, depth = x.graph, coordinates.shape[0]
    places, width = math.prod(x.shape[:depth]), math.prod(x.shape[depth:])
    count = math.prod(coordinates.shape[1:])
    positions = reshape(iota(g, places), x.shape[:depth]).then("gather_nd", coordinates)
    rows, updates = reshape(x, (places, width)), reshape(updates, (count, width))
    positions = reshape(positions, (count,))
    if reduction in ("none", "add"):
        op = "_index_add" if reduction == "add" else "_contrib_index_copy"
        return reshape(rows.then(op, positions, updates), x.shape)
    if reduction == "mean":
        totals = rows.then("_index_add", positions, updates)
        ones = [algebra.unary("ones_like", each) for each in (rows, updates)]
        terms = ones[0].then("_index_add", positions, ones[1])
        if not is_float(x.dtype):  # It rounds down.
            totals = apply("Sub", totals, apply("Mod", totals, terms))
        return reshape(apply("Div", totals, terms), x.shape)
    # Every update is offered to every place, which takes memory for all those pairs.
    hits = apply("Equal", reshape(positions, (count, 1, 1)), reshape(iota(g, places), (places, 1)))
    offered = where(hits, reshape(updates, (count, 1, width)), 1 if reduction == "mul" else rows)
    joined = algebra.reduce("prod" if reduction == "mul" else reduction, offered, [0])
    return reshape(apply(reduction.capitalize(), rows, joined), x.shape)


@imports("ScatterElements", "Scatter")
def _scatter_elements(
    g: Graph, x: Tensor, indices: Tensor, updates: Tensor, axis: int, reduction: str = "none"
) -> Tensor:
    return _scatter(x, _element_coordinates(x, indices, axis), updates, reduction)


@imports("ScatterND")
def _scatter_rows(
    g: Graph, x: Tensor, indices: Tensor, updates: Tensor, reduction: str = "none"
) -> Tensor:
    return _scatter(x, _row_coordinates(indices), updates, reduction)


@imports("OneHot")
def _one_hot(g: Graph, indices: Tensor, depth: Tensor, values: Tensor, axis: int) -> Tensor:
    length = number(cast(depth, "int64") if is_float(depth.dtype) and depth.is_fixed else depth)
    length = int(length) if isinstance(length, float) else length
    axis = normal_axis(axis, indices.rank + 1)
    marked = algebra.stack([from_start(indices, length)], axis)
    is_on = apply("Equal", marked, along(iota(g, length), axis, marked.rank))
    return where(is_on, section(values, 0, 1, 1), section(values, 0, 0, 1))


@imports("TopK")
def _top(g: Graph, x: Tensor, k: Any, axis: int, largest: int = 1, sorted: int = 1) -> list[Tensor]:
    """The results are always sorted, which is one of the orders that `sorted=0` allows."""
    count = number(k)
    taken = count if isinstance(count, int) else 0  # To MXNet, 0 means all.
    settings = {"axis": axis, "k": taken, "is_ascend": not largest, "dtype": "int64"}
    return [section(y, axis, 0, count) for y in g.call("topk", [x], ret_typ="both", **settings)]


@imports("ReverseSequence")
def _reverse(g: Graph, x: Tensor, lengths: Tensor, batch_axis: int, time_axis: int) -> Tensor:
    return x.then("SequenceReverse", lengths, use_sequence_length=True, axis=time_axis)


@imports("NonZero")
def _nonzero(g: Graph, x: Tensor) -> Tensor:
    if x.is_fixed and not x.has_sizes:
        return g.constant(np.nonzero(np.atleast_1d(x.known())), "int64")
    shape: Shape = (None, max(x.rank, 1))
    return algebra.transpose(g.wrap(g.node("_npx_nonzero", [x]), "int64", shape), (1, 0))


@imports("Compress")
def _compress(g: Graph, x: Tensor, condition: Tensor, axis: int | None = None) -> Tensor:
    x, axis = (reshape(x, [math.prod(x.shape)]), 0) if axis is None else (x, x.axis(axis))
    return algebra.masked_rows(section(x, axis, 0, condition.shape[0]), condition, axis)


@imports("NonMaxSuppression")
def _suppress(
    g: Graph,
    boxes: Tensor,
    scores: Tensor,
    most: Tensor | None = None,
    overlap: Tensor | None = None,
    least_score: Tensor | None = None,
    *,
    center_point_box: int,
) -> Tensor:
    batch, classes, count = scores.shape
    if not center_point_box:  # Any two opposite corners will do.
        corners = section(boxes, 2, 0, 2), section(boxes, 2, 2, 2)
        boxes = algebra.concatenate([apply("Min", *corners), apply("Max", *corners)], 2)
    labels = [cast(along(iota(g, size), i, 4), boxes.dtype) for i, size in enumerate(scores.shape)]
    fields = [*labels, reshape(scores, (*scores.shape, 1)), reshape(boxes, (batch, 1, count, 4))]
    rows = algebra.concatenate([algebra.expand(x, (*scores.shape, x.shape[3])) for x in fields], 3)
    form = "center" if center_point_box else "corner"
    survivors = rows.then(
        "_contrib_box_nms",
        overlap_thresh=number(overlap) or 0,
        valid_thresh=-math.inf if least_score is None else number(least_score),
        score_index=3,
        coord_start=4,
        in_format=form,
        out_format=form,
    )
    kept = Dim.min(count, Dim.max(number(most) or 0, 0))
    chosen = reshape(section(section(survivors, 2, 0, kept), 3, 0, 3), (batch * classes * kept, 3))
    is_box = apply("GreaterOrEqual", reshape(section(chosen, 1, 0, 1), chosen.shape[:1]), 0)
    return algebra.masked_rows(cast(chosen, "int64"), is_box)
