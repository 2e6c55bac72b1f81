"""Whole networks: the same names, files, outputs and training on both sides."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from probes import models

from helpers import assert_close, search_path

EXAMPLE = Path(__file__).parents[2] / "examples" / "fashion_mnist.py"
# Of the largest value: float32 sums in another order, through up to fifty layers.
TOLERANCE = 1e-4
each_network = pytest.mark.parametrize("name", models.NETWORKS)


def test_a_published_export(both, shared_files):
    prefix = shared_files / "cifar_resnet20_v1" / "cifar_resnet20_v1"
    assert_close(*both(models.run_export, str(prefix), (5, 3, 32, 32)), TOLERANCE)


@each_network
def test_names_text_and_graph(both, name):
    ours, theirs = both(models.describe, name)
    for aspect in theirs:
        assert ours[aspect] == theirs[aspect], aspect


@each_network
def test_each_side_loads_the_files_of_the_other(oracle, name, tmp_path):
    ours, theirs = str(tmp_path / "sennit"), str(tmp_path / "oracle")
    wanted = oracle.call(models.save, name, theirs)
    assert_close(models.save(name, ours), wanted, TOLERANCE)
    shape = models.NETWORKS[name][1]
    assert_close(models.run_export(theirs, shape), wanted, TOLERANCE)
    assert_close(models.run_saved_parameters(name, theirs), wanted, TOLERANCE)
    assert_close(oracle.call(models.run_export, ours, shape), wanted, TOLERANCE)
    assert_close(oracle.call(models.run_saved_parameters, name, ours), wanted, TOLERANCE)


@pytest.mark.parametrize("hybridize", [False, True])
@pytest.mark.parametrize(
    ("optimizer", "settings"),
    [
        ("sgd", {"learning_rate": 0.5}),
        ("sgd", {"learning_rate": 0.2, "momentum": 0.9, "wd": 0.01, "clip_gradient": 0.05}),
        # A large epsilon keeps rounding in the smallest gradients from deciding their step.
        ("adam", {"learning_rate": 0.02, "wd": 0.01, "rescale_grad": 2, "epsilon": 1e-4}),
    ],
)
def test_training(both, optimizer, settings, hybridize):
    ours, theirs = both(models.train, optimizer, settings, hybridize)
    assert list(ours) == list(theirs)
    for name in theirs:
        assert_close(ours[name], theirs[name], TOLERANCE)


@pytest.mark.parametrize(
    "warmup", [{}, {"warmup_steps": 4}, {"warmup_steps": 7, "warmup_mode": "constant"}]
)
@pytest.mark.parametrize(
    ("scheduler", "settings"),
    [
        ("FactorScheduler", {"step": 3, "factor": 0.5, "stop_factor_lr": 1e-4}),
        ("MultiFactorScheduler", {"step": [2, 9, 10], "factor": 0.1}),
        ("PolyScheduler", {"max_update": 20, "pwr": 3, "final_lr": 1e-3}),
        ("CosineScheduler", {"max_update": 20, "base_lr": 0.5, "warmup_begin_lr": 0.1}),
    ],
)
def test_schedules(both, scheduler, settings, warmup):
    ours, theirs = both(models.rates, scheduler, {**settings, **warmup})
    assert ours == pytest.approx(theirs, rel=1e-12)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("name", "settings", "label_shape"),
    [
        ("L2Loss", {}, (3, 8)),
        ("L1Loss", {"weight": 3, "batch_axis": 1}, (3, 4, 2)),
        ("SoftmaxCELoss", {}, (3, 4)),
        ("SoftmaxCELoss", {"axis": 1, "from_logits": True}, (3, 2)),
        ("SoftmaxCELoss", {"sparse_label": False, "weight": 0.5}, (3, 4, 2)),
    ],
)
def test_losses(both, name, settings, label_shape, weighted):
    assert_close(*both(models.loss, name, settings, label_shape, weighted))


@pytest.mark.parametrize("side", ["sennit", "oracle"])
def test_the_example_runs_unchanged(oracle, both, side, tmp_path):
    python, environment = oracle.python, oracle.environment
    if side == "sennit":
        python, environment = sys.executable, {**os.environ, "PYTHONPATH": search_path()}
    prefix = str(tmp_path / "lenet")
    command = [python, EXAMPLE, "--epochs", "1", "--prefix", prefix]
    run = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=900)
    assert run.returncode == 0, run.stderr
    # Three standard deviations under the mean accuracy after one epoch.
    assert float(re.search(r"Test accuracy: ([\d.]+)%", run.stdout)[1]) >= 83
    assert_close(*both(models.run_export, prefix, (8, 1, 28, 28)), TOLERANCE)
