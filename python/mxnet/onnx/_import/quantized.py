"""Operators on 8-bit integers. They give ONNX's results, but are computed in floating point."""

from typing import Any

import numpy as np

from . import algebra
from .algebra import apply, cast, reduce, reshape, unary
from .layers import matmul
from .rules import imports
from .tensors import Graph, Tensor
from .types import dtype_named
from .windows import convolve


def _per_slice(factor: Tensor, x: Tensor, axis: int, block_size: int) -> Tensor:
    """A scale or a zero point of a quantization, so that it broadcasts with x."""
    if block_size:
        spread = factor.then("repeat", repeats=block_size, axis=axis)
        return algebra.section(spread, axis, 0, x.shape[axis])
    return algebra.along(factor, x.axis(axis), x.rank) if factor.shape not in ((), (1,)) else factor


@imports("QuantizeLinear")
def _quantize(
    g: Graph,
    x: Tensor,
    scale: Tensor,
    zero: Tensor | None = None,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    saturate: int = 1,
    precision: int = 0,
) -> Tensor:
    dtype = zero.dtype if zero else dtype_named(output_dtype) if output_dtype else "uint8"
    working = dtype_named(precision) if precision else scale.dtype
    scale = _per_slice(cast(scale, working), x, axis, block_size)
    steps = cast(unary("_npi_rint", apply("Div", cast(x, working), scale)), "float32")
    if zero:
        steps = apply("Add", steps, _per_slice(cast(zero, "float32"), x, axis, block_size))
    return cast(apply("Min", apply("Max", steps, np.iinfo(dtype).min), np.iinfo(dtype).max), dtype)


@imports("DequantizeLinear")
def _dequantize(
    g: Graph,
    x: Tensor,
    scale: Tensor,
    zero: Tensor | None = None,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Tensor:
    dtype = dtype_named(output_dtype) if output_dtype else scale.dtype
    steps = cast(x, "float32")
    if zero:
        steps = apply("Sub", steps, _per_slice(cast(zero, "float32"), x, axis, block_size))
    return cast(apply("Mul", steps, _per_slice(cast(scale, "float32"), x, axis, block_size)), dtype)


@imports("DynamicQuantizeLinear")
def _quantize_by_range(g: Graph, x: Tensor) -> list[Tensor]:
    low, high = (
        apply(op.capitalize(), reduce(op, x, range(x.rank), keepdims=False), 0)
        for op in ("min", "max")
    )
    scale = algebra.where(apply("Equal", high, low), 1, apply("Div", apply("Sub", high, low), 255))
    zero = _quantize(g, unary("negative", low), scale)
    return [_quantize(g, x, scale, zero), scale, zero]


def _centered(x: Tensor, zero: Tensor | None, axis: int) -> Tensor:
    """In float64, which holds every sum of products that int32 does."""
    steps = cast(x, "float64")
    return apply("Sub", steps, _along(cast(zero, "float64"), x, axis)) if zero else steps


def _along(factor: Tensor, x: Tensor, axis: int) -> Tensor:
    return _per_slice(factor, x, axis, 0) if factor.rank < 2 else factor


@imports("MatMulInteger")
def _integer_product(
    g: Graph, a: Tensor, b: Tensor, a_zero: Tensor | None = None, b_zero: Tensor | None = None
) -> Tensor:
    return cast(matmul(g, _centered(a, a_zero, -2), _centered(b, b_zero, -1)), "int32")


@imports("ConvInteger")
def _integer_convolution(
    g: Graph,
    x: Tensor,
    weight: Tensor,
    x_zero: Tensor | None = None,
    weight_zero: Tensor | None = None,
    **settings: Any,
) -> Tensor:
    operands = _centered(x, x_zero, 1), _centered(weight, weight_zero, 0)
    return cast(convolve(g, *operands, **settings), "int32")


def _requantized(sums: Tensor, a: Tensor, b: Tensor, scale: Tensor, zero: Tensor) -> Tensor:
    """`a` and `b` are the scales of the factors."""
    a, b, scale = (cast(each, "float32") for each in (a, b, scale))
    steps = apply("Mul", cast(sums, "float32"), apply("Div", apply("Mul", a, b), scale))
    return reshape(
        _quantize(sums.graph, steps, sums.graph.constant(1, "float32"), zero), sums.shape
    )


@imports("QLinearMatMul")
def _quantized_product(g: Graph, *inputs: Tensor) -> Tensor:
    a, a_scale, a_zero, b, b_scale, b_zero, scale, zero = inputs
    sums = _integer_product(g, a, b, a_zero, b_zero)
    return _requantized(sums, _along(a_scale, sums, -2), _along(b_scale, sums, -1), scale, zero)


@imports("QLinearConv")
def _quantized_convolution(g: Graph, *inputs: Tensor, **settings: Any) -> Tensor:
    x, x_scale, x_zero, weight, weight_scale, weight_zero, scale, zero, *bias = inputs
    sums = _integer_convolution(g, x, weight, x_zero, weight_zero, **settings)
    if any(bias):
        sums = apply("Add", sums, algebra.along(bias[0], 1, sums.rank))
    return _requantized(sums, x_scale, _along(weight_scale, sums, 1), scale, zero)
