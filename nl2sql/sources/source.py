"""Define the source and the connection that every engine implements.

All SQL passes the guard here, so no caller can skip it.
"""

import asyncio
import os
import sys
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, TypeVar

from nl2sql.settings import Settings
from nl2sql.sources.dialects import Dialect
from nl2sql.sources.files.ambiguity import Ambiguity
from nl2sql.sources.guard.hidden_names import HiddenNames
from nl2sql.sources.guard.read_only import guard
from nl2sql.sources.query_error import MEMORY_LIMIT, TIME_LIMIT, QueryCancelled, QueryError, Stage
from nl2sql.sources.rows.result import QueryResult
from nl2sql.sources.schema import Column, ColumnStatistics, Table

T = TypeVar("T")
Fetch = Callable[[int], Sequence[Sequence[Any]]]

_CONTAINERS = frozenset({list, tuple, dict})


@dataclass(frozen=True)
class Limits:
    """The limits bound the rows, time, memory and server work that one query may take."""

    max_rows: int = 100_000
    seconds: float = 30
    memory_mb: int = 2048
    cost: float = 50_000_000  # the most work for a server, counted in rows read
    allow_expensive: bool = False  # The user's query may exceed `cost` without their being asked.
    copied_rows: int = 100_000  # the most rows copied from a server's table for a join

    @classmethod
    def of(cls, settings: Settings) -> "Limits":
        return cls(
            settings.max_rows,
            settings.query_timeout,
            settings.memory_limit_mb,
            settings.cost_limit,
            settings.allow_expensive,
            settings.copy_limit,
        )

    def out_of_memory(self, stage: Stage) -> QueryError:
        """Return the error for a query that has reached the memory limit."""
        return QueryError(
            stage,
            MEMORY_LIMIT,
            f"The query was stopped at its memory limit of {self.memory_mb:,} MB. "
            "Narrow it, or raise NL2SQL_MEMORY_LIMIT_MB.",
        )


class WriteAccess(NamedTuple):
    """The user's login may change the database. This holds the warning and the remedy."""

    warning: str
    remedy: str  # how to make a login that can only read, usually as SQL


