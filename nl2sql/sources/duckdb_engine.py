"""A DuckDB file, or data files, run by DuckDB."""

import re
import threading
import uuid
from collections.abc import Sequence
from pathlib import Path

import duckdb

from nl2sql.errors import SourceError
from nl2sql.sources.duckdb_schema import read_tables
from nl2sql.sources.files.file_table import FileTable
from nl2sql.sources.query_error import QueryError, Stage
from nl2sql.sources.schema import Table, literal, quote
from nl2sql.sources.source import Connection, Fetch, Limits, Source

# Extensions are otherwise downloaded and loaded on demand.
OFFLINE: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
}


class DuckDbSource(Source):
    dialect = "duckdb"

    def __init__(
        self,
        name: str,
        limits: Limits,
        scratch: Path,
        database: Path | None = None,
        files: Sequence[FileTable] = (),
    ) -> None:
        paths = [database] if database else []
        super().__init__(name, [*paths, *(file.path for file in files)], limits)
        self.scratch = scratch
        self.database = database
        self.files = list(files)

    def _connect(self, cancelled: threading.Event) -> Connection:
        return DuckDbConnection(self, cancelled)


class DuckDbConnection(Connection):
    driver_error = duckdb.Error

    def __init__(self, source: DuckDbSource, cancelled: threading.Event) -> None:
        super().__init__(source.dialect, source.limits, cancelled)
        self._source = source
        self._db = duckdb.connect(config=OFFLINE)
        try:
            self._open()
        except duckdb.Error as error:
            self._db.close()
            raise self._source_error(error) from None

    def _open(self) -> None:
        source = self._source
        # Left alone, DuckDB spills beside the user's file or into the working folder.
        spill = source.scratch / f"spill-{uuid.uuid4().hex}"
        statements = [
            f"SET temp_directory = {literal(str(spill))}",
            f"SET memory_limit = '{source.limits.memory_mb}MiB'",
            f"SET max_temp_directory_size = '{4 * source.limits.memory_mb}MiB'",
            "SET python_enable_replacements = false",
            "SET enable_progress_bar = false",
        ]
        if source.database:
            # Attached, since two direct connections to one file must share their settings.
            path = literal(str(source.database.absolute()))
            statements.append(f"ATTACH {path} AS opened (TYPE duckdb, READ_ONLY); USE opened")
        statements += [f"CREATE TEMP VIEW {quote(f.name)} AS {f.select}" for f in source.files]
        readable = ", ".join(literal(path) for file in source.files for path in file.reads)
        statements += [
            f"SET allowed_paths = [{readable}]",
            "SET enable_external_access = false",
            "SET lock_configuration = true",
        ]
        self._db.execute(";".join(statements))

    def tables(self) -> list[Table]:
        return read_tables(self._db, {file.name: file.read_as for file in self._source.files})

    def close(self) -> None:
        self._db.close()

    # A statement typed SELECT can still hold a COPY that overwrites an allowed path. As the
    # argument of query() it cannot, so SQL from outside never runs in any other way.
    def _bind(self, sql: str) -> None:
        self._db.execute("DESCRIBE FROM query(?)", [sql]).fetchall()

    def _execute(self, sql: str) -> tuple[list[str], Fetch]:
        self._db.execute("FROM query(?)", [sql])
        return [column[0] for column in self._db.description], self._db.fetchmany

    def _interrupt(self) -> None:
        self._db.interrupt()

    def _explain(self, stage: Stage, error: Exception) -> Exception:
        if isinstance(error, duckdb.OutOfMemoryException):
            return QueryError(
                stage,
                "memory-limit",
                f"The query was stopped at its memory limit of {self._limits.memory_mb:,} MB. "
                "Narrow it, or raise NL2SQL_MEMORY_LIMIT_MB.",
            )
        if isinstance(error, duckdb.PermissionException):
            message = "Only the opened source can be read. Select from its tables."
            return QueryError(stage, "opened-sources-only", message)
        return QueryError(stage, stage, _without_echo(error))

    def _source_error(self, error: duckdb.Error) -> SourceError:
        where = self._source.database or self._source.name
        if re.search("lock on file|being used by another|handle conflict", str(error)):
            return SourceError(
                f"{where} is locked by a program that has it open for writing. "
                "Close it there, or open a copy, then try again."
            )
        return SourceError(
            f"{where} cannot be read ({_without_echo(error)}). Check it, or open a good copy."
        )


def _without_echo(error: Exception) -> str:
    """DuckDB ends an error by echoing the line at fault, which would be our wrapper."""
    return re.split(r"\n+LINE \d+:", str(error))[0].strip()
