"""Doubt a query that sorts and lists every row where the question asks for the top or bottom one.

Question: Which ship is the largest?
SQL:      SELECT ship_name FROM ships ORDER BY tonnage DESC
Doubt:    The question says "largest", but the query only sorts, and keeps every row.
"""

from sqlglot import exp

from nl2sql.checks.analysis.wording import EXTREMES
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult


def no_limit(subject: Subject, result: QueryResult) -> Verdict | None:
    asked, tree = subject.request.wording.says(EXTREMES), subject.tree
    is_list = subject.request.wording.says(
        r"each|per|every|all|from|sort\w*|order\w*|rank\w*|first|are|list"
    )
    if not asked or is_list or len(result.rows) < 2 or not tree.args.get("order"):
        return None
    if tree.find(exp.Limit, exp.Fetch, exp.Min, exp.Max, exp.Window):
        return None
    message = f'The question says "{asked[0]}", but the query only sorts, and keeps every row.'
    return subject.doubt("no-limit", message)
