"""Builds single Gluon layers, and reads their names, graphs, values and gradients."""

import json

import numpy as np

import mxnet as mx
from helpers import sample
from mxnet import autograd, gluon, nd
from mxnet.gluon import nn
from mxnet.gluon.contrib import cnn
from mxnet.gluon.contrib import nn as extra

IMAGE = (2, 6, 5, 4)


def _branches():
    block = extra.HybridConcurrent(axis=1)
    with block.name_scope():
        block.add(nn.Conv2D(2, 1), extra.Identity())
    return block


# For each name: what makes the layer, and the shape of its input.
LAYERS = {
    "leaky_relu": (lambda: nn.LeakyReLU(0.1), IMAGE),
    "prelu": (nn.PReLU, IMAGE),
    "prelu_channels": (lambda: nn.PReLU(mx.init.One(), 6), IMAGE),
    "elu": (lambda: nn.ELU(0.5), IMAGE),
    "gelu": (nn.GELU, IMAGE),
    "selu": (nn.SELU, IMAGE),
    "swish": (lambda: nn.Swish(2), IMAGE),
    "embedding": (lambda: nn.Embedding(3, 4), (2, 5)),
    "batch_norm": (lambda: nn.BatchNorm(-1, in_channels=4), IMAGE),
    "batch_norm_relu": (nn.BatchNormReLU, IMAGE),
    "sync_batch_norm": (lambda: extra.SyncBatchNorm(num_devices=1), IMAGE),
    "instance_norm": (nn.InstanceNorm, IMAGE),
    "instance_norm_last": (lambda: nn.InstanceNorm(-1, 1e-3, False, True), IMAGE),
    "layer_norm": (nn.LayerNorm, IMAGE),
    "layer_norm_fixed": (lambda: nn.LayerNorm(1, scale=False, in_channels=6), IMAGE),
    "group_norm": (lambda: nn.GroupNorm(3), IMAGE),
    "transposed_1d": (lambda: nn.Conv1DTranspose(4, 3, 2, output_padding=1), (2, 3, 5)),
    "transposed_2d": (lambda: nn.Conv2DTranspose(4, (3, 2), activation="tanh"), IMAGE),
    "transposed_groups": (
        lambda: nn.Conv2DTranspose(4, 3, 2, 1, dilation=2, groups=2, use_bias=False, in_channels=6),
        IMAGE,
    ),
    "transposed_3d": (lambda: nn.Conv3DTranspose(2, 2, (1, 2, 1)), (1, 3, 2, 3, 2)),
    "reflection": (lambda: nn.ReflectionPad2D(2), IMAGE),
    "reflection_sides": (lambda: nn.ReflectionPad2D((0, 0, 0, 0, 1, 2, 3, 0)), IMAGE),
    "branches": (_branches, IMAGE),
    "shuffle_1d": (lambda: extra.PixelShuffle1D(3), (2, 6, 5)),
    "shuffle_2d": (lambda: extra.PixelShuffle2D((2, 3)), (2, 12, 2, 3)),
    "shuffle_3d": (lambda: extra.PixelShuffle3D((2, 3, 4)), (1, 48, 2, 3, 2)),
    "deformable": (lambda: cnn.DeformableConvolution(4, 3, padding=1), IMAGE),
    "deformable_groups": (
        lambda: cnn.DeformableConvolution(
            4, (3, 2), 2, 1, groups=2, use_bias=False, activation="tanh", offset_use_bias=False
        ),
        IMAGE,
    ),
    "modulated": (lambda: cnn.ModulatedDeformableConvolution(4, 3, num_deformable_group=2), IMAGE),
}


def _graph(block, inputs=1):
    nodes = json.loads(block(*map(mx.sym.var, "abcde"[:inputs])).tojson())["nodes"]
    # MXNet writes the shapes of a few parameters as lists.
    return json.loads(
        json.dumps(nodes).replace('"__shape__": "[', '"__shape__": "(').replace(']"', ')"')
    )


def _settings(block):
    """Its attributes that hold plain data, private ones included."""
    plain = (bool, int, float, str, tuple, dict)
    skipped = vars(gluon.HybridBlock())
    return {k: v for k, v in vars(block).items() if isinstance(v, plain) and k not in skipped}


def describe(name):
    with mx.name.NameManager():
        layer = LAYERS[name][0]()
        return {
            "text": repr(layer),
            "settings": _settings(layer),
            "parameters": [
                (key, tuple(p.shape), p.grad_req, p._differentiable)
                for key, p in layer.collect_params().items()
            ],
            "paths": list(layer._collect_params_with_prefix()),
            "nodes": _graph(layer),
        }


def results(name, hybridize):
    """The output in training, and the gradients of the input and of each trained parameter."""
    make, shape = LAYERS[name]
    x = nd.array(np.floor(sample(*shape) * 1.5 + 1.5) if name == "embedding" else sample(*shape))
    layer = make()
    layer.initialize()
    layer.hybridize(hybridize)
    layer(x)
    params = layer._collect_params_with_prefix()
    for seed, (path, param) in enumerate(params.items()):
        param.set_data(nd.array(0.5 * sample(*param.shape, seed=seed) + path.endswith("var")))
    if name != "embedding":
        x.attach_grad()
    with autograd.record():
        y = layer(x)
    y.backward(nd.array(sample(*y.shape, seed=9)))
    trained = {path: p.grad().asnumpy() for path, p in params.items() if p.grad_req != "null"}
    if x.grad is not None:
        trained["input"] = x.grad.asnumpy()
    return {"output": y.asnumpy(), **trained}
