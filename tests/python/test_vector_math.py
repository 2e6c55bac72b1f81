"""The vector forms of functions, on all of float32, against the C library's in float64."""

import numpy as np
import pytest

from helpers import array
from mxnet import nd

SPECIAL = [0, -0.0, 0.5, 1, -1, 2, -2, 3, -3, 8, 1000, 1e-40, 3e38, np.inf, -np.inf, np.nan]
MOST_ROUNDINGS = 4  # In units of the spacing of float32 at 1.
UNARY = """
    arccos arccosh arcsin arcsinh arctan arctanh cbrt cosh erf erfinv exp expm1 log log10 log1p log2
    sigmoid sinh tan tanh
""".split()


def spread(seed):
    """Numbers of every size, many of ordinary size, and those next to 1."""
    random = np.random.RandomState(seed)
    anywhere = random.randint(2**32, size=20_000, dtype=np.uint32).view(np.float32)
    ordinary = [random.uniform(-limit, limit, 20_000) for limit in (1, 5, 100)]
    near_one = [1 - 2.0 ** -random.uniform(1, 24, 2001), 1 + 2.0 ** -random.uniform(1, 23, 2000)]
    parts = [anywhere[np.isfinite(anywhere)][:19_000], *ordinary, np.round(ordinary[1]), *near_one]
    return np.concatenate(parts).astype(np.float32)


def check(function, *operands, roundings=MOST_ROUNDINGS):
    found = function(*map(array, operands)).asnumpy()
    wanted = function(*(array(each.astype(np.float64)) for each in operands)).astype("float32")
    finfo = np.finfo(np.float32)
    np.testing.assert_allclose(found, wanted.asnumpy(), roundings * finfo.eps, finfo.tiny)


@pytest.mark.parametrize("name", UNARY)
def test_unary(name):
    check(getattr(nd, name), np.concatenate([np.float32(SPECIAL), spread(0)]))


def test_softrelu():
    check(lambda x: nd.Activation(x, "softrelu"), np.concatenate([np.float32(SPECIAL), spread(0)]))


@pytest.mark.parametrize("function", [nd.broadcast_power, nd.broadcast_mod])
def test_binary(function):
    check(function, np.float32(SPECIAL)[:, None], np.float32(SPECIAL), roundings=1)
    check(function, spread(0), np.random.RandomState(2).permutation(spread(1)), roundings=1)
    check(function, np.abs(spread(0)), spread(1), roundings=1)


def test_results_that_float32_holds_are_exact():
    powers = np.arange(-100, 100, dtype=np.float32)
    assert (nd.log2(2 ** array(powers)).asnumpy() == powers).all()
    assert nd.log10(nd.array([1, 10, 1000, 1e10])).asnumpy().tolist() == [0, 1, 3, 10]
    assert (nd.cbrt(array(powers) ** 3).asnumpy() == powers).all()
