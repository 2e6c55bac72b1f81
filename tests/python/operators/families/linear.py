"""Matrix products and convolution."""

import numpy as np

from ..inputs import signed
from ..record import Error, Record, call
from ..windows import channels_first, channels_like, taps

PRODUCT = {"error": Error.SUM, "oracle_lacks": ("float16",)}


def dot(a, b, transpose_a=False, transpose_b=False, forward_stype=None):
    """A transpose moves only the contracted axis; the others keep their order."""
    return np.tensordot(a, b, (0 if transpose_a else -1, -1 if transpose_b else 0))


def gemm(a, b, c=0, *, transpose_a=False, transpose_b=False, alpha=1, beta=1, axis=-2, **_):
    a, b = np.moveaxis(a, axis, -2), np.moveaxis(b, axis, -2)
    a, b = (a.swapaxes(-1, -2) if transpose_a else a), (b.swapaxes(-1, -2) if transpose_b else b)
    return alpha * np.moveaxis(a @ b, -2, axis) + beta * c


def batches(batch, rows, depth, columns):
    """A call for each choice of transposes."""
    return [
        call(
            signed(*batch, *((depth, rows) if first else (rows, depth))),
            signed(*batch, *((columns, depth) if second else (depth, columns))),
            transpose_a=first,
            transpose_b=second,
        )
        for first in (False, True)
        for second in (False, True)
    ]


def fully_connected(x, weight, bias=0, *, num_hidden, no_bias=False, flatten=True):
    return (x.reshape(len(x), -1) if flatten else x) @ weight.T + bias


def dense(shape, units, **attributes):
    width = int(np.prod(shape[1:])) if attributes.get("flatten", True) else shape[-1]
    inputs = [signed(*shape), signed(units, width)]
    inputs += [] if attributes.get("no_bias") else [signed(units)]
    return call(*inputs, num_hidden=units, **attributes)


def convolution(x, weight, bias=None, *, kernel, num_group=1, layout=None, **attributes):
    x, weight = channels_first(x, layout), channels_first(weight, layout)
    rank = len(kernel)
    stride, dilate = (attributes.get(name, (1,) * rank) for name in ("stride", "dilate"))
    x = np.pad(x, [(0, 0), (0, 0), *((p, p) for p in attributes.get("pad", (0,) * rank))])
    x = x.reshape(len(x), num_group, -1, *x.shape[2:])
    weight = weight.reshape(num_group, -1, *weight.shape[1:])
    y = 0
    for offset, tap in taps(x, kernel, stride, dilate):
        y = y + weight[(..., *offset)] @ tap.reshape(*tap.shape[:3], -1)
    y = y.reshape(len(x), -1, *tap.shape[3:])
    return channels_like(y if bias is None else y + bias.reshape(-1, *[1] * rank), layout)


def filters(shape, count, kernel, **attributes):
    channels_last = attributes.get("layout", "").endswith("C")
    depth = shape[-1 if channels_last else 1] // attributes.get("num_group", 1)
    weight = signed(count, *kernel, depth) if channels_last else signed(count, depth, *kernel)
    inputs = [signed(*shape), weight] + ([] if attributes.get("no_bias") else [signed(count)])
    case = call(*inputs, kernel=kernel, num_filter=count, **attributes)
    return case.but(
        departs="it has channels-last convolution only on GPUs" if channels_last else ""
    )


IMAGES = (2, 2, 5, 6)

