"""Our own GPU kernels against the CPU's, at sizes that reach each of their paths."""

import os
import subprocess
import sys

import numpy as np
import pytest

import mxnet as mx
from mxnet import nd

# Relative to the largest magnitude of a result.
TOLERANCES = {"float16": 2e-3, "bfloat16": 2e-2, "float32": 2e-5, "float64": 1e-12}


def normal(*shape, dtype="float32", seed=0):
    return nd.array(np.random.default_rng([seed, *shape]).normal(size=shape) * 3).astype(dtype)


def integers(limit, *shape, dtype="int64"):
    return nd.array(np.random.default_rng(shape).integers(limit, size=shape), dtype=dtype)


def unaligned(x):
    """A view with the values of x, which starts one element into its memory."""
    view = nd.empty(x.size + 1, x.context, x.dtype)[1:].reshape(x.shape)
    return x.copyto(view)


def results_on(ctx, function, arrays, gradients, place):
    arrays = [place(x.copyto(ctx)) for x in arrays]
    for x in arrays[:gradients]:
        x.attach_grad()
    with ctx, mx.autograd.record() if gradients else mx.autograd.pause():
        outputs = function(*arrays)
    outputs = list(outputs) if isinstance(outputs, (list, tuple)) else [outputs]
    if gradients:
        outputs[0].backward(normal(*outputs[0].shape, seed=9).astype(outputs[0].dtype).copyto(ctx))
    return outputs + [x.grad for x in arrays[:gradients]]


def check(function, *arrays, gradients=0, exact=False, place=lambda x: x):
    """`gradients` is the number of leading arrays whose gradients are compared too."""
    on_cpu, on_gpu = (
        results_on(ctx, function, arrays, gradients, place) for ctx in (mx.cpu(), mx.gpu())
    )
    for expected, actual in zip(on_cpu, on_gpu, strict=True):
        assert actual.context == mx.gpu() and actual.dtype == expected.dtype
        dtype = np.dtype(expected.dtype)
        name = dtype.names[0] if dtype.names else dtype.name
        if name == "bfloat16":
            expected, actual = expected.astype("float32"), actual.astype("float32")
        expected, actual = expected.asnumpy(), actual.asnumpy()
        if exact or name not in TOLERANCES:
            np.testing.assert_array_equal(actual, expected)
        else:
            scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
            np.testing.assert_allclose(actual, expected, rtol=0, atol=TOLERANCES[name] * scale)


def fused(build, count):
    """A function of arrays that runs as one graph."""
    names = [f"x{i}" for i in range(count)]
    symbol = build(*map(mx.sym.var, names))
    order = [names.index(name) for name in symbol.list_inputs()]
    return lambda *arrays: nd.CachedOp(symbol)(*[arrays[i] for i in order])


def rerun(selection, **settings):
    command = [sys.executable, "-m", "pytest", "-qx", "-opythonpath=", __file__, "-k", selection]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), **settings}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


BROADCASTS = [
    ((1,), (1,)),
    ((1003,), (1003,)),
    ((37,), (1,)),
    ((6, 16), (1, 16)),
    ((6, 16), (6, 1)),
    ((2, 5, 49), (1, 5, 1)),
    ((5, 1, 3), (1, 7, 3)),
    ((2, 1) * 6, (1, 2) * 6),
]


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16", "float64", "int8", "int64"])
@pytest.mark.parametrize("shapes", BROADCASTS, ids=str)
def test_map_broadcasts(shapes, dtype):
    arrays = [normal(*shape, dtype=dtype, seed=i) for i, shape in enumerate(shapes)]
    function = fused(lambda x, y: mx.sym.relu(mx.sym.broadcast_sub(x, y)) * 3, 2)
    check(function, *arrays, exact=True)
    check(function, *arrays, exact=True, place=unaligned)


def test_map_conversions():
    values = nd.array([0, -0.0, 1.5, -2.5, 300, 7e4, 1e-7, 3e19, -3e19, np.nan, np.inf])
    dtypes = ["float16", "float32", "float64", "uint8", "int8", "int32", "int64", "bool"]
    for first in dtypes:
        check(lambda x: [x.astype(second) for second in dtypes], values.astype(first), exact=True)


