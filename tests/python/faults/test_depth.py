"""Nothing recurses along a graph or a tape. `make depth` times chains of 100,000 nodes."""

import numpy as np
import pytest

from faults.chains import GRAPHS, TAPES, exercise
from helpers import assert_equal, counting, leaf, run_alone
from mxnet import autograd, nd, sym

# Enough for any recursion to fill the stack, and for a join in groups.
LENGTHS = {"fusable": 10_000, "products, one weight": 10_000, "unrolled": 8_400}


def exercise_all(kinds, length):
    for kind in kinds:
        exercise(kind, LENGTHS.get(kind, length))


@pytest.mark.parametrize(
    ("kinds", "length"), [(GRAPHS, 1_000), (TAPES, 10_000)], ids=["graphs", "tapes"]
)
def test_a_small_stack_suffices(kinds, length):
    run_alone(exercise_all, list(kinds), length, timeout=600)


def test_a_very_long_list_is_joined_in_order():
    values = counting(2_100, 2)
    rows = [leaf(row) for row in values]
    with autograd.record():
        joined = nd.stack(*rows)
    joined.backward(nd.array(-values))
    assert_equal(joined, values)
    assert_equal([row.grad.asnumpy() for row in rows], -values)


def test_second_derivatives_pass_a_chain_of_stopped_gradients():
    y, w = sym.var("x"), sym.var("w")
    for _ in range(20):
        y = sym.BlockGrad(y) * w * w
    x, weight = nd.ones(2), leaf(np.array([1, 2]))
    with autograd.record():
        (slope,) = autograd.grad(nd.CachedOp(y)(x, weight), [weight], create_graph=True)
    slope.backward()
    assert_equal(slope, [2, 2**40])
    assert_equal(weight.grad, [2, 2**39])
