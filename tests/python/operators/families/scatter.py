"""Operators that address elements by coordinates, or write through indices."""

import numpy as np

from ..inputs import FLOATS, NUMBERS, Input, given, indices, signed
from ..record import Error, Record, call, zero_gradient

MOVES = {"dtypes": NUMBERS, "error": Error.NONE}
GRID = signed(4, 5)
BOX = signed(3, 4, 2)
WRITES_OUTSIDE = "it writes outside the array for a negative index"
# The oracle has these for float32 arrays only: without symbols, and without gradients.
LEGACY = {"eager_only": True, "differentiable": False, "oracle_lacks": NUMBERS[1:], **MOVES}


def at(values, dtype=None):
    return given(values).as_constant().of_type(dtype)


def shuffled(count, *shape):
    """Indices below `count`, none of them twice."""
    size = int(np.prod(shape))
    return Input(
        shape, lambda random, _: random.permutation(count)[:size].reshape(shape), constant=True
    )


def whole(values):
    return values.astype(np.int64)


def added(x, places, rows):
    total = x.copy()
    np.add.at(total, whole(places), rows)
    return total


def assigned(x, coordinates, values):
    x[tuple(whole(coordinates))] = values
    return x


def batch_take(x, columns):
    clipped = whole(columns).ravel().clip(0, x.shape[-1] - 1)
    return x.reshape(columns.size, -1)[range(columns.size), clipped].reshape(columns.shape)


def marks(matrix, columns):
    return whole(columns)[:, None] == np.arange(matrix.shape[1])


def open_ended(shape):
    return (1000, *shape[1:])


