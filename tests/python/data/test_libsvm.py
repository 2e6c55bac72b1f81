"""LibSVMIter."""

import numpy as np
import pytest

import mxnet as mx
from helpers import assert_equal

TEXT = "1 0:0.5 2:1.25\n-2\n# A comment\n\n+3:2 qid:7 2:1e1\t1:2 # Unsorted\n4 2:-1\n"
ROWS = np.float32([[0.5, 0, 1.25], [0, 0, 0], [0, 2, 10], [0, 0, -1]])
LABELS = np.float32([1, -2, 3, 4])


def batches(tmp_path, text=TEXT, **settings):
    (tmp_path / "data").write_bytes(text.encode())
    return mx.io.LibSVMIter(data_libsvm=tmp_path / "data", data_shape=(3,), **settings)


@pytest.mark.parametrize("text", [TEXT, "\ufeff" + TEXT.replace("\n", " \r\n"), TEXT.strip()])
def test_the_last_batch_borrows_from_the_next_epoch(tmp_path, text):
    iterator = batches(tmp_path, text, batch_size=3)
    for batch, rows, pad in zip(iterator, ([0, 1, 2], [3, 0, 1]), (0, 2), strict=True):
        batch.data[0].check_format()
        assert (batch.data[0].stype, batch.pad) == ("csr", pad)
        assert_equal(batch.data[0], ROWS[rows])
        assert_equal(batch.label[0], LABELS[rows])
    iterator.reset()
    assert_equal(next(iterator).label[0], LABELS[[2, 3, 0]])


def test_parts_padding_and_sparse_labels(tmp_path):
    settings = {"label_libsvm": tmp_path / "data", "label_shape": (3,), "dtype": "float64"}
    settings.update(num_parts=2, part_index=1, round_batch=False)
    (batch,) = batches(tmp_path, batch_size=3, **settings)
    for matrix in (*batch.data, *batch.label):
        assert (matrix.stype, matrix.dtype) == ("csr", np.float64)
        assert_equal(matrix, [ROWS[1], ROWS[3], [0, 0, 0]])


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("1 3:1", "the index 3 is outside"),
        ("1 -1:1", "the index -1 is outside"),
        ("1 1:1 0:2 1:3", "the index 1 occurs twice"),
        ("1 0:1,5", "'0:1,5' is not of the form"),
        ("1 0.5:1", "'0.5:1' is not of the form"),
        ("1 2", "'2' is not of the form"),
        ("1,2 0:1", "it must start with one number"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, complaint):
    with pytest.raises(mx.MXNetError, match=f"data': line 7: {complaint}"):
        list(batches(tmp_path, TEXT + line, batch_size=2))


@pytest.mark.parametrize(
    ("line", "dtype"), [("1 0:2.5", "int32"), ("-1 0:2", "uint8"), ("1 0:1e39", "float32")]
)
def test_a_number_that_the_type_cannot_hold_is_refused(tmp_path, line, dtype):
    with pytest.raises(mx.MXNetError, match=f"line 1: .* is no {dtype}"):
        list(batches(tmp_path, line, batch_size=1, dtype=dtype))
