"""Read a measure as the total that people mean by it, and group a query by what it shows.

On the flat view a measure looks like any column, so a model filters, averages or takes the
maximum of it as if each row held a whole total.
"""

from sqlglot import exp

from nl2sql.semantics.compiler.headings import name_columns
from nl2sql.semantics.compiler.query import (
    FlatSelect,
    aggregate_around,
    aggregates,
    clauses,
    conditions,
    own_nodes,
    put,
    set_conditions,
)
from nl2sql.semantics.compiler.shorthands import is_shorthand, wrap
from nl2sql.semantics.things import NotExpressibleError

_FOR_EACH = "each|every|per"


def total_measures(flat: FlatSelect) -> None:
    """Write `revenue` as `SUM(revenue)` wherever no aggregate is around it."""
    is_flat = all(key in flat.shown for key in flat.groups) or flat.asked.says(_FOR_EACH)
    for average in [each for each in aggregates(flat.select) if isinstance(each, exp.Avg)]:
        ratio = average.this.unnest()
        if (
            isinstance(ratio, exp.Div)
            and all(map(flat.is_total, ratio.iter_expressions()))
            and is_flat
        ):
            put(average, ratio)  # A ratio of totals is an average already.
        elif _is_divided_by_count(average) and (field := flat.field(ratio)) and field.amount:
            average.replace(exp.Sum(this=ratio.copy()))  # It would be averaged twice.
    for call in [node for node in own_nodes(flat.select) if is_shorthand(node)]:
        first = next(iter(call.expressions), None)
        if call.name.upper() != "DAYS" and (field := flat.field(first)) and first:
            is_counted = field.kind in ("key", "label")
            first.replace(_count_of(first) if is_counted else exp.Sum(this=first.copy()))
    for column in flat.columns():
        field = flat.view.field(column.name)
        is_windowed = bool(flat.groups) and column not in flat.groups and _is_windowed(column)
        if (field.kind == "measure" or is_windowed) and not aggregate_around(column):
            column.replace(exp.Sum(this=column.copy()))


def _is_divided_by_count(node: exp.Expr) -> bool:
    outer = node.parent
    return isinstance(outer, exp.Div) and outer.left is node and bool(outer.right.find(exp.Count))


def _is_windowed(column: exp.Column) -> bool:
    function = column.parent
    is_summed = isinstance(function, exp.Sum | exp.Lag | exp.Lead)
    return is_summed and function is not None and isinstance(function.parent, exp.Window)


def _count_of(column: exp.Expr) -> exp.Expr:
    return exp.Count(this=exp.Distinct(expressions=[column.copy()]))


def filter_totals(flat: FlatSelect) -> None:
    """Move each condition on a total from WHERE to HAVING, and each on a row the other way."""
    select = flat.select
    where, having = conditions(select, "where"), conditions(select, "having")
    on_totals = [each for each in [*where, *having] if aggregates(each)]
    if any(each in on_totals for each in where):
        flat.note("A condition on a measure is applied to each group's total.")
    set_conditions(select, "where", [each for each in [*where, *having] if each not in on_totals])
    set_conditions(select, "having", on_totals)
    flat.group_by(key for key in flat.groups if not aggregates(key))


def average_per_thing(flat: FlatSelect) -> None:
    """Read `AVG(revenue)` as revenue per order, where the question says "per order"."""
    for average in [each for each in aggregates(flat.select) if isinstance(each, exp.Avg)]:
        inner, field = average.this, flat.field(average.this)
        is_nested = bool(aggregates(inner))
        if not is_nested and not (field and field.amount):
            continue
        if is_nested:
            _hide_divisor(flat)
        if is_nested and any(key not in flat.shown for key in flat.groups):
            continue  # It averages the groups, which `total_of_groups` writes.
        total = inner.copy() if is_nested else exp.Sum(this=inner.copy())
        if (per := _averaged_over(flat)) and total != _count_of(per):
            flat.note(f"The average is the total divided by the number of {per.name} values.")
            put(average, exp.Div(this=total, expression=_count_of(per)))
        elif field:
            rows = " and ".join(thing.table.name for thing in flat.things(inner)[:1])
            flat.compilation.assume(f"The average {field.phrase} is that of one row of {rows}.")


