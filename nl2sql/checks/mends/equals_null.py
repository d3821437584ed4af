"""Test for NULL with IS, since `= NULL` is never true.

Before:   SELECT ship_name FROM ships WHERE home_id = NULL
After:    SELECT ship_name FROM ships WHERE home_id IS NULL
"""

from sqlglot import exp

from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict


def equals_null(subject: Subject) -> Verdict | None:
    edits = []
    for test in subject.tree.find_all(exp.EQ, exp.NEQ):
        if isinstance(test.expression, exp.Null):
            words = "IS NULL" if isinstance(test, exp.EQ) else "IS NOT NULL"
            span = subject.text.span(test.this)[1], subject.text.span(test)[1]
            edits.append((span, f" {words}"))
    return subject.mended("equals-null", "Tested for NULL with IS, since = never finds it.", edits)
