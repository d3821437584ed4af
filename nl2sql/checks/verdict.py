"""Define the records of what a check concluded."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from nl2sql.sources.query_error import Span

# The execution layer is the database and the rules. The meaning layer is the model's review.
Layer = Literal["execution", "meaning"]
Outcome = Literal["passed", "mended", "doubt", "failed", "refused", "skipped"]


class Verdict(BaseModel):
    """A verdict says what one check concluded about a query."""

    model_config = ConfigDict(frozen=True)

    layer: Layer
    outcome: Outcome
    rule: str
    message: str
    sql: str | None = None  # as it stood after this check
    span: Span | None = None  # the part of `sql` that the verdict is about

    @property
    def is_failure(self) -> bool:
        return self.outcome in ("failed", "refused")


class Doubt(BaseModel):
    """A doubt is a reason why a query that ran may still be wrong."""

    model_config = ConfigDict(frozen=True)

    rule: str
    message: str
