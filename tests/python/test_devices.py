"""Contexts, and arrays on the two simulated GPUs, whose memory the host cannot read."""

import copy
import pickle

import numpy as np
import pytest

import mxnet as mx
from helpers import (
    ALL_TYPES,
    REFUSED,
    array,
    assert_equal,
    counting,
    in_threads,
    leaf,
    run_alone,
)
from mxnet import autograd, nd, sym

CPU, FIRST, SECOND = mx.cpu(), mx.gpu(0), mx.gpu(1)
# The second CPU context runs the same logic without a device.
each_other_context = pytest.mark.parametrize("ctx", [mx.cpu(1), SECOND], ids=str)


def test_context_values():
    assert (str(SECOND), repr(mx.cpu_pinned())) == ("gpu(1)", "cpu_pinned(0)")
    assert (SECOND.device_type, SECOND.device_typeid, SECOND.device_id) == ("gpu", 2, 1)
    assert (
        mx.Context("gpu", 1) == mx.Context(SECOND) == pickle.loads(pickle.dumps(SECOND)) == SECOND
    )
    assert len({CPU, mx.cpu(0), mx.cpu(1), FIRST}) == 3


@each_other_context
def test_the_default_context_is_scoped_and_belongs_to_its_thread(ctx):
    with ctx:
        made = [nd.ones(1), nd.array([1]), nd.arange(1), nd.empty(1), nd.random.uniform()]
        assert {each.context for each in made} == {ctx}
        assert in_threads(lambda _: mx.current_context(), 1) == [CPU]
        with mx.cpu():
            assert nd.ones(1).context == CPU
            assert (made[0] + 1).context == ctx
    assert mx.current_context() == CPU


def test_one_context_can_be_entered_twice():
    with mx.cpu():
        with SECOND, SECOND:
            assert mx.current_context() == SECOND
        assert mx.current_context() == CPU


def test_gpus_are_counted():
    assert mx.context.num_gpus() == 2
    with pytest.raises(mx.MXNetError, match=r"gpu\(2\)"):
        nd.ones(1, mx.gpu(2)).asnumpy()


def look_for_gpus():
    assert mx.context.num_gpus() == 0
    with pytest.raises(mx.MXNetError):
        nd.ones(1, FIRST).asnumpy()


def test_simulated_gpus_are_off_by_default(monkeypatch):
    monkeypatch.delenv("SENNIT_SIM_GPUS")
    run_alone(look_for_gpus, CUDA_VISIBLE_DEVICES="")


@pytest.mark.parametrize("dtype", ALL_TYPES)
def test_values_survive_every_kind_of_copy(dtype):
    values = counting(3, 4, dtype=dtype)
    x = array(values, FIRST)
    for ctx in (FIRST, SECOND, mx.cpu_pinned(), FIRST, CPU):
        x = x.copyto(ctx)
        assert (x.context, x.dtype) == (ctx, np.dtype(dtype))
    assert_equal(x, values)


@each_other_context
def test_views_and_assignment(ctx):
    x = nd.zeros((3, 2), ctx)
    x[0] = np.array([1, 2])
    x[1] = nd.array([3, 4])
    x.reshape(-1)[4:] += 5
    x[:, 1] = nd.array([7, 8, 9])
    assert x[1].context == x[::2].context == x[[0]].context == ctx
    assert_equal(x, [[1, 7], [3, 8], [5, 9]])


@each_other_context
def test_a_deep_copy_stays_on_its_device(ctx):
    assert copy.deepcopy(nd.ones(1, ctx)).context == ctx


@each_other_context
def test_copy_that_converts(ctx):
    assert_equal(nd.array([1.5, 2.5]).copyto(nd.zeros(2, ctx, "int32")), [1, 2])


@pytest.mark.parametrize("size", [8, 300_000])
@pytest.mark.parametrize("ends", [(CPU, FIRST), (FIRST, CPU), (FIRST, SECOND)], ids=str)
def test_a_copy_precedes_later_writes_and_frees(ends, size):
    copies = []
    for step in range(20):
        source = nd.full(size, step, ends[0])
        copies.append(source.copyto(ends[1]))
        source[:] = -1
    for step, each in enumerate(copies):
        assert_equal(each, np.full(size, step))


