"""Finds the examples in the manual's pages.

A comment on the line before a block may mark it:

    <!-- excerpt of PATH -->   Each paragraph of the block stands in that file.
    <!-- slow -->              It downloads or takes minutes, so only `make conformance` runs it.
    <!-- method -->            It is how a figure was measured, and needs root or special hardware.
"""

import re
import textwrap
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[3]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
_BLOCK = re.compile(r"(?:^ *<!-- ([^\n]*) -->\n)?^ *```(\w*)\n(.*?)^ *```$", re.M | re.S)


class Block(NamedTuple):
    mark: str
    language: str
    code: str
    output: str | None  # That of a `text` block right after it.


def blocks_of(page):
    text = page.read_text()
    matches = list(_BLOCK.finditer(text))
    for match, following in zip(matches, [*matches[1:], None], strict=False):
        is_output = following and following[2] == "text"
        is_output = is_output and not text[match.end() : following.start()].strip()
        code = textwrap.dedent(match[3])
        yield Block(match[1] or "", match[2], code, following[3] if is_output else None)


def name_of(page):
    return str(page.relative_to(ROOT))
