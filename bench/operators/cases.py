"""The calls that the operator benchmark times, with sizes from real networks.

Element-wise operators get a million elements, and layers the shapes of ResNet and BERT.
"""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Input:
    """Uniform in [low, high). With `whole`, the values are integers, whatever their dtype."""

    shape: tuple[int, ...]
    low: float = 0.1
    high: float = 0.9
    dtype: str = "float32"
    whole: bool = False
    fixed: bool = False  # Whether it gets no gradient.
    definite: bool = False  # Whether the matrices are made positive definite.
    # Each row ends in a box: after a class and a score if "scored", after image 0 if "region".
    corners: str = ""


@dataclass(frozen=True)
class Case:
    operator: str
    inputs: tuple[Input, ...]
    settings: dict[str, Any] = field(default_factory=dict)
    variant: str = ""
    backward: bool = True  # Whether a second row times a recorded call and its backward pass.
    in_place: int = 0  # How many of the inputs, at even distances, are also the outputs.
    compared: bool = True  # False where the results are random.

    @property
    def name(self) -> str:
        return f"{self.operator} {self.variant}".strip()


CASES: list[Case] = []


def add(operators: str, *inputs: Input | tuple[int, ...], **settings: Any) -> None:
    """A case for each operator. Settings that are fields of `Case` go there."""
    own = {key: settings.pop(key) for key in Case.__annotations__ if key in settings}
    arrays = tuple(each if isinstance(each, Input) else Input(each) for each in inputs)
    CASES.extend(Case(name, arrays, settings, **own) for name in operators.split())


def forward(operators: str, *inputs: Any, **settings: Any) -> None:
    add(operators, *inputs, backward=False, **settings)


def signed(*shape: int) -> Input:
    return Input(shape, -1, 1)


def indices(limit: int, *shape: int, low: int = 0, dtype: str = "float32") -> Input:
    return Input(shape, low, limit, dtype, whole=True, fixed=True)


def fixed(*shape: int, low: float = 0.1, high: float = 0.9) -> Input:
    return Input(shape, low, high, fixed=True)


SQUARE = (1024, 1024)
ROW, COLUMN = (1, 1024), (1024, 1)
MAPS = (16, 64, 56, 56)  # After ResNet's stem.
DEEP_MAPS = (16, 256, 14, 14)
TOKENS = (8, 128, 768)
SCORES = (96, 128, 128)
SEQUENCE = (128, 32, 256)
PHOTO = indices(256, 480, 640, 3, dtype="uint8")


def _element_wise() -> None:
    add(
        "abs arccos arcsin arcsinh arctan arctanh cbrt cos cosh degrees erf erfinv exp expm1 gamma "
        "gammaln log log10 log1p log2 negative radians rcbrt reciprocal rsqrt sin sinh sqrt square "
        "tan _copy MakeLoss make_loss BlockGrad _contrib_div_sqrt_dim _contrib_quadratic",
        SQUARE,
    )
    add("arccosh", Input(SQUARE, 1.5, 9))
    add("relu sigmoid softsign tanh hard_sigmoid sign", signed(*SQUARE))
    forward(
        "ceil fix floor rint round trunc logical_not ones_like zeros_like", Input(SQUARE, -9, 9)
    )
    add("clip", signed(*SQUARE), a_min=-0.5, a_max=0.5)
    add("smooth_l1", Input(SQUARE, -2, 2), scalar=1)
    add("Cast", SQUARE, dtype="float16", variant="float16")
    add("Cast", SQUARE, dtype="float64", variant="float64")
    forward("Cast", Input(SQUARE, 0, 255), dtype="uint8", variant="uint8")
    # MXNet's CPU build fails in these for float16.
    add("amp_cast", SQUARE, dtype="float32")
    forward("amp_multicast", SQUARE, SQUARE, num_outputs=2)
    add(
        "elemwise_add elemwise_sub elemwise_mul elemwise_div _maximum _minimum _power _mod _hypot",
        SQUARE,
        SQUARE,
    )
    comparisons = "equal not_equal greater greater_equal lesser lesser_equal".split()
    comparisons += ["logical_and", "logical_or", "logical_xor"]
    for name in comparisons:
        forward(f"_{name}", SQUARE, SQUARE)
        forward(f"_{name}_scalar", SQUARE, scalar=0.5)
        forward(f"broadcast_{name}", SQUARE, ROW)
    arithmetic = "plus minus rminus mul div rdiv mod rmod maximum minimum power rpower hypot"
    for name in arithmetic.split():
        add(f"_{name}_scalar", SQUARE, scalar=0.37)
    for name in "add sub mul div mod power maximum minimum hypot".split():
        add(f"broadcast_{name}", SQUARE, ROW, variant="row")
    add("broadcast_add broadcast_mul", MAPS, (1, 64, 1, 1), variant="channels")
    add("broadcast_div broadcast_sub", SQUARE, COLUMN, variant="column")
    add("add_n", SQUARE, SQUARE, SQUARE, SQUARE)
    add("where", indices(2, *SQUARE), SQUARE, SQUARE)


