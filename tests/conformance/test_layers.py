"""Gluon's layers, losses and tools have the oracle's names, attributes, graphs and results."""

import importlib
import operator

import pytest
from probes import layers

from helpers import assert_close

TOLERANCE = 2e-5  # Of the largest value: float32 sums in another order.
each_layer = pytest.mark.parametrize("name", layers.LAYERS)


@each_layer
def test_names_text_and_graph(both, name):
    ours, theirs = both(layers.describe, name)
    for aspect in theirs:
        assert ours[aspect] == theirs[aspect], aspect


@each_layer
@pytest.mark.parametrize("hybridize", [False, True])
def test_values_and_gradients(both, name, hybridize):
    ours, theirs = both(layers.results, name, hybridize)
    assert ours.keys() == theirs.keys()
    if name == "selu":  # The oracle's slope below 0 is wrong.
        del theirs["input"]
    for key in theirs:
        assert_close(ours[key], theirs[key], TOLERANCE)


@pytest.mark.parametrize("name", layers.LOSSES)
def test_losses(oracle, name):
    text, value, gradient = oracle.call(layers.loss, name)
    for hybridize in (False, True):
        ours = layers.loss(name, hybridize)
        assert ours[0] == text
        assert_close(ours[1], value, TOLERANCE)
        assert_close(ours[2], gradient, TOLERANCE)


def test_summary(both):
    ours, theirs = both(layers.summary)
    assert ours == theirs


def test_each_side_loads_the_whole_model_of_the_other(oracle, tmp_path):
    ours, theirs = str(tmp_path / "sennit"), str(tmp_path / "oracle")
    wanted = oracle.call(layers.save_whole, theirs)
    assert_close(layers.run_whole(theirs), wanted, TOLERANCE)
    wanted = layers.save_whole(ours)
    assert_close(oracle.call(layers.run_whole, ours), wanted, TOLERANCE)


@pytest.mark.parametrize("devices", [1, 2])
def test_the_estimator_trains_and_resumes(oracle, tmp_path, devices):
    scores, weight, files = layers.fit(str(tmp_path / "sennit"), devices)
    theirs = oracle.call(layers.fit, str(tmp_path / "oracle"), devices)
    assert scores == pytest.approx(theirs[0], rel=TOLERANCE)
    assert_close(weight, theirs[1], TOLERANCE)
    assert files == theirs[2]


@pytest.mark.parametrize(
    "module",
    [
        "block",
        "parameter",
        "trainer",
        "utils",
        "loss",
        "nn",
        "contrib.nn",
        "contrib.cnn",
        "contrib.estimator",
    ],
)
def test_no_public_name_is_missing(oracle, module):
    path = f"mxnet.gluon.{module}"
    missing = []
    for name in oracle.call(layers.public_names, path):
        try:
            operator.attrgetter(name)(importlib.import_module(path))
        except AttributeError:
            missing.append(name)
    assert missing == []
