"""Which table each name in a query means. Letter case is ignored, whatever the engine does."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from sqlglot import exp

from nl2sql.catalog.catalog import Catalog
from nl2sql.sources.schema import Column, Table

_BUILT_IN = frozenset({"rowid", "oid", "_rowid_", "ctid"})


@dataclass(frozen=True, eq=False)
class Relation:
    """An entry of a FROM clause."""

    node: exp.Expr
    select: exp.Select
    table: Table | None  # None for a subquery, a CTE, a function or a name that is not there
    names: frozenset[str] | None  # of its columns, folded. None where they are not known.

    @property
    def alias(self) -> str:
        return self.node.alias_or_name.casefold()

    @property
    def qualifier(self) -> exp.Expr | None:
        """The name by which the query refers to it."""
        named = (self.node.args.get("alias") or self.node).this
        return named if isinstance(named, exp.Identifier) else None

    @property
    def join(self) -> exp.Join | None:
        return self.node.parent if isinstance(self.node.parent, exp.Join) else None

    def has(self, name: str) -> bool:
        return name.casefold() in (self.names or ())


@dataclass(frozen=True)
class Stored:
    """A column of a real table, as a query uses it."""

    relation: Relation
    table: Table
    column: Column

    def __str__(self) -> str:
        return f"{self.table.full_name}.{self.column.name}"


class Scopes:
    def __init__(self, tree: exp.Expr, catalog: Catalog) -> None:
        self._tree = tree
        self._catalog = catalog
        self._relations: dict[int, list[Relation]] = {}

    @cached_property
    def selects(self) -> list[exp.Select]:
        """The outermost first."""
        return list(self._tree.find_all(exp.Select))

    @cached_property
    def columns(self) -> list[exp.Column]:
        found = self._tree.find_all(exp.Column)
        return [c for c in found if isinstance(c.this, exp.Identifier) and select_of(c)]

    @cached_property
    def tables(self) -> list[Table]:
        read = (r.table for select in self.selects for r in self.relations(select) if r.table)
        return list({table.full_name: table for table in read}.values())

    def relations(self, select: exp.Select | None) -> list[Relation]:
        if select is None:
            return []
        if id(select) not in self._relations:
            entries = [select.args.get("from_"), *(select.args.get("joins") or ())]
            self._relations[id(select)] = [self._relation(e.this, select) for e in entries if e]
        return self._relations[id(select)]

    def _relation(self, node: exp.Expr, select: exp.Select) -> Relation:
        table, names = None, None
        defined = cte_of(node) or node
        if isinstance(defined, exp.CTE | exp.Subquery) and isinstance(defined.this, exp.Query):
            names = defined.alias_column_names or defined.this.named_selects
        elif isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
            table = self._catalog.table(f"{node.db}.{node.name}") or self._catalog.table(node.name)
            names = [column.name for column in table.columns] if table else None
        if names is None or "*" in names or node.args.get("pivots"):
            return Relation(node, select, None, None)
        if node is not defined or table:
            table, names = (None, None) if node.alias_column_names else (table, names)
        return Relation(node, select, table, frozenset(map(str.casefold, names)) if names else None)

    def visible(self, node: exp.Expr) -> Iterator[list[Relation]]:
        """The relations that a name at `node` can mean, a query at a time from the inside out."""
        is_hidden = False
        while node.parent:
            is_source = isinstance(node.parent, exp.From | exp.Join) and node.arg_key == "this"
            is_hidden |= isinstance(node, exp.CTE) or (is_source and isinstance(node, exp.Subquery))
            node = node.parent
            if isinstance(node, exp.Select):
                if not is_hidden:
                    yield self.relations(node)
                is_hidden = False

    def owners(self, column: exp.Column) -> list[Relation]:
        """More than one where it is ambiguous. Relations that only might hold it come last."""
        if not column.table and column.arg_key == "this" and _is_sorted_output(column):
            return []
        for relations in self.visible(column):
            if column.table:
                relations = [r for r in relations if r.alias == column.table.casefold()]
            found = [r for r in relations if r.has(column.name)]
            found[1:] = [r for r in found[1:] if not is_merged(column.name, r)]
            if found := found or [r for r in relations if r.names is None]:
                return found
            if output_named(column):
                break
        return []

    def owner(self, column: exp.Column) -> Relation | None:
        owners = self.owners(column)
        return owners[0] if len(owners) == 1 else None

    def stored(self, node: exp.Expr | None) -> Stored | None:
        node = node.unnest() if isinstance(node, exp.Paren) else node
        if isinstance(node, exp.Column) and (owner := self.owner(node)) and owner.table:
            column = owner.table.column(node.name)
            return Stored(owner, owner.table, column) if column else None
        return None

    def is_unknown(self, column: exp.Column) -> bool:
        if self.owners(column) or output_named(column) or column.name.casefold() in _BUILT_IN:
            return False
        # A field of a struct reads like a column of a table.
        return not any(r.has(column.table) for rs in self.visible(column) for r in rs)


def select_of(node: exp.Expr) -> exp.Select | None:
    """The query that `node` is directly in. None in the ORDER BY of a UNION."""
    query = node.find_ancestor(exp.Select, exp.SetOperation)
    return query if isinstance(query, exp.Select) else None


def cte_of(node: exp.Expr) -> exp.CTE | None:
    query = node.parent if isinstance(node, exp.Table) and not node.db else None
    while query:
        for cte in query.ctes if isinstance(query, exp.Query) else ():
            if cte.alias.casefold() == node.name.casefold():
                return cte
        query = query.parent
    return None


def output_named(column: exp.Column) -> exp.Alias | None:
    """The `... AS name` of its own query that a bare name may mean."""
    select = None if column.table else select_of(column)
    outputs = [each for each in select.expressions if isinstance(each, exp.Alias)] if select else []
    named = (output for output in outputs if output.alias.casefold() == column.name.casefold())
    return next((each for each in named if column.find_ancestor(exp.Alias) is not each), None)


def is_merged(name: str, relation: Relation) -> bool:
    """Whether USING or NATURAL makes its column one with that of an earlier relation."""
    if not (join := relation.join):
        return False
    using = (each.name.casefold() for each in join.args.get("using") or ())
    return join.method == "NATURAL" or name.casefold() in using


def _is_sorted_output(column: exp.Column) -> bool:
    return isinstance(column.parent, exp.Ordered) and output_named(column) is not None
