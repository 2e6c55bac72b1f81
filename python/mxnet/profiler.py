"""Where time and memory go: a table for each operator, and a trace for Perfetto."""

from __future__ import annotations

import os
import threading
import warnings
from collections.abc import Collection
from typing import Any

from . import _core
from .base import MXNetError

_PARTS = ("profile_symbolic", "profile_imperative", "profile_memory", "profile_api")
_COLUMNS = ("total", "avg", "min", "max", "count")  # In the order of the core's Summary::Column.


def _check_choice(name: str, value: Any, choices: Collection[Any], error: type[Exception]) -> None:
    if value not in choices:
        raise error(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def _require_worker(process: str) -> None:
    _check_choice("profile_process", process, ("worker", "server"), KeyError)
    if process == "server":
        raise MXNetError("there is no server to profile: the workers share that work")


def set_config(**kwargs: Any) -> None:
    """Says what to record, and where. A setting that is not given returns to its default.

    `filename` takes the trace. `profile_symbolic`, `profile_imperative`, `profile_memory` and
    `profile_api` are on by default, and `profile_all` overrides them. `aggregate_stats` keeps the
    totals for `dumps`. Unless `continuous_dump` is off, the trace is extended every `dump_period`
    seconds.
    """
    _core.configure_profiler(
        {
            name: os.fsencode(value if name == "filename" else str(value))
            for name, value in kwargs.items()
        }
    )


def set_state(state: str = "stop", profile_process: str = "worker") -> None:
    """Starts recording with "run", and ends it with "stop"."""
    _check_choice("state", state, ("run", "stop"), KeyError)
    _require_worker(profile_process)
    _core.run_profiler(state == "run")


def pause(profile_process: str = "worker") -> None:
    """Leaves out the operators that are called from now until `resume`."""
    _require_worker(profile_process)
    _core.pause_profiler(True)


def resume(profile_process: str = "worker") -> None:
    """Records again, after a pause or a stop."""
    _require_worker(profile_process)
    _core.pause_profiler(False)


def dump(finished: bool = True, profile_process: str = "worker") -> None:
    """Brings the trace up to date. Call `mx.nd.waitall()` first to include pending work.

    If `finished`, the profiler stops, and its next run replaces the file.
    """
    _require_worker(profile_process)
    if left_out := _core.dump_profile(bool(finished)):
        warnings.warn(
            f"the trace lacks {left_out} events, which did not fit the profiler's buffer; "
            "dump more often, or record less",
            RuntimeWarning,
            stacklevel=2,
        )


def dumps(
    reset: bool = False, format: str = "table", sort_by: str = "total", ascending: bool = False
) -> str:
    """The totals as a "table" or as "json"; an empty string without `aggregate_stats`.

    `sort_by` is "total", "avg", "min", "max" or "count". `reset` then clears the totals.
    """
    _check_choice("reset", reset, (False, True), AssertionError)
    _check_choice("format", format, ("table", "json"), AssertionError)
    _check_choice("sort_by", sort_by, _COLUMNS, AssertionError)
    _check_choice("ascending", ascending, (False, True), AssertionError)
    column = _COLUMNS.index(sort_by)
    text = _core.summarize_profile(format == "json", column, bool(ascending), bool(reset))
    return text.decode(errors="replace")


def _deprecated(old: str, new: str) -> None:
    warnings.warn(f"profiler.{old} is deprecated: use profiler.{new}", stacklevel=3)


def profiler_set_config(mode: str = "symbolic", filename: str = "profile.json") -> None:
    """Deprecated. Records graphs alone with the mode "symbolic", and everything with "all"."""
    _deprecated("profiler_set_config", "set_config")
    _check_choice("mode", mode, ("symbolic", "imperative", "memory", "api", "all"), MXNetError)
    parts = {part: mode == "all" or part == f"profile_{mode}" for part in _PARTS}
    set_config(filename=filename, **parts)


def profiler_set_state(state: str = "stop") -> None:
    """The deprecated name of `set_state`."""
    _deprecated("profiler_set_state", "set_state")
    set_state(state)


def dump_profile() -> None:
    """The deprecated name of `dump`."""
    _deprecated("dump_profile", "dump")
    dump()


def set_kvstore_handle(handle: Any) -> None:
    """Raises MXNetError: the handle would lead to a kvstore's servers."""
    _require_worker("server")


class _Named:
    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise TypeError(f"the name of a {type(self).__name__} is a string, not {name!r}")
        self.name = name

    def __str__(self) -> str:
        return self.name


class Domain(_Named):
    """A heading for tasks, frames, counters and markers."""

    def new_task(self, name: str) -> Task:
        """A `Task` in this domain."""
        return Task(self, name)

    def new_frame(self, name: str) -> Frame:
        """A `Frame` in this domain."""
        return Frame(self, name)

    def new_counter(self, name: str, value: int | None = None) -> Counter:
        """A `Counter` in this domain. A first `value` is recorded at once."""
        return Counter(self, name, value)

    def new_marker(self, name: str) -> Marker:
        """A `Marker` in this domain."""
        return Marker(self, name)


class _Span(_Named):
    """Times what lies between `start` and `stop`, or inside a `with` block."""

    def __init__(self, category: str, name: str) -> None:
        super().__init__(name)
        self._category = category
        self._start: int | None = None

    def start(self) -> None:
        """Begins to time."""
        self._start = _core.profiler_clock()

    def stop(self) -> None:
        """Records the time since `start`."""
        start, self._start = self._start, None
        if start is None:
            raise MXNetError(f"the {type(self).__name__} '{self}' is stopped but was not started")
        _core.record_span(self._category, self.name, start)

    def __enter__(self) -> _Span:
        self.start()
        return self

    def __exit__(self, *exception: Any) -> None:
        self.stop()


class Task(_Span):
    """A piece of work in a domain. Tasks may overlap, and may end on another thread."""

    def __init__(self, domain: Domain, name: str) -> None:
        super().__init__(domain.name, name)


class Frame(_Span):
    """One round of something that repeats, such as a batch."""

    def __init__(self, domain: Domain, name: str) -> None:
        super().__init__(f"{domain.name},frame", name)


class Event(_Span):
    """A piece of work that belongs to no domain."""

    def __init__(self, name: str) -> None:
        super().__init__("event", name)


class Counter(_Named):
    """An integer whose changes are recorded. Threads may share it."""

    def __init__(self, domain: Domain, name: str, value: int | None = None) -> None:
        super().__init__(name)
        self._category = domain.name
        self._value = 0
        self._lock = threading.RLock()
        if value is not None:
            self.set_value(value)

    def set_value(self, value: int) -> None:
        """Records a new value, which must fit in 64 bits."""
        value = int(value)
        if not -(2**63) <= value < 2**63:
            raise OverflowError(f"the counter '{self}' has 64 bits, too few for {value}")
        with self._lock:
            self._value = value
            _core.record_counter(self._category, self.name, value)

    def increment(self, delta: int = 1) -> None:
        """Adds `delta`, as `+=` does."""
        with self._lock:
            self.set_value(self._value + int(delta))

    def decrement(self, delta: int = 1) -> None:
        """Subtracts `delta`, as `-=` does."""
        self.increment(-int(delta))

    def __iadd__(self, delta: int) -> Counter:
        self.increment(delta)
        return self

    def __isub__(self, delta: int) -> Counter:
        self.decrement(delta)
        return self


class Marker(_Named):
    """A named moment in the trace."""

    def __init__(self, domain: Domain, name: str) -> None:
        super().__init__(name)
        self.domain = domain

    def mark(self, scope: str = "process") -> None:
        """Records this moment.

        `scope` is how far a viewer draws it: "global", "process" or "thread". "task" and "marker"
        act as "thread".
        """
        _check_choice("scope", scope, ("global", "process", "thread", "task", "marker"), MXNetError)
        _core.record_marker(f"{self.domain.name},instant_marker", self.name, scope)
