"""Samplers and densities. `create.py` has _random_uniform and _random_normal."""

import math

import numpy as np

from ..inputs import FLOATS, LARGE, NUMBERS, distinct, given, indices, positive, signed, uniform
from ..record import Error, Record, call, zero_gradient
from .create import SOURCE, assert_distributed

DRAWS = 10_001
log_gamma, erf = np.vectorize(math.lgamma), np.vectorize(math.erf)


def log_poisson(x, lam):
    return x * np.log(lam) - lam - log_gamma(x + 1)


def log_negative_binomial(x, k, p):
    return log_gamma(x + k) - log_gamma(x + 1) - log_gamma(k) + k * np.log(p) + x * np.log1p(-p)


def log_generalized(x, mu, alpha):
    return log_negative_binomial(x, 1 / alpha, 1 / (1 + mu * alpha))


def gamma_cumulative(x, alpha, beta):
    """By the power series of the lower incomplete gamma function."""
    powers = alpha + np.arange(120)[:, None]
    return np.exp(powers * np.log(x / beta) - x / beta - log_gamma(powers + 1)).sum(axis=0)


def continuous(cumulative):
    return lambda values, *parameters: assert_distributed(
        values, lambda x: cumulative(x, *parameters)
    )


def assert_counts(values, probabilities):
    """Each value is given a random rank within its step of the cumulative distribution."""
    whole = values.ravel().astype(int)
    assert np.array_equal(whole, values.ravel())
    assert whole.min() >= 0
    assert probabilities[whole].min() > 0
    jitter = np.random.RandomState(0).uniform(size=whole.size)
    assert_distributed(whole, lambda k: np.cumsum(probabilities)[k] - jitter * probabilities[k])


def discrete(log_mass):
    return lambda values, *parameters: assert_counts(
        values, np.exp(log_mass(np.arange(values.max() + 1), *parameters))
    )


def generalized(values, mu, alpha):
    return (
        discrete(log_generalized)(values, mu, alpha) if alpha else discrete(log_poisson)(values, mu)
    )


def samplers(law, check, names, choices, bad, has_source=True):
    """`choices` are tuples of parameters, and `check(values, *parameters)` asserts their law."""
    settings = [dict(zip(names, choice, strict=True)) for choice in choices]

    def verify(values, *_, **attributes):
        check(values, *(attributes[name] for name in names))

    def verify_each(values, *parameters, **_):
        for place in np.ndindex(parameters[0].shape):
            check(values[place], *(each[place] for each in parameters))

    if has_source:
        cases = [call(shape=(DRAWS,), **each) for each in settings]
        cases += [call(shape=(DRAWS,), dtype=dtype, **settings[0]) for dtype in FLOATS[1:]]
        yield Record(
            f"_random_{law}",
            lambda shape, **_: np.zeros(shape),
            [*cases, call(shape=LARGE, **settings[0])],
            [call(shape=(3,), **bad), call(shape=(3,), dtype="int32")],
            verify=verify,
            **SOURCE,
        )
    yield Record(
        f"_random_{law}_like",
        lambda data, **_: data,
        [call(signed(101, 99), **settings[0])],
        [call(signed(3), **bad), call(signed(3).of_type("int32"))],
        verify=verify,
        gradient=zero_gradient,
        from_output=(0,),
    )
    columns = [given([list(column)]) for column in zip(*choices, strict=True)]
    yield Record(
        f"_sample_{law}",
        lambda first, *_, shape, **__: np.zeros(first.shape + shape),
        [call(*columns, shape=(DRAWS,)), call(*columns, shape=(50, 99), dtype="float64")],
        [call(*columns, shape=(-2,)), call(*columns, shape=(2,), dtype="int32")],
        verify=verify_each,
        gradient=zero_gradient,
        result_type=lambda _, dtype="float32", **__: dtype,
        from_inputs=tuple(range(1, len(names))),
    )


def verify_integers(values, low, high, **_):
    assert_counts(values - low, np.full(high - low, 1 / (high - low)))


def multinomial_shapes(data, shape=(), get_prob=False, **_):
    return (np.zeros(data.shape[:-1] + shape),) * (1 + get_prob)


def verify_multinomial(values, data, **_):
    rows = data.reshape(-1, data.shape[-1])
    for drawn, row in zip(values.reshape(len(rows), -1), rows, strict=True):
        assert_counts(drawn, row / row.sum())


def verify_shuffle(values, data):
    assert sorted(values.tolist()) == sorted(data.tolist())
    if len(data) > 100:
        assert not np.array_equal(values, data)


def verify_zipfian(values, range_max, shape):
    for row in values:
        assert len(set(row)) == len(row)
        assert set(row) <= set(range(range_max))
    if len(values) == DRAWS:
        classes = np.arange(range_max)
        assert_counts(values[:, 0], np.log1p(1 / (classes + 1)) / np.log1p(range_max))


def density(law, log_density, sample, *parameters, **traits):
    def reference(x, *values, is_log=False):
        result = log_density(x, *(p.reshape(p.shape + (1,) * (x.ndim - p.ndim)) for p in values))
        return result if is_log else np.exp(result)

    def at(shape, batch, **settings):
        return call(sample(*shape), *(draw(*batch) for draw in parameters), **settings)

    return Record(
        f"_random_pdf_{law}",
        reference,
        [at((2, 3), (2,)), at((2, 3), (2, 3), is_log=True), at((2, 3, 2, 2), (2, 3), is_log=True)],
        [at((2, 3), (3,)), at((2,), (2, 1))],
        error=Error.SUM,
        **traits,
    )


