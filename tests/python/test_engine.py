"""Asynchronous work as a program sees it: order, errors, threads, fork, exit and memory."""

import gc
import multiprocessing
import os
import resource
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import mxnet as mx
from helpers import assert_equal, in_threads, leaf, run_alone
from mxnet import autograd, gluon, nd, sym

# Small work runs on the calling thread, large work on the engine's.
SIZES = [4, 300_000]
each_size = pytest.mark.parametrize("size", SIZES)


def failing(size=4):
    """An array whose kernel fails."""
    return nd.random.normal(0, -1, size)


def start_products(count, size=500):
    """Queues a chain of matrix products, whose result is all ones."""
    x, identity = nd.ones((size, size)), nd.array(np.eye(size))
    for _ in range(count):
        x = nd.dot(x, identity)
    return x


@each_size
def test_reads_and_writes_keep_their_order(size):
    x, seen = nd.zeros(size), []
    for _ in range(20):
        seen.append(x[-1:] + 0)
        x += 1
    assert_equal(nd.concat(*seen, dim=0), range(20))


@each_size
@pytest.mark.parametrize(
    "wait", [nd.NDArray.asnumpy, nd.NDArray.wait_to_read, lambda _: nd.waitall()]
)
def test_an_error_is_raised_once_at_the_wait(size, wait):
    result = failing(size) * 2
    with pytest.raises(mx.MXNetError):
        wait(result)
    wait(result)
    nd.waitall()


@each_size
def test_an_error_names_the_operator_that_failed(size):
    with pytest.raises(mx.MXNetError, match="_random_normal"):
        nd.relu(failing(size)).asnumpy()
    rows = nd.take(nd.ones((size, 1)), nd.array([size]), mode="raise")
    with pytest.raises(mx.MXNetError, match="take"):
        nd.relu(rows).asnumpy()


@each_size
def test_an_error_reaches_only_its_dependents(size):
    sound = nd.ones(size)
    broken = failing(size) + sound
    assert_equal(sound + 1, np.full(size, 2))
    with pytest.raises(mx.MXNetError):
        broken.asnumpy()
    broken[:] = 3
    assert_equal(broken, np.full(size, 3))


def test_waitall_reports_dropped_arrays_and_clears_every_error():
    for size in SIZES * 20:
        failing(size)
    with pytest.raises(mx.MXNetError):
        nd.waitall()
    nd.waitall()


def test_a_raised_error_stands_for_earlier_like_ones_that_no_array_carries():
    failing()
    kept = failing()
    with pytest.raises(mx.MXNetError):
        failing().asnumpy()
    with pytest.raises(mx.MXNetError):
        kept.asnumpy()
    nd.waitall()

    nd.take(nd.ones((1, 1)), nd.array([1]), mode="raise")
    with pytest.raises(mx.MXNetError, match="_random_normal"):
        failing().asnumpy()
    with pytest.raises(mx.MXNetError, match="take"):
        nd.waitall()


def test_an_error_flows_into_gradients():
    x = leaf(np.ones(4))
    with autograd.record():
        y = x * failing()
    y.backward()
    with pytest.raises(mx.MXNetError):
        x.grad.asnumpy()
    nd.waitall()


def test_a_graph_names_its_failing_node_and_runs_again():
    graph = sym.take(sym.var("a"), sym.var("i"), mode="raise", name="lookup") + 1
    op, table = nd.CachedOp(graph), nd.array([5, 6])
    result = op(table, nd.array([2]))
    with pytest.raises(mx.MXNetError, match="lookup"):
        result.asnumpy()
    assert_equal(op(table, nd.array([1])), [7])


def fail_at_the_call():
    assert_equal(start_products(2), np.ones((500, 500)))
    for size in SIZES:
        with pytest.raises(mx.MXNetError):
            failing(size)
    nd.waitall()


def test_naive_engine_raises_at_the_call():
    run_alone(fail_at_the_call, MXNET_ENGINE_TYPE="NaiveEngine")


def update_from_threads():
    for size in SIZES:
        total, one = nd.zeros(size), nd.ones(size)
        in_threads(lambda _, x=total, y=one: [nd.elemwise_add(x, y, out=x) for _ in range(100)])
        assert_equal(total, np.full(size, 400))


def fail_in_threads():
    def work(number):
        for step in range(50):
            size = SIZES[step % 2]
            broken, sound = failing(size) + 1, nd.full(size, number) + 1
            assert sound[0].asscalar() == number + 1
            with pytest.raises(mx.MXNetError):
                broken.wait_to_read()

    in_threads(work)


@pytest.mark.parametrize("disabled", ["", "inline"])
@pytest.mark.parametrize("program", [update_from_threads, fail_in_threads])
def test_threads(program, disabled):
    run_alone(program, SENNIT_DISABLE=disabled)


