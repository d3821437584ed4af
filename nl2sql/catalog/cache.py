"""Keep a catalog on disk for as long as its source stays as it was."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from nl2sql.catalog.catalog import Catalog, build_catalog, fill_values
from nl2sql.catalog.sampling import ColumnKey
from nl2sql.catalog.values import ColumnValues
from nl2sql.errors import SourceError
from nl2sql.folders import make_private
from nl2sql.sources.schema import Table
from nl2sql.sources.source import Connection, Source
from nl2sql.storage import write_text
from nl2sql.version import __version__


class _Stored(BaseModel):
    version: Literal[3] = 3
    state: str  # a digest of all that the catalog was built from
    tables: list[Table]
    samples: list[tuple[ColumnKey, list[str]]]
    values: list[tuple[ColumnKey, ColumnValues]]


class CatalogCache:
    """The cache has one file for each source, and rebuilds a missing, damaged or stale one."""

    def __init__(self, source: Source, folder: Path) -> None:
        self._source = source
        self._fingerprint = source.fingerprint()
        self._path = folder / "catalogs" / f"{_digest([source.names, source.paths])}.json"
        # Piped data is held in a file under our own folder, and no catalog of it may outlast it.
        self._may_save = not source.names or not any(folder in p.parents for p in source.paths)
        self._may_save &= not source.servers  # A server does not say when it has changed.
        self._state = ""
        self._stored_columns: int | None = None

    def load(self, connection: Connection) -> Catalog:
        """Return the saved catalog if it is still current, or else build a new one."""
        if self._source.servers:
            return build_catalog(connection, self._source.dialect)
        # The tables say how each file was read, which settings can change.
        self._state = _digest([__version__, self._fingerprint, connection.tables()])
        with suppress(OSError, ValueError):
            stored = _Stored.model_validate_json(self._path.read_bytes())
            if stored.state == self._state:
                catalog = Catalog(self._source.dialect, stored.tables, dict(stored.samples))
                for key, values in stored.values:
                    catalog.values.add(key, values)
                self._stored_columns = len(stored.values)
                return catalog
        return build_catalog(connection, self._source.dialect)

    async def index(self, catalog: Catalog) -> None:
        """Fill the catalog's index of values, and save what was read even if this is cancelled."""

        def fill(connection: Connection) -> None:
            try:
                fill_values(connection, catalog)
            finally:
                self._save(catalog)

        with suppress(SourceError):  # The next query meets the same fault, and reports it.
            await self._source.use(fill)

    def _save(self, catalog: Catalog) -> None:
        values = list(catalog.values.columns.items())
        is_current = self._source.fingerprint() == self._fingerprint
        if not self._may_save or not is_current or len(values) == self._stored_columns:
            return
        stored = _Stored(
            state=self._state,
            tables=catalog.tables,
            samples=list(catalog.samples.items()),
            values=values,
        )
        # Without its cache a source only opens more slowly.
        with suppress(OSError, ValueError):
            make_private(self._path.parent)
            write_text(self._path, stored.model_dump_json())


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:32]
