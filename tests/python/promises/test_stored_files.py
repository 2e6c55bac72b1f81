"""What each release saved still loads, whole. A difference is mended in Sennit, never in a file."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import mxnet as mx
from helpers import assert_close, assert_equal
from mxnet import gluon, nd

from . import samples
from .saving import STORED


@pytest.fixture(autouse=True, params=sorted(STORED.iterdir()), ids=lambda path: path.name)
def release(request, monkeypatch):
    monkeypatch.chdir(request.param)


def unpickled(name):
    with open(name, "rb") as file:
        return pickle.load(file)


def expected(name):
    with np.load("expected.npz") as results:
        return results[name]


def test_this_release_has_its_files():
    assert (STORED / mx.__sennit_version__).is_dir(), "run make fixtures"


@pytest.mark.parametrize("name", ["named.params", "named.safetensors", "arrays.pickle"])
def test_arrays_of_every_type(name):
    named = unpickled(name)[0] if name.endswith("pickle") else nd.load(name)
    narrow = named.pop("bfloat16")
    assert narrow.dtype == mx.base.BFLOAT16
    assert_equal(narrow.astype("float32"), samples.counting("float32"))
    assert sorted(named) == sorted(samples.DTYPES)
    for dtype, array in named.items():
        assert array.dtype == np.dtype(dtype)
        assert_equal(array, samples.counting(dtype))


def test_sparse_arrays():
    _, pickled, device = unpickled("arrays.pickle")
    arrays = nd.load("list.params") + pickled
    assert [each.stype for each in arrays] == ["default", *["csr", "row_sparse"] * 2]
    for each in arrays:
        assert_equal(each, samples.MATRIX)
    assert device == mx.cpu(1)


def test_numpy_shapes():
    with mx.np_shape():
        for arrays in mx.npx.load("numpy-shapes.params"), unpickled("numpy-arrays.pickle"):
            for array, shape in zip(arrays, samples.NUMPY_SHAPES, strict=True):
                assert type(array) is mx.np.ndarray
                assert_close(array, samples.wave(*shape), 1e-6)


# The narrow types round otherwise on other processors: int8 weights have 7 bits without VNNI.
@pytest.mark.parametrize(
    ("name", "tolerance", "marks"),
    [
        ("convolutional", 1e-5, "BatchNorm"),
        ("recurrent", 1e-5, "_foreach"),
        ("branching", 1e-5, "_while_loop _cond"),
        ("imported", 1e-5, "_require_sizes _sizes _index_add"),
        ("regions", 1e-5, "_delegate"),
        ("bfloat16", 0.02, "amp_cast"),
        ("int8-tensor-wise", 0.05, "quantize"),
        ("int8-channel-wise", 0.05, "quantize"),
    ],
)
def test_exported_models(name, tolerance, marks):
    if name == "regions":
        pytest.importorskip("onnxruntime")
    graph = f"{name}-symbol.json"
    text = mx.sym.load(graph).tojson(remove_amp_cast=False)
    assert all(mark in text for mark in marks.split())
    net = gluon.SymbolBlock.imports(graph, ["data"], f"{name}-0000.params")
    assert_close(net(samples.images()).astype("float32"), expected(name), tolerance)


@pytest.mark.parametrize(
    "load",
    [
        lambda net: net.load_parameters("block.params"),
        lambda net: net.load_parameters("block.safetensors"),
        lambda net: net.collect_params().load("by-name.params", restore_prefix="net_"),
        lambda net: net.load("block"),
    ],
    ids=["params", "safetensors", "by name", "with graphs"],
)
def test_the_parameters_of_a_block(load):
    load(net := samples.convolutional())
    assert_close(net(samples.images()), expected("convolutional"))


def test_a_pickled_block_runs_and_learns():
    net, images = unpickled("block.pickle"), samples.images()
    assert_close(net(images), expected("convolutional"))
    net.hybridize()
    with mx.autograd.record(train_mode=False):
        total = net(images).sum()
    total.backward()
    gluon.Trainer(net.collect_params(), "sgd").step(1)
    assert net(images).sum() < total


def test_a_pickled_symbol():
    _, weights, states = mx.model.load_checkpoint("convolutional", 0)
    arguments = weights | {"data": samples.images()}
    executor = unpickled("symbol.pickle").bind(mx.cpu(), arguments, aux_states=states)
    assert_close(executor.forward()[0], expected("convolutional"))


def test_pickled_metrics_go_on_counting():
    pytest.importorskip("numpy._core", reason="NumPy before 1.26 reads no pickle of NumPy 2")
    for pair in zip(unpickled("metrics.pickle"), samples.metrics(), strict=True):
        loaded, fresh = (samples.scored(each, [1, 1, 0, 1]).get()[1] for each in pair)
        assert loaded == pytest.approx(fresh)


def test_pickled_loaders():
    for pair in zip(unpickled("loaders.pickle"), samples.loaders(), strict=True):
        for loaded, fresh in zip(*pair, strict=True):
            assert_close(loaded[0], fresh[0], 1e-6)
            assert_equal(loaded[1], fresh[1])


def test_onnx():
    pytest.importorskip("onnx")
    net = mx.onnx.import_to_gluon("convolutional.onnx", mx.cpu())
    assert_close(net(samples.images()), expected("convolutional"))


def test_the_results_of_the_command():
    with np.load("run.npz") as results:
        (output,) = results.values()
    assert_close(output, expected("convolutional"))


@pytest.mark.parametrize("optimizer", samples.OPTIMIZERS)
def test_a_trainer_goes_on_as_if_it_had_not_stopped(optimizer):
    whole, resumed = samples.layer(), samples.layer()
    samples.train(whole, samples.trainer_for(whole, optimizer), 4)
    resumed.weight.set_data(start := nd.load("trained.params")[optimizer])
    trainer = gluon.Trainer(resumed.collect_params(), "test")
    trainer.load_states(f"{optimizer}.states")
    samples.train(resumed, trainer, 2)
    assert_close(resumed.weight.data() - start, whole.weight.data() - start, 1e-3)


@pytest.mark.parametrize("kind", ["float16", "row_sparse"])
def test_states_with_master_weights_or_sparse_rows(kind):
    states, start = Path(f"{kind}.states").read_bytes(), nd.load("trained.params")[kind]
    resumed = samples.updates(kind, 2, states, start)[1]
    assert_close(resumed, samples.updates(kind, 4)[1], 1e-3)


def test_checkpoints_of_modules():
    whole = samples.fit(mx.mod.Module(samples.regression()[0]), 2)
    plain = mx.mod.Module.load("module", 2, load_optimizer_states=True)
    for module in plain, mx.mod.BucketingModule.load("buckets", 2, samples.regression, 7):
        module.bind(whole.data_shapes, whole.label_shapes)
        assert_close(module.predict(samples.batches()), whole.predict(samples.batches()))
    plain.init_optimizer(optimizer="adam")
    assert plain._updater.states.keys() == whole._updater.states.keys() == {0, 1}
    for key, moments in whole._updater.states.items():
        assert_close(nd.stack(*plain._updater.states[key]), nd.stack(*moments))


def test_the_states_of_a_kvstore():
    start = samples.value_in(samples.store_after([1, -2]))
    resumed = samples.value_in(samples.store_after([3], "kvstore.states", start))
    assert_close(resumed - start, samples.value_in(samples.store_after([1, -2, 3])) - start, 1e-3)


def test_records_in_turn_and_by_key():
    with mx.recordio.MXIndexedRecordIO("bytes.idx", "bytes.rec", "r") as reader:
        assert list(iter(reader.read, None)) == samples.RECORDS
        assert [reader.read_idx(key) for key in (30, 20, 10, 0)] == samples.RECORDS[::-1]


def test_records_of_images():
    with mx.recordio.MXIndexedRecordIO("images.idx", "images.rec", "r") as reader:
        (header, exact), (_, lossy) = (mx.recordio.unpack_img(reader.read_idx(n)) for n in (0, 1))
    assert (header.label.tolist(), header.id, header.id2) == ([1, 2], 5, 6)
    assert_equal(exact, samples.PIXELS)
    assert np.abs(lossy - samples.PIXELS).max() < 8
    files = {"path_imgrec": "images.rec", "path_imgidx": "images.idx"}
    batch = next(
        mx.io.ImageRecordIter(**files, data_shape=(3, 16, 16), batch_size=2, label_width=2)
    )
    assert_equal(batch.label[0], [[1, 2], [3, 4]])
    assert_equal(batch.data[0][0], samples.PIXELS.transpose(2, 0, 1)[::-1])
