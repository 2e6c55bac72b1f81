"""Factorizations, solvers, and the parts of matrices."""

from functools import reduce
from itertools import product

import numpy as np

from ..inputs import NUMBERS, Input, given, positive, signed
from ..record import Error, Record, call

FLOAT16 = ("float16",)
SOLVED = {"error": Error.SUM, "oracle_lacks": FLOAT16}
MOVED = {
    "error": Error.NONE,
    "dtypes": NUMBERS,
    "oracle_lacks": tuple(each for each in NUMBERS if each not in ("float32", "float64")),
}
TWO_OUTPUTS = {"result_type": lambda dtype: (dtype, dtype), **SOLVED}
NOT_SQUARE = [call(signed(3)), call(signed(2, 3)), call(signed(2, 3, 2))]
NOT_FLOAT_SQUARES = [*NOT_SQUARE, call(given(np.eye(2)).of_type("int32"))]
SINGULAR = given([[1, 2], [2, 4]])
ZERO_ON_DIAGONAL = given([[1, 0], [2, 0]])


def transposed(x):
    return x.swapaxes(-1, -2)


def symmetric_part(x):
    """References take this, since the gradient is that of a symmetric matrix."""
    return (x + transposed(x)) / 2


def regular(*shape):
    """Well conditioned, and so are its triangles: a diagonal of about 1 dominates."""

    def draw(random, _):
        diagonal = random.uniform(0.8, 1.25, shape) * random.choice([-1, 1], shape)
        return np.where(np.eye(*shape[-2:]), diagonal, random.uniform(-0.7, 0.7, shape) / shape[-1])

    return Input(shape, draw)


def pivoted(*shape):
    return Input(shape, lambda random, dtype: regular(*shape).draw(random, dtype)[..., ::-1, :])


def definite(*shape):
    """Symmetric, with positive eigenvalues that are well apart."""

    def draw(random, _):
        basis = [np.linalg.qr(random.normal(size=shape[-2:]))[0] for _ in np.ndindex(shape[:-2])]
        basis = np.reshape(basis, shape)
        values = symmetric_part(basis * np.linspace(1, 4, shape[-1]) @ transposed(basis))
        return values.round(6)  # The last digits differ between builds of NumPy.

    return Input(shape, draw)


def triangle(a, lower):
    return np.tril(a) if lower else np.triu(a)


def potrf(a, lower=True):
    factor = np.linalg.cholesky(symmetric_part(a))
    return factor if lower else transposed(factor)


def potri(a, lower=True):
    factor = np.tril(a if lower else transposed(a))
    return np.linalg.inv(factor @ transposed(factor))


def triangular(prepare):
    def reference(a, b, transpose=False, rightside=False, lower=True, alpha=1):
        a = prepare(triangle(a, lower))
        a = transposed(a) if transpose else a
        return alpha * (b @ a if rightside else a @ b)

    return reference


TRIANGULAR_CASES = [
    call(regular(3, 3), signed(3, 2)),
    call(regular(2, 2, 2, 2), signed(2, 2, 2, 1), alpha=-0.5),
    *(
        call(
            regular(2, 3, 3),
            signed(2, 2, 3) if rightside else signed(2, 3, 2),
            transpose=transpose,
            rightside=rightside,
            lower=lower,
        )
        for transpose, rightside, lower in product((False, True), repeat=3)
    ),
    call(regular(5, 37, 37), signed(5, 37, 41)),
]
TRIANGULAR_REFUSALS = [
    call(regular(2, 3), signed(2, 2)),
    call(regular(3, 3), signed(2, 3)),
    call(regular(3, 3), signed(3, 2), rightside=True),
    call(regular(2, 3, 3), signed(1, 3, 2)),
    call(regular(3, 3), signed(3)),
    call(regular(3, 3), signed(3, 3).of_type("float64")),
]


def syrk(a, transpose=False, alpha=1):
    return alpha * (transposed(a) @ a if transpose else a @ transposed(a))


def syevd(a):
    values, vectors = np.linalg.eigh(symmetric_part(a))
    vectors = transposed(vectors)
    largest = np.take_along_axis(vectors, np.abs(vectors).argmax(-1)[..., None], -1)
    return vectors * np.sign(largest), values


def gelqf(a):
    q, r = zip(*(np.linalg.qr(a[index].T) for index in np.ndindex(a.shape[:-2])), strict=True)
    q, lower = transposed(np.array(q)), transposed(np.array(r))
    return q.reshape(a.shape), lower.reshape(*a.shape[:-1], -1)


def diagonal_positions(length, offset=0):
    return np.arange(length) + max(-offset, 0), np.arange(length) + max(offset, 0)


def triangle_positions(length, offset=0, lower=True):
    rows, columns = np.tril_indices(length)
    is_lower = offset < 0 if offset else lower
    return (rows + abs(offset), columns) if is_lower else (columns, rows + abs(offset))


def extract(positions):
    def reference(a, offset=0, **attributes):
        return a[(..., *positions(a.shape[-1] - abs(offset), offset, **attributes))]

    return reference


def make(positions, length_for):
    def reference(a, offset=0, **attributes):
        length = length_for(a.shape[-1])
        result = np.zeros(a.shape[:-1] + (length + abs(offset),) * 2)
        result[(..., *positions(length, offset, **attributes))] = a
        return result

    return reference


def khatri_rao(*matrices, **_):
    return reduce(lambda a, b: (a[:, None] * b).reshape(-1, a.shape[1]), matrices)


