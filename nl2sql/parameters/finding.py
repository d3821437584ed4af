"""List a question's parameters: what it names that its SQL also has, in a form we can change."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta

from sqlglot import exp

from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.periods import periods_in
from nl2sql.parameters.changing import Value, Written, unit_of, with_values
from nl2sql.parameters.dates import date_places, places_of
from nl2sql.parameters.literals import CannotChange, Query
from nl2sql.parameters.periods import Days, NamedPeriod, days_from, named_periods
from nl2sql.parameters.values import (
    name_for,
    named_numbers,
    number_place,
    phrases_for,
    text_of,
    text_places,
)
from nl2sql.sources.query_error import QueryError, Span

_SOME_WAY = 400  # days, by which a phrase such as "last week" is moved to try it


@dataclass(frozen=True)
class Parameter:
    """A parameter has a name, the value that the SQL was written with, and its places."""

    name: str
    value: Value
    spans: list[Span]  # where the question says it
    is_in_one_place: bool  # of the SQL. The two ends of one range are one place.


def parameters_in(question: str, sql: str, catalog: Catalog, today: date) -> list[Parameter]:
    """Return the parameters of a question whose SQL was written `today`. Names may repeat."""
    try:
        query = Query(sql, catalog)
    except QueryError:
        return []
    texts = list(_texts(question, query))
    periods = [
        each
        for each in _periods(_blanked(question, texts), query, today)
        if _can_move(each, Written(question, sql, {each.name: each.value}, today), texts, catalog)
    ]
    numbers = list(_numbers(_blanked(question, [*texts, *periods]), query, today))
    return [*periods, *texts, *numbers]


def _blanked(question: str, taken: list[Parameter]) -> str:
    for start, end in (span for each in taken for span in each.spans):
        question = question[:start] + "_" * (end - start) + question[end:]
    return question


def _texts(question: str, query: Query) -> Iterator[Parameter]:
    dates = {id(place.node) for place in date_places(query)}
    by_value: dict[str, list[exp.Literal]] = {}
    for node in text_places(query):
        if id(node) not in dates and not days_from(text_of(node), date.today()):
            by_value.setdefault(text_of(node).casefold(), []).append(node)
    # A value that the question has in full claims its words before one that it only begins.
    for key in sorted(by_value, key=lambda key: (key not in question.casefold(), -len(key))):
        nodes, value = by_value[key], text_of(by_value[key][0])
        if spans := phrases_for(value, question):
            # The words may also be a part of another value, as a brand is of a product's name.
            said = question[slice(*spans[0])]
            is_alone = len(nodes) == 1 and not any(
                phrases_for(said.casefold(), other) for other in by_value if other != key
            )
            found = Parameter(_own_name(nodes[0], query), value, spans, is_alone)
            question = _blanked(question, [found])
            yield found


def _own_name(node: exp.Literal, query: Query) -> str:
    """Return a name that is not taken for a period's, as that of a column `month` would be."""
    name = name_for(node, query)
    return f"{name}_value" if unit_of(name) or name == "today" else name


def _periods(question: str, query: Query, today: date) -> Iterator[Parameter]:
    relative, named = periods_in(question, today), named_periods(question)
    for period in relative:
        unit = Days(period.first, period.last).unit
        is_of_calendar = not re.search(
            r"\d(?!.*ago)|past|the last|to.date|ytd", period.phrase, re.I
        )
        spans = phrases_for(period.phrase, question)
        yield Parameter(unit if is_of_calendar else "period", period.phrase.lower(), spans, False)
    days = [each for each in named if each.days.unit == "day"]
    yield from (Parameter("day", str(each.days), [_span(each)], False) for each in days)
    if relative or not named:
        return
    is_alone = len(named) == 1 and _is_one_place(query, named[0].days)
    written = {str(place.first.year) for place in date_places(query)}
    latest = max(named, key=lambda each: (str(each.days.first.year) in written, each.days.last))
    is_year = latest.days.unit == "year"
    yield Parameter("year", latest.days.first.year, [_span(latest)], is_alone and is_year)
    if len({each.days.unit for each in named}) == 1 and latest.days.unit in ("quarter", "month"):
        yield Parameter(latest.days.unit, str(latest.days), [_span(latest)], is_alone)


def _span(period: NamedPeriod) -> Span:
    return period.start, period.end


def _is_one_place(query: Query, days: Days) -> bool:
    """Tell whether a period is one test, the two ends of one range, or a year with its month."""
    places = places_of(query, [days])
    if len(places) != 2:
        return len(places) == 1
    first, second = places
    clauses = [each.node.find_ancestor(exp.Where, exp.Having, exp.If, exp.Or) for each in places]
    is_range = first.column == second.column and {first.bound, second.bound} in (
        {"from", "before"},
        {"from", "through"},
    )
    is_pair = {each.form for each in places} == {"year", f"{days.unit} number"}
    is_together = clauses[0] is clauses[1] and not isinstance(clauses[0], exp.Or)
    return is_together and (is_range or is_pair)


def _can_move(
    period: Parameter, written: Written, texts: list[Parameter], catalog: Catalog
) -> bool:
    """Try a period out, so that none is offered that could not be set."""
    today, days = written.on, days_from(period.value, written.on)
    if days is None:
        return False
    if periods_in(str(period.value), today):
        # All the phrases of a question move together, as they will from one run to the next.
        phrases = {
            f"period_{n}": p.phrase for n, p in enumerate(periods_in(written.question, today))
        }
        written = Written(written.question, written.sql, dict(phrases), today)
        values, today = {}, today + timedelta(_SOME_WAY)
    else:
        values = {period.name: str(days.shifted(days.months or 1))}
    known = {**written.parameters, **{f"text_{n}": each.value for n, each in enumerate(texts)}}
    try:
        with_values(
            Written(written.question, written.sql, known, written.on), values, catalog, today
        )
    except CannotChange:
        return False
    return True


def _numbers(question: str, query: Query, today: date) -> Iterator[Parameter]:
    for period in periods_in(question, today):
        question = question.replace(period.phrase, "_" * len(period.phrase))
    named, dates = named_numbers(question), {id(place.node) for place in date_places(query)}
    for span, number in named:
        is_once = sum(other == number for _, other in named) == 1
        if is_once and (node := number_place(query, number)) and id(node) not in dates:
            value = int(number) if number == int(number) else float(number)
            yield Parameter(_own_name(node, query), value, [span], True)
