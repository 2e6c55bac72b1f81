"""What the tests of behaviour share."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import mxnet as mx
from mxnet import nd

NUMBER_TYPES = ("float32", "float64", "float16", "uint8", "int8", "int32", "int64")
ALL_TYPES = (*NUMBER_TYPES, "bool", "int16", "uint16", "uint32", "uint64")
# For bad input whose exception class is not part of the contract.
REFUSED = (mx.MXNetError, ValueError, TypeError, IndexError, AssertionError)


def sample(*shape, seed=0):
    return np.random.RandomState(seed).uniform(-1, 1, shape).astype(np.float32)


def counting(*shape, dtype="float32"):
    return np.arange(np.prod(shape)).reshape(shape).astype(dtype)


def array(values, ctx=None):
    """An NDArray in the dtype of the NumPy array `values`."""
    return nd.array(values, ctx=ctx, dtype=values.dtype)


def leaf(values, grad_req="write", ctx=None):
    result = nd.array(values, ctx=ctx)
    result.attach_grad(grad_req)
    return result


def on_host(values):
    return values.asnumpy() if isinstance(values, nd.NDArray) else np.asarray(values)


def assert_equal(actual, wanted):
    actual, wanted = on_host(actual), on_host(wanted)
    assert actual.shape == wanted.shape
    np.testing.assert_array_equal(actual, wanted)


def assert_identical(actual, wanted):
    """Also in the type."""
    assert on_host(actual).dtype == on_host(wanted).dtype
    assert_equal(actual, wanted)


def assert_close(actual, wanted, relative=1e-5):
    """Agreement to `relative` of the largest wanted value, since terms may cancel."""
    actual, wanted = on_host(actual), on_host(wanted)
    assert actual.shape == wanted.shape
    scale = np.abs(wanted).max(initial=0)
    np.testing.assert_allclose(actual, wanted, rtol=0, atol=relative * scale, equal_nan=False)


def in_threads(work, count=4):
    """The results of `work(number)`, started in `count` threads at the same moment."""
    gate = threading.Barrier(count)

    def task(number):
        gate.wait()
        return work(number)

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(task, range(count)))


def search_path():
    """A PYTHONPATH on which another interpreter finds these tests and this `mxnet`."""
    inherited = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    folders = [Path(__file__).parent, *inherited, Path(mx.__file__).parents[1]]
    return os.pathsep.join(map(os.path.abspath, folders))


def run_alone(function, *arguments, timeout=120, **environment):
    """Calls a test module's function in a new interpreter and an empty folder.

    That process must end in time, with status 0 and without printing a traceback.
    """
    call = f"from {function.__module__} import {function.__name__} as f; f(*{arguments!r})"
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as log:
        child = subprocess.Popen(
            [sys.executable, "-X", "faulthandler", "-c", call],
            cwd=folder,
            env={**os.environ, "PYTHONPATH": search_path(), **environment},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            status = child.wait(timeout)
        except subprocess.TimeoutExpired:
            status = f"still running after {timeout} s"
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)  # With any process that it has forked.
            child.wait()
        log.seek(0)
        output = log.read().decode(errors="replace")
    assert status == 0, f"status {status}\n{output[-4000:]}"
    assert "Traceback" not in output, output[-4000:]
