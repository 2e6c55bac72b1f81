"""Builds the manual and a reference of the installed package as a site, with Sphinx.

Usage: build.py FOLDER
The README is the first page, and its tables of pages become the menu.
"""

import re
import shutil
import sys
from pathlib import Path

from sphinx.cmd.build import build_main

from reference import write_reference

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
LINKED = "bench bindings cmake examples include python src tests tools LICENSE NOTICE".split()


def toctree(option: str, pages: list[str]) -> str:
    return "\n".join(["\n```{toctree}", ":hidden:", option, "", *pages, "```\n"])


def menu(caption: str, pages: list[str]) -> str:
    return toctree(f":caption: {caption}", pages)


def front_page(reference_pages: list[str]) -> str:
    readme = (ROOT / "README.md").read_text()
    tables = re.findall(r"^\| ([^|\n]+) \| Contents \|\n((?:\|.*\n)+)", readme, re.MULTILINE)
    menus = [menu(caption, re.findall(r"\((docs/\S+)\.md\)", rows)) for caption, rows in tables]
    return readme + "".join(menus) + menu("Reference", reference_pages)


def main(folder: Path) -> int:
    source = folder / "source"
    shutil.rmtree(source, ignore_errors=True)
    shutil.copytree(ROOT / "docs", source / "docs")
    for page in source.glob("docs/*.md"):  # A folder of the same name holds its subpages.
        if page.with_suffix("").is_dir():
            page.write_text(page.read_text() + toctree(":glob:", [f"{page.stem}/*"]))
    for name in LINKED:  # Links to these become downloads.
        (source / name).symlink_to(ROOT / name)
    (source / "index.md").write_text(front_page(write_reference(source, ROOT / "include")))
    options = ["--quiet", "--fail-on-warning", "--conf-dir", str(HERE)]
    return build_main([*options, "-d", str(folder / "cache"), str(source), str(folder / "html")])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1])))
