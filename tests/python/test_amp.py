"""Mixed precision: mx.contrib.amp."""

import json

import numpy as np
import pytest

import mxnet as mx
from helpers import run_alone
from mxnet import autograd, gluon
from mxnet.base import numpy_dtype
from mxnet.contrib import amp
from mxnet.gluon import nn

LOW = ["float16", "bfloat16"]
ROUNDING = {"float16": 2.0**-11, "bfloat16": 2.0**-8}


@pytest.fixture
def start(monkeypatch):
    """amp.init, which is undone after the test."""
    monkeypatch.setattr(amp.amp, "_amp_initialized", False)
    monkeypatch.setattr(amp.amp, "_amp_loss_scale_initialized", False)
    monkeypatch.setattr(amp.amp, "_loss_scaler", amp.loss_scaler.LossScaler())
    for module in (mx.nd, mx.nd.op, mx.sym, mx.sym.op):
        for name in amp.list_loss_output_functions("float16"):
            monkeypatch.setattr(module, name, getattr(module, name))
    yield amp.init
    mx._core.set_automatic_precision(None)


def floats(array):
    return array.astype("float32").asnumpy()


def assert_near(got, wanted, low):
    """Within a few roundings for each of a few layers, relative to the whole array."""
    assert np.linalg.norm(got - wanted) <= 16 * ROUNDING[low] * np.linalg.norm(wanted)


def has_type(array, name):
    return np.dtype(array.dtype) == numpy_dtype(name)


class Residual(gluon.HybridBlock):
    def __init__(self):
        super().__init__()
        with self.name_scope():
            self.body = nn.HybridSequential()
            self.body.add(nn.Conv2D(4, 3, padding=1), nn.BatchNorm(), nn.Activation("tanh"))
            self.head = nn.HybridSequential()
            self.head.add(nn.AvgPool2D(), nn.Dense(16), nn.LayerNorm(), nn.Dense(3))

    def hybrid_forward(self, F, x):
        return self.head(self.body(x) + x)


def network(ctx=None):
    mx.random.seed(1)
    net = Residual()
    net.initialize(mx.init.Xavier(), ctx=ctx)
    return net, mx.nd.random.normal(shape=(8, 4, 6, 6)).as_in_context(ctx or mx.cpu())


@pytest.mark.parametrize("low", LOW)
def test_eager_calls_follow_the_lists(start, low):
    x = mx.nd.ones((2, 3))
    assert has_type(mx.nd.FullyConnected(x, x, no_bias=True, num_hidden=2), "float32")
    start(low)
    h = x.astype(low)
    assert has_type(mx.nd.FullyConnected(x, x, no_bias=True, num_hidden=2), low)
    for result in (h + h, h.relu(), h * 2, mx.nd.where(x, h, h), mx.nd.Activation(h, "tanh")):
        assert has_type(result, low)
    for result in (h + x, mx.nd.concat(h, x), h.exp(), h.sum(), mx.nd.Activation(h, "softrelu")):
        assert has_type(result, "float32")
    assert has_type(mx.nd.batch_dot(x.reshape(1, 2, 3), h.reshape(1, 3, 2)), low)
    assert has_type(mx.nd.batch_dot(x.reshape(1, 2, 3), x.reshape(1, 3, 2)), "float32")
    assert has_type(x.astype("float64").exp(), "float64")
    assert has_type(x.astype("int32").sum(), "int32")


@pytest.mark.parametrize("low", LOW)
def test_positions_keep_their_digits(start, low):
    start(low)
    scores = mx.nd.one_hot(mx.nd.array([4099]), 5000).astype(low)
    assert scores.argmax(axis=1).asscalar() == 4099
    assert floats(mx.nd.take(scores[0], mx.nd.array([4099]))) == 1


def test_results_fit_their_targets(start):
    start()
    h = mx.nd.ones(3, dtype="float16")
    h += mx.nd.ones(3)
    mx.nd.square(h, out=h)
    assert has_type(h, "float16")
    assert h.asnumpy().tolist() == [4, 4, 4]


