"""`.lst` files. A line is an index, one or more labels and a path, with tabs between them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..base import FilePath


class Entry(NamedTuple):
    key: int
    labels: list[float]
    path: str


def _unquoted(field: str) -> str:
    """Without the padding and the quotes that spreadsheets add."""
    field = field.strip()
    if len(field) > 1 and field[0] == field[-1] == '"':
        return field[1:-1].replace('""', '"').strip()
    return field


def _number(field: str, role: str) -> float:
    try:
        return float(field)
    except ValueError:
        hint = "; the decimal mark is a point" if "," in field else ""
        raise ValueError(f"the {role} {field!r} is not a number{hint}") from None


def _parse(fields: list[str]) -> Entry:
    if "\0" in fields[0]:
        raise ValueError("it holds zero bytes; save the list as UTF-8 text")
    if len(fields) < 3:
        others = {",": "commas", ";": "semicolons", "|": "bars", " ": "spaces"}
        used = [name for mark, name in others.items() if mark in fields[0]]
        found = f"{fields[0]!r} has {used[0]}" if used else f"there is only {fields}"
        raise ValueError(f"an index, labels and a path need tabs between them, but {found}")
    if fields[0][:1].isalpha() or fields[0].startswith("#"):
        raise ValueError(f"{fields[0]!r} is no index; a list has no header row or comments")
    if not _number(fields[0], "index").is_integer():
        raise ValueError(f"the index {fields[0]!r} is not a whole number")
    key = int(fields[0]) if fields[0].isdecimal() else int(float(fields[0]))
    return Entry(key, [_number(field, "label") for field in fields[1:-1]], fields[-1])


def read_list(path: FilePath) -> Iterator[tuple[int, Entry]]:
    """Each entry after its line number. Only blank lines are passed over; a bad one is an error."""
    first_lines: dict[int, int] = {}
    with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
        for number, line in enumerate(file, 1):
            fields = [_unquoted(field) for field in line.split("\t")]
            while fields and not fields[-1]:
                fields.pop()
            if not fields:
                continue
            try:
                entry = _parse(fields)
                if (first := first_lines.setdefault(entry.key, number)) != number:
                    raise ValueError(f"the index {entry.key} is also that of line {first}")
            except ValueError as error:
                raise ValueError(f"'{path}', line {number}: {error}") from None
            yield number, entry


def list_bytes(entries: Iterable[Entry]) -> bytes:
    """The contents of a list file."""
    lines = []
    for key, labels, path in entries:
        if _unquoted(path) != path or any(mark in path for mark in "\t\r\n"):
            raise ValueError(f"a list cannot hold the path {path!r}; rename the file")
        lines.append("\t".join([str(key), *(f"{label:f}" for label in labels), path]) + "\n")
    return "".join(lines).encode(errors="surrogateescape")
