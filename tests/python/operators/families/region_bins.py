"""Position-sensitive, deformable and rotated pooling of regions."""

import numpy as np

from ..inputs import Input, given, signed
from ..record import Error, Record, call
from .regions import ROIS, WILD

WIDE = ("float32", "float64")


def rounded(values):
    return np.trunc(values + np.copysign(0.5, values))


def sensitive(data, rois, spatial_scale, output_dim, pooled_size, group_size=0):
    groups = group_size or pooled_size
    result = np.zeros((len(rois), output_dim, pooled_size, pooled_size))
    for n, c, i, j in np.ndindex(result.shape):
        corners = (rounded(rois[n, 1:]) + [0, 0, 1, 1]) * spatial_scale
        step = (corners[2:] - corners[:2]).clip(0.1) / pooled_size
        left, top = np.floor(corners[:2] + step * [j, i]).clip(0).astype(int)
        right, bottom = np.ceil(corners[:2] + step * [j + 1, i + 1]).clip(0).astype(int)
        channel = (c * groups + i * groups // pooled_size) * groups + j * groups // pooled_size
        pixels = data[round(rois[n, 0]), channel, top:bottom, left:right]
        result[n, c, i, j] = pixels.mean() if pixels.size else 0
    return result


def hats(at, size):
    """The weight of each pixel, along a new last axis, once `at` is moved into the image."""
    return (1 - abs(at.clip(0, size - 1)[..., None] - np.arange(size))).clip(0)


def deformable(data, rois, trans=None, *, spatial_scale, output_dim, group_size, pooled_size, **k):
    parts, samples = k.get("part_size") or pooled_size, k.get("sample_per_part", 1)

    def weights(start, step, size):
        at = start + np.arange(samples) * step / samples
        at = at[(at >= -0.5) & (at <= size - 0.5)]
        return hats(at, size).sum(0) / max(len(at), 1)

    result = np.zeros((len(rois), output_dim, pooled_size, pooled_size))
    for n, c, i, j in np.ndindex(result.shape):
        corners = (rounded(rois[n, 1:]) + [0, 0, 1, 1]) * spatial_scale - 0.5
        extent = (corners[2:] - corners[:2]).clip(0.1)
        start = corners[:2] + extent / pooled_size * [j, i]
        if trans is not None:
            moves = trans[n, :, i * parts // pooled_size, j * parts // pooled_size].reshape(-1, 2)
            start += moves[c * len(moves) // output_dim] * k.get("trans_std", 0) * extent
        x, y = map(weights, start, extent / pooled_size, data.shape[:1:-1])
        planes = data[round(rois[n, 0])].reshape(output_dim, group_size, group_size, len(y), len(x))
        plane = planes[c, i * group_size // pooled_size, j * group_size // pooled_size]
        result[n, c, i, j] = y @ plane @ x
    return result


def rotated(data, rois, pooled_size, spatial_scale, sampling_ratio=-1):
    def line(extent, bins):
        samples = sampling_ratio if sampling_ratio > 0 else int(np.ceil(extent / bins))
        return ((np.arange(bins * samples) + 0.5) / (bins * samples) - 0.5) * extent

    (height, width), result = data.shape[2:], []
    for image, *box, degrees in rois:
        x, y, *extents = np.multiply(box, spatial_scale)
        across, down = map(line, np.maximum(extents, 1), pooled_size[::-1])
        at = x + 1j * y + (across + 1j * down[:, None]) * np.exp(-1j * np.radians(degrees))
        x, y = at.real, at.imag
        values = np.einsum("chw,ijh,ijw->cij", data[round(image)], hats(y, height), hats(x, width))
        values *= (x >= -1) & (x <= width) & (y >= -1) & (y <= height)
        bins = values.reshape(
            len(values), pooled_size[0], -1, *across.reshape(pooled_size[1], -1).shape
        )
        result.append(bins.mean((2, 4)))
    return np.array(result)


def wild(rois, values, **settings):
    return (
        call(given(np.ones((2, 1, 4, 5))), rois, spatial_scale=1, **settings)
        .values_only(*WIDE)
        .gives(np.reshape(values, (-1, 1, 1, 1)), departs="it reads outside its arrays")
    )


def moves(*shape):
    """With the regions and settings below, no sample then lies on a pixel or a border."""
    return Input(shape, lambda random, _: (2 * random.randint(-24, 24, shape) + 1) / 32)


TWO_BY_TWO = {"spatial_scale": 1, "output_dim": 2, "pooled_size": 2}
ONE_BIN = {"output_dim": 1, "pooled_size": 1, "group_size": 1}
FIXED = {**TWO_BY_TWO, "group_size": 2, "no_trans": True}
MOVING = {**TWO_BY_TWO, "group_size": 1, "sample_per_part": 2, "trans_std": 0.25}
BOXES = given([[0, 0.25, 0, 3.25, 2.25], [1, 1, 1, 1.25, 3.25], [1, 2, -1, 6, 3]]).as_constant()
TURNED = given(
    [
        [0, 2, 1.5, 3.5, 2.5, 30],
        [1, 0.25, 3, 6.5, 0.5, -100],
        [1, 2, 2, 45, 37, 7],
        [0, 30, 2, 3, 3, 0],
    ]
).as_constant()
WILD_TURNED = given(
    [
        *([image, 2, 2, 2, 2, 0] for image in (-1, 2, 1e30, np.nan)),
        *([0, 2, 2, 2, 2, angle] for angle in (np.nan, np.inf)),
        [0, 2, 2, 1e30, 1e30, 45],
        [0, 1e30, -1e30, 1e30, 2, 45],
    ]
).as_constant()
GRID = {"pooled_size": (2, 3), "spatial_scale": 1}

RECORDS = [
    Record(
        "_contrib_PSROIPooling",
        sensitive,
        [
            call(signed(2, 8, 4, 5), ROIS, **TWO_BY_TWO),
            call(
                signed(2, 5, 3, 4),
                ROIS,
                spatial_scale=0.5,
                output_dim=1,
                pooled_size=4,
                group_size=2,
            ),
            call(signed(2, 268, 4, 5), ROIS, **{**TWO_BY_TWO, "output_dim": 67}),
            wild(WILD, [0, 0, 0, 0, 0, 0, 1, 0], **ONE_BIN),
        ],
        [
            call(signed(2, 7, 4, 5), ROIS, **TWO_BY_TWO),
            call(signed(2, 8, 4), ROIS, **TWO_BY_TWO),
            call(signed(2, 8, 4, 5), signed(3, 4), **TWO_BY_TWO),
        ],
        error=Error.SUM,
    ),
    Record(
        "_contrib_DeformablePSROIPooling",
        deformable,
        [
            call(signed(2, 2, 4, 5), BOXES, moves(3, 4, 2, 2), **MOVING),
            call(signed(2, 2, 4, 5), BOXES, moves(3, 2, 1, 1), part_size=1, **MOVING),
            call(signed(2, 8, 4, 5), ROIS, **FIXED),
            call(signed(2, 8, 3, 3), ROIS, **{**FIXED, "pooled_size": 4, "spatial_scale": 0.5}),
            call(signed(2, 70, 4, 5), BOXES, moves(3, 2, 2, 2), **{**MOVING, "output_dim": 70}),
            wild(WILD, [0] * 8, no_trans=True, **ONE_BIN),
        ],
        [
            call(signed(2, 7, 4, 5), ROIS, **FIXED),
            call(signed(2, 2, 4, 5), BOXES, moves(3, 6, 2, 2), **MOVING),
            call(signed(2, 2, 4, 5), BOXES, moves(3, 3, 2, 2), **MOVING),
            call(signed(2, 2, 4, 5), BOXES, moves(2, 2, 2, 2), **MOVING),
        ],
        error=Error.SUM,
        oracle_lacks=("float16",),
    ),
    Record(
        "_contrib_RROIAlign",
        rotated,
        [
            call(signed(2, 2, 4, 5), TURNED, **GRID),
            call(
                signed(2, 1, 4, 5), TURNED, pooled_size=(3, 1), spatial_scale=0.5, sampling_ratio=2
            ),
            call(signed(2, 67, 4, 5), TURNED, **GRID),
            wild(WILD_TURNED, [0] * 8, pooled_size=(1, 1)),
        ],
        [
            call(signed(2, 2, 4, 5), ROIS, **GRID),
            call(signed(2, 2, 4, 5), TURNED, pooled_size=(2,), spatial_scale=1),
        ],
        error=Error.SUM,
        gradient_departs="it has no gradient",
        oracle_lacks=("float16",),
    ),
]