def dirichlet(x, alpha, is_log=False):
    alpha = alpha.reshape(alpha.shape[:-1] + (1,) * (x.ndim - alpha.ndim) + alpha.shape[-1:])
    result = np.sum((alpha - 1) * np.log(x) - log_gamma(alpha), -1) + log_gamma(alpha.sum(-1))
    return result if is_log else np.exp(result)


def between(low, high):
    return lambda *shape: uniform(low, high, *shape)


def counts(*shape):
    return indices(0, 6, *shape)


WEIGHTS = given([[0, 0.25, 0.75, 0], [0.125, 0.5, 0.125, 0.25]])
shares = between(0.2, 0.8)

RECORDS = [
    *samplers(
        "uniform",
        continuous(lambda x, low, high: (x - low) / (high - low)),
        ("low", "high"),
        [(-3, 5), (0, 1)],
        {"low": 2, "high": 1},
        has_source=False,
    ),
    *samplers(
        "normal",
        continuous(lambda x, mean, spread: (1 + erf((x - mean) / spread / math.sqrt(2))) / 2),
        ("loc", "scale"),
        [(1, 2), (-3, 0.5)],
        {"scale": -1},
        has_source=False,
    ),
    *samplers(
        "gamma",
        continuous(gamma_cumulative),
        ("alpha", "beta"),
        [(2.5, 2), (0.25, 1), (1, 0.5), (20, 1)],
        {"alpha": 0},
    ),
    *samplers(
        "exponential",
        continuous(lambda x, lam: -np.expm1(-lam * x)),
        ("lam",),
        [(4,), (0.5,)],
        {"lam": -1},
    ),
    *samplers(
        "poisson", discrete(log_poisson), ("lam",), [(3,), (0.25,), (10,), (500,)], {"lam": -1}
    ),
    *samplers(
        "negative_binomial",
        discrete(log_negative_binomial),
        ("k", "p"),
        [(3, 0.25), (1, 0.75)],
        {"k": -1},
    ),
    *samplers(
        "generalized_negative_binomial",
        generalized,
        ("mu", "alpha"),
        [(4, 0.5), (2, 0), (30, 2)],
        {"mu": -1},
    ),
    Record(
        "_random_randint",
        lambda shape, **_: np.zeros(shape),
        [
            call(low=-3, high=4, shape=LARGE),
            call(low=2**31 - 5, high=2**31, shape=(DRAWS,), dtype="int32"),
            call(low=2**40, high=2**40 + 1000, shape=(DRAWS,), dtype="int64"),
        ],
        [call(low=3, high=3, shape=(2,)), call(low=0, high=2**31 + 1, shape=(2,))],
        verify=verify_integers,
        result_type=lambda _, dtype="int32", **__: dtype,
        **SOURCE,
    ),
    Record(
        "_sample_multinomial",
        multinomial_shapes,
        [
            call(WEIGHTS, shape=(DRAWS,)),
            call(WEIGHTS, shape=(50, 99), get_prob=True, dtype="uint8"),
            call(given([0.5, 0, 0.5]), shape=(DRAWS,), dtype="float32"),
            call(given([2, 6]), shape=(DRAWS,)).but(departs="MXNet needs a sum of 1."),
        ],
        [
            *(call(given(bad)) for bad in ([0, 0], [2, -1], [1, np.nan], [1, np.inf])),
            call(positive(257), dtype="uint8"),
        ],
        verify=verify_multinomial,
        result_type=lambda own, dtype="int32", get_prob=False, **_: [dtype, own][: 1 + get_prob],
        differentiable=False,  # The second output is: see test_random.py.
    ),
    Record(
        "_shuffle",
        lambda data: data,
        [call(distinct(200)), call(distinct(5, 2, 3)), call(distinct(*LARGE))],
        verify=verify_shuffle,
        dtypes=NUMBERS,
        differentiable=False,
        from_output=(0,),
    ),
    Record(
        "_sample_unique_zipfian",
        lambda range_max, shape: (np.zeros(shape), np.zeros(shape[0])),
        [
            call(range_max=1000, shape=(3, 200)),
            call(range_max=5, shape=(2, 5)),
            call(range_max=20, shape=(DRAWS, 2)).but(departs="MXNet rounds to the nearest class."),
        ],
        [call(range_max=3, shape=(1, 4)), call(range_max=3, shape=(2,))],
        verify=verify_zipfian,
        result_type=lambda *_, **__: ["int64", "int64"],
        **SOURCE,
    ),
    density(
        "uniform",
        lambda x, low, high: 0 * x - np.log(high - low),
        positive,
        between(-1, 0),
        between(2, 3),
    ),
    density(
        "normal",
        lambda x, mu, sigma: (
            -(((x - mu) / sigma) ** 2) / 2 - np.log(sigma * math.sqrt(2 * math.pi))
        ),
        signed,
        signed,
        between(1, 2),
        oracle_lacks=("float64",),
    ),
    density(
        "gamma",
        lambda x, a, rate: a * np.log(rate) + (a - 1) * np.log(x) - rate * x - log_gamma(a),
        positive,
        positive,
        positive,
    ),
    density("exponential", lambda x, lam: np.log(lam) - lam * x, positive, positive),
    density("poisson", log_poisson, counts, positive),
    density("negative_binomial", log_negative_binomial, counts, positive, shares),
    density(
        "generalized_negative_binomial",
        log_generalized,
        counts,
        positive,
        positive,
        oracle_lacks=("float16",),
    ),
    Record(
        "_random_pdf_dirichlet",
        dirichlet,
        [
            call(shares(2, 4, 3), positive(2, 3)),
            call(shares(2, 3), positive(2, 3), is_log=True),
            call(shares(3), positive(3), is_log=True),
        ],
        [call(shares(2, 3), positive(2, 4)), call(shares(3), positive(1, 3))],
        error=Error.SUM,
    ),
]
