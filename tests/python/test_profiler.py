import json
import os
import time
from pathlib import Path

import pytest

import mxnet as mx
from helpers import in_threads, leaf, run_alone
from mxnet import nd, profiler


@pytest.fixture
def start(tmp_path):
    """Starts a clean profile with the given settings, and returns the path of its trace."""

    def run(**settings):
        nd.waitall()
        path = tmp_path / "trace.json"
        usual = {"filename": path, "aggregate_stats": True, "continuous_dump": False}
        profiler.set_config(**usual | settings)
        profiler.dumps(reset=True)
        profiler.set_state("run")
        return path

    yield run
    nd.waitall()
    profiler.set_config(filename=tmp_path / "rest.json")
    profiler.dump()


def totals(category="operator", section="Time", **order):
    nd.waitall()
    return json.loads(profiler.dumps(format="json", **order))[section].get(category, {})


def counts(category="operator"):
    return {name: row["Count"] for name, row in totals(category).items()}


def events(path):
    return json.loads(Path(path).read_bytes())["traceEvents"]


def names(path):
    return {event["name"] for event in events(path)}


def test_each_call_and_gradient_counts_once(start):
    x, weight = leaf([[1, 2]]), nd.ones((3, 2))
    start()
    for _ in range(3):
        with mx.autograd.record():
            y = nd.softmax(nd.FullyConnected(x, weight, num_hidden=3, no_bias=True))
        y.backward()
    for name in ("FullyConnected", "softmax", "_backward_FullyConnected", "_backward_softmax"):
        assert counts()[name] == 3


def test_times_lie_within_the_time_that_passed(start):
    x = nd.ones((400, 400))
    start()
    before = time.monotonic()
    nd.dot(x, x).wait_to_read()
    passed = 1000 * (time.monotonic() - before)
    row = totals()["dot"]
    assert 0.05 < row["Min"] == row["Max"] == row["Avg"] == row["Total"] < passed


def test_a_trace_names_nodes_and_devices(start):
    net = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=2, name='it\'s "é"')
    executor = net.simple_bind(mx.gpu(1), data=(1, 2))
    path = start()
    executor.forward()[0].asnumpy()
    nd.waitall()
    profiler.dump()
    trace = events(path)
    tracks = {each["pid"]: each["args"]["name"] for each in trace if each["ph"] == "M"}
    begin, end = (each for each in trace if each["name"] == "FullyConnected")
    assert (begin["ph"], end["ph"], tracks[begin["pid"]]) == ("B", "E", "gpu/1")
    assert begin["ts"] < end["ts"]
    assert begin["args"] == {"node": 'it\'s "é"'}
    assert {"CopyGPU2CPU", "Memory: gpu/1"} <= names(path)


@pytest.mark.parametrize("part", ["symbolic", "imperative", "memory", "api"])
def test_each_part_can_be_turned_off(start, part):
    x = nd.ones(4)
    executor = mx.sym.sin(mx.sym.var("x")).bind(mx.cpu(), {"x": x})
    start(**{f"profile_{part}": False})
    executor.forward()
    nd.cos(x)
    recorded = {
        "symbolic": "sin" in totals(),
        "imperative": "cos" in totals(),
        "memory": bool(totals("Device Storage", "Memory")),
        "api": "cos" in totals("api"),
    }
    assert recorded == {name: name != part for name in recorded}


def test_a_pause_follows_the_calls_and_not_the_engine(start):
    x = nd.ones((500, 500))
    start()
    y = nd.sin(nd.dot(x, x))
    profiler.pause()
    y = nd.cos(y)
    profiler.resume()
    y = nd.tan(y)
    profiler.set_state("stop")
    nd.exp(y)
    assert counts() == {"dot": 1, "sin": 1, "tan": 1}


def test_memory_rises_and_falls(start):
    start()
    nd.ones(2**20).wait_to_read()
    row = totals("Device Storage", "Memory")["Memory: cpu/0"]
    assert row["Max"] - row["Min"] >= 4194.3
    assert row["Min"] < row["Avg"] < row["Max"]


def test_scopes_counters_and_markers(start):
    path = start()
    domain = profiler.Domain("mine")
    task, counter = domain.new_task("task"), domain.new_counter("counter", 5000)
    task.start()
    with domain.new_frame("frame"):
        time.sleep(0.01)
        in_threads(lambda _: task.stop(), 1)
    with profiler.Event("event"):
        counter += 2000
        counter -= 1000
        domain.new_marker("marker").mark("global")
    assert totals("mine")["task"]["Total"] >= 10
    assert totals("mine")["counter"] == {"Count": 3, "Total": 6, "Min": 5, "Max": 7, "Avg": 6}
    assert counts("mine,frame") == {"frame": 1}
    assert counts("event") == {"event": 1}
    profiler.dump()
    trace = events(path)
    assert [each["args"]["counter"] for each in trace if each["ph"] == "C"] == [5000, 7000, 6000]
    assert [each["s"] for each in trace if each["name"] == "marker"] == ["g"]
    assert len({each["id"] for each in trace if each["ph"] in "be"}) == 3


@pytest.mark.parametrize(
    ("column", "order"),
    [("count", "cba"), ("total", "bac"), ("min", "acb"), ("max", "cba"), ("avg", "acb")],
)
def test_sorting(start, column, order):
    start()
    for name, values in {"a": [50], "b": [10, 60], "c": [20, 90, 30]}.items():
        counter = profiler.Counter(profiler.Domain("d"), name)
        for value in values:
            counter.set_value(value)
    assert "".join(totals("d", sort_by=column)) == order
    table = profiler.dumps(sort_by=column, ascending=True).splitlines()
    assert [line[0] for line in table if line[1:3] == "  "] == list(order[::-1])


