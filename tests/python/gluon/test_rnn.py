"""Recurrent cells and layers. tests/conformance compares their names and values with MXNet's."""

import copy

import numpy as np
import pytest

import mxnet as mx
from helpers import assert_close, assert_equal, sample
from mxnet import autograd, gluon, nd
from mxnet.gluon import rnn
from mxnet.gluon.contrib import rnn as contrib

LENGTHS = [4, 1, 3]


@pytest.fixture
def data():
    return nd.array(sample(3, 4, 5))  # NTC


def ready(block):
    block.initialize(mx.init.Uniform(0.5))
    return block


def stack(*cells):
    result = rnn.HybridSequentialRNNCell()
    for cell in cells:
        result.add(cell)
    return result


class Unrolled(gluon.HybridBlock):
    def __init__(self, cell):
        super().__init__()
        self.cell = cell

    def hybrid_forward(self, F, x, lengths):
        return self.cell.unroll(4, x, merge_outputs=True, valid_length=lengths)


@pytest.mark.parametrize("hybridize", [False, True])
@pytest.mark.parametrize(
    "make",
    [
        lambda: contrib.LSTMPCell(3, 2),
        lambda: rnn.ResidualCell(rnn.BidirectionalCell(rnn.GRUCell(2), rnn.LSTMCell(3))),
        lambda: stack(rnn.RNNCell(2), rnn.DropoutCell(0.5), rnn.ZoneoutCell(rnn.GRUCell(3), 0.5)),
        lambda: contrib.VariationalDropoutCell(rnn.LSTMCell(2), 0.5, 0, 0.5),
    ],
)
def test_padding_changes_nothing(make, hybridize, data):
    net = ready(Unrolled(make()))
    net.hybridize(hybridize)
    outputs, states = net(data, nd.array(LENGTHS))
    for n, length in enumerate(LENGTHS):
        alone, last = net.cell.unroll(length, data[n : n + 1, :length], merge_outputs=True)
        assert_close(outputs[n, :length], alone[0])
        assert not outputs.asnumpy()[n, length:].any()
        for state, wanted in zip(states, last, strict=True):
            assert_close(state[n], wanted[0])


@pytest.mark.parametrize("hybridize", [False, True])
@pytest.mark.parametrize("kind", [rnn.RNN, rnn.GRU, rnn.LSTM])
def test_layers_take_lengths(kind, hybridize, data):
    layer = ready(kind(2, 2, layout="NTC", bidirectional=True, use_sequence_length=True))
    layer.hybridize(hybridize)
    lengths = nd.array(LENGTHS, dtype="int32")
    output = layer(data, sequence_length=lengths)
    assert_close(output, layer._unfuse().unroll(4, data, valid_length=lengths)[0])


def test_a_hybridized_layer_returns_states_when_it_is_given_some(data):
    layer = ready(rnn.GRU(2))
    layer.hybridize()
    first = layer(data)
    output, (state,) = layer(data, layer.begin_state(4))
    assert_equal(output, first)
    assert_equal(state[0], output[-1])
    assert_equal(layer(data), first)


def test_a_layer_sees_new_weights_and_can_be_copied(data):
    layer = ready(rnn.LSTM(2))
    before = layer(data)
    twin = copy.deepcopy(layer)
    layer.l0_h2h_weight.data()[:] = 1
    assert_close(layer(data), layer._unfuse().unroll(3, data, None, "TNC", True)[0])
    assert_equal(twin(data), before)


@pytest.mark.parametrize("hybridize", [False, True])
@pytest.mark.parametrize(("dtype", "tolerance"), [("float16", 1e-2), ("float64", 1e-5)])
def test_other_types_and_devices(dtype, tolerance, hybridize, data):
    net = gluon.nn.HybridSequential()
    net.add(rnn.LSTM(3, 2))
    wanted = ready(net)(data)
    net.cast(dtype)
    net.collect_params().reset_ctx(mx.gpu(1))
    net.hybridize(hybridize)
    output = net(data.astype(dtype).copyto(mx.gpu(1)))
    assert (output.dtype, output.context) == (np.dtype(dtype), mx.gpu(1))
    assert_close(output, wanted, tolerance)


def test_cells_begin_in_the_type_and_on_the_device_of_their_input(data):
    cell = rnn.LSTMCell(2)
    cell.cast("float64")
    cell.initialize(ctx=mx.gpu(0))
    _, states = cell.unroll(4, data.astype("float64").copyto(mx.gpu(0)))
    assert (states[1].dtype, states[1].context) == (np.float64, mx.gpu(0))


def test_a_layer_is_saved_as_a_stack_of_cells(data, tmp_path):
    layer, other = ready(rnn.GRU(2, 2, bidirectional=True)), rnn.GRU(2, 2, bidirectional=True)
    wanted = layer(data)
    layer.save_parameters(tmp_path / "a.params")
    assert "_unfused.1.r_cell.h2h_bias" in nd.load(tmp_path / "a.params")
    other.load_parameters(tmp_path / "a.params")
    assert_equal(other(data), wanted)


