"""Write a question and its SQL for other values of their parameters."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import get_args

from nl2sql.catalog.catalog import Catalog
from nl2sql.checks.analysis.text import Edit, QueryText
from nl2sql.parameters.dates import Move, replace_dates, shift_dates
from nl2sql.parameters.literals import CannotChange, Query
from nl2sql.parameters.periods import (
    Days,
    Unit,
    days_from,
    is_relative,
    months_between,
    named_periods,
    rewritten,
)
from nl2sql.parameters.values import (
    NUMBER,
    TOP,
    named_numbers,
    number_from,
    number_place,
    phrases_for,
    replace_text,
    stored_at,
    stored_spelling,
    text_places,
)
from nl2sql.sources.source import Connection

Value = int | float | str

_LONGEST_VALUE = 1000
_EXAMPLES: dict[Unit, str] = {
    "year": 'a year, such as 2018 or "last year"',
    "quarter": 'a quarter, such as 2018-Q1 or "last quarter"',
    "month": 'a month, such as 2018-03 or "last month"',
    "day": "a day, such as 2018-03-31 or yesterday",
    "period": 'a period, such as "last 30 days" or "2018-03-01 to 2018-03-15"',
}


@dataclass(frozen=True)
class Written:
    """This is a question and its SQL, with the values that they were written for, and when."""

    question: str
    sql: str
    parameters: Mapping[str, Value]
    on: date


@dataclass(frozen=True)
class Changed:
    """This is a question and its SQL once their parameters have today's values."""

    question: str
    sql: str
    renamed: Mapping[str, str] = field(default_factory=dict)  # the new name of each output column
    not_stored: list[str] = field(default_factory=list)  # a sentence for each value that no row has


def unit_of(name: str) -> Unit | None:
    """Return the unit that a parameter's name stands for, as `year` and `year_2` do."""
    return next((unit for unit in get_args(Unit) if re.fullmatch(rf"{unit}(?:_\d+)?", name)), None)


def value_from(name: str, typed: str, old: Value, today: date) -> Value:
    """Return what was typed as a value of the same kind as `old`, or say what is wanted."""
    text = typed.strip()
    if not text or len(text) > _LONGEST_VALUE or not text.isprintable():
        raise CannotChange(f"Give {name} a value of up to {_LONGEST_VALUE:,} printable characters.")
    if unit := unit_of(name):
        days = days_from(text, today)
        if days is None or unit not in (days.unit, "period"):
            raise CannotChange(f"{name} takes {_EXAMPLES[unit]}, and not '{text}'.")
        return int(text) if text.isdecimal() else text
    if isinstance(old, str):
        return text
    is_count = bool(re.fullmatch(rf"{TOP}(?:_\d+)?", name))
    if re.fullmatch(rf"-?(?:{NUMBER})", text, re.I | re.A) and len(text) < 19:
        number = number_from(text.lstrip("-")) * (-1 if text[0] == "-" else 1)
        if number == int(number) and (number > 0 or not is_count):
            return int(number)
        if not is_count:
            return float(number)
    wanted = "a whole number above 0" if is_count else "a number, such as 1500 or 2.5"
    raise CannotChange(f"{name} takes {wanted}, and not '{text}'.")


