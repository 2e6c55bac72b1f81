"""Rounding, the functions of a mathematics library, and small functions for learning."""

import math
from functools import partial

import numpy as np
from numpy import inf, nan

from ..inputs import FLOATS, LARGE, NUMBERS, given, positive, signed, uniform
from ..record import Error, Record, call, zero_gradient
from .unary import EDGES, ELEMENTWISE, unary, usual_cases, whole

HALVES = given([-2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 0.25, -0.75])
within_one = partial(uniform, -0.8, 0.8)
above_one = partial(uniform, 1.3, 3)
# Their squares overflow float16.
HUNDREDS = call(given([300, 1000]))


def rounding(name, reference, **traits):
    cases = [
        call(HALVES),
        call(given([2**53 + 1])).gives(
            [2**53 + 1], dtypes=("int64",), departs="it rounds through float32"
        ),
    ]
    traits = {"gradient": zero_gradient, **traits}
    return unary(name, reference, *cases, dtypes=NUMBERS, error=Error.NONE, **traits)


def away_from_zero(x):
    return np.copysign(np.floor(np.abs(x) + 0.5), x)


def inverse_erf(y):
    """By bisection."""
    low, high = np.full(y.shape, -6.0), np.full(y.shape, 6.0)
    for _ in range(60):
        middle = (low + high) / 2
        in_tail = np.vectorize(math.erfc)(middle) > 1 - np.abs(y)
        below = np.where(np.abs(y) < 0.5, np.vectorize(math.erf)(middle) < np.abs(y), in_tail)
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    return np.copysign(low, y)


def special(name, function, *cases, draw=signed, **traits):
    """Python's functions raise at their poles, so the edges are stated."""
    usual = [call(draw(2, 3, 4)), call(draw(301))]
    return Record(name, function, [*usual, *cases], **ELEMENTWISE, **traits)


def edges(*pairs):
    return call(given([x for x, _ in pairs])).values_only().gives([y for _, y in pairs])


def smooth_l1(x, scalar=1):
    curvature = scalar**2
    return np.where(np.abs(x) > 1 / curvature, np.abs(x) - 0.5 / curvature, 0.5 * curvature * x**2)


def unchanged(head, *_, **__):
    return [head]


def common_type(dtype, num_outputs, cast_narrow=False):
    """Of cases whose inputs have the type under test, float32 and int32."""
    chosen = (min if cast_narrow else max)(
        dtype, "float32", key=lambda name: np.dtype(name).itemsize
    )
    return [chosen, chosen, "int32"]


MIXED_TYPES = signed(2, 3), signed(4).of_type("float32"), signed(2).of_type("int32")
BETWEEN_POLES = call(given([-4.5, -1.25, -0.5, 0.25, 7.5])).but(dtypes=("float32", "float64"))