RECORDS = [
    Record(
        "batch_dot",
        gemm,
        [
            *batches((2,), 2, 3, 4),
            call(signed(2, 3, 1, 2), signed(2, 3, 2, 2), forward_stype="default").but(batched=True),
            *batches((5,), 37, 41, 67),
            call(signed(1, 131, 70), signed(1, 70, 67)),
            call(signed(301, 3, 5), signed(301, 5, 2)),
        ],
        [
            call(signed(2, 3), signed(3, 4)),
            call(signed(1, 2, 3), signed(2, 3, 4)),
            call(signed(2, 2, 3), signed(2, 2, 3)),
            call(signed(2, 2, 3), signed(3)),
        ],
        **PRODUCT,
    ),
    Record(
        "_linalg_gemm2",
        gemm,
        [
            *batches((), 2, 3, 4),
            call(signed(2, 2, 2, 3), signed(2, 2, 3, 1), alpha=-0.5),
            call(signed(2, 3, 2, 4), signed(4, 3, 2, 2), axis=0),
        ],
        [
            call(signed(3), signed(3)),
            call(signed(2, 3), signed(1, 3, 4)),
            call(signed(3, 3), signed(3, 3), axis=-1),
        ],
        **PRODUCT,
    ),
    Record(
        "_linalg_gemm",
        gemm,
        [
            call(signed(2, 3), signed(3, 4), signed(2, 4)),
            call(signed(2, 3), signed(3, 4), signed(2, 4), beta=0),
            call(signed(2, 3, 2), signed(2, 3, 4), signed(2, 2, 4), transpose_a=True, alpha=2),
            call(
                signed(2, 2, 3),
                signed(4, 2, 3),
                signed(2, 2, 4),
                transpose_b=True,
                beta=-0.5,
                axis=0,
            ),
        ],
        [call(signed(2, 3), signed(3, 4), signed(1, 4))],
        **PRODUCT,
    ),
    Record(
        "Convolution_v1",
        convolution,
        [
            filters(IMAGES, 3, (3, 2), stride=(2, 1), pad=(1, 2), layout="NCHW"),
            filters(IMAGES, 4, (2, 2), dilate=(2, 2), num_group=2, no_bias=True),
            filters(IMAGES, 2, (2, 2), workspace=64, cudnn_tune="off", cudnn_off=True),
        ],
        [filters(IMAGES, 3, (6, 2))],
        from_inputs=(1, 2),
        batched=True,
        **PRODUCT,
    ),
    Record(
        "dot",
        dot,
        [
            call(signed(2, 3), signed(3, 4)),
            call(signed(3, 2), signed(3, 4), transpose_a=True),
            call(signed(2, 3), signed(4, 3), transpose_b=True),
            call(signed(3, 2), signed(4, 3), transpose_a=True, transpose_b=True),
            call(signed(3, 3), signed(3, 3), forward_stype="default"),
            call(signed(5), signed(5)),
            call(signed(2, 3), signed(3)),
            call(signed(3), signed(3, 2)),
            call(signed(3), signed(2, 3), transpose_b=True),
            call(signed(2, 3, 4), signed(4, 2, 3)),
            call(signed(4, 2, 3), signed(3, 2, 4), transpose_a=True, transpose_b=True),
            call(signed(131, 259), signed(259, 67)),
            call(signed(259, 131), signed(67, 259), transpose_a=True, transpose_b=True),
            call(signed(97, 97), signed(97, 97)),
            call(signed(40_001), signed(40_001)),
        ],
        [
            call(signed(2, 3), signed(2, 3)),
            call(signed(3), signed(4)),
            call(signed(2, 3), signed(3, 4), transpose_a=True),
            call(signed(2, 3), signed(3, 4).of_type("float64")),
        ],
        **PRODUCT,
    ),
    Record(
        "FullyConnected",
        fully_connected,
        [
            dense((2, 3), 4),
            dense((3, 3), 3, no_bias=True),
            dense((2, 3, 2), 4),
            dense((2, 3, 2), 4, flatten=False),
            dense((3,), 2),
            dense((3,), 2, flatten=False).but(batched=False),
            dense((1, 5), 1),
            dense((67, 259), 131),
            dense((1, 1_001), 67),
            dense((16, 20, 4, 4), 50),
        ],
        [
            call(signed(2, 3), signed(4, 2), signed(4), num_hidden=4),
            call(signed(2, 3), signed(4, 3), signed(4), num_hidden=5),
            call(signed(2, 3), signed(4, 3), signed(3), num_hidden=4),
            call(signed(2, 3), signed(4, 3), signed(4), num_hidden=-4),
            call(signed(2, 3), signed(4, 3).of_type("float64"), signed(4), num_hidden=4),
        ],
        from_inputs=(1, 2),
        batched=True,
        **PRODUCT,
    ),
    Record(
        "Convolution",
        convolution,
        [
            filters(IMAGES, 3, (3, 2)),
            filters(IMAGES, 2, (3, 3), pad=(1, 1), no_bias=True),
            filters(IMAGES, 3, (3, 3), stride=(2, 3), pad=(1, 2)),
            filters(IMAGES, 3, (2, 3), dilate=(3, 2), pad=(0, 1)),
            filters(IMAGES, 3, (1, 1), layout="NCHW"),
            filters(IMAGES, 3, (1, 1), stride=(2, 2), pad=(2, 1)),
            filters(IMAGES, 1, (5, 6)),
            filters((1, 4, 4, 5), 6, (2, 2), num_group=2),
            filters((1, 3, 4, 5), 3, (3, 3), num_group=3, pad=(1, 1)),
            filters(IMAGES, 2, (2, 2), workspace=64, cudnn_tune="off", cudnn_off=True),
            filters((2, 2, 9), 3, (3,)),
            filters((2, 4, 9), 2, (2,), stride=(2,), dilate=(2,), pad=(1,), num_group=2),
            filters((2, 2, 9), 3, (3,), layout="NCW"),
            filters((1, 2, 3, 4, 5), 2, (2, 2, 3), layout="NCDHW"),
            filters((1, 2, 3, 4, 5), 2, (2, 1, 3), stride=(1, 2, 2), pad=(1, 0, 1), num_group=2),
            filters((2, 5, 6, 2), 3, (3, 2), layout="NHWC", stride=(2, 1), pad=(1, 0)),
            filters((1, 3, 4, 3, 4), 2, (2, 2, 2), layout="NDHWC", num_group=2),
            filters((8, 1, 28, 28), 20, (5, 5)),
            filters((3, 32, 15, 17), 48, (3, 3), pad=(1, 1), no_bias=True),
            filters((3, 19, 15, 17), 21, (3, 3), stride=(2, 2)),
            filters((2, 64, 14, 14), 32, (1, 1), stride=(2, 2)),
            filters((2, 3, 45, 47), 16, (7, 7), stride=(2, 2), pad=(3, 3)),
            filters((2, 32, 15, 17), 32, (3, 3), pad=(1, 1), num_group=32),
        ],
        [
            filters(IMAGES, 3, (6, 2)),
            filters(IMAGES, 3, (3, 3), dilate=(3, 1)),
            filters(IMAGES, 3, (3, 3), stride=(0, 1)),
            filters(IMAGES, 3, (3, 3), dilate=(0, 1)),
            filters(IMAGES, 3, (3, 3), pad=(-1, 0)),
            filters(IMAGES, 3, (3, 3), stride=(1, 1, 1)),
            filters(IMAGES, 3, (3, 3), num_group=2),
            filters((2, 3, 5, 6), 4, (3, 3), num_group=2),
            filters(IMAGES, 3, (3,)),
            filters(IMAGES, 3, (3, 3), layout="NCW"),
            call(signed(*IMAGES), signed(3, 2, 2, 2), signed(3), kernel=(3, 3), num_filter=3),
            call(signed(*IMAGES), signed(3, 2, 2, 2), signed(2), kernel=(2, 2), num_filter=3),
            call(
                *(signed(*IMAGES), signed(3, 2, 2, 2), signed(3)),
                kernel=(2, 2),
                num_filter=3,
                num_group=0,
            ),
        ],
        from_inputs=(1, 2),
        batched=True,
        **PRODUCT,
    ),
]
