"""A user's program, for `mypy --strict`. That also fails if an error is ignored but not there."""

from typing import TYPE_CHECKING

import mxnet as mx
from mxnet import gluon, nd, np, npx


def convolved(images: nd.NDArray) -> nd.NDArray:
    filters = nd.random.normal(shape=(4, 1, 3, 3))
    features = nd.Convolution(images, filters, kernel=(3, 3), num_filter=4, no_bias=True)
    return nd.Activation(features, act_type="relu").mean(axis=(2, 3)) * 2


def network() -> mx.sym.Symbol:
    hidden = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=3, name="fc", lr_mult=2)
    return mx.sym.SoftmaxOutput(hidden.relu(), name="softmax")


def probabilities(x: np.ndarray) -> np.ndarray:
    return npx.softmax(np.tanh(x) + np.ones((2, 3), dtype=np.float32), axis=-1) / 2


def product(a: nd.NDArray) -> nd.NDArray:
    return nd.linalg.gemm2(a, a, transpose_b=True) + nd.contrib.div_sqrt_dim(a).sum()


left, right = nd.split(convolved(nd.ones((2, 1, 8, 8))), num_outputs=2, axis=1)
dense = gluon.nn.Dense(2)
dense.initialize(mx.init.Xavier(), ctx=mx.cpu())
try:
    print(dense(product(left)).shape, network().list_arguments(), probabilities(np.zeros(3)))
except mx.MXNetError as error:
    raise SystemExit(str(error)) from None

if TYPE_CHECKING:
    x = nd.zeros((2, 3))
    nd.Convolutoin(x)  # type: ignore[attr-defined]
    nd.softmax(x, axes=1)  # type: ignore[call-arg]
    nd.softmax(x, axis="last")  # type: ignore[arg-type]
    nd.Activation(x, act_type="rellu")  # type: ignore[arg-type]
    x.topk(kay=1)  # type: ignore[call-arg]
    mx.sym.relu(x)  # type: ignore[arg-type]
    npx.relu("x")  # type: ignore[arg-type]
    np.tanhh(x)  # type: ignore[attr-defined]
    np.zeros(shap=3)  # type: ignore[call-arg]
    wrong: mx.sym.Symbol = nd.relu(x)  # type: ignore[assignment]
    mx.onnx.export_model(network(), {})
