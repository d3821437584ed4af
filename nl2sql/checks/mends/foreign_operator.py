"""Rewrite ILIKE, `::`, DATE '...' and INTERVAL for an engine that lacks them.

Engine:   sqlite
Before:   SELECT ship_name FROM ships WHERE flag ILIKE 'm%'
After:    SELECT ship_name FROM ships WHERE LOWER(flag) LIKE LOWER('m%')
"""

from sqlglot import exp

from nl2sql.checks.analysis.text import NotInText
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.dialects import Dialect


def foreign_operator(subject: Subject) -> Verdict | None:
    dialect, text = subject.dialect, subject.text
    edits = []
    for node in subject.tree.find_all(exp.ILike, exp.Cast, exp.Add, exp.Sub):
        if not _is_foreign(node, dialect):
            continue
        try:
            written = text.of(node)
        except NotInText:
            continue
        if not written.upper().startswith("CAST"):
            edits.append((text.span(node), node.sql(dialect.name)))
    return subject.mended(
        "foreign-operator", "Wrote an operator in this database's dialect.", edits
    )


def _is_foreign(node: exp.Expr, dialect: Dialect) -> bool:
    if isinstance(node, exp.ILike):
        return not dialect.has_ilike
    if isinstance(node, exp.Cast):
        # An engine without timestamps would read one as the number that it starts with.
        is_kept = dialect.has_date_types or node.is_type("date", *exp.DataType.TEXT_TYPES)
        is_number = node.is_type(*exp.DataType.NUMERIC_TYPES)
        return not dialect.has_cast_operator and (is_kept or is_number)
    interval = node.expression
    return (
        not dialect.has_date_types
        and isinstance(interval, exp.Interval)
        and interval.text("unit").upper().rstrip("S") in ("YEAR", "MONTH", "DAY")
    )
