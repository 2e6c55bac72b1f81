"""The functions and augmenters of `mx.image`, and Gluon's transforms."""

import pickle
import random

import numpy as np
import pytest

import mxnet as mx
from helpers import array, assert_close, assert_equal, counting
from images.samples import pixels, png
from mxnet import image, nd
from mxnet.gluon.data.vision import transforms


@pytest.mark.parametrize("wrap", [bytes, bytearray, lambda raw: np.frombuffer(raw, np.uint8)])
def test_decoding(wrap, tmp_path):
    content = png(pixels(1))
    assert_equal(mx.img.imdecode(wrap(content)), pixels(1))
    (tmp_path / "é 1.png").write_bytes(content)
    assert_equal(image.imread(tmp_path / "é 1.png", to_rgb=False), pixels(1)[..., ::-1])
    with pytest.raises(ValueError, match="str"):
        image.imdecode("é 1.png")


def test_crops_return_their_regions():
    source = pixels(0, 20, 30)
    for crop in (image.random_crop, image.center_crop):
        part, (x, y, width, height) = crop(array(source), (8, 5))
        assert (width, height) == (8, 5)
        assert_equal(part, source[y : y + 5, x : x + 8])
    assert image.center_crop(array(source), (60, 60))[1] == (5, 0, 20, 20)
    assert image.resize_short(array(source), 10).shape == (10, 15, 3)


def test_a_random_size_stays_in_its_ranges():
    for _ in range(20):
        part, (_, _, w, h) = image.random_size_crop(
            nd.ones((99, 99, 1)), (4, 3), (0.2, 0.3), (2, 3)
        )
        assert part.shape == (3, 4, 1)
        assert 0.19 < w * h / 99**2 < 0.31
        assert 1.9 < w / h < 3.1
    assert image.random_size_crop(nd.ones((1, 1, 3)), (2, 2), 0.01, (1, 9))[0].shape == (2, 2, 3)


def test_rotation():
    square = counting(2, 2, 5, 5)
    turned = image.imrotate(array(square), nd.array([90, -90]))
    assert_close(turned, np.stack([np.rot90(square[n], 1 - 2 * n, (1, 2)) for n in (0, 1)]))
    ones = nd.ones((1, 20, 30))
    assert image.imrotate(ones, 30)[0, 0, 0] == 0
    assert_close(image.imrotate(ones, 30, zoom_in=True)[:, 1:-1, 1:-1], np.ones((1, 18, 28)))


@pytest.mark.parametrize(
    "step",
    [
        image.ColorJitterAug(0.3, 0.3, 0.3),
        image.HueJitterAug(0.3),
        image.RandomGrayAug(1),
        image.ColorNormalizeAug(np.array([100, 110, 120]), 7),
    ],
)
def test_bytes_are_changed_as_floats_are(step):
    def changed(dtype):
        random.seed(0)
        return pickle.loads(pickle.dumps(step))(array(pixels(0).astype(dtype)))

    assert_close(changed("uint8"), changed("float32"))
    assert_close(changed("float64"), changed("float32"))


@pytest.mark.parametrize(
    "step",
    [image.DetHorizontalFlipAug(1), image.DetRandomCropAug(), image.DetRandomPadAug(pad_val=0)],
)
def test_boxes_follow_their_objects(step):
    source = np.zeros((40, 50, 3), np.uint8)
    source[8:24, 5:30] = 255
    for _ in range(10):
        result, (box,) = step(array(source), np.float32([[7, 0.1, 0.2, 0.6, 0.6]]))
        rows, columns = np.nonzero(result.asnumpy()[..., 0])
        seen = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
        assert_close(box[1:] * np.tile(result.shape[1::-1], 2), seen)
        assert box[0] == 7


def test_bad_settings():
    with pytest.raises(ValueError, match="interp=5"):
        image.resize_short(nd.ones((2, 2, 3)), 4, 5)
    with pytest.raises(AssertionError, match="rand_crop"):
        image.CreateAugmenter((3, 4, 4), rand_resize=True)
    with pytest.raises(AssertionError, match="mean"):
        image.CreateAugmenter((3, 4, 4), mean=np.ones(2))
    with pytest.warns(UserWarning, match="area_range"):
        assert not image.DetRandomPadAug(area_range=(0.5, 1)).enabled


def test_a_chain_of_transforms():
    source = pixels(0, 12, 16)
    chain = transforms.Compose(
        [
            transforms.Resize(12, keep_ratio=True),
            transforms.CenterCrop((8, 6)),
            transforms.RandomApply([transforms.CropResize(1, 2, 5, 4, (5, 4))], 1),
            transforms.RandomApply(transforms.Resize(99), 0),
            transforms.RandomBrightness(0),
            transforms.ToTensor(),
            transforms.Normalize((0.1, 0.2, 0.3), 0.5),
        ]
    )
    wanted = (source[5:9, 5:10] / 255 - (0.1, 0.2, 0.3)) / 0.5
    assert_close(chain(array(source)), wanted.transpose(2, 0, 1))
    assert_close(pickle.loads(pickle.dumps(chain))(array(source)), wanted.transpose(2, 0, 1))


def test_a_compiled_flip_draws_at_each_call():
    chain = transforms.Compose([transforms.RandomFlipLeftRight(), transforms.Cast()])
    source = pixels(0)
    corners = {chain(array(source))[0, 0, 0].asscalar() for _ in range(40)}
    assert corners == {source[0, 0, 0], source[0, -1, 0]}


def test_one_number_serves_as_the_area_for_padding():
    choice, *_ = mx.image.CreateDetAugmenter((3, 4, 4), rand_pad=1, area_range=2)
    assert choice.aug_list[0].area_range == (1, 2)
