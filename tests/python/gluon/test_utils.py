"""Splitting batches and clipping gradients."""

import numpy as np
import pytest

import mxnet as mx
from helpers import assert_close, assert_equal
from mxnet import nd
from mxnet.gluon import utils


def test_unequal_parts_must_be_asked_for():
    contexts = [mx.cpu(0), mx.cpu(1)]
    parts = utils.split_and_load(np.arange(3), contexts, even_split=False)
    assert [(part.context, part.size) for part in parts] == [(mx.cpu(0), 2), (mx.cpu(1), 1)]
    with pytest.raises(ValueError, match="even_split"):
        utils.split_and_load(np.arange(3), contexts)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_clipping_spans_devices_and_types(dtype):
    arrays = [nd.array([[3e4]], dtype=dtype), nd.array([0, -4e4], mx.gpu(0))]
    assert utils.clip_global_norm(arrays, 5e3) == pytest.approx(5e4)
    assert_close(arrays[0], [[3e3]], 1e-3)
    assert_close(arrays[1], [0, -4e3])


def test_a_small_norm_changes_nothing():
    x = nd.array([3, 4])
    assert_equal(utils.clip_global_norm([x], 6, check_isfinite=False), [5])
    assert_equal(x, [3, 4])


def test_a_norm_that_is_not_finite_is_reported():
    with pytest.warns(UserWarning, match="inf"):
        utils.clip_global_norm([nd.array([np.inf])], 1)


def test_clipping_takes_bfloat16_beside_other_floats():
    arrays = [nd.array([3], dtype="bfloat16"), nd.array([4], dtype="float16")]
    assert utils.clip_global_norm(arrays, 2.5) == 5
    assert [each.astype("float32").asscalar() for each in arrays] == [1.5, 2]
