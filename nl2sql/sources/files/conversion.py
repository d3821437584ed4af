"""Convert data files into a DuckDB file of our own, with a table for each table in them."""

import os
import re
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

import duckdb

from nl2sql.errors import SourceError
from nl2sql.printable import counted
from nl2sql.sources.engines.duckdb.source import COPY, new_connection, resource_limits
from nl2sql.sources.files.alike_files import FEW_FILES, AlikeFiles, find_alike
from nl2sql.sources.files.ambiguity import AmbiguousSource
from nl2sql.sources.files.column_types import OPTION_LABELS
from nl2sql.sources.files.data_file import DataFile, FileContents, StoredTable, shown
from nl2sql.sources.files.grid import Grid, Parts, Reader
from nl2sql.sources.files.kinds import GZIP_ERRORS
from nl2sql.sources.files.layout import NoRows
from nl2sql.sources.files.typed_table import store_grid
from nl2sql.sources.schema import literal

SMALL_BYTES = 1 << 20

_ANNOUNCED_FROM_BYTES = 20 << 20
_REPORT_EVERY_SECONDS = 2
_MOST_TABLES = 200  # on one sheet
_MOST_RETYPED = 200  # files, of a group that is not all written in one way
_LONGEST_SUFFIX = 30
_MOST_THREADS = 4


def convert(
    files: Sequence[tuple[DataFile, Reader]], on_file: Callable[[DataFile], None], folder: Path
) -> list[FileContents]:
    """Write the files' tables into `COPY` in the folder, and return what was found in each.

    `on_file` is told of each file as it is read.
    """
    first = files[0][0]
    size = first.path.stat().st_size
    if size >= _ANNOUNCED_FROM_BYTES:
        first.progress(f"Reading {first.label} ({size / 1e6:,.0f} MB). This is done once.")

    try:
        with new_connection() as db, _watched(db, first):
            # Small blocks keep a small file small, but are slower to write.
            blocks = ", BLOCK_SIZE 16384" if size < SMALL_BYTES else ""
            db.execute(resource_limits(first.settings.memory_limit_mb, folder.parent))
            db.execute("SET enable_progress_bar = true; SET enable_progress_bar_print = false")
            path = literal(str(folder / COPY))
            db.execute(f"ATTACH {path} AS copy (RECOVERY_MODE no_wal_writes{blocks})")
            copy = _Copy(db, folder.parent, count())
            reported = [(file, partial(_reporting, on_file, read)) for file, read in files]
            if len(files) > FEW_FILES:
                found = copy.add_many(reported)
            else:
                found = {file.path: copy.add(file, read) for file, read in reported}
            db.execute("CHECKPOINT copy; DETACH copy")
    except duckdb.OutOfMemoryException:
        raise first.refusal("it needs more memory", "Raise NL2SQL_MEMORY_LIMIT_MB") from None
    except duckdb.Error as error:
        raise _engine_refusal(first, error) from None
    return [found[file.path] for file, _ in files]


def _reporting(on_file: Callable[[DataFile], None], read: Reader, file: DataFile) -> Parts:
    on_file(file)
    return read(file)


