"""Doubt two columns that have different names, and are computed in just the same way.

SQL:      SELECT sum(days) AS coal_days, sum(days) AS grain_days FROM voyages
Doubt:    coal_days and grain_days are both sum(days), so they cannot differ.
"""

from itertools import combinations

from sqlglot import exp

from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult


def same_columns(subject: Subject, result: QueryResult) -> Verdict | None:
    for select in subject.scopes.selects:
        named = [output for output in select.expressions if isinstance(output, exp.Alias)]
        for first, second in combinations(named, 2):
            if first.this == second.this and first.this.find(exp.Column, exp.Star):
                message = (
                    f"{first.alias} and {second.alias} are both {subject.shown(first.this)}, "
                    "so they cannot differ."
                )
                return subject.doubt("same-columns", message, second)
    return None
