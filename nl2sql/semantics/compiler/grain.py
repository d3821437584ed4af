"""Compute each aggregate at the grain of its own table, so that no join inflates it.

Aggregates that one join serves stay in one SELECT. Otherwise each join is totalled apart, and the
totals are brought together by their groups. That is done with UNION ALL, since a FULL JOIN would
lose the group whose key is NULL, and not every engine has one.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

from sqlglot import exp

from nl2sql.semantics.compiler.joining import ROW_NUMBER, stored_columns, write_from
from nl2sql.semantics.compiler.query import (
    ROWS_OF,
    FlatSelect,
    aggregates,
    clauses,
    conditions,
    own_nodes,
    set_conditions,
)
from nl2sql.semantics.things import NotExpressibleError, Route, Thing, roots_of, route_to


@dataclass
class _Part:
    """A part is one join, with the aggregates that are computed on it."""

    route: Route
    where: list[exp.Expr]
    once: Thing | None  # the thing whose repeated rows must be counted once
    apart: exp.Expr | None = None  # an argument that differs among those repeats
    totals: list[exp.Expr] = field(default_factory=list, compare=False)


def join_at_grain(flat: FlatSelect) -> None:
    """Give a SELECT of stored columns its real tables."""
    _Planner(flat).write()


class _Planner:
    def __init__(self, flat: FlatSelect) -> None:
        self._flat = flat
        self._select = flat.select
        self._likeliest = flat.asked.likeliest_first
        self._where = conditions(flat.select, "where")
        hinted = flat.table.meta.get(ROWS_OF)
        self._required = flat.view.thing(hinted) if hinted else None

    def write(self) -> None:
        totals = aggregates(self._select)
        if not totals:
            self._write_rows()
            return
        parts: list[_Part] = []
        for total in totals:
            part = self._part_for(total, totals)
            if part not in parts:
                parts.append(part)
            parts[parts.index(part)].totals.append(total)
        if self._keeps_empty_groups():
            parts.append(self._every_group())
        if len(parts) == 1 and not parts[0].once:
            set_conditions(self._select, "where", parts[0].where)
            self._write_from(self._select, parts[0].route)
        else:
            self._write_parts(parts)

    def _things(self, *nodes: exp.Expr) -> list[Thing]:
        names = (c.table for node in nodes for c in stored_columns(node, self._flat.tag))
        return [self._flat.view.thing(name) for name in dict.fromkeys(names)]

    def _route(self, things: Iterable[Thing]) -> Route:
        needed = list(dict.fromkeys([*things, *filter(None, [self._required])]))
        if not needed:
            needed = [self._counted([])]
        route = route_to(needed, self._likeliest)
        if len(roots := roots_of(needed, self._likeliest)) > 1:
            self._flat.compilation.assume(
                f"The tables are joined through {roots[0].table.name}, "
                f"and not through {roots[1].table.name}."
            )
        return route

    def _write_from(self, select: exp.Select, route: Route) -> None:
        write_from(select, self._flat.tag, route, self._required)

    def _write_rows(self) -> None:
        """Join a SELECT with no aggregate. A filter on a finer table does not repeat its rows."""
        select = self._select
        route = self._route(self._things(*clauses(select)))
        shown = self._things(*select.expressions)
        is_plain = not (select.args.get("distinct") or select.args.get("group"))
        is_listed = is_plain and not isinstance(select.parent, exp.Exists)
        is_listed &= not (select.parent and isinstance(select.parent.parent, exp.In))
        subject = next((t for t in shown if all(other in t.reach for other in shown)), None)
        if is_listed and subject and route.repeats(subject) and not select.find(exp.Window):
            order = select.args.get("order")
            sorted_by = [each.this for each in order.expressions] if order else []
            if all(thing in subject.reach for thing in self._things(*sorted_by)):
                kept = [each.unalias() for each in select.expressions] + sorted_by
                keys = [*self._key_of(subject), *(each for each in kept if self._things(each))]
                self._flat.group_by(keys)
                self._flat.note(f"Each row of {subject.table.name} is shown once.")
        self._write_from(select, route)

    def _key_of(self, thing: Thing) -> list[exp.Expr]:
        return [exp.column(n, thing.name, self._flat.tag) for n in thing.key or [ROW_NUMBER]]

    def _is_settled(self, thing: Thing) -> bool:
        """Return whether each group is about a single row of a thing, so counting it gives 1."""
        view, groups = self._flat.view, self._flat.groups
        for grouped in self._things(*groups):
            label = view.of(grouped, "label")
            names = {
                c.name
                for key in groups
                for c in key.find_all(exp.Column)
                if c.table == grouped.name
            }
            is_one = bool(grouped.key) and names.issuperset(grouped.key)
            is_one |= bool(label and label.column and label.column.name in names)
            if is_one and thing in grouped.reach:
                return True
        return False

    def _counted(self, tested: list[Thing]) -> Thing:
        """Return the thing whose rows `COUNT(*)` counts."""
        things = self._flat.view.things
        named = [thing for thing in self._likeliest if self._flat.asked.names(thing)]
        for thing in [*filter(None, [self._required]), *self._flat.asked.counted]:
            if not self._is_settled(thing):
                return thing
        read = [*tested, *self._things(*clauses(self._select))]
        roots = roots_of(read, self._likeliest) if read else named or things[: len(things) == 1]
        if roots and self._is_settled(roots[0]):
            finer = [t for t in self._likeliest if t is not roots[0] and roots[0] in t.reach]
            roots = [t for t in finer if t in named] or roots
        if not roots:
            raise NotExpressibleError("It does not say which table's rows it counts.")
        return roots[0]

    def _grain(self, total: exp.Expr) -> list[Thing]:
        """Return the things whose rows an aggregate goes through, each once."""
        valued = self._things(*_values(total.this)) if total.this else []
        is_idle = _counts_rows(total) and len(valued) == 1 and self._is_settled(valued[0])
        if is_idle and not self._is_settled(counted := self._counted(valued)):
            return [counted]  # Counting what is grouped by can only mean counting its facts.
        return valued or [self._counted(self._things(total))]

    def _part_for(self, total: exp.Expr, totals: list[exp.Expr]) -> _Part:
        grain = self._grain(total)
        needed = [*grain, *self._things(total, *self._flat.groups), *self._sharers(total, grain)]
        where = [test for test in self._where if self._applies(test, needed, totals)]
        route = self._route([*needed, *self._things(*where)])
        own = route_to(grain, self._likeliest).root
        own = own if own in route.things else route.root
        if _ignores_repeats(total) or not route.repeats(own):
            return _Part(route, where, None)
        if len(own.key) == 1 and _counts_rows(total):
            _count_distinct(total, self._key_of(own)[0])
            return _Part(route, where, None)
        self._flat.note(f"Each row of {own.table.name} counts once, however many it is joined to.")
        varies = any(thing not in own.reach for thing in self._things(total))
        return _Part(route, where, own, total.this if varies else None)

    def _sharers(self, total: exp.Expr, grain: list[Thing]) -> list[Thing]:
        """Return the facts that limit a divisor: "per customer" is per customer who has any."""
        division = total.find_ancestor(exp.Div, exp.Select)
        if not isinstance(division, exp.Div) or not isinstance(total, exp.Count):
            return []
        if not any(each is total for each in aggregates(division.right)):
            return []
        above = [thing for each in aggregates(division.left) for thing in self._grain(each)]
        return [t for t in above if all(g in t.reach and g is not t for g in grain)][:1]

    def _applies(self, test: exp.Expr, needed: list[Thing], totals: list[exp.Expr]) -> bool:
        """Return False for a filter on one fact table, beside a total of another."""
        tested = self._things(test)
        if roots_of([*needed, *tested], self._likeliest):
            return True
        if not any(roots_of([*self._grain(t), *tested], self._likeliest) for t in totals):
            return True
        if roots_of([needed[0], *tested], self._likeliest):
            return True
        self._flat.compilation.assume(
            f"The filter on {tested[0].table.name} does not apply to {needed[0].table.name}."
        )
        return False

    def _keeps_empty_groups(self) -> bool:
        """Return whether HAVING would let through a group that has no facts."""
        tests = conditions(self._select, "having")
        return bool(self._flat.groups and tests) and all(map(_passes_nothing, tests))

    def _every_group(self) -> _Part:
        route = self._route(self._things(*self._flat.groups))
        where = [t for t in self._where if all(x in route.root.reach for x in self._things(t))]
        self._flat.note(f"Rows of {route.root.table.name} with no facts count as zero.")
        return _Part(self._route([*route.things, *self._things(*where)]), where, None)

    def _write_parts(self, parts: list[_Part]) -> None:
        """Total each part in a subquery, and make the SELECT read those totals."""
        select, groups = self._select, self._flat.groups
        names: dict[exp.Expr, str] = {}
        for number, node in enumerate([*groups, *(t for part in parts for t in part.totals)], 1):
            same = (each.alias for each in select.expressions if each.unalias() == node)
            name = next(same, "") or f"{'group' if node in groups else 'total'}_{number}"
            names.setdefault(node.copy(), f"{name}_{number}" if name in names.values() else name)
        keys = [exp.alias_(key.copy(), names[key]) for key in groups]
        if len(parts) == 1:
            source, replaced = self._rows_once(parts[0], keys, names)
        else:
            source, replaced = self._stacked(parts, keys, names)
        replaced |= {key.copy(): exp.column(names[key]) for key in groups}
        select.set("where", None)
        for clause in clauses(select):
            _substitute(clause, replaced)
        select.set("from_", exp.From(this=source))
        if stored_columns(select, self._flat.tag):
            raise NotExpressibleError("It shows a column that is neither grouped nor aggregated.")

    def _rows_once(
        self, part: _Part, keys: list[exp.Expr], names: dict[exp.Expr, str]
    ) -> tuple[exp.Expr, dict[exp.Expr, exp.Expr]]:
        """Return a subquery that has each row once in each group, and the totals that read it."""
        assert part.once
        identity = [exp.alias_(c, f"key_{n}") for n, c in enumerate(self._key_of(part.once), 1)]
        selected, replaced = [*(key.copy() for key in keys), *identity], {}
        for total in dict.fromkeys(part.totals):
            outer = total.copy()
            if isinstance(total.this, exp.Star):
                outer.set("this", exp.column("key_1"))
            else:
                selected.append(exp.alias_(total.this.copy(), f"{names[total]}_part"))
                outer.set("this", exp.column(f"{names[total]}_part"))
            replaced[total.copy()] = outer
        rows = exp.Select(expressions=selected, distinct=exp.Distinct())
        set_conditions(rows, "where", [test.copy() for test in part.where])
        self._write_from(rows, part.route)
        return rows.subquery(f"each_{part.once.name}", copy=False), replaced

    def _stacked(
        self, parts: list[_Part], keys: list[exp.Expr], names: dict[exp.Expr, str]
    ) -> tuple[exp.Expr, dict[exp.Expr, exp.Expr]]:
        """Return a subquery with each part's totals in turn, and how each total is read from it."""
        every = list(dict.fromkeys(total for part in parts for total in part.totals))
        tables = [part.once or part.route.root for part in parts if part.totals]
        if len(listed := list(dict.fromkeys(thing.table.name for thing in tables))) > 1:
            self._flat.note(f"The totals of {' and '.join(listed)} are each computed apart.")
        stack: exp.Query | None = None
        for part in parts:
            select = exp.Select()
            own: dict[exp.Expr, exp.Expr] = {total: total for total in part.totals}
            shown = [key.copy() for key in keys]
            if part.once:
                source, own = self._rows_once(part, keys, names)
                select.set("from_", exp.From(this=source))
                shown = [exp.column(key.alias) for key in keys]
            values = [own[t].copy() if t in own else _blank(t, len(parts)) for t in every]
            totals = [exp.alias_(v, names[t]) for v, t in zip(values, every, strict=True)]
            select.set("expressions", [*shown, *totals])
            if shown:
                select.set("group", exp.Group(expressions=[s.unalias().copy() for s in shown]))
            if not part.once:
                set_conditions(select, "where", [test.copy() for test in part.where])
                self._write_from(select, part.route)
            stack = exp.union(stack, select, distinct=False, copy=False) if stack else select
        assert stack
        has_empty = not parts[-1].totals
        replaced = {t.copy(): _read_back(t, names[t], has_empty) for t in every}
        return stack.subquery("totals", copy=False), replaced


