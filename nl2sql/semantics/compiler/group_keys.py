"""Repeat a computed GROUP BY key in a way that MySQL accepts."""

from sqlglot import exp

from nl2sql.semantics.compiler.query import aggregate_around, own_nodes
from nl2sql.sources.dialects import dialect_named


def aggregate_repeated_keys(tree: exp.Expr, dialect: str) -> None:
    """Put MIN around a computed key wherever it is not a whole output. Its value is the same.

    `SELECT YEAR(day) … GROUP BY YEAR(day) HAVING YEAR(day) > 2020` gets `MIN(YEAR(day)) > 2020`.
    """
    if dialect_named(dialect).finds_keys_in_expressions:
        return
    for group in list(tree.find_all(exp.Group)):
        if not isinstance(select := group.parent, exp.Select):
            continue
        keys = [
            k for k in group.expressions if not isinstance(k, exp.Column) and k.find(exp.Column)
        ]
        for node in [node for node in own_nodes(select) if node in keys]:
            if _needs_aggregate(node, select):
                node.replace(exp.Min(this=node.copy()))


def _needs_aggregate(node: exp.Expr, select: exp.Select) -> bool:
    clause = node
    while clause.parent and clause.parent is not select:
        clause = clause.parent
    if clause.parent is None or clause.arg_key not in ("expressions", "having", "order"):
        return False
    return clause.unalias() is not node and aggregate_around(node) is None
