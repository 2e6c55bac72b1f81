"""Quantizes models, and runs the files of quantized ones."""

import numpy as np

import mxnet as mx
from mxnet import sym
from mxnet.contrib import quantization


def convolutional():
    def conv(x, name, **settings):
        return sym.Convolution(x, kernel=(3, 3), pad=(1, 1), num_filter=8, name=name, **settings)

    x = sym.BatchNorm(conv(sym.var("data"), "c0"), fix_gamma=False, name="b0")
    x = sym.Pooling(sym.Activation(x, "relu"), kernel=(2, 2), stride=(2, 2))
    x = sym.Activation(conv(x, "c1") + conv(x, "c2", no_bias=True), "relu")
    x = sym.Activation(sym.elemwise_add(x, conv(x, "c3")), "relu")
    x = sym.Flatten(sym.concat(x, sym.clip(conv(x, "c4"), 0, 6)))
    x = sym.Activation(sym.FullyConnected(x, num_hidden=16, name="f0"), "relu")
    return sym.FullyConnected(x, num_hidden=5, name="f1"), (4, 3, 8, 8)


def attention():
    x = sym.FullyConnected(sym.var("data"), num_hidden=48, flatten=False, name="qkv")
    weights = sym.softmax(sym.contrib.interleaved_matmul_selfatt_qk(x, heads=2))
    x = sym.contrib.interleaved_matmul_selfatt_valatt(x, weights, heads=2)
    x = sym.FullyConnected(x, num_hidden=16, flatten=False, name="out")
    return sym.LeakyReLU(x, act_type="gelu"), (5, 2, 16)


def draw(graph, shape):
    random = np.random.RandomState(0)
    arguments, _, states = graph.infer_shape(data=shape)
    names = graph.list_arguments() + graph.list_auxiliary_states()
    values = {}
    for name, size in sorted(zip(names, arguments + states, strict=True)):
        if name.endswith(("gamma", "var")):
            values[name] = random.uniform(0.5, 1.5, size)
        else:
            fan_in = (
                np.prod(size[1:]) / 2 if name.endswith("weight") else 1 if name == "data" else 9
            )
            values[name] = random.normal(size=size) / np.sqrt(fan_in)
    values = {name: mx.nd.array(each) for name, each in values.items()}
    aux = {name: values.pop(name) for name in graph.list_auxiliary_states()}
    return values.pop("data"), values, aux


def predict(graph, args, aux, x):
    module = mx.mod.Module(graph, label_names=None)
    module.bind([("data", x.shape)], for_training=False)
    module.set_params(args, aux)
    module.forward(mx.io.DataBatch([x]))
    return module.get_outputs()[0].asnumpy()


def save_quantized(model, prefix, options):
    """Returns the results of the model in floats."""
    graph, shape = globals()[model]()
    x, args, aux = draw(graph, shape)
    data = mx.io.NDArrayIter(x, batch_size=len(x))
    quantized = quantization.quantize_model_mkldnn(
        graph, args, aux, label_names=None, calib_data=data, quantized_dtype="auto", **options
    )
    mx.model.save_checkpoint(prefix, 0, *quantized)
    return predict(graph, args, aux, x)


def run_saved(model, prefix):
    return predict(*mx.model.load_checkpoint(prefix, 0), draw(*globals()[model]())[0])


def run_with_drawn_weights(path):
    graph = sym.load(path)
    x, args, aux = draw(graph, (1, 3, 224, 224))
    return predict(graph, args, aux, x)


def names_of_values(path):
    return sym.load(path).get_internals().list_outputs()