@pytest.mark.parametrize("hybridize", [False, True])
@pytest.mark.parametrize("drop_states", [0, 0.5])
def test_variational_masks_last_for_one_sequence(drop_states, hybridize):
    cell = ready(contrib.VariationalDropoutCell(rnn.RNNCell(100), 0.5, drop_states, 0.5))
    cell.hybridize(hybridize)
    x = nd.array(sample(1, 3, 50))
    assert cell.unroll(3, x, merge_outputs=True)[0].asnumpy().all()
    with autograd.train_mode():
        first, second = (cell.unroll(3, x, merge_outputs=True)[0].asnumpy() == 0 for _ in range(2))
    assert first.any()
    assert (first == first[:, :1]).all()
    assert (first != second).any()


@pytest.mark.parametrize("hybridize", [False, True])
def test_zoneout_repeats_the_last_output(hybridize):
    cell = ready(rnn.ZoneoutCell(rnn.RNNCell(400), zoneout_outputs=0.5))
    cell.hybridize(hybridize)
    with autograd.train_mode():
        first, second = (x.asnumpy() for x in cell.unroll(2, nd.array(sample(1, 2, 3)))[0])
    assert 0.3 < (first == second)[first != 0].mean() < 0.7


def test_an_activation_may_be_a_block_with_parameters(data):
    cell = ready(rnn.RNNCell(2, gluon.nn.PReLU()))
    with autograd.record():
        output, _ = cell.unroll(4, data, merge_outputs=True)
    output.backward()
    assert cell._activation.alpha.grad().asscalar() != 0


def test_channels_last_convolutions_agree():
    first = ready(contrib.Conv1DGRUCell((2, 6), 3, 3, 3))
    last = ready(contrib.Conv1DGRUCell((6, 2), 3, 3, 3, conv_layout="NWC"))
    for key in ("i2h_weight", "h2h_weight"):
        getattr(last, key).set_data(getattr(first, key).data().swapaxes(1, 2))
    x = nd.array(sample(2, 3, 2, 6))
    wanted = first.unroll(3, x, merge_outputs=True)[0]
    assert_close(last.unroll(3, x.swapaxes(2, 3), merge_outputs=True)[0].swapaxes(2, 3), wanted)


def modified():
    return rnn.ResidualCell(rnn.RNNCell(2)).base_cell


def both_ways():
    return rnn.BidirectionalCell(rnn.GRUCell(2), rnn.GRUCell(2))


@pytest.mark.parametrize(
    ("error", "words", "call"),
    [
        (AssertionError, "4 steps", lambda x: ready(rnn.GRUCell(2)).unroll(3, x)),
        (ValueError, "layout", lambda x: ready(rnn.GRUCell(2)).unroll(4, x, layout="NC")),
        (ValueError, "2 states", lambda x: ready(rnn.LSTMCell(2))(x[0], [nd.zeros((4, 2))])),
        (ValueError, "2 states", lambda x: stack(rnn.LSTMCell(2))(x[0], [])),
        (ValueError, "shapes", lambda x: ready(rnn.GRU(2))(x, nd.zeros((1, 3, 2)))),
        (ValueError, "TNC", lambda x: ready(rnn.GRU(2))(x[0])),
        (ValueError, "use_sequence_length", lambda x: ready(rnn.GRU(2))(x, None, nd.ones(4))),
        (ValueError, "activation", lambda x: rnn.RNN(2, activation="sigmoid")),
        (AssertionError, "layout", lambda x: rnn.LSTM(2, layout="NCT")),
        (AssertionError, "modifier", lambda x: modified().begin_state(1)),
        (AssertionError, "modifier", lambda x: rnn.ZoneoutCell(modified())),
        (AssertionError, "Bidirectional", lambda x: rnn.ZoneoutCell(stack(both_ways()))),
        (NotImplementedError, "unroll", lambda x: both_ways()(x[0], [])),
        (AssertionError, "odd", lambda x: contrib.Conv2DRNNCell((1, 5, 5), 2, 3, 2)),
        (AssertionError, "i2h_kernel", lambda x: contrib.Conv2DRNNCell((1, 5, 5), 2, (3,), 3)),
    ],
)
def test_misuse_is_named(error, words, call, data):
    with pytest.raises(error, match=words):
        call(data)


class Looped(Unrolled):
    def hybrid_forward(self, F, x, states, lengths):
        return contrib.rnn_cell.dynamic_unroll(self.cell, x, states, 0, 0, "NTC", lengths)


@pytest.mark.parametrize("hybridize", [False, True])
@pytest.mark.parametrize("padded", [False, True])
def test_one_dynamic_graph_serves_any_length(padded, hybridize, data):
    net = ready(Looped(rnn.LSTMCell(2)))
    net.hybridize(hybridize)
    for steps in (4, 3):
        lengths = nd.array(LENGTHS).clip(1, steps) if padded else None
        outputs, states = net(data[:, :steps], net.cell.begin_state(3), lengths)
        wanted, last = net.cell.unroll(steps, data[:, :steps], None, "NTC", True, lengths)
        for actual, expected in zip([outputs, *states], [wanted, *last], strict=True):
            assert_close(actual, expected)
