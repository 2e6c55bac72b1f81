"""With the same seeds, `mx.image` and the transforms make the oracle's choices and pixels."""

import re

import numpy as np
import pytest
from probes import image_steps

from images.samples import write_collection

TOLERANCE = 1e-4  # Of the largest value: float32 interpolation and sums, in another order.
WIDE, TALL, PLANES = (23, 37, 3), (40, 17, 3), (3, 9, 14)


def assert_same(ours, theirs):
    assert len(ours) == len(theirs)
    for mine, wanted in zip(ours, theirs, strict=True):
        assert (mine.shape, mine.dtype) == (wanted.shape, wanted.dtype)
        np.testing.assert_allclose(mine, wanted, rtol=0, atol=TOLERANCE * abs(wanted).max())


@pytest.mark.parametrize("shape", [WIDE, TALL])
@pytest.mark.parametrize(
    ("space", "name", "arguments"),
    [
        ("image", "resize_short", [11, 9]),
        ("image", "resize_short", [50, 10]),
        ("image", "fixed_crop", [2, 3, 10, 12, [7, 20], 9]),
        ("image", "random_crop", [[30, 19]]),
        ("image", "center_crop", [[30, 19]]),
        ("image", "center_crop", [[6, 5]]),
        ("image", "random_size_crop", [[8, 9], [0.2, 0.9], [0.5, 2]]),
        ("image", "random_size_crop", [[8, 9], [3, 4], [0.5, 2]]),
        ("image", "ForceResizeAug", [[9, 8], 9]),
        ("image", "ColorJitterAug", [0.2, 0.3, 0.4]),
        ("image", "HueJitterAug", [0.4]),
        ("image", "RandomGrayAug", [0.5]),
        ("transforms", "RandomResizedCrop", [12]),
        ("transforms", "CenterCrop", [20]),
        ("transforms", "CropResize", [1, 2, 9, 8, [5, 4], 1]),
        ("transforms", "Resize", [10, True]),
    ],
)
def test_steps(both, space, name, arguments, shape):
    assert_same(*both(image_steps.called, space, name, arguments, shape))


@pytest.mark.parametrize("shape", [PLANES, (2, 1, 14, 9), (1, 8, 8)])
@pytest.mark.parametrize("zooms", [[False, False], [True, False], [False, True]])
@pytest.mark.parametrize(("name", "angles"), [("Rotate", 115), ("RandomRotation", [-180, 180])])
def test_rotations(both, name, angles, zooms, shape):
    assert_same(*both(image_steps.called, "transforms", name, [angles, *zooms], shape))


@pytest.mark.parametrize("shape", [WIDE, TALL])
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("DetHorizontalFlipAug", [0.5]),
        ("DetRandomCropAug", []),
        ("DetRandomCropAug", [0.6, [0.3, 3], [0.3, 0.5], 0.7, 5]),
        ("DetRandomPadAug", []),
        ("DetRandomPadAug", [[0.3, 3], [1.5, 6], 3, [1, 2, 3]]),
        ("CreateMultiRandCropAugmenter", [[0.1, 0.5, 0.9]]),
    ],
)
def test_detection_steps(both, name, arguments, shape):
    assert_same(*both(image_steps.detected, name, arguments, shape))


COLORS = dict.fromkeys(["brightness", "contrast", "saturation", "hue", "pca_noise"], 0.2)
EVERYTHING = {**COLORS, "resize": 25, "rand_mirror": True, "rand_gray": 0.3, "mean": True}


@pytest.mark.parametrize(
    ("maker", "settings"),
    [
        ("CreateAugmenter", {}),
        ("CreateAugmenter", {"rand_crop": True}),
        ("CreateAugmenter", {**EVERYTHING, "rand_crop": True, "rand_resize": True, "std": True}),
        ("CreateDetAugmenter", {}),
        ("CreateDetAugmenter", {**EVERYTHING, "rand_crop": 0.7, "rand_pad": 0.7}),
    ],
)
def test_pipelines(both, maker, settings):
    (our_steps, ours), (their_steps, theirs) = both(image_steps.pipeline, maker, settings)

    def in_float32(steps):
        return re.sub(r"\d+\.\d+", lambda number: str(np.float32(number[0])), str(steps))

    assert in_float32(our_steps) == in_float32(their_steps)
    assert_same(ours, theirs)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("Normalize", [[1, 2, 3], 2]),
        ("RandomFlipLeftRight", []),
        ("RandomFlipTopBottom", []),
        ("RandomBrightness", [1.5]),
        ("RandomContrast", [0.25]),
        ("RandomSaturation", [0.25]),
        ("RandomHue", [0.25]),
        ("RandomColorJitter", [0.1, 0.2, 0.3, 0.4]),
        ("RandomLighting", [0.1]),
    ],
)
def test_transforms_call_the_same_operators(both, name, arguments):
    ours, theirs = both(image_steps.graph, name, arguments)
    assert ours == theirs


LISTED = {"path_imglist": "all.lst", "path_root": ""}
INDEXED = {"path_imgrec": "all.rec", "path_imgidx": "all.idx"}


@pytest.mark.parametrize("last", ["pad", "discard", "roll_over"])
@pytest.mark.parametrize("kind", ["ImageIter", "ImageDetIter"])
@pytest.mark.parametrize(
    "settings",
    [
        LISTED,
        {"path_imgrec": "all.rec"},
        {**INDEXED, "shuffle": True, "rand_mirror": True},
        {**INDEXED, "num_parts": 2, "part_index": 1},
    ],
)
def test_iterators(both, tmp_path, kind, last, settings):
    write_collection(tmp_path, 11, boxes=kind == "ImageDetIter")
    settings = {**settings, "last_batch_handle": last}
    ours, theirs = both(image_steps.epochs, kind, str(tmp_path), settings)
    assert ours[0] == theirs[0]
    assert_same(ours[1], theirs[1])
