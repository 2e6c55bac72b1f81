"""Data sets, loaders and downloads."""

import functools
import gzip
import hashlib
import http.server
import io
import struct
import tarfile
import threading
import zipfile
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


def named_sum(name, content):
    return name, hashlib.sha1(content).hexdigest()


def publish(server, namespace, name, content):
    folder = server[0] / "gluon/dataset" / namespace
    folder.mkdir(parents=True)
    (folder / name).write_bytes(content)
    return named_sum(name, content)


@pytest.mark.parametrize(
    ("kind", "settings", "wanted"),
    [
        (vision.CIFAR10, {}, [7, 9]),
        (vision.CIFAR100, {}, [6, 8]),
        (vision.CIFAR100, {"fine_label": True}, [7, 9]),
    ],
)
def test_cifar_comes_from_its_archive(server, tmp_path, kind, settings, wanted):
    planes = np.random.RandomState(0).randint(256, size=(2, 3, 32, 32))
    labels = [[7], [9]] if kind is vision.CIFAR10 else [[6, 7], [8, 9]]
    rows = np.hstack([labels, planes.reshape(2, -1)]).astype(np.uint8).tobytes()
    archive, member = io.BytesIO(), tarfile.TarInfo("inner/rows.bin")
    member.size = len(rows)
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        tar.addfile(member, io.BytesIO(rows))

    class Tiny(kind):
        _archive_file = publish(server, kind._namespace, "a.tar.gz", archive.getvalue())
        _train_data = (named_sum("rows.bin", rows),)

    for _ in range(2):
        ((images, classes),) = DataLoader(Tiny(tmp_path / "root", **settings), 2)
        assert (images.dtype, classes.dtype) == (np.uint8, np.int32)
        assert_equal(images, planes.transpose(0, 2, 3, 1))
        assert_equal(classes, wanted)
        (tmp_path / "root/rows.bin").write_bytes(b"damaged")
    with pytest.raises(ValueError, match="no good copy"):
        Tiny(tmp_path / "root", train=False)


def test_wikitext(server, tmp_path):
    text, archive = b" \n = a b = \n\n c a a <unk> d\n b\n", io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        zipped.writestr("wikitext-2/words", text)

    class Tiny(gluon.contrib.data.text.WikiText2):
        _archive_file = publish(server, "wikitext-2", "a.zip", archive.getvalue())
        _data_file = dict.fromkeys(["train"], named_sum("words", text))

    dataset = Tiny(tmp_path / "root", seq_len=5)
    assert dataset.vocabulary.idx_to_token == ["<unk>", "<eos>", "a", "=", "b", "c", "d"]
    assert (dataset.frequencies["a"], len(dataset.frequencies)) == (3, 6)
    ((tokens, following),) = DataLoader(dataset, 9)
    assert_equal(tokens, [[3, 2, 4, 3, 1], [5, 2, 2, 0, 6]])
    assert_equal(following, [[2, 4, 3, 1, 5], [2, 2, 0, 6, 1]])


@pytest.mark.parametrize(("rollover", "wanted"), [(True, [0, 2, 4, 1, 3]), (False, [0, 2, 4])])
def test_interval_sampler(rollover, wanted):
    sampler = gluon.contrib.data.IntervalSampler(5, 2, rollover)
    assert (list(sampler), len(sampler)) == (wanted, len(wanted))


def test_a_loader_as_an_iterator_for_module():
    loader = DataLoader(ArrayDataset(counting(3, 2), counting(3, dtype="int64")), 2)
    iterator = mx.contrib.io.DataLoaderIter(loader)
    assert iterator.provide_data + iterator.provide_label == [
        ("data", (2, 2)),
        ("softmax_label", (2,)),
    ]
    for _ in range(2):
        full, short = iterator
        assert (full.pad, short.pad, short.label[0].dtype) == (0, 1, np.float32)
        assert listed(full.data + short.data) == [[[0, 1], [2, 3]], [[4, 5], [0, 0]]]
        iterator.reset()