def _values(node: exp.Expr) -> list[exp.Expr]:
    """Return the parts of an aggregate's argument that give its value, without their conditions."""
    if isinstance(node, exp.Distinct):
        return [value for each in node.expressions for value in _values(each)]
    if isinstance(node, exp.Case | exp.If):
        branches = [each.args.get("true") for each in node.args.get("ifs") or [node]]
        branches += [node.args.get("default"), node.args.get("false")]
        return [value for each in branches if each for value in _values(each)]
    return _values(node.this) if isinstance(node, exp.Paren) else [node]


def _ignores_repeats(total: exp.Expr) -> bool:
    return isinstance(total, exp.Min | exp.Max) or isinstance(total.this, exp.Distinct)


def _counts_rows(total: exp.Expr) -> bool:
    return isinstance(total, exp.Count) and not isinstance(total.this, exp.Distinct)


def _count_distinct(total: exp.Expr, key: exp.Expr) -> None:
    """Rewrite a count of rows as one of their keys, which no join repeats."""
    counted = total.this
    if not isinstance(counted, exp.Star) and counted != key:
        if isinstance(counted, exp.Case) and not counted.args.get("default"):
            tests = [each.this for each in counted.args["ifs"]]
            is_plain = not counted.this and all(v.is_number or v == key for v in _values(counted))
        else:
            tests, is_plain = [], False
        test = exp.or_(*tests) if is_plain else exp.paren(counted).is_(exp.Null()).not_()
        key = exp.case().when(test, key)
    total.set("this", exp.Distinct(expressions=[key]))


