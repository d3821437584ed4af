"""Fetch a DuckDB result without the changes that its Python driver makes in silence.

The driver gives a month as 30 days, drops nanoseconds, turns infinity into the year 9999 and
lengthens 0.1::FLOAT. `query()` renames a second column `a` to `a_1`.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import duckdb
from duckdb.sqltypes import DuckDBPyType

from nl2sql.sources.source import Fetch

TOO_LARGE = "a row holds too many values for the memory limit"

_BYTES_PER_ITEM = 40  # in Python, for a number in a list
_INFINITE = "CASE WHEN isinf({0}) THEN {0}::VARCHAR END"
_IN_ISO = "replace({0}::VARCHAR, ' ', 'T')"
# For each type, this SQL gives the exact value, or NULL for a row that the driver gets right.
_EXACT = {
    "DATE": _INFINITE,
    "TIMESTAMP": _INFINITE,
    "TIMESTAMP WITH TIME ZONE": _INFINITE,
    "TIMESTAMP_NS": f"CASE WHEN isinf({{0}}) OR epoch_ns({{0}}) % 1000 <> 0 THEN {_IN_ISO} END",
    "TIME_NS": "{0}::VARCHAR",
    "FLOAT": "{0}::VARCHAR::DOUBLE",
}


def execute_exactly(
    db: duckdb.DuckDBPyConnection, sql: str, described: Sequence[Sequence[Any]], memory_mb: int
) -> tuple[list[str], Fetch]:
    """Start a query, and return its column names and a way to fetch its exact values.

    `described` holds each column's name and type. A row whose lists alone would take more than
    `memory_mb` in Python raises an error that says `TOO_LARGE`.
    """
    names = _original_names(db, sql, [name for name, *_ in described])
    exact = {
        index: form.format(f"#{index + 1}")
        for index, (_, kind, *_) in enumerate(described)
        if (form := "{0}::VARCHAR" if re.search(r"\bINTERVAL\b", kind) else _EXACT.get(kind))
    }
    added = list(exact.values())
    lists = {f"#{n}": kind for n, (_, kind, *_) in enumerate(described, 1) if holds_lists(kind)}
    if lists:
        items = " + ".join(_items_sql(cell, db.sqltype(kind)) for cell, kind in lists.items())
        most = (memory_mb << 20) // _BYTES_PER_ITEM
        added.append(f"CASE WHEN {items} > {most} THEN error('{TOO_LARGE}') END")
    db.execute(f"SELECT {', '.join(['*', *added])} FROM query(?)", [sql])

    def exact_row(row: Sequence[Any]) -> list[Any]:
        values = list(row[: len(names)])
        for index, value in zip(exact, row[len(names) :][: len(exact)], strict=True):
            if value is not None:
                values[index] = value
        return values

    if not added:
        return names, db.fetchmany
    return names, lambda count: list(map(exact_row, db.fetchmany(count)))


def holds_lists(type_name: str) -> bool:
    """Tell whether a type is, or holds, a list or a map."""
    return re.search(r"\[\d*\]|\bMAP\(", type_name) is not None


def _items_sql(value: str, kind: DuckDBPyType) -> str:
    """Return SQL for the number of plain values in a value, at any depth."""
    if kind.id in ("list", "array", "map"):
        inner: Any = kind.children[1 if kind.id == "map" else 0][1]
        items = f"map_values({value})" if kind.id == "map" else value
        each = _items_sql("item", inner)
        counts = f"list_sum(list_transform({items}, lambda item: {each}))"
        return f"coalesce({f'len({items})' if each == '1' else counts}, 0)"
    if kind.id == "struct":
        fields: list[tuple[str, Any]] = list(kind.children)
        return (
            " + ".join(
                _items_sql(f"struct_extract_at({value}, {place})", field)
                for place, (_, field) in enumerate(fields, 1)
            )
            or "1"
        )
    return "1"


def _original_names(db: duckdb.DuckDBPyConnection, sql: str, names: list[str]) -> list[str]:
    """Return the query's own column names, where `query()` may have renamed a repeated one."""
    folded = {name.casefold() for name in names}
    if any(re.fullmatch(r".+_\d+", name) and name.rpartition("_")[0] in folded for name in folded):
        with suppress(duckdb.ParserException):
            return [row[0] for row in db.execute("FROM query(?)", [f"DESCRIBE {sql}"]).fetchall()]
    return names
