"""Put the keys that the user has corrected, added or removed into the catalog."""

from collections.abc import Sequence

from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.keys import with_references
from nl2sql.catalog.knowledge.annotations import Place
from nl2sql.catalog.knowledge.entries import KeyCorrection
from nl2sql.sources.schema import Reference


def corrected(catalog: Catalog, corrections: Sequence[KeyCorrection]) -> Catalog:
    """Return the catalog with each correction that fits it. One outranks even a declared key."""
    changes: dict[Place, Reference | None] = {}
    for each in corrections:
        if (own := _place(catalog, each.table, each.column)) and not why_unfit(each, catalog):
            parent = _place(catalog, each.parent_table, each.parent_column)
            changes[own] = Reference(table=parent[0], column=parent[1]) if parent else None
    if not changes:
        return catalog
    return catalog.with_tables([with_references(table, changes) for table in catalog.tables])


def why_unfit(correction: KeyCorrection, catalog: Catalog) -> str | None:
    """Say which column of a correction the source lacks, or return None if it has both."""
    named = [(correction.table, correction.column)]
    if correction.parent_table:
        named.append((correction.parent_table, correction.parent_column))
    lacking = (".".join(names) for names in named if not _place(catalog, *names))
    return next((f"there is no column {name}" for name in lacking), None)


def _place(catalog: Catalog, table_name: str, column_name: str) -> Place | None:
    table = catalog.table(table_name)
    column = table and table.column(column_name)
    return (table.full_name, column.name) if table and column else None
