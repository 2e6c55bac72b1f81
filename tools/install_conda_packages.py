"""Installs packages from conda-forge into a prefix, with no conda on the machine.

Usage: install_conda_packages.py PREFIX SPEC...
Nothing is done if the prefix was last given the same specs. Packages that they do not need go.
"""

import asyncio
import sys
from pathlib import Path

from rattler import VirtualPackage, install, solve


async def provide(prefix: Path, specs: list[str]) -> None:
    note = prefix / "sennit-specs.txt"
    if note.exists() and note.read_text().splitlines() == specs:
        return
    print("Installing", ", ".join(specs), flush=True)
    records = await solve(["conda-forge"], specs, virtual_packages=VirtualPackage.detect())
    await install(records, target_prefix=prefix, show_progress=False)
    note.write_text("\n".join(specs))


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    asyncio.run(provide(Path(sys.argv[1]), sys.argv[2:]))
