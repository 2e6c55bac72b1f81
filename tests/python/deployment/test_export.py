"""ONNX export: the form of the graphs, dynamic sizes, control flow and the arguments."""

import sys

import numpy as np
import onnx
import pytest

import mxnet as mx
from helpers import assert_close, sample
from mxnet import sym

from .runtimes import (
    check,
    export,
    imported,
    in_sennit,
    onnxruntime,
    operators_in,
    random_params,
    session_of,
)

DATA = sym.var("data")
BATCH = [("batch", 3, 12, 12)]


def check_images(graph, shapes=((2, 3, 12, 12), (1, 3, 12, 12)), dynamic=BATCH, **options):
    feeds = [{"data": sample(*shape)} for shape in shapes]
    return check(graph, random_params(graph, data=shapes[0]), feeds, dynamic, **options)


def convolution(x, name, **settings):
    return sym.Convolution(x, **{"kernel": (3, 3), "num_filter": 4, **settings}, name=name)


def classifier():
    x = sym.Activation(sym.BatchNorm(convolution(DATA, "c0"), name="bn"), act_type="relu")
    x = sym.Pooling(x, kernel=(3, 3), stride=(2, 2), pooling_convention="full")
    x = convolution(convolution(x, "gray", num_filter=1, pad=(1, 1)), "c1") * 1
    x = convolution(sym.Pooling(x, pool_type="avg", global_pool=True), "c2", kernel=(1, 1))
    return sym.SoftmaxOutput(sym.FullyConnected(x, num_hidden=5, name="fc"), name="softmax")


@pytest.mark.parametrize("dynamic", [BATCH, [("batch", 3, None, None)], True])
def test_a_classifier_is_written_as_by_hand(dynamic):
    shapes = [(2, 3, 12, 12), (1, 3, 12, 12) if dynamic is BATCH else (3, 3, 17, 14)]
    model = check_images(classifier(), shapes, dynamic, round_trip=dynamic is BATCH)
    assert " ".join(operators_in(model)) == (
        "Conv BatchNormalization Relu MaxPool Conv Conv Mul GlobalAveragePool Conv Reshape Gemm "
        "Softmax"
    )
    assert [each.name for each in (*model.graph.input, *model.graph.output)] == ["data", "softmax"]
    assert {"c0_weight", "c0_bias", "bn_moving_var"} <= {x.name for x in model.graph.initializer}


def test_an_imported_model_keeps_the_sizes_that_it_needs():
    feeds = [{"data": sample(2, 4)}, {"data": sample(3, 4)}]
    graph, params = imported(export(sym.reverse(DATA, axis=1), {}, feeds[0]))
    with pytest.raises(mx.onnx.UnsupportedError, match=r"axis 1 cannot be dynamic.* at 4"):
        export(graph, params, feeds[0], [(2, "width")])
    check(graph, params, feeds, [("batch", 4)])


def test_the_batch_of_a_static_file_can_be_changed_afterwards():
    graph, feed = classifier(), {"data": sample(3, 3, 12, 12)}
    params = random_params(graph, data=(1, 3, 12, 12))
    model = export(graph, params, {"data": sample(1, 3, 12, 12)})
    for each in (*model.graph.input, *model.graph.output):
        each.type.tensor_type.shape.dim[0].dim_param = "batch"
    (wanted,) = in_sennit(graph, params, feed)
    np.testing.assert_allclose(session_of(model).run(None, feed)[0], wanted, rtol=1e-4)


