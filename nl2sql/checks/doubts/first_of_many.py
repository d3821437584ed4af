"""Doubt a comparison with a subquery of several values, of which SQLite uses only the first.

Engine:   sqlite
SQL:      SELECT cargo FROM voyages WHERE days > (SELECT days FROM voyages)
Doubt:    days is compared with only the first of the values that its subquery returns.
"""

from sqlglot import exp

from nl2sql.checks.analysis.conditions import subquery_tests
from nl2sql.checks.probes import standalone
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult


def first_of_many(subject: Subject, result: QueryResult) -> Verdict | None:
    for test, tested, inner in subquery_tests(subject.tree):
        if isinstance(test, exp.In) or inner.args.get("order") or inner.args.get("limit"):
            continue
        if len(subject.probes.rows(standalone(inner).distinct().limit(2), 2) or ()) > 1:
            message = (
                f"{subject.shown(tested)} is compared with only the first of the values "
                "that its subquery returns."
            )
            return subject.doubt("first-of-many", message, test)
    return None
