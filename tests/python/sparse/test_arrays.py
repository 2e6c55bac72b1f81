"""Building, converting, cutting and storing sparse arrays, against SciPy."""

import copy
import pickle
import struct

import numpy as np
import pytest
import scipy.sparse

import mxnet as mx
from helpers import ALL_TYPES, assert_equal
from mxnet import nd
from mxnet.ndarray.sparse import csr_matrix, row_sparse_array

from .samples import SPARSE, STORAGES, assert_holds, each_context, each_seed, holey, stored

MATRIX = np.float32([[0, 1, 0], [0, 0, 0], [2, 0, 3]])


def assert_same_parts(ours, theirs):
    for part in ("data", "indices", "indptr"):
        assert_equal(getattr(ours, part), getattr(theirs, part))


@each_context
@each_seed
def test_csr_has_the_parts_of_scipy(seed, ctx):
    random = np.random.RandomState(seed)
    values = holey(random, *random.randint(1, 9, 2))
    theirs = scipy.sparse.csr_matrix(values)
    listed = theirs.tocoo()
    twice = (np.tile(each[::-1], 2) for each in (listed.data / 2, listed.row, listed.col))
    halves, rows, columns = twice
    for ours in (
        stored(values, "csr", ctx),
        nd.array(theirs, ctx),
        nd.sparse.array(theirs.tocsc(), ctx),
        csr_matrix(values, ctx=ctx),
        csr_matrix((theirs.data, theirs.indices, theirs.indptr), values.shape, ctx),
        csr_matrix((halves, (rows, columns)), values.shape, ctx),
    ):
        assert (type(ours), ours.context, ours.dtype) == (nd.sparse.CSRNDArray, ctx, np.float32)
        assert_same_parts(ours, theirs)
        assert_same_parts(ours.asscipy(), theirs)
        assert_equal(nd.contrib.getnnz(ours, axis=1), theirs.getnnz(1))
        assert_equal(nd.contrib.getnnz(ours, axis=0), theirs.getnnz(0))


@pytest.mark.parametrize("dtype", ALL_TYPES)
def test_every_storage_converts_to_every_other(dtype):
    values = MATRIX.astype(dtype)
    for source in STORAGES:
        for target in STORAGES:
            converted = stored(values, source).tostype(target)
            assert (converted.stype, converted.dtype) == (target, values.dtype)
            assert_equal(converted, values)
            other = nd.ones((3, 3), mx.gpu()).tostype(target)
            assert stored(values, source).copyto(other) is other
            assert_holds(other, values.astype("float32"), target)


@pytest.mark.parametrize("stype", SPARSE)
@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (0, 0)])
def test_arrays_without_elements(stype, shape):
    x = stored(np.zeros(shape, "float32"), stype)
    for result in (x, x + x, x * x, -x, pickle.loads(pickle.dumps(x))):
        assert_holds(result, np.zeros(shape), stype)


def test_rows_that_hold_nan_are_stored():
    x = nd.array([[0, 0], [np.nan, 0], [-0.0, 0], [0, -1]]).tostype("row_sparse")
    assert_equal(x.indices, [1, 3])


@pytest.mark.parametrize("stype", SPARSE)
def test_assignment_reaches_every_handle_and_no_copy(stype):
    x = stored(MATRIX, stype)
    alias, copies = x.detach(), [x.copy(), copy.deepcopy(x), nd.array(x), x.tostype(stype), x * 1]
    x.data[:] = 9
    assert_holds(x, MATRIX, stype)
    for value in (2, MATRIX.T, nd.array(MATRIX * 3), stored(MATRIX, "csr"), [1, 0, 2], 0):
        x[:] = value
        assert_holds(alias, np.broadcast_to(np.asarray(value), (3, 3)), stype)
    assert x.data.size == 0
    for each in copies:
        assert_holds(each, MATRIX, stype)
    dense = nd.ones((2, 3, 3))
    dense[1] = copies[0]
    assert_equal(dense[1], MATRIX)


@each_context
@each_seed
def test_rows_and_columns_of_csr(seed, ctx):
    random = np.random.RandomState(seed)
    values = holey(random, 7, 6)
    ours, theirs = stored(values, "csr", ctx), scipy.sparse.csr_matrix(values)
    top, bottom, left, right = random.randint(-8, 9, 4).tolist()
    rows = random.randint(0, 7, 9)
    assert_same_parts(ours[top:bottom], theirs[top:bottom])
    assert_same_parts(ours[-1], theirs[-1])
    part = nd.slice(ours, begin=(top, left), end=(bottom, right))
    assert_same_parts(part, theirs[top:bottom, left:right])
    assert_same_parts(nd.take(ours, nd.array(rows - 7, ctx), mode="wrap"), theirs[rows])
    joined = nd.concat(ours, ours[2:4], dim=0)
    assert_same_parts(joined, scipy.sparse.vstack([theirs, theirs[2:4]]))


@each_context
def test_retain(ctx):
    kept = stored(MATRIX, "row_sparse", ctx).retain(nd.array([2, 1, 2], ctx))
    assert_holds(kept, MATRIX * [[0], [1], [1]], "row_sparse")
    assert_equal(kept.indices, [1, 2])
    for row in (3, -1):
        with pytest.raises(IndexError, match="out of range"):
            kept.retain(nd.array([row], ctx)).wait_to_read()


@pytest.mark.parametrize("stype", SPARSE)
def test_memory_is_never_read_as_dense(stype, tmp_path):
    x = stored(MATRIX, stype)
    for use in (
        x.to_dlpack_for_read,
        lambda: x.reshape(9),
        lambda: x.flatten(inplace=True),
        lambda: nd.save(tmp_path / "x.safetensors", {"x": x}),
    ):
        with pytest.raises(mx.MXNetError, match="tostype"):
            use()
    assert_equal(np.asarray(x), MATRIX)