class Connection(ABC):
    """A connection runs guarded, read-only queries. It is short-lived, and one thread uses it.

    An engine implements the abstract methods, and inherits the guard, the limits and cancelling.
    """

    driver_error: ClassVar[type[Exception] | tuple[type[Exception], ...]]
    hidden_names: HiddenNames | None = None
    allowed: str | None = None  # the one query that may run whatever it costs
    _most_fetched = 500  # rows at a time, between which their memory is measured

    def __init__(self, dialect: str, limits: Limits, cancelled: threading.Event) -> None:
        self._dialect = dialect
        self._limits = limits
        self._cancelled = cancelled

    def tables(self) -> list[Table]:
        """Return the tables, without the tables and columns that the user has hidden."""
        return self.hidden_names.visible if self.hidden_names else self._tables()

    def statistics(
        self, columns: Sequence[tuple[Table, Column]]
    ) -> dict[tuple[str, str], ColumnStatistics]:
        """Return the server's statistics, if it keeps any, by table name and column name."""
        return {}

    def bind(self, sql: str) -> str:
        """Guard a query and have the engine resolve its names, without running it.

        Return the SQL that would run, which differs from `sql` where columns are hidden.
        """
        tree = guard(sql, self._dialect)
        sql = self.hidden_names.restricted_sql(sql, tree) if self.hidden_names else sql
        with self._watched("bind", self._limits.seconds):
            self._bind(sql)
        return sql

    def run(
        self, sql: str, max_rows: int | None = None, seconds: float | None = None
    ) -> QueryResult:
        """Guard, bind and run a query, and return its rows up to the row limit.

        A query that is given its own `seconds` is a probe, for which a server may do little work.
        """
        cap = max_rows or self._limits.max_rows
        sql = self.bind(sql)
        with self._watched("run", seconds or self._limits.seconds):
            columns, fetch = self._execute(sql)
            rows = self._fetch_within_memory(fetch, cap + 1)
        return QueryResult.of(columns, rows[:cap], truncated=len(rows) > cap)

    def _fetch_within_memory(self, fetch: Fetch, count: int) -> list[Sequence[Any]]:
        """Fetch up to `count` rows and measure them, since the engine's own limit does not."""
        rows: list[Sequence[Any]] = []
        room, step = self._limits.memory_mb << 20, 1
        while len(rows) < count and (batch := fetch(min(step, count - len(rows)))):
            rows += batch
            size = _bytes_in(batch)
            if (room := room - size) < 0:
                raise MemoryError
            # The size of a row is known only once it has come, so the steps start small.
            step = min(4 * step, self._most_fetched, 1 + room * len(batch) // (2 * size + 1))
        return rows

    def batches(self, sql: str, size: int) -> Iterator[tuple[list[str], Sequence[Sequence[Any]]]]:
        """Yield a query's whole result in batches, as column names and the driver's own values.

        There is no row limit, and the time limit applies to each batch. A batch has `size` rows, or
        fewer if the first row is large.
        """
        sql = self.bind(sql)
        with self._watched("run", self._limits.seconds):
            columns, fetch = self._execute(sql)
            rows = fetch(1)
            size = min(size, 1 + (self._limits.memory_mb << 20) // (8 * _bytes_in(rows) + 1))
            rows = [*rows, *(fetch(size - 1) if rows and size > 1 else ())]
        yield columns, rows
        while len(rows) == size:
            with self._watched("run", self._limits.seconds):
                rows = fetch(size)
            yield columns, rows

    @contextmanager
    def _watched(self, stage: Stage, seconds: float) -> Iterator[None]:
        """Interrupt the engine on cancel or at the time limit, and translate the driver's errors.

        A thread keeps the time, since the engines' own timers miss some waits.
        """
        if self._cancelled.is_set():
            raise QueryCancelled
        deadline = time.monotonic() + seconds
        done = threading.Event()

        def watch() -> None:
            while not done.wait(0.05):
                if self._cancelled.is_set() or time.monotonic() > deadline:
                    self._interrupt()

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        except MemoryError:
            raise self._limits.out_of_memory(stage) from None
        except self.driver_error as error:
            if self._cancelled.is_set():
                raise QueryCancelled from None
            if time.monotonic() > deadline:
                raise QueryError(
                    stage,
                    TIME_LIMIT,
                    f"The query was stopped at its time limit of {seconds:g} s. "
                    "Narrow it, or raise NL2SQL_QUERY_TIMEOUT.",
                ) from None
            translated = self._translate_error(stage, error)
            if self.hidden_names and getattr(translated, "rule", None) == "bind":
                # After its first line the engine suggests names, which may be hidden ones.
                translated = QueryError(stage, "bind", str(translated).partition("\n")[0])
            raise translated from None
        finally:
            done.set()
            watcher.join()

    @abstractmethod
    def _tables(self) -> list[Table]:
        """Return every table, hidden or not."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _bind(self, sql: str) -> None:
        """Have the engine resolve the query's names, without running it."""

    @abstractmethod
    def _execute(self, sql: str) -> tuple[list[str], Fetch]:
        """Start the query last bound, and return its column names and a way to fetch its rows."""

    @abstractmethod
    def _interrupt(self) -> None:
        """Stop the running query. This is called from another thread, perhaps repeatedly."""

    @abstractmethod
    def _translate_error(self, stage: Stage, error: Exception) -> Exception:
        """Turn a driver's error into a QueryError, or a SourceError if no query is to blame."""


def _bytes_in(rows: Sequence[Sequence[Any]]) -> int:
    """Return the memory that the rows' values take, with all that their lists and structs hold."""
    size, values = 0, list(chain.from_iterable(rows))
    while values:
        size += sum(map(sys.getsizeof, values))
        if _CONTAINERS.isdisjoint(map(type, values)):
            break
        held = (v.values() if type(v) is dict else v for v in values if type(v) in _CONTAINERS)
        values = list(chain.from_iterable(held))
    return size


class Source(ABC):
    """A source is what the user opened: a database, files, a server, or several as one schema.

    It connects only for each piece of work, so an idle app locks nobody out.
    """

    dialect: ClassVar[str]
    default_namespace = "main"
    hidden_names: HiddenNames | None = None
    servers: Sequence["Source"] = ()  # the servers that it reads, which may be itself

    def __init__(self, name: str, paths: Sequence[Path], limits: Limits) -> None:
        self.name = name
        self.paths = list(paths)  # every file of the user's that it reads
        self.limits = limits
        # These open it again from any folder, and hold no password. The demo has none.
        self.names: list[str] = []
        self.notices: list[str] = []  # what the user should know about how it was read
        self.ambiguities: list[Ambiguity] = []  # Their tables are left out until they are settled.
        self._watched_files: Callable[[], list[Path]] = lambda: self.paths
        self._state_at_opening: Hashable = None

    @contextmanager
    def connect(self, cancelled: threading.Event | None = None) -> Iterator[Connection]:
        """Open a connection for the block. Setting `cancelled` stops its query."""
        with closing(self._connect(cancelled or threading.Event())) as connection:
            connection.hidden_names = self.hidden_names
            yield connection

    async def use(self, work: Callable[[Connection], T], allowed: str | None = None) -> T:
        """Do `work` on a new connection, in a thread. Cancelling the awaiting task stops it.

        `allowed` is a query that may run however much work a server expects it to be.
        """
        cancelled = threading.Event()

        def connected() -> T:
            with self.connect(cancelled) as connection:
                connection.allowed = allowed
                return work(connection)

        try:
            return await asyncio.to_thread(connected)
        finally:
            cancelled.set()

    def fingerprint(self) -> Hashable:
        """Return a value that changes when the data does, so that a stale catalog is noticed."""
        try:
            now = state_of(self._watched_files())
        except OSError:
            return object()
        # A new object equals nothing, so even a change made during opening is noticed.
        return now if self._state_at_opening in (None, now) else object()

    def stacked_tables(self) -> list[tuple[Table, list[Table]]]:
        """Return each table that holds the rows of several files, with those files' own tables.

        Any of them may be missing from a connection's `tables`, and can be queried all the same.
        """
        return []

    def write_access(self) -> WriteAccess | None:
        """Return a warning if this is a server whose login may write."""
        return None

    def watch(self, files: Callable[[], list[Path]], state_at_opening: Hashable) -> None:
        """Name the files that the fingerprint covers, and their state before they were read."""
        self._watched_files, self._state_at_opening = files, state_at_opening

    @abstractmethod
    def _connect(self, cancelled: threading.Event) -> Connection: ...


class FileSource(Source):
    """A file source is a database file that its engine opens in our own process."""

    @classmethod
    @abstractmethod
    def of_file(cls, path: Path, limits: Limits, scratch: Path) -> "FileSource":
        """Return the source for one database file. The engine may spill into `scratch`."""

    def read_notices(self) -> list[str]:
        """Return what the user should know about the file. Each follows its name and a colon."""
        return []

    def needs_copy(self) -> bool:
        """Tell whether queries would be right only on the copy that `write_copy` makes."""
        return False

    def write_copy(self, target: Path, cancelled: threading.Event) -> None:
        raise NotImplementedError


def file_source(dialect: Dialect, path: Path, limits: Limits, scratch: Path) -> FileSource:
    """Load the engine of a database file, and return its source without connecting yet."""
    source_class: type[FileSource] = dialect.load_source_class()
    return source_class.of_file(path, limits, scratch)


def file_state(path: Path) -> tuple[int, ...] | None:
    """Return a value that differs after any write to a file, or None if the file is missing.

    It shows even a write that keeps the size and puts the time back, or is still in a write-ahead
    log.
    """
    try:
        own = path.stat()
    except FileNotFoundError:
        return None
    state = [own.st_size, own.st_mtime_ns, own.st_ctime_ns, own.st_ino]
    real = path.resolve() if path.is_symlink() else path
    for ending in ("-wal", ".wal"):
        with suppress(OSError):
            if (log := os.stat(f"{real}{ending}")).st_size:  # noqa: PTH116 (a Path is slow to make)
                state += [log.st_size, log.st_mtime_ns]
    return tuple(state)


def state_of(paths: Sequence[Path]) -> tuple[Hashable, ...]:
    """Return a value that differs after a write to any of the files."""
    return tuple((path, file_state(path)) for path in paths)
