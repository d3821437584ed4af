"""Doubt a subquery that selects a column which only the query around it has.

SQL:      SELECT ship_name FROM ships WHERE ship_name IN (SELECT ship_name FROM voyages)
Doubt:    The subquery selects ships.ship_name from the query around it, and nothing from its own
          tables.
"""

from nl2sql.checks.analysis.conditions import subquery_tests
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult


def outer_column(subject: Subject, result: QueryResult) -> Verdict | None:
    scopes = subject.scopes
    for test, _, inner in subquery_tests(subject.tree):
        stored = scopes.stored(inner.expressions[0].unalias())
        if stored and stored.relation.select is not inner and scopes.relations(inner):
            message = (
                f"The subquery selects {stored} from the query around it, "
                "and nothing from its own tables."
            )
            return subject.doubt("outer-column", message, test)
    return None
