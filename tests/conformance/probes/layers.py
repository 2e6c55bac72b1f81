"""Runs Gluon's layers, losses and tools, and reads their names, graphs, values and gradients."""

import contextlib
import importlib
import io
import json
import os

import numpy as np

import mxnet as mx
from helpers import sample
from mxnet import autograd, gluon, nd
from mxnet.gluon import nn
from mxnet.gluon.contrib import cnn, estimator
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
    if name == "modulated":  # On a CPU, the oracle has only its forward pass.
        return {"output": layer(x).asnumpy()}
    if name != "embedding":
        x.attach_grad()
    with autograd.record():
        y = layer(x)
    y.backward(nd.array(sample(*y.shape, seed=9)))
    trained = {path: p.grad().asnumpy() for path, p in params.items() if p.grad_req != "null"}
    if x.grad is not None:
        trained["input"] = x.grad.asnumpy()
    return {"output": y.asnumpy(), **trained}


def _signs(*shape):
    return np.sign(sample(*shape, seed=1))


def _shares(*shape, seed=1):
    return np.abs(sample(*shape, seed=seed))


_LABELS, _WEIGHTS = np.array([[1, 0, -1], [2, 2, 1]]), _shares(2, 1, seed=2)
# For each name: the class, its settings, and the inputs of a call.
LOSSES = {
    "bce": ("SigmoidBCELoss", {}, [9 * sample(2, 3), _shares(6)]),
    "bce_weights": (
        "SigmoidBCELoss",
        {"weight": 2},
        [sample(2, 3), _shares(2, 3), _WEIGHTS, _shares(1, 3)],
    ),
    "bce_sigmoid": (
        "SigmoidBCELoss",
        {"from_sigmoid": True},
        [_shares(2, 3, seed=3), _shares(2, 3), None, _shares(1, 3)],
    ),
    "logistic": ("LogisticLoss", {"batch_axis": 1}, [sample(2, 3), _signs(2, 3)]),
    "logistic_binary": (
        "LogisticLoss",
        {"label_format": "binary"},
        [sample(2, 3), _signs(2, 3) > 0],
    ),
    "kl": ("KLDivLoss", {"weight": 3}, [sample(2, 3, 2), _shares(2, 3, 2)]),
    "kl_scores": (
        "KLDivLoss",
        {"from_logits": False, "axis": 0},
        [sample(2, 3), _shares(2, 3), _WEIGHTS],
    ),
    "ctc": ("CTCLoss", {}, [sample(2, 6, 4), _LABELS]),
    "ctc_lengths": (
        "CTCLoss",
        {"layout": "TNC", "label_layout": "TN", "weight": 2},
        [sample(6, 2, 4), _LABELS.T, [4, 6], [1, 3], [0.5, 2]],
    ),
    "ctc_steps": ("CTCLoss", {}, [sample(2, 6, 4), _LABELS, [4, 6]]),
    "huber": ("HuberLoss", {"rho": 0.5}, [sample(2, 9), sample(2, 9, seed=1), _WEIGHTS]),
    "hinge": ("HingeLoss", {"margin": 0.2}, [sample(2, 9), _signs(2, 9)]),
    "squared_hinge": ("SquaredHingeLoss", {}, [2 * sample(2, 9), _signs(18), _WEIGHTS]),
    "triplet": ("TripletLoss", {"weight": 2}, [sample(6, 3, seed=seed) for seed in range(3)]),
    "poisson": ("PoissonNLLLoss", {}, [sample(2, 3), 4 * _shares(2, 3), _WEIGHTS]),
    "poisson_rates": (
        "PoissonNLLLoss",
        {"from_logits": False},
        [_shares(2, 3, seed=3), _shares(6)],
    ),
    "cosine": (
        "CosineEmbeddingLoss",
        {"margin": 0.1},
        [sample(8, 3), sample(8, 3, seed=2), _signs(8)],
    ),
    "sdml": ("SDMLLoss", {"smoothing_parameter": 0.2}, [sample(4, 3), sample(4, 3, seed=1)]),
}


def loss(name, hybridize=False):
    """The text, the value, and the gradient of the first input."""
    kind, settings, values = LOSSES[name]
    function = getattr(gluon.loss, kind)(**settings)
    function.hybridize(hybridize)
    inputs = [value if value is None else nd.array(value, dtype="float32") for value in values]
    inputs[0].attach_grad()
    with autograd.record():
        result = function(*inputs)
    result.backward()
    return repr(function), result.asnumpy(), inputs[0].grad.asnumpy()


class _Mixed(gluon.Block):
    """Has eager, hybrid, shared and repeated parts."""

    def __init__(self):
        super().__init__()
        self.first = nn.Dense(3, activation="tanh", in_units=3)
        self.twin = nn.Dense(3, params=self.first.params)
        self.rest = nn.HybridSequential()
        self.rest.add(nn.BatchNorm(in_channels=3), nn.Dense(2, in_units=3))

    def forward(self, x):
        return self.rest(self.twin(self.first(self.first(x)))), [x, None]


def summary():
    net = _Mixed()
    net.initialize()
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        net.summary(nd.ones((2, 3)))
    return printed.getvalue()


def save_whole(prefix):
    net = _Mixed()
    net.initialize(mx.init.Normal(1))
    net.rest.hybridize()
    output = net(nd.array(sample(2, 3)))[0].asnumpy()
    net.save(prefix)
    return output


def run_whole(prefix):
    net = _Mixed()
    net.load(prefix)
    assert net.rest._active
    return net(nd.array(sample(2, 3)))[0].asnumpy()


def fit(folder, devices):
    """The metrics, weights and files after three epochs, of which the last is resumed."""
    contexts = [mx.cpu(number) for number in range(devices)]
    data = gluon.data.ArrayDataset(nd.array(sample(12, 3)), nd.array(sample(12) > 0))
    batches = gluon.data.DataLoader(data, 4)
    for epochs in (2, 3):
        net = nn.Dense(2, in_units=3)
        net.initialize(mx.init.One(), contexts)
        trainer = gluon.Trainer(net.collect_params(), "adam", {"learning_rate": 0.1})
        fitter = estimator.Estimator(
            net, gluon.loss.SoftmaxCELoss(), trainer=trainer, context=contexts
        )
        saver = estimator.CheckpointHandler(folder, resume_from_checkpoint=epochs > 2)
        fitter.fit(batches, batches, epochs, [saver])
    scores = dict(each.get() for each in fitter.train_metrics + fitter.val_metrics)
    return scores, net.weight.data(contexts[-1]).asnumpy(), sorted(os.listdir(folder))


def public_names(module):
    """The classes and functions that it defines or gathers, and the classes' public members."""
    names = set()
    for name, value in vars(importlib.import_module(module)).items():
        if not name.startswith("_") and getattr(value, "__module__", "").startswith(module):
            members = dir(value) if isinstance(value, type) else []
            names |= {name, *(f"{name}.{member}" for member in members if member[0] != "_")}
    return sorted(names)
