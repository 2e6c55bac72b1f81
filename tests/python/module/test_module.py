"""Module, its loops and its checkpoints."""

import logging
import re

import numpy as np
import pytest

import mxnet as mx
from helpers import assert_close, assert_equal, counting
from mxnet import nd, sym
from mxnet.io import DataBatch, DataDesc, NDArrayIter

from .networks import (
    TWO_CPUS,
    X,
    Y,
    batch,
    classifier,
    descended,
    probabilities,
    ready,
    step,
    values,
    weights,
)

SGD = {"learning_rate": 0.5, "momentum": 0.9}


def assert_has(module, wanted):
    for name, value in wanted.items():
        assert_close(values(module)[name], value)


@pytest.mark.parametrize("in_store", ["0", "1"])
@pytest.mark.parametrize(
    ("settings", "kvstore"),
    [
        ({}, "local"),
        ({"context": TWO_CPUS}, "local"),
        ({"context": [mx.cpu(), mx.gpu(0), mx.gpu(1)], "work_load_list": [1, 2, 1]}, "device"),
    ],
)
def test_updates_do_not_depend_on_the_devices(settings, kvstore, in_store, monkeypatch):
    monkeypatch.setenv("MXNET_UPDATE_ON_KVSTORE", in_store)
    module = ready(**settings)
    module.init_optimizer(kvstore, optimizer_params=SGD)
    for _ in range(3):
        step(module)
    assert_has(module, descended(3, 0.5, 0.9))


def test_fit_learns_and_reports(caplog, tmp_path):
    module, seen = mx.mod.Module(classifier()), []
    with caplog.at_level(logging.INFO):
        module.fit(
            NDArrayIter(X, Y, 8),
            NDArrayIter(X, Y, 12),
            optimizer_params=SGD,
            num_epoch=10,
            batch_end_callback=[mx.callback.Speedometer(8, 2), lambda at: seen.append(at[:2])],
            epoch_end_callback=mx.callback.do_checkpoint(tmp_path / "net", 5),
        )
    assert seen == [(epoch, number) for epoch in range(10) for number in range(3)]
    assert re.search(r"Epoch\[9\] Batch \[0-2\]\tSpeed: \S+ samples/sec\taccuracy=", caplog.text)
    ((_, accuracy),) = module.score(NDArrayIter(X, Y, 8), "acc")
    assert accuracy > 0.9
    assert f"Epoch[9] Validation-accuracy={accuracy:f}" in caplog.text
    saved = sorted(each.name for each in tmp_path.iterdir())
    assert saved == ["net-0005.params", "net-0010.params", "net-symbol.json"]
    assert_equal(
        mx.model.load_params(tmp_path / "net", 10)[0]["fc_bias"], values(module)["fc_bias"]
    )


@pytest.mark.parametrize("context", [mx.cpu(), TWO_CPUS])
def test_prediction_drops_padding_and_follows_the_batch_size(context):
    module = ready(context=context)
    module.init_optimizer(optimizer_params=SGD)
    wanted = probabilities(X, values(module))
    assert_close(module.predict(NDArrayIter(X, Y, 10)), wanted)
    assert_close(module.predict(NDArrayIter(X, None, 5), num_batch=2), wanted[:10])
    assert_close(module.predict(X), wanted)
    step(module)  # The labels are back.
    assert_has(module, descended(1, 0.5))


def test_prediction_leaves_the_statistics_alone_and_training_shows_them():
    module = ready(classifier(normalize=True))
    module.predict(X)
    assert_equal(values(module)["bn_moving_mean"], np.zeros(3))
    module.forward(batch())
    assert values(module)["bn_moving_mean"].all()


def test_a_failed_reshape_leaves_the_module_usable():
    module = ready()
    with pytest.raises(mx.MXNetError, match="fc_weight"):
        module.forward(DataBatch([nd.ones((8, 5))]))
    module.forward(batch())
    assert_close(module.get_outputs()[0], probabilities(X[:8], values(module)))


def test_a_batch_for_each_device():
    module, metric = ready(context=TWO_CPUS), mx.metric.create("acc")
    parts = [batch(0, 4), batch(4, 8)]
    module.forward(parts)
    module.update_metric(metric, [each.label for each in parts], pre_sliced=True)
    wanted = probabilities(X[:8], values(module))
    assert_close(module.get_outputs()[0], wanted)
    assert metric.get()[1] == (wanted.argmax(axis=1) == Y[:8]).mean()


