import numpy as np
import pytest

import mxnet as mx
from helpers import assert_close, assert_equal, sample
from mxnet.contrib.svrg_optimization.svrg_module import SVRGModule
from mxnet.contrib.svrg_optimization.svrg_optimizer import _SVRGOptimizer

X, Y = sample(6, 3), sample(6, 1, seed=1)
LINE = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=1, no_bias=True, name="line")
LOSS = mx.sym.LinearRegressionOutput(LINE, name="softmax")


def gradient(weight, rows):
    return (X[rows] @ weight.T - Y[rows]).T @ X[rows] / len(X[rows])


@pytest.mark.parametrize("devices", [1, 2])
@pytest.mark.parametrize("kvstore", ["local", None])
def test_fit_follows_the_published_rule(devices, kvstore):
    module = SVRGModule(LOSS, context=[mx.cpu(n) for n in range(devices)], update_freq=2)
    module.fit(
        mx.io.NDArrayIter(X, Y, 2),
        eval_metric="mse",
        kvstore=kvstore or mx.kv.create(),
        optimizer_params={"learning_rate": 0.3, "momentum": 0.5},
        initializer=mx.init.One(),
        num_epoch=3,
    )
    weight, velocity = np.ones((1, 3)), 0
    for epoch in range(3):
        if epoch % 2 == 0:
            snapshot, mean = weight, gradient(weight, slice(None))
        for rows in ([0, 1], [2, 3], [4, 5]):
            step = gradient(weight, rows) - gradient(snapshot, rows) + mean
            velocity = 0.5 * velocity - 0.3 * step
            weight = weight + velocity
    assert_close(module.get_params()[0]["line_weight"], weight)


def test_a_store_assigns_only_the_full_gradients():
    names = {0: "w", 1: "w_full", 2: "half_full"}
    store, value = mx.kv.create(), mx.nd.ones(1)
    store.set_optimizer(_SVRGOptimizer("sgd", param_idx2name=names, learning_rate=2))
    for key, wanted in enumerate([-5, 3, -5]):
        store.init(key, mx.nd.ones(1))
        store.pushpull(key, mx.nd.array([3]), out=value)
        assert_equal(value, [wanted])


def test_refusals():
    with pytest.raises(TypeError, match="update_freq"):
        SVRGModule(LOSS)
    with pytest.raises(ValueError, match="update_freq"):
        SVRGModule(LOSS, update_freq=0)
    with pytest.raises(ValueError, match="add"):
        SVRGModule(LOSS, update_freq=1).bind([("data", (2, 3))], grad_req="add")
