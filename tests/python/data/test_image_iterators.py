"""ImageRecordIter and ImageDetRecordIter. tests/conformance compares what is not random."""

import colorsys
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import mxnet as mx
from mxnet.ndarray._internal import _cvimdecode, _cvimresize

from .pictures import encoded, files, pack_files, photo, ramp

EVERYTHING = {
    "shuffle": True,
    "rand_crop": True,
    "rand_mirror": True,
    "max_rotate_angle": 10,
    "max_shear_ratio": 0.1,
    "random_h": 10,
    "brightness": 0.2,
    "pca_noise": 0.1,
    "inter_method": 10,
}


@pytest.fixture(scope="module")
def ramps(tmp_path_factory):
    return pack_files(tmp_path_factory.mktemp("é") / "a b", [encoded(ramp(n)) for n in range(10)])


def images(path, **settings):
    usual = {"data_shape": (3, 8, 8), "batch_size": 4}
    return mx.io.ImageRecordIter(path_imgrec=path, **{**usual, **settings})


def epochs(iterator, count=1, field="data"):
    seen = []
    for _ in range(count):
        seen.append(np.concatenate([getattr(each, field)[0].asnumpy() for each in iterator]))
        iterator.reset()
    return seen


def labels(iterator, count=1):
    return [each.tolist() for each in epochs(iterator, count, "label")]


def test_last_batch(ramps):
    assert labels(images(ramps), 3) == [[*range(10), 0, 1], [*range(2, 10)], [*range(10), 0, 1]]
    assert labels(images(ramps, batch_size=20), 2) == [[*range(10)] * 2] * 2
    *_, last = images(ramps, round_batch=False)
    assert (last.pad, last.index[:2].tolist()) == (2, [108, 109])
    assert not last.data[0].asnumpy()[2:].any()


def test_reset_in_the_middle_starts_again(ramps):
    iterator = images(ramps, prefetch_buffer=9)
    iterator.next()
    iterator.reset()
    assert labels(iterator) == [[*range(10), 0, 1]]


def test_a_seed_decides_everything(ramps):
    def run(**settings):
        return np.concatenate(epochs(images(ramps, **EVERYTHING, **settings), 3))

    alone = run(preprocess_threads=1, prefetch_buffer=1)
    np.testing.assert_array_equal(alone, run(preprocess_threads=8, prefetch_buffer=16))
    assert not np.array_equal(alone, run(seed=1))
    for seed_aug in (None, 5):
        first, second = epochs(images(ramps, rand_crop=1, batch_size=5, seed_aug=seed_aug), 2)
        assert np.array_equal(first, second) == (seed_aug is not None)


@pytest.mark.parametrize("indexed", [False, True])
def test_shards_cover_the_data_once(tmp_path, indexed):
    # Records of many sizes, in several parts, over several chunks.
    tails = [bytes.fromhex("0a23d7ce") * 2 + bytes(n**3 * 4 % 90_000) for n in range(60)]
    file = encoded(ramp(0))
    path = pack_files(tmp_path / "a", [file + bytes(-len(file) % 4) + tail for tail in tails])
    settings = {
        "shuffle": True,
        "batch_size": 1,
        "path_imgidx": path[:-3] + "idx" if indexed else "",
    }
    parts = [labels(images(path, num_parts=3, part_index=n, **settings), 2) for n in range(3)]
    assert sorted(label for first, _ in parts for label in first) == list(range(60))
    assert all(first != second and sorted(first) == sorted(second) for first, second in parts)


def test_several_files(ramps):
    assert labels(images(f"{ramps};{ramps}")) == [[*range(10)] * 2]


@pytest.mark.parametrize("kind", [kind for kind in files(photo()) if kind != "jpeg turned"])
def test_decoding_a_part_changes_nothing(tmp_path, kind):
    file = files(photo(83, 131))[kind]
    path = pack_files(tmp_path / "a", [file] * 30)
    whole = _cvimdecode(file)
    for resize, source in ((-1, whole), (60, _cvimresize(whole, 94, 60))):
        windows = np.lib.stride_tricks.sliding_window_view(source.asnumpy(), (17, 19), (0, 1))
        known = {window.tobytes() for row in windows for window in row}
        crops = images(path, data_shape=(3, 17, 19), rand_crop=True, resize=resize, dtype=np.uint8)
        assert all(crop.tobytes() in known for crop in epochs(crops)[0])


