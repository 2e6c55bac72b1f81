"""Reductions of element-wise results, which large arrays take block by block."""

import numpy as np
import pytest

from helpers import assert_close, assert_identical, run_alone, sample
from mxnet import autograd, nd, sym

# Long, short and odd rows; columns; whole slices and parts of one; axes that are apart.
REDUCTIONS = [
    ((150_001,), (0,)),
    ((3, 50_021), (1,)),
    ((30_011, 5), (1,)),
    ((30_011, 5), (0,)),
    ((1025, 144), (0,)),
    ((33, 4096), (0,)),
    ((17, 8200), (0,)),
    ((97, 7, 200), (1,)),
    ((3, 700, 70), (1,)),
    ((20, 21, 22, 23), (0, 2, 3)),
    ((20, 21, 22, 23), (2, 3)),
]


def spread_along(shape, axis):
    return [size if each == axis % len(shape) else 1 for each, size in enumerate(shape)]


@pytest.mark.parametrize("keeps_values", [False, True])
@pytest.mark.parametrize("name", ["sum", "max"])
@pytest.mark.parametrize(("shape", "axes"), REDUCTIONS)
def test_values(shape, axes, name, keeps_values):
    shapes = [shape, spread_along(shape, 0), spread_along(shape, -1)]
    x, first, last = (sample(*each, seed=seed) for seed, each in enumerate(shapes))
    a, b, c = map(sym.var, "abc")
    values = sym.square(sym.broadcast_mul(sym.broadcast_sub(a, b), c) + 0.5)
    graph = sym.Group([getattr(sym, name)(values, axis=axes), *[values] * keeps_values])
    results = graph.eval(a=nd.array(x), b=nd.array(first), c=nd.array(last))
    expected = ((x.astype("float64") - first) * last + 0.5) ** 2
    assert_close(results[0], getattr(expected, name)(axes).reshape(results[0].shape))
    if keeps_values:
        assert_close(results[1], expected)


@pytest.mark.parametrize("dtype", ["float16", "float64", "int32", "int64"])
def test_other_types(dtype):
    x = (np.arange(200_000).reshape(400, 500) % 3).astype(dtype)
    [total] = sym.sum(sym.square(sym.var("x")), axis=1).eval(x=nd.array(x, dtype=dtype))
    assert_identical(total, (x * x).sum(1, dtype=dtype))


def test_the_gradient_of_a_bias():
    x, bias = nd.array(sample(40, 50, 96)), nd.array(sample(96, seed=1))
    op = nd.CachedOp(sym.tanh(sym.broadcast_add(sym.var("x"), sym.var("bias"))))
    for each in (x, bias):
        each.attach_grad()
    with autograd.record():
        y = op(x, bias)
    y.backward()
    slope = 1 - np.tanh(x.asnumpy().astype("float64") + bias.asnumpy()) ** 2
    assert_close(x.grad, slope)
    assert_close(bias.grad, slope.sum((0, 1)))


def measure_distances():
    import resource

    a, b = sample(1000, 1, 256), sample(1, 1000, 256, seed=1)
    graph = sym.sum(sym.square(sym.broadcast_sub(sym.var("a"), sym.var("b"))), axis=2)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    [distances] = graph.eval(a=nd.array(a), b=nd.array(b))
    assert_close(distances[:3], ((a[:3].astype("float64") - b) ** 2).sum(2))
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 200 << 10


def test_a_gigabyte_of_differences_is_never_stored():
    run_alone(measure_distances)
