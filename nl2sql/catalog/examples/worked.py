"""Write a few questions and their SQL about the source's own tables, from its catalog.

A small model follows these better than any instruction, and in the prefix they are read once.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.ddl import as_name, as_table_name
from nl2sql.catalog.words import name_words, spaced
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
    """Write an example of each shape that the schema allows, which is five at the most."""
    keys = list(_keys(catalog))
    extremes = filter(None, map(_extreme, catalog.tables))
    found = [next(extremes, None)]
    if keys:
        found += [_count_for_each(keys[0]), _without_any(keys[-1])]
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


def _non_key_columns(table: Table) -> list[Column]:
    return [column for column in table.columns if not (column.references or column.primary_key)]


def _label(table: Table) -> Column | None:
    """Return the column to name a table's rows by: its first text column that is not a key."""
    return next((column for column in _non_key_columns(table) if column.is_text), None)


def _singular(table: Table) -> str:
    return " ".join(name_words(table.name))


def _plural(table: Table) -> str:
    return plural(_singular(table))


def plural(words: str) -> str:
    """Return a phrase with its last word as a regular English plural."""
    said = re.sub(r"(?<=[^aeiou])y$", "ie", words)
    return said + ("es" if said.endswith(("s", "x", "ch", "sh")) else "s")