@pytest.mark.parametrize(
    ("parts", "rule"),
    [
        (([1, 2], [0, 1], [0, 2]), "one item more than the 2 rows"),
        (([1, 2], [0, 1], [1, 1, 2]), "start with 0"),
        (([1, 2], [0, 1], [0, 3, 2]), "must not decrease"),
        (([1, 2], [0, 1], [0, 1, 1]), "end with the number of indices"),
        (([1, 2], [0, 3], [0, 1, 2]), "row 1: the index 3 is not within the 3 columns"),
        (([1, 2], [-1, 0], [0, 2, 2]), "not within"),
        (([1, 2], [3, 0], [0, 2, 2]), "not within"),
        (([1], [0, 1], [0, 1, 2]), "data must"),
        (([1, 2], [0, 1.5], [0, 1, 2]), "integers"),
        (([1, 2], [[0, 1]], [0, 1, 2]), "vector"),
        (([[1, 2, 3]], [2]), "not within the 2 rows"),
        (([[1, 2, 3]] * 2, [1, 0]), "must ascend"),
        (([[1, 2, 3]] * 2, [1, 1]), "without repeats"),
        (([[1, 2]], [1]), "data must"),
    ],
)
def test_malformed_parts_are_refused(parts, rule):
    with pytest.raises(mx.MXNetError, match=f"malformed.*{rule}"):
        (csr_matrix if len(parts) == 3 else row_sparse_array)(parts, (2, 3))


@pytest.mark.parametrize("dtype", ["float32", "int8", "bfloat16"])
def test_the_columns_of_a_row_may_come_in_any_order(dtype):
    matrix = csr_matrix(([1, 2, 3, 4], [2, 0, 1, 1], [0, 2, 2, 4]), (3, 3), dtype=dtype)
    assert matrix.dtype == mx.nd.zeros(1, dtype=dtype).dtype
    assert_equal(matrix.astype("float32"), [[2, 0, 1], [0, 0, 0], [0, 7, 0]])
    assert_equal(matrix.indices, [0, 2, 1])


def test_files_keep_the_storage(tmp_path):
    arrays = {stype: stored(MATRIX, stype, mx.gpu()) for stype in STORAGES}
    nd.save(tmp_path / "x", {**arrays, "zeros": nd.zeros((4, 2), stype="csr")})
    loaded = nd.load(tmp_path / "x")
    assert_holds(loaded.pop("zeros"), np.zeros((4, 2)), "csr")
    for stype, x in loaded.items():
        assert x.context == mx.gpu()
        assert_holds(x, MATRIX, stype)


@pytest.mark.parametrize("stype", SPARSE)
@pytest.mark.parametrize("stale", [0, 1, 70])
def test_a_file_that_mxnet_saved_while_the_array_was_being_computed(stype, stale, tmp_path):
    nd.save(tmp_path / "x", [stored(MATRIX, stype), nd.ones(2)])
    whole = (tmp_path / "x").read_bytes()
    # The values' first size is the one that the array had before.
    x, after = nd.load_frombuffer(whole[:36] + struct.pack("<q", stale) + whole[44:])
    assert_holds(x, MATRIX, stype)
    assert_equal(after, [1, 1])


@pytest.mark.parametrize("stype", SPARSE)
@pytest.mark.parametrize("count", [0, 1, 2, 4])
def test_a_damaged_count_of_indices_is_refused(stype, count, tmp_path):
    # Stored zeros are the worst case: in the wrong place they pass for "no names follow".
    if stype == "csr":
        x = csr_matrix(([0, 0, 5], [0, 1, 2], [0, 3]), (1, 3), dtype="float64")
    else:
        x = row_sparse_array(([[0], [0], [5]], [0, 1, 2]), (3, 1), dtype="float64")
    nd.save(tmp_path / "x", [x])
    whole = (tmp_path / "x").read_bytes()
    values = whole.index(struct.pack("<qddd", 3, 0, 0, 5)) + 8
    with pytest.raises(mx.MXNetError):
        nd.load_frombuffer(whole[: values - 8] + struct.pack("<q", count) + whole[values:])


@pytest.mark.parametrize("stype", SPARSE)
def test_a_damaged_file_is_refused_or_well_formed(stype, tmp_path):
    nd.save(tmp_path / "x", [stored(MATRIX, stype)])
    whole = (tmp_path / "x").read_bytes()
    with pytest.raises(mx.MXNetError, match=r"array 1 of 1: a malformed.*not within"):
        nd.load_frombuffer(whole[:-16] + struct.pack("<qq", 3, 0))
    for position in range(24, len(whole)):
        for byte in (b"\0", b"\2", b"\xff"):
            try:
                (x,) = nd.load_frombuffer(whole[:position] + byte + whole[position + 1 :])
            except mx.MXNetError:
                continue
            if x.stype != "default":
                x.check_format()


def test_archives_of_mxnet_2(tmp_path):
    members = {"data": np.float32([1, 2, 3]), "indices": [1, 0, 2], "indptr": [0, 1, 1, 3]}
    members.update(shape=[3, 3], format=b"csr")
    np.savez(tmp_path / "x.npz", b=MATRIX, **{f"w/{key}": each for key, each in members.items()})
    loaded = nd.load(tmp_path / "x.npz")
    assert sorted(loaded) == ["b", "w"]
    assert_holds(loaded["w"], MATRIX, "csr")