RECORDS = [
    rounding("floor", np.floor),
    rounding("ceil", np.ceil),
    rounding("trunc", np.trunc),
    rounding("fix", np.trunc),
    rounding("round", away_from_zero),
    rounding("rint", lambda x: np.ceil(x - 0.5)),
    rounding("_contrib_round_ste", away_from_zero, gradient=unchanged),
    unary("_contrib_sign_ste", lambda x: 1.0 * (x > 0) - (x < 0), gradient=unchanged),
    unary("logical_not", lambda x: 1.0 * (x == 0), dtypes=NUMBERS, gradient=zero_gradient),
    unary("reciprocal", lambda x: 1 / x, whole(1, 2, -1)),
    unary("rsqrt", lambda x: 1 / np.sqrt(x), draw=positive),
    unary("cbrt", np.cbrt, whole(9, -30)),
    unary("rcbrt", lambda x: 1 / np.cbrt(x)),
    unary("expm1", np.expm1),
    unary("log1p", np.log1p, draw=positive),
    unary("log2", np.log2, whole(1, 8, 9), draw=positive),
    unary("log10", np.log10, draw=positive),
    unary("sin", np.sin),
    unary("cos", np.cos),
    unary("tan", np.tan, draw=within_one),
    unary("arcsin", np.arcsin, draw=within_one),
    unary("arccos", np.arccos, draw=within_one),
    unary("arctan", np.arctan),
    unary("sinh", np.sinh),
    unary("cosh", np.cosh),
    unary("arcsinh", np.arcsinh, HUNDREDS),
    unary("arccosh", np.arccosh, HUNDREDS, draw=above_one),
    unary("arctanh", np.arctanh, draw=within_one),
    unary("degrees", np.degrees, whole(1, 2), oracle_lacks=("float64",)),
    unary("radians", np.radians, oracle_lacks=("float64",)),
    unary("erf", np.vectorize(math.erf)),
    special(
        "erfinv",
        inverse_erf,
        call(given([0.875, -0.96875, 0.9990234375])).values_only(),
        edges((1, inf), (-1, -inf), (0, 0), (1.5, nan), (nan, nan)),
        draw=partial(uniform, 0.1, 0.8),
    ),
    special(
        "gamma",
        np.vectorize(math.gamma),
        BETWEEN_POLES,
        edges((0, inf), (-1, nan), (inf, inf), (nan, nan)),
        draw=positive,
    ),
    special(
        "gammaln",
        np.vectorize(lambda x: math.log(abs(math.gamma(x)))),
        BETWEEN_POLES,
        edges((0, inf), (-1, inf), (1, 0), (nan, nan)),
        draw=partial(uniform, 4, 8),
    ),
    unary("softsign", lambda x: x / (1 + np.abs(x))),
    unary("make_loss", np.copy, gradient=lambda head, *_: [np.ones_like(head)]),
    Record(
        "hard_sigmoid",
        lambda x, alpha=0.2, beta=0.5: np.clip(alpha * x + beta, 0, 1),
        [
            call(signed(2, 3)).but(dtypes=("float32",)),
            call(uniform(-1.5, 1.5, *LARGE), alpha=0.25, beta=0.5),
            call(given([-3, -2, 0, 2, 3]), alpha=0.25).slopes([0, 0, 0.25, 0, 0]),
            call(EDGES, alpha=0.25).values_only(),
        ],
        **ELEMENTWISE,
    ),
    Record(
        "smooth_l1",
        smooth_l1,
        [*usual_cases(), call(within_one(9), scalar=2), call(given([-inf, inf])).slopes([-1, 1])],
        **ELEMENTWISE,
    ),
    Record(
        "_contrib_quadratic",
        lambda x, a=0, b=0, c=0: (a * x + b) * x + c,
        [call(signed(2, 3), a=1.5, b=-2, c=3), call(signed(*LARGE), a=2), call(signed(3))],
        error=Error.SUM,
        **ELEMENTWISE,
    ),
    Record(
        "_contrib_gradientmultiplier",
        lambda x, **_: x,
        [call(signed(2, 3), scalar=-2.5), call(signed(3), scalar=2, is_int=False), call(signed(3))],
        gradient=lambda head, *_, scalar=1, **__: [head * scalar],
        **ELEMENTWISE,
    ),
    Record(
        "_contrib_div_sqrt_dim",
        lambda x: x / np.sqrt(x.shape[-1]),
        [call(signed(2, 3)), call(signed(*LARGE))],
        **ELEMENTWISE,
    ),
    Record(
        "amp_cast",
        lambda x, dtype: x,
        [call(signed(2, 3), dtype="float16"), call(signed(2, 3), dtype="float64")],
        dtypes=(*FLOATS, "int32"),
        result_type=lambda own, dtype: dtype if own in ("float32", "float16") else own,
        gradient=unchanged,
        **ELEMENTWISE,
    ),
    Record(
        "amp_multicast",
        lambda *arrays, **_: arrays,
        [call(*MIXED_TYPES, num_outputs=3), call(*MIXED_TYPES, num_outputs=3, cast_narrow=True)],
        [call(*MIXED_TYPES, num_outputs=2)],
        dtypes=("float32", "float16"),
        result_type=common_type,
        gradient=lambda head, _, x, y, z, **__: [head, np.zeros_like(y), np.zeros_like(z)],
    ),
]
