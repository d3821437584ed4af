"""Convert a data file into a DuckDB file of our own, a table for each of its parts."""

import gzip
import threading
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import duckdb

from nl2sql.errors import SourceError
from nl2sql.sources.engines.duckdb.source import new_connection, resource_limits
from nl2sql.sources.files.ambiguity import AmbiguousSource
from nl2sql.sources.files.contents import Contents
from nl2sql.sources.files.grid import Parts
from nl2sql.sources.files.job import Job, shown
from nl2sql.sources.files.layout import NoRows
from nl2sql.sources.files.storing import store
from nl2sql.sources.schema import literal

_SMALL_BYTES = 1 << 20
_ANNOUNCED_FROM_BYTES = 20 << 20
_REPORT_EVERY_SECONDS = 2


def convert(job: Job, read: Callable[[Job], Parts], database: Path) -> Contents:
    """The tables are named t0, t1... in `database`, whose folder is ours to work in."""
    size = job.path.stat().st_size
    if size >= _ANNOUNCED_FROM_BYTES:
        job.progress(f"Reading {job.label} ({size / 1e6:,.0f} MB). This is done once.")
    contents = Contents(label=job.label)
    try:
        with new_connection() as db, _watched(db, job):
            # Small blocks keep a small file small, but are slower to write.
            blocks = "(BLOCK_SIZE 16384)" if size < _SMALL_BYTES else ""
            db.execute(resource_limits(job.settings.memory_limit_mb, database.parent))
            db.execute("SET enable_progress_bar = true; SET enable_progress_bar_print = false")
            db.execute(f"ATTACH {literal(str(database))} AS copy {blocks}")
            parts = read(job)
            for name, read_part in parts.items():
                label = job.label if len(parts) == 1 else f"{job.label} ({shown(name)})"
                part = replace(job, label=label, part=name)
                target = f"copy.t{len(contents.tables)}"
                with _reported(contents):
                    grid = read_part(part)
                    contents.tables.append(store(db, part, grid, target, database.parent))
                    contents.notices += [f"{label}: {notice}" for notice in grid.notices]
            db.execute("DETACH copy")
    except NoRows:
        pass
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise job.refusal(f"its gzip data is damaged ({error})", "Get a new copy") from None
    except duckdb.OutOfMemoryException:
        raise job.refusal("it needs more memory", "Raise NL2SQL_MEMORY_LIMIT_MB") from None
    except duckdb.Error as error:
        job.stop_if_cancelled()
        cause = str(error).splitlines()[0].rstrip(".")
        raise job.refusal(cause, "Check the file, and the free space on disk") from None
    if not (contents.tables or contents.ambiguities or contents.failures):
        raise job.refusal("it is empty", "Export it again")
    return contents


@contextmanager
def _reported(contents: Contents) -> Iterator[None]:
    """One sheet that cannot be read leaves the others to be."""
    try:
        yield
    except NoRows:
        pass
    except AmbiguousSource as error:
        contents.ambiguities += error.ambiguities
    except SourceError as error:
        contents.failures.append(str(error))


@contextmanager
def _watched(db: duckdb.DuckDBPyConnection, job: Job) -> Iterator[None]:
    done = threading.Event()

    def watch() -> None:
        reported = time.monotonic()
        while not done.wait(0.05):
            if job.cancelled.is_set():
                db.interrupt()
            elif time.monotonic() - reported > _REPORT_EVERY_SECONDS:
                reported = time.monotonic()
                if (share := db.query_progress()) > 0:
                    job.progress(f"Reading {job.label}: {share:.0f}% of this pass")

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
