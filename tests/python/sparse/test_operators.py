"""Operators on sparse arrays give what they give on dense ones, in MXNet's storage types."""

import itertools
import operator

import numpy as np
import pytest
import scipy.sparse

import mxnet as mx
from helpers import array, assert_close, run_alone
from mxnet import autograd, nd

from .samples import SPARSE, STORAGES, assert_holds, each_context, each_seed, holey, stored

PAIRS = list(itertools.product(STORAGES, repeat=2))


@pytest.fixture(autouse=True)
def quiet(monkeypatch):
    monkeypatch.setenv("MXNET_STORAGE_FALLBACK_LOG_VERBOSE", "0")


def outcome(function, values, stypes, ctx):
    """The result, and the gradients for a head that differs everywhere."""
    inputs = [stored(each, stype, ctx) for each, stype in zip(values, stypes, strict=True)]
    plain = function(*inputs)
    for each in inputs:
        each.attach_grad(stype="default")
    with autograd.record():
        result = function(*inputs)
    assert_holds(result, plain.asnumpy(), plain.stype)
    result.backward(nd.arange(1, result.size + 1, ctx=ctx).reshape(result.shape))
    return plain, [each.grad for each in inputs]


def check(function, values, stypes, stype, ctx=None):
    result, gradients = outcome(function, values, stypes, ctx)
    wanted, wanted_gradients = outcome(function, values, ["default"] * len(values), ctx)
    assert_holds(result, wanted.asnumpy(), stype)
    for gradient, wanted in zip(gradients, wanted_gradients, strict=True):
        assert_close(gradient, wanted)


@each_context
@each_seed
def test_dot_in_every_combination(seed, ctx):
    random = np.random.RandomState(seed)
    a, b = holey(random, 5, 7), holey(random, 7, 1 + 3 * (seed % 2))
    product = (scipy.sparse.csr_matrix(a) @ scipy.sparse.csr_matrix(b)).toarray()
    for stypes, (ta, tb) in itertools.product(PAIRS, itertools.product((False, True), repeat=2)):
        values = [a.T.copy() if ta else a, b.T.copy() if tb else b]
        stype = "default"
        if stypes[0] == "csr" != stypes[1] and ta and not tb:
            stype = "row_sparse"
        if stypes == ("default", "csr") and not ta and ctx == mx.cpu():
            stype = "csr"
        check(lambda x, y, ta=ta, tb=tb: nd.dot(x, y, ta, tb), values, stypes, stype, ctx)
        for wanted in STORAGES:
            operands = map(stored, values, stypes, [ctx] * 2)
            assert_holds(nd.dot(*operands, ta, tb, wanted), product, wanted)


@each_context
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_large_products(dtype, ctx):
    matrix = scipy.sparse.random(300, 5000, 0.01, "csr", random_state=0)
    ours, tolerance = nd.array(matrix, ctx, dtype), 3 * np.finfo(dtype).resolution
    for transposed, shape in ((False, (5000, 9)), (True, (300, 9)), (False, (5000,))):
        dense = np.random.RandomState(0).randn(*shape).astype(dtype)
        wanted = (matrix.T if transposed else matrix) @ dense
        assert_close(nd.dot(ours, array(dense, ctx), transposed), wanted, tolerance)


def test_dot_with_a_vector_has_gradients():
    values = [holey(np.random.RandomState(1), 4, 4), np.float32([1, 0, -2, 3])]
    check(nd.dot, values, ["csr", "default"], "default")
    check(lambda x, y: nd.dot(x, y, True), values, ["csr", "default"], "row_sparse")


@each_context
@each_seed
def test_two_operands(seed, ctx):
    random = np.random.RandomState(seed)
    values = [holey(random, 6, 4), holey(random, 6, 4)]
    for lhs, rhs in PAIRS:
        alike = lhs if lhs == rhs else "default"
        for function in (operator.add, operator.sub, nd.add_n, nd._internal._maximum):
            check(function, values, (lhs, rhs), alike, ctx)
        either = {"default": rhs}.get(lhs, lhs if rhs == "default" else alike)
        check(nd.elemwise_mul, values, (lhs, rhs), either, ctx)
        for change in (operator.iadd, operator.isub, operator.imul):
            x = stored(values[0], lhs, ctx)
            assert change(x, stored(values[1], rhs, ctx)) is x
            assert_holds(x, change(values[0].copy(), values[1]), lhs)
    for shape in ((6, 1), (1, 4), (4,), (1,)):
        factors = [values[0], random.uniform(1, 2, shape).astype("float32")]
        for function in (operator.mul, operator.truediv):
            check(function, factors, ("csr", "default"), "csr", ctx)


