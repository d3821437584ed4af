"""Supply what a question says outright and its query left out, such as the "per store".

Each of these acts only where the query has nothing of the kind, and says what it did.
"""

import re

from sqlglot import exp

from nl2sql.semantics.compiler.asked import SUPERLATIVES
from nl2sql.semantics.compiler.query import (
    FlatSelect,
    aggregates,
    conditions,
    own_nodes,
    set_conditions,
)
from nl2sql.semantics.compiler.shorthands import is_shorthand
from nl2sql.semantics.things import roots_of
from nl2sql.semantics.view import Field

_EACH = "each|every"
_ONLY_SORTS = r"sort\w*|rank\w*|order(?:ed)? by|first|\w+est to|two|three|four|five|ten"
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_BOUNDS = {"more than": exp.GT, "at least": exp.GTE, "fewer than": exp.LT, "at most": exp.LTE}
_PERIODS = {"year": "yearly|annual|annually", "quarter": "quarterly", "month": "monthly"}


def count_listed(flat: FlatSelect) -> None:
    """Count the customers that a query lists, where the question starts "how many customers"."""
    select = flat.select
    if select.parent or not flat.asked.text.startswith("how many") or select.args.get("limit"):
        return
    thing = next(iter(flat.asked.counted), None)
    key = flat.view.of(thing, "key") if thing else None
    shown = [flat.field(each) for each in flat.shown]
    is_list = shown and all(f and f.thing is thing and f.kind in ("key", "label") for f in shown)
    has_totals = len(shown) < len(select.expressions) or flat.groups
    if not key or not is_list or flat.asked.says(f"{_EACH}|per|by"):
        return
    if has_totals and not select.args.get("having"):
        return
    counted = exp.Count(this=exp.Distinct(expressions=[flat.column(key)]))
    select.set("expressions", [counted])
    select.set("distinct", None)
    select.set("order", None)
    flat.note("The question asks how many, so the rows are counted.")


def bound_as_asked(flat: FlatSelect) -> None:
    """Keep the customers with "more than one order", where a query about them sets no bound."""
    select, asked = flat.select, flat.asked
    said = re.search(rf"\b({'|'.join(_BOUNDS)}) (\d+|{'|'.join(_NUMBERS)})\b", asked.text)
    has_bound = select.args.get("having") or select.find(exp.Subquery, *_BOUNDS.values())
    if not said or has_bound or select.parent or asked.says(f"{_EACH}|per|not|t|no|never"):
        return
    counted = next(iter(asked.after(said[0], words_between=0)), None)
    key = flat.view.of(counted, "key") if counted else None
    subjects = flat.things(*select.expressions)
    is_list = flat.shown or [type(each) for each in aggregates(select)] == [exp.Count]
    if not (counted and key and is_list and len(subjects) == 1):
        return
    if subjects[0] is not counted and subjects[0] in counted.reach and not flat.groups:
        number = int(said[2]) if said[2].isdigit() else _NUMBERS.index(said[2]) + 1
        count = exp.Count(this=exp.Distinct(expressions=[flat.column(key)]))
        bound = _BOUNDS[said[1]](this=count, expression=exp.convert(number))
        set_conditions(select, "having", [bound])
        flat.note(f"The question says {said[0]}, so that bound is set.")


def group_as_asked(flat: FlatSelect) -> None:
    """Break a single total down, where the question asks for it "per store" or "yearly"."""
    select = flat.select
    is_one_total = aggregates(select) and not (flat.groups or flat.shown)
    if select.parent or not is_one_total or select.args.get("having"):
        return
    # In an average or a ratio, "per order" and "monthly" name what is divided by.
    is_ratio = flat.asked.says("average|avg|mean|ratio") or bool(select.find(exp.Div, exp.Avg))
    things = flat.asked.after(_EACH if is_ratio else f"{_EACH}|per")
    if any(map(is_shorthand, select.expressions)):
        things += flat.asked.after("by")  # Elsewhere "by" may name who did it, and not a group.
    read = flat.things(select)
    labels = [flat.view.of(t, "label") for t in things if roots_of([*read, t], flat.view.things)]
    periods = [] if is_ratio else [f for f in _main_periods(flat) if _is_asked_for(flat, f)]
    filtered = flat.fields(select)
    for field in reversed([f for f in (*labels, *periods) if f and f not in filtered]):
        select.set("expressions", [flat.column(field), *select.expressions])
        flat.note(f"The question asks for each {field.phrase}, so the total is broken down.")


def _main_periods(flat: FlatSelect) -> list[Field]:
    """Return the year, quarter and month of the nearest date to what a query totals."""
    for thing in flat.things(*flat.select.expressions)[:1]:
        fields = (field for each in thing.reach for field in flat.view.fields_of(each))
        return [field for field in fields if field.part][: len(_PERIODS)]
    return []


def _is_asked_for(flat: FlatSelect, period: Field) -> bool:
    assert period.part
    return flat.asked.says(f"(?:{_EACH}|per|by) {period.part}|{_PERIODS[period.part]}")