def test_time_major_inputs_and_their_gradients():
    symbol = sym.square(sym.var("data"), __layout__="TN")
    module = mx.mod.Module(symbol, label_names=None, context=TWO_CPUS)
    module.bind([DataDesc("data", (2, 5), layout="TN")], inputs_need_grad=True)
    module.init_params()
    data = counting(2, 5)
    module.forward(DataBatch([nd.array(data)]))
    module.backward([nd.array(data + 1)])
    assert [each.shape for each in module.get_outputs(False)[0]] == [(2, 2), (2, 3)]
    assert module.output_shapes[0][1] == (2, 5)
    assert_equal(module.get_input_grads()[0], 2 * data * (data + 1))


def test_a_variable_keeps_its_own_type():
    module = mx.mod.Module(sym.var("data", dtype="float64") * 2, label_names=None)
    module.bind([("data", (1, 1))], for_training=False)
    module.init_params()
    assert module.predict(np.array([[1 + 1e-12]])).asscalar() == 2 + 2e-12


def test_states_last_between_batches():
    symbol = sym.var("data") + sym.var("total")
    module = mx.mod.Module(symbol, label_names=None, state_names=["total"], context=TWO_CPUS)
    module.bind([("data", (4, 1))], for_training=False)
    module.init_params()
    module.set_states(value=1)
    for merge in (False, True):
        module.forward(DataBatch([nd.array(counting(4, 1))]))
        module.set_states(module.get_outputs(merge))
    assert_equal(module.get_states()[0], 1 + 2 * counting(4, 1))


def test_fixed_parameters_and_added_gradients():
    module = ready(fixed_param_names=["fc_weight"], bind={"grad_req": "add"})
    module.init_optimizer(optimizer_params={"learning_rate": 0.25})
    module.forward_backward(batch())
    step(module)
    assert_has(module, {**weights(), "fc_bias": descended(1, 0.5)["fc_bias"]})


@pytest.mark.parametrize("allow_missing", [False, True])
def test_new_values_reach_the_kvstore(allow_missing):
    module = ready(context=TWO_CPUS)
    module.init_optimizer(optimizer_params={"learning_rate": 0.5})
    step(module)
    module.set_params(weights(), {}, allow_missing)
    step(module)
    assert_has(module, descended(1, 0.5))


def test_rebinding_and_sharing_keep_the_trained_values():
    module = ready()
    module.init_optimizer(optimizer_params=SGD)
    other = mx.mod.Module(classifier())
    other.bind(module.data_shapes, module.label_shapes, shared_module=module)
    step(other)
    assert_has(module, descended(1, 0.5))
    step(module)
    module.bind([("data", (24, 4))], [("softmax_label", (24,))], False, force_rebind=True)
    assert_close(module.predict(X), probabilities(X, descended(2, 0.5, 0.9)))


def test_bad_values_change_nothing():
    module, zeros = ready(), {"fc_bias": nd.zeros(3)}
    with pytest.raises(RuntimeError, match="fc_weight"):
        module.set_params(zeros, {})
    with pytest.raises(ValueError, match="unknown"):
        module.set_params({**zeros, "unknown": nd.ones(1)}, {}, allow_missing=True)
    with pytest.raises(mx.MXNetError, match="fc_weight has shape"):
        module.set_params({**zeros, "fc_weight": nd.ones(1)}, {})
    assert_has(module, weights())


def test_calls_out_of_order_and_missing_features():
    with pytest.raises(AssertionError, match="call bind"):
        mx.mod.Module(classifier()).init_params()
    with pytest.raises(AssertionError, match="init_optimizer"):
        ready().update()
    with pytest.raises(ValueError, match="image"):
        mx.mod.Module(classifier(), data_names=["image"])
    with pytest.raises(ValueError, match="dist_snyc"):
        ready().init_optimizer("dist_snyc")


@pytest.mark.parametrize("saved_on", [mx.cpu(), TWO_CPUS])
@pytest.mark.parametrize("resumed_on", [mx.cpu(), [mx.gpu(0), mx.gpu(1)]])
def test_training_resumes_with_its_momentum(saved_on, resumed_on, tmp_path):
    module = ready(context=saved_on)
    module.init_optimizer(optimizer_params=SGD)
    step(module)
    mx.callback.module_checkpoint(module, tmp_path / "net", save_optimizer_states=True)(0)
    resumed = mx.mod.Module.load(tmp_path / "net", 1, True, context=resumed_on)
    resumed.bind(module.data_shapes, module.label_shapes)
    resumed.init_optimizer("device", optimizer_params=SGD)
    step(resumed)
    assert_has(resumed, descended(2, 0.5, 0.9))


