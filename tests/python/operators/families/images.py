"""Layers that pad, crop, resize, warp and unfold images."""

import numpy as np

from ..inputs import NUMBERS, given, signed, uniform
from ..record import Error, Record, call
from ..windows import channels_first, channels_like, taps


def pad(x, mode, pad_width, constant_value=0):
    options = {"constant_values": constant_value} if mode == "constant" else {}
    widths = np.reshape(pad_width, (-1, 2))
    padded = np.pad(x, np.maximum(widths, 0), mode, **options)
    return padded[tuple(slice(-first, last or None) for first, last in np.minimum(widths, 0))]


def crop(x, like=None, *, offset=(0, 0), h_w=None, center_crop=False, num_args=None):
    height, width = h_w if like is None else like.shape[2:]
    top, left = np.subtract(x.shape[2:], (height, width)) // 2 if center_crop else offset
    return x[:, :, top : top + height, left : left + width]


def deconvolution(x, weight, bias=None, *, kernel, num_group=1, layout=None, **attributes):
    x, weight, rank = channels_first(x, layout), channels_first(weight, layout), len(kernel)
    stride, dilate = (np.array(attributes.get(name, [1] * rank)) for name in ("stride", "dilate"))
    margin, extra = (np.array(attributes.get(name, [0] * rank)) for name in ("pad", "adj"))
    reach = np.subtract(x.shape[2:], 1) * stride + np.subtract(kernel, 1) * dilate + 1
    size = reach - 2 * margin + extra
    if "target_shape" in attributes:
        size = attributes["target_shape"]
        margin = (reach - size + 1) // 2
    y = np.zeros((len(x), num_group, weight.shape[1], *(reach + extra)))
    x = x.reshape(len(x), num_group, -1, *x.shape[2:])
    weight = weight.reshape(num_group, -1, *weight.shape[1:])
    for offset, tap in taps(y, kernel, stride, dilate):
        tap += np.einsum("ngi...,gio->ngo...", x, weight[(..., *offset)])
    y = y.reshape(len(y), -1, *y.shape[3:])[(..., *map(slice, margin, margin + size))]
    return channels_like(y if bias is None else y + bias.reshape(-1, *[1] * rank), layout)


def spread(shape, count, kernel, **attributes):
    last, depth = (
        attributes.get("layout", "").endswith("C"),
        count // attributes.get("num_group", 1),
    )
    weight = signed(shape[-1], *kernel, depth) if last else signed(shape[1], depth, *kernel)
    inputs = [signed(*shape), weight] + ([] if attributes.get("no_bias", True) else [signed(count)])
    case = call(*inputs, kernel=kernel, num_filter=count, **attributes)
    return case.but(departs="it has channels-last deconvolution only on GPUs" if last else "")


