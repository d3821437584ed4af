"""Find the measures by which a table's rows could be ranked, from the schema's names and keys."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.words import name_words, spaced
from nl2sql.sources.schema import Column, Table

MeasureKind = Literal["money", "count", "amount", "rating", "own"]  # "own" is a plain column

_ROLES = {
    "quantity": "quantity|qty|unit|volume|hour|minute|duration|point|goal",
    "price": "price|cost|fee|rate",
    "money": "amount|total|revenue|sale|value|profit|payment",
    "rating": "star|rating|score|grade",
    "label": "[a-z]?id|code|no|number|year|month|day|zip|phone|latitude|longitude",
}
# These speak of money that changed hands, in a question or as the last word of a made-up column.
MONEY_WORDS = "revenues?|sales|earn(?:s|ed|ings?)?|income|turnover|spen(?:t|ds?|ding)"


class Measure(NamedTuple):
    """A measure is one way to rank rows, such as the total of an amount."""

    kind: MeasureKind
    words: str  # They follow "the highest" in a choice.


def measures_of(table: Table, catalog: Catalog) -> list[Measure]:
    """Return a table's measures: totals and counts of the rows under it, then its own figures."""
    children = _children(table, catalog)
    below = [*children, *(each for child in children for each in _children(child, catalog))]
    return list(
        dict.fromkeys(
            [
                *(measure for each in below for measure in totals_of(each)),
                *(Measure("count", f"number of {spoken_name(child)}") for child in children),
                *(Measure("own", f"{table.name}.{c.name}") for c in figures_of(table)),
            ]
        )
    )


def totals_of(table: Table) -> Iterator[Measure]:
    """Yield the totals and averages that a table's column names suggest."""
    by_role = {_role(column): f"{table.name}.{column.name}" for column in figures_of(table)[::-1]}
    if "quantity" in by_role and "price" in by_role:
        yield Measure("money", f"total of {by_role['quantity']} * {by_role['price']}")
    if "money" in by_role:
        yield Measure("money", f"total of {by_role['money']}")
    if "quantity" in by_role:
        yield Measure("amount", f"total of {by_role['quantity']}")
    if "rating" in by_role:
        yield Measure("rating", f"average of {by_role['rating']}")


def amounts_for(name: str, catalog: Catalog) -> list[tuple[Table, str]]:
    """Return the amounts of money in each table, if an invented column's name speaks of one."""
    last = [word for word in spaced(name).split() if not word.isdigit()][-1:]
    if not any(re.fullmatch(f"{MONEY_WORDS}|amount|total|value", word) for word in last):
        return []
    totals = ((table, total) for table in catalog.tables for total in totals_of(table))
    return [(t, m.words.removeprefix("total of ")) for t, m in totals if m.kind == "money"]


def figures_of(table: Table) -> list[Column]:
    """Return a table's columns that measure something, unlike keys, codes and years."""
    plain = (c for c in table.columns if c.is_number and not c.primary_key and not c.references)
    return [column for column in plain if _role(column) != "label"]


def prices_of(table: Table) -> list[Column]:
    """Return a table's columns that are named like a price."""
    return [column for column in figures_of(table) if _role(column) == "price"]


def spoken_name(table: Table) -> str:
    """Return a table's name as a sentence would have it, such as "order items"."""
    return table.name.replace("_", " ")


def _role(column: Column) -> str | None:
    """Return what a column holds, going by the last word of its name that tells."""
    last_first = name_words(column.name)[::-1]
    roles = (r for word in last_first for r, words in _ROLES.items() if re.fullmatch(words, word))
    return next(roles, None)


def _children(table: Table, catalog: Catalog) -> list[Table]:
    """Return the tables that have a foreign key to this one, the biggest first."""
    found = {
        link.end.full_name: link.end
        for link in catalog.keys.links(table)
        if link.end is not table
        and (key := link.end.column(link.pairs[0][1]))
        and key.references
        and catalog.table(key.references.table) is table
    }
    return sorted(found.values(), key=lambda child: -(child.row_count or 0))
