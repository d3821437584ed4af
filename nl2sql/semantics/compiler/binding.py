"""Bind each name in a flat query to a field, forgiving the slips that have only one meaning."""

import re

from sqlglot import exp

from nl2sql.catalog.names import respellings
from nl2sql.semantics.compiler.query import (
    ROWS_OF,
    TAG,
    Compilation,
    FlatSelect,
    aggregate_around,
    clauses,
    copied,
    flat_selects,
    own_nodes,
)
from nl2sql.semantics.things import NotExpressibleError, Thing, snake
from nl2sql.semantics.view import FLAT_TABLE, Field

_COUNT_OF = re.compile(r"(\w+)_count|(?:number_of|num|count_of|total)_(\w+s)")
_WRITTEN = "written"  # in the `meta` of a flat table: the alias that the query gave it


def bind(tree: exp.Expr, compilation: Compilation) -> None:
    """Tag each SELECT from the flat table, and write its columns as fields under that tag."""
    defined = {cte.alias.casefold() for cte in tree.find_all(exp.CTE)}
    for select in list(tree.find_all(exp.Select)):
        _tag(select, defined, compilation)
    for select in flat_selects(tree):
        _Binder(FlatSelect(select, compilation)).bind()


def _tag(select: exp.Select, defined: set[str], compilation: Compilation) -> None:
    source = select.args["from_"].this if select.args.get("from_") else None
    joined = [join.this for join in select.args.get("joins") or []]
    stored = [
        each
        for each in (source, *joined)
        if isinstance(each, exp.Table) and each.name.casefold() not in defined
    ]
    has_columns = any(isinstance(node, exp.Column) for node in own_nodes(select))
    if not stored and (source or not has_columns):
        return
    if joined:
        raise NotExpressibleError("It joins the flat table, which already holds every table.")
    table = compilation.flat_table()
    if source:
        table.meta[_WRITTEN] = source.alias_or_name.casefold()
        if source.name.casefold() != FLAT_TABLE:
            if not (thing := compilation.view.thing_named(source.name)):
                raise NotExpressibleError(f"There is no table {source.name}.")
            table.meta[ROWS_OF] = thing.name
    select.set("from_", exp.From(this=table))


