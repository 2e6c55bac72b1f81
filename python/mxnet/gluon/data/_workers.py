"""Pools of worker processes and threads, with the `apply_async` of `multiprocessing.Pool`.

The standard process pools wait for ever on a worker that is killed, or killed in mid-message. Here
each worker has a socket of its own. A task is a parcel whose descriptor goes down the socket; the
worker replaces the contents with the outcome and answers with one byte. Nobody blocks in a write,
and a result that nobody wants is freed by closing its parcel.
"""

from __future__ import annotations

import array
import concurrent.futures
import contextlib
import math
import multiprocessing
import multiprocessing.connection
import os
import pickle
import signal
import socket
import threading
import time
import traceback
import weakref
from collections.abc import Callable, Sequence
from typing import Any, BinaryIO

from ... import _core, autograd, context
from ..._generators import generators
from . import _parcels

MAX_TASKS_PER_WORKER = 16  # Unanswered ones. They must fit in the socket's buffer.
_LIVENESS_SECONDS = 0.5  # A dead worker's own children may keep its socket open.
_EXIT_SECONDS = 1.0

_parent_only: weakref.WeakSet[socket.socket | BinaryIO] = weakref.WeakSet()


def _close_parent_only() -> None:
    """No forked child keeps these open, so workers see their parent go and results are freed."""
    for each in list(_parent_only):
        each.close()


os.register_at_fork(after_in_child=_close_parent_only)


class WorkerTraceback(Exception):
    """The cause of an error from a worker process: the traceback there."""


def _timed_out(timeout: float | None) -> Exception:
    return multiprocessing.TimeoutError(
        f"a DataLoader worker made no batch within timeout={timeout} seconds"
    )


def _require_owner(owner: int) -> None:
    if os.getpid() != owner:
        raise RuntimeError(
            "this epoch's DataLoader workers serve the process that began it; "
            "after a fork, begin a new epoch"
        )


def _portable(error: Exception) -> Exception:
    """The error, or a stand-in if it does not survive pickling."""
    try:
        return pickle.loads(pickle.dumps(error))
    except Exception:
        return RuntimeError(f"{type(error).__name__}: {error}")


def _perform(parcel: BinaryIO) -> None:
    try:
        function, arguments = _parcels.unpack(parcel)
        _parcels.pack(parcel, (function(*arguments), None))
    except Exception as error:
        _parcels.pack(parcel, (_portable(error), traceback.format_exc()))


def _serve(channel: socket.socket, setup: Sequence[Any]) -> None:
    """A worker process's life, which ends when the parent closes the channel."""
    _core.stop_using_thread_pool()  # The workers are the parallelism.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # The parent's handler is not for workers.
    channel.setblocking(True)
    initializer, arguments = setup
    initializer(*arguments)
    with autograd.pause(), context.cpu(), contextlib.suppress(ConnectionError):
        while descriptors := socket.recv_fds(channel, 1, 1)[1]:
            with _parcels.from_descriptor(descriptors[0]) as parcel:
                _perform(parcel)
            channel.send(b".", socket.MSG_NOSIGNAL)


class _Worker:
    """The parent's side of one process."""

    def __init__(self, setup: Sequence[Any]) -> None:
        # Programs for MXNet expect fork, which Python 3.14 no longer picks by itself.
        method = multiprocessing.get_start_method(allow_none=True) or "fork"
        self.sent = self.answered = 0
        with contextlib.ExitStack() as until_started:
            self.channel, theirs = socket.socketpair()
            until_started.enter_context(theirs)
            self.channel.setblocking(True)
            _parent_only.add(self.channel)
            cargo: Any = setup
            if method != "fork":
                cargo = _parcels.Luggage(setup)
                until_started.enter_context(cargo.parcel)
            starter: Any = multiprocessing.get_context(method)
            self.process = starter.Process(target=_serve, args=(theirs, cargo), daemon=True)
            try:
                self.process.start()
            except BaseException:
                self.channel.close()
                raise

    def send(self, parcel: BinaryIO) -> None:
        rights = socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", [parcel.fileno()])
        self.sent += 1
        with contextlib.suppress(ConnectionError):  # The wait for the answer reports a death.
            self.channel.sendmsg([b"."], [rights], socket.MSG_NOSIGNAL)

    def await_answers(self, count: int, timeout: float | None) -> None:
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while self.answered < count:
            patience = min(_LIVENESS_SECONDS, max(deadline - time.monotonic(), 0))
            if multiprocessing.connection.wait([self.channel], patience):
                answers = b""
                with contextlib.suppress(ConnectionError):
                    answers = self.channel.recv(MAX_TASKS_PER_WORKER)
                if not answers:
                    raise self._death()
                self.answered += len(answers)
            elif not self.process.is_alive():
                raise self._death()
            elif time.monotonic() >= deadline:
                raise _timed_out(timeout)

    def _death(self) -> RuntimeError:
        self.process.join(_EXIT_SECONDS)
        code = self.process.exitcode
        if code is None:
            fate = "closed its connection"
        elif code >= 0:
            fate = f"exited with status {code}"
        else:
            fate = f"died of signal {-code} ({signal.strsignal(-code)})"
            if -code == signal.SIGKILL:
                fate += "; the system may be out of memory"
        return RuntimeError(f"the DataLoader worker with pid {self.process.pid} {fate}")


