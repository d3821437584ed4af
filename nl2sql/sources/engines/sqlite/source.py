"""Run queries on an SQLite file, in SQLite itself."""

import os
import sqlite3
import threading
from collections.abc import Callable, Hashable
from contextlib import closing, suppress
from pathlib import Path

import sqlglot
from sqlglot.tokenizer_core import TokenType

from nl2sql.errors import SourceError
from nl2sql.sources.engines.sqlite.collations import (
    COMPARED,
    foreign_indexes,
    sort_indexes,
    supply_collations,
)
from nl2sql.sources.engines.sqlite.dialect import DIALECT
from nl2sql.sources.engines.sqlite.schema import read_tables, virtual_tables
from nl2sql.sources.query_error import READ_ONLY, QueryCancelled, QueryError, Stage, refusal
from nl2sql.sources.schema import Table, quote
from nl2sql.sources.source import Connection, Fetch, FileSource, Limits, T

_LOCK_WAIT_SECONDS = 0.8
_READ_ACTIONS = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_RECURSIVE}
_FILE_FAULTS = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_CANTOPEN", "SQLITE_IOERR")


class SqliteSource(FileSource):
    """An SQLite source is one database file, which is queried in place."""

    dialect = DIALECT.name

    def __init__(self, path: Path, limits: Limits, quoted_strings: bool = False) -> None:
        """Name the file. With `quoted_strings`, an unknown "name" is a string, as in SQLite."""
        super().__init__(path.stem, [path], limits)
        self._path, self._quoted_strings = path, quoted_strings

    @classmethod
    def of_file(cls, path: Path, limits: Limits, scratch: Path) -> FileSource:
        return cls(path, limits)

    def read_notices(self) -> list[str]:
        with closing(self._connect(threading.Event())) as connection:
            return connection.notices()

    def needs_copy(self) -> bool:
        with closing(self._connect(threading.Event())) as connection:
            return connection.has_foreign_indexes()

    def write_copy(self, target: Path, cancelled: threading.Event) -> None:
        with closing(self._connect(cancelled)) as connection:
            connection.write_sorted_copy(target)

    def fingerprint(self) -> Hashable:
        return super().fingerprint() if self._path.exists() else object()  # It may be our copy.

    def _connect(self, cancelled: threading.Event) -> "SqliteConnection":
        connection = SqliteConnection(self._path, self.limits, cancelled)
        connection.quoted_strings = self._quoted_strings
        return connection


