"""Wild indices, labels and lengths are clipped, wrapped, passed over or refused.

`make sanitize` also runs this file under AddressSanitizer.
"""

import functools
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pytest

import mxnet as mx
from helpers import ALL_TYPES, array, assert_equal, counting
from mxnet import nd
from wild import FLOATS, SIZE, agree, evaluate, full, wild_values
from wild import on_each_device as on_each_device

pytestmark = pytest.mark.usefixtures("on_each_device")


LEAST, GREATEST = -(2**63), 2**63 - 1


def whole(value):
    """The integer that an element of an index array stands for."""
    value = value.item()
    return LEAST if math.isnan(value) else int(min(max(value, LEAST), GREATEST))


# A rule gives the harmless index that has the effect of a wild one, or None if that is refused.
def clip(i):
    return min(max(i, 0), SIZE - 1)


def wrap(i):
    return i % SIZE


def within(low, high):
    return lambda i: i if low <= i <= high else None


def from_either_end(i):
    return i % SIZE if -SIZE <= i < SIZE else None


def pass_over(i):
    return i if 0 <= i < SIZE else SIZE


def clip_length(i):
    return min(max(i, 0), SIZE)


strict = within(0, SIZE - 1)


@dataclass(frozen=True)
class Case:
    """`call` takes data with two lines of SIZE, and a vector with an index for each line."""

    name: str
    call: Callable
    rule: Callable
    # In NumPy, for harmless indices. If None, it is what `call` gives for those in float64.
    reference: Callable | None = None
    gradient: Callable | None = None  # Of the sum of the result, where it is not the derivative.
    data_types: tuple = ALL_TYPES
    index_types: tuple | None = ALL_TYPES  # None if that of the data.
    error: type = IndexError
    needs_a_line: bool = False

    def type_pairs(self):
        return [(d, i) for d in self.data_types for i in self.index_types or [d]]


def of_each_line(x, i):
    return x[[0, 1], i]


def of_all_lines(x, i):
    return x[:, i]


def marks(i):
    return np.arange(SIZE) == i[:, None]


def inside(lengths):
    return np.arange(SIZE) < lengths[:, None]


def scattered(x, i, into):
    """The first rows of x.T, at the rows `i` of `into`."""
    into = np.array(into)
    for row, place in enumerate(i):
        into[place] = x.T[row]
    return into


def reversed_lines(x, lengths):
    return np.array([[*line[:n][::-1], *line[n:]] for line, n in zip(x, lengths, strict=True)])


def softmax(x, among=True):
    weights = np.exp(x) * among
    return weights / np.maximum(weights.sum(1, keepdims=True), 1e-30)


def hinge_gradient(x, i):
    side = marks(i) * 2 - 1
    return -2 * side * np.maximum(1 - side * x, 0)


def first_rows(x, count):
    return nd.take(x.T, nd.array(range(count)))


def ctc(x, label=None, **lengths):
    """Each line is a sample of SIZE steps and SIZE classes. Its only label is 1, unless given."""
    scores = x.T.expand_dims(2) * nd.arange(SIZE, dtype=x.dtype).reshape(1, 1, SIZE) / 8
    settings = {f"use_{name}": True for name in lengths}
    if label is None:
        label = nd.full((len(x), SIZE if "label_lengths" in lengths else 1), 1)
    return nd.CTCLoss(scores, label, **lengths, **settings)


def ctc_of_labels(x, i):
    return ctc(x, i.expand_dims(1), label_lengths=nd.full(len(x), 1))


def recurrent(mode, gates, x, i):
    states = [full((2, len(x), 1), 0.5, x)] * (2 if mode == "lstm" else 1)
    inputs = [x.T.expand_dims(2), full(8 * gates, 0.125, x), *states]
    settings = {"state_size": 1, "num_layers": 1, "bidirectional": True, "state_outputs": True}
    results = nd.RNN(*inputs, sequence_length=i, use_sequence_length=True, mode=mode, **settings)
    return (
        nd.concat(*(each.reshape(each.size) for each in results), dim=0) if len(x) else results[0]
    )


