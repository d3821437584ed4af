"""Doubt a comparison with a number that runs the opposite way to the question's.

Question: Which ships are under 200 tons?
SQL:      SELECT ship_name FROM ships WHERE tonnage > 200
Doubt:    The question says "under 200", but the query has tonnage > 200.
"""

from sqlglot import exp

from nl2sql.catalog.words import fold
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult

_MORE = "(?:more|greater|higher|larger|bigger|longer) than|over|above|at least|after"
_LESS = "(?:less|fewer|lower|smaller|shorter) than|under|below|at most|before"


def reversed_comparison(subject: Subject, result: QueryResult) -> Verdict | None:
    says = subject.request.wording.says
    if says("not|no|never|without|except|ago") or subject.tree.find(exp.Case, exp.Except, exp.Not):
        return None
    for test in subject.tree.find_all(exp.GT, exp.GTE, exp.LT, exp.LTE):
        if not test.expression.is_number or isinstance(test.this, exp.Literal):
            continue
        more, less = (
            says(rf"(?:{way})(?: \w+)? {fold(test.expression.name)}") for way in (_MORE, _LESS)
        )
        same, other = (more, less) if isinstance(test, exp.GT | exp.GTE) else (less, more)
        if other and not same:
            message = f'The question says "{other[0]}", but the query has {subject.shown(test)}.'
            return subject.doubt("reversed-comparison", message, test)
    return None
