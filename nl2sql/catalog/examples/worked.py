"""Write a few questions and their SQL about the source's own tables, from its catalog.

A small model follows these better than any instruction, and in the prefix they are read once.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.ddl import as_name, as_table_name
from nl2sql.catalog.joins import Link
from nl2sql.catalog.measures import money_columns
from nl2sql.catalog.routes import join_clause
from nl2sql.catalog.words import name_words, spaced
from nl2sql.sources.dialects import dialect_named
from nl2sql.sources.schema import Column, Table


class WorkedExample(NamedTuple):
    """A worked example is a question about the source's own tables, with its SQL."""

    question: str
    sql: str


class _Key(NamedTuple):
    child: Table
    column: str
    parent: Table
    target: str
    label: Column  # of the parent


def worked_examples(catalog: Catalog) -> list[WorkedExample]:
    """Write an example of each shape that the schema allows, which is six at the most."""
    keys = list(_keys(catalog))
    extremes = filter(None, map(_extreme, catalog.tables))
    found = [next(extremes, None)]
    if keys:
        found += [_count_for_each(keys[0]), _without_any(keys[-1])]
    biggest_first = sorted(catalog.tables, key=lambda table: -(table.row_count or 0))
    found.append(next(filter(None, (_total_for_each(t, catalog) for t in biggest_first)), None))
    found.append(next(filter(None, (_self_join(t, catalog) for t in catalog.tables)), None))
    found += map(_count, catalog.tables[-1:])
    return [each for each in found if each]


def _extreme(table: Table) -> WorkedExample | None:
    label = _label(table)
    numbers = [c for c in _non_key_columns(table) if c.is_number]
    if not label or not numbers:
        return None
    return WorkedExample(
        f"What is the {spaced(label.name)} of the {_singular(table)} "
        f"with the highest {spaced(numbers[-1].name)}?",
        f"SELECT {_written(label, table)} FROM {as_table_name(table)} "
        f"ORDER BY {_written(numbers[-1], table)} DESC LIMIT 1",
    )


def _count_for_each(key: _Key) -> WorkedExample:
    parent, child = as_table_name(key.parent), as_table_name(key.child)
    label, target = f"{parent}.{_written(key.label, key.parent)}", f"{parent}.{key.target}"
    return WorkedExample(
        f"Show the {spaced(key.label.name)} of each {_singular(key.parent)} "
        f"and its number of {_plural(key.child)}.",
        f"SELECT {label}, count(*) FROM {parent} JOIN {child} "
        f"ON {child}.{key.column} = {target} GROUP BY {target}, {label}",
    )


def _without_any(key: _Key) -> WorkedExample:
    return WorkedExample(
        f"What is the {spaced(key.label.name)} of the {_plural(key.parent)} "
        f"without any {_singular(key.child)}?",
        f"SELECT {_written(key.label, key.parent)} FROM {as_table_name(key.parent)} "
        f"WHERE {key.target} NOT IN (SELECT {key.column} FROM {as_table_name(key.child)} "
        f"WHERE {key.column} IS NOT NULL)",
    )


def _total_for_each(facts: Table, catalog: Catalog) -> WorkedExample | None:
    """Add up a table's money for each row of a table above it, in one year if there are dates."""
    factors = money_columns(facts)
    paths = [[link] for link in _links_up(facts, catalog)] if factors else []
    paths += [[*path, link] for path in paths for link in _links_up(path[0].end, catalog)]
    labelled = [path for path in paths if _label(path[-1].end) and path[-1].end is not facts]
    # A date and a second join are what models leave out, so they make the best example.
    path = max(labelled, key=lambda each: (bool(_day(each)), len(each)), default=None)
    if not path or not (label := _label(owner := path[-1].end)):
        return None
    name, key = _qualified(label.name, owner), _qualified(path[-1].pairs[0][1], owner)
    amount = " * ".join(_qualified(column.name, facts) for column in factors)
    when = where = ""
    if day := _day(path):
        date = "DATE " if dialect_named(catalog.dialect).has_date_types else ""
        when = " in 2020"
        where = f" WHERE {day} >= {date}'2020-01-01' AND {day} < {date}'2021-01-01'"
    return WorkedExample(
        f"What is the total value of the {_plural(facts)} for each {_singular(owner)}{when}?",
        f"SELECT {name}, sum({amount}) FROM {as_table_name(facts)} "
        f"{' '.join(map(join_clause, path))}{where} GROUP BY {key}, {name}",
    )


def _links_up(table: Table, catalog: Catalog) -> list[Link]:
    """Return the links along a table's own foreign keys, to other tables."""
    own = {column.name for column in table.columns if column.references}
    links = (link for link in catalog.keys.links(table) if link.end is not table)
    return [link for link in links if link.pairs[0][0] in own and _is_unique(link, catalog)]


def _is_unique(link: Link, catalog: Catalog) -> bool:
    return tuple(theirs for _, theirs in link.pairs) in catalog.keys.unique_keys(link.end)


def _day(path: list[Link]) -> str | None:
    """Return the first date column on a path. One in its last table would not date the facts."""
    tables = [link.start for link in path]
    return next((_qualified(c.name, t) for t in tables for c in t.columns if c.is_date), None)


def _self_join(table: Table, catalog: Catalog) -> WorkedExample | None:
    """Name each row beside the row of the same table that its key points at."""
    label = _label(table)
    for column in table.columns:
        target = catalog.keys.target(column)
        if not label or not target or target[0] is not table or target[1] is column:
            continue
        role = spaced(column.name).removesuffix(" id")
        own, alias = (words.replace(" ", "_") for words in (_singular(table) or "own", role))
        alias = as_name(alias if alias and alias != own else "other", table.dialect)
        own = as_name(own, table.dialect)
        name = _written(label, table)
        return WorkedExample(
            f"Who or what is the {role} of each {_singular(table)}?",
            f"SELECT {own}.{name}, {alias}.{name} AS {alias} "
            f"FROM {as_table_name(table)} AS {own} JOIN {as_table_name(table)} AS {alias} "
            f"ON {own}.{_written(column, table)} = {alias}.{_written(target[1], table)}",
        )
    return None


def _count(table: Table) -> WorkedExample:
    return WorkedExample(
        f"How many {_plural(table)} are there?", f"SELECT count(*) FROM {as_table_name(table)}"
    )


def _keys(catalog: Catalog) -> Iterator[_Key]:
    for child in catalog.tables:
        for column in child.columns:
            target = column.references
            parent = catalog.table(target.table) if target else None
            if not target or not parent or parent is child or not parent.column(target.column):
                continue
            if label := _label(parent):
                theirs = as_name(target.column, parent.dialect)
                yield _Key(child, _written(column, child), parent, theirs, label)


def _written(column: Column, table: Table) -> str:
    return as_name(column.name, table.dialect)


def _qualified(column: str, table: Table) -> str:
    return f"{as_table_name(table)}.{as_name(column, table.dialect)}"


def _non_key_columns(table: Table) -> list[Column]:
    return [column for column in table.columns if not (column.references or column.primary_key)]


def _label(table: Table) -> Column | None:
    """Return the column to name a table's rows by: its first text column that is not a key."""
    return next((column for column in _non_key_columns(table) if column.is_text), None)


def _singular(table: Table) -> str:
    return " ".join(name_words(table.name))


def _plural(table: Table) -> str:
    said = re.sub(r"(?<=[^aeiou])y$", "ie", _singular(table))
    return said + ("es" if said.endswith(("s", "x", "ch", "sh")) else "s")
