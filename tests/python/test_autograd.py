"""The tape. Each operator's own derivatives are checked from its record."""

import numpy as np
import pytest

import mxnet as mx
from helpers import assert_close, assert_equal, in_threads, leaf, run_alone, sample
from mxnet import autograd, nd


def flags():
    return autograd.is_recording(), autograd.is_training()


def test_scopes_nest_and_restore():
    assert flags() == (False, False)
    with autograd.record():
        assert flags() == (True, True)
        with autograd.pause():
            assert flags() == (False, False)
            with autograd.train_mode():
                assert flags() == (False, True)
        with pytest.raises(KeyError), autograd.predict_mode():
            assert flags() == (True, False)
            raise KeyError
        assert flags() == (True, True)
    assert flags() == (False, False)


def test_scopes_belong_to_their_thread():
    with autograd.record():
        assert in_threads(lambda _: flags(), 1) == [(False, False)]


def test_gradient_starts_at_zero_and_is_written_in_place():
    x = leaf([1, 2])
    gradient = x.grad
    assert_equal(gradient, [0, 0])
    with autograd.record():
        y = x * x
    y.backward(nd.array([10, 100]))
    assert_equal(gradient, [20, 400])


@pytest.mark.parametrize(("grad_req", "wanted"), [("write", 3), ("add", 6)])
def test_grad_req(grad_req, wanted):
    x, frozen = leaf([1], grad_req), leaf([3], "null")
    for _ in range(2):
        with autograd.record():
            y = x * frozen
        y.backward()
    assert_equal(x.grad, [wanted])
    assert not frozen._fresh_grad


@pytest.mark.parametrize("uses", range(2, 11))
def test_accumulated_gradient_of_a_much_used_input(uses):
    x = leaf([1, 1], "add")
    for _ in range(2):
        with autograd.record():
            y = nd.concat(*[x * k for k in range(1, uses + 1)], dim=0)
        y.backward()
    assert_equal(x.grad, [uses * (uses + 1)] * 2)


def test_leaves_that_receive_one_gradient_do_not_share_it():
    a, b, head = leaf([1]), leaf([2]), nd.array([5])
    with autograd.record():
        y = nd.elemwise_add(a, b)
    y.backward(head)
    a.grad[:] = 0
    head[:] = 1
    assert_equal(b.grad, [5])


def test_mark_variables_writes_into_the_given_arrays():
    x, storage = nd.array([1, 2]), nd.ones((2, 2))
    autograd.mark_variables([x], [storage[1]], "add")
    with autograd.record():
        y = x * x
    y.backward()
    assert_equal(storage, [[1, 1], [3, 5]])


def test_several_heads():
    x = leaf([2])
    with autograd.record():
        inner = x * x
        outer = inner * 3
    autograd.backward([inner, outer], [nd.array([10]), None])
    assert_equal(x.grad, [40 + 12])


def test_fresh_grad_marks_the_leaves_that_backward_reached():
    used, unused = leaf([1]), leaf([1])
    assert not used._fresh_grad
    with autograd.record():
        y = used * 2
    y.backward()
    assert used._fresh_grad and not unused._fresh_grad
    used._fresh_grad = False
    assert not used._fresh_grad


def test_backward_frees_the_graph_unless_it_is_retained():
    x = leaf([3], "add")
    with autograd.record():
        y = x * x * x
    y.backward(retain_graph=True)
    y.backward()
    assert_equal(x.grad, [54])
    with pytest.raises(mx.MXNetError, match="retain_graph"):
        y.backward()


def test_backward_of_what_was_not_recorded_is_refused():
    with pytest.raises(mx.MXNetError, match="record"):
        (leaf([1]) * 2).backward()


def test_head_gradient_of_another_shape_is_refused():
    x = leaf([1, 2])
    with autograd.record():
        y = x * 2
    with pytest.raises(mx.MXNetError):
        y.backward(nd.ones(3))


@pytest.mark.parametrize("cut", [nd.NDArray.detach, nd.stop_gradient, nd.BlockGrad])
def test_cutting_the_graph(cut):
    x = leaf([3])
    with autograd.record():
        y = cut(x * x) * x
    y.backward()
    assert_equal(x.grad, [9])


def test_paused_work_is_a_constant():
    x = leaf([3])
    with autograd.record():
        with autograd.pause():
            square = x * x
        y = square * x
    y.backward()
    assert_equal(x.grad, [9])


def test_attach_grad_makes_a_result_a_leaf():
    x = leaf([3])
    with autograd.record():
        middle = x * 2
        middle.attach_grad()
        y = middle * x
    y.backward()
    assert_equal(middle.grad, [3])
    assert_equal(x.grad, [6])


