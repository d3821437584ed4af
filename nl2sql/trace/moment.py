"""Work out how a run stood after some of its events, for watching it live and for rewinding."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import assert_never

from nl2sql.checks.verdict import Verdict
from nl2sql.trace.events import (
    CheckFinished,
    CheckRequested,
    Event,
    ExpandFinished,
    ExpandRequested,
    Grounded,
    ModelReplied,
    ModelRequested,
    Remark,
    ResultChosen,
    RevisionUndone,
    RowSample,
    RunFinished,
    RunStarted,
    ToolRequested,
    ToolReturned,
    VerdictGiven,
)


@dataclass
class Moment:
    """A moment is the state of a run at one event: the query and rows on show, and its progress."""

    start: RunStarted
    grounded: Grounded | None = None
    candidate: int = 0
    sql: str | None = None  # the query being worked on, or the chosen one
    failure: Verdict | None = None  # why that query did not run
    rows: RowSample | None = None  # the rows of the last query that ran
    rows_sql: str | None = None
    rows_candidate: int = 0
    chosen: ResultChosen | None = None
    replaced: int | None = None  # a provisional candidate that another took over from
    waiting_on: ModelRequested | None = None
    context: tuple[int, int] | None = None  # the tokens that the last call used, and its limit
    tokens: int = 0  # how many the models have written so far
    finished: RunFinished | None = None
    _checks: tuple[CheckFinished, ...] = ()  # the last two, so that a revision can be undone

    @classmethod
    def after(cls, start: RunStarted, events: Iterable[Event]) -> "Moment":
        """Return the moment that a run had reached once these events had happened."""
        moment = cls(start)
        for event in events:
            moment._apply(event)
        return moment

    def _apply(self, event: Event) -> None:
        match event:
            case Grounded():
                self.grounded = event
            case ModelRequested():
                self.waiting_on = event
                # The chosen rows come back on show, in place of any candidate's that did not win.
                if shown := self.chosen:
                    self._set_rows(shown.rows, shown.sql, shown.candidate)
            case ModelReplied(reply=reply):
                if self.waiting_on:
                    room = self.start.prefix_of(self.waiting_on).context_tokens
                    self.context = (reply.prompt_tokens + reply.reply_tokens, room)
                    self.tokens += reply.reply_tokens
                self.waiting_on = None
            case CheckRequested():
                self.candidate, self.sql, self.failure = event.candidate, event.sql, None
            case CheckFinished():
                self._checks = (*self._checks[-1:], event)
                self.sql = event.sql
                self.failure = next((v for v in event.verdicts if v.is_failure), None)
                if event.rows:
                    self._set_rows(event.rows, event.sql, self.candidate)
            case RevisionUndone():
                if self._checks:
                    self._apply(self._checks[0])
            case VerdictGiven(verdict=verdict):
                if verdict.layer == "execution" and verdict.is_failure:
                    self.candidate, self.sql, self.failure = event.candidate, None, verdict
            case ResultChosen():
                self.chosen, self.replaced = event, event.replaces or self.replaced
                self.candidate, self.sql, self.failure = event.candidate, event.sql, None
                self._set_rows(event.rows, event.sql, event.candidate)
            case RunFinished():
                self.finished, self.waiting_on = event, None
            case ExpandRequested() | ExpandFinished():
                pass  # The query on show is always one that the real tables can run.
            case RunStarted() | ToolRequested() | ToolReturned() | Remark():
                pass  # These change neither the query nor the rows on show.
            case _:
                assert_never(event)

    def _set_rows(self, rows: RowSample, sql: str, candidate: int) -> None:
        self.rows, self.rows_sql, self.rows_candidate = rows, sql, candidate

    @property
    def is_final(self) -> bool:
        """Return whether the rows are the run's answer, which no later candidate will replace."""
        return self.chosen is not None and not self.chosen.provisional
