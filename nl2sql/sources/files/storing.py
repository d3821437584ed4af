"""Store a grid of text as a typed table."""

import glob
import unicodedata
from pathlib import Path

import duckdb

from nl2sql.sources.files.column_types import type_columns
from nl2sql.sources.files.grid import NO_VALUES, Grid, distinct_names
from nl2sql.sources.files.job import Job
from nl2sql.sources.files.layout import NoRows
from nl2sql.sources.files.limits import MAX_CELL_CHARACTERS
from nl2sql.sources.files.totals import check_totals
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
    empty = _empty(db, target, [n for n, c in zip(names, typed, strict=True) if c.may_be_empty])
    columns = [
        grid.keys.get(index, Column(name="", type="")).model_copy(
            update={
                "name": name,
                "type": types[index],
                "note": NO_VALUES if name in empty else typed[index].note or None,
            }
        )
        for index, name in enumerate(names)
    ]
    if grid.is_laid_out:
        named = zip(columns, headers, strict=True)
        columns = [c for c, header in named if header or c.name not in empty] or columns
        grid.notices += check_totals(db, job, target, columns)
    if unfilled := [column.name for column in columns if column.name in empty]:
        grid.facts.append(f"{NO_VALUES} in {', '.join(unfilled)}")
    return Table(name=job.part, columns=tuple(columns), read_as="; ".join(grid.facts))


def _tidy(header: str) -> str:
    text = unicodedata.normalize("NFC", header).encode(errors="replace").decode()
    return " ".join(text.replace("\0", " ").replace("\ufeff", "").split())


def _empty(db: duckdb.DuckDBPyConnection, table: str, names: list[str]) -> set[str]:
    if not names:
        return set()
    counts = ", ".join(f"count({quote(name)})" for name in names)
    [filled] = db.execute(f"SELECT {counts} FROM {table}").fetchall()
    return {name for name, count in zip(names, filled, strict=True) if not count}
