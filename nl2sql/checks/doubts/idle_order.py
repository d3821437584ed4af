"""Doubt a query that sorts and keeps the top row, where an aggregate has left only one.

Engine:   sqlite
SQL:      SELECT count(*) FROM ships ORDER BY tonnage DESC LIMIT 1
Doubt:    count(*) is taken over all the rows, so sorting by tonnage picks none of them.
"""

from nl2sql.checks.analysis.grouping import aggregates, bare_columns, resolved_term
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult


def idle_order(subject: Subject, result: QueryResult) -> Verdict | None:
    for select in subject.scopes.selects:
        order = select.args.get("order")
        calls = [call for output in select.expressions for call in aggregates(output)]
        if not order or not calls or select.args.get("group") or not select.args.get("limit"):
            continue
        key = order.expressions[0].this
        # The highest of a column is the same, whichever row is picked by that column.
        if bare_columns(resolved_term(key, subject.scopes)) and calls[0].key not in ("min", "max"):
            message = (
                f"{subject.shown(calls[0])} is taken over all the rows, "
                f"so sorting by {subject.shown(key)} picks none of them."
            )
            return subject.doubt("idle-order", message, key)
    return None
