"""Symbols: building, naming, inference and JSON."""

import copy
import json
import pickle

import numpy as np
import pytest

import mxnet as mx
from helpers import REFUSED, assert_equal, run_alone
from mxnet import nd, sym


def network():
    hidden = sym.FullyConnected(sym.var("data"), num_hidden=4, name="fc")
    return sym.Activation(sym.BatchNorm(hidden, name="bn"), act_type="relu", name="act")


def test_missing_inputs_become_named_variables():
    net = network()
    assert net.name == "act"
    assert net.list_arguments() == ["data", "fc_weight", "fc_bias", "bn_gamma", "bn_beta"]
    assert net.list_auxiliary_states() == ["bn_moving_mean", "bn_moving_var"]
    assert net.list_inputs() == net.list_arguments() + net.list_auxiliary_states()
    assert net.list_outputs() == ["act_output"]
    assert repr(net) == "<Symbol act>"


def test_inputs_by_keyword_and_optional_inputs():
    net = sym.FullyConnected(weight=sym.var("w"), data=sym.var("x"), num_hidden=2, no_bias=True)
    assert net.list_arguments() == ["x", "w"]


def test_generated_names():
    x = sym.var("x")
    with mx.name.NameManager():
        made = [sym.relu(x), sym.relu(x), sym.Flatten(x), x + x, x + 1, 2 * x, x - x, x / x]
        with mx.name.Prefix("net_"):
            made += [sym.relu(x), sym.relu(x, name="own")]
    wanted = "relu0 relu1 flatten0 _plus0 _plusscalar0 _mulscalar0 _minus0 _div0 net_relu0 net_own"
    assert [each.name for each in made] == wanted.split()


def test_attributes_and_their_scope():
    with mx.AttrScope(ctx_group="a"), mx.AttrScope(__note__="n"):
        x = sym.var("x", shape=(2, 3), dtype="float64", lr_mult=0.5, attr={"__note__": "own"})
        y = sym.FullyConnected(x, num_hidden=4, name="fc")
    assert (x.attr("__shape__"), x.attr("__dtype__"), x.attr("__lr_mult__")) == (
        "(2, 3)",
        "1",
        "0.5",
    )
    assert (x.attr("__note__"), y.attr("__note__"), y.attr("absent")) == ("own", "n", None)
    assert y.list_attr()["num_hidden"] == "4"
    assert y.attr_dict()["fc_weight"]["__ctx_group__"] == "a"
    assert sym.var("z").list_attr() == {}


def test_groups_and_internals():
    net = network()
    internals = net.get_internals()
    assert [name for name in internals.list_outputs() if name.endswith("_output")] == [
        "fc_output",
        "bn_output",
        "act_output",
    ]
    group = sym.Group([internals["fc_output"], net])
    assert len(group) == 2 and group.name is None
    assert [each.name for each in group] == ["fc", "act"]
    assert group[1].name == "act"
    assert group[0].get_children().list_outputs() == ["data", "fc_weight", "fc_bias"]
    with pytest.raises(ValueError, match="absent"):
        internals["absent"]
    with pytest.raises(IndexError):
        group[2]


def test_composition_leaves_the_original():
    net = network()
    longer = net(data=sym.tanh(sym.var("pixels")))
    assert longer.list_arguments()[0] == "pixels"
    assert net.list_arguments()[0] == "data"
    with pytest.raises(mx.MXNetError, match="absent"):
        net(absent=sym.var("x"))


def test_arithmetic():
    a, b = sym.var("a"), sym.var("b")
    formula = (2 - a) * b / 4 + a**2 - 6 / b + (-a) % 5 + (a > 1) + (a == b)
    (result,) = formula.eval(a=nd.array([1, 2]), b=nd.array([2, 2]))
    assert_equal(result, [2.5, 6])
    with pytest.raises(Exception, match="bool"):
        bool(a)


def test_bad_construction_is_refused():
    x = sym.var("x")
    with pytest.raises(mx.MXNetError, match="num_hidden"):
        sym.FullyConnected(x)
    with pytest.raises(mx.MXNetError, match="colour"):
        sym.FullyConnected(x, num_hidden=1, colour=2)
    for operand in (nd.ones(1), sym.Group([x, x])):
        with pytest.raises(REFUSED):
            sym.relu(operand)


def test_zero_groups_are_refused():
    with pytest.raises(mx.MXNetError, match="num_group"):
        sym.Convolution(sym.var("x"), kernel=(1, 1), num_filter=1, num_group=0)


