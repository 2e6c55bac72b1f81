"""The training step: Trainer, optimizers, schedules and metrics."""

import math
import pickle

import numpy as np
import pytest

import mxnet as mx
from helpers import assert_close, assert_equal, sample
from mxnet import autograd, gluon, nd


def parameter(values, name="weight", ctx=None, **settings):
    made = gluon.Parameter(name, shape=np.shape(values), **settings)
    made.initialize(ctx=ctx)
    made.set_data(nd.array(values, dtype=made.dtype))
    return made


def give_gradients(weight, *gradients):
    with autograd.record():
        products = [
            copy * nd.array(gradient, copy.context, copy.dtype)
            for copy, gradient in zip(weight.list_data(), gradients, strict=True)
        ]
    autograd.backward(products)


def adam(weight, **options):
    return gluon.Trainer([weight], "adam", {"learning_rate": 0.1}, **options)


def test_sgd():
    wanted, velocity = sample(5), 0
    weight = parameter(wanted, lr_mult=0.5, wd_mult=2)
    settings = {"learning_rate": 0.2, "momentum": 0.9, "wd": 0.1, "clip_gradient": 0.1}
    trainer = gluon.Trainer([weight], "sgd", settings)
    for seed in range(1, 4):
        gradient = sample(5, seed=seed)
        give_gradients(weight, gradient)
        trainer.step(4)
        velocity = 0.9 * velocity - 0.1 * (np.clip(gradient / 4, -0.1, 0.1) + 0.2 * wanted)
        wanted = wanted + velocity
    assert_close(weight.data(), wanted)


def test_adam():
    wanted, mean, square = sample(5), 0, 0
    weight = parameter(wanted)
    trainer = gluon.Trainer([weight], mx.optimizer.Adam(0.1))
    for step in range(1, 4):
        gradient = sample(5, seed=step)
        give_gradients(weight, gradient)
        trainer.step(1)
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        wanted = wanted - 0.1 * mean / (1 - 0.9**step) / np.sqrt(square / (1 - 0.999**step))
    assert_close(weight.data(), wanted)


@pytest.mark.parametrize(
    ("name", "settings"), [("sgd", {}), ("sgd", {"momentum": 1e-9}), ("adam", {})]
)
def test_multi_precision_keeps_steps_that_float16_would_lose(name, settings):
    weight = parameter([1], dtype="float16")
    trainer = gluon.Trainer(
        [weight], name, {"learning_rate": 1e-4, "multi_precision": True, **settings}
    )
    for _ in range(50):
        give_gradients(weight, [1])
        trainer.step(1)
    assert_equal(weight.data(), np.float16([0.995]))


@pytest.mark.parametrize(
    "contexts",
    [
        [mx.cpu(0), mx.cpu(1)],
        [mx.gpu(0), mx.gpu(1)],
        [mx.cpu(0), mx.gpu(0)],
    ],
    ids=str,
)
@pytest.mark.parametrize(
    "options",
    [{}, {"kvstore": "local"}, {"update_on_kvstore": False}, {"kvstore": "teststore"}],
    ids=str,
)
def test_replicas_train_as_one(contexts, options):
    single, spread = parameter(sample(3)), parameter(sample(3), ctx=contexts)
    trainers = [adam(single), adam(spread, **options)]
    for seed in range(3):
        halves = sample(2, 3, seed=seed)
        give_gradients(single, halves.sum(0))
        give_gradients(spread, *halves)
        for trainer in trainers:
            trainer.step(2)
    for copy in spread.list_data():
        assert_close(copy, single.data())


LAYOUTS = {
    "one": ([mx.cpu(1)], {}),
    "in the store": ([mx.cpu(2), mx.cpu(3)], {}),
    "on each": ([mx.cpu(0), mx.gpu(0), mx.gpu(1)], {"update_on_kvstore": False}),
}


def take_steps(weight, trainer, seeds):
    count = len(weight.list_ctx())
    for seed in seeds:
        give_gradients(weight, *[sample(3, seed=seed) / count] * count)
        trainer.step(1)