RECORDS = [
    Record(
        "gather_nd",
        lambda x, coordinates: x[tuple(whole(coordinates))],
        [
            call(GRID, indices(0, 4, 2, 7)),
            call(BOX, indices(0, 3, 1, 2, 2).of_type("int32")),
            call(BOX, indices(0, 3, 2, 5).of_type("int64")),
            call(GRID, at([[-1, 1.9], [-5, 4]], "float32")).but(gradient_departs=WRITES_OUTSIDE),
            # Many repeats, which threads must not add into the gradient at once.
            call(signed(13, 331), indices(0, 13, 1, 400)),
        ],
        [
            call(GRID, at([1, 2])),
            call(GRID, at([[0], [0], [0]])),
            call(GRID, at([[0], [5]])),
            call(GRID, at([[-5]])),
        ],
        **MOVES,
    ),
    Record(
        "scatter_nd",
        lambda values, coordinates, shape: assigned(np.zeros(shape), coordinates, values),
        [
            call(signed(3), at([[0, 1, 1], [2, 0, 1]]), shape=(2, 3)),
            call(signed(2, 2, 3), shuffled(5, 1, 2, 2).of_type("int32"), shape=(5, 3)),
            call(signed(3), at([[1, 0, 1]]), shape=(3,)).values_only(*NUMBERS),
            call(signed(2), at([[-1, 0]], "int64"), shape=(3,)).but(departs=WRITES_OUTSIDE),
            call(signed(100, 331), shuffled(120, 1, 100), shape=(120, 331)),
        ],
        [
            call(signed(1), at([[3]]), shape=(3,)),
            call(signed(2), at([[0]]), shape=(3,)),
            call(signed(1), at([0]), shape=(3,)),
        ],
        **MOVES,
    ),
    Record(
        "_scatter_set_nd",
        lambda x, values, coordinates, shape: assigned(x, coordinates, values),
        [
            call(GRID, signed(3), at([[0, 3, 1], [2, 0, 4]]), shape=(4, 5)),
            call(GRID, signed(2, 5), at([[-1, 1]], "int64"), shape=(4, 5)),
            call(signed(120, 331), signed(100, 331), shuffled(120, 1, 100), shape=(120, 331)),
        ],
        [
            call(GRID, signed(1, 5), at([[4]]), shape=(4, 5)),
            call(GRID, signed(1, 4), at([[0]]), shape=(5, 4)),
        ],
        departs="it runs only with lhs as its output",
        **MOVES,
    ),
    Record(
        "_contrib_index_copy",
        lambda x, rows, values: assigned(x, rows[None], values),
        [
            call(GRID, shuffled(4, 2), signed(2, 5)).but(
                gradient_departs="it leaves that of the indices unwritten"
            ),
            call(GRID, shuffled(4, 2).of_type("int32"), signed(2, 5)),
            call(BOX, shuffled(3, 3).of_type("int64"), BOX),
            call(signed(5), at([-2], "int32"), signed(1)).but(departs=WRITES_OUTSIDE),
        ],
        [
            call(GRID, at([4]), signed(1, 5)),
            call(GRID, at([0]), signed(1, 4)),
            call(GRID, at([[0]]), signed(1, 5)),
        ],
        **MOVES,
    ),
    Record(
        "_index_add",
        added,
        [
            call(GRID, at([3, 0, 3, -1]), signed(4, 5)),
            call(signed(5), indices(0, 5, 9).of_type("int64"), signed(9)),
        ],
        [call(GRID, at([4]), signed(1, 5)), call(GRID, at([0]), signed(1, 4))],
        error=Error.SUM,
        dtypes=(*FLOATS, "int32", "int64"),
        departs="MXNet lacks it",
    ),
    Record(
        "batch_take",
        batch_take,
        [
            call(GRID, indices(0, 5, 4).of_type("int32")),
            call(GRID, indices(0, 5, 4, 1).of_type("int32")),
            call(GRID, at([-1, 6, -2, 9], "int32")),
            call(BOX, indices(0, 2, 3, 4)).but(departs="it takes a matrix and int32 indices only"),
        ],
        [call(GRID, at([0, 0], "int32")), call(signed(4), at([0], "int32"))],
        gradient_departs="it has none",
        **MOVES,
    ),
    Record(
        "fill_element_0index",
        lambda x, values, columns: np.where(marks(x, columns), values[:, None], x),
        [
            call(GRID, signed(4), indices(0, 5, 4)),
            call(GRID, signed(4), at([-1, 1.9, 5, 0], "float32")),
        ],
        [call(GRID, signed(3), indices(0, 5, 4)), call(BOX, signed(3), indices(0, 4, 3))],
        **LEGACY,
    ),
    Record(
        "_onehot_encode",
        lambda columns, x: marks(x, columns),
        [call(indices(0, 5, 4), GRID), call(at([-1, 1.9, 5, 0], "float32"), GRID)],
        [call(indices(0, 5, 3), GRID)],
        **LEGACY,
    ),
    Record(
        "_ravel_multi_index",
        lambda x, shape: np.ravel_multi_index(whole(x), open_ended(shape)),
        [
            call(indices(0, 3, 3, 5), shape=(3, 4, 5)),
            call(indices(0, 3, 2, 5), shape=(-1, 3)),
            call(indices(0, 3, 1, 5), shape=(3,)),
            call(at([[5, -1], [7, 1]]), shape=(2, 3)).gives([22, -2], dtypes=FLOATS),
        ],
        [
            call(indices(0, 3, 2, 5)),
            call(indices(0, 3, 2, 5), shape=(3,)),
            call(indices(0, 3, 2), shape=(3, 3)),
            call(at([[4999], [4999]]), shape=(5000, 5000)).values_only("float32"),
            call(at([[69_999], [0]]), shape=(-1, 70_000)).values_only("int32"),
        ],
        gradient=zero_gradient,
        **MOVES,
    ),
    Record(
        "_unravel_index",
        lambda x, shape: np.array(np.unravel_index(whole(x), open_ended(shape))),
        [
            call(indices(0, 60, 7), shape=(3, 4, 5)),
            call(indices(0, 60, 7), shape=(-1, 4)),
            call(indices(0, 6, 2, 3), shape=(2, 3)).but(departs="it takes vectors only"),
            call(at([7, -1]), shape=(2, 3)).gives([[2, 0], [1, -1]], dtypes=FLOATS),
        ],
        [call(indices(0, 3, 2)), call(indices(0, 3, 2), shape=(3, 0))],
        gradient=zero_gradient,
        **MOVES,
    ),
]
