"""Optimizer steps. Each returns the new weight and updates its states in place."""

import numpy as np

from ..inputs import LARGE, given, positive, signed, uniform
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
        master, *others = rule(states[-1], gradient, *states[:-1], narrow=weight, **settings)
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


def nesterov(weight, gradient, velocity, momentum=0, **settings):
    step = sgd_step(weight, gradient, **settings)
    velocity = momentum * velocity + step
    return [weight + momentum * velocity + step, velocity]


def prepared(gradient, decay=0, rescale_grad=1, **settings):
    return clipped(rescale_grad * gradient + decay, **settings)


def average(old, share, new):
    return share * old + (1 - share) * new


def sign_sgd(weight, gradient, lr, wd=0, **settings):
    return [weight - lr * (np.sign(prepared(gradient, **settings)) + wd * weight)]


def signum(weight, gradient, velocity, lr, momentum=0, wd=0, wd_lh=0, **settings):
    velocity = average(velocity, momentum, -prepared(gradient, **settings) - wd * weight)
    return [weight + lr * (np.sign(velocity) - wd_lh * weight), velocity]


def rmsprop(weight, gradient, square, *centered, lr, gamma1=0.95, gamma2=0.9, wd=0, **settings):
    gradient, epsilon = prepared(gradient, wd * weight, **settings), settings.get("epsilon", 1e-8)
    square = average(square, gamma1, gradient**2)
    mean = average(centered[0], gamma1, gradient) if centered else 0
    step = -lr * gradient / np.sqrt(square - mean**2 + epsilon)
    if centered:
        step += gamma2 * centered[1]
        centered = mean, step
    return [clipped(weight + step, settings.get("clip_weights", -1)), square, *centered]


def ftml(weight, gradient, d, v, z, lr, t, beta1=0.6, beta2=0.999, epsilon=1e-8, wd=0, **settings):
    gradient = clipped(prepared(gradient, wd * weight, **settings), settings.get("clip_grad", -1))
    v = average(v, beta2, gradient**2)
    new_d = (1 - beta1**t) / lr * (np.sqrt(v / (1 - beta2**t)) + epsilon)
    z = average(z, beta1, gradient) - (new_d - beta1 * d) * weight
    return [-z / new_d, new_d, v, z]


def ftrl(weight, gradient, z, n, lr, lamda1=0.01, beta=1, wd=0, **settings):
    gradient = prepared(gradient, **settings)
    root = np.sqrt(n + gradient**2)
    z = z + gradient - (root - np.sqrt(n)) * weight / lr
    return [-np.sign(z) * np.maximum(abs(z) - lamda1, 0) / ((beta + root) / lr + wd), z, root**2]


def adagrad(weight, gradient, history, lr, epsilon=1e-7, wd=0, **settings):
    gradient = prepared(gradient, **settings)
    history = history + gradient**2
    return [weight - lr * (gradient / np.sqrt(history + epsilon) + wd * weight), history]


def row_adagrad(weight, gradient, history, lr, epsilon=1e-5, **settings):
    gradient = prepared(gradient, **settings)
    history = history + np.mean(gradient**2, axis=1, keepdims=True)
    return [weight - lr * gradient / np.sqrt(history + epsilon), history]


def moments(gradient, mean, variance, beta1=0.9, beta2=0.999, **settings):
    gradient = prepared(gradient, **settings)
    return average(mean, beta1, gradient), average(variance, beta2, gradient**2)


def adamw(weight, gradient, mean, variance, lr, eta, rescale_grad, wd=0, epsilon=1e-8, **settings):
    if not (rescale_grad and np.isfinite(rescale_grad)):
        return [weight, mean, variance]
    mean, variance = moments(gradient, mean, variance, rescale_grad=rescale_grad, **settings)
    return [
        weight - eta * (lr * mean / (np.sqrt(variance) + epsilon) + wd * weight),
        mean,
        variance,
    ]


def lamb_direction(weight, gradient, *states, t, wd, epsilon=1e-6, **settings):
    mean, variance = states = moments(gradient, *states, **settings)
    if settings.get("bias_correction", True):
        mean = mean / (1 - settings.get("beta1", 0.9) ** t)
        variance = variance / (1 - settings.get("beta2", 0.999) ** t)
    return [mean / (np.sqrt(variance) + epsilon) + wd * weight, *states]


def lamb_step(weight, direction, r1, r2, lr, lower_bound=0, upper_bound=np.inf, **_):
    r1 = np.clip(r1, lower_bound, upper_bound)
    return [weight - lr * (r1 / r2 if r1 and r2 else 1) * direction]


