"""The ways in which the rows of a table could be ranked, as the schema offers them."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from nl2sql.agent.intent.naming import said
from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.words import name_words
from nl2sql.sources.schema import Column, Table

Kind = Literal["money", "count", "amount", "rating", "own"]

_ROLES = {
    "quantity": "quantity|qty|unit|volume|hour|minute|duration|point|goal",
    "price": "price|cost|fee|rate",
    "money": "amount|total|revenue|sale|value|profit|payment",
    "rating": "star|rating|score|grade",
    "label": "[a-z]?id|code|no|number|year|month|day|zip|phone|latitude|longitude",
}


class Measure(NamedTuple):
    kind: Kind
    words: str  # as in "the highest …"


def measures_of(table: Table, catalog: Catalog) -> list[Measure]:
    children = _children(table, catalog)
    below = [*children, *(each for child in children for each in _children(child, catalog))]
    return list(
        dict.fromkeys(
            [
                *(measure for each in below for measure in totals_of(each)),
                *(Measure("count", f"number of {said(child)}") for child in children),
                *(Measure("own", f"{table.name}.{c.name}") for c in figures_of(table)),
            ]
        )
    )


def totals_of(table: Table) -> Iterator[Measure]:
    by_role = {_role(column): f"{table.name}.{column.name}" for column in figures_of(table)[::-1]}
    if "quantity" in by_role and "price" in by_role:
        yield Measure("money", f"total of {by_role['quantity']} * {by_role['price']}")
    if "money" in by_role:
        yield Measure("money", f"total of {by_role['money']}")
    if "quantity" in by_role:
        yield Measure("amount", f"total of {by_role['quantity']}")
    if "rating" in by_role:
        yield Measure("rating", f"average of {by_role['rating']}")


def figures_of(table: Table) -> list[Column]:
    plain = (c for c in table.columns if c.is_number and not c.primary_key and not c.references)
    return [column for column in plain if _role(column) != "label"]


def prices_of(table: Table) -> list[Column]:
    return [column for column in figures_of(table) if _role(column) == "price"]


def _role(column: Column) -> str | None:
    last_first = name_words(column.name)[::-1]
    roles = (r for word in last_first for r, words in _ROLES.items() if re.fullmatch(words, word))
    return next(roles, None)


def _children(table: Table, catalog: Catalog) -> list[Table]:
    """The biggest first."""
    found = {
        link.end.full_name: link.end
        for link in catalog.keys.links(table)
        if link.end is not table
        and (key := link.end.column(link.pairs[0][1]))
        and key.references
        and catalog.table(key.references.table) is table
    }
    return sorted(found.values(), key=lambda child: -(child.row_count or 0))
