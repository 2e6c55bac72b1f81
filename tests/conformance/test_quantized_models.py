"""Each side runs the quantized models of the other."""

import numpy as np
import pytest
from probes import quantized_models

# Both sides round data and weights to 7 or 8 bits in each layer, and not always alike.
ROUNDING = 0.06


def distance(got, wanted):
    return np.linalg.norm(got - wanted) / np.linalg.norm(wanted)


@pytest.mark.parametrize("model", ["convolutional", "attention"])
@pytest.mark.parametrize(
    "options",
    [
        {"calib_mode": "naive"},
        {"calib_mode": "naive", "quantize_granularity": "channel-wise", "quantize_mode": "full"},
        {"calib_mode": "none"},
    ],
    ids=str,
)
def test_files(oracle, model, options, tmp_path):
    ours, theirs = str(tmp_path / "ours"), str(tmp_path / "theirs")
    wanted = oracle.call(quantized_models.save_quantized, model, theirs, options)
    quantized_models.save_quantized(model, ours, options)
    for prefix in (ours, theirs):
        assert distance(quantized_models.run_saved(model, prefix), wanted) < ROUNDING
    # Without VNNI its sums saturate, so the oracle is measured against its run of its own file.
    # Without calibration, it fails on that file or gives results that are far off.
    if options["calib_mode"] != "none":
        results = [oracle.call(quantized_models.run_saved, model, each) for each in (ours, theirs)]
        assert distance(*results) < ROUNDING


def test_published_mobilenet(both, shared_files):
    path = str(shared_files / "symbols" / "mobilenet1.0_int8-symbol.json")
    # It has four times the layers of the others, and their errors add at random.
    assert distance(*both(quantized_models.run_with_drawn_weights, path)) < 2 * ROUNDING


def test_the_published_mobilenets_values_have_the_same_names(both, shared_files):
    path = str(shared_files / "symbols" / "mobilenet1.0_int8-symbol.json")
    ours, theirs = both(quantized_models.names_of_values, path)
    assert ours == theirs