def test_operands_on_different_devices_are_refused():
    here, there = nd.ones(2, FIRST), nd.ones(2, SECOND)
    graph = sym.var("a") + sym.var("b")
    for mix in (
        lambda: here + there,
        lambda: nd.relu(here, out=there),
        lambda: nd.CachedOp(graph)(here, there),
        lambda: graph.bind(FIRST, [here, there]),
    ):
        with pytest.raises(mx.MXNetError, match=r"gpu\(1\)"):
            mix()


@each_other_context
def test_gradients_cross_devices(ctx):
    x = leaf([1, 2])
    with autograd.record():
        away = x.as_in_context(ctx)
        y = (away * away).as_in_context(CPU) + x
    y.backward()
    assert x.grad.context == CPU
    assert_equal(x.grad, [3, 5])


@each_other_context
def test_executor_takes_its_inputs_from_anywhere(ctx):
    run = sym.square(sym.var("a")).simple_bind(ctx, a=(2,))
    (result,) = run.forward(is_train=True, a=nd.array([1, 2]))
    run.backward(nd.array([1, 10]))
    assert result.context == run.grad_dict["a"].context == ctx
    assert_equal(run.grad_dict["a"], [2, 40])


def test_errors_cross_devices():
    result = nd.random.normal(0, -1, 4, ctx=FIRST).copyto(SECOND).copyto(CPU)
    with pytest.raises(mx.MXNetError, match="_random_normal"):
        result.asnumpy()
    nd.waitall()


def test_one_seed_gives_each_device_its_own_repeatable_numbers():
    def draw():
        mx.random.seed(3)
        return [tuple(nd.random.uniform(shape=4, ctx=ctx).asnumpy()) for ctx in (FIRST, SECOND)]

    first = draw()
    assert first == draw()
    assert first[0] != first[1]


def test_saved_arrays_return_to_their_device(tmp_path):
    path = str(tmp_path / "x.params")
    nd.save(path, [nd.arange(3, ctx=SECOND)])
    (x,) = nd.load(path)
    assert x.context == SECOND
    assert_equal(x, [0, 1, 2])


def test_simulated_memory_is_not_handed_to_numpy():
    with pytest.raises((*REFUSED, BufferError, RuntimeError)):
        np.from_dlpack(nd.ones(2, FIRST))


def test_each_device_counts_its_own_memory():
    def in_use():
        nd.waitall()
        return np.array([mx._core.memory_usage(2, number)[0] for number in range(2)])

    before = in_use()
    x = nd.ones(2**20, SECOND)
    assert_equal(in_use() - before >= 4 * 2**20, [False, True])
    del x
    assert np.all(in_use() <= before)


@each_other_context
def test_groups_spread_a_graph_over_devices(ctx):
    with mx.AttrScope(ctx_group="first"):
        hidden = sym.FullyConnected(sym.var("x"), num_hidden=3, name="fc")
    with mx.AttrScope(ctx_group="second"):
        graph = sym.Group([sym.BatchNorm(hidden, name="bn") * hidden, hidden])
    spread = graph.simple_bind(CPU, group2ctx={"first": FIRST, "second": ctx}, x=(4, 2))
    assert [each.context for each in spread.arg_arrays] == [FIRST] * 3 + [ctx] * 2
    assert [each.context for each in spread.outputs + spread.aux_arrays] == [ctx, FIRST, ctx, ctx]
    found = []
    for executor in (spread, graph.simple_bind(CPU, x=(4, 2))):
        for each in executor.arg_arrays:
            each[:] = np.cos(counting(*each.shape))
        executor.forward(is_train=True)
        executor.backward([nd.ones((4, 3))] * 2)
        found.append(executor.outputs + executor.grad_arrays + executor.aux_arrays)
    for actual, wanted in zip(*found, strict=True):
        np.testing.assert_allclose(actual.asnumpy(), wanted.asnumpy(), rtol=1e-4, atol=1e-4)