def _passes_nothing(test: exp.Expr) -> bool:
    """Return whether a condition is true of a sum or a count of no rows."""
    total = test.this.unnest() if isinstance(test, exp.Binary) else None
    total = total.this if isinstance(total, exp.Coalesce) else total
    if not isinstance(total, exp.Sum | exp.Count):
        return False
    if isinstance(test, exp.Is):
        return isinstance(test.expression, exp.Null) and not test.args.get("negate")
    if not test.expression.is_number:
        return False
    bound = float(test.expression.to_py())
    return (isinstance(test, exp.EQ | exp.LTE) and bound == 0) or (
        isinstance(test, exp.LT | exp.LTE) and bound > 0
    )


def _blank(total: exp.Expr, parts: int) -> exp.Expr:
    """Return what stands for a total in the parts that do not compute it."""
    if isinstance(total, exp.Count):
        return exp.convert(0)
    # PostgreSQL takes two bare NULLs in a row for text, which a number then cannot follow.
    is_number = isinstance(total, exp.Sum | exp.Avg)
    return exp.func("NULLIF", 0, 0) if parts > 2 and is_number else exp.Null()


def _read_back(total: exp.Expr, name: str, has_empty: bool) -> exp.Expr:
    """Return the aggregate that picks a total out of the one part that has it."""
    if not isinstance(total, exp.Sum):
        return exp.Max(this=exp.column(name))
    summed = exp.Sum(this=exp.column(name))
    summed.meta["is_zero_if_none"] = has_empty
    return summed


def _substitute(clause: exp.Expr, replaced: dict[exp.Expr, exp.Expr]) -> None:
    """Replace the outermost nodes that are among `replaced`."""
    found: list[exp.Expr] = []
    for node in own_nodes(clause):
        is_windowed = isinstance(node.parent, exp.Window) and node.arg_key == "this"
        if node in replaced and not is_windowed and not _is_inside(node, found):
            found.append(node)
    for node, new in [(node, replaced[node].copy()) for node in found]:
        if new.meta.get("is_zero_if_none") and not isinstance(node.parent, exp.Is | exp.Coalesce):
            new = exp.Coalesce(this=new, expressions=[exp.convert(0)])
        node.replace(new)


def _is_inside(node: exp.Expr, others: list[exp.Expr]) -> bool:
    above = node.parent
    while above and not any(above is other for other in others):
        above = above.parent
    return above is not None
