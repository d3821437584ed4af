"""Build the catalog of a source: its tables, their row counts and a few of their values."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

from nl2sql.catalog.discounts import with_discounts_noted
from nl2sql.catalog.joins import KeyGraph
from nl2sql.catalog.keys import with_inferred_keys
from nl2sql.catalog.pruning.ranking import Ranking
from nl2sql.catalog.sampling import (
    LONGEST_TEXT,
    MOST_TABLES_AT_OPENING,
    first_look,
    values_in_statistics,
)
from nl2sql.catalog.stored_forms import with_forms_noted
from nl2sql.catalog.values import ValueIndex
from nl2sql.catalog.words import fold, name_words, stem
from nl2sql.sources.query_error import QueryError
from nl2sql.sources.schema import Column, Table, quote
from nl2sql.sources.source import Connection

_SAMPLED_ROWS = 500
_SAMPLES_PER_COLUMN = 3
_LONGEST_SAMPLE = 40
_PROFILE_SECONDS = 2  # A slow view or a huge table then gets no count or samples.


@dataclass(frozen=True)
class Catalog:
    """A catalog holds what has been learned about a source: its tables, keys and stored values."""

    dialect: str
    tables: list[Table]
    samples: dict[tuple[str, str], list[str]]  # by table and column
    values: ValueIndex = field(default_factory=ValueIndex)

    @cached_property
    def names(self) -> list[str]:
        """Return the names of all its tables and columns, without repeats."""
        return list(dict.fromkeys(name for table in self.tables for name in table.names))

    @cached_property
    def words(self) -> frozenset[str]:
        """Return the words of its tables' and columns' names, in the singular."""
        return frozenset(word for name in self.names for word in name_words(name))

    @cached_property
    def stems(self) -> frozenset[str]:
        """Return the stems of the words in its names and comments."""
        commented: list[Table | Column] = [
            *self.tables,
            *(column for table in self.tables for column in table.columns),
        ]
        said = fold(" ".join(filter(None, (each.comment for each in commented)))).split()
        return frozenset(map(stem, [*self.words, *said]))

    @cached_property
    def keys(self) -> KeyGraph:
        return KeyGraph(self.tables)

    @cached_property
    def _by_name(self) -> dict[str, Table]:
        backwards = self.tables[::-1]  # so that the first table of a name wins
        by_name = {table.name.casefold(): table for table in backwards}
        return by_name | {table.full_name.casefold(): table for table in backwards}

    def table(self, name: str) -> Table | None:
        """Find a table by its full or its bare name, in any letter case."""
        return self._by_name.get(name.casefold())

    def with_tables(self, tables: list[Table]) -> "Catalog":
        """Return a catalog with other comments or keys. It shares this one's samples and values."""
        return replace(self, tables=tables)

    @cached_property
    def ranking(self) -> Ranking:
        """Return the index that ranks its tables for a question, to prune a large schema."""
        return Ranking(self.tables, self.keys)


def build_catalog(connection: Connection, dialect: str) -> Catalog:
    """Read a source's tables, counts, samples and keys. `fill_values` indexes its values later."""
    listed = connection.tables()
    remote, seen = first_look(connection, [table for table in listed if table.is_remote])
    sampled_tables = iter(remote)
    tables = [next(sampled_tables) if t.is_remote else _counted(connection, t) for t in listed]
    for table in tables:
        if not table.is_remote:
            with suppress(QueryError):
                seen |= _first_texts(connection, table)
    tables = with_forms_noted(connection, dialect, with_discounts_noted(connection, tables), seen)
    return Catalog(dialect, with_inferred_keys(connection, tables), _short_samples(seen))


def fill_values(connection: Connection, catalog: Catalog) -> None:
    """Index the stored values, and fetch any samples that were put off to open the source fast."""
    catalog.values.fill(connection, catalog.tables)
    remote = [table for table in catalog.tables if table.is_remote]
    if len(remote) > MOST_TABLES_AT_OPENING:
        catalog.samples.update(_short_samples(values_in_statistics(connection, remote)))


def _short_samples(seen: dict[tuple[str, str], list[str]]) -> dict[tuple[str, str], list[str]]:
    return {
        key: list(islice((v for v in values if 0 < len(v) <= _LONGEST_SAMPLE), _SAMPLES_PER_COLUMN))
        for key, values in seen.items()
    }


def _counted(connection: Connection, table: Table) -> Table:
    if table.row_count is not None:  # A data file is counted as it is read.
        return table
    try:
        counted = connection.run(f"SELECT count(*) FROM {table.sql_name}", seconds=_PROFILE_SECONDS)
    except QueryError:
        return table
    return table.model_copy(update={"row_count": counted.rows[0][0]})


def _first_texts(connection: Connection, table: Table) -> dict[tuple[str, str], list[str]]:
    """Return the values of each text column in the table's first rows, the commonest first."""
    names = [column.name for column in table.columns if column.is_text]
    if not names:
        return {}
    sql = f"SELECT {', '.join(map(quote, names))} FROM {table.sql_name} LIMIT {_SAMPLED_ROWS}"
    rows = connection.run(sql, _SAMPLED_ROWS, _PROFILE_SECONDS).rows
    samples = {}
    for index, name in enumerate(names):
        seen = Counter(row[index][:LONGEST_TEXT] for row in rows if isinstance(row[index], str))
        samples[table.full_name, name] = [value for value, _ in seen.most_common()]
    return samples
