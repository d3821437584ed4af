"""Say which chart to draw of a result: the one that suits it, or the next that a key asks for."""

import re
from collections.abc import Sequence
from typing import Literal, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, field_validator

from nl2sql.catalog.words import name_words
from nl2sql.presentation.columns import StyledResult
from nl2sql.sources.export.text import distinct_keys
from nl2sql.sources.rows.result import QueryResult, as_text

T = TypeVar("T")
ChartKind = Literal["bar", "line", "scatter", "histogram"]
ChartPart = Literal["kind", "x", "y", "series"]

MOST_SERIES = 8
_MOST_SUGGESTED_BARS = 40
_MOST_LABEL_COLUMNS = 3  # A result with more lists records, and compares nothing.
_FEWEST_POINTS = {"line": 3, "scatter": 5, "histogram": 10}
_LOOKED_AT_ROWS = 5000
_MOST_SEARCHED_COLUMNS = 12
_OF_TIME = frozenset({"year", "quarter", "month", "week", "day", "hour"})


class Chart(BaseModel):
    """A chart names its kind and its columns, so that it can be drawn of next month's rows too."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: ChartKind
    x: str  # what the values are set against, or what a histogram counts
    y: list[str] = []  # the values. Each is a series, unless `series` splits the first.
    series: str | None = None  # the column whose values each get a line or a bar of their own

    def __str__(self) -> str:
        of = f"{', '.join(self.y)} by {self.x}" if self.y else self.x
        return f"{self.kind} of {of}" + (f", for each {self.series}" if self.series else "")

    @field_validator("y", mode="before")
    @classmethod
    def _may_be_one_name(cls, given: object) -> object:
        return [given] if isinstance(given, str) else given


def column_names(result: QueryResult) -> list[str]:
    """Return the names by which a chart knows the columns. A second `a` is `a_1`."""
    return distinct_keys(result.columns)


def suggested_chart(shown: StyledResult) -> Chart | None:
    """Return the chart that suits a result, or None if a table says it better."""
    if len(shown.styles) - len(shown.figures) > _MOST_LABEL_COLUMNS or shown.result.truncated:
        return None
    rows, labels = shown.result.rows, _varying_labels(shown)
    chart = likeliest_chart(shown)
    if chart is None or len(rows) < _FEWEST_POINTS.get(chart.kind, 2):
        return None
    if chart.kind in ("bar", "line"):
        names = column_names(shown.result)
        drawn = {names.index(name) for name in (chart.x, chart.series) if name}
        is_crowded = len(rows) > (_MOST_SUGGESTED_BARS if chart.kind == "bar" else _LOOKED_AT_ROWS)
        key = sorted({*drawn, *shown.periods}) if chart.kind == "line" else labels
        return None if is_crowded or not _tells_apart(shown, key) else chart
    return chart


def likeliest_chart(shown: StyledResult) -> Chart | None:
    """Return some chart of any result that has figures, for a user who asks for one."""
    if shown.main is None or not shown.result.rows:
        return None
    names, labels = column_names(shown.result), _varying_labels(shown)
    values = [names[index] for index in _likeliest_values(shown)]
    if not labels:
        others = [index for index in shown.figures if index != shown.main]
        if others:
            return Chart(kind="scatter", x=names[others[0]], y=[names[shown.main]])
        return Chart(kind="histogram", x=names[shown.main])
    times = [index for index in labels[:_MOST_SEARCHED_COLUMNS] if is_time(shown, index)]
    is_timeline = bool(times) and not shown.is_ranked
    own = [index for index in times if index in shown.periods] or times[:1] if is_timeline else []
    texts = [index for index in labels if shown.styles[index].kind == "text"]
    own = own or (texts or labels)[:1]
    # Of a name and its id, the name makes the better legend.
    splits = sorted(
        set(labels[:_MOST_SEARCHED_COLUMNS]) - set(own),
        key=lambda index: (index not in texts, index),
    )
    series = None
    if not _tells_apart(shown, own):
        fitting = (index for index in splits if _tells_apart(shown, [*own, index]))
        series = next(
            (i for i in fitting if is_timeline or _count(shown, [i]) <= MOST_SERIES), None
        )
    is_line = is_timeline and _count(shown, own) >= _FEWEST_POINTS["line"]
    return Chart(
        kind="line" if is_line else "bar",
        x=names[own[-1]],
        y=values if series is None else [names[shown.main]],
        series=None if series is None else names[series],
    )


def next_chart(chart: Chart, shown: StyledResult, part: ChartPart) -> Chart:
    """Return the chart with one part changed to the next that the result allows, in a circle."""
    names = column_names(shown.result)
    figures = [names[index] for index in shown.figures]
    numbers = [name for name, s in zip(names, shown.styles, strict=True) if s.is_to_the_right]
    labels = [name for name in names if name not in figures]
    if part == "kind":
        kinds = [kind for kind in get_args(ChartKind) if kind != "scatter" or numbers[1:]]
        return _as_kind(_after(chart.kind, kinds), chart, shown, numbers)
    if chart.kind == "histogram" and part != "series":
        return chart.model_copy(update={"x": _after(chart.x, figures)})
    if part == "series":
        series = _after(chart.series, [None, *(name for name in labels if name != chart.x)])
        return chart.model_copy(update={"series": series, "y": chart.y[:1]})
    if part == "x":
        allowed = numbers if chart.kind == "scatter" else names
        x = _after(chart.x, [name for name in allowed if [name] != chart.y])
        # Where the split moves to the axis, what was on the axis becomes the split.
        return chart.model_copy(update={"x": x, "series": chart.x if x == chart.series else None})
    others = [name for name in figures if name != chart.x]
    alike = [name for name in others if not shown.styles[names.index(name)].is_percent]
    together = [alike[:MOST_SERIES]] if alike[1:] and not chart.series else []
    return chart.model_copy(update={"y": _after(chart.y, [*([n] for n in others), *together])})


def _as_kind(kind: ChartKind, chart: Chart, shown: StyledResult, numbers: list[str]) -> Chart:
    value = (chart.y or [chart.x])[0]
    if kind == "histogram":
        return Chart(kind=kind, x=value)
    if kind == "scatter":
        figures = [column_names(shown.result)[index] for index in shown.figures]
        x = next(name for name in [*figures, *numbers] if name != value)
        return Chart(kind=kind, x=x, y=[value], series=None if x == chart.series else chart.series)
    usual = chart if chart.kind in ("bar", "line") else likeliest_chart(shown) or chart
    return usual.model_copy(update={"kind": kind, "y": usual.y or [value]})


def _after(now: T, options: Sequence[T]) -> T:
    if not options:
        return now
    return options[(options.index(now) + 1) % len(options)] if now in options else options[0]


def _likeliest_values(shown: StyledResult) -> list[int]:
    """Return the main figure, or all the figures that are one measure in several periods."""
    assert shown.main is not None
    stems = {i: re.sub(r"\d+", "#", shown.styles[i].name.casefold()) for i in shown.figures}
    change = next((index for index, stem in stems.items() if stem == "change"), None)
    main = shown.main if change is None else change
    return [index for index, stem in stems.items() if stem == stems[main]][:MOST_SERIES]


def _varying_labels(shown: StyledResult) -> list[int]:
    """Return the columns that say what a row is about, without those that are the same in all."""
    labels = [index for index, style in enumerate(shown.styles) if not style.is_figure]
    rows = shown.result.rows[:_LOOKED_AT_ROWS]
    return [i for i in labels if any(row[i] != rows[0][i] for row in rows)] or labels[:1]


def is_time(shown: StyledResult, index: int) -> bool:
    """Tell whether a column holds dates, or years, months or other parts of them."""
    style = shown.styles[index]
    if index in shown.periods:
        return True
    if style.is_to_the_right:
        return bool(_OF_TIME.intersection(name_words(style.name)))
    cells = [row[index] for row in shown.result.rows[:20] if row[index] is not None]
    is_dated = all(re.match(r"\d{4}-(?:\d\d|W\d\d)(?:$|-\d\d)", str(cell)) for cell in cells)
    return bool(cells) and is_dated


def _count(shown: StyledResult, columns: Sequence[int]) -> int:
    rows = shown.result.rows[:_LOOKED_AT_ROWS]
    return len({tuple(as_text(row[index]) for index in columns) for row in rows})


def _tells_apart(shown: StyledResult, columns: Sequence[int]) -> bool:
    return _count(shown, columns) == min(len(shown.result.rows), _LOOKED_AT_ROWS)
