"""The iterators."""

import copy
import pickle
from collections import OrderedDict

import numpy as np
import pytest

from helpers import assert_equal, counting
from mxnet import nd
from mxnet.io import DataBatch, DataDesc, DataIter, NDArrayIter, PrefetchingIter, ResizeIter


def epochs(batches, count):
    seen = []
    for _ in range(count):
        seen.append([(each.data[0].asnumpy().tolist(), each.pad) for each in batches])
        batches.reset()
    return seen


@pytest.mark.parametrize(
    ("size", "ending", "wanted"),
    [
        (5, "pad", [[([0, 1, 2], 0), ([3, 4, 0], 1)]] * 2),
        (1, "pad", [[([0, 0, 0], 2)]] * 2),
        (5, "discard", [[([0, 1, 2], 0)]] * 2),
        (5, "roll_over", [[([0, 1, 2], 0)], [([3, 4, 0], 2), ([1, 2, 3], 0)]]),
        (2, "roll_over", [[], [([0, 1, 0], 2)]]),
        (0, "pad", [[], []]),
    ],
)
def test_incomplete_batches(size, ending, wanted):
    assert epochs(NDArrayIter(np.arange(size), None, 3, last_batch_handle=ending), 2) == wanted


def test_hard_reset_drops_what_would_roll_over():
    batches = NDArrayIter(np.arange(5), None, 3, last_batch_handle="roll_over")
    list(batches)
    batches.hard_reset()
    assert epochs(batches, 1) == [[([0, 1, 2], 0)]]


def test_shuffling_keeps_labels_with_their_samples():
    batches = NDArrayIter(np.arange(30), np.arange(30) * 2, 10, shuffle=True)
    orders = []
    for _ in range(2):
        pairs = [(each.data[0].asnumpy(), each.label[0].asnumpy()) for each in batches]
        data, labels = map(np.concatenate, zip(*pairs, strict=True))
        assert_equal(labels, data * 2)
        assert sorted(data) == list(range(30))
        orders.append(data.tolist())
        batches.reset()
    assert orders[0] != orders[1]


def test_names_types_and_layouts():
    ints = nd.ones((4, 2), dtype="int32")
    batches = NDArrayIter({"b": np.arange(4), "a": ints}, [ints, ints], 2)
    described = [(*each, each.dtype) for each in batches.provide_data]
    assert described == [("a", (2, 2), np.int32), ("b", (2,), np.float32)]
    assert [each.name for each in batches.provide_label] == ["_0_softmax_label", "_1_softmax_label"]
    assert NDArrayIter(OrderedDict(b=ints, a=ints)).provide_data[0].name == "b"
    by_time = NDArrayIter(counting(2, 3), np.arange(3), 2, layout="TN")
    assert epochs(by_time, 1) == [[([[0, 1], [3, 4]], 0), ([[2, 0], [5, 3]], 1)]]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((np.ones(4), np.ones(3)), ValueError, "numbers of samples"),
        ((np.ones(4), None, 0), ValueError, "batch_size"),
        ((np.ones(4), None, 2, False, "keep"), ValueError, "last_batch_handle"),
        (("file",), TypeError, "not str"),
        (([1, 2],), TypeError, "array of samples"),
    ],
)
def test_bad_arrays(arguments, error, message):
    with pytest.raises(error, match=message):
        NDArrayIter(*arguments)


def test_descriptions_survive_copies():
    desc = DataDesc("x", (2, 3), np.int32, "TN")
    for other in (pickle.loads(pickle.dumps(desc)), copy.deepcopy(desc)):
        assert (other, other.dtype, other.layout) == (("x", (2, 3)), np.int32, "TN")
    assert str(DataBatch([nd.ones(2)])) == "DataBatch: data shapes: [(2,)] label shapes: None"


def test_resizing():
    resized = ResizeIter(NDArrayIter(np.arange(2)), 3, reset_internal=False)
    assert [[data[0] for data, _ in each] for each in epochs(resized, 2)] == [[0, 1, 0], [1, 0, 1]]
    with pytest.raises(ValueError, match="no batches"):
        ResizeIter(NDArrayIter(np.arange(0)), 3).next()


def test_prefetching_joins_and_renames():
    sources = [NDArrayIter(np.arange(5) * scale, None, 3) for scale in (1, 10)]
    joined = PrefetchingIter(sources, rename_data=[{"data": "a"}, {"data": "b"}])
    assert [each.name for each in joined.provide_data] == ["a", "b"]
    assert_equal(joined.next().data[1], [0, 10, 20])
    joined.reset()
    assert epochs(joined, 2) == [[([0, 1, 2], 0), ([3, 4, 0], 1)]] * 2


def test_prefetching_passes_errors_on():
    class Broken(DataIter):
        provide_data, provide_label = [("data", (1,))], None

        def next(self):
            raise OSError("the disk is gone")

    with pytest.raises(OSError, match="disk"):
        PrefetchingIter(Broken()).next()
    with pytest.raises(AssertionError, match="fewer batches"):
        list(PrefetchingIter([NDArrayIter(np.ones(1)), NDArrayIter(np.ones(2))]))


def test_a_changed_description_keeps_its_type_and_layout():
    desc = DataDesc("words", (5, 2), np.int32, "TN")._replace(shape=(7, 2))
    assert (*desc, desc.dtype, desc.layout) == ("words", (7, 2), np.int32, "TN")


def test_prefetching_takes_a_tuple_of_iterators():
    parts = tuple(NDArrayIter(np.ones((2, 1)), data_name=name) for name in "ab")
    assert [len(batch.data) for batch in PrefetchingIter(parts)] == [2, 2]
