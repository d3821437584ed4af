"""Make a LIKE ignore letter case, where that alone keeps it from finding any row.

Engine:   duckdb
Before:   SELECT ship_name FROM ships WHERE flag LIKE 'mal%'
After:    SELECT ship_name FROM ships WHERE flag ILIKE 'mal%'
"""

from sqlglot import exp

from nl2sql.checks.probes import column_node, select_column
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict


def pattern_case(subject: Subject) -> Verdict | None:
    if subject.dialect.like_always_ignores_case:
        return None
    for test in subject.tree.find_all(exp.Like):
        stored, pattern = subject.scopes.stored(test.this), test.expression
        if not stored or not pattern.is_string or isinstance(test.parent, exp.Escape):
            continue
        rows, column = select_column(stored.table, stored.column), column_node(stored.column)
        is_missed = subject.probes.finds(rows.where(column.like(pattern))) is False
        if is_missed and subject.probes.finds(rows.where(column.ilike(pattern))):
            relaxed = exp.ILike(**test.copy().args).sql(subject.catalog.dialect)
            message = f"Ignored letter case, since {stored} has no match for the pattern with it."
            return subject.mended("pattern-case", message, [(subject.text.span(test), relaxed)])
    return None
