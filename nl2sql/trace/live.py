"""Define what a live run tells its subscribers besides its events. None of it is stored."""

from dataclasses import dataclass

from nl2sql.models.chat import Delta
from nl2sql.sources.rows.result import QueryResult
from nl2sql.trace.events import Event


@dataclass(frozen=True)
class RowsFetched:
    """All the rows of a chosen result were fetched. Its event keeps only the first few."""

    sql: str
    result: QueryResult


@dataclass(frozen=True)
class PauseChanged:
    """The run paused before an action, or went on again."""

    paused: bool


@dataclass(frozen=True)
class Notice:
    """A notice tells the user something about the work in progress."""

    message: str


Update = Event | Delta | RowsFetched | PauseChanged | Notice
