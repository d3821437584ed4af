"""Turn what the user named into a source."""

import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from nl2sql.errors import SourceError
from nl2sql.folders import make_private
from nl2sql.settings import Settings
from nl2sql.sources.demo import demo_database
from nl2sql.sources.duckdb_engine import DuckDbSource
from nl2sql.sources.files.reading import READERS, read_file
from nl2sql.sources.naming import KINDS, check_named
from nl2sql.sources.source import Limits, Source
from nl2sql.sources.sqlite_engine import SqliteSource


def open_source(
    names: Sequence[str],
    settings: Settings,
    progress: Callable[[str], None] = lambda _: None,
    cancelled: threading.Event | None = None,
) -> Source:
    """Open the named sources as one, or the demo database when there are none."""
    limits = Limits(settings.max_rows, settings.query_timeout, settings.memory_limit_mb)
    try:
        cache = make_private(settings.folders.cache)
        if names:
            source = _open([check_named(name) for name in names], limits, cache)
        else:
            source = DuckDbSource("demo shop", limits, cache, database=demo_database(cache))
    except OSError as error:
        raise SourceError(
            f"{error.filename} cannot be used ({error.strerror}). Check the path and permissions."
        ) from None
    source.names = [str(Path(name).expanduser().absolute()) for name in names]
    with source.connect(cancelled):
        return source


def _open(paths: list[Path], limits: Limits, cache: Path) -> Source:
    files: list[Path] = []
    for path in paths:
        if path.is_dir():
            files += sorted(p for p in path.iterdir() if p.suffix.lower() in READERS)
            continue
        with path.open("rb") as file:
            header = file.read(16)
        if header == b"SQLite format 3\0":
            return SqliteSource(path, limits)
        if header[8:12] == b"DUCK":
            return DuckDbSource(path.stem, limits, cache, database=path)
        if path.suffix.lower() not in READERS:
            raise SourceError(f"{path} is not a database or a data file. Name {KINDS}.")
        files.append(path)
    name = " + ".join(path.absolute().stem for path in paths)
    return DuckDbSource(name, limits, cache, files=[read_file(path) for path in files])
