"""Parameters and the rules that give them their first values."""

import numpy as np
import pytest

import mxnet as mx
from helpers import assert_equal
from mxnet import gluon, nd
from mxnet.gluon import nn


def test_states_before_the_first_batch():
    layer = nn.Dense(2)
    with pytest.raises(RuntimeError, match="not been initialized"):
        layer.weight.data()
    layer.initialize()
    assert layer.weight.shape == (2, 0)
    with pytest.raises(gluon.parameter.DeferredInitializationError):
        layer.weight.data()
    layer.weight.set_data(nd.ones((2, 3)))
    assert_equal(layer(nd.ones((1, 3))), [[3, 3]])


def test_a_partial_shape_needs_permission():
    with pytest.raises(ValueError, match="shape"):
        gluon.Parameter("weight", shape=(2, 0)).initialize()


def test_copies_start_equal_and_can_move():
    weight, contexts = gluon.Parameter("weight", shape=(3,)), [mx.cpu(1), mx.cpu(2)]
    weight.initialize(ctx=contexts)
    assert [each.context for each in weight.list_grad()] == weight.list_ctx() == contexts
    values = weight.data(contexts[0])
    assert_equal(weight.data(contexts[1]), values)
    with pytest.raises(RuntimeError, match=r"cpu\(0\)"):
        weight.data(mx.cpu(0))
    weight.reset_ctx(mx.cpu(0))
    assert weight.data().context == mx.cpu(0)
    assert_equal(weight.data(), values)


def test_initializing_twice_needs_force():
    weight = gluon.Parameter("weight", shape=(1,))
    weight.initialize("ones")
    with pytest.warns(UserWarning, match="force_reinit"):
        weight.initialize("zeros")
    assert_equal(weight.data(), [1])
    weight.initialize("zeros", force_reinit=True)
    assert_equal(weight.data(), [0])


def test_grad_req_can_change():
    weight = gluon.Parameter("weight", shape=(1,), grad_req="null")
    weight.initialize()
    with pytest.raises(RuntimeError, match="null"):
        weight.grad()
    weight.grad_req = "add"
    for _ in range(2):
        with mx.autograd.record():
            y = weight.data() * 3
        y.backward()
    assert_equal(weight.grad(), [6])
    weight.zero_grad()
    assert_equal(weight.grad(), [0])


def test_a_dictionary_reuses_only_what_agrees():
    params = gluon.ParameterDict("p_")
    weight = params.get("weight", shape=(2, 0))
    assert params.get("weight", shape=(0, 3)) is weight is params["p_weight"]
    assert weight.shape == (2, 3)
    for conflict in ({"shape": (2, 4)}, {"dtype": "float64"}):
        with pytest.raises(AssertionError):
            params.get("weight", **conflict)


def test_constants_keep_their_value():
    params = gluon.ParameterDict()
    table = params.get_constant("table", nd.array([1, 2], dtype="int32"))
    params.initialize(mx.init.Zero())
    assert (table.grad_req, table.data().dtype) == ("null", np.int32)
    assert_equal(table.data(), [1, 2])


def test_a_dictionary_is_saved_without_its_prefix(tmp_path):
    first, second = (nn.Dense(2, in_units=1, prefix=prefix) for prefix in ("a_", "b_"))
    first.initialize()
    path = str(tmp_path / "dense.params")
    first.params.save(path, strip_prefix="a_")
    second.params.load(path, restore_prefix="b_")
    assert_equal(second.weight.data(), first.weight.data())


@pytest.mark.parametrize(
    ("init", "deviation"),
    [
        (mx.init.Uniform(0.3), 0.3 / 3**0.5),
        (mx.init.Normal(2), 2),
        (mx.init.Xavier(), (1 / 450) ** 0.5),
        (mx.init.Xavier("gaussian", "in", 2), (2 / 300) ** 0.5),
        (mx.init.Xavier(factor_type="out"), (1 / 600) ** 0.5),
        (mx.init.MSRAPrelu(slope=1), (1 / 450) ** 0.5),
    ],
)
def test_spread_of_random_initializers(init, deviation):
    mx.random.seed(0)
    weight = gluon.Parameter("weight", shape=(100, 50, 3, 2))
    weight.initialize(init.dumps())
    values = weight.data().asnumpy()
    # Five standard errors of 30,000 draws.
    assert values.std() == pytest.approx(deviation, rel=0.02)
    assert abs(values.mean()) < 0.03 * deviation


@pytest.mark.parametrize(
    ("name", "wanted"), [("a_weight", 7), ("a_bias", 0), ("a_gamma", 1), ("a_moving_var", 1)]
)
def test_a_name_chooses_the_rule(name, wanted):
    target = nd.full(1, -1)
    mx.init.Constant(7)(name, target)
    assert_equal(target, [wanted])


def test_a_name_without_a_rule_is_refused():
    with pytest.raises(ValueError, match="mystery"):
        mx.init.One()(mx.init.InitDesc("mystery"), nd.zeros(1))


def test_registered_subclasses_are_found_by_name():
    class Shape:
        def __init__(self, size=1):
            self.size = size

    @mx.registry.get_alias_func(Shape, "shape")("box")
    class Square(Shape):
        pass

    create = mx.registry.get_create_func(Shape, "shape")
    made = [create("Box", 2), create('["box", {"size": 2}]'), create({"shape": "box", "size": 2})]
    assert [(type(each), each.size) for each in made] == [(Square, 2)] * 3
    with pytest.raises(AssertionError, match="circle"):
        create("circle")


@pytest.mark.parametrize("dtype, scale", [("float32", 1), ("float16", 60000)])
def test_equal_copies_are_saved_as_they_are(dtype, scale, tmp_path):
    params = gluon.ParameterDict()
    weight = params.get("weight", shape=(200,), dtype=dtype)
    params.initialize(mx.init.Uniform(scale), [mx.cpu(i) for i in range(3)])
    params.save(tmp_path / "file.params")
    assert_equal(nd.load(tmp_path / "file.params")["weight"], weight.data(mx.cpu(0)))
