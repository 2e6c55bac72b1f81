"""Data sets, loaders and downloads."""

import functools
import gzip
import hashlib
import http.server
import struct
import threading
from pathlib import Path

import numpy as np
import pytest

import mxnet as mx
from helpers import array, assert_close, assert_equal, counting
from mxnet import gluon, nd
from mxnet.gluon.data import ArrayDataset, DataLoader, SimpleDataset, vision


def listed(loader):
    return [batch.asnumpy().tolist() for batch in loader]


@pytest.mark.parametrize(
    ("last_batch", "epochs"),
    [
        ("keep", [[[0, 1], [2]]] * 2),
        ("discard", [[[0, 1]]] * 2),
        ("rollover", [[[0, 1]], [[2, 0], [1, 2]]]),
    ],
)
def test_last_batch(last_batch, epochs):
    loader = DataLoader(ArrayDataset(counting(3)), 2, last_batch=last_batch)
    for wanted in epochs:
        assert len(loader) == len(wanted)
        assert listed(loader) == wanted


def test_shuffling_visits_every_sample_in_a_new_order():
    loader = DataLoader(ArrayDataset(counting(50)), 50, shuffle=True)
    first, second = listed(loader)[0], listed(loader)[0]
    assert first != second
    assert sorted(first) == sorted(second) == list(range(50))


@pytest.mark.parametrize("convert", [np.asarray, array, list])
@pytest.mark.parametrize("workers", [0, 2])
def test_batches_keep_values_and_dtypes(convert, workers):
    images, labels = counting(4, 2, 3, dtype="uint8"), counting(4, dtype="int64")
    dataset = ArrayDataset(convert(images), convert(labels))
    (batch,) = DataLoader(dataset, batch_sampler=[[3, 0, 3]], num_workers=workers)
    for column, source in zip(batch, (images, labels), strict=True):
        assert column.dtype == source.dtype
        assert_equal(column, source[[3, 0, 3]])


def test_an_overridden_getitem_is_used():
    class Doubled(ArrayDataset):
        def __getitem__(self, idx):
            return 2 * super().__getitem__(idx)

    assert listed(DataLoader(Doubled(counting(2)), 2)) == [[0, 2]]


def test_an_index_past_the_end_is_refused():
    with pytest.raises(IndexError):
        list(DataLoader(ArrayDataset(nd.zeros((2, 2))), batch_sampler=[[0, 2]]))


def test_derived_data_sets():
    numbers = SimpleDataset(range(7))
    assert list(numbers.filter(lambda n: n % 2).transform(lambda n: -n).take(2)) == [-1, -3]
    assert [list(numbers.shard(3, index)) for index in range(3)] == [[0, 1, 2], [3, 4], [5, 6]]
    assert ArrayDataset([1], [2]).transform_first(str, lazy=False)[0] == ("1", 2)


def test_image_transforms():
    image, transforms = counting(4, 5, 3, dtype="uint8"), vision.transforms
    result = transforms.Compose([transforms.ToTensor(), transforms.Cast("float64")])(array(image))
    assert result.dtype == np.float64
    assert_close(result, image.transpose(2, 0, 1) / 255)


def test_split_and_load():
    contexts = [mx.cpu(0), mx.cpu(1)]
    parts = gluon.utils.split_and_load(counting(3), contexts, even_split=False)
    assert [part.context for part in parts] == contexts
    assert listed(parts) == [[0, 1], [2]]
    with pytest.raises(ValueError, match="even_split"):
        gluon.utils.split_and_load(counting(3), contexts)


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A folder, and the local URL that serves it and stands in for Gluon's repository."""
    folder = tmp_path / "served"
    folder.mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{running.server_port}/"
        monkeypatch.setenv("MXNET_GLUON_REPO", url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield folder, url
        running.shutdown()


def test_a_download_replaces_a_file_only_when_it_is_verified(server, tmp_path):
    (folder, url), target = server, tmp_path / "local" / "file"
    (folder / "file").write_bytes(b"new")
    target.parent.mkdir()
    target.write_bytes(b"old")
    fetch = functools.partial(gluon.utils.download, path=str(target), retries=0)
    fetch(url + "file")
    with pytest.raises(UserWarning):
        fetch(url + "file", sha1_hash="0" * 40)
    with pytest.raises(RuntimeError, match="absent"):
        fetch(url + "absent", overwrite=True)
    assert target.read_bytes() == b"old"
    assert fetch(url + "file", sha1_hash=hashlib.sha1(b"new").hexdigest()) == str(target)
    assert [each.read_bytes() for each in target.parent.iterdir()] == [b"new"]


def test_mnist_format(server, tmp_path):
    images, labels = counting(2, 28, 28, dtype="uint8"), np.uint8([7, 3])

    def stored(name, values):
        header = struct.pack(f">{1 + values.ndim}I", 0x800 + values.ndim, *values.shape)
        content = gzip.compress(header + values.tobytes())
        (tmp_path / name).write_bytes(content)
        return name, hashlib.sha1(content).hexdigest()

    class Tiny(vision.MNIST):
        _train_data, _train_label = stored("images.gz", images), stored("labels.gz", labels)

    ((pixels, classes),) = DataLoader(Tiny(str(tmp_path)), 2)
    assert (pixels.dtype, classes.dtype) == (np.uint8, np.int32)
    assert_equal(pixels, images[..., None])
    assert_equal(classes, labels)


def test_fashion_mnist_refuses_a_wrong_download(server, tmp_path, monkeypatch):
    monkeypatch.setattr(vision.datasets, "_FASHION_DEBIAN_FOLDER", str(tmp_path / "absent"))
    published = server[0] / "gluon/dataset/fashion-mnist"
    published.mkdir(parents=True)
    (published / "t10k-images-idx3-ubyte.gz").write_bytes(b"something else")
    with pytest.raises(UserWarning, match="checksums"):
        vision.FashionMNIST(tmp_path / "root", train=False)
    assert list((tmp_path / "root").iterdir()) == []


def test_fashion_mnist_from_debian(server, tmp_path):
    if not Path(vision.datasets._FASHION_DEBIAN_FOLDER).is_dir():
        pytest.skip("Debian's dataset-fashion-mnist is not installed")
    dataset = vision.FashionMNIST(tmp_path, train=False)
    image, label = dataset[0]
    assert (len(dataset), image.shape, label) == (10_000, (28, 28, 1), 9)