def _reductions() -> None:
    for axis, variant in ((1, "rows"), (0, "columns"), (None, "all")):
        add("sum mean max min norm", SQUARE, axis=axis, variant=variant)
    add("sum mean", MAPS, axis=(0, 2, 3), variant="channels")
    add("prod nanprod nansum", Input(SQUARE, 0.99, 1.01), axis=1)
    for axis, variant in ((1, "rows"), (0, "columns")):
        forward("argmax argmin", SQUARE, axis=axis, variant=variant)
    add("moments", SQUARE, axes=(1,))
    forward("sort argsort", (128, 1000))
    forward("topk", (128, 1000), k=5)
    forward("topk", (8, 30000), k=50, ret_typ="both", variant="vocabulary")


def _movement() -> None:
    add("Reshape", MAPS, shape=(16, -1))
    add("Flatten", MAPS)
    add("expand_dims", SQUARE, axis=1)
    add("squeeze", (1024, 1, 1024))
    add("reshape_like", SQUARE, fixed(512, 2048))
    add("transpose", SQUARE)
    add("transpose", MAPS, axes=(0, 2, 3, 1), variant="channels last")
    add("transpose", (8, 128, 12, 64), axes=(0, 2, 1, 3), variant="heads")
    add("SwapAxis", TOKENS, dim1=0, dim2=1)
    add("Concat", DEEP_MAPS, DEEP_MAPS, dim=1)
    add("stack", TOKENS, TOKENS, axis=1)
    add("_rnn_param_concat", (1 << 20,), (1 << 20,), (2048,), (2048,), dim=0)
    add("SliceChannel", TOKENS, num_outputs=3, axis=2)
    add("_split_v2", TOKENS, indices=(), sections=3, axis=2)
    add("slice", SQUARE, begin=(100, 100), end=(900, 900))
    add("slice", SQUARE, begin=(None, None), end=(None, None), step=(2, 2), variant="steps")
    add("slice_axis", TOKENS, axis=2, begin=256, end=768)
    add("slice_like", SQUARE, fixed(800, 800))
    forward("_slice_assign", SQUARE, (800, 800), begin=(100, 100), end=(900, 900))
    forward("_slice_assign_scalar", SQUARE, begin=(100, 100), end=(900, 900), scalar=2)
    add("reverse", SQUARE, axis=1)
    add("repeat", (512, 512), repeats=4, axis=1)
    add("tile", (512, 512), reps=(2, 2))
    add("broadcast_to", ROW, shape=SQUARE)
    add("broadcast_axis", COLUMN, axis=1, size=1024)
    add("broadcast_like", ROW, fixed(*SQUARE))
    add("depth_to_space space_to_depth", DEEP_MAPS, block_size=2)
    for mode in ("constant", "reflect"):
        add("Pad", MAPS, mode=mode, pad_width=(0, 0, 0, 0, 1, 1, 1, 1), variant=mode)


