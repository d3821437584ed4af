"""Hold what the engines on servers share: one retry, and a check of the plan before each query."""

import math
import threading
import time
from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Any, NamedTuple

import sqlglot
from sqlglot.tokenizer_core import TokenType

from nl2sql.errors import SourceError
from nl2sql.extras import require_extra
from nl2sql.sources.query_error import LOCK_LIMIT, QueryError, Stage, TooExpensive
from nl2sql.sources.rows.result import QueryResult
from nl2sql.sources.schema import Table
from nl2sql.sources.servers.address import Address
from nl2sql.sources.servers.connection_errors import ConnectionLost, cannot_connect
from nl2sql.sources.source import Connection, Fetch, Limits, Source, T, WriteAccess

LOCK_SECONDS = 3
_PROBE_COST = 500_000  # Nobody asked for a probe, so it may cost the server little.
_FRESH_SECONDS = 600


class Estimate(NamedTuple):
    """An estimate gives the work in a query's plan, as an equivalent number of rows read."""

    before_first_row: float
    in_all: float
    rows_returned: float

    def work(self, rows_wanted: float) -> float:
        """Return the work that it takes to get only the first `rows_wanted` rows."""
        share = min(1, rows_wanted / max(self.rows_returned, 1))
        return self.before_first_row + (self.in_all - self.before_first_row) * share


class ServerSource(Source):
    """A server source is a database on a server, which is reached by its address."""

    def __init__(self, address: Address, limits: Limits) -> None:
        self.address = address
        self.database, self.place = self._locate()
        name = f"{self.database} on {self.place}" if self.database else self.place
        super().__init__(name, [], limits)
        self.servers = [self]
        self._opened_at = time.monotonic()

    @abstractmethod
    def _locate(self) -> tuple[str, str]:
        """Read the address as the driver will. Return the database, and the host with its port."""

    def fingerprint(self) -> Hashable:
        """Return a value that expires after a while, as a server does not say when it changes."""
        return self._opened_at if time.monotonic() < self._opened_at + _FRESH_SECONDS else object()

    def write_access(self) -> WriteAccess | None:
        with self.connect() as connection:
            assert isinstance(connection, ServerConnection)
            return connection.read_metadata(connection.write_access)


