"""First and second derivatives, and grad_req on every route."""

import numpy as np
import pytest

import mxnet as mx

from . import expected
from .checks import all_written, check_run
from .record import Error
from .routes import Bound, Cached, Eager, array
from .selection import each_case, has_gradient, is_symbolic


@each_case(has_gradient)
def test_gradients(case):
    for dtype in case.gradient_dtypes:
        check_run(Eager(case, dtype, all_written(case, dtype)))


@pytest.mark.parametrize("route", [Eager, Cached, Bound])
@each_case(lambda case: has_gradient(case) and is_symbolic(case))
def test_grad_req(case, route):
    """Each input meets write, add and null, beside inputs with other requests."""
    dtype, kinds = case.gradient_dtypes[0], ("write", "add", "null")
    for turn in range(len(kinds)):
        requests = {n: kinds[(turn + n) % len(kinds)] for n in case.variables(dtype)}
        # Autograd refuses a backward pass that no array asked for.
        if route is Bound or set(requests.values()) != {"null"}:
            bound = route(case, dtype, requests)
            check_run(bound)
            if turn == 0:  # Again with new values: nothing of the first run may linger.
                check_run(bound, seed=1)


def smooth_variables(case, dtype):
    return [n for n in case.variables(dtype) if not case.inputs[n].constant]


def follows_calculus(case):
    return has_gradient(case) and not (case.traits.gradient or case.is_large)


def hessian_times(route, direction):
    """The Hessian of sum(head * output ** 2), times {position: direction}.

    Squaring makes the head of the operator's own gradient depend on the inputs, so a linear
    operator has its gradient differentiated too.
    """
    variables = [route.arrays[position] for position in direction]
    head = array(expected.head(route.case, route.dtype))
    with mx.autograd.record(train_mode=route.training):
        output = route.forward()[0]
        gradients = mx.autograd.grad(
            output * output, variables, head, create_graph=True, train_mode=route.training
        )
        along = [
            gradient * array(step.astype(gradient.dtype))
            for gradient, step in zip(gradients, direction.values(), strict=True)
        ]
    mx.autograd.backward(along, train_mode=route.training)
    return {position: route.gradients[position].asnumpy() for position in direction}


@each_case(follows_calculus)
def test_second_order(case):
    for dtype in (each for each in case.gradient_dtypes if each != "float16"):
        positions = smooth_variables(case, dtype)
        first, *seconds = (
            {n: expected.signs(100 * seed + n, *case.inputs[n].shape) for n in positions}
            for seed in range(1 + expected.DIRECTIONS)
        )
        product = hessian_times(Eager(case, dtype, dict.fromkeys(positions, "write")), first)

        actual = [sum(np.sum(product[n] * second[n]) for n in positions) for second in seconds]
        wanted = [expected.curvature(case, dtype, first, second) for second in seconds]
        relative = expected.relative_error(case, dtype, Error.SUM) + expected.SECOND_ERROR
        expected.assert_close(np.array(actual), np.array(wanted), Error.SUM, relative, dtype)
