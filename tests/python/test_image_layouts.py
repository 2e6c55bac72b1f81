"""Kernels for channels-first images agree with those for channels-last ones.

The shapes are large enough for images to be cut into tiles, which those of the records are not.
"""

import numpy as np
import pytest

from helpers import assert_close, run_alone, sample
from mxnet import autograd, nd

TOLERANCE = 1e-4  # Of the largest value: float32 sums of many terms in another order.


def results(function, arrays, dtype, channels_last):
    """The output, the gradients, and the gradients of the gradients' squares."""
    inputs = [nd.array(each, dtype=dtype) for each in arrays]
    for each in inputs:
        each.attach_grad()
    rank = inputs[0].ndim
    layout = "DHW"[5 - rank :]
    with autograd.record():
        if channels_last:
            moved = [x.transpose((0, *range(2, rank), 1)) if x.ndim > 1 else x for x in inputs]
            y = function(*moved, layout=f"N{layout}C").transpose((0, rank - 1, *range(1, rank - 1)))
        else:
            y = function(*inputs, layout=f"NC{layout}")
        gradients = autograd.grad(
            y * y, inputs, nd.array(sample(*y.shape), dtype=dtype), create_graph=True
        )
        squares = nd.add_n(*((each * each).sum() for each in gradients))
    squares.backward()
    return [each.asnumpy() for each in (y, *gradients, *(x.grad for x in inputs))]


def compare(function, *shapes, dtype="float32"):
    arrays = [sample(*shape, seed=seed) for seed, shape in enumerate(shapes)]
    both = (results(function, arrays, dtype, last) for last in (False, True))
    for found, wanted in zip(*both, strict=True):
        assert_close(found, wanted, TOLERANCE)


CONVOLUTIONS = [
    ((4, 20, 13, 11), (24, 20, 1, 1), {}),
    ((1, 20, 13, 11), (24, 20, 1, 1), {"no_bias": True}),
    ((6, 700, 19, 18), (11, 700, 1, 1), {"no_bias": True}),  # Several blocks of panels.
    ((8, 20, 31, 33), (20, 1, 3, 3), {"pad": (1, 1), "num_group": 20}),
    ((2, 3, 203, 250), (18, 3, 7, 7), {"pad": (3, 3), "stride": (2, 2)}),
    ((2, 9, 173, 170), (5, 9, 1, 1), {"pad": (1, 0), "stride": (3, 1)}),
    (
        (2, 6, 190, 170),
        (4, 3, 3, 2),
        {"pad": (7, 1), "dilate": (2, 1), "stride": (3, 1), "num_group": 2},
    ),
    ((2, 5, 40001), (4, 5, 4), {"pad": (1,)}),
    ((2, 4, 45, 30, 30), (5, 4, 2, 1, 3), {"pad": (0, 0, 1)}),
    ((8, 64, 16, 16), (64, 64, 3, 3), {"pad": (1, 1)}),
]


def check_convolution(data, weight, settings, dtype="float32"):
    def convolve(*inputs, layout):
        return nd.Convolution(
            *inputs, kernel=weight[2:], num_filter=weight[0], layout=layout, **settings
        )

    compare(convolve, data, weight, *([] if settings.get("no_bias") else [weight[:1]]), dtype=dtype)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("data", "weight", "settings"), CONVOLUTIONS)
def test_convolution(data, weight, settings, dtype):
    check_convolution(data, weight, settings, dtype)


def check_every_convolution():
    for case in CONVOLUTIONS:
        check_convolution(*case)


@pytest.mark.parametrize(("threads", "isa"), [("2", "ALL"), ("3", "AVX2")])
def test_convolution_on_several_threads(threads, isa):
    run_alone(check_every_convolution, OMP_NUM_THREADS=threads, ONEDNN_MAX_CPU_ISA=isa)


@pytest.mark.parametrize("no_bias", [True, False])
def test_deconvolution(no_bias):
    def spread(*inputs, layout):
        window = {"kernel": (4, 4), "stride": (2, 2), "pad": (1, 1), "adj": (1, 0)}
        return nd.Deconvolution(*inputs, num_filter=6, no_bias=no_bias, layout=layout, **window)

    compare(spread, (2, 5, 111, 110), (5, 6, 4, 4), *([] if no_bias else [(6,)]))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("kind", ["max", "avg"])
@pytest.mark.parametrize("shape", [(3, 13, 37), (3, 13, 19, 21), (2, 17, 5, 6, 7)])
def test_pooling(shape, kind, dtype):
    def pool(x, layout):
        axes = len(shape) - 2
        window = {"kernel": (3,) * axes, "stride": (2,) * axes, "pad": (1,) * axes}
        return nd.Pooling(x, pool_type=kind, layout=layout, **window)

    compare(pool, shape, dtype=dtype)


@pytest.mark.parametrize("magnitude", [0, 1, 1e3, 1e18])
def test_one_pass_lrn_agrees_with_its_composition(magnitude):
    x = magnitude * sample(2, 7, 5, 9)
    x[1, 3, 2, 2] = np.nan
    found, wanted = (
        nd.LRN(nd.array(x, dtype=dtype), nsize=5, alpha=0.5).asnumpy()
        for dtype in ("float32", "float64")
    )
    np.testing.assert_allclose(found, wanted, rtol=2e-6)


@pytest.mark.parametrize("transposed", [False, True])
def test_an_outer_product_agrees_with_numpy(transposed):
    a, b = sample(5, 1), sample(1, 300, seed=1)
    factors = (nd.array(each.T if transposed else each) for each in (a, b))
    assert_close(nd.dot(*factors, transpose_a=transposed, transpose_b=transposed), a @ b, 1e-6)
