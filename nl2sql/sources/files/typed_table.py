"""Store a grid of text as a DuckDB table, with a name and a type for each column."""

import glob
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import cast

import duckdb

from nl2sql.printable import printable, valid_text
from nl2sql.sources.files.column_types import type_columns
from nl2sql.sources.files.data_file import MAX_CELL_CHARACTERS, DataFile
from nl2sql.sources.files.grid import NO_VALUES, STORED_NUMBER, Cells, Grid, distinct_names
from nl2sql.sources.files.layout import NoRows
from nl2sql.sources.files.totals import check_totals
from nl2sql.sources.schema import Column, Table, literal, quote

_REPORT_EVERY_ROWS = 500_000


def store_grid(
    db: duckdb.DuckDBPyConnection, file: DataFile, grid: Grid, target: str, scratch: Path
) -> Table:
    """Store a grid as the table `target`, by DuckDB's own fast scan where that works."""
    if grid.scan:
        try:
            return _typed_table(db, file, grid, grid.scan, target)
        except (duckdb.InvalidInputException, duckdb.ConversionException):
            pass  # Going row by row copes with the irregular one, or says which it is.
    staged = scratch / f"{target}.csv"
    try:
        return _typed_table(db, file, grid, _write_rows(file, grid, staged), target)
    finally:
        staged.unlink(missing_ok=True)


def _write_rows(file: DataFile, grid: Grid, path: Path) -> str:
    """Write the rows in one standard form of CSV, and return the SQL that reads them back."""
    longest = 0
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as stream:
        for count, cells in enumerate(grid.rows, 1):
            # The leading field keeps a row of nothing but NULLs from being an empty line.
            size = stream.write(f"r{_as_fields(cells)}\n")
            if size > longest:
                longest = size
                if any(len(cell or "") > MAX_CELL_CHARACTERS for cell in cells):
                    limit = f"the limit of {MAX_CELL_CHARACTERS:,} characters"
                    raise file.refusal(f"row {count:,} has a cell over {limit}", "Leave it out")
            if count % 1_000 == 0:
                file.stop_if_cancelled()
            if count % _REPORT_EVERY_ROWS == 0:
                file.progress(f"Reading {file.label}: {count:,} rows")
    if not grid.headers:
        raise NoRows
    columns = "".join(f", c{index}: 'VARCHAR'" for index in range(len(grid.headers)))
    line_bytes = 6 * longest + 1_000
    return (
        f"read_csv({literal(glob.escape(str(path)))}, columns = {{lead: 'VARCHAR'{columns}}}, "
        "header = false, delim = ',', quote = '\"', escape = '\"', new_line = '\\n', "
        "auto_detect = false, allow_quoted_nulls = false, null_padding = true, parallel = false, "
        f"hive_partitioning = false, max_line_size = {line_bytes}, "
        f"buffer_size = {max(2 * line_bytes, min(path.stat().st_size, 1 << 21))})"
    )


def _as_fields(cells: Cells) -> str:
    """Return the cells in quotes, each after a comma. NULL has none."""
    if None not in cells:
        joined = '","'.join(cast("Sequence[str]", cells))
        if joined.count('"') == 2 * len(cells) - 2:  # With no quote to double, this is far faster.
            return f',"{joined}"'
    return "".join("," if c is None else ',"' + c.replace('"', '""') + '"' for c in cells)


def _typed_table(
    db: duckdb.DuckDBPyConnection, file: DataFile, grid: Grid, scan: str, target: str
) -> Table:
    """Create the table `target` from the text that `scan` reads, with a type for each column."""
    headers = [_tidy(header) for header in grid.headers]
    if printable(written := " ".join(" ".join(grid.headers).split())) != written:
        grid.notices.append(
            "its header has control characters. If names look wrong, use `--encoding`."
        )
    names = distinct_names(name or f"column{place}" for place, name in enumerate(headers, 1))
    cells = [f"c{index}" for index in range(len(names))]
    has_tabs = scan != grid.scan or grid.is_padded_with_tabs
    trimmed = ", ".join(
        cell if index in grid.types else _trimmed_sql(cell, file.settings.missing, has_tabs)
        for index, cell in enumerate(cells)
    )
    rows = f"(SELECT {trimmed} FROM {scan})"
    typed = type_columns(db, file, grid, rows, names)
    values = ", ".join(f"{c.value} AS {quote(name)}" for c, name in zip(typed, names, strict=True))
    has_values = f"coalesce({', '.join(cells)}) IS NOT NULL" if scan == grid.scan else "true"
    db.execute(
        f"CREATE OR REPLACE TABLE {target} AS SELECT {values} FROM {rows} WHERE {has_values}"
    )

    types = [type_name for _, type_name, *_ in db.execute(f"DESCRIBE {target}").fetchall()]
    empty = _empty_columns(
        db, target, [n for n, c in zip(names, typed, strict=True) if c.may_be_empty]
    )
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
    if grid.is_of_many_files:
        del columns[-1], headers[-1]
    if grid.is_laid_out:
        named = zip(columns, headers, strict=True)
        columns = [c for c, header in named if header or c.name not in empty] or columns
        grid.notices += check_totals(db, file, target, columns, grid.is_of_many_files)
    if unfilled := [column.name for column in columns if column.name in empty]:
        grid.facts.append(f"{NO_VALUES} in {', '.join(unfilled)}")
    [(count,)] = db.execute(f"SELECT count(*) FROM {target}").fetchall()
    read_as = "; ".join(grid.facts)
    return Table(name=file.part, columns=tuple(columns), read_as=read_as, row_count=count)


def _trimmed_sql(cell: str, marks: Sequence[str], has_tabs: bool) -> str:
    """Return SQL for a cell without its padding, and for it as it is. A user's mark is NULL."""
    raw = cell
    if marks:
        listed = ", ".join(
            literal(start + m.lower()) for m in marks for start in ("", STORED_NUMBER)
        )
        raw = f"if(lower(trim({cell}, ' \t')) IN ({listed}), NULL, {cell})"
    # Alone, `trim` takes every kind of space and no tab. It is several times slower with a list.
    untabbed = f"if(contains({raw}, '\t'), trim({raw}, ' \t'), {raw})" if has_tabs else raw
    return f"nullif(trim({untabbed}), '') AS {cell}, {raw} AS raw_{cell}"


def _tidy(header: str) -> str:
    header = re.sub(r'(?<!\S)="([^"]*)"(?!\S)', r"\1", header)  # as exports write a text for Excel
    text = valid_text(unicodedata.normalize("NFC", header))
    return " ".join(text.replace("\0", " ").replace("\ufeff", "").split())


def _empty_columns(db: duckdb.DuckDBPyConnection, table: str, names: list[str]) -> set[str]:
    if not names:
        return set()
    counts = ", ".join(f"count({quote(name)})" for name in names)
    [filled] = db.execute(f"SELECT {counts} FROM {table}").fetchall()
    return {name for name, count in zip(names, filled, strict=True) if not count}
