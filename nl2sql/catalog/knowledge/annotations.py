"""Hold what a data dictionary or a dbt manifest says of a source, and put it into the catalog."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Protocol, TypeVar

from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.knowledge.entries import Term
from nl2sql.catalog.words import spaced
from nl2sql.sources.schema import Column, Reference, Table

Place = tuple[str, str]  # a table's full name, and a column's name or "" for the table itself
_Named = TypeVar("_Named", Table, Column)


@dataclass
class Annotations:
    """These are the statements that fit a source, under the source's own spelling of each name."""

    comments: dict[Place, str] = field(default_factory=dict)
    references: dict[Place, Reference] = field(default_factory=dict)
    primary_keys: dict[str, list[str]] = field(default_factory=dict)
    terms: list[tuple[Term, str]] = field(default_factory=list)  # each with its origin
    # These are sentences with the place and the cause, kept in order and without repeats.
    left_out: dict[str, None] = field(default_factory=dict)

    def leave_out(self, origin: str, what: str, why: str) -> None:
        self.left_out[f"{origin}: {what} is left out, since {why}."] = None

    def applied_to(self, catalog: Catalog) -> Catalog:
        """Return the catalog with the comments and keys. Keys that the source declares stay."""
        if not (self.comments or self.references or self.primary_keys):
            return catalog
        return catalog.with_tables([self._table(table) for table in catalog.tables])

    def _table(self, table: Table) -> Table:
        is_declared = any(column.primary_key for column in table.columns)
        key = [] if is_declared else self.primary_keys.get(table.full_name, [])
        columns = tuple(self._column(table, column, key) for column in table.columns)
        comment = self.comments.get((table.full_name, ""), table.comment)
        return table.model_copy(update={"columns": columns, "comment": comment})

    def _column(self, table: Table, column: Column, key: list[str]) -> Column:
        place, own = (table.full_name, column.name), column.references
        changes = {
            "comment": self.comments.get(place, column.comment),
            "primary_key": column.primary_key or column.name in key,
            "references": own if own and not own.inferred else self.references.get(place, own),
        }
        return column.model_copy(update=changes)


class Document(Protocol):
    """A document is a file of notes that speaks of tables and columns by name."""

    def annotate(self, catalog: Catalog, found: Annotations) -> None:
        """Add to `found` what fits the catalog, and say there why the rest does not."""


def find_table(catalog: Catalog, name: str) -> Table | None:
    """Find a table as people write it: `Order Items` or `shop.order_items` for `order_items`."""
    if table := catalog.table(name):
        return table
    namespace, _, bare = name.strip(". ").rpartition(".")
    alike = _alike(bare, ((table.name, table) for table in catalog.tables))
    # A table in another named schema is another table. The default one has no name to compare.
    wanted = (None, namespace.rpartition(".")[2].casefold())
    alike = [
        t for t in alike if not namespace or (t.namespace and t.namespace.casefold()) in wanted
    ]
    return alike[0] if len(alike) == 1 else None


def find_column(table: Table, name: str) -> Column | None:
    """Find a column whatever its letter case, spaces and quotes, unless two would then fit."""
    if column := table.column(name):
        return column
    alike = _alike(name, ((column.name, column) for column in table.columns))
    return alike[0] if len(alike) == 1 else None


@lru_cache(maxsize=50_000)
def squeezed(name: str) -> str:
    """Return only the letters and digits of a name, in lower case."""
    return spaced(name).replace(" ", "")


def _alike(name: str, named: Iterable[tuple[str, _Named]]) -> list[_Named]:
    wanted = squeezed(name)
    return [each for own, each in named if wanted and squeezed(own) == wanted]
