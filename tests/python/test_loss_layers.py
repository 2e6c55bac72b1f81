"""A loss layer sends its gradient whatever comes back to it, and even if nothing does."""

import numpy as np
import pytest

import mxnet as mx
from helpers import assert_close
from mxnet import nd, sym


class Twos(mx.operator.CustomOp):
    def forward(self, is_train, req, in_data, out_data, aux):
        self.assign(out_data[0], req[0], in_data[0])

    def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
        self.assign(in_grad[0], req[0], nd.ones_like(in_data[0]) * 2)


@mx.operator.register("loss_of_twos")
class TwosProp(mx.operator.CustomOpProp):
    def __init__(self):
        super().__init__(need_top_grad=False)

    def create_operator(self, ctx, shapes, dtypes):
        return Twos()


def label(F, x):
    return F.zeros_like(F.sum(x, axis=1))


# With the gradient of each at [[1, 2]].
LOSSES = {
    "SoftmaxOutput": (lambda F, x: F.SoftmaxOutput(x, label(F, x)), [-0.7310586, 0.7310586]),
    "MakeLoss": (lambda F, x: F.MakeLoss(x * x), [2, 4]),
    "make_loss": (lambda F, x: F.make_loss(x * x), [2, 4]),
    "regression": (lambda F, x: F.LinearRegressionOutput(x, F.zeros_like(x)), [0.5, 1]),
    "SVMOutput": (lambda F, x: F.SVMOutput(x, label(F, x)), [0, 6]),
    "Custom": (lambda F, x: F.Custom(x, op_type="loss_of_twos"), [2, 2]),
}
HEADS = {
    "itself": lambda F, y: y,
    "stopped": lambda F, y: F.BlockGrad(y),
    "stopped twice": lambda F, y: F.sum(F.BlockGrad(F.BlockGrad(2 * y))),
    "argmax": lambda F, y: F.argmax(y, axis=1),
    "comparison": lambda F, y: y > 0,
}


@pytest.fixture(params=["eager", "hybridized", "bound"])
def gradient_of(request):
    def gradient(function):
        x = nd.array([[1, 2]])
        x.attach_grad()
        if request.param == "bound":
            executor = function(sym, sym.var("x")).bind(mx.cpu(), [x], [x.grad])
            executor.forward(is_train=True)
            executor.backward()
            return x.grad[0]
        block = mx.gluon.nn.HybridLambda(function)
        block.hybridize(request.param == "hybridized")
        with mx.autograd.record():
            y = block(x)
        y.backward()
        return x.grad[0]

    return gradient


@pytest.mark.parametrize("head", HEADS)
@pytest.mark.parametrize("loss", LOSSES)
def test_a_loss_counts_behind_any_head(gradient_of, loss, head):
    layer, expected = LOSSES[loss]
    assert_close(gradient_of(lambda F, x: HEADS[head](F, layer(F, x))), expected)


@pytest.mark.parametrize("loss", LOSSES)
def test_equal_losses_each_count(gradient_of, loss):
    layer, expected = LOSSES[loss]
    assert_close(gradient_of(lambda F, x: layer(F, x) + layer(F, x)), 2 * np.array(expected))


def test_one_loss_counts_once_however_often_it_is_used(gradient_of):
    def function(F, x):
        loss = F.MakeLoss(x * x)
        return loss + F.BlockGrad(loss) + loss

    assert_close(gradient_of(function), [2, 4])


def test_a_stopped_input_or_a_weighted_softmax_sends_nothing(gradient_of):
    def function(F, x):
        weighted = F.SoftmaxOutput(x, label(F, x), out_grad=True)
        return x + F.BlockGrad(weighted) + F.MakeLoss(F.BlockGrad(x))

    assert_close(gradient_of(function), [1, 1])


@pytest.mark.parametrize("hybridized", [False, True])
def test_a_loss_on_which_no_head_depends_sends_nothing(hybridized):
    block = mx.gluon.nn.HybridLambda(lambda F, x: (3 * x, F.MakeLoss(x * x)))
    block.hybridize(hybridized)
    x = nd.array([1, 2])
    x.attach_grad()
    with mx.autograd.record():
        head, _ = block(x)
    head.backward()
    assert_close(x.grad, [3, 3])


@pytest.mark.parametrize("hybridized", [False, True])
def test_a_second_derivative_does_not_repeat_the_loss(hybridized):
    block = mx.gluon.nn.HybridLambda(lambda F, x: F.BlockGrad(F.make_loss(F.exp(x) * x)))
    block.hybridize(hybridized)
    x = nd.array([0, 1])
    x.attach_grad()
    with mx.autograd.record():
        (slope,) = mx.autograd.grad(block(x), [x], create_graph=True)
    slope.backward()
    assert_close(x.grad, [2, 3 * np.e])
