"""The cells, sentence batches and checkpoints of `mx.rnn`."""

import numpy as np
import pytest

import mxnet as mx
from helpers import assert_close
from mxnet import rnn

DATA = mx.sym.var("data")


def random_arguments(net, shape):
    values = np.random.RandomState(0)
    shapes = zip(net.list_arguments(), net.infer_shape(data=shape)[0], strict=True)
    return {name: mx.nd.array(values.uniform(-0.5, 0.5, each)) for name, each in shapes}


def run(net, args, is_train=False):
    return net.bind(mx.cpu(), args).forward(is_train)[0].asnumpy()


def whole(cell, length=3):
    return cell.unroll(length, DATA, merge_outputs=True)[0]


@pytest.mark.parametrize("bidirectional", [False, True])
@pytest.mark.parametrize("mode", ["lstm", "gru", "rnn_tanh", "rnn_relu"])
def test_a_fused_checkpoint_runs_in_plain_cells_and_comes_back(mode, bidirectional, tmp_path):
    fused = rnn.FusedRNNCell(4, 2, mode, bidirectional, dropout=0.5)
    net, plain = whole(fused), fused.unfuse()
    args = random_arguments(net, (2, 3, 5))
    rnn.do_rnn_checkpoint(fused, tmp_path / "net", period=2)(1, net, args, {})
    plain_args = rnn.load_rnn_checkpoint([plain], tmp_path / "net", 2)[1]
    assert_close(run(whole(plain), plain_args), run(net, args), 1e-5)
    rnn.save_rnn_checkpoint(plain, tmp_path / "net", 3, net, plain_args, {})
    restored = rnn.load_rnn_checkpoint(fused, tmp_path / "net", 3)[1]
    assert restored.keys() == args.keys()
    assert all(np.array_equal(restored[name].asnumpy(), args[name].asnumpy()) for name in args)


@pytest.mark.parametrize("unfuse", [False, True])
def test_forget_bias(unfuse):
    cell = rnn.FusedRNNCell(2, forget_bias=3.0)
    cell = cell.unfuse() if unfuse else cell
    module = mx.mod.Module(whole(cell), label_names=None)
    module.bind([("data", (1, 3, 2))])
    module.init_params()
    weights = cell.unpack_weights(module.get_params()[0])
    assert weights["lstm_l0_i2h_f_bias"].asnumpy().tolist() == [3, 3]
    assert weights["lstm_l0_i2h_o_bias"].asnumpy().tolist() == [0, 0]


@pytest.mark.parametrize("make", [lambda: rnn.LSTMCell(8), lambda: rnn.FusedRNNCell(8)])
def test_a_language_model_learns_to_count(make):
    mx.random.seed(0)
    cell = make()

    def network(length):
        words = mx.sym.Embedding(DATA, input_dim=7, output_dim=8, name="embed")
        hidden = cell.unroll(length, words, merge_outputs=True)[0].reshape((-1, 8))
        scores = mx.sym.FullyConnected(hidden, num_hidden=7, name="scores")
        labels = mx.sym.var("softmax_label").reshape((-1,))
        net = mx.sym.SoftmaxOutput(scores, labels, use_ignore=True, ignore_label=0, name="softmax")
        return net, ["data"], ["softmax_label"]

    sentences = [list(range(start, 7)) for start in range(1, 5)] * 4
    batches = rnn.BucketSentenceIter(sentences, 4, [4, 6], invalid_label=0)
    module = mx.mod.BucketingModule(network, batches.default_bucket_key)
    metric = mx.metric.Perplexity(0)
    settings = {"optimizer": "adam", "optimizer_params": {"learning_rate": 0.05}}
    module.fit(batches, eval_metric=metric, initializer=mx.init.Xavier(), num_epoch=15, **settings)
    assert module.score(batches, metric)[0][1] < 1.2


