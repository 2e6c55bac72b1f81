"""Modules that are made of others."""

import numpy as np
import pytest

import mxnet as mx
from helpers import assert_close
from mxnet import nd, sym
from mxnet.io import DataBatch, NDArrayIter

from .networks import TWO_CPUS, X, Y, batch, classifier, descended, step, values, weights

SGD = {"learning_rate": 0.5, "momentum": 0.9}


def same_function(key):
    """Bucket 2 lists the parameters in the other order."""
    if key == 1:
        return classifier(), ["data"], ["softmax_label"]
    product = sym.dot(sym.var("data"), sym.var("fc_weight", shape=(3, 4)), transpose_b=True)
    scores = sym.broadcast_add(sym.var("fc_bias", shape=(3,)), product)
    return sym.SoftmaxOutput(scores, name="softmax"), ["data"], ["softmax_label"]


def in_bucket(key):
    shapes = {"provide_data": [("data", (8, 4))], "provide_label": [("softmax_label", (8,))]}
    return batch(bucket_key=key, **shapes)


def bucketing(generate=same_function, **settings):
    module = mx.mod.BucketingModule(generate, 1, **settings)
    module.bind(in_bucket(1).provide_data, in_bucket(1).provide_label)
    module.set_params(weights(), {})
    module.init_optimizer(optimizer_params=SGD)
    return module


@pytest.mark.parametrize("context", [mx.cpu(), TWO_CPUS])
def test_buckets_share_parameters_and_momentum_by_name(context):
    module = bucketing(context=context)
    for key in (1, 2, 1, 2):
        step(module, in_bucket(key))
    assert module._curr_module is module._buckets[2]
    for name, wanted in descended(4, 0.5, 0.9).items():
        assert_close(values(module)[name], wanted)


def test_buckets_in_a_checkpoint(tmp_path):
    module = bucketing()
    step(module, in_bucket(2))
    module.save_checkpoint(tmp_path / "net", 3)
    loaded = mx.mod.BucketingModule.load(tmp_path / "net", 3, same_function, 1)
    loaded.bind(module.data_shapes, module.label_shapes, for_training=False)
    for each in (module, loaded):
        each.forward(in_bucket(2), is_train=False)
    assert_close(loaded.get_outputs()[0], module.get_outputs()[0])


def test_a_bucket_cannot_have_parameters_of_its_own():
    def generate(key):
        net = sym.FullyConnected(sym.var("data"), num_hidden=3, name="fc" if key == 1 else "other")
        return sym.SoftmaxOutput(net, name="softmax"), ["data"], ["softmax_label"]

    with pytest.raises(mx.MXNetError, match="other_weight"):
        bucketing(generate).forward(in_bucket(2))


def softmax_gradient(scores, labels):
    return nd.softmax(scores).asnumpy() - np.eye(3)[labels.asnumpy().astype(int)]


@pytest.mark.parametrize("in_python", [False, True])
def test_a_chain_trains_like_one_symbol(in_python):
    scores = sym.FullyConnected(sym.var("data"), num_hidden=3, name="fc")
    if in_python:
        loss = mx.mod.PythonLossModule(grad_func=softmax_gradient)
    else:
        loss = mx.mod.Module(sym.SoftmaxOutput(sym.var("data"), name="softmax"))
    chain = mx.mod.SequentialModule().add(mx.mod.Module(scores, label_names=None))
    chain.add(loss, take_labels=True, auto_wiring=True)
    chain.fit(NDArrayIter(X[:8], Y[:8], 8), optimizer_params=SGD, arg_params=weights(), num_epoch=2)
    for name, wanted in descended(2, 0.5, 0.9).items():
        assert_close(values(chain)[name], wanted)
    chain.forward(DataBatch([nd.array(X)]), is_train=False)
    assert chain.get_outputs()[0].shape == (24, 3)
