"""Element-wise functions and reductions against NumPy, on random shapes and types.

Each call runs eagerly and as a graph.
"""

import numpy as onp
import pytest

import mxnet as mx
from mxnet import np

INTEGERS = ("bool", "int8", "uint8", "int32", "int64")
TYPES = (*INTEGERS, "float32", "float64")
UNARY = """
    abs arccos arccosh arcsin arcsinh arctan arctanh around cbrt ceil cos cosh deg2rad degrees exp
    expm1 fabs fix floor isfinite isinf isnan isneginf isposinf log log10 log1p log2 logical_not
    nan_to_num negative rad2deg radians rint sign sin sinh sqrt square tan tanh trunc
""".split()
BINARY = """
    add arctan2 copysign divide equal greater greater_equal hypot less less_equal maximum minimum
    mod multiply not_equal subtract
""".split()
REDUCTIONS = "all any max mean min prod std sum var".split()


def values(draw, shape, types=TYPES):
    dtype = draw.choice(types)
    if dtype in INTEGERS:
        return onp.asarray(draw.randint(0 if dtype in ("bool", "uint8") else -3, 4, shape), dtype)
    return onp.asarray(draw.uniform(-3, 3, shape), dtype)


def random_shape(draw, least=0):
    return tuple(draw.randint(least, 4, draw.randint(4)))


def broadcast_from(draw, shape):
    return tuple(size if draw.rand() < 0.7 else 1 for size in shape[draw.randint(len(shape) + 1) :])


def check(name, *operands, **settings):
    """NumPy works in 64 bits, so that its rules for types do not matter."""

    def widened(x):
        return x.astype("int64" if x.dtype.name in INTEGERS else "float64")

    def replaced(convert):
        return [convert(n, x) if type(x) is onp.ndarray else x for n, x in enumerate(operands)]

    with onp.errstate(all="ignore"):
        wanted = onp.asarray(getattr(onp, name)(*replaced(lambda _, x: widened(x)), **settings))
    eager = getattr(np, name)(*replaced(lambda _, x: np.array(x)), **settings)
    variables = replaced(lambda n, _: mx.sym.var(str(n)).as_np_ndarray())
    graph = getattr(mx.sym.np, name)(*variables, **settings)
    compiled = mx.nd.CachedOp(graph)(*(np.array(operands[int(n)]) for n in graph.list_inputs()))
    assert compiled.dtype == eager.dtype
    if eager.dtype.kind != "f":  # It may wrap, but must lose no fraction.
        assert onp.array_equal(wanted, onp.trunc(wanted * 1.0))
        wanted = wanted.astype("int64").astype(eager.dtype)
    for result in (eager, compiled):
        assert result.shape == wanted.shape
        onp.testing.assert_allclose(result.asnumpy() * 1.0, wanted * 1.0, 1e-4, 1e-5)


@pytest.mark.parametrize("name", UNARY)
def test_unary(name):
    draw = onp.random.RandomState(UNARY.index(name))
    for _ in range(6):
        check(name, values(draw, random_shape(draw)))


@pytest.mark.parametrize("name", BINARY)
def test_binary(name):
    draw = onp.random.RandomState(BINARY.index(name))
    for _ in range(12):
        shape = random_shape(draw)
        x, y = (values(draw, broadcast_from(draw, shape), TYPES[1:]) for _ in range(2))
        number = [2, -300, 0.5][draw.randint(3)]
        check(name, x, y)
        check(name, x, number)
        check(name, number, x)


@pytest.mark.parametrize("name", ["bitwise_and", "bitwise_or", "bitwise_xor", "lcm"])
def test_integers(name):
    draw = onp.random.RandomState(0)
    for _ in range(12):
        shape = random_shape(draw)
        x, y = (values(draw, broadcast_from(draw, shape), INTEGERS) for _ in range(2))
        check(name, x, y)
        check(name, x, 6)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", REDUCTIONS)
