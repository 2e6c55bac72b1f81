"""The rows in MXNet's API. Sennit and MXNet 1.9.1 both run this file."""

import os
import time
from collections.abc import Callable, Iterator

import numpy as np

import inputs
import mxnet as mx
import photos
from measure import Result, require, resident_bytes, seconds, seconds_by_round
from models_mxnet import Bert, WordLM, resnet
from mxnet import autograd, gluon, nd
from mxnet.gluon import nn
from workloads_sparse import sparse_embedding, sparse_regression  # noqa: F401

NETWORKS = {
    "resnet18": lambda: resnet(18),
    "resnet50": lambda: resnet(50),
    "resnet18-cifar": lambda: resnet(18, 10, thumbnail=True),
    "resnet18-small": lambda: resnet(18, 10),
    "mobilenet": gluon.model_zoo.vision.mobilenet1_0,
    "densenet": gluon.model_zoo.vision.densenet121,
    "bert": Bert,
    "lstm": WordLM,
}

# Allocator slack. A leak of 500 bytes a step exceeds it.
MOST_MEMORY_GROWTH = 4 * 2**20


def load_weights(net: gluon.Block, *example: nd.NDArray) -> None:
    net.initialize(mx.init.Zero())
    net(*example)  # Settles the deferred shapes.
    parameters = list(net.collect_params().values())
    values = inputs.weights((parameter.name, parameter.shape) for parameter in parameters)
    for parameter, value in zip(parameters, values, strict=True):
        parameter.set_data(nd.array(value))
    nd.waitall()


def add(recorded: bool) -> Result:
    a, b = nd.array(inputs.uniform(16, seed=1)), nd.array(inputs.uniform(16, seed=2))
    if recorded:
        a.attach_grad()
        b.attach_grad()

    def adds() -> None:
        for _ in range(inputs.ADDS_PER_SAMPLE):
            a + b
        nd.waitall()

    with autograd.record() if recorded else autograd.pause():
        elapsed = seconds_by_round(adds, count=inputs.ADDS_PER_SAMPLE)
        total = a + b
    if recorded:
        total.backward()
        require(bool(np.all(a.grad.asnumpy() == 1)), "a + b was not recorded")
    return Result(elapsed, total.asnumpy().tolist())


def small_calls(front: str) -> Result:
    F = getattr(mx, front)
    a, b = (F.array(inputs.uniform(16, seed=seed).reshape(4, 4)) for seed in (1, 2))
    rounds = inputs.ADDS_PER_SAMPLE // 5

    def calls() -> mx.nd.NDArray:
        for _ in range(rounds):
            result = F.sum(F.transpose(F.exp((a + b) * 2)), axis=0)
        nd.waitall()
        return result

    return Result(seconds_by_round(calls, count=5 * rounds), calls().asnumpy().tolist())


def lenet_epoch() -> Result:
    images, labels = inputs.fashion_mnist("train")
    net = nn.HybridSequential()
    net.add(
        nn.Conv2D(20, 5, activation="relu"),
        nn.MaxPool2D(2),
        nn.Conv2D(50, 5, activation="relu"),
        nn.MaxPool2D(2),
        nn.Dense(500, activation="relu"),
        nn.Dense(10),
    )
    load_weights(net, nd.array(images[:1]))
    cross_entropy = gluon.loss.SoftmaxCrossEntropyLoss()
    for block in (net, cross_entropy):
        block.hybridize(static_alloc=True, static_shape=True)
    settings = {"learning_rate": inputs.LENET_LEARNING_RATE, "momentum": inputs.LENET_MOMENTUM}
    trainer = gluon.Trainer(net.collect_params(), "sgd", settings)

    def epoch() -> None:
        for x, y in inputs.shuffled_batches(images, labels):
            data, label = nd.array(x), nd.array(y)
            with autograd.record():
                loss = cross_entropy(net(data), label)
            loss.backward()
            trainer.step(len(x))
        nd.waitall()

    elapsed = seconds(epoch)
    test_images, test_labels = inputs.fashion_mnist("t10k")
    scores = [net(nd.array(part)).asnumpy() for part in np.split(test_images, 40)]
    return inputs.lenet_result(elapsed, np.concatenate(scores), test_labels)