def check_products(inherited):
    assert_equal(inherited, np.ones((500, 500)))
    assert_equal(start_products(2), np.ones((500, 500)))
    images = nd.Convolution(
        nd.ones((8, 8, 32, 32)), nd.ones((8, 8, 3, 3)), kernel=(3, 3), num_filter=8, no_bias=True
    )
    assert_equal(images, np.full((8, 8, 30, 30), 72))


def fork_with_work_in_flight(beside_a_thread):
    stop = threading.Event()

    def compute():
        while beside_a_thread and not stop.is_set():
            (nd.ones(100_000) + 1).wait_to_read()

    thread = threading.Thread(target=compute, daemon=True)
    thread.start()
    for _ in range(4):
        pending = start_products(5)
        child = multiprocessing.get_context("fork").Process(target=check_products, args=[pending])
        child.start()
        child.join()
        assert child.exitcode == 0
        check_products(pending)
    stop.set()
    thread.join()


@pytest.mark.parametrize("beside_a_thread", [False, True])
def test_both_sides_of_a_fork_go_on(beside_a_thread):
    run_alone(fork_with_work_in_flight, beside_a_thread, timeout=60, OMP_NUM_THREADS="2")


def exit_with_work_in_flight():
    start_products(30)
    failing()
    nd.from_numpy(np.ones((500, 500), np.float32)).sum()


def exit_while_a_thread_computes():
    started = threading.Event()

    def compute():
        while True:
            start_products(2).wait_to_read()
            started.set()

    threading.Thread(target=compute, daemon=True).start()
    started.wait()


@pytest.mark.parametrize("program", [exit_with_work_in_flight, exit_while_a_thread_computes])
def test_exit_is_clean(program):
    run_alone(program, timeout=60)


def interrupt_a_wait(wait):
    """Two seconds of work are queued, and Ctrl-C comes from another thread after a tenth."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    x = nd.ones((1024, 1024))
    nd.dot(x, x).wait_to_read()
    start = time.monotonic()
    nd.dot(x, x).wait_to_read()
    # One graph is one push, so queueing it never has to wait for room.
    count = int(2 / (time.monotonic() - start)) + 2
    graph = a = sym.var("a")
    for _ in range(count):
        graph = sym.dot(graph, a) / 1024
    result = nd.CachedOp(graph)(x)

    start = time.monotonic()
    threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        nd.waitall() if wait == "waitall" else getattr(result, wait)()
    interrupted = time.monotonic() - start
    assert_equal(result, np.ones((1024, 1024)))
    assert interrupted < (time.monotonic() - start) / 2


@pytest.mark.parametrize("wait", ["waitall", "wait_to_read", "asnumpy"])
def test_ctrl_c_ends_a_wait_and_not_the_work(wait):
    run_alone(interrupt_a_wait, wait)


def loop_without_waiting():
    def peak_mib():
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024

    step, total = nd.ones(2**20), nd.zeros(2**20)
    nd.waitall()
    before = peak_mib()
    for _ in range(300):
        total = total + step * 2
    assert_equal(total, np.full(2**20, 600))
    assert peak_mib() - before < 400  # Keeping every temporary would take 2400.


def test_running_ahead_takes_bounded_memory():
    run_alone(loop_without_waiting)


def bytes_in_use():
    nd.waitall()
    return mx._core.memory_usage(mx.cpu().device_typeid, 0)[0]


def drop_tapes():
    gc.disable()
    x = leaf(np.ones(2**18))
    before = bytes_in_use()
    for differentiate in (True, False):
        with autograd.record():
            y = nd.tanh(nd.exp(x)).sum()
        assert bytes_in_use() >= before + 2**20
        if differentiate:
            y.backward()
            assert bytes_in_use() < before + 2**20
        del y
        assert bytes_in_use() == before
    del x
    assert bytes_in_use() <= before - 2**21


def test_tapes_are_freed_without_the_cycle_collector():
    run_alone(drop_tapes)


def train_for_long(hybridize):
    nn = gluon.nn
    net = nn.HybridSequential()
    net.add(nn.Conv2D(2, 3), nn.BatchNorm(), nn.Activation("relu"), nn.Dropout(0.1), nn.Dense(3))
    net.initialize()
    net.hybridize(hybridize)
    trainer = gluon.Trainer(net.collect_params(), "adam")
    x, labels = nd.random.uniform(shape=(3, 1, 4, 4)), nd.arange(3)
    cross_entropy = gluon.loss.SoftmaxCrossEntropyLoss()

    def resident_bytes_after(steps):
        for _ in range(steps):
            with autograd.record():
                loss = cross_entropy(net(x), labels)
            loss.backward()
            trainer.step(3)
        nd.waitall()
        return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()

    resident, arrays = resident_bytes_after(1_000), bytes_in_use()
    assert resident_bytes_after(10_000) - resident < 4 * 2**20
    assert bytes_in_use() == arrays
    assert_equal(net(x).argmax(axis=1), labels)


@pytest.mark.parametrize("hybridize", [False, True])
def test_memory_is_flat_over_10000_steps(hybridize):
    run_alone(train_for_long, hybridize, timeout=300)
