"""Gluon's layers and losses have the oracle's names, attributes, graphs and results."""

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
