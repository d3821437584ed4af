"""Which tables and columns a query uses."""

from collections.abc import Sequence

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.scope import Scope, traverse_scope

from nl2sql.sources.schema import Table

Use = tuple[str, str | None]  # a table's full name, and a column or None for the table itself


def names_used(sql: str, dialect: str, tables: Sequence[Table]) -> set[Use]:
    try:
        scopes = traverse_scope(sqlglot.parse_one(sql, read=dialect))
    except (SqlglotError, RecursionError, ValueError):
        return set()
    known = {table.name.casefold(): table for table in reversed(tables)}
    known |= {table.full_name.casefold(): table for table in tables}
    used: set[Use] = set()
    for scope in scopes:
        visible = _tables_of(scope, known)
        used |= {(table.full_name, None) for table in visible.values()}
        for alias, name in _column_names(scope):
            for table in (t for a, t in visible.items() if alias.casefold() in ("", a)):
                columns = table.columns if name == "*" else filter(None, [table.column(name)])
                used |= {(table.full_name, column.name) for column in columns}
    return used


def _tables_of(scope: Scope, known: dict[str, Table]) -> dict[str, Table]:
    """By alias. A CTE or a subquery is a scope of its own, and is left out."""
    found = {}
    for alias, source in scope.sources.items():
        if isinstance(source, exp.Table):
            names = (f"{source.db}.{source.name}".casefold(), source.name.casefold())
            if table := known.get(names[0]) or known.get(names[1]):
                found[alias.casefold()] = table
    return found


def _column_names(scope: Scope) -> list[tuple[str, str]]:
    query = scope.expression
    names = [(column.table, column.name) for column in scope.columns]
    if isinstance(query, exp.Select):
        names += [(star.text("table"), "*") for star in query.expressions if star.is_star]
        joins = query.args.get("joins") or []
        names += [("", key.name) for join in joins for key in join.args.get("using") or []]
    return names
