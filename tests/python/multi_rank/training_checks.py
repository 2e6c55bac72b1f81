"""Ranks that share a batch must train as one process does. Every rank calls each check."""

import copy
import time
import warnings
from functools import partial

import numpy as np
import pytest

import mxnet as mx
import mxnet.distributed as hvd
from helpers import array, assert_close, assert_equal, sample
from mxnet import autograd, gluon, nd
from mxnet.contrib.amp.loss_scaler import LossScaler
from mxnet.gluon import nn

SGD = {"learning_rate": 0.1, "momentum": 0.9, "wd": 0.01}
SHARE = 4  # Of a batch, for each rank.


def batches(size, rank=None, count=3):
    for step in range(count):
        x, y = sample(size * SHARE, 6, seed=step), sample(size * SHARE, 2, seed=10 + step)
        rows = slice(None) if rank is None else slice(rank * SHARE, (rank + 1) * SHARE)
        yield array(x[rows]), array(y[rows])


def network(seed=0, ctx=None, middle=lambda: nn.Activation("tanh"), width=8):
    mx.random.seed(seed)
    net = nn.HybridSequential(prefix="net_")
    with net.name_scope():
        net.add(nn.Dense(width), middle(), nn.Dense(width, "tanh"), nn.Dense(width), nn.Dense(2))
    net.initialize(mx.init.Xavier(), ctx)
    net.hybridize()
    return net


def train(net, trainer, data, batch_size, ctx=None):
    for x, y in data:
        parts = (gluon.utils.split_and_load(each, ctx or [mx.cpu()]) for each in (x, y))
        with autograd.record():
            losses = [gluon.loss.L2Loss()(net(a), b) for a, b in zip(*parts, strict=True)]
        autograd.backward(losses)
        trainer.step(batch_size)
    return [param.list_data()[-1] for param in net.collect_params().values()]


def trained_alone(size, **settings):
    net = network(**settings)
    return train(net, gluon.Trainer(net.collect_params(), "sgd", SGD), batches(size), size * SHARE)


def assert_all_close(actual, wanted, relative=1e-5):
    """As one vector, since some hold nothing but roundings. The ranks must agree exactly."""
    ours, theirs = (
        np.concatenate([x.asnumpy().ravel() for x in each]) for each in (actual, wanted)
    )
    assert_close(ours, theirs, relative)
    assert_equal(hvd.broadcast(array(ours), 0), ours)


def check_trainers_with_stores(rank, size):
    wanted = trained_alone(size)
    gpus = [mx.gpu(0), mx.gpu(1)]
    for store, on_store, ctx in (
        ("dist_sync", None, None),
        ("dist_sync", False, None),
        ("dist_sync", None, gpus),
        ("dist_device_sync", None, gpus),
        ("horovod", None, gpus),
    ):
        net = network(ctx=ctx)
        trainer = gluon.Trainer(net.collect_params(), "sgd", SGD, store, None, on_store)
        assert_all_close(train(net, trainer, batches(size, rank), size * SHARE, ctx), wanted)


def check_distributed_trainers_after_a_deferred_broadcast(rank, size):
    wanted = trained_alone(size)
    for settings, tolerance in (
        ({}, 1e-5),
        ({"gradient_predivide_factor": 4, "num_groups": 2, "prefix": "other"}, 1e-5),
        ({"compression": hvd.Compression.fp16}, 1e-3),
    ):
        net = network(seed=rank)
        hvd.broadcast_parameters(net.collect_params())
        trainer = hvd.DistributedTrainer(net.collect_params(), "sgd", SGD, **settings)
        assert_all_close(train(net, trainer, batches(size, rank), SHARE), wanted, tolerance)


def check_a_copy_of_a_deferred_network_gets_its_own_broadcast(rank, size):
    net = nn.Dense(1, weight_initializer=mx.init.Constant(rank + 1), prefix="copied_")
    net.initialize()
    hvd.broadcast_parameters(net.collect_params())
    for each in (copy.deepcopy(net), net):
        assert_equal(each(nd.ones((1, 2))), [[2]])


