"""Slices, and operators that take arrays of indices."""

import numpy as np

from ..inputs import FLOATS, LARGE, NUMBERS, given, indices, signed
from ..record import Error, Record, call, zero_gradient

MOVES = {"dtypes": NUMBERS, "error": Error.NONE}
GRID = signed(4, 5)
EMPTY = {"eager_only": True, "differentiable": False}
# Fractions are truncated; the others lie outside an axis of 5.
STRAYS = given([-1, 1.9, 7, -6]).as_constant().of_type("float32")


def region(begin, end, step=()):
    return tuple(map(slice, begin, end, step or [None] * len(begin)))


def slice_axis(x, axis, begin, end):
    return x[(slice(None),) * (axis % x.ndim) + (slice(begin, end),)]


def assign(x, values, **bounds):
    x[region(**bounds)] = values
    return x


def resolved(positions, size, mode):
    whole = positions.astype(np.int64)
    return whole % size if mode == "wrap" else np.clip(whole, 0, size - 1)


def pick(x, index, axis=-1, keepdims=False, mode="clip"):
    shape = list(x.shape)
    shape[axis] = 1
    picked = np.take_along_axis(x, resolved(index, x.shape[axis], mode).reshape(shape), axis)
    return picked if keepdims else picked.squeeze(axis)


def take(x, index, axis=0, mode="clip"):
    return np.take(x, resolved(index, x.shape[axis], mode), axis)


def one_hot(index, depth, on_value=1, off_value=0, dtype=None):
    return np.where(np.trunc(index)[..., None] == np.arange(depth), on_value, off_value)


