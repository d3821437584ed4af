"""Add a selected column to GROUP BY, where that cannot change what the query means.

Engine:   duckdb
Before:   SELECT flag, count(*) FROM ships
After:    SELECT flag, count(*) FROM ships GROUP BY flag
"""

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from nl2sql.checks.analysis.conditions import slot
from nl2sql.checks.analysis.grouping import (
    aggregates,
    bare_columns,
    determined_slots,
    grouped_slots,
)
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict


def missing_group(subject: Subject) -> Verdict | None:
    if not any(map(subject.error_mentions, ("GROUP BY", "aggregate"))) or subject.unknown_columns:
        return None
    for select in subject.scopes.selects:
        plain = [o.unalias() for o in select.expressions if bare_columns(o) and not aggregates(o)]
        if not plain or select.is_star or any(output.find(exp.Window) for output in plain):
            continue
        is_grouped = bool(select.args.get("group"))
        if is_grouped:
            added = _safe_to_add(subject, select, plain)
        else:
            added = plain if _is_per_group(select) else []
        if not added:
            continue
        clauses = subject.text.clauses(select)
        before = (TokenType.GROUP_BY, TokenType.WHERE, TokenType.FROM)
        end = next(clauses[clause][1] for clause in before if clause in clauses)
        listed = ", ".join(map(subject.text.of, added))
        edit = (end, end), f", {listed}" if is_grouped else f" GROUP BY {listed}"
        message = f"Grouped by {', '.join(map(subject.shown, added))}, which the query selects."
        return subject.mended("missing-group", message, [edit])
    return None


def _safe_to_add(subject: Subject, select: exp.Select, plain: list[exp.Expr]) -> list[exp.Expr]:
    """Return the columns that have one value in each group, so that adding them splits none."""
    scopes = subject.scopes
    if subject.dialect.ungrouped_columns == "allowed":
        return []
    grouped = grouped_slots(select, scopes)
    free = determined_slots(grouped, select, scopes, subject.keys) - grouped
    return [c for output in plain for c in bare_columns(output) if slot(c, scopes) in free]


def _is_per_group(select: exp.Select) -> bool:
    """Tell whether a query without GROUP BY surely wants a figure for each value that it selects.

    A name beside a count means a count for each name. Beside MAX(price) it may mean the top row.
    """
    calls = [call for call in aggregates(select) if not call.find_ancestor(exp.Where)]
    return any(isinstance(call, exp.Count | exp.Sum | exp.Avg) for call in calls) and not any(
        bare_columns(part) and aggregates(part)
        for part in (*select.expressions, select.args.get("having"))
        if part
    )
