"""Each optimizer takes the oracle's steps, and each side resumes from the other's states."""

import pytest
from probes import optimizers

from helpers import assert_close

OWN_SETTINGS = [
    *((name, {}) for name in "sgd ccsgd nag adam adamax nadam adagrad adadelta ftml test".split()),
    *((name, {}) for name in "rmsprop ftrl signum lars lamb lbsgd dcasgd".split()),
    *((name, {"momentum": 0.5}) for name in ("sgd", "lars")),
    ("nag", {"momentum": 0.5, "wd": 0}),  # The oracle's velocity decays the new weight.
    ("lars", {"momentum": 0.5, "momentum_correction": False, "eta": 0.5, "eps": 0.125}),
    ("lamb", {"lower_bound": 1, "upper_bound": 1.5, "bias_correction": False}),
    ("lbsgd", {"momentum": 0.5, "batch_scale": 2, "updates_per_epoch": 2, "begin_epoch": 1}),
    ("lbsgd", {"warmup_strategy": "lars"}),
    ("lbsgd", {"warmup_strategy": "sqrt", "batch_scale": 3}),
    ("rmsprop", {"centered": True, "clip_weights": 0.75}),
    ("signum", {"momentum": 0}),
    ("signum", {"wd_lh": 0.125}),
    ("groupadagrad", {"wd": 0}),
]
COMMON = {"wd": 0.125, "rescale_grad": 0.5, "clip_gradient": 0.375}


def assert_agree(ours, theirs, dtype):
    assert [each.dtype for each in ours] == [each.dtype for each in theirs]
    for here, there in zip(ours, theirs, strict=True):
        # The oracle takes 1 - 0.999 in float32, which is off by 1.3e-5.
        assert_close(here, there, 1e-3 if dtype == "float16" else 5e-5)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize(("name", "own"), OWN_SETTINGS, ids=str)
def test_steps_and_saved_states(both, name, own, dtype):
    settings = {**COMMON, **own, "multi_precision": dtype == "float16"}
    ours, theirs = both(optimizers.train, name, settings, dtype)
    assert_agree(ours[0], theirs[0], dtype)
    for saved in (ours[1], theirs[1]):
        assert_agree(*both(optimizers.resume, name, saved, dtype), dtype)
