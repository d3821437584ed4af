"""Give each column of a result a readable heading, and one way to write its numbers."""

import math
import re
import statistics
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import Any

from sqlglot import exp

from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.words import name_words
from nl2sql.checks.analysis.periods import spans_of
from nl2sql.checks.describe import in_words
from nl2sql.checks.summaries.figures import Figure, figures_in, main_figure
from nl2sql.errors import SourceError
from nl2sql.sources.guard.read_only import guard
from nl2sql.sources.query_error import QueryError
from nl2sql.sources.rows.result import (
    NUMERIC_KINDS,
    Kind,
    QueryResult,
    as_cell,
    number_in,
    with_places,
)

_SAMPLED_CELLS = 10_000
_MOST_PLACES = 6
_LARGEST_WRITTEN_OUT = 1e15  # A float has no more digits than this.
_LONGEST_HEADING = 32
_COORDINATES = frozenset({"lat", "latitude", "lon", "lng", "longitude"})


@dataclass(frozen=True)
class ColumnStyle:
    """A style says how one column is headed and written. It changes no value."""

    name: str  # as the query has it
    heading: str
    kind: Kind
    is_figure: bool = False  # Its numbers measure something, unlike years and ids.
    places: int | None = 0  # None where only an exponent can show the numbers
    is_percent: bool = False
    scale: int = 1  # 100 for a fraction that is shown as a percentage
    is_midnight: bool = False  # No timestamp in it has a time of day.

    @property
    def title(self) -> str:
        """Return the heading as a report has it: `store_name` is "Store name"."""
        words = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|_+", " ", self.heading).strip() or self.heading
        words = re.sub(" (?:percent|pct)$", "", words) if self.is_percent else words
        return words[:1].upper() + words[1:]

    @property
    def is_to_the_right(self) -> bool:
        return self.kind in NUMERIC_KINDS

    def written(self, value: Any) -> str:
        """Write one cell. NULL is left to the caller, since each medium draws it in its own way."""
        if self.kind == "timestamp":
            text = str(value)
            return text.removesuffix("T00:00:00") if self.is_midnight else text.replace("T", " ")
        number = number_in(value, self.kind) if self.is_to_the_right else None
        if number is None or not math.isfinite(number):
            return as_cell(value)
        return self.number(number) if self.is_figure else as_cell(value).removesuffix(".0")

    def number(self, number: float | Decimal) -> str:
        """Write a number of this column. One that is too small to show is not passed off as 0."""
        scaled = number if self.scale == 1 else number * self.scale  # That rounds a long decimal.
        unit = "%" if self.is_percent else ""
        if self.places is None:
            return f"{float(scaled):.3e}{unit}"
        text = with_places(scaled, self.places)
        if scaled and not text.strip("0."):
            smallest = with_places(10.0**-self.places, self.places)
            text = f"<{smallest}" if scaled > 0 else f">-{smallest}"
        return text + unit


@dataclass(frozen=True)
class StyledResult:
    """This is a result with a style for each column, and what its query says about its order."""

    result: QueryResult
    styles: list[ColumnStyle]
    main: int | None = None  # the figure that matters most
    is_ranked: bool = False  # The query sorts the rows by that figure.
    is_sorted: bool = False  # It sorts them by anything at all.

    @property
    def figures(self) -> list[int]:
        return [index for index, style in enumerate(self.styles) if style.is_figure]

    @cached_property
    def periods(self) -> list[int]:
        """Return the columns that say what year, quarter or month each row is of."""
        return spans_of(self.result)[0]


def styled(result: QueryResult, sql: str, catalog: Catalog) -> StyledResult:
    """Work out the styles of a result's columns, from its query and a sample of its rows."""
    try:
        tree = guard(sql, catalog.dialect)
    except (QueryError, SourceError):  # A joined source, or another's trace, has its own dialect.
        tree = exp.Select()
    stride = len(result.rows) * len(result.columns) // _SAMPLED_CELLS + 1
    sample = replace(result, rows=result.rows[::stride])
    figures = figures_in(sample, tree, catalog)
    outputs = tree.selects if isinstance(tree, exp.Query) and not tree.is_star else []
    styles = []
    for index, (name, kind) in enumerate(zip(result.columns, result.kinds, strict=True)):
        output = outputs[index] if len(outputs) == len(result.columns) else None
        figure = figures.get(index)
        style = ColumnStyle(name, _heading(name, output, figure, catalog.dialect), kind)
        if figure:
            places = _places(figure, style, is_whole=len(sample.rows) == len(result.rows))
            style = replace(style, is_figure=True, places=places)
            style = replace(style, is_percent=figure.unit == "%", scale=figure.scale)
        elif kind == "timestamp":
            times = (row[index][10:] for row in sample.rows if row[index])
            style = replace(style, is_midnight=all(time == "T00:00:00" for time in times))
        styles.append(style)
    if not figures:
        return StyledResult(result, styles)
    main, order = main_figure(figures, tree, catalog)
    return StyledResult(result, styles, main, order is not None, bool(tree.args.get("order")))


def _heading(name: str, output: exp.Expr | None, figure: Figure | None, dialect: str) -> str:
    """Return the name that the query gave a column, or else words for what it computes."""
    if output is None or isinstance(output, exp.Alias | exp.Column):
        return "count" if name.casefold() in ("count_star()", "count(*)") else name
    words = re.sub(r"\bthe ", "", in_words(output, dialect))
    if figure and (figure.name not in ("result", "total") or len(words) > _LONGEST_HEADING):
        return figure.name
    return words if len(words) <= max(_LONGEST_HEADING, len(name)) else name


def _places(figure: Figure, style: ColumnStyle, is_whole: bool) -> int | None:
    """Return the one number of decimals that suits all of a column's numbers."""
    if style.kind == "integer" and figure.scale == 1:
        return 0
    sizes = [abs(value) * figure.scale for value in figure.values if value] or [0]
    typical, largest = statistics.median(sizes), max(sizes)
    if (style.kind == "float" and largest >= _LARGEST_WRITTEN_OUT) or 0 < largest < 1e-5:
        return None
    # This many decimals show two digits of a typical number.
    telling = min(1 - math.floor(math.log10(typical)), _MOST_PLACES) if typical else 0
    if figure.unit == "%":
        return max(telling, 1)
    needed = max(len(f"{size:.{_MOST_PLACES}f}".rstrip("0").partition(".")[2]) for size in sizes)
    if _COORDINATES.intersection(name_words(style.name)) or (2 < needed <= 4 and largest < 10):
        return needed  # A rate such as 1.0825 means all its digits.
    if largest >= 1 and (needed or style.kind == "decimal" or not is_whole):
        return max(telling, 2) if needed or "." in str(figure.cells[0]) else 0
    return min(needed, max(telling + 1, 2))
