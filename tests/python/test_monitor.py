"""Looking inside graphs: monitors, hooks, and the tape as a symbol."""

import ctypes
import gc
import weakref

import numpy as np
import pytest

import mxnet as mx
from helpers import assert_close, assert_equal, leaf, sample
from mxnet import autograd, nd, sym


def network():
    dense = sym.FullyConnected(sym.var("data"), num_hidden=2, name="fc")
    return sym.Activation(sym.BatchNorm(dense, name="bn"), act_type="tanh", name="act")


def bound(graph):
    executor = graph.simple_bind(mx.cpu(), data=(4, 3))
    for seed, array in enumerate(executor.arg_arrays):
        array[:] = sample(*array.shape, seed=seed)
    return executor


def test_callback_sees_outputs_and_gradients_and_changes_nothing():
    seen = {}

    def note(name, handle):
        array = nd.NDArray(ctypes.cast(handle, mx.base.NDArrayHandle), writable=False)
        seen[name.decode()] = array.asnumpy()
        with pytest.raises(ValueError, match="read-only"):
            array += 1

    plain, watched = bound(network()), bound(network())
    watched.set_monitor_callback(note)
    for executor in (plain, watched):
        executor.forward(is_train=True)
        executor.backward(nd.array(sample(4, 2)))
    assert list(seen) == [
        *("fc_output", "bn_output", "act_output", "act_backward_output"),
        *(f"{node}_backward_output{i}" for node in ("bn", "fc") for i in range(3)),
    ]
    assert_close(seen["act_output"], plain.outputs[0])
    assert_close(seen["fc_backward_output1"], plain.grad_dict["fc_weight"])
    assert_close(watched.grad_dict["data"], plain.grad_dict["data"])
    assert_close(watched.aux_arrays[0], plain.aux_arrays[0])


def test_hook_of_a_cached_op_and_stale_handles():
    seen = []
    graph = nd.CachedOp(sym.exp(sym.var("x"), name="e"))
    graph._register_op_hook(lambda *arguments: seen.append(arguments), monitor_all=True)
    assert_equal(graph(nd.zeros(1)), [1])
    assert [each[:2] for each in seen] == [(b"e_data", b"exp"), (b"e_output", b"exp")]
    with pytest.raises(ValueError, match="only inside the callback"):
        nd.NDArray(seen[0][2])


def test_monitor_of_a_module_outlasts_a_reshape_and_is_collected():
    module = mx.mod.Module(network(), label_names=None)
    module.bind([("data", (4, 3))])
    module.init_params(mx.init.One())
    monitor = mx.mon.Monitor(2, pattern="fc_(output|weight)", sort=True)
    module.install_monitor(monitor)
    reports = []
    for batch in (4, 4, 2):
        monitor.tic()
        module.forward(mx.io.DataBatch([nd.ones((batch, 3))]))
        reports.append([(step, name, round(float(text), 4)) for step, name, text in monitor.toc()])
    assert reports == [[(n, "fc_output", 3), (n, "fc_weight", 1)] if n else [] for n in (1, 0, 3)]
    reference = weakref.ref(monitor)
    del module, monitor
    gc.collect()
    assert reference() is None


def test_history_as_a_symbol():
    x, constant = leaf(sample(3, 4)), nd.array(sample(2, 2, seed=1))
    inner = nd.CachedOp(sym.sin(sym.var("a")) * sym.var("b"))
    with autograd.record():
        y = inner((x * x + 2.5)[1].reshape(2, 2), constant).copy() / 3
    graph = sym.load_json(autograd.get_symbol(y).tojson())
    assert graph.list_arguments() == ["var0", "null0"]
    assert_close(graph.eval(var0=x, null0=constant)[0], y)
    y.backward()
    for array, cause in ((y, "freed"), (constant, "autograd.record")):
        with pytest.raises(mx.MXNetError, match=cause):
            autograd.get_symbol(array)


def test_reshaped_executor_shares_its_outputs():
    executor = (sym.var("data") + 1).simple_bind(mx.cpu(), data=(4, 3))
    executor.outputs[0][:] = 0
    executor.reshape(data=(1, 3)).forward()
    assert_equal(executor.outputs[0].sum(axis=1), np.array([3, 0, 0, 0]))