def _indexing() -> None:
    add("take", (10000, 256), indices(10000, 4096))
    add("take", SQUARE, indices(1024, 512), axis=1, variant="columns")
    add("Embedding", indices(10000, 32, 128), (10000, 256), input_dim=10000, output_dim=256)
    add("pick", (1024, 1000), indices(1000, 1024))
    forward("one_hot", indices(1000, 1024), depth=1000)
    add("gather_nd", (128, 128, 256), indices(128, 2, 4096))
    forward(
        "_scatter_set_nd",
        SQUARE,
        (64, 1024),
        indices(1024, 1, 64),
        shape=SQUARE,
        in_place=1,
        compared=False,
    )
    lengths = indices(129, 32, low=1)
    add("SequenceMask SequenceLast SequenceReverse", SEQUENCE, lengths, use_sequence_length=True)
    add("_contrib_boolean_mask", SQUARE, indices(2, 1024))


def _creation() -> None:
    forward("_zeros _ones", shape=SQUARE)
    forward("_full", shape=SQUARE, value=2)
    forward("_eye", N=1024)
    forward("_arange", start=0, stop=1 << 20)
    forward("_linspace", start=0, stop=1, num=1 << 20)
    forward("_contrib_arange_like", SQUARE)
    for name in "uniform normal exponential gamma poisson".split():
        forward(f"_random_{name}", shape=SQUARE, compared=False)
    forward("_random_randint", low=0, high=1000, shape=SQUARE, compared=False)
    forward("_random_uniform_like _random_normal_like _shuffle", SQUARE, compared=False)
    forward(
        "_sample_uniform _sample_normal", (1024,), Input((1024,), 1, 2), shape=1024, compared=False
    )
    forward("_sample_multinomial", Input((128, 10000), 1e-4, 1e-4), compared=False)


def _convolutions() -> None:
    def convolution(variant: str, data: Any, weight: Any, **settings: Any) -> None:
        shapes = {"kernel": weight[2:], "num_filter": weight[0]}
        add(
            "Convolution",
            signed(*data),
            signed(*weight),
            weight[:1],
            **shapes,
            **settings,
            variant=variant,
        )

    convolution("stem", (8, 3, 224, 224), (64, 3, 7, 7), stride=(2, 2), pad=(3, 3))
    convolution("3x3", DEEP_MAPS, (256, 256, 3, 3), pad=(1, 1))
    convolution("1x1", DEEP_MAPS, (1024, 256, 1, 1))
    convolution("depthwise", (16, 128, 28, 28), (128, 1, 3, 3), pad=(1, 1), num_group=128)
    convolution("1-D", (32, 128, 256), (128, 128, 5), pad=(2,))
    add(
        "Deconvolution",
        signed(*DEEP_MAPS),
        signed(256, 128, 4, 4),
        kernel=(4, 4),
        stride=(2, 2),
        pad=(1, 1),
        num_filter=128,
    )
    deformed = {"kernel": (3, 3), "pad": (1, 1), "num_filter": 128, "no_bias": True}
    data, offsets, weight = (2, 128, 28, 28), signed(2, 18, 28, 28), signed(128, 128, 3, 3)
    add("_contrib_DeformableConvolution", data, offsets, weight, **deformed)
    forward(  # MXNet has no backward pass for it on the CPU.
        "_contrib_ModulatedDeformableConvolution", data, offsets, (2, 9, 28, 28), weight, **deformed
    )
    add("Pooling", MAPS, kernel=(3, 3), stride=(2, 2), pad=(1, 1), variant="max")
    add("Pooling", MAPS, kernel=(2, 2), stride=(2, 2), pool_type="avg", variant="avg")
    add("Pooling", (16, 2048, 7, 7), global_pool=True, pool_type="avg", variant="global")
    add("_contrib_AdaptiveAvgPooling2D", (4, 256, 32, 32), output_size=6)
    add("_contrib_BilinearResize2D", DEEP_MAPS, height=28, width=28)
    add("UpSampling", DEEP_MAPS, scale=2, sample_type="nearest")
    add("BilinearSampler", (4, 32, 64, 64), signed(4, 2, 64, 64))


