"""Choose the join for each aggregate, so that it goes once through each row of its own table.

Aggregates that one join serves stay in one SELECT. Otherwise `parts.py` writes them apart.
"""

from collections.abc import Iterable

from sqlglot import exp

from nl2sql.semantics.compiler.joining import key_columns, stored_columns, write_from
from nl2sql.semantics.compiler.lowering import stored
from nl2sql.semantics.compiler.parts import Part, redated, write_parts
from nl2sql.semantics.compiler.query import (
    FlatSelect,
    aggregates,
    arguments,
    bracketed,
    clauses,
    conditions,
    main_argument,
    null_makers,
    set_conditions,
    values,
)
from nl2sql.semantics.things import NotExpressibleError, Route, Thing, roots_of, route_to


def join_at_grain(flat: FlatSelect) -> None:
    """Give a SELECT of stored columns its real tables."""
    _Planner(flat).write()


class _Planner:
    def __init__(self, flat: FlatSelect) -> None:
        self._flat = flat
        self._select = flat.select
        self._likeliest = flat.asked.likeliest_first
        self._where = conditions(flat.select, "where")
        self._required = flat.required

    def write(self) -> None:
        totals = aggregates(self._select)
        if not totals:
            self._write_rows()
            return
        if any(aggregates(each) for total in totals for each in arguments(total)):
            raise NotExpressibleError("It has one aggregate inside another.")
        # Every grain is settled before any aggregate is rewritten for its join.
        grains = [self._grain(total) for total in totals]
        sharers = [self._sharers(*each) for each in zip(totals, grains, strict=True)]
        facts = [limiting or grain for limiting, grain in zip(sharers, grains, strict=True)]
        parts: list[Part] = []
        for total, grain, own_facts in zip(totals, grains, facts, strict=True):
            dates = self._own_dates(own_facts, facts)
            tests = [redated(test, dates) for test in self._where]
            where = [test for test in tests if self._applies(test, own_facts, facts)]
            groups = [redated(key, dates) for key in self._flat.groups]
            part = self._part_for(total, grain, own_facts, where, groups)
            part.dates = dates
            part.totals.append(total)
            if not any(other.absorbs(part) for other in parts):
                parts.append(part)
        if self._keeps_empty_groups():
            parts += self._every_group(parts)
        if len(parts) == 1 and not parts[0].once:
            set_conditions(self._select, "where", parts[0].where)
            write_from(self._select, self._flat.tag, parts[0].route, [self._required])
        else:
            write_parts(self._flat, parts)

    def _things(self, *nodes: exp.Expr) -> list[Thing]:
        names = (c.table for node in nodes for c in stored_columns(node, self._flat.tag))
        return [self._flat.view.thing(name) for name in dict.fromkeys(names)]

    def _route(self, things: Iterable[Thing], with_idle: bool = False) -> Route:
        """Return the joins for some things. Only someone's manager is one, unless `with_idle`."""
        needed = [*things, *filter(None, [self._required])] or [self._counted([])]
        if not with_idle and not any(map(_denies_facts, self._where)):
            needed = [each for thing in needed for each in (thing.holder, thing) if each]
        needed = list(dict.fromkeys(needed))
        route = route_to(needed, self._likeliest)
        if len(roots := roots_of(needed, self._likeliest)) > 1:
            self._flat.compilation.assume(
                f"The tables are joined through {roots[0].table.name}, "
                f"and not through {roots[1].table.name}."
            )
        return route

    def _write_rows(self) -> None:
        """Join a SELECT with no aggregate. A filter on a finer table does not repeat its rows."""
        select, tag = self._select, self._flat.tag
        shown = self._things(*select.expressions)
        subject = next((t for t in shown if all(other in t.reach for other in shown)), None)
        route = self._route([*filter(None, [subject]), *self._things(*clauses(select))])
        is_plain = not (select.args.get("distinct") or select.args.get("group"))
        is_listed = is_plain and not isinstance(select.parent, exp.Exists)
        is_listed &= not (select.parent and isinstance(select.parent.parent, exp.In))
        required = [self._required]
        kept = [clause for clause in clauses(select) if not isinstance(clause, exp.Where)]
        is_own = subject and all(thing in subject.reach for thing in self._things(*kept))
        if is_listed and subject and is_own and route.repeats(subject):
            read = [column for clause in kept for column in stored_columns(clause, tag)]
            self._flat.group_by([*key_columns(subject, tag), *read])
            self._flat.note(f"Each row of {subject.table.name} is shown once.")
            required.append(subject)  # A fact whose key is NULL has none to show.
        write_from(select, tag, route, required)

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
        valued = self._things(*(value for each in arguments(total) for value in values(each)))
        is_idle = _counts_rows(total) and len(valued) == 1 and self._is_settled(valued[0])
        if is_idle and not self._is_settled(counted := self._counted(valued)):
            return [counted]  # Counting what is grouped by can only mean counting its facts.
        return valued or [self._counted(self._things(total))]

    def _own_dates(self, own: list[Thing], every: list[list[Thing]]) -> dict[exp.Expr, exp.Expr]:
        """Return the date that stands, in one total, for that of each other total's facts.

        In "sales and payments by year", the year is the order's for one and the payment's for the
        other. With no question, a query means just what it says.
        """
        flat = self._flat
        main = flat.view.date_of(own[0]) if flat.asked.text else None
        keys = [*flat.groups, *self._where]
        read = [column for key in keys for column in stored_columns(key, flat.tag)]
        dates: dict[exp.Expr, exp.Expr] = {}
        for other in filter(None, (flat.view.date_of(facts[0]) for facts in every)):
            if main and main.thing and other.thing and main.thing.is_beside(other.thing):
                theirs, ours = (stored(flat, each.expression) for each in (other, main))
                if theirs in read and ours not in read:
                    dates[theirs] = ours
                    flat.compilation.assume(f"The {own[0].table.name} go by their {main.name}.")
        return dates

    def _part_for(
        self,
        total: exp.Expr,
        grain: list[Thing],
        facts: list[Thing],
        where: list[exp.Expr],
        groups: list[exp.Expr],
    ) -> Part:
        own = route_to(grain, self._likeliest).root
        read = self._things(total, *groups, *where)
        route = self._route([own, *grain, *facts, *read])
        key = key_columns(own, self._flat.tag)
        if not route.repeats(own):
            return Part(route, where)
        if len(own.key) == 1 and _counts_rows(total):
            _count_distinct(total, key[0])
            return Part(route, where)
        if own is not route.root:
            _skip_missing(total, key[0], own)
        if _ignores_repeats(total):
            return Part(route, where)
        self._flat.note(f"Each row of {own.table.name} counts once, however many it is joined to.")
        varies = any(thing not in own.reach for thing in self._things(total))
        return Part(route, where, own, total.this.copy() if varies else None)

    def _sharers(self, total: exp.Expr, grain: list[Thing]) -> list[Thing]:
        """Return the facts that limit a divisor: "per customer" is per customer who has any."""
        division = total.find_ancestor(exp.Div, exp.Select)
        if not isinstance(division, exp.Div) or not isinstance(total, exp.Count):
            return []
        if not any(each is total for each in aggregates(division.right)):
            return []
        above = [thing for each in aggregates(division.left) for thing in self._grain(each)]
        return [t for t in above if all(g in t.reach and g is not t for g in grain)][:1]

    def _applies(self, test: exp.Expr, own: list[Thing], every: list[list[Thing]]) -> bool:
        """Return False for a filter on one fact table, beside a total of another."""
        tested = self._things(test)
        related = [facts for facts in every if roots_of([*facts, *tested], self._likeliest)]
        if own in related or not related:
            return True
        self._flat.compilation.assume(
            f"The filter on {tested[0].table.name} does not apply to {own[0].table.name}."
        )
        return False

    def _keeps_empty_groups(self) -> bool:
        """Return whether HAVING would let through a group that has no facts."""
        tests = conditions(self._select, "having")
        return bool(self._flat.groups and tests) and all(map(_passes_nothing, tests))

    def _every_group(self, parts: list[Part]) -> list[Part]:
        """Return a part that has every group, unless one of the others has them all already."""
        grouped = self._things(*self._flat.groups)
        route = self._route(grouped, with_idle=True)
        where = [t for t in self._where if all(x in route.root.reach for x in self._things(t))]
        if any(p.route.root is route.root and p.where == where for p in parts):
            return []
        self._flat.note(f"Rows of {route.root.table.name} with no facts count as zero.")
        return [Part(self._route([*grouped, *self._things(*where)], with_idle=True), where)]


