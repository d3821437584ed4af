"""Infer the keys that a source does not declare, as files never do.

Names propose a key and the values must bear it out, since small numbers are in every id column.
"""

import time

from nl2sql.catalog.key_names import Place, proposed_keys
from nl2sql.catalog.sampling import MOST_SAMPLED_TABLES, first_rows
from nl2sql.sources.query_error import QueryError
from nl2sql.sources.schema import Reference, Table, literal, quote
from nl2sql.sources.source import Connection

_BUDGET_SECONDS = 3
_BUDGET_ON_A_SERVER = 1
_QUERY_SECONDS = 1
_MOST_PAIRS = 300
_SAMPLED_ROWS = 2_000
_KEYS_LOOKED_UP = 100
_SHARE_FOUND = 0.9  # Exports often hold a few rows whose parent is gone.


def with_inferred_keys(connection: Connection, tables: list[Table]) -> list[Table]:
    """`tables` must have their row counts. What does not fit in the time goes without."""
    remote = sum(table.is_remote for table in tables)
    if remote > MOST_SAMPLED_TABLES:
        return tables
    deadline = time.monotonic() + (_BUDGET_ON_A_SERVER if remote else _BUDGET_SECONDS)
    unique: dict[tuple[str, str], bool] = {}
    found: dict[tuple[str, str], Reference] = {}
    for child, parent in proposed_keys(tables)[:_MOST_PAIRS]:
        own, target = child.name, parent.name
        if time.monotonic() > deadline:
            break
        if own in found or target in found:
            continue
        try:
            if target not in unique:
                unique[target] = _is_unique(connection, parent)
            if unique[target] and _is_contained(connection, child, parent):
                found[own] = Reference(table=target[0], column=target[1], inferred=True)
        except QueryError:
            unique.setdefault(target, False)
    return [_with_references(table, found) for table in tables]


def _is_unique(connection: Connection, place: Place) -> bool:
    table, name = place.table, quote(place.column.name, place.table.dialect)
    rows = first_rows(table, name) if table.is_remote else table.sql_name
    sql = f"SELECT count(DISTINCT {name}) = count(*) FROM {rows}"
    return bool(connection.run(sql, seconds=_QUERY_SECONDS).rows[0][0])


def _is_contained(connection: Connection, child: Place, parent: Place) -> bool:
    if child.table.is_remote or parent.table.is_remote:
        return _is_looked_up(connection, child, parent)
    name = quote(child.column.name)
    [[values, known]] = connection.run(
        f"SELECT count(*), count(CASE WHEN value IN "
        f"(SELECT {quote(parent.column.name)} FROM {parent.table.sql_name}) THEN 1 END) "
        f"FROM (SELECT DISTINCT value FROM (SELECT {name} AS value FROM {child.table.sql_name} "
        f"WHERE {name} IS NOT NULL LIMIT {_SAMPLED_ROWS}) AS sampled) AS different",
        seconds=_QUERY_SECONDS,
    ).rows
    return bool(values and known >= _SHARE_FOUND * values)


def _is_looked_up(connection: Connection, child: Place, parent: Place) -> bool:
    """As a list of values, which an index can answer without a scan."""
    dialect = child.table.dialect
    own, theirs = (quote(place.column.name, dialect) for place in (child, parent))
    sampled = first_rows(child.table, own, _SAMPLED_ROWS)
    sql = f"SELECT DISTINCT {own} FROM {sampled} WHERE {own} IS NOT NULL"
    if not (rows := connection.run(sql, _KEYS_LOOKED_UP, _QUERY_SECONDS).rows):
        return False
    listed = ", ".join(literal(v, dialect) if isinstance(v, str) else str(v) for [v] in rows)
    sql = f"SELECT count(*) FROM {parent.table.sql_name} WHERE {theirs} IN ({listed})"
    return bool(connection.run(sql, seconds=_QUERY_SECONDS).rows[0][0] >= _SHARE_FOUND * len(rows))


def _with_references(table: Table, found: dict[tuple[str, str], Reference]) -> Table:
    columns = tuple(
        column.model_copy(update={"references": key})
        if (key := found.get((table.full_name, column.name)))
        else column
        for column in table.columns
    )
    return table.model_copy(update={"columns": columns})
