"""Write a SELECT whose aggregates need different joins, or a join that repeats their rows.

Each join is totalled apart, and the totals are brought together by their groups. That is done with
UNION ALL, since a FULL JOIN would lose the group whose key is NULL, and not every engine has one.
"""

from dataclasses import dataclass, field

from sqlglot import exp

from nl2sql.semantics.compiler.joining import key_columns, stored_columns, write_from
from nl2sql.semantics.compiler.query import (
    FlatSelect,
    arguments,
    clauses,
    set_conditions,
    stored_column,
    unused_name,
    values,
)
from nl2sql.semantics.things import NotExpressibleError, Route, Thing
from nl2sql.sources.dialects import dialect_named


@dataclass
class Part:
    """A part is one join, with the aggregates that are computed on it."""

    route: Route
    where: list[exp.Expr]
    once: Thing | None = None  # the thing whose repeated rows must be counted once
    apart: exp.Expr | None = None  # an argument that differs among those repeats
    dates: dict[exp.Expr, exp.Expr] = field(default_factory=dict)  # its own, for other facts'
    # A part with no totals only brings in the groups that have no facts.
    totals: list[exp.Expr] = field(default_factory=list)

    def absorbs(self, other: "Part") -> bool:
        """Take on another part's totals if one join can serve both, and return whether it did."""
        is_alike = (self.where, self.once, self.apart) == (other.where, other.once, other.apart)
        is_alike &= self.dates == other.dates
        if not is_alike or not (route := self.route.widened(other.route)):
            return False
        self.route = route
        self.totals += other.totals
        return True


def redated(node: exp.Expr, dates: dict[exp.Expr, exp.Expr]) -> exp.Expr:
    """Return a node with other date columns in place of some, or the node itself if none are."""
    if not dates:
        return node
    return node.transform(lambda each: dates[each].copy() if each in dates else each)


def write_parts(flat: FlatSelect, parts: list[Part]) -> None:
    """Compute the parts in a subquery, and make the SELECT read that."""
    _Writer(flat, parts).write()


