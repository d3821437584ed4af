"""Count what one column holds: its rows, its NULLs and its commonest values."""

import re
from dataclasses import dataclass
from typing import Any

from nl2sql.catalog.sampling import SAMPLED_ROWS, first_rows
from nl2sql.sources.dialects import dialect_named
from nl2sql.sources.schema import Column, Table, quote
from nl2sql.sources.source import Connection

MAX_DISTINCT_VALUES = 20

_SECONDS_ON_A_SERVER = 5


@dataclass(frozen=True)
class ColumnProfile:
    """A profile sums up the values of one column."""

    rows: int
    nulls: int
    distinct: int
    commonest: list[tuple[Any, int]]  # values with their counts
    basis: str = ""  # what the figures rest on, where that is not every row


def profile_column(connection: Connection, table: Table, column: Column) -> ColumnProfile:
    """Profile a column from every row, or on a server from its statistics or its first rows."""
    name, source, seconds = quote(column.name, table.dialect), table.sql_name, None
    if table.is_remote:
        if column.is_text and (table.row_count or 0) > SAMPLED_ROWS:
            for known in connection.statistics([(table, column)]).values():
                values = known.commonest or [(value, 1) for value in known.others]
                basis = "by the server's statistics"
                return ColumnProfile(*known[:3], values[:MAX_DISTINCT_VALUES], basis)
        is_unordered = _is_unordered(table, column)
        source = first_rows(table, f"CAST({name} AS text) AS {name}" if is_unordered else name)
        seconds = _SECONDS_ON_A_SERVER
    [[rows, filled, distinct]] = connection.run(
        f"SELECT count(*), count({name}), count(DISTINCT {name}) FROM {source}", None, seconds
    ).rows
    commonest = connection.run(
        f"SELECT {name}, count(*) FROM {source} WHERE {name} IS NOT NULL "
        f"GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {MAX_DISTINCT_VALUES}",
        MAX_DISTINCT_VALUES,
        seconds,
    ).rows
    basis = f"in a sample of {rows:,} rows" if table.is_remote and rows > SAMPLED_ROWS else ""
    return ColumnProfile(rows, rows - filled, distinct, [(v, n) for v, n in commonest], basis)


def _is_unordered(table: Table, column: Column) -> bool:
    """Tell whether the engine cannot group or sort this column's type."""
    # A server's table has no dialect of its own where DuckDB queries a copy of it.
    types = dialect_named(table.dialect).unordered_types if table.dialect else None
    return bool(types and re.fullmatch(types, column.type))
