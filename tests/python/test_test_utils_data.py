"""The data sets and models of `mx.test_utils`, from a server on this machine."""

import functools
import gzip
import hashlib
import http.server
import pickle
import struct
import subprocess
import sys
import threading
import zipfile
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

import mxnet as mx
from helpers import assert_equal, counting, search_path
from mxnet import test_utils as tu
from mxnet.gluon.data.vision import MNIST

IMAGES, LABELS = counting(6, 28, 28, dtype="uint8"), np.uint8([7, 3, 0, 9, 1, 1])


@pytest.fixture(autouse=True)
def served(tmp_path, monkeypatch):
    """The folder behind every URL. The tests run in an empty one."""
    folder = tmp_path / "served"
    folder.mkdir()
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{running.server_port}"
        monkeypatch.setattr(tu._downloads, "_DATA_HOST", url)
        monkeypatch.setenv("MXNET_GLUON_REPO", url)
        monkeypatch.setenv("MXNET_HOME", str(tmp_path / "home"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield folder
        running.shutdown()


def publish(path, contents):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents)


def idx(values):
    return (
        struct.pack(f">{1 + values.ndim}I", 0x800 + values.ndim, *values.shape) + values.tobytes()
    )


@pytest.fixture
def mnist(served, monkeypatch):
    parts = {"train_data": IMAGES, "train_label": LABELS}
    parts |= {"test_data": IMAGES[:2], "test_label": LABELS[:2]}
    for role, values in parts.items():
        name, contents = getattr(MNIST, f"_{role}")[0], gzip.compress(idx(values))
        publish(served / "gluon/dataset/mnist" / name, contents)
        monkeypatch.setattr(MNIST, f"_{role}", (name, hashlib.sha1(contents).hexdigest()))


def test_mnist_in_each_form(mnist):
    arrays = tu.get_mnist()
    assert_equal(arrays["train_data"], IMAGES[:, None] / np.float32(255))
    assert_equal(arrays["test_label"], LABELS[:2])
    tu.get_mnist_ubyte()
    assert Path("data/train-images-idx3-ubyte").read_bytes() == idx(IMAGES)
    assert Path("data/t10k-labels-idx1-ubyte").read_bytes() == idx(LABELS[:2])
    tu.get_mnist_pkl()
    parts = pickle.loads(gzip.decompress(Path("data/mnist.pkl.gz").read_bytes()))
    for (images, labels), rows in zip(parts, (slice(5), slice(5, 6), slice(2)), strict=True):
        assert_equal(images * 256, IMAGES[rows].reshape(-1, 784))
        assert_equal(labels, LABELS[rows])


def test_cifar10_is_unpacked_once(served):
    archive = served / "mxnet/data/cifar10.zip"
    archive.parent.mkdir(parents=True)
    with zipfile.ZipFile(archive, "w") as packed:
        for name in ("train", "test"):
            packed.writestr(f"cifar/{name}.rec", name)
    tu.get_cifar10()
    Path("data/cifar/test.rec").write_text("edited")
    tu.get_cifar10()
    assert Path("data/cifar/train.rec").read_text() == "train"
    assert Path("data/cifar/test.rec").read_text() == "edited"


def test_download_model(served):
    publish(served / "models/imagenet/inception-bn/Inception-BN-symbol.json", b"graph")
    publish(served / "models/imagenet/inception-bn/Inception-BN-0126.params", b"weights")
    prefix, epoch = tu.download_model("imagenet1k-inception-bn", "models")
    assert Path(f"{prefix}-symbol.json").read_text() == "graph"
    assert Path(f"{prefix}-{epoch:04}.params").read_text() == "weights"
    assert tu.download_model("imagenet1k-inception-bn", meta_info={}) == (None, 0)


def test_dummy_iterator_repeats_a_batch():
    batches = tu.DummyIter(mx.io.NDArrayIter(counting(4, 2), counting(4), 2))
    assert (batches.batch_size, batches.provide_data[0].shape) == (2, (2, 2))
    assert [each.label[0].asnumpy().tolist() for each in islice(batches, 3)] == [[0, 1]] * 3


def test_the_im2rec_script_lists_images(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", search_path())
    publish(Path("photos/cat.png"), b"")
    subprocess.run([sys.executable, tu.get_im2rec_path(), "--list", "all", "photos"], check=True)
    assert Path("all.lst").read_text().split()[-1] == "cat.png"
    publish(tmp_path / "home/tools/im2rec.py", b"")
    assert tu.get_im2rec_path() == str(tmp_path / "home/tools/im2rec.py")


@pytest.mark.parametrize("shape", [(784,), (1, 28, 28)])
def test_mnist_iterators(mnist, shape):
    train, test = tu.get_mnist_iterator(1, shape, num_parts=2, part_index=1)
    assert sorted(each.label[0].asscalar() for each in train) == sorted(LABELS[3:])
    assert [each.data[0].shape for each in test] == [(1, *shape)]
