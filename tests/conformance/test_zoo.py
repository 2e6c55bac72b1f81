"""Every network of the model zoo has the oracle's names, and gives its outputs."""

import gc
import shutil

import numpy as np
import pytest
from probes import zoo

from helpers import assert_close
from mxnet.gluon.model_zoo import vision

# Of the largest value: float32 sums of about 1,000 terms in another order, through 200 layers, are
# off by about sqrt(200,000) roundings, or 3e-5.
TOLERANCE = 1e-4
MXNETS = [name for name in vision._MODELS if not name.endswith("v1b")]


def test_the_same_models_and_checksums(both):
    ours, theirs = both(zoo.checksums)
    assert sorted(theirs) == sorted(MXNETS)
    assert theirs.items() <= ours.items()


def test_the_same_constructors(both):
    ours, theirs = both(zoo.signatures)
    assert ours == theirs


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        *((name, {}) for name in MXNETS),
        ("densenet121", {"dropout": 0.2, "bn_size": 2, "classes": 3, "prefix": "dense_"}),
        ("mobilenetv2_0.5", {"classes": 3, "prefix": ""}),
        ("resnet18_v2", {"thumbnail": True}),
        ("vgg11", {"batch_norm": True}),
    ],
    ids=str,
)
def test_names_text_and_graph(both, name, settings):
    ours, theirs = both(zoo.describe, name, settings)
    for aspect in theirs:
        assert ours[aspect] == theirs[aspect], aspect


@pytest.fixture
def prefix(tmp_path):
    yield str(tmp_path / "model")
    shutil.rmtree(tmp_path)  # Together, the files take gigabytes, and so do the networks.
    gc.collect()


@pytest.mark.parametrize("name", MXNETS)
def test_outputs_from_the_oracles_weights(oracle, name, prefix):
    wanted, for_another_image = oracle.call(zoo.save, name, prefix)
    # Otherwise a fault in the first layers could hide within the tolerance.
    assert np.abs(wanted - for_another_image).max() > 10 * TOLERANCE * np.abs(wanted).max()
    for output in zoo.run_every_way(name, prefix).values():
        assert_close(output, wanted, TOLERANCE)


@pytest.mark.parametrize("name", [name for name in vision._MODELS if name not in MXNETS])
def test_the_oracle_runs_the_export_of_a_network_that_it_lacks(oracle, name, prefix):
    zoo.save(name, prefix)
    wanted = oracle.call(zoo.run_export, name, prefix)
    for output in zoo.run_every_way(name, prefix).values():
        assert_close(output, wanted, TOLERANCE)
