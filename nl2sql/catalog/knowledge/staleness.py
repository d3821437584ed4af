"""Tell whether a saved term or example still fits the schema."""

import re
from contextlib import suppress

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.knowledge.entries import Entry, SavedExample, Term
from nl2sql.sources.query_error import QueryError
from nl2sql.sources.source import Connection

_DOTTED = re.compile(r"(?<![\w.'@/])([^\W\d]\w+(?:\.[^\W\d]\w+)+)(?![\w'])")
_REMARK = re.compile(r"\s+\([^()']* [a-z]+ [a-z]+ [^()']*\)$")


def why_stale(entry: Entry, catalog: Catalog, connection: Connection) -> str | None:
    """Say why an entry no longer fits the source, or return None if it still does."""
    if isinstance(entry, Term):
        return why_term_is_stale(entry, catalog)
    assert isinstance(entry, SavedExample)
    try:
        connection.bind(entry.sql)
    except QueryError as error:
        return str(error).partition("\n")[0]
    return None


def why_term_is_stale(term: Term, catalog: Catalog) -> str | None:
    """Say which column in a term's meaning does not exist, or return None if they all do."""
    for dotted in _DOTTED.findall(term.meaning):
        owner, _, name = dotted.rpartition(".")
        table = catalog.table(owner)
        if not (table and table.column(name)) and not catalog.table(dotted):
            return f"there is no column {dotted}"
    known = {name.casefold() for name in catalog.names}
    with suppress(SqlglotError, RecursionError):
        tree = sqlglot.parse_one(without_remark(term.meaning), read=catalog.dialect)
        # Plain words such as "VIP or staff" may parse too, so this asks for surer signs of SQL.
        if tree.find(exp.Literal, exp.Null, exp.AggFunc) and tree.find(exp.Predicate, exp.AggFunc):
            for column in tree.find_all(exp.Column):
                if column.name.casefold() not in known and not column.is_star:
                    return f"there is no column {column.name}"
    return None


def without_remark(meaning: str) -> str:
    """Drop the few words in brackets that often follow the SQL condition in a term's meaning."""
    return _REMARK.sub("", meaning)
