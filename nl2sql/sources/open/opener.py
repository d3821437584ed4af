"""Turn what the user named into a source."""

import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from nl2sql.errors import unusable_file_error
from nl2sql.folders import make_private
from nl2sql.settings import Settings
from nl2sql.sources.demo import demo_database
from nl2sql.sources.engines.duckdb.source import DamagedCopy, DuckDbSource
from nl2sql.sources.guard.hidden_names import HiddenNames
from nl2sql.sources.open.source_names import STANDARD_INPUT
from nl2sql.sources.schema import Table
from nl2sql.sources.servers.address import address_of, storable
from nl2sql.sources.servers.server import ServerSource, server_at
from nl2sql.sources.source import Limits, Source


def open_source(
    names: Sequence[str],
    settings: Settings,
    progress: Callable[[str], None] = lambda _: None,
    cancelled: threading.Event | None = None,
) -> Source:
    """Open the named sources as one, or the demo database when there are none."""
    try:
        return _open_source(names, settings, progress, cancelled)
    except DamagedCopy:  # It has been removed, and is now made again.
        return _open_source(names, settings, progress, cancelled)


def _open_source(
    names: Sequence[str],
    settings: Settings,
    progress: Callable[[str], None],
    cancelled: threading.Event | None,
) -> Source:
    addresses = {name: address_of(name, settings) for name in names}
    servers = [server_at(each, Limits.of(settings)) for each in addresses.values() if each]
    files = [name for name, address in addresses.items() if address is None]
    try:
        source = _opened(files, servers, settings, progress, cancelled or threading.Event())
    except OSError as error:
        raise unusable_file_error(error) from None
    source.names = [storable(name) if addresses[name] else _absolute(name) for name in names]
    with source.connect(cancelled) as connection:
        if settings.include or settings.exclude:
            _hide(source, connection.tables(), settings)
    return source


def _opened(
    files: list[str],
    servers: list[ServerSource],
    settings: Settings,
    progress: Callable[[str], None],
    cancelled: threading.Event,
) -> Source:
    if not files and not servers:
        cache = make_private(settings.folders.cache)
        return DuckDbSource("demo shop", Limits.of(settings), cache, database=demo_database(cache))
    if not files and len(servers) == 1:
        return servers[0]
    # The readers of files are slow to import.
    from nl2sql.sources.open.assembly import SourceAssembler

    return SourceAssembler(settings, progress, cancelled).open(files, servers)


def _absolute(name: str) -> str:
    return name if name == STANDARD_INPUT else str(Path(name).expanduser().absolute())


def _hide(source: Source, tables: list[Table], settings: Settings) -> None:
    patterns = (settings.include, settings.exclude)
    source.hidden_names = HiddenNames(
        tables, *patterns, source.dialect, source.default_namespace, source.stacked_tables()
    )
    source.notices += [
        f"The pattern `{pattern}` matches no table or column. A column's is TABLE.COLUMN."
        for pattern in source.hidden_names.unused_patterns
    ]
