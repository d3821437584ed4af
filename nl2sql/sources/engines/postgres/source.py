"""Run queries on PostgreSQL, through psycopg."""

import json
import math
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg import errors, pq

from nl2sql.printable import counted
from nl2sql.sources.engines.postgres import roles, schema
from nl2sql.sources.engines.postgres.dialect import DIALECT
from nl2sql.sources.engines.postgres.functions import VolatileFunctions
from nl2sql.sources.engines.postgres.values import load_exactly
from nl2sql.sources.query_error import READ_ONLY, QueryError, Stage, refusal
from nl2sql.sources.schema import Column, ColumnStatistics, Table
from nl2sql.sources.servers.address import Address
from nl2sql.sources.servers.connection_errors import CONNECT_SECONDS
from nl2sql.sources.servers.server import LOCK_SECONDS, Estimate, ServerConnection, ServerSource
from nl2sql.sources.source import Connection, Fetch, WriteAccess

_ROWS_PER_COST = 50  # Scanning a table of ordinary width costs the planner about 0.02 a row.
_SCHEMA_AND_TIMEOUT = """
    SELECT coalesce(current_schema(), ''), reset_val::int
    FROM pg_settings WHERE name = 'statement_timeout'
"""
_DEFAULTS = {
    "fallback_application_name": "nl2sql",
    "connect_timeout": os.environ.get("PGCONNECT_TIMEOUT") or str(CONNECT_SECONDS),
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "30000",
}


class PostgresSource(ServerSource):
    """A PostgreSQL source is one database, with what its first connection learned of the server."""

    dialect = DIALECT.name

    # These three are read at the first connection.
    volatile: VolatileFunctions | None = None
    demotion = ""  # SQL that takes a superuser's powers away for one transaction
    own_timeout = math.inf  # the role's statement_timeout in ms, which we never lengthen

    def _locate(self) -> tuple[str, str]:
        self.parameters = given = _parameters(self.address)
        host, port, database = (
            given.get(name) or os.environ.get(variable, "")
            for name, variable in (("host", "PGHOST"), ("port", "PGPORT"), ("dbname", "PGDATABASE"))
        )
        service = given.get("service") or os.environ.get("PGSERVICE")
        place = f"{host or 'localhost'}:{port or 5432}"
        return database, f"service {service}" if service and "host" not in given else place

    def _connect(self, cancelled: threading.Event) -> Connection:
        return PostgresConnection(self, cancelled)


def _parameters(address: Address) -> dict[str, str]:
    """Return only the parameters in the URL, so that libpq finds the rest in its usual places."""
    known = {option.keyword.decode() for option in pq.Conninfo.get_defaults()}
    for name in (address.options | address.secrets).keys() - known:
        raise address.unknown_option(name, "libpq's options, such as sslmode and sslrootcert")
    each = [Address(address.scheme, hosts=host) for host in address.hosts.split(",")]
    given = {
        "host": ",".join(one.host for one in each),
        "port": ",".join(str(one.port or "") for one in each),
        "user": address.user,
        "dbname": address.path,
    }
    given = {name: value for name, value in given.items() if value.strip(",")}
    return given | address.options | {name: v for name, v in address.secrets.items() if v}


def _filtered_scan_costs(node: dict[str, Any]) -> Iterator[float]:
    """Yield the whole cost of each filtered scan, as a LIMIT saves nothing if no row passes."""
    if node["Node Type"] == "Seq Scan" and "Filter" in node:
        yield node["Total Cost"]
    below = [cost for child in node.get("Plans", ()) for cost in _filtered_scan_costs(child)]
    yield from [sum(below)] if node["Node Type"] == "Append" else below


