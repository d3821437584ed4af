"""What a live run tells its subscribers besides its events. None of it is stored."""

from dataclasses import dataclass

from nl2sql.models.chat import Delta
from nl2sql.sources.rows.result import QueryResult
from nl2sql.trace.events import Event


@dataclass(frozen=True)
class RowsFetched:
    """All of a chosen result's rows, of which its event keeps the first few."""

    sql: str
    result: QueryResult


@dataclass(frozen=True)
class PauseChanged:
    paused: bool


@dataclass(frozen=True)
class Notice:
    message: str


Update = Event | Delta | RowsFetched | PauseChanged | Notice