def with_values(
    written: Written,
    values: Mapping[str, Value],
    catalog: Catalog,
    today: date,
    connection: Connection | None = None,
) -> Changed:
    """Return the question and the SQL for `values`, with phrases such as "last month" as of today.

    With a `connection`, a text takes the letter case in which its column stores it.
    """
    olds = written.parameters
    news = {name: values.get(name, old) for name, old in olds.items()}
    moves = _moves(written, news, today)
    changed = [name for name in olds if not unit_of(name) and news[name] != olds[name]]
    if not moves and not changed:
        return Changed(written.question, written.sql)
    query, question = Query(written.sql, catalog), written.question
    edits: list[Edit] = []
    not_stored, rest = [], question
    for name, old in olds.items():
        if isinstance(old, str) and not unit_of(name):
            spans = phrases_for(old, rest)
            for start, end in spans:  # A year in a product's name is no period.
                rest = rest[:start] + "_" * (end - start) + rest[end:]
            if name in changed:
                new, problem = _as_stored(query, old, str(news[name]), connection)
                replace_text(query, old, new)
                edits += [(span, new) for span in spans]
                not_stored += problem
    for name in changed:
        if not isinstance(old := olds[name], str):
            edits += _replace_number(query, rest, Decimal(str(old)), Decimal(str(news[name])))
    if moves:
        edits += _move_periods(query, rest, written, news, moves, today)
    return Changed(QueryText(question, "").edited(edits), *query.rewritten(), not_stored)


def _moves(written: Written, news: Mapping[str, Value], today: date) -> dict[str, Move]:
    """Return the periods that change. Where a month and its year are both set, the month wins."""
    moves = {}
    for name, old in written.parameters.items():
        if unit := unit_of(name):
            before, after = days_from(old, written.on), days_from(news[name], today)
            if before is None or after is None:
                raise CannotChange(f"{name} takes {_EXAMPLES[unit]}, and not '{old}'.")
            moves[name] = (before, after)
    moving = [name for name, (old, new) in moves.items() if old != new]
    finest = [name for name in moving if unit_of(name) != "year"] or moving
    # A phrase that stays still claims its dates, which another's move might take for its own.
    phrases = [name for name in moves if moving and is_relative(written.parameters[name])]
    return {name: moves[name] for name in [*finest, *phrases]}


def _move_periods(
    query: Query,
    question: str,
    written: Written,
    news: Mapping[str, Value],
    moves: Mapping[str, Move],
    today: date,
) -> list[Edit]:
    """Move the dates of the SQL, and return the edits that make the question say the same."""
    named, olds = named_periods(question), written.parameters
    phrases = [name for name in moves if is_relative(olds[name])]
    edits = [
        (span, str(news[name]) if is_relative(news[name]) else moves[name][1].in_words)
        for name in phrases
        if news[name] != olds[name]
        for span in phrases_for(str(olds[name]), question)
    ]
    now: Move = (Days(written.on, written.on), Days(today, today))
    shifts = {
        months_between(old.first, new.first) if old.months and old.months == new.months else None
        for old, new in moves.values()
    }
    months = shifts.pop() if len(shifts) == 1 else None
    if months is not None and not (phrases and named):
        periods = [*(each.days for each in named), *(old for old, _ in moves.values())]
        shift_dates(query, next(iter(moves.values())), periods, now if phrases else None)
        return edits + [((p.start, p.end), rewritten(p, question, months)) for p in named]
    new_days = dict(moves.values())
    staying = [each.days for each in named if each.days not in new_days]
    replace_dates(query, [*moves.values(), *([now] if phrases else [])], staying)
    return edits + [((p.start, p.end), str(new_days[p.days])) for p in named if p.days in new_days]


def _as_stored(
    query: Query, old: str, new: str, connection: Connection | None
) -> tuple[str, list[str]]:
    """Return a value in its stored spelling, with a sentence if its column does not have it."""
    whole = (node for node in text_places(query, old) if "%" not in node.name)
    stored = next(filter(None, (stored_at(node, query) for node in whole)), None)
    if connection is None or stored is None:
        return new, []
    if (spelling := stored_spelling(connection, stored, new)) is None:
        return new, [f"'{new}' was not found in {stored}. Check its spelling."]
    return spelling, []


def _replace_number(query: Query, question: str, old: Decimal, new: Decimal) -> list[Edit]:
    if (node := number_place(query, old)) is None:
        raise CannotChange(f"The SQL has no one limit or comparison with {old}.")
    query.replace(node, new)
    return [(span, f"{new:f}") for span, number in named_numbers(question) if number == old]
