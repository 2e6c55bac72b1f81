"""Reductions."""

import numpy as np
from numpy import inf, nan

from ..inputs import FLOATS, LARGE, NUMBERS, Input, distinct, given, positive, signed, uniform
from ..record import Error, Record, call, zero_gradient

SPECIAL_ROWS = given([[1, nan, 3], [nan, 1, 3], [1, inf, 3], [-inf, -inf, -inf], [1, 2, nan]])
POSITIONS = {"dtypes": NUMBERS, "error": Error.NONE, "gradient": zero_gradient}
NO_EMPTY = "it has no empty arrays"
ONE_TYPE = "it fails for another type unless MXNET_SAFE_ACCUMULATION is set"
MANY_ONES = Input((70_000,), lambda *_: np.ones(70_000))


def reduction(name, function, *cases, draw=distinct, special=SPECIAL_ROWS, **traits):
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
            call(special, axis=1).values_only(),
            *cases,
        ],
        [call(x, axis=3), call(x, axis=-4), call(x, axis=(1, 1)), call(x, axis=(2, -1))],
        **traits,
    )


def extremum(name, function, tied):
    """Each tied element gets the whole gradient."""
    ties = call(given(tied)).slopes([0, 1, 1])
    return reduction(name, function, ties, dtypes=NUMBERS, error=Error.NONE)


def search(name, function, sign):
    def marked(position):
        """Longer than float16 and bytes can count, with the wanted element at a position."""
        return call(given(1 + sign * (np.arange(3000) == position)), axis=0)

    return Record(
        name,
        function,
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
            marked(127).values_only("float16", "int8", "uint8"),
            marked(2050).values_only("float16"),
        ],
        [
            call(distinct(2, 3), axis=2),
            marked(2049).values_only("float16"),
            marked(128).values_only("int8"),
            marked(256).values_only("uint8"),
        ],
        **POSITIONS,
    )


def near_one(*shape):
    """Factors of both signs whose product stays of order 1, however many there are."""
    spread = 0.5 / np.sqrt(np.prod(shape))

    def draw(random, dtype):
        # No np.exp, whose last digit differs between versions of NumPy, and so on the oracle.
        magnitudes = 1 + random.uniform(-spread, spread, shape) if dtype.kind == "f" else 1
        return magnitudes * random.choice([-1, 1], shape)

    return Input(shape, draw)


def product(name, function, *cases):
    return reduction(
        name,
        function,
        call(given([[2, 0, 3], [0, 4, 0]]), axis=1).but(gradient_departs="it gives NaN at a zero"),
        call(given([2, 3, 5])),
        call(signed(2, 0), axis=1).but(eager_only=True, differentiable=False, departs=NO_EMPTY),
        *cases,
        draw=near_one,
        dtypes=(*FLOATS, "int32", "int64"),
        error=Error.SUM,
    )


def norm(x, ord=2, axis=None, out_dtype=None, keepdims=False):
    scale = np.abs(x[np.isfinite(x)]).max(initial=0) or 1
    if ord == 1:
        return np.sum(np.abs(x), axis, keepdims=keepdims)
    return scale * np.sqrt(np.sum((x / scale) ** 2, axis, keepdims=keepdims))


RECORDS = [
    Record(
        "_np_cumsum",
        lambda a, axis=None, dtype=None: np.cumsum(a, axis),
        [
            call(signed(2, 3)),
            call(signed(2, 3, 4), axis=1).but(batched=True),
            call(signed(2, 3, 4), axis=0),
            call(signed(2, 3), axis=-1).but(departs="it refuses a negative axis"),
            call(signed(2, 3), axis=1, dtype="float64"),
            call(given([[1, 2, 3], [4, 0, 9]]), axis=1).values_only(*NUMBERS),
            call(signed(3, 5, 600), axis=1),
            call(MANY_ONES).values_only("float32"),
            call(SPECIAL_ROWS, axis=1).values_only(),
        ],
        [call(signed(2, 3), axis=2), call(signed(2, 3), axis=-3)],
        error=Error.SUM,
    ),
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
    reduction(
        "nansum",
        np.nansum,
        call(given([1, nan, 3])).slopes([1, 0, 1]).but(dtypes=FLOATS),
        call(SPECIAL_ROWS, axis=1).values_only().but(departs="an infinity makes its sum NaN"),
        special=given([[1, nan, 3], [nan, nan, nan]]),
        draw=signed,
        dtypes=NUMBERS,
        error=Error.SUM,
    ),
    product("prod", np.prod),
    product("nanprod", np.nanprod, call(given([2, nan, 3])).slopes([3, 0, 2]).but(dtypes=FLOATS)),
    Record(
        "norm",
        norm,
        [
            call(signed(2, 3, 4)),
            call(signed(2, 3, 4), ord=1, keepdims=True),
            call(signed(2, 3, 4), axis=-1).but(batched=True),
            call(signed(2, 3, 4), axis=(0, 2), keepdims=True),
            call(signed(2, 3, 4), ord=1, axis=(1, 2)),
            call(signed(3, 1), axis=1),
            call(signed(2, 3), axis=1, out_dtype="float64").but(departs=ONE_TYPE),
            call(signed(2, 3), ord=1, out_dtype="float32").but(departs=ONE_TYPE),
            call(given([0, -1, 2]), ord=1).slopes([0, -1, 1]),
            call(given([[3e30, 4e30], [0, 0]]), axis=1).values_only("float32"),
            call(given([3e-30, 4e-30])).values_only("float32"),
            call(given([3e200, 4e200])).values_only("float64"),
            call(given([3e-200, 4e-200])).values_only("float64"),
            call(given([[1, inf], [nan, 1], [0, 0]]), axis=1).values_only(),
            call(uniform(100, 200, 50)).values_only("float16"),
            call(given([3, 4])).gives([5], dtypes=("int32",), departs="it rounds each step"),
            call(signed(*LARGE)),
            call(signed(*LARGE), axis=0),
        ],
        [call(signed(2, 3), ord=3), call(signed(2, 3), axis=2)],
        error=Error.POSITIVE_SUM,
        result_type=lambda dtype, out_dtype=None, **_: out_dtype or dtype,
    ),
    search("argmax", np.argmax, 1),
    search("argmin", np.argmin, -1),
    Record(
        "argmax_channel",
        lambda x: np.argmax(x, axis=1),
        [call(distinct(3, 4)), call(distinct(2, 3, 4)).but(batched=True)],
        [call(distinct(4))],
        gradient_departs="it has none",
        **POSITIONS,
    ),
]
