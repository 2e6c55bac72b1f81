"""Convolutions with learned offsets."""

import numpy as np

from ..inputs import Input, given, positive, signed
from ..record import Error, Record, call


def off_grid(*shape):
    """Moves of up to two pixels that end well between pixels, and that float16 holds exactly."""
    return Input(shape, lambda r, _: r.randint(-2, 2, shape) + r.randint(2, 15, shape) / 16)


def amid_zeros(at, size):
    """The weight of each pixel, along a new last axis."""
    return (1 - abs(at[..., None] - np.arange(size))).clip(0)


def within_image(at, size):
    return amid_zeros(at.clip(0, size - 1), size) * ((at >= 0) & (at < size))[..., None]


def deformed(hats, data, offset, mask, weight, bias=None, *, kernel, num_group=1, **settings):
    stride, dilate = settings.get("stride", (1, 1)), settings.get("dilate", (1, 1))
    pad, groups = settings.get("pad", (0, 0)), settings.get("num_deformable_group", 1)
    (batch, _, height, width), output = data.shape, offset.shape[2:]
    moves = offset.reshape(batch, groups, *kernel, 2, *output)
    i, j, y, x = np.indices((*kernel, *output))
    rows = hats(y * stride[0] + i * dilate[0] - pad[0] + moves[:, :, :, :, 0], height)
    columns = hats(x * stride[1] + j * dilate[1] - pad[1] + moves[:, :, :, :, 1], width)
    if mask is not None:
        rows = rows * mask.reshape(*rows.shape[:-1], 1)
    images = data.reshape(batch, groups, -1, height, width)
    taps = np.einsum("ngchw,ngijyxh,ngijyxw->ngcijyx", images, rows, columns)
    filters = weight.reshape(num_group, len(weight) // num_group, -1)
    result = filters @ taps.reshape(batch, num_group, filters.shape[2], -1)
    result = result.reshape(batch, -1, *output)
    return result if bias is None else result + bias[:, None, None]


def record(name, hats, is_modulated, **traits):
    def reference(data, offset, *others, **settings):
        return deformed(hats, data, offset, *([] if is_modulated else [None]), *others, **settings)

    def case(data, output, kernel, num_filter, **settings):
        taps = int(np.prod(kernel)) * settings.get("num_deformable_group", 1)
        inputs = [
            signed(*data),
            off_grid(data[0], 2 * taps, *output),
            *[positive(data[0], taps, *output)] * is_modulated,
            signed(num_filter, data[1] // settings.get("num_group", 1), *kernel),
            *[signed(num_filter)] * (not settings.get("no_bias")),
        ]
        made = call(*inputs, kernel=kernel, num_filter=num_filter, **settings)
        return made.but(from_inputs=tuple(range(1, len(inputs))))

    ones = given(np.ones((1, 1, 1, 6)))
    moves = given([[[[np.nan, np.inf, -np.inf, 1e30, -1e30, 0]]] * 2])
    wild = call(
        *(ones, moves, *[ones] * is_modulated, given([[[[2]]]])),
        kernel=(1, 1),
        num_filter=1,
        no_bias=True,
    )
    hints = {"workspace": 1, "layout": "NCHW"} | ({"im2col_step": 1} if is_modulated else {})
    return Record(
        name,
        reference,
        [
            case((2, 2, 3, 4), (2, 3), (2, 2), 3, **hints),
            case((1, 2, 4, 5), (2, 3), (3, 2), 2, stride=(2, 1), dilate=(1, 2), pad=(1, 0)),
            case((2, 6, 3, 3), (2, 3), (2, 1), 4, num_group=2, num_deformable_group=3),
            case((1, 67, 6, 7), (6, 7), (3, 3), 5, pad=(1, 1), no_bias=True),
            wild.values_only("float32", "float64").gives([[[[0, 0, 0, 0, 0, 2]]]]),
        ],
        [
            case((1, 2, 3, 4), (3, 4), (2, 2), 3),
            case((1, 2, 4), (3,), (2,), 3),
            case((1, 3, 3, 4), (2, 3), (2, 2), 3, num_deformable_group=2),
            case((1, 2, 3, 4), (2, 3), (2, 2), 3, num_group=2),
        ],
        error=Error.SUM,
        oracle_lacks=("float16",),
        **traits,
    )


RECORDS = [
    record("_contrib_DeformableConvolution", within_image, False),
    record(
        "_contrib_ModulatedDeformableConvolution", amid_zeros, True, departs="it has no CPU kernel"
    ),
]
