"""Recognise the years, quarters and months that a result is broken down by."""

import calendar
import re
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from nl2sql.catalog.words import name_words
from nl2sql.sources.rows.result import QueryResult

_YEAR = r"((?:19|20)\d\d)"
_UNITS = {"year": 12, "quarter": 3, "month": 1}  # in months
_LONGEST_SERIES = 5000  # rows. More are records, and too slow to look through.


@dataclass(frozen=True, order=True)
class Span:
    """A span is one calendar year, quarter or month."""

    first: date
    months: int

    @property
    def unit(self) -> str:
        return next(unit for unit, months in _UNITS.items() if months == self.months)

    @property
    def last(self) -> date:
        return self.moved(1).first - timedelta(1)

    def moved(self, steps: int) -> "Span":
        """Return the span that is so many after this one."""
        year, month = divmod(self.first.year * 12 + self.first.month - 1 + steps * self.months, 12)
        return Span(date(year, month + 1, 1), self.months)

    def __str__(self) -> str:
        year, month = self.first.year, self.first.month
        if self.unit == "year":
            return str(year)
        return (
            f"Q{month // 3 + 1} {year}"
            if self.unit == "quarter"
            else f"{calendar.month_name[month]} {year}"
        )


def span_in(value: Any) -> Span | None:
    """Return the span that a value such as 2024, '2024-Q1' or '2024-03' names."""
    text = str(value).removesuffix(".0")
    if re.fullmatch(_YEAR, text):
        return Span(date(int(text), 1, 1), 12)
    if found := re.fullmatch(rf"{_YEAR}[- ]?Q([1-4])", text):
        return Span(date(int(found[1]), 3 * int(found[2]) - 2, 1), 3)
    found = re.fullmatch(rf"{_YEAR}[-/](0[1-9]|1[0-2])", text)
    return Span(date(int(found[1]), int(found[2]), 1), 1) if found else None


def spans_of(result: QueryResult) -> tuple[list[int], list[Span | None]]:
    """Return the columns that say what period each row is of, and that period for each row."""
    if len(result.rows) > _LONGEST_SERIES:
        return [], []
    columns = list(zip(*result.rows, strict=True))
    words = [set(name_words(name)) for name in result.columns]
    found = {index: _spans(cells, words[index]) for index, cells in enumerate(columns)}
    finest = ((min(s.months for s in spans if s), i) for i, spans in found.items() if any(spans))
    months, index = min(finest, default=(0, None))
    if index is None:
        return [], []
    for other, cells in enumerate(columns if months == 12 else []):
        step = next((_UNITS[unit] for unit in ("month", "quarter") if unit in words[other]), 0)
        numbers = [str(cell).removesuffix(".0") for cell in cells]
        if step and all(each.isdecimal() and 1 <= int(each) <= 12 // step for each in numbers):
            pairs = zip(found[index], numbers, strict=True)
            return [index, other], [y and Span(y.first, step).moved(int(n) - 1) for y, n in pairs]
    return [i for i, spans in found.items() if any(spans)], found[index]


def _spans(cells: tuple[Any, ...], words: set[str]) -> list[Span | None]:
    """Return a span for each cell, or none at all unless the column is one of periods."""
    if not re.match(_YEAR, str(next((cell for cell in cells if cell is not None), ""))):
        return []
    filled = [str(cell) for cell in cells if cell is not None]
    if all(re.fullmatch(rf"{_YEAR}-(?:0[1-9]|1[0-2])-01(?:[T ]00:00.*)?", each) for each in filled):
        months = {int(each[5:7]) for each in filled}
        named = (_UNITS[unit] for unit in _UNITS if unit in words)
        alike = (step for step in _UNITS.values() if all(m % step == 1 % step for m in months))
        if length := next(named, 0) or (len(set(filled)) > 2 and next(alike)):
            return [cell and Span(date.fromisoformat(cell[:10]), length) for cell in cells]
    spans = [span_in(cell) for cell in cells]
    lengths = {span.months if span else 0 for span in map(span_in, filled)}
    # A count may happen to be 2024.
    is_named = lengths != {12} or bool(words & {"year", "yr", "y", "period", "jahr", "rok"})
    return spans if len(lengths) == 1 and 0 not in lengths and is_named else []
