"""Graphs, results and checkpoints of `mx.rnn`."""

import json
import random
import warnings

import numpy as np

import mxnet as mx
from mxnet import rnn

STEPS, BATCH, WIDTH = 3, 2, 4
IMAGE = (BATCH, 2, 5, 5)


def stack(*cells):
    result = rnn.SequentialRNNCell()
    for cell in cells:
        result.add(cell)
    return result


def fused(mode="lstm", **settings):
    return rnn.FusedRNNCell(WIDTH, mode=mode, get_next_state=True, **settings)


CELLS = {
    "plain": lambda: rnn.RNNCell(WIDTH, "relu"),
    "lstm": lambda: rnn.LSTMCell(WIDTH, forget_bias=2.0),
    "gru": lambda: rnn.GRUCell(WIDTH, params=rnn.RNNParams("gru_")),
    "fused_lstm": lambda: fused(num_layers=2, bidirectional=True),
    "fused_gru": lambda: fused("gru", num_layers=2, dropout=0.5),
    "fused_stateless": lambda: rnn.FusedRNNCell(WIDTH, mode="rnn_tanh"),
    "unfused": lambda: fused(num_layers=2, bidirectional=True, dropout=0.5).unfuse(),
    "stack": lambda: stack(fused("gru"), rnn.DropoutCell(0.5), rnn.LSTMCell(3), rnn.DropoutCell(0)),
    "mixed_directions": lambda: rnn.BidirectionalCell(fused(), rnn.GRUCell(3)),
    "fused_directions": lambda: rnn.BidirectionalCell(fused(), fused("rnn_relu")),
    "residual": lambda: stack(rnn.ResidualCell(rnn.GRUCell(WIDTH)), rnn.ResidualCell(fused())),
    "zoneout": lambda: stack(
        rnn.ZoneoutCell(rnn.GRUCell(WIDTH), zoneout_states=0.5),
        rnn.ZoneoutCell(rnn.ResidualCell(rnn.LSTMCell(WIDTH)), 0.25, 0.5),
    ),
    "conv_plain": lambda: rnn.ConvRNNCell(IMAGE, 3, i2h_stride=(2, 2)),
    "conv_lstm": lambda: rnn.ConvLSTMCell(IMAGE, 3, h2h_dilate=(2, 1), activation="tanh"),
    "conv_gru": lambda: rnn.ConvGRUCell(IMAGE, 3, i2h_pad=(0, 1)),
}


def flat(nested):
    return [x for each in nested for x in flat(each)] if isinstance(nested, list) else [nested]


def form(nested):
    return [form(each) for each in nested] if isinstance(nested, list) else nested.list_outputs()


def unrolled(kind, layout, listed, merge):
    """The cell, and two unrollings of it: names depend on what was built before."""
    data = [mx.sym.var(f"data{step}") for step in range(STEPS)] if listed else mx.sym.var("data")
    with mx.name.NameManager(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cell = CELLS[kind]()
        runs = [list(cell.unroll(STEPS, data, None, layout, merge)) for _ in range(2)]
        return cell, runs, mx.sym.Convolution(mx.sym.var("later"), kernel=(1, 1), num_filter=1).name


def graphs(kind):
    found = []
    for layout in ("NTC", "TNC"):
        for listed in (False, True):
            for merge in (None, False, True):
                cell, runs, later = unrolled(kind, layout, listed, merge)
                nodes = json.loads(mx.sym.Group(flat(runs)).tojson())["nodes"]
                found += [form(runs), later, cell.state_info, sorted(cell.params._params)]
                found += [
                    (n["name"], n["op"], n.get("attrs", {}), [i[:2] for i in n["inputs"]])
                    for n in nodes
                ]
    return found


def results(kind):
    """Outputs and last states in prediction, and the unpacked weights."""
    cell, runs, _ = unrolled(kind, "TNC", False, True)
    net, values = mx.sym.Group(flat(runs[0])), np.random.RandomState(0)
    step = IMAGE if kind.startswith("conv") else (BATCH, WIDTH)
    shapes = net.infer_shape(data=(STEPS, *step))[0]
    args = {
        name: mx.nd.array(values.uniform(-0.5, 0.5, shape))
        for name, shape in zip(net.list_arguments(), shapes)  # noqa: B905
    }
    found = dict(enumerate(net.bind(mx.cpu(), args).forward()))
    found.update(cell.unpack_weights(args))
    return {key: array.asnumpy() for key, array in found.items()}


def sentence_batches(buckets, layout):
    random.seed(0)
    np.random.seed(0)
    text = [[f"w{i * j % 7}" for j in range(1 + i % 5)] + ["\n"] for i in range(23)]
    sentences, vocab = rnn.encode_sentences(text, invalid_label=2, start_label=1)
    batches = rnn.BucketSentenceIter(sentences, 3, buckets, 2, dtype="int32", layout=layout)
    found = [vocab, batches.buckets, batches.default_bucket_key, repr(batches.provide_label)]
    for _ in range(2):
        for batch in batches:
            found += [batch.bucket_key, batch.pad, repr(batch.provide_data)]
            found += [(str(x.dtype), x.asnumpy().tolist()) for x in batch.data + batch.label]
        batches.reset()
    return found
