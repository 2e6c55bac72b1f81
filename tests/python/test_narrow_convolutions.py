"""Convolutions in bfloat16 and in 8 bits, at the edges where oneDNN's kernels go wrong."""

import numpy as np
import pytest

from helpers import assert_close, assert_equal
from mxnet import autograd, nd

CASES = [
    # No wider than the stride.
    ((2, 16, 2, 1), (9, 16, 3, 3), {"pad": (1, 1), "stride": (2, 2)}),
    ((2, 17, 9, 3, 3), (32, 17, 3, 3, 3), {"stride": (1, 2, 3)}),
    # Volumes that are thinner than the window.
    ((3, 1, 1, 2, 1), (33, 1, 3, 3, 3), {"pad": (1, 3, 1), "stride": (2, 1, 1)}),
    ((3, 1, 1, 3, 1), (2, 1, 3, 3, 3), {"pad": (1, 1, 1), "stride": (1, 2, 1)}),
    ((2, 16, 1, 3, 1), (33, 16, 3, 2, 2), {"pad": (2, 1, 1)}),
    ((1, 9, 5, 1, 2), (17, 9, 3, 3, 3), {"pad": (0, 1, 1), "stride": (1, 3, 1)}),
    # Windows that hold only padding.
    ((1, 32, 6, 10), (32, 1, 1, 1), {"pad": (3, 0), "num_group": 32}),
    ((2, 16, 1), (32, 16, 1), {"pad": (1,), "stride": (5,)}),
    ((1, 16, 3, 2), (32, 16, 1, 2), {"pad": (1, 1), "stride": (2, 1), "dilate": (1, 3)}),
]


def integers(shape, dtype):
    return nd.array(np.random.RandomState(len(shape)).randint(-2, 3, shape)).astype(dtype)


def all_roles(data, weight, settings, dtype):
    x, w = integers(data, dtype), integers(weight, dtype)
    x.attach_grad()
    w.attach_grad()
    with autograd.record():
        y = nd.Convolution(x, w, kernel=weight[2:], num_filter=weight[0], no_bias=True, **settings)
    y.backward(integers(y.shape, dtype))
    return [each.astype("float64").asnumpy() for each in (y, x.grad, w.grad)]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_bfloat16_rounds_each_role_only_once(case):
    results = all_roles(*case, "bfloat16"), all_roles(*case, "float64")
    for found, wanted in zip(*results, strict=True):
        assert_close(found, wanted, 2**-8)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_sums_of_bytes_are_exact(case):
    data, weight, settings = case
    low, high = nd.array([-127]), nd.array([127])
    sums, _, _ = nd.contrib.quantized_conv(
        data=integers(data, "int8"),
        weight=integers(weight, "int8"),
        min_data=low,
        max_data=high,
        min_weight=low,
        max_weight=high,
        kernel=weight[2:],
        num_filter=weight[0],
        no_bias=True,
        **settings,
    )
    assert_equal(sums.asnumpy(), all_roles(*case, "float64")[0].astype("int32"))
