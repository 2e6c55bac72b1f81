"""Every kind of save meets a full disk, and is killed. A limit on file sizes stands for both."""

import contextlib
import os
import resource
import signal
from pathlib import Path

import numpy as np
import pytest

import mxnet as mx
from faults.trainees import IMAGES, Gluon, Module
from helpers import run_alone
from mxnet import nd, recordio
from mxnet.gluon.contrib import estimator


def savers(gluon, module):
    """By kind, a function that writes into the current folder."""
    net, arrays = gluon.net, lambda: module.module.get_params()[0]
    store = mx.kv.create()
    store.set_optimizer(mx.optimizer.Adam())
    fitter = estimator.Estimator(net, gluon.loss, trainer=gluon.trainer, context=mx.cpu())
    handler = estimator.CheckpointHandler(".")

    def checkpoint():
        handler.train_begin(fitter)
        handler.epoch_end(fitter)

    def to_onnx():
        weights = {name: each.data() for name, each in net.collect_params().items()}
        graph = net(mx.sym.var("data"))
        mx.onnx.export_model(graph, weights, [IMAGES.shape], [np.float32], "model.onnx")

    return {
        "params": lambda: net.save_parameters("model.params"),
        "safetensors": lambda: nd.save("model.safetensors", arrays()),
        "npx": lambda: mx.npx.save("model.npz", [x.as_np_ndarray() for x in arrays().values()]),
        "symbol": lambda: module.module.symbol.save("model.json"),
        "export": lambda: net.export("model"),
        "block": lambda: net.save("model"),
        "trainer": lambda: gluon.trainer.save_states("model.states"),
        "kvstore": lambda: store.save_optimizer_states("model.states", dump_optimizer=True),
        "module": lambda: module.module.save_checkpoint("model", 1, save_optimizer_states=True),
        "estimator": checkpoint,
        "onnx": to_onnx,
    }


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@contextlib.contextmanager
def room_for(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def be_killed(work, size):
    """In a child, at the write that passes that size."""
    if (child := os.fork()) == 0:
        try:
            signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            with room_for(size):
                work()
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGXFSZ


def run_out_of_room(work, size):
    with pytest.raises(mx.MXNetError, match=r"cannot write '.*model.*too large"), room_for(size):
        work()


def has_unnamed_files():
    try:
        os.close(os.open(".", os.O_TMPFILE | os.O_RDWR))
    except OSError:
        return False
    return True


def spoil_every_save():
    gluon, module = Gluon(hybridize=True), Module()
    gluon.step(), module.step()
    for kind, save in savers(gluon, module).items():
        os.mkdir(kind)
        os.chdir(kind)
        save()
        old = files()
        gluon.step(), module.step()
        save()
        new = files()
        lengths = sorted(map(len, new.values()))
        for size in {0, lengths[0] // 2, *(length - 1 for length in lengths)}:
            for spoil in (run_out_of_room, be_killed):
                for name, contents in old.items():
                    Path(name).write_bytes(contents)
                spoil(save, size)
                found = files()
                assert all(found[name] in (old[name], new[name]) for name in old), (kind, size)
                if has_unnamed_files():
                    assert found.keys() == old.keys(), (kind, size)
        save()
        assert files().items() >= new.items(), kind
        os.chdir("..")


def test_each_file_is_whole_after_a_save_fails():
    run_alone(spoil_every_save, timeout=300)


def write_records(key_length):
    with recordio.MXIndexedRecordIO("model.idx", "model.rec", "w", str) as writer:
        for number in range(100):
            writer.write_idx(str(number).zfill(key_length), b"%016d" % number)


def check_records():
    """Every key that the index has gives its own record."""
    with recordio.MXIndexedRecordIO("model.idx", "model.rec", "r", str) as reader:
        assert len(reader.keys) >= 5
        assert [int(reader.read_idx(key)) for key in reader.keys] == list(range(len(reader.keys)))


def spoil_records():
    for size in range(400, 430):  # Each place in a record.
        run_out_of_room(lambda: write_records(1), size)
        check_records()
    be_killed(lambda: write_records(1), 410)
    check_records()
    for size in range(400, 440):  # And in a line of the index.
        with pytest.raises(OSError, match="too large"), room_for(size):
            write_records(30)
        check_records()


def test_the_records_before_a_failure_can_be_read():
    run_alone(spoil_records)
