"""Records, decoding, resizing and the native iterators agree with the oracle's."""

import numpy as np
import pytest
from probes import data

from data.pictures import files, photo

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
