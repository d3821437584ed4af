"""Doubt a division of one whole number by another, where the engine drops the fraction.

Engine:   sqlite
SQL:      SELECT sum(days) / count(*) FROM voyages
Doubt:    sum(days) / count(*) divides whole numbers, which drops the fraction.
"""

from sqlglot import exp

from nl2sql.catalog.stored_forms import units_per_second
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult


def integer_division(subject: Subject, result: QueryResult) -> Verdict | None:
    if not subject.dialect.divides_as_integers:
        return None
    for division in subject.tree.find_all(exp.Div):
        # `year / 10 * 10` drops the fraction on purpose.
        above = (
            division.parent.parent if isinstance(division.parent, exp.Paren) else division.parent
        )
        is_bucket = isinstance(above, exp.Mul) and above.expression == division.expression
        stored = subject.scopes.stored(division.this)
        is_bucket |= bool(stored and units_per_second(stored.column))  # as do whole seconds
        if not is_bucket and all(_is_whole(subject, side) for side in division.iter_expressions()):
            message = f"{subject.shown(division)} divides whole numbers, which drops the fraction."
            return subject.doubt("integer-division", message, division)
    return None


def _is_whole(subject: Subject, node: exp.Expr) -> bool:
    if stored := subject.scopes.stored(node):
        kind = stored.column.type.casefold()
        return "int" in kind and "interval" not in kind
    if isinstance(node, exp.Count | exp.Null) or node.is_int:
        return True
    if isinstance(node, exp.Subquery) and isinstance(node.this, exp.Select):
        return _is_whole(subject, node.this.expressions[0].unalias())
    if isinstance(node, exp.Case):
        values = [*(each.args["true"] for each in node.args["ifs"]), node.args.get("default")]
        return all(_is_whole(subject, value) for value in values if value)
    if isinstance(node, exp.Window):
        return _is_whole(subject, node.this)
    keeps_whole = exp.Paren | exp.Sum | exp.Min | exp.Max | exp.Add | exp.Sub | exp.Mul | exp.Nullif
    parts = node.iter_expressions()
    return isinstance(node, keeps_whole) and all(_is_whole(subject, part) for part in parts)