def test_reductions(name):
    draw = onp.random.RandomState(REDUCTIONS.index(name))
    for _ in range(20):
        x = values(draw, random_shape(draw, least=name in ("max", "min")))
        axes = tuple(
            draw.permutation(x.ndim)[: draw.randint(x.ndim + 1)] - draw.choice([0, x.ndim])
        )
        check(name, x, axis=axes if draw.rand() < 0.7 else None, keepdims=draw.rand() < 0.5)


def test_choices():
    draw = onp.random.RandomState(0)
    for _ in range(15):
        shape = random_shape(draw)
        condition, x, y = (values(draw, broadcast_from(draw, shape)) for _ in range(3))
        for choices in ((x, y), (x, 0.5), (2, y), (1, 2)):
            check("where", condition, *choices)
        for bounds in ((-1.5, 1), (None, 2), (y, None), (2, 1)):
            check("clip", x, *bounds)


@pytest.mark.parametrize(
    ("left", "right", "result"),
    [
        ("int64", "float16", "float16"),
        ("float16", "float64", "float64"),
        ("uint8", "int8", "int16"),
        ("bool", "int32", "int32"),
        ("bool", 2, "int64"),
        ("uint8", 2, "uint8"),
        ("uint8", 2.0, "float32"),
        ("float16", 2.0, "float16"),
    ],
)
def test_result_types(left, right, result):
    x, y = np.ones(2, left), np.ones(2, right) if isinstance(right, str) else right
    assert (x * y).dtype == (y * x).dtype == np.multiply(x, y).dtype == result


def test_large_integers_are_exact():
    large = 2**60 + 1
    x = np.ones(1, "int64")
    assert (x + large).item() == np.add(large, x).item() == large + 1
    assert (np.array(large, "int64") == large - 1).item() is False


def test_options_are_honoured_or_refused():
    x = np.ones(2)
    assert np.exp(x, where=True, casting="same_kind").shape == (2,)
    with pytest.raises(NotImplementedError, match="dtype"):
        np.exp(x, dtype="float64")
    with pytest.raises(TypeError, match="colour"):
        np.add(x, x, colour=1)
    with pytest.raises(mx.MXNetError, match="float32"):
        x.astype("int32").__itruediv__(2)


@pytest.mark.parametrize("ctx", [mx.cpu(), mx.gpu()], ids=str)
@pytest.mark.parametrize("axis", [None, 0, 1, 2])
def test_running_sums_of_float16_round_as_in_numpy(axis, ctx):
    terms = onp.random.RandomState(0).uniform(-1, 3, (3, 900, 4)).astype("float16")
    x = np.array(terms, ctx=ctx)
    x.attach_grad()
    with mx.autograd.record():
        sums = x.cumsum(axis)
    sums.backward()
    onp.testing.assert_array_equal(sums.asnumpy(), terms.cumsum(axis))
    counts = onp.flip(onp.ones(terms.shape).cumsum(axis), axis).reshape(terms.shape)
    onp.testing.assert_array_equal(x.grad.asnumpy(), counts.astype("float16"))
    exact = terms.cumsum(axis, "float64")
    onp.testing.assert_allclose(x.cumsum(axis, "float32").asnumpy(), exact, 1e-6)
    assert x[:, :0].cumsum(axis).size == 0


def test_the_result_for_a_number_goes_to_out():
    out = mx.np.zeros(())
    assert mx.np.around(1.26, 1, out=out) is out and out.item() == pytest.approx(1.3)
    assert mx.np.flip(3, out=out) is out and out.item() == 3


def test_a_list_is_not_changed_in_place():
    assert mx.np.nan_to_num([1, float("nan")], copy=False).tolist() == [1, 0]


@pytest.mark.parametrize("dtype", ["bool", "int8", "float16"])
def test_empty_like_keeps_the_type_in_another_shape(dtype):
    blank = mx.np.empty_like(mx.np.ones(2, dtype), shape=(3, 1))
    assert (blank.shape, blank.dtype) == ((3, 1), dtype)
