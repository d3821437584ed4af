"""Convert a server's types and values for DuckDB, and DuckDB's values for a server."""

import re
from typing import Any

from nl2sql.sources.dialects import Server
from nl2sql.sources.rows.result import as_text, plain
from nl2sql.sources.schema import Column, literal

_TYPES = {
    r"bigint unsigned.*": "HUGEINT",
    r"((tiny|small|medium|big)?int|integer|year)(\(\d+\))?( unsigned)?( zerofill)?": "BIGINT",
    r"(numeric|decimal)\(([12]?\d|3[0-8]), ?(\d+)\)[ a-z]*": r"DECIMAL(\2,\3)",
    r"(numeric|decimal|real|float|double)(\(.*\))?[ a-z]*": "DOUBLE",
    r"(boolean|date|uuid)": r"\1",
    r"timestamp(\(\d+\))? with time zone": "TIMESTAMPTZ",
    r"(timestamp|datetime)(\(\d+\))?": "TIMESTAMP",
    r"time(\(\d+\))?": "TIME",
    r"jsonb?": "JSON",
    r".*": "VARCHAR",
}


def copied_type(column: Column) -> str:
    """Return the DuckDB type that holds the copy of a server's column."""
    matches = ((re.fullmatch(form, column.type, re.S), own) for form, own in _TYPES.items())
    return next(match.expand(own).upper() for match, own in matches if match)


def is_padded(column: Column) -> bool:
    """Tell whether the server pads the column's text with spaces, as it does for CHAR(n)."""
    return bool(re.fullmatch(r"char(\(\d+\))?", column.type))


def copied_text(value: Any, column: Column) -> str | None:
    """Write a server's value as text that DuckDB can cast to the column's `copied_type`."""
    is_date = column.type.startswith(("date", "timestamp"))
    if value is None or (is_date and str(value).startswith("0000-00-00")):
        return None
    text = as_text(plain(value))
    return text.rstrip(" ") if is_padded(column) else text


def is_comparable(column: Column, server: Server) -> bool:
    """Tell whether a test of the column finds on the server every row that it would in DuckDB."""
    kind = copied_type(column)
    if kind == "TIMESTAMPTZ":
        return server.compares_zoned_timestamps
    return column.is_text or kind not in ("DOUBLE", "TIME", "JSON", "VARCHAR")


def server_literal(text: str, column: Column, server: Server, dialect: str) -> str:
    """Write a value, which DuckDB gave as text, for the server to compare with `column`."""
    kind = copied_type(column)
    if kind.startswith(("BIGINT", "HUGEINT", "DECIMAL", "BOOLEAN")):
        return text
    string = literal(text, dialect)
    return f"{kind} {string}" if server.needs_typed_literals and kind != "VARCHAR" else string
