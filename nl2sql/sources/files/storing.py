"""Store a grid of text as a typed table."""

import glob
import unicodedata
from pathlib import Path

import duckdb

from nl2sql.sources.files.column_types import type_columns
from nl2sql.sources.files.grid import Grid, distinct_names
from nl2sql.sources.files.job import Job
from nl2sql.sources.files.layout import NoRows
from nl2sql.sources.files.limits import MAX_CELL_CHARACTERS
from nl2sql.sources.files.totals import drop_unlabelled_total
from nl2sql.sources.schema import Column, Table, literal, quote

_REPORT_EVERY_ROWS = 500_000


def store(db: duckdb.DuckDBPyConnection, job: Job, grid: Grid, target: str, scratch: Path) -> Table:
    if grid.scan:
        try:
            return _typed_table(db, job, grid, grid.scan, target)
        except (duckdb.InvalidInputException, duckdb.ConversionException):
            pass  # Going row by row copes with the irregular one, or says which it is.
    staged = scratch / "rows.csv"
    scan = _stage(job, grid, staged)
    return _typed_table(db, job, grid, scan, target)


def _stage(job: Job, grid: Grid, path: Path) -> str:
    """Write the rows in one fixed dialect, and return the SQL that reads them back."""
    longest = 0
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        for count, cells in enumerate(grid.rows, 1):
            # The leading field keeps a row of nothing but NULLs from being an empty line.
            fields = ["," if c is None else ',"' + c.replace('"', '""') + '"' for c in cells]
            size = file.write(f"r{''.join(fields)}\n")
            if size > longest:
                longest = size
                if any(len(cell or "") > MAX_CELL_CHARACTERS for cell in cells):
                    limit = f"the limit of {MAX_CELL_CHARACTERS:,} characters"
                    raise job.refusal(f"row {count:,} has a cell over {limit}", "Leave it out")
            if count % 1_000 == 0:
                job.stop_if_cancelled()
            if count % _REPORT_EVERY_ROWS == 0:
                job.progress(f"Reading {job.label}: {count:,} rows")
    if not grid.headers:
        raise NoRows
    columns = "".join(f", c{index}: 'VARCHAR'" for index in range(len(grid.headers)))
    line_bytes = 6 * longest + 1_000
    return (
        f"read_csv({literal(glob.escape(str(path)))}, columns = {{lead: 'VARCHAR'{columns}}}, "
        "header = false, delim = ',', quote = '\"', escape = '\"', new_line = '\\n', "
        "auto_detect = false, allow_quoted_nulls = false, null_padding = true, parallel = false, "
        f"hive_partitioning = false, max_line_size = {line_bytes}, "
        f"buffer_size = {max(2 * line_bytes, 1 << 21)})"
    )


def _typed_table(
    db: duckdb.DuckDBPyConnection, job: Job, grid: Grid, scan: str, target: str
) -> Table:
    headers = [_tidy(header) for header in grid.headers]
    names = distinct_names(name or f"column{place}" for place, name in enumerate(headers, 1))
    cells = [f"c{index}" for index in range(len(names))]
    trimmed = ", ".join(
        cell if index in grid.types else f"nullif(trim({cell}), '') AS {cell}, {cell} AS raw_{cell}"
        for index, cell in enumerate(cells)
    )
    rows = f"(SELECT {trimmed} FROM {scan})"
    typed = type_columns(db, job, grid, rows, names)
    values = ", ".join(f"{c.value} AS {quote(name)}" for c, name in zip(typed, names, strict=True))
    has_values = f"coalesce({', '.join(cells)}) IS NOT NULL" if scan == grid.scan else "true"
    db.execute(
        f"CREATE OR REPLACE TABLE {target} AS SELECT {values} FROM {rows} WHERE {has_values}"
    )

    types = [type_name for _, type_name, *_ in db.execute(f"DESCRIBE {target}").fetchall()]
    columns = [
        grid.keys.get(index, Column(name="", type="")).model_copy(
            update={"name": name, "type": types[index], "note": typed[index].note or None}
        )
        for index, name in enumerate(names)
    ]
    if grid.is_laid_out:
        unnamed = [column for column, header in zip(columns, headers, strict=True) if not header]
        blank = _blank(db, target, unnamed)
        columns = [column for column in columns if column not in blank] or columns
        grid.notices += filter(None, [drop_unlabelled_total(db, job, target, columns)])
    return Table(name=job.part, columns=tuple(columns), read_as="; ".join(grid.facts))


def _tidy(header: str) -> str:
    text = unicodedata.normalize("NFC", header).encode(errors="replace").decode()
    return " ".join(text.replace("\0", " ").replace("\ufeff", "").split())


def _blank(db: duckdb.DuckDBPyConnection, table: str, columns: list[Column]) -> list[Column]:
    if not columns:
        return []
    counts = ", ".join(f"count({quote(column.name)})" for column in columns)
    [filled] = db.execute(f"SELECT {counts} FROM {table}").fetchall()
    return [column for column, count in zip(columns, filled, strict=True) if not count]
