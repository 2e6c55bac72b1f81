"""Small symbols and data for the tests of modules."""

import numpy as np

import mxnet as mx
from helpers import sample
from mxnet import nd, sym

X = sample(24, 4)
Y = X[:, :3].argmax(axis=1).astype(np.float32)
TWO_CPUS = [mx.cpu(0), mx.cpu(1)]


def classifier(normalize=False):
    net = sym.FullyConnected(sym.var("data"), num_hidden=3, name="fc")
    return sym.SoftmaxOutput(sym.BatchNorm(net, name="bn") if normalize else net, name="softmax")


def batch(start=0, stop=8, **extras):
    return mx.io.DataBatch([nd.array(X[start:stop])], [nd.array(Y[start:stop])], **extras)


def weights():
    return {"fc_weight": nd.array(sample(3, 4, seed=1)), "fc_bias": nd.array(sample(3, seed=2))}


def ready(symbol=None, bind=None, **settings):
    """A module that is bound to batches of 8, with `weights()`."""
    module = mx.mod.Module(classifier() if symbol is None else symbol, **settings)
    module.bind([("data", (8, 4))], [("softmax_label", (8,))], **bind or {})
    module.init_params(arg_params=weights(), allow_missing=True)
    return module


def step(module, data_batch=None):
    module.forward_backward(data_batch or batch())
    module.update()


def values(module):
    return {name: each.asnumpy() for part in module.get_params() for name, each in part.items()}


def probabilities(data, params):
    scores = np.exp(data @ params["fc_weight"].T + params["fc_bias"])
    return scores / scores.sum(axis=1, keepdims=True)


def descended(steps, rate, momentum=0.0):
    """`weights()` after SGD on `batch()`, by NumPy."""
    params = {name: each.asnumpy() for name, each in weights().items()}
    velocity = dict.fromkeys(params, 0.0)
    for _ in range(steps):
        error = (probabilities(X[:8], params) - np.eye(3)[Y[:8].astype(int)]) / 8
        for name, grad in (("fc_weight", error.T @ X[:8]), ("fc_bias", error.sum(axis=0))):
            velocity[name] = momentum * velocity[name] - rate * grad
            params[name] = params[name] + velocity[name]
    return params
