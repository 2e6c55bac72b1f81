"""Start a program as the ranks of one job.

It runs the mpiexec of the mpich wheel, or else the one on PATH. The ranks of a host divide its
cores, and each line of output has its rank in front. If a rank fails, all are stopped. Other hosts
need this installation of Sennit and the working folder under the same paths.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
from collections import Counter
from collections.abc import Iterable
from itertools import cycle, islice
from pathlib import Path

from .. import _job, _os
from ..base import MXNetError
from . import _rank

# What the core and the supervisor print. If a host is cut off, mpiexec would wait for it for ever.
_JOB_ENDS = re.compile(rb"(\[\d+\] )?sennit: (rank \d+: )?the job ends: ")
_WAITS_TO_JOIN = re.compile(rb"\[\d+\] sennit: waiting for all ranks to join")
_SECONDS_TO_END = 13  # A rank has 10 to exit by itself.
_SECONDS_AFTER_AN_EXIT = 3  # For the other ranks' last words.
# Other hosts get these. They get no others, since those may describe this host.
_SHARED_VARIABLES = re.compile(r"(SENNIT|MXNET|NCCL|OMP)_.*|PATH|PYTHONPATH|LD_LIBRARY_PATH")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-n", "-np", "--num-workers", type=int, required=True, help="the number of ranks")
    add(
        "-H",
        "--hostfile",
        help="a file with a host on each line, as HOST, HOST:SLOTS or 'HOST slots=SLOTS'; or such "
        "hosts with commas between",
    )
    add(
        "--launcher",
        choices=("local", "ssh", "mpi"),
        default="mpi",
        help="how to reach the hosts: not at all, by ssh, or as mpiexec sees fit (the default)",
    )
    add(
        "--env",
        "--env-worker",
        action="append",
        default=[],
        metavar="NAME[:VALUE]",
        help="a variable for every rank, by default with the value that it has here",
    )
    add("--sync-dst-dir", metavar="FOLDER", help="rsync this folder to the hosts, and work there")
    add("--mpiexec", help="the launcher of another MPICH or Open MPI")
    add("-s", "--num-servers", type=int, help="not needed: the ranks share the servers' work")
    add("command", nargs=argparse.REMAINDER, help="the program and its arguments")


def _slots(hosts: str) -> list[str]:
    """Each host, as often as it has slots."""
    if Path(hosts).is_file():
        text = Path(hosts).read_text("utf-8-sig", errors="replace")
        lines = [line.partition("#")[0].strip() for line in text.splitlines()]
    elif re.search(r"[,:]", hosts):
        lines = hosts.split(",")
    else:
        raise MXNetError(f"there is no file {hosts!r}; name a single host as HOST:SLOTS")
    slots = []
    for line in filter(None, lines):
        if not (entry := re.fullmatch(r"(\w[\w.@-]*)(?:(?::|\s+slots=)([1-9]\d{0,3}))?", line)):
            raise MXNetError(f"{line!r} is neither HOST, HOST:SLOTS nor 'HOST slots=SLOTS'")
        slots += [entry[1]] * int(entry[2] or 1)
    if not slots:
        raise MXNetError(f"{hosts!r} names no host")
    return slots


def _variables(given: list[str]) -> dict[str, str]:
    variables = {name: os.environ[name] for name in filter(_SHARED_VARIABLES.fullmatch, os.environ)}
    for setting in given:
        name, *value = re.split("[:=]", setting, maxsplit=1)
        if not value and name not in os.environ:
            raise MXNetError(f"--env {name} has no value, and that variable is not set")
        variables[name] = value[0] if value else os.environ[name]
    return variables


def _find_mpiexec(chosen: str | None) -> tuple[str, dict[str, str]]:
    """The launcher, and the variables that lead the ranks to its library."""
    if chosen is None and (prefix := _job.wheel_prefix()):
        return str(prefix / "bin/mpiexec"), {"SENNIT_MPI_LIBRARY": str(prefix / "lib/libmpi.so.12")}
    if found := shutil.which(chosen or "mpiexec"):
        return found, {}
    raise MXNetError(f'{chosen or "mpiexec"} was not found; pip install "sennit[dist]" brings one')


def _mpiexec_line(
    options: argparse.Namespace, hosts: Counter[str]
) -> tuple[list[str], dict[str, str]]:
    mpiexec, variables = _find_mpiexec(options.mpiexec)
    variables |= _variables(options.env)
    version = subprocess.run([mpiexec, "--version"], capture_output=True, text=True).stdout
    line = [mpiexec, "-n", str(options.num_workers), "-wdir", options.sync_dst_dir or os.getcwd()]
    listed = ",".join(f"{host}:{count}" for host, count in hosts.items())
    if re.search("Open MPI|OpenRTE", version):
        line += ["--oversubscribe", "--bind-to", "none", *(["--host", listed] if hosts else [])]
        line += [word for name in variables for word in ("-x", name)]
        line += ["--mca", "plm", "^slurm,tm,lsf"] if options.launcher == "ssh" else []
    else:
        line += ["-hosts", listed, "-genvlist", ",".join(variables)] if hosts else []
        line += ["-launcher", "ssh"] if options.launcher == "ssh" and hosts else []
    return line, variables


def _copy_folder(hosts: Counter[str], folder: str) -> None:
    for host in hosts:
        if not shutil.which("rsync") or subprocess.call(["rsync", "-a", "./", f"{host}:{folder}"]):
            raise MXNetError(f"rsync could not copy this folder to {host}:{folder}")


def _see_through(line: list[str], variables: dict[str, str], ranks: int) -> int:
    job = subprocess.Popen(
        line,
        env=os.environ | variables,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: _os.end_with_parent(signal.SIGTERM),
    )
    assert job.stderr is not None
    deadlines: dict[int, threading.Timer] = {}
    done: list[str] = []  # The ranks whose programs have exited with 0.

    def expect_end(seconds: int) -> None:
        timer = threading.Timer(seconds, job.kill)
        timer.daemon = True
        if deadlines.setdefault(seconds, timer) is timer:
            timer.start()

    def stop(*_: object) -> None:
        job.terminate()
        expect_end(_SECONDS_TO_END)

    def relay(lines: Iterable[bytes]) -> None:
        for text in lines:
            text, is_done, who = text.partition(_rank.DONE)  # It may follow a piece of a line.
            if is_done:
                done.append(who.decode(errors="replace").strip())
            if done and not deadlines and _WAITS_TO_JOIN.match(text):
                text = f"sennit: the job ends: {done[0]} has exited without joining it\n".encode()
                job.terminate()
            sys.stderr.buffer.write(text)
            sys.stderr.buffer.flush()
            if ending := _JOB_ENDS.match(text):  # Only a supervisor's lines have no label.
                expect_end(_SECONDS_TO_END if ending[1] else _SECONDS_AFTER_AN_EXIT)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, stop)
    reader = threading.Thread(target=relay, args=[job.stderr], daemon=True)
    reader.start()
    status = job.wait()
    reader.join(timeout=1)  # A connection to a lost host may keep the pipe open.
    if status == 0 and len(done) < ranks:
        reader.join(timeout=_SECONDS_TO_END)
        if len(done) < ranks:  # mpiexec may exit with 0 although it has killed ranks.
            print(f"sennit: only {len(done)} of {ranks} ranks ran to their end", file=sys.stderr)
            status = 1
    if status and done and not deadlines:  # As after os._exit(0). mpiexec names no rank.
        print(f"sennit: the job has failed after {done[0]} exited with 0", file=sys.stderr)
    return status if status > 0 else int(status < 0 or bool(deadlines))


def run(options: argparse.Namespace) -> int:
    command = options.command[1:] if options.command[:1] == ["--"] else options.command
    if options.num_workers < 1 or not "".join(command[:1]).strip():
        raise MXNetError("launch needs at least one rank and a command")
    if options.launcher == "local" and options.hostfile:
        raise MXNetError("--launcher local cannot use the hosts of -H")
    if options.sync_dst_dir and not options.hostfile:
        raise MXNetError("--sync-dst-dir needs the hosts of -H")
    slots = _slots(options.hostfile) if options.hostfile else []
    hosts = Counter(islice(cycle(slots), options.num_workers))
    line, variables = _mpiexec_line(options, hosts)
    if options.sync_dst_dir:
        _copy_folder(hosts, options.sync_dst_dir)
    if len(command) == 1 and not shutil.which(command[0]):  # A whole line, in quotes.
        command = ["sh", "-c", *command]
    # One word, since mpiexec takes a ":" among the arguments for its own.
    words = json.dumps(command)
    line += [sys.executable, "-IS", _rank.__file__, words]
    return _see_through(line, variables, options.num_workers)