class PostgresConnection(ServerConnection):
    """This connection runs each query as a cursor in a read-only transaction."""

    driver_error = psycopg.Error

    def __init__(self, source: PostgresSource, cancelled: threading.Event) -> None:
        self._postgres = source
        self._cursor: psycopg.ServerCursor[Any] | None = None
        self._is_interrupted = False
        super().__init__(source, cancelled)

    def _open(self) -> None:
        source = self._postgres
        parameters: dict[str, Any] = _DEFAULTS | source.parameters | {"client_encoding": "utf8"}
        # Nothing is prepared or set for the session, which a pooler would hand to someone else.
        self._db = psycopg.connect(prepare_threshold=None, **parameters)
        self._db.read_only = True
        load_exactly(self._db)
        if source.volatile is None:
            with self._transaction():
                source.demotion = roles.demotion_sql(self._db)
                [(source.default_namespace, timeout)] = self._db.execute(
                    _SCHEMA_AND_TIMEOUT
                ).fetchall()
                source.own_timeout = timeout or math.inf
                source.volatile = VolatileFunctions.read(self._db)

    def close(self) -> None:
        self._finish_quietly()
        self._db.close()

    def _begin(self, demoted: bool = True) -> None:
        """Start a transaction with our limits and formats, and by default no superuser's powers."""
        longest = round(min(1000 * self._seconds + 100, self._postgres.own_timeout, 2e9))
        demotion = self._postgres.demotion if demoted else ""
        self._db.execute(
            f"SET LOCAL statement_timeout = {longest}; SET LOCAL lock_timeout = '{LOCK_SECONDS}s';"
            "SET LOCAL idle_in_transaction_session_timeout = '60s';"
            "SET LOCAL standard_conforming_strings = on; SET LOCAL datestyle = ISO;"
            "SET LOCAL extra_float_digits = 3; SET LOCAL jit = off;"  # JIT cannot be cancelled.
            f"SET LOCAL cursor_tuple_fraction = 1; {demotion}".encode()
        )

    def _finish(self) -> None:
        cursor, self._cursor = self._cursor, None
        try:
            self._db.rollback()
        finally:
            if cursor:
                cursor.close()

    @contextmanager
    def _transaction(self, demoted: bool = True) -> Iterator[None]:
        try:
            self._begin(demoted)
            yield
        finally:
            self._finish_quietly()

    def _read_tables(self) -> list[Table]:
        with self._transaction():
            tables, unreadable = schema.read_tables(self._db)
        notice = f"Left out: {counted(unreadable, 'table')} that this role may not read."
        if unreadable and notice not in self._server.notices:
            self._server.notices.append(notice)
        return tables

    def statistics(
        self, columns: Sequence[tuple[Table, Column]]
    ) -> dict[tuple[str, str], ColumnStatistics]:
        def read() -> dict[tuple[str, str], ColumnStatistics]:
            with self._transaction():
                return schema.read_statistics(self._db, columns)

        return self.read_metadata(read) if columns else {}

    def write_access(self) -> WriteAccess | None:
        with self._transaction(demoted=False):
            return roles.write_access(self._db)

    # A read-only transaction can be ended by `COMMIT; INSERT …`. But a cursor's declaration holds
    # one query and no more when it is sent by the extended protocol, which `binary` forces.
    def _plan(self, sql: str) -> Estimate:
        volatile = self._postgres.volatile
        assert volatile
        volatile.check_query_text(sql)
        explain = f"EXPLAIN (VERBOSE, FORMAT JSON) DECLARE nl2sql CURSOR FOR {sql}"
        with self._transaction():
            [[[planned]]] = self._db.execute(explain.encode(), binary=True).fetchall()
        plan = planned["Plan"]
        volatile.check_plan(json.dumps(plan))
        search = max(_filtered_scan_costs(plan), default=0)
        first, total = (max(plan[f"{c} Cost"], search) for c in ("Startup", "Total"))
        return Estimate(first * _ROWS_PER_COST, total * _ROWS_PER_COST, plan["Plan Rows"])

    def _start(self, sql: str) -> tuple[list[str], Fetch]:
        self._is_interrupted = False
        self._begin()
        cursor = self._cursor = self._db.cursor("nl2sql")
        cursor.execute(sql.encode())

        def fetch(count: int) -> list[Any]:
            if self._is_interrupted:  # The server ignores a cancel between two fetches.
                raise errors.QueryCanceled
            return cursor.fetchmany(count)

        return [column.name for column in cursor.description or ()], fetch

    def _interrupt(self) -> None:
        self._is_interrupted = True
        with suppress(psycopg.Error):
            self._db.cancel_safe(timeout=CONNECT_SECONDS)

    def _translate_error(self, stage: Stage, error: Exception) -> Exception:
        assert isinstance(error, psycopg.Error)
        if self._db.closed:
            return self._lost_error()
        if isinstance(error, errors.LockNotAvailable):
            return self._lock_error(stage)
        message = error.diag.message_primary or str(error)
        if isinstance(error, errors.ReadOnlySqlTransaction):
            return refusal(READ_ONLY, f"The server says: {message}. Use a SELECT that only reads.")
        return QueryError(stage, stage, "\n".join(filter(None, [message, error.diag.message_hint])))
