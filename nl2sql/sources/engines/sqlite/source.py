"""Run queries on an SQLite file, in SQLite itself."""

import os
import sqlite3
import threading
from contextlib import suppress
from pathlib import Path

import sqlglot
from sqlglot.tokenizer_core import TokenType

from nl2sql.errors import SourceError
from nl2sql.sources.engines.sqlite.dialect import DIALECT
from nl2sql.sources.query_error import READ_ONLY, QueryError, Stage, refusal
from nl2sql.sources.schema import Column, Reference, Table, quote
from nl2sql.sources.source import Connection, Fetch, FileSource, Limits

_LOCK_WAIT_SECONDS = 0.8
_READ_ACTIONS = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_RECURSIVE}
_FILE_FAULTS = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_CANTOPEN", "SQLITE_IOERR")


class SqliteSource(FileSource):
    """An SQLite source is one database file, which is queried in place."""

    dialect = DIALECT.name

    def __init__(self, path: Path, limits: Limits, quoted_strings: bool = False) -> None:
        """Name the file. With `quoted_strings`, an unknown "name" is a string, as in SQLite."""
        super().__init__(path.stem, [path], limits)
        self._quoted_strings = quoted_strings

    @classmethod
    def of_file(cls, path: Path, limits: Limits, scratch: Path) -> FileSource:
        return cls(path, limits)

    def _connect(self, cancelled: threading.Event) -> Connection:
        connection = SqliteConnection(self.paths[0], self.limits, cancelled)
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
            self._db.execute("PRAGMA query_only = ON")
            self._db.execute(f"PRAGMA hard_heap_limit = {limits.memory_mb << 20}")
            self._db.execute("SELECT count(*) FROM sqlite_master").fetchall()
        except sqlite3.Error as error:
            raise self._source_error(error) from None
        # SQLite stores any bytes as text, and one bad row should not fail a whole query.
        self._db.text_factory = lambda data: data.decode(errors="replace")
        self._db.set_authorizer(_authorize)

    def _tables(self) -> list[Table]:
        self._db.set_authorizer(None)  # for our own pragmas
        try:
            listed = self._db.execute(
                "SELECT name, type = 'view' FROM sqlite_master WHERE type IN ('table', 'view') "
                r"AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY lower(name)"
            ).fetchall()
            return [
                Table(name=name, columns=columns, is_view=is_view)
                for name, is_view in listed
                if (columns := self._columns(name))
            ]
        except sqlite3.Error as error:
            raise self._source_error(error) from None
        finally:
            self._db.set_authorizer(_authorize)

    def _columns(self, table: str) -> tuple[Column, ...]:
        try:
            declared = self._db.execute(f"PRAGMA table_xinfo({quote(table)})").fetchall()
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname != "SQLITE_ERROR":
                raise
            return ()  # A view of a dropped table, or a virtual table whose module is missing.
        references = {}
        keys = self._db.execute(f"PRAGMA foreign_key_list({quote(table)})").fetchall()
        for _, position, parent, own, theirs, *_ in keys:
            if target := theirs or self._key_column(parent, position):
                references[own.casefold()] = Reference(table=parent, column=target)
        return tuple(
            Column(
                name=name,
                type=type_name,
                primary_key=key > 0,
                references=references.get(name.casefold()),
            )
            for _, name, type_name, _, _, key, hidden in declared
            if hidden != 1
        )

    def _key_column(self, table: str, position: int) -> str | None:
        """Return a column of the primary key, which is what a bare `REFERENCES parent` means."""
        declared = self._db.execute(f"PRAGMA table_info({quote(table)})").fetchall()
        return next((name for _, name, *_, key in declared if key == position + 1), None)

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