@pytest.mark.parametrize("stype", SPARSE)
@each_seed
def test_one_operand(seed, stype):
    values = [holey(np.random.RandomState(seed), 5, 3)]
    keeping = [nd.sin, nd.relu, nd.square, operator.neg, nd.identity, lambda x: x.clip(-1, 2)]
    keeping += [lambda x: x * 3, lambda x: x / 2, lambda x: x + 0, lambda x: x.copy()]
    for function in keeping:
        check(function, values, [stype], stype)
    for function in (nd.cos, nd.transpose, nd.softmax, lambda x: x + 1, lambda x: x.clip(1, 2)):
        check(function, values, [stype], "default")


@pytest.mark.parametrize("stype", SPARSE)
@pytest.mark.parametrize(
    ("dtype", "number"), [("int32", 0.5), ("int32", -0.5), ("uint8", -1), ("float16", 1e-9)]
)
def test_a_number_takes_the_type_of_the_array(dtype, number, stype):
    x = array(np.array([[0, 1], [0, 0]], dtype))
    comparisons = operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge
    for function in (*comparisons, lambda x, low: x.clip(low, 2)):
        assert_close(function(x.tostype(stype), number), function(x, number))


@pytest.mark.parametrize("stype", SPARSE)
@pytest.mark.parametrize("head_stype", STORAGES)
@each_seed
def test_a_function_takes_a_head_of_any_storage(seed, head_stype, stype):
    random = np.random.RandomState(seed)
    values, head = holey(random, 5, 3), holey(random, 5, 3)
    for create_graph in (False, True):
        x = stored(values, stype)
        x.attach_grad(stype="default")
        with autograd.record():
            (slope,) = autograd.grad(nd.sin(x), [x], [stored(head, head_stype)], None, create_graph)
        assert_close(slope, head * np.cos(values))
    slope.backward()
    assert_close(x.grad, -head * np.sin(values))


def test_new_values_keep_the_indices_of_the_old_ones():
    x = nd.ones((4, 2)).tostype("row_sparse")

    def replace_meanwhile(values):  # As another thread may, while a call waits for the engine.
        x.retain(nd.array([3])).copyto(x)
        return values * 2

    assert_holds(mx._core.with_values(x, replace_meanwhile), np.full(x.shape, 2), "row_sparse")


@each_context
@pytest.mark.parametrize("stype", SPARSE)
@each_seed
def test_reductions(seed, stype, ctx):
    values = [holey(np.random.RandomState(seed), 5, 3)]
    for axis, keepdims in itertools.product((None, 0, 1, -1), (False, True)):
        settings = {"axis": axis, "keepdims": keepdims}
        for reduce in (nd.sum, nd.mean, nd._internal._square_sum):
            keeps = reduce is not nd.sum and reduce is not nd.mean and axis == 1 and keepdims
            result = "row_sparse" if keeps and stype == "row_sparse" else "default"
            check(lambda x, f=reduce, s=settings: f(x, **s), values, [stype], result, ctx)
        norm = nd.norm(stored(values[0], stype, ctx), **settings)
        assert_holds(norm, nd.norm(nd.array(values[0]), **settings).asnumpy(), "default")


@each_context
@pytest.mark.parametrize(
    "dtype, size", [("float32", 1e30), ("float64", 1e200), ("float64", 1e-200)]
)
def test_norms_of_lines_neither_overflow_nor_vanish(dtype, size, ctx):
    x = stored(np.array([[3, 0, -4], [0, 0, 0], [-4, 0, 0]], dtype) * size, "csr", ctx)
    for order, axis, wanted in ((2, 1, [5, 0, 4]), (2, 0, [5, 0, 4]), (1, 1, [7, 0, 4])):
        np.testing.assert_allclose(nd.norm(x, order, axis).asnumpy() / size, wanted, rtol=1e-6)


def test_norms_of_lines_need_no_dense_copy():
    x = nd.sparse.csr_matrix(([3, 4], [0, 10**9], [0, 2] + [2] * 9999), (10**4, 10**9 + 1))
    assert nd.norm(x, axis=1)[:2].asnumpy().tolist() == [5, 0]


@pytest.mark.parametrize("stype", SPARSE)
def test_numpy_arrays_are_dense(stype):
    x = stored(np.float64([[0, 1], [0, 0]]), stype)
    for copy in (mx.np.array(x), mx.np.array(scipy.sparse.csr_matrix(x.asnumpy()))):
        assert (type(copy), copy.dtype, copy.tolist()) == (mx.np.ndarray, x.dtype, [[0, 1], [0, 0]])
    with pytest.raises(ValueError, match="dense copy"):
        x.as_np_ndarray()


