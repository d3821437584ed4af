"""Fetch a DuckDB result without the changes that its Python driver makes in silence.

The driver gives a month as 30 days, drops nanoseconds, turns infinity into the year 9999 and
lengthens 0.1::FLOAT. `query()` renames a second column `a` to `a_1`.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import duckdb

from nl2sql.sources.source import Fetch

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
    db: duckdb.DuckDBPyConnection, sql: str, described: Sequence[Sequence[Any]]
) -> tuple[list[str], Fetch]:
    """Start a query, and return its column names and a way to fetch its exact values.

    `described` holds each column's name and type.
    """
    names = _original_names(db, sql, [name for name, *_ in described])
    exact = {
        index: form.format(f"#{index + 1}")
        for index, (_, kind, *_) in enumerate(described)
        if (form := "{0}::VARCHAR" if re.search(r"\bINTERVAL\b", kind) else _EXACT.get(kind))
    }
    db.execute(f"SELECT {', '.join(['*', *exact.values()])} FROM query(?)", [sql])

    def exact_row(row: Sequence[Any]) -> list[Any]:
        values = list(row[: len(names)])
        for index, value in zip(exact, row[len(names) :], strict=True):
            if value is not None:
                values[index] = value
        return values

    if not exact:
        return names, db.fetchmany
    return names, lambda count: list(map(exact_row, db.fetchmany(count)))


def _original_names(db: duckdb.DuckDBPyConnection, sql: str, names: list[str]) -> list[str]:
    """Return the query's own column names, where `query()` may have renamed a repeated one."""
    folded = {name.casefold() for name in names}
    if any(re.fullmatch(r".+_\d+", name) and name.rpartition("_")[0] in folded for name in folded):
        with suppress(duckdb.ParserException):
            return [row[0] for row in db.execute("FROM query(?)", [f"DESCRIBE {sql}"]).fetchall()]
    return names
