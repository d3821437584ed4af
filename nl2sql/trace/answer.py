"""The answer to a question: the object that `--format json` prints."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from nl2sql.checks.verdict import Doubt
from nl2sql.sources.result import Kind, QueryResult

Status = Literal[
    "answered", "clarify", "off_topic", "unanswerable", "refused", "failed", "cancelled"
]


class Agreement(BaseModel):
    """`agree` of the `of` candidates that were tried gave the answer's rows."""

    model_config = ConfigDict(frozen=True)

    agree: int
    of: int

    def __str__(self) -> str:
        if self.of == 1:
            return "1 candidate, not cross-checked"
        if self.agree == 1:
            return f"only 1 of {self.of} candidates gave this"
        return f"{self.agree} of {self.of} candidates agree"


class Alternative(BaseModel):
    """A reading of the question that gave other rows, and lost the vote."""

    model_config = ConfigDict(frozen=True)

    sql: str
    candidates: list[int]
    summary: str
    doubts: list[Doubt] = []

    def __str__(self) -> str:
        who = " and ".join(map(str, self.candidates))
        return f"Candidate{'s' * (len(self.candidates) > 1)} {who} lost. {self.summary}"


class Clarification(BaseModel):
    model_config = ConfigDict(frozen=True)

    question: str
    choices: list[str] = []
    history: list[dict[str, str]] = []


class Answer(BaseModel):
    model_config = ConfigDict(frozen=True)

    status: Status
    question: str
    sql: str | None = None
    columns: list[str] = []
    rows: list[list[Any]] = []
    truncated: bool = False
    summary: str | None = None
    doubts: list[Doubt] = []
    agreement: Agreement | None = None
    alternatives: list[Alternative] = []
    clarification: Clarification | None = None
    error: str | None = None
    run_id: str | None = None

    def with_rows(self, result: QueryResult) -> "Answer":
        """Set without validation, which would copy every row."""
        rows = {"columns": result.columns, "rows": result.rows, "truncated": result.truncated}
        return self.model_copy(update=rows)

    def as_result(self, kinds: list[Kind]) -> QueryResult:
        return QueryResult(self.columns, kinds, self.rows, self.truncated)

    @property
    def reason(self) -> str:
        """Why there are no rows, for any status but `answered`."""
        if asked := self.clarification:
            choices = (f"{number}. {choice}" for number, choice in enumerate(asked.choices, 1))
            return "\n".join([asked.question, *choices])
        return self.error or self.summary or self.status
