"""Infer the keys that a source does not declare, as files never do.

The names propose a key, and the values must then bear it out. Values alone would not do, since
every id column holds the same small numbers.
"""

import re
import time
from collections.abc import Iterator, Mapping
from itertools import islice, takewhile
from typing import NamedTuple

from nl2sql.catalog.sampling import MOST_SAMPLED_TABLES, first_rows
from nl2sql.catalog.words import name_words
from nl2sql.sources.query_error import QueryError
from nl2sql.sources.schema import Column, Reference, Table, literal, quote
from nl2sql.sources.source import Connection

_BUDGET_SECONDS = 3
_BUDGET_ON_A_SERVER = 1
_QUERY_SECONDS = 1
_MOST_PAIRS = 300
_MOST_TRIED = 20  # columns, for the user to choose from
_SAMPLED_ROWS = 2_000
_KEYS_LOOKED_UP = 100
_SHARE_FOUND = 0.9  # Exports often hold a few rows whose parent is gone.

_KEY_WORDS = frozenset({"id", "key", "code", "no", "number", "nr", "sku", "uuid"})
_SUPERIORS = frozenset({"manager", "parent", "supervisor", "boss"})
_IN_EVERY_TABLE = frozenset({"id", "code", "key", "name", "no", "nr", "number", "title"})
_KEY_TYPE = re.compile(r"\w*int(eger)?(\W.*)?|uuid", re.I)


class TableColumn(NamedTuple):
    """This is a column with its table, as either end of a key."""

    table: Table
    column: Column

    @property
    def name(self) -> tuple[str, str]:
        return self.table.full_name, self.column.name

    def __str__(self) -> str:
        return ".".join(self.name)


def with_inferred_keys(connection: Connection, tables: list[Table]) -> list[Table]:
    """Return the tables with the foreign keys that could be inferred in the time allowed.

    `tables` must already have their row counts.
    """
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
    return [with_references(table, found) for table in tables]


def why_doubtful(connection: Connection, child: TableColumn, parent: TableColumn) -> str | None:
    """Say how the stored values speak against a key, or return None if they bear it out."""
    try:
        if not _is_unique(connection, parent):
            return f"{parent} has repeated or missing values, so a join on it may multiply rows."
        if not _is_contained(connection, child, parent):
            return f"Too few of the values of {child} are in {parent}, so a join may lose rows."
    except QueryError as error:
        return f"{child} could not be compared with {parent}: {str(error).splitlines()[0]}"
    return None


def likely_parents(
    connection: Connection, tables: list[Table], child: TableColumn, most: int
) -> list[TableColumn]:
    """Return other columns that the values would let a column point at, the likeliest first."""
    now, own = child.column.references, set(name_words(child.column.name)) - _KEY_WORDS
    taken = {child.name, (now.table, now.column) if now else None}

    def unlikeness(parent: TableColumn) -> tuple[int, bool, bool]:
        shared = own & {*name_words(parent.table.name), *name_words(parent.column.name)}
        return -len(shared), parent.table is child.table, not parent.column.primary_key

    parents = (parent for table in tables for parent in _identifying_columns(table))
    fitting = (
        parent
        for parent in parents
        if parent.name not in taken
        and parent.column.is_text == child.column.is_text
        and not parent.column.references
    )
    ranked = sorted(fitting, key=unlikeness) if _can_be_key(child.column) else []
    deadline = time.monotonic() + _BUDGET_SECONDS
    in_time = takewhile(lambda _: time.monotonic() < deadline, ranked[:_MOST_TRIED])
    return list(islice((p for p in in_time if not why_doubtful(connection, child, p)), most))


def _is_unique(connection: Connection, place: TableColumn) -> bool:
    table, name = place.table, quote(place.column.name, place.table.dialect)
    rows = first_rows(table, name) if table.is_remote else table.sql_name
    sql = f"SELECT count(DISTINCT {name}) = count(*) FROM {rows}"
    return bool(connection.run(sql, seconds=_QUERY_SECONDS).rows[0][0])


def _is_contained(connection: Connection, child: TableColumn, parent: TableColumn) -> bool:
    """Tell whether nearly all of a sample of the child's values are in the parent."""
    if child.table.is_remote or parent.table.is_remote:
        return _is_contained_on_server(connection, child, parent)
    name = quote(child.column.name)
    [[values, known]] = connection.run(
        f"SELECT count(*), count(CASE WHEN value IN "
        f"(SELECT {quote(parent.column.name)} FROM {parent.table.sql_name}) THEN 1 END) "
        f"FROM (SELECT DISTINCT value FROM (SELECT {name} AS value FROM {child.table.sql_name} "
        f"WHERE {name} IS NOT NULL LIMIT {_SAMPLED_ROWS}) AS sampled) AS different",
        seconds=_QUERY_SECONDS,
    ).rows
    return bool(values and known >= _SHARE_FOUND * values)


