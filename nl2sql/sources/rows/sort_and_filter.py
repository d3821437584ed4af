"""Sort and filter rows that have already been fetched."""

import math
import re
from decimal import Decimal
from typing import Any

from nl2sql.sources.rows.result import Kind, QueryResult, Row, as_text


def number_in(value: Any, kind: Kind) -> int | float | Decimal | None:
    """The number that a plain value stands for. Decimals and infinities are held as text."""
    if isinstance(value, str) and kind in ("decimal", "float"):
        return None if math.isnan(float(value)) else Decimal(value)
    return value if isinstance(value, int | float) else None


def arranged(result: QueryResult, wanted: str, sorted_by: tuple[int, bool] | None) -> list[Row]:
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
