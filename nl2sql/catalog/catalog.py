"""The tables of a source, with their row counts and a few of their values."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

from nl2sql.catalog.keys import with_inferred_keys
from nl2sql.catalog.values import ValueIndex
from nl2sql.sources.query_error import QueryError
from nl2sql.sources.schema import Table, quote
from nl2sql.sources.source import Connection

_SAMPLED_ROWS = 500
_SAMPLES_PER_COLUMN = 3
_LONGEST_SAMPLE = 40
_PROFILE_SECONDS = 2  # A slow view or a huge table goes without, and holds nobody up.


@dataclass(frozen=True)
class Catalog:
    dialect: str
    tables: list[Table]
    samples: dict[tuple[str, str], list[str]]  # by table and column
    values: ValueIndex = field(default_factory=ValueIndex)

    @property
    def names(self) -> list[str]:
        return [name for table in self.tables for name in table.names]

    def table(self, name: str) -> Table | None:
        wanted = name.casefold()
        by_full_name = (table for table in self.tables if table.full_name.casefold() == wanted)
        by_name = (table for table in self.tables if table.name.casefold() == wanted)
        return next(by_full_name, None) or next(by_name, None)


def build_catalog(connection: Connection, dialect: str) -> Catalog:
    tables = [_counted(connection, table) for table in connection.tables()]
    samples: dict[tuple[str, str], list[str]] = {}
    for table in tables:
        with suppress(QueryError):
            samples |= _samples(connection, table)
    return Catalog(dialect, with_inferred_keys(connection, tables), samples)


def _counted(connection: Connection, table: Table) -> Table:
    try:
        counted = connection.run(f"SELECT count(*) FROM {table.sql_name}", seconds=_PROFILE_SECONDS)
    except QueryError:
        return table
    return table.model_copy(update={"row_count": counted.rows[0][0]})


def _samples(connection: Connection, table: Table) -> dict[tuple[str, str], list[str]]:
    """The commonest short values of each text column, among the first rows."""
    names = [column.name for column in table.columns if column.is_text]
    if not names:
        return {}
    sql = f"SELECT {', '.join(map(quote, names))} FROM {table.sql_name} LIMIT {_SAMPLED_ROWS}"
    rows = connection.run(sql, _SAMPLED_ROWS, _PROFILE_SECONDS).rows
    samples = {}
    for index, name in enumerate(names):
        values = (row[index] for row in rows)
        seen = Counter(v for v in values if isinstance(v, str) and 0 < len(v) <= _LONGEST_SAMPLE)
        samples[table.full_name, name] = [v for v, _ in seen.most_common(_SAMPLES_PER_COLUMN)]
    return samples
