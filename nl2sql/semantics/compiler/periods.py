"""Read the many ways to take a date apart as the view's own periods, which suit every engine."""

from sqlglot import exp

from nl2sql.semantics.compiler.query import FlatSelect, aggregate_around, aggregates, own_nodes, put
from nl2sql.semantics.dates import DATE_PARTS

_FORMATS = {"%Y": "year", "%m": "month number", "%Y-%m": "month", "YYYY-MM": "month"}
_NUMBERS = {"year": exp.Year, "quarter": exp.Quarter, "month": exp.Month}
_PART_WORDS = {"quarter": r"quarter\w*|q[1-4]", "month": r"month\w*"}
# These may describe another date in words that are not its column's: "who signed up in 2023".
_OF_ANOTHER_TIME = (
    r"\w+ (?:who|whose|that|which)|new|since|cohorts?|born|sign\w*|start\w*|old\w*|ages?"
)
_Wrapper = exp.TsOrDsToDate | exp.TsOrDsToTimestamp | exp.Cast | exp.Paren


def dates_as_periods(flat: FlatSelect) -> None:
    """Write `DATE_TRUNC('month', order_date)` as `order_month`, and a difference as `DAYS`."""
    for node in list(own_nodes(flat.select)):
        if isinstance(node, exp.Sub) and all(_is_day(flat, s) for s in (node.left, node.right)):
            put(node, exp.Anonymous(this="DAYS", expressions=[node.right, node.left]))
        elif isinstance(node, exp.Func) and (period := _as_period(flat, node)):
            node.replace(period)


def _is_day(flat: FlatSelect, node: exp.Expr) -> bool:
    """Return whether a node is a date, of which a difference cannot be in hours or minutes."""
    field = flat.field(node)
    return bool(field and field.kind == "date" and field.column) and not any(
        "time" in f.column.type.lower() for f in flat.fields(node) if f.column
    )


def _as_period(flat: FlatSelect, call: exp.Func) -> exp.Expr | None:
    arguments = [_unwrapped(each) for each in call.iter_expressions()]
    dates = [f for f in map(flat.field, arguments) if f and f.kind in ("date", "period")]
    words = [each.name for each in arguments if isinstance(each, exp.Literal | exp.Var)]
    if len(dates) != 1 or len(words) != len(arguments) - 1 or len(words) > 1:
        return None
    name = call.name.lower() if isinstance(call, exp.Anonymous) else call.key
    word = words[0] if words else name
    if word in _FORMATS and name in ("timetostr", "strftime", "date_format", "tochar", "to_char"):
        wanted = _FORMATS[word]
    elif "trunc" in name:
        wanted = word.lower()
    elif name in ("extract", "date_part", "datepart", *DATE_PARTS):
        wanted = f"{word.lower()} number"
    else:
        return None
    part, _, is_number = wanted.partition(" ")
    source = dates[0].date or dates[0]
    field = next((f for f in flat.view.fields if f.date is source and f.part == part), None)
    if not field or (isinstance(call.parent, exp.Binary) and "trunc" in name):
        return None  # A truncated date is compared with dates, and a period is not one.
    column = flat.column(field)
    return _NUMBERS[part](this=column) if is_number and part != "year" else column


def _unwrapped(node: exp.Expr) -> exp.Expr:
    while isinstance(node, _Wrapper):
        node = node.this
    return node


def dates_as_asked(flat: FlatSelect) -> None:
    """Date a total by its facts, and not by when a shop opened, unless the question says so.

    A query that groups by quarters where only months are named, or the reverse, is corrected too.
    """
    view, asked = flat.view, flat.asked
    totalled = [t for each in aggregates(flat.select) for t in flat.things(each)]
    nearest = (f for thing in totalled[:1] for t in thing.reach for f in view.fields_of(t))
    main = next((field.date for field in nearest if field.date and field.is_listed), None)
    if not main or not main.thing or not asked.text:
        return
    named = [part for part in DATE_PARTS[1:] if asked.says(_PART_WORDS[part])]
    for column in flat.columns():
        field = view.field(column.name)
        date, part = field.date or field, field.part
        if date.kind != "date" or aggregate_around(column):
            continue
        is_aside = date.thing is not main.thing and date.thing in main.thing.reach
        if is_aside and not (asked.names_own_word(date) or asked.says(_OF_ANOTHER_TIME)):
            flat.compilation.assume(f"The dates are taken as {main.name}, and not {date.name}.")
            date = main
        is_compared = column.find_ancestor(exp.Predicate)
        if part in DATE_PARTS[1:] and len(named) == 1 and not is_compared and column.parent:
            part = part if isinstance(column.parent, exp.Func) else named[0]
        wanted = (f for f in view.fields if f.date is date and f.part == part)
        column.replace(flat.column(next(wanted) if part else date))
