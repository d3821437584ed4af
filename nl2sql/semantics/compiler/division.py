"""Divide as people mean it: with the fraction kept, and with NULL for a division by zero."""

import re

from sqlglot import exp

from nl2sql.semantics.compiler.query import stored_column
from nl2sql.semantics.dates import WHOLE_DIVISION
from nl2sql.semantics.view import FlatView
from nl2sql.sources.dialects import dialect_named

# A column of floats is still cast, since PostgreSQL cannot round a float to some places.
_DECIMAL_TYPE = re.compile("dec|numeric", re.I)
_Arithmetic = exp.Add | exp.Sub | exp.Mul | exp.Neg | exp.Abs | exp.Paren | exp.Sum


def divide_exactly(tree: exp.Expr, view: FlatView) -> None:
    """Rewrite each division, with a cast only where the engine would lose the fraction."""
    engine = dialect_named(view.dialect)
    for division in list(tree.find_all(exp.Div)):
        above, below = division.left, division.right
        # These make sqlglot write the division as it stands.
        division.set("typed", engine.grammar.TYPED_DIVISION)
        division.set("safe", engine.grammar.SAFE_DIVISION)
        if _is_whole(division):
            if not engine.divides_as_integers:
                division.replace(floor := exp.Floor())
                floor.set("this", division)
            continue
        is_exact = not engine.rounds_decimal_quotients and (
            _has_fraction(above, view) or _has_fraction(below, view)
        )
        if engine.divides_as_integers and not is_exact:
            division.set("this", exp.cast(_bare(above), engine.fraction_type, copy=False))
        is_safe = below.is_number and bool(re.search("[1-9]", below.sql()))
        if not is_safe and not isinstance(_bare(below), exp.Nullif):
            division.set("expression", exp.Nullif(this=_bare(below), expression=exp.convert(0)))


def _bare(node: exp.Expr) -> exp.Expr:
    return _bare(node.this) if isinstance(node, exp.Paren) else node


def _is_whole(division: exp.Div) -> bool:
    """Return whether a division is meant to lose its fraction, as in `year / 10 * 10`."""
    below, outer = division.right, division.parent
    outer = outer.parent if isinstance(outer, exp.Paren) else outer
    is_undone = below.is_int and isinstance(outer, exp.Mul) and below in (outer.left, outer.right)
    is_band = is_undone and below.name not in ("0", "100")
    return is_band or bool(division.meta.get(WHOLE_DIVISION))


def _has_fraction(node: exp.Expr, view: FlatView) -> bool:
    """Return whether a number is surely of a type that has a fraction."""
    if isinstance(node, _Arithmetic):
        return any(_has_fraction(each, view) for each in node.iter_expressions())
    if column := stored_column(node, view):
        is_binding = not dialect_named(view.dialect).any_column_may_hold_text
        return is_binding and bool(_DECIMAL_TYPE.match(column.type))
    if isinstance(node, exp.Div):
        return not _is_whole(node)
    if isinstance(node, exp.Cast):
        return node.is_type("float", "double")
    return isinstance(node, exp.Avg) or (node.is_number and "." in node.name)
