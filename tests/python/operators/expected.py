"""What a case should give, from its float64 reference, and how near a result must come."""

from functools import cache

import numpy as np

from .record import Error, sample

ROUNDINGS = 8
# Steps for central differences, and the relative error that they leave.
FIRST_STEP, FIRST_ERROR = 1e-6, 1e-7
SECOND_STEP, SECOND_ERROR = 1e-4, 1e-5
# Beyond this size a gradient is checked along random directions, not element by element.
ELEMENTWISE_LIMIT = 150
DIRECTIONS = 4


def epsilon(dtype):
    return float(np.finfo(dtype).eps) if np.dtype(dtype).kind == "f" else 0.0


def relative_error(case, dtype, error):
    """Allowed by the coarsest dtype involved and the longest sum the inputs could form."""
    if error is Error.NONE:
        return 0.0
    coarsest = max(epsilon(t) for t in [dtype, *result_types(case, dtype)])
    if error is Error.ROUNDING:
        return ROUNDINGS * coarsest
    accumulator = min(coarsest, epsilon("float32"))  # float16 is summed in float32.
    return ROUNDINGS * coarsest + np.sqrt(case.elements) * accumulator


def assert_close(actual, wanted, error, relative, what):
    assert actual.shape == wanted.shape, what
    if actual.dtype.kind != "f" or error is Error.NONE:
        np.testing.assert_array_equal(actual, wanted, err_msg=what)
        return
    absolute = float(np.finfo(actual.dtype).tiny)  # Subnormal results may be flushed to zero.
    wanted = wanted.astype(np.float64)
    if error is Error.SUM:  # Inputs are of order 1, and so are the terms.
        absolute = relative * np.abs(wanted[np.isfinite(wanted)]).max(initial=1)
    np.testing.assert_allclose(actual.astype(np.float64), wanted, relative, absolute, err_msg=what)


def apply(case, function, *arrays):
    """Calls one of the record's functions on float64 copies of `arrays`."""
    mode = {"training": case.traits.mode == "train"} if case.traits.mode else {}
    with np.errstate(all="ignore"):
        return function(*(each.astype(np.float64) for each in arrays), **case.attributes, **mode)


def evaluate(case, arrays):
    results = apply(case, case.traits.reference, *arrays)
    as_array = np.asarray if case.traits.without_axes else np.atleast_1d
    return [as_array(each) for each in (results if type(results) is tuple else [results])]


def converted(values, dtype):
    """As C converts: integers truncate and wrap, floats round and may overflow."""
    with np.errstate(all="ignore"):
        whole = np.dtype(dtype).kind in "iu"
        return (values.astype(np.int64) if whole else values).astype(dtype)


@cache
def result_types(case, dtype):
    rule = case.traits.result_type
    types = rule(dtype, **case.attributes) if rule else case.attributes.get("dtype") or dtype
    return [types] if isinstance(types, str) else list(types)


@cache
def outputs(case, dtype, seed=0):
    results = evaluate(case, sample(case, dtype, seed))
    return [converted(*pair) for pair in zip(results, result_types(case, dtype), strict=True)]


def inputs_after_step(case, dtype, seed):
    arrays = list(sample(case, dtype, seed))
    if case.traits.states:
        updated = apply(case, case.traits.update, *arrays)
        for position, values in zip(case.traits.states, updated, strict=True):
            arrays[position] = converted(values, arrays[position].dtype)
    return arrays


def signs(seed, *shape):
    return np.random.RandomState(seed).choice([-1.0, 1.0], shape)


@cache
def head(case, dtype):
    """The gradient that arrives at the first output."""
    output = outputs(case, dtype)[0]
    magnitudes = np.random.RandomState(7).uniform(1, 2, output.shape)
    return converted(magnitudes * signs(8, *output.shape), output.dtype)


def moved(arrays, steps):
    """`arrays` in float64, with `steps[position]` added."""
    return [each.astype(np.float64) + steps.get(n, 0) for n, each in enumerate(arrays)]


@cache
def slopes(case, dtype, seed, position):
    """Directions in one input, as rows, and the derivative of sum(head * output) along each."""
    arrays = sample(case, dtype, seed)
    size, shape = arrays[position].size, arrays[position].shape
    directions = np.eye(size) if case.elements <= ELEMENTWISE_LIMIT else signs(9, DIRECTIONS, size)
    if case.inputs[position].constant:
        return directions, np.zeros(len(directions))

    def slope(step):
        ahead, behind = (evaluate(case, moved(arrays, {position: s}))[0] for s in (step, -step))
        return np.sum((ahead - behind) * head(case, dtype)) / (2 * FIRST_STEP)

    return directions, np.array([slope(FIRST_STEP * row.reshape(shape)) for row in directions])


def curvature(case, dtype, first, second):
    """The second derivative of sum(head * output ** 2) along two {position: direction} moves."""

    def squared(along_first, along_second):
        steps = {
            n: SECOND_STEP * (along_first * first[n] + along_second * second[n]) for n in first
        }
        return evaluate(case, moved(sample(case, dtype), steps))[0] ** 2

    mixed = (squared(1, 1) - squared(1, -1)) - (squared(-1, 1) - squared(-1, -1))
    return np.sum(mixed * head(case, dtype)) / (4 * SECOND_STEP**2)
