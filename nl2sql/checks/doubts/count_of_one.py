"""Doubt a count of different values that a filter has already cut down to one.

SQL:      SELECT count(DISTINCT flag) FROM ships WHERE flag = 'Malta'
Doubt:    count(DISTINCT flag) is at most 1, since flag = 'Malta'.
"""

from sqlglot import exp

from nl2sql.checks.analysis.conditions import filters_on
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult


def count_of_one(subject: Subject, result: QueryResult) -> Verdict | None:
    for count in subject.tree.find_all(exp.Count):
        counted = count.this.expressions if isinstance(count.this, exp.Distinct) else []
        if len(counted) != 1 or not (stored := subject.scopes.stored(counted[0])):
            continue
        for test in filters_on(stored, count, subject.scopes):
            if isinstance(test, exp.EQ):
                message = f"{subject.shown(count)} is at most 1, since {subject.shown(test)}."
                return subject.doubt("count-of-one", message, count)
    return None
