"""Benchmarks Sennit beside its peers and prints each row's ratio to the fastest one.

Each side of a row has its own process, with the same number of threads. They take short turns while
the others are stopped, so that a machine's slow spells fall on all alike. The table gives the
median over the rounds and their range. A wrong result ends the run.
"""

import argparse
import fnmatch
import os
import sys
from collections.abc import Generator
from contextlib import ExitStack, closing
from itertools import zip_longest
from pathlib import Path

import numpy as np

from machine import cpu_fact, highest, measure_peak
from measure import require
from processes import Worker
from report import Series, cell, chart, load, rows_of, save, table
from rows import IMPORT, ROWS, SIDES, SUBJECT, Row


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not positive")
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    for side in SIDES.values():
        parser.add_argument(
            f"--{side.name}",
            metavar="PYTHON",
            default=sys.executable if side.name == SUBJECT else "",
            help=f"the interpreter that has {side.title}; an empty one leaves it out",
        )
    parser.add_argument(
        "--rows", nargs="+", metavar="ROW", help=f"names, or patterns with *: {', '.join(ROWS)}"
    )
    parser.add_argument("--chart", type=Path, metavar="SVG", help="where to draw the ratios")
    parser.add_argument(
        "--keep",
        type=Path,
        metavar="JSON",
        help="where results are kept after each row; those of earlier runs join the table",
    )
    parser.add_argument("--rounds", type=positive, default=25)
    parser.add_argument("--threads", type=positive, default=len(os.sched_getaffinity(0)))
    return parser.parse_args()


def chosen_rows(patterns: list[str] | None) -> list[Row]:
    if patterns is None:
        flags = set(cpu_fact("flags").split())
        runnable = (row for row in ROWS.values() if not row.cpu_flags or flags & {*row.cpu_flags})
        return [row for row in runnable if row.is_default]
    names = set()
    for pattern in patterns:
        require(bool(fnmatch.filter(ROWS, pattern)), f"no row is named {pattern}")
        names.update(fnmatch.filter(ROWS, pattern))
    return [row for row in ROWS.values() if row.name in names]


def plan(options: argparse.Namespace) -> list[Series]:
    return [
        Series(row, side, variant, {**row.arguments, **arguments})
        for row in chosen_rows(options.rows)
        for side in row.sides
        if getattr(options, side)
        for variant, arguments in row.variants.get(side, {"": {}}).items()
    ]


def check_agreement(series: Series, first: Series) -> None:
    """Compares the outputs of `series` with those of the row's first side."""
    ours, theirs = np.array(series.results[-1].outputs), np.array(first.results[0].outputs)
    pair = f"{series.row.name}: {SIDES[series.side].title} and {SIDES[first.side].title}"
    require(ours.shape == theirs.shape, f"{pair} gave {ours.size} and {theirs.size} outputs")
    if ours.size:
        difference = np.abs(ours - theirs).max() / np.abs(theirs).max()
        require(difference <= series.results[-1].tolerance, f"{pair} differ by {difference:.1e}")


def take_turns(options: argparse.Namespace, series: Series) -> Generator[None, None, None]:
    """Yields after each round. Work that can be measured only once gets a new process for each."""
    rounds = series.row.rounds(options.rounds)
    while len(series.values) < rounds:
        with Worker(options, series.side, series.row.function, series.arguments, rounds) as worker:
            while worker.runs_to_a_pause():
                yield
            series.results.append(worker.finish()[1])
        yield


def measure_row(options: argparse.Namespace, row: list[Series]) -> None:
    with ExitStack() as stack:
        turns = [stack.enter_context(closing(take_turns(options, series))) for series in row]
        for _ in zip_longest(*turns):
            pass
    for series in row:
        check_agreement(series, row[0])
        print(f"{series.row.name}, {series.side}: {cell(series)}", file=sys.stderr)


def main() -> None:
    options = parse_options()
    measured = plan(options)
    require(bool(measured), "none of the chosen rows runs on the given interpreters")
    if kernel := os.environ.get("OPENBLAS_CORETYPE"):
        print(f"Warning: OPENBLAS_CORETYPE={kernel} may slow the peers.", file=sys.stderr)
    # This also fills the file cache, which the import row would otherwise pay for once.
    sides = dict.fromkeys(series.side for series in measured)
    versions = []
    for side in sides:
        with Worker(options, side, IMPORT, {}) as worker:
            versions.append(f"{side} {worker.finish()[0]}")

    done, peaks = load(options.keep) if options.keep and options.keep.exists() else ([], [])
    for row in rows_of(measured):
        peaks.append(measure_peak(options.threads))
        of_row = [series for series in measured if series.row is row]
        measure_row(options, of_row)
        done = [series for series in done if series.row is not row] + of_row
        if options.keep:
            save(options.keep, done, peaks)

    done.sort(key=lambda series: list(ROWS).index(series.row.name))
    peak = highest(peaks)
    print(f"{', '.join(versions)}; threads: {options.threads}; most rounds: {options.rounds}")
    rates = f"{peak.flop_per_second / 1e9:.0f} GFLOP/s and {peak.bytes_per_second / 1e9:.0f} GB/s"
    print(f"{cpu_fact('model name')}, with peaks of {rates}\n")
    print(table(done, peak))
    if options.chart:
        options.chart.write_text(chart(done), encoding="utf-8")


if __name__ == "__main__":
    main()
