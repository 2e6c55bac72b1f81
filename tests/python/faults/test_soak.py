"""A little of `make soak`, without its bounds on memory, which need a long run."""

import signal
from concurrent.futures import ThreadPoolExecutor

from faults.soak import Jobs, holdings, run_round
from helpers import run_alone


def run_rounds(folder):
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    jobs = Jobs(folder)
    with ThreadPoolExecutor(3) as threads:
        for _ in range(2):
            done = run_round(jobs, threads)
            assert done["errors"] and done["training steps"] and done["predictions"]
            assert holdings(folder)["processes"] >= 2


def test_two_rounds(tmp_path):
    run_alone(run_rounds, str(tmp_path), timeout=600)
