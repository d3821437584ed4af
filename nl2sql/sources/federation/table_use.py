"""Work out what a query needs of one table: which rows, which columns, and how many rows."""

from collections.abc import Iterator, Mapping

from sqlglot import exp

from nl2sql.sources.schema import Column, Table
from nl2sql.sources.scopes import conjuncts, from_entries

_ALL_COLUMNS = (exp.Columns, exp.PositionalColumn, exp.Pivot, exp.Summarize, exp.Describe)
_ORDINARY_JOINS = ("", "INNER", "OUTER", "CROSS")


class TableUse:
    """A use is one place where a query reads a table. It tells which of the rows matter there.

    `stored` has the table of each node that names one, by the node's id.
    """

    def __init__(self, node: exp.Table, stored: Mapping[int, Table]) -> None:
        self._stored = stored
        self.table = stored[id(node)]
        self._node: exp.Expr = node
        # `(SELECT a, b FROM t) AS x`, as HiddenNames writes it, is read as `t` itself.
        inner = node.parent_select
        if (
            inner
            and isinstance(inner.parent, exp.Subquery)
            and _has_only(inner, "expressions", "from_")
        ):
            is_plain = all(isinstance(each, exp.Column | exp.Star) for each in inner.expressions)
            self._node = inner.parent if is_plain and _is_unaltered(node) else node
        clause = self._node.parent
        select = clause.parent if isinstance(clause, exp.From | exp.Join) else None
        is_known = isinstance(select, exp.Select) and _is_unaltered(self._node)
        self._select = select if is_known and select and _has_plain_joins(select) else exp.Select()
        self._joins = self._select.args.get("joins") or []
        self._sources = from_entries(self._select)

    def tests(self) -> Iterator[exp.Expr]:
        """Yield the conditions that a row of the table must pass to affect the result.

        That holds only for the conditions that NULL fails, and the caller uses no others.
        """
        if where := self._select.args.get("where"):
            yield from conjuncts(where.this)
        for position, join in enumerate(self._joins, 1):
            if self._is_filtered_by(position) and join.args.get("on"):
                yield from conjuncts(join.args["on"])

    def shared_keys(self) -> Iterator[tuple[Column, Table, Column]]:
        """Yield each column that USING joins on, with the table and column that it must equal."""
        if len(self._joins) == 1 and self._is_filtered_by(1):
            [source] = (each for each in self._sources if each is not self._node)
            other = self._stored.get(id(source)) if _is_unaltered(source) else None
            for name in self._joins[0].args.get("using") or ():
                own, theirs = self.table.column(name.name), other and other.column(name.name)
                if own and other and theirs:
                    yield own, other, theirs

    def _is_filtered_by(self, position: int) -> bool:
        """Tell whether the join at `position` drops the rows of this table that have no match."""
        side = self._joins[position - 1].side
        is_joined_here = self._sources[position] is self._node
        is_joined_before = any(source is self._node for source in self._sources[:position])
        return (is_joined_here and side in ("", "LEFT")) or (is_joined_before and not side)

    def own_column(self, node: exp.Expr) -> Column | None:
        """Return the column of this table that `node` names, if it names one."""
        return self.table.column(node.name) if self._source_of(node) is self._node else None

    def other_column(self, node: exp.Expr) -> tuple[Table, Column] | None:
        """Return the table and column that `node` names, among the stored tables of this SELECT."""
        source = self._source_of(node)
        table = self._stored.get(id(source)) if source and _is_unaltered(source) else None
        column = table.column(node.name) if table else None
        return (table, column) if table and column else None

    def _source_of(self, node: exp.Expr) -> exp.Expr | None:
        if not isinstance(node, exp.Column):
            return None
        if node.table:
            found = [s for s in self._sources if s.alias_or_name.lower() == node.table.lower()]
        else:
            tables = [
                self.table if s is self._node else self._stored.get(id(s)) for s in self._sources
            ]
            pairs = zip(self._sources, tables, strict=True)
            found = [source for source, table in pairs if table is None or table.column(node.name)]
        return found[0] if len(found) == 1 else None

    def rows_needed(self) -> int | None:
        """Return the query's LIMIT if any rows of that number will do, and otherwise None."""
        select, limit = self._select, self._select.args.get("limit")
        if not _has_only(select, "expressions", "from_", "limit") or not isinstance(
            limit, exp.Limit
        ):
            return None
        # A function that the parser does not know may be an aggregate.
        is_by_row = not select.find(exp.AggFunc, exp.Window, exp.Anonymous, exp.Explode)
        is_count = _has_only(limit, "expression") and limit.expression.is_int
        return int(limit.expression.name) if is_by_row and is_count else None


def columns_needed(tree: exp.Expr, table: Table) -> list[Column]:
    """Return the columns that the query names anywhere, or all if it may read some unnamed."""
    named = {identifier.name.casefold() for identifier in tree.find_all(exp.Identifier)}
    aliases = {source.alias_or_name.casefold() for source in tree.find_all(exp.Table)}
    reads_all = (
        tree.find(*_ALL_COLUMNS)
        or any(not isinstance(star.parent, exp.Count) for star in tree.find_all(exp.Star))
        or any(join.method for join in tree.find_all(exp.Join))
        or not all(map(_is_unaltered, tree.find_all(exp.Table)))
        or any(column.name.casefold() in aliases for column in tree.find_all(exp.Column))
    )
    needed = [column for column in table.columns if reads_all or column.name.casefold() in named]
    return needed or [table.columns[0]]


def _has_only(node: exp.Expr, *parts: str) -> bool:
    return all(name in parts for name, part in node.args.items() if part)


def _is_unaltered(source: exp.Expr) -> bool:
    """Tell whether a table is read as it is: not sampled, pivoted or given other column names."""
    return _has_only(source, "this", "db", "catalog", "alias") and not source.alias_column_names


def _has_plain_joins(select: exp.Expr) -> bool:
    joins = select.args.get("joins") or ()
    is_plain = all(not join.method and join.kind in _ORDINARY_JOINS for join in joins)
    return is_plain and not select.args.get("sample")
