"""The functions of `mx.random`, `mx.nd.random` and `mx.sym.random`. Records check their laws."""

import collections

import numpy as np
import pytest

import mxnet as mx
from helpers import assert_close, assert_equal, leaf, run_alone
from mxnet import autograd, gluon, nd

# Parameters, and the mean that they give.
LAWS = {
    "uniform": ((1, 3), 2),
    "normal": ((2, 0.5), 2),
    "gamma": ((4, 0.5), 2),
    "exponential": ((2,), 2),
    "poisson": ((2,), 2),
    "negative_binomial": ((2, 0.5), 2),
    "generalized_negative_binomial": ((2, 0.5), 2),
}


@pytest.mark.parametrize("name", LAWS)
def test_numbers_arrays_and_symbols(name):
    (parameters, mean), size = LAWS[name], 20_000
    arrays = {f"p{n}": nd.array([value]) for n, value in enumerate(parameters)}
    on_symbols = getattr(mx.sym.random, name)
    for result, shape in (
        (getattr(mx.random, name)(*parameters, size), (size,)),
        (getattr(nd.random, name)(*arrays.values(), size), (1, size)),
        (on_symbols(*parameters, size).eval()[0], (size,)),
        (on_symbols(*map(mx.sym.var, arrays), size).eval(**arrays)[0], (1, size)),
    ):
        assert result.shape == shape
        assert result.asnumpy().mean() == pytest.approx(mean, abs=0.1)
    assert getattr(nd.random, f"{name}_like")(nd.ones((2, 3))).shape == (2, 3)


@pytest.mark.parametrize(
    "draw",
    [
        lambda size: mx.random.gamma(0.5, shape=size),
        lambda size: mx.random.poisson(50, shape=size),
        lambda size: mx.random.randint(0, 1000, size),
        lambda size: mx.random.multinomial(nd.full(100, 0.01), size),
    ],
)
def test_a_draw_depends_on_the_seed_and_its_position(draw):
    mx.random.seed(3)
    few, more = draw(50), draw(50)
    mx.random.seed(3)
    assert_equal(draw(100_000)[:50], few)
    assert not np.array_equal(few.asnumpy(), more.asnumpy())


def save_first_draws(path):
    drawing = gluon.data.SimpleDataset([0]).transform(lambda _: mx.random.uniform(shape=8))
    (batch,) = gluon.data.DataLoader(drawing, 1, num_workers=1, thread_pool=True)
    nd.save(path, [mx.random.uniform(shape=8), batch])


def test_without_a_seed_each_run_draws_the_same_except_in_workers(tmp_path):
    paths = [str(tmp_path / name) for name in "ab"]
    for path in paths:
        run_alone(save_first_draws, path)
    (first, first_batch), (second, second_batch) = map(nd.load, paths)
    mx.random.seed(0)
    assert_equal(first, mx.random.uniform(shape=8))
    assert_equal(second, first)
    assert not np.array_equal(first_batch.asnumpy(), second_batch.asnumpy())


def test_bad_parameters():
    with pytest.raises(AssertionError, match="scale is int"):
        nd.random.normal(nd.ones(2), 1)
    with pytest.raises(ValueError, match="lam is str"):
        nd.random.poisson("many")
    with pytest.raises(mx.MXNetError, match="must not be negative"):
        nd.random.gamma(nd.array([-1]), nd.ones(1)).wait_to_read()


def test_extreme_parameters_end():
    rates = np.array([0, np.nan, np.inf, 1e30], "float32")
    assert_equal(nd.random.poisson(nd.array(rates)), rates)
    assert_equal(nd.random.gamma(nd.array(rates), nd.ones(4)), rates)


def test_randint_spans_int64():
    values = mx.random.randint(-(2**63), 2**63 - 1, 10_000, "int64").asnumpy()
    for bit in (0, 63):
        assert np.mean((values >> bit) & 1) == pytest.approx(0.5, abs=0.04)


def test_multinomial_log_probabilities():
    table = np.array([[0.25, 0.75], [0.5, 0.5]], "float32")
    data = leaf(table)
    with autograd.record():
        drawn, logarithms = nd.random.multinomial(data, 50, get_prob=True)
    logarithms.backward()
    assert_close(logarithms, np.log(np.take_along_axis(table, drawn.asnumpy(), 1)))
    assert_close(data.grad, [np.bincount(row, minlength=2) for row in drawn.asnumpy()] / table)


def test_every_order_is_equally_likely():
    data = nd.arange(3)
    seen = collections.Counter(tuple(mx.random.shuffle(data).asnumpy()) for _ in range(6000))
    assert list(seen.values()) == pytest.approx([1000] * 6, abs=190)


def test_rand_zipfian():
    expected = 100_000 * np.diff(np.log(np.arange(1, 7))) / np.log(6)
    graph = mx.sym.Group(mx.sym.contrib.rand_zipfian(mx.sym.var("true"), 100_000, 5))
    true = nd.array([4, 0])
    for drawn, of_true, of_drawn in (
        nd.contrib.rand_zipfian(true, 100_000, 5),
        graph.eval(true=true),
    ):
        assert_close(np.bincount(drawn.asnumpy()), expected, 0.03)
        assert_close(of_true, expected[[4, 0]])
        assert_close(of_drawn, expected[drawn.asnumpy()])


@pytest.mark.parametrize("name", [*LAWS, "randn"])
def test_without_a_shape(name):
    """An array has one element, and a symbol takes the shape that its consumer needs."""
    assert getattr(nd.random, name)().shape == (1,)
    graph = getattr(mx.sym.random, name)() + mx.sym.var("x")
    assert graph.eval(x=nd.ones((2, 3)))[0].shape == (2, 3)
