"""softmax, its variants, and the losses that are built on it."""

import numpy as np
from numpy import inf, nan

from ..inputs import LARGE, given, indices, signed, uniform
from ..record import Error, Record, call


def log_softmax(x, axis=-1, temperature=1, dtype=None, use_length=False):
    shifted = (x - x.max(axis, keepdims=True)) / temperature
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


def softmax(x, length=None, *, axis=-1, **attributes):
    if length is None:
        return np.exp(log_softmax(x, axis, **attributes))
    rows = np.moveaxis(x, axis, -1)
    inside = np.arange(rows.shape[-1]) < length[..., None]
    y = np.where(inside, softmax(np.where(inside, rows, -inf), **attributes), 0)
    return np.moveaxis(y, -1, axis)


def cross_entropy(x, label):
    return -np.maximum(log_softmax(x)[range(len(x)), label.astype(int)], np.log(1e-8)).sum()


def normalizer(name, reference, cases, refusals, error):
    x = signed(2, 3, 4)
    return Record(
        name,
        reference,
        [
            call(x),
            call(x, axis=0),
            call(x, axis=-2, temperature=2),
            call(x, temperature=0.5, use_length=False),
            call(x, dtype="float64"),
            call(x, dtype="float32").but(dtypes=("float16", "float32")),
            call(signed(5)),
            call(signed(3, 1)),
            call(given([[1e4, 1e4 - 8], [-1e4, -1e4], [-inf, 0], [0, -200]])).values_only(),
            call(given([[-inf, -inf], [inf, 0], [nan, 0], [0, nan]]))
            .values_only()
            .but(departs="oneDNN leaves numbers in rows that hold NaN or infinity"),
            call(signed(*LARGE)),
            call(signed(*LARGE), axis=0),
            call(signed(5_003, 10)),
            call(signed(1, 40_001)),
            *cases,
        ],
        [call(x, axis=3), call(x, axis=-4), call(x, dtype="int32"), *refusals],
        error=error,
        batched=True,
        from_output=(0,),
    )


def lengths(longest, *shape):
    return indices(0, longest + 1, *shape).of_type("int32")


def class_rows(x, multi_output=False, preserve_shape=False):
    """`x` as (rows, classes), and the function that restores its shape."""
    if multi_output:
        moved = np.moveaxis(x, 1, -1)
        return moved.reshape(-1, x.shape[1]), lambda y: np.moveaxis(y.reshape(moved.shape), -1, 1)
    rows = x.reshape(-1, x.shape[-1]) if preserve_shape else x.reshape(len(x), -1)
    return rows, lambda y: y.reshape(x.shape)


def softmax_output(x, label, multi_output=False, preserve_shape=False, **_):
    rows, restore = class_rows(x, multi_output, preserve_shape)
    return restore(softmax(rows))


def softmax_output_gradient(
    head,
    output,
    x,
    label,
    grad_scale=1,
    ignore_label=-1,
    multi_output=False,
    use_ignore=False,
    preserve_shape=False,
    normalization="null",
    out_grad=False,
    smooth_alpha=0,
):
    """That of a cross-entropy which the operator never outputs."""
    scale = grad_scale * (head if out_grad else 1)
    if label.shape == x.shape:  # Probabilities, which are neither smoothed nor normalized.
        return [(output - label) * scale, np.zeros_like(label)]
    rows, restore = class_rows(output, multi_output, preserve_shape)
    labels, classes = label.reshape(-1, 1), rows.shape[1]
    target = np.where(labels == np.arange(classes), 1 - smooth_alpha, smooth_alpha / (classes - 1))
    counted = labels != ignore_label
    difference = (rows - target) * (counted if use_ignore else 1)
    divisor = {
        "null": len(rows) // len(x) if multi_output else 1,
        "batch": len(rows),
        "valid": max(counted.sum(), 1),  # Even without use_ignore.
    }[normalization]
    return [restore(difference) * scale / divisor, np.zeros_like(label)]


SCORES, LABELS = signed(6, 4), given([0, 3, 1, 1, 2, 0]).as_constant()
MAPS = signed(2, 3, 2, 2)
NORMALIZATIONS = ("null", "batch", "valid")
OTHER_LABEL_SHAPE = {"from_inputs": (), "batched": False, "unusual_shapes": True}