def test_a_checkpoint_that_lacks_a_parameter_warns(tmp_path):
    mx.model.save_checkpoint(tmp_path / "net", 0, classifier(), {"fc_bias": nd.ones(3)}, {})
    module = mx.mod.Module.load(tmp_path / "net", 0, label_names=None)
    with pytest.warns(UserWarning, match=r"lacks \['fc_weight'\]"):
        module.bind([("data", (1, 4))])
    nd.save(tmp_path / "gluon-0000.params", {"0.weight": nd.ones(1)})
    with pytest.raises(ValueError, match="no checkpoint"):
        mx.model.load_params(tmp_path / "gluon", 0)


def test_feed_forward(tmp_path):
    with pytest.warns(DeprecationWarning, match="Module"):
        model = mx.model.FeedForward.create(
            classifier(), X[:8], Y[:8], num_epoch=2, eval_data=(X, Y), arg_params=weights(), **SGD
        )
        model.save(tmp_path / "net")
        loaded = mx.model.FeedForward.load(tmp_path / "net", 2, numpy_batch_size=10)
    wanted = probabilities(X, descended(2, 0.5, 0.9))
    outputs, data, _ = loaded.predict(X, return_data=True)
    assert_close(outputs, wanted)
    assert_equal(data, X)
    assert loaded.score(NDArrayIter(X, Y, 8)) == (wanted.argmax(axis=1) == Y).mean()


@pytest.mark.filterwarnings("ignore:use mx.mod.Module", "error::UserWarning")
@pytest.mark.parametrize("head", [mx.sym.SoftmaxOutput, mx.sym.softmax])
def test_feed_forward_predicts_whatever_its_label_is_called(head):
    model = mx.model.FeedForward(head(mx.sym.var("data"), name="prob"), arg_params={})
    assert_close(model.predict(np.zeros((3, 2))), np.full((3, 2), 0.5))
    assert model.score(NDArrayIter(np.eye(2), np.zeros(2), 2)) == 0.5


@pytest.mark.filterwarnings("ignore:use mx.mod.Module")
def test_feed_forward_predicts_without_a_target_but_not_without_a_weight():
    layer = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=1, no_bias=True, name="f")
    net = mx.sym.LinearRegressionOutput(layer, mx.sym.var("target"))
    model = mx.model.FeedForward(net, arg_params={"f_weight": mx.nd.ones((1, 2))})
    with pytest.warns(UserWarning, match="target"):
        assert_equal(model.predict(np.ones((1, 2))), [[2]])
    with pytest.warns(UserWarning, match="target"), pytest.raises(RuntimeError, match="f_weight"):
        mx.model.FeedForward(net, arg_params={}).predict(np.ones((1, 2)))


@pytest.mark.filterwarnings("ignore:use mx.mod.Module")
def test_feed_forward_uses_a_weight_of_any_name_and_needs_training():
    def net(weight):
        data, weight = mx.sym.var("data"), mx.sym.var(weight)
        return mx.sym.FullyConnected(data, weight, num_hidden=1, no_bias=True)

    for name in "W", "w_label":
        model = mx.model.FeedForward(net(name), arg_params={name: mx.nd.ones((1, 2))})
        assert_equal(model.predict(np.ones((1, 2))), [[2]])
    with pytest.raises(RuntimeError, match="'W'"):
        mx.model.FeedForward(net("W")).predict(np.ones((1, 2)))


def test_a_group_decides_its_slices():
    module = mx.mod.Module(mx.sym.var("data") * 2, label_names=None, context=[mx.cpu(0), mx.cpu(1)])
    module.bind([("data", (6, 2))], for_training=False)
    group, describe = module._exec_group, mx.io.DataDesc
    inputs = [describe("a", (3, 8), layout="TN"), describe("b", (5,), layout="C")]
    with pytest.raises(AssertionError, match="batch size is 6"):
        group.decide_slices(inputs)
    group.batch_size = None
    assert group.decide_slices(inputs) == [1, -1]
    assert (group.batch_size, group.slices) == (8, [slice(0, 4), slice(4, 8)])
