"""What one column holds."""

from dataclasses import dataclass
from typing import Any

from nl2sql.sources.schema import Column, Table, quote
from nl2sql.sources.source import Connection

MAX_DISTINCT_VALUES = 20


@dataclass(frozen=True)
class ColumnProfile:
    rows: int
    nulls: int
    distinct: int
    commonest: list[tuple[Any, int]]  # values with their counts


def profile_column(connection: Connection, table: Table, column: Column) -> ColumnProfile:
    name, source = quote(column.name), table.sql_name
    [[rows, filled, distinct]] = connection.run(
        f"SELECT count(*), count({name}), count(DISTINCT {name}) FROM {source}"
    ).rows
    commonest = connection.run(
        f"SELECT {name}, count(*) FROM {source} WHERE {name} IS NOT NULL "
        f"GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {MAX_DISTINCT_VALUES}",
        MAX_DISTINCT_VALUES,
    ).rows
    return ColumnProfile(rows, rows - filled, distinct, [(v, count) for v, count in commonest])
