"""Operators that cut, repeat, reorder or measure arrays."""

import numpy as np

from ..inputs import FLOATS, LARGE, NUMBERS, signed
from ..record import Error, Record, call, zero_gradient

MOVES = {"dtypes": NUMBERS, "error": Error.NONE}
MEASURES = {"result_type": lambda *_, **__: "int64", "differentiable": False, **MOVES}
GRID = signed(4, 6)
BOX = signed(2, 3, 4)
EMPTY = {"eager_only": True, "differentiable": False}
NO_NEGATIVE_AXES = "it takes no negative axes"


def parts(x, cuts, axis=1, squeeze_axis=False):
    pieces = np.array_split(x, cuts, axis)
    return tuple(each.squeeze(axis) if squeeze_axis else each for each in pieces)


def split_v2(x, indices, sections=0, **attributes):
    return parts(x, sections or indices[1:], **attributes)


def slice_like(x, model, axes=()):
    chosen = [axis % x.ndim for axis in axes] or range(x.ndim)
    return x[tuple(slice(model.shape[axis] if axis in chosen else None) for axis in range(x.ndim))]


def broadcast_axis(x, axis=(), size=()):
    shape = np.array(x.shape)
    shape[np.array(axis, int)] = size
    return np.broadcast_to(x, shape)


def broadcast_like(x, model, lhs_axes=None, rhs_axes=None):
    if lhs_axes is None:
        return np.broadcast_to(x, model.shape)
    return broadcast_axis(x, lhs_axes, [model.shape[axis] for axis in rhs_axes])


def diag(x, k=0, axis1=0, axis2=1):
    return np.diag(x, k) if x.ndim == 1 else np.diagonal(x, k, axis1, axis2)


def depth_to_space(x, block_size):
    groups = np.split(x, block_size**2, axis=1)
    result = groups[0].repeat(block_size, 2).repeat(block_size, 3)
    for (row, column), group in zip(np.ndindex(block_size, block_size), groups, strict=True):
        result[..., row::block_size, column::block_size] = group
    return result


def space_to_depth(x, block_size):
    places = np.ndindex(block_size, block_size)
    return np.concatenate([x[..., r::block_size, c::block_size] for r, c in places], axis=1)


def computed_sizes(*arrays, formula, as_shape=False, num_args=None):
    signs = {"+": np.add, "*": np.multiply, "/": np.floor_divide, "min": min, "max": max}
    stack = []
    for word in formula.split():
        if word in signs:
            stack[-2:] = [signs[word](*stack[-2:])]
        else:
            array, _, axis = word.partition(":")
            stack.append(arrays[int(array)].shape[int(axis)] if axis else int(word))
    return np.zeros(stack) if as_shape else np.array(stack)


