"""Find rows of totals, which would make a sum count everything twice."""

import math
import re
from typing import Any

from duckdb import DuckDBPyConnection

from nl2sql.sources.files.data_file import FILE_COLUMN, DataFile, shown
from nl2sql.sources.files.header import Row, kind_of_cell
from nl2sql.sources.schema import Column, literal, quote

_WORDS = (
    "(?:grand |sub-? ?|overall )?total[se]?|totaal|totalt|sum|summe|summa|somme|suma|soma"
    "|gesamt(?:summe|ergebnis)?|insgesamt|average|razem|итого|всего|合计|总计|合計|總計|합계"
)
_LABEL = re.compile(rf"(?i)\s*(?:{_WORDS})(?: général| general| geral)?\s*(?:\(.*\))?:?\s*")
_SUBTOTAL = f"{_LABEL.pattern}|.+ (?:(?:sub-?)?total|ergebnis|summe|汇总)|sub-?total .+"
_IN_LABEL = re.compile(rf"\b(?:{_WORDS})\b", re.I)
_NUMBER_TYPES = ("BIGINT", "HUGEINT", "DOUBLE", "DECIMAL")
_PLACE = "nl2sql_row"


def is_labelled_total(row: Row, above: list[Row]) -> bool:
    """Tell whether a row has a label such as `Total` beside a figure.

    With a longer label such as `Total sales` it must have gaps too, since that could be a film's
    title.
    """
    kinds = [kind_of_cell(cell) for cell in row.cells]
    if "number" not in kinds and "year" not in kinds:
        return False
    has_gaps = all(row.filled < other.filled for other in above[-3:-1] or above)
    label = _IN_LABEL.search if has_gaps and kinds.count("word") == 1 else _LABEL.fullmatch
    return any(map(label, row.cells))


def should_drop_total(file: DataFile, which: str) -> bool:
    """Return the user's answer on dropping a row that looks like a total, or raise to ask it."""
    labels = {"drop": "leave it out", "keep": "it is data"}
    return file.settle("total_row", f"{which} looks like a total.", labels) == "drop"


def check_totals(
    db: DuckDBPyConnection, file: DataFile, table: str, columns: list[Column], by_file: bool
) -> list[str]:
    """Look for the totals that show only once the table has its types, and return notices.

    A last row that sums the others is dropped if the user says so. Subtotals are only reported.
    With `by_file`, the table holds several files, and each has a last row.
    """
    if not any(column.type.startswith(_NUMBER_TYPES) for column in columns):
        return []
    [(count,)] = db.execute(f"SELECT count(*) FROM {table}").fetchall()
    if count < 3:
        return []
    # Rows are found by position, since a column of the user's may be named rowid.
    notices = _subtotals(db, f"(FROM {table} LIMIT {count - 1})", columns)
    names = ", ".join(quote(column.name) for column in columns)
    dropped = []
    for name, end, size in _likely_totals(db, table, columns) if by_file else [("", count, count)]:
        own = f"(FROM {table} LIMIT {size} OFFSET {end - size})" if by_file else table
        [last] = db.execute(f"SELECT {names} FROM {table} LIMIT 1 OFFSET {end - 1}").fetchall()
        if total := _sum_of_those_above(db, own, size, list(zip(columns, last, strict=True))):
            column, value = total
            row = f"the last row of {name}" if name else "its last row"
            which = f"{row} (data row {size:,}, with {value} in column {shown(column.name)})"
            if should_drop_total(file, which):
                dropped.append(str(end))
                notices.append(f"{which} is left out, as a total.")
    if dropped:
        db.execute(
            f"CREATE OR REPLACE TABLE {table} AS SELECT * EXCLUDE ({_PLACE}) "
            f"FROM {_numbered(table)} WHERE NOT list_contains([{', '.join(dropped)}], {_PLACE})"
        )
    return notices


def _numbered(table: str) -> str:
    return f"(SELECT *, row_number() OVER () AS {_PLACE} FROM {table})"


def _likely_totals(db: DuckDBPyConnection, table: str, columns: list[Column]) -> list[Any]:
    """Return the files whose last row may be a total, with its position and their row count."""
    last = {c.name: f"arg_max_null({quote(c.name)}, {_PLACE})" for c in columns}
    sums = [
        f"abs(sum({quote(c.name)}::DOUBLE) - 2 * {last[c.name]}::DOUBLE) "
        f"<= abs({last[c.name]}::DOUBLE) / 400"
        for c in columns
        if c.type.startswith(_NUMBER_TYPES)
    ]
    gaps = [f"{value} IS NULL" for value in last.values()]
    are_all_sums = " AND ".join(f"coalesce({each}, true)" for each in sums)
    is_odd = " OR ".join([*gaps, "count(*) > 3" if len(sums) > 1 else "false"])
    return db.execute(
        f"SELECT {FILE_COLUMN}, max({_PLACE}), count(*) FROM {_numbered(table)} GROUP BY 1 "
        f"HAVING count(*) > 2 AND ({' OR '.join(sums)}) "
        f"AND ({gaps[0]} OR ({are_all_sums} AND ({is_odd}))) ORDER BY 2"
    ).fetchall()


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
    """Return a column and its figure in the last row, if that row is the sum of those above."""
    figures = [(c, v) for c, v in last if v is not None and c.type.startswith(_NUMBER_TYPES)]
    gaps = [f"count({quote(c.name)}) = {count - 1}" for c, value in last if value is None]
    if not any(value for _, value in figures) or not (gaps or (len(figures) > 1 and count > 3)):
        return None
    lacks_label = gaps[0] if last[0][1] is None else "false"
    sums = ", ".join(f"sum(CAST({quote(column.name)} AS DOUBLE))" for column, _ in figures)
    [(is_odd, is_unlabelled, *totals)] = db.execute(
        f"SELECT {' OR '.join(gaps) or 'true'}, {lacks_label}, {sums} FROM {table}"
    ).fetchall()
    # If only this row lacks a first cell, one rough sum will do: its other figures may be averages.
    summed = [
        (column, value)
        for total, (column, value) in zip(totals, figures, strict=True)
        if math.isclose(total, 2 * value, rel_tol=1e-3 if is_unlabelled else 1e-6)
    ]
    is_total = is_unlabelled or (is_odd and len(summed) == len(figures))
    return next((figure for figure in reversed(summed) if figure[1] and is_total), None)
