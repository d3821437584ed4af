"""The tables that a question names."""

from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.words import fold, name_words, singular
from nl2sql.sources.schema import Table


def named_tables(question: str, catalog: Catalog) -> list[tuple[range, Table]]:
    """In the question's order, each with the positions of its words."""
    words = tuple(map(singular, fold(question).split()))
    found: dict[int, tuple[range, Table]] = {}
    for table in catalog.tables:
        own = name_words(table.name)
        for first in range(len(words)) if own and own[0] in words else ():
            is_longer = first not in found or len(found[first][0]) < len(own)
            if words[first : first + len(own)] == own and is_longer:
                found[first] = range(first, first + len(own)), table
    return [found[first] for first in sorted(found)]


def said(table: Table) -> str:
    return table.name.replace("_", " ")
