"""Runs optimizers, and saves and restores their states."""

import numpy as np

import mxnet as mx
from helpers import sample
from mxnet import nd

NAMES = ["a_weight", "a_bias", "b_weight", "b_gamma", "c_weight"]
SHAPES = [(3, 4), (4, 1), (2, 5), (1, 3), (2, 2)]


def _steps(updater, weights, seeds):
    for seed in seeds:
        gradients = [nd.array(sample(*w.shape, seed=seed), dtype=w.dtype) for w in weights]
        updater(list(range(len(weights))), gradients, weights)


def _arrays_in(state):
    if isinstance(state, list | tuple):
        return [array for each in state for array in _arrays_in(each)]
    return [] if state is None else [state.asnumpy()]


def _weights(dtype):
    return [nd.array(sample(*shape, seed=n), dtype=dtype) for n, shape in enumerate(SHAPES)]


def train(name, settings, dtype):
    """The weights and states after some steps, and the saved states and optimizer as hex."""
    schedule = mx.lr_scheduler.FactorScheduler(2, np.float64(0.5), base_lr=0.0625)
    optimizer = mx.optimizer.create(
        name,
        learning_rate=0.0625,
        lr_scheduler=schedule,
        param_idx2name=dict(enumerate(NAMES)),
        **settings,
    )
    updater, weights = mx.optimizer.get_updater(optimizer), _weights(dtype)
    _steps(updater, weights, range(10, 15))
    return _arrays_in([weights, *updater.states.values()]), updater.get_states(True).hex()


def resume(name, saved, dtype):
    updater, weights = mx.optimizer.get_updater(mx.optimizer.create(name)), _weights(dtype)
    updater.set_states(bytes.fromhex(saved))
    _steps(updater, weights, range(20, 23))
    return _arrays_in([weights, *updater.states.values()])
