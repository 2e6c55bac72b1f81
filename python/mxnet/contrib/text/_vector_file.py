"""The text format of GloVe, word2vec and fastText: on each line, a token and its numbers."""

from __future__ import annotations

import array
import codecs
import warnings
from collections.abc import Iterator

import numpy as np


def _split_lines(path: str, delimiter: str, encoding: str) -> Iterator[tuple[int, list[str]]]:
    """The number and the fields of each line that is not blank."""
    codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    try:
        with open(path, encoding=codec) as file:
            for number, line in enumerate(file, 1):
                # Not all white space: the published files have rarer kinds as tokens.
                fields = line.rstrip(" \t\n").split(delimiter)
                while fields and not fields[-1]:
                    fields.pop()
                if fields:
                    yield number, fields
    except UnicodeError as error:
        raise ValueError(f"{path} is not in {encoding}; pass its encoding: {error}") from None


def read_vectors(path: str, delimiter: str, encoding: str) -> tuple[dict[str, int], np.ndarray]:
    """Each token's row, and the float32 matrix.

    A first line of two integers gives the number of rows and of columns.
    """
    rows: dict[str, int] = {}
    numbers = array.array("f")
    width, promised, skipped = 0, None, 0
    for position, (line, (token, *fields)) in enumerate(_split_lines(path, delimiter, encoding)):
        place = f"{path}, line {line}"
        if position == 0 and len(fields) == 1 and token.isdecimal() and fields[0].isdecimal():
            promised = int(token)
            continue
        if not fields:
            raise AssertionError(
                f"{place}: no numbers follow {token[:60]!r}; is elem_delim={delimiter!r} right?"
            )
        try:
            vector = list(map(float, fields))
        except ValueError as error:
            raise ValueError(
                f"{place}: expected a token and numbers, with {delimiter!r} between: {error}"
            ) from None
        if token in rows or len(vector) == 1:
            reason = "is repeated" if token in rows else "has a single number, like a header"
            warnings.warn(f"{place}: skipping {token!r}, which {reason}", stacklevel=4)
            skipped += 1
            continue
        if width not in (0, len(vector)):
            raise AssertionError(
                f"{place}: {token!r} has {len(vector)} numbers, but earlier tokens have {width}"
            )
        width = len(vector)
        rows[token] = len(rows)
        numbers.fromlist(vector)
    if not rows:
        raise ValueError(f"{path} holds no vectors")
    if promised not in (None, len(rows) + skipped):
        warnings.warn(
            f"{path} announces {promised} vectors, but has {len(rows) + skipped}", stacklevel=4
        )
    return rows, np.frombuffer(numbers, np.float32).reshape(len(rows), width)
