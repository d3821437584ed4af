"""Write out the short functions for shares, growth and running totals, and `LIMIT n BY`.

A small model copies these from an example far more surely than it writes a window.
"""

import re
from collections.abc import Callable

from sqlglot import exp

from nl2sql.semantics.compiler.query import (
    FlatSelect,
    aggregates,
    bracketed,
    conditions,
    copied,
    groups_of,
    own_nodes,
    put,
    set_conditions,
    unused_name,
)
from nl2sql.semantics.dates import days_between
from nl2sql.semantics.things import NotExpressibleError


def is_shorthand(node: exp.Expr) -> bool:
    """Return whether a node is a call of one of the short functions."""
    return isinstance(node, exp.Anonymous) and node.name.upper() in _WRITERS


def drop_second_division(flat: FlatSelect) -> None:
    """Read `GROWTH(x) / SUM(x)` as `GROWTH(x)`, which is divided already."""
    for call in [node for node in own_nodes(flat.select) if is_shorthand(node)]:
        outer = call.parent
        is_divided = (
            isinstance(outer, exp.Div) and outer.left is call and flat.is_total(outer.right)
        )
        if outer and is_divided and call.name.upper() in _PERCENTAGES:
            outer.replace(call)


def groups_first(flat: FlatSelect) -> None:
    """Put the groups before a short function, with which a reply may have been started."""
    selected = flat.select.expressions
    if not flat.select.parent and any(map(is_shorthand, own_nodes(selected[0]))):
        shown = flat.shown
        flat.select.set("expressions", sorted(selected, key=lambda e: e.unalias() not in shown))


def write_out_shorthands(flat: FlatSelect) -> None:
    """Replace each short function, the inner ones first."""
    calls = [node for node in own_nodes(flat.select) if is_shorthand(node)]
    done: dict[exp.Expr, exp.Expr] = {}  # Writing one out may use up the filter that it read.
    for call in reversed(calls):
        name = call.name.upper()
        if not call.expressions:
            raise NotExpressibleError(f"{name} is given nothing to work on.")
        if call not in done:
            done[call.copy()] = _WRITERS[name](flat, *map(copied, call.expressions))
        written = done[call].copy()
        place = call
        while isinstance(place.parent, exp.Window | exp.Paren) and place.arg_key == "this":
            place = place.parent
        outer = place.parent
        if name in _PERCENTAGES and isinstance(outer, exp.Mul) and _has_hundred(outer):
            place = outer  # It is a percentage already.
        put(place, written)


def _has_hundred(product: exp.Mul) -> bool:
    return any(side.is_number and float(side.name) == 100 for side in (product.left, product.right))


def _share(flat: FlatSelect, total: exp.Expr, *parts: exp.Expr) -> exp.Expr:
    """Write `SHARE(total)` for each group's part, and `SHARE(total, condition)` for some rows'."""
    within = [part for part in parts if part in flat.groups and not is_condition(flat, part)]
    tests = [part for part in parts if part not in within]
    if len(within) == len(flat.groups):
        within = []  # Each group would be all of itself.
    # A ratio of totals is a share already, and so is one total beside another.
    ratio = total.unnest()
    if not tests and isinstance(ratio, exp.Div) and flat.is_total(ratio.right):
        return _percent(ratio.left, ratio.right)
    if len(tests) == 1 and aggregates(tests[0]) and not is_condition(flat, tests[0]):
        return _percent(total, tests[0])
    if not all(is_condition(flat, test) for test in tests):
        raise NotExpressibleError("SHARE takes a total, and then a condition.")
    where = conditions(flat.select, "where")
    if not parts and not flat.groups:
        # The share of everything is 100%, so what was filtered on must be the part.
        tests = [each for each in where if not flat.is_period(each)][-1:] or where[-1:]
        if not tests:
            raise NotExpressibleError("SHARE is not told which part is wanted.")
    if tests:
        set_conditions(flat.select, "where", [each for each in where if each not in tests])
        return _percent(_only(total, exp.and_(*tests), is_zero_if_none=True), total)
    is_whole = isinstance(total, exp.Sum) and not flat.select.args.get("having")
    if is_whole or within:
        whole = exp.Window(this=exp.Sum(this=total.copy()), partition_by=within or None)
        return _percent(total, whole)
    return _percent(total, flat.another(total, where=where).select.subquery(copy=False))


