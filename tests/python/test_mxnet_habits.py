"""Corners of `mx.nd` and `mx.sym` on which programs for MXNet count."""

import ctypes
import importlib

import numpy as np
import pytest

import mxnet as mx
from helpers import assert_equal, in_threads, leaf, run_alone
from mxnet import autograd, nd, sym

X = sym.var("x")


@pytest.mark.parametrize(
    ("module", "name", "wanted"),
    [
        ("ndarray.ndarray", "zeros", nd.zeros),
        ("ndarray.utils", "array", nd.array),
        ("symbol.symbol", "Variable", sym.var),
        ("autograd", "NDArray", nd.NDArray),
    ],
)
def test_names_are_where_mxnet_has_them(module, name, wanted):
    module = importlib.import_module(f"mxnet.{module}")
    assert getattr(module, name) is wanted
    assert not hasattr(module, "no_such_name")


def test_class_helpers():
    class Meta(type):
        pass

    class Named(mx.base.with_metaclass(Meta, dict)):
        name = mx.base.classproperty(lambda cls: cls.__name__)

    assert (type(Named), Named(), Named.name, Named().name) == (Meta, {}, "Named", "Named")


@pytest.mark.parametrize("error", [ValueError, mx.MXNetError])
def test_a_wrong_reshape_is_either_error(error):
    with pytest.raises(error, match=r"\(2, 3\) to \(2, 2\)"):
        nd.ones((2, 3)).reshape(2, 2)


def test_legacy_writers():
    target = nd.zeros(2)
    assert_equal(nd._internal._set_value(3, out=target), [3, 3])
    nd._internal._copyto(nd.array([1, 2]), out=target)
    assert_equal(target, [1, 2])


def test_the_gradient_of_relu_keeps_nan():
    x = leaf([np.nan, -1, 0, 2, np.inf])
    with autograd.record():
        y = nd.relu(x)
    y.backward()
    assert_equal(x.grad, [np.nan, 0, 0, 1, 1])


def test_cumsum_counts_booleans():
    counts = nd.cumsum(nd.array([1, 0, 1], dtype=bool))
    assert counts.dtype == np.int64
    assert_equal(counts, [1, 1, 2])


def test_symbols_take_the_arguments_of_array_methods():
    graph = X.expand_dims(0, inplace=True).squeeze(0, True).flatten(inplace=True, name="flat")
    assert (graph.name, graph.infer_shape(x=(2, 3, 4))[1]) == ("flat", [(2, 12)])
    with pytest.raises(DeprecationWarning, match="attr_dict"):
        graph.list_attr(recursive=True)


def test_simple_bind_warns_of_what_is_no_shape_of_an_input():
    with pytest.warns(UserWarning, match=r"\['dtype', 'label'\]"):
        bound = (X + 1).simple_bind(mx.cpu(), x=(2,), label=(2,), dtype="float64")
    assert (bound.outputs[0].shape, bound.outputs[0].dtype) == ((2,), np.float32)


def test_the_outputs_of_topk():
    names = {
        kind: sym.topk(X, ret_typ=kind, name="t").list_outputs()
        for kind in ("value", "mask", "both")
    }
    assert names == {
        "value": ["t_output0"],
        "mask": ["t_output"],
        "both": ["t_output0", "t_output1"],
    }


@pytest.mark.parametrize(
    ("settings", "known", "output", "wanted"),
    [
        ({"pad": (1, 0), "dilate": (1, 2)}, (0, 3, 0, 0), (5, 4, 6, 7), (5, 3, 6, 11)),
        ({"layout": "NHWC"}, (0, 0, 0, 3), (5, 6, 7, 4), (5, 8, 9, 3)),
        ({"stride": (2, 1)}, (0, 3, 0, 0), (5, 4, 6, 7), (5, 3, 0, 9)),
    ],
)
def test_a_convolutions_input_follows_from_its_output(settings, known, output, wanted):
    graph = sym.Convolution(X, kernel=(3, 3), num_filter=4, **settings) + sym.var("y")
    assert graph.infer_shape_partial(x=known, y=output)[0][0] == wanted


