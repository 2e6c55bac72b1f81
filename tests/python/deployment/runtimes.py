"""Runs one model in Sennit, in ONNX Runtime, and in Sennit again after a round trip."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
import pytest

import mxnet as mx
from helpers import array, assert_close

onnxruntime = pytest.importorskip("onnxruntime")  # It comes late to each new Python.

# Of the largest value: sums of about 1,000 terms in another order, through 200 layers, are off by
# about sqrt(200,000) roundings, or 3e-5.
TOLERANCE = 1e-4


def export(graph, params, feed, dynamic=None):
    """The checked model. `dynamic` is True, or has the dynamic shapes."""
    with tempfile.TemporaryDirectory() as folder:
        path = mx.onnx.export_model(
            graph,
            params,
            {name: values.shape for name, values in feed.items()},
            {name: values.dtype for name, values in feed.items()},
            Path(folder, "model.onnx"),
            dynamic=bool(dynamic),
            dynamic_input_shapes=None if dynamic is True else dynamic,
        )
        model = onnx.load(path)
    onnx.checker.check_model(model, full_check=True)
    return model


def session_of(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def in_sennit(graph, params, feed):
    """Variables that are in neither dict, such as labels, are 0."""
    arrays = {**params, **{name: array(values) for name, values in feed.items()}}
    names = graph.list_inputs()
    if set(names) - arrays.keys():
        shapes, _ = graph.handle.infer_shapes({name: x.shape for name, x in arrays.items()})
        for name, (shape, is_known) in zip(names, shapes, strict=True):
            if name not in arrays:  # A label that is flattened has no one shape.
                arrays[name] = mx.nd.zeros(shape if is_known else feed["data"].shape)
    outputs = mx.nd.CachedOp(graph)(*(arrays[name] for name in names))
    return [each.asnumpy() for each in (outputs if isinstance(outputs, list) else [outputs])]


def imported(model):
    graph, arguments, states = mx.onnx.import_model(model)
    return graph, arguments | states


def assert_all_close(actual, wanted, tolerance=TOLERANCE):
    for got, expected in zip(actual, wanted, strict=True):
        assert got.dtype == expected.dtype
        assert_close(np.atleast_1d(got), np.atleast_1d(expected), tolerance)


def check(graph, params, feeds, dynamic=None, round_trip=True):
    """Exports for the first of the feeds, and compares the results of all. Returns the model."""
    model = export(graph, params, feeds[0], dynamic)
    session, again = session_of(model), round_trip and imported(model)
    for feed in feeds:
        wanted = in_sennit(graph, params, feed)
        assert_all_close(session.run(None, feed), wanted)
        if again:
            assert_all_close(in_sennit(*again, feed), wanted)
    return model


def random_params(graph, **shapes):
    """Values under which activations keep their scale, for the variables but inputs and labels."""
    arguments, _, states = graph.infer_shape(**shapes)
    names = graph.list_arguments() + graph.list_auxiliary_states()
    random, params = np.random.default_rng(0), {}
    for name, shape in zip(names, arguments + states, strict=True):
        if name in shapes or name.endswith("label"):
            continue
        values = random.random(shape, np.float32) - 0.5
        if name.endswith(("gamma", "var")):
            values = 0.5 * values + (0.8 if name.endswith("gamma") else 1)
        else:
            values *= 3.5 / np.sqrt(np.prod(shape[1:]) if len(shape) > 1 else 100)
        params[name] = mx.nd.array(values)
    return params


def operators_in(model):
    return [node.op_type for node in model.graph.node]
