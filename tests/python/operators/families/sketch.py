"""The count sketch and the Fourier transforms."""

import numpy as np

from ..inputs import given, indices, signed
from ..record import Error, Record, call

ONLY_ON_GPUS = {"error": Error.SUM, "departs": "it has no CPU kernel"}


def fft(x, **hints):
    return np.fft.fft(x).view(np.float64)


def ifft(x, **hints):
    return np.fft.ifft(x[..., ::2] + 1j * x[..., 1::2]).real * (x.shape[-1] // 2)


def count_sketch(x, h, s, out_dim, **hints):
    return (x * s[0]) @ np.eye(out_dim)[np.round(h[0]).astype(int)]


def transforms(numbers_per_value):
    shapes = [(2, 4), (1, 2, 1, 3), (3, 1), (14,), (9, 512), (7, 1009)]
    cases = [call(signed(*shape[:-1], shape[-1] * numbers_per_value)) for shape in shapes]
    return [*cases, call(signed(2, 10), compute_size=1)]


def sketch(*shape, **settings):
    hashes = indices(0, settings["out_dim"], 1, shape[-1]), signed(1, shape[-1]).as_constant()
    return call(signed(*shape), *hashes, **settings)


RECORDS = [
    Record("_contrib_fft", fft, transforms(1), batched=True, **ONLY_ON_GPUS),
    Record("_contrib_ifft", ifft, transforms(2), [call(signed(2, 3))], **ONLY_ON_GPUS),
    Record(
        "_contrib_count_sketch",
        count_sketch,
        [
            sketch(2, 7, out_dim=3),
            sketch(2, 1, 3, 4, out_dim=5, processing_batch_size=1),
            sketch(211, 331, out_dim=17),
        ],
        [
            call(signed(2, 3), indices(0, 2, 1, 4), signed(1, 4), out_dim=2),
            *(call(signed(1, 1), given([[h]]), signed(1, 1), out_dim=2) for h in (-1, 2, 1e30)),
        ],
        from_inputs=(1, 2),
        **ONLY_ON_GPUS,
    ),
]
