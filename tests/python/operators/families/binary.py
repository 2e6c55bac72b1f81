"""Functions of two arrays in their element-wise, broadcasting and scalar forms; where; add_n."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from numpy import inf, nan

from ..inputs import FLOATS, LARGE, NUMBERS, given, indices, positive, signed
from ..record import Error, Record, call, zero_gradient

SPECIAL = [nan, -inf, -2, -0.5, 0, 0.5, 1, 3, inf]
# Every pair of special values.
EDGE_PAIRS = [given(grid.ravel()) for grid in np.meshgrid(SPECIAL, SPECIAL)]
SIGNED_INTEGERS = ("int32", "int64", "int8")
TIES = given([1, 2, 3]), given([2, 2, 2])


def remainder_gradient(head, output, *inputs, scalar=None, reverse=False, **_):
    """Stated, because among many elements some lie within a finite difference of a jump."""
    a, b = inputs if scalar is None else (scalar, *inputs) if reverse else (*inputs, scalar)
    both = [head, -head * np.floor(a / b)]
    chosen = both if scalar is None else [both[reverse]]
    pairs = zip(chosen, inputs, strict=True)
    return [summed_to(gradient, each.shape) for gradient, each in pairs]


def summed_to(gradient, shape):
    """Undoes broadcasting."""
    padded = (1,) * (gradient.ndim - len(shape)) + shape
    return gradient.sum(tuple(n for n, size in enumerate(padded) if size == 1)).reshape(shape)


def modulo(a, b):
    """With the divisor's sign, as in Python; but zero for a zero divisor."""
    return np.where(b == 0, 0, np.mod(a, b))


@dataclass
class Function:
    """`scalar` and `reversed` name the operators for f(array, scalar) and f(scalar, array)."""

    reference: object
    elementwise: str
    broadcast: str
    scalar: str
    reversed: str = ""
    draw: object = signed
    # Further calls on two arrays of one shape, and on an array and a scalar.
    pairs: list = field(default_factory=list)
    with_scalar: list = field(default_factory=list)
    traits: dict = field(default_factory=dict)


def comparison(name, compare):
    return Function(
        lambda a, b: 1.0 * compare(a, b),
        f"_{name}",
        f"broadcast_{name}",
        f"_{name}_scalar",
        pairs=[call(*TIES)],
        with_scalar=[call(TIES[0], scalar=2)],
        traits={"error": Error.NONE, "gradient": zero_gradient},
    )


def logical(name, function):
    truths = given([0, 0, 2, -1]), given([0, 3, 0, 1])
    return replace(
        comparison(name, function), pairs=[call(*truths)], with_scalar=[call(truths[0], scalar=0)]
    )


def all_close(a, b, rtol=1e-5, atol=1e-8, equal_nan=True):
    return 1.0 * np.allclose(a, b, rtol, atol, equal_nan)


def extremum(name, reference, lhs_slopes):
    """At a tie the whole gradient goes to the left operand."""
    return Function(
        reference,
        f"_{name}",
        f"broadcast_{name}",
        f"_{name}_scalar",
        pairs=[call(*TIES).slopes(lhs_slopes, 1 - np.array(lhs_slopes))],
        with_scalar=[call(TIES[0], scalar=2).slopes(lhs_slopes)],
        traits={"error": Error.NONE},
    )


