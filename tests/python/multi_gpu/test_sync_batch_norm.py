"""SyncBatchNorm over several devices is BatchNorm over the whole batch, or else an error."""

import contextlib
import os

import numpy as np
import pytest

import mxnet as mx
from helpers import array, assert_close, in_threads, run_alone, sample
from mxnet import autograd, nd
from mxnet.gluon import nn
from mxnet.gluon.contrib.nn import SyncBatchNorm

CONTEXTS = [mx.gpu(1), mx.cpu(), mx.gpu(0)]
IMAGES, HEADS = sample(7, 3, 4) * 2 + 1, sample(7, 3, 4, seed=1)


def network(norm, contexts, hybrid=False):
    """The second normalization is used twice."""
    net, twice = nn.HybridSequential(), norm()
    net.add(norm(), nn.Activation("softsign"), nn.Conv1D(3, 1, use_bias=False))
    net.add(twice, nn.Activation("tanh"), twice)
    net.initialize(ctx=contexts)
    net(nd.ones((1, 3, 4), contexts[0]))
    for seed, each in enumerate(net.collect_params().values()):
        each.set_data(array(sample(*each.shape, seed=seed) + 1.5))
    net.hybridize(hybrid)
    return net


def together(forward, count):
    with autograd.record():
        losses = [forward(i) for i in range(count)]
    autograd.backward(losses)


def in_two_loops(forward, count):
    with autograd.record():
        losses = [forward(i) for i in range(count)]
    for loss in reversed(losses):
        loss.backward()


def in_one_loop(forward, count):
    for i in range(count):
        with autograd.record():
            loss = forward(i)
        loss.backward()


def waiting_in_threads(forward, count):
    def work(i):
        with autograd.record():
            loss = forward(i)
        loss.wait_to_read()
        loss.backward()

    in_threads(work, count)


def train(net, contexts, cuts, schedule):
    """The outputs, the data's gradient, and each parameter's summed gradient or else its value."""
    parts = [array(*each) for each in zip(np.split(IMAGES, cuts), contexts, strict=True)]
    outputs = {}

    def forward(i):
        outputs[i] = net(parts[i])
        return outputs[i] * array(np.split(HEADS, cuts)[i], contexts[i])

    for part in parts:
        part.attach_grad()
    for _ in range(2):
        schedule(forward, len(parts))
    results = [np.concatenate([outputs[i].asnumpy() for i in range(len(parts))])]
    results.append(np.concatenate([part.grad.asnumpy() for part in parts]))
    for each in net.collect_params().values():
        is_state = each.grad_req == "null"
        results.append(
            each.list_data()[-1] if is_state else sum(g.asnumpy() for g in each.list_grad())
        )
    return results


def check(schedule, hybrid, cuts=(1, 5)):
    wanted = train(network(nn.BatchNorm, [mx.cpu()]), [mx.cpu()], [], together)
    net = network(lambda: SyncBatchNorm(num_devices=3), CONTEXTS, hybrid)
    for actual, each in zip(train(net, CONTEXTS, cuts, schedule), wanted, strict=True):
        assert_close(actual, each, 1e-4)


@pytest.mark.parametrize("hybrid", [False, True])
@pytest.mark.parametrize("schedule", [together, in_two_loops, in_one_loop, waiting_in_threads])
def test_statistics_and_gradients_are_those_of_the_whole_batch(schedule, hybrid):
    check(schedule, hybrid)


def check_plainly():
    check(in_one_loop, True)


def test_with_the_naive_engine():
    run_alone(check_plainly, MXNET_ENGINE_TYPE="NaiveEngine")


def layer_on(contexts):
    layer = SyncBatchNorm(3, len(contexts))
    layer.initialize(ctx=contexts)
    return layer


def test_a_device_may_have_no_samples():
    layer = layer_on(CONTEXTS[:2])
    with autograd.train_mode():
        layer(nd.empty((0, 3, 4), CONTEXTS[0]))
        assert_close(layer(array(IMAGES)).mean(axis=(0, 2)) + 1, np.ones(3))


