"""Calls that could pass for something else without a word."""

import operator

import numpy as np
import pytest

import mxnet as mx
from mxnet import autograd, gluon, nd, sym


def variable(*values):
    array = nd.array(values)
    array.attach_grad()
    return array


@pytest.mark.parametrize("other", [np.ones(2), [1, 1], (1, 1)], ids=type)
@pytest.mark.parametrize("combine", [operator.eq, operator.mul, operator.isub])
def test_other_arrays_are_not_operands(combine, other):
    for ours in (nd.ones(2), sym.var("x")):
        with pytest.raises(TypeError):
            combine(ours, other)


def test_a_head_must_be_recorded_but_may_be_constant():
    x = variable(1, 2)
    with autograd.record():
        y, constant = x * 2, nd.ones(2) * 3
    with pytest.raises(mx.MXNetError, match="head 1"):
        autograd.backward([y, x * 3])
    autograd.backward([y, constant])
    assert x.grad.asnumpy().tolist() == [2, 2]


def test_a_recorded_value_is_not_written_through_a_view():
    x, z = variable(1, 2), nd.zeros((2, 2))
    with autograd.record():
        with pytest.raises(mx.MXNetError, match="view"):
            z[0][1] = x[0]
        with pytest.raises(mx.MXNetError, match="view"):
            x.copyto(z[0])
        z[0, 1] = x[0]
        y = z * 2 + x
    y.backward()
    assert x.grad.asnumpy().tolist() == [4, 2]


def test_backward_after_prediction_leaves_the_outputs():
    run = (sym.var("a") * 2).simple_bind(mx.cpu(), a=(2,))
    run.forward(a=nd.array([0, 1]))
    run.arg_dict["a"][:] = 5
    run.backward(nd.ones(2))
    assert run.outputs[0].asnumpy().tolist() == [0, 2]


def test_an_imported_network_can_be_used_twice():
    data = sym.var("data")
    twin = gluon.SymbolBlock(sym.BatchNorm(data, fix_gamma=False, name="bn"), data)

    class Siamese(gluon.HybridBlock):
        def hybrid_forward(self, F, a, b):
            return self.twin(a) + self.twin(b)

    net = Siamese()
    net.twin = twin
    net.initialize(mx.init.Zero())
    net.hybridize()
    with autograd.record():
        net(nd.array([[0], [2]]), nd.array([[2], [4]]))
    moving_mean = twin.params["bn_moving_mean"].data().asscalar()
    assert moving_mean == pytest.approx(0.9 * 0.1 * 1 + 0.1 * 3)


def test_a_source_takes_its_shape_and_type_from_out():
    for shape, dtype in (((2, 3), "float64"), ((4,), "float16")):
        target = nd.zeros(shape, dtype=dtype)
        nd.uniform(1, 2, out=target)
        assert target.asnumpy().min() >= 1


def test_two_variables_of_one_name_are_not_allocated():
    with pytest.raises(mx.MXNetError, match="'w'"):
        (sym.var("w") + sym.var("w")).simple_bind(mx.cpu(), w=(1,))


def test_only_losses_do_without_a_head_gradient():
    x = sym.var("x")
    run = sym.Group([x * 2, sym.make_loss(x), sym.BlockGrad(x)]).simple_bind(mx.cpu(), x=(2,))
    for gradients in ([nd.full(2, 5)], [nd.full(2, 5), nd.ones(7), nd.ones(1)]):
        run.forward(is_train=True)
        run.backward(gradients)
        assert run.grad_dict["x"].asnumpy().tolist() == [11, 11]
    run = sym.Group([x * 2, x * 3]).simple_bind(mx.cpu(), x=(2,))
    run.forward(is_train=True)
    with pytest.raises(mx.MXNetError, match="output 1"):
        run.backward([nd.ones(2)])


def test_the_whole_slice_is_the_array_itself():
    x = variable(0, 1)
    alias = x[:]
    with autograd.record():
        y = alias * x
    y.backward()
    assert x.grad.asnumpy().tolist() == [0, 2]
    with pytest.raises(ValueError, match="broadcast"):
        x[1:1] = nd.ones(5)


def test_a_later_update_of_statistics_leaves_a_recorded_gradient_alone():
    layer, x = gluon.nn.BatchNorm(in_channels=1), nd.array([[10], [30]])
    layer.initialize()
    with autograd.record():
        with autograd.predict_mode():
            y = layer(x)
        layer(x)
    y.backward()
    assert layer.gamma.grad().asscalar() == pytest.approx(40, rel=1e-4)


def test_an_infinite_number_compares_rightly_with_integers():
    x = nd.array([-5, 0, 5], dtype="int32")
    assert (x > -np.inf).asnumpy().all()
    assert (x < np.inf).asnumpy().all()


def test_older_spellings_work():
    assert nd.arange(2, dtype="f8").dtype == np.float64
    assert mx.contrib.nd.box_nms is nd.contrib.box_nms
    assert mx.contrib.symbol.box_nms is sym.contrib.box_nms


