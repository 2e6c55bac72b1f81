"""Records, decoding, resizing and the native iterators agree with the oracle's."""

import numpy as np
import pytest
from probes import data

from data.pictures import encoded, files, mnist_files, oriented, pack_files, photo, ramp

FILES = files(photo())


def test_each_side_reads_the_records_of_the_other(both, oracle, tmp_path):
    data.write_records(str(tmp_path / "ours"))
    oracle.call(data.write_records, str(tmp_path / "theirs"))
    for suffix in ("rec", "idx"):
        ours, theirs = (tmp_path / f"{side}.{suffix}" for side in ("ours", "theirs"))
        assert ours.read_bytes() == theirs.read_bytes()
    for side in ("ours", "theirs"):
        ours, theirs = both(data.read_records, str(tmp_path / side))
        assert ours == theirs
        assert [payload for _, payload in ours[1]] == data.PAYLOADS


@pytest.mark.parametrize("flag", [0, 1])
@pytest.mark.parametrize("kind", FILES)
def test_decoding(both, tmp_path, kind, flag):
    (tmp_path / "image").write_bytes(FILES[kind])
    for ours, theirs in zip(*both(data.decode, str(tmp_path / "image"), flag), strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize("interp", range(6))
@pytest.mark.parametrize("shape", [(36, 54, 3), (1, 2, 1), (375, 500, 3), (9, 70, 2), (9, 7, 4)])
def test_resizing(both, shape, interp):
    for h, w in ((18, 27), (12, 9), (72, 108), (224, 224), (50, 13), (1, 1), shape[:2]):
        # Bytes differ by a rounding. Floats differ as the oracle's single-precision weights do.
        for dtype, tolerance in (("uint8", 1), ("float32", 2e-3)):
            settings = {"w": w, "h": h, "interp": interp}
            ours, theirs = both(data.transform, "_cvimresize", shape, dtype, settings)
            assert ours.dtype == theirs.dtype
            np.testing.assert_allclose(ours * 1.0, theirs, 0, tolerance, err_msg=str(settings))


@pytest.mark.parametrize(
    "kind", [*({"type": n} for n in range(5)), {"value": 9}, {"values": [7.6, 300]}]
)
def test_borders(both, kind):
    settings = {"top": 1, "bot": 9, "left": 7, "right": 0, **kind}
    for dtype in ("uint8", "float32"):
        ours, theirs = both(data.transform, "_cvcopyMakeBorder", (3, 4, 3), dtype, settings)
        np.testing.assert_array_equal(ours, theirs, strict=True)


def check_epochs(both, iterator, settings, tolerance=0):
    ours, theirs = both(data.epochs, iterator, settings)
    assert ours[0] == theirs[0]
    assert [batch[2] for batch in ours[1]] == [batch[2] for batch in theirs[1]]
    for (images, labels, pad), (their_images, their_labels, _) in zip(
        ours[1], theirs[1], strict=True
    ):
        real = slice(None if settings.get("round_batch", True) else len(images) - pad)
        np.testing.assert_allclose(images[real] * 1.0, their_images[real], 1e-6, tolerance)
        np.testing.assert_allclose(labels[real], their_labels[real], 1e-6)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    contents = [encoded(photo(40 + n, 60 - 2 * n, n), "JPEG") for n in range(9)]
    return pack_files(tmp_path_factory.mktemp("photos") / "a", [*contents, oriented(photo(), 6)])


NORMALIZED = {"mean_r": 1.5, "mean_g": 100, "std_r": 2, "std_b": 4, "scale": 0.5}
WHOLE = {"data_shape": [3, 36, 36]}


@pytest.mark.parametrize(
    ("iterator", "settings", "tolerance"),
    [
        ("ImageRecordIter", {}, 0),
        ("ImageRecordIter", {"mirror": True, **NORMALIZED}, 0),
        ("ImageRecordIter", {"data_shape": [1, 9, 8]}, 0),
        ("ImageRecordIter", {"dtype": "uint8"}, 0),
        ("ImageRecordIter", {"pad": 3, "fill_value": 7, "data_shape": [3, 42, 42]}, 0),
        ("ImageRecordIter", {"num_parts": 3, "part_index": 1, "batch_size": 1}, 0),
        *(("ImageRecordIter", {"resize": 21, "inter_method": n}, 1) for n in (0, 1, 2, 3, 4, 9)),
        ("ImageRecordIter", {"data_shape": [3, 50, 70]}, 2),  # Two resizings.
        ("ImageRecordIter", {"min_crop_size": 20, "max_crop_size": 20}, 1),
        ("ImageRecordIter", {"rotate": 90, **WHOLE}, 1),
        (
            "ImageRecordIter",
            {"min_random_scale": 0.5, "max_random_scale": 0.5, "min_img_size": 26},
            1,
        ),
        ("ImageRecordIter", {"min_aspect_ratio": 3, "max_aspect_ratio": 3, **WHOLE}, 1),
        ("ImageRecordIter_v1", {"round_batch": False, **NORMALIZED}, 0),
        ("ImageRecordUInt8Iter", {"mirror": True}, 0),
        ("ImageRecordUInt8Iter_v1", {}, 0),
        ("ImageRecordInt8Iter", {"mean_r": 100, "mean_g": 100.6, "mean_b": 200}, 0),
    ],
)
def test_image_records(both, photos, iterator, settings, tolerance):
    usual = {"path_imgrec": photos, "data_shape": [3, 8, 10], "batch_size": 4, "verbose": False}
    check_epochs(both, iterator, {**usual, **settings}, tolerance)


def test_index_list_and_mean_image(both, photos, tmp_path):
    (tmp_path / "a.lst").write_text("".join(f"{100 + n}\t{2 * n}\t7\tx.jpg\n" for n in range(10)))
    settings = {
        "path_imgrec": photos,
        "path_imgidx": photos[:-3] + "idx",
        "path_imglist": str(tmp_path / "a.lst"),
        "mean_img": str(tmp_path / "mean.bin"),  # Sennit makes it, and both read it.
        "label_width": 2,
        "num_parts": 3,
        "part_index": 1,
    }
    usual = {"data_shape": [3, 8, 10], "batch_size": 2, "mirror": True, "std_g": 2}
    check_epochs(both, "ImageRecordIter", {**usual, **settings}, 1e-4)


@pytest.mark.parametrize(
    "settings",
    [
        {"label_pad_width": 14, "label_pad_value": -2},
        {"rand_mirror_prob": 1, **NORMALIZED},
        *(
            {"resize_mode": mode, "data_shape": [3, side, side]}
            for mode in ("fit", "shrink")
            for side in (20, 80)
        ),
    ],
)
def test_detection_records(both, tmp_path, settings):
    labels = [
        [3, 6, 9, 0, 0.1, 0.2, 0.5, 0.6, 1],
        [2, 5, 1, 0, 0, 1, 0.5],
        [2, 5, 1, 0.1, 0.2, 0.3, 0.4, 2, 0.5, 0.6, 0.7, 0.8],
    ]
    path = pack_files(tmp_path / "a", [encoded(ramp(n)) for n in range(3)], labels)
    usual = {"path_imgrec": path, "data_shape": [3, 20, 20], "batch_size": 2, "verbose": False}
    check_epochs(both, "ImageDetRecordIter", {**usual, **settings}, 1)


@pytest.mark.parametrize(
    "settings", [{}, {"round_batch": False}, {"dtype": "int64"}, {"label_csv": "NULL"}]
)
def test_csv(both, tmp_path, settings):
    (tmp_path / "data").write_text("".join(f"{n},{-n},3,4\n" for n in range(5)))
    (tmp_path / "labels").write_text("".join(f"{n}\n" for n in range(5)))
    paths = {"data_csv": str(tmp_path / "data"), "label_csv": str(tmp_path / "labels")}
    check_epochs(both, "CSVIter", {**paths, "data_shape": [2, 2], "batch_size": 2, **settings})


@pytest.mark.parametrize("settings", [{}, {"flat": True}, {"num_parts": 2, "part_index": 1}])
def test_mnist(both, tmp_path, settings):
    usual = {"batch_size": 2, "shuffle": False, "silent": True, **mnist_files(tmp_path)}
    check_epochs(both, "MNISTIter", {**usual, **settings})
