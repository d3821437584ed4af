"""Run queries on MySQL and MariaDB, through PyMySQL."""

import math
import os
import threading
from collections.abc import Sequence
from configparser import Error as ConfigError
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import pymysql
from pymysql.constants import FIELD_TYPE
from pymysql.converters import conversions
from pymysql.cursors import DictCursor, SSCursor

from nl2sql.errors import SourceError
from nl2sql.sources.engines.mysql import schema
from nl2sql.sources.engines.mysql.dialect import DIALECT
from nl2sql.sources.engines.mysql.plan import Step, estimate_of
from nl2sql.sources.query_error import READ_ONLY, QueryError, Stage, refusal
from nl2sql.sources.schema import Table, literal
from nl2sql.sources.servers.address import Address
from nl2sql.sources.servers.connection_errors import CONNECT_SECONDS
from nl2sql.sources.servers.server import (
    LOCK_SECONDS,
    Estimate,
    ServerConnection,
    ServerSource,
    as_subquery,
    bare_statement,
)
from nl2sql.sources.source import Connection, Fetch, WriteAccess

_TEXT_OPTIONS = ("ssl_ca", "ssl_cert", "ssl_key", "ssl_key_password", "unix_socket", "password")
_SWITCHES = ("ssl_verify_cert", "ssl_verify_identity", "ssl_disabled")
_TRUTHS = {"true": True, "1": True, "false": False, "0": False}
# The driver would give a time of day as a length of time.
_CONVERSIONS: dict[Any, Any] = conversions | {FIELD_TYPE.TIME: str}
_LOST = frozenset({0, 1053, 1927, 2006, 2013, 2055, 4031})
_LOCK_WAIT, _SYNTAX, _IN_READ_ONLY = 1205, 1064, 1792
# The optimizer in use has no plan as a table, or the account may read a view but not look into it.
_NO_PLAN = frozenset({1235, 1345})
# For MariaDB (True) and MySQL: the variable that limits a statement, and its units in a second.
_TIMERS = {True: ("max_statement_time", 1), False: ("max_execution_time", 1000)}
# These would have the server read quotes and keywords otherwise than the guard does.
_MISREAD_MODES = frozenset(
    {"ANSI", "ANSI_QUOTES", "NO_BACKSLASH_ESCAPES", "DB2", "MAXDB", "MSSQL", "ORACLE", "POSTGRESQL"}
)


class MysqlSource(ServerSource):
    """A MySQL source is one database on a MySQL or MariaDB server, or all of them."""

    dialect = DIALECT.name

    def _locate(self) -> tuple[str, str]:
        self._parameters = _parameters(self.address)
        db = self.new_client()
        self.default_namespace = str(db.db or "")
        return self.default_namespace, db.unix_socket or f"{db.host}:{db.port}"

    def new_client(self) -> Any:
        """Return the driver's connection with its options read, but not yet connected."""
        try:
            db: Any = pymysql.connect(defer_connect=True, **self._parameters)
        except (OSError, ValueError, ConfigError) as error:
            cause = error.strerror if isinstance(error, OSError) else "it is malformed"
            raise SourceError(
                f"~/.my.cnf, or a TLS file that the URL names, cannot be read ({cause}). Check it."
            ) from None
        if db.host != "localhost" and "unix_socket" not in self._parameters:
            db.unix_socket = None  # The driver would prefer a socket in ~/.my.cnf to the host.
        return db

    def _connect(self, cancelled: threading.Event) -> Connection:
        return MysqlConnection(self, cancelled)


def _parameters(address: Address) -> dict[str, Any]:
    given: dict[str, Any] = {}
    for written, value in (address.options | address.secrets).items():
        if (name := written.replace("-", "_")) in _TEXT_OPTIONS:
            given[name] = value
        elif name in _SWITCHES and value.lower() in _TRUTHS:
            given[name] = _TRUTHS[value.lower()]
        elif name in _SWITCHES:
            raise SourceError(f"The URL's {name} is neither true nor false. Correct it.")
        elif name != "charset":
            raise address.unknown_option(name, f"one of {', '.join(_TEXT_OPTIONS + _SWITCHES)}")
    if "ssl_ca" in given:  # The driver would load it and then not use it.
        given.setdefault("ssl_verify_cert", True)
    port = os.environ.get("MYSQL_TCP_PORT", "")
    return given | {
        "host": address.host or os.environ.get("MYSQL_HOST"),
        "port": address.port or (int(port) if port.isdecimal() else 0),
        "user": address.user,
        "password": (given.get("password") or os.environ.get("MYSQL_PWD", "")).encode(),
        "database": address.path or None,
        "read_default_file": str(Path.home() / ".my.cnf"),
        "charset": "utf8mb4",
        "conv": _CONVERSIONS,
        "autocommit": True,
        "program_name": "nl2sql",
        "connect_timeout": CONNECT_SECONDS,
        "read_timeout": CONNECT_SECONDS,
    }


