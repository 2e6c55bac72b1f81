"""Reductions."""

import numpy as np
from numpy import inf, nan

from ..inputs import FLOATS, LARGE, NUMBERS, Input, distinct, given, positive, signed
from ..record import Error, Record, call, zero_gradient

SPECIAL_ROWS = given([[1, nan, 3], [nan, 1, 3], [1, inf, 3], [-inf, -inf, -inf], [1, 2, nan]])
MANY_ONES = Input((70_000,), lambda *_: np.ones(70_000))


def reduction(name, function, *cases, draw=distinct, **traits):
    def reference(x, axis=None, keepdims=False, exclude=False):
        if axis in (None, ()):  # Everything, whatever `exclude` says.
            return function(x, keepdims=keepdims)
        named = {each % x.ndim for each in np.atleast_1d(axis)}
        axes = set(range(x.ndim)) - named if exclude else named
        return function(x, axis=tuple(axes), keepdims=keepdims)

    x = draw(2, 3, 4)
    return Record(
        name,
        reference,
        [
            call(x),
            call(x, keepdims=True),
            call(x, axis=(), exclude=True),
            call(x, axis=0),
            call(x, axis=-1).but(batched=True),
            call(x, axis=1, keepdims=True).but(batched=True),
            call(x, axis=(2, 0)),
            call(x, axis=(0, 1, 2)),
            call(x, axis=0, exclude=True),
            call(x, axis=(-2,), exclude=True, keepdims=True),
            call(x, axis=(0, 1, 2), exclude=True),
            call(draw(3, 1), axis=1),
            call(draw(2, 2, 3, 2, 2), axis=(1, 3)),
            call(draw(*LARGE)),
            call(draw(*LARGE), axis=0),
            call(draw(*LARGE), axis=1),
            call(draw(29, 7, 301), axis=(0, 2)),
            call(SPECIAL_ROWS, axis=1).values_only(),
            *cases,
        ],
        [call(x, axis=3), call(x, axis=-4), call(x, axis=(1, 1)), call(x, axis=(2, -1))],
        **traits,
    )


def extremum(name, function, tied):
    """Each tied element gets the whole gradient."""
    ties = call(given(tied)).slopes([0, 1, 1])
    return reduction(name, function, ties, dtypes=NUMBERS, error=Error.NONE)


def argmax(x, axis=None, keepdims=False):
    return np.argmax(x, axis=axis, keepdims=keepdims)


RECORDS = [
    reduction(
        "sum",
        np.sum,
        call(positive(5_000)).values_only("float16"),
        call(given([2**53, 1])).gives([2**53 + 1], dtypes=("int64",)),
        draw=signed,
        dtypes=NUMBERS,
        error=Error.SUM,
    ),
    reduction(
        "mean",
        np.mean,
        call(MANY_ONES).values_only("float16").but(departs="its float16 sum overflows"),
        draw=signed,
        dtypes=(*FLOATS, "int32", "int64"),
        error=Error.SUM,
    ),
    extremum("max", np.max, [1, 3, 3]),
    extremum("min", np.min, [3, 1, 1]),
    Record(
        "argmax",
        argmax,
        [
            call(distinct(2, 3, 4), axis=1).but(batched=True),
            call(distinct(2, 3, 4), axis=-1, keepdims=True),
            call(distinct(2, 3, 4)),
            call(distinct(2, 3), keepdims=True),
            call(distinct(5), axis=0),
            call(given([[1, 3, 3], [2, 2, 2]]), axis=1),
            call(SPECIAL_ROWS, axis=1).values_only(),
            call(distinct(*LARGE), axis=0),
            call(distinct(*LARGE), axis=1),
            call(distinct(*LARGE)),
        ],
        [call(distinct(2, 3), axis=2)],
        dtypes=NUMBERS,
        error=Error.NONE,
        gradient=zero_gradient,
    ),
]
