"""Read the many ways to take a date apart as the view's own periods, which suit every engine."""

import datetime
import re

from sqlglot import exp

from nl2sql.catalog.words import name_words, stem
from nl2sql.semantics.change.periods import periods_said
from nl2sql.semantics.compiler.query import (
    FlatSelect,
    aggregate_around,
    aggregates,
    conditions,
    own_nodes,
    put,
    set_conditions,
)
from nl2sql.semantics.compiler.shorthands import is_shorthand
from nl2sql.semantics.dates import DATE_PARTS, DatePart
from nl2sql.semantics.view import Field

_FORMATS = {
    "%Y|(?i:yyyy)": "year",
    "%m|MM": "month number",
    "(?:%Y|(?i:yyyy))[-/](?:%m|MM)": "month",
    r"(?:%Y|(?i:yyyy))\W*(?i:q\W*)?(?i:q)": "quarter",
    "(?i:%?q)": "quarter number",
}
_FORMATTERS = ("timetostr", "strftime", "date_format", "tochar", "to_char")
_PARTS: dict[int, DatePart] = {12: "year", 3: "quarter", 1: "month"}  # by their months
_WITHIN = r"(?:\b(?:in|during|for|from|(?:each|every) (?:month|quarter) of) |^)$"
# With any of these, a question may be about more time, or less, than the one period that it names.
_NOT_JUST_THEN = (
    r"since|before|after|until|till|through|onwards?|later|earlier|prior|previous|last|next|first"
    r"|start\w*|begin\w*|ends?|now|today|present|vs|versus|compar\w+|against|chang\w+|gr[oe]w\w*"
    r"|(?:in|de)creas\w+|rise|rose|fall|fell|drop\w*|differ\w*ce|not|t|never|no|without|except"
    r"|all time|total to date|overall|outside|other|half|weeks?|spring|summer|autumn|winter|fiscal"
)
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
        "time" in f.column.type.lower() or f.column.is_number for f in flat.fields(node) if f.column
    )


def _as_period(flat: FlatSelect, call: exp.Func) -> exp.Expr | None:
    arguments = [_unwrapped(each) for each in call.iter_expressions()]
    dates = [f for f in map(flat.field, arguments) if f and f.kind in ("date", "period")]
    words = [each.name for each in arguments if isinstance(each, exp.Literal | exp.Var)]
    if len(dates) != 1 or len(words) != len(arguments) - 1 or len(words) > 1:
        return None
    name = call.name.lower() if isinstance(call, exp.Anonymous) else call.key
    word = words[0] if words else name
    formatted = [part for form, part in _FORMATS.items() if re.fullmatch(form, word)]
    if formatted and name in _FORMATTERS:
        wanted = formatted[0]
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
    view, asked, main = flat.view, flat.asked, _date_of_total(flat)
    if not main or not main.thing or not asked.text:
        return
    others = [f for f in view.fields_of(main.thing) if f.kind == "date" and f is not main]
    read = {field.date or field for field in flat.fields(flat.select)}
    meant = [date for date in others if date not in read and _is_dated_by(flat, date)]
    named = [part for part in DATE_PARTS[1:] if asked.says(_PART_WORDS[part])]
    for column in flat.columns():
        field = view.field(column.name)
        date, part = field.date or field, field.part
        if date.kind != "date" or not date.thing or aggregate_around(column):
            continue
        is_aside = date.thing is not main.thing and date.thing in main.thing.reach
        # A payment is not dated by the orders of whoever paid it.
        is_aside |= main.thing.is_beside(date.thing) and not asked.names(date.thing)
        if is_aside and not (asked.names_own_word(date) or asked.says(_OF_ANOTHER_TIME)):
            flat.compilation.assume(f"The dates are taken as {main.name}, and not {date.name}.")
            date = main
        if date is main and len(meant) == 1 and not _is_dated_by(flat, main):
            flat.compilation.assume(f"The dates are taken as {meant[0].name}, and not {main.name}.")
            date = meant[0]
        is_compared = column.find_ancestor(exp.Predicate)
        if part in DATE_PARTS[1:] and len(named) == 1 and not is_compared and column.parent:
            part = part if isinstance(column.parent, exp.Func) else named[0]
        wanted = (f for f in view.fields if f.date is date and f.part == part)
        column.replace(flat.column(next(wanted) if part else date))


