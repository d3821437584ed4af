"""Write an example of each shape of question that people ask, from the flat view's own columns.

The shapes are fixed, and only the names in them come from the source.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nl2sql.catalog.ddl import quoted
from nl2sql.catalog.examples.worked import WorkedExample, plural
from nl2sql.catalog.words import name_words
from nl2sql.semantics.compiler.asked import SUPERLATIVES, Asked
from nl2sql.semantics.things import Thing
from nl2sql.semantics.view import FLAT_TABLE, Field, FlatView

_YEAR = 2011  # It is seldom asked about, so a model that copies it gets no rows, and a doubt.
_MOST_NEAR = 2
_STARTS = ("SHARE", "GROWTH", "CHANGE", "RUNNING")
_BOUND = "(?:than|at least|at most|over|under|or more)"
_EACH = r"(?:each|every|per|which|by(?! what| how)|split|distribut\w+)\b"
_PART = (
    r"(?:share|(?:percent|percentage|fraction|proportion) of(?! (?:change|growth))"
    r"|(?:how much of|split|distribut\w+|contribut\w+) .*percent\w*)\b"
)
_MOVES = "(?:change|increase|decrease|rise|rose|fall|fell|drop|up|down)d?"
_GROWS = rf"(?:gr[oe]w(?:th|n)?|percent\w* .*\b{_MOVES}|{_MOVES} .*\bpercent\w*)\b"
_STEPWISE = (
    "(?:month|quarter|year) (?:over|on|to) (?:month|quarter|year)"
    "|(?:from|to|with|against|on|over) the (?:(?:previous|prior) \\w+|\\w+ before)"
)
_TWO_YEARS = r"(?!.*\b(?:each|every) (?:year|quarter|month)).*\b\d{4}\b.*\b\d{4}\b"
_OF_SHAPES = {"share", "percent", "percentage", "fraction", "proportion", "growth", "running"}


class _Phrase(NamedTuple):
    """A phrase is one idea, as a question says it and as SQL writes it."""

    words: str
    sql: str


class _Example(NamedTuple):
    question: str
    sql: str
    cue: str = ""  # a pattern of the questions that have its shape
    is_in_prefix: bool = True

    @property
    def worked(self) -> WorkedExample:
        return WorkedExample(self.question[0].upper() + self.question[1:], self.sql)


def flat_examples(view: FlatView) -> list[WorkedExample]:
    """Return an example of each shape that the view's columns allow."""
    return [each.worked for each in _Examples(view).all() if each.is_in_prefix]


def nearest_examples(question: str, view: FlatView) -> list[WorkedExample]:
    """Return the examples of the shape that an English question's words point to, if any."""
    # Where a column is named "market share" or "growth", the word asks for that column.
    own = {word for field in view.fields for word in name_words(field.name)} & _OF_SHAPES
    asked = Asked(question, view)
    said = " ".join(word for word in asked.text.split() if word not in own)
    # A model copies the example's measure, so that is the question's own where it names one.
    named = [f for f in view.fields if f.kind == "measure" and asked.says_all(f.name)]
    # The "late order rate" is the percentage of orders that are late.
    if flag := asked.flag_of_rate:
        named, said = [flag], f"percentage of those that are {said}"
    cued = (each for each in _Examples(view, named).all() if each.cue)
    near = [each.worked for each in cued if re.search(rf"\b(?:{each.cue})\b", said)]
    return near[-1:] if flag else near[-_MOST_NEAR:]


def opening_of(examples: Sequence[WorkedExample]) -> str:
    """Return the words with which to start a reply, so that it follows the last of the examples.

    A small model that is only shown a short function still writes its own faulty arithmetic.
    """
    function = examples[-1].sql.removeprefix("SELECT ").partition("(")[0] if examples else ""
    return f"SELECT {function}" if function in _STARTS else "SELECT"


def _select(what: str, where: str = "", by: Sequence[str] = (), rest: str = "") -> str:
    selected = [what, *by] if what.startswith(_STARTS) else [*by, what]
    parts = [f"SELECT {', '.join(selected)} FROM {FLAT_TABLE}"]
    parts += [f"WHERE {where}"] if where else []
    parts += [f"GROUP BY {', '.join(by)}"] if by else []
    return " ".join([*parts, rest]).strip()


def _said(name: str) -> str:
    return name.replace("_", " ")


def _several(thing: Thing) -> str:
    return plural(_said(thing.name))


