"""Define the answer to a question, which is also the object that `--format json` prints."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from nl2sql.checks.verdict import Doubt, Verdict
from nl2sql.sources.rows.result import Kind, QueryResult

Status = Literal[
    "answered", "clarify", "off_topic", "unanswerable", "refused", "failed", "cancelled"
]
Level = Literal["high", "medium", "low"]


class Agreement(BaseModel):
    """Of the candidates that were tried (`of`), this many (`agree`) gave the answer's rows."""

    model_config = ConfigDict(frozen=True)

    agree: int
    of: int

    def __str__(self) -> str:
        if self.of == 1:
            return "1 candidate, not cross-checked"
        if self.agree == 1:
            return f"only 1 of {self.of} candidates gave this"
        return f"{self.agree} of {self.of} candidates agree"


class Confidence(BaseModel):
    """This says how sure nl2sql is of an answer, at one of three levels, and why."""

    model_config = ConfigDict(frozen=True)

    level: Level
    reasons: list[str]

    @property
    def heading(self) -> str:
        return f"{self.level.capitalize()} confidence"

    def __str__(self) -> str:
        return f"{self.heading}. {' '.join(self.reasons)}"


class Alternative(BaseModel):
    """An alternative is a query that gave other rows than the answer, and lost the vote."""

    model_config = ConfigDict(frozen=True)

    sql: str
    candidates: list[int]
    summary: str
    doubts: list[Doubt] = []

    def __str__(self) -> str:
        who = " and ".join(map(str, self.candidates))
        noun = "Candidates" if len(self.candidates) > 1 else "Candidate"
        return f"{noun} {who} lost. {self.summary}"


class Clarified(BaseModel):
    """This pairs a question that was asked back with the answer that the user gave."""

    model_config = ConfigDict(frozen=True)

    question: str
    answer: str
    phrase: str | None = None
    is_partial: bool = False  # the answer leaves more to ask about the phrase


class Clarification(BaseModel):
    """A clarification asks the user which reading of their question they mean."""

    model_config = ConfigDict(frozen=True)

    question: str
    choices: list[str] = []
    history: list[Clarified] = []
    phrase: str | None = None  # the words that are unclear, where they are known
    is_partial: bool = False  # each of the choices leaves more to ask about the phrase

    def __str__(self) -> str:
        choices = (f"{number}. {choice}" for number, choice in enumerate(self.choices, 1))
        return "\n".join([self.question, *choices])

    def rewritten(self, question: str, answer: str) -> str:
        """Return the question with the user's answer in brackets, beside the unclear phrase."""
        if self.phrase and self.phrase in question:
            return question.replace(self.phrase, f"{self.phrase} ({answer})", 1)
        return f"{question} ({answer})"


class Turn(BaseModel):
    """A turn is an earlier question of a conversation, with the SQL that answered it."""

    model_config = ConfigDict(frozen=True)

    question: str
    sql: str
    flat_sql: str | None = None  # the query on the flat view, if `sql` was compiled from one
    proposed: dict[str, str] = {}  # the measures that were proposed for it, by their words


# This docstring is sent to the model as part of a JSON schema, so changing it changes the prompt.
class Decomposition(BaseModel):
    """The parts of a query, as a model plans them before it writes the SQL."""

    model_config = ConfigDict(frozen=True)

    tables: list[str]
    columns: list[str]
    joins: list[str]
    filters: list[str]
    aggregates: list[str]
    order: list[str]

    def __str__(self) -> str:
        return "\n".join(f"{part}: {'; '.join(items)}" for part, items in self if items)


class Answer(BaseModel):
    """An answer says how a run ended, and holds its SQL, rows, summary and doubts."""

    model_config = ConfigDict(frozen=True)

    status: Status
    question: str
    sql: str | None = None
    flat_sql: str | None = None  # the query on the flat view, if `sql` was compiled from one
    columns: list[str] = []
    rows: list[list[Any]] = []
    truncated: bool = False
    summary: str | None = None
    confidence: Confidence | None = None  # None without rows, and for the user's own SQL
    doubts: list[Doubt] = []
    data_notes: list[str] = []  # what to know about the data, though the query may be right
    agreement: Agreement | None = None
    alternatives: list[Alternative] = []
    clarification: Clarification | None = None
    explanation: list[str] = []  # the steps by which the query computed the rows
    assumptions: list[str] = []
    follows: Turn | None = None  # the earlier answer that a follow-up builds on
    saved: bool = False  # the SQL is one that the user confirmed for this question
    decomposition: Decomposition | None = None
    error: str | None = None
    run_id: str | None = None

    @classmethod
    def failed(cls, question: str, error: str) -> "Answer":
        """Return the answer of a run that an error ended."""
        return cls(status="failed", question=question, error=error, summary=error)

    @classmethod
    def stopped_by(cls, verdict: Verdict, question: str, sql: str, advice: str = "") -> "Answer":
        """Return the answer where `sql` was refused or failed, as its last verdict says."""
        status: Status = "refused" if verdict.outcome == "refused" else "failed"
        return cls(status=status, question=question, sql=sql, error=verdict.message + advice)

    def with_rows(self, result: QueryResult) -> "Answer":
        """Return a copy with the result's rows, skipping validation, which would copy them."""
        rows = {"columns": result.columns, "rows": result.rows, "truncated": result.truncated}
        return self.model_copy(update=rows)

    def as_json(self) -> dict[str, Any]:
        """Return the object that the command line and HTTP give. Rows are JSON values already."""
        return self.model_dump(exclude={"rows"}, mode="json") | {"rows": self.rows}

    def as_result(self, kinds: list[Kind]) -> QueryResult:
        return QueryResult(self.columns, kinds, self.rows, self.truncated)

    @property
    def reason(self) -> str:
        """Return why there are no rows, or the summary if the question was answered."""
        if self.status == "clarify":
            return str(self.clarification)
        return self.error or self.summary or self.status