def test_zoneout_keeps_earlier_outputs_in_training_only():
    base = rnn.ConvRNNCell((2, 1, 6, 6), 4)
    net = whole(rnn.ZoneoutCell(base, zoneout_outputs=0.5))
    args = random_arguments(net, (2, 3, 1, 6, 6))
    fresh, zoned = run(whole(base), args), run(net, args, is_train=True)
    assert_close(run(net, args), fresh, 1e-6)
    kept = zoned[:, 1:] == zoned[:, :-1]
    assert 0.3 < kept.mean() < 0.7
    assert_close(zoned[:, 1:][~kept], fresh[:, 1:][~kept], 1e-6)


@pytest.mark.parametrize("kind", [rnn.ConvRNNCell, rnn.ConvLSTMCell, rnn.ConvGRUCell])
def test_channels_last_matches_channels_first(kind):
    first, last = whole(kind((2, 2, 5, 4), 3)), whole(kind((2, 5, 4, 2), 3, conv_layout="NHWC"))
    args = random_arguments(first, (2, 3, 2, 5, 4))
    moved = {
        name: mx.nd.array(np.moveaxis(x.asnumpy(), -3, -1)) if x.ndim > 1 else x
        for name, x in args.items()
    }
    assert_close(run(last, moved), np.moveaxis(run(first, args), -3, -1), 1e-5)


def test_cells_share_weights_and_take_variables_as_states():
    first = rnn.GRUCell(2, prefix="a_")
    stack = rnn.SequentialRNNCell()
    stack.add(first)
    stack.add(rnn.ResidualCell(rnn.GRUCell(2, prefix="b_", params=first.params)))
    output, _ = stack(DATA, stack.begin_state(func=mx.sym.var))
    weights = {f"a_{source}_{kind}" for source in ("i2h", "h2h") for kind in ("weight", "bias")}
    assert set(output.list_arguments()) == {"data", "a_begin_state_0", "b_begin_state_0", *weights}


def test_rnn_unroll_makes_its_inputs():
    with pytest.warns(UserWarning, match="deprecated"):
        outputs, _ = rnn.rnn_unroll(rnn.DropoutCell(0), 2, input_prefix="in_")
    assert [each.name for each in outputs] == ["in_t0_data", "in_t1_data"]


def test_unknown_words_share_one_free_label():
    text = [["x", "a"], ["y", "a"]]
    assert rnn.encode_sentences(text, {"a": 0}, unknown_token="?") == (
        [[1, 0], [1, 0]],
        {"a": 0, "?": 1},
    )
    assert rnn.encode_sentences(text, {"a": 0, "?": 9}, unknown_token="?")[0] == [[9, 0], [9, 0]]
    assert rnn.encode_sentences(text, unknown_token="?")[1]["?"] == 3


REFUSALS = [
    (lambda: rnn.RNNCell(2).unroll(2, [DATA]), "there are 1 steps"),
    (lambda: rnn.RNNCell(2).unroll(2, None), "not NoneType"),
    (lambda: rnn.RNNCell(2).unroll(2, DATA, layout="NC"), "no time axis"),
    (lambda: rnn.FusedRNNCell(2)(DATA, []), "use unroll"),
    (lambda: rnn.FusedRNNCell(2).unroll(2, DATA, [DATA]), "2 states, not 1"),
    (lambda: rnn.FusedRNNCell(2).unpack_weights({"lstm_parameters": mx.nd.ones(41)}), "not fit"),
    (lambda: rnn.GRUCell(2).pack_weights({}), "gru_i2h_r_weight"),
    (lambda: rnn.ZoneoutCell(rnn.FusedRNNCell(2)), "unfuse"),
    (lambda: rnn.SequentialRNNCell(rnn.RNNParams()).add(rnn.GRUCell(2)), "cannot impose"),
    (lambda: rnn.ConvGRUCell((1, 1, 4, 4), 2, h2h_kernel=(2, 3)), "must be odd"),
    (lambda: rnn.encode_sentences([["x"]], {}), "'x' is not in vocab"),
    (lambda: rnn.BucketSentenceIter([[1, 2]], 1, [1]), "fits the buckets"),
]


@pytest.mark.parametrize(("call", "cause"), REFUSALS)
def test_refusals(call, cause):
    with pytest.raises((AssertionError, KeyError, NotImplementedError, ValueError), match=cause):
        call()
