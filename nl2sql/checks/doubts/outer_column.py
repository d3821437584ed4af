"""`x IN (SELECT x FROM t)` where t has no x, so SQL compares the outer x with itself."""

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