class MysqlConnection(ServerConnection):
    """This connection sets MySQL to read only, and streams each result."""

    driver_error = pymysql.Error

    def __init__(self, source: MysqlSource, cancelled: threading.Event) -> None:
        self._mysql = source
        self._streaming: SSCursor | None = None
        super().__init__(source, cancelled)

    def _open(self) -> None:
        self._db = self._mysql.new_client()
        self._db.connect()
        is_maria = "MariaDB" in self._db.get_server_info()
        self._timer, self._per_second = _TIMERS[is_maria]
        [(modes, self._id, timeout)] = self._query(
            f"SELECT @@sql_mode, connection_id(), @@{self._timer}"
        )
        self._own_timeout = timeout or math.inf  # We never lengthen it.
        kept = ",".join(mode for mode in modes.split(",") if mode not in _MISREAD_MODES)
        self._query("SET SESSION TRANSACTION READ ONLY")
        self._query(
            f"SET sql_mode = '{kept}', lock_wait_timeout = {LOCK_SECONDS}, "
            f"innodb_lock_wait_timeout = {LOCK_SECONDS}"
        )

    def close(self) -> None:
        self._finish_quietly()
        with suppress(pymysql.Error):
            self._db.close()

    def _query(self, sql: str) -> Any:
        with self._db.cursor() as cursor:
            cursor.execute(sql)
            return cursor.fetchall()

    def _set_limits(self, seconds: float, rows: float) -> None:
        """Set the server's limits on time and rows for the statements that follow."""
        # The driver has one timeout for the handshake and for queries, and no way to change it.
        self._db._read_timeout = min(max(seconds, self._limits.seconds) + 10, 1e6)
        time = min((seconds + 0.1) * self._per_second, self._own_timeout)
        time = 0 if time > 1e7 else round(time, 3 if self._per_second == 1 else None)
        # The server's default sql_select_limit could cut a result in silence, so it is always set.
        self._query(f"SET {self._timer} = {time}, sql_select_limit = {min(rows, 2**64 - 1)}")

    def _read_tables(self) -> list[Table]:
        self._set_limits(self._seconds, math.inf)
        return schema.read_tables(self._query, self._server.default_namespace)

    def write_access(self) -> WriteAccess | None:
        return schema.write_access(self._query, self._server.default_namespace)

    def _plan(self, sql: str) -> Estimate:
        sql = bare_statement(sql, "mysql")
        self._set_limits(self._seconds, math.inf)  # MySQL may run a subquery in order to plan.
        steps = self._explained(sql)
        try:
            self._explained(as_subquery(sql))
        except pymysql.Error as error:
            if error.args[0] == _SYNTAX:
                raise refusal(READ_ONLY, "This is more than a query. Use a plain SELECT.") from None
            raise
        return estimate_of(steps, sql)

    def _explained(self, sql: str) -> Sequence[Step]:
        """Have the server check a query, and return the steps of its plan if it will give them."""
        try:
            with self._db.cursor(DictCursor) as cursor:
                # From MySQL 9.5 on, and wherever `explain_format` is set, the default is a tree.
                cursor.execute(f"EXPLAIN FORMAT=TRADITIONAL {sql}")
                steps: Sequence[Step] = cursor.fetchall()
                return steps
        except pymysql.Error as error:
            if error.args[0] not in _NO_PLAN:
                raise
        self._query(f"PREPARE checked FROM {literal(sql, 'mysql')}")
        return []

    def _start(self, sql: str) -> tuple[list[str], Fetch]:
        # The server's timer would run on through an export, whose limit is for each batch.
        self._set_limits(
            self._seconds if self._rows_wanted < math.inf else math.inf, self._rows_wanted
        )
        cursor = self._streaming = self._db.cursor(SSCursor)
        cursor.execute(bare_statement(sql, "mysql"))
        return [column[0] for column in cursor.description], cursor.fetchmany

    def _finish(self) -> None:
        cursor: Any
        cursor, self._streaming = self._streaming, None
        if cursor is None or cursor._result is None:
            return
        # The driver reads an unfinished result to its end, even once the connection is gone.
        if not self._db.open:
            cursor._result.unbuffered_active = False
        elif cursor._result.unbuffered_active:
            self._interrupt()
        cursor.close()

    def _interrupt(self) -> None:
        with suppress(pymysql.Error, SourceError), closing(self._mysql.new_client()) as other:
            other.connect()
            other.query(f"KILL QUERY {self._id}")

    def _translate_error(self, stage: Stage, error: Exception) -> Exception:
        code, message = error.args[0], str(error.args[-1])
        if code in _LOST or not self._db.open:
            return self._lost_error()
        if code == _LOCK_WAIT:
            return self._lock_error(stage)
        if code == _IN_READ_ONLY:
            return refusal(READ_ONLY, f"The server says: {message}. Use a SELECT that only reads.")
        return QueryError(stage, stage, message)