class _Examples:
    def __init__(self, view: FlatView, named: Sequence[Field] = ()) -> None:
        self._view = view
        self._fact = fact = view.by_weight[0]
        self._near = [t for t in fact.reach if not t.is_aside]
        self._fields = [f for t in self._near for f in view.fields_of(t) if f.is_listed]
        keyed = [thing for thing in self._near if view.of(thing, "key") and not thing.is_role]
        self._event = next((t for t in keyed if view.of(t, "date")), next(iter(keyed), fact))
        self._events = _several(self._event)
        self._count = self._count_of(self._event)
        self._totals = self._find_totals([f for f in named if f.kind == "measure"])
        self._flags = [f for f in (*named, *view.fields) if f.kind == "filter"]
        self._groups = self._find_groups()

    def _count_of(self, thing: Thing) -> _Phrase:
        key = self._view.of(thing, "key")
        words = f"number of {_several(thing)}"
        return _Phrase(words, f"COUNT(DISTINCT {key.name})" if key else "COUNT(*)")

    def _find_totals(self, wanted: Sequence[Field]) -> list[_Phrase]:
        defined = (field for field in self._view.fields if field.kind == "measure")
        measures = sorted(wanted[:1] or defined, key=lambda field: not field.amount)
        figures = [field for field in self._view.figures if field.thing is self._fact]
        totals = [_Phrase(field.phrase, f"SUM({field.name})") for field in measures]
        return totals or [
            *(_Phrase(f"total {_said(f.name)}", f"SUM({f.name})") for f in figures[:2]),
            self._count,
        ]

    def _find_groups(self) -> list[Field]:
        """Return the fields to group by: the labels of other things, and then columns of text."""
        labels = [f for f in self._fields if f.kind == "label" and f.thing is not self._event]
        labels.sort(key=lambda f: (f.thing and f.thing.table.row_count) or 0)
        texts = [f for f in self._fields if f.kind == "column" and self._sample(f)]
        return [*labels, *texts] or [f for f in self._fields if f.kind == "label"]

    def _sample(self, field: Field) -> str | None:
        if not (field.thing and field.column):
            return None
        found = self._view.catalog.samples.get((field.thing.table.full_name, field.column.name))
        return found[0] if found else None

    def _total(self, number: int) -> _Phrase:
        return self._totals[number % len(self._totals)]

    def _group(self, number: int) -> _Phrase:
        field = self._groups[number % len(self._groups)]
        is_label = field.kind == "label" and field.thing
        return _Phrase(
            _said(field.thing.name if field.thing and is_label else field.name), field.name
        )

    def _test(self, number: int) -> _Phrase | None:
        sampled = [(field, value) for field in self._groups if (value := self._sample(field))]
        if not sampled:
            return None
        field, value = sampled[number % len(sampled)]
        return _Phrase(quoted(value)[1:-1].replace("''", "'"), f"{field.name} = {quoted(value)}")

    def all(self) -> Iterator[_Example]:
        shapes = [self._lists, self._breakdowns, self._shares, self._periods, self._rankings]
        for shape in shapes if self._groups else [self._periods]:
            yield from shape()
        yield _Example(f"How many {self._events} are there?", _select(self._count.sql))

    def _lists(self) -> Iterator[_Example]:
        view = self._view
        for figure in view.figures:
            if figure.thing and (label := view.of(figure.thing, "label")):
                yield _Example(
                    f"Which {_said(figure.thing.name)} has the highest {figure.phrase}?",
                    _select(label.name, rest=f"ORDER BY {figure.name} DESC LIMIT 1"),
                )
                break
        for key in (key for thing in view.things for key in thing.keys):
            own, other = view.of(key.child, "label"), view.of(key.parent, "label")
            if key.child.table is key.parent.table and own and other and not key.child.is_role:
                yield _Example(
                    f"List the {_several(key.child)} whose {_said(key.parent.name)} is Ann Lee.",
                    _select(own.name, where=f"{other.name} = 'Ann Lee'"),
                )
                break
        event_key = view.of(self._event, "key")
        for key in self._event.keys:
            if event_key and not key.parent.is_role and (label := view.of(key.parent, "label")):
                yield _Example(
                    f"List the {_several(key.parent)} that have no {_said(self._event.name)}.",
                    _select(label.name, where=f"{event_key.name} IS NULL"),
                    "never|no|without",
                )
                break

    def _breakdowns(self) -> Iterator[_Example]:
        total, other, count = self._total(0), self._total(1), self._count
        first, second, third = self._group(0), self._group(1), self._group(2)
        if test := self._test(1):
            yield _Example(f"{other.words} for {test.words}", _select(other.sql, where=test.sql))
        yield _Example(f"{count.words} per {first.words}", _select(count.sql, by=[first.sql]))
        if other != count:
            amount = other.words.removeprefix("total ")
            yield _Example(
                f"Average {amount} per {_said(self._event.name)}, by {second.words}",
                _select(f"{other.sql} / {count.sql}", by=[second.sql]),
                "(?:average|mean) .*per",
            )
        yield _Example(
            f"{plural(third.words)} with {total.words} above 900",
            _select(total.sql, by=[third.sql], rest=f"HAVING {total.sql} > 900"),
        )
        yield _Example(
            f"How many {plural(first.words)} have at least 7 {self._events}?",
            _select("COUNT(*)", rest=f"GROUP BY {first.sql} HAVING {count.sql} >= 7"),
            f"how many .*(?:have|has|had|with|\\w+ed) .*{_BOUND}",
        )

    def _shares(self) -> Iterator[_Example]:
        total, other, count, group = self._total(0), self._total(1), self._count, self._group(1)
        yield _Example(
            f"Each {group.words}'s share of {other.words}",
            _select(f"SHARE({other.sql})", by=[group.sql]),
            f"^(?=.*\\b{_PART})(?=.*\\b{_EACH})",
        )
        if test := self._test(2):
            yield _Example(
                f"What percentage of {total.words} is from {test.words}?",
                _select(f"SHARE({total.sql}, {test.sql})"),
                f"^(?=.*\\b{_PART})(?!.*\\b{_EACH})",
            )
        flags = self._flags
        test = _Phrase(plural(flags[0].phrase), flags[0].name) if flags else self._test(3)
        if test and test.sql.split()[0] != (group := self._group(0)).sql:
            yield _Example(
                f"By {group.words}, what percentage of {self._events} are {test.words}?",
                _select(f"SHARE({count.sql}, {test.sql})", by=[group.sql]),
                f"^(?=.*\\b{_PART}.* (?:is|are|was|were) )(?=.*\\b{_EACH})",
            )

    def _periods(self) -> Iterator[_Example]:
        periods = [field.name for field in self._fields if field.kind == "period"]
        if len(periods) < 3:
            return
        year, quarter, month = periods[:3]
        total, other, count = self._total(0), self._total(1), self._count
        yield _Example(
            f"{count.words} in June {_YEAR}", _select(count.sql, where=f"{month} = '{_YEAR}-06'")
        )
        yield _Example(
            f"Cumulative {other.words} by quarter",
            _select(f"RUNNING({other.sql})", by=[quarter]),
            r"running (?:total|sum|count)|cumulative\w*"
            "|(?:to date|ytd) .*(?:each|by) (?:month|quarter)",
        )
        yield _Example(
            f"How did {total.words} change from each month to the next in {_YEAR}?",
            _select(f"CHANGE({total.sql})", where=f"{year} = {_YEAR}", by=[month]),
            f"^(?!.*\\b(?:percent|growth))(?=.*\\b(?:{_STEPWISE})\\b)",
        )
        yield _Example(
            f"Percentage growth of {total.words} from each quarter to the next",
            _select(f"GROWTH({total.sql})", by=[quarter]),
            f"^(?=.*\\b(?:percent|growth))(?=.*\\b(?:{_STEPWISE})\\b)(?!{_TWO_YEARS})",
            is_in_prefix=False,
        )
        growth = f"GROWTH({other.sql}, {year} = {_YEAR - 1}, {year} = {_YEAR})"
        grew = f"Percentage growth of {other.words} between {_YEAR - 1} and {_YEAR}"
        cue = f"^(?:(?!.*\\b(?:{_STEPWISE}))|(?={_TWO_YEARS}))(?=.*\\b{_GROWS})"
        yield _Example(grew, _select(growth), f"{cue}(?!.*\\b{_EACH})")
        if self._groups:
            group = self._group(1)
            yield _Example(
                f"{grew}, for each {group.words}",
                _select(growth, by=[group.sql]),
                f"{cue}(?=.*\\b{_EACH})",
                is_in_prefix=False,
            )
        dates = [f for f in self._fields if f.kind == "date" and f.thing is self._event]
        if len(dates) > 1:
            first, last = dates[:2]
            yield _Example(
                f"The most days from {first.phrase} to {last.phrase}",
                _select(f"MAX(DAYS({first.name}, {last.name}))"),
                "days|how long",
            )

    def _rankings(self) -> Iterator[_Example]:
        total, outer, inner = self._total(1), self._group(2), self._group(0)
        if outer != inner:
            top = f"ORDER BY {total.sql} DESC LIMIT 1 BY {outer.sql}"
            yield _Example(
                f"In each {outer.words}, which {inner.words} has the highest {total.words}?",
                _select(total.sql, by=[outer.sql, inner.sql], rest=top),
                f"^(?=.*\\b(?:{SUPERLATIVES})\\b)(?=.*\\b(?:each|every|per)\\b)",
            )
        total = self._total(0)
        yield _Example(
            f"The 4 {plural(inner.words)} with the lowest {total.words}",
            _select(total.sql, by=[inner.sql], rest=f"ORDER BY {total.sql} LIMIT 4"),
        )