def _layers() -> None:
    add("FullyConnected", signed(256, 768), signed(3072, 768), (3072,), num_hidden=3072)
    add(
        "FullyConnected",
        signed(1, 2048),
        signed(1000, 2048),
        (1000,),
        num_hidden=1000,
        variant="batch 1",
    )
    add("dot _linalg_gemm2", signed(512, 768), signed(768, 1024))
    add("batch_dot", signed(96, 128, 64), signed(96, 128, 64), transpose_b=True)
    for kind in ("relu", "sigmoid", "tanh", "softrelu"):
        add("Activation", signed(*DEEP_MAPS), act_type=kind, variant=kind)
    for kind in ("leaky", "elu", "gelu"):
        add("LeakyReLU", signed(*DEEP_MAPS), act_type=kind, variant=kind)
    add("LeakyReLU", signed(*DEEP_MAPS), (256,), act_type="prelu", variant="prelu")
    add("Dropout", TOKENS, p=0.1, mode="always", compared=False)
    add("softmax log_softmax softmin", signed(*SCORES))
    add("softmax log_softmax", signed(128, 10000), variant="vocabulary")
    add("softmax", signed(4, 21, 128, 128), axis=1, variant="channels")
    add("SoftmaxActivation", signed(256, 1000))
    add("SoftmaxOutput", signed(256, 1000), indices(1000, 256))
    add(
        "LinearRegressionOutput LogisticRegressionOutput MAERegressionOutput",
        SQUARE,
        fixed(*SQUARE),
    )
    for variant, data in (("", MAPS), ("deep", DEEP_MAPS)):
        vector = data[1:2]
        add(
            "BatchNorm _contrib_BatchNormWithReLU",
            signed(*data),
            vector,
            vector,
            fixed(*vector),
            fixed(*vector),
            fix_gamma=False,
            variant=variant,
        )
    add("LayerNorm", signed(*TOKENS), (768,), (768,))
    add("InstanceNorm", signed(*DEEP_MAPS), (256,), (256,))
    add("GroupNorm", signed(*DEEP_MAPS), (32,), (32,), num_groups=32)
    add("L2Normalization", signed(1024, 512))
    add("L2Normalization", signed(4, 512, 38, 38), mode="channel", variant="channel")
    add("LRN", (16, 96, 27, 27), nsize=5)
    add("CTCLoss", signed(100, 32, 40), indices(40, 32, 20, low=1))
    for mode, gates, states in (("lstm", 4, 2), ("gru", 3, 1)):
        weights = Input((2 * gates * 256 * (2 * 256 + 2),), -0.06, 0.06)
        add(
            "RNN",
            signed(35, 32, 256),
            weights,
            *[fixed(2, 32, 256)] * states,
            state_size=256,
            num_layers=2,
            mode=mode,
            variant=mode,
        )
    add("_contrib_interleaved_matmul_selfatt_qk", signed(128, 8, 2304), heads=12)
    add("_contrib_interleaved_matmul_selfatt_valatt", signed(128, 8, 2304), SCORES, heads=12)


def _detection_and_images() -> None:
    regions = Input((128, 5), 1, 300, fixed=True, corners="region")
    add(
        "ROIPooling _contrib_ROIAlign",
        (1, 256, 38, 50),
        regions,
        pooled_size=(7, 7),
        spatial_scale=1 / 16,
    )
    forward(
        "_contrib_box_nms", Input((4, 5000, 6), corners="scored"), topk=400, overlap_thresh=0.45
    )
    forward(
        "_contrib_box_iou", Input((5000, 4), corners="scored"), Input((50, 4), corners="scored")
    )
    forward("_image_to_tensor", PHOTO)
    forward("_image_normalize", (3, 480, 640), mean=(0.5, 0.4, 0.3), std=(0.2, 0.3, 0.4))
    forward("_image_crop", PHOTO, x=100, y=100, width=224, height=224)
    forward("_image_flip_left_right _image_flip_top_bottom", PHOTO)
    # The results agree to within rounding, which is not to within the tolerance for floats.
    forward("_image_resize", PHOTO, size=(224, 224), compared=False)
    forward("_cvimresize", PHOTO, w=224, h=224, compared=False)
    forward("_cvcopyMakeBorder", PHOTO, top=8, bot=8, left=8, right=8)
    random = {"compared": False}
    forward(
        "_image_random_flip_left_right _image_random_flip_top_bottom _image_random_lighting",
        PHOTO,
        **random,
    )
    for name in ("brightness", "contrast", "saturation", "hue"):
        forward(f"_image_random_{name}", PHOTO, min_factor=0.6, max_factor=0.9, **random)
    forward(
        "_image_random_color_jitter",
        PHOTO,
        brightness=0.4,
        contrast=0.4,
        saturation=0.4,
        hue=0.1,
        **random,
    )