def _stop(workers: list[_Worker], owner: int) -> None:
    if os.getpid() != owner:
        return
    for worker in workers:
        worker.channel.close()
        if worker.answered < worker.sent or not worker.sent:
            worker.process.kill()  # The others leave by themselves, flushing their output.
    for worker in workers:
        worker.process.join(_EXIT_SECONDS)
        worker.process.kill()
        worker.process.join()
        with contextlib.suppress(ValueError):  # Someone else collected its exit status.
            worker.process.close()


class ProcessPool:
    """`size` processes that take tasks in turn, after each has run `initializer(*arguments)`.

    The pool ends when it is dropped, and when a wait fails: by a death, a timeout or an interrupt.
    """

    def __init__(
        self,
        size: int,
        initializer: Callable[..., None],
        arguments: tuple[Any, ...],
        timeout: float | None,
    ) -> None:
        self._workers: list[_Worker] = []
        self._owner, self._timeout, self._turn = os.getpid(), timeout, 0
        self._lock = threading.Lock()
        self._failure = "they were shut down"
        self.terminate = weakref.finalize(self, _stop, self._workers, self._owner)
        try:
            for _ in range(size):
                self._workers.append(_Worker((initializer, arguments)))
        except BaseException:
            self.terminate()
            raise

    @property
    def is_running(self) -> bool:
        return self.terminate.alive and os.getpid() == self._owner

    def apply_async(self, func: Callable[..., Any], args: tuple[Any, ...] = ()) -> _ProcessResult:
        _require_owner(self._owner)  # First, since a child may inherit the lock held.
        with self._lock:
            worker = self._workers[self._turn % len(self._workers)]
            self._turn += 1
            self._await(worker, worker.sent + 1 - MAX_TASKS_PER_WORKER, self._timeout)
            result = _ProcessResult(self, worker, worker.sent + 1)
            _parcels.pack(result.parcel, (func, args))
            worker.send(result.parcel)
        return result

    def _await(self, worker: _Worker, count: int, timeout: float | None) -> None:
        """The caller holds the lock."""
        if not self.is_running:
            raise RuntimeError(f"this epoch's DataLoader workers are gone: {self._failure}")
        try:
            worker.await_answers(count, timeout)
        except BaseException as error:
            self._failure = str(error) or type(error).__name__
            self.terminate()
            raise


class _ProcessResult:
    def __init__(self, pool: ProcessPool, worker: _Worker, number: int) -> None:
        self._pool, self._worker, self._number = pool, worker, number
        self.parcel = _parcels.new()
        _parent_only.add(self.parcel)
        self._close = weakref.finalize(self, self.parcel.close)

    def get(self, timeout: float | None = None) -> Any:
        """The task's result, or its error. It can be taken once."""
        _require_owner(self._pool._owner)
        try:
            with self._pool._lock:
                self._pool._await(self._worker, self._number, timeout)
            outcome, trace = _parcels.unpack(self.parcel)
        finally:
            self._close()
        if trace is None:
            return outcome
        try:
            raise outcome from WorkerTraceback("\n" + trace)
        finally:
            del outcome  # A cycle through this frame would keep the workers alive.


class ThreadPool:
    """`size` threads with generators of their own. They end when the pool is dropped."""

    def __init__(self, size: int) -> None:
        self._executor = concurrent.futures.ThreadPoolExecutor(
            size, "DataLoader", generators.use_own
        )
        self._owner = os.getpid()

    @property
    def is_running(self) -> bool:
        return os.getpid() == self._owner

    def apply_async(self, func: Callable[..., Any], args: tuple[Any, ...] = ()) -> _ThreadResult:
        _require_owner(self._owner)
        return _ThreadResult(self._executor.submit(func, *args))


class _ThreadResult:
    def __init__(self, future: concurrent.futures.Future[Any]) -> None:
        self._future, self._owner = future, os.getpid()

    def __del__(self, getpid: Callable[[], int] = os.getpid) -> None:  # `os` may be gone at exit.
        if getpid() == self._owner:  # A child may inherit the future's lock held.
            self._future.cancel()

    def get(self, timeout: float | None = None) -> Any:
        _require_owner(self._owner)
        if not concurrent.futures.wait([self._future], timeout).done:
            raise _timed_out(timeout)
        try:
            return self._future.result()
        finally:
            del self  # An error's cycle through this frame would keep the threads alive.
