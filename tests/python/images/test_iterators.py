"""ImageIter, ImageDetIter and the data sets of images."""

import re

import numpy as np
import pytest

import mxnet as mx
from helpers import assert_equal
from images.samples import pixels, png, write_collection
from mxnet import image
from mxnet.gluon.data import DataLoader, vision

SHAPE = (3, 6, 8)
SOURCES = [
    {"path_imglist": "all.lst"},
    {"path_imgrec": "all.rec"},
    {"path_imgrec": "all.rec", "path_imgidx": "all.idx"},
]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def epoch(iterator):
    batches = list(iterator)
    for batch in batches:
        assert_equal(batch.data[0][:, 0, 0, 0], batch.label[0])
    iterator.reset()
    return [(batch.label[0].asnumpy().tolist(), batch.pad) for batch in batches]


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(
    ("handle", "first", "second"),
    [
        ("pad", [([0, 1], 0), ([2, 0], 1)], [([0, 1], 0), ([2, 0], 1)]),
        ("discard", [([0, 1], 0)], [([0, 1], 0)]),
        ("roll_over", [([0, 1], 0)], [([2, 0], 1), ([1, 2], 0)]),
    ],
)
def test_last_batch(tmp_path, source, handle, first, second):
    write_collection(tmp_path, 3)
    iterator = image.ImageIter(2, SHAPE, last_batch_handle=handle, **source)
    assert [epoch(iterator), epoch(iterator)] == [first, second]


def test_a_batch_larger_than_the_data_set(tmp_path):
    write_collection(tmp_path, 2)
    iterator = image.ImageIter(7, SHAPE, imglist=[[0, "0.png"], [1, "1.png"]])
    assert_equal(next(iterator).data[0][5], pixels(1).transpose(2, 0, 1))
    iterator.reset()
    assert epoch(iterator) == [([0, 1, 0, 1, 0, 1, 0], 5)]


@pytest.mark.parametrize("source", SOURCES[1:])
def test_a_list_relabels_records(tmp_path, source):
    write_collection(tmp_path, 3)
    (tmp_path / "new.lst").write_text("10\t3\t4\tb\n0\t1\t2\ta\n")
    iterator = image.ImageIter(2, SHAPE, label_width=2, path_imglist="new.lst", **source)
    assert_equal(next(iterator).label[0], [[1, 2], [3, 4]])
    with pytest.raises(KeyError, match=r"new\.lst' has no index 20"):
        next(iterator)


def test_an_empty_list_is_named(tmp_path):
    (tmp_path / "all.lst").touch()
    with pytest.warns(UserWarning, match=r"all\.lst' has no images"):
        assert list(image.ImageIter(1, SHAPE, path_imglist="all.lst")) == []


def test_a_bad_image_is_named(tmp_path):
    write_collection(tmp_path, 2)
    (tmp_path / "1.png").write_bytes(b"no image")
    with pytest.raises(mx.MXNetError, match=r"'1\.png', entry 10 of 'all\.lst'"):
        list(image.ImageIter(1, SHAPE, path_imglist="all.lst"))
    with pytest.raises(ValueError, match=r"0\.png.*\(3, 6, 8\) after the augmenters"):
        next(image.ImageIter(1, (3, 4, 4), path_imglist="all.lst", aug_list=[]))
    with pytest.raises(ValueError, match=r"0\.png.*2 labels"):
        next(image.ImageIter(1, SHAPE, imglist=[[1, 2, "0.png"]]))


@pytest.mark.parametrize("record", [b"short", mx.recordio.pack((0, 0, 0, 0), b"no image")])
def test_a_bad_record_is_named(record):
    with mx.recordio.MXIndexedRecordIO("all.idx", "all.rec", "w") as writer:
        writer.write_idx(42, record)
    with pytest.raises(mx.MXNetError, match=r"'all\.rec', record 42"):
        next(image.ImageIter(1, SHAPE, **SOURCES[2]))
    with pytest.raises(mx.MXNetError, match=r"'all\.rec', record 42"):
        list(DataLoader(vision.ImageRecordDataset("all.rec"), 1, num_workers=1))


@pytest.mark.parametrize("source", SOURCES)
def test_detection_labels_are_filled_up(tmp_path, source):
    write_collection(tmp_path, 3, boxes=True)
    iterator = image.ImageDetIter(2, SHAPE, **source)
    assert iterator.provide_label == [("label", (2, 3, 5))]
    assert_equal(next(iterator).label[0][:, :, 0], [[0, -1, -1], [1, 1, -1]])
    smaller = image.ImageDetIter(1, SHAPE, imglist=[[2, 5, 9, 0, 0, 1, 1, "0.png"]])
    assert iterator.sync_label_shape(smaller).label_shape == (3, 5)
    smaller.reshape((3, 4, 4))
    batch = next(smaller)
    assert (batch.data[0].shape, batch.label[0].shape) == ((1, 3, 4, 4), (1, 3, 5))


@pytest.mark.parametrize("label", [[1], [2, 5, 0, 0, 0, 1], [2, 0, 1], [2, 5, 0, 1, 1, 0, 0]])
def test_a_bad_detection_label_is_named(tmp_path, label):
    write_collection(tmp_path, 1)
    with pytest.raises(RuntimeError, match=r"'0\.png', entry 1"):
        image.ImageDetIter(1, SHAPE, imglist=[[*label, "0.png"]])


def test_drawing_boxes(tmp_path):
    write_collection(tmp_path, 1, boxes=True)
    iterator = image.ImageDetIter(1, SHAPE, path_imglist="all.lst")
    (drawn,) = iterator.draw_next(color=(1, 2, 3), thickness=1)
    wanted = pixels(0)
    wanted[3, 2:7] = wanted[3:, 2] = wanted[3:, 6] = 1, 2, 3
    assert_equal(drawn, wanted[..., ::-1])


def test_image_records(tmp_path):
    write_collection(tmp_path, 3)
    ((images, labels),) = DataLoader(vision.ImageRecordDataset("all.rec"), 3, num_workers=1)
    assert_equal(images, np.stack([pixels(number) for number in range(3)]))
    assert_equal(labels, [0, 1, 2])
    gray = vision.ImageRecordDataset("all.rec", 0, lambda picture, label: (picture.shape, -label))
    assert gray[-1] == ((6, 8, 1), -2)


def test_image_folders(tmp_path):
    for number, name in enumerate(["b/x.PNG", "a é/y.png", "b/notes.txt", "stray.png"]):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(png(pixels(number)))
    with pytest.warns(UserWarning, match=r"notes\.txt|stray\.png") as warned:
        dataset = vision.ImageFolderDataset(tmp_path)
    assert (len(warned), len(dataset), dataset.synsets) == (2, 2, ["a é", "b"])
    assert_equal(dataset[1][0], pixels(0))
    assert dataset[1][1] == 1
    (tmp_path / "b/x.PNG").write_bytes(b"no image")
    with pytest.raises(mx.MXNetError, match=re.escape("x.PNG")):
        dataset[1]
