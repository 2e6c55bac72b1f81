"""Operators that pool regions of interest."""

import numpy as np

from ..inputs import distinct, given, signed
from ..record import Error, Record, call

INSIDE = [[0, 0.5, 0, 3.25, 2.5], [1, 1, 1, 1.25, 1.5], [1, 0, 0.75, 4, 3]]
ROIS = given([*INSIDE, [0, -3.25, -2.5, 1, 9.25], [1, 17, 17, 19, 19]]).as_constant()
WILD = given(
    [
        *([image, 0, 0, 2, 2] for image in (-1, 2, 1e30, np.nan)),
        *([0, 0, 0, 2, edge] for edge in (np.nan, np.inf)),
        [0, -1e30, -1e30, 1e30, 1e30],
        [0, 1e30, 1e30, 3e30, 3e30],
    ]
).as_constant()
GRID = {"pooled_size": (2, 4), "spatial_scale": 1}
REFUSALS = [
    call(signed(2, 4, 5), ROIS, **GRID),
    call(signed(2, 1, 4, 5), signed(3, 4), **GRID),
    *(call(signed(2, 1, 4, 5), ROIS, pooled_size=size, spatial_scale=1) for size in [(2,), (0, 2)]),
]


def roi_pooling(data, rois, pooled_size, spatial_scale):
    def bins(low, high, count):
        edges = low + np.arange(count + 1) * max(high - low + 1, 1) / count
        starts, ends = (f(edges).clip(0).astype(int) for f in (np.floor, np.ceil))
        return list(map(slice, starts[:-1], ends[1:]))

    result = np.zeros((len(rois), data.shape[1], *pooled_size))
    for n, (image, *box) in enumerate(rois):
        left, top, right, bottom = np.trunc(np.multiply(box, spatial_scale) + np.copysign(0.5, box))
        rows, columns = bins(top, bottom, pooled_size[0]), bins(left, right, pooled_size[1])
        for y, x in np.ndindex(*pooled_size):
            pixels = data[int(round(image)), :, rows[y], columns[x]]
            result[n, :, y, x] = pixels.max((1, 2)) if pixels.size else 0
    return result


def roi_align(
    data, rois, pooled_size, spatial_scale, sample_ratio=-1, position_sensitive=False, aligned=False
):
    def weights(low, high, count, size):
        extent = high - low if aligned else max(high - low, 1)
        samples = sample_ratio if sample_ratio > 0 else int(np.ceil(extent / count))
        at = low + (np.arange(count * samples)[:, None] + 0.5) * extent / (count * samples)
        hats = (1 - abs(at.clip(0, size - 1) - np.arange(size))).clip(0)
        return (hats * (at >= -1) * (at <= size)).reshape(count, samples, size).mean(1)

    result = []
    for image, *box in rois:
        left, top, right, bottom = np.multiply(box, spatial_scale) - 0.5 * aligned
        rows = weights(top, bottom, pooled_size[0], data.shape[2])
        columns = weights(left, right, pooled_size[1], data.shape[3])
        means = rows @ data[int(round(image))] @ columns.T
        if position_sensitive:
            means = np.einsum("cyxyx->cyx", means.reshape(-1, *pooled_size, *pooled_size))
        result.append(means)
    return np.array(result)


def wild(values):
    return (
        call(given(np.ones((2, 1, 4, 5))), WILD, pooled_size=(1, 1), spatial_scale=1)
        .values_only("float32", "float64")
        .gives(np.reshape(values, (-1, 1, 1, 1)), departs="it reads outside its arrays")
    )


RECORDS = [
    Record(
        "ROIPooling",
        roi_pooling,
        [
            call(distinct(2, 2, 4, 5), ROIS, **GRID),
            call(distinct(2, 1, 4, 5), ROIS, pooled_size=(1, 2), spatial_scale=0.5),
            call(distinct(2, 521, 4, 5), ROIS, **GRID),
            wild([0, 0, 0, 0, 0, 0, 1, 0]),
        ],
        REFUSALS,
        error=Error.NONE,
    ),
    Record(
        "_contrib_ROIAlign",
        roi_align,
        [
            call(signed(2, 2, 4, 5), ROIS, **GRID),
            call(signed(2, 1, 4, 5), ROIS, pooled_size=(3, 1), spatial_scale=0.5, sample_ratio=2),
            call(signed(2, 2, 4, 5), ROIS, aligned=True, **GRID),
            call(signed(2, 16, 4, 5), ROIS, position_sensitive=True, **GRID),
            call(signed(2, 521, 4, 5), ROIS, **GRID),
            wild([0] * 8),
        ],
        [*REFUSALS, call(signed(2, 9, 4, 5), ROIS, position_sensitive=True, **GRID)],
        error=Error.SUM,
    ),
]
