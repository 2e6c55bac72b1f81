"""Runs a saved symbol forward and backward on given values."""

import json

import numpy as np

import mxnet as mx
from mxnet import nd

SETTINGS_KEYS = ("attrs", "attr", "param")


def load_graph(path, dtype="float32", frozen=(), stop_at_nms=False):
    """The symbol without dropout and with `dtype` wherever it names float32, and its PReLU slopes.

    The BatchNorm nodes named in `frozen` use their stored statistics.
    """
    with open(path) as file:
        graph = json.load(file)
    slopes = []
    for node in graph["nodes"]:
        for settings in (node[key] for key in SETTINGS_KEYS if key in node):
            if node["op"] in ("Dropout", "RNN"):
                settings["p"] = "0"
            if node["name"] in frozen:
                settings["use_global_stats"] = "True"
            if settings.get("dtype") == "float32" or node["op"] == "Embedding":
                settings["dtype"] = dtype
            if dtype != "float32":
                settings.pop("__dtype__", None)
            if settings.get("act_type") == "prelu":
                slopes.append(graph["nodes"][node["inputs"][1][0]]["name"])
            if (
                node["op"] == "SoftmaxActivation" and dtype == "float64"
            ):  # MXNet has no such kernel.
                assert settings.pop("mode") == "channel"
                node["op"], settings["axis"] = "softmax", "1"
    candidates = [n["inputs"][0] for n in graph["nodes"] if n["op"] == "_contrib_box_nms"]
    if stop_at_nms and candidates:
        graph["heads"] = candidates
    return mx.sym.load_json(json.dumps(graph)), slopes


def run(path, values_file, integers, dtype, changes):
    """Outputs in prediction and in training, gradients, and the statistics that training leaves."""
    graph, slopes = load_graph(path, dtype, **changes)
    with np.load(values_file) as values:
        arguments, states = (
            {name: nd.array(values[name], dtype=dtype) for name in names}
            for names in (graph.list_arguments(), graph.list_auxiliary_states())
        )
    gradients = {name: nd.zeros_like(x) for name, x in arguments.items() if name not in integers}
    executor = graph.bind(mx.cpu(), arguments, gradients, aux_states=states)

    def outputs(is_train):
        results = executor.forward(is_train=is_train)
        return {f"output {i}": result.asnumpy() for i, result in enumerate(results)}

    predicted, trained = outputs(False), outputs(True)
    random = np.random.RandomState(1)
    heads = [nd.array(random.randn(*y.shape), dtype=dtype) for y in trained.values()]
    executor.backward(heads)
    if not hasattr(mx, "__sennit_version__"):
        # MXNet's executor gives a slope's gradient times the slope; its eager call is right. In
        # float32 some layers escape that, but no gradient of that run serves as a reference.
        for name in slopes:
            gradients[name] /= arguments[name]
    return {
        "prediction": predicted,
        "training": trained,
        "gradients": {name: gradient.asnumpy() for name, gradient in gradients.items()},
        "statistics": {name: state.asnumpy() for name, state in states.items()},
    }
