"""The parameter files of MXNet 2.0: zip archives of .npy files, and single .npy files."""

import io
import random
import zipfile

import numpy as np
import pytest

import mxnet as mx
from helpers import assert_identical
from mxnet import nd

TYPES = "f2 f4 f8 i1 i2 i4 i8 u1 u2 u4 u8 b1".split()
VALUES = np.arange(24, dtype="f4").reshape(2, 3, 4)


def npy(values=VALUES, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, np.asarray(values), version)
    return file.getvalue()


class Pipe(io.BytesIO):
    """With no way back, a writer leaves the sizes out of the members' headers, as MXNet does."""

    def seek(self, *_):
        raise OSError


def archive(members, method=zipfile.ZIP_STORED, comment=b""):
    file = Pipe()
    with zipfile.ZipFile(file, "w", method) as writer:
        writer.comment = comment
        for name, contents in members.items():
            writer.writestr(name, contents)
    return file.getvalue()


def assert_holds(loaded, wanted):
    assert list(loaded) == list(wanted)
    for name, values in wanted.items():
        assert_identical(loaded[name], values)


def test_a_file_of_mxnet_2(shared_files):
    path = shared_files / "sockeye_npz" / "params.best"
    with np.load(path) as wanted:
        assert len(wanted) == 33
        assert_holds(nd.load(path), wanted)


def test_every_type_shape_and_order(tmp_path):
    arrays = {code: VALUES.astype(code) for code in TYPES}
    arrays |= {"scalar": np.float32(3), "empty": np.zeros((2, 0)), "a/b:größe": np.ones(1)}
    arrays |= {"columns": np.asfortranarray(VALUES), "bytes": VALUES.astype("u1").T}
    np.savez(tmp_path / "all.npz", **arrays)
    assert_holds(nd.load(tmp_path / "all.npz"), arrays)


def test_bfloat16():
    halves = (VALUES.view("u4") >> 16).astype("u2")
    (loaded,) = nd.load_frombuffer(npy(halves).replace(b"<u2", b"<b2"))
    np.testing.assert_array_equal(loaded.astype("float32").asnumpy(), VALUES)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_one_array_is_a_list_of_one(version):
    (loaded,) = nd.load_frombuffer(npy(version=version))
    assert_identical(loaded, VALUES)


def test_comments_folders_and_empty_archives():
    members = {"a/": b"", "a/w.npy": npy()}
    contents = archive(members, comment=b"PK\5\6" + b"\xff" * 30)
    assert_holds(nd.load_frombuffer(contents), {"a/w": VALUES})
    assert nd.load_frombuffer(archive({})) == []


def test_the_fields_of_archives_over_four_gigabytes(monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 100)
    contents = archive({"a.npy": npy(), "b.npy": npy(-VALUES)})
    assert b"PK\6\6" in contents
    assert_holds(nd.load_frombuffer(contents), {"a": VALUES, "b": -VALUES})


def with_shape(text):
    return npy().replace(b"(2, 3, 4), }".ljust(40), text.ljust(40))


def listed_twice():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as writer:
        writer.writestr("w.npy", npy())
        writer.filelist *= 2
    return file.getvalue()


FAULTS = {
    "it is compressed": archive({"w.npy": npy()}, zipfile.ZIP_DEFLATED),
    "'archive/data.pkl': it is not a .npy file": archive({"archive/data.pkl": b"."}),
    "does not start as a .npy": archive({"w.npy": b"text"}),
    "its csr array lacks shape.npy": archive({"w/format.npy": b"\x93NUMPY...csr"}),
    "its row_sparse array lacks": archive({"w/format.npy": b"\x93NUMPY...row_sparse"}),
    "'w.npy': its contents do not match": archive({"w.npy": npy()}).replace(b"\x80?", b"\x80@"),
    "members of the zip archive overlap": listed_twice(),
    "may be cut short": archive({"w.npy": npy()})[:-1],
    "big-endian": npy(VALUES.astype(">f4")),
    "type '<c8' is not supported": npy(VALUES.astype("c8")),
    "type '.O' is not supported": npy(np.array([None])),
    "version 9": npy().replace(b"NUMPY\1", b"NUMPY\x09"),
    "has no 'shape'": npy().replace(b"shape", b"shapy"),
    "negative size": with_shape(b"(-2, 3), }"),
    "too large": with_shape(b"(4294967296, 4294967296), }"),
    "4000000000000 bytes are needed": with_shape(b"(1000000000000,), }"),
    "72 bytes follow the values": with_shape(b"(2, 3), }"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_with_its_file(tmp_path, fault):
    (tmp_path / "broken.params").write_bytes(FAULTS[fault])
    with pytest.raises(mx.MXNetError, match=f"broken.params.*{fault}"):
        nd.load(tmp_path / "broken.params")


@pytest.mark.parametrize("whole", [npy(), archive({"w.npy": npy()})], ids=["npy", "zip"])
def test_every_truncation_is_refused(whole):
    for size in range(len(whole)):
        with pytest.raises(mx.MXNetError):
            nd.load_frombuffer(whole[:size])


@pytest.mark.parametrize("zip64_limit", [zipfile.ZIP64_LIMIT, 100])
def test_damage_to_any_byte_is_refused_or_harmless(monkeypatch, zip64_limit):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", zip64_limit)
    whole, draw = archive({"a.npy": npy(), "b.npy": npy(-VALUES)}), random.Random(0)
    for position in range(len(whole)):
        for byte in (0, 1, 255, draw.randrange(256)):
            try:
                loaded = nd.load_frombuffer(
                    whole[:position] + bytes([byte]) + whole[position + 1 :]
                )
            except mx.MXNetError:
                continue
            assert_holds(loaded, {"a": VALUES, "b": -VALUES})
