"""Statistical tests of samplers."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ._comparison import on_host

_Generator = Callable[[int], Any]


def gen_buckets_probs_with_ppf(
    ppf: Callable[[float], float], nbuckets: int
) -> tuple[list[tuple[float, float]], list[float]]:
    """Equally likely intervals of a distribution, from its quantile function, and their chances."""
    if nbuckets < 1:
        raise AssertionError(f"nbuckets={nbuckets} must be at least 1")
    edges = [ppf(index / nbuckets) for index in range(nbuckets + 1)]
    return list(itertools.pairwise(edges)), [1 / nbuckets] * nbuckets


def mean_check(generator: _Generator, mu: float, sigma: float, nsamples: int = 1000000) -> bool:
    """Whether the samples' mean is within three standard errors of `mu`."""
    mean = on_host(generator(nsamples)).mean(dtype=np.float64)
    return bool(abs(mean - mu) < 3 * sigma / math.sqrt(nsamples))


def var_check(generator: _Generator, sigma: float, nsamples: int = 1000000) -> bool:
    """Whether the samples' variance is within three of a Gaussian's standard errors of sigma²."""
    variance = on_host(generator(nsamples)).var(dtype=np.float64)
    return bool(abs(variance - sigma**2) < 3 * sigma**2 * math.sqrt(2 / (nsamples - 1)))


def chi_square_check(
    generator: _Generator, buckets: Sequence[Any], probs: Sequence[float], nsamples: int = 1000000
) -> tuple[float, Any, Any]:
    """The p-value of Pearson's test, the observed counts and the expected ones. Needs SciPy.

    A bucket is one value, or an interval `(low, high)` that holds `low` but not `high`.
    """
    from scipy.special import chdtrc

    if len(buckets) != len(probs):
        raise AssertionError(f"{len(buckets)} buckets have {len(probs)} probabilities")
    samples = on_host(generator(nsamples)).ravel()
    if np.ndim(buckets) == 2:
        samples = samples.astype(np.float64)  # So that the edges are not rounded.
        members = ((low <= samples) & (samples < high) for low, high in buckets)
    else:
        members = (samples == value for value in buckets)
    observed = np.array([np.count_nonzero(each) for each in members])
    expected = (nsamples * np.asarray(probs, np.float64)).astype(np.int64)
    statistic = ((observed - expected) ** 2 / expected).sum()
    return float(chdtrc(len(buckets) - 1, statistic)), observed, expected


def verify_generator(
    generator: _Generator,
    buckets: Sequence[Any],
    probs: Sequence[float],
    nsamples: int = 1000000,
    nrepeat: int = 5,
    success_rate: float = 0.2,
    alpha: float = 0.05,
) -> list[float]:
    """Assert that the share `success_rate` of `nrepeat` chi-square tests has p above `alpha`.

    Returns the p-values.
    """
    trials = [chi_square_check(generator, buckets, probs, nsamples) for _ in range(nrepeat)]
    p_values = [p for p, _, _ in trials]
    if sum(p > alpha for p in p_values) < nrepeat * success_rate:
        _, observed, expected = trials[-1]
        raise AssertionError(
            f"the samples do not follow the distribution: p={p_values}. The last trial counted "
            f"{observed} for the expected {expected} in {buckets}"
        )
    return p_values
