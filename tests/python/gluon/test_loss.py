"""What the losses do beyond MXNet's; tests/conformance compares the rest."""

import numpy as np
import pytest

from helpers import REFUSED, assert_close, leaf, sample
from mxnet import autograd, nd
from mxnet.gluon import loss

each_mode = pytest.mark.parametrize("hybridize", [False, True])


def value_and_gradient(function, hybridize, first, *others):
    function.hybridize(hybridize)
    x = leaf(first)
    with autograd.record():
        result = function(x, *map(nd.array, others))
    result.backward()
    return result, x.grad


@each_mode
@pytest.mark.parametrize(
    ("make", "labels"),
    [(loss.SigmoidBCELoss, [0, 1, 0, 1, 1]), (loss.LogisticLoss, [-1, 1, -1, 1, 1])],
)
def test_binary_losses_at_zero_and_far_from_it(make, labels, hybridize):
    value, gradient = value_and_gradient(
        make(), hybridize, [[0], [0], [200], [-200], [200]], labels
    )
    assert_close(value, [np.log(2), np.log(2), 200, 200, 0], 1e-7)
    assert_close(gradient, [[0.5], [-0.5], [1], [-1], [0]])


@each_mode
def test_the_full_poisson_loss_takes_counts_of_zero(hybridize):
    pred, counts = sample(1, 3), np.float32([[0, 1, 4]])
    stirling = 4 * np.log(4) - 4 + np.log(8 * np.pi) / 2
    full = loss.PoissonNLLLoss(compute_full=True)
    value, gradient = value_and_gradient(full, hybridize, pred, counts)
    assert_close(value, [(np.exp(pred) - counts * pred).mean() + stirling / 3])
    assert_close(gradient, (np.exp(pred) - counts) / 3)


def test_sdml_honours_its_weight_and_batch_axis():
    x, y = nd.array(sample(3, 4)), nd.array(sample(3, 4, seed=1))
    assert_close(loss.SDMLLoss(weight=2, batch_axis=1)(x.T, y.T), 2 * loss.SDMLLoss()(x, y))


@each_mode
def test_ctc_with_only_the_lengths_of_labels(hybridize):
    function, scores = loss.CTCLoss(), nd.array(sample(2, 5, 4))
    wanted = function(scores, nd.array([[1, -1], [0, 2]]))
    function.hybridize(hybridize)
    assert_close(function(scores, nd.array([[1, 2], [0, 2]]), None, nd.array([1, 2])), wanted)


@pytest.mark.parametrize(
    ("make", "setting"),
    [
        (loss.HuberLoss, {"rho": 0}),
        (loss.CTCLoss, {"layout": "NCT"}),
        (loss.CTCLoss, {"label_layout": "NC"}),
        (loss.LogisticLoss, {"label_format": "other"}),
    ],
)
def test_bad_settings_are_named(make, setting):
    with pytest.raises(REFUSED, match=next(iter(setting))):
        make(**setting)