def test_custom_operators(start):
    class Sine(mx.operator.CustomOp):
        def forward(self, is_train, req, in_data, out_data, aux):
            self.assign(out_data[0], req[0], nd.sin(in_data[0]))

        def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
            self.assign(in_grad[0], req[0], out_grad[0] * nd.cos(in_data[0]))

    @mx.operator.register("timed")
    class Properties(mx.operator.CustomOpProp):
        def create_operator(self, ctx, shapes, dtypes):
            return Sine()

    x = leaf([1, 2])
    start()
    with mx.autograd.record():
        y = nd.tan(nd.Custom(x, op_type="timed"))
    y.backward()
    wanted = [
        "timed::pure_python",
        "timed::sin",
        "_backward_timed::pure_python",
        "_backward_timed::cos",
    ]
    assert counts("Custom Operator").items() >= dict.fromkeys(wanted, 1).items()
    assert counts().keys() & {"sin", "cos", "tan"} == {"tan"}


def test_threads_lose_nothing(start):
    path = start(continuous_dump=True, dump_period=0.001)
    counter = profiler.Counter(profiler.Domain("d"), "n")

    def work(_):
        for _ in range(200):
            nd.sin(nd.ones(2))
            counter.increment(1000)

    in_threads(work)
    assert counts()["sin"] == totals("d")["n"]["Total"] == 800
    profiler.dump()
    assert (
        sum(each.get("cat") == "operator" and each["name"] == "sin" for each in events(path))
        == 1600
    )


def test_a_trace_grows_until_it_is_finished(start):
    x = nd.ones(1)
    path = start()
    nd.sin(x).wait_to_read()
    profiler.dump(finished=False)
    nd.cos(x).wait_to_read()
    profiler.dump()
    nd.tan(x).wait_to_read()
    profiler.dump()
    assert names(path) & {"sin", "cos", "tan"} == {"sin", "cos"}
    profiler.set_state("run")
    nd.tan(x).wait_to_read()
    profiler.dump()
    assert names(path) & {"sin", "cos", "tan"} == {"tan"}


def test_pending_work_adds_to_a_finished_trace(start):
    x = nd.ones((700, 700))
    path = start()
    nd.sin(nd.ones(1)).wait_to_read()
    nd.dot(x, x)
    profiler.dump()
    nd.waitall()
    profiler.dump()
    assert {"sin", "dot"} <= names(path)


def test_continuous_dumps_need_no_call(start):
    path = start(continuous_dump=True, dump_period=0.01)
    profiler.Domain("d").new_marker("here").mark()
    deadline = time.monotonic() + 30
    while not (path.exists() and b"here" in path.read_bytes()):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_events_outlast_a_failed_dump(start, tmp_path):
    start(filename=tmp_path / "absent" / "trace.json")
    profiler.Domain("d").new_marker("kept").mark()
    with pytest.raises(mx.MXNetError, match=r"absent/trace\.json: No such file"):
        profiler.dump()
    (tmp_path / "absent").mkdir()
    profiler.dump()
    assert "kept" in names(tmp_path / "absent" / "trace.json")


def test_the_buffer_is_bounded(start):
    path = start()
    event = profiler.Event("x" * 2**22)
    for _ in range(20):
        event.start()
        event.stop()
    assert list(counts("event").values()) == [20]
    with pytest.warns(RuntimeWarning, match="lacks 5 events"):
        profiler.dump()
    path.unlink()


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda: profiler.set_config(profile_al=True), mx.MXNetError, "profile_al'"),
        (lambda: profiler.set_config(profile_all="maybe"), mx.MXNetError, "maybe"),
        (lambda: profiler.set_config(dump_period=0), mx.MXNetError, "dump_period"),
        (lambda: profiler.set_config(dump_period=float("nan")), mx.MXNetError, "dump_period"),
        (lambda: profiler.set_config(filename="a\0b"), mx.MXNetError, "named"),
        (lambda: profiler.set_state("go"), KeyError, "go"),
        (lambda: profiler.pause("server"), mx.MXNetError, "server"),
        (lambda: profiler.dumps(sort_by="size"), AssertionError, "size"),
        (lambda: profiler.Event("e").stop(), mx.MXNetError, "not started"),
        (lambda: profiler.Domain("d").new_marker("m").mark("far"), mx.MXNetError, "far"),
    ],
)
def test_refusals(call, error, cause):
    with pytest.raises(error, match=cause):
        call()


def test_the_deprecated_names(start, tmp_path):
    with pytest.warns(UserWarning, match="deprecated") as warned:
        profiler.profiler_set_config("all", tmp_path / "old.json")
        profiler.profiler_set_state("run")
        nd.ones(1).wait_to_read()
        profiler.dump_profile()
    assert len(warned) == 3
    assert "_ones" in names(tmp_path / "old.json")


def work_in(folder):
    os.chdir(folder)
    nd.sin(nd.ones(1))
    if (child := os.fork()) == 0:
        nd.cos(nd.ones(1)).wait_to_read()
        profiler.set_config(filename="child.json")
        profiler.set_state("run")
        nd.tan(nd.ones(1)).wait_to_read()
        profiler.set_state("stop")
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0


def test_autostart_dumps_at_exit_and_a_child_starts_afresh(tmp_path):
    run_alone(work_in, str(tmp_path), MXNET_PROFILER_AUTOSTART="1")
    assert names(tmp_path / "profile.json") & {"sin", "cos", "tan"} == {"sin"}
    assert names(tmp_path / "child.json") & {"sin", "cos", "tan"} == {"tan"}
