"""Fill a budget with the best tables, the tables between them, and the columns that matter."""

import asyncio
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.ddl import table_ddl
from nl2sql.catalog.pruning.kept import Kept
from nl2sql.catalog.pruning.ranking import Ranked
from nl2sql.catalog.values import Mention
from nl2sql.catalog.words import fold, name_words, stem
from nl2sql.models.chat import CHARACTERS_PER_TOKEN
from nl2sql.models.embedding import Embedder
from nl2sql.sources.schema import Table

# The best tables lead: they keep their sample values and more columns, and the tables that join
# them to each other are kept too.
_LEADERS = 6
_COLUMNS_OF_A_LEADER = 30
_COLUMNS_OF_OTHERS = 12
_MOST_TRIED = 80


@dataclass(frozen=True)
class Pruned:
    """A pruned schema is the DDL that the model is shown, with the reason for each table in it."""

    ddl: str
    kept: list[Kept]


async def choose_schema(
    catalog: Catalog,
    question: str,
    values: Sequence[Mention],
    tokens: int,
    embedder: Embedder | None = None,
    first: Sequence[Ranked] = (),
    noted: Collection[str] = (),
) -> Pruned:
    """Return the part of the schema that a question needs, in about `tokens` tokens at most.

    The tables in `first` go before all others. `noted` are those that the user's notes name.
    """
    ranking = await asyncio.to_thread(lambda: catalog.ranking)
    similarities = await embedder.similarities(question, ranking.descriptions) if embedder else None
    ranked = [*first, *ranking.ranked(question, values, noted, similarities)]
    if not ranked:
        by_links = sorted(catalog.tables, key=lambda table: -len(catalog.keys.links(table)))
        ranked = [Ranked(table, 0, "nothing matched, and it has many keys") for table in by_links]
    return _fill_budget(catalog, question, values, ranked, tokens)


def _fill_budget(
    catalog: Catalog,
    question: str,
    values: Sequence[Mention],
    ranked: Sequence[Ranked],
    tokens: int,
) -> Pruned:
    """Write out the tables in the order of `ranked`, leaving out any that does not fit."""
    words = set(map(stem, fold(question).split()))
    holders = {(each.table, each.column) for each in values}
    room = tokens * CHARACTERS_PER_TOKEN
    texts: list[str] = []
    kept: dict[str, Kept] = {}
    for table, why, is_leader in _in_order(catalog, ranked):
        if table.full_name in kept:
            continue
        column_limits = [_COLUMNS_OF_A_LEADER, 4] if is_leader else [_COLUMNS_OF_OTHERS]
        for most in column_limits:
            narrow = _narrowed(table, words, holders, most)
            left_out = len(table.columns) - len(narrow.columns)
            if len(ddl := table_ddl(catalog, narrow, is_leader, left_out)) < room:
                room -= len(ddl) + 1
                texts.append(ddl)
                name = table.full_name
                kept[name] = Kept(table=name, why=why, columns_left_out=left_out)
                break
    return Pruned("\n".join(texts), list(kept.values()))


def _in_order(catalog: Catalog, ranked: Sequence[Ranked]) -> Iterator[tuple[Table, str, bool]]:
    """Yield each table to try, with the reason for it and whether it is a leader."""
    leaders: list[Table] = []
    for each in ranked[:_LEADERS]:
        yield each.table, each.why, True
        for path in catalog.keys.shortest_paths([each.table], leaders)[:2]:
            why = f"on the path from {each.table.full_name} to {path[-1].end.full_name}"
            yield from ((link.end, why, False) for link in path[:-1])
        leaders.append(each.table)
    yield from ((each.table, each.why, False) for each in ranked[_LEADERS:_MOST_TRIED])


def _narrowed(table: Table, words: set[str], holders: set[tuple[str, str]], most: int) -> Table:
    """Cut a table to `most` columns, preferring its keys and those that the question points at."""

    def worth(position: int) -> float:
        column = table.columns[position]
        own = [stem(word) in words for word in name_words(column.name)]
        is_needed = column.primary_key or (table.full_name, column.name) in holders
        named = 2 * sum(own) / (len(own) or 1)
        return (2 if is_needed else 0) + named + (0.5 if column.references else 0)

    if len(table.columns) <= most:
        return table
    best = sorted(range(len(table.columns)), key=worth, reverse=True)[:most]
    return table.model_copy(update={"columns": tuple(table.columns[i] for i in sorted(best))})