def lamb(weight, *others, **settings):
    direction, *states = lamb_direction(weight, *others, **settings)
    norms = np.linalg.norm(settings.get("narrow", weight)), np.linalg.norm(direction)
    return [*lamb_step(weight, direction, *norms, **settings), *states]


def master_square(*shape):
    return positive(*shape).of_type("float32")


def master(*shape):
    return signed(*shape).of_type("float32")


def stateful(name, rule, cases, refusals, states, **traits):
    return Record(
        name,
        lambda *arrays, **attributes: rule(*arrays, **attributes)[0],
        cases,
        refusals,
        error=Error.SUM,
        differentiable=False,
        states=tuple(states),
        update=lambda *arrays, **attributes: rule(*arrays, **attributes)[1:],
        **traits,
    )


# Exact in float32, so that float64 results do not depend on how attributes are stored.
COMMON = {"lr": 0.25, "wd": 0.125, "rescale_grad": 0.75}
MOMENTUM = {"momentum": 0.875}
MOMENTS = {"beta1": 0.5, "beta2": 0.75, "epsilon": 0.0625}
LAZY = {"lazy_update": False}
MIXED = {"dtypes": ("float16", "float32")}


def optimizer(
    name, rule, states, own, *, required=None, clip="clip_gradient", common=COMMON, **traits
):
    def step(shape, **settings):
        return call(*(draw(*shape) for draw in (signed, signed, *states)), **settings)

    required = required or {"lr": 0.1}
    settings = {**required, **common, **own}
    positions = range(2, 2 + len(states))
    zero_bound = step((5, 1), **settings, **{clip: 0})
    if rule is sign_sgd:
        zero_bound = zero_bound.but(departs="MXNet takes the sign of the raw gradient.")
    defaults = step((3, 4), **required).but(dtypes=("float32",))
    if rule is ftml:
        defaults = defaults.but(departs="MXNet takes 1 - beta2 ** t in float32, and loses digits.")
    cases = [
        step((3, 4), **settings),
        defaults,
        step((3, 4), **settings, **{clip: 0.875}),
        zero_bound,
        step(LARGE, **settings, **{clip: 1}),
    ]
    bad = call(signed(3, 4), signed(4, 3), *(draw(3, 4) for draw in states), **required)
    written = traits.pop("written", positions)
    return stateful(name, rule, cases, [bad], written, from_inputs=(1, *positions), **traits)


def scale(value):
    return given([value]).of_type("float32")


def adamw_record(name, rule, states, **traits):
    def step(shape, rescale_grad, **settings):
        arrays = (draw(*shape) for draw in (signed, signed, *states))
        return call(*arrays, rescale_grad, lr=0.25, eta=0.5, **settings)

    return stateful(
        name,
        lambda *arrays, **settings: rule(*arrays[:-1], rescale_grad=arrays[-1][0], **settings),
        [
            step((3, 4), scale(0.75), wd=0.125, **MOMENTS),
            step((3, 4), scale(2)).but(dtypes=("float32",)),
            step(LARGE, scale(0.75), clip_gradient=1, **MOMENTS),
            *(
                step((3,), scale(value)).but(departs="MXNet leaves the result unwritten.")
                for value in (0, np.inf, np.nan)
            ),
        ],
        [step((3,), master(2))],
        range(2, 2 + len(states)),
        **traits,
    )


def lamb_step_record(name, rule, wide, copies, **traits):
    def step(r1, r2, **settings):
        rest = [signed(3, 4), given(r1), given(r2), *[signed(3, 4)] * copies]
        return call(signed(3, 4), *(each.of_type(wide) for each in rest), lr=0.25, **settings)

    cases = [step([3], [2]), step([0], [2]), step([3], [0])]
    cases += [step([r1], [2], lower_bound=1, upper_bound=2.5) for r1 in (0, 3)]
    return stateful(name, rule, cases, [step([1, 2], [1])], [4] * copies, **traits)


def mixed_lamb_step(weight, direction, r1, r2, precise, **settings):
    return lamb_step(precise, direction, r1, r2, **settings) * 2


# For each setting with a number per weight, its name in the rule for one weight.
PER_WEIGHT = {"lrs": "lr", "learning_rates": "lr", "wds": "wd", "etas": "eta", "step_count": "t"}
RATES = {"lrs": (0.25, 0.5, 0.125), "wds": (0.125, 0, 0.25)}