def test_custom_operators_get_float32(start):
    seen = []

    class Spy(mx.operator.CustomOp):
        def forward(self, is_train, req, in_data, out_data, aux):
            seen.append(in_data[0].dtype)

    @mx.operator.register("amp_spy")
    class SpyProp(mx.operator.CustomOpProp):
        def create_operator(self, ctx, shapes, dtypes):
            return Spy()

    start()
    mx.nd.Custom(mx.nd.ones(2, dtype="float16"), op_type="amp_spy").wait_to_read()
    assert seen == [np.float32]


@pytest.mark.parametrize("low", LOW)
@pytest.mark.parametrize("hybrid", [False, True])
@pytest.mark.parametrize("ctx", [mx.cpu(), mx.gpu()], ids=str)
def test_a_step_agrees_with_float32(start, low, hybrid, ctx):
    def step(scaled):
        net, x = network(ctx)
        net.hybridize(hybrid)
        net(x)
        weight = net.body[0].weight
        before = weight.data().asnumpy()
        trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 1})
        with autograd.record():
            y = net(x)
            loss = gluon.loss.SoftmaxCrossEntropyLoss()(y, mx.nd.arange(8, ctx=ctx) % 3)
            if scaled:
                amp.init_trainer(trainer)
                trainer._amp_loss_scaler._loss_scale = 256.0
                with amp.scale_loss(loss, trainer) as scaled_loss:
                    autograd.backward(scaled_loss)
            else:
                loss.backward()
        trainer.step(8)
        assert has_type(y, low if scaled else "float32")
        assert has_type(weight.grad(), "float32")
        return floats(y), weight.data().asnumpy() - before

    wanted = step(False)
    start(low)
    for got, expected in zip(step(True), wanted, strict=True):
        assert_near(got, expected, low)


def test_overflow_skips_the_step_and_halves_the_scale(start):
    start()
    contexts = [mx.cpu(0), mx.cpu(1)]
    net = nn.Dense(1, in_units=1, weight_initializer="ones")
    net.initialize(ctx=contexts)
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.25})
    amp.init_trainer(trainer)
    scaler = trainer._amp_loss_scaler
    scaler._scale_seq_len = 2
    history = []
    for _ in range(4):
        with autograd.record():
            # Only the second context overflows.
            losses = [net(mx.nd.full((1, 1), ctx.device_id * 2, ctx)).sum() for ctx in contexts]
            with amp.scale_loss(losses, trainer) as scaled:
                autograd.backward(scaled)
        trainer.step(1)
        history.append((scaler.loss_scale, net.weight.data(contexts[0]).asscalar()))
    assert history == [(32768, 1), (16384, 1), (16384, 0.5), (32768, 0)]


def test_unscale_and_output_layers(start):
    start("bfloat16")
    weight = gluon.Parameter("w", shape=(1, 1), init="zeros")
    weight.initialize()
    trainer = gluon.Trainer([weight], "sgd", {"learning_rate": 1})
    amp.init_trainer(trainer)
    with autograd.record():
        output = mx.nd.LinearRegressionOutput(weight.data(), mx.nd.ones((1, 1)), grad_scale=3)
        with amp.scale_loss(output, trainer) as scaled:
            scaled.backward()
    amp.unscale(trainer)
    assert weight.grad().asscalar() == -3
    trainer.step(1)
    assert weight.data().asscalar() == 3


def test_recurrent_layers_and_loops(start):
    x = mx.nd.random.normal(shape=(3, 2, 4))
    layer, cell = gluon.rnn.LSTM(5), gluon.rnn.RNNCell(5)
    layer.initialize(mx.init.Xavier())
    cell.initialize(mx.init.Xavier())

    def run():
        scan = mx.nd.contrib.foreach(cell, x, cell.begin_state(2))[0]
        return layer(x), cell.unroll(3, x, layout="TNC", merge_outputs=True)[0], scan

    wanted = run()
    start()
    layer.hybridize()
    for got, expected in zip(run(), wanted, strict=True):
        assert has_type(got, "float16")
        assert_near(floats(got), floats(expected), "float16")