class _Writer:
    def __init__(self, flat: FlatSelect, parts: list[Part]) -> None:
        self._flat, self._select, self._parts = flat, flat.select, parts
        self._taken: list[str] = []
        self._keys = {key.copy(): self._name(key, "segment") for key in flat.groups}

    def _name(self, node: exp.Expr, otherwise: str) -> str:
        """Return a new name for a column of the subquery, which is its heading if it has one."""
        same = (each.alias for each in self._select.expressions if each.unalias() == node)
        stored = node.name if isinstance(node, exp.Column) and node.name.isidentifier() else ""
        self._taken.append(unused_name(next(same, "") or stored or otherwise, self._taken))
        return self._taken[-1]

    def write(self) -> None:
        select = self._select
        if len(self._parts) == 1:
            source = self._rows_once(self._parts[0], self._parts[0].totals)
        else:
            source = self._stacked()
        select.set("where", None)
        for clause in clauses(select):
            for node in list(clause.walk(prune=self._keys.__contains__)):
                if node in self._keys:
                    # A subquery's own columns must not hide the group that it refers to.
                    table = None if node.parent_select is select else source.alias
                    node.replace(exp.column(self._keys[node], table))
        select.set("from_", exp.From(this=source))
        if stored_columns(select, self._flat.tag):
            raise NotExpressibleError("It shows a column that is neither grouped nor aggregated.")

    def _join(self, select: exp.Select, part: Part) -> None:
        set_conditions(select, "where", [test.copy() for test in part.where])
        write_from(select, self._flat.tag, part.route, [self._flat.required])

    def _rows_once(self, part: Part, totals: list[exp.Expr]) -> exp.Subquery:
        """Return a subquery that has each row once in each group, and point the totals at it."""
        assert part.once
        identity = key_columns(part.once, self._flat.tag)
        names = {redated(key, part.dates): name for key, name in self._keys.items()}
        names |= {key: self._name(key, "position") for key in identity if key not in names}
        for argument in [each for total in totals for each in arguments(total)]:
            read = identity[0] if isinstance(argument, exp.Star) else argument
            if stored_columns(read, self._flat.tag):
                if read not in names:
                    names[read.copy()] = self._name(read, "amount")
                argument.replace(exp.column(names[read]))
        selected = [exp.alias_(node, name) for node, name in names.items()]
        rows = exp.Select(expressions=selected, distinct=exp.Distinct())
        self._join(rows, part)
        return rows.subquery(f"each_{part.once.name}", copy=False)

    def _stacked(self) -> exp.Subquery:
        """Return a subquery with each part's totals in turn, and read each total from it."""
        parts = self._parts
        tables = [part.once or part.route.root for part in parts if part.totals]
        if len(listed := list(dict.fromkeys(thing.table.name for thing in tables))) > 1:
            self._flat.note(f"The totals of {' and '.join(listed)} are each computed apart.")
        # One aggregate can be in two parts, as a count is when it is also a divisor.
        distinct = [dict.fromkeys(total.copy() for total in part.totals) for part in parts]
        names = [{total: self._name(total, "total") for total in each} for each in distinct]
        stack: exp.Query = self._totalled(0, names)
        for number in range(1, len(parts)):
            stack = exp.union(stack, self._totalled(number, names), distinct=False, copy=False)
        for part, own in zip(parts, names, strict=True):
            for total in part.totals:
                total.replace(_read_back(total, own[total], has_empty=not parts[-1].totals))
        return stack.subquery("totals", copy=False)

    def _totalled(self, number: int, names: list[dict[exp.Expr, str]]) -> exp.Select:
        """Return one part's SELECT, with a blank for each total of the other parts."""
        part, select = self._parts[number], exp.Select()
        keys = [
            exp.column(name) if part.once else redated(key.copy(), part.dates)
            for key, name in self._keys.items()
        ]
        columns = dict(zip(self._keys.values(), keys, strict=True))
        for other, totals in enumerate(names):
            for total, name in totals.items():
                is_late = number == 0 and other > 1
                columns[name] = total.copy() if other == number else self._blank(total, is_late)
        if part.once:
            source = self._rows_once(part, [columns[name] for name in names[number].values()])
            select.set("from_", exp.From(this=source))
        select.set("expressions", [exp.alias_(node, name) for name, node in columns.items()])
        select.set("group", exp.Group(expressions=keys) if keys else None)
        if not part.once:
            self._join(select, part)
        return select

    def _blank(self, total: exp.Expr, is_late: bool) -> exp.Expr:
        """Return what stands for a total in a part that does not compute it."""
        if isinstance(total, exp.Count):
            return exp.convert(0)
        view = self._flat.view
        if not is_late or not dialect_named(view.dialect).unites_nulls_as_text:
            return exp.Null()
        kind = "INT"  # Any other number can follow it.
        if isinstance(total, exp.Min | exp.Max | exp.AnyValue | exp.GroupConcat):
            value = next(iter(values(total.this)), total)
            column = stored_column(value, view)
            if isinstance(value, exp.TimeToStr | exp.DPipe) or isinstance(total, exp.GroupConcat):
                return exp.Null()
            if column and not column.is_number:
                kind = column.type
        return exp.cast(exp.Null(), exp.DataType.build(kind, view.dialect, udt=True))


def _read_back(total: exp.Expr, name: str, has_empty: bool) -> exp.Expr:
    """Return the aggregate that picks a total out of the one part that has it."""
    if not isinstance(total, exp.Sum):
        return exp.Max(this=exp.column(name))
    summed = exp.Sum(this=exp.column(name))
    if has_empty and not isinstance(total.parent, exp.Is | exp.Coalesce):
        return exp.Coalesce(this=summed, expressions=[exp.convert(0)])
    return summed