def up_sampling(*inputs, scale, sample_type, multi_input_mode="concat", **_):
    if sample_type == "bilinear":
        geometry = {"stride": (scale, scale), "pad": (scale // 2,) * 2}
        return deconvolution(
            *inputs, kernel=inputs[1].shape[2:], num_group=len(inputs[1]), **geometry
        )
    factors = [inputs[0].shape[2] * scale // x.shape[2] for x in inputs]
    parts = [x.repeat(n, 2).repeat(n, 3) for x, n in zip(inputs, factors, strict=True)]
    return sum(parts) if multi_input_mode == "sum" else np.concatenate(parts, 1)


def separably(x, height, width, matrix):
    """`matrix(old size, new size)` has a row of weights for each new pixel."""
    return matrix(x.shape[2], height) @ x @ matrix(x.shape[3], width).T


def adaptive_average(x, output_size=(1,)):
    def windows(old, new):
        i, j = np.arange(new)[:, None], np.arange(old)
        inside = ((j + 1) * new > i * old) & (j * new < (i + 1) * old)
        return inside / inside.sum(1, keepdims=True)

    return separably(x, output_size[0], output_size[-1], windows)


def bilinear_resize(x, like=None, *, mode="size", align_corners=True, **attributes):
    def new_size(old, name):
        factor, odd = attributes.get(f"scale_{name}"), old % 2
        if mode.startswith("to_"):
            return old + (odd != ("odd" in mode)) * (1 if mode.endswith("up") else -1)
        if mode == "odd_scale":
            return int((old - odd) * factor) + odd
        return int(old * factor) if factor else attributes.get(name, 1)

    def tents(old, new):
        places = np.linspace(0, old - 1, new)
        if not align_corners and new > 1:
            places = np.clip((np.arange(new) + 0.5) * old / new - 0.5, 0, old - 1)
        return np.maximum(1 - np.abs(places[:, None] - np.arange(old)), 0)

    size = like.shape[2:] if mode == "like" else map(new_size, x.shape[2:], ("height", "width"))
    return separably(x, *size, tents)


def bilinear_sampler(x, grid, cudnn_off=None):
    def tents(coordinates, size):
        return np.maximum(
            1 - np.abs((coordinates[..., None] + 1) * (size - 1) / 2 - np.arange(size)), 0
        )

    rows, columns = tents(grid[:, 1], x.shape[2]), tents(grid[:, 0], x.shape[3])
    return np.einsum("nchw,nijh,nijw->ncij", x, rows, columns)


def grid_generator(x, transform_type, target_shape=None):
    height, width = target_shape or x.shape[2:]
    grid = np.stack(np.meshgrid(np.linspace(-1, 1, width), np.linspace(-1, 1, height)))
    if transform_type == "warp":
        return grid + 2 * x / np.reshape([width - 1, height - 1], (2, 1, 1))
    return np.tensordot(x.reshape(-1, 2, 3), np.concatenate([grid, np.ones_like(grid[:1])]), 1)


def spatial_transformer(x, loc, target_shape, **_):
    return bilinear_sampler(x, grid_generator(loc, "affine", target_shape))


def im2col(x, kernel, **attributes):
    stride, dilate = (attributes.get(name, [1] * len(kernel)) for name in ("stride", "dilate"))
    x = np.pad(x, [(p, p) for p in (0, 0, *attributes.get("pad", [0] * len(kernel)))])
    columns = np.stack([tap for _, tap in taps(x, kernel, stride, dilate)], 2)
    return columns.reshape(len(x), columns.shape[1] * columns.shape[2], -1)


def col2im(x, output_size, **attributes):
    pixels = np.prod(output_size)
    matrix = im2col(np.eye(pixels).reshape(pixels, 1, *output_size), **attributes)
    planes = x.reshape(-1, matrix[0].size) @ matrix.reshape(pixels, -1).T
    return planes.reshape(len(x), -1, *output_size)


def correlation(a, b, kernel_size=1, max_displacement=1, stride1=1, stride2=1, **attributes):
    margins = [(p, p) for p in [0, 0] + [attributes.get("pad_size", 0)] * 2]
    a, b, most = np.pad(a, margins), np.pad(b, margins), max_displacement
    moves, channels = stride2 * np.arange(-(most // stride2), most // stride2 + 1), []
    for down in moves:
        for across in moves:
            moved = np.roll(b, (-down, -across), (2, 3))
            terms = a * moved if attributes.get("is_multiply", True) else np.abs(a - moved)
            terms = terms.mean(1)[:, most:-most, most:-most]
            patches = taps(terms, (kernel_size,) * 2, (stride1,) * 2, (1, 1))
            channels.append(np.mean([tap for _, tap in patches], 0))
    return np.stack(channels, 1)


IMAGES, MANY = signed(2, 2, 3, 4), signed(3, 19, 15, 17)
SMALL = IMAGES.shape
PAD_MODES = ("constant", "edge", "reflect")
PATCHES = {"kernel": (2, 2), "stride": (1, 2), "dilate": (2, 1), "pad": (1, 1)}
AFFINE = {"transform_type": "affine", "sampler_type": "bilinear"}
NOT_PLANAR = {"departs": "it fails on this call, which has not two spatial axes"}
FLOAT32_ONLY = ("float16", "float64")

RECORDS = [
    Record(
        "Pad",
        pad,
        [
            *(call(IMAGES, mode=mode, pad_width=(0, 0, 0, 0, 2, 1, 0, 3)) for mode in PAD_MODES),
            *(
                call(signed(1, 2, 2, 3, 2), mode=mode, pad_width=(0, 0, 0, 0, 1, 0, 2, 2, 0, 1))
                for mode in PAD_MODES
            ),
            *(call(MANY, mode=mode, pad_width=(0, 0, 0, 0, 3, 3, 3, 3)) for mode in PAD_MODES),
            call(IMAGES, mode="constant", pad_width=(0, 0, 0, 0, 1, 1, 1, 1), constant_value=-2.5),
            call(IMAGES, mode="constant", pad_width=(0,) * 8),
            *(
                call(IMAGES, mode=mode, pad_width=(0, 0, 0, 0, -1, 1, 2, -2)).but(
                    departs="its gradient is wrong where it cuts"
                )
                for mode in PAD_MODES
            ),
            call(signed(2, 3), mode="edge", pad_width=(3, 0, 1, 1)).but(
                dtypes=NUMBERS, batched=False, departs="it pads only the spatial axes of images"
            ),
        ],
        [
            call(IMAGES, mode="reflect", pad_width=(0, 0, 0, 0, 3, 0, 0, 0)),
            call(IMAGES, mode="edge", pad_width=(1, 1)),
            call(IMAGES, mode="constant", pad_width=(0, 0, 0, 0, -3, -3, 0, 0)),
        ],
        error=Error.NONE,
        batched=True,
    ),
    Record(
        "Crop",
        crop,
        [
            call(IMAGES, h_w=(2, 2), offset=(1, 2)),
            call(IMAGES, h_w=(2, 1), center_crop=True),
            call(IMAGES, signed(1, 1, 2, 3), offset=(0, 1), num_args=2),
        ],
        [
            call(IMAGES),
            call(IMAGES, h_w=(2, 2), offset=(2, 0)),
            call(IMAGES, h_w=(4, 2), center_crop=True),
            call(IMAGES, h_w=(2,)),
            call(IMAGES, signed(2, 3)),
        ],
        error=Error.NONE,
        oracle_lacks=FLOAT32_ONLY,
        batched=True,
    ),
    Record(
        "Deconvolution",
        deconvolution,
        [
            spread(SMALL, 3, (3, 2)),
            spread(SMALL, 3, (4, 4), stride=(2, 2), pad=(1, 1), no_bias=False),
            spread(SMALL, 2, (3, 2), stride=(2, 3), pad=(1, 0), adj=(1, 2)),
            spread(SMALL, 2, (2, 2), dilate=(2, 3), pad=(0, 2)),
            spread(SMALL, 2, (1, 1), stride=(2, 2), pad=(1, 2)),
            spread(SMALL, 4, (3, 3), stride=(2, 2), target_shape=(6, 7), pad=(9, 9), num_group=2),
            spread(SMALL, 2, (2, 2), workspace=64, cudnn_tune="off", cudnn_off=True, layout="NCHW"),
            spread((2, 2, 5), 3, (3,), stride=(2,), adj=(1,), no_bias=False),
            spread((1, 2, 2, 3, 2), 2, (2, 1, 3), stride=(1, 2, 2), pad=(0, 0, 1)).but(
                departs="it has three spatial axes only with oneDNN or cuDNN"
            ),
            spread((2, 3, 4, 2), 3, (3, 2), layout="NHWC", stride=(2, 1), no_bias=False),
            spread(MANY.shape, 21, (4, 4), stride=(2, 2), pad=(1, 1), no_bias=False),
            spread((2, 32, 9, 11), 32, (3, 3), stride=(2, 2), adj=(1, 1), num_group=32),
        ],
        [
            spread(SMALL, 3, (3, 3), adj=(1, 0)),
            spread(SMALL, 3, (3, 3), pad=(3, 0)),
            spread(SMALL, 3, (3, 3), target_shape=(6, 6)),
            spread(SMALL, 3, (3, 3), target_shape=(4,)),
            spread(SMALL, 3, (3, 3), num_group=3),
            spread(SMALL, 3, (3,)),
            call(IMAGES, signed(3, 2, 2, 2), kernel=(2, 2), num_filter=3),
        ],
        error=Error.SUM,
        oracle_lacks=("float16",),
        from_inputs=(1, 2),
        batched=True,
    ),
    Record(
        "UpSampling",
        up_sampling,
        [
            call(IMAGES, scale=2, sample_type="nearest"),
            call(
                signed(1, 1, 2, 4), signed(1, 2, 1, 2), scale=3, sample_type="nearest", workspace=1
            ),
            call(
                signed(1, 2, 2, 4),
                signed(1, 2, 1, 2),
                scale=1,
                sample_type="nearest",
                multi_input_mode="sum",
            ),
            *(
                call(
                    IMAGES,
                    signed(2, 1, side, side),
                    scale=scale,
                    sample_type="bilinear",
                    num_filter=2,
                ).but(from_inputs=(1,), batched=True)
                for scale, side in [(1, 1), (2, 4), (3, 5)]
            ),
            call(MANY, scale=2, sample_type="nearest").but(batched=True),
        ],
        [
            call(IMAGES, scale=0, sample_type="nearest", num_args=1),
            call(signed(2, 3, 4), scale=2, sample_type="nearest"),
            call(IMAGES, signed(2, 2, 4, 4), scale=2, sample_type="nearest"),
            call(
                IMAGES, signed(2, 1, 3, 4), scale=2, sample_type="nearest", multi_input_mode="sum"
            ),
            call(IMAGES, signed(2, 1, 4, 4), scale=2, sample_type="bilinear", num_filter=3),
        ],
        error=Error.SUM,
        oracle_lacks=("float16",),
    ),
    Record(
        "_contrib_AdaptiveAvgPooling2D",
        adaptive_average,
        [
            call(IMAGES),
            *(call(IMAGES, output_size=size) for size in [(2,), (3, 3), (5, 7), (3, 4)]),
            call(MANY, output_size=(6, 6)),
        ],
        [
            call(signed(2, 3, 4)),
            call(IMAGES, output_size=(0, 1)),
            call(IMAGES, output_size=(1, 1, 1)),
        ],
        error=Error.SUM,
        batched=True,
    ),
    Record(
        "_contrib_BilinearResize2D",
        bilinear_resize,
        [
            call(IMAGES, height=5, width=3),
            call(IMAGES, height=5, width=3, align_corners=False),
            call(IMAGES, align_corners=False),
            call(IMAGES, height=3, width=4),
            call(IMAGES, scale_height=1.5, scale_width=0.75),
            call(IMAGES, scale_height=2, scale_width=2, mode="odd_scale"),
            *(
                call(IMAGES, mode=f"to_{to}_{way}")
                for to in ("even", "odd")
                for way in ("up", "down")
            ),
            call(IMAGES, signed(1, 1, 2, 6), mode="like").but(gradient_departs="it aborts"),
            call(signed(2, 1, 1, 1), height=2, width=3),
            call(MANY, height=29, width=33),
        ],
        [
            call(signed(2, 3, 4)),
            call(IMAGES, mode="odd_scale"),
            call(IMAGES, scale_height=0.1, scale_width=1),
            call(IMAGES, scale_height=-1, scale_width=1),
        ],
        error=Error.SUM,
        oracle_lacks=("float64",),  # Its weights are float32.
        batched=True,
    ),
    Record(
        "BilinearSampler",
        bilinear_sampler,
        [
            call(IMAGES, uniform(-0.9, 0.9, 2, 2, 2, 3)),
            call(IMAGES, uniform(-2.5, 2.5, 2, 2, 3, 3), cudnn_off=True),
            call(signed(1, 2, 3, 3), given([[[[1, -1, 1e4]], [[1, -1, -1e4]]]])).values_only(),
        ],
        [call(IMAGES, signed(1, 2, 2, 2)), call(IMAGES, signed(2, 3, 2, 2))],
        error=Error.SUM,
        oracle_lacks=("float16",),
    ),
    Record(
        "GridGenerator",
        grid_generator,
        [
            call(signed(2, 6), transform_type="affine", target_shape=(3, 4)),
            call(IMAGES, transform_type="warp"),
        ],
        [
            call(signed(2, 6), transform_type="affine"),
            call(signed(2, 5), transform_type="affine", target_shape=(3, 4)),
            call(signed(2, 3, 3, 4), transform_type="warp"),
        ],
        error=Error.SUM,
        oracle_lacks=FLOAT32_ONLY,
        batched=True,
    ),
    Record(
        "SpatialTransformer",
        spatial_transformer,
        [
            call(IMAGES, uniform(-0.3, 0.3, 2, 6), target_shape=(2, 3), **AFFINE),
            call(IMAGES, uniform(-0.9, 0.9, 2, 6), target_shape=(3, 3), cudnn_off=True, **AFFINE),
        ],
        [
            call(IMAGES, signed(2, 6), **AFFINE),
            call(IMAGES, signed(1, 6), target_shape=(2, 3), **AFFINE),
        ],
        error=Error.SUM,
        oracle_lacks=FLOAT32_ONLY,
        from_inputs=(1,),
    ),
    Record(
        "im2col",
        im2col,
        [
            call(IMAGES, **PATCHES),
            call(signed(2, 2, 5), kernel=(3,)).but(**NOT_PLANAR),
            call(signed(1, 2, 2, 3, 3), kernel=(2, 1, 2), pad=(1, 0, 0)).but(**NOT_PLANAR),
            call(MANY, kernel=(3, 3)),
        ],
        [call(IMAGES, kernel=(4, 1)), call(IMAGES, kernel=(2,))],
        error=Error.NONE,
        batched=True,
    ),
    Record(
        "col2im",
        col2im,
        [
            call(signed(2, 8, 9), output_size=(3, 4), **PATCHES),
            call(signed(2, 6, 3), output_size=(5,), kernel=(3,)).but(**NOT_PLANAR),
        ],
        [
            call(signed(2, 7, 9), output_size=(3, 4), **PATCHES),
            call(signed(2, 8, 8), output_size=(3, 4), **PATCHES),
        ],
        error=Error.SUM,
        batched=True,
    ),
    Record(
        "Correlation",
        correlation,
        [
            call(IMAGES, IMAGES),
            call(given([[[[2]]]]), given([[[[2]]]]), max_displacement=0, is_multiply=False)
            .slopes(1, -1)
            .gives([[[[0]]]]),
            call(
                IMAGES, IMAGES, kernel_size=3, max_displacement=2, stride1=2, stride2=2, pad_size=3
            ),
            call(IMAGES, IMAGES, is_multiply=False).but(dtypes=("float32", "float64")),
        ],
        [
            call(IMAGES, IMAGES, kernel_size=2),
            call(IMAGES, IMAGES, max_displacement=2),
            call(IMAGES, MANY),
        ],
        error=Error.SUM,
        oracle_lacks=("float16",),
        from_inputs=(1,),
    ),
]
