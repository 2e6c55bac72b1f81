"""Decoding and encoding, against Pillow."""

import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

import mxnet as mx
from mxnet import recordio
from mxnet.ndarray._internal import _cvimdecode, _cvimread

from .pictures import encoded, files, oriented, photo

FILES = files(photo())
HEADER = (0, 1.0, 7, 0)


@pytest.mark.filterwarnings("ignore:Palette images")
@pytest.mark.parametrize("kind", FILES)
def test_decoding(kind):
    wanted = Image.open(io.BytesIO(FILES[kind])).convert("RGB")
    if kind == "png deep":  # Pillow clips it.
        wanted = Image.fromarray(photo()[..., 0]).convert("RGB")
    slack = 2 if kind == "jpeg CMYK" else 0  # Another rounding of the product with black.
    ours = _cvimdecode(FILES[kind]).asnumpy()
    np.testing.assert_allclose(ours.astype(int), np.asarray(wanted), atol=slack)
    np.testing.assert_array_equal(_cvimdecode(FILES[kind], to_rgb=0).asnumpy(), ours[..., ::-1])
    gray = _cvimdecode(FILES[kind], flag=0).asnumpy()
    assert gray.shape == (37, 53, 1)
    assert np.abs(gray[..., 0].astype(int) - np.asarray(wanted.convert("L"))).mean() < 1


@pytest.mark.parametrize("kind", FILES)
def test_truncated_files_are_refused(kind):
    for length in (0, 3, 30, len(FILES[kind]) // 2, len(FILES[kind]) - 40):
        with pytest.raises(mx.MXNetError):
            _cvimdecode(FILES[kind][:length])


def test_a_jpeg_needs_no_end_marker():
    whole = FILES["jpeg 2"]
    np.testing.assert_array_equal(_cvimdecode(whole[:-2]).asnumpy(), _cvimdecode(whole).asnumpy())


@pytest.mark.parametrize("kind", FILES)
def test_damage_never_crashes(kind):
    random, refused = np.random.RandomState(0), 0
    for _ in range(100):
        damaged = np.frombuffer(FILES[kind], np.uint8).copy()
        damaged[random.randint(0, min(len(damaged), 400), 4)] = random.randint(0, 256, 4)
        try:
            assert _cvimdecode(damaged).ndim == 3
        except mx.MXNetError:
            refused += 1
    assert refused


@pytest.mark.parametrize("side", [20_000, 65_000])
def test_absurd_sizes_are_refused(side):
    jpeg, png, bmp = (bytearray(FILES[kind]) for kind in ("jpeg 2", "png RGB", "bmp RGB"))
    struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc0") + 5, side, side)
    struct.pack_into(">II", png, 16, side, side)
    struct.pack_into(">I", png, 29, zlib.crc32(png[12:29]))
    struct.pack_into("<ii", bmp, 18, side, side)
    for file in (jpeg, png, bmp):
        with pytest.raises(mx.MXNetError, match=f"{side} wide and {side} high"):
            _cvimdecode(file)


def test_errors_name_the_file_and_the_format(tmp_path):
    path = tmp_path / "a b.gif"
    path.write_bytes(encoded(photo(), "GIF"))
    with pytest.raises(mx.MXNetError, match=r"a b\.gif.*GIF"):
        _cvimread(path)
    with pytest.raises(mx.MXNetError, match="flag"):
        _cvimdecode(FILES["png L"], flag=2)


def test_arrays_in_and_out():
    out = mx.nd.zeros((37, 53, 3), dtype="uint8")
    file = mx.nd.array(np.frombuffer(FILES["png RGB"], np.uint8), dtype="uint8")
    assert _cvimdecode(file, out=out) is out
    np.testing.assert_array_equal(out.asnumpy(), photo())


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation(orientation):
    file = oriented(photo(), orientation)
    stored = Image.open(io.BytesIO(file))
    for iscolor, wanted in ((-1, stored), (1, ImageOps.exif_transpose(stored))):
        _, ours = recordio.unpack_img(recordio.pack(HEADER, file), iscolor)
        np.testing.assert_array_equal(ours[..., ::-1], np.asarray(wanted))


@pytest.mark.parametrize("channels", [0, slice(3), [0, 1, 2, 0]])
def test_packed_png_is_exact(channels):
    pixels = photo()[..., channels]
    header, unpacked = recordio.unpack_img(recordio.pack_img(HEADER, pixels, 3, ".PNG"))
    assert header == HEADER
    np.testing.assert_array_equal(unpacked, pixels)


def test_packed_jpeg_takes_bgr():
    pixels = photo(200, 300)
    fine, coarse = (recordio.pack_img(HEADER, pixels.astype(float), q) for q in (95, 20))
    assert len(coarse) < len(fine)
    seen = np.asarray(Image.open(io.BytesIO(recordio.unpack(fine)[1])))
    assert np.abs(seen[..., ::-1].astype(int) - pixels).mean() < 2
    with pytest.raises(mx.MXNetError, match="webp"):
        recordio.pack_img(HEADER, pixels, img_fmt=".webp")