def test_where_waits_for_the_sizes_of_its_condition():
    graph = sym.where(sym.var("c"), X, sym.var("y"))
    assert graph.infer_shape_partial(c=(0,), x=(2, 3), y=(2, 3))[1] == [()]
    assert graph.infer_shape(c=(2,), x=(2, 3))[1] == [(2, 3)]


def test_pooling_passes_over_settings_for_absent_axes():
    line = nd.arange(6).reshape(1, 1, 6)
    assert_equal(nd.Pooling(line, kernel=2, stride=(2, 3), pad=(1, 0, 0)), [[[0, 2, 4, 5]]])


def test_dense_parameters_wait_for_the_data():
    assert sym.FullyConnected(X, num_hidden=3).infer_shape_partial() == ([(), (), ()], [()], [])


@pytest.mark.parametrize("make", [sym.random.randn, lambda **given: sym.zeros((2,), **given)])
def test_a_source_warns_of_input_symbols(make):
    with pytest.warns(UserWarning, match="data"):
        graph = make(data=X) + sym.var("y")
    assert graph.list_arguments() == ["y"]
    assert graph.eval(y=nd.ones(2))[0].shape == (2,)


@pytest.mark.parametrize(
    ("owner", "name", "scope"),
    [
        (mx.Context, "default_ctx", mx.cpu(3)),
        (mx.AttrScope, "current", mx.AttrScope(a="b")),
        (mx.name.NameManager, "current", mx.name.Prefix("p")),
    ],
)
def test_assigning_a_scope_affects_one_thread(owner, name, scope):
    def assign(_):
        setattr(owner, name, scope)
        return getattr(owner, name)

    before = getattr(owner, name)
    assert in_threads(assign, 1)[0] is scope
    assert getattr(owner, name) is before


def test_a_node_can_be_applied_to_other_inputs():
    dense = sym.FullyConnected(X + 1, num_hidden=3, no_bias=True, attr={"__note__": "kept"})
    again = dense._gen_atomic_symbol()(data=sym.var("other"), name="again")
    assert again.infer_shape(other=(2, 5))[0] == [(2, 5), (3, 5)]
    assert again.list_attr() == dense.list_attr()
    joined = sym.concat(X, X * 2, dim=0)._gen_atomic_symbol()(X + 1, X)
    assert_equal(joined.eval(x=nd.ones(1))[0], [2, 1])


def test_an_operator_without_settings_warns_of_any():
    with pytest.warns(UserWarning, match="broadcast_maximum.*'axis'") as caught:
        greater = nd.broadcast_maximum(nd.array([1, 4]), nd.array([3]), axis=1)
    assert caught[0].filename == __file__
    assert_equal(greater, [3, 4])
    with pytest.warns(UserWarning, match="relu.*'axis'") as caught:
        graph = sym.relu(X, axis=1, lr_mult=2)
    assert (len(caught), graph.attr("axis"), graph.attr("lr_mult")) == (1, "1", "2")
    assert_equal(sym.load_json(graph.tojson()).eval(x=nd.array([-1, 2]))[0], [0, 2])


def test_a_misspelt_input_is_no_setting():
    for F, x in ((nd, nd.ones(1)), (sym, X)):
        with pytest.raises(mx.MXNetError, match="date"):
            F.relu(x, date=x)


def test_an_operator_takes_annotations_that_are_not_text():
    marks = {"lr_mult": 2.0, "__init__": mx.init.Xavier()}
    layer = sym.FullyConnected(X, num_hidden=2, name="layer", attr=marks)
    assert layer.attr_dict()["layer_weight"]["__lr_mult__"] == "2.0"
    block = mx.gluon.SymbolBlock(sym.load_json(layer.tojson()), X)
    block.initialize(mx.init.One())
    assert_equal(block(nd.ones((1, 3))), [[4, 4]])
    with pytest.raises(ValueError, match="must be a string"):
        sym.var("y", attr={"size": 3})


