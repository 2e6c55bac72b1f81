"""Sorting, ranking and histograms."""

import numpy as np
from numpy import inf, nan

from ..inputs import FLOATS, INTEGERS, LARGE, NUMBERS, distinct, given, signed
from ..record import Error, Record, call, zero_gradient

CHOOSES = {"dtypes": NUMBERS, "error": Error.NONE}
BOX = distinct(2, 3, 4)
TIES = given([[1, 1, 0, 1, 0], [0, -0.0, 0, 2, 2]])
SPECIAL = given([3, nan, -inf, 2, -nan, inf, 0])
UNORDERED = "it leaves the order around NaN to chance"
# As integers, many of the elements tie, and the oracle orders long lines of those by chance.
LONG_TIES = {"oracle_lacks": INTEGERS}
ANOTHER_NAME = "its symbol calls this output `output0`"


def lines(x, axis):
    return (x.ravel(), 0) if axis is None else (x, axis)


def argsort(x, axis=-1, is_ascend=True, dtype=None):
    x, axis = lines(x, axis)
    ranks = np.searchsorted(np.sort(x, axis=None), x)  # NaN gets the highest.
    return np.argsort(ranks if is_ascend else -ranks, axis, kind="stable")


def sort(x, axis=-1, is_ascend=True):
    x, axis = lines(x, axis)
    return np.take_along_axis(x, argsort(x, axis, is_ascend), axis)


def topk(data, axis=-1, k=1, ret_typ="indices", is_ascend=False, dtype=None):
    x, axis = lines(data, axis)
    order = argsort(x, axis, is_ascend).take(range(k if k > 0 else x.shape[axis]), axis)
    values, mask = np.take_along_axis(x, order, axis), np.zeros_like(x)
    np.put_along_axis(mask, order, 1, axis)
    mask = mask.reshape(data.shape)
    return {"indices": order, "value": values, "both": (values, order), "mask": mask}[ret_typ]


def topk_types(own, ret_typ="indices", dtype="float32", **_):
    return {"indices": dtype, "both": [own, dtype]}.get(ret_typ, own)


def positions(*inputs, **attributes):
    return call(*inputs, **attributes).but(gradient=zero_gradient, gradient_departs="it has none")


RECORDS = [
    Record(
        "sort",
        sort,
        [
            call(BOX).but(batched=True, gradient_departs="it has none without an axis"),
            call(BOX, axis=0, is_ascend=False),
            call(BOX, axis=1),
            call(BOX, axis=None).but(gradient_departs="it has none without an axis"),
            call(SPECIAL).values_only().but(departs=UNORDERED),
            call(SPECIAL, is_ascend=False).values_only().but(departs=UNORDERED),
            call(distinct(*LARGE), axis=-1),
            call(distinct(*LARGE), axis=0, is_ascend=False),
        ],
        [call(BOX, axis=3)],
        oracle_lacks=("float16",),
        **CHOOSES,
    ),
    Record(
        "argsort",
        argsort,
        [
            call(BOX).but(batched=True),
            call(BOX, axis=1, is_ascend=False, dtype="int32"),
            call(BOX, axis=None, dtype="uint8").but(oracle_lacks=("float16", *INTEGERS)),
            call(TIES),
            call(TIES, is_ascend=False),
            call(SPECIAL).values_only().but(departs=UNORDERED),
            call(distinct(*LARGE), axis=None, dtype="int64").but(**LONG_TIES),
        ],
        [call(BOX, axis=3), call(distinct(257), dtype="uint8")],
        result_type=lambda _, dtype="float32", **attributes: dtype,
        differentiable=False,
        oracle_lacks=("float16",),
        **CHOOSES,
    ),
    Record(
        "topk",
        topk,
        [
            positions(BOX).but(batched=True),
            positions(BOX, k=0, axis=1, dtype="float64"),
            positions(TIES, k=2),
            positions(BOX, k=2, axis=1, ret_typ="mask"),
            positions(BOX, k=5, axis=None, ret_typ="mask", is_ascend=True).but(**LONG_TIES),
            call(BOX, k=2, ret_typ="value", is_ascend=True).but(departs=ANOTHER_NAME),
            call(BOX, k=2, axis=1, ret_typ="both"),
            call(BOX, k=3, axis=None, ret_typ="both", dtype="int32").but(**LONG_TIES),
            call(SPECIAL, k=3).values_only().but(departs=UNORDERED),
            call(distinct(*LARGE), k=5, ret_typ="both").but(**LONG_TIES),
            call(distinct(*LARGE), k=50, axis=0, ret_typ="both").but(**LONG_TIES),
        ],
        [call(BOX, k=5), call(BOX, axis=3), call(BOX, ret_typ="all")],
        result_type=topk_types,
        **CHOOSES,
    ),
    Record(
        "_histogram",
        lambda x, bins=None, bin_cnt=None, range=None: np.histogram(x, bin_cnt or bins, range),
        [
            call(signed(4, 5), bin_cnt=4, range=(-1, 1)).but(dtypes=FLOATS),
            call(given([0, 1, 2, 3, 4, 5, 4]), given([1, 2, 4])),
            call(given([0, 2, 4, 5]), bin_cnt=2, range=(0, 4)),
            call(given([0, 1, 1]), bin_cnt=2, range=(1, 1)).but(dtypes=FLOATS),
            call(given([0, 0, 1, 128, 255]), bin_cnt=4, range=(0, 256)).but(dtypes=("uint8",)),
            call(given([0, 1, 3, 4]), bin_cnt=1, range=(0.5, 4)).but(dtypes=INTEGERS),
            call(given([nan, inf, -inf, 1]), given([0, 2])).but(dtypes=FLOATS),
            call(signed(*LARGE), bin_cnt=8, range=(-2, 2)).but(dtypes=("float32",)),
        ],
        [
            call(BOX, bin_cnt=2),
            call(BOX, bin_cnt=0, range=(0, 1)),
            call(BOX, bin_cnt=2, range=(1, 0)),
            call(BOX, given([1])),
            call(BOX, given([0, 2, 1])),
            call(BOX, given([0, nan])),
        ],
        result_type=lambda dtype, **_: ["int64", dtype],
        differentiable=False,
        **CHOOSES,
    ),
]
