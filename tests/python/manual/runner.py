"""Runs the examples of a page, in order, as a reader would in one folder and one Python."""

import doctest
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from mxnet.libinfo import PACKAGE

from . import samples
from .pages import ROOT, blocks_of

COMPILERS = {"c": ["cc", "-xc"], "cpp": ["c++", "-xc++", "-std=c++17"]}
LANGUAGES = {"python", "sh", *COMPILERS}  # tests/bindings runs the other languages' examples.
# Other lines of `sh` blocks install or build, which is what the tests stand on.
USE = re.compile(r"(\w+=\S* )*(sennit|python) ")
SENNIT = "import sys; from mxnet.cli import main; sys.argv[0] = 'sennit'; main()"


def commands_in(block):
    return [line for line in block.code.replace("\\\n", "").splitlines() if USE.match(line)]


def runnable(page, mark=""):
    return [
        block
        for block in blocks_of(page)
        if block.mark == mark and block.language in LANGUAGES
        if block.language != "sh" or commands_in(block)
    ]


def install_commands(folder):
    folder.mkdir()
    python = shlex.quote(sys.executable)
    for name, command in ("python", python), ("sennit", f"{python} -c {shlex.quote(SENNIT)}"):
        (folder / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (folder / name).chmod(0o755)
    os.environ["PATH"] = f"{folder.resolve()}:{os.environ['PATH']}"


def run_python(block, names):
    if not block.code.startswith(">>> "):
        exec(block.code, names)
        return
    test = doctest.DocTestParser().get_doctest(block.code, {}, "the example", None, 0)
    test.globs = names
    assert not doctest.DocTestRunner().run(test, out=sys.stderr.write, clear_globs=False).failed


def run_compiled(block):
    flags = [f"-I{PACKAGE}/include", f"-L{PACKAGE}", f"-Wl,-rpath,{PACKAGE}", "-lmxnet"]
    command = [*COMPILERS[block.language], "-Wall", "-Werror", "-", "-o", "example", *flags]
    subprocess.run(command, input=block.code, text=True, check=True)
    printed = subprocess.check_output("./example", text=True)
    assert block.output in (None, printed), printed


def run_page(page, mark="", *files):
    """In the working folder, which gets these files, and samples of others that are named."""
    for path in files:
        shutil.copy(path, ".")
    install_commands(Path("bin"))
    Path("examples").symlink_to(ROOT / "examples")
    names = {"__name__": "__main__"}
    for block in runnable(Path(page), mark):
        samples.provide(block.code)
        if block.language == "python":
            run_python(block, names)
        elif block.language == "sh":
            for command in commands_in(block):
                subprocess.run(command, shell=True, check=True, stdin=subprocess.DEVNULL)
        else:
            run_compiled(block)
