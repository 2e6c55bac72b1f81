"""Operators written in Python."""

import multiprocessing

import numpy as np
import pytest

import mxnet as mx
from helpers import assert_close, assert_equal, in_threads, leaf, sample
from mxnet import autograd, nd, sym


class Scale(mx.operator.CustomOp):
    """data * weight * factor. It counts its calls, both in itself and in its state."""

    def __init__(self, factor):
        self.factor, self.calls = factor, 0

    def forward(self, is_train, req, in_data, out_data, aux):
        self.calls += 1
        self.seen = in_data[0].asnumpy()
        aux[0][:] += 1
        self.assign(out_data[0], req[0], in_data[0] * in_data[1] * self.factor)
        self.assign(out_data[1], req[1], np.array([self.calls + is_train / 2]))

    def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
        self.assign(in_grad[0], req[0], out_grad[0] * in_data[1] * self.factor)
        self.assign(in_grad[1], req[1], out_grad[0] * nd.array(self.seen) * self.factor)


@mx.operator.register("scale")
class ScaleProp(mx.operator.CustomOpProp):
    def __init__(self, factor="1"):
        super().__init__()
        self.factor = float(factor)

    def list_arguments(self):
        return ["data", "weight"]

    def list_outputs(self):
        return ["product", "calls"]

    def list_auxiliary_states(self):
        return ["count"]

    def infer_shape(self, in_shape):
        return [in_shape[0], (in_shape[0][0],)], [in_shape[0], (1,)], [(1,)]

    def infer_type(self, in_type):
        return [in_type[0]] * 2, [in_type[0]] * 2, [in_type[0]]

    def create_operator(self, ctx, in_shapes, in_dtypes):
        return Scale(self.factor)


def register(name, compute, gradient=None, need_top_grad=True):
    class Op(mx.operator.CustomOp):
        def forward(self, is_train, req, in_data, out_data, aux):
            self.assign(out_data[0], req[0], compute(in_data[0]))

        def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
            self.assign(in_grad[0], req[0], gradient(in_data[0]))

    @mx.operator.register(name)
    class Prop(mx.operator.CustomOpProp):
        def __init__(self):
            super().__init__(need_top_grad)

        def create_operator(self, ctx, shapes, dtypes):
            return Op()


def scaled():
    return sym.Custom(data=sym.var("x") + 1, op_type="scale", factor=3, name="s")


def test_names_and_inference():
    graph = sym.load_json(scaled().tojson())
    assert graph.list_arguments() == ["x", "s_weight"]
    assert graph.list_auxiliary_states() == ["s_count"]
    assert graph.list_outputs() == ["s_product", "s_calls"]
    assert graph.infer_shape(x=(4,)) == ([(4,), (4,)], [(4,), (1,)], [(1,)])
    assert graph.infer_shape_partial()[1] == [(), ()]
    assert graph.infer_type(x="float64")[1] == [np.float64] * 2


def test_eager_call_and_gradient():
    x, weight, count = leaf([1, 2]), leaf([3, 4], "add"), nd.zeros(1)
    for _ in range(2):
        with autograd.record():
            y, calls = nd.Custom(x, weight, count, op_type="scale", factor=2)
        y.backward()
    assert_equal(y, [6, 16])
    assert_equal(x.grad, [6, 8])
    assert_equal(weight.grad, [4, 8])
    assert (calls.asscalar(), count.asscalar()) == (1.5, 2)


def test_each_executor_keeps_one_instance():
    graph = scaled()
    for _ in range(2):
        executor = graph.simple_bind(mx.cpu(), x=(2,))
        found = [executor.forward(is_train)[1].asscalar() for is_train in (False, True, False)]
        assert found == [1, 2.5, 3]
        assert executor.aux_dict["s_count"].asscalar() == 3


def test_calls_that_await_backward_have_their_own_instances():
    graph, weight = nd.CachedOp(scaled()), leaf([1, 1])
    with autograd.record():
        total = sum(graph(nd.array(x), weight, nd.zeros(1))[0] for x in ([0, 1], [10, 20]))
    total.backward()
    assert_equal(weight.grad, [36, 69])


def test_loss_needs_no_head_gradient_and_open_shapes_are_inferred():
    register("loss", lambda x: x, lambda x: 2 * x, need_top_grad=False)
    data = sym.var("x") + sym.ones((0, 2))
    executor = sym.Group([data, sym.Custom(data, op_type="loss")]).simple_bind(mx.cpu(), x=(3, 2))
    executor.forward(is_train=True)
    executor.backward([nd.ones((3, 2))])
    assert_equal(executor.grad_dict["x"], np.full((3, 2), 3))


