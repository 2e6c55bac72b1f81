"""The callbacks for notebooks and TensorBoard. Each needs a package that is optional."""

import sys

import pytest

import mxnet as mx
from helpers import sample
from mxnet.notebook import callback


def fit(**callbacks):
    line = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=1)
    module = mx.mod.Module(mx.sym.LinearRegressionOutput(line, name="softmax"))
    training, held_out = (mx.io.NDArrayIter(sample(8, 3), sample(8), 2) for _ in range(2))
    module.fit(training, held_out, "mse", num_epoch=2, **callbacks)
    return module.score(held_out, "mse")[0][1]


def test_data_frames():
    pytest.importorskip("pandas")
    logger = callback.PandasLogger(batch_size=2, frequent=2)
    score = fit(**logger.callback_args())
    assert list(logger.train_df["minibatch_count"]) == [0, 2, 0, 2]
    assert (logger.train_df["records_per_sec"] == 2 * logger.train_df["batches_per_sec"]).all()
    assert logger.eval_df["mse"].iloc[-1] == score
    assert len(logger.all_dataframes["epoch"]) == 2


def test_charts(monkeypatch):
    monkeypatch.setattr(pytest.importorskip("bokeh.io"), "show", lambda *_, **__: None)
    curve = callback.LiveLearningCurve("mse", frequent=2)
    score = fit(**callback.args_wrapper(callback.PandasLogger(2), curve))
    training, held_out = (each.data_source.data["y"] for each in curve.fig.renderers)
    assert (len(training), len(held_out), held_out[-1]) == (4, 2, score)
    series = callback.LiveTimeSeries(title="rate")
    series.update_chart_data(0.5)
    assert series.fig.renderers[0].data_source.data["y"] == [0.5]


def test_tensorboard(tmp_path):
    pytest.importorskip("tensorboardX")
    logger = mx.contrib.tensorboard.LogMetricsCallback(str(tmp_path), "held_out")
    fit(eval_end_callback=logger)
    logger.summary_writer.close()
    assert next(tmp_path.glob("*tfevents*")).read_bytes().count(b"held_out-mse") == 2


def test_tensorboard_without_a_writer(tmp_path, monkeypatch):
    for name in mx.contrib.tensorboard._WRITERS:
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(ImportError, match="install tensorboardX"):
        mx.contrib.tensorboard.LogMetricsCallback(str(tmp_path))
