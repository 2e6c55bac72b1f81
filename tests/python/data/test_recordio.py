"""Record files, their indexes and their headers."""

import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from mxnet import MXNetError
from mxnet.recordio import MXIndexedRecordIO, MXRecordIO, pack, unpack

MAGIC = bytes.fromhex("0a23d7ce")
RECORDS = [b"", b"a", MAGIC, MAGIC * 3, b"x" + MAGIC, b"abcd" + MAGIC + b"xy", bytes(70_000)]


@pytest.fixture
def paths(tmp_path):
    paths = tmp_path / "é a.idx", tmp_path / "é a.rec"
    with MXIndexedRecordIO(*paths, "w") as writer:
        for key, record in enumerate(RECORDS):
            writer.write_idx(key, record)
    return paths


def by_key(reader):
    return [reader.read_idx(key) for key in reader.keys]


def test_bytes_of_a_record_in_parts(tmp_path):
    MXRecordIO(tmp_path / "r", "w").write(b"abcd" + MAGIC + b"xy")
    assert (tmp_path / "r").read_bytes().hex() == "0a23d7ce04000020616263640a23d7ce0200006078790000"


def test_reading_in_turn_and_by_key(paths):
    reader = MXIndexedRecordIO(*paths, "r")
    assert list(iter(reader.read, None)) == RECORDS == by_key(reader)
    reader.seek(2)
    assert reader.read() == RECORDS[2]
    assert (reader.read_idx(4), reader.read()) == (RECORDS[4], RECORDS[5])
    reader.reset()
    assert reader.read() == RECORDS[0]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_reader_is_shared(paths):
    reader = MXIndexedRecordIO(*paths, "r")
    assert by_key(pickle.loads(pickle.dumps(reader))) == RECORDS
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(by_key, [reader] * 50)) == [RECORDS] * 50
    reader.seek(1)
    if (child := os.fork()) == 0:
        os._exit(by_key(reader) != RECORDS)
    assert os.waitpid(child, 0)[1] == 0
    assert reader.read() == RECORDS[1]


def test_misuse(paths):
    reader, writer = MXIndexedRecordIO(*paths, "r"), MXRecordIO(f"{paths[1]}2", "w")
    for kind, call in (
        (AssertionError, lambda: reader.write(b"")),
        (AssertionError, writer.read),
        (TypeError, lambda: writer.write("text")),
        (RuntimeError, lambda: pickle.dumps(writer)),
        (KeyError, lambda: reader.read_idx(99)),
        (ValueError, lambda: MXRecordIO(paths[1], "a")),
        (FileNotFoundError, lambda: MXIndexedRecordIO("missing", paths[1], "r")),
        (MXNetError, lambda: MXRecordIO("/dev/full", "w").write(b"a")),
        (MXNetError, lambda: (reader.close(), reader.read())),
    ):
        with pytest.raises(kind):
            call()


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\n" + text.replace("\n", "\t\n \n"),
        lambda text: text.replace("\t", "  ").rstrip(),
    ],
)
def test_untidy_index(paths, save):
    paths[0].write_bytes(save(paths[0].read_text()).encode())
    assert by_key(MXIndexedRecordIO(*paths, "r")) == RECORDS


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (b"key\toffset\n0\t0\n", "line 1: .*header"),
        (b"0\t0\r\n\r\n1;8\r\n", "line 3: .*separator"),
        ("0\t0".encode("utf-16"), "UTF-16"),
        (b"0\t4\n", "key 0 .*byte 4 .*no record starts"),
        (b"0\t999999\n", "key 0 .*has only"),
    ],
)
def test_bad_index(paths, text, complaint):
    paths[0].write_bytes(text)
    with pytest.raises(MXNetError, match=complaint) as caught:
        by_key(MXIndexedRecordIO(*paths, "r"))
    assert "é a.idx" in str(caught.value)


@pytest.mark.parametrize("lost", [1, 70_003, 70_020])
def test_truncated_file(paths, lost):
    paths[1].write_bytes(paths[1].read_bytes()[:-lost])
    with pytest.raises(MXNetError, match=r"byte \d+ of .*é a\.rec.*truncated"):
        list(iter(MXRecordIO(paths[1], "r").read, None))


def test_headers():
    assert unpack(pack((5, 1.5, 2, 3), b"a")) == ((0, 1.5, 2, 3), b"a")
    record = pack((0, [[1, 2], [3, 4]], 2**63, 0), b"")
    header, rest = unpack(record)
    assert (header.flag, header.id, rest) == (4, 2**63, b"")
    np.testing.assert_array_equal(header.label, [1, 2, 3, 4])
    for length in (23, 39):
        with pytest.raises(ValueError, match="too short"):
            unpack(record[:length])


@pytest.mark.parametrize(
    "keys, complaint", [([5, 6, 5], "repeats keys, such as 5, so 1 of"), ([], "is empty")]
)
def test_records_that_an_index_hides_get_a_warning(tmp_path, keys, complaint):
    paths = tmp_path / "a.idx", tmp_path / "a.rec"
    with MXIndexedRecordIO(*paths, "w") as writer:
        writer.write(b"without a key")
        for key in keys:
            writer.write_idx(key, b"record")
    with pytest.warns(UserWarning, match=rf"a\.idx.*{complaint}"):
        MXIndexedRecordIO(*paths, "r")


@pytest.mark.parametrize("key", [" a", "a ", '"a"', "a\tb"])
def test_a_key_that_would_change_is_refused(tmp_path, key):
    with MXIndexedRecordIO(tmp_path / "a.idx", tmp_path / "a.rec", "w", str) as writer:
        with pytest.raises(ValueError, match="the key"):
            writer.write_idx(key, b"record")
        assert writer.tell() == 0
