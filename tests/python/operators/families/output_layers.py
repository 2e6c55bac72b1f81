"""Layers whose gradient is that of a loss which they do not output."""

import numpy as np

from ..inputs import LARGE, given, indices, signed, uniform
from ..record import Record, call


def unchanged(x, *labels, **_):
    return x


def make_loss_gradient(head, output, x, grad_scale=1, valid_thresh=0, normalization="null"):
    count = {"null": 1, "batch": len(x), "valid": max((x > valid_thresh).sum(), 1)}[normalization]
    return [np.full_like(x, grad_scale / count)]


def regression(name, reference, error):
    def gradient(head, y, x, label, grad_scale=1):
        return [error(y, label.reshape(y.shape)) * grad_scale / x[0].size, np.zeros_like(label)]

    return Record(
        name,
        reference,
        [
            call(signed(2, 4), signed(2, 4)),
            call(signed(2, 2, 2), signed(2, 2, 2), grad_scale=2.5),
            call(signed(3, 1), signed(3)),
            call(signed(3), signed(3)),
            call(given([[1, 2]]), given([[1, 0]])),
            call(signed(3, 2, 2), signed(3, 4)).but(from_inputs=(), unusual_shapes=True),
            call(signed(3, 1), signed(3, 1)).but(from_inputs=(), unusual_shapes=True),
            call(signed(211, 256), signed(211, 256)),
        ],
        [call(signed(2, 3), signed(3, 2)), call(signed(2, 3), signed(2))],
        gradient=gradient,
        from_inputs=(1,),
    )


def svm_gradient(head, y, x, label, margin=1, regularization_coefficient=1, use_linear=False):
    side = np.where(label[..., None] == np.arange(x.shape[-1]), 1, -1)
    slope = side * x < margin if use_linear else 2 * np.maximum(margin - side * x, 0)
    return [-regularization_coefficient * side * slope, np.zeros_like(label)]


def moving_average(x, average, training, momentum=0.9, **_):
    return [momentum * average + (1 - momentum) * x.mean(0) if training and len(x) else average]


def sparseness_gradient(head, y, x, average, sparseness_target=0.1, penalty=0.001, **attributes):
    (average,) = moving_average(x, average, **attributes)
    return [head + penalty * (average - sparseness_target) / (average * (1 - average))]


ACTIVATIONS = uniform(0.1, 0.9, 4, 3), uniform(0.1, 0.9, 3)

RECORDS = [
    Record(
        "IdentityAttachKLSparseReg",
        unchanged,
        [
            call(*ACTIVATIONS, sparseness_target=0.25, penalty=2, momentum=0.5),
            call(*ACTIVATIONS).but(mode="predict"),
            call(signed(0, 3), ACTIVATIONS[1]).but(eager_only=True),
        ],
        [call(signed(4, 3), signed(4)), call(signed(4, 3, 2), signed(3))],
        mode="train",
        gradient=sparseness_gradient,
        states=(1,),
        update=moving_average,
        from_inputs=(1,),
        departs="its functions take no moving average by position",
    ),
    Record(
        "MakeLoss",
        unchanged,
        [
            call(signed(2, 3)),
            call(signed(4, 3), grad_scale=2.5, normalization="batch"),
            call(signed(4, 3), normalization="valid", valid_thresh=-1),
            call(signed(4, 3), normalization="valid", valid_thresh=5),
            call(signed(*LARGE), normalization="valid", grad_scale=4096),
        ],
        gradient=make_loss_gradient,
        oracle_lacks=("float64",),  # It divides in float32.
        from_output=(0,),
        batched=True,
    ),
    regression("LinearRegressionOutput", unchanged, np.subtract),
    regression("LogisticRegressionOutput", lambda x, _, **__: 1 / (1 + np.exp(-x)), np.subtract),
    regression("MAERegressionOutput", unchanged, lambda y, label: np.where(y > label, 1, -1)),
    Record(
        "SVMOutput",
        unchanged,
        [
            call(signed(4, 3), indices(0, 3, 4)),
            call(signed(4, 3), indices(0, 3, 4), margin=1.5, regularization_coefficient=0.5),
            call(signed(4, 3), indices(0, 3, 4), use_linear=True, regularization_coefficient=2),
            call(signed(2, 3), given([-1, 7])),
        ],
        [call(signed(4, 3), indices(0, 3, 3)), call(signed(4), indices(0, 3, 4))],
        gradient=svm_gradient,
        from_inputs=(1,),
    ),
]
