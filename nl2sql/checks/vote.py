"""Group candidates by their rows, and pick the group to answer with."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from nl2sql.checks.analysis.wording import Wording
from nl2sql.checks.same_rows import rows_match
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult

_ADDS_UP = re.compile(r"\b(?:sum|count|total)\s*\(", re.I)


@dataclass(frozen=True)
class _Ballot:
    candidate: int
    sql: str
    result: QueryResult
    doubts: int
    skips_a_total: bool  # The question asks for one, and the query adds nothing up.
    agrees_with: frozenset[int]  # among the candidates before it


class BallotBox:
    """The box takes the candidates that ran for one question, and ranks them.

    Two candidates agree if they have the same rows, or if one only adds columns to the other's.
    """

    def __init__(self, question: str) -> None:
        self._asks_for_total = bool(Wording(question).says("total|sum of|combined"))
        self._ballots: list[_Ballot] = []

    def cast(
        self, candidate: int, sql: str, result: QueryResult, verdicts: Sequence[Verdict]
    ) -> None:
        """Add a candidate. Its rows are compared with the others', which can take a while."""
        agreeing = frozenset(
            other.candidate
            for other in self._ballots
            # Rows cut at the cap say nothing about the rest, so those agree only by their SQL.
            if (result.truncated and other.sql.split() == sql.split())
            or rows_match(other.result, result, ordered=False, extra_columns=True)
        )
        doubts = sum(verdict.outcome == "doubt" for verdict in verdicts)
        skips_a_total = self._asks_for_total and not _ADDS_UP.search(sql)
        self._ballots.append(_Ballot(candidate, sql, result, doubts, skips_a_total, agreeing))

    @property
    def groups(self) -> list[list[int]]:
        """Return the candidates in groups that agree, with the best group and candidate first.

        A doubt-free group beats any doubted one, so empty results cannot win by agreeing. A tie
        goes to a query that adds up the total that was asked for, and then to the fewer columns,
        since a model that is unsure pads its answer.
        """
        groups: list[list[_Ballot]] = []
        for ballot in sorted(self._ballots, key=_best_first):
            # Two that add different figures to the same names do not agree with each other.
            fitting = (group for group in groups if all(_agree(ballot, each) for each in group))
            if group := next(fitting, None):
                group.append(ballot)
            else:
                groups.append([ballot])
        groups.sort(key=lambda group: (group[0].doubts > 0, -len(group)))
        return [[ballot.candidate for ballot in group] for group in groups]


def _agree(first: _Ballot, second: _Ballot) -> bool:
    return first.candidate in second.agrees_with or second.candidate in first.agrees_with


def _best_first(ballot: _Ballot) -> tuple[int, ...]:
    return ballot.doubts, ballot.skips_a_total, len(ballot.result.columns), ballot.candidate
