"""Names, results and files of Gluon's recurrent cells and layers."""

import numpy as np

import mxnet as mx
from mxnet.gluon import contrib, nn, rnn

from .rnn import flat

STEPS, BATCH, WIDTH = 3, 2, 4


def stack(kind, *cells):
    result = kind()
    for cell in cells:
        result.add(cell)
    return result


def both_ways():
    return rnn.BidirectionalCell(rnn.GRUCell(1), rnn.LSTMCell(3))


CELLS = {
    "plain": lambda: rnn.RNNCell(3, "softrelu"),
    "sized": lambda: rnn.RNNCell(3, input_size=WIDTH),
    "lstm": lambda: rnn.LSTMCell(3, activation="relu", recurrent_activation="softsign"),
    "gru": lambda: rnn.GRUCell(3),
    "projected": lambda: contrib.rnn.LSTMPCell(3, 2),
    "stack": lambda: stack(rnn.SequentialRNNCell, both_ways(), rnn.DropoutCell(0.5), both_ways()),
    "hybrid_stack": lambda: stack(rnn.HybridSequentialRNNCell, rnn.GRUCell(2), rnn.RNNCell(3)),
    "residual": lambda: rnn.ResidualCell(both_ways()),
    "zoneout": lambda: rnn.ZoneoutCell(rnn.LSTMCell(3), 0.5, 0.25),
    "variational": lambda: contrib.rnn.VariationalDropoutCell(both_ways(), 0.5, 0, 0.25),
    "variational_states": lambda: contrib.rnn.VariationalDropoutCell(rnn.GRUCell(3), 0.5, 0.1, 0.2),
    "conv_plain": lambda: contrib.rnn.Conv1DRNNCell((2, 6), 3, 2, 3, i2h_dilate=2),
    "conv_lstm": lambda: contrib.rnn.Conv2DLSTMCell((2, 4, 5), 3, 3, (1, 3), (1, 0), 1, 2),
    "conv_gru": lambda: contrib.rnn.Conv3DGRUCell((2, 3, 3, 3), 2, 2, 3, activation="relu"),
}
LAYERS = {
    "relu": lambda: rnn.RNN(3, 2),
    "tanh": lambda: rnn.RNN(3, activation="tanh", layout="NTC", input_size=WIDTH),
    "gru": lambda: rnn.GRU(3, 2, bidirectional=True),
    "lstm": lambda: rnn.LSTM(3, 2, "NTC", bidirectional=True),
    "projected": lambda: rnn.LSTM(3, 2, dropout=0.5, projection_size=2),
}


def values(*shape):
    return mx.nd.array(np.random.RandomState(sum(shape)).uniform(-0.5, 0.5, shape))


def made(makers, kind):
    with mx.name.NameManager():
        return makers[kind]()


def description(block):
    params = block._collect_params_with_prefix()
    listed = [(key, param.name, param.shape) for key, param in params.items()]
    return [repr(block), block.prefix, block.state_info(BATCH), listed]


def fill(block):
    for i, param in enumerate(block.collect_params().values()):
        param.set_data(values(*param.shape) + i % 3 / 10)


def results(block, run, data, differentiate=True):
    """The outputs and states that `run` gives, then the gradients."""
    block.initialize()
    run()
    fill(block)
    if not differentiate:
        return [each.asnumpy() for each in flat(list(run()))]
    data.attach_grad()
    training = not isinstance(block, rnn.RecurrentCell)  # The cells would drop at random.
    with mx.autograd.record(training):
        outputs = flat(list(run()))
        loss = sum((each * values(*each.shape)).sum() for each in outputs)
    loss.backward(train_mode=training)
    gradients = [param.grad() for param in block.collect_params().values()]
    return [each.asnumpy() for each in [*outputs, data.grad, *gradients]]


def cell_names(kind):
    cell = made(CELLS, kind)
    found = description(cell)
    for merge in (None, False, True):
        with mx.name.NameManager():
            outputs, states = cell.unroll(STEPS, mx.sym.var("data"), merge_outputs=merge)
        graph = mx.sym.Group(flat([outputs, states]))
        found += [type(outputs).__name__, graph.list_outputs(), graph.list_arguments()]
    return found


def cell_results(kind, layout, merge, padded):
    cell = made(CELLS, kind)
    sizes = (STEPS, BATCH) if layout == "TNC" else (BATCH, STEPS)
    data = values(*sizes, *getattr(cell, "_input_shape", [WIDTH]))
    lengths = mx.nd.array([2, STEPS]) if padded else None
    return results(cell, lambda: cell.unroll(STEPS, data, None, layout, merge, lengths), data)


def layer_names(kind):
    layer = made(LAYERS, kind)
    nodes = layer(mx.sym.var("data")).get_internals().list_outputs()
    return [*description(layer), nodes]


def layer_results(kind, hybridize):
    layer = made(LAYERS, kind)
    layer.hybridize(hybridize)
    data = values(STEPS, STEPS, WIDTH)
    states = [values(*info["shape"]) for info in layer.state_info(STEPS)]
    # The oracle trains projections only with cuDNN.
    return results(layer, lambda: layer(data, states), data, kind != "projected")


def save_layer(kind, path):
    net = nn.HybridSequential()
    net.add(made(LAYERS, kind))
    net.initialize(mx.init.Uniform(0.5))
    net.hybridize()
    output = net(values(STEPS, BATCH, WIDTH))
    net.save_parameters(path)
    net.export(path)
    return output.asnumpy()


def load_layer(kind, path):
    net = nn.HybridSequential()
    net.add(LAYERS[kind]())
    net.load_parameters(path)
    imported = nn.SymbolBlock.imports(f"{path}-symbol.json", "data", f"{path}-0000.params")
    return [each(values(STEPS, BATCH, WIDTH)).asnumpy() for each in (net, imported)]
