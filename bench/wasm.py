"""The processor time of a prediction in Node, beside that of a native library on one thread.

Usage: wasm.py FOLDER
The folder holds a libmxnet.so, such as the small build's. Each time is the least of five rounds.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import mxnet as mx
from c_api.run import MODELS, ROUNDS
from mxnet.libinfo import PACKAGE

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests/bindings"))
from repeater import LANGUAGES, Repeater


def processor_seconds(program: Repeater, calls: int) -> float:
    def used() -> int:
        threads = Path(f"/proc/{program.process.pid}/task").iterdir()
        return sum(int((each / "schedstat").read_text().split()[0]) for each in threads)

    before = used()
    program.seconds("predict", calls)
    return (used() - before) / 1e9 / calls


def main(library: Path, scratch: Path) -> None:
    in_c, source = scratch / "repeat", Path(__file__).parent / "c_api/repeat.c"
    flags = [f"-I{PACKAGE}/include", f"-L{library}", f"-Wl,-rpath,{library}", "-lmxnet"]
    subprocess.run(["cc", "-O2", source, "-o", in_c, *flags], check=True)
    (js,) = (each for each in LANGUAGES if each.name == "js")
    for name, (make, shape, calls) in MODELS.items():
        net = make()
        net.initialize(mx.init.Xavier())
        net.hybridize()
        net(mx.nd.zeros((1, *shape)))
        net.export(str(scratch / "model"))
        arguments = scratch / "model-symbol.json", scratch / "model-0000.params", 1, *shape
        print(name)
        for side, command in ("C", [in_c, *arguments]), ("Node", js.repeat_command(*arguments)):
            with Repeater([str(each) for each in command]) as program:
                least = min(processor_seconds(program, calls // 2) for _ in range(ROUNDS))
            print(f"  {side}: {least * 1e6:.1f} us")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    os.environ["OMP_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]).resolve(strict=True), Path(folder))
