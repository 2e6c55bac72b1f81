"""The estimator and its handlers."""

import os
import re

import pytest

import mxnet as mx
from helpers import assert_close, sample
from mxnet import gluon, nd
from mxnet.gluon.contrib import estimator


def batches(count=12):
    x = sample(12, 3)
    data = gluon.data.ArrayDataset(nd.array(x), nd.array(x[:, 0] > 0))
    return gluon.data.DataLoader(data, 4, sampler=range(count))


def fitter(**options):
    net = gluon.nn.Dense(2, in_units=3)
    net.initialize(mx.init.Zero())
    trainer = gluon.Trainer(net.collect_params(), "adam", {"learning_rate": 0.2})
    return estimator.Estimator(net, gluon.loss.SoftmaxCELoss(), trainer=trainer, **options)


class Diary(estimator.TrainBegin, estimator.BatchEnd, estimator.EpochEnd, estimator.TrainEnd):
    def train_begin(self, fitter):
        self.events = "("

    def batch_end(self, fitter, batch, pred, label, loss):
        self.events += "b"

    def epoch_end(self, fitter):
        self.events += "E"

    def train_end(self, fitter):
        self.events += ")"


def test_it_learns_validates_and_logs(capsys):
    fit = fitter()
    fit.fit(batches(), batches(), 8, estimator.LoggingHandler(2, fit.train_metrics))
    assert fit.val_metrics[0].get() == ("validation accuracy", 1)
    log = capsys.readouterr().out
    assert re.findall(r"\[Epoch 1\]\[Batch (\d)\]\[Samples (\d+)\]", log) == [
        ("0", "16"),
        ("2", "24"),
    ]
    assert "training softmaxcrossentropyloss: 0." in log


@pytest.mark.parametrize(
    ("length", "limit", "events"),
    [
        ({"epochs": 2}, {}, "(bbbEbbbE)"),
        ({"batches": 4}, {}, "(bbbEbE)"),
        ({"epochs": 2}, {"max_batch": 2}, "(bbE)"),
    ],
)
def test_when_training_ends(length, limit, events):
    diary = Diary()
    fitter().fit(batches(), event_handlers=[diary, estimator.StoppingHandler(**limit)], **length)
    assert diary.events == events


@pytest.mark.parametrize(
    ("unit", "part", "whole", "periods"),
    [("epochs", 1, 3, {}), ("batches", 3, 9, {"epoch_period": None, "batch_period": 3})],
)
def test_a_resumed_training_equals_an_unbroken_one(tmp_path, unit, part, whole, periods):
    def train(folder, length):
        fit = fitter()
        saver = estimator.CheckpointHandler(folder, resume_from_checkpoint=True, **periods)
        fit.fit(batches(), event_handlers=saver, **{unit: length})
        return fit.net.weight.data()

    train(tmp_path / "broken", part)
    (tmp_path / "broken" / "model-epoch7batch70.params").write_bytes(b"")  # Has no states.
    assert_close(train(tmp_path / "broken", whole), train(tmp_path / "whole", whole))
    with pytest.raises(ValueError, match="already been trained"):
        train(tmp_path / "whole", whole)


def test_the_best_checkpoint_has_the_lowest_loss(tmp_path):
    fit = fitter()
    fit.net.hybridize()
    loss = fit.train_metrics[1]
    saver = estimator.CheckpointHandler(tmp_path, "m", loss, save_best=True, max_checkpoints=1)
    fit.fit(batches(), epochs=3, event_handlers=saver)
    stems = {name.split(".")[0] for name in os.listdir(tmp_path)}
    assert stems == {"m-best", "m-epoch2batch9", "m-symbol"}
    assert_close(nd.load(str(tmp_path / "m-best.params"))["weight"], fit.net.weight.data())


@pytest.mark.parametrize(
    ("options", "epochs"),
    [({}, 4), ({"mode": "max"}, 2), ({"min_delta": 9, "patience": 2}, 3), ({"baseline": 0}, 1)],
)
def test_early_stopping_on_a_falling_loss(options, epochs):
    fit = fitter()
    stopper = estimator.EarlyStoppingHandler(fit.train_metrics[1], **options)
    fit.fit(batches(), epochs=4, event_handlers=stopper)
    assert stopper.current_epoch == epochs


def test_only_the_missing_parameters_are_initialized():
    net = gluon.nn.Dense(1, in_units=1, bias_initializer=None)
    net.weight.initialize(mx.init.One(), mx.cpu(1))
    with pytest.warns(UserWarning, match="No trainer"):
        estimator.Estimator(net, gluon.loss.L2Loss(), initializer=mx.init.Constant(5))
    assert_close(net(nd.ones((1, 1), mx.cpu(1))), [[6]])


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({}, "exactly one"),
        ({"epochs": -1}, "exactly one"),
        ({"batches": 2, "train_data": batches(0)}, "no batches"),
        ({"epochs": 1, "val_data": [1]}, "val_data"),
        ({"epochs": 1, "event_handlers": print}, "EventHandler"),
        ({"epochs": 1, "event_handlers": estimator.LoggingHandler(1, mx.metric.MAE())}, "mae"),
    ],
)
def test_bad_calls_are_refused(arguments, complaint):
    with pytest.raises(ValueError, match=complaint):
        fitter().fit(**{"train_data": batches(), **arguments})
