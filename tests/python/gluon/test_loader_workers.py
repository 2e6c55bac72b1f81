"""DataLoader's workers: results, failures, leaks and random streams."""

import gc
import importlib.util
import multiprocessing
import multiprocessing.connection
import os
import pickle
import random
import signal
import threading
import time
import weakref

import numpy as np
import pytest

import mxnet as mx
from helpers import array, assert_equal, counting, run_alone
from mxnet import nd
from mxnet.gluon.data import ArrayDataset, DataLoader, SimpleDataset, dataloader

either_pool = pytest.mark.parametrize("threads", [False, True])


def numbers(count=8, through=int):
    return SimpleDataset(range(count)).transform(through)


def flat(batches):
    return [each for batch in batches for each in batch.asnumpy().tolist()]


def resources():
    return len(os.listdir("/proc/self/fd")), len(multiprocessing.active_children())


@either_pool
@pytest.mark.parametrize("prefetch", [None, 0, 5000])
def test_batches_come_in_order(threads, prefetch):
    def slow_at_first(number):
        time.sleep(0.02 * (number == 0))
        return number

    dataset = numbers(90, slow_at_first)
    loader = DataLoader(dataset, 1, num_workers=2, thread_pool=threads, prefetch=prefetch)
    assert flat(loader) == flat(loader) == list(range(90))


def test_the_work_is_done_by_as_many_other_processes():
    pids = set(flat(DataLoader(numbers(6, lambda _: os.getpid()), 1, num_workers=3)))
    assert len(pids - {os.getpid()}) == 3


def threads_after_large_operations():
    net = mx.gluon.nn.Conv2D(16, 3)
    net.initialize()
    net.hybridize()
    images = nd.random.uniform(shape=(8, 16, 32, 32))
    wanted = net(images).asnumpy()  # Its kernels are planned for the whole pool.

    def work(_):
        np.testing.assert_array_equal(net(images).asnumpy(), wanted)
        nd.exp(nd.ones(1 << 20)).wait_to_read()
        return len(os.listdir("/proc/self/task"))

    assert work(0) >= 8
    assert max(flat(DataLoader(numbers(2, work), 1, num_workers=1))) < 8


def test_a_worker_leaves_the_thread_pool_alone():
    run_alone(threads_after_large_operations, OMP_NUM_THREADS="8", OPENBLAS_NUM_THREADS="1")


def test_any_structure_makes_the_trip():
    arrays = [array(counting(3, 5, dtype=each)) for each in ("uint8", "float16", "bool", "int64")]
    sample = {"arrays": arrays, "view": arrays[0][1], "numpy": counting(300_000), "text": "é"}
    ((arrived,),) = DataLoader([sample], 1, batchify_fn=lambda samples: samples, num_workers=1)
    for copy, original in zip(arrived["arrays"], arrays, strict=True):
        assert copy.dtype == original.dtype
        assert_equal(copy, original)
    assert_equal(arrived["view"], [5, 6, 7, 8, 9])
    assert_equal(arrived["numpy"], sample["numpy"])
    assert arrived["text"] == "é"


def test_contexts_and_use_in_a_network():
    rows = [nd.ones(3), nd.ones(3)]
    (batch,) = DataLoader(rows, 2, num_workers=1)
    assert batch.context == mx.Context("cpu_shared")
    layer = mx.gluon.nn.Dense(1)
    layer.initialize(mx.init.One())
    assert_equal(layer(batch) + nd.ones((2, 1)), [[4], [4]])
    (pinned,) = DataLoader(rows, 2, num_workers=1, pin_memory=True)
    assert pinned.context == mx.cpu_pinned()


def test_two_epochs_can_be_interleaved():
    loader = DataLoader(numbers(), 2, num_workers=2)
    first, second = zip(*zip(loader, loader, strict=True), strict=True)
    assert flat(first) == flat(second) == list(range(8))


