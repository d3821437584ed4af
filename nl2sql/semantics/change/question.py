"""Read what a question about a change is about: its measure, its conditions and its date."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import groupby

from sqlglot import exp

from nl2sql.catalog.measures import MONEY_WORDS
from nl2sql.catalog.mentions import mentions, quoted_phrases
from nl2sql.catalog.words import fold, name_words, singular, stem
from nl2sql.semantics.change.measures import (
    Measure,
    count_measure,
    dates_for,
    defined_measure,
    distinct_measure,
    figure_measure,
    figures_in,
    noun_of,
    plural_of,
)
from nl2sql.semantics.change.periods import periods_said
from nl2sql.semantics.change.phrasing import Claim, Word, Words, claim_in, without_phrasing
from nl2sql.semantics.things import Thing, roots_of
from nl2sql.semantics.view import Field, FlatView
from nl2sql.sources.schema import literal

_NOT = (
    r"\b(?:excluding|except|without|outside|not|non|ignoring|(?:other\s+than)|apart\s+from)"
    r"(?:\s+(?:for|of|in|from|the|counting|including))*[\s\"'“‘-]*$"
)
_LISTED = r"[\s,\"'“”‘’]*(?:(?:and|or|nor)\b)?[\s\"'“‘]*"
_COUNT_BEFORE = r"\b(?:number|count|volume)\s+of\s+(?:(?:different|distinct|unique)\s+)?"
_COUNT_AFTER = r"^\s+(?:counts?|volumes?|numbers)\b"
_AVERAGE = r"\b(?:average|avg|mean)\b"
_BY = r"\b(?:(?:(?:split|broken\s+down)\s+)?by|(?:for|in)\s+each|across|which)\s+$"
_MOST_CHOICES = 5

_Place = tuple[int, int]


@dataclass(frozen=True)
class Condition:
    """A condition picks the rows that a question is about."""

    field: Field
    sql: str  # on the flat view
    words: str  # as a summary has it, such as "for Trek"


@dataclass(frozen=True)
class _Value:
    """A value is a phrase of the question, with its spellings in each column that stores it."""

    phrase: str
    held: dict[Field, list[str]]
    place: _Place
    is_exact: bool


@dataclass
class Reading:
    """A reading is all that was understood of a question, and what was not."""

    text: str
    claim: Claim
    measure: Measure | None = None
    conditions: list[Condition] = field(default_factory=list)
    dates: list[Field] = field(default_factory=list)  # the one to go by comes first
    dimension: Field | None = None  # the one that the question asks to split by
    unread: list[str] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)


def read_question(
    text: str, view: FlatView, today: date, follows: bool = False, explained: Sequence[str] = ()
) -> Reading | None:
    """Return a question's reading, or None if it is not about a change over time.

    `explained` holds the phrases whose meaning the user has given after them, in brackets.
    """
    return _Reader(text, view, today, explained).read(follows)


def likely_measures(view: FlatView, phrases: Sequence[str]) -> list[Measure]:
    """Return the measures to offer for some words. Each is read back from its name."""
    defined = [defined_measure(f, view) for f in view.fields if f.kind == "measure"]
    figures = [figure_measure(each) for each in figures_in(view)]
    events = [t for t in view.by_weight if view.of(t, "date") and not view.of(t, "label")]
    counts = [
        count for thing in events or view.by_weight[:1] if (count := count_measure(thing, view))
    ]
    totals = sorted((each for each in figures if each.adds_up), key=_lacks_money)
    measures = [*defined, *totals[:2], *counts, *totals[2:], *figures]
    asked = set(map(stem, fold(" ".join(phrases)).split()))
    dated = [measure for measure in dict.fromkeys(measures) if dates_for(measure, view)]
    dated.sort(key=lambda measure: -len(asked & set(map(stem, fold(measure.name).split()))))
    if asked & {stem("average"), "per"} and counts and measures[0].adds_up:
        noun = counts[0].things[0].name.replace("_", " ")
        dated.insert(0, measures[0].per(counts[0], noun))
    return dated[:_MOST_CHOICES]


def _lacks_money(measure: Measure) -> bool:
    return not re.search(rf"\b(?:{MONEY_WORDS}|amount|value|total of)\b", measure.name)


class _Reader:
    def __init__(self, text: str, view: FlatView, today: date, explained: Sequence[str]) -> None:
        self._view, self._today = view, today
        self._words = Words(text)
        for phrase in explained:
            self._words.take_match(rf"{re.escape(phrase)}(?= \()")
        self._assumptions: list[str] = []
        self._unread: list[str] = []

    def read(self, follows: bool) -> Reading | None:
        # Terms and stored values go first, since they may hold a year or a word such as "growth".
        words = self._words
        terms = self._take_terms()
        values = self._take_values()
        conditions = list(self._take_numbered())
        if not (claim := claim_in(words, self._today, follows)):
            return None
        dimension = self._take_dimension()
        flags = [(f, place) for f, place in terms if f.kind == "filter"]
        conditions += [self._flag(each, place) for each, place in flags]
        measure = self._measure([(f, place) for f, place in terms if f.kind == "measure"])
        if not measure and flags and not words.telling:
            measure = self._count_of_flag(flags[0][0], conditions)
        conditions += self._value_conditions(values, measure)
        dates = self._dates(measure) if measure else []
        if measure:
            conditions = [each for each in conditions if self._applies(each, measure)]
        unread = [*self._unread, *words.unread(self._harmless(conditions) if measure else ())]
        return Reading(
            words.text, claim, measure, conditions, dates, dimension, unread, self._assumptions
        )

    def _take_terms(self) -> list[tuple[Field, _Place]]:
        defined = [
            (f.term.key.split(), f) for f in self._view.fields if f.term and f.kind != "value"
        ]
        found = []
        for keys, each in sorted(defined, key=lambda pair: -len(pair[0])):
            for place in self._words.places(keys):
                self._words.take(*place)
                found.append((each, place))
        return sorted(found, key=lambda pair: pair[1])

    def _take_values(self) -> list[_Value]:
        words, view = self._words, self._view
        quoted, plain = quoted_phrases(words.text), without_phrasing(words.left, self._today)
        found: list[_Value] = []
        for phrase, group in groupby(mentions(words.left, view.catalog), lambda each: each.phrase):
            if not (match := re.search(rf"(?<!\w){re.escape(phrase)}(?!\w)", words.left)):
                continue
            named, is_left = list(group), plain.is_left(*match.span())
            is_sure = phrase in quoted or plain.tells(*match.span())
            # A near match for one word of a longer name, as in "United States", is no match.
            goes_on = re.match(r" [A-Z][a-z]", plain.left[match.end() :])
            is_sure &= named[0].exact or not goes_on
            held: dict[Field, list[str]] = {}
            for mention in named:
                for each in view.storing(mention.table, mention.column):
                    # "Placed" may be a status, but "help" is no song, and "April" no customer.
                    is_kind = is_left and mention.exact and each.kind != "label"
                    if is_kind or (is_sure and (is_left or mention.exact)):
                        held.setdefault(each, []).append(mention.value)
            if held:
                words.take(*match.span())
                found.append(_Value(phrase, held, match.span(), named[0].exact))
                if found[1:] and (person := self._full_name(*found[-2:])):
                    found[-2:] = [person]
        return found

    def _full_name(self, first: _Value, last: _Value) -> _Value | None:
        """Return two values as one, if they are the first and the last name of a kind of person."""
        if self._words.text[first.place[1] : last.place[0]].strip():
            return None
        held = {
            label: [f"{given[0]} {family[0]}"]
            for one, given in first.held.items()
            for other, family in last.held.items()
            if one.thing and one.thing is other.thing and one.column and other.column
            if (label := self._view.of(one.thing, "label")) and not label.column
            if {one.column.name, other.column.name}
            == {column.name for column in label.expression.find_all(exp.Column)}
        }
        place = first.place[0], last.place[1]
        phrase = self._words.text[slice(*place)]
        return _Value(phrase, held, place, first.is_exact and last.is_exact) if held else None

    def _take_numbered(self) -> Iterator[Condition]:
        """Yield the conditions that are a column and a number, as in "status 4" or "store 2"."""
        for each, (start, stop) in self._named(self._view.fields):
            number = re.match(r"\s*(?:=\s*)?(\d+)\b(?![.,]?\d|\s*%)", self._words.left[stop:])
            key = self._view.of(each.thing, "key") if each.thing and each.kind == "label" else each
            if not number or not key or not key.column or not key.column.is_number:
                continue
            is_year = bool(periods_said(number[1], self._today))
            is_model_year = name_words(key.name)[1:][-1:] == ("year",)
            if key in figures_in(self._view) or (is_year and not is_model_year):
                continue
            if self._words.is_left(start, stop):
                self._words.take(start, stop + number.end())
                said = self._words.text[start : stop + number.end()]
                yield self._condition(key, [number[1]], said, self._is_negated(start))

    def _named(self, fields: Sequence[Field]) -> list[tuple[Field, _Place]]:
        """Return the fields that the words name: the longest name first, then the main facts'."""
        found = []
        present = {word.key for word in self._words.words}
        for each in fields:
            if not each.is_listed or each.kind == "period" or not each.thing:
                continue
            names = [each.name, noun_of(each), *([each.column.name] if each.column else [])]
            names += [each.thing.name] if each.kind == "label" else []
            names += [each.name.removeprefix(f"{each.thing.name}_")]
            for keys in filter(present.issuperset, dict.fromkeys(map(name_words, names))):
                rank = -len(keys), self._view.by_weight.index(each.thing)
                found += [(rank, each, place) for place in self._words.places(keys)]
        return [(each, place) for _, each, place in sorted(found, key=lambda item: item[0])]

    def _take_dimension(self) -> Field | None:
        words, figures = self._words, figures_in(self._view)
        fields = [f for f in self._view.fields if f.kind != "date" and f not in figures]
        for each, (start, stop) in self._named(fields):
            if words.take_match(_BY, 0, start):
                words.take(start, stop)
                return each
        return None

    def _is_negated(self, start: int) -> bool:
        return self._words.take_match(_NOT, 0, start)

    def _flag(self, flag: Field, place: _Place) -> Condition:
        said = self._words.text[slice(*place)]
        if self._is_negated(place[0]):
            return Condition(flag, f"NOT {flag.name}", f"without {said}")
        return Condition(flag, flag.name, f"for {said}")

    def _count_of_flag(self, flag: Field, conditions: list[Condition]) -> Measure | None:
        """Return the count that "late orders" stands for, where nothing else is measured."""
        roots = roots_of(self._view.things_in(flag), self._view.by_weight)
        count = count_measure(roots[0], self._view) if roots else None
        own = next(each for each in conditions if each.field is flag)
        if not count or own.sql != flag.name or not own.words.endswith(plural_of(roots[0])):
            return count
        conditions[conditions.index(own)] = replace(own, words="")
        return replace(count, name=f"the number of {own.words.removeprefix('for ')}")

    def _measure(self, defined: list[tuple[Field, _Place]]) -> Measure | None:
        words = self._words
        if defined:
            # What is in brackets is the meaning of the word before it, as in "sales (revenue)".
            chosen, (start, _) = max(defined, key=lambda pair: words.text[: pair[1][0]][-1:] == "(")
            words.take_match(r"\w+ \($", 0, start)
            words.take_match(r"\b(?:number|amount)\s+of\s+$", 0, start)
            self._unread += [words.text[slice(*at)] for f, at in defined if f is not chosen]
            measure: Measure | None = defined_measure(chosen, self._view)
        else:
            measure = self._figure() or self._count(r"(?<!per )")
        per = re.search(r"\bper\s+", words.left, re.I)
        if not (measure and measure.adds_up and per):
            return measure
        if not (divisor := self._count(r"(?<=per )", is_plural=False)):
            return measure
        words.take(*per.span())
        words.take_match(_AVERAGE)
        return measure.per(divisor, singular(divisor.name.removeprefix("the number of ")))

    def _figure(self) -> Measure | None:
        words = self._words
        named = self._named(figures_in(self._view))
        # "Total" is seldom the column of that name where anything else could be measured.
        others = [w for w in words.telling if not re.fullmatch(_AVERAGE, w.key)]
        for each, (start, stop) in named:
            if fold(words.text[start:stop]) == "total" and others:
                things = {key for t in self._view.things_in(each) for key in name_words(t.name)}
                is_next = re.match(r"\s+(?!of\b)\w", words.left[stop:])
                if is_next or not things & {word.key for word in others}:
                    continue
            words.take(start, stop)
            is_per = bool(re.search(r"\bper\b", words.left, re.I))
            is_average = not is_per and words.take_match(_AVERAGE, 0, start)
            is_total = words.take_match(r"\b(?:total|sum)(?:\s+of)?\s+$", 0, start)
            return figure_measure(each, is_average if is_average or is_total else None)
        return None

    def _count(self, behind: str, is_plural: bool = True) -> Measure | None:
        """Take a thing that is counted, at a place that the lookbehind `behind` allows."""
        words = self._words
        found = [
            (place, counted)
            for keys, counted in self._countable()
            for place in words.places(keys)
            if re.compile(behind, re.I).match(words.text, place[0])
        ]
        for (start, stop), counted in sorted(found, key=lambda pair: (pair[0][0], -pair[0][1])):
            said = fold(words.text[start:stop])
            is_told = words.take_match(rf"{_COUNT_BEFORE}(?=[\w\s\x00]*$)", 0, start)
            is_told |= words.take_match(_COUNT_AFTER, stop)
            is_told |= bool(re.search(r"\b(?:fewer|many)\s+$", words.text[:start], re.I))
            is_many = singular(said) != said and not re.fullmatch(MONEY_WORDS, said)
            # In "the profit from orders", the orders are not what is measured.
            is_aside = re.search(r"\w\s+(?:of|from|on|for)\s+$", words.left[:start], re.I) and any(
                word.stop < start for word in words.telling
            )
            if is_told or not is_plural or (is_many and not is_aside):
                words.take(start, stop)
                if isinstance(counted, Thing):
                    return count_measure(counted, self._view)
                return distinct_measure(counted, said if is_many else f"{said}s")
        if is_plural and words.take_match(rf"{_COUNT_BEFORE}(?:rows|records)\b"):
            return count_measure(self._view.by_weight[0], self._view)
        return None

    def _countable(self) -> Iterator[tuple[tuple[str, ...], Thing | Field]]:
        """Yield what can be counted, with its words: the things, and the ids in their columns."""
        for thing in self._view.by_weight:
            own = name_words(thing.name)
            ids = [f for f in self._view.fields_of(thing) if f.kind == "column"]
            for each in ids:
                *noun, last = name_words(each.name)
                # A file of order lines may be called "orders", so its id says what an order is.
                if noun and last in ("id", "number", "no") and len(self._view.things) == 1:
                    yield tuple(noun), each
            yield own, thing

    def _value_conditions(self, values: list[_Value], measure: Measure | None) -> list[Condition]:
        """Return a condition for each column whose values are named. Two values mean either."""
        grouped: dict[tuple[Field, bool], list[str]] = {}
        last_stop, was_negated = None, False
        for value in values:
            start, stop = value.place
            between = self._words.left[last_stop:start]
            is_listed = last_stop is not None and bool(re.fullmatch(_LISTED, between, re.I))
            is_negated = self._is_negated(start) or (is_listed and was_negated)
            column = self._holder(value, measure, [f for f, _ in grouped][-1:] if is_listed else [])
            if is_listed and last_stop and (column, is_negated) in grouped:
                self._words.take(last_stop, start)
            grouped.setdefault((column, is_negated), []).extend(value.held[column])
            last_stop, was_negated = stop, is_negated
        conditions = []
        for (column, is_negated), stored in grouped.items():
            said = " and ".join(stored)
            said = said if said != said.lower() else f"{noun_of(column)} {said}"
            literals = [literal(value, self._view.dialect) for value in stored]
            conditions.append(self._condition(column, literals, said, is_negated))
        return conditions

    def _holder(self, value: _Value, measure: Measure | None, listed: list[Field]) -> Field:
        """Return the likeliest column that stores a value. It may be `listed` with another's."""
        view = self._view
        reach = (measure.things if measure else view.by_weight)[0].reach
        left = {word.key for word in self._words.telling}

        def rank(each: Field) -> tuple[bool, int, bool, int, int]:
            assert each.thing
            named = len(left.intersection(name_words(each.name)))
            rows = each.thing.table.row_count or 0
            distance = reach.get(each.thing, len(view.things))
            if each.kind == "label" and each.thing in reach:
                distance = -1  # Of an artist and a song with one name, the broader is meant.
            order = rows if distance < 0 else -rows
            return not each.is_listed, -named, each.thing.is_role, distance, order

        best, *others = sorted(value.held, key=lambda each: (each not in listed, rank(each)))
        rivals = [each.name for each in others if each.thing and not each.thing.is_role]
        if rivals or not value.is_exact:
            stored = " or ".join(map(literal, value.held[best]))
            beside = f", and not {rivals[0]}" if rivals else ""
            self._assumptions.append(f'"{value.phrase}" is {best.name} {stored}{beside}.')
        return best

    def _condition(self, column: Field, values: list[str], said: str, negated: bool) -> Condition:
        name = column.name
        test = f"{name} = {values[0]}" if len(values) == 1 else f"{name} IN ({', '.join(values)})"
        if negated:  # A row with no brand is not of the brand that is left out.
            return Condition(column, f"NOT COALESCE({test}, FALSE)", f"without {said}")
        return Condition(column, test, f"for {said}")

    def _applies(self, condition: Condition, measure: Measure) -> bool:
        """Return whether a condition can pick a measure's rows, and say so if it picks loosely."""
        tested = self._view.things_in(condition.field)
        if all(thing in measure.things[0].reach for thing in tested):
            return True
        if not (roots := roots_of([*measure.things, *tested], self._view.by_weight)):
            self._unread.append(condition.words.partition(" ")[2])
            return False
        self._assumptions.append(
            f"It takes the {plural_of(measure.things[0])} that have any {plural_of(roots[0])} "
            f"{condition.words}, and each counts in full."
        )
        return True

    def _dates(self, measure: Measure) -> list[Field]:
        """Return the measure's dates, led by any that a word such as "shipped" names."""
        dates = dates_for(measure, self._view)
        for each in dates:
            own = set(map(stem, name_words(each.name))) - {"on", "at", stem("date")}
            things = {key for t in self._view.things for key in name_words(t.name)}
            for word in self._words.telling:
                is_dated = re.match(r"[\s_]+date\b", self._words.left[word.stop :], re.I)
                if stem(word.key) in own and (is_dated or word.key not in things):
                    self._words.take(word.start, word.stop + (is_dated.end() if is_dated else 0))
                    return [each, *(other for other in dates if other is not each)]
        if dates and dates[0].thing in measure.things and measure.counts:
            self._words.take_match(r"\bnew\b")  # Those that are dated then are the new ones.
        return dates

    def _harmless(self, conditions: list[Condition]) -> list[Word]:
        """Return the words that only name a table or a tested column, as in "the Trek brand"."""
        main = self._view.by_weight[0].reach
        names = [*(thing.name for thing in main), *(each.field.name for each in conditions)]
        keys = {key for name in names for key in name_words(name)}
        text = self._words.text
        return [
            word
            for word in self._words.telling
            if word.key in keys
            # In "revenue and orders", they are a second measure.
            if not re.search(r"\b(?:and|by)\s+$", text[: word.start], re.I)
            if not re.match(r"\s+and\b", text[word.stop :], re.I)
        ]