def test_a_module_keeps_float32_parameters(start):
    start()
    y = mx.sym.LayerNorm(mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=3))
    executor = y.simple_bind(mx.cpu(), data=(2, 4))
    assert all(has_type(array, "float32") for array in executor.arg_arrays)
    assert has_type(executor.forward()[0], "float16")
    assert "amp_" not in y.tojson()


def test_misuse_is_refused(start):
    trainer = gluon.Trainer([], "sgd")
    with pytest.raises(AssertionError, match=r"amp\.init\(\)"):
        amp.init_trainer(trainer)
    with pytest.raises(AssertionError, match="float16 or bfloat16"):
        start("float32")
    with pytest.raises(AssertionError, match="no operator named 'Dense'"):
        start(target_precision_ops=["Dense"])
    with pytest.raises(AssertionError, match="more than one list"):
        start(target_precision_ops=["concat"], fp32_ops=["Concat"])
    start()
    with pytest.warns(UserWarning, match="called before"):
        start("bfloat16")
    with pytest.raises(AssertionError, match="init_trainer"):
        amp.unscale(trainer)
    with pytest.raises(TypeError, match="Trainer"):
        amp.init_trainer(mx.optimizer.SGD())


def test_each_name_is_in_one_list():
    kinds = (amp.list_lp16_ops, amp.list_fp32_ops, amp.list_lp16_fp32_ops)
    names = [name for kind in (*kinds, amp.list_widest_type_cast) for name in kind("bfloat16")]
    names += [name for name, _, _ in amp.list_conditional_fp32_ops("bfloat16")]
    assert len(names) == len(set(names))
    assert set(mx._core.list_operators()) <= set(names)
    assert {"elemwise_add", "Concat", "where"} <= set(amp.list_widest_type_cast(np.float16))


@pytest.mark.parametrize("low", LOW)
@pytest.mark.parametrize("narrow", [False, True])
def test_converted_block(low, narrow, tmp_path):
    net, x = network()
    net.hybridize()
    wanted = net(x).asnumpy()
    converted = amp.convert_hybrid_block(net, low, ctx=mx.cpu(), cast_optional_params=narrow)
    got = converted(x).asnumpy()
    assert not np.array_equal(got, wanted)
    assert_near(got, wanted, low)
    for name, param in converted.collect_params().items():
        is_product = "conv" in name or "dense" in name
        assert has_type(param.data(), low if narrow and is_product else "float32")
    np.testing.assert_array_equal(net(x).asnumpy(), wanted)

    converted.export(tmp_path / "m", remove_amp_cast=False)
    loaded = gluon.SymbolBlock.imports(
        tmp_path / "m-symbol.json", "data", tmp_path / "m-0000.params"
    )
    np.testing.assert_array_equal(loaded(x).asnumpy(), got)


def bfloat16_products():
    """Inference, with BatchNorm folded and a residual, and then both gradients of each product."""
    net, x = network()
    net.hybridize()
    net(x)
    for name, param in net.body[1].collect_params().items():
        param.set_data(mx.nd.random.uniform(0.5, 2, param.shape) * (1 if "var" in name else -1))
    net.body[0].bias.set_data(mx.nd.arange(4))
    converted = amp.convert_hybrid_block(net, "bfloat16", ctx=mx.cpu())

    def results(block):
        x.attach_grad()
        with autograd.record():
            loss = block(x).square()
        loss.backward()
        weight = block.collect_params()[net.body[0].weight.name]
        return x.grad.asnumpy(), weight.grad().asnumpy()

    assert_near(converted(x).asnumpy(), net(x).asnumpy(), "bfloat16")
    for got, wanted in zip(results(converted), results(net), strict=True):
        assert_near(got, wanted, "bfloat16")