def _linear_algebra() -> None:
    matrices = Input((16, 128, 128), definite=True)
    add("_linalg_potrf _linalg_inverse _linalg_potri", matrices)
    add("_linalg_trsm _linalg_trmm", matrices, (16, 128, 128))
    add("_linalg_syrk", (16, 128, 256))
    forward("_linalg_slogdet", matrices)


def _optimizers() -> None:
    single, half = Input(SQUARE), Input(SQUARE, dtype="float16")
    square_mean = Input(SQUARE, 2, 3)

    def update(operators: str, *inputs: Any, **settings: Any) -> None:
        forward(operators, *inputs, **{"lr": 1e-4, "in_place": 1, **settings})

    update("sgd_update signsgd_update", single, single)
    update("sgd_mom_update nag_mom_update signum_update", single, single, single, momentum=0.9)
    update("mp_sgd_update", half, half, single)
    update("mp_sgd_mom_update mp_nag_mom_update", half, half, single, single, momentum=0.9)
    update("adam_update ftrl_update", single, single, single, single)
    update("rmsprop_update", single, single, single)
    update("rmspropalex_update", single, signed(*SQUARE), square_mean, single, single, epsilon=1e-2)
    update("ftml_update", single, single, single, single, single, t=5)
    norms = Input((1,)), Input((1,))
    forward("lamb_update_phase1", single, single, single, single, t=5, wd=0.01)
    forward("mp_lamb_update_phase1", half, half, single, single, single, t=5, wd=0.01)
    update("lamb_update_phase2", single, single, *norms)
    update("mp_lamb_update_phase2", half, single, *norms, single)

    shapes = [(256, 256, 3, 3), (256,), (256,), (1024, 256, 1, 1)]
    count = len(shapes)
    rates = [Input((count,), 1e-5, 1e-4)] * 2

    def groups(halves: int, singles: int) -> list[Input]:
        dtypes = ["float16"] * halves + ["float32"] * singles
        return [Input(shape, dtype=dtype) for shape in shapes for dtype in dtypes]

    for name, halves, singles in (
        ("sgd", 0, 2),
        ("sgd_mom", 0, 3),
        ("mp_sgd", 2, 1),
        ("mp_sgd_mom", 2, 2),
    ):
        common = {
            "num_weights": count,
            "in_place": count,
            **({"momentum": 0.9} if "mom" in name else {}),
        }
        forward(
            f"multi_{name}_update",
            *groups(halves, singles),
            lrs=[1e-4] * count,
            wds=[1e-4] * count,
            **common,
        )
        forward(f"preloaded_multi_{name}_update", *groups(halves, singles), *rates, **common)
    for name, halves, singles in (("lamb", 0, 4), ("mp_lamb", 2, 3)):
        forward(
            f"_multi_{name}_update",
            *groups(halves, singles),
            learning_rates=[1e-4] * count,
            wds=[1e-4] * count,
            step_count=[5] * count,
            num_tensors=count,
            in_place=count,
        )
    forward("multi_sum_sq multi_all_finite reset_arrays", *shapes, num_arrays=count)
    forward("multi_lars", *[(160,)] * 4, eta=0.001, eps=1e-8)


for _family in (
    _element_wise,
    _reductions,
    _movement,
    _indexing,
    _creation,
    _convolutions,
    _layers,
    _detection_and_images,
    _linear_algebra,
    _optimizers,
):
    _family()
