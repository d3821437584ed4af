"""Work out from a schema's names and keys what each row of a table earned, and what it cost.

A line with a quantity, a price and a discount earned `quantity * price * (1 - discount)`.
"""

from collections.abc import Callable, Iterator
from enum import IntEnum
from typing import NamedTuple

from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.ddl import as_name, as_table_name
from nl2sql.catalog.discounts import AMOUNT, FLAG, FRACTION, PERCENTAGE, discounts_of, scale_of
from nl2sql.catalog.words import name_words
from nl2sql.sources.schema import Column, Table


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_QUANTITY = _words("quantity qty unit hour night")
_PRICE = _words("price rate fee")
_TOTAL = _words("amount amt total subtotal revenue sale extended")
_COST = _words("cost buy purchase wholesale")
_CHARGED = _words("unit each sale selling sell sold net actual paid discounted final")
_LISTED = _words("list retail base standard regular")
# A name with any other word, such as `tax_amount` or `units_in_stock`, means something else.
_HARMLESS = _CHARGED | _LISTED
_HARMLESS |= _words("line item product order ordered invoice billed payment per hourly usd eur gbp")
_SALES = _words("sale order invoice booking ticket transaction payment bill receipt purchase")
_NO_SALES = _words("stock inventory return refund expense cost budget forecast cart supply payroll")


class Basis(IntEnum):
    """This is what a row's earnings are worked out from, the surest first."""

    OWN_PRICE = 0
    STORED_TOTAL = 1
    PARENTS_PRICE = 2  # It is today's price, which may not be the one that was paid.


class Takings(NamedTuple):
    """These are what one row of a table earned and cost, as SQL."""

    table: Table
    basis: Basis
    gross: str
    net: str  # after any discount
    cost: str | None
    is_sure: bool  # False where it has a discount that cannot be read


def in_sql(table: Table, column: Column) -> str:
    """Write a column with its table's name, quoted only where it must be."""
    return f"{as_table_name(table)}.{as_name(column.name, table.dialect)}"


def all_takings(catalog: Catalog) -> list[Takings]:
    """Return every way in which the source may record money coming in, the likeliest first."""
    found = (each for table in catalog.tables for each in takings_of(table, catalog))
    return sorted(found, key=lambda each: (each.basis, -(each.table.row_count or 0)))


def clear_takings(catalog: Catalog) -> Takings | None:
    """Return the one way in which the source records money coming in, if no other is as likely."""
    found = all_takings(catalog)
    # A parent's price and another table's stored total are as likely as each other.
    found = [each for each in found if each.basis == Basis.OWN_PRICE] or found
    return found[0] if len(found) == 1 and found[0].is_sure else None


def takings_of(table: Table, catalog: Catalog) -> list[Takings]:
    """Return what a table's rows earned, by the surest basis. There are several if columns tie."""
    if _NO_SALES & {*name_words(table.name)}:
        return []
    parents = parents_of(table, catalog)
    quantities = _named(table, _QUANTITY, unless=_PRICE | _TOTAL | _COST)
    prices, totals = _prices(table), _totals(table)
    if quantities and prices:
        return list(_priced(table, Basis.OWN_PRICE, quantities, [(table, prices)], parents))
    if not totals and not quantities and _SALES & {*name_words(table.name)[-1:]}:
        totals = prices  # Each row is the sale of one thing.
    if totals:
        cost = _cost(table, next(iter(quantities), None), parents, is_per_row=True)
        stored = (in_sql(table, total) for total in totals)
        return [Takings(table, Basis.STORED_TOTAL, each, each, cost, True) for each in stored]
    priced = [(parent, _prices(parent)) for parent in parents]
    return list(_priced(table, Basis.PARENTS_PRICE, quantities, priced, parents))


def _priced(
    table: Table,
    basis: Basis,
    quantities: list[Column],
    priced: list[tuple[Table, list[Column]]],
    parents: list[Table],
) -> Iterator[Takings]:
    prices = [(holder, price) for holder, columns in priced for price in columns]
    for quantity in quantities:
        cost = _cost(table, quantity, parents, is_per_row=False)
        for holder, price in prices:
            gross = f"{in_sql(table, quantity)} * {in_sql(holder, price)}"
            is_net = {"net", "discounted", "final", "paid"} & {*name_words(price.name)}
            net = gross if is_net else _discounted(gross, table, quantity, parents)
            yield Takings(table, basis, gross, net or gross, cost, is_sure=net is not None)


