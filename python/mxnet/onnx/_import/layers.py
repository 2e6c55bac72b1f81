"""Products and normalizations."""

import math
from typing import Any

import numpy as np

from .._common import refuse_unless
from . import algebra
from .algebra import apply, cast, reduce, reshape, transpose, unary
from .rules import imports
from .tensors import Graph, Tensor, unrolled
from .types import dtype_named


def _by_rows(weight: Tensor) -> Tensor:
    """The transposed matrix. A parameter that nothing else reads is stored so from the start.

    Inference packs a weight only once if a layer reads it directly.
    """
    if not weight.is_learned or weight.made or weight.graph.readers[weight.name] != 1:
        return transpose(weight, (1, 0))
    weight.array, weight.shape = weight.known().T, weight.shape[::-1]
    return weight


def _dense(x: Tensor, rows: Tensor, *bias: Tensor) -> Tensor:
    settings = {"num_hidden": rows.shape[0], "flatten": False, "no_bias": not bias}
    return x.then("FullyConnected", rows, *bias, **settings)


@imports("MatMul")
def matmul(g: Graph, a: Tensor, b: Tensor) -> Tensor:
    if b.is_learned and b.rank == 2 and a.rank >= 2:
        return _dense(a, _by_rows(b))
    return a.then("_npi_matmul", b, shape=() if a.rank == b.rank == 1 else None)


@imports("Gemm")
def _gemm(
    g: Graph,
    a: Tensor,
    b: Tensor,
    c: Tensor | None = None,
    *,
    alpha: float,
    beta: float,
    transA: int,
    transB: int,
    broadcast: int = 0,
) -> Tensor:
    a = algebra.move_axis(a, -1, -2) if transA and a.rank > 1 else a
    if b.is_learned and a.rank > 1:
        rows = b if transB else _by_rows(b)
        if c and c.shape == rows.shape[:1] and alpha == beta == 1:
            return _dense(a, rows, c)
        y = _dense(a, rows)
    else:
        y = matmul(g, a, transpose(b, (1, 0)) if transB else b)
    y = y if alpha == 1 else apply("Mul", y, alpha)
    return apply("Add", y, c if beta == 1 else apply("Mul", c, beta)) if c and beta else y


@imports("Einsum")
def _einsum(g: Graph, *factors: Tensor, equation: str) -> Tensor:
    equation = equation.replace(" ", "")
    terms, arrow, result = equation.partition("->")
    # A factor without axes is stored as a vector of one element, which needs a letter.
    spare = next(letter for letter in "ZYXWVUTSRQ" if letter not in equation)
    letters = terms.replace(",", "").replace(".", "")
    if not arrow:
        once = sorted(letter for letter in letters if letters.count(letter) == 1)
        result = ("..." if "..." in terms else "") + "".join(once)
    named = [term if x.rank else spare for term, x in zip(terms.split(","), factors, strict=True)]
    subscripts = f"{','.join(named)}->{result}"
    shape = None if result else ()
    return factors[0].then("_npi_einsum", *factors[1:], subscripts=subscripts, shape=shape)


imports("Det")(lambda g, x: x.then("_linalg_det", shape=x.shape[:-2]))


