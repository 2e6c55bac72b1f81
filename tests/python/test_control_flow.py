"""Loops, branches and masks: a graph gives what the same code gives on arrays."""

import json

import numpy as np
import pytest

import mxnet as mx
from helpers import ALL_TYPES, array, assert_close, assert_equal, leaf, sample
from mxnet import autograd, nd, sym


def recurrent(F, x, s, k):
    def step(row, states):
        mixed = F.tanh(F.broadcast_mul(row, k * 2) + states[0])
        return [mixed, row], [mixed, states[1]]

    outputs, states = F.contrib.foreach(step, x, [s, s + 1])
    return outputs + states


def counted(F, x, s, k):
    def step(count, state):
        return F.broadcast_mul(state, k), [count + 1, F.sin(state + x.sum(axis=0))]

    output, states = F.contrib.while_loop(lambda count, _: count < k + 2.5, step, [k, s], 5)
    return [output, *states]


def nested(F, x, s, k):
    def step(row, state):
        chosen = F.contrib.cond(row.sum() > k, lambda: row * state, lambda: F.cos(row - state))
        return F.broadcast_mul(chosen, k), chosen + state

    return list(F.contrib.foreach(step, x, s))


def one_start_for_two_states(F, x, s, k):
    def step(first, second, count):
        return None, [first * s, second + first, count + 1]

    _, states = F.contrib.while_loop(lambda a, b, count: count < 2, step, [s, s, k * 0], 9)
    return [F.broadcast_add(states[0] + states[1], x.sum() * k)]


def masked(F, x, s, k):
    kept = F.contrib.boolean_mask(x, x.sum(axis=(1, 2)) > 0)
    return [F.broadcast_mul(F.broadcast_add(kept, s.expand_dims(0)).square(), k)]


PROGRAMS = [recurrent, counted, nested, one_start_for_two_states, masked]
VALUES = {"x": sample(5, 2, 3), "s": sample(2, 3, seed=1), "k": np.float32([0.25])}


def derivatives(run):
    """The outputs, and the first and second derivatives of the sum of their squares."""
    inputs = {name: leaf(values) for name, values in VALUES.items()}
    with autograd.record():
        outputs = run(inputs)
        total = nd.add_n(*(each.square().sum() for each in outputs))
        firsts = autograd.grad(total, list(inputs.values()), create_graph=True)
        total = nd.add_n(*(each.square().sum() for each in firsts))
    return [*outputs, *firsts, *autograd.grad(total, list(inputs.values()))]


def graph_of(program):
    return sym.Group(program(sym, *map(sym.var, VALUES)))


@pytest.mark.parametrize("program", PROGRAMS)
def test_saved_graph_matches_eager_code(program):
    graph = sym.load_json(graph_of(program).tojson())

    def run(inputs):
        outputs = nd.CachedOp(graph)(*(inputs[name] for name in graph.list_inputs()))
        return outputs if isinstance(outputs, list) else [outputs]

    wanted = derivatives(lambda inputs: program(nd, **inputs))
    for actual, each in zip(derivatives(run), wanted, strict=True):
        assert_close(actual, each)


@pytest.mark.parametrize("program", PROGRAMS)
def test_executor_matches_eager_code(program):
    executor = graph_of(program).simple_bind(mx.cpu(), **{k: v.shape for k, v in VALUES.items()})
    outputs = executor.forward(is_train=True, **VALUES)
    executor.backward([each * 2 for each in outputs])
    found = [*outputs, *(executor.grad_dict[name] for name in VALUES)]
    wanted = derivatives(lambda inputs: program(nd, **inputs))
    for actual, each in zip(found, wanted[: len(found)], strict=True):
        assert_close(actual, each)


def test_shapes_are_inferred_through_a_body():
    def step(row, state):
        mixed = sym.FullyConnected(row, num_hidden=4, name="fc") + state
        return mixed, mixed

    graph = sym.Group(sym.contrib.foreach(step, sym.var("x"), sym.zeros((0, 4))))
    assert graph.infer_shape(x=(7, 2, 3))[:2] == ([(7, 2, 3), (4, 3), (4,)], [(7, 2, 4), (2, 4)])
    assert graph.infer_type(x="float32")[1] == [np.float32] * 2
    for batch in (2, 5):
        stack, _ = graph.eval(
            x=nd.ones((2, batch, 3)), fc_weight=nd.ones((4, 3)), fc_bias=nd.ones(4)
        )
        assert_equal(stack[1], np.full((batch, 4), 8))