class SqliteConnection(Connection):
    """This connection opens an SQLite file read-only, and authorizes nothing but reading."""

    driver_error = sqlite3.Error
    quoted_strings = False

    def __init__(self, path: Path, limits: Limits, cancelled: threading.Event) -> None:
        super().__init__(SqliteSource.dialect, limits, cancelled)
        self._path = path
        try:
            self._db = sqlite3.connect(_uri(path), uri=True, timeout=_LOCK_WAIT_SECONDS)
            # SQLite stores any bytes as text, and one bad row should not fail a whole query.
            self._db.text_factory = lambda data: data.decode(errors="replace")
            self._db.execute(f"PRAGMA hard_heap_limit = {limits.memory_mb << 20}")
            self._db.execute("PRAGMA query_only = ON")
            self._collations = supply_collations(self._db)
            self._open_virtual_tables()
        except sqlite3.Error as error:
            raise self._source_error(error) from None
        self._db.set_authorizer(_authorize)

    def _open_virtual_tables(self) -> None:
        """Open each virtual table before the authorizer is set.

        As it opens, an R*Tree prepares statements that write. They never run, but would be denied.
        """
        for name in virtual_tables(self._db):
            with suppress(sqlite3.OperationalError):  # Its module is missing, as `notices` says.
                self._db.execute(f"EXPLAIN SELECT * FROM {quote(name)}").close()

    def notices(self) -> list[str]:
        """Return what the user should know about the parts that need the file's own application."""
        said = [
            f"{what} is left out, since it cannot be queried here ({cause}). "
            "Export its rows from the application that made the file."
            for what, cause in self._read_schema(read_tables)[1].items()
        ]
        if self._collations:
            names = ", ".join(self._collations)
            said.append(f"some text has its application's own collation ({names}). {COMPARED}.")
        return said

    def has_foreign_indexes(self) -> bool:
        return bool(self._collations and self._read_schema(foreign_indexes))

    def write_sorted_copy(self, target: Path) -> None:
        """Copy the database, and put the copy's indexes in the order by which we compare."""
        try:
            with closing(sqlite3.connect(target, isolation_level=None)) as copy:
                copy.set_progress_handler(self._cancelled.is_set, 10_000)
                self._db.backup(copy)
                copy.execute("PRAGMA journal_mode = OFF")
                sort_indexes(copy)
        except sqlite3.Error as error:
            raise (
                QueryCancelled if self._cancelled.is_set() else self._source_error(error)
            ) from None

    def _tables(self) -> list[Table]:
        return self._read_schema(read_tables)[0]

    def _read_schema(self, read: Callable[[sqlite3.Connection], T]) -> T:
        self._db.set_authorizer(None)  # for our own pragmas
        try:
            return read(self._db)
        except sqlite3.Error as error:
            raise self._source_error(error) from None
        finally:
            self._db.set_authorizer(_authorize)

    def close(self) -> None:
        self._db.close()

    def _bind(self, sql: str) -> None:
        self._db.execute(
            f"EXPLAIN {sql if self.quoted_strings else _with_strict_names(sql)}"
        ).close()

    def _execute(self, sql: str) -> tuple[list[str], Fetch]:
        cursor = self._db.execute(sql)
        return [column[0] for column in cursor.description or ()], cursor.fetchmany

    def _interrupt(self) -> None:
        self._db.interrupt()

    def _translate_error(self, stage: Stage, error: Exception) -> Exception:
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_BUSY", *_FILE_FAULTS)):
            return self._source_error(error)
        if getattr(error, "sqlite_errorname", "") == "SQLITE_AUTH":
            return refusal(READ_ONLY, "This could change the database. Use a single SELECT.")
        return QueryError(stage, stage, str(error))

    def _source_error(self, error: Exception) -> SourceError:
        if getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY"):
            return SourceError(
                f"{self._path} is locked by a program that is writing to it. "
                "Let it finish or close it, then try again."
            )
        return SourceError(
            f"{self._path} cannot be read as an SQLite database ({error}). "
            "Check the file and its permissions, or open a good copy."
        )


def _uri(path: Path) -> str:
    """Return the URI that opens a database read-only.

    WAL mode needs files beside the database. If they are absent and cannot be made, it is opened as
    immutable, which needs none.
    """
    path = path.resolve()
    is_frozen = not os.access(path.parent, os.W_OK) and not Path(f"{path}-wal").exists()
    uri = f"{path.as_uri()}?mode=ro"
    return f"{uri}&immutable=1" if is_frozen and _is_in_wal_mode(path) else uri


def _is_in_wal_mode(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(20)[18:] == b"\2\2"
    return False


def _authorize(action: int, first: str | None, second: str | None, *_: str | None) -> int:
    """Allow only the actions that read, as `mode=ro` allows ATTACH with INSERT, and VACUUM INTO."""
    allowed = (
        action in _READ_ACTIONS
        or (action == sqlite3.SQLITE_FUNCTION and second != "load_extension")
        # SQLite asks these, and writes nothing, when json_each or a full-text table is first used.
        or (action == sqlite3.SQLITE_UPDATE and first == "sqlite_master")
        or (action == sqlite3.SQLITE_PRAGMA and first == "data_version")
    )
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY


def _with_strict_names(sql: str) -> str:
    """Swap double quotes for backticks: SQLite turns an unknown "name" into a string, silently."""
    pieces, position = [], 0
    for token in sqlglot.tokenize(sql, read="sqlite"):
        if token.token_type == TokenType.IDENTIFIER and sql[token.start] == '"':
            pieces += [sql[position : token.start], "`", token.text.replace("`", "``"), "`"]
            position = token.end + 1
    return "".join([*pieces, sql[position:]])