class _Copy:
    """This is our DuckDB file while it is being written."""

    def __init__(
        self, db: duckdb.DuckDBPyConnection, scratch: Path, numbers: Iterator[int]
    ) -> None:
        self._db, self._scratch, self._numbers = db, scratch, numbers

    def add_many(self, files: Sequence[tuple[DataFile, Reader]]) -> dict[Path, FileContents]:
        """Store small files: like ones together, and the rest a few at a time.

        Their time goes into planning queries, which DuckDB does on one core.
        """

        def add_alone(each: tuple[DataFile, Reader]) -> tuple[Path, FileContents]:
            with self._db.cursor() as own:
                own.execute("PRAGMA disable_optimizer")
                return each[0].path, _Copy(own, self._scratch, self._numbers).add(*each)

        found: dict[Path, FileContents] = {}
        for group in find_alike(files):
            found |= self._add_together(group)
        rest = [each for each in files if each[0].path not in found]
        with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
            return found | dict(pool.map(add_alone, rest))

    def add(self, file: DataFile, read: Reader) -> FileContents:
        """Store every table of a file that can be read."""
        contents = FileContents(label=file.label)
        with _recording_problems(file, contents):
            parts = read(file)
            for name, read_part in parts.items():
                label = file.label if len(parts) == 1 else f"{file.label} ({shown(name)})"
                before = _size_of(contents)
                self._add_part(replace(file, label=label, part=name), read_part, contents)
                contents.parts += _size_of(contents) > before
        if not _size_of(contents):
            contents.add_failure(file.refusal("it is empty", "Export it again"))
        return contents

    def _add_part(
        self, part: DataFile, read_part: Callable[[DataFile], Grid], contents: FileContents
    ) -> None:
        """Store the main table of a sheet or a text, and each that comes to light as it is read."""
        waiting = deque([read_part])
        stored: list[StoredTable] = []
        for number in range(1, _MOST_TABLES + 1):
            own = replace(part, part=f"{part.part}#{number}") if number > 1 else part
            with _recording_problems(own, contents):
                grid = waiting.popleft()(own)
                try:
                    table = self._store(own, grid)
                finally:
                    waiting += grid.following
                if number > 1 or waiting:
                    changes = {"name": part.part, "comment": grid.title or None}
                    table.table = table.table.model_copy(update=changes)
                    table.suffix = _suffix(grid.title, number) if number > 1 else ""
                stored.append(table)
                contents.formats |= grid.formats
                contents.notices += [f"{part.label}: {notice}" for notice in grid.notices]
            if not waiting:
                break
        else:
            cause = f"it has more than the limit of {_MOST_TABLES} tables on one page"
            raise part.refusal(cause, "If they are one table, give `--header-row`")
        contents.tables += stored
        if len(stored) > 1:
            contents.notices.append(
                f"{part.label}: it is read as {counted(len(stored), 'table')}. "
                "If they are one, name the line of its header with `--header-row`."
            )

    def _add_together(self, group: AlikeFiles) -> dict[Path, FileContents]:
        """Store files as one table, or return nothing if they had better be read one by one."""
        whole, grid = group.as_one_file(), group.as_one_grid()
        found = {file.path: FileContents(label=file.label, parts=1) for file in group.files}
        try:
            stored = self._store(whole, grid)
        except AmbiguousSource as error:
            for contents in found.values():
                contents.ambiguities = error.ambiguities
            return found
        except (SourceError, duckdb.DataError, duckdb.ProgrammingError):
            return {}
        if grid.has_strays and len(group.files) <= _MOST_RETYPED:
            return {}
        for file, own in zip(group.files, group.grids, strict=True):
            changes = {"read_as": "; ".join(own.facts + grid.facts), "row_count": None}
            table = stored.table.model_copy(update=changes)
            shared = StoredTable(table=table, stored_as=stored.stored_as, shared_by=len(found))
            found[file.path].tables.append(shared)
            found[file.path].formats = grid.formats
            found[file.path].notices = [f"{file.label}: {notice}" for notice in own.notices]
        if formats := sorted(set(grid.formats.values()) - {"point"}):
            said = ", ".join(OPTION_LABELS[each] for each in formats)
            grid.notices.append(f"all are taken to be written in one way: {said}.")
        label = whole.label.removesuffix(",")
        found[whole.path].notices += [f"{label}: {notice}" for notice in grid.notices]
        return found

    def _store(self, file: DataFile, grid: Grid) -> StoredTable:
        name = f"t{next(self._numbers)}"
        table = store_grid(self._db, file, grid, f"copy.{name}", self._scratch)
        return StoredTable(table=table, stored_as=name)


def _size_of(contents: FileContents) -> int:
    return len(contents.tables) + len(contents.ambiguities) + len(contents.failures)


def _suffix(title: str, number: int) -> str:
    """Return what is added to a sheet's name for a further table: a short title, or its number."""
    words = "_".join(re.findall(r"[^\W_]+", title))
    return words if 0 < len(words) <= _LONGEST_SUFFIX else str(number)


@contextmanager
def _recording_problems(file: DataFile, contents: FileContents) -> Iterator[None]:
    """Record an ambiguity or a failure in `contents`, so that the other tables are still read."""
    try:
        with suppress(NoRows):
            yield
    except AmbiguousSource as error:
        contents.ambiguities += error.ambiguities
    except (SourceError, PermissionError, FileNotFoundError) as error:
        contents.add_failure(error)
    except GZIP_ERRORS as error:
        cause = f"its gzip data is damaged ({error})"
        contents.add_failure(file.refusal(cause, "Get a new copy"))
    except (duckdb.DataError, duckdb.ProgrammingError) as error:
        contents.add_failure(_engine_refusal(file, error))


def _engine_refusal(file: DataFile, error: duckdb.Error) -> SourceError:
    file.stop_if_cancelled()
    cause = str(error).splitlines()[0].rstrip(".")
    return file.refusal(cause, "Check the file, and the free space on disk")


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
