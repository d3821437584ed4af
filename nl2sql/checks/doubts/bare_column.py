"""Doubt a selected column that is neither grouped nor aggregated, where the engine allows one.

Engine:   sqlite
SQL:      SELECT flag, ship_name, count(*) FROM ships GROUP BY flag
Doubt:    ship_name is not grouped, so it comes from any one of several rows.
"""

from sqlglot import exp

from nl2sql.checks.analysis.conditions import slot
from nl2sql.checks.analysis.grouping import (
    aggregates,
    bare_columns,
    determined_slots,
    group_terms,
    grouped_slots,
)
from nl2sql.checks.probes import rows_under
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult


def bare_column(subject: Subject, result: QueryResult) -> Verdict | None:
    scopes = subject.scopes
    if subject.dialect.ungrouped_columns == "refused":
        return None
    for select in scopes.selects:
        calls, terms = aggregates(select), group_terms(select, scopes)
        is_extreme = len(set(calls)) == 1 and isinstance(calls[0], exp.Min | exp.Max)
        if not (calls or terms) or (
            is_extreme and subject.dialect.ungrouped_columns_follow_extreme
        ):
            continue
        determined = determined_slots(grouped_slots(select, scopes), select, scopes, subject.keys)
        outputs = [output for output in select.expressions if output.unalias() not in terms]
        for column in (column for output in outputs for column in bare_columns(output)):
            if slot(column, scopes) in (None, *determined) or not _varies(
                subject, select, column, terms
            ):
                continue
            message = (
                f"{subject.shown(column)} is not grouped, so it comes from any one of several rows."
            )
            return subject.doubt("bare-column", message, column)
    return None


def _varies(
    subject: Subject, select: exp.Select, column: exp.Column, terms: list[exp.Expr]
) -> bool:
    """Tell whether the column really has several values within some group."""
    values = exp.Count(this=exp.Distinct(expressions=[column.copy()]))
    groups = rows_under(select, expressions=[values.copy()]).having(values > 1)
    return bool(subject.probes.finds(groups.group_by(*(term.copy() for term in terms))))
