"""Turn an engine's error into a verdict that marks the SQL and offers real names."""

import re

import sqlglot

from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.names import nearest, nearest_columns
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.dialects import dialects
from nl2sql.sources.query_error import QueryError, Span

_ANY_NAME = r'"([^"]+)"|: (?:\w+\.)?(\w+)$'


def failure_verdict(error: QueryError, sql: str, catalog: Catalog) -> Verdict:
    """Return the verdict on a query that failed or was refused."""
    message, span = str(error), error.span
    if error.stage != "guard":
        near: list[str] = []
        if name := unknown_column_in(message):
            near = nearest_columns(name, catalog)
        elif name := unknown_table_in(message):
            names = [table.full_name for table in catalog.tables]
            near = nearest(name, names) or names[:20]
        span = _span_of_name(name or _name_in_message(_ANY_NAME, message), sql, catalog.dialect)
        if near:
            # The engine's own guesses are dropped, since they are often from the wrong tables.
            message = f"{message.splitlines()[0]}\nNearest real names: {', '.join(near)}."
    return Verdict(
        layer="execution",
        outcome="refused" if error.is_refusal else "failed",
        rule=error.rule,
        message=message,
        sql=sql,
        span=span,
    )


def unknown_column_in(message: str) -> str | None:
    """Return the column that an error says is not there, if it says so.

    Every engine's wording is tried, since DuckDB passes on the errors of a joined server, and
    what the user has hidden is reported in SQLite's words.
    """
    return _name_in_message("|".join(each.says_unknown_column for each in dialects()), message)


def unknown_table_in(message: str) -> str | None:
    """Return the table that an error of any engine says is not there, if it says so."""
    return _name_in_message("|".join(each.says_unknown_table for each in dialects()), message)


def _name_in_message(pattern: str, message: str) -> str | None:
    match = re.search(pattern, message)
    return match[match.lastindex] if match and match.lastindex else None


def _span_of_name(name: str | None, sql: str, dialect: str) -> Span | None:
    if not name:
        return None
    for token in sqlglot.tokenize(sql, read=dialect):
        if token.text.casefold() == name.casefold():
            return token.start, token.end + 1
    return None
