"""The oracle's process, and the way to call a function in it.

Arguments travel as JSON and results as pickles, which a newer NumPy reads from an older one.
"""

import importlib
import json
import os
import pickle
import subprocess
import sys
import traceback
from pathlib import Path

SEARCH_PATH = [Path(__file__).parent, Path(__file__).parents[1] / "python"]


class Oracle:
    def __init__(self, python, **settings):
        self.python = python
        # The inherited PYTHONPATH may lead to Sennit's `mxnet`.
        search_path = os.pathsep.join(map(str, SEARCH_PATH))
        self.environment = {**os.environ, **settings, "PYTHONPATH": search_path}
        self._process = None
        self.call(assert_is_oracle)

    def call(self, function, *arguments):
        """The result of a module-level function. After a crash, the next call starts afresh."""
        if self._process is None:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            self._process = subprocess.Popen([self.python, __file__], env=self.environment, **pipes)
        request = json.dumps([function.__module__, function.__name__, arguments])
        try:
            self._process.stdin.write(request.encode() + b"\n")
            self._process.stdin.flush()
            failure, result = pickle.load(self._process.stdout)
        except (EOFError, BrokenPipeError):
            raise AssertionError(f"the oracle ended with {self.stop()} in {request}") from None
        assert not failure, f"on the oracle:\n{failure}"
        return result

    def stop(self):
        """Returns the exit status."""
        process, self._process = self._process, None
        if process is None:
            return None
        process.communicate()
        return process.returncode


def assert_is_oracle():
    import mxnet as mx

    assert not hasattr(mx, "__sennit_version__"), f"{sys.executable} has Sennit"
    assert mx.__version__ == "1.9.1", f"{sys.executable} has MXNet {mx.__version__}"


def serve():
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a probe prints must not mix with the answers.
    for line in sys.stdin:
        module, name, arguments = json.loads(line)
        try:
            answer = None, getattr(importlib.import_module(module), name)(*arguments)
        except Exception:
            answer = traceback.format_exc(), None
        answers.write(pickle.dumps(answer, protocol=4))
        answers.flush()


if __name__ == "__main__":
    serve()
