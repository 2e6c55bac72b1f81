"""BatchNorm and Dropout, which behave differently in training and prediction."""

import numpy as np

from ..inputs import LARGE, positive, signed, uniform
from ..record import Error, Record, call


def parameter_type(dtype):
    return "float32" if dtype == "float16" else dtype


def statistics(x, mean, variance, training, axis=1, use_global_stats=False, **_):
    """Those that normalize this call. The batch's variance is the biased one."""
    if use_global_stats or not training or x.size == 0:
        return mean, variance
    rows = np.moveaxis(x, axis, 0).reshape(len(mean), -1)
    return rows.mean(axis=1), rows.var(axis=1)


def batch_norm(x, gamma, beta, *moving, eps=1e-3, fix_gamma=True, **attributes):
    mean, variance = statistics(x, *moving, **attributes)
    axis, inverse_deviation = attributes.get("axis", 1), 1 / np.sqrt(variance + eps)
    y = (np.moveaxis(x, axis, -1) - mean) * inverse_deviation * (1 if fix_gamma else gamma) + beta
    y = np.moveaxis(y, -1, axis)
    # The output that MXNet names "var" holds the inverse deviation.
    return (y, mean, inverse_deviation) if attributes.get("output_mean_var") else y


def moving_statistics(x, gamma, beta, *moving, momentum=0.9, **attributes):
    pairs = zip(moving, statistics(x, *moving, **attributes), strict=True)
    return [momentum * old + (1 - momentum) * new for old, new in pairs]


def batch_norm_types(dtype, output_mean_var=False, **_):
    return [dtype] + [parameter_type(dtype)] * (2 if output_mean_var else 0)


def normalized(data, mode, channels=None, **attributes):
    channels = channels or data.shape[attributes.get("axis", 1)]
    parameters = [draw(channels) for draw in (signed, signed, signed, positive)]
    case = call(data, *(each.of_type(parameter_type) for each in parameters), **attributes)
    # MXNet 1.9.1 sets a fixed gamma to 1 in the caller's array.
    return case.but(mode=mode, may_overwrite=(1,) if attributes.get("fix_gamma", True) else ())


def batch_norm_cases(mode):
    # Exact in float32, so that float64 results do not depend on how attributes are stored.
    learned = {"fix_gamma": False, "eps": 2.0**-10, "momentum": 0.75}
    images = signed(3, 2, 2, 3)
    return [
        normalized(images, mode, **learned),
        normalized(images, mode).but(dtypes=("float32",)),
        normalized(images, mode, **{**learned, "fix_gamma": True, "eps": 0.5}),
        normalized(images, mode, **learned, use_global_stats=True),
        normalized(images, mode, **learned, output_mean_var=True),
        normalized(images, mode, **learned, axis=-1, cudnn_off=True),
        normalized(images, mode, **learned, axis=2),
        normalized(signed(5, 3), mode, **learned),
        normalized(signed(3, 6), mode, **learned, axis=0).but(batched=False),
        normalized(signed(2, 2, 2, 1, 3), mode, **learned),
        normalized(signed(5, 19, 23, 21), mode, **learned),
        normalized(signed(4, 32, 14, 14), mode, **learned),
        normalized(signed(*LARGE), mode, **learned),
    ]


def old_batch_norm(x, gamma, beta, *moving, **attributes):
    results = batch_norm(x, gamma, beta, *moving, **attributes)
    return (
        (results[0], *statistics(x, *moving, **attributes)) if type(results) is tuple else results
    )


def batch_norm_with_relu(*inputs, **attributes):
    results = batch_norm(*inputs, **attributes)
    if type(results) is tuple:
        return np.maximum(results[0], 0), *results[1:]
    return np.maximum(results, 0)


