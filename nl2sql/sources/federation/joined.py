"""Present servers and files as one DuckDB schema. Each query makes its own temporary copies."""

import json
import threading
from collections.abc import Hashable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
from sqlglot import exp

from nl2sql.sources.engines.duckdb.source import DuckDbConnection, DuckDbSource, Mount
from nl2sql.sources.federation.filters import ServerFilter
from nl2sql.sources.federation.table_use import TableUse, columns_needed
from nl2sql.sources.federation.types import copied_text, copied_type
from nl2sql.sources.guard.read_only import guard
from nl2sql.sources.open.merged_schema import with_distinct_names
from nl2sql.sources.query_error import COPY_LIMIT, QueryError, refusal
from nl2sql.sources.rows.result import QueryResult
from nl2sql.sources.schema import Column, Table, quote
from nl2sql.sources.scopes import stored_tables
from nl2sql.sources.servers.server import ServerSource
from nl2sql.sources.source import Connection, Fetch


class RemoteTable(NamedTuple):
    """A remote table pairs a server's table with the form that its copy takes in DuckDB."""

    server: ServerSource
    original: Table
    table: Table  # as DuckDB has it


class JoinedSource(DuckDbSource):
    """A joined source offers the tables of servers beside those of files, or of other servers."""

    def __init__(
        self, files: DuckDbSource, servers: Sequence[ServerSource], cancelled: threading.Event
    ) -> None:
        held: list[tuple[ServerSource, Table]] = []
        for server in servers:
            with server.connect(cancelled) as connection:
                held += [(server, table) for table in connection.tables()]
        count = len(files.mounts)
        mounts = with_distinct_names([*files.mounts, *(_mount_for_naming(*each) for each in held)])
        name = " + ".join(filter(None, [*(server.name for server in servers), files.name]))
        super().__init__(name, files.limits, files.scratch, mounts=mounts[:count])
        self.servers = servers
        self.ambiguities = files.ambiguities
        self.notices = [notice for each in (*servers, files) for notice in each.notices]
        self.remotes = {
            mount.table.name.casefold(): RemoteTable(server, original, mount.table)
            for (server, original), mount in zip(held, mounts[count:], strict=True)
        }

    def fingerprint(self) -> Hashable:
        return (super().fingerprint(), *(server.fingerprint() for server in self.servers))

    def _connect(self, cancelled: threading.Event) -> Connection:
        return JoinedConnection(self, cancelled)


def _mount_for_naming(server: ServerSource, table: Table) -> Mount:
    """Return a stand-in mount, so that a clashing name gets the table's database as its prefix."""
    columns = tuple(c.model_copy(update={"type": copied_type(c)}) for c in table.columns)
    changes = {"columns": columns, "dialect": "", "read_as": f"copied from {server.name} as needed"}
    origin = Path("/", server.place, server.database or server.dialect)
    return Mount(table.model_copy(update=changes), "", origin)