FUNCTIONS = [
    Function(
        np.add,
        *("elemwise_add", "broadcast_add", "_plus_scalar"),
        pairs=[call(given([2**53]), given([1])).gives([2**53 + 1], dtypes=("int64",))],
        with_scalar=[call(given([200, 5]), scalar=100).values_only("uint8")],
    ),
    Function(np.subtract, "elemwise_sub", "broadcast_sub", "_minus_scalar", "_rminus_scalar"),
    Function(np.multiply, "elemwise_mul", "broadcast_mul", "_mul_scalar"),
    Function(np.divide, "elemwise_div", "broadcast_div", "_div_scalar", "_rdiv_scalar"),
    Function(
        modulo,
        *("_mod", "broadcast_mod", "_mod_scalar", "_rmod_scalar"),
        pairs=[
            call(given([5, -5, 5, -5, 6, 5]), given([3, 3, -3, -3, -3, 0])).values_only(
                *FLOATS, *SIGNED_INTEGERS
            )
        ],
        with_scalar=[call(given([5, -5]), scalar=0).values_only(*FLOATS, *SIGNED_INTEGERS)],
    ),
    Function(
        np.power,
        *("_power", "broadcast_power", "_power_scalar", "_rpower_scalar"),
        draw=positive,
        pairs=[
            call(given([2, 2, -2, 0, 1, -1]), given([3, -1, 3, 0, -2, -3])).values_only(
                *FLOATS, *SIGNED_INTEGERS
            )
        ],
        with_scalar=[call(signed(7), scalar=2), call(signed(7), scalar=-3).but(dtypes=FLOATS)],
        traits={"dtypes": (*FLOATS, "int32", "int64")},
    ),
    extremum("maximum", np.maximum, [0, 1, 1]),
    extremum("minimum", np.minimum, [1, 1, 0]),
    Function(
        np.hypot,
        "_hypot",
        "broadcast_hypot",
        "_hypot_scalar",
        traits={"dtypes": FLOATS + ("int32", "int64")},
    ),
    logical("logical_and", np.logical_and),
    logical("logical_or", np.logical_or),
    logical("logical_xor", np.logical_xor),
    comparison("equal", np.equal),
    comparison("not_equal", np.not_equal),
    comparison("greater", np.greater),
    comparison("greater_equal", np.greater_equal),
    comparison("lesser", np.less),
    comparison("lesser_equal", np.less_equal),
]


def array_records(function):
    draw, traits = function.draw, {"dtypes": NUMBERS, **function.traits}
    shared = [call(draw(2, 3), draw(2, 3)), call(*EDGE_PAIRS).values_only(), *function.pairs]
    mixed_types = call(draw(3), draw(3).of_type("float64"))
    yield Record(
        function.elementwise,
        function.reference,
        [*shared, call(draw(*LARGE), draw(*LARGE))],
        [call(draw(2, 3), draw(2, 1)), call(draw(2, 3), draw(6)), mixed_types],
        from_inputs=(1,),
        from_output=(0, 1),
        batched=True,
        **traits,
    )
    yield Record(
        function.broadcast,
        function.reference,
        [
            *shared,
            call(draw(2, 1, 4), draw(3, 1)),
            call(draw(1), draw(2, 3)),
            call(draw(2, 1, 2, 1, 2), draw(1, 2, 1, 2, 1)),
            call(draw(LARGE[0], 1), draw(*LARGE)),
            call(draw(*LARGE), draw(LARGE[1])),
        ],
        [call(draw(2, 3), draw(2)), call(draw(2, 3), draw(3, 3)), mixed_types],
        **traits,
    )


def scalar_record(function, name, reference, *cases):
    draw = function.draw

    def result_type(dtype, scalar=1, is_int=True):
        return dtype if is_int or dtype in FLOATS else "float64"

    return Record(
        name,
        lambda x, scalar=1, is_int=True: reference(x, scalar),
        [
            call(draw(2, 3), scalar=3),
            call(draw(5)).but(dtypes=FLOATS),
            call(draw(*LARGE), scalar=0.75).but(dtypes=("float32", "float64")),
            call(draw(5), scalar=1.25, is_int=False),
            # An integer array takes the scalar in its own type unless is_int is false.
            call(given([1, 2, 3, 7]), scalar=2.5).but(
                dtypes=("int32", "int64"), reference=lambda x, scalar: reference(x, 2)
            ),
            call(given(SPECIAL), scalar=0.5).values_only(),
            *cases,
        ],
        result_type=result_type,
        from_output=(0,),
        batched=True,
        **{"dtypes": NUMBERS, **function.traits},
    )


