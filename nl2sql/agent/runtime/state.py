"""Hold what the stages of a run have worked out so far."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from nl2sql.agent.efforts import Budget, budget_for, is_slow
from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.knowledge.entries import Term
from nl2sql.checks.doubts import FOR_THE_USER
from nl2sql.checks.verdict import Doubt, Verdict
from nl2sql.semantics.definitions import Definition, bind_definitions
from nl2sql.semantics.view import FlatView
from nl2sql.sources.query_error import EXPENSIVE
from nl2sql.trace.answer import Answer, Decomposition, Turn
from nl2sql.trace.events import UNKNOWN_WORDS, Grounded, RowSample, RunOptions, RunStarted


@dataclass
class RunState:
    """The stages of one run share this state. It is plain data, and does no input or output."""

    start: RunStarted
    catalog: Catalog
    definitions: Sequence[Definition] = ()
    grounded: Grounded = field(default_factory=lambda: Grounded(hints=[]))
    assumptions: list[str] = field(default_factory=list)  # made since the grounding
    plan: Decomposition | None = None
    rate: float = 0  # the most tokens a second that the main model has written, if any were timed

    @property
    def question(self) -> str:
        """Return the question as the model reads it, which grounding may have rewritten."""
        return self.grounded.question or self.start.question

    @property
    def options(self) -> RunOptions:
        return self.start.options

    @property
    def budget(self) -> Budget:
        """Return what the run may spend, by its effort and the model's speed so far."""
        return budget_for(self.options, self.rate)

    @property
    def why_sparing(self) -> str:
        """Return the start of a sentence that says why a step is left out."""
        effort = f"{self.options.effort} effort"
        if is_slow(self.options, self.rate):
            return f"At {self.rate:.0f} tokens a second, the {effort}"
        return f"The {effort}"

    @cached_property
    def flat_view(self) -> FlatView:
        """Return the flat view of the tables that grounding kept, with what it proposed."""
        kept = [table for each in self.grounded.kept if (table := self.catalog.table(each.table))]
        return FlatView(self.catalog, self.definitions_in_force, kept or None)

    @property
    def definitions_in_force(self) -> list[Definition]:
        """Return the user's definitions, and those that grounding proposed for this question."""
        proposed = [Term(term=word, meaning=sql) for word, sql in self.grounded.proposed.items()]
        return [*self.definitions, *bind_definitions(proposed, self.catalog).bound]

    @property
    def doubts_of_question(self) -> list[Doubt]:
        """Return the doubts about the question itself that are shown beside its answer."""
        return [doubt for doubt in self.grounded.doubts if doubt.rule != UNKNOWN_WORDS]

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
    assumptions: Sequence[str] = ()  # those that the model stated beside it
    flat_sql: str | None = None  # what the model wrote, if that was on the flat view
    data_notes: Sequence[str] = ()
    misfit: str | None = None  # "" if it fits its question, and None if that was not checked
    logprob: float | None = None  # of the reply that held it, where the server gave it

    @property
    def is_expensive(self) -> bool:
        return any(verdict.rule == EXPENSIVE for verdict in self.verdicts)

    @property
    def asks_meaning(self) -> bool:
        """Return whether, in place of a query, it asks what a word of the question means."""
        asked = self.decline.clarification if self.decline else None
        return bool(asked and asked.phrase)

    @property
    def doubts(self) -> list[Doubt]:
        return [
            Doubt(rule=v.rule, message=v.message) for v in self.verdicts if v.outcome == "doubt"
        ]

    @property
    def faults(self) -> list[Doubt]:
        """Return the doubts that another query could resolve."""
        return [doubt for doubt in self.doubts if doubt.rule not in FOR_THE_USER]