def _hide_divisor(flat: FlatSelect) -> None:
    """Stop showing each customer beside "the average number of orders per customer"."""
    divisors = flat.asked.after("per")[:1]
    for selected in list(flat.select.expressions):
        field = flat.field(selected)
        if field and field.thing in divisors and flat.settles(flat.groups, field.thing):
            selected.pop()


def _averaged_over(flat: FlatSelect) -> exp.Column | None:
    view, keys = flat.view, [*flat.groups, *flat.shown]
    named = [*flat.asked.after("per"), *flat.asked.after("average|avg|mean")]
    for thing in [*named, *flat.asked.after("an?|each|every", words_between=1)]:
        if (key := view.of(thing, "key")) and not flat.settles(keys, thing):
            return flat.column(key)
    dated = [field for thing in view.by_weight[0].reach for field in view.fields_of(thing)]
    for field in dated:
        is_asked = field.part and flat.asked.says(f"per {field.part}|{field.part}ly")
        if is_asked and flat.column(field) not in keys:
            return flat.column(field)
    return None


def extreme_as_ranking(flat: FlatSelect) -> None:
    """Read `name, MAX(x)` as the name that has the highest x, within each group if it has any."""
    select = flat.select
    found = [each for selected in select.expressions for each in aggregates(selected)[:1]]
    if len(found) != 1 or not isinstance(extreme := found[0], exp.Max | exp.Min):
        return
    field = flat.field(extreme.this)
    is_total = bool(aggregates(extreme.this)) or bool(field and field.kind == "measure")
    groups = flat.groups
    loose = [
        each
        for each in flat.shown
        if each not in groups and not all(flat.settles(groups, t) for t in flat.things(each))
    ]
    if not groups and len(flat.shown) == 1 and flat.asked.says(_FOR_EACH):
        return
    is_for_each = len(flat.shown) == 1 and flat.asked.says(f"{_FOR_EACH}|by")
    if not loose and not (is_total and flat.shown and not is_for_each):
        return
    ranked = exp.Sum(this=extreme.this.copy()) if field and is_total else extreme.this.copy()
    is_highest = isinstance(extreme, exp.Max)
    for same in [each for each in aggregates(select) if each == extreme]:
        put(same, ranked.copy())
    within = groups if loose else []
    flat.group_by([*groups, *flat.shown] if is_total else [])
    if within or not select.args.get("limit"):
        order = exp.Ordered(this=ranked, desc=is_highest or None)
        select.set("order", exp.Order(expressions=[order]))
        keys = [key.copy() for key in within]
        select.set("limit", exp.Limit(expression=exp.convert(1), expressions=keys or None))
    flat.note(f"The {'highest' if is_highest else 'lowest'} is found by ranking.")


def total_of_groups(flat: FlatSelect) -> None:
    """Put a query inside another where it counts its groups, or aggregates their totals."""
    select = flat.select
    plain = [each.unalias() for each in select.expressions]
    nested = [a for each in plain for a in aggregates(each) if aggregates(a.this or exp.Null())]
    is_count = len(plain) == 1 and isinstance(plain[0], exp.Count) and select.args.get("having")
    if is_count and not flat.groups:
        counted = flat.columns(plain[0]) or [
            flat.column(key) for t in flat.asked.counted[:1] if (key := flat.view.of(t, "key"))
        ]
        flat.group_by(counted)
    if is_count and flat.groups:
        select.set("expressions", [key.copy() for key in flat.groups])
        select.set("order", None)
        select.set("limit", None)
        name_columns(flat)
        flat.note("The groups that pass are counted.")
        wrap(select, [exp.alias_(exp.Count(this=exp.Star()), "how_many")], "passing")
    elif nested:
        _aggregate_totals(flat, nested)


