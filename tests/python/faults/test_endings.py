"""Ctrl-C, fork and exit in the midst of work. test_engine.py has the plain waits."""

import atexit
import multiprocessing
import os
import signal
import threading
import time

import numpy as np
import pytest

import mxnet as mx
from faults.trainees import IMAGES, TRAINEES, Gluon
from helpers import assert_equal, leaf, run_alone
from mxnet import autograd, gluon, nd, sym


def interrupt(work, after=0.1):
    """`work` would take hours."""
    signal.signal(signal.SIGALRM, signal.default_int_handler)  # A timer needs no Python thread.
    with pytest.raises(KeyboardInterrupt):
        signal.setitimer(signal.ITIMER_REAL, after)
        work()


def interrupt_a_loop(size):
    def step(x):
        return [], [sym.dot(x, x)]

    _, (graph,) = sym.contrib.while_loop(lambda x: x.sum() > 0, step, [sym.var("x")], 10**12)
    interrupt(lambda: nd.CachedOp(graph)(nd.eye(size)))
    assert_equal(nd.ones(2) + 1, [2, 2])


@pytest.mark.parametrize("size", [2, 100], ids=["steps that never wait", "short waits"])
def test_ctrl_c_ends_a_loop_within_a_graph(size):
    run_alone(interrupt_a_loop, size, timeout=60)


def interrupt_training():
    for make in TRAINEES.values():
        mx.random.seed(0)
        trainee = make()

        def train(trainee=trainee):
            while True:
                trainee.step()

        trainee.step()
        for number in range(1, 20):
            interrupt(train, number / 7_000)
            assert not autograd.is_recording() and not autograd.is_training()
        for _ in range(60):
            trainee.step()
        assert trainee.has_learnt()


def test_training_goes_on_after_ctrl_c():
    run_alone(interrupt_training)


def interrupt_scopes():
    def enter_and_leave():
        while True:
            with autograd.record(), mx.np_shape(), mx.util.np_array():
                pass

    for number in range(300):
        interrupt(enter_and_leave, (200 + number) * 1e-6)
        assert not (autograd.is_recording() or autograd.is_training())
        assert not (mx.is_np_shape() or mx.is_np_array())


def test_ctrl_c_leaves_no_switch_on():
    run_alone(interrupt_scopes)


class Stalling:
    """A data set whose samples come once the gate has been opened."""

    def __init__(self):
        self.gate = multiprocessing.RawValue("b", 0)

    def __len__(self):
        return 4

    def __getitem__(self, index):
        while not self.gate.value:
            time.sleep(0.01)
        return np.float32(index)


def interrupt_loaders():
    for settings in ({}, {"num_workers": 2}, {"num_workers": 2, "thread_pool": True}):
        dataset = Stalling()
        loader = gluon.data.DataLoader(dataset, 2, timeout=None, **settings)
        interrupt(lambda loader=loader: list(loader))
        dataset.gate.value = 1
        assert_equal(nd.concat(*loader, dim=0), range(4))


def test_a_loader_serves_again_after_ctrl_c():
    run_alone(interrupt_loaders, timeout=60)


def interrupt_the_exit():
    def check():
        assert_equal(nd.ones(2) + 1, [2, 2])
        with pytest.raises(mx.MXNetError, match="the exit was interrupted"):
            total.asnumpy()

    x, total = nd.eye(512), nd.zeros(1)
    graph = sym.var("x")
    for _ in range(10):
        graph = sym.dot(graph, graph)
    step = nd.CachedOp(graph.sum())
    for _ in range(500):
        total += step(x)
    interrupt(mx._core.shut_down)  # What the package does at exit.
    check()


def test_ctrl_c_during_the_exit_drops_the_work_that_has_not_begun():
    run_alone(interrupt_the_exit, OMP_NUM_THREADS="1")


class Drowsy(autograd.Function):
    """Its gradient gives up Python's lock, with C++ frames beneath it."""

    def forward(self, x):
        return x + 1

    def backward(self, gradient):
        time.sleep(0.001)
        return gradient


@mx.operator.register("drowsy")
class DrowsyProperties(mx.operator.CustomOpProp):
    def create_operator(self, *_):
        time.sleep(0.001)
        return mx.operator.CustomOp()


def differentiate_in_python():
    with autograd.record():
        y = Drowsy()(leaf(np.ones(2)))
    y.backward()


def busy_threads():
    """Starts daemon threads that never rest, and returns once each has done some work."""
    shared = Gluon(hybridize=True).net
    picture = mx.recordio.pack_img((0, 0, 0, 0), np.zeros((64, 64, 3), np.uint8))
    samples = gluon.data.ArrayDataset(IMAGES).transform(lambda x: nd.array(x) + 1)
    loader = gluon.data.DataLoader(samples, 2, num_workers=1)
    store = mx.kv.create()
    store.init(0, nd.ones(2))
    store._set_updater(lambda *_: time.sleep(0.001))
    lengths = iter(range(1, 10**9))
    jobs = [
        TRAINEES["module"]().step,
        TRAINEES["two contexts"]().step,
        lambda: shared(nd.array(IMAGES)).asnumpy(),
        lambda: nd.ones(next(lengths) % 5_000 + 1).sum(),  # It compiles, and never waits.
        lambda: nd.dot(nd.ones((200, 200)), nd.from_numpy(np.ones((200, 200), np.float32))),
        differentiate_in_python,
        lambda: nd.Custom(nd.ones(2), op_type="drowsy"),
        lambda: store.push(0, nd.ones(2)),
        lambda: mx.recordio.unpack_img(picture),
        lambda: mx._core.release_idle_memory(mx.cpu()),
    ]
    gate = threading.Barrier(len(jobs) + 1)

    def repeat(job):
        job()
        gate.wait()
        while True:
            job()

    for job in jobs:
        threading.Thread(target=repeat, args=[job], daemon=True).start()
    gate.wait()
    return shared, iter(loader)


def exit_among_busy_threads():
    _, epoch = busy_threads()
    next(epoch)
    atexit.register(lambda: (epoch, nd.dot(nd.ones((300, 300)), nd.ones((300, 300)))))


@pytest.mark.parametrize("engine", ["ThreadedEngine", "NaiveEngine"])
def test_exit_is_clean_among_busy_threads(engine):
    run_alone(exit_among_busy_threads, MXNET_ENGINE_TYPE=engine, OMP_NUM_THREADS="2")


def fork_among_busy_threads(forks=4):
    shared, _ = busy_threads()
    wanted = shared(nd.array(IMAGES)).asnumpy()
    for _ in range(forks):
        if (child := os.fork()) == 0:
            status = 1
            try:
                assert_equal(shared(nd.array(IMAGES)), wanted)
                assert np.isfinite(Gluon().step()).all()
                status = 0
            finally:
                os._exit(status)
        assert os.waitpid(child, 0)[1] == 0


def start_workers_while_a_thread_draws():
    lock = np.random.mtrand._rand._bit_generator.lock
    holder = threading.Thread(target=lock.acquire)
    holder.start()
    holder.join()
    loader = gluon.data.DataLoader(np.arange(4), 4, num_workers=1, timeout=60)
    assert_equal(*loader, range(4))


def test_workers_do_not_wait_for_a_thread_that_drew_from_numpy_at_their_fork():
    run_alone(start_workers_while_a_thread_draws)


def test_a_child_can_train_after_a_fork_among_busy_threads():
    run_alone(fork_among_busy_threads, OMP_NUM_THREADS="2")
