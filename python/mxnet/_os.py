"""What the package asks of Linux beyond POSIX. A port to another system starts here.

It imports nothing of the package, so that `cli/_rank.py` can use it without loading the library.
"""

import ctypes
import os
from collections.abc import Iterable
from pathlib import Path

_CLOSE_ON_EXEC = 1
_PR_SET_PDEATHSIG = 1
_libc = ctypes.CDLL(None, use_errno=True)


def new_memory_file(label: bytes) -> int:
    """The descriptor of an empty file without a name, which is held in memory."""
    descriptor = _libc.memfd_create(label, _CLOSE_ON_EXEC)  # Conda's Python lacks os.memfd_create.
    if descriptor < 0:
        code = ctypes.get_errno()
        raise OSError(code, f"cannot make shared memory: {os.strerror(code)}")
    return descriptor


def end_with_parent(number: int) -> None:
    """Has this process get that signal when its parent ends."""
    _libc.prctl(_PR_SET_PDEATHSIG, number)


def _place(cpu: int) -> tuple[int, int, int]:
    folder = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology")
    try:
        socket, core = (int((folder / n).read_text()) for n in ("physical_package_id", "core_id"))
    except (OSError, ValueError):
        return 0, cpu, cpu
    return socket, core, cpu


def allowed_cpus() -> list[int]:
    """The threads of a core, and the cores of a socket, come next to each other."""
    return sorted(os.sched_getaffinity(0), key=_place)


def keep_to_cpus(cpus: Iterable[int]) -> None:
    os.sched_setaffinity(0, cpus)


def cpu_quota() -> int | None:
    """How many whole cores' worth of time the container grants, if it sets a limit."""
    try:
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
    except (OSError, ValueError):
        return None
    return quota // period


def describe_cpu() -> tuple[str | None, list[str]]:
    """The first processor's model and the names of its features, as far as they are known."""
    try:
        first = Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
    except OSError:
        return None, []
    lines = (line.partition(":") for line in first.splitlines())
    fields = {key.strip(): value.strip() for key, _, value in lines}
    return fields.get("model name"), fields.get("flags", fields.get("Features", "")).split()


def memory_bytes() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
