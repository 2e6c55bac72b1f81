"""Runs a test's body in a process that can take only so much memory and processor time."""

import importlib
import resource
from pathlib import Path

import mxnet as mx
from helpers import run_alone


def _run(module, name, arguments, megabytes, seconds):
    function = getattr(importlib.import_module(module), name)
    mx.nd.ones(1).wait_to_read()  # The engine's threads reserve address space too.
    pages = int(Path("/proc/self/statm").read_text().split()[0])  # Terabytes, under a sanitizer.
    space = pages * resource.getpagesize() + (megabytes << 20)
    time = int(sum(resource.getrusage(resource.RUSAGE_SELF)[:2])) + seconds
    resource.setrlimit(resource.RLIMIT_AS, (space, space))
    resource.setrlimit(resource.RLIMIT_CPU, (time, time))
    function(*arguments)


def run_capped(function, *arguments, megabytes=512, seconds=30):
    """The caps are on top of what the imports took."""
    call = function.__module__, function.__name__, arguments, megabytes, seconds
    threads = {"OMP_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1"}
    run_alone(_run, *call, timeout=600, **threads)