@pytest.mark.parametrize("after", LAYOUTS)
@pytest.mark.parametrize("before", LAYOUTS)
def test_saved_states_resume_on_any_contexts(before, after, tmp_path):
    first = parameter(sample(3), ctx=LAYOUTS[before][0])
    trainer = adam(first, **LAYOUTS[before][1])
    take_steps(first, trainer, range(3))
    trainer.save_states(tmp_path / "adam.states")
    second = parameter(first.list_data()[0].asnumpy(), ctx=LAYOUTS[after][0])
    resumed = adam(second, **LAYOUTS[after][1])
    resumed.load_states(tmp_path / "adam.states")
    take_steps(first, trainer, range(3, 5))
    take_steps(second, resumed, range(3, 5))
    for copy in second.list_data():
        assert_close(copy, first.list_data()[0])


@pytest.mark.parametrize("in_place", [False, True])
def test_a_store_keeps_its_states_and_sees_changed_weights(in_place):
    weight = parameter([0], ctx=[mx.cpu(0), mx.cpu(1)])
    trainer = gluon.Trainer([weight], "sgd", {"learning_rate": 1, "momentum": 0.5})
    give_gradients(weight, [1], [1])
    trainer.step(1)
    if in_place:
        for copy in weight.list_data():
            copy[:] = 10
    else:
        weight.set_data(nd.array([10]))
    give_gradients(weight, [1], [1])
    trainer.step(1)
    assert_equal(weight.data(mx.cpu(1)), [7])


def test_a_new_value_replaces_the_stores_master_copy():
    weight = parameter([0], ctx=[mx.cpu(0), mx.cpu(1)], dtype="float16")
    trainer = gluon.Trainer([weight], "sgd", {"learning_rate": 1, "multi_precision": True})
    for value in (0, 10):
        weight.set_data(nd.array([value], dtype="float16"))
        give_gradients(weight, [1], [1])
        trainer.step(1)
        assert_equal(weight.data(mx.cpu(1)), [value - 2])


def test_a_store_leaves_out_a_context_that_got_no_data():
    weight = parameter([0], ctx=[mx.cpu(0), mx.cpu(1)])
    trainer = gluon.Trainer([weight], "sgd", {"learning_rate": 1})
    give_gradients(weight, [1], [1])
    trainer.step(1)
    with autograd.record():
        y = weight.data(mx.cpu(1)) * 5
    y.backward()
    trainer.step(1)
    assert_equal(weight.data(mx.cpu(0)), [-7])


def test_the_halves_of_a_step():
    weight = parameter([0], ctx=[mx.cpu(0), mx.cpu(1)])
    trainer = gluon.Trainer([weight], "sgd", {"learning_rate": 1})
    give_gradients(weight, [1], [2])
    trainer.allreduce_grads()
    assert_equal(weight.grad(mx.cpu(0)), [3])
    trainer.update(3)
    assert_equal(weight.data(mx.cpu(1)), [-1])
    with pytest.raises(AssertionError, match="update_on_kvstore=False"):
        adam(weight, update_on_kvstore=True).allreduce_grads()
    with pytest.raises(ValueError, match="update_on_kvstore"):
        adam(weight, kvstore=None, update_on_kvstore=True).step(1)


def test_a_stale_gradient_stops_the_whole_step_unless_it_is_ignored():
    used, unused = parameter([1], "a"), parameter([1], "b")
    trainer = gluon.Trainer([used, unused], "sgd", {"learning_rate": 1, "wd": 0.5})
    give_gradients(used, [2])
    with pytest.raises(UserWarning, match="ignore_stale_grad"):
        trainer.step(1)
    assert_equal(used.data(), [1])
    trainer.step(1, ignore_stale_grad=True)
    assert_equal(used.data(), [-1.5])
    assert_equal(unused.data(), [1])


