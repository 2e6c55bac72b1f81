"""The `sennit` command."""

import argparse
import math
import signal
import sys
from pathlib import Path

from . import _core, _diagnose, ndarray, symbol
from .base import MXNetError
from .image import _im2rec
from .libinfo import PACKAGE


def show_installation(arguments: argparse.Namespace) -> None:
    print(f"Sennit {_core.version}")
    print(f"library:   {PACKAGE / 'libmxnet.so'}")
    print(f"headers:   {PACKAGE / 'include'}")
    print(f"threads:   {_core.num_threads()}")
    print(f"GPUs:      {_core.num_gpus()}")
    print(f"operators: {len(_core.list_operators())}")


def show_compiler_flags(arguments: argparse.Namespace) -> None:
    print(f"-I{PACKAGE / 'include'} -L{PACKAGE} -Wl,-rpath,{PACKAGE} -lmxnet")


def show_file(arguments: argparse.Namespace) -> None:
    if arguments.file.suffix == ".json":
        graph = symbol.load(arguments.file)
        print("arguments:", *graph.list_arguments())
        print("auxiliary states:", *graph.list_auxiliary_states())
        print("outputs:", *graph.list_outputs())
        return
    contents = ndarray.load(arguments.file)
    named = contents if isinstance(contents, dict) else dict(enumerate(contents))
    for name, array in named.items():
        print(name, getattr(array.dtype, "__name__", "bfloat16"), array.shape)
    print(f"{len(named)} arrays, {sum(math.prod(each.shape) for each in named.values())} elements")


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Ends quietly in `sennit inspect ... | head`.
    parser = argparse.ArgumentParser(prog="sennit", description="Sennit, the successor of MXNet.")
    parser.add_argument("--version", action="version", version=f"sennit {_core.version}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    commands.add_parser("info", help="describe this installation").set_defaults(
        run=show_installation
    )
    commands.add_parser("diagnose", help="print what a bug report needs").set_defaults(
        run=lambda _: print(_diagnose.report())
    )
    commands.add_parser("flags", help="print the compiler flags for the C API").set_defaults(
        run=show_compiler_flags
    )
    _im2rec.add_arguments(commands.add_parser("im2rec", help="list images, or pack them"))
    inspect = commands.add_parser("inspect", help="list what a .params or symbol .json file holds")
    inspect.add_argument("file", type=Path)
    inspect.set_defaults(run=show_file)
    arguments = parser.parse_args()
    try:
        arguments.run(arguments)
    except MXNetError as error:
        sys.exit(f"sennit: {error}")