@pytest.mark.parametrize(
    ("layer", "written"),
    [
        (lambda x: sym.GroupNorm(x, num_groups=3), "Reshape InstanceNormalization Reshape"),
        (lambda x: sym.LayerNorm(x), "LayerNormalization"),
        (lambda x: sym.LeakyReLU(x, act_type="prelu"), "PRelu"),
        (lambda x: sym.LeakyReLU(x, act_type="gelu"), "Gelu"),
        (lambda x: sym.LRN(x, nsize=3), "LRN"),
        (lambda x: sym.clip(x, 0, 0.5), "Clip"),
        (lambda x: sym.UpSampling(x, scale=2, sample_type="nearest"), "Resize"),
        (lambda x: sym.Pooling(x, pool_type="avg", kernel=(3, 3), pad=(1, 1)), "AveragePool"),
        (lambda x: sym.FullyConnected(x, num_hidden=2, flatten=False), "MatMul Add"),
        (lambda x: sym.batch_dot(x, x, transpose_b=True), "Transpose MatMul"),
        (
            lambda x: sym.Deconvolution(x, kernel=(4, 4), stride=(2, 2), num_filter=2),
            "ConvTranspose",
        ),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_layers_are_onnxs_own(layer, written):
    assert " ".join(operators_in(check_images(layer(DATA)))) == written


def test_sequences_of_any_length():
    lengths = sym.var("lengths")
    by_length = {"sequence_length": lengths, "use_sequence_length": True}
    embedded = sym.Embedding(DATA, input_dim=9, output_dim=4)
    reversed_ = sym.SequenceReverse(sym.SequenceMask(embedded, **by_length), **by_length)
    graph = sym.Group([reversed_, sym.SequenceLast(embedded, **by_length)])
    feeds = [
        {"data": abs(sample(steps, len(each))) * 9, "lengths": np.float32(each)}
        for steps, each in ((3, [3, 1]), (5, [2, 5, 4]))
    ]
    check(graph, random_params(graph, data=(3, 2), lengths=(2,)), feeds, True)


@pytest.mark.parametrize("mode", ["lstm", "gru", "rnn_relu", "rnn_tanh"])
def test_recurrent_layers_start_from_zeros_of_any_batch(mode):
    cell = mx.rnn.FusedRNNCell(3, num_layers=2, mode=mode, bidirectional=True, get_next_state=True)
    outputs, states = cell.unroll(4, DATA, layout="TNC", merge_outputs=True)
    graph, feeds = sym.Group([outputs, *states]), [{"data": sample(n, n - 2, 5)} for n in (4, 3)]
    model = check(graph, random_params(graph, data=(4, 2, 5)), feeds, [("steps", "batch", 5)])
    assert operators_in(model).count(mode.upper().partition("_")[0]) == 2


def test_foreach_with_a_branch_inside():
    def step(row, state):
        dense = sym.FullyConnected(row, num_hidden=3, name="cell")
        state = sym.contrib.cond(sym.sum(row) > 0, lambda: state + dense, lambda: state * 0.5)
        return sym.tanh(state), state

    graph = sym.Group(sym.contrib.foreach(step, DATA, sym.var("start")))
    feeds = [
        {"data": sample(*shape, 4), "start": sample(shape[1], 3)} for shape in ((5, 2), (7, 3))
    ]
    params = random_params(graph, data=(5, 2, 4), start=(2, 3))
    model = check(graph, params, feeds, [("steps", "batch", 4), ("batch", 3)])
    assert operators_in(model) == ["Scan"]


def test_a_while_loop_fills_its_stacks_with_zeros():
    stacks, ends = sym.contrib.while_loop(
        lambda i, x: i < sym.var("limit"),
        lambda i, x: (x * x, [i + 1, sym.broadcast_add(x, i)]),
        [sym.zeros(1), DATA],
        max_iterations=4,
    )
    feeds = [{"limit": np.float32([limit]), "data": sample(2, 3)} for limit in (2, 9, 0)]
    check(sym.Group([stacks, *ends]), {}, feeds)


@pytest.mark.parametrize("settings", [{"id_index": 0, "topk": 9}, {"in_format": "center"}])
def test_box_nms(settings):
    def boxes(*shape):
        values = abs(sample(*shape, 6))
        values[..., 0] = np.floor(values[..., 0] * 3)
        values[..., 4:] += 0.5
        return {"data": values}

    graph = sym.contrib.box_nms(DATA, overlap_thresh=0.2, valid_thresh=0.1, **settings)
    feeds = [boxes(2, 12), boxes(3, 30), {"data": np.zeros((1, 4, 6), np.float32)}]
    model = check(graph, {}, feeds, [(None, None, 6)])
    assert "NonMaxSuppression" in operators_in(model)


def test_a_label_needs_no_shape_unless_it_is_read():
    label = sym.var("softmax_label").reshape((-1,))
    graph = sym.SoftmaxOutput(DATA.reshape((-1, 4)), label)
    model = export(graph, {}, {"data": sample(2, 3, 4)}, [("batch", 3, 4)])
    assert [each.name for each in model.graph.input] == ["data"]
    with pytest.raises(mx.MXNetError, match="softmax_label is no parameter"):
        export(sym.Group([graph, label]), {}, {"data": sample(2, 3, 4)})


def test_masks_and_scales_suit_any_size():
    larger = sym.contrib.BilinearResize2D(DATA, scale_height=1.5, scale_width=2)
    masked = sym.where(larger > 0, larger, -larger)
    graph = sym.where(sym.sum(DATA, axis=(1, 2, 3)) > 0, masked, larger)
    check_images(graph, [(2, 3, 4, 4), (5, 3, 7, 6)], [(None, 3, None, None)])


def test_random_draws_keep_their_distributions():
    draws = (
        sym.random.uniform(2, 5, shape=(9999,)),
        sym.random.normal(-1, 3, shape=(9999,)),
        sym.random.multinomial(DATA, shape=9999, get_prob=True),
    )
    feed = {"data": np.float32([[0.25, 0, 0.75]])}
    model = export(sym.Group(draws), {}, feed)
    onnxruntime.set_seed(0)
    for results in (session_of(model).run(None, feed), in_sennit(*imported(model), feed)):
        moments = [(each.mean(), each.std()) for each in results[:3]]
        np.testing.assert_allclose(moments, [(3.5, 0.866), (-1, 3), (1.5, 0.866)], atol=0.2)
        np.testing.assert_allclose(np.exp(results[3]), feed["data"][0, results[2]], rtol=1e-5)


def test_an_int8_model():
    graph, feed = classifier().get_internals()["fc_output"], {"data": sample(2, 3, 12, 12)}
    params = random_params(graph, data=(2, 3, 12, 12))
    states = {name: params.pop(name) for name in graph.list_auxiliary_states()}
    calibration = {"calib_mode": "naive", "calib_data": mx.io.NDArrayIter(feed, batch_size=2)}
    graph, params, states = mx.contrib.quantization.quantize_model(
        graph, params, states, label_names=(), **calibration
    )
    results = session_of(export(graph, params | states, feed, BATCH)).run(None, feed)
    # Another order of a sum may round a value to the next of the 255 steps.
    assert_close(results[0], in_sennit(graph, params | states, feed)[0], 0.03)


def test_a_shape_that_values_decide():
    kept = sym.contrib.boolean_mask(DATA, sym.sum(DATA, axis=1) > 0)
    check(sym.softmax(kept.reshape((-1, 2))), {}, [{"data": sample(n, 4)} for n in (6, 9)], True)


def test_every_node_without_a_form_is_named():
    graph = sym.linalg.potrf(sym.relu(sym.gammaln(DATA, name="first")), name="second")
    with pytest.raises(
        mx.onnx.UnsupportedError, match=r"(?s)2 of.*gammaln 'first'.*potrf 'second'"
    ):
        export(graph, {}, {"data": sample(2, 2)})


def test_the_forms_of_the_arguments(tmp_path):
    graph, target = classifier(), str(tmp_path / "model.onnx")
    params = random_params(graph, data=(1, 3, 12, 12))
    states = {name: params.pop(name) for name in graph.list_auxiliary_states()}
    mx.model.save_checkpoint(str(tmp_path / "net"), 0, graph, params, states)
    files = str(tmp_path / "net-symbol.json"), str(tmp_path / "net-0000.params")
    assert mx.contrib.onnx.export_model(*files, [(1, 3, 12, 12)], np.float32, target) == target
    wanted = onnx.load(target)
    older = {"input_shape": [(1, 3, 12, 12)], "input_type": ["float32"], "onnx_file_path": target}
    assert onnx.load(mx.onnx.export_model(graph, [params, states], **older)) == wanted
    mx.onnx.export_model(*files, run_shape_inference=True, **older)
    assert onnx.load(target).graph.value_info and not wanted.graph.value_info

    for arguments, message in [
        ({"in_shapes": []}, "0 items, but the inputs are .'data'."),
        ({"dynamic_input_shapes": [(None,) * 4]}, "needs dynamic=True"),
        ({"dynamic": True, "dynamic_input_shapes": [(None, 4, 12, 12)]}, "contradicts"),
        ({"in_shapes": [(1, 2, 12, 12)]}, "Convolution 'c0'"),
    ]:
        with pytest.raises((ValueError, mx.MXNetError), match=message):
            mx.onnx.export_model(*files, **{"in_shapes": [(1, 3, 12, 12)], **arguments})


def test_weights_beyond_the_formats_limit_get_a_file_of_their_own(tmp_path, monkeypatch):
    monkeypatch.setattr(mx.onnx._files, "_LARGEST_MESSAGE", 1000)
    graph, feed = sym.FullyConnected(DATA, num_hidden=40), {"data": sample(2, 30)}
    params = random_params(graph, data=(2, 30))
    for _ in range(2):
        path = mx.onnx.export_model(graph, params, [(2, 30)], onnx_file_path=tmp_path / "m.onnx")
    assert (tmp_path / "m.onnx.data").stat().st_size == 40 * 30 * 4
    again, arguments, _ = mx.onnx.import_model(path)
    np.testing.assert_array_equal(in_sennit(again, arguments, feed), in_sennit(graph, params, feed))


def test_the_package_is_named_if_it_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ImportError, match=r"sennit\[onnx\]"):
        mx.onnx.export_model(DATA, {}, [(1,)])


def test_shapes_that_cannot_be_meant_are_refused(tmp_path):
    graph, path = sym.relu(DATA), tmp_path / "model.onnx"
    for shapes in ([(-1, 3)], [(0, 3)], [(None, 3)], [3]):
        with pytest.raises(ValueError, match="needs a tuple of sizes"):
            mx.onnx.export_model(graph, {}, shapes, onnx_file_path=path)
    with pytest.raises(mx.MXNetError, match="'n' is 3 in data, but was 2"):
        export(graph, {}, {"data": sample(2, 3)}, [("n", "n")])