@pytest.mark.parametrize("whole", ["0", "1"])
def test_bfloat16_products(whole):
    run_alone(bfloat16_products, SENNIT_WHOLE_BFLOAT16=whole)


def test_lists_and_exclusions_decide_the_types():
    a = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=2, name="a")
    b = mx.sym.FullyConnected(mx.sym.sin(a, name="s"), num_hidden=2, no_bias=True, name="b")

    def low_nodes(**options):
        internals = amp.convert_symbol(b, **options).get_internals()
        types = dict(zip(internals.list_outputs(), internals.handle.infer_types({}, True)[1]))  # noqa: B905
        return "".join(name for name in "asb" if types[f"{name}_output"] == np.float16)

    assert low_nodes() == "asb"
    assert low_nodes(fp32_ops=["sin"]) == "ab"
    assert low_nodes(excluded_sym_names=["a"]) == "b"
    assert low_nodes(target_dtype_ops=["sin"]) == "s"
    assert low_nodes(target_dtype_ops=[]) == ""
    condition = [("FullyConnected", "no_bias", ["True"])]
    assert low_nodes(conditional_fp32_ops=condition, target_dtype_ops=["sin"]) == "s"
    assert "amp_cast" not in {node["op"] for node in json.loads(b.tojson(False))["nodes"]}


def test_converted_buckets():
    def generate(length):
        y = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=3, flatten=False, name="fc")
        return y.reshape((length, 3)), ["data"], []

    def predict(module, x):
        shapes = [mx.io.DataDesc("data", x.shape)]
        module.forward(mx.io.DataBatch([x], bucket_key=x.shape[1], provide_data=shapes), False)
        return module.get_outputs()[0].asnumpy()

    module = mx.mod.BucketingModule(generate, 5)
    module.bind([("data", (1, 5, 4))], for_training=False)
    module.init_params(mx.init.Xavier())
    converted = amp.convert_bucketing_module(module, cast_optional_params=True)
    converted.bind([("data", (1, 5, 4))], for_training=False)
    assert has_type(converted.get_params()[0]["fc_weight"], "float16")
    for length in (5, 2):
        x = mx.nd.random.normal(shape=(1, length, 4))
        assert_near(predict(converted, x), predict(module, x), "float16")


def test_a_network_cast_to_bfloat16_trains():
    net, x = network()
    net.cast("bfloat16")
    trainer = gluon.Trainer(
        net.collect_params(), "sgd", {"learning_rate": 0.05, "multi_precision": True}
    )
    losses = []
    for _ in range(5):
        with autograd.record():
            loss = net(x.astype("bfloat16")).square().mean()
        loss.backward()
        trainer.step(1)
        metric = mx.metric.Loss()
        metric.update(None, loss)
        losses.append(metric.get()[1])
    assert 0 < losses[-1] < losses[0] / 2


def test_lists_do_not_reach_the_steps_that_sennit_takes_itself(start):
    start(target_precision_ops=["elemwise_add", "add_n", "take", "_slice_assign"])
    odd = 4097  # float16 lacks it.
    x = mx.nd.array([1, 1])
    x.attach_grad("add")
    x.grad[:] = 2 * odd
    with autograd.record():
        used_twice = x * 1
        y = mx.nd.concat(used_twice * odd, used_twice[:1] * 2, dim=0)
    y.backward()
    assert x.grad.asnumpy().tolist() == [3 * odd + 2, 3 * odd]

    store = mx.kv.create()
    store.init(0, x)
    store.pushpull(0, [x * odd, x * 2], out=x)
    assert x.asnumpy().tolist() == [odd + 2] * 2
    assert mx.nd.contrib.boolean_mask(x, mx.nd.array([1, 0])).asscalar() == odd + 2
    assert has_type(mx.nd.add_n(x, x), "float16")
