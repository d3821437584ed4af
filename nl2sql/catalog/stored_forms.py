"""Find the columns whose type hides their form: times stored as numbers, and JSON."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from nl2sql.catalog.sampling import MOST_SAMPLED_TABLES, ColumnKey
from nl2sql.catalog.words import name_words
from nl2sql.sources.dialects import dialect_named
from nl2sql.sources.query_error import QueryError
from nl2sql.sources.schema import Column, Table, literal, quote
from nl2sql.sources.source import Connection

# These become a column's note. Each of the first has how many of its unit make a second.
_EPOCHS = {
    "seconds since 1970": 1,
    "milliseconds since 1970": 10**3,
    "microseconds since 1970": 10**6,
    "nanoseconds since 1970": 10**9,
}
_JSON = "JSON with the keys "

_OF_A_MOMENT = re.compile(
    r"at|on|ts|dt|utc|epoch|when|since|until|start|end|sent|seen|login|expir\w+"
    r"|\w*(?:time|date|stamp)|creat(?:ed|ion)|updated|modified|deleted|received|published|added"
)
_FIRST_SECOND, _LAST_SECOND = 6e8, 4.2e9  # These are in 1989 and 2103.
_PLAIN_KEY = re.compile(r"[^\W\d]\w{0,39}")
_LEAST_SHARE = 0.1  # of the rows that have a key. A rarer one may be data, such as an id.
_MOST_KEYS = 12
_ROWS = 200
_PROBE_SECONDS = 1


def units_per_second(column: Column) -> int | None:
    """Return how many of its units make a second, if a column counts time since 1970."""
    return _EPOCHS.get(column.note or "")


def may_hold_dates(column: Column) -> bool:
    """Tell whether a column is of a date's type, is text, or counts the time since 1970."""
    return column.is_date or column.is_text or bool(units_per_second(column))


def as_moment(column: Column, written: str, dialect: str) -> str:
    """Write the SQL that turns such a column, as it is `written`, into a date and time."""
    units = units_per_second(column)
    return dialect_named(dialect).from_epoch.format(
        f"{written} / {units}" if units != 1 else written
    )


def how_to_read(column: Column, written: str, dialect: str) -> str:
    """Tell a model how a column is stored and how to read it, or return "" if its type does."""
    if units_per_second(column):
        return f"{column.note}, so use {as_moment(column, written, dialect)}"
    if not (column.note or "").startswith(_JSON):
        return ""
    key = str(column.note).removeprefix(_JSON).partition(",")[0]
    example = dialect_named(dialect).json_text.format(
        column=written, key=literal(key), path=literal(f"$.{key}")
    )
    return f"{column.note}, read as {example}"


def with_forms_noted(
    connection: Connection,
    dialect: str,
    tables: list[Table],
    seen: Mapping[ColumnKey, Sequence[str]],
) -> list[Table]:
    """Return the tables with a note on each such column. `seen` has values of text columns."""

    def suspects(table: Table) -> list[Column]:
        return [
            column
            for column in table.columns
            if not column.note
            if _may_be_moment(column)
            or (column.is_date and not dialect_named(dialect).has_date_types)
            or column.type.casefold() in ("json", "jsonb")
            or any(text[:1] == "{" for text in seen.get((table.full_name, column.name), ())[:3])
        ]

    probed = [table for table in tables if suspects(table)][:MOST_SAMPLED_TABLES]
    noted = {table.full_name: _noted(connection, table, suspects(table)) for table in probed}
    return [noted.get(table.full_name, table) for table in tables]


def _may_be_moment(column: Column) -> bool:
    is_named = any(map(_OF_A_MOMENT.fullmatch, name_words(column.name)[-2:]))
    is_id = column.references or name_words(column.name)[-1:] == ("id",)
    return is_named and column.is_number and not is_id


def _noted(connection: Connection, table: Table, suspects: list[Column]) -> Table:
    names = ", ".join(quote(column.name, table.dialect) for column in suspects)
    try:
        sql = f"SELECT {names} FROM {table.sql_name} LIMIT {_ROWS}"
        rows = connection.run(sql, _ROWS, _PROBE_SECONDS).rows
    except QueryError:
        return table
    notes = {}
    for index, column in enumerate(suspects):
        values = [row[index] for row in rows if row[index]]  # 0 often stands for "never".
        notes[column.name] = _epoch_of(values) or _keys_of(values)
    columns = (c.model_copy(update={"note": notes.get(c.name, c.note)}) for c in table.columns)
    return table.model_copy(update={"columns": tuple(columns)})


def _epoch_of(values: list[Any]) -> str | None:
    if not values or not all(isinstance(value, int | float) for value in values):
        return None
    # An hour written as 2024010512 is in the same range as a count of seconds.
    if all(re.fullmatch(r"(19|20)\d\d(0\d|1[0-2])([0-2]\d|3[01])\d*", str(v)) for v in values):
        return None
    for note, units in _EPOCHS.items():
        if min(values) >= _FIRST_SECOND * units and max(values) <= _LAST_SECOND * units:
            return note
    return None


def _keys_of(values: list[Any]) -> str | None:
    objects = []
    for value in values:
        with suppress(ValueError, RecursionError):
            objects.append(json.loads(value) if isinstance(value, str) else value)
    counts = Counter(key for each in objects if isinstance(each, dict) for key in each)
    least = _LEAST_SHARE * len(values)
    keys = [key for key, n in counts.most_common() if n >= least and _PLAIN_KEY.fullmatch(key)]
    return _JSON + ", ".join(keys[:_MOST_KEYS]) if keys else None
