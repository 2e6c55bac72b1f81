"""Executors on the same arrays."""

import pytest

import mxnet as mx
from helpers import assert_equal

from .networks import classifier


def bound(size, **sharing):
    return classifier(normalize=True).simple_bind(mx.cpu(), data=(size, 4), **sharing)


def test_named_arguments_their_gradients_and_the_states_are_shared():
    first = bound(4)
    second = bound(2, shared_arg_names=["fc_weight"], shared_exec=first)
    assert second.arg_dict["fc_weight"] is first.arg_dict["fc_weight"]
    assert second.grad_dict["fc_weight"] is first.grad_dict["fc_weight"]
    assert second.aux_dict["bn_moving_var"] is first.aux_dict["bn_moving_var"]
    assert second.arg_dict["fc_bias"] is not first.arg_dict["fc_bias"]
    with pytest.raises(mx.MXNetError, match="data is shared with shape"):
        bound(2, shared_arg_names=["data"], shared_exec=first)


def test_the_buffer_lends_memory_and_grows():
    buffer = {}
    first = bound(4, shared_arg_names=["fc_weight"], shared_buffer=buffer)
    assert {"data", "grad of data"} <= buffer.keys()
    assert "fc_weight" not in buffer
    bound(2, shared_buffer=buffer).arg_dict["data"][:] = 1
    assert_equal(first.arg_dict["data"][:, 0], [1, 1, 0, 0])
    bound(6, shared_buffer=buffer)
    assert buffer["data"].shape == (6, 4)
