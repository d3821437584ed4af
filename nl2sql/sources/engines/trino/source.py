"""Run queries on Trino, through its own client."""

import getpass
import json
import logging
import math
import os
import re
import threading
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import requests
from trino import auth, constants, exceptions
from trino.client import ClientSession, TrinoQuery, TrinoRequest
from trino.transaction import NO_TRANSACTION

from nl2sql.errors import SourceError
from nl2sql.sources.engines.trino import schema
from nl2sql.sources.engines.trino.dialect import DIALECT
from nl2sql.sources.engines.trino.plan import estimate_of
from nl2sql.sources.engines.trino.values import row_reader
from nl2sql.sources.query_error import READ_ONLY, QueryError, Stage, refusal
from nl2sql.sources.schema import Table
from nl2sql.sources.servers.connection_errors import CONNECT_SECONDS
from nl2sql.sources.servers.server import (
    Estimate,
    ServerConnection,
    ServerSource,
    as_subquery,
    bare_statement,
)
from nl2sql.sources.source import Connection, Fetch, WriteAccess

_OPTIONS = ("http_scheme", "verify", "cert", "key", "access_token", "password")

logging.getLogger("trino").setLevel(logging.CRITICAL)  # It logs to stderr, over the screen.


class TrinoSource(ServerSource):
    """A Trino source is one catalog on a server, or one schema of that catalog."""

    dialect = DIALECT.name

    def _locate(self) -> tuple[str, str]:
        address = self.address
        given = self.options = address.options | address.secrets
        for name in given.keys() - _OPTIONS:
            raise address.unknown_option(name, f"one of {', '.join(_OPTIONS)}")
        self.catalog, _, schema = address.path.partition("/")
        self.user = address.user or getpass.getuser()
        self.login: Any = None
        if token := given.get("access_token"):
            self.login = auth.JWTAuthentication(token)
        elif password := given.get("password") or os.environ.get("TRINO_PASSWORD"):
            self.login = auth.BasicAuthentication(self.user, password)
        is_secure = self.login or given.keys() - {"http_scheme"} or address.port == 443
        self.scheme = given.get("http_scheme", "https" if is_secure else "http")
        if self.scheme != "https" and (self.login or self.scheme != "http"):
            raise SourceError("Trino's http_scheme is https, or http where there is no password.")
        self.host = address.host or "localhost"
        self.port = address.port or (443 if self.scheme == "https" else 8080)
        self.default_namespace = schema
        self.is_found = False  # whether its catalog and schema are known to exist
        return address.path, f"{self.host}:{self.port}"

    def _connect(self, cancelled: threading.Event) -> Connection:
        return TrinoConnection(self, cancelled)


class TrinoConnection(ServerConnection):
    """This connection runs each query over HTTP, in a read-only transaction."""

    driver_error = (exceptions.Error, exceptions.HttpError, requests.RequestException)

    def __init__(self, source: TrinoSource, cancelled: threading.Event) -> None:
        self._trino = source
        self._query: Any = None
        super().__init__(source, cancelled)

    def _open(self) -> None:
        source, options = self._trino, self._trino.options
        self._http = requests.Session()
        self._http.trust_env = False  # Or a CA bundle named in the environment overrides `verify`.
        verify = options.get("verify", "true")
        self._http.verify = {"true": True, "false": False}.get(verify.lower(), verify)
        if cert := options.get("cert"):
            self._http.cert = (cert, options["key"]) if "key" in options else cert
        self._http.hooks["response"].append(self._join_transaction)
        self._client_session: Any = ClientSession(
            user=source.user,
            source="nl2sql",
            catalog=source.catalog or None,
            schema=source.default_namespace or None,
            transaction_id=NO_TRANSACTION,
        )
        if not source.is_found:
            schema.check_found(self._rows, source.catalog, source.default_namespace)
            source.is_found = True

    def close(self) -> None:
        self._finish_quietly()
        self._http.close()

    def _join_transaction(self, response: requests.Response, **_: Any) -> None:
        """Adopt the transaction that we started in SQL, as the client's own ones may write."""
        if started := response.headers.get(constants.HEADER_STARTED_TRANSACTION):
            self._client_session.transaction_id = started

    def _send(self, sql: str) -> Iterator[list[Any]]:
        source = self._trino
        request = TrinoRequest(
            source.host,
            source.port,
            self._client_session,
            self._http,
            source.scheme,
            source.login,
            max_attempts=1,
            request_timeout=(CONNECT_SECONDS, 30 if source.is_found else 2 * CONNECT_SECONDS),
        )
        query = self._query = TrinoQuery(request, sql, legacy_primitive_types=True)
        yield from query.execute()
        if query.cancelled:  # The client would pass the rows so far off as all of them.
            raise exceptions.OperationalError("The query was cancelled.")

    def _rows(self, sql: str) -> list[list[Any]]:
        return list(self._send(sql))

    def _read_tables(self) -> list[Table]:
        return schema.read_tables(self._rows, self._server.default_namespace)

    def write_access(self) -> WriteAccess | None:
        return WriteAccess(
            f"Trino does not tell whether {self._trino.user} can write.",
            'Add {"user": "nl2sql_reader", "allow": "read-only"} to the catalog rules of its '
            "access control.",
        )

    def _plan(self, sql: str) -> Estimate:
        sql = bare_statement(sql, "trino")
        [[plan]] = self._rows(f"EXPLAIN (TYPE LOGICAL, FORMAT JSON) {sql}")
        try:
            self._rows(f"EXPLAIN (TYPE VALIDATE) {as_subquery(sql)}")
        except exceptions.TrinoUserError as error:
            if error.error_name == "SYNTAX_ERROR":
                raise refusal(READ_ONLY, "This is more than a query. Use a plain SELECT.") from None
            raise
        return estimate_of(json.loads(plan))

    def _start(self, sql: str) -> tuple[list[str], Fetch]:
        self._rows("START TRANSACTION READ ONLY")
        if self._rows_wanted < math.inf:  # An export's limit is for each batch.
            self._client_session.properties = {"query_max_run_time": f"{self._seconds + 0.1:.1f}s"}
        rows = self._send(bare_statement(sql, "trino"))
        first = list(islice(rows, 1))
        columns, read = self._query.columns, row_reader(self._query.columns)
        remaining = map(read, chain(first, rows))
        return [column["name"] for column in columns], lambda n: list(islice(remaining, n))

    def _finish(self) -> None:
        self._interrupt()
        self._client_session.properties = {}
        if self._client_session.transaction_id != NO_TRANSACTION:
            try:
                self._rows("ROLLBACK")
            finally:
                self._client_session.transaction_id = NO_TRANSACTION

    def _interrupt(self) -> None:
        if (query := self._query) and not query.finished and not query.cancelled:
            with suppress(*self.driver_error):
                query.cancel()

    def _translate_error(self, stage: Stage, error: Exception) -> Exception:
        if not isinstance(error, exceptions.TrinoQueryError):
            return self._lost_error()
        message = re.sub(r"^line \d+:\d+: ", "", error.message)
        if error.error_name == "READ_ONLY_VIOLATION":
            return refusal(READ_ONLY, f"The server says: {message}. Use a SELECT that only reads.")
        return QueryError(stage, stage, message)
