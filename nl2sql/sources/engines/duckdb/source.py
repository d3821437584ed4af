"""Run queries in DuckDB, on one DuckDB file or on data files."""

import hashlib
import os
import re
import threading
import uuid
from collections import deque
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import duckdb

from nl2sql.errors import SourceError
from nl2sql.sources.engines.duckdb.dialect import DIALECT
from nl2sql.sources.engines.duckdb.guard import check_statement, find_sql_runners
from nl2sql.sources.engines.duckdb.schema import read_tables
from nl2sql.sources.engines.duckdb.values import TOO_LARGE, execute_exactly, holds_lists
from nl2sql.sources.query_error import OPENED_ONLY, QueryError, Stage, refusal
from nl2sql.sources.schema import Table, literal
from nl2sql.sources.source import Connection, Fetch, FileSource, Limits, state_of

# Extensions are otherwise downloaded and loaded on demand.
OFFLINE: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
}
# In DuckDB 2.0 this optimizer gives wrong rows for some unions whose branches have the same joins.
_SHARES_SUBPLANS = "SELECT 1 FROM duckdb_optimizers() WHERE name = 'common_subplan'"
_CORRUPT = re.compile("Corrupt database|checksum|Serialization Error|Could not read")
# Past this, a view is made only once a query names it. DuckDB can then suggest no table's name.
_MOST_VIEWS_AT_OPENING = 40

COPY = "tables.duckdb"  # the name of our copy of data files, in its folder in the cache


@dataclass(frozen=True)
class Mount:
    """A mount is a table in another file, which DuckDB reaches through a view."""

    table: Table
    select: str  # the view's SQL
    origin: Path  # the user's file
    attached: tuple[Path, ...] = ()  # the DuckDB files that `select` reads
    reads: tuple[str, ...] = ()  # the other paths that it reads
    holds: frozenset[Path] = frozenset()  # the origins of the mounts whose rows it stacks
    is_listed: bool = True  # If not, it can be queried all the same.
    spare_prefix: str | None = None  # It takes this to leave its name to another table.


class DamagedCopy(SourceError):
    """A database that we made in our cache was damaged, and has been removed."""


def attached_name(database: Path) -> str:
    """Return the name under which a DuckDB file is attached."""
    return "file_" + hashlib.sha256(os.fsencode(database)).hexdigest()[:12]


def new_connection() -> duckdb.DuckDBPyConnection:
    """Open an empty DuckDB database in memory, which fetches and loads no extension on demand."""
    return duckdb.connect(config=OFFLINE)


def resource_limits(memory_mb: int, scratch: Path) -> str:
    """Return the SQL that limits DuckDB's memory, and has it spill only into `scratch`."""
    # Left alone, DuckDB spills beside the user's file or into the working folder.
    spill = scratch / f"spill-{uuid.uuid4().hex}"
    return (
        f"SET temp_directory = {literal(str(spill))}; SET memory_limit = '{memory_mb}MiB';"
        f"SET max_temp_directory_size = '{4 * memory_mb}MiB'"
    )


class DuckDbSource(FileSource):
    """A DuckDB source is either one DuckDB file as it is, or any number of mounted tables."""

    dialect = DIALECT.name

    def __init__(
        self,
        name: str,
        limits: Limits,
        scratch: Path,
        database: Path | None = None,
        mounts: Sequence[Mount] = (),
    ) -> None:
        super().__init__(name, [database] if database else [m.origin for m in mounts], limits)
        self.scratch = scratch
        self.database = database
        self.mounts = list(mounts)
        self.attached = list(dict.fromkeys(path for mount in mounts for path in mount.attached))
        self.sql_runners: frozenset[str] | None = None if database else frozenset()
        self.named_mounts = {mount.table.name.lower(): mount for mount in mounts}
        self.idle: deque[duckdb.DuckDBPyConnection] = deque(maxlen=1)
        self._state_of_copies = state_of(self.copies)

    @classmethod
    def of_file(cls, path: Path, limits: Limits, scratch: Path) -> FileSource:
        return DuckDbSource(path.stem, limits, scratch, database=path)

    def fingerprint(self) -> Hashable:
        has_copies = state_of(self.copies) == self._state_of_copies
        return super().fingerprint() if has_copies else object()

    @property
    def copies(self) -> list[Path]:
        """Return the databases that it reads which are ours, and can be made again."""
        files = [self.database] if self.database else self.attached
        return [path for path in files if _is_ours(path, self.scratch)]

    def stacked_tables(self) -> list[tuple[Table, list[Table]]]:
        parts = {mount.origin: mount.table for mount in self.mounts if not mount.holds}
        return [(m.table, [parts[each] for each in m.holds]) for m in self.mounts if m.holds]

    def _connect(self, cancelled: threading.Event) -> Connection:
        return DuckDbConnection(self, cancelled)


