"""Pooling."""

import numpy as np

from ..inputs import distinct, given, positive
from ..record import Error, Record, call
from ..windows import channels_first, channels_like, taps


def overhang(size, kernel, stride, convention):
    """How far the last window reaches beyond the padded input of `size`."""
    if convention == "full":
        return -(size - kernel) % stride
    if convention == "same":
        return max((size - 1) // stride * stride + kernel - size, 0)
    return 0


def pooling(x, kernel=(), pool_type="max", global_pool=False, layout=None, **attributes):
    x = channels_first(x, layout)
    ones, zeros = (1,) * (x.ndim - 2), (0,) * (x.ndim - 2)
    stride, pad = attributes.get("stride", ones), attributes.get("pad", zeros)
    if global_pool:
        kernel, stride, pad = x.shape[2:], ones, zeros
    convention = attributes.get("pooling_convention", "valid")

    def windows(values, in_padding, beyond):
        padded = np.pad(
            values, [(0, 0), (0, 0), *((p, p) for p in pad)], constant_values=in_padding
        )
        axes = zip(padded.shape[2:], kernel, stride, strict=True)
        extra = [(0, 0), (0, 0), *((0, overhang(*axis, convention)) for axis in axes)]
        padded = np.pad(padded, extra, constant_values=beyond)
        return np.stack([tap for _, tap in taps(padded, kernel, stride, ones)])

    if pool_type == "max":
        y = windows(x, -np.inf, -np.inf).max(axis=0)
    elif pool_type == "avg":
        counts = windows(np.ones_like(x), attributes.get("count_include_pad", True), 0).sum(axis=0)
        y = windows(x, 0, 0).sum(axis=0) / counts
    else:  # No absolute value is taken, so p = 1 is the plain sum.
        p = attributes["p_value"] if pool_type == "lp" else 1
        y = {1: np.copy, 2: np.sqrt, 3: np.cbrt}[p](windows(x**p, 0, 0).sum(axis=0))
    return channels_like(y, layout)


def old_pooling(x, kernel=(), pad=(0, 0), pool_type="max", **attributes):
    if pool_type == "avg":
        return old_pooling(x, kernel, pad, "sum", **attributes) / np.prod(kernel or x.shape[2:])
    return pooling(np.pad(x, [(p, p) for p in (0, 0, *pad)]), kernel, pool_type, **attributes)


LINE, IMAGE, VOLUME = distinct(2, 2, 8), distinct(2, 2, 5, 6), distinct(1, 2, 3, 4, 5)
BATCH = distinct(3, 20, 23, 24)
PADDED = {"kernel": (3, 3), "stride": (2, 2), "pad": (1, 1)}


def geometries(**kind):
    return [
        call(IMAGE, kernel=(2, 2), stride=(2, 2), **kind),
        call(IMAGE, kernel=(3, 2), **kind),
        call(IMAGE, **PADDED, **kind),
        call(IMAGE, **PADDED, pooling_convention="full", **kind),
        call(IMAGE, kernel=(2, 3), stride=(2, 2), pooling_convention="full", **kind),
        call(IMAGE, global_pool=True, **kind),
        call(LINE, kernel=(3,), stride=(2,), pad=(1,), **kind),
        call(VOLUME, kernel=(2, 2, 3), stride=(1, 2, 2), pad=(0, 1, 1), **kind),
        call(IMAGE, kernel=(2, 2), stride=(1, 2), layout="NHWC", **kind),
        call(BATCH, **PADDED, **kind),
    ]


RECORDS = [
    Record(
        "Pooling_v1",
        old_pooling,
        [
            *(case for kind in ("max", "avg", "sum") for case in geometries(pool_type=kind)[:6]),
            call(given([[[[-1, -2]]]]), kernel=(1, 2), pad=(0, 1)),
        ],
        [call(IMAGE), call(IMAGE, kernel=(6, 2))],
        error=Error.SUM,
        oracle_lacks=("float64",),  # It divides in float32.
        batched=True,
    ),
    Record(
        "Pooling",
        pooling,
        [
            *geometries(),
            *geometries(pool_type="avg"),
            *geometries(pool_type="sum"),
            *geometries(pool_type="lp", p_value=2),
            call(IMAGE, **PADDED, pool_type="avg", count_include_pad=True),
            call(IMAGE, **PADDED, pool_type="avg", count_include_pad=False),
            call(
                IMAGE, **PADDED, pool_type="avg", count_include_pad=False, pooling_convention="full"
            ),
            call(IMAGE, **PADDED, pool_type="avg", global_pool=True),
            call(LINE, kernel=(2,), pool_type="lp", p_value=1),
            call(positive(1, 2, 5), kernel=(2,), pool_type="lp", p_value=3),
            call(IMAGE, kernel=(1, 1), stride=(2, 3), layout="NCHW", cudnn_off=True),
            call(IMAGE, kernel=(3, 3), pad=(1, 1), pool_type="max", pooling_convention="valid"),
            call(distinct(2, 7, 3), kernel=(2,), layout="NWC"),
            call(VOLUME, kernel=(2, 2, 2), layout="NDHWC", pool_type="avg"),
            call(VOLUME, global_pool=True, layout="NCDHW"),
            call(IMAGE, global_pool=True, layout="NHWC", pool_type="avg"),
            call(distinct(2, 2, 7), kernel=(3,), stride=(2,), pooling_convention="same").but(
                departs="its check of `pad` fails for every call with this convention"
            ),
            call(BATCH, kernel=(2, 2), stride=(2, 2)),
            call(distinct(4, 67, 7, 7), global_pool=True, pool_type="avg"),
            # Only the first of tied maxima gets the gradient.
            call(given([[[[1, 3], [3, 3]]]]), kernel=(2, 2)).slopes([[0, 1], [0, 0]]),
            call(given([[[0, 0]]]), kernel=(2,), pool_type="lp", p_value=2).slopes([0, 0]),
        ],
        [
            call(IMAGE),
            call(IMAGE, kernel=(6, 2)),
            call(IMAGE, kernel=(2,)),
            call(IMAGE, kernel=(2, 2), stride=(0, 1)),
            call(IMAGE, kernel=(2, 2), pad=(-1, 0)),
            call(IMAGE, kernel=(2, 2), pool_type="lp"),
            call(IMAGE, kernel=(2, 2), layout="NCW"),
            call(LINE, kernel=(3,), pad=(1,), pooling_convention="same"),
            call(distinct(4, 4), kernel=(2, 2)),
        ],
        error=Error.SUM,
        batched=True,
    ),
]
