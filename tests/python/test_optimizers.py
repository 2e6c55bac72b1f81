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


def scheduled(name):
    extras = {"lars": {"momentum": 0.9, "eta": 1}, "lbsgd": {"momentum": 0.9, "batch_scale": 2}}
    schedule = mx.lr_scheduler.FactorScheduler(1, 0.8, base_lr=0.05)
    return {"learning_rate": 0.05, "lr_scheduler": schedule, **extras.get(name, {})}


def copies_after_trainer(name, contexts):
    params = [gluon.Parameter(f"w{i}", shape=(2, 2), init="ones") for i in range(2)]
    for param in params:
        param.initialize(ctx=contexts)
    trainer = gluon.Trainer(params, name, scheduled(name), update_on_kvstore=False)
    for _ in range(4):
        with autograd.record():
            losses = [(param.data(ctx) ** 2).sum() for param in params for ctx in contexts]
        autograd.backward(losses)
        trainer.step(len(contexts))
    return [param.list_data() for param in params]


def copies_after_module(name, contexts):
    layer = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=2, no_bias=True)
    loss = mx.sym.MakeLoss(mx.sym.FullyConnected(layer, num_hidden=2, no_bias=True) ** 2)
    module = mx.mod.Module(loss, label_names=None, context=contexts)
    module.bind([("data", (2, 2))])
    module.init_params(mx.init.Constant(0.5))
    module.init_optimizer("device", name, scheduled(name))
    for _ in range(4):
        module.forward_backward(mx.io.DataBatch([nd.array(sample(2, 2))]))
        module.update()
    return module._exec_group.param_arrays


@pytest.mark.parametrize("copies_after", [copies_after_trainer, copies_after_module])
@pytest.mark.parametrize("name", BUILT_IN)
def test_copies_that_update_themselves_train_as_one(name, copies_after, monkeypatch):
    monkeypatch.setenv("MXNET_UPDATE_ON_KVSTORE", "0")
    mx.random.seed(0)
    alone = copies_after(name, [mx.cpu(0)])
    mx.random.seed(0)
    for (wanted,), (first, second) in zip(
        alone, copies_after(name, [mx.cpu(0), mx.cpu(1)]), strict=True
    ):
        assert_equal(second, first)
        assert_close(first, wanted)


def test_lbsgd_resumes_between_two_steps_on_another_device():
    first, weight = opt.get_updater(opt.LBSGD(batch_scale=2)), nd.array(sample(3, 4))
    step(first, weight, 1)
    second, copy = fresh_updater(), weight.copyto(mx.gpu(0))
    second.set_states(first.get_states(dump_optimizer=True))
    step(first, weight, 2)
    step(second, copy, 2)
    assert_close(copy, weight)


@pytest.mark.parametrize("name", sorted(set(BUILT_IN) - {"sgld"}))
def test_a_negative_bound_clips_nothing(name):
    weights = nd.array(sample(3, 4)), nd.array(sample(3, 4))
    for bound, weight in zip((None, -1), weights, strict=True):
        step(opt.get_updater(opt.create(name, clip_gradient=bound)), weight, 1)
    assert_equal(*weights)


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