class Awkward(Exception):
    def __init__(self, two, arguments):
        super().__init__(f"{two} {arguments}")


@pytest.mark.parametrize(
    ("threads", "error", "kind", "words"),
    [
        (False, KeyError("three"), KeyError, "three"),
        (True, KeyError("three"), KeyError, "three"),
        (False, mx.MXNetError("three"), mx.MXNetError, "three"),
        (False, Awkward("no", "pickle"), RuntimeError, "Awkward: no pickle"),
        (False, StopIteration(), RuntimeError, "StopIteration"),
        (True, StopIteration(), RuntimeError, "StopIteration"),
        (False, SystemExit(7), RuntimeError, "status 7"),
    ],
)
def test_an_error_reaches_the_parent_in_its_turn(threads, error, kind, words):
    def fail_at_three(number):
        if number == 3:
            raise error
        return number

    epoch = iter(DataLoader(numbers(8, fail_at_three), 1, num_workers=2, thread_pool=threads))
    assert flat(next(epoch) for _ in range(3)) == [0, 1, 2]
    with pytest.raises(kind, match=words):
        next(epoch)


def test_an_error_shows_where_it_happened():
    def divide_by_it(number):
        return 1 / number

    with pytest.raises(ZeroDivisionError) as caught:
        list(DataLoader(numbers(2, divide_by_it), 1, num_workers=1))
    assert "divide_by_it" in str(caught.value.__cause__)


def test_a_failed_operator_and_a_batch_that_cannot_travel_are_errors():
    out_of_range = numbers(1, lambda _: nd.scatter_nd(nd.ones(1), nd.full((1, 1), 9), shape=(2,)))
    with pytest.raises(IndexError):
        list(DataLoader(out_of_range, 1, num_workers=1))
    with pytest.raises(TypeError, match="pickle"):
        list(DataLoader([0], 1, batchify_fn=lambda _: threading.Lock(), num_workers=1))


@pytest.mark.parametrize("leaves_a_child", [False, True])
def test_a_killed_worker_is_an_error_and_the_next_epoch_has_new_ones(tmp_path, leaves_a_child):
    def die_once(number):
        if number == 3 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            if leaves_a_child and os.fork() == 0:
                time.sleep(3)
            os.kill(os.getpid(), signal.SIGKILL)
        return number

    loader = DataLoader(numbers(8, die_once), 1, num_workers=2, timeout=None)
    with pytest.raises(RuntimeError, match="signal 9"):
        list(loader)
    assert flat(loader) == list(range(8))


def test_a_worker_killed_between_epochs_is_an_error():
    loader = DataLoader(numbers(2, lambda _: os.getpid()), 1, num_workers=1)
    os.kill(flat(loader)[0], signal.SIGKILL)
    with pytest.raises(RuntimeError, match="signal 9"):
        list(loader)


@either_pool
def test_timeout(threads):
    stuck = numbers(1, lambda _: time.sleep(1))
    with pytest.raises(multiprocessing.TimeoutError, match=r"timeout=0\.05"):
        list(DataLoader(stuck, 1, num_workers=1, thread_pool=threads, timeout=0.05))


@pytest.mark.parametrize("auto_reload", [False, True])
def test_leaving_early_leaks_nothing(auto_reload):
    gc.collect()
    before, shared_files = resources(), set(os.listdir("/dev/shm"))
    loader = DataLoader(ArrayDataset(counting(64, 99)), 2, num_workers=2, auto_reload=auto_reload)
    loader.clean()
    at_rest = resources()
    for _ in range(40):
        assert_equal(next(iter(loader)), counting(2, 99))
        assert resources() == at_rest
    kept = list(loader)
    del loader
    assert resources() == before
    assert set(os.listdir("/dev/shm")) <= shared_files
    assert_equal(nd.concat(*kept, dim=0), counting(64, 99))


