"""What the records of RNN and CTCLoss cannot state."""

import numpy as np
import pytest

import mxnet as mx

LSTM = {"mode": "lstm", "state_size": 3, "num_layers": 2, "state_outputs": True}


def test_gradients_pass_through_the_last_states():
    """Two halves of a sequence, joined by their states, are the whole sequence."""
    random = np.random.RandomState(0)
    shapes = [(4, 2, 3), (192,), (2, 2, 3), (2, 2, 3)]
    values = [random.uniform(-1, 1, shape) for shape in shapes]

    def gradients(pieces):
        data, weights, *states = arrays = [mx.nd.array(each, dtype="float64") for each in values]
        for each in arrays:
            each.attach_grad()
        with mx.autograd.record():
            for begin, end in pieces:
                output, *states = mx.nd.RNN(data[begin:end], weights, *states, **LSTM)
            last = output[-1]
        last.backward()
        return [each.grad.asnumpy() for each in arrays]

    for whole, halves in zip(gradients([(0, 4)]), gradients([(0, 2), (2, 4)]), strict=True):
        assert np.any(whole)
        np.testing.assert_allclose(halves, whole, 1e-12, 1e-14)


def test_input_weights_take_their_width_from_the_data():
    known = [("state_weight", (3, 3)), ("input_bias", (3,)), ("state_bias", (3,))]
    parts = [mx.sym.var(name, shape=shape) for name, shape in [("input_weight", (3, 0)), *known]]
    flat = mx.sym._internal._rnn_param_concat(*(each.reshape(-1) for each in parts), dim=0)
    graph = mx.sym.RNN(mx.sym.var("data"), flat, mode="rnn_tanh", state_size=3, num_layers=1)
    shapes = dict(zip(graph.list_arguments(), graph.infer_shape(data=(4, 2, 7))[0], strict=True))
    assert shapes["input_weight"] == (3, 7)


def test_ctc_refuses_a_second_derivative():
    scores = mx.nd.ones((3, 1, 2))
    scores.attach_grad()
    with mx.autograd.record():
        loss = mx.nd.CTCLoss(scores, mx.nd.ones((1, 1)))
        (slopes,) = mx.autograd.grad(loss, [scores], create_graph=True)
        size = slopes * slopes
    with pytest.raises(mx.MXNetError, match="no second derivative"):
        size.backward()
        scores.grad.wait_to_read()
