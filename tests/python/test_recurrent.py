"""What the records of RNN and CTCLoss cannot state."""

import numpy as np
import pytest

import mxnet as mx
from helpers import assert_close

LSTM = {"mode": "lstm", "state_size": 3, "num_layers": 2, "state_outputs": True}


@pytest.mark.parametrize("training", [True, False])
def test_gradients_pass_through_the_last_states(training):
    """Two halves of a sequence, joined by their states, are the whole sequence."""
    random = np.random.RandomState(0)
    shapes = [(4, 2, 3), (192,), (2, 2, 3), (2, 2, 3)]
    values = [random.uniform(-1, 1, shape) for shape in shapes]

    def gradients(pieces, train_mode):
        data, weights, *states = arrays = [mx.nd.array(each, dtype="float64") for each in values]
        for each in arrays:
            each.attach_grad()
        with mx.autograd.record(train_mode):
            for begin, end in pieces:
                output, *states = mx.nd.RNN(data[begin:end], weights, *states, **LSTM)
            last = output[-1]
        last.backward()
        return [each.grad.asnumpy() for each in arrays]

    pairs = zip(gradients([(0, 4)], True), gradients([(0, 2), (2, 4)], training), strict=True)
    for whole, halves in pairs:
        assert np.any(whole)
        np.testing.assert_allclose(halves, whole, 1e-12, 1e-14)


def unfused(layer, data, states):
    """What `layer` computes, by cells of ordinary operators."""
    by_cell = [state[i] for i in range(len(states[0])) for state in states]
    return layer._unfuse().unroll(len(data), data, by_cell, "TNC", True)[0]


# Batches that take one tile, several, and several groups of them; units that fill no vector, and
# enough for several panels, slices of them and threads.
@pytest.mark.parametrize(("batch", "units"), [(1, 190), (7, 130), (70, 9), (13, 64)])
@pytest.mark.parametrize("kind", ["RNN", "GRU", "LSTM"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_every_way_of_dividing_the_work(kind, batch, units, dtype):
    layer = getattr(mx.gluon.rnn, kind)(units, bidirectional=True, input_size=3, dtype=dtype)
    layer.initialize(mx.init.Uniform(units**-0.5))
    data = mx.nd.random.uniform(-1, 1, (3, batch, 3), dtype)
    states = layer.begin_state(batch, mx.nd.random.uniform, low=-1, high=1)
    for each in (data, *states):
        each.attach_grad()
    sources = [data, *states, *(param.data() for param in layer.collect_params().values())]

    def results(run):
        with mx.autograd.record():
            output = run()
        output.backward(output.detach() + 1)
        return [run(), output, *(each.grad.copy() for each in sources)]

    fused = results(lambda: layer(data, states)[0])
    for actual, wanted in zip(fused, results(lambda: unfused(layer, data, states)), strict=True):
        assert_close(actual, wanted, 1e-5 if dtype == "float32" else 1e-13)


def test_saturated_gates_are_exact_and_nan_spreads():
    """With these weights a GRU keeps its state if the input is great, and else takes the input."""
    weights = mx.nd.array([0, 1, 1] + [0] * 9)
    data = mx.nd.array([1e30, -1e30, 200, -200, np.nan]).reshape(1, -1, 1)
    state = mx.nd.full((1, 5, 1), 0.25)
    output = mx.nd.RNN(data, weights, state, mode="gru", state_size=1, num_layers=1)
    np.testing.assert_array_equal(output.asnumpy().ravel(), [0.25, -1, 0.25, -1, np.nan])


def test_a_very_long_sequence_is_not_unrolled():
    """An identity cell adds up its inputs, so each of them has a slope of 1."""
    data, weights = mx.nd.ones((200_000, 1, 1)), mx.nd.array([1, 1, 0, 0])
    data.attach_grad()
    with mx.autograd.record():
        settings = {"mode": "rnn_relu", "state_size": 1, "num_layers": 1}
        last = mx.nd.RNN(data, weights, mx.nd.zeros((1, 1, 1)), **settings)[-1]
    last.backward()
    assert last.asscalar() == len(data)
    assert (data.grad.asnumpy() == 1).all()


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