def check_a_backward_pass_in_pieces(rank, size):
    """Its gradients are large enough to be cut apart, and its saved values to share a slab."""

    def gradients(hybridize, ctx):
        net = network(ctx=ctx, width=600)
        net.hybridize(hybridize)
        with autograd.record():
            out = net(array(sample(16, 6), ctx))
        out.backward()
        return [param.grad() for param in net.collect_params().values()]

    wanted = gradients(False, mx.cpu())
    assert_all_close(gradients(True, mx.cpu()), wanted)
    assert_all_close(gradients(True, mx.gpu()), wanted)


def check_modules(rank, size):
    def fitted(data, seed, kvstore=None, wrap=lambda optimizer: optimizer, batch_size=SHARE):
        x, y = (nd.concat(*each, dim=0) for each in zip(*data, strict=True))
        hidden = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=2, name="dense")
        module = mx.mod.Module(mx.sym.LinearRegressionOutput(hidden, name="softmax"))
        mx.random.seed(seed)
        optimizer = "sgd" if kvstore else wrap(mx.optimizer.SGD(**SGD, rescale_grad=1 / batch_size))
        settings = {"optimizer_params": SGD} if kvstore else {}
        rows = mx.io.NDArrayIter(x, y, batch_size)
        module.fit(rows, None, "mse", kvstore=kvstore, optimizer=optimizer, num_epoch=2, **settings)
        return list(module.get_params()[0].values())

    wanted = fitted(batches(size), 0, "local", batch_size=size * SHARE)
    assert_all_close(fitted(batches(size, rank), rank, "dist_sync"), wanted)
    # An optimizer that is made without the names decays the bias too.
    wanted = fitted(batches(size), 0, batch_size=size * SHARE)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "the optimizer's rescale_grad")
        assert_all_close(fitted(batches(size, rank), 0, wrap=hvd.DistributedOptimizer), wanted)


def check_a_distributed_optimizer_is_saved_with_its_trainer(rank, size):
    net = network()
    trainer = gluon.Trainer(net.collect_params(), hvd.DistributedOptimizer(mx.optimizer.SGD(**SGD)))
    data = list(batches(size, rank))
    train(net, trainer, data[:1], SHARE)
    trainer.save_states(f"wrapped-{rank}.states")
    trainer.load_states(f"wrapped-{rank}.states")
    assert_all_close(train(net, trainer, data[1:], SHARE), trained_alone(size))


def check_batch_norm_across_ranks(rank, size):
    wanted = trained_alone(size, middle=nn.BatchNorm)
    for ctx in ([mx.cpu()], [mx.gpu(0), mx.gpu(1)]):
        net = network(ctx=ctx, middle=partial(hvd.SyncBatchNorm, num_devices=len(ctx)))
        trainer = hvd.DistributedTrainer(net.collect_params(), "sgd", SGD)
        assert_all_close(train(net, trainer, batches(size, rank), SHARE, ctx), wanted)


def trainers(params):
    yield 1, gluon.Trainer(params, "sgd", {"learning_rate": 1, "wd": 0.5}, "dist_sync")
    yield hvd.size(), hvd.DistributedTrainer(params, "sgd", {"learning_rate": 1, "wd": 0.5})


def scalars(count):
    params = [gluon.Parameter(f"p{i}", shape=1, init="ones") for i in range(count)]
    for param in params:
        param.initialize()
    return params


def check_a_gradient_that_only_some_ranks_have(rank, size):
    for kind in range(2):
        common, rare, unused = params = scalars(3)
        divisor, trainer = list(trainers(params))[kind]
        with autograd.record():
            loss = common.data() + (rare.data() if rank == 0 else 0)
        loss.backward()
        trainer.step(1, ignore_stale_grad=True)
        assert_close(common.data(), [0.5 - size / divisor])
        assert_close(rare.data(), [0.5 - 1 / divisor])
        assert_equal(unused.data(), [1])


def check_schedules_that_would_make_the_copies_differ_are_refused(rank, size):
    for name, settings in {
        "max_update": {"lr_scheduler": mx.lr_scheduler.CosineScheduler(100 + rank)},
        "num_update": {"begin_num_update": rank},
        "momentum": {"momentum": 1 / (2 + rank)},
    }.items():
        (param,) = scalars(1)
        trainer = gluon.Trainer([param], "sgd", settings, "dist_sync")
        with autograd.record():
            loss = param.data() * 2
        loss.backward()
        if size > 1:
            with pytest.raises(mx.MXNetError, match=f"the ranks disagree.*{name}="):
                trainer.step(1)
                param.data().wait_to_read()


