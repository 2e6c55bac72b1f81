"""Callbacks for `Module.fit` that collect scores with pandas and draw them with Bokeh."""

from __future__ import annotations

import time
from datetime import datetime, timedelta
from typing import Any


def args_wrapper(*args: Any) -> dict[str, list[Any]]:
    """The keywords for `fit` that call all of these loggers and charts."""
    keywords: dict[str, list[Any]] = {}
    for each in args:
        for name, callback in each.callback_args().items():
            keywords.setdefault(name, []).append(callback)
    return keywords


def _take_scores(param: Any) -> dict[str, Any]:
    """The scores since the last call. Those of the whole epoch keep counting."""
    if param.eval_metric is None:
        return {}
    scores = dict(param.eval_metric.get_name_value())
    param.eval_metric.reset_local()
    return scores


class PandasLogger:
    """Keeps a row for every `frequent` batches, for each evaluation and for each epoch."""

    def __init__(self, batch_size: int | None, frequent: int = 50) -> None:
        self.batch_size, self.frequent = batch_size, frequent
        self._rows: dict[str, list[dict[str, Any]]] = {"train": [], "eval": [], "epoch": []}
        self.start_time = self.last_epoch_time = datetime.now()
        self.last_time = time.time()

    def _frame(self, name: str) -> Any:
        import pandas

        return pandas.DataFrame(self._rows[name])

    @property
    def train_df(self) -> Any:
        """A DataFrame of the training's scores and speed, with a row for `frequent` batches."""
        return self._frame("train")

    @property
    def eval_df(self) -> Any:
        """A DataFrame of the scores and the speed of each evaluation."""
        return self._frame("eval")

    @property
    def epoch_df(self) -> Any:
        """A DataFrame of the time that each epoch took."""
        return self._frame("epoch")

    @property
    def all_dataframes(self) -> dict[str, Any]:
        """The three DataFrames, under "train", "eval" and "epoch"."""
        return {name: self._frame(name) for name in self._rows}

    def elapsed(self) -> timedelta:
        """The time since the logger was made."""
        return datetime.now() - self.start_time

    def append_metrics(self, metrics: dict[str, Any], df_name: str) -> None:
        """Adds a row to "train", "eval" or "epoch"."""
        self._rows[df_name].append(dict(metrics))

    def train_cb(self, param: Any) -> None:
        """The `batch_end_callback`."""
        if param.nbatch % self.frequent == 0:
            self._log(param, "train", self.frequent if param.nbatch else 1)

    def eval_cb(self, param: Any) -> None:
        """The `eval_end_callback`."""
        self._log(param, "eval", param.nbatch)

    def _log(self, param: Any, name: str, batches: int) -> None:
        before, self.last_time = self.last_time, time.time()
        speed = batches / max(self.last_time - before, 1e-9)
        row = {
            **_take_scores(param),
            "batches_per_sec": speed,
            "records_per_sec": speed * (self.batch_size or float("nan")),
            "elapsed": self.elapsed(),
            "minibatch_count": param.nbatch,
            "epoch": param.epoch,
        }
        self.append_metrics(row, name)

    def epoch_cb(self, *checkpoint: Any) -> None:
        """The `epoch_end_callback`."""
        before, self.last_epoch_time = self.last_epoch_time, datetime.now()
        row = {"elapsed": self.elapsed(), "epoch_time": self.last_epoch_time - before}
        self.append_metrics(row, "epoch")

    def callback_args(self) -> dict[str, Any]:
        """The keywords for `fit`."""
        return {
            "batch_end_callback": self.train_cb,
            "eval_end_callback": self.eval_cb,
            "epoch_end_callback": self.epoch_cb,
        }