def test_infer_shape():
    wanted = [(5, 3), (4, 3), (4,), (4,), (4,)], [(5, 4)], [(4,), (4,)]
    assert network().infer_shape(data=(5, 3)) == wanted


def test_infer_shape_by_position():
    assert network().infer_shape((5, 3)) == network().infer_shape(data=(5, 3))


def test_shapes_flow_backwards_and_merge():
    a, b = sym.var("a", shape=(2, 0)), sym.var("b", shape=(0, 3))
    net = sym.relu(sym.var("c")) + (a + b)
    assert net.infer_shape() == ([(2, 3)] * 3, [(2, 3)], [])


@pytest.mark.filterwarnings("ignore")
def test_shapes_that_stay_unknown():
    net = sym.Group([network(), sym.relu(sym.var("other"))])
    assert net.infer_shape(data=(5, 3)) == (None, None, None)
    assert net.infer_shape_partial(data=(5, 3))[1] == [(5, 4), ()]


def test_unknown_batch_size_gives_no_wrong_size():
    net = sym.reshape(sym.flatten(sym.var("x")), shape=(0, 2, 4, 3))
    assert net.infer_shape_partial(x=(0, 6, 4))[1][0] in [(), (0, 2, 4, 3)]
    assert net.infer_shape(x=(5, 6, 4))[1] == [(5, 2, 4, 3)]


def test_shape_errors_name_the_node():
    with pytest.raises(mx.MXNetError, match=r"(?s)fc.*4, ?7"):
        network().infer_shape(data=(5, 3), fc_weight=(4, 7))
    with pytest.raises(mx.MXNetError, match="absent"):
        network().infer_shape(absent=(1,))


def test_infer_type():
    arguments, outputs, states = network().infer_type(data="float16")
    assert arguments == [np.float16] * 3 + [np.float32] * 2
    assert (outputs, states) == ([np.float16], [np.float32] * 2)
    assert (sym.var("a") + sym.var("b")).infer_type(b=np.int32)[0] == [np.int32] * 2
    with pytest.raises(mx.MXNetError):
        (sym.var("a") + sym.var("b")).infer_type(a="int32", b="float32")


def test_json_layout():
    graph = json.loads(network().tojson())
    fc, bn = (node for node in graph["nodes"] if node["name"] in ("fc", "bn"))
    inputs = [[0, 0, 0], [1, 0, 0], [2, 0, 0]]
    assert fc == {
        "op": "FullyConnected",
        "name": "fc",
        "attrs": {"num_hidden": "4"},
        "inputs": inputs,
    }
    assert bn["inputs"][3:] == [[6, 0, 1], [7, 0, 1]]
    assert graph["arg_nodes"] == [0, 1, 2, 4, 5, 6, 7]
    assert graph["node_row_ptr"] == [0, 1, 2, 3, 4, 5, 6, 7, 8, 11, 12]
    assert graph["heads"] == [[9, 0, 0]]
    assert graph["attrs"]["mxnet_version"] == ["int", 10901]


def test_round_trips(tmp_path):
    net, path = network(), str(tmp_path / "net.json")
    net.save(path)
    copies = [sym.load(path), pickle.loads(pickle.dumps(net)), copy.deepcopy(net)]
    assert [each.tojson() for each in copies] == [net.tojson()] * 3


def test_json_uses_only_the_escapes_that_mxnet_reads():
    name = 'caf\u00e9/"a"\\\t\n'
    text = sym.var(name).tojson()
    assert "\\u" not in text and "\\/" not in text
    assert sym.load_json(text).name == json.loads(text)["nodes"][0]["name"] == name


def test_numpy_numbers_are_written_plainly():
    net = sym.reshape(sym.var("x"), shape=(np.int64(3), np.int32(-1))) * np.float32(0.5)
    assert "np." not in net.tojson()
    assert net.infer_shape(x=(6,))[1] == [(3, 2)]


def one_node(op, version=10901, inputs=1, **fields):
    """A graph as a dict: `op`, named "n", on variables x0, x1 and so on."""
    nodes = [{"op": "null", "name": f"x{n}", "inputs": []} for n in range(inputs)]
    nodes.append({"op": op, "name": "n", "inputs": [[n, 0] for n in range(inputs)], **fields})
    graph = {"nodes": nodes, "arg_nodes": list(range(inputs)), "heads": [[inputs, 0]]}
    return {**graph, "attrs": {"mxnet_version": ["int", version]}} if version else graph


def loaded(graph):
    return sym.load_json(json.dumps(graph))