@pytest.mark.parametrize(
    "fill",
    [
        lambda **place: nd.zeros(2, **place),
        lambda **place: nd.full(2, 7, **place),
        lambda **place: nd.random.normal(**place),
        lambda **place: nd.random.randint(0, 9, dtype="int32", **place),
        lambda **place: mx.np.full(2, 7, **place),
        lambda **place: mx.np.random.uniform(size=2, **place),
        lambda **place: mx.np.ones_like(mx.np.zeros(2), **place),
    ],
)
def test_ctx_must_agree_with_out(fill):
    out = fill()
    with pytest.raises(mx.MXNetError, match=r"ctx is gpu\(1\), but `out` is on cpu\(0\)"):
        fill(ctx=mx.gpu(1), out=out)
    assert fill(ctx=mx.cpu_pinned(), out=out) is out
    on_gpu = out.as_in_context(mx.gpu(1))
    assert fill(ctx=mx.gpu(1), out=on_gpu) is on_gpu


def test_full_refuses_an_out_that_is_not_what_it_describes():
    out = nd.zeros((2, 3), dtype="int32")
    for shape, dtype, cause in (((3, 2), None, "shape"), ((2, 3), "float64", "dtype")):
        with pytest.raises(mx.MXNetError, match=cause):
            nd.full(shape, 7, dtype=dtype, out=out)
    assert nd.full([2, 3], 7, out=out).sum().asscalar() == 42


@pytest.mark.parametrize("call", [nd.contrib.arange_like, nd.random.poisson, nd.random.exponential])
def test_ctx_beside_inputs_on_another_device_gets_a_warning(call):
    with pytest.warns(UserWarning, match=r"ctx=gpu\(0\) has no effect"):
        assert call(nd.ones(2), ctx=mx.gpu()).context == mx.cpu()


def linear_trainer():
    layer = gluon.nn.Dense(1, in_units=1)
    layer.initialize()
    return gluon.Trainer(layer.collect_params(), "sgd")


def first_batch(*samples):
    return next(iter(gluon.data.DataLoader(samples, batch_size=len(samples))))


NAMED_CAUSES = {
    "2 variables need as many gradients": lambda x: autograd.mark_variables([x, x], [x]),
    "a must be an array": lambda x: sym.var("a").bind(mx.cpu(), [x]).forward(a=[1, 2]),
    "takes a NumPy array, not list": lambda x: nd.from_numpy([1]),
    "scale of an exponential": lambda x: nd.random.exponential(0),
    "weight' takes an array, not list": lambda x: linear_trainer()._params[1].set_data([[1]]),
    "by batch_size, which is 0": lambda x: linear_trainer().step(0),
    "must be a list of contexts": lambda x: gluon.utils.split_and_load(x, mx.cpu()),
    "only floats can be scaled": lambda x: gluon.utils.clip_global_norm([x.astype("int32")], 1),
    "kernel_size=.* must be whole": lambda x: gluon.nn.Conv2D(1, (2.5, 3)),
    "strides=1.5 must be whole": lambda x: gluon.nn.MaxPool1D(2, 1.5),
    "must be a Block, not list": lambda x: gluon.nn.Sequential().add([gluon.nn.Flatten()]),
    "batch_size=1.5 must be a whole": lambda x: gluon.data.DataLoader([1, 2], 1.5),
    "tuples of different lengths": lambda x: first_batch((1, 2), (1,)),
    "different shapes need a batchify_fn": lambda x: first_batch(np.ones(1), np.ones(2)),
    "name must be a string, not SGD": lambda x: mx.optimizer.create(mx.optimizer.SGD()),
    "needs an Optimizer": lambda x: mx.kv.create().set_optimizer("sgd"),
    r"asks for \['z'\]": lambda x: mx.metric.MSE(output_names=["z"]).update_dict({}, {"y": x}),
    "interval must be at least 1": lambda x: mx.monitor.Monitor(0),
    "period must be at least 1": lambda x: mx.callback.log_train_metric(0),
    "frequent must be at least 1": lambda x: mx.callback.Speedometer(8, 0),
    "each of the 4 columns": lambda x: mx.viz.print_summary(sym.var("a"), positions=[1]),
    "region .* holds nothing": lambda x: mx.image.fixed_crop(nd.ones((4, 4, 3)), -1, 0, 2, 2),
    "has no 2 equal sections": lambda x: mx.np.dsplit(mx.np.ones((1, 1, 5)), 2),
}


@pytest.mark.parametrize("cause", NAMED_CAUSES)
def test_an_error_names_its_cause(cause):
    with pytest.raises((ValueError, TypeError, KeyError, ZeroDivisionError), match=cause):
        NAMED_CAUSES[cause](nd.ones(2))


@pytest.mark.parametrize(
    "role, value", [("grad_req", "write"), ("type_dict", "float64"), ("stype_dict", "default")]
)
def test_a_mistyped_name_in_simple_bind_gets_a_warning(role, value):
    with pytest.warns(UserWarning, match=rf"\['dta'\] in {role}"):
        sym.relu(sym.var("data")).simple_bind(mx.cpu(), data=(1,), **{role: {"dta": value}})


def test_an_array_has_no_range_to_infer():
    with pytest.warns(UserWarning, match="infer_range"):
        assert nd.arange(3, infer_range=True).asnumpy().tolist() == [0, 1, 2]


def test_the_gradient_of_resizing_bytes_is_the_transpose():
    pixel = nd.ones((1, 1, 1), dtype="uint8")
    pixel.attach_grad()
    with autograd.record():
        image = nd.image.resize(pixel, size=2)
    image.backward()
    assert pixel.grad.asscalar() == 4