def check_one_rank_may_read_the_schedule(rank, size):
    schedule = mx.lr_scheduler.PolyScheduler(10)
    net = network()
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"lr_scheduler": schedule}, "dist_sync")
    if rank == 0:
        schedule(5)
    weights = train(net, trainer, batches(size, rank), size * SHARE)
    assert_all_close(weights, weights)


def check_an_overflow_on_one_rank_skips_the_step_on_all(rank, size):
    (param,) = scalars(1)
    for _, trainer in trainers([param]):
        trainer._amp_loss_scaler = LossScaler()
        with autograd.record():
            loss = param.data() * (np.inf if rank == 0 else 1)
        loss.backward()
        trainer.step(1)
        assert_equal(param.data(), [1])
        assert trainer._amp_loss_scaler.loss_scale == 2**15


def check_sparse_gradients(rank, size):
    def trained(ids, make_trainer):
        table = nn.Embedding(size + 1, 2, weight_initializer="ones", sparse_grad=True)
        table.initialize()
        trainer = make_trainer(table.collect_params(), "sgd", {"learning_rate": 1})
        with autograd.record():
            loss = table(nd.array(ids))
        loss.backward()
        trainer.step(1)
        return table.weight.data()

    wanted = trained([*range(size), *[0] * size], gluon.Trainer)
    assert_equal(trained([rank, 0], lambda *a: gluon.Trainer(*a, kvstore="dist_sync")), wanted)
    assert_close(trained([rank, 0], hvd.DistributedTrainer), 1 + (wanted - 1) / size)


def check_an_asynchronous_step_is_divided_by_its_own_rank_s_batch_size(rank, size):
    """The rank that keeps the table is late for its first step, and has other batch sizes."""
    sparse = {"stype": "row_sparse", "grad_stype": "row_sparse"}
    table = gluon.Parameter("table", shape=(size, 1), init="zeros", **sparse)
    table.initialize()
    store = mx.kv.create("dist_async")
    trainer = gluon.Trainer([table], "sgd", {"learning_rate": 1}, store)
    row = nd.array([rank])
    for batch_size in (4 << rank, 32 << rank):
        with autograd.record():
            loss = nd.Embedding(row, table.row_sparse_data(row), size, 1, sparse_grad=True)
        loss.backward()
        time.sleep(0 if rank else 0.05)
        trainer.step(batch_size)
    store._barrier()
    wanted = [[-1 / (4 << each) - 1 / (32 << each)] for each in range(size)]
    assert_equal(table.row_sparse_data(nd.arange(size)).data, wanted)


def check_asynchronous_trainers_converge(rank, size):
    net = nn.Dense(1, use_bias=False, in_units=3)
    net.initialize()
    with pytest.raises(ValueError, match="update_on_kvstore"):
        gluon.Trainer(net.collect_params(), "sgd", None, "dist_async", None, False).step(1)
    store = mx.kv.create("dist_async")
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.5}, store)
    truth = np.array([[1, -2, 3]], "float32")

    def data():
        for step in range(80 + 10 * rank):
            # Or a rank that a busy machine held up could push its first gradient at the very end.
            if step < 80 and step % 2:
                store._barrier()
            x = sample(16, 3, seed=100 * rank + step)
            yield array(x), array(x @ truth.T)

    (weight,) = train(net, trainer, data(), 16)
    assert_close(weight, truth, 1e-3)
    if rank == 0:
        trainer.save_states("trainer.states")
        trainer.load_states("trainer.states")
        assert trainer.optimizer.num_update >= 80


def check_handwritten_gradients_are_summed_and_stale_ones_are_not(rank, size):
    for make in (
        hvd.DistributedTrainer,
        partial(gluon.Trainer, kvstore="dist_sync", update_on_kvstore=False),
    ):
        weight = gluon.Parameter("weight", shape=3)
        weight.initialize()
        trainer = make([weight], "sgd")
        for writers in (size, size, 1, 0):
            if rank < writers:
                weight.grad()[:] = 2
            trainer.allreduce_grads()
            assert_equal(weight.grad(), [2 * writers] * 3)
            trainer.update(1, ignore_stale_grad=True)
