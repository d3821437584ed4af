"""Read a flat query into a tree that the passes can work on, and write the compiled tree out."""

from contextlib import suppress

from sqlglot import exp
from sqlglot.errors import ErrorLevel

from nl2sql.semantics.compiler.query import TAG, unused_name
from nl2sql.semantics.things import NotExpressibleError
from nl2sql.semantics.view import FLAT_TABLE, FlatView
from nl2sql.sources.dialects import dialects
from nl2sql.sources.guard.read_only import guard
from nl2sql.sources.query_error import QueryError

_LONGEST = 10_000  # characters, which is ten times a long flat query
# sqlglot takes some functions' arguments on trust, and then raises these, as it does for YEAR().
_SQLGLOT_SLIPS = (AttributeError, LookupError, TypeError, ValueError, AssertionError)
_WRONG_ARGUMENTS = "It gives a function arguments that it cannot take."


def parsed(sql: str, view: FlatView) -> exp.Expr:
    """Return the tree of a flat query."""
    if len(sql) > _LONGEST:
        raise NotExpressibleError(f"It is over {_LONGEST:,} characters long.")
    tree = _in_any_dialect(sql, view.dialect)
    while isinstance(tree, exp.Subquery) and tree.is_wrapper:
        tree = tree.this.pop()
    if not isinstance(tree, exp.Select | exp.SetOperation):
        raise NotExpressibleError("It is not one SELECT statement.")
    for node in tree.walk():
        _check(node)
    _rename_ctes(tree, view)
    return tree


def written(tree: exp.Expr, dialect: str) -> str:
    """Return a compiled tree as SQL that the guard lets through."""
    try:
        sql = tree.sql(dialect, copy=False, comments=False, unsupported_level=ErrorLevel.IGNORE)
    except _SQLGLOT_SLIPS:
        raise NotExpressibleError(_WRONG_ARGUMENTS) from None
    if TAG in sql:
        raise NotExpressibleError("It uses a column where the flat view cannot give one.")
    _guarded(sql, dialect)
    return sql


def _in_any_dialect(sql: str, dialect: str) -> exp.Expr:
    """Read a query in the source's dialect, or else in another, from which a model may borrow."""
    try:
        return _guarded(sql, dialect)
    except NotExpressibleError:
        for other in dialects():
            with suppress(NotExpressibleError):
                return _guarded(sql, other.name)
        raise


def _guarded(sql: str, dialect: str) -> exp.Expr:
    if TAG in sql:
        raise NotExpressibleError("It holds a NUL character.")
    try:
        return guard(sql, dialect)
    except QueryError as error:
        raise NotExpressibleError(str(error)) from None
    except _SQLGLOT_SLIPS:
        raise NotExpressibleError(_WRONG_ARGUMENTS) from None


def _check(node: exp.Expr) -> None:
    """Refuse what the parser lets through, though no engine would."""
    if isinstance(node, exp.Select) and not node.expressions:
        raise NotExpressibleError("It selects nothing.")
    if isinstance(node, exp.Min | exp.Max | exp.Sum | exp.Avg) and not node.this:
        raise NotExpressibleError(f"{node.sql_name()} is given nothing to work on.")
    is_count = isinstance(node.parent, exp.Limit | exp.Offset) and node.arg_key == "expression"
    if is_count and isinstance(node, exp.Column):
        raise NotExpressibleError("LIMIT and OFFSET take a number, and not a column.")


def _rename_ctes(tree: exp.Expr, view: FlatView) -> None:
    """Rename each CTE that would hide a table, as in `WITH orders AS (SELECT ... FROM data)`."""
    ctes = list(tree.find_all(exp.CTE))
    hidden = {FLAT_TABLE, *(thing.table.name.casefold() for thing in view.things)}
    for cte in [each for each in ctes if each.alias.casefold() in hidden]:
        old, clause = cte.alias, cte.parent
        assert clause and clause.parent
        new = unused_name(old, [*hidden, *(each.alias for each in ctes)])
        # It is seen by what follows it, and by itself only if it is recursive.
        blind = [] if clause.args.get("recursive") else clause.expressions[: (cte.index or 0) + 1]
        unseen = {id(table) for each in blind for table in each.find_all(exp.Table)}
        for node in list(clause.parent.find_all(exp.Table)):
            if id(node) not in unseen and node.name.casefold() == old.casefold():
                node.set("alias", node.args.get("alias") or exp.TableAlias(this=node.this))
                node.set("this", exp.to_identifier(new))
        cte.args["alias"].set("this", exp.to_identifier(new))