def _aggregate_totals(flat: FlatSelect, nested: list[exp.Expr]) -> None:
    select, shown = flat.select, flat.shown
    if all(key in shown for key in flat.groups) or select.args.get("limit"):
        raise NotExpressibleError("It has one aggregate inside another, and no groups for it.")
    name_columns(flat)
    outer = [each.copy() for each in select.expressions]
    inner = [each for each in select.expressions if each.unalias() in shown]
    names = [each.alias_or_name for each in inner]
    for number, aggregate in enumerate(dict.fromkeys(nested), 1):
        inner.append(exp.alias_(aggregate.this.copy(), f"total_{number}"))
        for same in [a for each in outer for a in aggregates(each) if a == aggregate]:
            same.set("this", exp.column(f"total_{number}"))
    outer = [exp.column(each.alias_or_name) if each.unalias() in shown else each for each in outer]
    if flat.columns(*outer):
        raise NotExpressibleError("It aggregates both rows and totals.")
    select.set("expressions", inner)
    select.set("order", None)
    flat.group_by([*flat.groups, *shown])
    wrap(select, outer, "totals")
    if names:
        select.group_by(*map(exp.column, names), copy=False)


def complete_groups(flat: FlatSelect) -> None:
    """Group by all that is shown beside an aggregate, and show what is grouped by."""
    select = flat.select
    if not flat.groups and not aggregates(select):
        return
    groups = flat.groups
    for each in flat.shown:
        field = flat.field(each)
        is_figure = field and field.thing and field.column and field.kind == "column"
        if is_figure and groups and each not in groups and _is_finer_amount(flat, each):
            flat.note(f"{each.name} is added up for each group.")
            each.replace(exp.Sum(this=each.copy()))
    keys = [*groups, *flat.shown]
    is_period = [key for key in keys if flat.is_period(key)]
    for clause in clauses(select):
        if not isinstance(clause, exp.Where | exp.Group):
            for column in [each for each in flat.columns(clause) if _is_loose(each, keys)]:
                sorting = column.parent if isinstance(column.parent, exp.Ordered) else None
                if sorting and not flat.settles(keys, flat.things(column)[0]):
                    # Grouping by what is only sorted by would split the groups.
                    end = exp.Max if sorting.args.get("desc") else exp.Min
                    column.replace(end(this=column.copy()))
                else:
                    keys.append(column)
    # Two people can have one name.
    people = [f.thing for f in map(flat.field, keys) if f and f.kind == "label" and not f.column]
    keys += [flat.column(key) for t in people if t and (key := flat.view.of(t, "key"))]
    flat.group_by(keys)
    if not select.parent and not flat.shown and not select.args.get("limit"):
        select.set("expressions", [*(key.copy() for key in groups), *select.expressions])
    if is_period and not select.parent and not select.args.get("order"):
        ordered = [
            exp.Ordered(this=key.copy(), nulls_first=flat.compilation.sorts_nulls_first)
            for key in flat.shown
        ]
        select.set("order", exp.Order(expressions=ordered) if ordered else None)


def _is_finer_amount(flat: FlatSelect, column: exp.Expr) -> bool:
    """Return whether a column is a number of which each group has many, from a finer table."""
    field = flat.field(column)
    assert field and field.thing
    grouped = flat.things(*flat.groups)
    is_finer = field.thing not in grouped and all(each in field.thing.reach for each in grouped)
    return is_finer and field in flat.view.figures


def _is_loose(column: exp.Column, keys: list[exp.Expr]) -> bool:
    """Return whether a column is neither aggregated nor a part of something that is grouped by."""
    node: exp.Expr | None = column
    while node and not isinstance(node, exp.Select):
        if node in keys or (is_shorthand(node) and node.name.upper() != "DAYS"):
            return False
        node = node.parent
    return not aggregate_around(column)


def label_keys(flat: FlatSelect) -> None:
    """Show a thing's name beside its id, unless the question asks for the id."""
    select = flat.select
    if select.parent or flat.asked.says("ids?|codes?|keys?|identifiers?"):
        return
    fields = [flat.field(each) for each in select.expressions]
    named = {field.thing for field in fields if field and field.kind != "key"}
    selected = []
    for each, field in zip(select.expressions, fields, strict=True):
        selected.append(each)
        is_bare = field and field.kind == "key" and field.thing not in named
        if is_bare and field and field.thing and (label := flat.view.of(field.thing, "label")):
            selected.append(flat.column(label))
    select.set("expressions", selected)
