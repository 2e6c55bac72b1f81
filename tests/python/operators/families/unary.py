"""Functions of one array, element by element."""

import numpy as np
from numpy import inf, nan

from ..inputs import FLOATS, INTEGERS, LARGE, NUMBERS, given, positive, signed, uniform
from ..record import Error, Record, call, zero_gradient

# Long enough to fill a vector, so that special values meet the vector code and its tail.
EDGES = given([nan, -inf, -1e4, -80, -20, -1, -1e-3, -0.0, 0, 1e-3, 1, 20, 80, 1e4, inf] * 3)
EXTREMES = given([-1e30, -200, -1e-30, 1e-30, 88.5, 200, 1e30] * 3)
KINK = given([-1, 0, 1])
ELEMENTWISE = {"from_output": (0,), "batched": True}


def usual_cases(draw=signed, **attributes):
    return [
        call(draw(2, 3, 4), **attributes),
        call(draw(*LARGE), **attributes),
        call(EDGES, **attributes).values_only(),
        call(EXTREMES, **attributes).values_only("float32", "float64"),
    ]


def unary(name, reference, *cases, draw=signed, **traits):
    return Record(name, reference, [*usual_cases(draw), *cases], **ELEMENTWISE, **traits)


def whole(*values):
    """Integers are computed as floats, then truncated."""
    return call(given(values)).values_only("int32", "int64")


def relu(x):
    return np.maximum(x, 0)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


ACTIVATIONS = {
    "relu": relu,
    "sigmoid": sigmoid,
    "tanh": np.tanh,
    "softrelu": lambda x: np.logaddexp(0, x),
    "softsign": lambda x: x / (1 + np.abs(x)),
}
ONEDNN_ACTIVATIONS = "oneDNN's relu turns NaN into 0, and its softrelu loses small results"


def activation_cases(act_type):
    *ordinary, edges, extremes = usual_cases(act_type=act_type)
    departs = ONEDNN_ACTIVATIONS if act_type in ("relu", "softrelu") else ""
    return [*ordinary, edges.but(departs=departs), extremes]


def passed_through(head, output, data, dtype):
    return [head]


RECORDS = [
    unary("negative", np.negative, dtypes=NUMBERS, error=Error.NONE),
    unary("abs", np.abs, call(KINK).slopes([-1, 0, 1]), dtypes=NUMBERS, error=Error.NONE),
    unary(
        "sign",
        lambda x: 1.0 * (x > 0) - (x < 0),
        dtypes=NUMBERS,
        error=Error.NONE,
        gradient=zero_gradient,
    ),
    unary("square", np.square, dtypes=NUMBERS),
    unary("sqrt", np.sqrt, whole(0, 5, 9, 10), draw=positive),
    unary("exp", np.exp, whole(-3, 0, 1, 5)),
    unary("log", np.log, whole(1, 5, 10), draw=positive),
    unary("relu", relu, call(KINK).slopes([0, 0, 1]), dtypes=NUMBERS, error=Error.NONE),
    unary("sigmoid", sigmoid),
    unary("tanh", np.tanh),
    unary("_copy", np.copy, dtypes=NUMBERS, error=Error.NONE),
    unary("BlockGrad", np.copy, dtypes=NUMBERS, error=Error.NONE, gradient=zero_gradient),
    unary("zeros_like", np.zeros_like, dtypes=NUMBERS, error=Error.NONE, gradient=zero_gradient),
    unary("ones_like", np.ones_like, dtypes=NUMBERS, error=Error.NONE, gradient=zero_gradient),
    Record(
        "Activation",
        lambda x, act_type: ACTIVATIONS[act_type](x),
        [
            *(case for act_type in ACTIVATIONS for case in activation_cases(act_type)),
            call(KINK, act_type="relu").slopes([0, 0, 1]),
        ],
        [call(signed(3), act_type="swish")],
        **ELEMENTWISE,
    ),
    Record(
        "clip",
        lambda x, a_min, a_max: np.where(x > a_max, a_max, np.where(x < a_min, a_min, x)),
        [
            call(signed(2, 3, 4), a_min=-1, a_max=1.5).but(dtypes=(*FLOATS, "int32", "int8")),
            call(signed(*LARGE), a_min=-0.25, a_max=1),
            call(EDGES, a_min=-1, a_max=20).values_only(),
            call(given([-2, -1, 0, 1, 2]), a_min=-1, a_max=1).slopes([0, 1, 1, 1, 0]),
            call(given([-2, 0, 2]), a_min=1, a_max=-1).values_only(),
        ],
        error=Error.NONE,
        **ELEMENTWISE,
    ),
    Record(
        "Cast",
        lambda x, dtype: x,
        [
            call(signed(2, 3), dtype="float64").but(dtypes=NUMBERS),
            call(signed(2, 3), dtype="float32").but(dtypes=NUMBERS),
            call(signed(2, 3), dtype="float16").but(dtypes=NUMBERS, gradient=passed_through),
            call(signed(2, 3), dtype="int32").but(dtypes=NUMBERS, gradient=passed_through),
            call(signed(*LARGE), dtype="float16").but(gradient=passed_through),
            call(uniform(0, 80, *LARGE), dtype="float32").values_only("uint8", "float16"),
            *(call(uniform(0, 40, 5, 7), dtype=each).values_only(*NUMBERS) for each in INTEGERS),
            call(given([-1, 255, 256, 300]), dtype="uint8").values_only("int32", "int64"),
            call(given([0, 0.5, -2, nan]), dtype="bool").values_only(),
            call(given([0, 1]), dtype="float32").values_only("bool"),
            call(EDGES, dtype="float16").values_only(),
            call(given([7e4, -7e4, 65504]), dtype="float16").values_only("float32"),
            call(given([2**53 + 1]), dtype="int64").gives([2**53 + 1], dtypes=("int64",)),
        ],
        [call(signed(3), dtype="complex64")],
        **ELEMENTWISE,
    ),
]