def _growth(flat: FlatSelect, total: exp.Expr, *periods: exp.Expr) -> exp.Expr:
    before, after = _compared(flat, total, periods)
    return _percent(exp.Sub(this=after, expression=bracketed(before.copy())), exp.Abs(this=before))


def _change(flat: FlatSelect, total: exp.Expr, *periods: exp.Expr) -> exp.Expr:
    before, after = _compared(flat, total, periods)
    return exp.Sub(this=after, expression=bracketed(before))


def _compared(
    flat: FlatSelect, total: exp.Expr, periods: tuple[exp.Expr, ...]
) -> tuple[exp.Expr, exp.Expr]:
    """Return a total in two periods: those that are given, or else each and the one before it."""
    tests = [each for each in periods if is_condition(flat, each)]
    if len(periods) == 3 and flat.field(periods[0]):
        tests = [periods[0].eq(each) for each in periods[1:]]
    if len(tests) != 2 and any(map(flat.is_period, flat.groups)):
        flat.note("Each period is compared with the last one before it that has any rows.")
        return _over_periods(flat, exp.Lag(this=total.copy())), total
    where = conditions(flat.select, "where")
    if len(tests) != 2:
        tests = _two_years(flat, [*tests, *where])
    compared = flat.fields(*tests)
    if all(map(flat.is_period, tests)):  # "2025 against 2024" is still from 2024 to 2025.
        tests.sort(key=lambda test: re.findall(r"\d{4}", test.sql().replace(flat.tag, ""))[:1])
    # A filter or a grouping on the period would leave only one of the two in each row.
    kept = [each for each in where if not set(flat.fields(each)) <= set(compared)]
    set_conditions(flat.select, "where", kept)
    flat.group_by(key for key in flat.groups if flat.field(key) not in compared)
    for node in [*flat.select.expressions, *_ordered(flat)]:
        if flat.field(node.this if isinstance(node, exp.Ordered) else node) in compared:
            node.pop()
    if not _ordered(flat):
        flat.select.set("order", None)
    return _only(total, tests[0]), _only(total, tests[1], is_zero_if_none=True)


def _ordered(flat: FlatSelect) -> list[exp.Expr]:
    order = flat.select.args.get("order")
    return list(order.expressions) if order else []


def _two_years(flat: FlatSelect, tests: list[exp.Expr]) -> list[exp.Expr]:
    """Return tests for the two years that a filter names, or for its one and the year before."""
    for test in tests:
        field = flat.field(test.this) if isinstance(test, exp.EQ | exp.In | exp.Between) else None
        years = sorted(int(n.name) for n in test.find_all(exp.Literal) if n.name.isdigit())
        if field and field.name.endswith("year") and len(years) in (1, 2):
            first = years[0] if len(years) == 2 else years[0] - 1
            return [flat.column(field).eq(year) for year in (first, years[-1])]
    raise NotExpressibleError("It does not say which two periods to compare.")


def _running(flat: FlatSelect, total: exp.Expr, *_: exp.Expr) -> exp.Expr:
    return _over_periods(flat, exp.Sum(this=total))


def _days(_: FlatSelect, *dates: exp.Expr) -> exp.Expr:
    if len(dates) != 2:
        raise NotExpressibleError("DAYS takes two dates.")
    return days_between(*dates)


