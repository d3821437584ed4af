"""Convert a data file into a DuckDB file of our own, a table for each of its parts."""

import glob
import gzip
import threading
import time
import unicodedata
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import duckdb

from nl2sql.errors import SourceError
from nl2sql.printable import printable, valid_text
from nl2sql.sources.engines.duckdb.source import new_connection, resource_limits
from nl2sql.sources.files.ambiguity import AmbiguousSource
from nl2sql.sources.files.column_types import type_columns
from nl2sql.sources.files.data_file import MAX_CELL_CHARACTERS, DataFile, FileContents, shown
from nl2sql.sources.files.grid import NO_VALUES, Grid, Parts, distinct_names
from nl2sql.sources.files.layout import NoRows
from nl2sql.sources.files.totals import check_totals
from nl2sql.sources.schema import Column, Table, literal, quote

_SMALL_BYTES = 1 << 20
_ANNOUNCED_FROM_BYTES = 20 << 20
_REPORT_EVERY_SECONDS = 2

_REPORT_EVERY_ROWS = 500_000


def convert(file: DataFile, read: Callable[[DataFile], Parts], database: Path) -> FileContents:
    """Write the file's tables into `database` as t0, t1..., and return what was found.

    The folder of `database` is used for scratch files.
    """
    size = file.path.stat().st_size
    if size >= _ANNOUNCED_FROM_BYTES:
        file.progress(f"Reading {file.label} ({size / 1e6:,.0f} MB). This is done once.")
    contents = FileContents(label=file.label)
    try:
        with new_connection() as db, _watched(db, file):
            # Small blocks keep a small file small, but are slower to write.
            blocks = "(BLOCK_SIZE 16384)" if size < _SMALL_BYTES else ""
            db.execute(resource_limits(file.settings.memory_limit_mb, database.parent))
            db.execute("SET enable_progress_bar = true; SET enable_progress_bar_print = false")
            db.execute(f"ATTACH {literal(str(database))} AS copy {blocks}")
            parts = read(file)
            for name, read_part in parts.items():
                label = file.label if len(parts) == 1 else f"{file.label} ({shown(name)})"
                part = replace(file, label=label, part=name)
                target = f"copy.t{len(contents.tables)}"
                with _recording_problems(contents):
                    grid = read_part(part)
                    contents.tables.append(_store(db, part, grid, target, database.parent))
                    contents.notices += [f"{label}: {notice}" for notice in grid.notices]
            db.execute("DETACH copy")
    except NoRows:
        pass
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise file.refusal(f"its gzip data is damaged ({error})", "Get a new copy") from None
    except duckdb.OutOfMemoryException:
        raise file.refusal("it needs more memory", "Raise NL2SQL_MEMORY_LIMIT_MB") from None
    except duckdb.Error as error:
        file.stop_if_cancelled()
        cause = str(error).splitlines()[0].rstrip(".")
        raise file.refusal(cause, "Check the file, and the free space on disk") from None
    if not (contents.tables or contents.ambiguities or contents.failures):
        raise file.refusal("it is empty", "Export it again")
    return contents


@contextmanager
def _recording_problems(contents: FileContents) -> Iterator[None]:
    """Record a part's ambiguity or failure in `contents`, so that other parts are still read."""
    try:
        yield
    except NoRows:
        pass
    except AmbiguousSource as error:
        contents.ambiguities += error.ambiguities
    except SourceError as error:
        contents.failures.append(str(error))


@contextmanager
def _watched(db: duckdb.DuckDBPyConnection, file: DataFile) -> Iterator[None]:
    """Report DuckDB's progress during the block, and interrupt it on cancel."""
    done = threading.Event()

    def watch() -> None:
        reported = time.monotonic()
        while not done.wait(0.05):
            if file.cancelled.is_set():
                db.interrupt()
            elif time.monotonic() - reported > _REPORT_EVERY_SECONDS:
                reported = time.monotonic()
                if (share := db.query_progress()) > 0:
                    file.progress(f"Reading {file.label}: {share:.0f}% of this pass")

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()


def _store(
    db: duckdb.DuckDBPyConnection, file: DataFile, grid: Grid, target: str, scratch: Path
) -> Table:
    """Store a grid as the table `target`, by DuckDB's own fast scan where that works."""
    if grid.scan:
        try:
            return _typed_table(db, file, grid, grid.scan, target)
        except (duckdb.InvalidInputException, duckdb.ConversionException):
            pass  # Going row by row copes with the irregular one, or says which it is.
    staged = scratch / "rows.csv"
    scan = _write_rows(file, grid, staged)
    return _typed_table(db, file, grid, scan, target)


def _write_rows(file: DataFile, grid: Grid, path: Path) -> str:
    """Write the rows in one standard form of CSV, and return the SQL that reads them back."""
    longest = 0
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as stream:
        for count, cells in enumerate(grid.rows, 1):
            # The leading field keeps a row of nothing but NULLs from being an empty line.
            fields = ["," if c is None else ',"' + c.replace('"', '""') + '"' for c in cells]
            size = stream.write(f"r{''.join(fields)}\n")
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
        f"buffer_size = {max(2 * line_bytes, 1 << 21)})"
    )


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
    trimmed = ", ".join(
        cell if index in grid.types else f"nullif(trim({cell}), '') AS {cell}, {cell} AS raw_{cell}"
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
    if grid.is_laid_out:
        named = zip(columns, headers, strict=True)
        columns = [c for c, header in named if header or c.name not in empty] or columns
        grid.notices += check_totals(db, file, target, columns)
    if unfilled := [column.name for column in columns if column.name in empty]:
        grid.facts.append(f"{NO_VALUES} in {', '.join(unfilled)}")
    return Table(name=file.part, columns=tuple(columns), read_as="; ".join(grid.facts))


def _tidy(header: str) -> str:
    text = valid_text(unicodedata.normalize("NFC", header))
    return " ".join(text.replace("\0", " ").replace("\ufeff", "").split())


def _empty_columns(db: duckdb.DuckDBPyConnection, table: str, names: list[str]) -> set[str]:
    if not names:
        return set()
    counts = ", ".join(f"count({quote(name)})" for name in names)
    [filled] = db.execute(f"SELECT {counts} FROM {table}").fetchall()
    return {name for name, count in zip(names, filled, strict=True) if not count}
