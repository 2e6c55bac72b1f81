"""The functions and methods of mx.nd and mx.sym that are written in Python."""

import numpy as np
import pytest

from helpers import array, assert_equal, counting, leaf
from mxnet import autograd, nd, sym


def test_concatenate():
    x, y = counting(2, 3), counting(2, 1)
    assert_equal(nd.concatenate([array(x), array(y)], axis=1), np.hstack([x, y]))
    lone = array(x)
    assert nd.concatenate([lone], always_copy=False) is lone
    nd.concatenate([lone])[:] = -1
    assert_equal(lone, x)


@pytest.mark.parametrize("move", [(0, -1), (2, 0), ([0, 1], [-1, 0]), (range(3), range(3))])
def test_moveaxis(move):
    x = counting(2, 3, 4)
    assert_equal(nd.moveaxis(array(x), *move), np.moveaxis(x, *move))


@pytest.mark.parametrize("move", [(3, 0), (0, -4), ([0, 0], [0, 1]), (0, [0, 1])])
def test_bad_moves_are_refused(move):
    with pytest.raises(ValueError, match=r"source|destination"):
        nd.moveaxis(nd.zeros((2, 3, 4)), *move)


@pytest.mark.parametrize("cuts", [3, (1, 4)])
def test_split_v2(cuts):
    x = counting(2, 6)
    graph = sym.split_v2(sym.var("x"), cuts, axis=1)
    for parts in (nd.split_v2(array(x), cuts, axis=1), graph.eval(x=array(x))):
        for part, wanted in zip(parts, np.split(x, cuts, axis=1), strict=True):
            assert_equal(part, wanted)


@pytest.mark.parametrize("cuts", [4, 0, [1, 2]])
def test_bad_cuts_are_refused(cuts):
    with pytest.raises(ValueError, match=r"split_v2|equal parts"):
        nd.zeros(6).split_v2(cuts)


def test_each_part_of_a_split_passes_its_gradient_back():
    x = leaf(counting(2, 3))
    with autograd.record():
        first, _, third = x.split(3)
        y = 2 * first + 3 * third
    y.backward()
    assert_equal(x.grad, [[2, 0, 3]] * 2)


def test_histogram():
    x, edges = array(counting(2, 3)), nd.array([1, 2, 4])
    assert_equal(nd.histogram(x, 2)[1], [0, 2.5, 5])
    assert_equal(nd.histogram(x, 2, (0, 4))[0], [2, 3])
    assert_equal(nd.histogram(x, edges)[0], [1, 3])
    assert_equal(sym.histogram(sym.var("x"), 2, (0, 4)).eval(x=x)[0], [2, 3])
    assert_equal(sym.histogram(sym.var("x"), sym.var("e")).eval(x=x, e=edges)[0], [1, 3])
    with pytest.raises(ValueError, match="range"):
        sym.histogram(sym.var("x"), 2)


def test_eye_and_linspace():
    for eye in (nd.eye(2, 3, 1), sym.eye(2, 3, 1).eval()[0]):
        assert_equal(eye, np.eye(2, 3, 1))
    for values in (nd.linspace(0, 1, 4, False), sym.linspace(0, 1, 4, False).eval()[0]):
        assert_equal(values, [0, 0.25, 0.5, 0.75])


def test_functions_that_write_in_place():
    x = nd.ones((2, 3))
    assert nd.onehot_encode(nd.array([2, 0]), x) is x
    assert x.slice_assign_scalar(5, (0, 0), (1, 2), ()) is x
    assert x.slice_assign(nd.array([[6, 7]]), (1, None), (2, 0), (1, -1)) is x
    assert_equal(x, [[5, 5, 1], [1, 7, 6]])


@pytest.mark.parametrize("name", ["isnan", "isinf", "isfinite"])
@pytest.mark.parametrize("values", [[0, 3e38, np.nan, np.inf, -np.inf], [0, 2**63 - 1]])
def test_special_values_are_found(name, values):
    x = np.array(values)
    assert_equal(getattr(nd.contrib, name)(array(x)), getattr(np, name)(x))


def test_an_array_made_from_a_number_has_no_axes():
    x = nd.array(2.5)
    assert (x.shape, x.asscalar(), (x + 1).asscalar()) == ((), 2.5, 3.5)


def test_debug_str():
    lines = sym.tile(sym.var("x"), (2,), name="y").debug_str().split()
    assert {"output[0]=y(0)", "Variable:x", "Op:tile,", "arg[0]=x(0)", "reps=(2,)"} <= set(lines)


@pytest.mark.parametrize("dtype", ["int64", "uint64"])
def test_allclose_tells_large_integers_apart(dtype):
    def is_close(a, b, atol):
        a, b = (nd.array(np.array([each], dtype), dtype=dtype) for each in (a, b))
        return bool(nd.contrib.allclose(a, b, rtol=0, atol=atol).asscalar())

    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    assert is_close(high, high, 0) and is_close(high - 1, high, 1) and is_close(high, high - 1, 1)
    assert not is_close(high - 1, high, 0)
    assert not is_close(low, high, 2**62) and not is_close(high, low, 2**62)
