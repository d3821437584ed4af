"""Why a query did not run."""

from typing import Literal

from nl2sql.errors import Nl2sqlError

Stage = Literal["guard", "bind", "run"]
Span = tuple[int, int]

# Rules that callers act on.
READ_ONLY = "read-only"
OPENED_ONLY = "opened-sources-only"
TIME_LIMIT = "time-limit"
LOCK_LIMIT = "lock-limit"
COPY_LIMIT = "copy-limit"
EXPENSIVE = "expensive"
HIDDEN = "hidden"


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


def too_expensive(work: float, limit: float) -> QueryError:
    return refusal(
        EXPENSIVE,
        f"The server expects as much work as reading {float(f'{work:.2g}'):,.0f} rows, "
        f"and the limit is {limit:,.0f}.\n"
        "Narrow it, pass --allow-expensive, or raise NL2SQL_COST_LIMIT.",
    )


def estimate_in(refused: str) -> str:
    """The cause that `too_expensive` gives, without the advice."""
    return refused.partition(": ")[2].splitlines()[0]


class QueryCancelled(Exception):
    """The caller stopped waiting for the query."""
