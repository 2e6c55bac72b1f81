"""Small ONNX models that ask for a great deal, or that are malformed. Most came from the fuzzer."""

import numpy as np
import pytest

import mxnet as mx
from capped import run_capped

from .runtimes import imported
from .test_import import check, model_of

HUGE = 2**40
IMAGE = "(float[1, 1, 4, 4] x) => (float y)"
VECTOR = "(float[2] x) => (float y)"


def constants(**values):
    return {name: np.asarray(value) for name, value in values.items()}


def doubling(step, first, count=40):
    nodes = [f"v{i + 1} = {step.format(f'v{i}')}" for i in range(count)]
    return f"{VECTOR} {{ v0 = {first} {' '.join(nodes)} y = Cast <to = 1> (v{count}) }}"


def functions(count, body):
    header = '<domain: "own", opset_import: ["" : 17, "own" : 1]>'
    bodies = ["q = Relu(p)", *(body.format(f"own.F{i}") for i in range(count - 1))]
    return " ".join(f"{header} F{i}(p) => (q) {{ {each} }}" for i, each in enumerate(bodies))


def calling(count, body):
    return model_of(f"{VECTOR} {{ y = own.F{count - 1}(x) }}", functions=functions(count, body))


def large_constants_are_left_to_the_run():
    for nodes, weights in [
        ("a = ConstantOfShape(n) y = Exp(a)", constants(n=[HUGE])),
        ("a = Range(zero, n, one) y = Cast <to = 1> (a)", constants(zero=0, n=HUGE, one=1)),
        ("a = Tile(c, n) y = Cast <to = 1> (a)", constants(c=[1, 2], n=[HUGE])),
        ("a = Pad(c, n) y = Cast <to = 1> (a)", constants(c=[1, 2], n=[0, HUGE])),
        ("a = Shape(x) b = Expand(a, n) y = Cast <to = 1> (b)", constants(n=[HUGE])),
        ("y = OneHot(i, n, x)", constants(i=1, n=HUGE)),
    ]:
        symbol, arrays, _ = mx.onnx.import_model(model_of(f"{VECTOR} {{ {nodes} }}", **weights))
        assert np.prod(symbol.infer_shape()[1][0]) >= HUGE, nodes
        assert sum(each.size for each in arrays.values()) < 100
    joined = model_of(doubling("Concat <axis = 0> ({0}, {0})", "Identity(c)"), c=np.int8([1, 2]))
    assert mx.onnx.import_model(joined)[0].infer_shape()[1] == [(2 * HUGE,)]


def what_is_past_a_limit_is_refused():
    window = "kernel_shape = [9999, 9999], dilations = [2, 2], pads = [9999, 9999, 9999, 9999]"
    sizes = doubling("Mul({0}, {0})", "Shape(x)").replace("[2] x", "[N] x")
    assert mx.onnx.import_model(calling(32, "q = {0}(p)"))[0].infer_shape()[1] == [(2,)]
    for model, message in [
        (calling(33, "q = {0}(p)"), "nested over 32 deep"),
        (calling(30, "r = {0}(p) q = {0}(r)"), "over the limit of 4194304"),
        (model_of(sizes), "longer than the limit of 16384"),
        (model_of(f"{IMAGE} {{ y = MaxPool <{window}> (x) }}"), "taps, over the limit of 1024"),
        (model_of(f"{IMAGE} {{ y = LRN <size = {HUGE}> (x) }}"), "taps, over the limit of 1024"),
        (
            model_of(f'{IMAGE} {{ y = Resize(x, "", "", n) }}', n=np.array([1, 1, HUGE, 3])),
            "its weights would take .* over the limit",
        ),
    ]:
        with pytest.raises(mx.MXNetError, match=message):
            mx.onnx.import_model(model)


def all_under_a_cap():
    large_constants_are_left_to_the_run()
    what_is_past_a_limit_is_refused()


def test_under_a_cap():
    run_capped(all_under_a_cap)


