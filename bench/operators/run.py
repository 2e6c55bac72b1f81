"""Times single operators, called eagerly from Python, on Sennit and on MXNet 1.9.1.

Each side has one process. For each row they take turns, with the same inputs and threads, and each
call is waited for. A row's ratio is that of the medians over the rounds. Results are compared, and
a row that fails or disagrees makes the run fail.
"""

import argparse
import json
import math
import os
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from cases import CASES

SAMPLE_SECONDS = 0.04
CLOSE_RATIO, MORE_ROUNDS = 0.8, 5  # A close race gets this many times the rounds, all counted.
REST_SECONDS = 0.02  # Lets the other side's threads stop spinning.
MOST_DISAGREEMENT = 2e-3  # Of the largest value. Some results are float16.


class RowError(Exception):
    pass


class Side:
    def __init__(self, title: str, python: str, options: argparse.Namespace) -> None:
        self.title = title
        environment = {**os.environ, "OMP_NUM_THREADS": str(options.threads)}
        if title != "Sennit":
            environment.pop("PYTHONPATH", None)  # It may point at Sennit's `mxnet`.
        self._process = subprocess.Popen(
            [python, Path(__file__).with_name("worker.py"), options.clock],
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        sennit_version, version = self.ask()
        if (sennit_version is not None) != (title == "Sennit") or version != "1.9.1":
            sys.exit(f"{python} does not have {title}")

    def ask(self, **request: Any) -> Any:
        print(json.dumps(request), file=self._process.stdin, flush=True)
        answer = json.loads(self._process.stdout.readline() or sys.exit(f"{self.title} crashed"))
        if isinstance(answer, dict):
            raise RowError(f"{self.title}: {answer['error']}")
        return answer


def measure(sides: list[Side], number: int, backward: bool, rounds: int) -> list[float]:
    """The seconds that a call takes on each side."""
    ours, theirs = (side.ask(case=number, backward=backward) for side in sides)
    for found, wanted in zip(ours, theirs, strict=False) if CASES[number].compared else ():
        difference = np.abs(np.subtract(found, wanted)).max()
        if not difference <= MOST_DISAGREEMENT * np.abs(wanted).max():
            raise RowError(f"the results differ by {difference:.2g}")
    calls = [math.ceil(SAMPLE_SECONDS / side.ask(calls=2)) for side in sides]
    samples: list[list[float]] = [[] for _ in sides]
    for done in range(rounds * MORE_ROUNDS):
        ours, theirs = (statistics.median(each or [0]) for each in samples)
        if done == rounds and ours < CLOSE_RATIO * theirs:
            break
        for side, count, found in zip(sides, calls, samples, strict=True):
            time.sleep(REST_SECONDS)
            found.append(side.ask(calls=count))
    return [statistics.median(each) for each in samples]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--mxnet", required=True, metavar="PYTHON", help="the interpreter that has MXNet 1.9.1")
    add("-k", dest="pattern", default="", help="only the rows in which this regex is found")
    add("--rounds", type=int, default=5)
    add("--threads", type=int, default=len(os.sched_getaffinity(0)))
    add(
        "--cpu-time",
        dest="clock",
        action="store_const",
        const="process_time",
        default="perf_counter",
        help="count processor time, for tuning with one thread on a busy machine",
    )
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    sides = [Side("Sennit", sys.executable, options), Side("MXNet", options.mxnet, options)]
    ratios, failures = {}, 0
    print(f"{'row':<56}{'Sennit, us':>12}{'MXNet, us':>12}{'ratio':>8}")
    for number, case in enumerate(CASES):
        for backward in (False, True)[: 1 + case.backward]:
            row = case.name + ", with backward" * backward
            if not re.search(options.pattern, row):
                continue
            try:
                ours, theirs = measure(sides, number, backward, options.rounds)
            except RowError as error:
                print(f"{row:<56}FAILED: {' '.join(str(error).split())}", flush=True)
                failures += 1
                for side in sides:
                    side.ask(drain=True)
                continue
            ratios[row] = ours / theirs
            print(
                f"{row:<56}{ours * 1e6:>12.0f}{theirs * 1e6:>12.0f}{ours / theirs:>8.2f}",
                flush=True,
            )
    if ratios:
        worst = sorted(ratios, key=lambda row: -ratios[row])[:5]
        print(f"\n{len(ratios)} rows, {options.threads} threads, {failures} failures")
        print(f"geometric mean: {statistics.geometric_mean(ratios.values()):.2f}")
        print("highest:", "; ".join(f"{row} {ratios[row]:.2f}" for row in worst))
    return 1 if failures or not ratios else 0


if __name__ == "__main__":
    sys.exit(main())
