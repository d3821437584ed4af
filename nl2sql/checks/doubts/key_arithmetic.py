"""Doubt a sum, an average or other arithmetic of a key, whose numbers only name rows.

SQL:      SELECT sum(voyage_id) FROM voyages
Doubt:    sum(voyage_id) computes with voyages.voyage_id, which is a key and measures nothing.
"""

from sqlglot import exp

from nl2sql.catalog.words import name_words
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult
from nl2sql.sources.scopes import StoredColumn

_OF_AN_ID = frozenset({"id", "key", "code", "number", "no", "nr", "ref"})


def key_arithmetic(subject: Subject, result: QueryResult) -> Verdict | None:
    for node in subject.tree.find_all(exp.Sum, exp.Avg, exp.Add, exp.Sub, exp.Mul, exp.Div):
        # `a.id = b.id + 1` finds a neighbour, and `id / 100` makes a bucket.
        if isinstance(node, exp.Binary) and any(side.is_number for side in (node.left, node.right)):
            continue
        for operand in node.iter_expressions():
            while isinstance(operand, exp.Cast | exp.Paren):
                operand = operand.this
            if (stored := subject.scopes.stored(operand)) and _is_id(subject, stored):
                message = (
                    f"{subject.shown(node)} computes with {stored}, "
                    "which is a key and measures nothing."
                )
                return subject.doubt("key-arithmetic", message, node)
    return None


def _is_id(subject: Subject, stored: StoredColumn) -> bool:
    """Tell whether a column is a key that only names rows, unlike a year or a grade."""
    _, origin = subject.keys.origin(stored.table, stored.column)
    is_named = any(word in _OF_AN_ID or word.endswith("id") for word in name_words(origin)[-1:])
    return is_named and subject.keys.is_key(stored.table, stored.column)