def test_private_helpers_that_programs_import():
    (pair,) = mx.io._init_data(np.ones((2, 1)), False, "data")
    assert (pair[0], pair[1].shape) == ("data", (2, 1))
    assert mx.io.utils._init_data(None, True, "label") == []
    seen = []
    for callbacks in None, seen.append, [seen.append] * 2:
        mx.model._multiple_callbacks(callbacks, 1)
    assert seen == [1, 1, 1]
    settings = {"kernel": (3, 3), "num_filter": 4}
    shapes = mx.gluon.nn.conv_layers._infer_weight_shape("Convolution", [0, 3, 0, 0], settings)
    assert shapes == [(0, 3, 0, 0), (4, 3, 3, 3), (4,)]


def test_the_private_spellings_of_indexing_give_views():
    whole = nd.zeros((3, 1))
    whole._at(0)[:] = 1
    whole._slice(2, None)[:] = 2
    assert_equal(whole, [[1], [0], [2]])


def test_an_array_stands_for_its_type():
    half = nd.ones(1, dtype="float16")
    assert nd.ones(2).astype(half, copy=False).dtype == nd.zeros(2, dtype=half).dtype == np.float16
    assert nd.array([1], dtype=half).dtype == nd.cast(nd.ones(1), dtype=half).dtype == np.float16


def test_a_regression_output_passes_over_unknown_settings():
    with pytest.warns(UserWarning, match="'out_grad' has no effect"):
        loss = sym.LinearRegressionOutput(X, X * 0, grad_scale=2, out_grad=True)
    with pytest.warns(UserWarning, match="'out_grad' has no effect"):
        nd.MAERegressionOutput(nd.ones((1, 1)), nd.ones((1, 1)), out_grad=True)
    with pytest.raises(mx.MXNetError, match="no input 'lable'"):
        nd.MAERegressionOutput(nd.ones((1, 1)), nd.ones((1, 1)), lable=nd.ones(1))
    assert '"out_grad"' in loss.tojson()
    executor = sym.load_json(loss.tojson()).simple_bind(mx.cpu(), x=(1, 1))
    executor.forward(True, x=nd.ones((1, 1)))
    executor.backward()
    assert_equal(executor.grad_arrays[0], [[2]])


def test_a_loss_scale_is_restored_by_its_private_names():
    scaler = mx.contrib.amp.loss_scaler.LossScaler()
    assert scaler._next_loss_scale == 2**16
    scaler._loss_scale, scaler._next_loss_scale = 8, 4
    assert scaler.loss_scale == 4


def test_a_trainer_of_sparse_weights_asks_for_its_store():
    store, updates_there = mx.model._create_sparse_kvstore("device")
    assert (store.type, updates_there) == ("device", True)
    assert mx.model._create_sparse_kvstore(store) == (store, True)
    with pytest.raises(TypeError, match="need a KVStore"):
        mx.model._create_sparse_kvstore(None)


def test_a_module_of_ones_own_loads_a_batch_without_running_it():
    net = sym.LinearRegressionOutput(sym.var("data"), name="softmax")
    module = mx.mod.Module(net, context=[mx.cpu(0), mx.cpu(1)])
    module.bind([("data", (4,))], [("softmax_label", (4,))])
    group, helpers = module._exec_group, mx.module.executor_group
    batch = mx.io.DataBatch([nd.arange(4)], [nd.arange(4, 8)])
    helpers._load_data(batch, group.data_arrays, group.data_layouts)
    helpers._load_label(batch, group.label_arrays, group.label_layouts)
    assert_equal(group.execs[1].arg_dict["data"], [2, 3])
    assert_equal(group.execs[0].arg_dict["softmax_label"], [4, 5])
    assert group._total_exec_bytes == 16


def hand_a_capsule_to_the_library():
    library, handle = mx.base._LIB, mx.base.NDArrayHandle()
    capsule = ctypes.py_object(mx.nd.to_dlpack_for_read(mx.nd.arange(3)))
    tensor = ctypes.c_void_p(ctypes.pythonapi.PyCapsule_GetPointer(capsule, b"dltensor"))
    mx.base.check_call(library.MXNDArrayFromDLPack(tensor, ctypes.byref(handle)))
    ctypes.pythonapi.PyCapsule_SetDestructor(capsule, None)
    assert mx.nd.NDArray(handle).asnumpy().tolist() == [0, 1, 2]


def test_a_capsule_can_be_opened_with_ctypes():
    run_alone(hand_a_capsule_to_the_library)
