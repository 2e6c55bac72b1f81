"""ONNX import: training, dynamic sizes, old opsets and errors. The node tests are apart."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper, parser

import mxnet as mx
from helpers import sample
from mxnet import autograd, gluon, nd

from .runtimes import assert_all_close, export, imported, in_sennit, random_params, session_of
from .test_export import classifier


def model_of(text, opset=17, functions="", **weights):
    header = f'<ir_version: 9, opset_import: ["" : {opset}, "own" : 1]>'
    model = parser.parse_model(f"{header} main {text} {functions}")
    model.graph.initializer.extend(numpy_helper.from_array(x, name) for name, x in weights.items())
    return model


def check(model, *feeds):
    session, again = session_of(model), imported(model)
    for feed in feeds:
        assert_all_close(in_sennit(*again, feed), session.run(None, feed))
    return again[0]


@pytest.fixture
def static_file(tmp_path):
    graph = classifier().get_internals()["fc_output"]
    model = export(graph, random_params(graph, data=(1, 3, 12, 12)), {"data": sample(1, 3, 12, 12)})
    onnx.save(model, tmp_path / "model.onnx")
    return str(tmp_path / "model.onnx")


def test_a_graph_without_its_model():
    text = "(float[2] x) => (float[2] y) { y = Mul(x, w) }"
    graph = model_of(text, w=np.float32([2, 3])).graph
    importer, x = mx.contrib.onnx.onnx2mx.import_onnx.GraphProto(), nd.array([5, 7])
    symbol, weights, _ = importer.from_onnx(graph, 13)
    for y in (symbol.eval(x=x, **weights)[0], importer.graph_to_gluon(graph, mx.cpu(), 13)(x)):
        assert y.asnumpy().tolist() == [10, 21]
    assert importer.get_graph_metadata(graph)["input_tensor_data"] == [("x", (2,))]


def test_a_long_running_sum_of_float16_is_rounded_once():
    model = model_of("(float16[3000] x) => (float16[3000] y) { y = CumSum(x, k) }", k=np.int64(0))
    assert in_sennit(*imported(model), {"x": np.ones(3000, "float16")})[0][-1] == 3000


def test_a_block_is_fine_tuned_with_another_batch_and_saved(static_file, tmp_path):
    net = mx.contrib.onnx.import_to_gluon(static_file, mx.cpu())
    x, labels = nd.array(sample(6, 3, 12, 12)), nd.arange(6) % 2
    before = {name: each.data().asnumpy() for name, each in net.collect_params().items()}
    trainer, losses = gluon.Trainer(net.collect_params(), "adam", {"learning_rate": 0.05}), []
    for _ in range(20):
        with autograd.record():
            loss = gluon.loss.SoftmaxCrossEntropyLoss()(net(x), labels).mean()
        loss.backward()
        trainer.step(1)
        losses.append(loss.asscalar())
    assert losses[-1] < losses[0] / 2
    for name in ("c0_weight", "fc_bias", "bn_beta", "bn_moving_mean"):
        assert (net.collect_params()[name].data().asnumpy() != before[name]).any()
    net.export(tmp_path / "tuned")
    files = tmp_path / "tuned-symbol.json", "data", tmp_path / "tuned-0000.params"
    assert_all_close([gluon.SymbolBlock.imports(*files)(x).asnumpy()], [net(x).asnumpy()])


def test_a_symbol_serves_a_module(static_file):
    graph, arguments, states = mx.contrib.onnx.import_model(static_file)
    assert graph.list_outputs() == ["fc_output"]
    assert sorted(states) == ["bn_moving_mean", "bn_moving_var"]
    assert mx.contrib.onnx.get_model_metadata(static_file) == {
        "input_tensor_data": [("data", (1, 3, 12, 12))],
        "output_tensor_data": [("fc", (1, 5))],
    }
    module = mx.mod.Module(graph, label_names=None)
    module.bind([("data", (1, 3, 12, 12))], for_training=False)
    module.set_params(arguments, states)
    feed = {"data": sample(1, 3, 12, 12)}
    wanted = session_of(onnx.load(static_file)).run(None, feed)
    assert_all_close([module.predict(nd.array(feed["data"])).asnumpy()], wanted)


def test_other_sizes_than_the_fixed_ones_are_refused(tmp_path):
    text = """(float[1, 2] x) => (float[1, 2] y) {
        shape = Shape(x)
        width = Gather(shape, one)
        count = Cast <to = 1> (width)
        y = Div(x, count) }"""
    model = model_of(text, one=np.int64(1))
    graph, net = imported(model)[0], mx.onnx.import_to_gluon(model, mx.cpu())
    assert graph.infer_shape_partial()[1] == [(0, 2)]
    graph.save(tmp_path / "saved.json")
    saved = gluon.SymbolBlock.imports(tmp_path / "saved.json", "x")
    for run in (net, saved, lambda x: graph.eval(x=x)[0]):
        assert run(nd.ones((3, 2))).asnumpy().tolist() == [[0.5, 0.5]] * 3
        for shape in ((1, 4), (1, 2, 2)):
            with pytest.raises(mx.MXNetError) as raised:
                run(nd.ones(shape)).asnumpy()
            assert f"needs the shape (any, 2) for x, not {shape}" in str(raised.value)
    again = export(graph, {}, {"x": sample(3, 2)})
    assert session_of(again).run(None, {"x": np.ones((3, 2), "float32")})[0].max() == 0.5


def test_images_have_any_size_unless_a_node_depends_on_it():
    def network(sizes, padding):
        text = f"""(float[1, 2, {sizes}] x) => (float[1, 3] y) {{
            features = Conv <strides = [2, 2], auto_pad = "{padding}"> (x, w)
            means = GlobalAveragePool(features)
            y = Flatten(means) }}"""
        return model_of(text, w=sample(3, 2, 3, 3))

    feed = {"x": sample(1, 2, 9, 11)}
    wanted = session_of(network("H, W", "VALID")).run(None, feed)
    assert_all_close(in_sennit(*imported(network("8, 8", "VALID")), feed), wanted)
    with pytest.raises(mx.MXNetError, match=r"\(any, 2, 8, 8\) for x, not \(1, 2, 9, 11\)"):
        in_sennit(*imported(network("8, 8", "SAME_UPPER")), feed)


def test_constants_are_not_trained():
    text = """(float[N, 3] x) => (float[N, 3] y) {
        mask = Constant <value = float[3] {1, 0, 1}> ()
        masked = Mul(x, mask)
        y = MatMul(masked, w) }"""
    net = mx.onnx.import_to_gluon(model_of(text, w=sample(3, 3)), mx.cpu())
    assert [name for name, p in net.collect_params().items() if p.grad_req != "null"] == ["w"]


def test_arithmetic_on_dynamic_sizes():
    text = """(float[B, T, 4] x) => (float[B, U] y, float[V] z, float[B, T, T] w) {
        zero = Constant <value = int64 {0}> ()
        one = Constant <value = int64 {1}> ()
        first = Constant <value = int64[1] {0}> ()
        second = Constant <value = int64[1] {1}> ()
        two = Constant <value = int64[1] {2}> ()
        rest = Constant <value = int64[1] {-1}> ()
        shape = Shape(x)
        batch = Gather(shape, first)
        steps = Gather(shape, second)
        half = Div(steps, two)
        back = Neg(half)
        end = Slice(x, back, steps, second)
        flat = Concat <axis = 0> (batch, rest)
        y = Reshape(end, flat)
        count = Gather(shape, one)
        positions = Range(zero, count, one)
        floats = Cast <to = 1> (positions)
        length = Cast <to = 1> (count)
        shares = Div(floats, length)
        z = Tile(shares, batch)
        square = Concat <axis = 0> (batch, steps, rest)
        is_open = Equal(square, rest)
        wanted = Where(is_open, second, square)
        w = Expand(floats, wanted) }"""
    graph = check(model_of(text), *({"x": sample(*shape, 4)} for shape in ((2, 5), (1, 8), (3, 2))))
    assert graph.infer_shape(x=(2, 7, 4))[1] == [(2, 12), (14,), (2, 7, 7)]


def test_paddings_that_depend_on_dynamic_sizes():
    text = """(float[N, 2, H, W] x) => (float[N, 2, H, W] y, float[N, 2, P, Q] z) {
        small = Conv <strides = [2, 2], auto_pad = "SAME_UPPER"> (x, w)
        z = MaxPool <kernel_shape = [3, 3], strides = [2, 2], auto_pad = "SAME_LOWER"> (small)
        wanted = Shape(x)
        own = Shape(small)
        lacking = Sub(wanted, own)
        none = Constant <value = int64[4] {0, 0, 0, 0}> ()
        pads = Concat <axis = 0> (lacking, none)
        y = Pad(small, pads) }"""
    feeds = ({"x": sample(2, 2, *size)} for size in ((8, 5), (7, 12), (1, 1)))
    check(model_of(text, w=sample(2, 2, 3, 3)), *feeds)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize(
    "grid", ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"]
)
def test_resizing_of_dynamic_sizes(mode, grid):
    settings = f'<mode = "{mode}", coordinate_transformation_mode = "{grid}">'
    text = f"""(float[N, 2, H, W] x, float[N, 2, P, Q] like) => (float[N, 2, A, B] y, float[] z) {{
        scales = Constant <value = float[4] {{1, 1, 0.5, 1.75}}> ()
        y = Resize {settings} (x, , scales)
        sizes = Shape(like)
        z = Resize {settings} (x, , , sizes) }}"""
    sizes = ((7, 5), (4, 8)), ((3, 6), (8, 1))
    check(model_of(text), *({"x": sample(2, 2, *a), "like": sample(2, 2, *b)} for a, b in sizes))


@pytest.mark.parametrize("size", ["4", "N"])
def test_slices_with_the_most_distant_bounds(size):
    text = f"""(float[2, {size}] x) => (float[] y, float[] z) {{
        y = Slice(x, least, greatest, one)
        z = Slice(x, greatest, least, one, back) }}"""
    numbers = {"least": -(2**63), "greatest": 2**63 - 2, "one": 1, "back": -1}
    check(model_of(text, **{k: np.int64([n]) for k, n in numbers.items()}), {"x": sample(2, 4)})


def test_a_scatter_adds_in_linear_memory():
    text = """(float[N, 8] x, int64[E, 1] places, float[E, 8] rows) => (float[N, 8] y) {
        y = ScatterND <reduction = "add"> (x, places, rows) }"""
    places = np.random.RandomState(0).randint(100_000, size=(100_000, 1))
    check(model_of(text), {"x": sample(100_000, 8), "places": places, "rows": sample(100_000, 8)})


def test_choices_follow_their_logarithms():
    text = """(float[N, 3] x) => (int64[N, 50] y) {
        y = Multinomial <sample_size = 50, dtype = 7> (x) }"""
    logarithms = np.float32([[-99, 5, -99], [3, -99, 3]])
    (drawn,) = in_sennit(*imported(model_of(text)), {"x": logarithms})
    assert drawn.dtype == np.int64 and list(map(set, drawn)) == [{1}, {0, 2}]


def test_draws_of_a_stated_shape():
    text = """() => (float[9999] u, double[9999] n) {
        u = RandomUniform <shape = [9999], low = 2.0, high = 5.0> ()
        n = RandomNormal <shape = [9999], mean = -1.0, scale = 3.0, dtype = 11> () }"""
    uniform, normal = (each.asnumpy() for each in imported(model_of(text))[0].eval())
    assert 2 <= uniform.min() < 2.1 < 4.9 < uniform.max() <= 5 and normal.dtype == np.float64
    np.testing.assert_allclose([normal.mean(), normal.std()], [-1, 3], atol=0.2)


def test_old_opsets():
    text = """(float[2, 3, 4, 4] x) => (float[2, 3, 8, 6] y) {
        big = Upsample <scales = [1.0, 1.0, 2.0, 2.0]> (x)
        cut = Slice <starts = [1], ends = [-2], axes = [3]> (big)
        padded = Pad <pads = [0, 0, 0, 1, 0, 0, 0, 0], value = 0.5> (cut)
        clipped = Clip <min = -0.5> (padded)
        y = Softmax <axis = 2> (clipped) }"""
    check(model_of(text, opset=8), {"x": sample(2, 3, 4, 4)})


@pytest.mark.parametrize("counts_padding", [0, 1])
def test_an_average_never_counts_what_lies_beyond_the_padding(counts_padding):
    text = f"""(float[1, 1, 6] x) => (float[1, 1, 4] y) {{
        y = AveragePool <kernel_shape = [3], strides = [2], pads = [1, 1], ceil_mode = 1,
                         count_include_pad = {counts_padding}> (x) }}"""
    check(model_of(text, opset=19), {"x": sample(1, 1, 6)})


def test_a_models_own_functions_and_loops():
    text = """(float[T, 3] x) => (float[3] total, float[T, 3] rows) {
        zero = Constant <value = int64 {0}> ()
        yes = Constant <value = bool {1}> ()
        shape = Shape(x)
        steps = Gather(shape, zero)
        start = Gather(x, zero)
        total, rows = Loop(steps, yes, start) <body = step (int64 i, bool go, float[3] s)
            => (bool on, float[3] next, float[3] shown) {
            on = Identity(go)
            row = Gather(x, i)
            next = own.Leak <slope = 0.25> (s, row)
            shown = Neg(next) }> }"""
    functions = """<domain: "own", opset_import: ["" : 17]> Leak <slope> (a, b) => (c) {
        sum = Add(a, b)
        c = LeakyRelu <alpha: float = @slope> (sum) }"""
    check(model_of(text, functions=functions), {"x": sample(4, 3)}, {"x": sample(6, 3)})


def test_a_functions_attributes_reach_into_its_branches():
    text = "(float[2] x, bool leaks) => (float[2] y) { y = own.Leak <slope = 0.25> (x, leaks) }"
    function = """<domain: "own", opset_import: ["" : 17]> Leak <slope> (a, wanted) => (c) {
        c = If(wanted) <
            then_branch = yes () => (float[2] b) { b = LeakyRelu <alpha: float = @slope> (a) },
            else_branch = no () => (float[2] b) { b = Relu(a) }> }"""
    feed = {"x": np.float32([-4, 4]), "leaks": np.array([True])}
    assert in_sennit(*imported(model_of(text, functions=function)), feed)[0].tolist() == [-1, 4]


def test_overloads_of_a_function_are_told_apart():
    header = '<domain: "own", opset_import: ["" : 17, "own" : 1], overload: "{}"> F (a) => (b)'
    functions = header.format("twice") + "{ b = Add(a, a) }"
    functions += header.format("negated") + "{ t = own.F:twice(a) b = Neg(t) }"
    text = "(float[1] x) => (float[1] y, float[1] z) { y = own.F:twice(x) z = own.F:negated(x) }"
    results = in_sennit(*imported(model_of(text, functions=functions)), {"x": np.float32([3])})
    assert [each.item() for each in results] == [6, -6]


@pytest.mark.parametrize(
    ("kind", "gates", "settings"),
    [("LSTM", 4, ""), ("LSTM", 4, ", clip = 0.5"), ("GRU", 3, ""), ("RNN", 1, "")],
)
def test_recurrent_layers_in_both_directions(kind, gates, settings):
    text = f"""(float[T, B, 2] x, int32[B] lengths) => (float[T, 2, B, 3] y, float[2, B, 3] h) {{
        y, h = {kind} <hidden_size = 3, direction = "bidirectional" {settings}>
            (x, w, r, b, lengths)
    }}"""
    weights = {
        "w": sample(2, 3 * gates, 2),
        "r": sample(2, 3 * gates, 3),
        "b": sample(2, 6 * gates),
    }
    check(model_of(text, **weights), {"x": sample(4, 3, 2), "lengths": np.int32([4, 1, 2])})


def test_an_index_out_of_range_fails():
    model = model_of("(int64[N] i) => (float[N] y) { y = Gather(table, i) }", table=sample(3))
    check(model, {"i": np.int64([-3, 2])})
    for index in (3, -4):
        with pytest.raises(IndexError):
            in_sennit(*imported(model), {"i": np.int64([index])})


def test_all_unsupported_nodes_are_named_at_once():
    text = """(float[2, 2] x, int64[2] shape) => (float[2, 2] y) {
        a = Reshape(x, shape)
        b = own.Magic(a)
        c = Relu <sharpness = 2> (b)
        d = Relu(c)
        y = Unique(d) }"""
    with pytest.raises(mx.onnx.UnsupportedError) as raised:
        mx.onnx.import_model(model_of(text))
    heading, *lines = str(raised.value).splitlines()
    assert "4 of the nodes" in heading
    wanted = ["Reshape 'a': the values of 'shape'", "own.Magic 'b'", "sharpness", "Unique 'y'"]
    assert all(words in line for words, line in zip(wanted, lines, strict=True))


@pytest.mark.parametrize("kept", [0, 0.3, 0.9])
def test_a_damaged_file_is_refused(static_file, kept):
    with open(static_file, "r+b") as file:
        file.truncate(int(len(file.read()) * kept))
    with pytest.raises(mx.MXNetError, match=r"model\.onnx is not"):
        mx.onnx.import_model(static_file)


def test_unknown_operators_are_named_within_bodies_and_functions():
    text = """(float[2] x) => (float[2] y) {
        c = First(x)
        y = If(c) <then_branch = t() => (float[2] a) { a = Second(x) },
                   else_branch = e() => (float[2] b) { b = own.F(x) }> }"""
    function = '<domain: "own", opset_import: ["" : 17]> F(p) => (r) { q = Third(p) r = Last(q) }'
    with pytest.raises(mx.onnx.UnsupportedError, match=r"(?s)4 of.*First.*Second.*Third.*Last"):
        mx.onnx.import_model(model_of(text, functions=function))


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ("Gelu(x)", "opset 17 has no such operator"),
        ('Add(x, "")', "input B is left out"),
        ("own.F(x)", "F calls itself"),
    ],
)
def test_malformed_nodes_are_named(node, message):
    function = '<domain: "own", opset_import: ["own" : 1]> F(p) => (q) { q = own.F(p) }'
    with pytest.raises(mx.MXNetError, match=message):
        mx.onnx.import_model(
            model_of(f"(float[2] x) => (float[2] y) {{ y = {node} }}", functions=function)
        )


def test_damaged_weights_and_names_are_refused(tmp_path):
    model = model_of("(float[2] x) => (float[2] y) { y = Mul(x, scale) }", scale=sample(2))
    garbled = onnx.load_from_string(model.SerializeToString().replace(b"Mul", b"M\xffl"))
    with pytest.raises(mx.MXNetError, match="not UTF-8"):
        mx.onnx.import_model(garbled)
    model.graph.initializer[0].dims[0] = 3
    with pytest.raises(mx.MXNetError, match="'scale' is damaged"):
        mx.onnx.import_model(model)
    onnx.save(
        model, tmp_path / "m.onnx", save_as_external_data=True, location="w", size_threshold=0
    )
    (tmp_path / "w").write_bytes(b"cut")
    with pytest.raises(mx.MXNetError, match="scale"):
        mx.onnx.import_model(tmp_path / "m.onnx")


def test_metadata_has_0_for_a_negative_size():
    model = model_of("(float[-1, 3] x) => (float[N, 3] y) { y = Relu(x) }")
    assert mx.onnx.get_model_metadata(model)["input_tensor_data"] == [("x", (0, 3))]
