"""`make soak`: training, threaded inference, loader workers and injected errors, all at once.

The work comes in rounds. It fails if a round hangs or gives a wrong result, or if the process holds
more of anything after it than it did after the first few.
"""

import argparse
import collections
import contextlib
import ctypes
import faulthandler
import gc
import multiprocessing
import os
import resource
import signal
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import mxnet as mx
from faults.predictor import predict
from faults.trainees import IMAGES, Gluon, Module, network
from helpers import assert_equal, leaf
from mxnet import autograd, gluon, nd, recordio, sym

WARM_ROUNDS = 5  # They fill the caches.
PATIENCE_SECONDS = 600  # For one round.
MIB = 2**20
# What may be gained after the warm rounds. Of everything else, nothing may.
ALLOWANCES = {
    "resident bytes": 48 * MIB,
    "resident bytes of a worker": 16 * MIB,
    "heap bytes": 1 * MIB,
    "Python objects": 3_000,
}


class Pictures:
    """Noise, in which the channel of the label is brighter. Indices past the end are faults."""

    RAISES, DIES = 1_000, 1_001

    def __len__(self):
        return 96

    def __getitem__(self, index):
        if index == self.RAISES:
            raise OSError("a damaged sample")
        if index == self.DIES:
            os.kill(os.getpid(), signal.SIGKILL)
        # Each place of a crop is a program. With few, their cache soon stops growing.
        picture, _ = mx.image.random_crop(nd.array(self.pixels(index), dtype="uint8"), (15, 15))
        return nd.image.to_tensor(nd.image.random_flip_left_right(picture)), np.float32(index % 3)

    @staticmethod
    def pixels(index):
        return np.random.randint(128, size=(16, 16, 3)) + 100 * (np.arange(3) == index % 3)


class Refusing(autograd.Function):
    def forward(self, x):
        return x + 1

    def backward(self, gradient):
        raise ArithmeticError("no gradient")


class Jobs:
    """Each public method is one thread's part of a round, and returns counts of what it did."""

    def __init__(self, folder):
        self.folder = folder
        self.loader = gluon.data.DataLoader(Pictures(), 16, shuffle=True, num_workers=2)
        self.net, self.served = network(), Gluon(hybridize=True).net
        self.net.initialize()
        self.net.hybridize()
        self.trainer = gluon.Trainer(self.net.collect_params(), "adam", {"wd": 1e-3})
        self.others = Gluon(contexts=2), Module()
        self.answers = [self.served(nd.array(IMAGES[:size])).asnumpy() for size in (1, 2, 3, 4)]
        with recordio.MXRecordIO(f"{folder}/pictures.rec", "w") as writer:
            for index in range(32):
                writer.write(recordio.pack_img((0, index, index, 0), Pictures.pixels(index)))

    def _step(self, images, labels):
        with autograd.record():
            loss = nd.softmax_cross_entropy(self.net(images), labels)
        loss.backward()
        self.trainer.step(len(images))
        return loss.asscalar() / len(images)

    def train_from_workers(self):
        next(iter(self.loader))  # An epoch that is abandoned.
        batches = [(*batch, self._step(*batch)) for _ in range(2) for batch in self.loader]
        images, labels, self.last_loss = batches[-1]
        assert np.isfinite(self.last_loss)
        with pytest.raises(mx.MXNetError, match="_random_normal"):
            self._step(images + nd.random.normal(0, -1, images.shape), labels)
        self._step(images, labels)
        self.net.save_parameters(f"{self.folder}/net.params")
        self.trainer.save_states(f"{self.folder}/net.states")
        self.net.load_parameters(f"{self.folder}/net.params")
        self.trainer.load_states(f"{self.folder}/net.states")
        return {"training steps": len(batches) + 1, "batches": len(batches), "errors": 1}

    def train_in_other_ways(self):
        for trainee in self.others * 15:
            assert np.isfinite(trainee.step()).all()
        return {"training steps": 30}

    def serve(self):
        for answer in self.answers * 20:
            assert_equal(self.served(nd.array(IMAGES[: len(answer)])), answer)
        large = nd.ones((300, 300))
        assert_equal(nd.dot(large, large).min(), [300])
        weights = {name: each.data() for name, each in self.served.collect_params().items()}
        graph = self.served._cached_graph[1]
        assert_equal(predict(graph, weights, IMAGES), self.answers[-1])
        return {"predictions": 81}

    def read_records(self):
        records = mx.io.ImageRecordIter(
            path_imgrec=f"{self.folder}/pictures.rec", data_shape=(3, 12, 12), batch_size=8
        )
        assert_equal(nd.concat(*(batch.label[0] for batch in records), dim=0), range(32))
        records.reset()
        threaded = gluon.data.DataLoader(Pictures(), 24, num_workers=2, thread_pool=True)
        return {"batches": 4 + len(list(threaded))}

    def break_loaders(self):
        order = [[0, 1], [Pictures.RAISES], [2], [Pictures.DIES], [3]]
        epoch = gluon.data.DataLoader(
            Pictures(), batch_sampler=order, num_workers=1
        )._prefetch_iter()
        for error in (None, OSError, None, RuntimeError):
            with pytest.raises(error) if error else contextlib.nullcontext():
                next(epoch)
        return {"errors": 2}

    def break_calls(self):
        def differentiate():
            with autograd.record():
                y = Refusing()(leaf(np.ones(2)))
            y.backward()

        faults = [
            lambda: (nd.random.normal(0, -1, 4) + 1).asnumpy(),
            lambda: (nd.random.normal(0, -1, 300_000) + 1).asnumpy(),
            lambda: nd.take(nd.ones(2), nd.array([5]), mode="raise").wait_to_read(),
            lambda: nd.zeros(2**55).wait_to_read(),
            lambda: nd.dot(nd.ones((2, 3)), nd.ones((2, 3))),
            lambda: sym.load_json('{"nodes": [{"op": "relu"'),
            lambda: nd.save(f"{self.folder}/absent/file", [nd.ones(2)]),
            lambda: nd.save(f"{self.folder}/failed", [nd.ones(2), nd.random.normal(0, -1, 2)]),
            lambda: nd.load(f"{self.folder}/pictures.rec"),
            differentiate,
        ]
        for fault in faults * 3:
            with pytest.raises((mx.MXNetError, ArithmeticError)):
                fault()
        return {"errors": 3 * len(faults)}

    def be_interrupted(self):
        """For the main thread."""
        x = nd.ones((200, 200))
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.01)
            while True:
                nd.dot(x, x).wait_to_read()
        return {"errors": 1}


