"""LeakyReLU, Embedding, and the normalizations that keep no statistics."""

import math

import numpy as np
from numpy import inf, nan

from ..inputs import LARGE, NUMBERS, given, indices, signed, uniform
from ..record import Error, Record, call


def leaky_relu(x, gamma=None, *, act_type="leaky", slope=0.25, training=False, **bounds):
    if act_type == "gelu":
        return x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2
    if act_type == "selu":
        return 1.0507009873554805 * leaky_relu(x, act_type="elu", slope=1.6732632423543772)
    if act_type == "elu":
        return np.where(x > 0, x, slope * np.expm1(x))
    if act_type == "rrelu":
        slope = (bounds["lower_bound"] + bounds["upper_bound"]) / 2
        return leaky_relu(x, slope=slope), np.full_like(x, slope)
    if act_type == "prelu":
        gamma = gamma[None] if gamma.ndim == 1 < x.ndim else gamma
        slope = gamma.reshape(gamma.shape + (1,) * (x.ndim - gamma.ndim))
    return np.where(x > 0, x, slope * x)


def verify_random_slopes(y, x, lower_bound, upper_bound, **_):
    np.testing.assert_array_equal(y[x > 0], x[x > 0])
    shares = ((y / x)[x < 0] - lower_bound) / (upper_bound - lower_bound)
    assert -1e-5 < shares.min() < 0.05 and 0.95 < shares.max() < 1 + 1e-5
    assert abs(shares.mean() - 0.5) < 6.5 * np.sqrt(1 / 12 / shares.size)


def random_slopes(data, mode):
    return call(data, act_type="rrelu", lower_bound=0.25, upper_bound=0.75).but(
        mode=mode,
        result_type=lambda dtype, **_: [dtype] * 2,
        departs="its slopes are unset in prediction, and it crashes in training on the CPU",
    )


def embedding(rows, weight, **_):
    return weight[np.clip(np.nan_to_num(rows), 0, len(weight) - 1).astype(int)]


def lookup(rows, count=4, width=3, **attributes):
    return call(rows, signed(count, width), input_dim=count, output_dim=width, **attributes)


def standardized(x, gamma, beta, axes, eps):
    mean, deviation = x.mean(axes, keepdims=True), np.sqrt(x.var(axes, keepdims=True) + eps)
    return (x - mean) / deviation * gamma + beta, mean, deviation


def along(vector, axis, rank):
    return np.moveaxis(vector.reshape(-1, *[1] * (rank - 1)), 0, axis)


def layer_norm(x, gamma, beta, axis=-1, eps=1e-5, output_mean_var=False):
    results = standardized(x, along(gamma, axis, x.ndim), along(beta, axis, x.ndim), axis, eps)
    return results if output_mean_var else results[0]


def group_norm(x, gamma, beta, num_groups=1, eps=1e-5, output_mean_var=False):
    groups = x.reshape(len(x), num_groups, -1)
    y, mean, deviation = standardized(groups, gamma[:, None], beta[:, None], 2, eps)
    y = y.reshape(x.shape)
    return (y, mean[..., 0], deviation[..., 0]) if output_mean_var else y


def affine(shape, size, **attributes):
    """The default eps is exact in no dtype, so the cases that use it are for float32."""
    case = call(signed(*shape), signed(size), signed(size), **attributes)
    return case if "eps" in attributes else case.but(dtypes=("float32",))


def l2_normalization(x, eps=1e-10, mode="instance"):
    axes = {"instance": range(1, x.ndim), "channel": [1], "spatial": range(2, x.ndim)}[mode]
    return x / np.sqrt((x * x).sum(tuple(axes), keepdims=True) + eps)


def lrn(x, nsize, alpha=1e-4, beta=0.75, knorm=2):
    reach = (nsize - 1) // 2
    windows = [slice(max(c - reach, 0), c + reach + 1) for c in range(x.shape[1])]
    sums = np.stack([(x[:, window] ** 2).sum(1) for window in windows], 1)
    return x / (knorm + alpha / nsize * sums) ** beta


def moments(x, axes=None, keepdims=False):
    return x.mean(axes, keepdims=keepdims), x.var(axes, keepdims=keepdims)


EPS = 2.0**-4
AFFINE = {
    "error": Error.SUM,
    "result_type": lambda dtype, output_mean_var=False, **_: [dtype] * (1 + 2 * output_mean_var),
    "from_inputs": (1, 2),
    "from_output": (0,),
    "batched": True,
}
FLOAT32_ONLY = {"oracle_lacks": ("float16", "float64")}
NO_INDEX_GRADIENT = "it refuses to give the indices a gradient, even of 0"

