"""Reaches into Gluon as GluonCV, GluonNLP, GluonTS and Horovod do. Each case returns plain data."""

import copy
import json
import os
import tempfile

import mxnet as mx
from mxnet import autograd, gluon, nd
from mxnet.gluon import nn


def _ready(block, hybridize=True):
    block.initialize(mx.init.One())
    block.hybridize(hybridize)
    return block


def settings_changed_after_construction():
    net = nn.HybridSequential()
    net.add(nn.Conv2D(1, 2), nn.BatchNorm(), nn.Dropout(0.5), nn.Activation("tanh"))
    x = nd.ones((1, 1, 4, 4))
    _ready(net)(x)
    net[0]._kwargs["stride"], net[1]._kwargs["use_global_stats"] = (2, 2), True
    net[2]._rate, net[3]._act_type = 0, "relu"
    net._clear_cached_op()
    with autograd.record():
        return net(x).round().asnumpy().tolist()


def replaced_children():
    net = nn.HybridSequential()
    net.add(nn.Dense(2), nn.Dense(3))
    other = copy.deepcopy(_ready(net))
    other(nd.ones((1, 2)))
    other._children["1"] = _ready(nn.Dense(1))
    other._clear_cached_op()
    return [each(nd.ones((1, 2))).asnumpy().tolist() for each in (net, other)]


def a_parameter_that_wraps_another():
    class Doubled(gluon.Parameter):
        def data(self, ctx=None):
            return 2 * self._check_and_get(self._data, ctx)

    results = []
    for hybridize in (False, True):
        layer = _ready(nn.Dense(1, in_units=2), hybridize)
        plain = layer.weight
        wrapper = Doubled(plain.name, plain.grad_req, plain._shape, plain.dtype)
        for name in (
            "_var",
            "_data",
            "_grad",
            "_ctx_list",
            "_ctx_map",
            "_trainer",
            "_deferred_init",
        ):
            setattr(wrapper, name, getattr(plain, name))
        layer._reg_params["weight"] = layer._params._params[plain.name] = wrapper
        object.__setattr__(layer, "weight", wrapper)
        with autograd.record():
            y = layer(nd.ones((1, 2)))
        y.backward()
        results.append([y.asnumpy().tolist(), plain.grad().asnumpy().tolist()])
    return results


def paths_of_ones_own():
    class Renamed(nn.Dense):
        def _collect_params_with_prefix(self, prefix=""):
            return {f"old.{k}": v for k, v in super()._collect_params_with_prefix(prefix).items()}

    with tempfile.TemporaryDirectory() as folder:
        path, other = os.path.join(folder, "p"), Renamed(1)
        _ready(Renamed(1, in_units=2)).save_parameters(path)
        other.load_parameters(path)
        return sorted(nd.load(path)), other.weight.shape


def a_resized_parameter():
    layer = nn.Dense(1, use_bias=False)
    layer.weight._shape, layer._units = (2, 1), 2
    layer.weight._load_init(nd.array([[1], [2]]), mx.cpu())
    return layer(nd.ones((1, 1))).asnumpy().tolist()


def stored_formats():
    net = _ready(nn.HybridLambda(lambda F, x, pair, last: (x + pair[0], [last * 2])))
    x = nd.ones(1)
    arguments = (x, [x + 1, None], x + 2)
    net(*arguments)
    formats = json.loads(json.dumps([net._in_format, net._out_format]))
    with tempfile.TemporaryDirectory() as folder:
        net.export(f"{folder}/m")
        loaded = gluon.SymbolBlock.imports(f"{folder}/m-symbol.json", ["data0", "data1", "data2"])
    loaded._in_format, loaded._out_format = formats
    first, (second,) = loaded(*arguments)
    return formats, first.asscalar().item(), second.asscalar().item()


def a_trainer_with_its_own_reduction():
    class Averaging(gluon.Trainer):
        def _allreduce_grads(self):
            for param in self._params:
                param.list_grad()[0][:] += self._param2idx[param.name]

    layer = _ready(nn.Dense(1, in_units=1))
    trainer = Averaging(layer.collect_params(), "sgd", {"learning_rate": 1}, kvstore=None)
    trainer._scale /= 2
    with autograd.record():
        y = layer(nd.ones((1, 1)))
    y.backward()
    trainer.step(1)
    return [param.data().asnumpy().tolist() for param in trainer._params]


def shared_scopes():
    def make(**options):
        net = nn.HybridSequential(**options)
        with net.name_scope():
            inner = nn.HybridSequential(prefix="")
            with inner.name_scope():
                inner.add(nn.Dense(1), nn.PReLU())
            net.add(inner, nn.Dense(1))
        return net

    with mx.name.NameManager():
        first = make()
        second = make(params=first.collect_params())
    return list(second.collect_params()), second[1].name, second[1].weight is first[1].weight


def attribute_names():
    layer = _ready(nn.Dense(1, in_units=1))
    trainer = gluon.Trainer(layer.collect_params(), "sgd")
    names = {name for each in (layer, layer.weight, layer.params, trainer) for name in vars(each)}
    return sorted(name for name in names if "sparse" not in name)


CASES = [
    settings_changed_after_construction,
    replaced_children,
    a_parameter_that_wraps_another,
    paths_of_ones_own,
    a_resized_parameter,
    stored_formats,
    a_trainer_with_its_own_reduction,
    shared_scopes,
]
