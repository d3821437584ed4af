"""Replace a table in a query with a subquery of its visible columns, and change nothing else."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from nl2sql.sources.query_error import HIDDEN, QueryError, refusal
from nl2sql.sources.schema import Column, quote

_NAME = frozenset({"this", "db", "catalog"})
# The parser hangs these on a table, but they apply to a subquery just as well.
_OUTSIDE = frozenset({"joins", "laterals", "pivots"})
_MOST_TOKENS = 60  # of a table with its alias and its clauses


class Narrowed(NamedTuple):
    """This is a place where a query names a table, with the columns that it may read there."""

    node: exp.Table
    namespace: str
    columns: Sequence[Column]


class _Edit(NamedTuple):
    start: int
    end: int
    text: str


def with_narrowed_tables(sql: str, tree: exp.Expr, tables: list[Narrowed], dialect: str) -> str:
    """Return the SQL with a subquery in place of each of the tables.

    `SELECT hr.staff.name FROM ONLY hr.staff` becomes
    `SELECT staff.name FROM (SELECT "name" FROM ONLY hr.staff) AS staff`.
    """
    edits: dict[int, _Edit] = {}
    for table in tables:
        alias = _alias(sql, table, tree, dialect)
        found = [_subquery(sql, table, alias, dialect), *_requalified(tree, table, alias)]
        edits |= {edit.start: edit for edit in found}
    for start, end, text in sorted(edits.values(), reverse=True):
        sql = sql[:start] + text + sql[end:]
    return sql


def _alias(sql: str, table: Narrowed, tree: exp.Expr, dialect: str) -> str:
    """Return what the subquery is called if the query gives no alias: its name, where that is free.

    A subquery has no schema, so it cannot share a name with a table of another one.
    """
    node = table.node
    has_namesake = any(
        other.parent_select is node.parent_select and other is not node and not other.alias
        for other in tree.find_all(exp.Table)
        if other.name.casefold() == node.name.casefold()
    )
    if has_namesake:
        return quote(f"{table.namespace}.{node.name}", dialect)
    return sql[node.this.meta["start"] : node.this.meta["end"] + 1]


def _subquery(sql: str, table: Narrowed, alias: str, dialect: str) -> _Edit:
    node = table.node
    select = f"SELECT {', '.join(quote(column.name, dialect) for column in table.columns)} FROM"
    start, end = node.parts[0].meta["start"], node.this.meta["end"] + 1
    clauses = {key: node.args[key] for key in node.args.keys() - _NAME - _OUTSIDE - {"alias"}}
    if not any(clauses.values()) and clauses.get("indexed") is None:  # NOT INDEXED is False.
        named = "" if node.alias else f" AS {alias}"
        return _Edit(start, end, f"({select} {sql[start:end]}){named}")
    # ONLY, TABLESAMPLE and index hints apply to a real table alone, so they move in with it.
    inner = _without(node, _OUTSIDE | {"alias"})
    if inner.find(exp.Select):  # Its own tables would get by unchecked.
        raise _cannot_narrow(node)
    alias = node.args["alias"].sql(dialect) if node.alias else alias
    return _Edit(*_span(sql, node, dialect), f"({select} {inner.sql(dialect)}) AS {alias}")


def _without(node: exp.Table, keys: frozenset[str]) -> exp.Table:
    kept = {key: value for key, value in node.copy().args.items() if key not in keys}
    return exp.Table(**kept)


def _span(sql: str, node: exp.Table, dialect: str) -> tuple[int, int]:
    """Return where a table stands with its alias and clauses, as the parser keeps no such place.

    It is the shortest run of tokens that parses as the same table.
    """
    tokens = sqlglot.tokenize(sql, read=dialect)
    first = next(i for i, token in enumerate(tokens) if token.start == node.parts[0].meta["start"])
    start = tokens[first - 1 if node.args.get("only") else first].start
    wanted = _without(node, _OUTSIDE).sql(dialect)
    for last in tokens[first : first + _MOST_TOKENS]:
        with suppress(SqlglotError):
            parsed = sqlglot.parse_one(f"SELECT 1 FROM {sql[start : last.end + 1]}", read=dialect)
            if (found := parsed.find(exp.Table)) and found.sql(dialect) == wanted:
                return start, last.end + 1
    raise _cannot_narrow(node)


def _requalified(tree: exp.Expr, table: Narrowed, alias: str) -> Iterator[_Edit]:
    """Yield an edit for each column that names the table with its schema."""
    wanted = [table.namespace.casefold(), table.node.name.casefold()]
    for column in tree.find_all(exp.Column) if not table.node.alias else ():
        parts = column.parts[:-1]
        for index in range(len(parts) - 1):
            if [part.name.casefold() for part in parts[index : index + 2]] == wanted:
                yield _Edit(parts[0].meta["start"], parts[index + 1].meta["end"] + 1, alias)


def _cannot_narrow(node: exp.Table) -> QueryError:
    reason = f"{node.name} has hidden columns, so it cannot be read with these clauses."
    return refusal(HIDDEN, f"{reason} Name it plainly in FROM.")