@pytest.mark.parametrize(("key", "version"), [("param", None), ("attr", 1100), ("attrs", 20000)])
@pytest.mark.parametrize("kernel", ["(2, 2)", "(2,2)", "[2, 2]", "(2L, 2L)"])
def test_attribute_spellings_of_every_release(key, version, kernel):
    settings = {"kernel": kernel, "global_pool": "false", "pool_type": "max"}
    net = loaded(one_node("Pooling", version, **{key: settings}))
    assert net.infer_shape(x0=(1, 1, 4, 4))[1] == [(1, 1, 3, 3)]
    assert json.loads(net.tojson())["nodes"][1]["attrs"] == settings


@pytest.mark.parametrize(
    ("op", "inputs", "settings", "wanted"),
    [
        ("_Plus", 2, {}, [[2, 2]]),
        ("_PlusScalar", 1, {"scalar": "1e+01"}, [[11, 11]]),
        ("ElementWiseSum", 3, {"num_args": "3"}, [[3, 3]]),
    ],
)
def test_old_operator_names(op, inputs, settings, wanted):
    net = loaded(one_node(op, None, inputs, param=settings, backward_source_id=-1))
    assert_equal(net.eval(**dict.fromkeys(net.list_arguments(), nd.ones((1, 2))))[0], wanted)


def test_capitalized_softmax_is_the_loss():
    net = loaded(one_node("Softmax", None, 2))
    assert json.loads(net.tojson())["nodes"][2]["op"] == "SoftmaxOutput"


def test_old_batchnorm_gains_its_states():
    net = loaded(one_node("BatchNorm", None, 3, param={"eps": "0.001"}))
    assert net.list_auxiliary_states() == ["n_moving_mean", "n_moving_var"]
    attributes = net.attr_dict()
    assert json.loads(attributes["n_moving_mean"]["__init__"])[0] == "zero"
    assert json.loads(attributes["n_moving_var"]["__init__"])[0] == "one"


def test_old_annotations_gain_underscores_and_move_to_their_variables():
    settings = {"num_hidden": "2", "ctx_group": "g", "weight_lr_mult": "3"}
    attributes = loaded(one_node("FullyConnected", 1100, 3, attr=settings)).attr_dict()
    assert attributes["n"]["__ctx_group__"] == "g"
    assert attributes["x1"]["__lr_mult__"] == "3"
    assert "weight_lr_mult" not in attributes["n"]


@pytest.mark.parametrize(("version", "wanted"), [(904, [2]), (905, [1, 0])])
def test_argmax_axis_minus_one_once_meant_all_axes(version, wanted):
    net = loaded(one_node("argmax", version, attr={"axis": "-1"}))
    assert_equal(net.eval(x0=nd.array([[0, 1], [5, 2]]))[0], wanted)


def test_numpy_shape_mode_marks_unknown_sizes_with_minus_one():
    graph = one_node("relu")
    graph["nodes"][0]["attrs"] = {"__shape__": "(-1, 3)"}
    graph["attrs"]["is_np_shape"] = ["int", 1]
    assert loaded(graph).infer_shape(x0=(2, 3))[1] == [(2, 3)]


@pytest.mark.parametrize(
    ("name", "data", "output"),
    [
        ("upstream/save_000800.json", (2, 7), (2, 10)),
        ("symbols/resnet18_v1-symbol.json", (2, 3, 224, 224), (2, 1000)),
        ("symbols/resnet-152-symbol.json", (1, 3, 224, 224), (1, 11221)),
    ],
)
def test_published_graphs(shared_files, name, data, output):
    net = sym.load(str(shared_files / name))
    shapes = net.infer_shape(data=data)
    assert shapes[1] == [output]
    assert sym.load_json(net.tojson()).infer_shape(data=data) == shapes


DAMAGED_GRAPHS = {
    "unknown operator": one_node("NoSuchOperator"),
    "unknown setting": one_node("Activation", attrs={"act_type": "relu", "colour": "red"}),
    "bad setting": one_node("FullyConnected", inputs=3, attrs={"num_hidden": "many"}),
    "unknown node key": one_node("relu", colour="red"),
    "unknown graph key": {**one_node("relu"), "colour": "red"},
    "no heads": {key: value for key, value in one_node("relu").items() if key != "heads"},
    "too many inputs": one_node("relu", inputs=2),
    "too few inputs": one_node("elemwise_add"),
    "head past the nodes": {**one_node("relu"), "heads": [[9, 0]]},
    "negative head": {**one_node("relu"), "heads": [[-1, 0]]},
    "head past the outputs": {**one_node("relu"), "heads": [[1, 5]]},
    "cycle": {
        "nodes": [{"op": "relu", "name": "n", "inputs": [[0, 0]]}],
        "arg_nodes": [],
        "heads": [[0, 0]],
    },
    "not an object": [1, 2],
}


