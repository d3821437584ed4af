"""Hold a query's rows in the one form that the screen, JSON and traces share, and sort them."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any, Literal

# What a column holds. JSON alone cannot tell a decimal or a date from text.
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
    columns: list[str]
    kinds: list[Kind]
    rows: list[Row]
    truncated: bool = False

    @classmethod
    def of(
        cls, columns: list[str], fetched: Sequence[Sequence[Any]], truncated: bool = False
    ) -> "QueryResult":
        """From a driver's own values."""
        kinds = [_kind({type(row[index]) for row in fetched}) for index in range(len(columns))]
        rows = [[plain(value) for value in row] for row in fetched]
        return cls(columns, kinds, rows, truncated)


def _kind(types: set[type]) -> Kind:
    types.discard(type(None))
    if types == {int, float}:  # SQLite stores 2.0 as 2 in a NUMERIC column.
        return "float"
    return _KINDS.get(types.pop(), "other") if len(types) == 1 else "other"


def plain(value: Any) -> Any:
    """A driver's value as strict JSON, with nothing rounded."""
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
    """A plain value as people read it."""
    if value is None:
        return "NULL"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def as_cell(value: Any) -> str:
    """For a table on screen. Past 15 digits a fraction is noise, as in 55.949999999999996."""
    is_fraction = isinstance(value, float) and abs(value) < 1e12
    return as_text(float(f"{value:.15g}") if is_fraction else value)


def number_in(value: Any, kind: Kind) -> int | float | Decimal | None:
    """The number that a plain value stands for. Decimals and infinities are held as text."""
    if isinstance(value, str) and kind in ("decimal", "float"):
        return None if math.isnan(float(value)) else Decimal(value)
    return value if isinstance(value, int | float) else None


def filtered_and_sorted(
    result: QueryResult, wanted: str, sorted_by: tuple[int, bool] | None
) -> list[Row]:
    """The rows with a cell that holds `wanted`, in order. NULL is last in either direction."""
    rows = result.rows
    if wanted := wanted.casefold():
        rows = [row for row in rows if any(wanted in as_text(value).casefold() for value in row)]
    if sorted_by is None:
        return rows
    column, descending = sorted_by

    def key(row: Row) -> tuple[bool, Any]:
        number = number_in(row[column], result.kinds[column])
        return (True, _natural(as_text(row[column]))) if number is None else (False, number)

    filled = sorted((row for row in rows if row[column] is not None), key=key, reverse=descending)
    return filled + [row for row in rows if row[column] is None]


def _natural(text: str) -> str:
    """Sorts '2 days' before '10 days'."""
    return re.sub(r"(?<![\d.])\d+", lambda digits: digits[0].zfill(20), text.casefold())
