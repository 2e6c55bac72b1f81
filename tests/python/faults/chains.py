"""Long graphs and tapes, taken through every interface on a small stack.

As a program (`make depth`) it compares the times for two lengths.
"""

import argparse
import copy
import gc
import pickle
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import mxnet as mx
from faults.predictor import predict
from helpers import assert_equal, leaf
from mxnet import autograd, gluon, nd, sym

STACK_BYTES = 256 << 10
DATA = np.array([[1, 2], [3, 4]], np.float32)
WEIGHTS = {"weight": np.eye(2), "bias": np.zeros(2), "term": np.zeros((2, 2))}
ONES, ZEROS = np.ones((2, 2)), np.zeros((2, 2))


def dense(x, weight):
    return sym.FullyConnected(x, weight, num_hidden=2, no_bias=True)


def chain(link, length):
    x = sym.var("data")
    for number in range(length):
        x = link(x, number)
    return x


def with_shared_weight(length):
    weight = sym.var("weight")
    return chain(lambda x, _: dense(x, weight), length)


def with_stopped_gradients(length):
    weight = sym.var("weight")
    return chain(lambda x, _: dense(sym.BlockGrad(x), weight), length // 2)


def with_changing_weight(length):
    weights = [sym.var("weight", shape=(2, 2))]
    for _ in range(length // 2):
        weights.append(sym.relu(weights[-1]))
    return chain(lambda x, number: dense(x, weights[number]), length // 2)


def unrolled(length):
    """Its steps read rows of one array, and are stacked into one."""
    steps = length // 4
    rows = sym.split(sym.tile(sym.var("data"), (steps, 1)), steps, axis=0)
    states = [sym.relu(rows[0])]
    for number in range(1, steps):
        states.append(sym.relu(rows[number] + states[-1] * 0))
    return sym.stack(*states).slice_axis(axis=0, begin=-1, end=None).reshape((2, 2))


# Each graph passes its data on unchanged. With it is the gradient of the sum of its result.
GRAPHS = {
    "fusable": (lambda length: chain(lambda x, _: sym.relu(x), length), ONES),
    "fusable, own parameters": (
        lambda length: chain(lambda x, i: x + sym.var(f"n{i}_term"), length),
        ONES,
    ),
    "products, one weight": (with_shared_weight, ONES),
    "products, own parameters": (
        lambda length: chain(lambda x, i: sym.FullyConnected(x, num_hidden=2), length),
        ONES,
    ),
    "stopped gradients": (with_stopped_gradients, ZEROS),
    "changing weight": (with_changing_weight, ONES),
    "unrolled": (unrolled, ONES),
}


def use_graph(kind, length):
    """Yields the name of each stage at its end."""
    make, gradient = GRAPHS[kind]
    graph = make(length)
    yield "compose"
    assert graph.infer_shape(data=DATA.shape)[1] == [DATA.shape]
    assert graph.infer_type(data="float32")[1] == [np.float32]
    yield "infer"
    graph = pickle.loads(pickle.dumps(copy.deepcopy(sym.load_json(graph.tojson()))))
    assert len(graph.get_internals()) > length // 2
    yield "copy"
    values = {role: nd.array(value) for role, value in WEIGHTS.items()}
    weights = {name: values[name.split("_")[-1]] for name in graph.list_inputs() if name != "data"}
    executor = graph.simple_bind(mx.cpu(), data=DATA.shape)
    executor.copy_params_from(weights)
    assert_equal(executor.forward(is_train=True, data=DATA)[0], DATA)
    executor.backward()
    assert_equal(executor.grad_dict["data"], gradient)
    del executor
    yield "executor"
    block = gluon.SymbolBlock(graph, sym.var("data"))
    block.collect_params().load_dict(weights)
    x = leaf(DATA)
    with autograd.record():
        y = block(x)
    y.backward()
    assert_equal(y, DATA)
    assert_equal(x.grad, gradient)
    del block, y
    yield "hybridized"
    assert_equal(predict(graph, weights, DATA), DATA)
    yield "predictor"
    del graph
    gc.collect()
    yield "free"


class Same(autograd.Function):
    def forward(self, x):
        self.save_for_backward(x)
        return x + 0

    def backward(self, gradient):
        return gradient


def repeated(step):
    def run(x, length):
        for _ in range(length):
            x = step(x)
        return x

    return run


def loop(x, length):
    rows = nd.tile(x.expand_dims(0), (length // 2, 1, 1))
    return nd.contrib.foreach(lambda row, _: ([], nd.relu(row)), rows, x)[1]


TAPES = {
    "tape of operators": repeated(nd.relu),
    "tape of views and copies": repeated(lambda x: x.reshape(2, 2).copy()),
    "tape of Functions": repeated(lambda x: Same()(x)),
    "tape of a loop": loop,
}


def use_tape(kind, length):
    x = leaf(DATA)
    with autograd.record():
        y = TAPES[kind](x, length)
    assert_equal(y, DATA)
    yield "record"
    y.backward(retain_graph=True)
    assert_equal(x.grad, ONES)
    yield "backward"
    del y
    gc.collect()
    yield "free"


def exercise(kind, length):
    """The processor seconds of each stage."""

    def run():
        seconds, start = {}, time.process_time()
        for stage in (use_graph if kind in GRAPHS else use_tape)(kind, length):
            seconds[stage] = time.process_time() - start
            start += seconds[stage]
        return seconds

    threading.stack_size(STACK_BYTES)
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(run).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=[*GRAPHS, *TAPES])
    parser.add_argument("--length", type=int, default=100_000)
    options = parser.parse_args()
    for kind in options.kinds:
        exercise(kind, 100)
        short, long = (exercise(kind, options.length // part) for part in (10, 1))
        stages = ", ".join(f"{stage} {long[stage]:.1f}" for stage in long)
        short, long = sum(short.values()), sum(long.values())
        print(f"{kind}: {short:.2f} s, and {long:.1f} s for ten times as many ({stages})")
        # Linear work takes somewhat more than ten times as long, once it has outgrown the caches.
        if long > 30 * short:
            sys.exit("that is not linear")


if __name__ == "__main__":
    main()