class _Binder:
    def __init__(self, flat: FlatSelect) -> None:
        self._flat = flat
        self._view = flat.view
        self._select = flat.select

    def bind(self) -> None:
        self._spell_out_star()
        for selected in list(self._select.expressions):
            self._bind_in(selected, aliases_first=False)
        self._spell_out_positions()
        for clause in clauses(self._select)[len(self._select.expressions) :]:
            self._bind_in(clause, aliases_first=not isinstance(clause, exp.Where))
        self._count_rows()
        if limit := self._select.args.get("limit"):
            self._bind_in(limit, aliases_first=True)

    def _count_rows(self) -> None:
        """Let a key that does not exist be counted or tested, but never shown."""
        for column in self._flat.columns(*clauses(self._select)):
            if self._view.field(column.name).kind != "row" or isinstance(column.parent, exp.Is):
                continue
            if not isinstance(count := aggregate_around(column), exp.Count):
                raise NotExpressibleError(f"The flat view has no column {column.name}.")
            if isinstance(count.this, exp.Distinct):
                count.set("this", count.this.expressions[0])

    def _spell_out_star(self) -> None:
        """Read `*` as the columns of the thing that the question is about."""
        if not any(each.is_star for each in self._select.expressions):
            return
        flat = self._flat
        named = (t for t in flat.asked.likeliest_first if flat.asked.names(t))
        thing = self._view.things[0] if len(self._view.things) == 1 else next(named, None)
        if not thing:
            raise NotExpressibleError("It does not say which table's columns `*` stands for.")
        stored = [flat.column(field) for field in self._view.fields_of(thing) if field.column]
        selected = [e for s in self._select.expressions for e in (stored if s.is_star else [s])]
        self._select.set("expressions", selected)

    def _spell_out_positions(self) -> None:
        group, order = self._select.args.get("group"), self._select.args.get("order")
        if group and group.find(exp.Rollup, exp.Cube, exp.GroupingSets):
            raise NotExpressibleError("It groups by sets, which the flat view cannot.")
        selected = self._select.expressions
        sorted_by = [each.this for each in order.expressions] if order else []
        for key in [*self._flat.groups, *sorted_by]:
            if isinstance(key, exp.Literal) and key.is_int and 1 <= int(key.name) <= len(selected):
                key.replace(selected[int(key.name) - 1].unalias().copy())
        self._flat.group_by(self._flat.groups)

    def _bind_in(self, clause: exp.Expr, aliases_first: bool) -> None:
        columns = [node for node in own_nodes(clause) if isinstance(node, exp.Column)]
        for column in [each for each in columns if not each.table.startswith(TAG)]:
            owner = self._owner(column)
            aliased = None if column.table else self._aliased(column, clause)
            fields = self._meanings(column)
            if aliased and (not fields or (aliases_first and not aggregate_around(column))):
                column.replace(exp.Paren(this=aliased) if _is_operand(column) else aliased)
            elif owner and fields:
                column.replace(exp.column(self._likeliest(column, fields).name, owner))
            elif owner and column.this.args.get("quoted") and _is_compared(column):
                column.replace(exp.Literal.string(column.name))
            elif owner and (key := self._key_counted_by(column.name)):
                count = exp.Count(this=exp.Distinct(expressions=[exp.column(key.name, owner)]))
                (column.parent if isinstance(column.parent, exp.Sum) else column).replace(count)
            elif owner:
                raise NotExpressibleError(f"The flat view has no column {column.name}.")

    def _key_counted_by(self, name: str) -> Field | None:
        """Return the key that a made-up column such as `order_count` would count."""
        found = _COUNT_OF.fullmatch(snake(name))
        thing = self._view.thing_named(found[1] or found[2]) if found else None
        return self._view.of(thing, "key") if thing else None

    def _owner(self, column: exp.Column) -> str | None:
        """Return the tag of the SELECT that a column is from, or None if that is not a flat one."""
        select: exp.Select | None = self._select
        while column.table and select:
            sources = [select.args.get("from_"), *(select.args.get("joins") or [])]
            for source in (each.this for each in sources if each):
                if source.meta.get(_WRITTEN) == column.table.casefold():
                    return str(source.alias)
                if source.alias_or_name.casefold() == column.table.casefold():
                    return None
            select = select.parent_select
        return str(self._flat.tag)

    def _aliased(self, column: exp.Column, clause: exp.Expr) -> exp.Expr | None:
        for selected in self._select.expressions:
            if selected is clause:
                break
            if selected.alias.casefold() == column.name.casefold():
                found: exp.Expr = copied(selected.unalias())
                return found
        return None

    def _meanings(self, column: exp.Column) -> list[Field]:
        view = self._view
        thing = view.thing_named(column.table) if column.table else None
        if thing and (own := view.meanings(f"{thing.name}_{column.name}")):
            return own
        if found := view.meanings(column.name):
            return found
        near = respellings(column.name, (field.name for field in view.fields))
        return [view.field(name) for name in near]

    def _likeliest(self, column: exp.Column, fields: list[Field]) -> Field:
        """Return the one field that an unlisted name means, going by what else is asked for."""
        if len(fields) == 1:
            return fields[0]
        flat = self._flat
        hinted = flat.table.meta.get(ROWS_OF)
        used: set[Thing] = set()
        for other in self._select.find_all(exp.Column):
            if len(meant := self._view.meanings(other.name)) == 1:
                used.update(self._view.things_in(meant[0]))
        for fitting in (
            [f for f in fields if f.thing and f.thing.name == hinted],
            [f for f in fields if f.thing and flat.asked.names(f.thing)],
            [f for f in fields if f.thing in used],
            [f for f in fields if f.part and f.thing in self._view.by_weight[0].reach][:1],
        ):
            if len(fitting) == 1:
                flat.compilation.assume(f"{column.name} is taken as {fitting[0].name}.")
                return fitting[0]
        names = " or ".join(field.name for field in fields[:3])
        raise NotExpressibleError(f"The column {column.name} could be {names}.")


def _is_operand(column: exp.Column) -> bool:
    return isinstance(column.parent, exp.Binary) and not isinstance(column.parent, exp.Predicate)


def _is_compared(column: exp.Column) -> bool:
    return isinstance(column.parent, exp.Predicate) and column.arg_key != "this"
