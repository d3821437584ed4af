"""Doubt a query that takes either of two values where the question asks for both.

Question: Which ships took both coal and grain?
SQL:      SELECT ship_id FROM voyages WHERE cargo IN ('coal', 'grain')
Doubt:    The question says "both", but cargo IN ('coal', 'grain') takes either.
"""

from sqlglot import exp

from nl2sql.checks.analysis.conditions import conditions, sides
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult


def either_for_both(subject: Subject, result: QueryResult) -> Verdict | None:
    if not subject.request.wording.says("both") or subject.wording.says("or|either"):
        return None
    if subject.tree.find(exp.Having, exp.Intersect):
        return None
    for test in (test for select in subject.scopes.selects for test in conditions(select)):
        parts = list(test.flatten()) if isinstance(test, exp.Or) else [test]
        tested = [a for part in parts for a, b in sides(part) if isinstance(b, exp.Literal)]
        if isinstance(test, exp.Or | exp.In) and len(tested) == 2 and tested[0] == tested[1]:
            message = f'The question says "both", but {subject.shown(test)} takes either.'
            return subject.doubt("either-for-both", message, test)
    return None
