"""Memory runs out at each allocation of a training step in turn."""

import contextlib
import ctypes
import resource
import subprocess
from pathlib import Path

import numpy as np
import pytest

import mxnet as mx
from capped import run_capped
from faults.predictor import predict
from faults.trainees import TRAINEES
from helpers import assert_equal, run_alone
from mxnet import nd, sym

POOL, NEW = 1, 2
FOR_GOOD = 2**40


@pytest.fixture(scope="module")
def preloaded(tmp_path_factory):
    """An environment in which every block of the pool is asked of failing_allocator.cc."""
    library = tmp_path_factory.mktemp("allocator") / "failing.so"
    source = Path(__file__).with_name("failing_allocator.cc")
    subprocess.run(
        ["c++", "-std=c++17", "-shared", "-fPIC", source, "-o", library, "-ldl"], check=True
    )
    return {"LD_PRELOAD": str(library), "SENNIT_DISABLE": "pool", "OMP_NUM_THREADS": "1"}


def attempt(work, kinds, first, count):
    """Does the work while allocations fail. Returns how many it made, and whether it raised."""
    allocator, has_raised = ctypes.CDLL(None), False
    allocator.start_failing(kinds, ctypes.c_long(first), ctypes.c_long(count))
    try:
        try:
            work()
            nd.waitall()
        finally:
            total = allocator.stop_failing()
    except MemoryError:
        has_raised = True
    except (mx.MXNetError, ValueError) as error:
        assert "out of memory" in str(error)
        has_raised = True
    try:
        nd.waitall()
    except mx.MXNetError as error:
        assert "out of memory" in str(error)
    return total, has_raised


def sweep(name, is_first_step, kinds, count):
    mx.random.seed(0)
    trainee = TRAINEES[name]()
    trainee.step()
    errors = point = 0
    while True:
        if is_first_step:
            trainee = TRAINEES[name]()
            nd.waitall()
        total, has_raised = attempt(trainee.step, kinds, point, count)
        errors += has_raised
        assert all(np.isfinite(each).all() for each in (trainee.step(), *trainee.weights())), point
        point += 1
        if point >= total and not has_raised:
            break
    assert errors >= 10
    for _ in range(60):
        trainee.step()
    assert trainee.has_learnt()


@pytest.mark.parametrize("name", TRAINEES)
def test_training_goes_on_after_the_pool_fails(name, preloaded):
    run_alone(sweep, name, False, POOL, FOR_GOOD, **preloaded)


@pytest.mark.parametrize("name", ["eager", "module"])
def test_the_first_step_can_be_repeated(name, preloaded):
    """It makes the deferred parameters and the optimizer's states."""
    run_alone(sweep, name, True, POOL, 2, **preloaded)


@pytest.mark.parametrize(
    ("name", "count", "disabled"),
    [("eager", 1, "pool"), ("hybridized", FOR_GOOD, "pool"), ("module", FOR_GOOD, "pool,inline")],
)
def test_training_goes_on_after_operator_new_fails(name, count, disabled, preloaded):
    run_alone(sweep, name, False, POOL | NEW, count, **preloaded | {"SENNIT_DISABLE": disabled})


def use_what_was_never_made():
    made = []
    nd.save("kept", [nd.ones(4)])
    (kept,) = nd.load("kept")
    for work in (lambda: made.append(nd.zeros(4)), lambda: nd.dot(nd.ones((4, 4)), kept, out=kept)):
        assert attempt(work, POOL, 0, FOR_GOOD)[1]
    assert_equal(kept, np.ones(4))  # An update that fails leaves the old values.
    for use in (lambda x: x, nd.relu, lambda x: x.__iadd__(1), lambda x: x):
        with pytest.raises(mx.MXNetError, match=r"has no values.*out of memory"):
            use(made[0]).asnumpy()
    made[0][:] = 2
    assert_equal(made[0], [2] * 4)
    nd.waitall()


@pytest.mark.parametrize("disabled", ["pool", "pool,inline"])
def test_an_array_that_got_no_memory_is_refused_until_it_is_written(disabled, preloaded):
    run_alone(use_what_was_never_made, **preloaded | {"SENNIT_DISABLE": disabled})


def outgrow_the_address_space():
    size = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (size + 2**31, size + 2**31))
    graph = sym.relu(sym.var("data"))
    with pytest.raises(mx.MXNetError, match=r"the input 'data'.*out of memory"):
        predict(graph, {}, np.broadcast_to(np.float32(1), (2**20, 2**12)))
    nd.waitall()
    assert_equal(predict(graph, {}, np.ones((2, 3), np.float32)), np.ones((2, 3)))


def test_a_predictor_refuses_a_batch_that_it_cannot_hold():
    run_alone(outgrow_the_address_space, OMP_NUM_THREADS="1")


def multiply_without_room():
    x = nd.ones((2, 64))
    try:
        assert_equal(nd.FullyConnected(x, x, num_hidden=2, no_bias=True), np.full((2, 2), 64))
    except mx.MXNetError as error:
        assert "out of memory" in str(error)


@pytest.mark.skipif(not mx.runtime.Features().is_enabled("MKLDNN"), reason="there is no oneDNN")
@pytest.mark.parametrize("megabytes", [1, 2, 4, 8])
def test_onednn_is_not_left_to_run_out_of_memory(megabytes):
    run_capped(multiply_without_room, megabytes=megabytes)


# Each gives back an identity matrix.
BLAS_CALLS = {
    "dot": lambda x: nd.dot(x, x),
    "potrf": nd.linalg.potrf,
    "inverse": nd.linalg.inverse,
    "svd": lambda x: mx.np.diag(mx.np.linalg.svd(x.as_np_ndarray())[1]),
    "eig": lambda x: mx.np.diag(mx.np.linalg.eig(x.as_np_ndarray())[0]),
}


def call_the_blas(name):
    assert_equal(BLAS_CALLS[name](nd.eye(200, dtype="float64")), np.eye(200))


def call_the_blas_without_room(name):
    with pytest.raises(mx.MXNetError, match="out of memory"):
        call_the_blas(name)


def call_the_blas_once_the_room_has_gone(name):
    small = nd.eye(2, dtype="float64")
    nd.dot(small, small).wait_to_read()
    ballast = []
    with contextlib.suppress(MemoryError):
        while True:
            ballast.append(np.empty(8 << 20, np.uint8))
    ballast.pop()
    call_the_blas(name)


@pytest.mark.parametrize("name", BLAS_CALLS)
def test_the_blas_is_not_left_to_run_out_of_memory(name, monkeypatch):
    run_capped(call_the_blas_without_room, name, megabytes=20)
    monkeypatch.setenv("MXNET_ENGINE_TYPE", "NaiveEngine")  # Both calls are on one thread.
    run_capped(call_the_blas_once_the_room_has_gone, name, megabytes=100)


def find_a_spectrum_without_room(name):
    # The matrix, the results and the BLAS's buffer fit. LAPACK's copies do not.
    matrix = mx.np.eye(2000, dtype="float64")
    with pytest.raises(mx.MXNetError, match="out of memory"):
        getattr(mx.np.linalg, name)(matrix)[0].wait_to_read()


@pytest.mark.parametrize("name", ["svd", "eig"])
def test_a_lack_of_working_memory_is_not_taken_for_divergence(name):
    run_capped(find_a_spectrum_without_room, name, megabytes=185)
