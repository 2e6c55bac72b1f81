"""Give a wheel its manylinux tag, with auditwheel.

Usage: repair_wheel.py WHEEL FOLDER

oneDNN takes its newest C++ symbols from the wheel's own libstdc++. auditwheel reads the names of
symbol versions alone, and would ask the system for those too. So they get private names first, in
both libraries, as the sonames already have.
"""

import re
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

from auditwheel.wheeltools import InWheel
from elftools.elf.elffile import ELFFile
from elftools.elf.hash import ELFHashTable

PRIVATE_RUNTIME = "libstdc++-sennit.so"
# Those of GCC 12, the oldest supported compiler.
NEWEST_OF_THE_SYSTEM = {"CXXABI": (1, 3, 13), "GLIBCXX": (3, 4, 30)}
# The plugin finds these in NVIDIA's wheels, or on the system.
NVIDIA_LIBRARIES = ("libcu*", "libnv*", "libnccl*")


def is_newer_than_the_system(version: str) -> bool:
    match = re.fullmatch(r"(CXXABI|GLIBCXX)_([\d.]+)", version)
    return bool(match and tuple(map(int, match[2].split("."))) > NEWEST_OF_THE_SYSTEM[match[1]])


def versions_to_rename(library: Path) -> set[str]:
    with library.open("rb") as file:
        needs = ELFFile(file).get_section_by_name(".gnu.version_r").iter_versions()
        names = {
            v.name for owner, versions in needs if owner.name == PRIVATE_RUNTIME for v in versions
        }
    return set(filter(is_newer_than_the_system, names))


def rename_versions(library: Path, versions: set[str]) -> None:
    """Edits the names in place, and their hashes in the tables of defined and needed versions."""
    contents = bytearray(library.read_bytes())
    with library.open("rb") as file:
        elf = ELFFile(file)

        def replace(section_name: str, old: bytes, new: bytes) -> None:
            if (section := elf.get_section_by_name(section_name)) is not None:
                part = slice(section["sh_offset"], section["sh_offset"] + section["sh_size"])
                contents[part] = contents[part].replace(old, new)

        for old in versions:
            new = "OWN" + old[3:]
            replace(".dynstr", f"{old}\0".encode(), f"{new}\0".encode())
            hashes = [struct.pack("<I", ELFHashTable.elf_hash(name)) for name in (old, new)]
            for table in ".gnu.version_d", ".gnu.version_r":
                replace(table, *hashes)
    library.write_bytes(contents)


def repair(wheel: Path, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        edited = Path(scratch, wheel.name)
        with InWheel(wheel, edited) as root:
            bundled = Path(root, "mxnet", "lib")
            for library in sorted(bundled.glob("*.so")):
                if versions := versions_to_rename(library):
                    rename_versions(library, versions)
                    rename_versions(bundled / PRIVATE_RUNTIME, versions)
        excluded = [f"--exclude={pattern}" for pattern in NVIDIA_LIBRARIES]
        auditwheel = [sys.executable, "-m", "auditwheel"]
        subprocess.run(
            [*auditwheel, "repair", f"--wheel-dir={folder}", *excluded, edited], check=True
        )


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    repair(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve())
