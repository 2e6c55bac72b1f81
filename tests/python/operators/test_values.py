"""Eager results: in every dtype, into `out=`, and on a simulated device."""

import numpy as np

import mxnet as mx

from . import expected
from .checks import all_written, check_inputs, check_outputs, check_run
from .record import sample
from .routes import Bound, Eager, array
from .selection import each_case, is_symbolic

GUARD = 77


@each_case()
def test_values(case):
    for dtype in case.dtypes:
        check_run(Eager(case, dtype))


@each_case(is_symbolic)
def test_out_is_filled_and_its_neighbours_are_not(case):
    dtype = case.dtypes[0]
    results = expected.outputs(case, dtype)
    guards = [np.full((3, *each.shape), GUARD).astype(each.dtype) for each in results]
    buffers = [array(each) for each in guards]

    def middles():
        return [mx._core.view(each, each.shape[1:], each.size // 3) for each in buffers]

    targets = middles()
    route = Eager(case, dtype)

    returned = route.forward(out=targets if len(targets) > 1 else targets[0])

    assert [id(each) for each in returned] == [id(each) for each in targets]
    seen = route.observe(middles())
    check_outputs(case, dtype, seen)
    check_inputs(case, dtype, seen)
    for buffer, guard in zip(buffers, guards, strict=True):
        np.testing.assert_array_equal(buffer.asnumpy()[::2], guard[::2])


def inputs_like_the_output(case):
    dtype = case.dtypes[0]
    outputs = [(each.shape, each.dtype) for each in expected.outputs(case, dtype)]
    return [
        position
        for position, values in enumerate(sample(case, dtype))
        if [(values.shape, values.dtype)] == outputs and position not in case.traits.states
    ]


@each_case(inputs_like_the_output)
def test_out_may_be_an_input(case):
    dtype = case.dtypes[0]
    for position in inputs_like_the_output(case):
        route = Eager(case, dtype)
        route.forward(out=route.arrays[position])
        seen = route.observe([route.arrays[position]])
        check_outputs(case, dtype, seen)
        check_inputs(case, dtype, seen, overwritten=position)


@each_case()
def test_simulated_device(case):
    dtype = case.dtypes[0]
    for route in (Eager, Bound) if is_symbolic(case) else (Eager,):
        check_run(route(case, dtype, all_written(case, dtype), ctx=mx.gpu(1)))
