"""Draw a result as a line if its rows are a series in time, and as bars otherwise."""

import math
import re
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

from rich.cells import cell_len
from textual.content import Content
from textual.widget import Widget

from nl2sql.printable import one_line
from nl2sql.sources.rows.result import NUMERIC_KINDS, QueryResult, as_text, number_in
from nl2sql.ui.content import QUIET, cell, lines, text

_MOST_POINTS = 5000
_EIGHTHS = " ▏▎▍▌▋▊▉"
_BRAILLE_DOTS = ((0x01, 0x02, 0x04, 0x40), (0x08, 0x10, 0x20, 0x80))  # by column, then row


@dataclass(frozen=True)
class Series:
    """A series is the labelled values that a chart draws."""

    title: str
    labels: list[str]
    values: list[float]
    positions: list[float] | None  # along the x axis of a line; None for bars
    left_out: int


def series_of(result: QueryResult) -> Series | None:
    """Return the last column of numbers, set against the first date or text column."""
    numeric = [index for index, kind in enumerate(result.kinds) if kind in NUMERIC_KINDS]
    if not numeric or len(result.columns) < 2:
        return None
    y = numeric[-1]
    x = next((i for i in range(len(result.columns)) if i not in numeric), numeric[0])
    numbers = ((row[x], number_in(row[y], result.kinds[y])) for row in result.rows[:_MOST_POINTS])
    points = [(as_text(at), float(n)) for at, n in numbers if n is not None and math.isfinite(n)]
    if not points:
        return None
    places = [_position(label, x in numeric) for label, _ in points]
    positions = sorted({place for place in places if place is not None})
    is_line = len(positions) == len(points) > 2
    if is_line:
        points = [point for _, point in sorted(zip(places, points, strict=True))]
    return Series(
        f"{result.columns[y]} by {result.columns[x]}",
        [label for label, _ in points],
        [value for _, value in points],
        positions if is_line else None,
        len(result.rows) - len(points),
    )


def _position(label: str, is_number: bool) -> float | None:
    """Return a label's place in time, or None. Dates are often text, so their form tells them."""
    try:
        if is_number:
            return float(label) if "." in label or 1000 <= int(label) <= 2999 else None
        if re.fullmatch(r"\d{4}(-\d\d)?", label):
            label = f"{label}-01-01"[:10]
        moment = datetime.fromisoformat(label).replace(tzinfo=None)
        return (moment - datetime.min).total_seconds()
    except ValueError:
        return None


class Chart(Widget, can_focus=True):
    """This widget is the Chart tab of the Results pane."""

    result: QueryResult | None = None

    def render(self) -> Content:
        series = series_of(self.result) if self.result else None
        if series is None:
            return text("A chart needs a column of numbers, and another to set it against.", QUIET)
        width, height = max(self.size.width, 20), max(self.size.height - 1, 3)
        shown = len(series.values) if series.positions else min(len(series.values), height)
        hidden = len(series.values) - shown + series.left_out
        title = series.title + (f" ({shown:,} of {shown + hidden:,} rows)" if hidden else "")
        body = _line(series, width, height) if series.positions else _bars(series, width, shown)
        return lines([cell(title, width, "bold"), *body])


def _figure(value: float) -> str:
    is_plain = value == 0 or 0.01 <= abs(value) < 1e15
    return f"{value:,.2f}".rstrip("0").rstrip(".") if is_plain else f"{value:.3g}"


def _bars(series: Series, width: int, count: int) -> list[Content]:
    labels, values = series.labels[:count], series.values[:count]
    label_width = min(max(cell_len(one_line(label)) for label in labels), width // 3)
    figure_width = max(len(_figure(value)) for value in values)
    room = max(width - label_width - figure_width - 2, 1)
    low, high = min(0, *values), max(0, *values)
    scale = room / (high - low or 1)
    zero = round(-low * scale)
    drawn = []
    for label, value in zip(labels, values, strict=True):
        whole, eighths = divmod(round(abs(value) * scale * 8), 8)
        bar = " " * zero + "█" * whole + _EIGHTHS[eighths]
        bar = ("█" * min(whole, zero)).rjust(zero) if value < 0 else bar
        parts = [
            cell(label, label_width),
            cell(_figure(value), figure_width, QUIET, right=True),
            text(bar[:room], "$error" if value < 0 else "$primary"),
        ]
        drawn.append(Content(" ").join(parts))
    return drawn


def _line(series: Series, width: int, height: int) -> list[Content]:
    assert series.positions
    low, high = min(series.values), max(series.values)
    margin = max(len(_figure(low)), len(_figure(high)))
    columns, rows = max(width - margin - 1, 2), height - 1
    first, span = series.positions[0], series.positions[-1] - series.positions[0]
    dots = [
        (
            (at - first) / span * (2 * columns - 1),
            (high - value) / (high - low or 1) * (4 * rows - 1),
        )
        for at, value in zip(series.positions, series.values, strict=True)
    ]
    canvas = [[0x2800] * columns for _ in range(rows)]
    for (x0, y0), (x1, y1) in pairwise(dots):
        steps = math.ceil(max(abs(x1 - x0), abs(y1 - y0), 1))
        for step in range(steps + 1):
            x, y = round(x0 + (x1 - x0) * step / steps), round(y0 + (y1 - y0) * step / steps)
            canvas[y // 4][x // 2] |= _BRAILLE_DOTS[x % 2][y % 4]
    ticks = {rows - 1: _figure(low), 0: _figure(high)}
    drawn = [
        text(f"{ticks.get(y, ''):>{margin}}│", QUIET) + text("".join(map(chr, row)), "$primary")
        for y, row in enumerate(canvas)
    ]
    half = columns // 2
    ends = cell(series.labels[0], half, QUIET) + cell(
        series.labels[-1], columns - half, QUIET, True
    )
    return [*drawn, ends.pad_left(margin + 1)]