def test_threads_share_a_graph():
    register("double", lambda x: nd.array(x.asnumpy() * 2))
    graph = nd.CachedOp(sym.Custom(sym.var("x") + 1, op_type="double") - 2)
    x = sample(500, 200)
    for found in in_threads(lambda _: [graph(nd.array(x)) for _ in range(5)][-1], 4):
        assert_close(found, 2 * x)


def check_triple():
    assert_equal(nd.Custom(nd.array([1, 2]), op_type="triple"), [3, 6])


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_forked_child():
    register("triple", lambda x: x * 3)
    check_triple()
    worker = multiprocessing.get_context("fork").Process(target=check_triple)
    worker.start()
    worker.join(60)
    assert worker.exitcode == 0
    check_triple()


def test_errors_reach_the_caller():
    register("mismatch", lambda x: nd.dot(x, x))
    register("late", nd.linalg.potrf)
    register("bad_gradient", lambda x: x, lambda x: 1 / 0)
    with pytest.raises(mx.MXNetError, match="forward of the custom operator 'mismatch'.*dot"):
        nd.Custom(nd.ones((2, 3)), op_type="mismatch")
    with pytest.raises(mx.MXNetError, match="potrf"):
        nd.Custom(nd.zeros((2, 2)), op_type="late").asnumpy()
    with autograd.record():
        y = nd.Custom(leaf([1]), op_type="bad_gradient")
    with pytest.raises(mx.MXNetError, match="backward.*ZeroDivisionError"):
        y.backward()
    with pytest.raises(mx.MXNetError, match="registered as 'absent'"):
        sym.Custom(sym.var("x"), op_type="absent")
    with pytest.raises(mx.MXNetError, match="3 inputs"):
        nd.Custom(nd.ones(2), op_type="scale")
    with pytest.raises(mx.MXNetError, match=r"weight has shape \(3,\)"):
        nd.Custom(nd.ones(2), nd.ones(3), nd.ones(1), op_type="scale")
    assert_equal(nd.ones(2) + 1, [2, 2])


def test_interrupt_is_not_reworded():
    def interrupt(_):
        raise KeyboardInterrupt

    register("interrupted", interrupt)
    with pytest.raises(KeyboardInterrupt):
        nd.Custom(nd.ones(1), op_type="interrupted")


@pytest.mark.parametrize("base", [mx.operator.NumpyOp, mx.operator.NDArrayOp])
def test_older_interfaces(base):
    class Square(base):
        def forward(self, in_data, out_data):
            out_data[0][:] = in_data[0] ** 2

        def backward(self, out_grad, in_data, out_data, in_grad):
            in_grad[0][:] = 2 * in_data[0] * out_grad[0]

    with pytest.warns(UserWarning, match="CustomOp"):
        graph = Square()(data=sym.var("x"), name="square")
    executor = graph.simple_bind(mx.cpu(), x=(2,))
    assert_equal(executor.forward(True, x=nd.array([2, 3]))[0], [4, 9])
    executor.backward(nd.array([1, 10]))
    assert_equal(executor.grad_dict["x"], [4, 60])


class Flip(mx.operator.CustomOp):
    def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
        out_grad[0] *= -1
        self.assign(in_grad[0], req[0], out_grad[0])


@mx.operator.register("flip")
class FlipProp(mx.operator.CustomOpProp):
    def __init__(self, **settings):
        super().__init__()
        FlipProp.settings = settings

    def create_operator(self, ctx, in_shapes, in_dtypes):
        return Flip()


def test_changing_a_gradient_in_place_harms_no_other():
    first, second, head = leaf([1.0]), leaf([1.0]), nd.ones(1)
    with autograd.record():
        total = nd.elemwise_add(second * 2, nd.Custom(first, op_type="flip"))
    total.backward(head)
    assert [each.asscalar() for each in (first.grad, second.grad, head)] == [-1, 2, 1]


@pytest.mark.parametrize(("F", "data"), [(nd, lambda: nd.ones(1)), (sym, lambda: sym.var("x"))])
def test_settings_can_be_evaluated(F, data):
    F.Custom(data(), op_type="flip", names=("a", "b c"), mixed=[np.float32(1.5), "x"], word="y")
    assert FlipProp.settings == {"names": "('a', 'b c')", "mixed": "[1.5, 'x']", "word": "y"}


@pytest.mark.parametrize("dtype", ["float16", "float64", "int32"])
def test_adding_takes_what_writing_takes(dtype):
    total = nd.ones(2, dtype=dtype)
    for source in (2, np.array([1, 2]), nd.array([10, 20])):
        mx.operator.CustomOp().assign(total, "add", source)
    assert total.asnumpy().tolist() == [14, 25]


def test_the_module_exports_what_a_monitor_needs():
    names = {}
    exec("from mxnet.operator import *", names)
    assert {"ctypes", "NDArrayHandle", "NDArray", "py_str"} <= names.keys()
