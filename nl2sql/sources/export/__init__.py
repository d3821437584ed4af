"""Write a query's whole result to a file, past the row cap."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from pathlib import Path

from nl2sql.errors import UsageError
from nl2sql.sources.export.text import Batch, write_csv, write_json, write_markdown
from nl2sql.sources.source import Connection, Source
from nl2sql.storage import atomic_write

_BATCH_ROWS = 5000


def _write_parquet(batches: Iterable[Batch], path: Path) -> None:
    from nl2sql.sources.export.parquet import write_parquet  # pyarrow is slow to import.

    write_parquet(batches, path)


def _write_workbook(batches: Iterable[Batch], path: Path) -> None:
    from nl2sql.sources.export.workbook import write_workbook  # So is XlsxWriter.

    write_workbook(batches, path)


_WRITERS = {
    ".csv": write_csv,
    ".xlsx": _write_workbook,
    ".json": write_json,
    ".parquet": _write_parquet,
    ".md": write_markdown,
}


def export_target(name: str, source: Source) -> Path:
    """Return the path for an export called `name`, or raise a UsageError if it cannot go there."""
    return target_path(name, source.paths, _WRITERS)


def target_path(name: str, sources: Iterable[Path], endings: Collection[str]) -> Path:
    """Return the path of a file to write, which has one of the `endings` and is no source."""
    path = Path(os.path.realpath(os.path.expanduser(name.strip())))  # noqa: PTH111
    try:
        if path.exists() and any(own.exists() and path.samefile(own) for own in sources):
            raise UsageError(
                f"{name} is an opened source, and is never written. Pick another name."
            )
        if path.suffix.lower() not in endings:
            raise UsageError(f"End the file's name with one of {', '.join(endings)}.")
        if path.is_dir() or not path.parent.is_dir():
            raise UsageError(f"{name} is a folder, or is in one that does not exist. Correct it.")
    except OSError as error:
        raise UsageError(f"{name} cannot be used ({error.strerror}). Pick another name.") from None
    return path


def export(connection: Connection, sql: str, path: Path, on_rows: Callable[[int], None]) -> int:
    """Write a query's whole result to `path`, and return the number of rows.

    The file appears whole or not at all. `on_rows` is told the count so far after each batch.
    """
    written = 0

    def batches() -> Iterator[Batch]:
        nonlocal written
        for columns, rows in connection.batches(sql, _BATCH_ROWS):
            yield columns, rows
            written += len(rows)
            on_rows(written)

    write_whole(path, partial(_WRITERS[path.suffix.lower()], batches()))
    return written


def write_whole(path: Path, write: Callable[[Path], object]) -> None:
    """Have `write` make a file that then appears at `path`, or else say why it could not."""
    try:
        with atomic_write(path) as draft:
            write(draft)
    except OSError as error:
        raise UsageError(
            f"{path} cannot be written ({error.strerror or error}). Make room, or go elsewhere."
        ) from None
