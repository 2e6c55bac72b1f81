"""Runs some tests of one file: worker.py SIDE FOLDER MODULE JOURNAL TEST...

It appends a line of JSON to JOURNAL as each test starts and ends. It runs under the oracle's Python
too, so it needs only NumPy.
"""

import ast
import copy
import importlib
import importlib.machinery
import json
import os
import socket
import sys
import time
import traceback
import unittest
from pathlib import Path

SIDE, FOLDER = sys.argv[1:3]
LOAD_FAULTS = []


def refuse_network(event, arguments):
    sends = event in ("socket.connect", "socket.sendto") and arguments[0].family != socket.AF_UNIX
    if sends or event in ("socket.getaddrinfo", "socket.gethostbyname"):
        raise OSError("the tests run without a network")


def restore_old_numpy():
    """What the tests' own code needs of the NumPy that they were written for."""
    import numpy

    aliases = {"bool": bool, "float": float, "int": int, "object": object, "NaN": numpy.nan}
    for name, value in aliases.items():
        vars(numpy).setdefault(name, value)

    def arange(*bounds, strict=numpy.arange, **options):
        try:
            return strict(*bounds, **options)
        except OverflowError:  # Integers used to wrap.
            return strict(*bounds).astype(options["dtype"])

    numpy.arange = arange


def describe(error):
    """The error, and the innermost line of the tests that led to it."""
    frames = traceback.extract_tb(error.__traceback__)
    places = [f" ({Path(f.filename).name}:{f.lineno})" for f in frames if FOLDER in f.filename]
    return f"{type(error).__name__}: {str(error).strip()[:400]}{''.join(places[-1:])}"


class StatementLoader(importlib.machinery.SourceFileLoader):
    """Goes on after a top-level statement fails, so only the tests that need it fail."""

    def exec_module(self, module):
        for statement in ast.parse(self.get_data(self.path), self.path).body:
            pieces = [statement]
            if isinstance(statement, ast.Import | ast.ImportFrom):
                pieces = [copy.copy(statement) for _ in statement.names]
                for piece, name in zip(pieces, statement.names, strict=True):
                    piece.names = [name]
            for piece in pieces:
                try:
                    exec(compile(ast.Module([piece], []), self.path, "exec"), vars(module))
                except Exception as error:
                    LOAD_FAULTS.append(describe(error))


def find_in_tests(path):
    if not os.path.realpath(path).startswith(os.path.dirname(FOLDER) + os.sep):
        raise ImportError(path)
    return importlib.machinery.FileFinder(path, (StatementLoader, [".py"]))


def prepare():
    sys.addaudithook(refuse_network)
    import mxnet

    is_sennit = hasattr(mxnet, "__sennit_version__")
    if is_sennit != (SIDE == "sennit") or mxnet.__version__ != "1.9.1":
        sys.exit(f"{mxnet.__file__} is not the package for the side '{SIDE}'")
    restore_old_numpy()
    sys.path_hooks.insert(0, find_in_tests)
    sys.path.insert(0, FOLDER)


def call_hook(owner, *names):
    hooks = [getattr(owner, name) for name in names if hasattr(owner, name)]
    if hooks:
        hooks[0]()


def run_test(module, name):
    class_name, _, method = name.rpartition(".")
    if not class_name:
        getattr(module, name)()
    else:
        case = getattr(module, class_name)
        call_hook(case, "setupClass", "setUpClass")
        try:
            case(method).debug()
        finally:
            call_hook(case, "teardownClass", "tearDownClass")
    sys.modules["mxnet"].nd.waitall()  # A late error belongs to the test that caused it.


def main(module_name, journal_path, *tests):
    def note(**entry):
        with open(journal_path, "a") as journal:
            print(json.dumps(entry), file=journal)

    module = importlib.import_module(module_name)
    call_hook(module, "setup_module", "setup")
    note(load_faults=LOAD_FAULTS)
    for name in tests:
        note(test=name, outcome="started")
        print(f"=== {name}", flush=True)
        start = time.process_time()
        try:
            run_test(module, name)
        except unittest.SkipTest as reason:
            note(test=name, outcome="skipped", detail=str(reason))
        except (Exception, SystemExit) as error:
            traceback.print_exc()
            note(test=name, outcome="failed", detail=describe(error))
            try:
                sys.modules["mxnet"].nd.waitall()
            except Exception:
                traceback.print_exc()
        else:
            note(test=name, outcome="passed", detail="")
        print(f"=== {name} took {time.process_time() - start:.1f} s of CPU time", flush=True)


prepare()  # Also in the processes that a test spawns, which import this file.
if __name__ == "__main__":
    main(*sys.argv[3:])