def hawkes(x, kinds=None, length=None):
    kinds = nd.full((len(x), SIZE), 1, dtype="int32") if kinds is None else kinds
    length = full(len(x), SIZE, x) if length is None else nd.floor(length)
    rates = full(SIZE, 0.5, x)
    return nd.contrib.hawkesll(x, rates, rates, x, x / 8, kinds, length, full(len(x), 4, x))[0]


def encoded_boxes(x, i):
    boxes = nd.stack(x * 0, x * 0, x, x, axis=2)
    anchors, ones = nd.slice_axis(boxes, 1, 0, 1), full(4, 1, x)
    samples = full((len(x), 1), 1, x)
    return nd.contrib.box_encode(samples, i.expand_dims(1), anchors, boxes, ones, ones)[0]


def take(mode, rule):
    return Case(f"take {mode}", lambda x, i: nd.take(x, i, 1, mode), rule, of_all_lines)


def by_lengths(operator):
    return lambda x, i: operator(x, i, use_sequence_length=True, axis=1)


CASES = [
    take("clip", clip),
    take("wrap", wrap),
    take("raise", strict),
    Case("batch_take", nd.batch_take, clip, of_each_line),
    Case("pick clip", nd.pick, clip, of_each_line),
    Case("pick wrap", lambda x, i: nd.pick(x, i, mode="wrap"), wrap, of_each_line),
    Case(
        "Embedding",
        lambda x, i: nd.Embedding(i, x.T, SIZE, len(x)),
        clip,
        lambda x, i: x.T[i],
        needs_a_line=True,
    ),
    Case(
        "gather_nd",
        lambda x, i: nd.gather_nd(x.T, i.expand_dims(0)),
        from_either_end,
        lambda x, i: x.T[i],
    ),
    Case(
        "scatter_nd",
        lambda x, i: nd.scatter_nd(first_rows(x, len(i)), i.expand_dims(0), shape=x.T.shape),
        from_either_end,
        lambda x, i: scattered(x, i, 0 * x.T),
        gradient=lambda x, i: inside(np.array([2, 2])),
    ),
    Case(
        "_scatter_set_nd",
        lambda x, i: nd._internal._scatter_set_nd(
            x.T, full((len(i), len(x)), 1, x), i.expand_dims(0), shape=x.T.shape
        ),
        from_either_end,
        lambda x, i: scattered(np.ones_like(x), i, x.T),
    ),
    Case(
        "index_copy",
        lambda x, i: nd.contrib.index_copy(x.T, i, full((len(i), len(x)), 1, x)),
        from_either_end,
        lambda x, i: scattered(np.ones_like(x), i, x.T),
    ),
    Case(
        "one_hot",
        lambda x, i: nd.one_hot(i, SIZE, dtype=x.dtype) * x,
        pass_over,
        lambda x, i: marks(i) * x,
    ),
    Case(
        "_onehot_encode",
        lambda x, i: nd._internal._onehot_encode(i, x),
        pass_over,
        lambda x, i: marks(i),
    ),
    Case(
        "fill_element_0index",
        lambda x, i: nd.fill_element_0index(x, full(len(x), 0, x), i),
        pass_over,
        lambda x, i: x * ~marks(i),
    ),
    Case("SequenceMask", by_lengths(nd.SequenceMask), clip_length, lambda x, i: x * inside(i)),
    Case(
        "SequenceLast",
        by_lengths(nd.SequenceLast),
        within(0, SIZE),
        lambda x, i: np.where(i == 0, 0, of_each_line(x, np.maximum(i - 1, 0))),
    ),
    Case(
        "SequenceReverse",
        by_lengths(nd.SequenceReverse),
        lambda i: within(0, SIZE)(max(i, 0)),
        reversed_lines,
    ),
    Case(
        "softmax",
        lambda x, i: nd.softmax(x, i, use_length=True),
        clip_length,
        lambda x, i: softmax(x, inside(i)),
        data_types=FLOATS,
    ),
    Case(
        "SoftmaxOutput",
        nd.SoftmaxOutput,
        pass_over,
        lambda x, i: softmax(x),
        gradient=lambda x, i: softmax(x) - marks(i),
        data_types=FLOATS,
    ),
    Case("SVMOutput", nd.SVMOutput, pass_over, lambda x, i: x, hinge_gradient, FLOATS),
    Case(
        "softmax_cross_entropy",
        nd.softmax_cross_entropy,
        strict,
        lambda x, i: -np.log(of_each_line(softmax(x), i)).sum(keepdims=True),
        data_types=FLOATS,
    ),
    Case("CTCLoss label", ctc_of_labels, strict, data_types=FLOATS),
    *(
        Case(
            f"CTCLoss {name}",
            lambda x, i, name=name: ctc(x, **{name: i}),
            within(0, SIZE),
            data_types=FLOATS,
            error=mx.MXNetError,
        )
        for name in ("data_lengths", "label_lengths")
    ),
    *(
        Case(
            f"RNN {mode}", functools.partial(recurrent, mode, gates), clip_length, data_types=FLOATS
        )
        for mode, gates in {"rnn_tanh": 1, "gru": 3, "lstm": 4}.items()
    ),
    Case(
        "count_sketch",
        lambda x, i: nd.contrib.count_sketch(
            x.T, i.expand_dims(0), full((1, len(i)), 1, x), out_dim=SIZE
        ),
        strict,
        lambda x, i: x.T @ marks(i),
        data_types=FLOATS,
        index_types=None,
    ),
    Case(
        "hawkesll marks",
        lambda x, i: hawkes(x, kinds=nd.tile(i.expand_dims(1), (1, SIZE))),
        strict,
        data_types=FLOATS,
        index_types=("int32",),
    ),
    Case(
        "hawkesll valid_length",
        lambda x, i: hawkes(x, length=i),
        clip_length,
        data_types=FLOATS,
        index_types=None,
    ),
    Case("box_encode", encoded_boxes, strict, data_types=FLOATS, index_types=None),
]


