"""mx.np's products, and mx.np.linalg."""

import numpy as np

from ..inputs import Input, distinct, given, signed
from ..record import Error, Record, call
from .linalg import NOT_SQUARE, SINGULAR, definite, pivoted, regular, symmetric_part, transposed
from .numpy_manipulation import MATRIX, NEW, VECTOR

WIDE = ("float32", "float64")
NO_GRADIENT = {"gradient_departs": "it has no gradient"}


def summing(name, reference, cases, refusals=(), **traits):
    traits = {"dtypes": WIDE, "error": Error.SUM, "without_axes": True, **traits}
    return Record(name, reference, cases, refusals, **traits)


def product(name, reference, cases, refusals=(), **traits):
    dtypes = (*WIDE, "int32")
    return summing(
        name, reference, cases, refusals, dtypes=dtypes, oracle_lacks=["int32"], **traits
    )


def cross(a, b):
    """NumPy 2 warns of vectors with two components."""
    whole = np.cross(*(np.insert(x, 2, 0, -1) if x.shape[-1] == 2 else x for x in (a, b)))
    return whole[..., 2] if a.shape[-1] == b.shape[-1] == 2 else whole


def einsum(*arrays, subscripts, optimize=0, num_args=None):
    return np.einsum(subscripts, *arrays)


def norm(x, ord=2, axis=None, keepdims=False, flag=-1):
    return np.linalg.norm(x, {-2: None, 1: None, 2: "nuc"}.get(flag, ord), axis, keepdims)


def signs_of_largest(x, axis):
    return np.sign(np.take_along_axis(x, np.expand_dims(np.abs(x).argmax(axis), axis), axis))


def svd(a):
    u, values, v = np.linalg.svd(a, full_matrices=False)
    signs = signs_of_largest(v, -1)
    return u * transposed(signs), values, v * signs


def eigh(a, UPLO="L"):
    values, vectors = np.linalg.eigh(symmetric_part(a))
    return values, vectors * signs_of_largest(vectors, -2)


def spread(*shape):
    """Nearly diagonal, with values well apart, whose order LAPACK keeps."""
    diagonal = np.eye(*shape[-2:]) * np.arange(shape[-1], 0, -1)
    return Input(shape, lambda random, _: diagonal + random.uniform(-0.1, 0.1, shape))


def triangular(*shape):
    return Input(shape, lambda random, dtype: np.triu(spread(*shape).draw(random, dtype)))


def as_tensor(*shape):
    side = int(np.sqrt(np.prod(shape)))
    return Input(
        shape, lambda random, dtype: pivoted(side, side).draw(random, dtype).reshape(shape)
    )


def solve(a, b):
    is_vector = b.ndim == a.ndim - 1
    return np.linalg.solve(a, b[..., None])[..., 0] if is_vector else np.linalg.solve(a, b)


def outputs(count):
    return {"result_type": lambda dtype, **_: [dtype] * count}


ROTATION = given([[0, -1], [1, 0]])
SYMMETRIC = [call(definite(2, 3, 3), UPLO="L"), call(definite(3, 3), UPLO="U")]
NO_SIGN = "the sign of each vector is arbitrary"

