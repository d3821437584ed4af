"""A row of totals, which would count everything twice."""

import math
import re
from typing import Any

from duckdb import DuckDBPyConnection

from nl2sql.sources.files.data_file import DataFile, shown
from nl2sql.sources.files.header import Row, kind_of
from nl2sql.sources.schema import Column, literal, quote

_WORDS = (
    "(?:grand |sub-? ?|overall )?total[se]?|totaal|totalt|sum|summe|summa|somme|suma|soma"
    "|gesamt(?:summe|ergebnis)?|insgesamt|average|razem|итого|всего|合计|总计|合計|總計|합계"
)
_LABEL = re.compile(rf"(?i)\s*(?:{_WORDS})(?: général| general| geral)?\s*(?:\(.*\))?:?\s*")
_SUBTOTAL = f"{_LABEL.pattern}|.+ (?:(?:sub-?)?total|ergebnis|summe|汇总)|sub-?total .+"
_IN_LABEL = re.compile(rf"\b(?:{_WORDS})\b", re.I)
_NUMBER_TYPES = ("BIGINT", "HUGEINT", "DOUBLE", "DECIMAL")


def is_labelled_total(row: Row, above: list[Row]) -> bool:
    """`Total` beside a figure. `Total sales` needs gaps too, or it could be a film."""
    kinds = [kind_of(cell) for cell in row.cells]
    if "number" not in kinds and "year" not in kinds:
        return False
    has_gaps = all(row.filled < other.filled for other in above[-3:-1] or above)
    label = _IN_LABEL.search if has_gaps and kinds.count("word") == 1 else _LABEL.fullmatch
    return any(map(label, row.cells))


def is_left_out(file: DataFile, which: str) -> bool:
    labels = {"drop": "leave it out", "keep": "it is data"}
    return file.settle("total_row", f"{which} looks like a total.", labels) == "drop"


def check_totals(
    db: DuckDBPyConnection, file: DataFile, table: str, columns: list[Column]
) -> list[str]:
    """Find the totals that show only once the table has its types. Returns notices."""
    [(count,)] = db.execute(f"SELECT count(*) FROM {table}").fetchall()
    if count < 3 or not any(column.type.startswith(_NUMBER_TYPES) for column in columns):
        return []
    # By position, since a column of the user's may be named rowid.
    above = f"(FROM {table} LIMIT {count - 1})"
    notices = _subtotals(db, above, columns)
    names = ", ".join(quote(column.name) for column in columns)
    [last] = db.execute(f"SELECT {names} FROM {table} OFFSET {count - 1}").fetchall()
    if total := _sum_of_those_above(db, table, count, list(zip(columns, last, strict=True))):
        column, value = total
        which = f"its last row (data row {count:,}, with {value} in column {shown(column.name)})"
        if is_left_out(file, which):
            db.execute(f"CREATE OR REPLACE TABLE {table} AS FROM {above}")
            notices.append(f"{which} is left out, as a total.")
    return notices


def _subtotals(db: DuckDBPyConnection, rows: str, columns: list[Column]) -> list[str]:
    if not any(column.is_text for column in columns[:3]):
        return []
    starts = (
        quote(c.name) if c.is_text else f"if({quote(c.name)} IS NULL, NULL, '')"
        for c in columns[:3]
    )
    found = db.execute(
        f"FROM (SELECT row_number() OVER (), coalesce({', '.join(starts)}) AS label FROM {rows}) "
        f"WHERE regexp_full_match(label, {literal(_SUBTOTAL)}) LIMIT 1"
    ).fetchall()
    return [
        f"data row {row:,} ({shown(label)}) may be a subtotal, and is kept. "
        "Filter such rows out before adding up."
        for row, label in found
    ]


def _sum_of_those_above(
    db: DuckDBPyConnection, table: str, count: int, last: list[tuple[Column, Any]]
) -> tuple[Column, Any] | None:
    """A figure that marks the last row as a total."""
    figures = [(c, v) for c, v in last if v is not None and c.type.startswith(_NUMBER_TYPES)]
    gaps = [f"count({quote(c.name)}) = {count - 1}" for c, value in last if value is None]
    if not any(value for _, value in figures) or not (gaps or (len(figures) > 1 and count > 3)):
        return None
    lacks_label = gaps[0] if last[0][1] is None else "false"
    sums = ", ".join(f"sum(CAST({quote(column.name)} AS DOUBLE))" for column, _ in figures)
    [(is_odd, is_unlabelled, *totals)] = db.execute(
        f"SELECT {' OR '.join(gaps) or 'true'}, {lacks_label}, {sums} FROM {table}"
    ).fetchall()
    # Where it alone lacks a first cell, one sum will do: the rest may be averages, and rounded.
    summed = [
        (column, value)
        for total, (column, value) in zip(totals, figures, strict=True)
        if math.isclose(total, 2 * value, rel_tol=1e-3 if is_unlabelled else 1e-6)
    ]
    is_total = is_unlabelled or (is_odd and len(summed) == len(figures))
    return next((figure for figure in reversed(summed) if figure[1] and is_total), None)