def test_threads_end_with_their_loader():
    loader = DataLoader(numbers(), 1, num_workers=2, thread_pool=True)
    before = set(threading.enumerate())
    next(iter(loader))
    started = set(threading.enumerate()) - before
    del loader
    for thread in started:
        thread.join(30)
    assert started
    assert not any(thread.is_alive() for thread in started)


def test_workers_end_when_the_parent_is_killed():
    watch, held_by_workers = os.pipe()
    if (parent := os.fork()) == 0:
        try:
            loaders = [DataLoader(numbers(), 1, num_workers=2) for _ in range(2)]
            next(iter(loaders[0]))
        finally:
            os.kill(os.getpid(), signal.SIGKILL)
    os.close(held_by_workers)
    os.waitpid(parent, 0)
    with open(watch, "rb") as pipe:
        assert multiprocessing.connection.wait([pipe], 30)


def draw(_):
    return random.random(), np.random.rand(), float(nd.random.uniform().asscalar())


def drawn():
    loader = DataLoader(numbers(4, draw), 1, num_workers=2)
    return [column.asscalar() for _ in range(2) for batch in loader for column in batch]


def test_random_streams_differ_and_follow_the_seed():
    mx.random.seed(3)
    first, second = drawn(), drawn()
    assert len(set(first + second)) == 48
    mx.random.seed(3)
    assert drawn() == first


class CountedSampler(list):
    epochs = 0

    def __iter__(self):
        self.epochs += 1
        return super().__iter__()


def test_auto_reload_begins_each_epoch_early():
    sampler = CountedSampler([[1], [0]])
    loader = DataLoader(numbers(), batch_sampler=sampler, num_workers=1, auto_reload=True)
    assert sampler.epochs == 1
    assert (flat(loader), sampler.epochs) == ([1, 0], 2)


def test_the_first_loader_class_sees_changes_between_epochs():
    samples = [1, 2]
    loader = dataloader.DataLoaderV1(samples, 2, num_workers=1)
    assert flat(loader) == [1, 2]
    samples[0] = 5
    assert flat(loader) == [5, 2]


def scaled_batch(indices, factor):
    batch = dataloader.default_mp_batchify_fn([factor * index for index in indices])
    return bytes(dataloader.ForkingPickler.dumps(batch, pickle.HIGHEST_PROTOCOL))


def test_the_iterator_serves_a_subclass_with_a_pool_of_its_own():
    class Scaled(dataloader._MultiWorkerIter):
        def _push_next(self):
            if indices := next(self._iter, None):
                task = self._worker_pool.apply_async(self._worker_fn, (indices, 10))
                self._data_buffer[self._sent_idx] = task
                self._sent_idx += 1

    with multiprocessing.get_context("fork").Pool(1) as pool:
        epoch = Scaled(pool, None, [[1, 2], [3]], worker_fn=scaled_batch, prefetch=1)
        assert flat(epoch) == [10, 20, 30]


class Counting:
    def __init__(self):
        self.calls, self.rows = multiprocessing.Value("i"), array(counting(3, 40_000))

    def __len__(self):
        return 3

    def __getitem__(self, index):
        self.calls.value += 1
        return self.rows[index]


class BreaksOnArrival(Counting):
    def __reduce__(self):
        return os._exit, (5,), self.rows.asnumpy()


def start_with(method):
    multiprocessing.set_start_method(method)
    dataset = Counting()
    assert_equal(nd.concat(*DataLoader(dataset, 2, num_workers=1), dim=0), dataset.rows)
    assert dataset.calls.value == 3
    with pytest.raises(RuntimeError, match="status 5"):
        list(DataLoader(BreaksOnArrival(), 1, num_workers=1))


@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_other_start_methods(method):
    run_alone(start_with, method)


@either_pool
def test_an_error_does_not_keep_the_loader_alive(threads):
    loader = DataLoader(numbers(8, lambda _: 1 / 0), 1, num_workers=1, thread_pool=threads)
    pool = weakref.ref(loader._worker_pool)
    gc.disable()
    try:
        with pytest.raises(ZeroDivisionError):
            list(loader)
        del loader
        assert pool() is None
    finally:
        gc.enable()


