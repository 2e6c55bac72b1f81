"""Operators that resize images or add borders to them."""

import numpy as np

from ..inputs import NUMBERS, given, signed
from ..record import Error, Record, call

IMAGE = signed(4, 8, 3)
BYTES = given([[[0], [255], [0], [100]]])
NEAREST, LINEAR, CUBIC, AREA, LANCZOS = range(5)
# MXNet's gradient of a resize is a copy, which has the wrong shape.
RESIZES = {"error": Error.SUM, "gradient_departs": "it is wrong", "oracle_lacks": ("float16",)}
# Both sides place pixels in single precision, and MXNet has single-precision weights.
SINGLE = ("float32", "float16")


def cubic(d):
    return np.where(d <= 1, 1.25 * d**3 - 2.25 * d**2 + 1, -0.75 * (d - 1) * (d - 2) ** 2) * (d < 2)


FILTERS = {
    LINEAR: lambda d: np.maximum(0, 1 - d),
    CUBIC: cubic,
    LANCZOS: lambda d: np.sinc(d) * np.sinc(d / 4) * (d < 4),
}


def axis_matrix(old, new, interp):
    step, at, pixels = old / new, np.arange(new)[:, None], np.arange(-4, old + 4)
    if interp == NEAREST:
        weights = 1.0 * (pixels == np.floor(at * step))
    elif interp == AREA:
        weights = (np.minimum(pixels + 1, (at + 1) * step) - np.maximum(pixels, at * step)).clip(0)
    else:
        weights = FILTERS[interp](np.abs(pixels - np.float32((at + 0.5) * step - 0.5)))
    return weights / weights.sum(1, keepdims=True) @ np.eye(old)[pixels.clip(0, old - 1)]


def resized(x, w, h, interp=LINEAR):
    rows, columns = axis_matrix(x.shape[-3], h, interp), axis_matrix(x.shape[-2], w, interp)
    return np.einsum("yi,xj,...ijc->...yxc", rows, columns, x, optimize=True)


def resize(x, size, keep_ratio=False, interp=LINEAR):
    sides = np.array(x.shape[-2:-4:-1])
    w, h = size * sides // sides.min() if keep_ratio else np.broadcast_to(size, 2)
    return resized(x, w, h, interp)


def with_border(x, top, bot, left, right, type=0, value=0, values=()):
    widths = [(top, bot), (left, right)]
    if type:
        return np.pad(x, [*widths, (0, 0)], ["edge", "symmetric", "wrap", "reflect"][type - 1])
    colors = [*values, 0, 0] if values else [value] * 3
    return np.dstack([np.pad(x[..., c], widths, constant_values=colors[c]) for c in range(3)])


RECORDS = [
    Record(
        "_image_resize",
        resize,
        [
            call(IMAGE, size=(4, 8)),
            call(IMAGE, size=2, keep_ratio=True),
            call(signed(2, 4, 2, 1), size=8, interp=CUBIC),
            call(IMAGE, size=(5, 7), interp=NEAREST).but(
                dtypes=NUMBERS,
                oracle_lacks=(
                    "float16",
                    "int8",
                    "int64",
                ),  # In int8 it takes wrong pixels, and then aborts.
            ),
            *(
                call(signed(5, 7, channels), size=size, interp=interp).but(dtypes=SINGLE)
                for interp in (LINEAR, CUBIC, AREA, LANCZOS)
                for channels, size in ((3, (3, 2)), (2, (9, 11)))
            ),
            call(signed(3, 128, 128, 4), size=(64, 256)),
            call(BYTES, size=(2, 1), interp=CUBIC).gives(
                [[[151], [26]]], dtypes=("uint8", "int32"), oracle_lacks=("int32",)
            ),
        ],
        [
            call(IMAGE),
            call(IMAGE, size=(1, 2, 3)),
            call(IMAGE, size=0),
            call(IMAGE, size=2, interp=6),
            call(signed(4, 5), size=2),
        ],
        **RESIZES,
    ),
    Record(
        "_cvimresize",
        resized,
        [call(IMAGE, w=4, h=8), call(IMAGE, w=2, h=2, interp=AREA)],
        [call(IMAGE, w=0, h=1), call(signed(4, 5), w=2, h=2), call(IMAGE, w=2**20, h=2**20)],
        departs="MXNet has no symbol for it; test_data.py compares the values",
        **RESIZES,
    ),
    Record(
        "_cvcopyMakeBorder",
        with_border,
        [
            *(call(signed(2, 3, 3), top=1, bot=0, left=7, right=4, type=n) for n in range(5)),
            call(signed(1, 3, 3), top=2, bot=2, left=0, right=0, type=4),
            call(signed(2, 3, 3), top=1, bot=2, left=0, right=1, value=9),
            call(signed(2, 3, 3), top=1, bot=2, left=0, right=1, values=(7, 8)),
        ],
        [
            call(IMAGE, top=-1, bot=0, left=0, right=0),
            call(IMAGE, top=1, bot=0, left=0, right=0, type=5),
            call(signed(4, 5), top=1, bot=0, left=0, right=0),
        ],
        dtypes=NUMBERS,
        error=Error.NONE,
        departs="MXNet has no symbol for it; test_data.py compares the values",
    ),
]
