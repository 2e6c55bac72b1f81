"""Optimizer classes, their saved states, and the Python forms of the update operators."""

import os
import pickle

import numpy as np
import pytest

import mxnet as mx
from helpers import assert_close, assert_equal, sample
from mxnet import autograd, gluon, nd
from mxnet import optimizer as opt

BUILT_IN = sorted(name for name in opt.Optimizer.opt_registry if not name.startswith("_"))


def step(updater, weight, seed):
    updater(0, nd.array(sample(3, 4, seed=seed), weight.context, weight.dtype), weight)


def fresh_updater():
    return opt.get_updater(opt.SGD())


@pytest.mark.parametrize("name", sorted(set(BUILT_IN) - {"test", "sgld"}))
def test_descends(name):
    updater, weight = opt.get_updater(opt.create(name)), nd.array(sample(3, 4))
    for _ in range(20):
        updater(0, weight.copy(), weight)
    assert np.linalg.norm(weight.asnumpy()) < np.linalg.norm(sample(3, 4))


@pytest.mark.parametrize("name", BUILT_IN)
def test_resumes_on_another_device(name):
    first = opt.get_updater(opt.create(name, multi_precision=True))
    weight = nd.array(sample(3, 4), dtype="float16")
    for seed in (1, 2):
        step(first, weight, seed)
    second, copy = fresh_updater(), weight.copyto(mx.gpu(0))
    second.set_states(first.get_states(dump_optimizer=True))
    for updater, each in ((first, weight), (second, copy)):
        mx.random.seed(0, each.context)
        step(updater, each, 3)
    assert_equal(copy, weight)


def test_sgld_adds_noise_with_the_rate_as_its_variance():
    weight = nd.zeros(100_000)
    opt.SGLD(learning_rate=0.25).update(0, weight, nd.ones_like(weight), None)
    assert weight.asnumpy().mean() == pytest.approx(-0.125, abs=0.01)
    assert weight.asnumpy().var() == pytest.approx(0.25, abs=0.01)


def test_adamax_leaves_elements_without_a_gradient():
    weight = nd.ones(2)
    opt.get_updater(opt.Adamax(learning_rate=0.5))(0, nd.array([0, 3]), weight)
    assert_close(weight, [1, 0.5])


def test_dcasgd_with_momentum():
    updater = opt.get_updater(opt.DCASGD(momentum=0.5, lamda=0.25, learning_rate=1))
    weight = nd.zeros(2)
    for _ in range(2):
        updater(0, nd.full(2, 2), weight)
    assert_equal(weight, [-3, -3])  # The second gradient is 2 + 0.25 * 4 * -2.


def test_trainer_resumes(tmp_path):
    def trained(steps, start, load=None):
        weight = gluon.Parameter("weight", shape=(3,), lr_mult=0.5)
        weight.initialize(ctx=[mx.cpu(0), mx.cpu(1)])
        weight.set_data(start)
        trainer = gluon.Trainer([weight], "adam", {"learning_rate": 0.25})
        if load:
            trainer.load_states(load)
        for _ in range(steps):
            with autograd.record():
                losses = [each * each for each in weight.list_data()]
            autograd.backward(losses)
            trainer.step(2)
        trainer.save_states(tmp_path / "states")
        assert_equal(*weight.list_data())
        return weight.list_data()[0]

    start = nd.array(sample(3))
    assert_equal(trained(4, start), trained(2, trained(2, start), tmp_path / "states"))


class Command:
    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


def test_states_cannot_run_code(tmp_path):
    folder = str(tmp_path / "made")
    for command in (Command(os.mkdir, folder), Command(eval, f"open({folder!r}, 'w')")):
        with pytest.raises(mx.MXNetError, match="not allowed"):
            fresh_updater().set_states(pickle.dumps({0: command}))
    assert not os.path.exists(folder)


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"cmxnet.optimizer\nSGD\n(N}Vupdate\nNstb.", "change SGD"),
        (b"cmxnet.optimizer.optimizer\nndarray.save\n.", "not allowed"),
        (pickle.dumps({0: np.array([None])}, 4), "not one of numbers"),
        (pickle.dumps({0: Command(bytearray, 2**40)}), "cannot load"),
        (pickle.dumps([1]), "holds a list"),
        (pickle.dumps({0: None})[:-2], "cannot load"),
        (b"", "cannot load"),
    ],
)
def test_bad_states_change_nothing(contents, cause):
    updater = fresh_updater()
    updater.states["kept"] = None
    with pytest.raises(mx.MXNetError, match=cause):
        updater.set_states(contents)
    assert list(updater.states) == ["kept"]


@pytest.mark.parametrize("protocol", range(5))
def test_states_in_every_protocol(protocol):
    schedule = mx.lr_scheduler.FactorScheduler(np.int64(2), base_lr=0.001)
    optimizer = opt.Adam(lr_scheduler=schedule, wd=np.float32(0.5))
    optimizer.extra = np.arange(3.0)
    updater = fresh_updater()
    updater.set_states(pickle.dumps(({0: (nd.ones(2), None)}, optimizer), protocol))
    assert_equal(updater.states[0][0], [1, 1])
    assert_equal(updater.optimizer.extra, [0, 1, 2])
    assert (updater.optimizer.wd, updater.optimizer.lr_scheduler.step) == (0.5, 2)


class Helper:
    pass


class OwnSchedule(mx.lr_scheduler.LRScheduler):
    pass


class OwnOptimizer(opt.SGD):
    pass


def test_own_classes_load_once_they_are_allowed():
    optimizer = OwnOptimizer(lr_scheduler=OwnSchedule())
    optimizer.helper = Helper()
    saved, updater = opt.get_updater(optimizer).get_states(True), fresh_updater()
    for klass, allow in ((OwnOptimizer, opt.register), (Helper, opt.allow_in_states)):
        with pytest.raises(mx.MXNetError, match=klass.__name__):
            updater.set_states(saved)
        allow(klass)
    updater.set_states(saved)
    assert type(updater.optimizer) is OwnOptimizer
    assert type(updater.optimizer.lr_scheduler) is OwnSchedule


def test_all_finite_accumulates():
    flag = nd.ones(1)
    for values, wanted in (([1], 1), ([np.inf], 0), ([1], 0)):
        nd.multi_all_finite(nd.array(values), num_arrays=1, init_output=False, out=flag)
        assert_equal(flag, [wanted])
    assert_equal(nd.all_finite(nd.ones(2), out=flag), [1])


def test_the_forms_of_adamw_agree():
    def arrays(dtype, *extra):
        return [nd.ones(2, dtype=dtype), nd.ones(2, dtype=dtype), nd.ones(2), nd.ones(2), *extra]

    one, lists = {"lr": 0.5, "eta": 0.25, "wd": 0.5}, {"lrs": [0.5], "etas": [0.25], "wds": [0.5]}
    plain, mixed = arrays("float32"), arrays("float16", nd.ones(2))
    results = [
        nd.contrib.adamw_update(*arrays("float32"), 1, **one),
        nd.contrib.mp_adamw_update(*arrays("float16", nd.ones(2)), nd.ones(1), **one),
        nd.contrib.multi_adamw_update(*([each] for each in plain), 1, **lists),
        nd.contrib.multi_mp_adamw_update(*([each] for each in mixed), 1, **lists),
    ]
    for result in results:
        assert_close(result, [0.75, 0.75])
