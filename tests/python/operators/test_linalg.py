"""What the linalg records cannot state: second outputs, unread triangles and degenerate input."""

import numpy as np
import pytest

import mxnet as mx
from mxnet.ndarray import linalg

from .families.linalg import definite, gelqf, pivoted, regular, syevd
from .routes import array


def gradient_of(function, values):
    x = array(values)
    x.attach_grad()
    with mx.autograd.record():
        y = function(x)
    y.backward()
    return x.grad.asnumpy()


@pytest.mark.parametrize("used", [(1,), (0, 1)])
@pytest.mark.parametrize(
    ("name", "reference", "described"),
    [
        ("slogdet", np.linalg.slogdet, pivoted(2, 3, 3)),
        ("syevd", syevd, definite(2, 4, 4)),
        ("gelqf", gelqf, regular(2, 3, 4)),
    ],
)
def test_gradient_through_the_second_output(name, reference, described, used):
    values, random = described.sample("float64", 0), np.random.RandomState(1)
    heads = [random.normal(size=each.shape) for each in reference(values)]

    def loss(outputs, convert=np.asarray):
        return sum((outputs[n] * convert(heads[n])).sum() for n in used)

    gradient = gradient_of(lambda x: loss(getattr(linalg, name)(x), array), values)

    steps = 1e-6 * np.eye(values.size).reshape(-1, *values.shape)
    slopes = [(loss(reference(values + s)) - loss(reference(values - s))) / 2e-6 for s in steps]
    np.testing.assert_allclose(gradient.ravel(), slopes, atol=1e-7)


@pytest.mark.parametrize(
    "function",
    [
        linalg.potrf,
        linalg.potri,
        lambda a: linalg.syevd(a)[0],
        lambda a: linalg.trmm(a, mx.nd.ones_like(a)),
        lambda a: linalg.trsm(a, mx.nd.ones_like(a)),
    ],
)
def test_upper_triangle_is_not_read(function):
    clean = definite(4, 4).sample("float64", 0)
    dirty = np.where(np.tri(4), clean, np.nan)
    np.testing.assert_array_equal(
        function(array(dirty)).asnumpy(), function(array(clean)).asnumpy()
    )


def test_large_eigendecompositions_give_back_their_matrices():
    values = definite(5, 67, 67).sample("float64", 0)
    vectors, scales = (each.asnumpy() for each in linalg.syevd(array(values)))
    np.testing.assert_allclose(
        vectors.swapaxes(1, 2) * scales[:, None] @ vectors, values, atol=1e-12
    )


def test_equal_eigenvalues_have_a_finite_gradient():
    def trace(x):
        vectors, values = linalg.syevd(x)
        return (vectors * vectors * values.reshape(-1, 1)).sum()

    np.testing.assert_array_equal(gradient_of(trace, np.eye(3)), np.eye(3))


@pytest.mark.parametrize("name", ["potrf", "potri", "inverse", "det", "slogdet", "syevd", "gelqf"])
def test_nan_stays_in_its_matrix(name):
    results = getattr(linalg, name)(array(np.array([np.eye(2), np.full((2, 2), np.nan)])))
    for result in results if isinstance(results, list | tuple) else [results]:
        assert np.isfinite(result.asnumpy()[0]).all()
        assert np.isnan(result.asnumpy()[1]).any()


@pytest.mark.parametrize(
    ("name", "cause"),
    [("potrf", "not positive definite"), ("potri", "singular"), ("inverse", "singular")],
)
def test_errors_name_their_cause(name, cause):
    with pytest.raises(mx.MXNetError, match=cause):
        getattr(linalg, name)(mx.nd.zeros((2, 2))).asnumpy()


def test_determinant_survives_extreme_pivots():
    values = np.diag([1e200, 1e200, 1e-200, 1e-200])
    np.testing.assert_allclose(linalg.det(array(values)).asnumpy(), [1])


@pytest.mark.parametrize("shape", [(0, 2, 2), (2, 0, 0)])
def test_empty_arrays(shape):
    x = array(np.zeros(shape))
    for result in (linalg.potrf(x), linalg.inverse(x), linalg.syevd(x)[0], linalg.trsm(x, x)):
        assert result.asnumpy().shape == shape
    np.testing.assert_array_equal(linalg.det(x).asnumpy(), np.ones(shape[0]))
    np.testing.assert_array_equal(linalg.sumlogdiag(x).asnumpy(), np.zeros(shape[0]))