RECORDS = [
    Record(
        "slice",
        lambda x, **bounds: x[region(**bounds)],
        [
            call(GRID, begin=(1, 0), end=(3, 4)),
            call(GRID, begin=(1,), end=(3,)),
            call(GRID, begin=(None, -3), end=(None, -1)).but(batched=True),
            call(GRID, begin=(1, 2), end=(9, 9)),
            call(GRID, begin=(-9, 0), end=(2, 2)).but(departs="oneDNN rejects the unclamped begin"),
            call(GRID, begin=(0, 1), end=(4, 5), step=(None, 3)),
            call(GRID, begin=(None, None), end=(None, None), step=(-1, -1)),
            call(GRID, begin=(9, 4), end=(0, -9), step=(-2, -1)),
            call(signed(2, 3, 2, 4), begin=(1, 0, 0, 1), end=(2, 3, 1, 4), step=(1, 2, 1, 2)),
            call(GRID, begin=(0, 2), end=(4, 2)).but(**EMPTY),
            call(GRID, begin=(3,), end=(1,)).but(**EMPTY),
            call(signed(*LARGE), begin=(3, 5), end=(-2, -7)),
            call(signed(*LARGE), begin=(None, None), end=(None, None), step=(-1, 2)),
        ],
        [
            call(GRID, begin=(0,), end=(2,), step=(0,)),
            call(GRID, begin=(0, 0), end=(2,)),
            call(GRID, begin=(0, 0), end=(2, 2), step=(1,)),
            call(GRID, begin=(0, 0, 0), end=(1, 1, 1)),
        ],
        **MOVES,
    ),
    Record(
        "slice_axis",
        slice_axis,
        [
            call(GRID, axis=0, begin=1, end=3),
            call(GRID, axis=1, begin=2, end=None).but(batched=True),
            call(signed(2, 5, 3), axis=-2, begin=-4, end=-1),
            call(signed(*LARGE), axis=1, begin=7, end=300),
        ],
        [
            call(GRID, axis=2, begin=0, end=1),
            call(GRID, axis=0, begin=1, end=9),
            call(GRID, axis=0, begin=-9, end=2),
            call(GRID, axis=0, begin=3, end=2),
        ],
        **MOVES,
    ),
    Record(
        "_slice_assign",
        assign,
        [
            call(GRID, signed(2, 3), begin=(1, 2), end=(3, 5)),
            call(GRID, signed(1, 5), begin=(-1,), end=(None,)),
            call(GRID, signed(2, 3), begin=(3, None), end=(0, None), step=(-2, 2)),
            call(GRID, GRID, begin=(None, None), end=(None, None), step=(-1, -1)),
            call(signed(*LARGE), signed(200, 300), begin=(5, 7), end=(205, 307)),
        ],
        [
            call(GRID, signed(2, 2), begin=(1, 2), end=(3, 5)),
            call(GRID, signed(2, 5), begin=(0,), end=(2,), step=(0,)),
        ],
        differentiable=False,
        **MOVES,
    ),
    Record(
        "_slice_assign_scalar",
        lambda x, scalar=0, **bounds: assign(x, scalar, **bounds),
        [
            call(GRID, scalar=7, begin=(1, 2), end=(3, 5)),
            call(GRID, begin=(-1,), end=(None,)),
            call(GRID, scalar=2.5, begin=(3, None), end=(0, None), step=(-2, 2)),
            call(GRID, scalar=7, begin=(2,), end=(2,)),
            call(signed(*LARGE), scalar=7, begin=(5, 7), end=(205, 307)),
        ],
        [call(GRID, begin=(0, 0, 0), end=(1, 1, 1))],
        differentiable=False,
        **MOVES,
    ),
    Record(
        "pick",
        pick,
        [
            call(GRID, indices(0, 5, 4)),
            call(GRID, indices(0, 4, 5).of_type("int32"), axis=0),
            call(GRID, indices(0, 5, 4), keepdims=True),
            call(GRID, indices(0, 5, 4, 1), keepdims=True),
            call(GRID, indices(0, 5, 4, 1)),
            call(signed(2, 3, 4), indices(0, 3, 2, 4).of_type("int64"), axis=1),
            call(signed(5), indices(0, 5, 1)),
            call(GRID, STRAYS, mode="clip"),
            call(GRID, STRAYS, mode="wrap"),
            call(signed(20_011, 5), indices(0, 5, 20_011)),
        ],
        [
            call(GRID, indices(0, 5, 5)),
            call(GRID, indices(0, 5, 1, 4)),
            call(GRID, indices(0, 5, 4), axis=2),
            call(GRID, indices(0, 5, 4), axis=None),
        ],
        **MOVES,
    ),
    Record(
        "take",
        take,
        [
            call(GRID, indices(0, 4, 7)),
            call(GRID, indices(0, 5, 2, 3).of_type("int32"), axis=1),
            call(signed(2, 3, 4), indices(0, 3, 2, 2).of_type("int64"), axis=-2),
            call(signed(5), indices(0, 5, 5), mode="raise"),
            call(signed(5, 2), STRAYS, mode="clip"),
            call(signed(5, 2), STRAYS, mode="wrap"),
            call(GRID, STRAYS, axis=1, mode="clip"),
            call(GRID, STRAYS, axis=1, mode="wrap"),
            # Many repeats, which threads must not add into the gradient at once.
            call(signed(13, 331), indices(0, 13, 400)),
            call(signed(*LARGE), indices(0, 9, 200), axis=1),
        ],
        [
            call(GRID, given([4]), mode="raise"),
            call(GRID, given([-1]), axis=1, mode="raise"),
            call(GRID, given([0]), axis=2),
        ],
        **MOVES,
    ),
    Record(
        "one_hot",
        one_hot,
        [
            call(indices(0, 4, 5), depth=4),
            call(indices(0, 3, 2, 3), depth=3, on_value=2.5, off_value=-1, dtype="float64"),
            call(indices(0, 3, 4), depth=3, on_value=2.5, dtype="int32").values_only(*NUMBERS),
            call(given([-1, 1.9, 3, -0.5]), depth=3).but(dtypes=FLOATS),
            call(indices(0, 10, 7_001), depth=10),
        ],
        [call(indices(0, 4, 5), depth=-1)],
        result_type=lambda _, dtype="float32", **attributes: dtype,
        gradient=zero_gradient,
        batched=True,
        **MOVES,
    ),
]
