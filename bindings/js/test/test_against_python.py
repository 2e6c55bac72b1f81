"""The WebAssembly build computes what Python does: every operator's cases, and whole models."""

import base64
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import mxnet as mx
from mxnet.gluon import nn, rnn
from operators import expected, routes
from operators.families import RECORDS, optimizer
from operators.record import sample

FILES = Path(__file__).resolve().parents[4] / "shared/files"
# What the small build leaves out.
OPTIMIZERS = {record.name for record in optimizer.RECORDS}
FACTORIZING = {
    *(f"_linalg_{name}" for name in "det gelqf inverse potrf potri slogdet syevd trsm".split()),
    *(f"_npi_{name}" for name in "cholesky eig eigh eigvals eigvalsh norm pinv solve svd".split()),
    *(f"_npi_{name}" for name in ("pinv_scalar_rcond", "tensorinv", "tensorsolve")),
}


class RefusalError(Exception):
    pass


@pytest.fixture(scope="module")
def predict():
    """(symbol file, params file, inputs by name) -> outputs, from one process of Node."""
    command = [os.environ["SENNIT_NODE"], Path(__file__).with_name("bridge.mjs")]

    def run(symbol, params, inputs):
        encoded = {
            name: {"shape": x.shape, "data": base64.b64encode(x.astype("<f4").tobytes()).decode()}
            for name, x in inputs.items()
        }
        request = {"symbol": str(symbol), "params": str(params), "inputs": encoded}
        print(json.dumps(request), file=node.stdin, flush=True)
        reply = json.loads(node.stdout.readline())
        if "error" in reply:
            raise RefusalError(reply["error"])
        return [
            np.frombuffer(base64.b64decode(each["data"]), "<f4").reshape(each["shape"])
            for each in reply["outputs"]
        ]

    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as node:
        yield run


def is_for_prediction(case):
    return not case.traits.eager_only and case.traits.mode != "train"


def check_case(case, dtype, predict, folder):
    """The inputs go in as parameters, which keep their types. Outputs come back as float32."""
    arrays = sample(case, dtype)
    (folder / "symbol").write_text(routes.symbol(case).tojson(remove_amp_cast=False))
    named = dict(zip(routes.input_names(case), map(routes.array, arrays), strict=True))
    mx.nd.save(str(folder / "params"), named)
    found = predict(folder / "symbol", folder / "params", {})
    wanted, error = expected.outputs(case, dtype), case.traits.error
    assert [each.shape for each in found] == [each.shape for each in wanted]
    if case.traits.verify:
        own_type = wanted[0].dtype
        is_whole = own_type.kind != "f" and abs(found[0]).max(initial=0) < 2**24
        if is_whole or np.can_cast(own_type, "float32"):  # These checks need every digit.
            expected.apply(case, case.traits.verify, found[0].astype(own_type), *arrays)
        return
    for seen, right in zip(found, wanted, strict=True):
        if right.dtype.kind == "f":
            relative = max(expected.relative_error(case, dtype, error), expected.epsilon("float32"))
            right = expected.converted(right, "float32")
            expected.assert_close(seen, right, error, relative, str(case))
        else:
            np.testing.assert_array_equal(seen, right.astype("float32"), str(case))


@pytest.mark.parametrize("name", sorted(RECORDS.keys() - OPTIMIZERS))
def test_an_operator(name, predict, tmp_path):
    for case in filter(is_for_prediction, RECORDS[name].cases):
        for dtype in case.dtypes:
            try:
                check_case(case, dtype, predict, tmp_path)
            except RefusalError as error:
                if name not in FACTORIZING or "cannot factorize or invert" not in str(error):
                    raise


def assert_same_outputs(predict, symbol_file, params_file, inputs):
    symbol = mx.sym.load(str(symbol_file))
    executor = symbol.simple_bind(mx.cpu(), "null", **{name: x.shape for name, x in inputs.items()})
    saved = {name.split(":")[-1]: x for name, x in mx.nd.load(str(params_file)).items()}
    for name, array in {**executor.arg_dict, **executor.aux_dict}.items():
        array[:] = inputs.get(name, saved.get(name, 0))
    wanted = [each.asnumpy() for each in executor.forward()]
    for seen, right in zip(predict(symbol_file, params_file, inputs), wanted, strict=True):
        assert seen.shape == right.shape
        np.testing.assert_allclose(seen, right, rtol=0, atol=1e-5 * abs(right).max())


def noise(*shape):
    return np.random.default_rng(1).normal(size=shape).astype("float32")


@pytest.mark.skipif(not FILES.is_dir(), reason="the folder of MXNet's saved models is absent")
@pytest.mark.parametrize(
    ("symbol", "params", "shape"),
    [
        ("cifar_resnet20_v1/*.json", "cifar_resnet20_v1/*.params", (2, 3, 32, 32)),
        ("lffd_plate/*.json", "lffd_plate/*.params", (1, 3, 240, 320)),
        ("linear/*.json", "linear/*.params", (1, 2)),
        ("mnist_mlp/*.json", "mnist_mlp/*.params", (3, 1, 28, 28)),
        ("mtcnn/det1*.json", "mtcnn/det1*.params", (1, 3, 45, 61)),
        ("mtcnn/det2*.json", "mtcnn/det2*.params", (2, 3, 24, 24)),
        ("mtcnn/det3*.json", "mtcnn/det3*.params", (2, 3, 48, 48)),
    ],
)
def test_a_model_that_mxnet_saved(symbol, params, shape, predict):
    files = [next(FILES.glob(each)) for each in (symbol, params)]
    assert_same_outputs(predict, *files, {"data": noise(*shape)})


class Attention(nn.HybridBlock):
    def __init__(self):
        super().__init__()
        self.project, self.norm = nn.Dense(3 * 20, flatten=False), nn.LayerNorm()

    def hybrid_forward(self, F, x):
        query, key, value = self.project(x).split(3, axis=2)
        weights = F.softmax(F.batch_dot(query, key, transpose_b=True) / 20**0.5)
        return self.norm(F.LeakyReLU(F.batch_dot(weights, value), act_type="gelu"))


class Loop(nn.HybridBlock):
    def __init__(self):
        super().__init__()
        self.bias = self.params.get("bias", shape=(3,), init="ones")

    def hybrid_forward(self, F, x, bias):
        return F.contrib.foreach(lambda row, sum: (F.tanh(row + sum), row + sum), x, bias)[0]


@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (mx.gluon.model_zoo.vision.mobilenet_v2_0_25, (1, 3, 64, 64)),
        (mx.gluon.model_zoo.vision.resnet18_v2, (1, 3, 64, 64)),
        (lambda: rnn.LSTM(17, 2, bidirectional=True), (9, 3, 11)),
        (lambda: rnn.GRU(33), (9, 1, 11)),
        (Attention, (2, 37, 16)),
        (Loop, (5, 3)),
    ],
    ids=["mobilenet", "resnet", "lstm", "gru", "attention", "loop"],
)
def test_an_exported_model(make, shape, predict, tmp_path):
    mx.random.seed(1)
    net = nn.HybridSequential()
    net.add(make())
    net.initialize(mx.init.Xavier())
    net.hybridize()
    net(mx.nd.zeros(shape))
    net.export(str(tmp_path / "model"))
    files = tmp_path / "model-symbol.json", tmp_path / "model-0000.params"
    assert_same_outputs(predict, *files, {"data": noise(*shape)})