@imports("BatchNormalization")
def _batch_norm(
    g: Graph,
    x: Tensor,
    *vectors: Tensor,
    epsilon: float,
    momentum: float,
    training_mode: int = 0,
    spatial: int = 1,
    is_test: int = 0,
) -> list[Tensor]:
    """While Sennit trains, it uses and tracks the statistics of the batch."""
    refuse_unless(training_mode or g.num_outputs == 1, "only opset 14 defines its further outputs")
    dtype = "float64" if x.dtype == "float64" else "float32"
    gamma, beta, *tracked = (_in_type(each, dtype) for each in vectors)
    if not spatial:  # Each position has its own statistics.
        flat = [reshape(each, [math.prod(each.shape)]) for each in (gamma, beta, *tracked)]
        rows = reshape(x, (x.shape[0], math.prod(x.shape[1:])))
        return [
            reshape(_batch_norm(g, rows, *flat, epsilon=epsilon, momentum=momentum)[0], x.shape)
        ]
    used, moved = tracked, []
    if training_mode:
        used = g.call("moments", [cast(x, dtype)], axes=(0, *range(2, x.rank)))
        moved = [
            apply("Add", apply("Mul", old, momentum), apply("Mul", new, 1 - momentum))
            for old, new in zip(tracked, used, strict=True)
        ]
        mean, variance, gamma, beta = (algebra.along(v, 1, x.rank) for v in (*used, gamma, beta))
        scale = apply("Div", gamma, unary("sqrt", apply("Add", variance, epsilon)))
        y = apply("Add", apply("Mul", apply("Sub", cast(x, dtype), mean), scale), beta)
        return [cast(y, x.dtype), *moved]
    # Only a variable of its own can be updated.
    is_frozen = not all(each.is_learned and g.readers[each.name] == 1 for each in tracked)
    used = [unary("BlockGrad", each) if is_frozen else each for each in tracked]
    settings: dict[str, Any] = {"eps": epsilon, "momentum": momentum, "use_global_stats": is_frozen}
    images = x if x.rank > 1 else reshape(x, (*x.shape, 1))
    return [
        reshape(images.then("BatchNorm", gamma, beta, *used, fix_gamma=False, **settings), x.shape)
    ]


def _in_type(vector: Tensor, dtype: str) -> Tensor:
    """A parameter that nothing else reads is stored in that type from the start."""
    if vector.is_learned and not vector.made and vector.graph.readers[vector.name] == 1:
        vector.array, vector.dtype = vector.known().astype(dtype), dtype
    return cast(vector, dtype)


@imports("InstanceNormalization")
def _instance_norm(g: Graph, x: Tensor, scale: Tensor, bias: Tensor, epsilon: float) -> Tensor:
    return x.then("InstanceNorm", scale, bias, eps=epsilon)


@imports("LayerNormalization")
def _layer_norm(
    g: Graph,
    x: Tensor,
    scale: Tensor,
    bias: Tensor | None = None,
    *,
    axis: int,
    epsilon: float,
    stash_type: int,
) -> list[Tensor]:
    axis = x.axis(axis)
    kept, width = x.shape[:axis], math.prod(x.shape[axis:])
    rows = reshape(x, (*kept, width))
    gamma, beta = (
        reshape(algebra.expand(each, x.shape[axis:]), [width])
        for each in (scale, bias or g.constant(np.zeros((), x.dtype)))
    )
    y = reshape(rows.then("LayerNorm", gamma, beta, eps=epsilon), x.shape)
    if g.num_outputs == 1:
        return [y]
    wide = cast(x, dtype_named(stash_type))
    mean, variance = g.call("moments", [wide], axes=tuple(range(axis, x.rank)), keepdims=True)
    return [y, mean, unary("rsqrt", apply("Add", variance, epsilon))]


@imports("LpNormalization")
def _unit_length(g: Graph, x: Tensor, axis: int, p: int) -> Tensor:
    sums = reduce("sum", unary("abs" if p == 1 else "square", x), [axis])
    sums = algebra.where(apply("Equal", sums, 0), 1, sums)
    return apply("Div", x, sums if p == 1 else unary("sqrt", sums))


@imports("LRN")
def _local_response(
    g: Graph, x: Tensor, alpha: float, beta: float, bias: float, size: int
) -> Tensor:
    if size % 2:
        return x.then("LRN", alpha=alpha, beta=beta, knorm=bias, nsize=size)
    margins = [((size - 1) // 2, size // 2) if axis == 1 else (0, 0) for axis in range(x.rank)]
    squares = algebra.pad(unary("square", x), margins)
    shifted = [
        algebra.section(squares, 1, start, x.shape[1]) for start in range(unrolled(size, "taps"))
    ]
    total = apply("Mul", shifted[0].then("add_n", *shifted[1:]), alpha / size)
    return apply("Div", x, apply("Pow", apply("Add", total, bias), beta))