def filter_where_stored(flat: FlatSelect) -> None:
    """Move a filter on a value that the question names to the column of its table that holds it."""
    for test in [node for node in own_nodes(flat.select) if isinstance(node, exp.EQ)]:
        field = flat.field(test.left)
        if not (field and field.thing and test.right.is_string and field.kind != "period"):
            continue
        table, value = field.thing.table.full_name, test.right.name
        places = [m.column for m in flat.asked.values if (m.table, m.value) == (table, value)]
        own = flat.view.fields_of(field.thing)
        holders = [each for each in own if each.column and each.column.name in places]
        if len(holders) == 1 and field not in holders:
            test.set("this", flat.column(holders[0]))
            flat.compilation.assume(f"'{value}' is taken as a {holders[0].phrase}.")


def namesake_as_asked(flat: FlatSelect) -> None:
    """Show the customer's country, and not the clerk's, where only customers are named."""
    view, asked = flat.view, flat.asked
    for field in dict.fromkeys(filter(None, map(flat.field, flat.shown))):
        thing, stored = field.thing, field.column
        if field.kind != "column" or not thing or not stored or not asked.text:
            continue
        # A value or a name of the clerk's in the query shows that clerks are meant after all.
        is_used = any(f.thing is thing and f is not field for f in flat.fields(flat.select))
        if is_used or any(map(asked.says_any, (thing.name, *thing.other_names))):
            continue
        rivals = [
            other
            for other in view.fields
            if other.kind == "column" and other.is_listed and other.thing and other.column
            if other.column.name == stored.name and asked.names(other.thing)
            if thing in other.thing.reach and other.thing in flat.things(flat.select)
        ]
        if len(rivals) == 1:
            for column in [each for each in flat.columns() if each.name == field.name]:
                column.replace(flat.column(rivals[0]))
            flat.compilation.assume(f"{field.name} is replaced with {rivals[0].name}.")


def divide_as_asked(flat: FlatSelect) -> None:
    """Divide by the number of customers, and not of orders, where "per customer" is asked."""
    named = flat.asked.after("per")
    wanted = [thing for thing in named if not flat.settles([*flat.groups, *flat.shown], thing)]
    key = flat.view.of(wanted[0], "key") if len(wanted) == 1 else None
    for division in [node for node in own_nodes(flat.select) if isinstance(node, exp.Div)]:
        columns = flat.columns(division.right) if isinstance(division.right, exp.Count) else []
        counted = flat.field(columns[0]) if len(columns) == 1 else None
        is_other = counted and counted.kind == "key" and counted.thing not in named
        read = flat.fields(division.right) if isinstance(division.right, exp.Sum) else []
        is_unasked = [f.kind for f in read] == ["measure"] and not flat.asked.says_any(
            f"{read[0].name} sold"
        )
        if key and (is_other or is_unasked) and not isinstance(division.left, exp.Count):
            division.right.replace(exp.Count(this=exp.Distinct(expressions=[flat.column(key)])))
            flat.note(f"The total is divided by the number of {key.name} values, as was asked.")


def rank_only_known(flat: FlatSelect) -> None:
    """Leave the rows with no employee out of a ranking, where "which employee" is asked."""
    select = flat.select
    is_part = select.find(exp.Window) or any(map(is_shorthand, own_nodes(select)))
    if not select.args.get("limit") or is_part or not flat.asked.says(SUPERLATIVES):
        return
    names = [key for key in flat.groups if (f := flat.field(key)) and f.kind == "label"]
    known = [name.copy().is_(exp.Null()).not_() for name in names]
    set_conditions(select, "where", [*conditions(select, "where"), *known])


def change_forwards(flat: FlatSelect) -> None:
    """Take a "change" from the period before to this one, and give the first period none."""
    if not flat.asked.says("change|growth|increase"):
        return
    for lag in list(flat.select.find_all(exp.Lag)):
        window = lag.parent
        if not window or any(key.args.get("desc") for key in window.find_all(exp.Ordered)):
            continue
        lag.set("default", None)
        difference = window.parent
        if isinstance(difference, exp.Sub) and difference.right == lag.this:
            difference.replace(exp.Sub(this=difference.right, expression=window))
            flat.note("The change is this period's figure less that of the one before.")


def limit_within_groups(flat: FlatSelect) -> None:
    """Read a LIMIT as one for each store, where the question asks for the top of "each store"."""
    select, shown = flat.select, flat.shown
    limit, order = select.args.get("limit"), select.args.get("order")
    if select.parent or not order or (limit and (limit.key != "limit" or limit.expressions)):
        return
    within = [each for each in shown if (field := flat.field(each)) and _is_each(flat, field)]
    is_ranked = any(each.this not in within for each in order.expressions)
    if not is_ranked or not 0 < len(within) < len(shown):
        return
    if not limit:
        if not flat.asked.says(SUPERLATIVES) or flat.asked.says(_ONLY_SORTS):
            return
        number = re.search(r"\b(?:top|best|worst) (\d{1,2})\b", flat.asked.text)
        limit = exp.Limit(expression=exp.convert(int(number[1]) if number else 1))
        select.set("limit", limit)
    limit.set("expressions", [each.copy() for each in within])
    flat.note(f"The first {limit.expression.sql()} of each {within[0].name} are kept, with ties.")


def _is_each(flat: FlatSelect, field: Field) -> bool:
    if field.kind in ("key", "label"):
        return field.thing in flat.asked.after(_EACH)
    return flat.asked.says(rf"(?:{_EACH}) (?:\w+ )?{field.name.rpartition('_')[2]}")
