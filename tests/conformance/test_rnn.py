"""`mx.rnn` builds the oracle's graphs, node for node, and gets its results."""

import pytest
from probes import rnn

from helpers import assert_close

TOLERANCE = 1e-5  # Of the largest value: float32 sums in another order, through three steps.


@pytest.mark.parametrize("kind", rnn.CELLS)
def test_graphs(both, kind):
    ours, theirs = both(rnn.graphs, kind)
    assert ours == theirs


@pytest.mark.parametrize("kind", rnn.CELLS)
def test_results_and_unpacked_weights(both, kind):
    ours, theirs = both(rnn.results, kind)
    assert ours.keys() == theirs.keys()
    for key in theirs:
        assert_close(ours[key], theirs[key], TOLERANCE)


@pytest.mark.parametrize(("buckets", "layout"), [(None, "NT"), ([5, 1, 3], "TN")])
def test_sentence_batches(both, buckets, layout):
    ours, theirs = both(rnn.sentence_batches, buckets, layout)
    assert ours == theirs
