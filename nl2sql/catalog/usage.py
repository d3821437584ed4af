"""Find the tables and columns that a query uses, so that the schema browser can mark them."""

from collections.abc import Iterator, Sequence

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from nl2sql.sources.schema import Table
from nl2sql.sources.scopes import output_named, select_of, stored_tables, tables_in, visible_selects

Use = tuple[str, str | None]  # a table's full name, and a column or None for the table itself


def names_used(sql: str, dialect: str, tables: Sequence[Table]) -> set[Use]:
    """Return what a query may read. A bare column counts for every table in reach that has it."""
    try:
        tree = sqlglot.parse_one(sql, read=dialect)
        nodes = stored_tables(tree, dialect)
    except (SqlglotError, RecursionError, ValueError):
        return set()
    known = {table.name.casefold(): table for table in reversed(tables)}
    known |= {table.full_name.casefold(): table for table in tables}
    used: set[Use] = set()
    for node in nodes:
        table = known.get(f"{node.db}.{node.name}".casefold()) or known.get(node.name.casefold())
        if table is None or (select := node.parent_select) is None:
            continue
        used.add((table.full_name, None))
        for alias, name in _column_names(select):
            if alias.casefold() in ("", node.alias_or_name.casefold()):
                columns = table.columns if name == "*" else filter(None, [table.column(name)])
                used |= {(table.full_name, column.name) for column in columns}
    return used


def _column_names(select: exp.Select) -> Iterator[tuple[str, str]]:
    """Yield the qualifier and the name of each column that may be of one of the query's tables."""
    for column in select.find_all(exp.Column):
        if not column.is_star and not _names_an_output(column) and _is_in_reach(select, column):
            yield column.table, column.name
    yield from ((star.text("table"), "*") for star in select.expressions if star.is_star)
    for join in select.args.get("joins") or ():
        yield from (("", key.name) for key in join.args.get("using") or ())


def _names_an_output(column: exp.Column) -> bool:
    clause = column.find_ancestor(
        exp.Order, exp.Having, exp.Qualify, exp.AggFunc, exp.Window, exp.Select
    )
    return isinstance(clause, exp.Order | exp.Having | exp.Qualify) and bool(output_named(column))


def _is_in_reach(select: exp.Select, column: exp.Column) -> bool:
    """Tell whether a column can mean a table of `select`, and not one of a nearer query."""
    own = select_of(column)
    if not own:
        return False
    for visible in [own, *visible_selects(column)]:
        if visible is select:
            return True
        if any(t.alias_or_name.casefold() == column.table.casefold() for t in tables_in(visible)):
            return False
    return False
