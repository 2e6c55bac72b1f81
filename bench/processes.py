"""The processes in which the sides run."""

import argparse
import json
import os
import signal
import subprocess
import tempfile
from pathlib import Path

from measure import ROUNDS_VARIABLE, Result, require
from rows import SIDES, SUBJECT

SCRIPT = Path(__file__).with_name("worker.py")
THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")


class Worker:
    """One run of worker.py, which does not outlive its `with` block."""

    def __init__(
        self,
        options: argparse.Namespace,
        side: str,
        function: str,
        arguments: dict[str, object],
        rounds: int = 1,
    ) -> None:
        environment = {**os.environ, **dict.fromkeys(THREAD_VARIABLES, str(options.threads))}
        environment.update({**SIDES[side].environment, ROUNDS_VARIABLE: str(rounds)})
        # An installed package has its bytecode. A checkout gets it from its first import.
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        if side != SUBJECT:
            environment.pop("PYTHONPATH", None)  # It may point at Sennit's `mxnet`.
        command = [getattr(options, side), str(SCRIPT), side, function, json.dumps(arguments)]
        self._name = f"{function} on {SIDES[side].title}"
        # Unlike a pipe, a file needs no reader while the process writes.
        self._output, self._errors = (tempfile.TemporaryFile("w+") for _ in range(2))  # noqa: SIM115
        self._process = subprocess.Popen(
            command, env=environment, stdout=self._output, stderr=self._errors
        )

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *exception: object) -> None:
        self._process.kill()
        self._process.wait()
        self._output.close()
        self._errors.close()

    def runs_to_a_pause(self) -> bool:
        """Lets the process go on until it stops itself, or else ends."""
        os.kill(self._process.pid, signal.SIGCONT)
        change = os.waitid(os.P_PID, self._process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        return change is not None and change.si_code == os.CLD_STOPPED

    def finish(self) -> tuple[str, Result]:
        """The side's version and its result."""
        status = self._process.wait()
        self._output.seek(0)
        self._errors.seek(0)
        require(status == 0, f"{self._name} failed, status {status}:\n{self._errors.read()}")
        answer = json.loads(self._output.readlines()[-1])
        return answer.pop("version"), Result(**answer)
