"""The likelihood of a Hawkes process."""

from dataclasses import replace

import numpy as np

from ..inputs import given, indices, positive, uniform
from ..record import Error, Record, call


def hawkes(rates, alpha, beta, states, lags, marks, lengths, ends):
    """Sums over pairs of events, where the operator follows a recurrence."""
    likelihoods, last_states = [], []
    for n, (rate, state, end) in enumerate(zip(rates, states, ends, strict=True)):
        count = max(int(np.ceil(lengths[n])), 0)
        times, kinds = np.cumsum(lags[n, :count]), np.eye(len(alpha))[marks[n, :count].astype(int)]
        moments = np.append(times, end)[:, None]
        earlier = np.tri(len(moments), len(times), -1)[..., None] * kinds
        excited = state * np.exp(-beta * moments)
        excited += np.sum(earlier * np.exp(-beta * (moments - times).clip(0)[..., None]), axis=1)
        at_events = np.sum(kinds * (rate + alpha * beta * excited[:-1]), axis=1)
        integral = rate * end + alpha * (state + kinds.sum(0) - excited[-1])
        likelihoods.append(np.log(at_events).sum() - integral.sum())
        last_states.append(excited[-1])
    return np.array(likelihoods), np.array(last_states)


def case(lengths, events, kinds, marks=None):
    batch = len(lengths)
    return call(
        positive(batch, kinds),
        uniform(0.1, 0.9, kinds),
        positive(kinds),
        positive(batch, kinds),
        uniform(0.1, 0.5, batch, events),
        (given(marks) if marks else indices(0, kinds, batch, events)).of_type("int32"),
        given(lengths).as_constant(),
        uniform(events / 2, events / 2 + 1, batch),
    )


def with_padding(case, lags):
    return replace(case, inputs=(*case.inputs[:4], given(lags), *case.inputs[5:]))


RECORDS = [
    Record(
        "_contrib_hawkesll",
        hawkes,
        [
            case([4, 2, 0], 4, 3),
            case([1], 1, 1),
            case([2.5], 4, 2),
            case([9, -1], 3, 2).but(departs="it reads beyond the events"),
            with_padding(case([1], 3, 2, [[1, -1, 2**30]]), [[0.5, np.nan, -1e4]]).values_only(),
            case([37, 40] * 30, 40, 5),
        ],
        [case([2], 2, 2, [[0, mark]]) for mark in (-1, 2)],
        error=Error.SUM,
        result_type=lambda dtype: [dtype, dtype],
        from_inputs=(1, 2, 3, 5, 6, 7),
        gradient_departs="it differentiates only lda, alpha and beta",
        oracle_lacks=("float16", "float64"),
    )
]