def test_the_rate_is_set_by_hand_or_by_a_schedule():
    weight = parameter([0])
    trainer = gluon.Trainer([weight], "sgd")
    trainer.set_learning_rate(0.5)
    assert trainer.learning_rate == 0.5
    schedule = mx.lr_scheduler.MultiFactorScheduler([1, 2], 0.5, base_lr=4)
    trainer = gluon.Trainer([weight], "sgd", {"lr_scheduler": schedule})
    for _ in range(4):
        give_gradients(weight, [-1])
        trainer.step(1)
    assert_equal(weight.data(), [4 + 2 + 1 + 1])
    with pytest.raises(UserWarning):
        trainer.set_learning_rate(1)


@pytest.mark.parametrize(
    ("schedule", "rates"),
    [
        (mx.lr_scheduler.FactorScheduler(2, 0.5, 0.3, base_lr=1), [1, 1, 1, 0.5, 0.5, 0.3]),
        (mx.lr_scheduler.FactorScheduler(1.5, 0.5, base_lr=8), [8, 8, 4, 4, 2, 1]),
        (mx.lr_scheduler.PolyScheduler(4, 1, warmup_steps=2), [0, 0.5, 1, 0.25, 0, 0]),
        (mx.lr_scheduler.CosineScheduler(3, 5, final_lr=1), [5, 4, 2, 1, 1, 1]),
    ],
)
def test_schedules(schedule, rates):
    assert [schedule(update) for update in range(6)] == pytest.approx(rates)


def test_an_optimizer_of_ones_own():
    @mx.optimizer.register
    class SignDescent(mx.optimizer.Optimizer):
        def update(self, index, weight, grad, state):
            self._update_count(index)
            weight -= self._get_lr(index) * nd.sign(grad)

    weight = parameter([0, 0], lr_mult=2)
    trainer = gluon.Trainer([weight], "signdescent", {"learning_rate": 1})
    give_gradients(weight, [5, -0.1])
    trainer.step(1)
    assert_equal(weight.data(), [-2, 2])
    assert trainer.optimizer.num_update == 1


def test_a_pickled_optimizer_leaves_the_parameters_out():
    trainer = gluon.Trainer([parameter(np.zeros(10_000))], "sgd", {"momentum": 0.5})
    saved = pickle.dumps(trainer.optimizer)
    assert len(saved) < 2_000 and b"mxnet.optimizer.optimizer" in saved
    assert pickle.loads(saved).momentum == 0.5


def test_an_unknown_store_is_refused():
    with pytest.raises(ValueError, match="no kvstore is named"):
        gluon.Trainer([parameter([0])], "sgd", kvstore="dist_snyc")


def test_accuracy():
    metric = mx.metric.create("acc")
    assert math.isnan(metric.get()[1])
    metric.update([nd.array([1, 0])], [nd.array([[0, 1], [0, 1]])])
    metric.reset_local()
    metric.update(nd.array([2, 3]), nd.array([2, 3]))
    assert (metric.get(), metric.get_global()) == (("accuracy", 1), ("accuracy", 0.75))
    with pytest.raises(ValueError):
        metric.update([nd.zeros(3)], [nd.zeros((2, 4))])


def test_several_metrics_at_once():
    def gap(label, pred):
        return abs(label - pred).sum(), label.size

    metric = mx.metric.create(["accuracy", "loss", gap])
    metric.update_dict({"label": nd.array([1, 2])}, {"output": nd.array([1, 6])})
    assert metric.get_name_value() == [("accuracy", 0.5), ("loss", 3.5), ("gap", 2)]


@pytest.mark.parametrize("stype", ["default", "row_sparse"])
def test_allreduce_grads_sums_what_was_written_by_hand_since_the_last_step(stype):
    weight = gluon.Parameter("weight", shape=(2, 2), grad_stype=stype)
    weight.initialize(ctx=[mx.cpu(0), mx.cpu(1)])
    trainer = gluon.Trainer([weight], "sgd", update_on_kvstore=False)
    for writers in (2, 2, 1):
        for grad in weight.list_grad()[:writers]:
            nd.ones((2, 2)).tostype(stype).copyto(grad)
        trainer.allreduce_grads()
        assert_equal(weight.list_grad()[1], np.full((2, 2), writers))
        trainer.update(1, ignore_stale_grad=True)
