"""Doubt a NOT IN whose subquery returns a NULL, which makes it true of no row.

SQL:      SELECT name FROM ports WHERE id NOT IN (SELECT home_id FROM ships)
Doubt:    home_id holds a NULL, so NOT IN over it is true of no row.
"""

from sqlglot import exp

from nl2sql.checks.analysis.conditions import is_negated, subquery_tests
from nl2sql.checks.probes import standalone
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult


def not_in_nulls(subject: Subject, result: QueryResult) -> Verdict | None:
    for test, _, inner in subquery_tests(subject.tree):
        if not isinstance(test, exp.In) or not is_negated(test):
            continue
        output = inner.expressions[0].unalias()
        listed = standalone(inner, expressions=[exp.alias_(output.copy(), "listed")]).subquery("t")
        nulls = exp.select("1").from_(listed).where(exp.column("listed").is_(exp.null()))
        if subject.probes.finds(nulls):
            message = f"{subject.shown(output)} holds a NULL, so NOT IN over it is true of no row."
            return subject.doubt("not-in-nulls", message, test)
    return None