def test_constants_that_are_left_to_the_run_have_the_same_values(monkeypatch):
    text = """(float[2] x) => (float[2, 5000] y) {
        r = Range(start, end, step)
        ones = ConstantOfShape <value = float[1] {1}> (n)
        i = Cast <to = 7> (r)
        is_low = Less(r, cut)
        chosen = Where(is_low, r, ones)
        both = Concat <axis = 0> (chosen, r)
        taken = Gather(both, i)
        column = Unsqueeze(x, axes)
        y = Mul(column, taken) }"""
    numbers = {"start": 3, "end": 7503, "step": 1.5, "cut": 99}
    weights = {name: np.float32(value) for name, value in numbers.items()}
    model = model_of(text, **weights, **constants(n=[5000], axes=[1]))
    folded = len(imported(model)[0].get_internals())
    monkeypatch.setattr("mxnet.onnx._import.tensors._ROOM", 0)
    assert len(check(model, {"x": np.float32([1, -2])}).get_internals()) > folded


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ('y = Sum(x, "")', "input data_0 is left out"),
        ('y = own.F0("")', "input X is left out"),
        ("y = Relu(x, x)", "it has 2 inputs, but takes 1"),
        ("z, y = Relu(x)", "nothing computes its output 'y'"),
        ("y = Reshape(x, x)", "shape must hold integers, not float32"),
        ("y = Reshape(x, code)", r"no array can have the shape \(-2,\)"),
        ("y = Expand(x, wide)", "no array can have the shape"),
        ("y = Unsqueeze(x, axes)", "at most 32 axes"),
        ("y = ConstantOfShape(axes)", "at most 32 axes"),
        ("y = Softmax <axis = 0.5> (x)", "axis must be INT, not FLOAT"),
        ('y = MaxPool <kernel_shape = [1, 1], auto_pad = "same"> (x)', "'same' is none of"),
        ("y = MaxPool <kernel_shape = [1, 1], strides = [0, 1]> (x)", "must be positive"),
        ('y = ScatterND <reduction = "exp"> (x, code, x)', "'exp' is none of"),
        ("a = Tile(code, many) y = Slice(x, a, a)", "starts for 4 axes"),
    ],
)
def test_a_malformed_node_is_named(nodes, message):
    weights = constants(code=[-2], wide=[2**62, 2**62, 1, 1], axes=range(40), many=[HUGE])
    model = model_of(f"{IMAGE} {{ {nodes} }}", functions=functions(1, ""), **weights)
    with pytest.raises(mx.MXNetError, match=message):
        mx.onnx.import_model(model)


@pytest.mark.parametrize("axis", [3, -4, 8])
@pytest.mark.parametrize(
    "node",
    [
        "ArgMax <axis = {}> (x)",
        "Compress <axis = {}> (x, flags)",
        "Concat <axis = {}> (x, x)",
        "CumSum(x, axis)",
        "DequantizeLinear <axis = {}> (bytes, scales)",
        "Flatten <axis = {}> (x)",
        "Gather <axis = {}> (x, zeros)",
        "GatherElements <axis = {}> (x, zeros)",
        "Hardmax <axis = {}> (x)",
        "LayerNormalization <axis = {}> (x, scales)",
        "LogSoftmax <axis = {}> (x)",
        "LpNormalization <axis = {}> (x)",
        "OneHot <axis = {}> (zeros, one, scales)",
        "Pad(x, pads, , axes)",
        "ReduceMean(x, axes)",
        "ReduceSum(x, axes)",
        "Resize <axes = [{}]> (x, , , ones)",
        "ScatterElements <axis = {}> (x, zeros, x)",
        "Slice(x, ones, ones, axes)",
        "Softmax <axis = {}> (x)",
        "Split <axis = {}, num_outputs = 1> (x)",
        "Squeeze(x, axes)",
        "Unsqueeze(x, axes)",
    ],
)
def test_an_axis_out_of_range_is_refused(node, axis):
    weights = constants(
        axis=axis,
        axes=[axis],
        one=1,
        ones=[1],
        pads=[1, 1],
        zeros=[[0, 0]],
        flags=[True],
        bytes=np.int8([[1, 2]]),
        scales=np.float32([1, 2]),
    )
    model = model_of(f"(float[1, 2] x) => (float y) {{ y = {node.format(axis)} }}", 18, **weights)
    with pytest.raises(mx.MXNetError, match=f"axis {axis} is out of range"):
        mx.onnx.import_model(model)


@pytest.mark.parametrize("lengths", [[1, 1], [3, 3]])
def test_the_parts_of_a_split_must_fill_the_axis(lengths):
    model = model_of("(float[4] x) => (float y) { y, z = Split(x, n) }", **constants(n=lengths))
    with pytest.raises(mx.MXNetError, match="of 4 positions"):
        mx.onnx.import_model(model)
