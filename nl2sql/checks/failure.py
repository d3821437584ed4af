"""Turn an engine's error into a verdict that marks the SQL and offers real names."""

import re

import sqlglot

from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.names import nearest, nearest_columns
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.query_error import QueryError, Span

_UNKNOWN_COLUMN = re.compile(
    r'no such column: (?:.+\.)?(.+)|(?:Referenced column|column named|column name) "([^"]+)"'
    r'|^column "?(?:\S+\.)?(.+?)"? does not exist'
    r"|Unknown column '(?:[^']+\.)?([^']+)'|Column '(?:[^']+\.)?([^']+)' cannot be resolved"
)
_UNKNOWN_TABLE = re.compile(
    r'no such table: (?:.+\.)?(.+)|Table with name "?(.+?)"? does not'
    r'|relation "(?:[^"]+\.)?([^"]+)" does not'
    r"|Table '(?:[^']+\.)?([^']+)' does"
)
_QUOTED = re.compile(r'"([^"]+)"|: (?:\w+\.)?(\w+)$')


def failure_verdict(error: QueryError, sql: str, catalog: Catalog) -> Verdict:
    message, span = str(error), error.span
    if error.stage != "guard":
        near: list[str] = []
        if name := _named(_UNKNOWN_COLUMN, message):
            near = nearest_columns(name, catalog)
        elif name := _named(_UNKNOWN_TABLE, message):
            names = [table.full_name for table in catalog.tables]
            near = nearest(name, names) or names[:20]
        span = _find(name or _named(_QUOTED, message), sql, catalog.dialect)
        if near:
            # The engine's own guesses are from the wrong tables as often as not.
            message = f"{message.splitlines()[0]}\nNearest real names: {', '.join(near)}."
    return Verdict(
        layer="execution",
        outcome="refused" if error.is_refusal else "failed",
        rule=error.rule,
        message=message,
        sql=sql,
        span=span,
    )


def _named(pattern: re.Pattern[str], message: str) -> str | None:
    match = pattern.search(message)
    return match[match.lastindex] if match and match.lastindex else None


def _find(name: str | None, sql: str, dialect: str) -> Span | None:
    for token in sqlglot.tokenize(sql, read=dialect) if name else ():
        if name and token.text.casefold() == name.casefold():
            return token.start, token.end + 1
    return None