def test_gradients_pass_through_views_copies_and_casts():
    x = leaf([[1, 2], [3, 4]])
    with autograd.record():
        y = x.reshape(-1)[1:].copy().astype("float64") ** 2
        z = x.T[0].sum()
    autograd.backward([y, z])
    assert x.grad.dtype == np.float32
    assert_equal(x.grad, [[1, 4], [7, 8]])


def test_writing_to_a_recorded_array_is_refused():
    x = leaf([1, 2])
    with autograd.record():
        y = x * x
        with pytest.raises(mx.MXNetError):
            y += 1
        with pytest.raises(mx.MXNetError):
            x[:] = 0
    y.backward()
    assert_equal(x.grad, [2, 4])


def test_grad_returns_gradients_and_leaves_the_attached_ones():
    a, b = leaf([2]), leaf([5])
    with autograd.record():
        y = a * a * b
    by_a, by_b = autograd.grad(y, [a, b], head_grads=nd.array([2]))
    assert_equal(by_a, [40])
    assert_equal(by_b, [8])
    assert_equal(a.grad, [0])


def test_derivatives_of_any_order():
    x = leaf([2.0])
    with autograd.record():
        y = x**5
        for wanted in (80, 160, 240, 240, 120):
            (y,) = autograd.grad(y, [x], create_graph=True)
            assert_close(y, [wanted])


@pytest.mark.parametrize("compiled", [False, True])
def test_penalty_on_a_gradient(compiled):
    data, weights = sample(3, 4), sample(4, 2, seed=1)
    x, w = leaf(data), leaf(weights)
    graph = mx.sym.tanh(mx.sym.dot(mx.sym.var("x"), mx.sym.var("w")))
    with autograd.record():
        y = nd.CachedOp(graph)(x, w) if compiled else nd.tanh(nd.dot(x, w))
        (slope,) = autograd.grad(y, [x], create_graph=True)
        penalty = (slope * slope).sum()
    penalty.backward()

    t = np.tanh(data @ weights)
    by_slope = 2 * (1 - t * t) @ weights.T
    by_product = (by_slope @ weights) * -2 * t * (1 - t * t)
    assert_close(w.grad, by_slope.T @ (1 - t * t) + data.T @ by_product)


def test_backward_uses_the_dropout_mask_of_its_own_forward():
    x = leaf(np.ones(1000))
    with autograd.record():
        first, second = nd.Dropout(x, p=0.5), nd.Dropout(x, p=0.5)
    assert (first != second).sum().asscalar() > 0
    for y in (first, second):
        y.backward()
        assert_equal(x.grad, y)


def test_threads_keep_separate_tapes():
    def slope(number):
        x = leaf([number], "add")
        for _ in range(200):
            with autograd.record():
                y = x * x
            y.backward()
        return x.grad.asscalar()

    assert in_threads(slope) == [0, 400, 800, 1200]


def record_a_long_chain(differentiate):
    y = x = leaf([0])
    with autograd.record():
        for _ in range(100_000):
            y = y + x
    if differentiate:
        y.backward()
        assert_equal(x.grad, [100_001])
    del y
    nd.waitall()


@pytest.mark.parametrize("differentiate", [True, False])
def test_a_deep_tape_needs_no_deep_stack(differentiate):
    run_alone(record_a_long_chain, differentiate)


def test_shared_subexpressions_are_visited_once():
    y = x = leaf([1])
    with autograd.record():
        for _ in range(100):
            y = y + y
    y.backward()
    assert_equal(x.grad, [2.0**100])


def test_remainder_of_integers_has_no_gradient():
    x, y = leaf([7, 9]), leaf([2, 4])
    with autograd.record():
        rest = x.astype("int32") % y.astype("int32") + x.astype("int32") % 3
    rest.backward()
    assert_equal(nd.stack(x.grad, y.grad), np.zeros((2, 2)))


def test_head_gradients_may_be_the_gradients_of_other_leaves():
    a, b = leaf([0, 0]), leaf([0, 0])
    a.grad[:], b.grad[:] = 3, 5
    with autograd.record():
        views = [a.reshape((2,)), b.reshape((2,))]
    autograd.backward(views, [b.grad, a.grad])
    assert_equal(a.grad, [5, 5])
    assert_equal(b.grad, [3, 3])


@pytest.mark.parametrize("shape", [(2,), (1, 2), (2, 1, 1)])
def test_a_head_gradient_may_have_any_shape_of_the_same_size(shape):
    x = leaf(np.ones((2, 1)))
    with autograd.record():
        y = 2 * x
    y.backward(nd.array([3, 4]).reshape(shape))
    assert_equal(x.grad, [[6], [8]])
