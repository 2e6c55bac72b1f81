"""What the CPU is, and the most that it can do."""

import re
import subprocess
import tempfile
from dataclasses import astuple, dataclass
from pathlib import Path

from measure import require


@dataclass(frozen=True)
class Peak:
    flop_per_second: float
    bytes_per_second: float


def cpu_fact(name: str) -> str:
    found = re.search(rf"^{name}\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found[1] if found else ""


def highest(peaks: list[Peak]) -> Peak:
    """Each rate's best: a busy machine seldom gives both in one measurement."""
    return Peak(*map(max, zip(*map(astuple, peaks), strict=True)))


def measure_peak(threads: int) -> Peak:
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "peak"
        source = Path(__file__).with_name("peak.c")
        subprocess.run(["cc", "-O2", "-march=native", source, "-o", program], check=True)
        runs = [subprocess.Popen([program], stdout=subprocess.PIPE) for _ in range(threads)]
        rates = [[float(rate) for rate in run.communicate()[0].split()] for run in runs]
    require(all(rates), "peak.c failed")
    return Peak(*map(sum, zip(*rates, strict=True)))