def operator(kind: str) -> Result:
    chain = nn.HybridLambda(lambda F, a, b, c: F.tanh(a * b + c) * 0.5 + a)
    chain.hybridize(static_alloc=True, static_shape=True)
    function = {
        "add": nd.add,
        "softmax": nd.softmax,
        "layernorm": nd.LayerNorm,
        "sum": nd.sum,
        "sgemm": nd.dot,
        "chain": chain,
    }[kind]
    arrays = [nd.array(each) for each in inputs.operands(kind)]
    values = function(*arrays).asnumpy()
    return inputs.operator_result(lambda: function(*arrays).wait_to_read(), values)


def network(model: str, hybridize: bool) -> gluon.HybridBlock:
    net = NETWORKS[model]()
    load_weights(net, nd.array(inputs.samples(model, 1)))
    net.hybridize(hybridize, static_alloc=True, static_shape=True)
    return net


def infer(
    model: str, batch: int, hybridize: bool = True, backend: str = "", precision: str = "float32"
) -> Result:
    x = nd.array(inputs.samples(model, batch))
    net = network(model, hybridize)
    if backend:
        net.optimize_for(x, backend=backend, static_alloc=True, static_shape=True)
    if precision == "bfloat16":
        from mxnet.contrib import amp

        net(x)
        net = amp.convert_hybrid_block(net, precision, ctx=mx.cpu(), cast_optional_params=True)
        net.hybridize()
    if precision == "int8":
        from mxnet.contrib import quantization

        calibration = mx.io.NDArrayIter(inputs.samples(model, 4, seed=1), batch_size=1)
        net = quantization.quantize_net(net, calib_data=calibration, calib_mode="naive")
        net.hybridize()
    return inputs.inference_result(lambda: net(x).astype("float32").asnumpy(), precision)


def infer_saved(path: str, backend: str = "") -> Result:
    """The SSD or the question-answering BERT that the file holds, with generated weights."""
    graph = mx.sym.load(path)
    if "data" in graph.list_inputs():
        data = {"data": inputs.uniform(1, 3, 512, 512)}
    else:
        tokens = inputs.samples("bert", 3).reshape(1, 384)
        data = {"data0": tokens, "data1": np.zeros_like(tokens), "data2": [300]}
    arrays = [nd.array(each, dtype="float32") for each in data.values()]
    net = gluon.SymbolBlock(graph, [mx.sym.var(name) for name in data])
    load_weights(net, *arrays)
    if backend:
        net.optimize_for(*arrays, backend=backend, static_alloc=True, static_shape=True)
    else:
        net.hybridize(static_alloc=True, static_shape=True)

    def run() -> inputs.Floats:
        results = net(*arrays)
        # Of detections only the best score is sure: a rounding can decide which others stay.
        return (results[1][0, 0] if isinstance(results, list) else results).asnumpy()

    return inputs.inference_result(run, "float32")


def train(
    model: str, batch: int, hybridize: bool = True, memory: bool = False, gpu: bool = False
) -> Result:
    bytes_at_start = resident_bytes() if memory else None
    if gpu:
        from mxnet.contrib import amp

        amp.init("bfloat16")
    with mx.gpu() if gpu else mx.cpu():
        x, y = nd.array(inputs.samples(model, batch)), nd.array(inputs.labels(model, batch))
        net = network(model, hybridize)
    cross_entropy = gluon.loss.SoftmaxCrossEntropyLoss()
    cross_entropy.hybridize(hybridize)
    name, rate, momentum = inputs.optimizer(model)
    settings = {"learning_rate": rate, **({"momentum": momentum} if momentum else {})}
    trainer = gluon.Trainer(net.collect_params(), name, settings)

    def step(dropout: bool) -> Callable[[], float]:
        with autograd.record(train_mode=dropout or model.startswith("resnet")):
            loss = cross_entropy(net(x), y)
            loss.backward(train_mode=autograd.is_training())
        trainer.step(len(y))

        def wait() -> float:
            nd.waitall()
            return float(loss.asnumpy().mean())

        return wait

    return inputs.training_result(step, gpu, bytes_at_start)