def _over_periods(flat: FlatSelect, function: exp.Expr) -> exp.Expr:
    """Return a window that runs through the periods, apart for each of the other groups."""
    periods = [key for key in flat.groups if flat.is_period(key)]
    if not periods:
        raise NotExpressibleError("It is not grouped by a period.")
    others = [key.copy() for key in flat.groups if key not in periods]
    # Rows with no date come last on every engine, so they are not taken for the first period.
    order = exp.Order(expressions=[exp.Ordered(this=key.copy()) for key in periods])
    if not _ordered(flat):
        keys = [in_order(flat, key) for key in [*others, *periods]]
        flat.select.set("order", exp.Order(expressions=keys))
    return exp.Window(this=function, partition_by=others or None, order=order)


def in_order(flat: FlatSelect, key: exp.Expr) -> exp.Ordered:
    """Return a sort key that leaves NULL where the engine puts it, so that nothing is added."""
    return exp.Ordered(this=key.copy(), nulls_first=flat.compilation.sorts_nulls_first)


def is_condition(flat: FlatSelect, node: exp.Expr) -> bool:
    """Return whether a node is a comparison or a named filter."""
    field = flat.field(node)
    is_test = isinstance(node.unnest(), exp.Predicate | exp.Connector | exp.Not)
    return is_test or bool(field and field.kind == "filter")


def _only(total: exp.Expr, test: exp.Expr, is_zero_if_none: bool = False) -> exp.Expr:
    """Return a total of just the rows that pass a test."""
    holder = exp.Paren(this=total.copy())
    for each in aggregates(holder):
        limited = exp.Filter(this=each.copy(), expression=exp.Where(this=test.copy()))
        is_sum = is_zero_if_none and isinstance(each, exp.Sum)
        each.replace(
            exp.Coalesce(this=limited, expressions=[exp.convert(0)]) if is_sum else limited
        )
    limited_total: exp.Expr = holder.this
    return limited_total


def _percent(part: exp.Expr, whole: exp.Expr) -> exp.Expr:
    hundredfold = exp.Mul(this=exp.Literal.number("100.0"), expression=bracketed(part.copy()))
    return exp.Div(this=hundredfold, expression=bracketed(whole.copy()))


_WRITERS: dict[str, Callable[..., exp.Expr]] = {
    "SHARE": _share,
    "GROWTH": _growth,
    "CHANGE": _change,
    "RUNNING": _running,
    "DAYS": _days,
}
_PERCENTAGES = ("SHARE", "GROWTH")


def top_of_each(select: exp.Select) -> None:
    """Write `ORDER BY x LIMIT n BY keys` as a rank within each group, which keeps ties."""
    limit = select.args.get("limit")
    if not isinstance(limit, exp.Limit) or not limit.expressions:
        return
    keys, order = limit.expressions, select.args.get("order")
    ranked_by = [each for each in order.expressions if each.this not in keys] if order else []
    if not ranked_by:
        raise NotExpressibleError("LIMIT BY needs an ORDER BY that ranks each group's rows.")
    if groups := groups_of(select):
        loose = [key.copy() for key in keys if key not in groups and not aggregates(key)]
        select.group_by(*loose, copy=False)
    names = [each.alias_or_name for each in select.expressions]
    sorted_by = [each.alias_or_name for each in select.expressions if each.unalias() in keys]
    rank = exp.Window(this=exp.Rank(), partition_by=keys, order=exp.Order(expressions=ranked_by))
    select.set("limit", None)
    select.set("order", None)
    place = unused_name("place_in_group", names)
    select.append("expressions", exp.alias_(rank, place))
    outer = wrap(select, [exp.column(name) for name in names], "ranked")
    set_conditions(outer, "where", [exp.column(place) <= limit.expression])
    outer.order_by(*map(exp.column, [*sorted_by, place]), copy=False)


def wrap(select: exp.Select, selected: list[exp.Expr], alias: str) -> exp.Select:
    """Move all of a SELECT into a subquery of its own FROM clause, and return the outer one."""
    inner = exp.Select()
    for name in [name for name in select.args if name != "with_"]:
        value = select.args[name]
        select.set(name, None)
        inner.set(name, value)
    select.set("expressions", selected)
    select.set("from_", exp.From(this=inner.subquery(alias, copy=False)))
    return select
