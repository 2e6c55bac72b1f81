"""`.lst` files. A line is an index, one or more labels and a path, with tabs between them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from .. import _core
from ..base import FilePath, MXNetError

# What would end a field, or be taken for a spreadsheet's padding or quotes.
_UNLISTABLE = re.compile(r'[\t\r\n]|^ |[ ,]$|^".*"$')


class Entry(NamedTuple):
    key: int
    labels: list[float]
    path: str


def read_list(path: FilePath) -> list[tuple[int, Entry]]:
    """Each entry after its line number. Only blank lines are passed over; a bad one is an error."""
    os.stat(path)  # A missing list is a FileNotFoundError.
    try:
        lines = _core.read_image_list(os.fsencode(path))
    except MXNetError as error:
        raise ValueError(str(error)) from None
    return [(number, Entry(key, labels, os.fsdecode(name))) for number, key, labels, name in lines]


def list_bytes(entries: Iterable[Entry]) -> bytes:
    """The contents of a list file."""
    lines = []
    for key, labels, path in entries:
        if _UNLISTABLE.search(path):
            raise ValueError(f"a list cannot hold the path {path!r}; rename the file")
        lines.append("\t".join([str(key), *(f"{label:f}" for label in labels), path]) + "\n")
    return os.fsencode("".join(lines))