def memory_growth(hybridize: bool) -> Result:
    """Resident bytes gained over 10,000 training steps that nothing waits for in between."""
    mx.random.seed(0)
    x, y = nd.array(inputs.uniform(8, 1, 8, 8)), nd.arange(8)
    net = nn.HybridSequential()
    net.add(nn.Conv2D(4, 3), nn.BatchNorm(), nn.Activation("relu"), nn.MaxPool2D(2))
    net.add(nn.Dropout(0.1), nn.Dense(8))
    load_weights(net, x)
    net.hybridize(hybridize)
    cross_entropy = gluon.loss.SoftmaxCrossEntropyLoss()
    trainer = gluon.Trainer(net.collect_params(), "adam")

    def resident_after(steps: int) -> int:
        for _ in range(steps):
            with autograd.record():
                loss = cross_entropy(net(x), y)
            loss.backward()
            trainer.step(len(x))
        nd.waitall()
        return resident_bytes()

    before = resident_after(1_000)
    after = resident_after(10_000)
    note = f"from {before / 2**20:.1f} to {after / 2**20:.1f} MiB"
    require(after - before <= MOST_MEMORY_GROWTH, f"resident memory grew {note}")
    guesses = net(x).asnumpy().argmax(axis=1)
    require(bool(np.all(guesses == y.asnumpy())), "the net did not learn its eight examples")
    return Result([after - before], note=note)


def photo_batches(training: bool, **settings: object) -> mx.io.MXDataIter:
    for channel, mean, deviation in zip("rgb", photos.MEANS, photos.DEVIATIONS, strict=True):
        settings.update({f"mean_{channel}": mean, f"std_{channel}": deviation})
    if training:
        settings.update(shuffle=True, random_resized_crop=True, rand_mirror=True)
        settings.update(min_random_area=photos.AREAS[0], max_random_area=photos.AREAS[1])
        settings.update(min_aspect_ratio=photos.ASPECTS[0], max_aspect_ratio=photos.ASPECTS[1])
    else:
        settings.update(resize=photos.SHORTER_SIDE)
    return mx.io.ImageRecordIter(
        data_shape=(3, photos.CROP, photos.CROP),
        batch_size=photos.BATCH,
        preprocess_threads=int(os.environ["OMP_NUM_THREADS"]),
        **settings,
    )


def jpeg_pipeline(training: bool, ctx: str = "gpu") -> Result:
    """`ctx` is a hint, by which MXNet chooses between two ways of threading."""
    records, index = photos.record_files()
    batches = photo_batches(training, path_imgrec=records, path_imgidx=index, ctx=ctx)

    def epoch() -> Iterator[tuple[nd.NDArray, nd.NDArray]]:
        batches.reset()
        for batch in batches:
            batch.data[0].wait_to_read()
            yield batch.data[0], batch.label[0]

    return photos.epoch_result(epoch, nd.NDArray.asnumpy)


def pipeline_memory_growth() -> Result:
    """How much higher resident memory peaks in an epoch over 16 times as many records."""
    records, _ = photos.record_files()

    def peak(copies: int) -> int:
        batches = photo_batches(True, path_imgrec=";".join([records] * copies))
        batches.next()
        time.sleep(2)  # Lets the queue fill, as it does behind a network that is slower.
        sizes = [resident_bytes() for _ in batches]
        require(len(sizes) + 1 == copies * photos.COUNT // photos.BATCH, "batches are missing")
        return max(sizes)

    small, large = peak(1), peak(16)
    note = f"from {small / 2**20:.1f} to {large / 2**20:.1f} MiB"
    require(large - small <= MOST_MEMORY_GROWTH, f"resident memory grew {note}")
    return Result([large - small], note=note)