def group(name, rule, states, tuples, own, shared=(), count="num_weights", **traits):
    """`shared` names the inputs that follow those of the weights."""
    run = 2 + len(states)

    def results(*arrays, **settings):
        loaded = dict(zip(shared, arrays[len(arrays) - len(shared) :], strict=True))
        settings.update(loaded)
        for n in range(settings.get(count, 1)):
            chosen = {PER_WEIGHT[key]: settings[key][n] for key in settings.keys() & PER_WEIGHT}
            yield rule(*arrays[n * run : (n + 1) * run], **settings, **chosen)

    def step(shapes, **settings):
        size = len(shapes)
        arrays = [draw(*shape) for shape in shapes for draw in (signed, signed, *states)]
        for key in shared:
            arrays.append(given(RATES[key][:size] if key in RATES else [0.75]).of_type("float32"))
        return call(*arrays, **{key: tuples[key][:size] for key in tuples}, **settings).but(
            states=tuple(n for n in range(size * run) if n % run >= 2),
            from_inputs=tuple(n for n in range(size * run) if n % run),
        )

    return Record(
        name,
        lambda *arrays, **settings: tuple(each[0] for each in results(*arrays, **settings)),
        [
            step([(3, 4)]).but(dtypes=traits.get("dtypes", ("float32",))),
            step([(3, 4), (5,), (2, 1, 3)], **own, **{count: 3}),
            step([(2,), LARGE], **own, clip_gradient=0.875, **{count: 2}),
        ],
        [step([(3,), (3,)]), step([(3,)], **{count: 0})],
        error=Error.SUM,
        differentiable=False,
        result_type=lambda dtype, **settings: [dtype] * settings.get(count, 1),
        update=lambda *arrays, **settings: [
            state for each in results(*arrays, **settings) for state in each[1:]
        ],
        **traits,
    )


def groups(prefix, name, rule, states, *settings, oracle_lacks=(), **options):
    wide = [master_square if draw is positive else master for draw in (*states, signed)]
    yield group(prefix + name, rule, states, *settings, **options, oracle_lacks=oracle_lacks)
    # MXNet ignores the copy of a weight that is float32 itself.
    options.update(MIXED, oracle_lacks=("float32",))
    yield group(f"{prefix}mp_{name}", with_master_weight(rule), wide, *settings, **options)


def lars(rates, weights, gradients, decays, eta, eps, rescale_grad=1):
    norm = np.sqrt(weights)
    trust = eta * norm / (np.sqrt(gradients) * rescale_grad + decays * norm + eps)
    return rates * np.where((weights > 0) & (gradients > 0), trust, 1)


def all_finite(*arrays, **_):
    return np.array(all(np.isfinite(each).all() for each in arrays), float)


RESCALED = {"rescale_grad": 0.75}
RMS = {"gamma1": 0.875, "epsilon": 0.0625, "clip_weights": 1.5}
BOUNDS = {"lower_bound": 3, "upper_bound": 4}
LAMB_DIRECTION = {"required": {"t": 3, "wd": 0.125}, "common": RESCALED}
TO_FLOAT32 = {"result_type": lambda dtype, **_: "float32", "differentiable": False}
SPARSE_ONLY = "MXNet has it for sparse arrays only."
NOT_FINITE = [given([1, value, 2]) for value in (np.inf, -np.inf, np.nan)]

