"""Each check of `mx.test_utils` accepts what is right and rejects what is just wrong."""

import bz2
import os

import numpy as np
import pytest

import mxnet as mx
from mxnet import nd, sym
from mxnet import test_utils as tu

X, Y = sym.var("x"), sym.var("y")
VALUES = [np.array([1.0, 2.0]), np.array([3.0, 5.0])]


@pytest.fixture(autouse=True)
def seed():
    np.random.seed(0)


def rejects(cause=None):
    return pytest.raises(AssertionError, match=cause)


@pytest.mark.parametrize(
    ("dtype", "value", "allowed"),
    [
        ("float16", 0, 1e-1),
        ("float16", 100, 1.1),
        ("float32", 0, 1e-3),
        ("float32", 1000, 0.101),
        ("float64", 0, 1e-20),
        ("float64", 1, 1e-5),
    ],
)
def test_the_coarser_array_sets_the_tolerance(dtype, value, allowed):
    reference = nd.array([value], dtype=dtype)
    tu.assert_almost_equal(np.array([value + 0.95 * allowed]), reference)
    with rejects("1 of 1 elements"):
        tu.assert_almost_equal(np.array([value + 1.05 * allowed]), reference)


def test_comparisons():
    ones, odd = np.ones(4), np.array([1, 1, np.nan, 1])
    assert tu.almost_equal(1, 2, rtol=0.5) and not tu.almost_equal(2, 1, rtol=0.5)
    tu.assert_almost_equal(odd, odd, equal_nan=True)
    tu.assert_almost_equal_ignore_nan(odd, ones)
    tu.assert_almost_equal_with_err(odd, ones, etol=0.25)
    with rejects(r"worst at \(2,\)"):
        tu.assert_almost_equal_with_err(odd, ones, etol=0.24)
    with rejects():
        tu.assert_almost_equal(odd, odd)
    with rejects():
        tu.assert_almost_equal(np.array([10**6]), np.array([10**6 + 1]))
    with rejects("shapes"):
        tu.assert_almost_equal(nd.ones((2, 1)), nd.ones(2))


def test_same_array_leaves_the_values():
    array = nd.array([1e30, 0])
    assert tu.same_array(array, array.reshape((2,))) and not tu.same_array(array, array.copy())
    assert tu.same(array, np.float32([1e30, 0]))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("nodes", [None, ["x"], {"x": "add", "y": "null"}])
def test_numeric_gradient(dtype, nodes):
    location = [each / 4 for each in VALUES]
    tu.check_numeric_gradient(X * Y, location, grad_nodes=nodes, dtype=dtype)
    with rejects("gradient of x"):
        tu.check_numeric_gradient(X * Y + sym.BlockGrad(X), location, grad_nodes=nodes, dtype=dtype)


def test_numeric_grad_steps_half_of_eps_each_way():
    executor = (X * X * X).simple_bind(mx.cpu(), x=(2,))
    assert tu.numeric_grad(executor, {"x": VALUES[0]}, eps=1)["x"].tolist() == [3.25, 12.25]


def test_forward_and_backward():
    assert tu.simple_forward(X + 1, x=VALUES[0]).tolist() == [2, 3]
    tu.check_symbolic_forward(X * Y, VALUES, [np.array([3, 10])])
    with rejects("forward"):
        tu.check_symbolic_forward(X * Y, VALUES, [np.array([3, 10.01])])
    with pytest.raises(ValueError, match="needs"):
        tu.check_symbolic_forward(X * Y, {"x": VALUES[0]}, [])
    for request in ("write", "add", ["add", "null"]):
        tu.check_symbolic_backward(X * Y, VALUES, [np.ones(2)], VALUES[::-1], grad_req=request)
        with rejects("gradient of x"):
            tu.check_symbolic_backward(X * Y, VALUES, [np.ones(2)], VALUES, grad_req=request)


def test_consistency():
    bindings = [{"ctx": mx.cpu(), "x": (3,), "type_dict": {"x": t}} for t in ("float16", "float64")]
    same, blocked = sym.identity(X, name="out"), sym.BlockGrad(X, name="out")
    truth = tu.check_consistency(same, bindings)
    assert truth.keys() == {"out_output", "x"} and truth["x"].dtype == np.float64
    tu.check_consistency([same, blocked], bindings, grad_req="null")
    with rejects("x of binding 0 in training"):
        tu.check_consistency([same, blocked], bindings)
    with rejects("inference"):
        tu.check_consistency([same, sym.negative(X, name="out")], bindings)
    assert tu.check_speed(same, x=(3,), N=2) > 0
    assert tu.same_symbol_structure(X + 1, Y + 2) and not tu.same_symbol_structure(X + Y, X * Y)


def test_compare_optimizer():
    def sgd(rate):
        return mx.optimizer.SGD(learning_rate=rate, momentum=0.9)

    tu.compare_optimizer(sgd(0.1), sgd(0.1), (3, 4), np.float32)
    with rejects():
        tu.compare_optimizer(sgd(0.1), sgd(0.101), (3, 4), np.float32)


def test_moments_of_generators():
    assert [tu.mean_check(lambda n, v=v: [v] * n, 0, 1, 100) for v in (0.29, 0.31)] == [True, False]
    assert tu.var_check(np.random.randn, 1, 9999) and not tu.var_check(np.random.randn, 1.1, 9999)


def test_chi_square():
    pytest.importorskip("scipy")
    p, observed, _ = tu.chi_square_check(
        lambda n: np.arange(n) % 3, [0, 1, 2], [0.5, 0.25, 0.25], 12
    )
    assert p == pytest.approx(np.exp(-2 / 3)) and observed.tolist() == [4, 4, 4]
    buckets, chances = tu.gen_buckets_probs_with_ppf(lambda share: share, 5)
    tu.verify_generator(np.random.rand, buckets, chances, 10000)
    with rejects("do not follow"):
        tu.verify_generator(lambda n: np.random.rand(n) ** 1.2, buckets, chances, 10000)


def test_inputs_and_references():
    assert {size for _ in range(50) for size in tu.rand_shape_nd(2, 3)} == {1, 2, 3}
    assert tu.rand_ndarray((2, 3), dtype="float64").dtype == np.float64
    assert tu.create_2d_tensor(2, 2).asnumpy().tolist() == [[0, 0], [1, 1]]
    assert not np.linalg.eigvals(tu.new_matrix_with_real_eigvals_nd((3, 4, 4))).imag.any()
    block = np.arange(24).reshape(2, 3, 4)
    assert tu.same(tu.np_reduce(block, (-1, 0), True, np.sum), block.sum((0, 2), keepdims=True))
    assert tu.same(tu.collapse_sum_like(block, (3, 1)), block.sum((0, 2))[:, None])
    assert tu.same(tu.assign_each2(block, block, lambda a, b: a + b / 2), block * 1.5)


def test_harness(capfd):
    attempts = []

    @tu.retry(3)
    def failing():
        attempts.append(os.environ.get("SENNIT_TEST_VARIABLE"))
        raise AssertionError

    with rejects(), tu.environment("SENNIT_TEST_VARIABLE", "1"), tu.discard_stderr():
        os.write(2, b"noise")
        failing()
    assert attempts == ["1"] * 3 and "SENNIT_TEST_VARIABLE" not in os.environ
    assert not capfd.readouterr().err
    with rejects("did not raise"):
        tu.assert_exception(int, Exception)


def test_archives_that_are_already_fetched(tmp_path):
    (tmp_path / "a.bz2").write_bytes(bz2.compress(b"rows"))
    tu.get_bz2_data(tmp_path, "a.txt", "unused", "a.bz2")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"rows"]
