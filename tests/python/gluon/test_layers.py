"""Layers, losses and the model zoo."""

import numpy as np
import pytest

import mxnet as mx
from helpers import REFUSED, assert_close, assert_equal, sample
from mxnet import autograd, gluon, nd
from mxnet.gluon import nn
from mxnet.gluon.contrib import cnn
from mxnet.gluon.contrib import nn as extra

SHAPES = {
    "dense": (lambda: nn.Dense(5), (2, 3, 4), (2, 5)),
    "dense on the last axis": (lambda: nn.Dense(5, flatten=False), (2, 3, 4), (2, 3, 5)),
    "conv1d": (lambda: nn.Conv1D(4, 3, dilation=2), (2, 3, 9), (2, 4, 5)),
    "conv2d": (lambda: nn.Conv2D(4, (3, 1), 2, (1, 0), groups=2), (2, 6, 8, 8), (2, 4, 4, 4)),
    "conv2d channels last": (lambda: nn.Conv2D(4, 3, layout="NHWC"), (2, 5, 6, 3), (2, 3, 4, 4)),
    "conv3d": (lambda: nn.Conv3D(2, 2), (1, 3, 4, 4, 4), (1, 2, 3, 3, 3)),
    "max pool": (lambda: nn.MaxPool2D(), (1, 2, 5, 5), (1, 2, 2, 2)),
    "max pool rounded up": (lambda: nn.MaxPool2D(ceil_mode=True), (1, 2, 5, 5), (1, 2, 3, 3)),
    "average pool": (lambda: nn.AvgPool1D(3, 1, 1), (1, 2, 5), (1, 2, 5)),
    "global pool": (lambda: nn.GlobalAvgPool3D(), (1, 2, 3, 4, 5), (1, 2, 1, 1, 1)),
    "transposed in groups": (lambda: nn.Conv1DTranspose(4, 3, 2, groups=2), (2, 6, 4), (2, 4, 9)),
    "transposed channels last": (
        lambda: nn.Conv2DTranspose(4, 2, layout="NHWC"),
        (2, 5, 6, 3),
        (2, 6, 7, 4),
    ),
    "embedding": (lambda: nn.Embedding(3, 4), (2, 5), (2, 5, 4)),
    "instance norm": (lambda: nn.InstanceNorm(axis=-1), (2, 3, 4), (2, 3, 4)),
    "layer norm": (nn.LayerNorm, (2, 3, 4), (2, 3, 4)),
    "group norm": (lambda: nn.GroupNorm(2), (2, 4, 3), (2, 4, 3)),
    "synchronized norm": (extra.SyncBatchNorm, (2, 3, 4), (2, 3, 4)),
    "reflection": (lambda: nn.ReflectionPad2D(1), (1, 2, 3, 3), (1, 2, 5, 5)),
    "pixel shuffle": (lambda: extra.PixelShuffle3D((1, 2, 3)), (1, 12, 2, 2, 2), (1, 2, 2, 4, 6)),
    "deformable": (lambda: cnn.ModulatedDeformableConvolution(4, 3), (1, 2, 4, 5), (1, 4, 2, 3)),
    "batch norm": (lambda: nn.BatchNorm(axis=-1), (2, 3, 4), (2, 3, 4)),
}


@pytest.mark.parametrize("name", SHAPES)
def test_layers_infer_their_shapes_and_compile(name):
    make, given, wanted = SHAPES[name]
    layer, x = make(), nd.array(sample(*given))
    layer.initialize()
    eager = layer(x)
    assert eager.shape == wanted
    layer.hybridize()
    assert_close(layer(x), eager)


def test_dense():
    layer, x = nn.Dense(3, "relu", bias_initializer=mx.init.Constant(0.1)), sample(4, 5)
    layer.initialize(mx.init.Normal(1))
    assert_close(layer(nd.array(x)), np.maximum(x @ layer.weight.data().asnumpy().T + 0.1, 0))


def test_batchnorm_uses_and_moves_its_statistics():
    layer, x = nn.BatchNorm(momentum=0.75, epsilon=1e-3), sample(8, 2) + 3
    layer.initialize()
    with autograd.record():
        y = layer(nd.array(x))
    y.backward()
    nd.waitall()
    assert_close(y, (x - x.mean(0)) / np.sqrt(x.var(0) + 1e-3))
    mean, variance = x.mean(0) / 4, 0.75 + x.var(0) / 4
    assert_close(layer(nd.array(x)), (x - mean) / np.sqrt(variance + 1e-3))


@pytest.mark.parametrize("kind", [extra.Concurrent, extra.HybridConcurrent])
def test_a_slice_of_branches_keeps_its_axis(kind):
    branches = kind(axis=0)
    branches.add(nn.Activation("relu"), extra.Identity(), nn.HybridLambda("negative"))
    assert_equal(branches[1:](nd.array([[-1]])), [[-1], [1]])


def test_dropout_shares_its_draws_along_axes():
    layer, x = nn.Dropout(0.5, axes=(1,)), nd.ones((200, 3))
    assert_equal(layer(x), x)
    with autograd.train_mode():
        assert {tuple(row) for row in layer(x).asnumpy()} == {(0, 0, 0), (2, 2, 2)}


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.Conv2D(4, 3, groups=0),
        lambda: nn.Conv2D(4, 3, groups=3),
        lambda: nn.Conv2D(4, (3, 3, 3)),
        lambda: nn.MaxPool2D(layout="NCW"),
        lambda: nn.Conv2DTranspose(4, 3, strides=2, output_padding=2),
        lambda: nn.GroupNorm(0),
        lambda: nn.LeakyReLU(-1),
        lambda: nn.ReflectionPad2D((1, 2)),
        lambda: extra.PixelShuffle2D(0),
        lambda: cnn.DeformableConvolution(4, num_deformable_group=0),
        lambda: nn.Dense(-1),
        lambda: nn.Dropout(2),
        lambda: nn.HybridLambda("no_such_operator"),
    ],
)
def test_bad_settings_are_refused_at_construction(make):
    with pytest.raises(REFUSED):
        make()


@pytest.mark.parametrize("hybridize", [False, True])
def test_losses(hybridize):
    pred, target, weights = sample(2, 3), sample(2, 3, seed=1), np.float32([[1], [3]])
    log_p = pred - np.log(np.exp(pred).sum(1, keepdims=True))
    for loss, label, wanted in [
        (gluon.loss.L2Loss(), target, ((pred - target) ** 2).mean(1) / 2),
        (gluon.loss.L1Loss(weight=2), target.ravel(), 2 * abs(pred - target).mean(1)),
        (gluon.loss.SoftmaxCrossEntropyLoss(), [2, 0], -log_p[[0, 1], [2, 0]]),
        (gluon.loss.SoftmaxCELoss(sparse_label=False), target, -(log_p * target).sum(1)),
    ]:
        loss.hybridize(hybridize)
        assert_close(loss(*map(nd.array, (pred, label, weights))), wanted * weights[:, 0])


@pytest.mark.parametrize(
    ("name", "count"), [("resnet18_v2", 11_695_796), ("resnet50_v1", 25_629_032)]
)
def test_sizes_of_zoo_models(name, count):
    net = gluon.model_zoo.vision.get_model(name)
    net.initialize(mx.init.Zero())
    assert net(nd.zeros((1, 3, 32, 32))).shape == (1, 1000)
    assert sum(each.data().size for each in net.collect_params().values()) == count


def test_a_sparse_embedding_shows_its_sizes():
    assert repr(mx.gluon.contrib.nn.SparseEmbedding(4, 2)) == "SparseEmbedding(4 -> 2, float32)"
