"""Learn about a server's tables from its statistics and their first rows, never from a scan."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress

from nl2sql.sources.query_error import QueryError
from nl2sql.sources.schema import Column, ColumnStatistics, Table, quote
from nl2sql.sources.source import Connection

SAMPLED_ROWS = 20_000
MOST_SAMPLED_TABLES = 40  # Past that, statistics must do, so that opening costs a few queries.
MOST_TABLES_AT_OPENING = 500  # Past that no prompt holds them all, so their values can come later.
LONGEST_TEXT = 200

_OPENING_SECONDS = 1.5
_ROWS_AT_OPENING = 500

ColumnKey = tuple[str, str]  # a table's full name, and a column


def first_rows(table: Table, selected: str, rows: int = SAMPLED_ROWS + 1) -> str:
    """A subquery. It has one row more than the sample, to tell whether that is the whole table."""
    return f"(SELECT {selected} FROM {table.sql_name} LIMIT {rows}) AS sampled"


def as_sql_text(table: Table, column: Column) -> str:
    """The one cast that every engine spells alike. Some of them make NULL ''."""
    return f"concat({quote(column.name, table.dialect)}, '')"


def sampled_texts(
    connection: Connection, table: Table, rows: int, seconds: float
) -> tuple[dict[ColumnKey, Counter[str]], bool]:
    """Each text column's values among the first rows, and whether those were all its rows.

    A value that is too long is cut to one character more than `LONGEST_TEXT`.
    """
    if not (columns := [column for column in table.columns if column.is_text]):
        return {}, True
    cut = ", ".join(f"substr({as_sql_text(table, c)}, 1, {LONGEST_TEXT + 1})" for c in columns)
    found = connection.run(f"SELECT {cut} FROM {table.sql_name} LIMIT {rows + 1}", rows, seconds)
    texts = {
        (table.full_name, column.name): Counter(
            row[index] for row in found.rows if row[index] and isinstance(row[index], str)
        )
        for index, column in enumerate(columns)
    }
    return texts, not found.truncated


def text_statistics(
    connection: Connection, tables: Iterable[Table]
) -> dict[ColumnKey, ColumnStatistics]:
    return connection.statistics(
        [(table, column) for table in tables for column in table.columns if column.is_text]
    )


def first_look(
    connection: Connection, tables: Sequence[Table]
) -> tuple[list[Table], dict[ColumnKey, list[str]]]:
    """The tables with the small ones counted, and some values of each column, commonest first."""
    if len(tables) > MOST_TABLES_AT_OPENING:
        return list(tables), {}
    if len(tables) > MOST_SAMPLED_TABLES:
        return list(tables), values_in_statistics(connection, tables)
    deadline = time.monotonic() + _OPENING_SECONDS
    values, looked = values_in_statistics(connection, tables), []
    for table in tables:
        with suppress(QueryError):
            if time.monotonic() < deadline:
                texts, _ = sampled_texts(connection, table, _ROWS_AT_OPENING, 1)
                is_big = (table.row_count or 0) > SAMPLED_ROWS
                for key, counts in texts.items():
                    if not (is_big and key in values):
                        values[key] = [value for value, _ in counts.most_common()]
                table = table if is_big else _counted(connection, table)
        looked.append(table)
    return looked, values


def values_in_statistics(
    connection: Connection, tables: Sequence[Table]
) -> dict[ColumnKey, list[str]]:
    return {key: known.values for key, known in text_statistics(connection, tables).items()}


def _counted(connection: Connection, table: Table) -> Table:
    [[rows]] = connection.run(f"SELECT count(*) FROM {first_rows(table, '1 AS one')}", 1, 1).rows
    exact = {"row_count": rows if rows <= SAMPLED_ROWS else None, "is_estimate": False}
    return table.model_copy(update=exact)
