"""What the stored files hold. Every release's files were made from these, so only add to them."""

import math

import numpy as np

import mxnet as mx
from mxnet import autograd, gluon, nd
from mxnet.gluon import nn

DTYPES = "float16 float32 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64 bool".split()
NUMPY_SHAPES = [(), (0,), (2, 0, 3), (2, 3)]
MATRIX = np.array([[0, 1.5, 0], [0, 0, 0], [-2, 0, 3]], np.float32)
# The second holds the mark that begins a record, and so is stored in pieces.
RECORDS = [b"first", b"abcd\x0a\x23\xd7\xceefgh", b"", bytes(range(256))]
PIXELS = (
    np.stack(np.meshgrid(*[np.arange(0, 64, 4)] * 2, [50, 100, 150], indexing="ij")).sum(0) // 2
)
OPTIMIZERS = """
    adadelta adagrad adam adamax dcasgd ftml ftrl groupadagrad lamb lars lbsgd nadam nag rmsprop sgd
    signum
""".split()


def wave(*shape):
    return np.sin(np.arange(math.prod(shape)) * 0.7 + 1).reshape(shape).astype(np.float32)


def counting(dtype):
    return np.arange(6).reshape(2, 3).astype(dtype)


class Wave(mx.init.Initializer):
    def __call__(self, name, array):
        array[:] = 0.3 * wave(*array.shape) + name.endswith(("var", "gamma"))


def filled(net, inputs):
    net.initialize()
    net(inputs)
    for name, param in net.collect_params().items():
        param.set_data(0.3 * wave(*param.shape) + name.endswith(("var", "gamma")))
    return net


def images():
    return nd.array(wave(2, 3, 6, 6))


def convolutional():
    net = nn.HybridSequential(prefix="net_")
    with net.name_scope():
        net.add(nn.Conv2D(4, 3), nn.BatchNorm(), nn.Activation("relu"), nn.MaxPool2D(), nn.Dense(3))
    return net


class Recurrent(gluon.HybridBlock):
    """With a loop, whose body is a graph within the graph."""

    def __init__(self):
        super().__init__(prefix="net_")
        with self.name_scope():
            self.lstm = gluon.rnn.LSTM(2, input_size=36)

    def hybrid_forward(self, F, x):
        steps = self.lstm(x.reshape((0, 0, -1)))
        return F.contrib.foreach(lambda row, total: (row + total,) * 2, steps, F.zeros((3, 2)))[0]


class Branching(gluon.HybridBlock):
    def hybrid_forward(self, F, x):
        _, (large,) = F.contrib.while_loop(
            lambda y: F.max(y) < 5, lambda y: ([], [2 * y]), [x], max_iterations=9
        )
        return F.contrib.cond(F.max(large) > 0, lambda: large + 1, lambda: x)


# Its import has the operators that MXNet lacks.
DYNAMIC_ONNX = """<ir_version: 9, opset_import: ["" : 17]>
    main (float[N, 3, 6, 6] data) => (float[N, 3, 6, 6] y)
    <int64[1] starts = {1}, int64[1] ends = {2}, int64[1, 1] first = {0}> {
        row = Slice(data, starts, ends)
        added = ScatterND <reduction = "add"> (data, first, row)
        count = Size(data)
        total = Cast <to = 1> (count)
        y = Div(added, total)
    }"""


def layer():
    dense = nn.Dense(3, in_units=4, use_bias=False, prefix="dense_")
    return filled(dense, nd.zeros((1, 4)))


def trainer_for(net, optimizer):
    schedule = mx.lr_scheduler.FactorScheduler(1, 0.5, base_lr=0.1)
    settings = {"learning_rate": 0.1, "lr_scheduler": schedule}
    if optimizer in ("dcasgd", "lars", "lbsgd", "nag", "sgd"):
        settings["momentum"] = 0.9
    return gluon.Trainer(net.collect_params(), optimizer, settings)


def train(net, trainer, steps):
    for _ in range(steps):
        with autograd.record():
            loss = (net(nd.array(wave(5, 4))) - 1) ** 2
        loss.backward()
        trainer.step(5)


def updates(kind, steps, states=None, weight=None):
    """An updater and its weight after some steps, with float16 or with row_sparse arrays."""
    dtype, stype = ("float16", "default") if kind == "float16" else ("float32", kind)
    gradient = nd.array(MATRIX, dtype=dtype).tostype(stype)
    weight = nd.array(wave(3, 3), dtype=dtype).tostype(stype) if weight is None else weight
    updater = mx.optimizer.get_updater(mx.optimizer.SGD(momentum=0.9, multi_precision=True))
    if states:
        updater.set_states(states)
    for _ in range(steps):
        updater(0, gradient, weight)
    return updater, weight


def regression(bucket=None):
    dense = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=1, name="fc")
    return mx.sym.LinearRegressionOutput(dense, name="softmax"), ["data"], ["softmax_label"]


def batches():
    return mx.io.NDArrayIter(wave(5, 4), wave(5, 1), 5)


def fit(module, epochs):
    settings = {"optimizer": "adam", "initializer": Wave(), "eval_metric": "mse"}
    module.fit(batches(), num_epoch=epochs, **settings)
    return module


def store_after(pushes, states=None, value=None):
    store = mx.kv.create("local")
    store.init(0, nd.array(wave(3)) if value is None else value)
    store.set_optimizer(mx.optimizer.Adam())
    if states:
        store.load_optimizer_states(states)
    for count in pushes:
        store.push(0, nd.array(wave(3) * count))
    return store


def value_in(store):
    store.pull(0, out=(value := nd.zeros(3)))
    return value


def metrics():
    """Each has seen one batch, and keeps its sums in an object of a private class."""
    kinds = mx.metric.F1, mx.metric.MCC, mx.metric.PearsonCorrelation
    return [scored(kind(average="micro"), [0, 1, 1, 1]) for kind in kinds]


def scored(metric, labels):
    scores = nd.array([[0.9, 0.1], [0.2, 0.8], [0.6, 0.4], [0.3, 0.7]])
    is_correlation = isinstance(metric, mx.metric.PearsonCorrelation)
    metric.update([nd.array(labels)], [scores[:, 1] if is_correlation else scores])
    return metric


def loaders():
    """Over the private classes of derived data sets."""
    pairs = gluon.data.ArrayDataset(nd.array(wave(4, 2)), [0, 1, 2, 3])
    derived = pairs.transform_first(nd.relu), pairs.take(3), pairs.shard(2, 1), pairs.filter(len)
    return [gluon.data.DataLoader(each, batch_size=2) for each in derived]