def fork_in_mid_epoch(threads):
    loader = DataLoader(numbers(8), 1, num_workers=1, thread_pool=threads, timeout=None)
    epoch = iter(loader)
    next(epoch)
    ahead = mx.io.PrefetchingIter(mx.io.NDArrayIter(np.arange(4), batch_size=1))

    def in_child():
        with pytest.raises(RuntimeError, match="after a fork, begin a new epoch"):
            next(epoch)
        assert flat(loader) == list(range(8))
        with pytest.raises(RuntimeError, match=r"reset\(\) after a fork"):
            ahead.next()
        ahead.reset()
        assert len(list(ahead)) == 4

    child = multiprocessing.get_context("fork").Process(target=in_child)
    child.start()
    child.join()
    assert (child.exitcode, flat(epoch), len(list(ahead))) == (0, list(range(1, 8)), 4)


@either_pool
def test_fork_in_mid_epoch(threads):
    run_alone(fork_in_mid_epoch, threads)


def test_a_timeout_must_be_positive():
    with pytest.raises(AssertionError, match="timeout=0"):
        DataLoader(numbers(), 1, timeout=0)


def exit_in_mid_epoch(threads):
    global still_running
    dataset = numbers(1000, lambda _: nd.ones((200, 200)) + 1)
    still_running = iter(DataLoader(dataset, 8, num_workers=2, thread_pool=threads))
    assert next(still_running).shape == (8, 200, 200)


@either_pool
def test_exit_in_mid_epoch(threads):
    run_alone(exit_in_mid_epoch, threads)


def read_records_from_pytorch():
    import torch

    writer = mx.recordio.MXIndexedRecordIO("faces.idx", "faces.rec", "w")
    pictures = np.random.RandomState(0).randint(256, size=(32, 20, 24, 3)).astype(np.uint8)
    for key, pixels in enumerate(pictures):
        writer.write_idx(key, mx.recordio.pack_img((0, [key, 1], key, 0), pixels, 1, ".png"))
    writer.close()
    reader = mx.recordio.MXIndexedRecordIO("faces.idx", "faces.rec", "r")

    def load(key):
        header, content = mx.recordio.unpack(reader.read_idx(key))
        image = mx.image.resize_short(mx.image.imdecode(content, to_rgb=False), 20)
        return torch.from_numpy(nd.flip(image, axis=1).asnumpy()), int(header.label[0])

    load(0)  # Both libraries have worked before the fork.
    nd.dot(nd.ones((300, 300)), nd.ones((300, 300)))
    torch.ones(300, 300) @ torch.ones(300, 300)
    loader = torch.utils.data.DataLoader(
        numbers(32, load), 4, shuffle=True, num_workers=2, multiprocessing_context="fork"
    )
    for _ in range(2):
        images, keys = (torch.cat(column).numpy() for column in zip(*loader, strict=True))
        assert sorted(keys) == list(range(32))
        assert_equal(images, pictures[keys, :, ::-1])


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="PyTorch is not installed")
def test_records_in_pytorch_workers():
    run_alone(read_records_from_pytorch, OMP_NUM_THREADS="2")


def test_workers_share_a_record_file(tmp_path):
    writer = mx.recordio.MXIndexedRecordIO(tmp_path / "a.idx", tmp_path / "a.rec", "w")
    for key in range(64):
        writer.write_idx(100 - key, bytes([key]) * (3000 + key))
    writer.close()
    records = mx.gluon.data.RecordFileDataset(tmp_path / "a.rec")
    assert pickle.loads(pickle.dumps(records))[1] == records[1] == b"\1" * 3001
    for threads in (False, True):
        loader = DataLoader(records.transform(sum), 4, num_workers=2, thread_pool=threads)
        assert flat(loader) == [key * (3000 + key) for key in range(64)]
