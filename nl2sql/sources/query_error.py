"""Why a query did not run."""

from typing import Literal

from nl2sql.errors import Nl2sqlError

Stage = Literal["guard", "bind", "run"]
Span = tuple[int, int]

# Rules that callers act on.
READ_ONLY = "read-only"
OPENED_ONLY = "opened-sources-only"
TIME_LIMIT = "time-limit"


class QueryError(Nl2sqlError):
    """`span` is the part of the SQL at fault, where that is known."""

    def __init__(self, stage: Stage, rule: str, message: str, span: Span | None = None) -> None:
        super().__init__(message)
        self.stage = stage
        self.rule = rule
        self.span = span

    @property
    def is_refusal(self) -> bool:
        """The guard understood the query and will not have it."""
        return self.stage == "guard" and self.rule != "syntax"


def refusal(rule: str, reason: str, span: Span | None = None) -> QueryError:
    return QueryError("guard", rule, f"Refused ({rule}): {reason}", span)


class QueryCancelled(Exception):
    """The caller stopped waiting for the query."""
