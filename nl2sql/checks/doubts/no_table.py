"""Doubt a query that reads no table, since it can only repeat what the model put into it.

SQL:      SELECT 300 AS tonnage
Doubt:    The query read no table, so its values come from the model and not from the data.
"""

from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult
from nl2sql.sources.scopes import reads_a_table


def no_table(subject: Subject, result: QueryResult) -> Verdict | None:
    if reads_a_table(subject.tree, subject.catalog.dialect):
        return None
    return Verdict(
        layer="execution",
        outcome="doubt",
        rule="no-table",
        message="The query read no table, so its values come from the model and not from the data.",
        sql=subject.sql,
    )
