"""Use IN for `=` where a subquery returns several values, of which SQLite would use the first.

Before:   SELECT ship_name FROM ships WHERE ship_id = (SELECT ship_id FROM voyages)
After:    SELECT ship_name FROM ships WHERE ship_id IN (SELECT ship_id FROM voyages)
"""

import re

from sqlglot import exp

from nl2sql.checks.analysis.conditions import subquery_tests
from nl2sql.checks.analysis.grouping import aggregates
from nl2sql.checks.probes import standalone
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict

_OPERATOR = re.compile(r"\s*(?:==?|!=|<>)\s*(?=\(\s*$)")


def equals_many(subject: Subject) -> Verdict | None:
    for test, _, inner in subquery_tests(subject.tree):
        # With an order or an aggregate, the first row may well be the one that was meant.
        is_list = not aggregates(inner) and not inner.args.get("order")
        if not isinstance(test, exp.EQ | exp.NEQ) or not is_list or inner.args.get("limit"):
            continue
        if len(subject.probes.rows(standalone(inner).distinct().limit(2), 2) or ()) < 2:
            continue
        if operator := _OPERATOR.search(subject.sql, 0, subject.text.span(inner)[0]):
            word = "IN" if isinstance(test, exp.EQ) else "NOT IN"
            message = f"Compared with {word}, since the subquery returns several values."
            return subject.mended("equals-many", message, [(operator.span(), f" {word} ")])
    return None
