"""The CPU's own float32 convolutions against the portable ones in float64.

The shapes have enough channels and pixels for Winograd's method, which those of the records lack.
"""

import hashlib
from pathlib import Path

import numpy as np
import pytest

import mxnet as mx
from helpers import assert_close, assert_equal, run_alone, sample
from mxnet import autograd, nd

ERROR = 2e-5  # Of the largest value, as docs/performance.md states it.

WINOGRAD = [
    ((3, 64, 30, 29), (64, 64, 3, 3), {"pad": (1, 1)}),
    ((2, 43, 15, 22), (91, 43, 3, 3), {"pad": (0, 2)}),
    ((2, 45, 18, 11), (30, 45, 3, 3), {"pad": (4, 1)}),  # Some windows hold only padding.
    ((70, 44, 14, 14), (29, 44, 3, 3), {"pad": (1, 1)}),  # The weight gradient has parts.
    ((20, 300, 8, 7), (200, 300, 3, 3), {"pad": (1, 1)}),
    ((9, 20, 12, 12), (50, 20, 5, 5), {}),
    ((2, 48, 21, 19), (70, 48, 5, 5), {"pad": (2, 1)}),
]
DIRECT = [
    ((2, 3, 61, 50), (64, 3, 7, 7), {"pad": (3, 3), "stride": (2, 2)}),
    ((5, 1, 28, 28), (20, 1, 5, 5), {}),
    ((3, 40, 17, 16), (47, 40, 3, 3), {"pad": (1, 1), "stride": (2, 2)}),
    ((2, 150, 9, 9), (77, 150, 1, 1), {}),
    ((2, 32, 11, 10), (48, 32, 1, 1), {"stride": (2, 3), "pad": (0, 1)}),
    ((33, 70, 1, 1), (90, 70, 3, 3), {"pad": (1, 1)}),  # Only one tap is ever used.
    ((700, 31, 3, 2), (23, 31, 3, 3), {"pad": (1, 1), "stride": (2, 1)}),
    ((4, 16, 1, 1), (16, 16, 1, 1), {"pad": (1, 1), "stride": (2, 2)}),  # No tap is.
    ((2, 32, 13, 14), (32, 32, 3, 2), {"pad": (6, 3), "dilate": (6, 4), "stride": (1, 2)}),
    ((3, 16, 101), (24, 16, 4), {"pad": (2,), "stride": (3,)}),
    ((6, 16, 2, 5, 4), (16, 16, 3, 3, 3), {"pad": (1, 1, 1)}),
]
DEPTHWISE = [
    ((3, 43, 12, 9), (43, 1, 3, 3), {"pad": (1, 1), "stride": (2, 1), "num_group": 43}),
    ((9, 70, 15, 14), (70, 1, 5, 5), {"pad": (2, 3), "num_group": 70}),
    ((2, 27, 6, 23), (27, 1, 2, 5), {"pad": (3, 6), "stride": (3, 2), "num_group": 27}),
    ((2, 19, 5, 21), (19, 1, 4, 3), {"pad": (5, 4), "num_group": 19}),
    ((2, 41, 9, 8), (41, 1, 3, 4), {"pad": (1, 2), "dilate": (2, 1), "num_group": 41}),
    # Larger than the cache.
    ((1, 136, 111, 112), (136, 1, 3, 3), {"pad": (1, 1), "stride": (1, 2), "num_group": 136}),
]


def convolve(x, w, settings, module=nd, **inputs):
    return module.Convolution(x, kernel=w[2:], num_filter=w[0], **inputs, **settings)


def all_roles(data, weight, settings, dtype="float32"):
    """The output, and the gradients of the images and of the weights."""
    x = nd.array(np.maximum(sample(*data), 0), dtype=dtype)
    w = nd.array(sample(*weight, seed=1), dtype=dtype)
    x.attach_grad()
    w.attach_grad()
    with autograd.record():
        y = convolve(x, weight, settings, weight=w, no_bias=True)
    y.backward(nd.array(sample(*y.shape, seed=2), dtype=dtype))
    return [each.asnumpy() for each in (y, x.grad, w.grad)]


@pytest.mark.parametrize("case", WINOGRAD + DIRECT + DEPTHWISE, ids=str)
def test_each_role_is_within_the_stated_error(case):
    for found, wanted in zip(all_roles(*case), all_roles(*case, "float64"), strict=True):
        assert_close(found, wanted, ERROR)


