"""Tell whether two results hold the same rows, for the vote and for scoring."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from nl2sql.sources.rows.result import Kind, QueryResult, as_text

_Rows = Sequence[tuple[str, ...]]


def digest(result: QueryResult, sql: str) -> str:
    """Return a hash that is equal for results with the same rows, in any row or column order.

    Rows cut at the cap say nothing about the rest, so those agree only by their SQL.
    """
    if result.truncated:
        text = " ".join(sql.split())
    else:
        columns = zip(*comparable_rows(result), strict=True)
        text = repr(sorted(zip(*sorted(columns, key=sorted), strict=True)))
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def comparable_rows(result: QueryResult) -> list[tuple[str, ...]]:
    """Return the rows in a form where 2, 2.0 and 2.00 are one value, and the text '2' another."""
    return [tuple(map(_comparable, row, result.kinds)) for row in result.rows]


def _comparable(value: Any, kind: Kind) -> str:
    if value is None:
        return ""
    if isinstance(value, float) or kind == "decimal":
        rounded = f"{Decimal(value):.4f}".rstrip("0").rstrip(".")
        return "n0" if rounded == "-0" else f"n{rounded}"
    return f"n{value:d}" if isinstance(value, int) else f"t{as_text(value)}"


def rows_match(
    first: QueryResult, second: QueryResult, ordered: bool, extra_columns: bool = False
) -> bool:
    """Tell whether two results have the same rows, in any column order.

    Floats are rounded to 4 places. With `extra_columns`, the wider result may have columns that the
    other lacks.
    """
    if first.truncated or second.truncated or len(first.rows) != len(second.rows):
        return False
    if len(first.columns) != len(second.columns) and not extra_columns:
        return False
    narrow, wide = sorted((first, second), key=lambda result: len(result.columns))
    return not first.rows or _fits(comparable_rows(narrow), comparable_rows(wide), ordered, [])


def _fits(narrow: _Rows, wide: _Rows, ordered: bool, chosen: list[int]) -> bool:
    """Tell whether each narrow column has a wide one, given those `chosen` for the first few."""
    if len(chosen) == len(narrow[0]):
        return True
    wanted = [row[: len(chosen) + 1] for row in narrow]
    tried = set()
    for index, column in enumerate(zip(*wide, strict=True)):
        if index in chosen or column in tried:
            continue
        tried.add(column)  # Equal columns would each lead to the same dead end.
        found = [tuple(row[at] for at in (*chosen, index)) for row in wide]
        agrees = found == wanted if ordered else Counter(found) == Counter(wanted)
        if agrees and _fits(narrow, wide, ordered, [*chosen, index]):
            return True
    return False