def test_map_of_many_inputs():
    check(nd.add_n, *[normal(33, seed=i) for i in range(150)])


def test_map_of_mixed_steps():
    def build(x, y):
        inner = mx.sym.broadcast_mul(x.astype("float32") ** 2 + 1, y)
        return mx.sym.Group([mx.sym.tanh(inner * 0.01).astype("float16"), (inner > 0) - inner])

    check(fused(build, 2), normal(3, 5, 7, dtype="float16"), normal(1, 5, 1))


@pytest.mark.parametrize("count", [2, 70])
def test_updates_of_many_weights(count):
    sizes = [(1, 33, 256, 1000, 7)[i % 5] for i in range(count)]
    dtypes = ["float16", "float16", "float32", "float32"]
    arrays = [
        normal(size, dtype=dtype, seed=4 * i + j)
        for i, size in enumerate(sizes)
        for j, dtype in enumerate(dtypes)
    ]
    rates = [0.01 * (i + 1) for i in range(count)]

    def update(*arrays):
        nd.multi_mp_sgd_mom_update(
            *arrays, lrs=rates, wds=rates[::-1], momentum=0.9, num_weights=count, out=arrays[::4]
        )
        return arrays

    check(update, *arrays)
    if count > 2:
        check(update, *arrays, place=lambda x: unaligned(x) if x.size == 33 else x)


@pytest.mark.parametrize("momentum", [0, 0.9])
@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_sgd_on_many_weights(dtype, momentum):
    def train(*arrays):
        weights, gradients = list(arrays[:70]), list(arrays[70:])
        optimizer = mx.optimizer.SGD(momentum, wd=0.1, clip_gradient=2, multi_precision=True)
        optimizer.set_lr_mult({3: 5})
        updater = mx.optimizer.get_updater(optimizer)
        for rate in (0.1, 0.02):
            optimizer.set_learning_rate(rate)
            updater(list(range(70)), gradients, weights)
        return weights

    check(train, *[normal(1 + i % 70, 3, dtype=dtype, seed=i) for i in range(140)])


def test_batched_maps_keep_the_inputs_of_one_another():
    def swap(a, b, c, d):
        settings = {"lrs": (1, 2, 3), "wds": (0, 0, 0), "num_weights": 3}
        return nd.multi_sgd_update(a, b, b, a, c, d, **settings, out=[a, b, d])

    check(swap, *[normal(500, seed=i) for i in range(4)])


def test_generated_source_on_the_host():
    rerun("mixed_steps or (updates_of_many and 2)", SENNIT_SIM_COMPILE="1")


def test_long_indices():
    rerun("(broadcasts and float16) or slices or test_sorting", SENNIT_DISABLE="short-indices")


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "float64"])
@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((70, 131), (1, 0)),
        ((2, 3, 40, 45), (0, 2, 3, 1)),
        ((2, 1500, 2), (0, 2, 1)),
        ((2, 2, 1500), (0, 2, 1)),
        ((3, 20, 17, 8), (0, 2, 1, 3)),
        ((3, 5, 4, 64), (0, 2, 1, 3)),
        ((17, 2, 3, 19), (3, 2, 1, 0)),
        ((3, 4, 5), (2, 0, 1)),
    ],
    ids=str,
)
def test_transposes(shape, axes, dtype):
    for place in (nd.identity, unaligned):
        check(lambda x: x.transpose(axes), normal(*shape, dtype=dtype), exact=True, place=place)


@pytest.mark.parametrize("dtype", ["int8", "float32"])
@pytest.mark.parametrize(
    "key", [np.s_[:, 4:36], np.s_[::-1, 1::3, ::-2], np.s_[1:, :, 5:6], np.s_[::2, :, 16:]], ids=str
)
def test_slices(key, dtype):
    def assign(x):
        part = x[key] + 1
        x[key] = part
        filled = x.copy()
        filled[key] = 7
        return part, x, filled

    check(assign, normal(5, 40, 32, dtype=dtype), exact=True)


