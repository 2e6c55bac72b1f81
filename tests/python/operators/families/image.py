"""Operators that augment images."""

import colorsys

import numpy as np

from ..inputs import NUMBERS, given, signed, uniform
from ..record import Error, Record, call

IMAGE, GRAY, PHOTO = uniform(0, 80, 4, 5, 3), uniform(0, 80, 4, 5, 1), uniform(0, 80, 131, 127, 3)
BYTES = given([[[10, 200, 30], [250, 20, 90]]])
NOT_IMAGES = signed(4, 5), signed(2, 4, 5, 3)
PRINCIPAL_COLORS = np.array([[55.46], [4.794], [1.148]]) * [
    [-0.5675, -0.5808, -0.5836],
    [0.7192, -0.0045, -0.6948],
    [0.4009, -0.8140, 0.4203],
]
# MXNet computes these in float32, and cannot differentiate them.
AUGMENTS = {
    "dtypes": ("float32",),
    "differentiable": False,
    "error": Error.SUM,
    "from_output": (0,),
}


def gray(x):
    return x if x.shape[-1] == 1 else (x * [0.299, 0.587, 0.114]).sum(-1, keepdims=True)


def turned(x, turns):
    def turn(pixel):
        hue, saturation, value = colorsys.rgb_to_hsv(*pixel)
        return colorsys.hsv_to_rgb((hue + turns) % 1, saturation, value)

    return x if x.shape[-1] == 1 else np.apply_along_axis(turn, -1, x)


def with_factor(name, change, **traits):
    """With both bounds equal, nothing is left to chance."""
    fixed = {"min_factor": 1.375, "max_factor": 1.375}
    saturating = call(BYTES, **fixed).but(
        dtypes=("uint8",), reference=lambda x, **_: np.clip(change(x, 1.375), 0, 255)
    )
    return Record(
        f"_image_random_{name}",
        lambda x, min_factor, max_factor: change(x, min_factor),
        [call(image, **fixed) for image in (IMAGE, GRAY, PHOTO)] + [saturating] * (name != "hue"),
        [call(each, **fixed) for each in (*NOT_IMAGES, signed(4, 5, 2))]
        + [call(IMAGE, min_factor=2, max_factor=1)],
        **AUGMENTS,
        **traits,
    )


def flips(direction, axis):
    def verify(y, x):
        assert np.array_equal(y, x) or np.array_equal(y, np.flip(x, axis))

    odd = call(PHOTO).but(departs="it leaves the middle line unwritten")
    calls = [call(uniform(0, 80, 4, 6, 3)), odd], [call(each) for each in NOT_IMAGES]
    traits = {**AUGMENTS, "dtypes": NUMBERS, "error": Error.NONE}
    yield Record(f"_image_flip_{direction}", lambda x: np.flip(x, axis), *calls, **traits)
    yield Record(f"_image_random_flip_{direction}", np.copy, *calls, verify=verify, **traits)


def verify_jitter(y, x, brightness, contrast, saturation, hue):
    """Of cases that change one thing, or all."""
    assert not np.allclose(y, x, rtol=1e-6)
    if not (contrast or saturation or hue):
        np.testing.assert_allclose(y, x * (y.sum() / x.sum()), rtol=1e-5)
        assert abs(y.sum() / x.sum() - 1) <= brightness
    elif not (brightness or contrast or saturation):
        np.testing.assert_allclose(y.max(-1), x.max(-1), rtol=1e-5)
    elif not (brightness or hue):
        np.testing.assert_allclose(gray(y).mean(), gray(x).mean(), rtol=1e-5)


def verify_lighting(y, x, alpha_std=0.05):
    shift = (y - x).reshape(-1, 3)
    np.testing.assert_allclose(shift, np.broadcast_to(shift[0], shift.shape), atol=1e-4)
    amounts = np.linalg.solve(PRINCIPAL_COLORS.T, shift[0])
    assert 0 < np.abs(amounts).max() < 7 * alpha_std


def normalize(x, mean=0, std=1):
    return (x - np.reshape(mean, (-1, 1, 1))) / np.reshape(std, (-1, 1, 1))


STILL = dict.fromkeys(("brightness", "contrast", "saturation", "hue"), 0)

RECORDS = [
    *flips("left_right", 1),
    *flips("top_bottom", 0),
    with_factor("brightness", lambda x, factor: x * factor),
    with_factor("contrast", lambda x, factor: x * factor + gray(x).mean() * (1 - factor)),
    with_factor(
        "saturation",
        lambda x, factor: x * factor + gray(x) * (1 - factor),
        departs="its gray is the blue channel's share alone",
    ),
    with_factor("hue", turned, departs="it loses digits in converting colors"),
    Record(
        "_image_random_color_jitter",
        lambda x, **_: x,
        [
            call(IMAGE, brightness=0.5, contrast=0.5, saturation=0.5, hue=0.25),
            *(call(IMAGE, **{**STILL, name: 0.5}) for name in STILL),
        ],
        [call(IMAGE, **{**STILL, "hue": -1})],
        verify=verify_jitter,
        departs="its gray is the blue channel's share alone",
        **AUGMENTS,
    ),
    Record(
        "_image_adjust_lighting",
        lambda x, alpha: x + (alpha @ PRINCIPAL_COLORS if x.shape[-1] == 3 else 0),
        [
            *(call(image, alpha=(0.5, -1.0, 2.0)) for image in (IMAGE, PHOTO)),
            call(GRAY, alpha=(1, 1, 1)).but(departs="it leaves the result unwritten"),
        ],
        [call(IMAGE, alpha=(1, 2))],
        **AUGMENTS,
    ),
    Record(
        "_image_random_lighting",
        lambda x, **_: x,
        [call(IMAGE), call(IMAGE, alpha_std=0.5)],
        [call(IMAGE, alpha_std=-1)],
        verify=verify_lighting,
        **AUGMENTS,
    ),
    Record(
        "_image_crop",
        lambda data, x, y, width, height: data[..., y : y + height, x : x + width, :],
        [call(each, x=1, y=2, width=4, height=2) for each in (IMAGE, signed(2, 4, 5, 3), PHOTO)],
        [call(IMAGE, x=2, y=0, width=4, height=1), call(IMAGE, x=0, y=4, width=1, height=1)],
        dtypes=NUMBERS,
        error=Error.NONE,
    ),
    Record(
        "_image_normalize",
        normalize,
        [
            call(signed(3, 4, 5), mean=(0.5, 1.0, -2.0), std=(2.0, 0.25, 4.0)),
            call(signed(2, 3, 41, 43), mean=0.5, std=(2.0,)),
            call(signed(1, 4, 5)).but(departs="its defaults fit no image"),
        ],
        [call(signed(3, 4, 5), mean=(1, 2)), call(signed(4, 5), mean=0, std=1)],
        error=Error.SUM,
        from_output=(0,),
        oracle_lacks=("float64", "float16"),
    ),
]
