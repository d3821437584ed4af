"""Turn a result into the points of a chart, for the screen, a page or a workbook to draw.

Rows are never added up or merged here, so every point is a number that the table has.
"""

import math
from bisect import bisect_right
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise

from nl2sql.checks.analysis.periods import Span, spans_of
from nl2sql.errors import UsageError
from nl2sql.presentation.charts import MOST_SERIES, Chart, ChartKind, column_names
from nl2sql.presentation.columns import ColumnStyle, StyledResult
from nl2sql.presentation.ticks import Axis, number_axis, round_ticks, tick_labels
from nl2sql.printable import one_line
from nl2sql.sources.rows.result import Row, number_in

# Okabe and Ito's palette, which stays apart for the colour-blind, with a darker blue first.
COLOURS = ("#1F5FA8", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#7A7A7A", "#B5A800")

_MOST_POINTS = 5000
_MOST_FILLED_PERIODS = 600
_MOST_BINS = 16
_LARGEST = 1e100  # Past this, the arithmetic of an axis would overflow.
_LONGEST_LABEL = 60
_NULL = "NULL"
_COUNTS = ColumnStyle("rows", "rows", "integer", is_figure=True)

_Place = tuple[str, float | None]  # a row's label, and its position if labels have an order


class CannotPlot(UsageError):
    """A chart cannot be drawn of this result."""


@dataclass(frozen=True)
class Series:
    """A series has a value for each of its plot's labels. None is a gap."""

    name: str
    values: list[float | None]


@dataclass(frozen=True)
class Plot:
    """A plot holds all that is needed to draw a chart."""

    kind: ChartKind
    x: ColumnStyle
    y: ColumnStyle
    labels: list[str]
    positions: list[float]  # of each label on the x axis. A histogram has its bins' edges.
    series: list[Series]
    x_title: str
    y_title: str
    left_out: str = ""  # a sentence, if the plot does not show every row

    @property
    def values(self) -> list[float]:
        return [value for each in self.series for value in each.values if value is not None]

    @property
    def title(self) -> str:
        return f"{self.y_title} by {self.x_title[:1].lower()}{self.x_title[1:]}"

    @property
    def peak(self) -> str:
        """Return the highest value in full, with where it is."""
        if (top := max(self.values, default=None)) is None:
            return _NULL
        series = next(each for each in self.series if top in each.values)
        label = self.labels[series.values.index(top)]
        where = f"{label}, {series.name}" if self.series[1:] else label
        return f"{self.y.number(top)} at {where}"

    def y_axis(self, most_ticks: int) -> Axis:
        """Return the axis of the values. It starts at 0 for bars, and where that costs little."""
        low, high = min(self.values, default=0), max(self.values, default=0)
        if self.kind in ("bar", "histogram") or 0 < low < high / 3:
            low, high = min(low, 0), max(high, 0)
        return number_axis(low, high, most_ticks, self.y)

    def x_axis(self, characters: int) -> Axis:
        """Return an x axis whose labels fit side by side in so many characters."""
        low, high = min(self.positions), max(self.positions)
        if self.kind == "scatter":
            return number_axis(low, high, characters // 10, self.x)
        labels = tick_labels(self.positions, self.x) if self.kind == "histogram" else self.labels
        room = (max(map(len, labels)) + 2) * (high - low) / max(characters, 1)
        ticks: dict[float, str] = {}
        for position, label in zip(self.positions, labels, strict=True):
            if not ticks or position - next(reversed(ticks)) >= room:
                ticks[position] = label
        return Axis(list(ticks), list(ticks.values()))

    def with_most_bars(self, most: int) -> "Plot":
        """Return the plot with only its first labels, and a word of that, if it has more bars."""
        count = max(most // len(self.series), 1)
        if self.kind != "bar" or count >= len(self.labels):
            return self
        said = f"These are the first {count:,} of {len(self.labels):,}. {self.left_out}"
        return replace(
            self,
            labels=self.labels[:count],
            positions=self.positions[:count],
            series=[replace(each, values=each.values[:count]) for each in self.series],
            left_out=said.strip(),
        )


def plot_of(shown: StyledResult, chart: Chart) -> Plot:
    """Return the points of a chart, or raise `CannotPlot` with the reason that there are none."""
    x = _index_of(chart.x, shown, needs_numbers=chart.kind in ("scatter", "histogram"))
    split = _index_of(chart.series, shown) if chart.series else None
    if chart.kind == "histogram":
        plot = _histogram(shown, x, split)
    elif ys := [_index_of(name, shown, needs_numbers=True) for name in chart.y]:
        plot = _points(shown, chart.kind, x, ys if split is None else ys[:1], split)
    else:
        raise CannotPlot("The chart has no column of values. Name one as its `y`.")
    if not plot.values:
        raise CannotPlot("The rows have no numbers to draw.")
    return _with_largest_series(plot)


def _index_of(name: str, shown: StyledResult, needs_numbers: bool = False) -> int:
    names = column_names(shown.result)
    found = [index for index, each in enumerate(names) if each.casefold() == name.casefold()]
    if not found:
        raise CannotPlot(f"The chart's column {name} is none of {', '.join(names)}. Name one.")
    index = names.index(name) if name in names else found[0]
    is_filled = any(row[index] is not None for row in shown.result.rows)
    if needs_numbers and is_filled and not shown.styles[index].is_to_the_right:
        raise CannotPlot(f"The chart's column {name} holds no numbers. Name one that does.")
    return index


def _number(row: Row, index: int, shown: StyledResult) -> float | None:
    number = number_in(row[index], shown.styles[index].kind)
    return None if number is None or not -_LARGEST < number < _LARGEST else float(number)


def _label(row: Row, index: int, shown: StyledResult) -> str:
    value = row[index]
    return _NULL if value is None else one_line(shown.styles[index].written(value), _LONGEST_LABEL)


def _points(shown: StyledResult, kind: ChartKind, x: int, ys: list[int], split: int | None) -> Plot:
    rows, styles = shown.result.rows[:_MOST_POINTS], shown.styles
    places, absent, x_title = _places(shown, rows, kind, x, split)
    is_ordered = kind != "bar" or not shown.is_ranked
    has_order = is_ordered and any(position is not None for _, position in places)
    # A label that comes again within a series is another point, so that no row hides another.
    repeats: Counter[tuple[_Place, str]] = Counter()
    columns: dict[str, dict[tuple[_Place, int], float | None]] = {}
    slots: dict[tuple[_Place, int], None] = {}
    unplaced = len(shown.result.rows) - len(rows)
    for row, place in zip(rows, places, strict=True):
        if place[1] is None and (kind == "scatter" or (kind == "line" and has_order)):
            unplaced += 1
            continue
        group = "" if split is None else _label(row, split, shown)
        repeats[place, group] += 1
        slots[slot := (place, repeats[place, group])] = None
        for y in ys:
            name = styles[y].title if split is None else group
            columns.setdefault(name, {})[slot] = _number(row, y, shown)
    order = [*slots, *((place, 1) for place in absent if kind == "line")]
    if has_order:
        order.sort(key=lambda slot: math.inf if slot[0][1] is None else slot[0][1])
    is_placed = has_order and kind != "bar"
    total = len(shown.result.rows)
    return Plot(
        kind,
        styles[x],
        styles[ys[0]],
        [label for (label, _), _ in order],
        [(at or 0) if is_placed else number for number, ((_, at), _) in enumerate(order)],
        [Series(name, [own.get(slot) for slot in order]) for name, own in columns.items()],
        x_title,
        ", ".join(styles[y].title for y in ys),
        f"It shows {total - unplaced:,} of the {total:,} rows." if unplaced else "",
    )


def _places(
    shown: StyledResult, rows: list[Row], kind: ChartKind, x: int, split: int | None
) -> tuple[list[_Place], list[_Place], str]:
    """Return each row's place on the x axis, the periods that no row has, and the axis's title."""
    title = shown.styles[x].title
    periods, spans = spans_of(replace(shown.result, rows=rows))
    known = {span for span in spans if span}
    if kind != "scatter" and x in periods and split not in periods and known:
        first = min(known)
        count = (_months(max(known)) - _months(first)) // first.months
        every = map(first.moved, range(count if count <= _MOST_FILLED_PERIODS else 0))
        absent = [_place_of(span) for span in every if span not in known]
        title = first.unit.capitalize() if periods[1:] else title
        return [_place_of(span) if span else (_NULL, None) for span in spans], absent, title
    places = [(_label(row, x, shown), _position(row, x, shown)) for row in rows]
    if kind == "bar" and split is None and len(set(places)) < len(places):
        # The other columns of labels tell the bars apart, as a surname does a first name.
        others = [i for i, style in enumerate(shown.styles) if not style.is_figure and i != x]
        places = [(", ".join(_label(row, i, shown) for i in [x, *others]), None) for row in rows]
    return places, [], title


def _months(span: Span) -> int:
    return span.first.year * 12 + span.first.month


def _place_of(span: Span) -> _Place:
    year, month = span.first.year, span.first.month
    labels = {"year": f"{year}", "quarter": f"{year}-Q{month // 3 + 1}"}
    return labels.get(span.unit, f"{year}-{month:02}"), _months(span)


def _position(row: Row, index: int, shown: StyledResult) -> float | None:
    """Return a cell's place in numbers or in time. Dates are often text, so their form tells."""
    if shown.styles[index].is_to_the_right:
        return _number(row, index, shown)
    with suppress(ValueError):
        if isinstance(row[index], str) and row[index][4:5] == "-":
            moment = datetime.fromisoformat(row[index]).replace(tzinfo=None)
            return (moment - datetime.min).total_seconds()
    return None


def _histogram(shown: StyledResult, x: int, split: int | None) -> Plot:
    style, groups = shown.styles[x], dict[str, list[float]]()
    for row in shown.result.rows:
        if (number := _number(row, x, shown)) is not None:
            name = "Rows" if split is None else _label(row, split, shown)
            groups.setdefault(name, []).append(number)
    if not (numbers := [number for group in groups.values() for number in group]):
        raise CannotPlot("The rows have no numbers to draw.")
    bins = min(max(math.isqrt(len(numbers)), 5), _MOST_BINS)
    is_whole = style.kind == "integer"
    # A bin holds its lower edge, so the highest whole number needs one above it.
    edges = round_ticks(min(numbers), max(numbers) + is_whole, bins + 1, is_whole)
    series = []
    for name, group in groups.items():
        counts = Counter(max(bisect_right(edges, n, hi=len(edges) - 1), 1) for n in group)
        series.append(Series(name, [counts[place] for place in range(1, len(edges))]))
    labels = [f"{low} to <{high}" for low, high in pairwise(tick_labels(edges, style))]
    labels[-1] = labels[-1] if is_whole else labels[-1].replace("<", "")
    missing = len(shown.result.rows) - len(numbers)
    left_out = f"{missing:,} of the rows have no number, and are left out." if missing else ""
    return Plot("histogram", style, _COUNTS, labels, edges, series, style.title, "Rows", left_out)


def _with_largest_series(plot: Plot) -> Plot:
    """Keep no more series than colours can tell apart."""
    if len(plot.series) <= MOST_SERIES:
        return plot
    largest = sorted(plot.series, key=lambda each: -sum(abs(v or 0) for v in each.values))
    said = f"These are the {MOST_SERIES} largest of {len(plot.series):,} series. {plot.left_out}"
    return replace(plot, series=largest[:MOST_SERIES], left_out=said.strip())