RECORDS = [
    product(
        "_np_dot",
        np.dot,
        [call(MATRIX, signed(3, 2)), call(VECTOR, VECTOR), call(MATRIX, signed(2, 3, 2))],
        [call(MATRIX, MATRIX)],
    ),
    product(
        "_npi_matmul",
        np.matmul,
        [
            call(signed(2, 1, 2, 3), signed(2, 3, 2)).but(
                gradient_departs="it is wrong where both are broadcast"
            ),
            call(VECTOR, signed(2, 3, 2)),
        ],
        [call(MATRIX, MATRIX), call(signed(2, 2, 3), signed(3, 3, 2))],
    ),
    product(
        "_npi_tensordot",
        lambda a, b, a_axes_summed, b_axes_summed: np.tensordot(
            a, b, (a_axes_summed, b_axes_summed)
        ),
        [call(signed(3, 2, 2), signed(2, 2, 3), a_axes_summed=(0, 2), b_axes_summed=(-1, 0))],
        [call(MATRIX, MATRIX, a_axes_summed=(0,), b_axes_summed=(1,))],
    ),
    product(
        "_npi_tensordot_int_axes",
        np.tensordot,
        [call(MATRIX, signed(2, 3, 2), axes=2), call(VECTOR, MATRIX, axes=0)],
        [call(MATRIX, MATRIX, axes=1), call(MATRIX, MATRIX, axes=3)],
    ),
    product("_npi_kron", np.kron, [call(MATRIX, signed(2))], departs=NEW),
    product(
        "_npi_cross",
        cross,
        [call(MATRIX, VECTOR), call(signed(2, 2), signed(2))],
        [call(VECTOR, signed(4))],
        departs=NEW,
    ),
    product(
        "_npi_einsum",
        einsum,
        [
            call(signed(2, 3, 2), subscripts="iji->j").but(
                gradient_departs="it leaves the elements off the diagonal unwritten"
            ),
            call(signed(2, 2, 3), signed(2, 2, 3), subscripts="...ij,...kj", num_args=2),
            call(MATRIX, signed(3, 2), signed(2), subscripts="ij,jk,k->i", optimize=1),
        ],
        [
            call(MATRIX, subscripts=wrong)
            for wrong in ("i", "ii", "ij,j", "ij->k", "ij->ii", "i.j", "i1", "...->")
        ],
    ),
    summing(
        "_npi_norm",
        norm,
        [
            call(signed(2, 3, 2), flag=-2),
            call(given([3e20, 4e20]), flag=-2).values_only("float32"),
            call(given([3e-30, 4e-30]), flag=-2).values_only("float32").but(error=Error.ROUNDING),
            call(MATRIX, ord=3, axis=(1,), keepdims=True, flag=-1),
            call(spread(2, 2, 3), ord=-2, axis=(1, 2), flag=0).but(
                gradient_departs="it is wrong for this order"
            ),
            call(spread(2, 3), axis=(0, 1), flag=2),
            call(distinct(2, 3), ord=1, axis=(1, 0)).but(departs="its Python composes this"),
        ],
        [call(MATRIX, ord=3), call(VECTOR, flag=2), call(signed(2, 2, 2), axis=(0, 1, 2))],
    ),
    summing(
        "_npi_cholesky",
        lambda a: np.linalg.cholesky(symmetric_part(a)),
        [call(definite(2, 3, 3))],
        [*NOT_SQUARE, call(given([[1, 2], [2, 1]]))],
    ),
    summing(
        "_npi_svd",
        svd,
        [call(spread(2, 2, 3)), call(spread(3, 2)).but(departs="it takes only wide matrices")],
        [call(VECTOR)],
        **outputs(3),
    ),
    summing(
        "_npi_eig",
        lambda a: tuple(np.linalg.eig(a)),
        [call(triangular(2, 2, 2)).but(differentiable=False)],
        [*NOT_SQUARE, call(ROTATION)],
        departs=NO_SIGN,
        **outputs(2),
    ),
    summing(
        "_npi_eigvals", np.linalg.eigvals, [call(spread(2, 2))], [call(ROTATION)], **NO_GRADIENT
    ),
    summing("_npi_eigh", eigh, SYMMETRIC, NOT_SQUARE, departs=NO_SIGN, **outputs(2)),
    summing("_npi_eigvalsh", lambda a, UPLO: eigh(a)[0], SYMMETRIC, NOT_SQUARE, **NO_GRADIENT),
    summing(
        "_npi_solve",
        solve,
        [
            call(pivoted(2, 3, 3), signed(2, 3, 2)),
            call(pivoted(2, 3, 3), MATRIX).but(gradient_departs="it fails for a batch of vectors"),
        ],
        [call(SINGULAR, signed(2)), call(regular(3, 3), signed(2, 2)), call(MATRIX, signed(2))],
    ),
    summing(
        "_npi_tensorsolve",
        lambda a, b, a_axes=None: np.linalg.tensorsolve(a, b, a_axes),
        [call(as_tensor(4, 2, 2), signed(4)), call(as_tensor(3, 3), VECTOR, a_axes=(0,))],
        [call(as_tensor(4, 2, 2), VECTOR)],
    ),
    summing(
        "_npi_tensorinv",
        np.linalg.tensorinv,
        [call(as_tensor(2, 2, 4)), call(as_tensor(4, 2, 2), ind=1)],
        [call(as_tensor(4, 2, 2)), call(SINGULAR, ind=1)],
    ),
    summing(
        "_npi_pinv",
        np.linalg.pinv,
        [call(spread(2, 3, 2), given([0.01, 0.02]).as_constant(), hermitian=False)],
        [call(spread(2, 3, 2), VECTOR), call(MATRIX, given([0.1]), hermitian=True)],
        **NO_GRADIENT,
    ),
    summing(
        "_npi_pinv_scalar_rcond",
        np.linalg.pinv,
        [
            call(spread(2, 3)),
            call(spread(3, 3), rcond=0.5).but(differentiable=False),
            call(spread(2, 2), hermitian=True).but(departs="it refuses hermitian"),
        ],
        [call(VECTOR)],
        **NO_GRADIENT,
    ),
]