class DuckDbConnection(Connection):
    """This connection is an in-memory DuckDB that is locked to reading the source's files."""

    driver_error = duckdb.Error

    def __init__(self, source: DuckDbSource, cancelled: threading.Event) -> None:
        super().__init__(source.dialect, source.limits, cancelled)
        self._source = source
        self._described: list[tuple[str, ...]] = []  # the columns of the query last bound
        self._viewed: set[str] = set()  # the mounts that are known to have their view
        try:
            self._db, is_new = source.idle.pop(), False
        except IndexError:
            self._db, is_new = new_connection(), True
        try:
            if is_new:
                self._open()
            if source.sql_runners is None:
                source.sql_runners = find_sql_runners(self._db)
        except duckdb.Error as error:
            self._db.close()
            raise self._source_error(error) from None
        self._sql_runners = source.sql_runners

    def _open(self) -> None:
        source = self._source
        statements = [
            resource_limits(source.limits.memory_mb, source.scratch),
            "SET python_enable_replacements = false",
            "SET enable_progress_bar = false",
            "SET enable_external_file_cache = false",
        ]
        if self._db.execute(_SHARES_SUBPLANS).fetchall():
            statements.append("SET disabled_optimizers = 'common_subplan'")
        if source.database:
            # Attached, since two direct connections to one file must share their settings.
            statements += [_attach(source.database, "opened"), "USE opened"]
        statements += [_attach(path, attached_name(path)) for path in source.attached]
        readable = ", ".join(literal(path) for mount in source.mounts for path in mount.reads)
        listed = [mount for mount in source.mounts if mount.is_listed]
        statements += [
            f"SET allowed_paths = [{readable}]",
            "SET enable_external_access = false",
            "SET lock_configuration = true",
            *map(_create_view, listed if len(listed) <= _MOST_VIEWS_AT_OPENING else ()),
        ]
        self._db.execute(";".join(statements))

    def _tables(self) -> list[Table]:
        if self._source.database:
            return read_tables(self._db)
        listed = (mount.table for mount in self._source.mounts if mount.is_listed)
        return sorted(listed, key=lambda table: table.name.lower())

    def close(self) -> None:
        # With only Parquet files nothing stays open or locked, so the connection is kept for reuse.
        # Starting DuckDB costs as much as such a query.
        if not (self._source.database or self._source.attached):
            with suppress(duckdb.Error):
                self._db.execute("SELECT 1").fetchall()  # ends a result that was read in part
                self._source.idle.append(self._db)
                return
        self._db.close()

    # A statement typed SELECT can still hold a COPY that overwrites an allowed path. As the
    # argument of query() it cannot, so SQL from outside never runs in any other way.
    def _bind(self, sql: str) -> None:
        named = check_statement(self._db, sql, self._sql_runners)
        for name in named & self._source.named_mounts.keys() - self._viewed:
            self._db.execute(_create_view(self._source.named_mounts[name]))
            self._viewed.add(name)
        self._described = self._db.execute("DESCRIBE FROM query(?)", [sql]).fetchall()

    def _execute(self, sql: str) -> tuple[list[str], Fetch]:
        # One row says nothing of the length of the next one's lists.
        has_lists = any(holds_lists(type_name) for _, type_name, *_ in self._described)
        self._most_fetched = 1 if has_lists else Connection._most_fetched
        return execute_exactly(self._db, sql, self._described, self._limits.memory_mb)

    def _interrupt(self) -> None:
        self._db.interrupt()

    def _translate_error(self, stage: Stage, error: Exception) -> Exception:
        if isinstance(error, duckdb.OutOfMemoryException) or TOO_LARGE in str(error):
            return self._limits.out_of_memory(stage)
        if damaged := self._remove_damaged_copy(error):
            return damaged
        if isinstance(error, duckdb.PermissionException):
            return refusal(OPENED_ONLY, "Only the opened source can be read. Use its tables.")
        return QueryError(stage, stage, _without_echo(error))

    def _source_error(self, error: duckdb.Error) -> SourceError:
        where = self._source.database or self._source.name
        if re.search("lock on file|being used by another|handle conflict", str(error)):
            return SourceError(
                f"{where} is locked by a program that has it open for writing. "
                "Close it there, or open a copy, then try again."
            )
        if not all(path.exists() for path in self._source.attached):
            return SourceError(f"{where} has changed since it was opened. Ask again.")
        return self._remove_damaged_copy(error) or SourceError(
            f"{where} cannot be read ({_without_echo(error)}). Check it, or open a good copy."
        )

    def _remove_damaged_copy(self, error: Exception) -> DamagedCopy | None:
        """Remove our copies if one of them is to blame for an error, and return what to say."""
        source = self._source
        named = [path for path in source.copies if str(path) in str(error)]
        # A bad checksum names no file, so it is ours only if no database of the user's is open.
        is_ours = len(source.copies) == (1 if source.database else len(source.attached))
        damaged = named or (source.copies if is_ours and _CORRUPT.search(str(error)) else [])
        if not damaged or isinstance(error, duckdb.ProgrammingError | duckdb.DataError):
            return None
        for path in damaged:
            path.unlink(missing_ok=True)
        return DamagedCopy(
            f"Our cached copy of {source.name} was damaged, and has been removed. "
            "Try again, and it is made anew."
        )


def _is_ours(database: Path, cache: Path) -> bool:
    """Tell whether we made a database: the demo, or the copy of some data files."""
    is_demo = database.parent == cache and database.name.startswith("demo-")
    return is_demo or (database.parent.parent == cache / "files" and database.name == COPY)


def _create_view(mount: Mount) -> str:
    return f"CREATE TEMP VIEW IF NOT EXISTS {mount.table.sql_name} AS {mount.select}"


def _attach(database: Path, name: str) -> str:
    return f"ATTACH {literal(str(database.absolute()))} AS {name} (TYPE duckdb, READ_ONLY)"


def _without_echo(error: Exception) -> str:
    """Return DuckDB's message without its echo of the line at fault, which would be our wrapper."""
    return re.split(r"\n+LINE \d+:", str(error))[0].strip()
