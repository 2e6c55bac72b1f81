"""Operators that rearrange whole arrays."""

import numpy as np

from ..inputs import LARGE, NUMBERS, signed, uniform
from ..record import Error, Record, call

MOVES = {"dtypes": NUMBERS, "error": Error.NONE}
BOX = signed(2, 3, 4)


def reshaped(case, *shape):
    """States the result's shape, so that no second parser of shape codes is needed."""
    return case.but(reference=lambda x, *_, **__: x.reshape(shape))


def broadcast_to(x, shape):
    return np.broadcast_to(x, [size or own for size, own in zip(shape, x.shape, strict=True)])


def to_tensor(images):
    return np.moveaxis(images, -1, -3) / 255


RECORDS = [
    Record(
        "Reshape",
        lambda x, shape: x.reshape(shape),
        [
            call(BOX, shape=(4, 6)),
            call(BOX, shape=(-1, 2)),
            call(signed(*LARGE), shape=(-1,)),
            reshaped(call(BOX, shape=(0, -1)), 2, 12).but(batched=True),
            reshaped(call(BOX, shape=(-1, 0)), 8, 3),
            reshaped(call(BOX, shape=(-2,)), 2, 3, 4),
            reshaped(call(BOX, shape=(2, -2, 1)), 2, 3, 4, 1),
            reshaped(call(BOX, shape=(-3, 4)), 6, 4),
            reshaped(call(BOX, shape=(0, -3)), 2, 12),
            reshaped(call(BOX, shape=(-4, 1, 2, -2)), 1, 2, 3, 4),
            reshaped(call(BOX, shape=(0, 0, -4, -1, 2)), 2, 3, 2, 2),
            reshaped(call(BOX, shape=(-3, -4, 4, -1)), 6, 4, 1),
            reshaped(call(BOX, shape=(-1, 0), reverse=True), 6, 4),
            reshaped(call(BOX, shape=(-2, 2, 2, -4), reverse=True), 2, 3, 2, 2),
            reshaped(call(BOX, shape=(-3, 0), reverse=True), 6, 4),
            reshaped(call(BOX, target_shape=(0, 4)), 6, 4),
            reshaped(call(BOX, target_shape=(7, 0, 2), keep_highest=True), 2, 6, 2),
        ],
        [
            call(BOX),
            call(BOX, shape=(5, 5)),
            call(BOX, shape=(2, 2)),
            call(BOX, shape=(5, -1)),
            call(BOX, shape=(-1, -1)),
            call(BOX, shape=(0, 0, 0, 0)),
            call(BOX, shape=(0, 0, -3)),
            call(BOX, shape=(-4, 3, -1, -2)),
            call(BOX, shape=(-4, -1, -1, -2)),
            call(BOX, shape=(0, 0, -4, 2)),
            call(BOX, shape=(-7, 12)),
        ],
        **MOVES,
    ),
    Record(
        "Flatten",
        lambda x: x.reshape(len(x), -1),
        [call(BOX), call(signed(3)), call(signed(2, 3)), call(signed(8, 16, 13, 21))],
        **MOVES,
    ),
    Record(
        "transpose",
        lambda x, axes=(): x.transpose(axes or None),
        [
            call(BOX),
            call(BOX, axes=(0, 2, 1)).but(batched=True),
            call(BOX, axes=(1, 2, 0)),
            call(BOX, axes=(0, 1, 2)),
            call(signed(5)),
            call(signed(4, 4)),
            call(signed(2, 1, 3, 2, 2), axes=(4, 2, 0, 1, 3)),
            call(signed(*LARGE)).but(dtypes=NUMBERS),
            call(signed(150, 150)),
            call(signed(5, 19, 23, 21), axes=(0, 2, 3, 1)),
        ],
        [call(BOX, axes=(1, 0)), call(BOX, axes=(0, 0, 1)), call(BOX, axes=(0, 1, 3))],
        from_output=(0,),
        **MOVES,
    ),
    Record(
        "expand_dims",
        np.expand_dims,
        [call(signed(2, 3), axis=axis).but(batched=axis in (1, -1)) for axis in (0, 1, 2, -1, -3)],
        [call(signed(2, 3), axis=3), call(signed(2, 3), axis=-4)],
        from_output=(0,),
        **MOVES,
    ),
    Record(
        "squeeze",
        np.squeeze,
        [
            call(signed(1, 3, 1, 2)),
            call(signed(1, 3, 1, 2), axis=2),
            call(signed(1, 3, 1, 2), axis=(0, -2)),
            call(signed(1, 3), axis=()),
            call(signed(1, 1)),
        ],
        [call(signed(1, 3), axis=1), call(signed(1, 3), axis=2), call(signed(1, 3), axis=(0, 0))],
        **MOVES,
    ),
    Record(
        "reshape_like",
        lambda x, like: x.reshape(like.shape),
        [
            call(BOX, signed(6, 4)),
            call(signed(6), signed(2, 3).of_type("int32")),
            reshaped(
                call(signed(6, 5), BOX, lhs_begin=0, lhs_end=1, rhs_begin=0, rhs_end=2), 2, 3, 5
            ),
            reshaped(call(signed(5, 12), BOX, lhs_begin=-1, rhs_begin=1), 5, 3, 4),
            reshaped(call(BOX, signed(6, 7), lhs_end=-1, rhs_end=-1), 6, 4),
        ],
        [call(BOX, signed(5, 5)), call(BOX, signed(2, 3)), call(BOX, BOX, lhs_begin=4)],
        **MOVES,
    ),
    Record(
        "broadcast_to",
        broadcast_to,
        [
            call(signed(1, 3), shape=(4, 3)),
            call(signed(2, 1, 1), shape=(0, 3, 0)),
            call(signed(1, 2, 1), shape=(3, 2, 4)),
            call(signed(2, 3), shape=(2, 3)),
            call(signed(3_001, 1), shape=(0, 23)),
        ],
        [call(signed(2, 3), shape=(4, 3)), call(signed(2, 3), shape=(3,))],
        **MOVES,
    ),
    Record(
        "Concat",
        lambda *parts, dim=1, num_args=None: np.concatenate(parts, dim),
        [
            call(signed(2, 3), signed(2, 1)).but(batched=True),
            call(signed(1, 3), signed(2, 3), signed(4, 3), dim=0),
            call(BOX, signed(2, 3, 1), dim=-1, num_args=2),
            call(signed(3), dim=0),
            call(signed(4, 16, 19, 21), signed(4, 5, 19, 21)),
            call(signed(*LARGE), signed(LARGE[0], 3)),
        ],
        [
            call(signed(2, 3), signed(3, 3)),
            call(signed(2, 3), BOX),
            call(signed(3), signed(3)),
            call(BOX, BOX.of_type("float64")),
        ],
        **MOVES,
    ),
    Record(
        "stack",
        lambda *parts, axis=0, num_args=None: np.stack(parts, axis),
        [
            call(signed(2, 3), signed(2, 3)),
            call(*[signed(2, 3)] * 3, axis=1, num_args=3),
            call(signed(2, 3), signed(2, 3), axis=-1),
            call(signed(3), axis=1),
            call(signed(*LARGE), signed(*LARGE), axis=2),
        ],
        [call(signed(2), signed(3)), call(BOX, BOX, axis=4), call(BOX, BOX.of_type("float64"))],
        **MOVES,
    ),
    Record(
        "_image_to_tensor",
        to_tensor,
        [
            call(uniform(0, 85, 4, 5, 3)),
            call(uniform(0, 85, 2, 4, 5, 1)),
            call(uniform(0, 85, 131, 127, 3)).but(dtypes=("uint8", "float32")),
        ],
        [call(signed(4, 5)), call(signed(1, 2, 4, 5, 3))],
        dtypes=("float32", "uint8", "int32", "float64"),
        result_type=lambda dtype: "float32",
        gradient_departs="its gradient fails in shape inference",
    ),
]