def _is_dated_by(flat: FlatSelect, date: Field) -> bool:
    """Return whether a word of a date's name leads to a period, as in "shipped in 2024"."""
    own = {stem(word) for word in name_words(date.name)} - {"on", "at", stem("date")}
    leading = re.findall(
        r"(\w+)(?<!s) (?=(?:in|during|per|each|date|year|quarter|month)\b)", flat.asked.text
    )
    return not own.isdisjoint(map(stem, leading))


def _date_of_total(flat: FlatSelect) -> Field | None:
    totalled = [thing for each in aggregates(flat.select) for thing in flat.things(each)]
    totalled += flat.asked.counted if flat.select.find(exp.Count) else []
    return flat.view.date_of(totalled[0]) if totalled else None


def period_as_asked(flat: FlatSelect) -> None:
    """Filter on just the period that the question names, and not on its quarter or all since."""
    select, main, period = flat.select, _date_of_total(flat), _only_period(flat)
    if not main or not period or select.parent or len(list(select.find_all(exp.Select))) > 1:
        return
    part, year, value = period
    where = conditions(select, "where")
    dated = [test for test in where if {f.date or f for f in flat.fields(test)} == {main}]
    elsewhere = [
        node
        for node in select.walk(prune=lambda node: any(node is test for test in dated))
        if (isinstance(node, exp.Literal) and year in node.name)
        or (is_shorthand(node) and node.name.upper() in ("GROWTH", "CHANGE"))
    ]
    if elsewhere or not _is_wider(flat, dated, part):
        return
    assert main.thing
    dates = [f for f in flat.view.fields_of(main.thing) if f.kind == "date"]
    main = next((date for date in dates if _is_dated_by(flat, date)), main)
    field = next(f for f in flat.view.fields if f.date is main and f.part == part)
    kept = [test for test in where if test not in dated]
    set_conditions(select, "where", [*kept, flat.column(field).eq(value)])
    flat.compilation.assume(f"The period is taken from the question: {field.name} is {value}.")


def _is_wider(flat: FlatSelect, tests: list[exp.Expr], part: DatePart) -> bool:
    """Return whether conditions are open at one end, or name a longer period than `part`.

    Any others may know better than the question's words, as for "Christmas in 2024".
    """
    if len(tests) == 1 and isinstance(tests[0], exp.GT | exp.GTE | exp.LT | exp.LTE):
        return bool(flat.field(tests[0].left)) and isinstance(tests[0].right, exp.Literal)
    longer = DATE_PARTS[: DATE_PARTS.index(part)]
    fields = (flat.field(test.left) if isinstance(test, exp.EQ) else None for test in tests)
    return all(field and field.part in longer for field in fields)


def _only_period(flat: FlatSelect) -> tuple[DatePart, str, int | str] | None:
    """Return the part, the year and the value of the one period that a question is about."""
    text = flat.asked.question
    said = periods_said(text, datetime.date.today())  # Today dates only what is turned down below.
    if len(said) != 1 or flat.asked.says(_NOT_JUST_THEN) or len(re.findall(r"\d{4}", text)) != 1:
        return None
    period = said[0]
    is_whole = period.months in _PARTS and not (period.day or period.span or period.back)
    is_within = re.search(_WITHIN, text[: period.start], re.I)
    if not (is_whole and is_within and period.year and str(period.year) in text):
        return None
    part, year = _PARTS[period.months], str(period.year)
    within_year = f"{period.month:02}" if part == "month" else f"Q{period.month // 3 + 1}"
    return part, year, period.year if part == "year" else f"{year}-{within_year}"