RECORDS = [
    normalizer(
        "softmax",
        softmax,
        [
            call(signed(3, 4), given([0, 2, 4]).of_type("int32"), use_length=True),
            call(signed(2, 4, 3), lengths(4, 2, 3), axis=1, temperature=2, use_length=True),
            call(signed(2, 0), given([0, 0]).of_type("int32"), use_length=True).gives(
                [[], []],
                eager_only=True,
                differentiable=False,
                departs="it needs NumPy shapes for this",
            ),
            call(signed(*LARGE), lengths(LARGE[1], LARGE[0]), use_length=True),
        ],
        [call(signed(3, 4), lengths(4, 4), use_length=True)],
        Error.POSITIVE_SUM,
    ),
    normalizer("log_softmax", log_softmax, [], [call(signed(3, 4), use_length=True)], Error.SUM),
    Record(
        "softmin",
        lambda x, **attributes: softmax(-x, **attributes),
        [
            call(signed(2, 3, 4)),
            call(signed(2, 3, 4), axis=1, temperature=2, dtype="float64"),
            call(given([[1e4, 1e4 - 8], [inf, 0]])).values_only(),
        ],
        [call(SCORES, axis=2), call(SCORES, use_length=True)],
        error=Error.POSITIVE_SUM,
        batched=True,
        from_output=(0,),
    ),
    Record(
        "SoftmaxActivation",
        lambda x, mode="instance": softmax(x, axis=1 if mode == "channel" else -1),
        [
            call(SCORES),
            call(MAPS).but(gradient_departs="its gradient sums over other axes than its value"),
            call(MAPS, mode="channel"),
        ],
        [call(signed(3), mode="channel")],
        error=Error.POSITIVE_SUM,
        oracle_lacks=("float16", "float64"),
        batched=True,
        from_output=(0,),
    ),
    Record(
        "softmax_cross_entropy",
        cross_entropy,
        [call(SCORES, LABELS), call(given([[0, 100]]), given([0])).slopes([[-1, 1]], [0])],
        [call(SCORES, indices(0, 4, 5)), call(MAPS, given([0, 1])), call(signed(1, 3), given([3]))],
        error=Error.POSITIVE_SUM,
        oracle_lacks=("float16", "float64"),  # Its least probability is a float32.
        gradient_departs="it refuses to give the labels a gradient, even of 0",
        from_inputs=(1,),
    ),
    Record(
        "SoftmaxOutput",
        softmax_output,
        [
            call(SCORES, LABELS),
            call(SCORES, LABELS, grad_scale=2.5, normalization="batch"),
            call(SCORES, LABELS, ignore_label=1, normalization="valid"),
            *(
                call(SCORES, LABELS, ignore_label=1, use_ignore=True, normalization=each)
                for each in NORMALIZATIONS
            ),
            call(signed(2, 3), given([-1, -1]), use_ignore=True, normalization="valid"),
            call(signed(2, 3), given([-1, 7])),
            call(SCORES, LABELS, smooth_alpha=0.375),
            call(SCORES, LABELS, smooth_alpha=0.375, ignore_label=0, use_ignore=True),
            call(SCORES, LABELS, out_grad=True).but(
                gradient_departs="it multiplies by its own output, not by the head gradient"
            ),
            call(SCORES, uniform(0, 0.5, 6, 4), grad_scale=2, normalization="batch").but(
                **OTHER_LABEL_SHAPE
            ),
            call(signed(3, 1, 4), indices(0, 4, 3, 1)),
            call(signed(2, 3, 4), indices(0, 4, 2, 3)).values_only(),
            *(
                call(signed(2, 3, 4), indices(0, 4, 2, 3), preserve_shape=True, normalization=each)
                for each in NORMALIZATIONS
            ),
            *(
                call(
                    MAPS,
                    indices(-1, 3, 2, 4),
                    multi_output=True,
                    use_ignore=True,
                    normalization=each,
                )
                for each in NORMALIZATIONS
            ),
            call(MAPS, indices(0, 3, 2, 2, 2), multi_output=True).but(**OTHER_LABEL_SHAPE),
            call(MAPS, indices(0, 3, 2, 1, 2, 2), multi_output=True).but(**OTHER_LABEL_SHAPE),
            call(signed(*LARGE), indices(0, LARGE[1], LARGE[0])),
        ],
        [
            call(SCORES, indices(0, 4, 5)),
            call(MAPS, indices(0, 3, 2, 3), multi_output=True),
            call(SCORES, LABELS, normalization="mean"),
        ],
        error=Error.POSITIVE_SUM,
        oracle_lacks=("float64",),  # It divides by the number of samples in float32.
        gradient=softmax_output_gradient,
        from_inputs=(1,),
    ),
]