@pytest.mark.parametrize("fault", DAMAGED_GRAPHS)
def test_damaged_graphs_are_refused_by_name(fault, tmp_path):
    path = tmp_path / "damaged.json"
    path.write_text(json.dumps(DAMAGED_GRAPHS[fault]))
    with pytest.raises(mx.MXNetError, match=r"damaged\.json"):
        sym.load(str(path))


def test_every_truncation_is_refused():
    text = sym.relu(sym.var("x")).tojson().rstrip()
    for length in range(len(text)):
        with pytest.raises(mx.MXNetError):
            sym.load_json(text[:length])


def load_endless_nesting():
    for text in ("[" * 200_000, '{"nodes": [{"subgraphs": [' * 50_000):
        with pytest.raises(mx.MXNetError):
            sym.load_json(text)


def test_endless_nesting_is_refused():
    run_alone(load_endless_nesting)


def use_a_long_chain():
    net = x = sym.var("x")
    for _ in range(50_000):
        net = net + x
    net = sym.load_json(copy.deepcopy(net).tojson())
    assert net.infer_shape(x=(2,))[1] == [(2,)]
    run = net.bind(mx.cpu(), [nd.ones(2)], [nd.zeros(2)])
    assert_equal(run.forward(is_train=True)[0], [50_001] * 2)
    run.backward(nd.ones(2))
    assert_equal(run.grad_arrays[0], [50_001] * 2)


def test_a_deep_graph_needs_no_deep_stack():
    run_alone(use_a_long_chain)


def test_num_args_makes_the_variables_that_are_missing():
    joined = mx.sym.Concat(mx.sym.var("a"), name="c", num_args=2)
    assert joined.list_arguments() == ["a", "c_arg1"]
    assert mx.sym.add_n(name="s", num_args=2).list_arguments() == ["s_arg0", "s_arg1"]


def test_a_subgraph_is_inlined():
    inner = (mx.sym.var("a") - mx.sym.var("b")).tojson()
    x = mx.sym.var("x")
    outer = mx.sym._internal._CachedOp(x * 3, x, subgraph=inner)
    assert outer.eval(x=mx.nd.array([2]))[0].asscalar() == 4
    with pytest.raises(TypeError, match="takes"):
        mx.sym._internal._CachedOp(x, subgraph=inner)


@pytest.mark.parametrize("as_setting", [False, True])
def test_a_saved_subgraph_is_inlined(as_setting):
    a, b = mx.sym.var("a"), mx.sym.var("b")
    inner = mx.sym.Group([a + b, a - b]).tojson()
    body = {"attrs": {"subgraph": inner}} if as_setting else {"subgraphs": [json.loads(inner)]}

    def load(inputs, head):
        nodes = [{"op": "null", "name": name, "inputs": []} for name in "xy"]
        nodes.append({"op": "_CachedOp", "name": "part", "inputs": inputs, **body})
        return mx.sym.load_json(json.dumps({"nodes": nodes, "arg_nodes": [0, 1], "heads": [head]}))

    difference = load([[1, 0], [0, 0]], [2, 1])
    assert difference.eval(x=mx.nd.array([2]), y=mx.nd.array([7]))[0].asscalar() == 5
    with pytest.raises(mx.MXNetError, match="'part': it has 1 inputs, but needs 2"):
        load([[0, 0]], [2, 0])
    with pytest.raises(mx.MXNetError, match="no output number 2"):
        load([[0, 0], [1, 0]], [2, 2])


@pytest.mark.parametrize("setting", [{"act_type": "tanh"}, {"mood": "calm"}])
def test_a_node_saves_the_settings_that_it_computes_with(setting):
    node = sym.Activation(sym.var("x"), act_type="relu")
    with pytest.raises(mx.MXNetError, match="cannot change"):
        node._set_attr(**setting)
    node._set_attr(act_type="relu", mirror_stage="True", __mood__="calm", name="renamed")
    loaded = sym.load_json(node.tojson())
    assert (loaded.name, loaded.attr("__mood__")) == ("renamed", "calm")
    assert_equal(loaded.eval(x=nd.array([-1]))[0], [0])


def test_composition_does_not_rename_a_replacement():
    replacement = sym.relu(sym.var("x"), name="kept")
    with pytest.raises(ValueError, match="no node to take the name"):
        sym.var("v")(v=replacement, name="other")
    assert replacement.name == "kept"
