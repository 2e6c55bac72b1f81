"""Describes and runs the networks of the model zoo."""

import importlib
import inspect
import json

import numpy as np

import mxnet as mx
from helpers import sample
from mxnet import gluon, nd
from mxnet.gluon.model_zoo import model_store, vision

MODULES = ("alexnet", "densenet", "inception", "mobilenet", "resnet", "squeezenet", "vgg")


def checksums():
    return dict(model_store._model_sha1)


def signatures():
    """The names of the arguments of everything that the zoo's modules export."""
    modules = [importlib.import_module(f"{vision.__name__}.{name}") for name in MODULES]
    return {
        name: list(inspect.signature(getattr(vision, name)).parameters)
        for module in modules
        for name in module.__all__
    }


def describe(name, settings):
    with mx.name.NameManager():
        net = vision.get_model(name, **settings)
        graph = net(mx.sym.var("data"))
    parameters = net.collect_params().items()
    return {
        "text": repr(net),
        "parameters": [(key, p.shape, p.grad_req) for key, p in parameters],
        "initializers": [getattr(p.init, "_kwargs", p.init) for _, p in parameters],
        "paths": {path: p.name for path, p in net._collect_params_with_prefix().items()},
        "nodes": json.loads(graph.tojson())["nodes"],
    }


def image_for(name):
    """The smallest that the network takes, or one with a few cells left at its end."""
    sides = {"inception": 299, "densenet": 224, "squeezenet": 224, "alexnet": 95}
    side = next((side for family, side in sides.items() if name.startswith(family)), 64)
    return nd.array(sample(1, 3, side, side))


def save(name, prefix):
    """Saves and exports the network with random weights, and returns its output."""
    net, image = vision.get_model(name), image_for(name)
    net.infer_shape(image)
    net.initialize(mx.init.Zero())
    random = np.random.default_rng(0)
    for key, parameter in net.collect_params().items():
        noise = random.random(parameter.shape, np.float32) * 2 - 1
        # This gain keeps the image's share of the activations from fading behind the biases'.
        gain = 3 if name.startswith("resnet") else 6
        scale = (gain / np.prod(noise.shape[1:])) ** 0.5 if key.endswith("weight") else 0.05
        parameter.set_data(nd.array(key.endswith(("gamma", "var")) + np.float32(scale) * noise))
    net.hybridize()
    output, for_another_image = net(image).asnumpy(), net(-image).asnumpy()
    net.save_parameters(f"{prefix}.params")
    net.export(prefix)
    return output, for_another_image


def run_every_way(name, prefix):
    """Outputs from the files of `save`."""
    net, image = vision.get_model(name), image_for(name)
    net.load_parameters(f"{prefix}.params")
    outputs = {"eager": net(image).asnumpy()}
    net.hybridize()
    outputs["hybridized"] = net(image).asnumpy()
    net.export(f"{prefix}-again")
    for way, stem in (("imported", prefix), ("re-imported", f"{prefix}-again")):
        net = gluon.SymbolBlock.imports(f"{stem}-symbol.json", ["data"], f"{stem}-0000.params")
        outputs[way] = net(image).asnumpy()
    return outputs


def run_export(name, prefix):
    net = gluon.SymbolBlock.imports(f"{prefix}-symbol.json", ["data"], f"{prefix}-0000.params")
    return net(image_for(name)).asnumpy()