def scalar_records(function):
    # An array of scalars keeps NumPy from rewriting x ** 0.5 as sqrt, which differs at -inf.
    def forward(x, scalar):
        return function.reference(x, np.full_like(x, scalar))

    def backward(x, scalar):
        return function.reference(np.full_like(x, scalar), x)

    yield scalar_record(function, function.scalar, forward, *function.with_scalar)
    if function.reversed:
        yield scalar_record(function, function.reversed, backward)


def where(condition, x, y):
    """A condition of rank 1 chooses whole rows."""
    rows = condition.reshape(condition.shape + (1,) * (x.ndim - condition.ndim))
    return np.where(rows != 0, x, y)


def with_stated_jumps(record):
    if "mod" not in record.name:
        return record
    gradient = partial(remainder_gradient, reverse=record.name == "_rmod_scalar")
    record.cases = [
        replace(case, traits=replace(case.traits, gradient=gradient)) if case.is_large else case
        for case in record.cases
    ]
    return record


RECORDS = [
    *(with_stated_jumps(each) for function in FUNCTIONS for each in array_records(function)),
    *(with_stated_jumps(each) for function in FUNCTIONS for each in scalar_records(function)),
    Record(
        "_grad_add",
        np.add,
        [call(signed(2, 3), signed(2, 3))],
        [call(signed(2), signed(3))],
        gradient_departs="it has none",
        from_inputs=(1,),
    ),
    Record(
        "_identity_with_attr_like_rhs",
        lambda a, b: a,
        [call(signed(2, 3), signed(2, 3))],
        [call(signed(2), signed(3))],
        from_output=(0, 1),
        gradient_departs="it cannot differentiate with respect to rhs",
    ),
    Record(
        "_contrib_allclose",
        all_close,
        [
            call(signed(2, 3), signed(2, 3)),
            call(signed(*LARGE), signed(*LARGE), atol=4),
            call(given([1, 100]), given([1, 104]), rtol=0.05, atol=0),
            call(given([1, 100]), given([1, 108]), rtol=0.05, atol=0),
            call(given(SPECIAL), given(SPECIAL)),
            call(given([nan]), given([nan]), equal_nan=False),
            call(given([1]), given([inf])).but(departs="it takes any number as close to infinity"),
        ],
        [call(signed(2), signed(3))],
        result_type=lambda *_, **__: "uint8",
        differentiable=False,
        from_inputs=(1,),
        without_axes=True,
    ),
    Record(
        "where",
        where,
        [
            call(indices(-1, 2, 3, 4), signed(3, 4), signed(3, 4)),
            call(indices(0, 2, 5).of_type("int32"), signed(5, 2, 3), signed(5, 2, 3)),
            call(indices(0, 2, *LARGE), signed(*LARGE), signed(*LARGE)),
            # The branch not taken leaves no trace, as it would in a blend of the two.
            call(given([0, 1, nan]), given([nan, 1, 2]), given([3, inf, nan])).values_only(),
        ],
        [
            call(indices(0, 2, 3), signed(2, 3), signed(2, 3)),
            call(indices(0, 2, 1, 3), signed(2, 3), signed(2, 3)),
            call(indices(0, 2, 2), signed(2, 3), signed(2, 1)),
            call(indices(0, 2, 2), signed(2), signed(2).of_type("float64")),
        ],
        dtypes=(*FLOATS, *SIGNED_INTEGERS),
        error=Error.NONE,
        from_inputs=(2,),
        from_output=(1, 2),
    ),
    Record(
        "add_n",
        lambda *terms, num_args=None: sum(terms),
        [
            call(*[signed(2, 3)] * 3).but(from_inputs=(1, 2)),
            call(signed(4), num_args=1),
            call(*[signed(5)] * 7).but(from_output=tuple(range(7))),
            call(*[signed(*LARGE)] * 4),
        ],
        [call(signed(2, 3), signed(3)), call(signed(3), signed(3).of_type("float64"))],
        dtypes=NUMBERS,
        error=Error.SUM,
        batched=True,
    ),
]
