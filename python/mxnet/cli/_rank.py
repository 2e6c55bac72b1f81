"""What `sennit launch` has mpiexec start: it runs one rank's program, and answers for it.

It is a script that does not import the package. Its argument is the command, as JSON.
"""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path
from typing import IO, TYPE_CHECKING

if TYPE_CHECKING or __package__:
    from .. import _os
else:
    sys.path.append(str(Path(__file__).parents[1]))  # Last, or it would hide standard modules.
    import _os

DONE = b"sennit: done: "  # Begins a line that only the launcher is to see.
_LONGEST_LINE = 4000  # A pipe takes a write of this size whole.


def _number(*names: str, default: int = 0) -> int:
    return next((int(os.environ[name]) for name in names if name in os.environ), default)


def _take_share_of_cores() -> None:
    """The thread pool, and those of other libraries, size themselves by the affinity mask."""
    index = _number("MPI_LOCALRANKID", "OMPI_COMM_WORLD_LOCAL_RANK")
    count = _number("MPI_LOCALNRANKS", "OMPI_COMM_WORLD_LOCAL_SIZE", default=1)
    cpus = _os.allowed_cpus()
    if "OMP_NUM_THREADS" in os.environ or count == 1:
        return
    share = len(cpus) // count
    if share:
        _os.keep_to_cpus(cpus[index * share : (index + 1) * share])
    if (quota := _os.cpu_quota()) is not None:
        share = min(share, quota // count)
    os.environ["OMP_NUM_THREADS"] = str(max(share, 1))


def _relay(source: IO[bytes], descriptor: int, label: bytes) -> None:
    with contextlib.suppress(OSError):
        while line := source.readline(_LONGEST_LINE):
            os.write(descriptor, label + line.removesuffix(b"\n") + b"\n")


def main() -> int:
    rank = _number("PMI_RANK", "PMI_ID", "OMPI_COMM_WORLD_RANK")
    command = json.loads(sys.argv[1])
    _take_share_of_cores()
    os.environ.setdefault("PYTHONUNBUFFERED", "1")

    who = f"rank {rank} on {socket.gethostname()}"

    def fail(what: str) -> None:
        os.write(2, f"sennit: the job ends: {who} {what}\n".encode(errors="replace"))

    try:
        program = subprocess.Popen(
            command,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            close_fds=False,  # MPI talks to mpiexec through one.
            preexec_fn=lambda: _os.end_with_parent(signal.SIGKILL),
        )
    except OSError as error:
        fail(f"cannot run {command[0]}: {error.strerror}")
        return 127
    relays = [
        threading.Thread(target=_relay, args=(pipe, descriptor, b"[%d] " % rank), daemon=True)
        for descriptor, pipe in ((1, program.stdout), (2, program.stderr))
    ]
    for relay in relays:
        relay.start()
    status = program.wait()
    if os.getpgrp() == os.getpid():  # The program's own children would hold up mpiexec.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.killpg(0, signal.SIGTERM)
    for relay in relays:
        relay.join(timeout=2)  # One that stays keeps the pipes open.
    if status < 0:
        fail(f"was killed by {signal.Signals(-status).name}")
    elif status > 0:
        fail(f"exited with {status}")
    else:
        os.write(2, DONE + who.encode(errors="replace") + b"\n")
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main())
