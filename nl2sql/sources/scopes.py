"""Work out which table or CTE each name in a query means.

The guard, federation, the checks and the catalog all ask here. `stored_tables` and `cte_in_force`
follow the engine's rules strictly, since a table that passed for a CTE would escape the guard. The
rest is lenient, and ignores letter case, since it must also make sense of a query that is wrong.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from sqlglot import Dialect, exp

from nl2sql.sources.schema import Column, Table

_BUILT_IN = frozenset({"rowid", "oid", "_rowid_", "ctid"})


@dataclass(frozen=True, eq=False)
class Relation:
    """A relation is one entry of a FROM or JOIN clause: a table, CTE, subquery or function."""

    node: exp.Expr
    select: exp.Select
    table: Table | None  # None for a subquery, a CTE, a function or a name that is not there
    names: frozenset[str] | None  # its columns in lower case, or None if they are not known

    @property
    def alias(self) -> str:
        """Return its alias, or else its name, in lower case."""
        return self.node.alias_or_name.casefold()

    @property
    def qualifier(self) -> exp.Identifier | None:
        """Return the identifier by which the query refers to it, if there is one."""
        named = (self.node.args.get("alias") or self.node).this
        return named if isinstance(named, exp.Identifier) else None

    @property
    def join(self) -> exp.Join | None:
        """Return the JOIN that brings it in, or None for the entry after FROM."""
        return self.node.parent if isinstance(self.node.parent, exp.Join) else None

    def has(self, name: str) -> bool:
        """Tell whether it is known to have a column of that name."""
        return name.casefold() in (self.names or ())


@dataclass(frozen=True)
class StoredColumn:
    """A stored column is a column of a real table, with the relation that a query reads it by."""

    relation: Relation
    table: Table
    column: Column

    def __str__(self) -> str:
        return f"{self.table.full_name}.{self.column.name}"


class Scopes:
    """The scopes of a query resolve its columns, given a way to find a table by its name."""

    def __init__(self, tree: exp.Expr, find_table: Callable[[str], Table | None]) -> None:
        self._tree = tree
        self._find_table = find_table
        self._relations: dict[int, list[Relation]] = {}

    @cached_property
    def selects(self) -> list[exp.Select]:
        """Return every SELECT in the query, the outermost first."""
        return list(self._tree.find_all(exp.Select))

    @cached_property
    def columns(self) -> list[exp.Column]:
        """Return every place where a SELECT names a column."""
        found = self._tree.find_all(exp.Column)
        return [c for c in found if isinstance(c.this, exp.Identifier) and select_of(c)]

    @cached_property
    def tables(self) -> list[Table]:
        """Return the real tables that the query reads, each once."""
        read = (r.table for select in self.selects for r in self.relations(select) if r.table)
        return list({table.full_name: table for table in read}.values())

    def relations(self, select: exp.Select | None) -> list[Relation]:
        """Return the entries of one SELECT's FROM and JOIN clauses."""
        if select is None:
            return []
        if id(select) not in self._relations:
            self._relations[id(select)] = [self._relation(e, select) for e in from_entries(select)]
        return self._relations[id(select)]

    def _relation(self, node: exp.Expr, select: exp.Select) -> Relation:
        table, names = None, None
        defined = cte_of(node) or node
        if isinstance(defined, exp.CTE | exp.Subquery) and isinstance(defined.this, exp.Query):
            names = defined.alias_column_names or defined.this.named_selects
        elif isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
            table = self._find_table(f"{node.db}.{node.name}") or self._find_table(node.name)
            names = [column.name for column in table.columns] if table else None
        if names is None or "*" in names or node.args.get("pivots"):
            return Relation(node, select, None, None)
        if node is not defined or table:
            table, names = (None, None) if node.alias_column_names else (table, names)
        return Relation(node, select, table, frozenset(map(str.casefold, names)) if names else None)

    def visible(self, node: exp.Expr) -> Iterator[list[Relation]]:
        """Yield the relations that a name at `node` can mean, by query, from the inside out."""
        return map(self.relations, visible_selects(node))

    def owners(self, column: exp.Column) -> list[Relation]:
        """Return the relations that a column may belong to: several if it is ambiguous.

        A relation whose columns are not known counts only if no other in its query has the column.
        """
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
        """Return the relation that a column belongs to, or None unless there is exactly one."""
        owners = self.owners(column)
        return owners[0] if len(owners) == 1 else None

    def stored(self, node: exp.Expr | None) -> StoredColumn | None:
        """Return the real table's column that `node` names, or None if it is anything else."""
        node = node.unnest() if isinstance(node, exp.Paren) else node
        if isinstance(node, exp.Column) and (owner := self.owner(node)) and owner.table:
            column = owner.table.column(node.name)
            return StoredColumn(owner, owner.table, column) if column else None
        return None

    def is_unknown(self, column: exp.Column) -> bool:
        """Tell whether a column's name matches nothing that the query can see."""
        if self.owners(column) or output_named(column) or column.name.casefold() in _BUILT_IN:
            return False
        # A field of a struct reads like a column of a table.
        return not any(r.has(column.table) for rs in self.visible(column) for r in rs)


