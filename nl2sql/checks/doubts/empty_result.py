"""A result with nothing in it is more often a wrong filter than a true answer."""

from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.result import QueryResult


def empty_result(subject: Subject, result: QueryResult) -> Verdict | None:
    if any(value is not None for row in result.rows for value in row):
        return None
    found = "only NULL" if result.rows else "no rows"
    return Verdict(
        layer="execution",
        outcome="doubt",
        rule="empty-result",
        message=f"The query returned {found}, so a filter or a join may be wrong.",
        sql=subject.sql,
    )
