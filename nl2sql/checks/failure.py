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
        # Every engine's wording is tried, since DuckDB passes on the errors of a joined server,
        # and a table that the user has hidden is reported in SQLite's words.
        unknown_column = "|".join(dialect.says_unknown_column for dialect in dialects())
        unknown_table = "|".join(dialect.says_unknown_table for dialect in dialects())
        if name := _name_in_message(unknown_column, message):
            near = nearest_columns(name, catalog)
        elif name := _name_in_message(unknown_table, message):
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