def select_of(node: exp.Expr) -> exp.Select | None:
    """Return the SELECT that `node` is directly in, or None in the ORDER BY of a UNION."""
    query = node.find_ancestor(exp.Select, exp.SetOperation)
    return query if isinstance(query, exp.Select) else None


def visible_selects(node: exp.Expr) -> Iterator[exp.Select]:
    """Yield the queries whose tables a name at `node` can mean, from the inside out."""
    is_hidden = False
    while node.parent:
        is_source = isinstance(node.parent, exp.From | exp.Join) and node.arg_key == "this"
        is_hidden |= isinstance(node, exp.CTE) or (is_source and isinstance(node, exp.Subquery))
        node = node.parent
        if isinstance(node, exp.Select):
            if not is_hidden:
                yield node
            is_hidden = False


def from_entries(select: exp.Expr) -> list[exp.Expr]:
    """Return the tables, subqueries and functions of a query's FROM and JOIN clauses, in order."""
    clauses = [select.args.get("from_"), *(select.args.get("joins") or ())]
    return [clause.this for clause in clauses if clause]


def tables_in(select: exp.Select) -> list[exp.Table]:
    """Return the tables that a query itself names, even in brackets, but not its subqueries'."""
    return [table for table in select.find_all(exp.Table) if table.parent_select is select]


def aliased_table(column: exp.Column) -> exp.Table | None:
    """Return the table whose alias a column is written with."""
    select = column.parent_select
    while column.table and select:
        for table in tables_in(select):
            if table.alias.lower() == column.table.lower():
                return table
        select = select.parent_select
    return None


def stored_tables(tree: exp.Expr, dialect: str) -> list[exp.Table]:
    """Return each place where a query names a table of the database, not a CTE or a function."""
    named = (table for table in tree.find_all(exp.Table) if isinstance(table.this, exp.Identifier))
    return [table for table in named if not cte_in_force(table, dialect)]


def cte_in_force(table: exp.Table, dialect: str) -> exp.CTE | None:
    """Return the CTE that a table's name is sure to mean, in the letter case the engine reads."""
    if table.db or not isinstance(table.this, exp.Identifier):
        return None
    grammar = Dialect.get_or_raise(dialect)

    def folded(name: exp.Expr) -> str:
        return grammar.normalize_identifier(name.copy()).name

    in_force = (cte for cte, is_in_force in _ctes_around(table) if is_in_force)
    return next((c for c in in_force if folded(c.args["alias"].this) == folded(table.this)), None)


def cte_of(node: exp.Expr) -> exp.CTE | None:
    """Return the CTE that a table's name may be meant for, even one that is not yet in force."""
    if not isinstance(node, exp.Table) or node.db:
        return None
    ctes = (cte for cte, _ in _ctes_around(node))
    return next((cte for cte in ctes if cte.alias.casefold() == node.name.casefold()), None)


def _ctes_around(node: exp.Expr) -> Iterator[tuple[exp.CTE, bool]]:
    """Yield the CTEs of the queries around `node`, innermost first, and whether each is in force.

    Unless it is recursive, a CTE sees only the ones before it.
    """
    while parent := node.parent:
        if isinstance(parent, exp.With):
            for index, cte in enumerate(parent.expressions):
                yield cte, bool(parent.recursive) or node.index is None or index < node.index
        elif (clause := parent.args.get("with_")) and clause is not node:
            yield from ((cte, True) for cte in clause.expressions)
        node = parent


def reads_a_table(tree: exp.Expr, dialect: str) -> bool:
    """Tell whether a query's result rests on a stored table, so not one in a CTE that is unused."""
    parts, followed = [tree], set()
    while parts:
        for node in parts.pop().walk(prune=lambda node: isinstance(node, exp.With)):
            if not isinstance(node, exp.Table) or not isinstance(node.this, exp.Identifier):
                continue
            if (cte := cte_in_force(node, dialect)) is None:
                return True
            if id(cte) not in followed:
                followed.add(id(cte))
                parts.append(cte.this)
    return False


def output_named(column: exp.Column) -> exp.Alias | None:
    """Return the `... AS name` in a column's own query that its bare name may mean."""
    select = None if column.table else select_of(column)
    outputs = [each for each in select.expressions if isinstance(each, exp.Alias)] if select else []
    named = (output for output in outputs if output.alias.casefold() == column.name.casefold())
    return next((each for each in named if column.find_ancestor(exp.Alias) is not each), None)


def is_merged(name: str, relation: Relation) -> bool:
    """Tell whether USING or NATURAL merges the relation's column with an earlier relation's."""
    if not (join := relation.join):
        return False
    using = (each.name.casefold() for each in join.args.get("using") or ())
    return join.method == "NATURAL" or name.casefold() in using


def conjuncts(condition: exp.Expr | None) -> list[exp.Expr]:
    """Split a condition, or a whole WHERE or HAVING, into the tests that AND joins."""
    if isinstance(condition, exp.Where | exp.Having | exp.Paren):
        return conjuncts(condition.this)
    if isinstance(condition, exp.And):
        return [part for each in condition.flatten(unnest=False) for part in conjuncts(each)]
    return [condition] if condition else []


def _is_sorted_output(column: exp.Column) -> bool:
    return isinstance(column.parent, exp.Ordered) and output_named(column) is not None