@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize("lengths", [(4, 8), (3, 1, 2), (1, 2) * 70], ids=len)
def test_joins_and_splits(lengths, axis):
    shapes = [[length if i == axis else 4 for i in range(3)] for length in lengths]
    parts = [normal(*shape, dtype="float16", seed=i) for i, shape in enumerate(shapes)]
    check(lambda *parts: nd.concat(*parts, dim=axis), *parts, gradients=2, exact=True)
    cuts = tuple(np.cumsum(lengths)[:-1].tolist())
    check(lambda x: nd.split_v2(x, cuts, axis), nd.concat(*parts, dim=axis), exact=True)


LINES = [(1, 2, 1), (300, 5, 1), (9, 128, 1), (3, 1001, 1), (1, 70000, 1)]
LINES += [(1, 3, 700), (2, 900, 24), (5, 40, 3), (1, 5000, 2)]


@pytest.mark.parametrize("dtype", ["float32", "float16", "float64", "int32"])
@pytest.mark.parametrize("shape", LINES, ids=str)
def test_reductions(shape, dtype):
    def reduce(x):
        values = [getattr(nd, name)(x, axis=1) for name in ("sum", "mean", "max", "min")]
        if dtype == "float16" and shape[1] > 2048:  # Too long for positions in that type.
            positions = [each(x.as_np_ndarray(), 1) for each in (mx.np.argmax, mx.np.argmin)]
            return values + [each.as_nd_ndarray() for each in positions]
        return [*values, nd.argmax(x, axis=1), nd.argmin(x, axis=1)]

    x = normal(*shape, dtype=dtype)
    check(reduce, x)
    check(lambda x: x.sum(axis=1), x, place=unaligned)
    check(lambda x: nd.prod(x, axis=1), nd.sign(x + 0.1), exact=True)


@pytest.mark.parametrize("shape", [(4, 30000, 1), (1, 3000, 4)], ids=str)
def test_ties_and_nan_in_reductions(shape):
    x = integers(3, *shape, dtype="float32").asnumpy()
    lines = np.moveaxis(x, 1, 2).reshape(4, -1)
    lines[0, [1234, 77, 2999]] = np.nan
    lines[1], lines[2] = -np.inf, np.inf
    x = nd.array(np.moveaxis(lines.reshape(shape[0], shape[2], -1), 2, 1))
    check(lambda x: [x.max(1), x.min(1), x.argmax(1), x.argmin(1), x.sum(1)], x, exact=True)


def test_sums_are_repeatable():
    x, rows = normal(3000, 16).copyto(mx.gpu()), integers(3, 3000).copyto(mx.gpu())
    table = nd.zeros((3, 16), mx.gpu())
    table.attach_grad()

    def sums():
        with mx.autograd.record():
            y = table.take(rows)
        y.backward(x)
        return [result.asnumpy().tobytes() for result in (x.sum(), x.sum(axis=0), table.grad)]

    assert sums() == sums() == sums()


@pytest.mark.parametrize("dtype", ["float32", "int64"])
@pytest.mark.parametrize("shape", [*LINES, (1, 4200, 32)], ids=str)
def test_running_sums(shape, dtype):
    x = normal(*shape, dtype=dtype)
    check(lambda x: nd.cumsum(x, axis=1), x, gradients=int(dtype == "float32"))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("size", [1, 200, 5001])
def test_random_streams(size, dtype):
    def draw(sample):
        mx.random.seed(2**31 - 5, ctx=mx.current_context())
        return [sample(shape=size, dtype=dtype) for _ in range(2)]

    check(lambda: draw(nd.random.uniform), exact=True)
    check(lambda: draw(nd.random.normal))


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("name", ["softmax", "softmin", "log_softmax"])
@pytest.mark.parametrize("shape", [*LINES, (1100, 768, 1)], ids=str)
def test_softmax(shape, name, dtype):
    check(lambda x: getattr(nd, name)(x, axis=1), normal(*shape, dtype=dtype), gradients=1)


def test_softmax_of_special_values():
    x = normal(4, 200)
    x[0, 5], x[1, :150], x[2], x[3, 199] = np.nan, -np.inf, -np.inf, np.inf
    check(lambda x: [x.softmax(), x.log_softmax()], x, place=unaligned)


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
@pytest.mark.parametrize(
    ("shape", "axis"),
    [((8, 20, 20, 16), 3), ((50, 3), 1), ((6, 5, 7, 7), 1), ((4, 2, 64, 64), 1), ((900, 1), 1)],
    ids=str,
)
def test_batch_norm(shape, axis, dtype):
    def normalize(x, gamma, beta, *moving):
        return [nd.BatchNorm(x, gamma, beta, *moving, axis=axis, fix_gamma=False), *moving]

    vectors = [normal(shape[axis], seed=i) for i in range(4)]
    check(normalize, normal(*shape, dtype=dtype), *vectors, gradients=3)


