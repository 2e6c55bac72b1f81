import pytest

from helpers import assert_equal
from mxnet import autograd, nd
from mxnet.contrib import autograd as early


def modes():
    return autograd.is_recording(), autograd.is_training()


def test_one_switch_sets_both_modes():
    with early.train_section():
        assert modes() == (True, True)
        with early.test_section():
            assert modes() == (False, False)
        assert early.set_is_training(False) is True
        assert modes() == (False, False)


def test_gradients_of_a_function():
    def function(x, y, factor):
        return [x * y * factor, x]

    x, y = nd.array([1, 2]), nd.array([3, 5])
    (dy, dx), results = early.grad_and_loss(function, [1, 0])(x, y, 2)
    assert_equal(dx, [7, 11])
    assert_equal(dy, [2, 4])
    assert_equal(results[0], [6, 20])
    (alone,) = early.grad(lambda a, b: a * b, 1)(x, y)
    assert_equal(alone, [1, 2])
    with pytest.raises(AssertionError, match="argnum"):
        early.grad(function)(x, y, 2)