class ServerConnection(Connection):
    """A connection to a server refuses an expensive query, and reconnects once if it is lost.

    Each statement has a read-only transaction of its own, which ends with its last row.
    """

    def __init__(self, source: ServerSource, cancelled: threading.Event) -> None:
        super().__init__(source.dialect, source.limits, cancelled)
        self._server = source
        self._may_retry = True
        self._listed: list[Table] | None = None
        self._estimate = Estimate(0, 0, 0)  # of the query last bound
        # The next three belong to the query that is being run.
        self._rows_wanted: float = math.inf
        self._seconds = source.limits.seconds
        self._most_work = source.limits.cost
        self._connect()

    def read_metadata(self, read: Callable[[], T]) -> T:
        """Call `read`, which queries the server's own catalog, with a time limit and one retry."""

        def watched() -> T:
            with self._watched("run", self._seconds):
                return read()

        self._seconds = max(self._limits.seconds, Limits.seconds)
        try:
            return self._retried(watched)
        except QueryError as error:
            name = self._server.name
            raise SourceError(f"The catalog of {name} cannot be read. {error}") from None

    def bind(self, sql: str) -> str:
        if "\0" in sql:  # A driver would cut it there.
            raise QueryError("guard", "syntax", "The SQL holds a NUL character. Remove it.")
        bind = super().bind
        return self._retried(lambda: bind(sql))

    def run(
        self, sql: str, max_rows: int | None = None, seconds: float | None = None
    ) -> QueryResult:
        run = super().run
        with self._running(sql, (max_rows or self._limits.max_rows) + 1, seconds):
            return self._retried(lambda: run(sql, max_rows, seconds))

    def batches(self, sql: str, size: int) -> Iterator[tuple[list[str], Sequence[Sequence[Any]]]]:
        with self._running(sql, math.inf, None):
            yield from super().batches(sql, size)

    @contextmanager
    def _running(self, sql: str, rows: float, seconds: float | None) -> Iterator[None]:
        """Set the limits of one query for the block, and end its transaction afterwards."""
        limits = self._limits
        self._rows_wanted, self._seconds = rows, seconds or limits.seconds
        self._most_work = min(limits.cost, _PROBE_COST) if seconds else limits.cost
        if sql == self.allowed:
            self._most_work = math.inf
        try:
            yield
        finally:
            self._seconds = limits.seconds
            self._finish_quietly()

    def _tables(self) -> list[Table]:
        if self._listed is None:
            self._listed = self.read_metadata(self._read_tables)
        return self._listed

    def _bind(self, sql: str) -> None:
        self._estimate = self._plan(sql)

    def _execute(self, sql: str) -> tuple[list[str], Fetch]:
        work = self._estimate.work(self._rows_wanted)
        if work > self._most_work:
            raise TooExpensive(work, self._most_work)
        return self._start(sql)

    def _connect(self) -> None:
        server = self._server
        try:
            self._open()
        except Exception as error:
            if not isinstance(error, self.driver_error) and not isinstance(error, OSError):
                raise
            raise cannot_connect(server.address, server.place, error) from None

    def _retried(self, work: Callable[[], T]) -> T:
        """Do `work`, and do it again on a new connection the first time that one is lost."""
        try:
            return work()
        except ConnectionLost:
            if not self._may_retry:
                raise
        self._may_retry = False
        self.close()
        self._connect()
        return work()

    def _finish_quietly(self) -> None:
        try:
            self._finish()
        except self.driver_error:
            return  # The next statement will find the connection lost.

    def _lost_error(self) -> ConnectionLost:
        server = self._server
        return ConnectionLost(
            f"The connection to {server.address.dialect.title} at {server.place} was lost. "
            "Check the server and your network, and try again."
        )

    def _lock_error(self, stage: Stage) -> QueryError:
        message = (
            f"Another session has locked a table, and the query gave way after {LOCK_SECONDS} s. "
            "Try again later."
        )
        return QueryError(stage, LOCK_LIMIT, message)

    @abstractmethod
    def write_access(self) -> WriteAccess | None:
        """Return a warning if the login may write."""

    @abstractmethod
    def _open(self) -> None:
        """Connect through the driver."""

    @abstractmethod
    def _read_tables(self) -> list[Table]: ...

    @abstractmethod
    def _plan(self, sql: str) -> Estimate:
        """Have the server check and plan the query, without running it."""

    @abstractmethod
    def _start(self, sql: str) -> tuple[list[str], Fetch]:
        """Start the query, and return its column names and a way to fetch its rows."""

    @abstractmethod
    def _finish(self) -> None:
        """Stop what `_start` began, and end its transaction."""


def server_at(address: Address, limits: Limits) -> ServerSource:
    """Load the driver for an address, and return its source without connecting yet."""
    require_extra(address.server.extra, f"{address.scheme}://", address.server.driver_modules)
    source_class: type[ServerSource] = address.dialect.load_source_class()
    return source_class(address, limits)


def bare_statement(sql: str, dialect: str) -> str:
    """Return the SQL without its last semicolons or its comments, some of which MySQL would run."""
    tokens = [t for t in sqlglot.tokenize(sql, read=dialect) if t.token_type != TokenType.HINT]
    while tokens[-1].token_type == TokenType.SEMICOLON:
        tokens.pop()
    pieces = [sql[tokens[0].start : tokens[0].end + 1]]
    for before, token in pairwise(tokens):
        gap = sql[before.end + 1 : token.start]
        pieces += ["\n" if gap.strip() else gap, sql[token.start : token.end + 1]]
    return "".join(pieces)


def as_subquery(sql: str) -> str:
    """Wrap the SQL as a subquery, for the server to parse as proof that it only reads.

    What parses both alone and in there can be neither a change nor a SELECT INTO a file.
    """
    return f"SELECT 1 FROM (SELECT 1) AS one WHERE 1 = 0 AND EXISTS (\n{sql}\n)"