def test_variances_lose_nothing_to_the_mean_or_an_outlier():
    x = np.random.default_rng(0).normal(size=(20000, 4)).astype("float32")
    x[:, 0] += 1e5
    x[0, 1] = 1e3
    x[:, 2] = 1234.567
    vectors = [nd.zeros(4, mx.gpu()) for _ in range(4)]
    with mx.autograd.train_mode():
        nd.BatchNorm(nd.array(x, mx.gpu()), *vectors, momentum=0)
    np.testing.assert_allclose(vectors[2].asnumpy(), x.mean(0, "float64"), rtol=1e-7, atol=1e-5)
    np.testing.assert_allclose(vectors[3].asnumpy(), x.var(0, "float64"), rtol=2e-5)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("shape", [(1, 6), (700, 12), (70, 768), (3, 1001), (2, 20000)], ids=str)
def test_layer_norm(shape, dtype):
    arrays = [normal(*shape), normal(shape[1], seed=1), normal(shape[1], seed=2)]
    arrays = [x.astype(dtype) for x in arrays]
    check(nd.LayerNorm, *arrays, gradients=3)
    check(nd.LayerNorm, *arrays, gradients=3, place=unaligned)


@pytest.mark.parametrize("dtype", ["float32", "float16", "float64"])
@pytest.mark.parametrize(
    ("rows", "width", "count"),
    [(2, 8, 5000), (1, 3, 1024), (300, 16, 2500), (50, 1, 70), (9, 4, 1)],
)
def test_embeddings(rows, width, count, dtype):
    def look_up(table, indices):
        return nd.Embedding(indices, table, rows, width)

    check(look_up, normal(rows, width, dtype=dtype), integers(rows + 2, count) - 1, gradients=1)


def test_gathers_along_inner_axes():
    check(lambda x, at: x.take(at, axis=1), normal(3, 5, 6), integers(5, 200), gradients=1)
    check(lambda x, at: x.pick(at, axis=1), normal(3, 5, 6), integers(5, 3, 6), gradients=1)
    check(lambda x: x.sort(axis=1), normal(3, 90, 6), gradients=1, exact=True)


@pytest.mark.parametrize("width", [1, 8])
def test_the_last_of_several_writes_stays(width):
    arrays = normal(3000, width), integers(20, 1, 3000)
    check(lambda x, at: nd.scatter_nd(x, at, (25, width)), *arrays, exact=True)


def test_the_first_bad_index_is_named():
    x, indices = nd.ones((5, 2), mx.gpu()), np.zeros((2, 900))
    indices[1, [300, 800]] = 10**12, -9
    indices = nd.array(indices, mx.gpu(), "int64")
    with pytest.raises(IndexError, match=f"index {10**12} is out of range for an axis of size 5"):
        x.take(indices, mode="raise").asnumpy()
    with pytest.raises(IndexError, match=f"index {10**12} is out of range for axis 1, of size 2"):
        nd.gather_nd(x, indices).asnumpy()


@pytest.mark.parametrize("dtype", ["float32", "float16", "float64", "int32"])
@pytest.mark.parametrize(
    "shape", [(300, 5, 1), (2, 1024, 1), (1, 1025, 2), (2, 5300, 1), (3, 1, 2)], ids=str
)
def test_sorting(shape, dtype):
    def orders(x):
        counts = [k for k in (1, 4, 1500) if k <= shape[1]]
        return [x.argsort(axis=1)] + [x.topk(axis=1, k=k) for k in counts]

    values = np.round(normal(*shape).asnumpy() * 9)
    values.flat[::7] = np.nan
    check(orders, nd.array(values).astype(dtype), exact=True)


def test_histogram_with_edges():
    check(nd.histogram, normal(5000), nd.array([-4, -1, 0, 0.5, 6]), exact=True)
