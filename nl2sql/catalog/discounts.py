"""Tell from its values whether a discount is a fraction, a percentage or an amount of money."""

from contextlib import suppress

from nl2sql.catalog.sampling import MOST_SAMPLED_TABLES, first_rows
from nl2sql.catalog.words import name_words
from nl2sql.sources.query_error import QueryError
from nl2sql.sources.schema import Column, Table, quote
from nl2sql.sources.source import Connection

# These become a column's note.
FRACTION = "as a fraction"
PERCENTAGE = "as a percentage"
AMOUNT = "as an amount"
FLAG = "as 0 or 1"

_DISCOUNT = frozenset({"discount", "disc", "rebate"})
_OF_A_SHARE = frozenset({"pct", "percent", "percentage", "rate", "ratio"})
_OF_AN_AMOUNT = frozenset({"amount", "amt", "value", "total"})
_OF_THE_ROW = frozenset({"line", "item", "order", "sale", "unit", "price", "applied"})
_PROBE_SECONDS = 1


def discounts_of(table: Table) -> list[Column]:
    """Return a table's columns that hold a discount, unlike `discount_id` or `max_discount`."""
    allowed = _DISCOUNT | _OF_A_SHARE | _OF_AN_AMOUNT | _OF_THE_ROW
    return [
        column
        for column in table.columns
        if column.is_number and not column.references
        if (words := name_words(column.name)) and _DISCOUNT & {*words} and allowed >= {*words}
        if words[-1] != "price"
    ]


def scale_of(discount: Column) -> str | None:
    """Return how a discount is to be read. A file may have spelt it out, as "5%" or "€5"."""
    note = discount.note or ""
    if note in (FRACTION, PERCENTAGE, AMOUNT, FLAG):
        return note
    return FRACTION if "as fractions" in note else AMOUNT if note.startswith("in ") else None


def with_discounts_noted(connection: Connection, tables: list[Table]) -> list[Table]:
    """Return the tables with a note on each discount column that says how to read it."""
    probed = [table for table in tables if discounts_of(table)][:MOST_SAMPLED_TABLES]
    noted = {table.full_name: _noted(connection, table) for table in probed}
    return [noted.get(table.full_name, table) for table in tables]


def _noted(connection: Connection, table: Table) -> Table:
    columns = list(table.columns)
    for column in discounts_of(table):
        if scale_of(column):
            continue
        name = quote(column.name, table.dialect)
        rows = first_rows(table, name) if table.is_remote else table.sql_name
        # SQLite may hold text in a column of numbers, which adding to it turns into a number.
        sql = (
            f"SELECT min({name} + 0), max({name} + 0), max(abs({name} - round({name}))) FROM {rows}"
        )
        with suppress(QueryError, TypeError, ValueError):
            [found] = connection.run(sql, 1, _PROBE_SECONDS).rows
            lowest, highest, decimals = (float(each or 0) for each in found)
            note = _scale(column, highest, has_decimals=decimals > 0) if lowest >= 0 else None
            columns[columns.index(column)] = column.model_copy(update={"note": note})
    return table.model_copy(update={"columns": tuple(columns)})


def _scale(column: Column, highest: float, has_decimals: bool) -> str | None:
    words = {*name_words(column.name)}
    if words & _OF_AN_AMOUNT:
        return AMOUNT
    if highest > 100:
        return None if words & _OF_A_SHARE else AMOUNT
    if highest > 1 or (not has_decimals and words & _OF_A_SHARE):
        return PERCENTAGE
    return FLAG if highest == 1 and not has_decimals else FRACTION
