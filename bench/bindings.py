"""The time of a ResNet-18 prediction through each binding, over the C API's.

All programs stay loaded and take turns, in a new order each round. A language's ratio is the median
over the rounds, so that the machine's slow spells hit both of its sides.
"""

import argparse
import random
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import mxnet as mx
from mxnet.libinfo import PACKAGE

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests/bindings"))
from repeater import LANGUAGES, Repeater

SHAPE = (1, 3, 224, 224)
CALLS = 5
PAUSE_SECONDS = 0.03  # In which the last program's threads stop spinning.


def commands(scratch: Path) -> dict[str, list[str]]:
    net = mx.gluon.model_zoo.vision.resnet18_v1()
    net.initialize(mx.init.Xavier())
    net.hybridize()
    net(mx.nd.zeros(SHAPE))
    net.export(str(scratch / "model"))
    arguments = scratch / "model-symbol.json", scratch / "model-0000.params", *SHAPE

    program, source = scratch / "repeat", Path(__file__).parent / "c_api/repeat.c"
    flags = [f"-I{PACKAGE}/include", f"-L{PACKAGE}", f"-Wl,-rpath,{PACKAGE}", "-lmxnet"]
    subprocess.run(["cc", "-O2", source, "-o", program, *flags], check=True)
    in_c = [str(each) for each in (program, *arguments)]
    languages = {each.name: each.repeat_command(*arguments) for each in LANGUAGES}
    return {"c": in_c, "c again": in_c} | languages  # The second shows the noise.


def main(rounds: int) -> None:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        programs = {}
        for name, command in commands(Path(folder)).items():
            programs[name] = stack.enter_context(Repeater(command))
            programs[name].seconds("predict", 4 * CALLS)
        times: dict[str, list[float]] = {name: [] for name in programs}
        for _ in range(rounds):
            for name in random.sample(list(programs), len(programs)):
                time.sleep(PAUSE_SECONDS)
                times[name].append(programs[name].seconds("predict", CALLS) / CALLS)
    for name, own in times.items():
        ratio = statistics.median(a / b for a, b in zip(own, times["c"], strict=True))
        print(f"{name:8} {statistics.median(own) * 1e3:7.2f} ms  {ratio:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=60)
    main(parser.parse_args().rounds)
