"""Check that C++ code includes only its own layer and those beneath it, and that only
src/base/os_*.cc and python/mxnet/_os.py call the operating system.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# The folders of src, lowest first.
LAYERS = (
    "base",
    "device",
    "engine",
    "array",
    "distributed",
    "prim",
    "image",
    "ops",
    "symbol",
    "compile",
    "runtime",
    "io",
    "kvstore",
    "data",
    "c_api",
)
HIGHEST_FOR_BACKENDS = "prim"
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')
C_SUFFIXES = (".h", ".c", ".cc", ".cu", ".inc")

SYSTEM_HEADER = re.compile(
    r"(sys|linux|asm|mach|netinet|arpa)/.*|(alloca|cxxabi|dirent|dlfcn|execinfo|fcntl|link|malloc"
    r"|netdb|poll|pthread|pwd|sched|semaphore|spawn|strings|syscall|unistd|windows)\.h"
)
# What glibc also declares in the standard headers.
SYSTEM_CALL = re.compile(
    r"\b(pthread_\w+|posix_\w+|sched_\w+|fseeko|ftello|fileno|popen|get[pt]id|mkdtemp|mkstemp"
    r"|setenv|unsetenv|realpath|sigaction|strerror_r|localtime_r|gmtime_r|clock_gettime|nanosleep)\("
    r'|"/(proc|sys)/'
)
LINUX_IN_PYTHON = re.compile(
    r"\bos\.(sched_\w+|memfd_create|sysconf|pidfd_open|eventfd|posix_f\w+)|CDLL\(None"
    r"|[\"']/(proc|sys|dev/shm)/|^\s*import (fcntl|resource)\b"
)


def permitted_layers(path: Path) -> tuple[str, ...] | None:
    """What the file at `path`, relative to the root, may include. None if it has no layer."""
    top, folder = path.parts[:2]
    if top == "include":  # The public headers stand alone.
        return ()
    highest = HIGHEST_FOR_BACKENDS if top == "backends" else folder
    return LAYERS[: LAYERS.index(highest) + 1] if highest in LAYERS else None


def numbered_lines(root: Path, path: Path) -> Iterator[tuple[str, str]]:
    for number, line in enumerate((root / path).read_text(encoding="utf-8").splitlines(), 1):
        yield f"{path}:{number}", line


def files_in(root: Path, folders: tuple[str, ...], suffixes: tuple[str, ...]) -> list[Path]:
    files = (file for folder in folders for file in (root / folder).rglob("*"))
    return sorted(file.relative_to(root) for file in files if file.suffix in suffixes)


def layer_violations(root: Path) -> Iterator[str]:
    for path in files_in(root, ("src", "backends", "include"), C_SUFFIXES):
        permitted = permitted_layers(path)
        if permitted is None:
            yield f"{path}: its folder is not one of the layers in tools/check_layers.py"
            continue
        for place, line in numbered_lines(root, path):
            if not (match := INCLUDE.match(line)):
                continue
            parts = match[1].split("/")
            if ".." in parts:
                yield f"{place}: name {match[1]} from src, without '..'"
            elif len(parts) > 1 and parts[0] in LAYERS and parts[0] not in permitted:
                yield f"{place}: {match[1]} is in a higher layer"


def system_violations(root: Path) -> Iterator[str]:
    for path in files_in(root, ("src", "backends", "include", "python/native"), C_SUFFIXES):
        if path.match("src/base/os_*.cc"):
            continue
        for place, line in numbered_lines(root, path):
            header = match[1] if (match := INCLUDE.match(line)) else ""
            if SYSTEM_HEADER.fullmatch(header) or SYSTEM_CALL.search(line):
                yield f"{place}: only src/base/os_*.cc may call the operating system"
            elif header.startswith("base/os_") and path.suffix == ".h":
                yield f"{place}: include {header} from .cc files only"
    for path in files_in(root, ("python/mxnet",), (".py",)):
        if path.name != "_os.py":
            for place, line in numbered_lines(root, path):
                if LINUX_IN_PYTHON.search(line):
                    yield f"{place}: what only Linux has belongs in python/mxnet/_os.py"


def violations(root: Path) -> Iterator[str]:
    yield from layer_violations(root)
    yield from system_violations(root)


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(__file__).resolve().parents[1])) or 0)