RECORDS = [
    optimizer("sgd_update", sgd, [], LAZY),
    optimizer("sgd_mom_update", sgd_momentum, [signed], MOMENTUM | LAZY),
    optimizer("mp_sgd_update", with_master_weight(sgd), [master], LAZY, **MIXED),
    optimizer(
        "mp_sgd_mom_update",
        with_master_weight(sgd_momentum),
        [master] * 2,
        MOMENTUM | LAZY,
        **MIXED,
    ),
    optimizer("nag_mom_update", nesterov, [signed], MOMENTUM),
    # With a decay, MXNet's velocity would take it from the new weight32.
    optimizer(
        "mp_nag_mom_update",
        with_master_weight(nesterov),
        [master] * 2,
        MOMENTUM,
        common=COMMON | {"wd": 0},
        **MIXED,
    ),
    optimizer("adam_update", adam, [signed, positive], MOMENTS | LAZY),
    optimizer("signsgd_update", sign_sgd, [], {}),
    optimizer("signum_update", signum, [signed], MOMENTUM | {"wd_lh": 0.25}),
    optimizer("rmsprop_update", rmsprop, [positive], RMS),
    optimizer(
        "rmspropalex_update",
        rmsprop,
        [lambda *shape: uniform(5, 6, *shape), signed, signed],
        RMS | {"gamma2": 0.5},
    ),
    optimizer(
        "ftml_update",
        ftml,
        [positive, positive, signed],
        MOMENTS,
        required={"lr": 0.1, "t": 3},
        clip="clip_grad",
    ),
    optimizer("ftrl_update", ftrl, [signed, positive], {"lamda1": 0.5, "beta": 0.75}),
    optimizer(
        "_sparse_adagrad_update", adagrad, [positive], {"epsilon": 0.0625}, departs=SPARSE_ONLY
    ),
    optimizer(
        "_contrib_group_adagrad_update",
        row_adagrad,
        [lambda rows, _: positive(rows, 1)],
        {"epsilon": 0.0625},
        common=RESCALED,
        departs=SPARSE_ONLY,
    ),
    adamw_record("_adamw_update", adamw, [signed, positive], may_overwrite=(1,)),
    adamw_record(
        "_mp_adamw_update", with_master_weight(adamw), [master, master_square, master], **MIXED
    ),
    optimizer(
        "lamb_update_phase1",
        lamb_direction,
        [signed, positive],
        MOMENTS | {"bias_correction": False},
        **LAMB_DIRECTION,
    ),
    optimizer(
        "mp_lamb_update_phase1",
        lambda weight, *arrays, **settings: lamb_direction(arrays[3], *arrays[:3], **settings),
        [master, master_square, master],
        MOMENTS | {"bias_correction": True},
        written=(2, 3),
        oracle_lacks=("float32",),
        result_type=TO_FLOAT32["result_type"],
        **LAMB_DIRECTION,
        **MIXED,
    ),
    lamb_step_record("lamb_update_phase2", lamb_step, None, 0),
    lamb_step_record(
        "mp_lamb_update_phase2",
        mixed_lamb_step,
        "float32",
        1,
        departs="MXNet never updates weight32, so that training stands still.",
        **MIXED,
    ),
    *groups("multi_", "sgd_update", sgd, [], RATES, RESCALED),
    *groups("multi_", "sgd_mom_update", sgd_momentum, [signed], RATES, RESCALED | MOMENTUM),
    *groups("preloaded_multi_", "sgd_update", sgd, [], {}, RESCALED, shared=[*RATES]),
    *groups(
        "preloaded_multi_",
        "sgd_mom_update",
        sgd_momentum,
        [signed],
        {},
        RESCALED | MOMENTUM,
        shared=[*RATES],
    ),
    *groups(
        "_multi_",
        "adamw_update",
        adamw,
        [signed, positive],
        RATES | {"etas": (0.5, 1, 2)},
        MOMENTS,
        shared=["rescale_grad"],
        oracle_lacks=("float16", "float64"),  # Beside a float32 rescale_grad.
    ),
    *groups(
        "_multi_",
        "lamb_update",
        lamb,
        [signed, positive],
        {"learning_rates": RATES["lrs"], "wds": RATES["wds"], "step_count": (3, 1, 7)},
        MOMENTS | RESCALED | BOUNDS | {"bias_correction": True},
        count="num_tensors",
        oracle_lacks=("float64",),
    ),
    Record(
        "multi_lars",
        lars,
        [
            call(*[positive(5)] * 4, eta=0.25, eps=0.125, rescale_grad=0.5),
            call(positive(3), given([0, 4, 0]), given([1, 0, 0]), positive(3), eta=0.25, eps=0),
        ],
        [call(*[positive(5)] * 3, positive(4), eta=1, eps=1)],
        differentiable=False,
        oracle_lacks=("float16", "float64"),
    ),
    Record(
        "multi_sum_sq",
        lambda *arrays, num_arrays: np.array([np.sum(each**2) for each in arrays]),
        [call(signed(2, 3), signed(5), num_arrays=2), call(signed(*LARGE), num_arrays=1)],
        [call(signed(2), signed(2), num_arrays=1)],
        error=Error.POSITIVE_SUM,
        **TO_FLOAT32,
    ),
    Record(
        "all_finite",
        all_finite,
        [call(signed(2, 3), init_output=True), call(signed(*LARGE)), *map(call, NOT_FINITE)],
        [call(signed(2), init_output=False)],
        **TO_FLOAT32,
    ),
    Record(
        "multi_all_finite",
        all_finite,
        [call(given([6e4, 6e4])), *(call(signed(2, 3), each, num_arrays=2) for each in NOT_FINITE)],
        [call(signed(2), init_output=False), call(signed(2), signed(2))],
        **TO_FLOAT32,
    ),
    Record(
        "reset_arrays",
        lambda *_, **__: (),
        [call(signed(2, 3), NOT_FINITE[2], num_arrays=2)],
        states=(0, 1),
        update=lambda *arrays, **_: [np.zeros_like(each) for each in arrays],
        result_type=lambda dtype, **_: [],
        differentiable=False,
        eager_only=True,  # A symbol is known by its outputs.
    ),
]
