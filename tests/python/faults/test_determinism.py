"""One seed gives the same bits, however the work is scheduled."""

import contextlib
import hashlib
import json
import random
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import mxnet as mx
from helpers import run_alone, sample
from mxnet import autograd, gluon, nd, sym
from mxnet.gluon import nn
from mxnet.gluon.data.vision import transforms

TOKENS = np.random.RandomState(0).zipf(1.5, (3, 24, 64)) % 500  # With many repeats.


def train(net, batches, pause, contexts=1, optimizer="adam", **settings):
    contexts = [mx.cpu(number) for number in range(contexts)]
    net.initialize(ctx=contexts)
    trainer = gluon.Trainer(net.collect_params(), optimizer, **settings)
    for batch in batches:
        parts = gluon.utils.split_and_load(batch, contexts)
        with autograd.record():
            losses = [net(part).square().mean() for part in parts]
        pause()
        autograd.backward(losses)
        pause()
        trainer.step(1)
    return [each.list_data()[-1] for each in net.collect_params().values()]


def sequence(*layers, hybridize=True):
    net = nn.HybridSequential()
    net.add(*layers)
    net.hybridize(hybridize)
    return net


def convolutions(pause, workers):
    pictures = nd.array(np.random.randint(256, size=(48, 40, 40, 3)), dtype="uint8")
    augment = transforms.Compose(
        [
            transforms.RandomResizedCrop(32),  # These draw from `random`,
            transforms.RandomFlipLeftRight(),  # from `mx.random`,
            transforms.RandomColorJitter(0.3, 0.3),
            transforms.ToTensor(),
            transforms.RandomRotation((-20, 20), rotate_with_proba=0.5),  # and from NumPy.
        ]
    )
    dataset = gluon.data.SimpleDataset(pictures).transform(augment)
    loader = gluon.data.DataLoader(dataset, 16, shuffle=True, **workers)
    next(iter(loader))  # What an abandoned epoch has begun must not matter.
    net = sequence(
        *(nn.Conv2D(16, 3), nn.BatchNorm(), nn.Activation("relu"), nn.MaxPool2D()),
        *(nn.Conv2D(16, 3, strides=2), nn.Dropout(0.2), nn.Dense(10)),
    )
    return train(net, loader, pause)


def recurrence(pause, _):
    layers = nn.Embedding(500, 64), gluon.rnn.LSTM(48, 2, dropout=0.2, bidirectional=True)
    net = sequence(*layers, nn.LayerNorm(), nn.Dense(50, flatten=False), hybridize=False)
    return train(net, map(nd.array, TOKENS[:2]), pause, optimizer="sgld")


def sparse_gradients(pause, _):
    net = sequence(nn.Embedding(500, 128, sparse_grad=True), nn.Dense(4), hybridize=False)
    return train(net, map(nd.array, TOKENS), pause, contexts=3)


def store(pause, _):
    def run(**settings):
        net = sequence(nn.Dense(300, "tanh"), nn.Dropout(0.5), nn.Dense(300))
        return train(net, map(nd.array, sample(2, 48, 300)), pause, contexts=4, **settings)

    return run(kvstore="local") + run(kvstore="device", update_on_kvstore=False)


def module(pause, _):
    x = sym.var("data") + sym.random.normal(0, 0.1, (32, 400))
    x = sym.LeakyReLU(sym.FullyConnected(x, num_hidden=200), act_type="rrelu")[0]
    model = mx.mod.Module(sym.SoftmaxOutput(x, name="softmax"), context=[mx.cpu(0), mx.cpu(1)])
    batches = mx.io.NDArrayIter(sample(128, 400), np.arange(128), 64, shuffle=True)
    model.fit(batches, num_epoch=2, batch_end_callback=lambda _: pause())
    return model.get_params()[0].values()


def operators(pause, _):
    rows, places = nd.random.normal(shape=(TOKENS.size, 64)), nd.array(TOKENS.ravel())
    table = nd.random.gamma(2, shape=(500, 64))
    table.attach_grad()
    with autograd.record():
        taken = nd.take(table, places) + nd.gather_nd(table, places.reshape(1, -1))
    pause()
    taken.backward(rows)
    matrix = nd.relu(rows - 1).tostype("csr")
    return [
        *(table.grad, rows.sum(), rows.sum(axis=0), rows.norm(), nd.dot(rows, rows, True)),
        *(nd.sparse.dot(matrix, rows, True), nd.random.shuffle(rows), nd.random.poisson(table)),
        nd.random.multinomial(table.softmax(), 20),
    ]


@contextlib.contextmanager
def competition():
    """Another thread keeps taking the thread pool and the dispatcher. It draws no numbers."""
    done, x = threading.Event(), nd.ones(2**18)

    def compete():
        while not done.wait(0.0005):
            x.exp()
            x.asnumpy()

    thread = threading.Thread(target=compete)
    thread.start()
    dice = random.Random()
    try:
        yield lambda: dice.choice([nd.waitall, lambda: time.sleep(dice.random() / 200), int])()
    finally:
        done.set()
        thread.join()


def write_digests(path, seed, workers, is_disturbed):
    digests = {}
    with competition() if is_disturbed else contextlib.nullcontext(int) as pause:
        for work in (convolutions, recurrence, sparse_gradients, store, module, operators):
            mx.random.seed(seed)
            np.random.seed(seed)
            results = [each.asnumpy() for each in work(pause, workers)]
            assert all(np.isfinite(each).all() for each in results)
            contents = b"".join(each.tobytes() for each in results)
            digests[work.__name__] = hashlib.sha256(contents).hexdigest()
    Path(path).write_text(json.dumps(digests))


def digests(folder, seed=1, workers=None, is_disturbed=False, **environment):
    path, workers = folder / "digests.json", workers or {"num_workers": 1}
    run_alone(
        write_digests, str(path), seed, workers, is_disturbed, OMP_NUM_THREADS="3", **environment
    )
    return json.loads(path.read_text())


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    return digests(tmp_path_factory.mktemp("reference"))


@pytest.mark.parametrize(
    "schedule",
    [
        {"workers": {"num_workers": 3}, "MXNET_ENGINE_TYPE": "NaiveEngine", "is_disturbed": True},
        {"workers": {"num_workers": 2, "prefetch": 0}, "SENNIT_DISABLE": "inline"},
        {"workers": {"num_workers": 3, "thread_pool": True}, "is_disturbed": True},
    ],
    ids=["naive engine", "nothing inline", "threads"],
)
def test_the_schedule_changes_no_bit(schedule, reference, tmp_path):
    assert digests(tmp_path, **schedule) == reference


def test_the_seed_changes_every_result(reference, tmp_path):
    assert not digests(tmp_path, seed=2).items() & reference.items()