def block(data, weight, settings, dtype, x=None):
    """relu(convolution + bias + residual), as one step of a plan whose weights are cached."""
    y = convolve(mx.sym.var("x"), weight, settings, mx.sym, name="c")
    shape = y.infer_shape(x=data)[1][0]
    # Pooling puts the residual's channels last too.
    ones = (1,) * (len(shape) - 2)
    residual = mx.sym.Pooling(mx.sym.var("r"), kernel=ones, pool_type="sum")
    net = mx.gluon.SymbolBlock(mx.sym.relu(y + residual), [mx.sym.var("x"), mx.sym.var("r")])
    net.cast(dtype)
    values = {"c_weight": sample(*weight, seed=1), "c_bias": sample(weight[0], seed=2)}
    for name, parameter in net.collect_params().items():
        parameter.shape = values[name].shape
        parameter.initialize()
        parameter.set_data(nd.array(values[name], dtype=dtype))
    inputs = sample(*data) if x is None else x, sample(*shape, seed=3)
    return net(*(nd.array(each, dtype=dtype) for each in inputs)).asnumpy()


LARGE_WEIGHTS = ((1, 256, 7, 7), (250, 256, 3, 3), {"pad": (1, 1)})  # For tiles of 2 by 2.


@pytest.mark.parametrize("case", [*WINOGRAD, *DIRECT, *DEPTHWISE[:-1], LARGE_WEIGHTS], ids=str)
def test_epilogues(case):
    assert_close(block(*case, "float32"), block(*case, "float64"), ERROR)


def test_random_windows():
    random = np.random.RandomState(0)
    for _ in range(60):
        kernel, stride, dilate = (random.randint(1, most + 1, 2) for most in (5, 3, 2))
        pad = random.randint(0, 4, 2)
        size = np.maximum((kernel - 1) * dilate + 1 - 2 * pad, 1) + random.randint(0, 6, 2)
        batch, inputs, outputs = random.randint(1, 7), *random.choice([5, 8, 23, 32], 2)
        settings = {"stride": tuple(stride), "dilate": tuple(dilate), "pad": tuple(pad)}
        case = (batch, inputs, *size), (outputs, inputs, *kernel), settings
        for found, wanted in zip(all_roles(*case), all_roles(*case, "float64"), strict=True):
            assert_close(found, wanted, ERROR)


def differentiate_strided_pointwise_windows():
    for inputs in (1, 2, 4, 7, 12):
        case = (4, inputs, 100, 100), (64, inputs, 1, 1), {"stride": (2, 2)}
        for found, wanted in zip(all_roles(*case), all_roles(*case, "float64"), strict=True):
            assert_close(found, wanted, ERROR)


@pytest.mark.parametrize("threads", "12")
def test_strided_pointwise_gradients_of_few_channels(threads):
    settings = {"SENNIT_DISABLE": "direct,layout", "OMP_NUM_THREADS": threads}
    run_alone(differentiate_strided_pointwise_windows, **settings)


def with_one_bad_pixel(value):
    data, weight, settings = WINOGRAD[0]
    x = sample(*data)
    x[1, 5, 13, 9] = value
    return block(data, weight, settings, "float32", x)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_bad_number_shows_and_stays_near_its_windows(value):
    found, clean = with_one_bad_pixel(value), with_one_bad_pixel(0)
    assert not np.isfinite(found[1, :, 12:15, 8:11]).all(axis=0).any()
    found[1, :, 9:18, 5:14] = clean[1, :, 9:18, 5:14]
    assert_equal(found, clean)


def check_nan_reaches_only_its_windows():
    wanted = np.zeros((3, 64, 30, 29), bool)
    wanted[1, :, 12:15, 8:11] = True
    assert_equal(np.isnan(with_one_bad_pixel(np.nan)), wanted)


@pytest.mark.parametrize("disabled", ["winograd", "winograd,direct"])
def test_without_winograd_nan_reaches_only_its_windows(disabled):
    run_alone(check_nan_reaches_only_its_windows, SENNIT_DISABLE=disabled)


def save_digest(path):
    # No role of these goes to the BLAS, whose rounding may depend on how the rows are divided.
    cases = [WINOGRAD[number] for number in (3, 4, 6)]
    results = [each for case in cases for each in all_roles(*case)]
    Path(path).write_text(hashlib.sha256(b"".join(each.tobytes() for each in results)).hexdigest())


def has_avx2():
    cpus = Path("/proc/cpuinfo")
    return cpus.exists() and "avx2" in cpus.read_text().split()


@pytest.mark.skipif(not has_avx2(), reason="these kernels need AVX2")
def test_results_do_not_depend_on_the_threads(tmp_path):
    for threads in "125":
        # Without "layout", whole images are transposed, and not tiles for each thread.
        settings = {"OMP_NUM_THREADS": threads, "SENNIT_DISABLE": "layout"}
        run_alone(save_digest, str(tmp_path / threads), **settings)
    assert len({path.read_text() for path in tmp_path.iterdir()}) == 1
