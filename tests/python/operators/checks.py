"""Holds an observation against the record."""

import numpy as np

from . import expected
from .record import Error, sample
from .routes import PRIOR_GRADIENT


def check_outputs(case, dtype, seen):
    wanted, error = expected.outputs(case, dtype, seen.seed), case.traits.error
    described = [[(each.shape, each.dtype) for each in side] for side in (seen.outputs, wanted)]
    assert described[0] == described[1], f"outputs in {dtype}: got, then wanted {described}"
    if case.traits.verify:
        expected.apply(case, case.traits.verify, seen.outputs[0], *sample(case, dtype, seen.seed))
        return
    relative = expected.relative_error(case, dtype, error)
    for n, pair in enumerate(zip(seen.outputs, wanted, strict=True)):
        expected.assert_close(*pair, error, relative, f"output {n} in {dtype}")


def settled_inputs(case, seen):
    """Positions of the inputs whose values after this run are specified."""
    unspecified = set(case.traits.may_overwrite)
    if case.traits.mode == "train" and not seen.gradients:
        # MXNet updates moving statistics in backward on the CPU and in forward with cuDNN.
        unspecified.update(case.traits.states)
    return [n for n in range(len(case.inputs)) if n not in unspecified]


def check_inputs(case, dtype, seen, overwritten=None):
    """States have taken one step, and nothing else has changed."""
    wanted = expected.inputs_after_step(case, dtype, seen.seed)
    for n in settled_inputs(case, seen):
        if n != overwritten:
            error = Error.SUM if n in case.traits.states else Error.NONE
            relative = expected.relative_error(case, dtype, error)
            what = f"input {n} after the call in {dtype}"
            expected.assert_close(seen.inputs[n], wanted[n], error, relative, what)


def check_gradient(case, dtype, seen, position, request):
    arrays, gradient = sample(case, dtype, seen.seed), seen.gradients[position]
    what = f"gradient of input {position} in {dtype}, grad_req={request}"
    assert (gradient.shape, gradient.dtype) == (arrays[position].shape, arrays[position].dtype), (
        what
    )
    if request == "null":
        assert np.all(gradient == PRIOR_GRADIENT), what
        return
    gradient = gradient.astype(np.float64) - (PRIOR_GRADIENT if request == "add" else 0)
    relative = expected.relative_error(case, dtype, Error.SUM)
    if case.traits.gradient:
        head = expected.head(case, dtype)
        wanted = expected.apply(case, case.traits.gradient, head, seen.outputs[0], *arrays)[
            position
        ]
    else:
        directions, wanted = expected.slopes(case, dtype, seen.seed, position)
        gradient, relative = directions @ gradient.ravel(), relative + expected.FIRST_ERROR
    expected.assert_close(gradient, wanted, Error.SUM, relative, what)


def check_run(route, seed=0):
    """Runs the route once and checks everything it leaves behind."""
    case, dtype, seen = route.case, route.dtype, route.run(seed)
    check_outputs(case, dtype, seen)
    check_inputs(case, dtype, seen)
    for position in seen.gradients:
        check_gradient(case, dtype, seen, position, route.requests[position])


def all_written(case, dtype):
    return dict.fromkeys(case.variables(dtype), "write")
