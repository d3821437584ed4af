"""Hold a query's rows in the one form that the screen, JSON and traces share, and sort them."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import ROUND_HALF_UP, Decimal, localcontext
from typing import Any, Literal

# A kind says what a column holds, since JSON alone cannot tell a decimal or a date from text.
Kind = Literal["integer", "decimal", "float", "boolean", "date", "timestamp", "text", "other"]
NUMERIC_KINDS: frozenset[Kind] = frozenset({"integer", "decimal", "float"})

Row = list[Any]

_KINDS: dict[type, Kind] = {
    int: "integer",
    Decimal: "decimal",
    float: "float",
    bool: "boolean",
    date: "date",
    datetime: "timestamp",
    str: "text",
}


@dataclass(frozen=True)
class QueryResult:
    """A result holds a query's rows as plain JSON values, with each column's name and kind."""

    columns: list[str]
    kinds: list[Kind]
    rows: list[Row]
    truncated: bool = False  # There were more rows than the limit.

    @classmethod
    def of(
        cls, columns: list[str], fetched: Sequence[Sequence[Any]], truncated: bool = False
    ) -> "QueryResult":
        """Make a result from rows of a driver's own values."""
        kinds = [_kind({type(row[index]) for row in fetched}) for index in range(len(columns))]
        rows = [[plain(value) for value in row] for row in fetched]
        return cls(columns, kinds, rows, truncated)


def _kind(types: set[type]) -> Kind:
    types.discard(type(None))
    if types == {int, float}:  # SQLite stores 2.0 as 2 in a NUMERIC column.
        return "float"
    return _KINDS.get(types.pop(), "other") if len(types) == 1 else "other"


def plain(value: Any) -> Any:
    """Turn a driver's value into one that strict JSON can hold, with nothing rounded."""
    match value:
        case None | int() | str():
            return value
        case float():
            return value if math.isfinite(value) else json.dumps(value)
        case Decimal():
            return format(value, "f")
        case date() | time():
            return value.isoformat()
        case bytes():
            return "0x" + value.hex()
        case list() | tuple():
            return [plain(item) for item in value]
        case dict():
            return {as_text(plain(key)): plain(item) for key, item in value.items()}
        case _:
            return str(value)


def as_text(value: Any) -> str:
    """Write a plain value as text for people to read."""
    if value is None:
        return "NULL"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def as_cell(value: Any) -> str:
    """Write a plain value for a table on screen, where a fraction keeps 15 digits.

    Any further digits are noise, as in 55.949999999999996.
    """
    is_fraction = isinstance(value, float) and abs(value) < 1e12
    return as_text(float(f"{value:.15g}") if is_fraction else value)


def with_places(number: float | Decimal, places: int) -> str:
    """Write a number with thousands separators. A half rounds up, as in SQL and spreadsheets."""
    exact = Decimal(f"{number:.15g}" if isinstance(number, float) else number)
    with localcontext(rounding=ROUND_HALF_UP):
        return f"{exact:z,.{places}f}"


def number_in(value: Any, kind: Kind) -> int | float | Decimal | None:
    """Return the number that a plain value stands for, or None if it is not one.

    Decimals and infinities are held as text, so the column's kind is needed.
    """
    if isinstance(value, str) and kind in ("decimal", "float"):
        return None if math.isnan(float(value)) else Decimal(value)
    return value if isinstance(value, int | float) else None


def filtered_and_sorted(
    result: QueryResult, wanted: str, sorted_by: tuple[int, bool] | None
) -> list[Row]:
    """Return the rows in which some cell contains `wanted`, sorted if that is asked for.

    `sorted_by` is a column's index and whether to descend. NULL comes last in either direction.
    """
    rows = result.rows
    if wanted := wanted.casefold():
        # A number is shown with separators that its value does not have.
        digits = wanted.replace(",", "") if re.fullmatch(r"-?\d[\d,.]*", wanted) else wanted
        forms = [digits if kind in NUMERIC_KINDS else wanted for kind in result.kinds]
        rows = [
            row
            for row in rows
            if any(form in as_text(v).casefold() for form, v in zip(forms, row, strict=True))
        ]
    if sorted_by is None:
        return rows
    column, descending = sorted_by

    def key(row: Row) -> tuple[bool, Any]:
        number = number_in(row[column], result.kinds[column])
        return (
            (True, _natural_sort_key(as_text(row[column]))) if number is None else (False, number)
        )

    filled = sorted((row for row in rows if row[column] is not None), key=key, reverse=descending)
    return filled + [row for row in rows if row[column] is None]


def _natural_sort_key(text: str) -> str:
    """Pad the numbers in text, so that '2 days' sorts before '10 days'."""
    return re.sub(r"(?<![\d.])\d+", lambda digits: digits[0].zfill(20), text.casefold())
