"""Optimizer steps. Each returns the new weight and updates its states in place."""

import numpy as np

from ..inputs import LARGE, positive, signed
from ..record import Error, Record, call


def clipped(gradient, clip_gradient=-1, **_):
    return np.clip(gradient, -clip_gradient, clip_gradient) if clip_gradient >= 0 else gradient


def sgd_step(weight, gradient, lr, wd=0, rescale_grad=1, **rest):
    return -lr * (clipped(rescale_grad * gradient, **rest) + wd * weight)


# Each rule returns the new weight, then the new states.


def sgd(weight, gradient, **settings):
    return [weight + sgd_step(weight, gradient, **settings)]


def sgd_momentum(weight, gradient, velocity, momentum=0, **settings):
    velocity = momentum * velocity + sgd_step(weight, gradient, **settings)
    return [weight + velocity, velocity]


def with_master_weight(rule):
    """The rule runs on a float32 copy of the weight, which is the last state."""

    def mixed(weight, gradient, *states, **settings):
        master, *others = rule(states[-1], gradient, *states[:-1], **settings)
        return [master, *others, master]

    return mixed


def adam(
    weight, gradient, mean, variance, lr, beta1=0.9, beta2=0.999, epsilon=1e-8, wd=0, **settings
):
    """Unlike SGD, it clips after adding the decay. Bias correction is the caller's."""
    gradient = clipped(settings.get("rescale_grad", 1) * gradient + wd * weight, **settings)
    mean = beta1 * mean + (1 - beta1) * gradient
    variance = beta2 * variance + (1 - beta2) * gradient**2
    return [weight - lr * mean / (np.sqrt(variance) + epsilon), mean, variance]


def master(*shape):
    return signed(*shape).of_type("float32")


def optimizer(name, rule, states, own_settings, **traits):
    def step(shape, **settings):
        return call(*(draw(*shape) for draw in (signed, signed, *states)), **settings)

    # Exact in float32, so that float64 results do not depend on how attributes are stored.
    settings = {"lr": 0.25, "wd": 0.125, "rescale_grad": 0.75, **own_settings}
    state_positions = tuple(range(2, 2 + len(states)))
    return Record(
        name,
        lambda *arrays, **attributes: rule(*arrays, **attributes)[0],
        [
            step((3, 4), **settings),
            step((3, 4), lr=0.1).but(dtypes=("float32",)),
            step((3, 4), **settings, clip_gradient=0.875, lazy_update=False),
            step((5,), **settings, clip_gradient=0),
            step(LARGE, **settings, clip_gradient=1),
        ],
        [call(signed(3, 4), signed(4, 3), *(draw(3, 4) for draw in states), lr=0.1)],
        error=Error.SUM,
        differentiable=False,
        states=state_positions,
        update=lambda *arrays, **attributes: rule(*arrays, **attributes)[1:],
        from_inputs=(1, *state_positions),
        **traits,
    )


MOMENTUM = {"momentum": 0.875}
MIXED = {"dtypes": ("float16", "float32")}

RECORDS = [
    optimizer("sgd_update", sgd, [], {}),
    optimizer("sgd_mom_update", sgd_momentum, [signed], MOMENTUM),
    optimizer("mp_sgd_update", with_master_weight(sgd), [master], {}, **MIXED),
    optimizer(
        "mp_sgd_mom_update", with_master_weight(sgd_momentum), [master] * 2, MOMENTUM, **MIXED
    ),
    optimizer(
        "adam_update", adam, [signed, positive], {"beta1": 0.5, "beta2": 0.75, "epsilon": 0.0625}
    ),
]
