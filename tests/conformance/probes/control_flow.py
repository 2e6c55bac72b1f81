"""Graphs with loops and branches, built on one side and run on either."""

import numpy as np

import mxnet as mx

SHAPES = {"x": (4, 2, 3), "s": (2, 3), "k": (1,)}


def _foreach(x, s, k):
    scale = k * 2

    def step(row, states):
        mixed = mx.sym.FullyConnected(row + states[0], num_hidden=3, name="fc")
        return [mx.sym.broadcast_mul(mixed, scale), row], [mx.sym.tanh(mixed), states[1]]

    outputs, states = mx.sym.contrib.foreach(step, x, [s, s + 1])
    return outputs + states


def _while_loop(x, s, k):
    def step(count, state):
        return state * state, [count + 1, mx.sym.sin(state + x.sum(axis=0))]

    output, states = mx.sym.contrib.while_loop(
        lambda count, _: count < 5, step, [k, s], max_iterations=2
    )
    return [output, *states]


def _cond(x, s, k):
    # Both branches use the same inputs, since the oracle leaves the gradients of others unwritten.
    return [
        mx.sym.contrib.cond(test, lambda: x.sum(axis=0) * s, lambda: x.max(axis=0) - s)
        for test in (k > 0, k <= 0)
    ]


GRAPHS = {"foreach": _foreach, "while_loop": _while_loop, "cond": _cond}


def saved(kind):
    with mx.name.NameManager():
        return mx.sym.Group(GRAPHS[kind](*map(mx.sym.var, SHAPES))).tojson()


def results(text):
    graph = mx.sym.load_json(text)
    shapes = {**SHAPES, "fc_weight": (3, 3), "fc_bias": (3,)}
    random = np.random.RandomState(0)
    shapes = {name: shapes[name] for name in sorted(graph.list_inputs())}
    inputs = {name: mx.nd.array(random.uniform(-1, 1, shape)) for name, shape in shapes.items()}
    gradients = {name: mx.nd.zeros(shape) for name, shape in shapes.items()}
    executor = graph.bind(mx.cpu(), inputs, gradients)
    outputs = executor.forward(is_train=True)
    executor.backward([mx.nd.array(random.uniform(-1, 1, each.shape)) for each in outputs])
    return {key: each.asnumpy() for key, each in {**dict(enumerate(outputs)), **gradients}.items()}