def test_loops_without_steps():
    x, s = sym.var("x"), sym.var("s")
    start = nd.ones(3)
    loops = {
        0: sym.contrib.foreach(lambda row, state: (row * state, state + 1), x, s),
        4: sym.contrib.while_loop(lambda i: x.sum() > 0, lambda i: (i, i + 1), s, 4),
    }
    for length, loop in loops.items():
        graph = sym.Group(loop)
        inputs = {"x": nd.array(np.zeros((0, 3))), "s": start}
        stack, state = nd.CachedOp(graph)(*map(inputs.get, graph.list_inputs()))
        assert_equal(stack, np.zeros((length, 3)))
        state += 1
        assert_equal(start, np.ones(3))


def test_branch_not_taken_gets_no_stale_gradient():
    p, a, b = map(sym.var, "pab")
    graph = nd.CachedOp(sym.contrib.cond(p, lambda: a * 2, lambda: b * 3))
    first, second = leaf([1]), leaf([1])
    for choice, wanted in ((1, [2, 0]), (0, [0, 3])):
        with autograd.record():
            y = graph(nd.array([choice]), first, second)
        y.backward()
        assert [first.grad.asscalar(), second.grad.asscalar()] == wanted


def test_batch_norm_in_a_body_updates_its_statistics():
    stack, _ = sym.contrib.foreach(
        lambda row, _: (sym.BatchNorm(row, momentum=0.5, name="bn"), []), sym.var("x"), []
    )
    executor = stack.simple_bind(mx.cpu(), x=(2, 4, 1))
    executor.forward(is_train=True, x=nd.ones((2, 4, 1)) * 8)
    assert executor.arg_dict["bn_moving_mean"].asscalar() == 6


@pytest.mark.parametrize("dtype", ALL_TYPES)
def test_mask_of_every_type(dtype):
    data, mask = sample(2, 4), np.array([0, 2, 0, 1]).astype(dtype)
    assert_equal(nd.contrib.boolean_mask(array(data), array(mask), axis=1), data[:, [1, 3]])
    assert nd.contrib.boolean_mask(array(data.T), array(mask) * 0).shape == (0, 2)


def test_misuse_is_refused():
    x, s = sym.var("x"), sym.var("s")
    with pytest.raises(AssertionError, match="does not use state"):
        sym.contrib.foreach(lambda row, state: (row, row), x, s)
    with pytest.raises(ValueError, match="max_iterations"):
        nd.contrib.while_loop(lambda i: i, lambda i: (i, i), nd.ones(1))
    with pytest.raises(ValueError, match="one length"):
        nd.contrib.foreach(lambda rows, _: (rows, []), [nd.ones(2), nd.ones(3)], [])
    with pytest.raises(mx.MXNetError, match="must be one number"):
        nd.CachedOp(sym.contrib.cond(x, lambda: x, lambda: -x))(nd.ones(2))
    with pytest.raises(mx.MXNetError, match="in one branch"):
        sym.contrib.cond(x, lambda: x, lambda: s).infer_shape(x=(1,), s=(2,))
    with pytest.raises(mx.MXNetError, match=r"boolean_mask: the mask has shape \(3,\)"):
        nd.contrib.boolean_mask(nd.ones((2, 3)), nd.ones(3))
    with pytest.raises(mx.MXNetError, match="subgraphs"):
        nd._internal._cond(nd.ones(1))


@pytest.mark.parametrize("program", [recurrent, counted, nested])
@pytest.mark.parametrize("damage", ["-1", "0", "99", "[]", "[-1]", "[0, 0, 0]", "[99, 1, 0, 2]"])
def test_damaged_settings_are_refused_or_harmless(program, damage):
    saved = json.loads(graph_of(program).tojson())
    settings = next(node for node in saved["nodes"] if "subgraphs" in node)["attrs"]
    refusals = 0
    for key, sound in list(settings.items()):
        settings[key] = damage
        try:
            sym.load_json(json.dumps(saved)).eval(**{k: array(v) for k, v in VALUES.items()})
        except mx.MXNetError:
            refusals += 1
        settings[key] = sound
    assert refusals >= len(settings) - 1  # Only max_iterations can take another value.


@pytest.mark.parametrize("numpy_forward", [False, True])
def test_backward_of_a_loop_under_the_other_kind_of_shapes(numpy_forward):
    x = leaf([1, 2, 3])
    with mx.np_shape(numpy_forward), autograd.record():
        squares, _ = sym.contrib.foreach(lambda row, states: (row * row, states), sym.var("x"), [])
        y = nd.CachedOp(squares)(x)
    with mx.np_shape(not numpy_forward):
        y.backward()
    assert_equal(x.grad, [2, 4, 6])
