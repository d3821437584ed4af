"""Learn about a server's tables from its statistics and their first rows, never from a scan."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress

from nl2sql.sources.query_error import QueryError
from nl2sql.sources.schema import Column, ColumnStatistics, Table, quote
from nl2sql.sources.source import Connection

SAMPLED_ROWS = 20_000
# With more tables, only statistics are read, so that opening the source costs a few queries.
MOST_SAMPLED_TABLES = 40
# With more tables, no prompt could hold them all, so even their statistics are read later.
MOST_TABLES_AT_OPENING = 500
LONGEST_TEXT = 200  # characters in a value that is indexed

_OPENING_SECONDS = 1.5
_ROWS_AT_OPENING = 500

ColumnKey = tuple[str, str]  # a table's full name, and a column


def first_rows(table: Table, selected: str, rows: int = SAMPLED_ROWS + 1) -> str:
    """Write a subquery of a table's first rows.

    By default it has one row more than a sample, to tell whether the sample is the whole table.
    """
    return f"(SELECT {selected} FROM {table.sql_name} LIMIT {rows}) AS sampled"


def as_sql_text(table: Table, column: Column) -> str:
    """Write a cast to text that every engine spells alike. Some of them turn NULL into ''."""
    return f"concat({quote(column.name, table.dialect)}, '')"


def sampled_texts(
    connection: Connection, table: Table, rows: int, seconds: float
) -> tuple[dict[ColumnKey, Counter[str]], bool]:
    """Count each text column's values in the first rows, and say if those were all the rows.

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
    """Return what the server's statistics say about the text columns of the tables."""
    return connection.statistics(
        [(table, column) for table in tables for column in table.columns if column.is_text]
    )


def first_look(
    connection: Connection, tables: Sequence[Table]
) -> tuple[list[Table], dict[ColumnKey, list[str]]]:
    """Sample a server's tables as far as time allows while the source opens.

    Return the tables, with exact row counts for the small ones, and some values of each text
    column, the commonest first.
    """
    if len(tables) > MOST_TABLES_AT_OPENING:
        return list(tables), {}
    if len(tables) > MOST_SAMPLED_TABLES:
        return list(tables), values_in_statistics(connection, tables)
    deadline = time.monotonic() + _OPENING_SECONDS
    values, counted = values_in_statistics(connection, tables), []
    for table in tables:
        with suppress(QueryError):
            if time.monotonic() < deadline:
                texts, _ = sampled_texts(connection, table, _ROWS_AT_OPENING, 1)
                is_big = (table.row_count or 0) > SAMPLED_ROWS
                for key, counts in texts.items():
                    if not (is_big and key in values):
                        values[key] = [value for value, _ in counts.most_common()]
                table = table if is_big else _counted(connection, table)
        counted.append(table)
    return counted, values


def values_in_statistics(
    connection: Connection, tables: Sequence[Table]
) -> dict[ColumnKey, list[str]]:
    """Return the values of each text column that the server's statistics list."""
    return {key: known.values for key, known in text_statistics(connection, tables).items()}


def _counted(connection: Connection, table: Table) -> Table:
    """Give a table its exact row count, or no count if it has more rows than a sample."""
    [[rows]] = connection.run(f"SELECT count(*) FROM {first_rows(table, '1 AS one')}", 1, 1).rows
    exact = {"row_count": rows if rows <= SAMPLED_ROWS else None, "is_estimate": False}
    return table.model_copy(update=exact)
