"""Define the errors that say why a query did not run."""

from typing import Literal

from nl2sql.errors import Nl2sqlError

Stage = Literal["guard", "bind", "run"]
Span = tuple[int, int]

# These rules have constants because callers act on them.
READ_ONLY = "read-only"
OPENED_ONLY = "opened-sources-only"
TIME_LIMIT = "time-limit"
LOCK_LIMIT = "lock-limit"
COPY_LIMIT = "copy-limit"
MEMORY_LIMIT = "memory-limit"
EXPENSIVE = "expensive"
HIDDEN = "hidden"
# A query that meets one of these may be right, so it is not mended.
LIMIT_RULES = frozenset({TIME_LIMIT, LOCK_LIMIT, COPY_LIMIT, MEMORY_LIMIT})


class QueryError(Nl2sqlError):
    """A query failed or was refused, at the `stage` and by the `rule` that the error names.

    `span` is the part of the SQL at fault, where that is known.
    """

    def __init__(self, stage: Stage, rule: str, message: str, span: Span | None = None) -> None:
        super().__init__(message)
        self.stage = stage
        self.rule = rule
        self.span = span

    @property
    def is_refusal(self) -> bool:
        """Tell whether the guard understood the query and would not let it run."""
        return self.stage == "guard" and self.rule != "syntax"


def refusal(rule: str, reason: str, span: Span | None = None) -> QueryError:
    """Return the error for a query that the guard understood and will not run."""
    return QueryError("guard", rule, f"Refused ({rule}): {reason}", span)


def change_refusal(what: str, span: Span | None = None) -> QueryError:
    """Return the refusal of a statement, clause or function that could write."""
    reason = f"{what} could change the database, and nl2sql only reads. Use a single SELECT."
    return refusal(READ_ONLY, reason, span)


class TooExpensive(QueryError):
    """A server expects more work than the limit allows. The user may still let the query run."""

    def __init__(self, work: float, limit: float) -> None:
        self.estimate = (
            f"The server expects as much work as reading {float(f'{work:.2g}'):,.0f} rows, "
            f"and the limit is {limit:,.0f}."
        )
        advice = "Narrow it, pass --allow-expensive, or raise NL2SQL_COST_LIMIT."
        super().__init__("guard", EXPENSIVE, str(refusal(EXPENSIVE, f"{self.estimate}\n{advice}")))


class QueryCancelled(Exception):
    """The caller stopped waiting for the query."""