def _is_contained_on_server(
    connection: Connection, child: TableColumn, parent: TableColumn
) -> bool:
    """Look up the child's values as a list, which an index can answer without a scan."""
    dialect = child.table.dialect
    own, theirs = (quote(place.column.name, dialect) for place in (child, parent))
    sampled = first_rows(child.table, own, _SAMPLED_ROWS)
    sql = f"SELECT DISTINCT {own} FROM {sampled} WHERE {own} IS NOT NULL"
    if not (rows := connection.run(sql, _KEYS_LOOKED_UP, _QUERY_SECONDS).rows):
        return False
    listed = ", ".join(literal(v, dialect) if isinstance(v, str) else str(v) for [v] in rows)
    sql = f"SELECT count(*) FROM {parent.table.sql_name} WHERE {theirs} IN ({listed})"
    return bool(connection.run(sql, seconds=_QUERY_SECONDS).rows[0][0] >= _SHARE_FOUND * len(rows))


def with_references(table: Table, found: Mapping[tuple[str, str], Reference | None]) -> Table:
    """Return a table with the keys that `found` has for its columns. None removes a key."""
    columns = tuple(
        column.model_copy(update={"references": found[place]})
        if (place := (table.full_name, column.name)) in found
        else column
        for column in table.columns
    )
    return table.model_copy(update={"columns": columns})


def proposed_keys(tables: list[Table]) -> list[tuple[TableColumn, TableColumn]]:
    """Return the pairs of child and parent that their names suggest, the likeliest first."""
    declaring = {t.origin for t in tables if any(c.references for c in t.columns)}
    filled = [table for table in tables if table.row_count and not table.is_view]
    by_word: dict[str, list[TableColumn]] = {}
    for parent in (place for table in filled for place in _identifying_columns(table)):
        for word in {
            *name_words(parent.column.name),
            *name_words(parent.table.name),
        } - _IN_EVERY_TABLE:
            by_word.setdefault(word, []).append(parent)
    ranked = []
    for child in (TableColumn(t, c) for t in filled for c in t.columns if _can_be_key(c)):
        words, origin = name_words(child.column.name), child.table.origin
        near = [parent for word in words for parent in by_word.get(word, ())]
        near += _identifying_columns(child.table) if _names_a_superior(words) else ()
        for parent in {parent.name: parent for parent in near}.values():
            # A database that declares foreign keys is taken at its word about its own tables.
            is_settled = origin in declaring and origin == parent.table.origin
            if not (child.column.references or is_settled) and (rank := _rank(child, parent)):
                ranked.append((rank, child, parent))
    return [(child, parent) for _, child, parent in sorted(ranked, key=lambda each: each[0])]


def _identifying_columns(table: Table) -> Iterator[TableColumn]:
    """Yield the columns that may identify a table's rows, by their name, place or declaration."""
    declared = [column for column in table.columns if column.primary_key]
    for column in filter(_can_be_key, table.columns):
        is_named_so = name_words(column.name)[-1] in _KEY_WORDS | {"name"}
        if is_named_so or column is table.columns[0] or declared == [column]:
            yield TableColumn(table, column)


def _rank(child: TableColumn, parent: TableColumn) -> int | None:
    """Rank how well the names suggest a key, from 1 for the best. None means that they do not."""
    if child.name == parent.name or child.column.is_text != parent.column.is_text:
        return None
    own, theirs = name_words(child.column.name), name_words(parent.column.name)
    entity = name_words(parent.table.name)
    # In stores, `id` and `store_id` stand for the row, and `brand_id` does not.
    is_identity = set(theirs) - _KEY_WORDS - {"name"} <= set(entity)
    if child.table is parent.table:
        return 2 if _names_a_superior(own) and is_identity and theirs[-1] in _KEY_WORDS else None
    subject = [word for word in own if word not in _KEY_WORDS and word != "name"]
    # A bare `store` may hold ids, but `stores` and `orders_per_store` hold counts.
    is_bare = child.column.name.casefold() == own[0]
    could_point = own[-1] in _KEY_WORDS or child.column.is_text
    childs_entity = name_words(child.table.name)
    is_childs_identity = subject == list(childs_entity)
    names_parent = (
        bool(subject) and subject[-1] in entity and set(theirs) - _KEY_WORDS <= {*own, "name"}
    )
    if is_identity and names_parent and (could_point or is_bare) and not is_childs_identity:
        if subject[-1] == entity[-1]:
            return 1 if len(entity) <= len(subject) else 2
        if subject[-1] not in childs_entity:
            return 3
    if own == theirs and could_point and not _IN_EVERY_TABLE.issuperset(own):
        is_parents_key = is_identity or parent.column is parent.table.columns[0]
        return 4 if is_parents_key and not is_childs_identity else None
    return None


def _names_a_superior(words: tuple[str, ...]) -> bool:
    """Tell whether a name, such as `manager_id`, points at another row of its own table."""
    return words == ("report", "to") or (bool(_SUPERIORS & set(words)) and words[-1] in _KEY_WORDS)


def _can_be_key(column: Column) -> bool:
    return bool(name_words(column.name)) and (
        column.is_text or bool(_KEY_TYPE.fullmatch(column.type))
    )