def test_a_batch_without_samples_leaves_the_moving_statistics():
    layer = layer_on(CONTEXTS[:2])
    with autograd.train_mode():
        for context in CONTEXTS[:2]:
            layer(nd.empty((0, 3, 4), context))
    assert_close(layer.running_var.data(CONTEXTS[0]), np.ones(3))


def test_one_device_may_run_far_ahead():
    contexts = [mx.cpu(0), mx.cpu(1)]
    layer = layer_on(contexts)
    with autograd.train_mode():
        first = layer(nd.zeros((1, 3), contexts[0]))
        for _ in range(3000):  # More than the engine queues otherwise.
            first = first * 1
        layer(nd.ones((1, 3), contexts[1]))
    assert_close(first, -np.ones((1, 3)), 1e-4)


def test_a_module():
    def step(norm, contexts):
        net = norm(mx.sym.var("data"), name="norm", fix_gamma=False)
        net = mx.sym.LinearRegressionOutput(net, mx.sym.var("softmax_label"))
        module = mx.mod.Module(net, context=contexts)
        module.bind(
            [("data", IMAGES.shape)], [("softmax_label", HEADS.shape)], inputs_need_grad=True
        )
        module.init_params()
        module.init_optimizer("device")
        batch = mx.io.DataBatch([array(IMAGES)], [array(HEADS)])
        module.forward_backward(batch)
        module.update()
        results = [module.get_input_grads()[0].copy()]
        module.forward(batch, is_train=False)
        return (
            results
            + module.get_outputs()
            + [v for part in module.get_params() for v in part.values()]
        )

    def shared(data, **settings):
        return mx.sym.contrib.SyncBatchNorm(data, ndev=3, key="norm", **settings)

    pairs = zip(step(shared, CONTEXTS), step(mx.sym.BatchNorm, mx.cpu()), strict=True)
    for actual, wanted in pairs:
        assert_close(actual, wanted, 1e-4)


def leave_devices_out():
    first, second = contexts = [mx.gpu(0), mx.gpu(1)]
    layer = layer_on(contexts)
    zeros, ones = nd.zeros((1, 3), first), nd.ones((1, 3), second)
    zeros.attach_grad()
    ones.attach_grad()

    def read_too_early():
        layer(zeros).asnumpy()

    def wait_for_all():
        layer(zeros)
        nd.waitall()

    def feed_one_from_the_other():
        layer(layer(zeros).as_in_context(second)).asnumpy()

    def differentiate_one():
        outputs = layer(zeros), layer(ones)
        outputs[0].backward()
        zeros.grad.asnumpy()

    def fork():
        result = layer(zeros)
        if (child := os.fork()) == 0:
            os._exit(0)
        os.waitpid(child, 0)
        result.asnumpy()

    for mistake in (read_too_early, wait_for_all, feed_one_from_the_other, differentiate_one, fork):
        with autograd.record(), pytest.raises(mx.MXNetError, match="shared by 2 devices"):
            mistake()
        with contextlib.suppress(mx.MXNetError):  # Those of the other devices.
            nd.waitall()
        with autograd.train_mode():
            outputs = layer(zeros), layer(ones)
        assert_close(outputs[1], np.ones((1, 3)), 1e-4)
    with autograd.train_mode():
        layer(zeros)  # The exit does not wait for it.


def test_a_missing_device_is_an_error_and_no_hang():
    run_alone(leave_devices_out, SENNIT_SYNC_SECONDS="1")


def test_different_channels_are_refused():
    def call(channels, ctx):
        vectors = [nd.ones(channels, ctx) for _ in range(4)]
        return nd.contrib.SyncBatchNorm(nd.ones((2, channels), ctx), *vectors, ndev=2, key="odd")

    with autograd.train_mode():
        first = call(2, mx.cpu(0))
        with pytest.raises(mx.MXNetError, match="different sizes"):
            call(3, mx.cpu(1))
    for wait in (first.wait_to_read, nd.waitall):
        with pytest.raises(mx.MXNetError, match="'odd'"):
            wait()