RECORDS = [
    Record(
        "LeakyReLU",
        leaky_relu,
        [
            call(signed(2, 3)),
            call(signed(*LARGE), slope=1.5),
            call(signed(2, 3), act_type="elu", slope=0.5),
            call(given([800, -800]), act_type="elu").slopes([1, 0]),
            call(given([0]), slope=0.5).slopes([0.5]),
            call(given([0]), act_type="elu").slopes([0.25]),
            call(given([nan, inf, -inf])).values_only(),
            call(signed(2, 3), act_type="selu").but(
                gradient_departs="below 0 its slope is scale * (y + alpha), not y + scale * alpha"
            ),
            call(signed(2, 3), act_type="gelu"),
            call(signed(2, 3, 2), signed(3), act_type="prelu").but(from_inputs=(1,)),
            *(
                call(signed(2, 3, 2), signed(*shape), act_type="prelu").but(unusual_shapes=True)
                for shape in [(1,), (2, 3)]
            ),
            call(signed(3), signed(3), act_type="prelu"),
            random_slopes(signed(2, 3), "predict"),
            random_slopes(signed(40, 50), "train").but(
                dtypes=("float32",),
                verify=verify_random_slopes,
                gradient=lambda head, y, x, **_: [head * y / x],
            ),
        ],
        [
            call(signed(2, 3), signed(2), act_type="prelu"),
            call(signed(2, 1), signed(3), act_type="prelu"),
            call(signed(2), signed(2, 2), act_type="prelu"),
            call(signed(2, 3).of_type("int32")),
        ],
        error=Error.SUM,
        oracle_lacks=("float64",),  # It multiplies in float32.
        from_output=(0,),
        batched=True,
    ),
    Record(
        "Embedding",
        embedding,
        [
            lookup(indices(0, 4, 2, 5)).but(gradient_departs=NO_INDEX_GRADIENT),
            *(
                lookup(indices(0, 4, 6).of_type("int32"), dtype=dtype).but(
                    dtypes=(dtype,), from_inputs=(1,)
                )
                for dtype in NUMBERS
            ),
            *(lookup(given([-3, 1, 4, 100]).of_type(each)).values_only() for each in NUMBERS),
            lookup(given([-3, 1, 1, 9]).of_type("int64"), sparse_grad=False),
            lookup(given([1.75, -0.5])).values_only(),
            lookup(given([nan, inf, -inf, 1e30]))
            .values_only("float32")
            .but(departs="it converts these indices with undefined behaviour"),
            lookup(indices(0, 4, 0))
            .values_only()
            .but(eager_only=True, departs="it has no such array"),
            lookup(indices(0, 50, 37, 9).of_type("int32"), 50, 131),
        ],
        [
            call(indices(0, 4, 2), signed(4, 3), input_dim=5, output_dim=3),
            call(indices(0, 4, 2), signed(4, 3), input_dim=4, output_dim=0),
        ],
        error=Error.NONE,
        from_output=(0,),
        batched=True,
    ),
    Record(
        "LayerNorm",
        layer_norm,
        [
            affine((2, 3, 4), 4),
            affine((2, 3, 4), 4, eps=EPS, output_mean_var=True),
            affine((2, 5, 3), 5, eps=EPS, axis=1, output_mean_var=True),
            affine((5,), 5, eps=EPS).but(batched=False),
            affine(LARGE, LARGE[1], eps=EPS),
            call(uniform(29, 31, 3, 500), signed(500), signed(500)).values_only("float32"),
        ],
        [affine((2, 3), 2), affine((2, 3), 3, axis=2)],
        oracle_lacks=("float16",),
        **AFFINE,
    ),
    Record(
        "InstanceNorm",
        lambda x, gamma, beta, eps=1e-3: group_norm(x, gamma, beta, x.shape[1], eps),
        [affine((2, 3, 5), 3), affine((2, 3, 2, 3), 3, eps=EPS), affine((3, 7, 21, 23), 7)],
        [affine((2, 3), 3), affine((2, 3, 4), 4)],
        **AFFINE,
        **FLOAT32_ONLY,
    ),
    Record(
        "GroupNorm",
        group_norm,
        [
            affine((2, 3, 4), 1),
            affine((2, 4, 2, 3), 2, num_groups=2, eps=EPS, output_mean_var=True),
            affine((3, 12, 21, 23), 3, num_groups=3, eps=EPS),
        ],
        [affine((2, 3, 4), 2, num_groups=2), affine((2, 4, 3), 4, num_groups=2), affine((4,), 1)],
        oracle_lacks=("float16",),
        **AFFINE,
    ),
    Record(
        "L2Normalization",
        l2_normalization,
        [
            call(signed(2, 3, 4)),
            call(signed(2, 3, 2, 2), mode="channel", eps=0.5),
            call(signed(2, 3, 2, 2), mode="spatial", eps=0.5),
            call(given([[0, 0]])).values_only("float32"),
            call(signed(*LARGE), eps=0.5),
        ],
        [call(signed(3)), call(signed(2, 3), mode="spatial")],
        error=Error.SUM,
        oracle_lacks=("float16",),
        from_output=(0,),
        batched=True,
    ),
    Record(
        "LRN",
        lrn,
        [
            call(signed(2, 4, 2, 3), nsize=3, alpha=0.5, beta=1.5, knorm=1),
            call(signed(2, 2, 1, 3), nsize=7, alpha=2).but(
                departs="it needs at least nsize channels"
            ),
            call(signed(3, 19, 13, 11), nsize=5),
            call(signed(2, 5, 2, 3), nsize=4, alpha=1).but(
                departs="only its oneDNN kernel takes an even size"
            ),
        ],
        [call(signed(2, 4, 2, 3), nsize=0), call(signed(4), nsize=1)],
        error=Error.SUM,
        from_output=(0,),
        batched=True,
        **FLOAT32_ONLY,
    ),
    Record(
        "moments",
        moments,
        [
            call(signed(2, 3, 4), axes=(2, 0)),
            call(signed(2, 3, 4), axes=(1,), keepdims=True),
            call(signed(2, 3)).but(departs="it needs the axes"),
            call(signed(*LARGE), axes=(0,)),
        ],
        [call(signed(2, 3), axes=(2,)), call(signed(2, 3), axes=(1, 1))],
        error=Error.SUM,
        result_type=lambda dtype, **_: [dtype] * 2,
        oracle_lacks=("float16",),
    ),
]