def _discounted(gross: str, table: Table, quantity: Column, parents: list[Table]) -> str | None:
    """Return an amount less the row's discount or else its order's, or None if that is unclear."""
    orders = [parent for parent in parents if _SALES & {*name_words(parent.name)}]
    found = [(t, c) for t in (table, *orders) for c in discounts_of(t) if scale_of(c) != FLAG]
    for holder, column in found:
        # One row without a discount would otherwise drop out of a total.
        discount = f"coalesce({in_sql(holder, column)}, 0)"
        scale = scale_of(column)
        if scale == FRACTION:
            return f"{gross} * (1 - {discount})"
        if scale == PERCENTAGE:
            return f"{gross} * (1 - {discount} / 100.0)"
        if scale == AMOUNT and holder is table:  # An order's amount cannot be taken off each line.
            is_per_unit = "unit" in name_words(column.name)
            return f"{gross} - {f'{in_sql(table, quantity)} * ' if is_per_unit else ''}{discount}"
    return None if found else gross


def _cost(
    table: Table, quantity: Column | None, parents: list[Table], is_per_row: bool
) -> str | None:
    """Return what a row cost. `is_per_row` says that a plain `cost` is not that of one unit."""
    for holder in (table, *parents):
        for column in _named(holder, _COST | {"cog"}, also=_TOTAL | {"price", "of", "good"}):
            words, cost = {*name_words(column.name)}, in_sql(holder, column)
            if not words & {"cost", "cog", "price"} or column in _prices(holder):
                continue
            is_whole = words & (_TOTAL | {"cog", "good", "line"})
            if holder is table and (is_whole or (is_per_row and "unit" not in words)):
                return cost
            if quantity and not is_whole:
                return f"{in_sql(table, quantity)} * {cost}"
    return None


def _prices(table: Table) -> list[Column]:
    """Return a table's prices of one unit: what was charged, rather than what was listed."""
    prices = _named(table, _PRICE, unless={"total", "amount", "extended", "line"})
    return _best(prices, lambda words: (not words & _CHARGED, bool(words & _LISTED)))


def _totals(table: Table) -> list[Column]:
    """Return a table's columns that hold all that a row earned."""
    totals = _named(table, _TOTAL, also={"price", "gross", "grand"}, unless={"unit", "each"})
    totals = [c for c in totals if name_words(c.name) != ("sale", "price")]
    if not _SALES & {*name_words(table.name)}:
        # Elsewhere a bare `total` or `amount` may as well count medals or grams.
        telling = _SALES | {"revenue", "price", "paid", "usd", "eur", "gbp"}
        totals = [column for column in totals if telling & {*name_words(column.name)}]
    return _best(totals, lambda words: ("net" not in words, "gross" in words))


def _best(columns: list[Column], rank: Callable[[set[str]], tuple[bool, bool]]) -> list[Column]:
    ranks = [rank({*name_words(column.name)}) for column in columns]
    return [column for column, own in zip(columns, ranks, strict=True) if own == min(ranks)]


_Words = frozenset[str] | set[str]


def _named(
    table: Table, wanted: _Words, also: _Words = frozenset(), unless: _Words = frozenset()
) -> list[Column]:
    """Return the figures with a `wanted` word in their name, and no word that changes its sense."""
    allowed = {*wanted, *also, *_HARMLESS, *name_words(table.name)} - {*unless}
    plain = (c for c in table.columns if c.is_number and not c.primary_key and not c.references)
    return [c for c in plain if (words := {*name_words(c.name)}) & wanted and words <= allowed]


def parents_of(table: Table, catalog: Catalog) -> list[Table]:
    """Return the other tables that a table's keys point at."""
    targets = filter(None, map(catalog.keys.target, table.columns))
    return list({t.full_name: t for t, _ in targets if t is not table}.values())
