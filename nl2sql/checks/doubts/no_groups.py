"""Doubt a query that gives one overall figure where the question asks for one for each group.

Question: How many ships are there for each flag?
SQL:      SELECT count(*) FROM ships
Doubt:    The question says "for each flag", but the query gives one figure for all.
"""

from sqlglot import exp

from nl2sql.checks.analysis.grouping import aggregates
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult


def no_groups(subject: Subject, result: QueryResult) -> Verdict | None:
    select, asked = (
        subject.tree,
        subject.request.wording.says(r"(?:for|in|of|by|from|to|does) each \w+"),
    )
    is_total = isinstance(select, exp.Select) and aggregates(select) and not select.find(exp.Group)
    if not asked or not is_total or select.find(exp.Avg, exp.Div):
        return None
    message = f'The question says "{asked[0]}", but the query gives one figure for all.'
    return subject.doubt("no-groups", message)