@pytest.mark.parametrize("stype", SPARSE)
@pytest.mark.parametrize("root", [nd.sqrt, nd.cbrt])
@pytest.mark.parametrize("last", [0, 8])
def test_roots_have_the_dense_gradient_at_zeros_that_are_left_out(last, root, stype):
    def gradient(stype):
        x = nd.array([[1], [4], [last]]).tostype(stype)
        x.attach_grad(stype=stype)
        with autograd.record():
            y = root(x)
        y.backward(nd.array([[2], [0], [0]]).tostype(stype))
        return x.grad

    np.testing.assert_array_equal(gradient(stype).asnumpy(), gradient("default").asnumpy())
    assert gradient(stype).data.size == (1 if last else 2)


def test_second_derivatives():
    def curvature(x, grad_stype):
        w = nd.array(np.arange(8).reshape(4, 2))
        w.attach_grad(stype=grad_stype)
        with autograd.record():
            y = nd.sin(nd.dot(x, w)) + nd.take(w, nd.array([3, 3, 1])) ** 2
            (slope,) = autograd.grad(y, [w], create_graph=True)
            loss = (slope * slope).sum()
        loss.backward()
        return w.grad

    x = nd.array([[0, 1, 0, 0], [0, 0, 0, 0], [2, 0, 0, 3]])
    assert_close(curvature(x.tostype("csr"), "row_sparse"), curvature(x, "default"))


def test_a_graph_infers_its_storage_types():
    x, w = mx.sym.var("x", stype="csr"), mx.sym.var("w", stype="row_sparse")
    outputs = [mx.sym.square(x), mx.sym.dot(x, w), mx.sym.cos(x), mx.sym.cast_storage(x, "default")]
    graph = mx.sym.load_json(mx.sym.Group(outputs).tojson())
    executor = graph.simple_bind(mx.cpu(), {"w": "write"}, x=(2, 3), w=(3, 1))
    assert [each.stype for each in executor.outputs] == ["csr", "default", "default", "default"]
    assert executor.grad_dict["w"].stype == "row_sparse"
    values = np.float32([[0, 2, 0], [0, 0, 3]])
    square, product, *_ = executor.forward(True, x=values, w=np.ones((3, 1)))
    executor.backward()
    assert_holds(square, values**2, "csr")
    assert_holds(product, [[2], [3]], "default")
    assert executor.grad_dict["w"].indices.asnumpy().tolist() == [1, 2]


def test_driven_operators_get_dense_copies():
    x = stored(np.float32([[0, 1], [2, 0]]), "csr")
    assert_holds(nd.contrib.boolean_mask(x, nd.array([0, 1])), [[2, 0]], "default")


def fall_back():
    import os

    x = nd.eye(3).tostype("csr")
    with open("log", "w+") as log:
        os.dup2(log.fileno(), 2)
        for _ in range(3):
            nd.cos(x), nd.sin(x), nd.dot(x, nd.ones((3, 1))), x.sum(axis=0), x + nd.ones((3, 3))
        log.seek(0)
        (line,) = log.readlines()
    assert "cos has no sparse kernel for (csr)" in line


def test_densifying_warns_once():
    run_alone(fall_back, MXNET_STORAGE_FALLBACK_LOG_VERBOSE="1")


def test_a_dense_layer_takes_a_column_as_its_bias():
    weight, bias = (stored(np.float32(each), "row_sparse") for each in (np.eye(2), [[1], [2]]))
    y = nd.sparse.FullyConnected(nd.array([[1, 2], [3, 4]]), weight, bias, num_hidden=2)
    assert_holds(y, [[2, 4], [4, 6]], "default")


def test_the_slope_of_gamma_at_unstored_zeros_is_infinite():
    x = stored(np.float32([[0, 1]]), "csr")
    x.attach_grad()
    with autograd.record():
        y = nd.gammaln(x)
    y.backward()
    np.testing.assert_allclose(x.grad.asnumpy(), [[np.inf, -np.euler_gamma]], rtol=1e-6)


def test_scaling_in_place_cannot_add_an_axis():
    rows = mx.nd.ones((2, 2)).tostype("row_sparse")
    with pytest.raises(mx.MXNetError, match=r"\(1, 2, 2\)"):
        mx.nd.broadcast_mul(rows, mx.nd.ones((1, 1, 1)), out=rows)