def name_of(case):
    return case.name


def data_of(dtype):
    return (counting(2, SIZE) + 1).astype(dtype) if dtype != "bool" else counting(2, SIZE) % 2 > 0


def slopes(function, x, step=1e-4):
    nudges = np.eye(x.size).reshape(x.size, *x.shape) * step
    rises = [function(x + each).sum() - function(x - each).sum() for each in nudges]
    return np.reshape(rises, x.shape) / (2 * step)


@functools.cache
def expected(case, index, is_bool):
    x, i = data_of("bool" if is_bool else "float64").astype("float64"), np.array([index, 1])
    if case.reference is None:
        return evaluate(case.call, x, i.astype((case.index_types or ["float64"])[0]))
    gradient = case.gradient(x, i) if case.gradient else slopes(lambda x: case.reference(x, i), x)
    return case.reference(x, i), gradient


@pytest.mark.parametrize("case", CASES, ids=name_of)
def test_wild_indices(case):
    for data_type, index_type in case.type_pairs():
        x = data_of(data_type)
        for value in wild_values(index_type):
            i = np.array([value, 1], index_type)
            index = case.rule(whole(i[0]))
            if index is None:
                with pytest.raises(case.error, match=r"out of range|a sample has"):
                    evaluate(case.call, x, i)
                continue
            wanted = expected(case, index, data_type == "bool")
            for position, actual in enumerate(evaluate(case.call, x, i)):
                assert agree(actual, wanted[position]), (data_type, i, actual, wanted[position])


@pytest.mark.parametrize("case", [each for each in CASES if not each.needs_a_line], ids=name_of)
def test_no_indices_and_no_data(case):
    for data_type, index_type in case.type_pairs():
        result = evaluate(case.call, np.zeros((0, SIZE), data_type), np.zeros(0, index_type))[0]
        # The sum over no rows is 0, and so is each of the SIZE sketches of no elements.
        size = {"softmax_cross_entropy": 1, "count_sketch": SIZE * SIZE}.get(case.name, 0)
        assert_equal(result.ravel(), np.zeros(size))


