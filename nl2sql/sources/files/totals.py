"""A row of totals, which would count everything twice."""

import math
import re

from duckdb import DuckDBPyConnection

from nl2sql.sources.files.header import Row, kind_of
from nl2sql.sources.files.job import Job, shown
from nl2sql.sources.schema import Column, quote

_WORDS = (
    "(?:grand |sub-? ?|overall )?total[se]?|totaal|totalt|sum|summe|summa|somme|suma|soma"
    "|gesamt(?:summe|ergebnis)?|insgesamt|average|razem|итого|всего|合计|总计|合計|總計|합계"
)
_LABEL = re.compile(rf"\s*(?:{_WORDS})(?: général| general| geral)?\s*(?:\(.*\))?:?\s*", re.I)
_IN_LABEL = re.compile(rf"\b(?:{_WORDS})\b", re.I)
_NUMBER_TYPES = ("BIGINT", "HUGEINT", "DOUBLE", "DECIMAL")


def starts_as_total(row: Row) -> bool:
    return bool(_LABEL.fullmatch(row.cells[0]))


def is_labelled_total(row: Row, above: list[Row]) -> bool:
    """`Total` beside a figure. `Total sales` needs gaps too, or it could be a film."""
    kinds = [kind_of(cell) for cell in row.cells]
    if "number" not in kinds and "year" not in kinds:
        return False
    has_gaps = all(row.filled < other.filled for other in above[-3:-1] or above)
    label = _IN_LABEL.search if has_gaps and kinds.count("word") == 1 else _LABEL.fullmatch
    return any(map(label, row.cells))


def is_left_out(job: Job, which: str) -> bool:
    labels = {"drop": "leave it out", "keep": "it is data"}
    return job.settle("total_row", f"{which} looks like a total.", labels) == "drop"


def drop_unlabelled_total(
    db: DuckDBPyConnection, job: Job, table: str, columns: list[Column]
) -> str | None:
    """A last row whose every figure is the sum of those above it. Returns a notice, if dropped."""
    [(count,)] = db.execute(f"SELECT count(*) FROM {table}").fetchall()
    if count < 3:
        return None
    is_last = f"rowid = {count - 1}"
    names = ", ".join(quote(column.name) for column in columns)
    [last] = db.execute(f"SELECT {names} FROM {table} WHERE {is_last}").fetchall()
    cells = list(zip(columns, last, strict=True))
    figures = [(c, v) for c, v in cells if v is not None and c.type.startswith(_NUMBER_TYPES)]
    gaps = [f"count({quote(c.name)}) = count(*)" for c, value in cells if value is None]
    if not any(value for _, value in figures) or not (gaps or (len(figures) > 1 and count > 3)):
        return None
    sums = ", ".join(f"sum(CAST({quote(column.name)} AS DOUBLE))" for column, _ in figures)
    [(is_odd, *totals)] = db.execute(
        f"SELECT {' OR '.join(gaps) or 'true'}, {sums} FROM {table} WHERE NOT {is_last}"
    ).fetchall()
    if not is_odd or not all(
        total is not None and math.isclose(total, value, rel_tol=1e-6)
        for total, (_, value) in zip(totals, figures, strict=True)
    ):
        return None
    column, value = figures[-1]
    which = f"its last row (data row {count:,}, with {value} in column {shown(column.name)})"
    if not is_left_out(job, which):
        return None
    db.execute(f"DELETE FROM {table} WHERE {is_last}")
    return f"{which} is left out, as a total."
