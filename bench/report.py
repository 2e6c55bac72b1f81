"""Turns the rounds' results into a Markdown table."""

import statistics
from dataclasses import dataclass, field

from measure import Result
from rows import SIDES, SUBJECT, UNITS, Row


@dataclass
class Series:
    """One row on one side in one variant, with a result for each round."""

    row: Row
    side: str
    variant: str
    arguments: dict[str, object]
    results: list[Result] = field(default_factory=list)

    @property
    def median(self) -> float:
        return statistics.median(result.value for result in self.results)


def cell(series: Series) -> str:
    def figure(value: float) -> str:
        scaled = value / UNITS[series.row.unit]
        return f"{scaled:.0f}" if scaled >= 100 else f"{scaled:.3g}"

    values = [result.value for result in series.results]
    spread = f" ({figure(min(values))} to {figure(max(values))})" if len(values) > 1 else ""
    remarks = [remark for remark in (series.variant, series.results[-1].note) if remark]
    return ", ".join([figure(series.median) + spread, *remarks])


def line(row: Row, sides: list[str], measured: list[Series]) -> list[str]:
    slowest_first = sorted(measured, key=lambda series: series.median, reverse=True)
    fastest = {series.side: series for series in slowest_first if series.row is row}
    peers = [series.median for side, series in fastest.items() if side != SUBJECT]
    ratio = f"{fastest[SUBJECT].median / min(peers):.2f}" if peers and SUBJECT in fastest else ""
    cells = [cell(fastest[side]) if side in fastest else "" for side in sides]
    return [row.title, row.unit, *cells, ratio]


def table(measured: list[Series]) -> str:
    sides = [side for side in SIDES if any(series.side == side for series in measured)]
    rows = {series.row.name: series.row for series in measured}.values()
    lines = [["work", "unit", *(SIDES[side].title for side in sides), "Sennit / faster peer"]]
    lines += [line(row, sides, measured) for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, cells, widths))} |" for cells in lines)