class HeapUse(ctypes.Structure):
    """glibc's mallinfo2."""

    _fields_ = (("counts", ctypes.c_size_t * 10),)

    @classmethod
    def bytes(cls):
        function = ctypes.CDLL(None).mallinfo2
        function.restype = cls
        counts = function().counts
        return counts[4] + counts[7]  # Mapped by themselves, and in the arenas.


def resident_bytes(process="self"):
    return int(Path(f"/proc/{process}/statm").read_text().split()[1]) * resource.getpagesize()


def holdings(folder):
    nd.waitall()  # It also finds an error that no wait has raised.
    gc.collect()
    for thread in threading.enumerate():
        if thread.name.startswith("DataLoader"):
            thread.join()
    mx._core.release_idle_memory(mx.cpu())
    workers = multiprocessing.active_children()
    mappings = Path("/proc/self/maps").read_text().splitlines()
    return {
        "resident bytes": resident_bytes(),
        "resident bytes of a worker": max(resident_bytes(each.pid) for each in workers),
        "heap bytes": HeapUse.bytes(),
        "array bytes": mx._core.memory_usage(mx.cpu().device_typeid, 0)[0],
        "Python objects": sys.getallocatedblocks(),
        "descriptors": len(os.listdir("/proc/self/fd")),
        "descriptors of a worker": max(len(os.listdir(f"/proc/{w.pid}/fd")) for w in workers),
        "threads": len(os.listdir("/proc/self/task")),
        "processes": len(workers),
        "shared mappings": sum("memfd:" in line or "/dev/shm" in line for line in mappings),
        "files": len(os.listdir(folder)),
    }


def run_round(jobs, lasting_threads):
    lasting = jobs.train_from_workers, jobs.serve, jobs.break_calls
    passing = jobs.train_in_other_ways, jobs.serve, jobs.read_records, jobs.break_loaders
    with ThreadPoolExecutor(len(passing)) as passing_threads:
        running = [*map(lasting_threads.submit, lasting), *map(passing_threads.submit, passing)]
        done = collections.Counter(jobs.be_interrupted(), rounds=1)
        return sum((collections.Counter(each.result()) for each in running), done)


def excess(now, before):
    return [
        f"{name} grew from {before[name]:,} to {now[name]:,}"
        for name in now
        if now[name] > before[name] + ALLOWANCES.get(name, 0)
    ]


def settle_interned_strings():
    """CPython's table of them grows once, by about 1 MB, when enough have come and gone.

    pathlib interns a few in each round, so that would otherwise happen after thousands of rounds.
    """
    for number in range(300_000):
        sys.intern(f"passing {number}")


def soak(seconds):
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    start, done, first = time.monotonic(), collections.Counter(), None
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(3) as lasting_threads:
        jobs = Jobs(folder)
        settle_interned_strings()
        while done["rounds"] <= WARM_ROUNDS or time.monotonic() - start < seconds:
            faulthandler.dump_traceback_later(PATIENCE_SECONDS, exit=True)
            done += run_round(jobs, lasting_threads)
            now = holdings(folder)
            if done["rounds"] <= WARM_ROUNDS:
                first = now
                continue
            # A thread that has been told to end, or a worker's last batch, may need a moment.
            for _ in range(30):
                if excess(now, first):
                    time.sleep(1)
                    now = holdings(folder)
            assert not excess(now, first), f"round {done['rounds']}: {excess(now, first)}"
        assert jobs.last_loss < 0.5, f"training has not learnt: the loss is {jobs.last_loss}"
    print(", ".join(f"{count:,} {name}" for name, count in done.items()))
    print(*(f"{name}: {first[name]:,}, and {now[name]:,} at the end" for name in now), sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("minutes", type=float)
    soak(60 * parser.parse_args().minutes)
