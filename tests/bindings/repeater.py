"""Runs programs in the languages of the bindings, which `make bindings` has built."""

import os
import subprocess
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
BUILT = Path(os.environ.get("SENNIT_BUILD", ROOT / "build")) / "bindings"


class Language(NamedTuple):
    name: str  # As a block of the docs is tagged.
    binding: str  # Its folder.
    suffix: str

    def command(self, source: Path, *arguments: object) -> list[str]:
        return [str(each) for each in (BUILT / self.binding / "run", source, *arguments)]

    def file_name(self, stem: str) -> str:
        return (stem.capitalize() if self.binding == "jvm" else stem) + self.suffix

    def example(self, stem: str) -> Path:
        return ROOT / "bindings" / self.binding / "examples" / self.file_name(stem)

    def repeat_command(self, *arguments: object) -> list[str]:
        source = Path(__file__).with_name("programs") / self.file_name("repeat")
        return self.command(source, *arguments)


_ALL = [
    Language("java", "jvm", ".java"),
    Language("scala", "jvm", ".scala"),
    Language("r", "r", ".R"),
    Language("julia", "julia", ".jl"),
    Language("go", "go", ".go"),
    Language("js", "js", ".mjs"),
]
# BINDINGS in the environment names the folders of those that are wanted.
LANGUAGES = [
    each for each in _ALL if each.binding in os.environ.get("BINDINGS", each.binding).split()
]


class Repeater:
    """One of programs/repeat.*, which take SYMBOL PARAMS and the sizes of the input "data".

    For each line "WORK COUNT" it does that work so often, and prints the seconds that it took.
    "predict" runs the model from and to the language's own arrays. "operate" makes an array,
    differentiates some operators, reads the result and catches an error; JavaScript, which has
    none of that, makes and closes a predictor.
    """

    def __init__(self, command: list[str]) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True)

    def __enter__(self) -> "Repeater":
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        try:
            if kind is None:
                self.process.communicate(timeout=60)
                assert self.process.returncode == 0, "it did not end cleanly"
        finally:
            self.process.kill()

    def seconds(self, work: str, count: int) -> float:
        print(work, count, file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        assert answer, f"it ended with status {self.process.wait()}"
        return float(answer)

    def resident_mebibytes(self) -> float:
        pages = Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]
        return int(pages) * os.sysconf("SC_PAGE_SIZE") / 2**20
