"""`gluon.rnn` and `gluon.contrib.rnn` have the oracle's names, results and files."""

import pytest
from probes import gluon_rnn

from helpers import assert_close

TOLERANCE = 2e-5  # Of the largest value: float32 sums in another order, through three steps.


def assert_all_close(ours, theirs):
    for actual, wanted in zip(ours, theirs, strict=True):
        assert_close(actual, wanted, TOLERANCE)


@pytest.mark.parametrize("kind", gluon_rnn.CELLS)
def test_cell_names(both, kind):
    ours, theirs = both(gluon_rnn.cell_names, kind)
    assert ours == theirs


@pytest.mark.parametrize("kind", gluon_rnn.CELLS)
def test_cell_results(both, kind):
    # On arrays, the oracle's bidirectional cell takes lengths only in TNC.
    for layout, padded in ("NTC", False), ("TNC", True):
        for merge in (None, False, True):
            assert_all_close(*both(gluon_rnn.cell_results, kind, layout, merge, padded))


@pytest.mark.parametrize("kind", gluon_rnn.LAYERS)
def test_layer_names(both, kind):
    ours, theirs = both(gluon_rnn.layer_names, kind)
    assert ours == theirs


@pytest.mark.parametrize("hybridize", [False, True])
@pytest.mark.parametrize("kind", gluon_rnn.LAYERS)
def test_layer_results(both, kind, hybridize):
    assert_all_close(*both(gluon_rnn.layer_results, kind, hybridize))


@pytest.mark.parametrize("kind", gluon_rnn.LAYERS)
def test_each_side_loads_the_files_of_the_other(oracle, kind, tmp_path):
    path = str(tmp_path / "layer")
    wanted = oracle.call(gluon_rnn.save_layer, kind, path)
    assert_all_close(gluon_rnn.load_layer(kind, path), [wanted] * 2)
    wanted = gluon_rnn.save_layer(kind, path)
    assert_all_close(oracle.call(gluon_rnn.load_layer, kind, path), [wanted] * 2)
