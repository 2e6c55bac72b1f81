"""Builds, trains, saves and loads networks."""

import json

import numpy as np

import mxnet as mx
from helpers import sample
from mxnet import autograd, gluon, nd
from mxnet.gluon import nn


def _small_network():
    net = nn.HybridSequential()
    with net.name_scope():
        net.add(nn.Conv2D(8, 3, padding=1, use_bias=False), nn.BatchNorm(), nn.Activation("tanh"))
        net.add(nn.MaxPool2D(ceil_mode=True), nn.Conv2D(6, (3, 2), groups=2, activation="sigmoid"))
        net.add(nn.AvgPool2D(2, 1, 1, count_include_pad=False), nn.Dropout(0), nn.Flatten())
        net.add(nn.Dense(7, activation="tanh"), nn.Dense(4, flatten=False))
    return net


def _sequence_network():
    net = nn.HybridSequential()
    net.add(nn.Conv1D(4, 3, dilation=2), nn.AvgPool1D(), nn.Dropout(0.5), nn.GlobalMaxPool1D())
    net.add(nn.BatchNorm(scale=False, center=False), nn.HybridLambda("tanh"))
    return net


def _volume_network():
    net = nn.HybridSequential(prefix="volume_")
    net.add(nn.Conv3D(2, 2, strides=(1, 2, 1)), nn.MaxPool3D(), nn.GlobalAvgPool3D())
    return net


def _from_the_zoo(name, **options):
    return lambda: gluon.model_zoo.vision.get_model(name, classes=5, **options), (2, 3, 32, 32)


# For each name: what makes the network, and the shape of its input.
NETWORKS = {
    "small": (_small_network, (4, 3, 9, 9)),
    "sequence": (_sequence_network, (2, 3, 12)),
    "volume": (_volume_network, (2, 1, 4, 6, 4)),
    "resnet18_v1": _from_the_zoo("resnet18_v1", thumbnail=True),
    "resnet18_v2": _from_the_zoo("resnet18_v2"),
    "resnet50_v1": _from_the_zoo("resnet50_v1"),
    "resnet50_v2": _from_the_zoo("resnet50_v2"),
}


def _build(name, hybridize=True):
    """The network after one call, and its input. Generated names count from zero."""
    make, shape = NETWORKS[name]
    x = nd.array(sample(*shape))
    with mx.name.NameManager():
        net = make()
        net.initialize(mx.init.Zero())
        net.hybridize(hybridize)
        net(x).wait_to_read()
    return net, x


def _fill(net):
    for seed, (name, parameter) in enumerate(net.collect_params().items()):
        scale = np.prod(parameter.shape[1:]) ** -0.5 if len(parameter.shape) > 1 else 0.1
        offset = 1 if name.endswith(("gamma", "var")) else 0
        parameter.set_data(nd.array(offset + scale * sample(*parameter.shape, seed=seed)))


def describe(name):
    net, _ = _build(name)
    return {
        "text": repr(net),
        "parameters": [(key, p.shape, p.grad_req) for key, p in net.collect_params().items()],
        "paths": {path: p.name for path, p in net._collect_params_with_prefix().items()},
        "nodes": json.loads(net._cached_graph[1].tojson())["nodes"],
    }


def save(name, prefix):
    """Exports the network and saves its parameters; returns its output."""
    net, x = _build(name)
    _fill(net)
    net.export(prefix)
    net.save_parameters(f"{prefix}.params")
    return net(x).asnumpy()


def run_saved_parameters(name, prefix):
    net, x = _build(name, hybridize=False)
    net.load_parameters(f"{prefix}.params")
    return net(x).asnumpy()


def run_export(prefix, shape):
    net = gluon.SymbolBlock.imports(f"{prefix}-symbol.json", ["data"], f"{prefix}-0000.params")
    return net(nd.array(sample(*shape))).asnumpy()


def train(optimizer, settings, hybridize):
    """The small network's parameters after five steps."""
    net, x = _build("small", hybridize)
    _fill(net)
    net[0].weight.lr_mult, net[-1].weight.wd_mult = 0.5, 3
    schedule = mx.lr_scheduler.FactorScheduler(2, 0.5, base_lr=settings["learning_rate"])
    trainer = gluon.Trainer(net.collect_params(), optimizer, {**settings, "lr_scheduler": schedule})
    cross_entropy = gluon.loss.SoftmaxCrossEntropyLoss()
    for _ in range(5):
        with autograd.record():
            loss = cross_entropy(net(x), nd.arange(4))
        loss.backward()
        trainer.step(len(x))
    nd.waitall()
    return {name: parameter.data().asnumpy() for name, parameter in net.collect_params().items()}


def rates(scheduler, settings):
    schedule = getattr(mx.lr_scheduler, scheduler)(**settings)
    return [schedule(update) for update in range(30)]


def loss(name, settings, label_shape, weighted):
    pred, label = nd.array(sample(3, 4, 2)), nd.array(sample(*label_shape, seed=1) > 0)
    weights = [nd.array(sample(3, 1, 1, seed=2))] if weighted else []
    return getattr(gluon.loss, name)(**settings)(pred, label, *weights).asnumpy()