SQUARES = [
    call(regular(3, 3)),
    call(regular(1, 1)),
    call(pivoted(2, 2)),
    call(pivoted(2, 2, 3, 3)),
    call(pivoted(301, 5, 5)),
    call(pivoted(2, 37, 37)),
]
OFFSETS = [{}, {"offset": 1}, {"offset": -2}]
TRIANGLES = [*OFFSETS, {"lower": False}, {"offset": -1, "lower": False}]
OUTSIDE = [call(signed(3, 3), offset=3), call(signed(3, 3), offset=-4)]

RECORDS = [
    Record(
        "_linalg_potrf",
        potrf,
        [
            call(definite(3, 3)),
            call(definite(1, 1)),
            call(definite(2, 2, 3, 3), lower=False),
            call(definite(301, 5, 5)),
            call(definite(2, 67, 67)),
        ],
        [*NOT_FLOAT_SQUARES, call(SINGULAR), call(given([[[1.0]], [[-1.0]]]))],
        from_output=(0,),
        **SOLVED,
    ),
    Record(
        "_linalg_potri",
        potri,
        [call(regular(3, 3)), call(regular(2, 2, 3, 3), lower=False), call(regular(3, 37, 37))],
        [*NOT_FLOAT_SQUARES, call(ZERO_ON_DIAGONAL)],
        from_output=(0,),
        **SOLVED,
    ),
    Record(
        "_linalg_trmm",
        triangular(lambda a: a),
        TRIANGULAR_CASES,
        TRIANGULAR_REFUSALS,
        from_inputs=(0,),
        from_output=(0, 1),
        **SOLVED,
    ),
    Record(
        "_linalg_trsm",
        triangular(np.linalg.inv),
        TRIANGULAR_CASES,
        [
            *TRIANGULAR_REFUSALS,
            call(ZERO_ON_DIAGONAL, signed(2, 2)).but(departs="it gives infinities"),
        ],
        from_inputs=(0,),
        from_output=(0, 1),
        **SOLVED,
    ),
    Record(
        "_linalg_syrk",
        syrk,
        [
            call(signed(2, 3)),
            call(signed(2, 2, 2, 3), transpose=True, alpha=-0.5),
            call(signed(3, 37, 41)),
        ],
        [call(signed(3))],
        **SOLVED,
    ),
    Record(
        "_linalg_inverse",
        np.linalg.inv,
        SQUARES,
        [*NOT_FLOAT_SQUARES, call(SINGULAR)],
        from_output=(0,),
        **SOLVED,
    ),
    Record(
        "_linalg_det",
        np.linalg.det,
        [*SQUARES, call(SINGULAR).gives([0]).slopes(np.zeros((2, 2)))],
        NOT_FLOAT_SQUARES,
        **SOLVED,
    ),
    Record(
        "_linalg_slogdet",
        lambda a: tuple(np.linalg.slogdet(a)),
        [
            # The first output is the sign. test_linalg.py differentiates the second.
            *(case.values_only() for case in SQUARES),
            call(SINGULAR).values_only(),
            call(given(1e30 * np.eye(3))).values_only("float32"),
        ],
        NOT_FLOAT_SQUARES,
        **TWO_OUTPUTS,
    ),
    Record(
        "_linalg_syevd",
        syevd,
        [call(definite(3, 3)), call(definite(1, 1)), call(definite(2, 2, 3, 3))],
        NOT_FLOAT_SQUARES,
        from_output=(0,),
        **TWO_OUTPUTS,
    ),
    Record(
        "_linalg_gelqf",
        gelqf,
        [
            call(regular(2, 3)),
            call(regular(3, 3)),
            call(regular(2, 2, 1, 3)),
            call(regular(3, 37, 67)),
        ],
        [call(signed(3)), call(signed(3, 2))],
        from_output=(0,),
        **TWO_OUTPUTS,
    ),
    Record(
        "_linalg_sumlogdiag",
        lambda a: np.log(np.diagonal(a, 0, -2, -1)).sum(-1),
        [call(positive(3, 3)), call(positive(2, 2, 3, 3)), call(positive(5, 37, 37))],
        NOT_FLOAT_SQUARES,
        **SOLVED,
    ),
    Record(
        "_linalg_extractdiag",
        extract(diagonal_positions),
        [call(signed(3, 3)), *(call(signed(2, 2, 3, 3), **each) for each in OFFSETS)],
        [*NOT_SQUARE, *OUTSIDE],
        **MOVED,
    ),
    Record(
        "_linalg_makediag",
        make(diagonal_positions, lambda count: count),
        [call(signed(3)), *(call(signed(2, 2, 3), **each) for each in OFFSETS)],
        **MOVED,
    ),
    Record(
        "_linalg_extracttrian",
        extract(triangle_positions),
        [
            call(signed(3, 3)),
            *(call(signed(2, 4, 4), **each) for each in TRIANGLES),
            call(signed(2, 131, 131), offset=3),
        ],
        [*NOT_SQUARE, *OUTSIDE],
        **MOVED,
    ),
    Record(
        "_linalg_maketrian",
        make(triangle_positions, lambda count: int(np.sqrt(2 * count))),
        [
            call(signed(1)),
            *(call(signed(2, 6), **each) for each in TRIANGLES),
            call(signed(2, 131 * 66)),
        ],
        [call(signed(2)), call(signed(3, 7))],
        **MOVED,
    ),
    Record(
        "khatri_rao",
        khatri_rao,
        [
            call(signed(2, 3), signed(4, 3)),
            call(signed(2, 3), num_args=1),
            call(signed(2, 2), signed(1, 2), signed(3, 2)),
            call(signed(37, 67), signed(11, 67)),
        ],
        [call(signed(2, 3), signed(2, 1)), call(signed(2, 3), signed(3))],
        oracle_lacks=FLOAT16,
        gradient_departs="it has no gradient",
    ),
]