def arange_like(x, start=0, step=1, repeat=1, axis=None):
    shape = x.shape if axis is None else x.shape[axis]
    return (start + step * (np.arange(np.prod(shape)) // repeat)).reshape(shape)


def index_array(x, axes=None):
    grids = np.indices(x.shape)
    return np.moveaxis(grids if axes is None else grids[np.mod(axes, x.ndim)], 0, -1)


RECORDS = [
    Record(
        "SliceChannel",
        lambda x, num_outputs, **attributes: parts(x, num_outputs, **attributes),
        [
            call(GRID, num_outputs=1),
            call(GRID, num_outputs=3).but(batched=True),
            call(GRID, num_outputs=2, axis=0),
            call(BOX, num_outputs=3, axis=-2, squeeze_axis=True),
            call(signed(2), num_outputs=2, axis=0, squeeze_axis=True).but(
                departs="its parts have no axes", from_output=()
            ),
            call(signed(211, 333), num_outputs=3),
        ],
        [
            call(GRID, num_outputs=4),
            call(GRID, num_outputs=0),
            call(GRID, num_outputs=2, axis=2),
            call(GRID, num_outputs=2, squeeze_axis=True),
        ],
        result_type=lambda dtype, num_outputs, **_: [dtype] * num_outputs,
        from_output=(0,),
        **MOVES,
    ),
    Record(
        "_split_v2",
        split_v2,
        [
            call(GRID, indices=(0,)),
            call(GRID, indices=(0, 1, 4)).but(batched=True),
            call(GRID, indices=(), sections=2, axis=0),
            call(GRID, indices=(), sections=4, axis=-1),
            call(BOX, indices=(0, 1), axis=0, squeeze_axis=True),
            call(GRID, indices=(0, 2, 2, 6)).but(**EMPTY),
            call(signed(*LARGE), indices=(0, 100, 117)),
        ],
        [
            call(GRID, indices=()),
            call(GRID, indices=(1, 3)),
            call(GRID, indices=(0, 3, 1)),
            call(GRID, indices=(0, 7)),
            call(GRID, indices=(0, 1), squeeze_axis=True),
        ],
        result_type=lambda dtype, indices, sections=0, **_: [dtype] * (sections or len(indices)),
        **MOVES,
    ),
    Record(
        "SwapAxis",
        lambda x, dim1=0, dim2=0: x.swapaxes(dim1, dim2),
        [call(BOX, dim1=1, dim2=-1), call(BOX, dim2=2), call(BOX), call(signed(*LARGE), dim1=1)],
        [call(BOX, dim1=3)],
        from_output=(0,),
        **MOVES,
    ),
    Record(
        "repeat",
        lambda x, repeats, axis=None: x.repeat(repeats, axis),
        [
            call(BOX, repeats=2),
            call(BOX, repeats=3, axis=0),
            call(BOX, repeats=2, axis=-1).but(batched=True),
            call(BOX, repeats=1, axis=1),
            call(BOX, repeats=0).but(**EMPTY),
            call(signed(*LARGE), repeats=3, axis=1),
        ],
        [call(BOX, repeats=-1), call(BOX, repeats=2, axis=3), call(BOX, repeats=2**62)],
        **MOVES,
    ),
    Record(
        "tile",
        lambda x, reps: np.tile(x, reps),
        [
            call(BOX, reps=(2, 1, 2)),
            call(BOX, reps=(2,)).but(batched=True),
            call(signed(3), reps=(2, 1, 2)),
            call(BOX, reps=()),
            call(signed(*LARGE), reps=(2, 2)),
        ],
        [call(BOX, reps=(0, 2)), call(BOX, reps=(-1,))],
        **MOVES,
    ),
    Record(
        "reverse",
        lambda x, axis: np.flip(x, axis),
        [
            call(BOX, axis=1),
            call(BOX, axis=(0, 2)),
            call(BOX, axis=-1).but(departs=NO_NEGATIVE_AXES),
            call(signed(*LARGE), axis=(0, 1)),
        ],
        [call(BOX, axis=3), call(BOX, axis=(1, 1))],
        from_output=(0,),
        **MOVES,
    ),
    Record(
        "slice_like",
        slice_like,
        [
            call(GRID, signed(2, 3)),
            call(BOX, signed(5, 2), axes=(-2,)),
            call(GRID, signed(3, 9).of_type("int32"), axes=(0,)),
            call(signed(*LARGE), signed(200, 300)),
        ],
        [call(GRID, signed(2)), call(GRID, signed(5, 2)), call(GRID, signed(2), axes=(1,))],
        **MOVES,
    ),
    Record(
        "broadcast_axis",
        broadcast_axis,
        [
            call(signed(1, 3, 1), axis=(0, 2), size=(2, 4)),
            call(signed(2, 1), axis=1, size=3).but(batched=True),
            call(signed(2, 1), axis=-1, size=3).but(departs=NO_NEGATIVE_AXES),
            call(GRID),
        ],
        [call(GRID, axis=0, size=4), call(signed(1, 1), axis=(0, 1), size=2)],
        **MOVES,
    ),
    Record(
        "broadcast_like",
        broadcast_like,
        [
            call(signed(1, 3, 1), BOX),
            call(signed(5, 1), BOX.of_type("int32"), lhs_axes=(-1,), rhs_axes=(1,)),
            call(signed(1, 2, 1), GRID, lhs_axes=(0, 2), rhs_axes=(-1, 0)),
        ],
        [
            call(signed(6), GRID),
            call(GRID, signed(4, 1)),
            call(signed(1, 6), GRID, lhs_axes=(0,)),
            call(signed(1, 6), GRID, lhs_axes=(), rhs_axes=()),
            call(signed(1, 6), GRID, lhs_axes=(0,), rhs_axes=(2,)),
        ],
        **MOVES,
    ),
    Record(
        "diag",
        diag,
        [
            call(GRID),
            call(GRID, k=3),
            call(GRID, k=-1),
            call(signed(3)),
            call(signed(3), k=2),
            call(signed(2), k=-1),
            call(BOX, k=1, axis1=-1, axis2=1),
            call(GRID, k=6).but(**EMPTY),
        ],
        [call(GRID, k=7), call(GRID, k=-5), call(GRID, axis1=1), call(GRID, axis2=2)],
        **MOVES,
    ),
    Record(
        "depth_to_space",
        depth_to_space,
        [call(signed(2, 8, 2, 3), block_size=2), call(signed(2, 27, 11, 13), block_size=3)],
        [
            call(BOX, block_size=1),
            call(signed(1, 6, 2, 2), block_size=2),
            call(signed(1, 4, 0, 2), block_size=2),
        ],
        batched=True,
        **MOVES,
    ),
    Record(
        "space_to_depth",
        space_to_depth,
        [call(signed(2, 2, 4, 6), block_size=2), call(signed(2, 3, 33, 39), block_size=3)],
        [call(BOX, block_size=1), call(signed(1, 1, 2, 3), block_size=2)],
        batched=True,
        **MOVES,
    ),
    Record("shape_array", lambda x: np.array(x.shape), [call(BOX), call(signed(5))], **MEASURES),
    Record(
        "_sizes",
        computed_sizes,
        [
            call(signed(2, 3), signed(7), formula="0:0 0:1 * 1:-1 -2 / 5 +", num_args=2),
            call(signed(2, 3), formula="0:0 0:1 max 0:1 1 min", as_shape=True),
        ],
        [
            *(call(BOX, formula=text) for text in ("", "1 +", "1:0", "0:3", "1 0 /", "x")),
            call(BOX, formula="-1", as_shape=True),
        ],
        departs="MXNet lacks it",
        **MEASURES,
    ),
    Record(
        "_require_sizes",
        lambda x, sizes, title: x,
        [call(BOX, sizes=(-1, 3, 4), title="x"), call(signed(5), sizes=(5,), title="y")],
        [
            call(BOX, sizes=sizes, title="x")
            for sizes in ((-1, 3, 5), (2, 3), (2, 3, 4, -1), (-2, 3, 4))
        ],
        from_output=(0,),
        batched=True,
        departs="MXNet lacks it",
        **MOVES,
    ),
    Record("size_array", lambda x: np.array(x.size), [call(BOX)], batched=True, **MEASURES),
    Record(
        "_contrib_index_array",
        index_array,
        [call(BOX), call(BOX, axes=(-1, 0, 0)), call(signed(5)), call(BOX, axes=(4, -4))],
        [call(BOX, axes="first")],
        batched=True,
        **MEASURES,
    ),
    Record(
        "_contrib_arange_like",
        arange_like,
        [
            call(BOX),
            call(BOX, start=1.5, step=0.25, repeat=2).but(dtypes=FLOATS, oracle_lacks=("float16",)),
            call(BOX, start=9, step=2, axis=-1),
            call(signed(*LARGE)),
        ],
        [call(BOX, axis=3), call(BOX, repeat=0)],
        gradient=zero_gradient,
        **MOVES,
    ),
]
