"""Hold what the stages of a run have worked out so far."""

from dataclasses import dataclass, field

from nl2sql.catalog.catalog import Catalog
from nl2sql.checks.verdict import Doubt, Verdict
from nl2sql.sources.query_error import EXPENSIVE
from nl2sql.trace.answer import Answer, Decomposition, Turn
from nl2sql.trace.events import Grounded, RowSample, RunOptions, RunStarted


@dataclass
class RunState:
    """The stages of one run share this state. It is plain data, and does no input or output."""

    start: RunStarted
    catalog: Catalog
    grounded: Grounded = field(default_factory=lambda: Grounded(hints=[]))
    assumptions: list[str] = field(default_factory=list)  # made since the grounding
    plan: Decomposition | None = None

    @property
    def question(self) -> str:
        """Return the question as the model reads it, which grounding may have rewritten."""
        return self.grounded.question or self.start.question

    @property
    def options(self) -> RunOptions:
        return self.start.options

    @property
    def earlier(self) -> list[Turn]:
        """Return the answers that the question builds on."""
        return self.start.thread.built_on(self.grounded)


@dataclass(frozen=True)
class Candidate:
    """A candidate is one try at the answer, as it stands after the execution checks."""

    number: int
    sql: str
    verdicts: list[Verdict]
    rows: RowSample | None  # None when it did not run
    edited: bool = False
    attempt: int = 0
    decline: Answer | None = None  # the reason that the model gave in place of a query

    @property
    def is_expensive(self) -> bool:
        return any(verdict.rule == EXPENSIVE for verdict in self.verdicts)

    @property
    def doubts(self) -> list[Doubt]:
        return [
            Doubt(rule=v.rule, message=v.message) for v in self.verdicts if v.outcome == "doubt"
        ]
