"""Modules: the same batches, the same training, and each other's checkpoints."""

import pytest
from probes import modules

from helpers import assert_close

# Of the largest value: float32 sums in another order, through nine updates.
TOLERANCE = 1e-4
pytestmark = pytest.mark.filterwarnings("ignore:the module keeps its parameters")


def assert_all_close(ours, theirs):
    assert ours.keys() == theirs.keys()
    for name in theirs:
        assert_close(ours[name], theirs[name], TOLERANCE)


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("ending", ["pad", "discard", "roll_over"])
def test_batches(both, ending, shuffle):
    ours, theirs = both(modules.batches, ending, shuffle)
    assert ours == theirs


@pytest.mark.parametrize("devices", [1, 2])
@pytest.mark.parametrize("optimizer", modules.OPTIMIZERS)
def test_each_side_resumes_the_training_of_the_other(oracle, optimizer, devices, tmp_path):
    ours, theirs = ((str(tmp_path / side), optimizer, devices) for side in ("sennit", "oracle"))
    assert_all_close(modules.train(*ours), oracle.call(modules.train, *theirs))
    wanted = oracle.call(modules.resume, *theirs)
    assert_all_close(modules.resume(*theirs), wanted)
    assert_all_close(oracle.call(modules.resume, *ours), wanted)


def test_buckets(oracle, tmp_path):
    ours, theirs = str(tmp_path / "sennit"), str(tmp_path / "oracle")
    wanted = oracle.call(modules.buckets, theirs, False)
    assert_close(modules.buckets(ours, False), wanted, TOLERANCE)
    wanted = oracle.call(modules.buckets, theirs, True)
    assert_close(modules.buckets(theirs, True), wanted, TOLERANCE)
    assert_close(oracle.call(modules.buckets, ours, True), wanted, TOLERANCE)