class JoinedConnection(DuckDbConnection):
    """Before each query, this connection copies the rows that it needs from the servers."""

    def __init__(self, source: JoinedSource, cancelled: threading.Event) -> None:
        super().__init__(source, cancelled)
        self._remotes = source.remotes
        self._named = {mount.table.name.casefold(): mount.table for mount in source.mounts}
        self._named |= {name: remote.table for name, remote in source.remotes.items()}
        self._connections: dict[ServerSource, Connection] = {}
        self._closing = ExitStack()
        self._is_allowed = False
        self._seconds: float | None = None  # of a probe

    def _tables(self) -> list[Table]:
        tables = [*super()._tables(), *(remote.table for remote in self._remotes.values())]
        return sorted(tables, key=lambda table: table.name.casefold())

    def close(self) -> None:
        self._closing.close()
        super().close()

    def bind(self, sql: str) -> str:
        self._is_allowed = sql == self.allowed
        return super().bind(sql)

    def run(
        self, sql: str, max_rows: int | None = None, seconds: float | None = None
    ) -> QueryResult:
        self._seconds = seconds
        try:
            return super().run(sql, max_rows, seconds)
        finally:
            self._seconds = None

    def _bind(self, sql: str) -> None:
        for node in stored_tables(guard(sql, self._dialect), self._dialect):
            if remote := self._remotes.get(node.name.casefold()):
                self._store(remote, remote.original.columns, [])
        super()._bind(sql)

    def _execute(self, sql: str) -> tuple[list[str], Fetch]:
        tree = guard(sql, self._dialect)
        nodes = [n for n in stored_tables(tree, self._dialect) if n.name.casefold() in self._named]
        stored = {id(node): self._named[node.name.casefold()] for node in nodes}
        for name in sorted({node.name.casefold() for node in nodes} & self._remotes.keys()):
            uses = [TableUse(node, stored) for node in nodes if node.name.casefold() == name]
            self._copy(self._remotes[name], tree, uses, stored)
        return super()._execute(sql)

    def _copy(
        self, remote: RemoteTable, tree: exp.Expr, uses: list[TableUse], stored: dict[int, Table]
    ) -> None:
        """Copy the rows and columns that a query needs of one table, or refuse if they are many."""
        original, most = remote.original, self._limits.copied_rows
        server = remote.server.address.server
        filters = [
            ServerFilter(use, original, server, stored, self._on_files).sql() for use in uses
        ]
        part = original.sql_name
        part += f" WHERE {' OR '.join(f'({each})' for each in filters)}" if all(filters) else ""
        needed = uses[0].rows_needed() if len(uses) == 1 else None
        limit = f"LIMIT {most + 1 if needed is None else min(needed, most + 1)}"
        if needed is None or needed > most:  # Count first, so that a refusal moves no rows.
            counting = f"SELECT count(*) FROM (SELECT 1 AS one FROM {part} {limit}) AS part"
            if self._on_server(remote, counting).rows[0][0] > most:
                raise _too_many(remote.table, most, all(filters))
        columns = columns_needed(tree, original)
        names = ", ".join(quote(column.name, original.dialect) for column in columns)
        copied = self._on_server(remote, f"SELECT {names} FROM {part} {limit}")
        if copied.truncated:
            raise _too_many(remote.table, most, all(filters))
        self._store(remote, columns, copied.rows)

    def _on_server(self, remote: RemoteTable, sql: str) -> QueryResult:
        if (server := remote.server) not in self._connections:
            self._connections[server] = self._closing.enter_context(server.connect(self._cancelled))
        connection = self._connections[server]
        connection.allowed = sql if self._is_allowed else None
        return connection.run(sql, self._limits.copied_rows, self._seconds)

    def _on_files(self, sql: str) -> list[Any] | None:
        try:
            return self._db.execute("FROM query(?)", [sql]).fetchall()
        except (duckdb.ProgrammingError, duckdb.DataError):
            return None

    def _store(self, remote: RemoteTable, columns: Sequence[Column], rows: list[list[Any]]) -> None:
        """Put rows in a temporary table, by way of JSON, which DuckDB reads faster than values."""
        cells = json.dumps([list(map(copied_text, row, columns)) for row in rows])
        casts = ", ".join(
            f"CAST(cells[{position}] AS {copied_type(column)}) AS {quote(column.name)}"
            for position, column in enumerate(columns, 1)
        )
        self._db.execute(
            f"CREATE OR REPLACE TEMP TABLE {remote.table.sql_name} AS SELECT {casts} "
            """FROM (SELECT unnest(from_json(?, '[["VARCHAR"]]')) AS cells)""",
            [cells],
        )


def _too_many(table: Table, most: int, is_filtered: bool) -> QueryError:
    return refusal(
        COPY_LIMIT,
        f"To be used beside other sources {table.name} is copied from its server, and over "
        f"{most:,} of its rows {'pass the filter' if is_filtered else 'would be needed'}. "
        "Compare its columns with values in WHERE, open the server alone, or raise "
        "NL2SQL_COPY_LIMIT.",
    )
