"""CSVIter and MNISTIter."""

import gzip

import numpy as np
import pytest

import mxnet as mx

from .pictures import mnist_files

CLEAN = "1,2.5\n-3,4e2\n5,6\n"


def rows(path, text, **settings):
    path.write_bytes(text.encode())
    iterator = mx.io.CSVIter(data_csv=path, **{"data_shape": 2, "batch_size": 1, **settings})
    return np.concatenate([each.data[0].asnumpy() for each in iterator]).tolist()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r").rstrip(),
        "\n" + CLEAN.replace("\n", ",\n,,\n"),
        '"1", +2.5\n -3 ,4E+2\n5,"6"',
    ],
)
def test_untidy_csv(tmp_path, text):
    assert rows(tmp_path / "é a;b.csv", text) == [[1, 2.5], [-3, 400], [5, 6]]


def test_lines_longer_than_a_read(tmp_path):
    table = np.arange(90_000).reshape(3, -1).tolist()
    text = "".join(",".join(map(str, row)) + "\r\n" for row in table)
    assert rows(tmp_path / "a", text, data_shape=(np.int64(30_000),)) == table


def test_integers_are_exact(tmp_path):
    assert rows(tmp_path / "a", f"{2**62 + 1},3.0", dtype="int64") == [[2**62 + 1, 3]]


@pytest.mark.parametrize(
    ("text", "settings", "complaint"),
    [
        ("x,y\n1,2", {}, "line 1: field 1, 'x'.*header"),
        ("1;2", {}, "'1;2'.*separator"),
        ("1,2\n\n3", {}, "line 3: it has 1 numbers"),
        ("1,2,3", {}, "it has 3 numbers"),
        (",2", {}, "field 1, ''"),
        ("1,2.5", {"dtype": "int32"}, "'2.5', is no int32"),
        ("1,256", {"dtype": "uint8"}, "'256', is no uint8"),
        ("1,70000", {"dtype": "float16"}, "'70000', is no float16"),
        ("1,-1e39", {}, "'-1e39', is no float32"),
        ("\n", {}, "too few samples"),
    ],
)
def test_bad_csv(tmp_path, text, settings, complaint):
    with pytest.raises(mx.MXNetError, match=f"table.csv.*{complaint}"):
        rows(tmp_path / "table.csv", text, **settings)


@pytest.mark.parametrize("count", [2, 4])
def test_labels_match_the_rows(tmp_path, count):
    (tmp_path / "labels").write_text("1\n" * count)
    with pytest.raises(mx.MXNetError, match="different numbers of rows"):
        rows(tmp_path / "a", CLEAN, label_csv=tmp_path / "labels")


def test_protocol(tmp_path):
    for name in "ba":
        (tmp_path / name).write_text(f"{ord(name)}\n")
    iterator = mx.io.CSVIter(data_csv=tmp_path, data_shape=1, batch_size=1, data_name="x")
    assert iterator.provide_data == [("x", (1, 1))]
    for row, value in enumerate(b"ab"):
        assert iterator.iter_next()
        assert (iterator.getdata().asscalar(), iterator.getindex()[0]) == (value, row)
    assert not iterator.iter_next()
    assert not iterator.iter_next()


def test_mnist_is_shuffled_once(tmp_path):
    iterator = mx.io.MNISTIter(batch_size=10, flat=True, **mnist_files(tmp_path, 25))
    first = [(each.data[0].asnumpy(), each.label[0].asnumpy()) for each in iterator]
    pixels, digits = map(np.concatenate, zip(*first, strict=True))
    assert len(set(digits)) == 20
    assert digits.tolist() != sorted(digits)
    np.testing.assert_array_equal(pixels[:, 0] * 256, 6 * digits)
    iterator.reset()
    np.testing.assert_array_equal(iterator.next().label[0].asnumpy(), digits[:10])


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [(gzip.compress, "gzip"), (lambda b: b[:-1], "truncated"), (lambda b: b[1:], "not an IDX")],
)
def test_bad_mnist(tmp_path, damage, complaint):
    paths = mnist_files(tmp_path)
    (tmp_path / "images").write_bytes(damage((tmp_path / "images").read_bytes()))
    with pytest.raises(mx.MXNetError, match=f"images.*{complaint}"):
        mx.io.MNISTIter(batch_size=2, **paths)
