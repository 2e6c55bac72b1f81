import numpy as np
import pytest

import mxnet as mx
from helpers import assert_close, assert_equal, sample
from mxnet.executor_manager import DataParallelExecutorManager

X, Y, WEIGHT = sample(6, 3), sample(6, 1, seed=1), sample(1, 3, seed=2)


def network(scale=1):
    line = mx.sym.FullyConnected(mx.sym.var("data") * scale, num_hidden=1, no_bias=True, name="fc")
    return mx.sym.LinearRegressionOutput(line, name="softmax")


def manage(batches, **settings):
    net, devices = network(), [mx.cpu(), mx.gpu(1)]
    manager = DataParallelExecutorManager(
        net, devices, batches, net.list_arguments(), ["fc_weight"], [], **settings
    )
    manager.set_params({"fc_weight": mx.nd.array(WEIGHT)}, {})
    return manager


def gradient(manager, batch):
    manager.load_data_batch(batch)
    manager.forward(is_train=True)
    manager.backward()
    return sum(each.asnumpy() for each in manager.grad_arrays[0])


def test_devices_share_a_batch():
    batches = mx.io.NDArrayIter(X, Y, 6)
    manager, batch, score = manage(batches, work_load_list=[1, 2]), next(batches), mx.metric.MAE()
    assert manager.slices == [slice(0, 2), slice(2, 6)]
    errors = X @ WEIGHT.T - Y
    assert_close(gradient(manager, batch), errors.T @ X)
    manager.update_metric(score, batch.label)
    assert_close(score.get()[1], np.mean([abs(errors[:2]).mean(), abs(errors[2:]).mean()]))
    manager.param_arrays[0][1][:] = -WEIGHT
    mean = {"fc_weight": mx.nd.ones((1, 3))}
    manager.copy_to(mean, {})
    assert_equal(mean["fc_weight"], np.zeros((1, 3)))


def test_buckets_share_parameters_and_gradients():
    batches = mx.io.NDArrayIter(X, Y, 6)
    batches.default_bucket_key, batch = 1, next(batches)
    batch.bucket_key = 2
    batch.provide_data, batch.provide_label = batches.provide_data, batches.provide_label
    wanted = (2 * X @ WEIGHT.T - Y).T @ (2 * X)
    assert_close(gradient(manage(batches, sym_gen=network), batch), wanted)


def test_refusals():
    manager = manage(mx.io.NDArrayIter(X, Y, 6))
    with pytest.raises(AssertionError, match="load_data_batch"):
        manager.forward()
    with pytest.raises(AssertionError, match="4 samples"):
        manager.load_data_batch(next(mx.io.NDArrayIter(X, Y, 4)))
    with pytest.raises(ValueError, match="named a"):
        mx.executor_manager._check_arguments(mx.sym.var("a") + mx.sym.var("a"))