SELECTIONS = {
    **{mode: functools.partial(nd.take, mode=mode) for mode in ("clip", "wrap", "raise")},
    "gather_nd": lambda x, i: nd.gather_nd(x, i.expand_dims(0)),
    "brackets": lambda x, i: x[i],
}


@pytest.mark.parametrize("select", [*SELECTIONS, "Embedding"])
def test_no_indices_select_nothing(select):
    call = SELECTIONS.get(select, lambda x, i: nd.Embedding(i, x, 2, SIZE))
    for data_type, index_type in itertools.product(ALL_TYPES, set(ALL_TYPES) - {"bool"}):
        result, *gradient = evaluate(call, data_of(data_type), np.zeros(0, index_type))
        assert result.shape == (0, SIZE)
        assert not np.any(gradient)


INTO_NOTHING = {
    **SELECTIONS,
    "batch_take": lambda x, i: nd.batch_take(x.T, i),
    "pick": lambda x, i: nd.pick(x.T, i),
    "pick wrap": lambda x, i: nd.pick(x.T, i, mode="wrap"),
    "scatter_nd": lambda x, i: nd.scatter_nd(full((2, 2), 1, x), i.expand_dims(0), shape=x.shape),
    "index_copy": lambda x, i: nd.contrib.index_copy(x, i, full((2, 2), 1, x)),
}


@pytest.mark.parametrize("name", INTO_NOTHING)
def test_an_empty_axis_has_no_valid_index(name):
    for data_type, index_type in itertools.product(ALL_TYPES, ALL_TYPES):
        with pytest.raises(IndexError):
            evaluate(INTO_NOTHING[name], np.zeros((0, 2), data_type), np.zeros(2, index_type))


@pytest.mark.parametrize("index_type", sorted(set(ALL_TYPES) - {"bool"}))
def test_brackets(index_type):
    for data_type, value in itertools.product(ALL_TYPES, wild_values(index_type)):
        x, i = data_of(data_type), np.array([value, 1], index_type)
        target = array(x)
        if -SIZE <= i[0].item() < SIZE:
            assert_equal(target[:, array(i)], x[:, i.astype(int)])
            x[:, i.astype(int)] = target[:, array(i)] = 0
        else:
            with pytest.raises(IndexError):
                target[:, array(i)]
            with pytest.raises(IndexError):
                target[:, array(i)] = 0
        assert_equal(target, x)


@pytest.mark.parametrize("dtype", sorted(set(ALL_TYPES) - {"bool"}))
def test_raveling_is_plain_arithmetic(dtype):
    """As in MXNet, nothing is checked against the shape, since nothing is read through it."""
    values = np.array(wild_values(dtype), dtype)
    positions = np.array([whole(each) for each in values])
    rests = np.fmod(positions, SIZE)
    with np.errstate(over="ignore"):
        coordinates = np.stack([(positions - rests) // SIZE, rests]).astype(dtype)
        flat = (positions * SIZE + positions).astype(dtype)
    assert_equal(nd.unravel_index(array(values), shape=(2, SIZE)), coordinates)
    assert_equal(nd.ravel_multi_index(array(np.stack([values, values])), shape=(2, SIZE)), flat)
    assert nd.unravel_index(array(values[:0]), shape=(2, SIZE)).asnumpy().shape == (2, 0)
    assert nd.ravel_multi_index(array(coordinates[:, :0]), shape=(2, SIZE)).asnumpy().shape == (0,)


@pytest.mark.parametrize("index_type", ALL_TYPES)
def test_any_mask_but_zero_selects(index_type):
    mask = np.array([0, *wild_values(index_type)], index_type)
    for data_type in ALL_TYPES:
        x = counting(len(mask), 2, dtype=data_type)
        result, *gradient = evaluate(nd.contrib.boolean_mask, x, mask)
        assert_equal(result, x[mask != 0])
        assert all(((mask != 0) == each.T).all() for each in gradient)
