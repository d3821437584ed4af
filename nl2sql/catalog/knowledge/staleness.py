"""Tell whether a saved term or example still fits the schema."""

import re
from collections.abc import Iterable

from sqlglot import exp

from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.knowledge.entries import Entry, SavedExample, Term
from nl2sql.catalog.knowledge.meanings import Meanings
from nl2sql.sources.query_error import QueryError
from nl2sql.sources.source import Connection

_DOTTED = re.compile(r"(?<![\w.'@/])([^\W\d]\w+(?:\.[^\W\d]\w+)+)(?![\w'])")
_STRING = re.compile(r"(?<!\w)'[^']*'")


def why_stale(
    entry: Entry, catalog: Catalog, connection: Connection, terms: Iterable[Term] = ()
) -> str | None:
    """Say why an entry no longer fits the source, or return None if it still does.

    `terms` are all the source's terms, on which a term may be built.
    """
    if isinstance(entry, Term):
        return why_term_is_stale(entry, Meanings(terms, catalog))
    assert isinstance(entry, SavedExample)
    try:
        connection.bind(entry.sql)
    except QueryError as error:
        return str(error).partition("\n")[0]
    return None


def why_term_is_stale(term: Term, meanings: Meanings) -> str | None:
    """Say why a term would mislead a model: it needs a missing column, or leads back to itself."""
    sound: set[Term] = set()

    def why(path: tuple[Term, ...]) -> str | None:
        *users, last = path
        if last in users:
            circle = " → ".join(each.term for each in path[users.index(last) :])
            return f"it is defined in a circle: {circle}"
        if missing := _missing_column(last, meanings):
            return f"there is no column {missing}" + (
                f", which '{last.term}' needs" if users else ""
            )
        for part in meanings.parts(last):
            if part not in sound and (found := why((*path, part))):
                return found
        sound.add(last)
        return None

    return why((term,))


def _missing_column(term: Term, meanings: Meanings) -> str | None:
    catalog, tree = meanings.catalog, meanings.tree(term)
    for dotted in _DOTTED.findall(_STRING.sub("", term.meaning)):
        owner, _, name = dotted.rpartition(".")
        table = catalog.table(owner)
        if not (table and table.column(name)) and not catalog.table(dotted):
            return str(dotted)
    if tree is None:
        return None
    # Plain words such as "VIP or staff" may parse too, so this asks for surer signs of SQL.
    is_sql = tree.find(exp.Literal, exp.Null, exp.AggFunc) and tree.find(exp.Predicate, exp.AggFunc)
    for column in tree.find_all(exp.Column):
        if column.is_star or meanings.holders(column) or meanings.term_named(column):
            continue
        is_unknown = column.name.casefold() not in meanings.stored_names
        if meanings.table_named(column) or (is_sql and is_unknown):
            return ".".join(part.name for part in column.parts)
    return None
