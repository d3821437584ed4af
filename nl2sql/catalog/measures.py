"""Find the measures by which a table's rows could be ranked, from the schema's names and keys."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.money import clear_takings, in_sql, takings_of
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
    table: Table  # whose rows it adds up, counts or reads
    amount: str = ""  # the SQL of one row's figure; none where rows are counted

    @property
    def words(self) -> str:
        """Return the words that follow "the highest" in a choice."""
        if self.kind == "count":
            return f"number of {spoken_name(self.table)}"
        opening = {"own": "", "rating": "average of "}.get(self.kind, "total of ")
        return opening + self.amount


def measures_of(table: Table, catalog: Catalog) -> list[Measure]:
    """Return a table's measures: totals and counts of the rows under it, then its own figures."""
    children = _children(table, catalog)
    below = [*children, *(each for child in children for each in _children(child, catalog))]
    return list(
        dict.fromkeys(
            [
                *(measure for each in below for measure in totals_of(each, catalog)),
                *(Measure("count", child) for child in children),
                *(Measure("own", table, in_sql(table, column)) for column in figures_of(table)),
            ]
        )
    )


def totals_of(table: Table, catalog: Catalog) -> Iterator[Measure]:
    """Yield the totals and averages that a table's column names suggest."""
    by_role = {_role(column): in_sql(table, column) for column in figures_of(table)[::-1]}
    amounts = [each.net for each in takings_of(table, catalog)]
    if not amounts and "quantity" in by_role and "price" in by_role:
        amounts.append(f"{by_role['quantity']} * {by_role['price']}")
    if "money" in by_role:
        amounts.append(by_role["money"])
    yield from (Measure("money", table, amount) for amount in dict.fromkeys(amounts))
    if "quantity" in by_role:
        yield Measure("amount", table, by_role["quantity"])
    if "rating" in by_role:
        yield Measure("rating", table, by_role["rating"])


def amounts_for(name: str, catalog: Catalog) -> list[tuple[Table, str]]:
    """Return the amounts of money in each table, if an invented column's name speaks of one."""
    last = "".join([word for word in spaced(name).split() if not word.isdigit()][-1:])
    if not re.fullmatch(f"{MONEY_WORDS}|amount|total|value", last):
        return []
    # The model is told of this one as the word's meaning, and a look must not say otherwise.
    if re.fullmatch(MONEY_WORDS, last) and (clear := clear_takings(catalog)):
        return [(clear.table, clear.net)]
    totals = (total for table in catalog.tables for total in totals_of(table, catalog))
    return [(each.table, each.amount) for each in totals if each.kind == "money"]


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
    if "discount" in last_first:  # A `discount_rate` is no price, and its amount is not earned.
        return "price" if last_first[0] == "price" else None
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
