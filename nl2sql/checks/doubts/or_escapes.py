"""Doubt an OR with no brackets, which lets rows past the conditions beside it.

SQL:      SELECT cargo FROM voyages WHERE ship_id = 2 AND days < 4 OR days > 7
Doubt:    AND binds before OR, so rows with days > 7 need not meet ship_id = 2.
"""

from sqlglot import exp

from nl2sql.checks.probes import with_replaced
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult


def or_escapes(subject: Subject, result: QueryResult) -> Verdict | None:
    for either in subject.tree.find_all(exp.Or):
        left, right = either.left, either.right
        if isinstance(left, exp.And) == isinstance(right, exp.And):
            continue
        both, loose = (left, right) if isinstance(left, exp.And) else (right, left)
        near, far = (both.expression, both.this) if both is left else (both.this, both.expression)
        # Two tests of one column are alternatives, and the rest was meant for both.
        if set(near.find_all(exp.Column)) != set(loose.find_all(exp.Column)):
            continue
        meant = exp.and_(far.copy(), exp.or_(near.copy(), loose.copy()))
        if subject.probes.other_rows(with_replaced(subject.tree, either, meant), result):
            message = (
                f"AND binds before OR, so rows with {subject.shown(loose)} "
                f"need not meet {subject.shown(far)}."
            )
            return subject.doubt("or-escapes", message, loose)
    return None