def _denies_facts(test: exp.Expr) -> bool:
    """Return whether a condition is NOT EXISTS, or NOT IN a subquery."""
    inner = test.this.unnest() if isinstance(test, exp.Not) else None
    return isinstance(inner, exp.Exists | exp.In) and bool(inner.find(exp.Select))


def _ignores_repeats(total: exp.Expr) -> bool:
    return isinstance(total, exp.Min | exp.Max) or isinstance(total.this, exp.Distinct)


def _counts_rows(total: exp.Expr) -> bool:
    return isinstance(total, exp.Count) and not isinstance(total.this, exp.Distinct)


def _count_distinct(total: exp.Expr, key: exp.Expr) -> None:
    """Rewrite a count of rows as one of their keys, which no join repeats."""
    counted = total.this
    if counted and counted != key and not isinstance(counted, exp.Star | exp.Literal):
        is_search = isinstance(counted, exp.Case) and not counted.this
        is_plain = is_search and not counted.args.get("default")
        if is_plain and all(value.is_number or value == key for value in values(counted)):
            test: exp.Expr = exp.or_(*(each.this for each in counted.args["ifs"]))
        else:
            test = _is_known(counted)
        key = exp.case().when(test, key)
    total.set("this", exp.Distinct(expressions=[key]))


def _skip_missing(total: exp.Expr, key: exp.Expr, own: Thing) -> None:
    """Keep a fact whose key is NULL from adding a value, as `COALESCE(price, 1)` would let it."""
    if not (argument := main_argument(total)) or argument.is_star:
        return
    nulled_by = ({column.table for column in null_makers(value)} for value in values(argument))
    if not all(own.name in things for things in nulled_by):
        argument.replace(exp.case().when(_is_known(key), argument))


def _is_known(node: exp.Expr) -> exp.Expr:
    return exp.Not(this=exp.Is(this=bracketed(node.copy()), expression=exp.Null()))


def _passes_nothing(test: exp.Expr) -> bool:
    """Return whether a condition is true of a sum or a count of no rows."""
    total = test.this.unnest() if isinstance(test, exp.Binary) else None
    total = total.this if isinstance(total, exp.Coalesce) else total
    if not isinstance(total, exp.Sum | exp.Count):
        return False
    if isinstance(test, exp.Is):
        return isinstance(test.expression, exp.Null) and not test.args.get("negate")
    if not isinstance(test.expression, exp.Literal) or not test.expression.is_number:
        return False
    bound = float(test.expression.to_py())
    return (isinstance(test, exp.EQ | exp.LTE) and bound == 0) or (
        isinstance(test, exp.LT | exp.LTE) and bound > 0
    )
