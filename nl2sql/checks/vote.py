"""Group candidates by their rows, and pick the group to answer with."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import Kind, QueryResult, as_text


@dataclass(frozen=True)
class Ballot:
    """A ballot holds what the vote needs to know about a candidate that ran."""

    candidate: int
    digest: str  # of its rows, so equal for candidates that agree
    doubts: int
    columns: int


def ballot(candidate: int, digest: str, verdicts: Sequence[Verdict], columns: int) -> Ballot:
    """Make a candidate's ballot, counting the doubts among its verdicts."""
    doubts = sum(verdict.outcome == "doubt" for verdict in verdicts)
    return Ballot(candidate, digest, doubts, columns)


def digest(result: QueryResult, sql: str) -> str:
    """Return a hash that is equal for results with the same rows, in any row or column order.

    Rows cut at the cap say nothing about the rest, so those agree only by their SQL.
    """
    if result.truncated:
        text = " ".join(sql.split())
    else:
        columns = zip(*comparable_rows(result), strict=True)
        text = repr(sorted(zip(*sorted(columns, key=sorted), strict=True)))
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def comparable_rows(result: QueryResult) -> list[tuple[str, ...]]:
    """Return the rows in a form where 2, 2.0 and 2.00 are one value, and the text '2' another."""
    return [tuple(map(_comparable, row, result.kinds)) for row in result.rows]


def _comparable(value: Any, kind: Kind) -> str:
    if value is None:
        return ""
    if isinstance(value, float) or kind == "decimal":
        rounded = f"{Decimal(value):.4f}".rstrip("0").rstrip(".")
        return "n0" if rounded == "-0" else f"n{rounded}"
    return f"n{value:d}" if isinstance(value, int) else f"t{as_text(value)}"


def tally(ballots: Sequence[Ballot]) -> list[list[Ballot]]:
    """Group the ballots that agree, the winning group first and each led by its least doubted.

    A doubt-free group beats any doubted one, so empty results cannot win by agreeing. A tie
    goes to the fewer columns, since a model that is unsure pads its answer.
    """
    groups: dict[str, list[Ballot]] = {}
    for cast in sorted(ballots, key=lambda b: (b.doubts, b.columns, b.candidate)):
        groups.setdefault(cast.digest, []).append(cast)
    return sorted(groups.values(), key=lambda group: (group[0].doubts > 0, -len(group)))
