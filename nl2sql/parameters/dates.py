"""Find the dates in a query, in whatever form it has them, and move them to another period."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

from sqlglot import exp

from nl2sql.catalog.periods import moved
from nl2sql.catalog.words import spaced
from nl2sql.parameters.literals import CannotChange, Query, comparison_of, is_label
from nl2sql.parameters.periods import YEAR, Days, months_between, words_for

Form = Literal["day", "month", "quarter", "year", "month number", "quarter number"]
Move = tuple[Days, Days]  # a period, and the one that takes its place

_WRITTEN: dict[Form, str] = {
    "day": rf"(?P<year>{YEAR})[-/](?P<month>\d\d)[-/](?P<day>\d\d)(?:[ T][\d:.+Z-]+|%)?",
    "month": rf"(?P<year>{YEAR})[-/](?P<month>\d\d)(?:[-/]?%)?",
    "quarter": rf"(?P<year>{YEAR})[- ]?Q(?P<quarter>[1-4])",
    "year": rf"%?(?P<year>{YEAR})(?:[-/]?%)?",
}
_OF_A_YEAR = re.compile(r"\b(?:\w*year|yr|fy|y|yyyy|season|jahr|rok|date|substr\w*|left)\b")
_MONTHS_IN: dict[Form, int] = {"month number": 1, "quarter number": 3}
_DAY = timedelta(1)


@dataclass(frozen=True)
class DatePlace:
    """A place is one literal that stands for a date, or for a part of one."""

    node: exp.Literal
    form: Form
    first: date  # its first day. A number of a month or a quarter has it in the year 1.
    column: str  # the columns that it is compared with

    @property
    def bound(self) -> Literal["from", "through", "before", "at"]:
        """Return which end of a period it marks."""
        test, other = comparison_of(self.node) or (None, None)
        if isinstance(test, exp.Between):
            return "from" if self.node in test.args["low"].walk() else "through"
        if test is None or not isinstance(test, exp.GT | exp.GTE | exp.LT | exp.LTE):
            return "at"
        if isinstance(test, exp.GT | exp.GTE) == (other is test.this):
            return "from"
        return "through" if isinstance(test, exp.LTE | exp.GTE) else "before"


def date_places(query: Query) -> list[DatePlace]:
    """Return every place where a query has a date, a year, or the number of a month or quarter."""
    places = []
    for node in query.literals:
        if not node.name[:2].strip("%").isdecimal():
            continue
        test, other = comparison_of(node) or (None, None)
        is_amount = other is not None and other.find(exp.Sum, exp.Count, exp.Avg)
        meant = query.meaning_of(other) if other else []
        meant += [node.parent] if node.parent and node.parent is not test else []
        about = "" if is_amount else " ".join(each.sql("duckdb") for each in meant)
        column = " ".join(sorted(c.name.casefold() for c in (other or node).find_all(exp.Column)))
        with suppress(ValueError):
            if found := _form_of(node, about, is_compared=other is not None):
                places.append(DatePlace(node, *found, column))
    return places


def _form_of(node: exp.Literal, about: str, is_compared: bool) -> tuple[Form, date] | None:
    """Return how a literal writes a date, and which. `about` is the SQL that it stands beside."""
    words = spaced(about)
    for form, pattern in _WRITTEN.items():
        if found := re.fullmatch(pattern, node.name):
            is_bare = form == "year" and node.name.isdecimal()
            if is_bare and not (_OF_A_YEAR.search(words) or is_label(node)):
                return None
            parts = {name: int(digits) for name, digits in found.groupdict().items()}
            month = 3 * parts["quarter"] - 2 if form == "quarter" else parts.get("month", 1)
            return form, date(parts["year"], month, parts.get("day", 1))
    if is_compared and re.fullmatch(r"\d\d?", node.name) and "diff" not in words:
        if "quarter" in words.split():
            return "quarter number", date(1, 3 * int(node.name) - 2, 1)
        if "month" in words.split() or "'%m'" in about:
            return "month number", date(1, int(node.name), 1)
    return None


def places_of(query: Query, named: Sequence[Days]) -> list[DatePlace]:
    """Return the places that belong to the named periods, or to those they are compared with.

    A date far from them belongs too if it bounds the same column. On another, it is left alone.
    """
    places = date_places(query)
    start, end = min(named).first, max(each.end for each in named)
    earliest = moved(min(start - (end - start), moved(start, "year", -1)), "month", -1)
    near = [place for place in places if earliest <= place.first <= end]
    columns = {place.column for place in near}
    is_finer = any(each.unit != "year" for each in named)
    return [
        place
        for place in places
        if place in near or (is_finer if place.form in _MONTHS_IN else place.column in columns)
        if near
    ]


def shift_dates(query: Query, move: Move, named: Sequence[Days], today: Move | None = None) -> None:
    """Move every date that belongs to the named periods as far as `move` goes, in whole months.

    `today` is the day on which the query was written and the present one, if it may hold that.
    """
    (old, new), places = move, places_of(query, [move[0], *named])
    months = months_between(old.first, new.first)
    if not places:
        raise CannotChange(f"The SQL has no date of {old.in_words} to change.")
    if months % 12 and all(place.form == "year" for place in places):
        raise CannotChange(f"The SQL does not name the {old.unit} as a date or a number.")
    words: dict[str, str] = {}
    for each in [old, *named]:
        words |= dict(zip(words_for(each), words_for(each.shifted(months)), strict=False))
        words[str(each.first.year)] = str(each.shifted(months).first.year)
    for place in places:
        is_edge = place.first in (old.first, old.last, old.end)
        now = today and not is_edge and place.form == "day" and _same_end(place, [today])
        first = now or _shifted(place, old, months)
        _write(query, place, first)
        if place.form == "year":
            words.setdefault(str(place.first.year), str(first.year))
    _require_none_missed(query, places, {w for w, other in words.items() if w != other})
    query.relabel(words)


def _shifted(place: DatePlace, old: Days, months: int) -> date:
    year, new_year = old.first.year, old.shifted(months).first.year
    if place.form == "year":
        return place.first.replace(year=place.first.year + new_year - year)
    if place.form in _MONTHS_IN:
        first = moved(place.first.replace(year=year), "month", months)
    elif place.bound == "through" and (place.first + _DAY).day == 1:  # A month's end stays one.
        return moved(place.first + _DAY, "month", months) - _DAY
    else:
        first = moved(place.first, "month", months)
    is_split = place.form in _MONTHS_IN and first.year != new_year
    if is_split or (place.form.startswith("quarter") and months % 3):
        raise CannotChange(f"The SQL counts in {place.form}s, which cannot follow that far.")
    return first


def replace_dates(query: Query, moves: Sequence[Move], named: Sequence[Days]) -> None:
    """Give each date that marks an end of a period the same end of the one that replaces it.

    `named` holds the other periods of the question, whose dates stay.
    """
    changed = 0
    for place in date_places(query):
        if first := _same_end(place, moves):
            _write(query, place, first)
            changed += 1
        elif not any(each.first <= place.first <= each.end for each in named):
            for old, _ in moves:
                is_near = old.first - (old.end - old.first) - _DAY <= place.first <= old.end
                is_its_year = place.form == "year" and place.first.year == old.first.year
                if is_near or is_its_year or place.form in _MONTHS_IN:
                    raise CannotChange(f"It is not clear what {place.node.name} should become.")
    if not changed:
        raise CannotChange(f"The SQL has no date of {moves[0][0].in_words} to change.")


def _same_end(place: DatePlace, moves: Sequence[Move]) -> date | None:
    """Return the date that is to a new period what the place is to an old one, if it is any."""
    found: list[tuple[bool, date]] = []  # each with whether it suits the end that the place marks
    for old, new in moves:
        if place.form == "day" and (place.bound != "at" or new.unit == "day" or old.unit != "day"):
            ends = [
                ("from", old.first, new.first),
                ("through", old.last, new.last),
                ("before", old.end, new.end),
                ("from", old.first - _DAY, new.first - _DAY),
            ]
            found += [(end == place.bound, now) for end, was, now in ends if was == place.first]
        elif place.form == "year" and new.first.year == new.last.year:
            found += [(True, new.first)] if place.first.year == old.first.year else []
        elif place.form == old.unit == new.unit and place.first == old.first:
            found.append((True, new.first))
    return max(found, key=lambda each: each[0])[1] if found else None


def _write(query: Query, place: DatePlace, first: date) -> None:
    text = place.node.name
    if months := _MONTHS_IN.get(place.form):
        number = (first.month - 1) // months + 1
        query.replace(place.node, str(number).zfill(len(text) if place.node.is_string else 1))
        return
    found = re.fullmatch(_WRITTEN[place.form], text)
    assert found
    parts = {"year": first.year, "month": first.month, "day": first.day}
    for name in found.groupdict():
        start, end = found.span(name)
        digits = str(parts.get(name, first.month // 3 + 1)).zfill(end - start)
        text = text[:start] + digits + text[end:]
    query.replace(place.node, text)


def _require_none_missed(query: Query, places: Sequence[DatePlace], words: set[str]) -> None:
    """Refuse to move only some of a query's dates, where it also has one such as 20170101."""
    known = {id(place.node) for place in places}
    for node in query.literals:
        text = node.name.casefold()
        is_packed = text[:4] in words and re.fullmatch(r"\d{4}[\d/.-]{2,}|\d{4}-w\d+", text)
        is_written_out = re.fullmatch(r"(?:\d\d?|[a-z]+)[ /.-][\d /.,-]*\d{4}%?", text)
        is_missed = is_packed or (is_written_out and text.rstrip("%")[-4:] in words)
        is_named = text in words and not text.isdecimal()
        if id(node) not in known and not is_label(node) and (is_missed or is_named):
            raise CannotChange(f"The SQL writes a date as {node.name}, which cannot be changed.")