def test_random_resized_crop(ramps):
    settings = {"min_random_area": 0.2, "max_random_area": 0.5, "min_aspect_ratio": 0.75}
    crops = images(ramps, random_resized_crop=1, max_aspect_ratio=1.33, batch_size=200, **settings)
    batch = epochs(crops)[0]
    height, width = ((batch[:, c, -1, -1] - batch[:, c, 0, 0]) / 4 * 8 / 7 for c in (0, 1))
    areas = height * width / 2400
    assert 0.17 < areas.min() < 0.3 < 0.4 < areas.max() < 0.54
    assert 0.68 < (height / width).min() < 0.9 < 1.1 < (height / width).max() < 1.45


def hls(pixel):
    return np.array(colorsys.rgb_to_hls(*pixel / 255)) * [180, 255, 255]


@pytest.mark.parametrize(
    ("settings", "change", "reach"),
    [
        ({"brightness": 0.5}, lambda new, old: new[1] / old[1] - 1, 0.5),
        ({"contrast": 0.5}, lambda new, old: np.ptp(new) / np.ptp(old) - 1, 0.5),
        ({"saturation": 0.5}, lambda new, old: np.ptp(new) / np.ptp(old) - 1, 0.5),
        ({"max_random_contrast": 0.5}, lambda new, old: new[0] / old[0] - 1, 0.5),
        ({"max_random_illumination": 9}, lambda new, old: new[2] - old[2], 9),
        ({"random_h": 20}, lambda new, old: (hls(new) - hls(old))[0], 20),
        ({"random_l": 30}, lambda new, old: (hls(new) - hls(old))[1], 30),
        ({"random_s": 40}, lambda new, old: (hls(new) - hls(old))[2], 40),
    ],
)
def test_color_changes_span_their_range(tmp_path, settings, change, reach):
    color = np.array([64, 134, 50], np.uint8)
    path = pack_files(tmp_path / "a", [encoded(np.tile(color, (8, 8, 1)))] * 200)
    changes = [change(new, color * 1.0) for new in epochs(images(path, **settings))[0][..., 0, 0]]
    np.testing.assert_allclose([min(changes), max(changes)], [-reach, reach], rtol=0.1)


def test_mean_image_is_made_once(ramps, tmp_path):
    (plain,) = epochs(images(ramps, batch_size=5))
    (centered,) = epochs(images(ramps, batch_size=5, mean_img=tmp_path / "mean", scale=2))
    np.testing.assert_allclose(centered, 2 * (plain - plain.mean(0)))
    with pytest.raises(mx.MXNetError, match=r"mean.*\(3, 9, 9\)"):
        images(ramps, data_shape=(3, 9, 9), mean_img=tmp_path / "mean")


def test_untidy_list(ramps, tmp_path):
    lines = [f"{100 + n}{'.0' * (n % 2)}\t{n}.5\tdé jà/a, b.png\t\r\n\r\n" for n in range(10)]
    (tmp_path / "a.lst").write_bytes(("\ufeff" + "".join(lines)).encode())
    listed = labels(images(ramps, path_imglist=tmp_path / "a.lst", batch_size=5))
    assert listed == [[n + 0.5 for n in range(10)]]
    for text, complaint in (("id\tlabel\tpath\n", "line 1.*header"), (lines[0], "id 101.*lacks")):
        (tmp_path / "a.lst").write_text(text, encoding="utf-8")
        with pytest.raises(mx.MXNetError, match=complaint):
            images(ramps, path_imglist=tmp_path / "a.lst")


def test_a_batch_beyond_all_memory_is_an_error(ramps):
    with pytest.raises(mx.MXNetError, match="out of memory"):
        images(ramps, batch_size=1 << 20, data_shape=(3, 1 << 14, 1 << 14))


def test_a_bad_image_fails_its_batch_alone(tmp_path):
    contents = [encoded(photo(), "JPEG")] * 6
    contents[3] = contents[3][:-20]  # What is lost lies outside the crop.
    iterator = images(pack_files(tmp_path / "a", contents), batch_size=2)
    iterator.next()
    with pytest.raises(mx.MXNetError, match=r"byte \d+ of '.*a\.rec', with id 103: bad JPEG"):
        iterator.next()
    assert iterator.next().label[0].asnumpy().tolist() == [4, 5]


