"""Gradients that the user defines."""

import weakref

import pytest

import mxnet as mx
from mxnet import autograd, nd


class SumAndProduct(autograd.Function):
    def forward(self, a, b):
        self.save_for_backward(a, b)
        return a + b, a * b

    def backward(self, of_sum, of_product):
        a, b = self.saved_tensors
        return of_sum + of_product * b, of_sum + of_product * a


class Reversed(autograd.Function):
    """Returns its very input."""

    def forward(self, x):
        return x

    def backward(self, gradient):
        return -gradient


def variable(*values):
    array = nd.array(values)
    array.attach_grad()
    return array


def test_an_output_that_is_not_used_has_a_gradient_of_zeros():
    a, b = variable(2, 3), variable(5, 7)
    with autograd.record():
        _, product = SumAndProduct()(a * 1, b)
    product.backward()
    assert (a.grad.asnumpy().tolist(), b.grad.asnumpy().tolist()) == ([5, 7], [2, 3])


def test_an_input_may_be_returned():
    x = variable(1, 2)
    with autograd.record():
        y = Reversed()(x) * 3 + x
    y.backward()
    assert x.grad.asnumpy().tolist() == [-2, -2]


def test_the_function_is_freed_by_the_backward_pass():
    x, function = variable(1), Reversed()
    with autograd.record():
        y = function(x)
    alive = weakref.ref(function)
    del function
    assert alive() is not None
    y.backward()
    assert alive() is None


@pytest.mark.parametrize(
    ("backward", "error", "words"),
    [
        (lambda self, gradient: 1 / 0, ZeroDivisionError, "division"),
        (lambda self, gradient: nd.ones(3), mx.MXNetError, "Faulty.backward"),
        (lambda self, gradient: (gradient, gradient), mx.MXNetError, "Faulty.backward"),
        (lambda self, gradient: [1], TypeError, "NDArrays"),
    ],
)
def test_a_faulty_backward_raises_in_the_caller(backward, error, words):
    with autograd.record():
        y = type("Faulty", (Reversed,), {"backward": backward})()(variable(1, 2))
    with pytest.raises(error, match=words):
        y.backward()
    assert not autograd.is_training()


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("ctx", [mx.cpu(1), mx.gpu(1)], ids=str)
def test_gradients_are_brought_to_the_inputs_dtype_and_context(ctx, dtype):
    def backward(self, gradient):
        return nd.array(3 * gradient.asnumpy())

    x = nd.array([1, 2], ctx, dtype)
    x.attach_grad()
    with autograd.record():
        y = type("ThroughNumpy", (Reversed,), {"backward": backward})()(x * x)
    y.backward()
    assert x.grad.asnumpy().tolist() == [6, 12]


def test_second_derivatives_and_second_calls_are_refused():
    x, function = variable(1), Reversed()
    with autograd.record():
        y = function(x)
        with pytest.raises(mx.MXNetError, match="differentiated again"):
            autograd.grad(y, x, create_graph=True)
    with pytest.raises(AssertionError, match="make a new one"):
        function(x)


def test_backward_may_reuse_the_array_that_it_returns():
    buffer = nd.zeros(1)

    class Buffered(autograd.Function):
        def forward(self, x):
            return x.copy()

        def backward(self, gradient):
            return gradient.copyto(buffer)

    a, b = nd.ones(1), nd.ones(1)
    a.attach_grad()
    b.attach_grad()
    with autograd.record():
        total = Buffered()(a) * 2 + Buffered()(b) * 3
    total.backward()
    assert (a.grad.asscalar(), b.grad.asscalar()) == (2, 3)


class Returning(autograd.Function):
    def __init__(self, *gradients):
        super().__init__()
        self.gradients = gradients

    def forward(self, x, label):
        return x * 2

    def backward(self, _):
        return self.gradients


@pytest.mark.parametrize("shape", [(1,), (2,), (1, 2, 2)])
@pytest.mark.parametrize("for_label", [None, nd.zeros(7)])
def test_a_gradient_is_broadcast_and_an_unwanted_one_is_not_read(shape, for_label):
    x = variable([1, 2], [3, 4])
    with autograd.record():
        y = Returning(nd.full(shape, 5), for_label)(x, nd.zeros(3))
    y.backward()
    assert x.grad.asnumpy().tolist() == [[5, 5], [5, 5]]
