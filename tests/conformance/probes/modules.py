"""Training with modules, and their checkpoints."""

import numpy as np

import mxnet as mx

RANDOM = np.random.RandomState(0)
IMAGES, CLASSES = RANDOM.uniform(-1, 1, (22, 2, 6, 6)), RANDOM.randint(0, 3, 22)
SETTINGS = {"learning_rate": 0.05, "wd": 0.01}
OPTIMIZERS = {"sgd": {**SETTINGS, "momentum": 0.9}, "adam": SETTINGS}


class ByShape(mx.init.Initializer):
    def _init_weight(self, name, array):
        array[:] = np.random.RandomState(array.size).uniform(-0.5, 0.5, array.shape)


def network():
    net = mx.sym.Convolution(
        mx.sym.var("data"), kernel=(3, 3), num_filter=4, no_bias=True, name="conv"
    )
    net = mx.sym.Activation(mx.sym.BatchNorm(net, fix_gamma=False, name="bn"), "tanh")
    return mx.sym.SoftmaxOutput(mx.sym.FullyConnected(net, num_hidden=3, name="fc"), name="softmax")


def _fit(module, optimizer, **settings):
    np.random.seed(1)
    batches = mx.io.NDArrayIter(IMAGES, CLASSES, 8, shuffle=True)
    module.fit(batches, optimizer=optimizer, optimizer_params=OPTIMIZERS[optimizer], **settings)
    results = {name: each.asnumpy() for part in module.get_params() for name, each in part.items()}
    ordered = mx.io.NDArrayIter(IMAGES, CLASSES, 6)
    results["outputs"] = module.predict(ordered).asnumpy()
    results["loss"] = np.array(module.score(ordered, "ce")[0][1])
    return results


def _contexts(count):
    return [mx.cpu(number) for number in range(count)]


def train(prefix, optimizer, devices):
    module = mx.mod.Module(network(), context=_contexts(devices))
    results = _fit(module, optimizer, initializer=ByShape(), num_epoch=2)
    module.save_checkpoint(prefix, 2, save_optimizer_states=True)
    return results


def resume(prefix, optimizer, devices):
    module = mx.mod.Module.load(prefix, 2, load_optimizer_states=True, context=_contexts(devices))
    return _fit(module, optimizer, begin_epoch=2, num_epoch=3)


def batches(ending, shuffle):
    np.random.seed(2)
    source, seen = mx.io.NDArrayIter(np.arange(11), None, 4, shuffle, ending), []
    for _ in range(5):
        seen.append([(each.data[0].asnumpy().tolist(), each.pad) for each in source])
        source.reset()
    return seen


def _bucket(length):
    steps = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=3, flatten=False, name="fc")
    scores = mx.sym.sum(steps, axis=1) / length
    return mx.sym.SoftmaxOutput(scores, name="softmax"), ["data"], ["softmax_label"]


def _sentences(length):
    words = np.cos(np.arange(8 * length)).reshape(4, length, 2)
    return mx.io.DataBatch(
        [mx.nd.array(words)],
        [mx.nd.array(CLASSES[length : length + 4])],
        bucket_key=length,
        provide_data=[("data", words.shape)],
        provide_label=[("softmax_label", (4,))],
    )


def buckets(prefix, saved):
    """Trains a new module or a saved one, and saves the new one."""
    if saved:
        module = mx.mod.BucketingModule.load(prefix, 1, _bucket, 4)
    else:
        module = mx.mod.BucketingModule(_bucket, 4)
    module.bind(_sentences(4).provide_data, _sentences(4).provide_label)
    if not saved:
        module.init_params(ByShape())
    module.init_optimizer(optimizer_params=OPTIMIZERS["sgd"])
    for length in (4, 2, 3, 2):
        module.forward_backward(_sentences(length))
        module.update()
    if not saved:
        module.save_checkpoint(prefix, 1)
    return module.get_params()[0]["fc_weight"].asnumpy()