class LiveBokehChart:
    """A chart that is redrawn at most every `display_freq` seconds, and after each evaluation.

    A subclass defines `setup_chart` and `update_chart_data`. Call `bokeh.io.output_notebook` first.
    """

    def __init__(
        self,
        pandas_logger: PandasLogger | None,
        metric_name: str | None,
        display_freq: float = 10,
        batch_size: int | None = None,
        frequent: int = 50,
    ) -> None:
        self.pandas_logger = pandas_logger or PandasLogger(batch_size, frequent)
        self.metric_name, self.display_freq = metric_name, display_freq
        self.start_time, self.last_update = datetime.now(), time.time()
        self.handle = self.setup_chart()

    def setup_chart(self) -> Any:
        """Shows the figure, and returns its notebook handle."""
        raise NotImplementedError(f"{type(self).__name__} does not define setup_chart")

    def update_chart_data(self, *args: Any, **kwargs: Any) -> None:
        """Brings the figure's data up to date."""
        raise NotImplementedError(f"{type(self).__name__} does not define update_chart_data")

    def interval_elapsed(self) -> bool:
        """Whether `display_freq` seconds have passed since the chart was drawn."""
        return time.time() - self.last_update > self.display_freq

    def _push_render(self) -> None:
        from bokeh.io import push_notebook

        if self.handle is not None:  # There is none outside a notebook.
            push_notebook(handle=self.handle)
        self.last_update = time.time()

    def _do_update(self) -> None:
        self.update_chart_data()
        self._push_render()

    def batch_cb(self, param: Any) -> None:
        """The `batch_end_callback`, which redraws the chart when that is due."""
        if self.interval_elapsed():
            self._do_update()

    def eval_cb(self, param: Any) -> None:
        """The `eval_end_callback`, which always redraws the chart."""
        self._do_update()

    def callback_args(self) -> dict[str, Any]:
        """The keywords for `fit`."""
        return {"batch_end_callback": self.batch_cb, "eval_end_callback": self.eval_cb}


def _time_figure(**settings: Any) -> Any:
    from bokeh.plotting import figure

    return figure(**{"x_axis_type": "datetime", "x_axis_label": "Elapsed time", **settings})


def _show(figure: Any) -> Any:
    from bokeh.io import show

    return show(figure, notebook_handle=True)


class LiveTimeSeries(LiveBokehChart):
    """A line through the values given to `update_chart_data`. The keywords go to Bokeh's figure."""

    def __init__(self, **fig_params: Any) -> None:
        self.fig = _time_figure(**fig_params)
        self.x_axis_val: list[timedelta] = []
        self.y_axis_val: list[float] = []
        super().__init__(None, None)

    def setup_chart(self) -> Any:
        self._line = self.fig.line([], [])
        return _show(self.fig)

    def elapsed(self) -> timedelta:
        """The time since the chart was made."""
        return datetime.now() - self.start_time

    def update_chart_data(self, value: float) -> None:
        """Adds a point for this moment, and redraws the chart."""
        self.x_axis_val.append(self.elapsed())
        self.y_axis_val.append(value)
        self._line.data_source.data = {"x": list(self.x_axis_val), "y": list(self.y_axis_val)}
        self._push_render()


class LiveLearningCurve(LiveBokehChart):
    """One score over time: in training every `frequent` batches, and at each evaluation."""

    def __init__(self, metric_name: str, display_freq: float = 10, frequent: int = 50) -> None:
        self.frequent = frequent
        self._data: dict[str, dict[str, list[Any]]] = {
            name: {"elapsed": [], metric_name: []} for name in ("train", "eval")
        }
        super().__init__(None, metric_name, display_freq, frequent=frequent)

    def setup_chart(self) -> Any:
        self.fig = _time_figure(y_axis_label=self.metric_name)
        self._lines = {
            "train": self.fig.line([], [], line_dash="dotted", legend_label="train"),
            "eval": self.fig.line([], [], line_color="green", legend_label="validation"),
        }
        return _show(self.fig)

    def _note(self, param: Any, name: str) -> None:
        # The epoch's scores so far, which another callback's reset leaves alone.
        scores = dict(param.eval_metric.get_global_name_value())
        if self.metric_name not in scores:
            raise KeyError(f"there is no score {self.metric_name!r}; choose from {list(scores)}")
        self._data[name]["elapsed"].append(datetime.now() - self.start_time)
        self._data[name][str(self.metric_name)].append(scores[self.metric_name])

    def batch_cb(self, param: Any) -> None:
        if param.nbatch % self.frequent == 0:
            self._note(param, "train")
        super().batch_cb(param)

    def eval_cb(self, param: Any) -> None:
        self._note(param, "eval")
        super().eval_cb(param)

    def update_chart_data(self) -> None:
        for name, line in self._lines.items():
            times, scores = self._data[name].values()
            line.data_source.data = {"x": list(times), "y": list(scores)}