def variant(name, reference, cases=(), refusals=(), departs="", **required):
    exact, images = {"eps": 2.0**-10, "momentum": 0.75, **required}, signed(3, 2, 2, 3)
    return Record(
        name,
        reference,
        [
            normalized(images, "train", **exact, fix_gamma=False),
            normalized(images, "predict", **exact, fix_gamma=False).but(
                gradient_departs="its backward pass fails in prediction"
            ),
            normalized(images, "train", **exact, use_global_stats=True),
            normalized(signed(5, 2), "train", **exact, output_mean_var=True),
            *cases,
        ],
        [normalized(images, "train", channels=3, **required), *refusals],
        departs=departs,
        oracle_lacks=("float16", "float64"),
        **BATCH_NORM,
    )


def drops(p, mode, training):
    return p > 0 and (training or mode == "always")


def verify_dropout(y, x, training, p=0.5, mode="training", axes=(), cudnn_off=False):
    if not drops(p, mode, training):
        np.testing.assert_array_equal(y, x)
        return
    kept = y != 0
    # The chosen rates make the scale a power of two, so every dtype is exact.
    np.testing.assert_array_equal(y[kept] * (1 - p), x[kept])
    mask = kept.any(axis=axes, keepdims=True)
    assert np.all(kept == mask), "the mask varies along `axes`"
    assert abs(mask.mean() - (1 - p)) <= 6.5 * np.sqrt(p * (1 - p) / mask.size)


def dropout_gradient(head, y, x, **attributes):
    return [head * y / x]


BATCH_NORM = {
    "error": Error.SUM,
    "result_type": batch_norm_types,
    "states": (3, 4),
    "update": moving_statistics,
    "from_inputs": (1, 2, 3, 4),
    "batched": True,
}

RECORDS = [
    Record(
        "BatchNorm",
        batch_norm,
        [
            *batch_norm_cases("train"),
            *batch_norm_cases("predict"),
            # A variance taken as mean(x * x) - mean(x) ** 2 would lose most of its digits here.
            normalized(uniform(29, 31, 64, 2, 16, 16), "train", fix_gamma=False).but(
                dtypes=("float32",), departs="it sums the mean serially, and is off by 1e-4"
            ),
            normalized(signed(0, 2), "train", fix_gamma=False).but(
                eager_only=True, departs="its moving statistics become NaN"
            ),
            normalized(signed(3, 2), "predict", min_calib_range=-1, max_calib_range=1).but(
                dtypes=("float32",)
            ),
        ],
        [
            normalized(signed(3, 2), "train", channels=3),
            normalized(signed(3, 2), "train", channels=2, axis=2),
        ],
        **BATCH_NORM,
    ),
    variant(
        "BatchNorm_v1",
        old_batch_norm,
        departs="its functions take no moving statistics by position",
    ),
    variant(
        "_contrib_SyncBatchNorm",
        old_batch_norm,
        [normalized(signed(3, 2), "predict", key="other", ndev=2).values_only("float32")],
        [normalized(signed(3, 2), "train", key="other", ndev=0)],
        key="layer",
    ),
    variant(
        "_contrib_BatchNormWithReLU",
        batch_norm_with_relu,
        [
            normalized(
                signed(4, 2, 3),
                "train",
                axis=-1,
                cudnn_off=True,
                min_calib_range=0,
                max_calib_range=1,
            ).but(dtypes=("float32",))
        ],
        departs="it has this only with oneDNN",
    ),
    Record(
        "Dropout",
        lambda x, **_: x,
        [
            call(signed(30, 40)),
            call(signed(*LARGE), p=0.75, cudnn_off=True),
            call(signed(3, 4), p=0),
            call(signed(3, 4), p=1).but(departs="it scales the dropped values by infinity"),
            call(signed(3, 500), axes=(0,)),
            call(signed(300, 2, 3), p=0.75, axes=(1, 2)),
            call(signed(3, 4), mode="training").but(mode="predict"),
            call(signed(30, 40), mode="always").but(mode="predict"),
        ],
        [call(signed(3, 4), p=1.5), call(signed(3, 4), p=-0.5), call(signed(3, 4), axes=(2,))],
        mode="train",
        verify=verify_dropout,
        gradient=dropout_gradient,
        from_output=(0,),
        batched=True,
    ),
]