def test_no_shard_passes_over_damage(ramps, tmp_path):
    offsets = mx.recordio.MXIndexedRecordIO(ramps[:-3] + "idx", ramps, "r").idx.values()
    for offset in offsets:
        damaged = bytearray(Path(ramps).read_bytes())
        damaged[offset] = 0
        (tmp_path / "a").write_bytes(damaged)
        with pytest.raises(mx.MXNetError, match=f"byte {offset} of"):
            [list(images(tmp_path / "a", num_parts=2, part_index=n)) for n in range(2)]


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"data_shape": (5, 8, 8)}, "data_shape"),
        ({"data_shape": (4, 8, 8)}, "3 channels"),
        ({"label_width": 2}, "label_width"),
        ({"part_index": 1}, "part_index"),
        ({"part_index": 99, "num_parts": 100}, "too few samples"),
        ({"inter_method": 7}, "inter_method"),
        ({"resize": 2**29}, "cannot be"),
        ({"min_crop_size": 50, "max_crop_size": 50}, "exceeds the image"),
        ({"random_resized_crop": True, "rand_crop": True}, "excludes"),
        ({"dtype": "int32"}, "dtype"),
        ({"path_imgidx": "missing"}, "missing"),
    ],
)
def test_refusals(ramps, settings, complaint):
    with pytest.raises(mx.MXNetError, match=complaint):
        images(ramps, **settings)


def test_unused_settings_are_named(ramps):
    with pytest.warns(UserWarning, match="does not use mean_r, rand_miror"):
        images(ramps, rand_miror=True, mean_r=1, dtype="uint8")


def test_threads_share_the_batches(ramps):
    iterator = images(ramps, batch_size=1)
    with ThreadPoolExecutor(4) as threads:
        parts = threads.map(lambda _: [each.index[0] for each in iterator], range(4))
        assert sorted(index for part in parts for index in part) == list(range(100, 110))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_goes_on(ramps):
    iterator, twin = (images(ramps, batch_size=3, **EVERYTHING) for _ in range(2))
    iterator.next(), twin.next()
    wanted = np.concatenate(epochs(twin, 2))
    if (child := os.fork()) == 0:
        os._exit(not np.array_equal(np.concatenate(epochs(iterator, 2)), wanted))
    np.testing.assert_array_equal(np.concatenate(epochs(iterator, 2)), wanted)
    assert os.waitpid(child, 0)[1] == 0


def test_exit_while_loading(ramps):
    program = f"""if True:
        import threading, mxnet as mx
        it = mx.io.ImageRecordIter(path_imgrec={ramps!r}, data_shape=(3, 300, 300), batch_size=2)
        def forever():
            while True:
                list(it), it.reset()
        threading.Thread(target=forever, daemon=True).start()
    """
    subprocess.run([sys.executable, "-c", program], check=True, timeout=60)


@pytest.mark.parametrize(
    "settings",
    [
        {"rand_mirror_prob": 0.5, "rand_pad_prob": 1, "max_pad_scale": 2, "fill_value": 0},
        {"rand_crop_prob": 1, "min_crop_scales": 0.4, "min_crop_aspect_ratios": 0.5},
        {
            "rand_crop_prob": 1,
            "num_crop_sampler": 2,
            "min_crop_scales": (0.3, 0.5),
            "min_crop_overlaps": (0.3, 0.1),
            "crop_emit_mode": "overlap",
        },
    ],
)
def test_boxes_follow_their_objects(tmp_path, settings):
    pixels = np.zeros((40, 60, 3), np.uint8)
    pixels[8:24, 6:30] = 255
    path = pack_files(tmp_path / "a", [encoded(pixels)] * 40, [[2, 5, 7, 0.1, 0.2, 0.5, 0.6]] * 40)
    (batch,) = mx.io.ImageDetRecordIter(
        path_imgrec=path, data_shape=(3, 50, 50), batch_size=40, **settings
    )
    rows = batch.label[0].asnumpy()
    assert len(np.unique(rows, axis=0)) > 30
    for image, row in zip(batch.data[0].asnumpy(), rows, strict=True):
        y, x = np.nonzero(image[0] > 127)
        assert row[:7].tolist() == [3, 50, 50, 7, 2, 5, 7]
        np.testing.assert_allclose(
            row[7:] * 50, [x.min(), y.min(), x.max() + 1, y.max() + 1], atol=1
        )


def test_labels_that_are_no_boxes(ramps):
    with pytest.raises(mx.MXNetError, match=r"id 100.*whole objects"):
        mx.io.ImageDetRecordIter(path_imgrec=ramps, data_shape=(3, 8, 8), batch_size=2)


def test_without_samplers_nothing_is_cropped(tmp_path):
    label = [2, 5, 7, 0.125, 0.25, 0.5, 0.75]
    path = pack_files(tmp_path / "a", [encoded(np.zeros((8, 8, 3), np.uint8))], [label])
    crops = {"rand_crop_prob": 1, "num_crop_sampler": 0, "min_crop_scales": 0.1}
    (batch,) = mx.io.ImageDetRecordIter(
        path_imgrec=path, data_shape=(3, 8, 8), batch_size=1, **crops
    )
    assert batch.label[0].asnumpy()[0, 4:].tolist() == label
