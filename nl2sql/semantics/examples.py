"""Write an example of each shape of question that people ask, from the flat view's own columns.

The shapes are fixed, and only the names in them come from the source.
"""

from collections.abc import Iterator
from typing import NamedTuple

from nl2sql.catalog.ddl import quoted
from nl2sql.catalog.examples.worked import WorkedExample, plural
from nl2sql.semantics.things import Thing
from nl2sql.semantics.view import FLAT_TABLE, Field, FlatView

_YEAR = 2011  # It is seldom asked about, so a model that copies it gets no rows, and a doubt.
_FROM = f"FROM {FLAT_TABLE}"


class _Phrase(NamedTuple):
    """A phrase is one idea, as a question says it and as SQL writes it."""

    words: str
    sql: str


def flat_examples(view: FlatView) -> list[WorkedExample]:
    """Return an example of each shape that the view's columns allow."""
    return list(_Examples(view).all())


def _said(name: str) -> str:
    return name.replace("_", " ")


class _Examples:
    def __init__(self, view: FlatView) -> None:
        self._view = view
        self._fact = fact = view.by_weight[0]
        self._near = [t for t in fact.reach if not t.is_aside]
        self._fields = [f for t in self._near for f in view.fields_of(t) if f.is_listed]
        keyed = [thing for thing in self._near if view.of(thing, "key")]
        self._event = next((t for t in keyed if view.of(t, "date")), next(iter(keyed), fact))
        self._count = self._count_of(self._event)
        self._totals = self._find_totals()
        self._groups = self._find_groups()

    def _count_of(self, thing: Thing) -> _Phrase:
        key = self._view.of(thing, "key")
        words = f"number of {plural(_said(thing.name))}"
        return _Phrase(words, f"COUNT(DISTINCT {key.name})" if key else "COUNT(*)")

    def _find_totals(self) -> list[_Phrase]:
        measures = [field for field in self._view.fields if field.kind == "measure"]
        measures.sort(key=lambda field: not field.amount)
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
        return _Phrase(quoted(value)[1:-1], f"{field.name} = {quoted(value)}")

    def all(self) -> Iterator[WorkedExample]:
        shapes = [self._lists, self._breakdowns, self._shares, self._periods, self._rankings]
        for shape in shapes if self._groups else [self._periods]:
            for question, sql in shape():
                yield WorkedExample(question[0].upper() + question[1:], sql)
        things = plural(_said(self._event.name))
        yield WorkedExample(f"How many {things} are there?", f"SELECT {self._count.sql} {_FROM}")

    def _lists(self) -> Iterator[tuple[str, str]]:
        view = self._view
        for figure in view.figures:
            if figure.thing and (label := view.of(figure.thing, "label")):
                yield (
                    f"Which {_said(figure.thing.name)} has the highest {_said(figure.name)}?",
                    f"SELECT {label.name} {_FROM} ORDER BY {figure.name} DESC LIMIT 1",
                )
                break
        for key in (key for thing in view.things for key in thing.keys):
            own, other = view.of(key.child, "label"), view.of(key.parent, "label")
            if key.child.table is key.parent.table and own and other and not key.child.is_role:
                yield (
                    f"List the {plural(_said(key.child.name))} whose "
                    f"{_said(key.parent.name)} is Ann Lee.",
                    f"SELECT {own.name} {_FROM} WHERE {other.name} = 'Ann Lee'",
                )
                break
        event_key = view.of(self._event, "key")
        for key in self._event.keys:
            if event_key and not key.parent.is_role and (label := view.of(key.parent, "label")):
                yield (
                    f"List the {plural(_said(key.parent.name))} that have no "
                    f"{_said(self._event.name)}.",
                    f"SELECT {label.name} {_FROM} WHERE {event_key.name} IS NULL",
                )
                break

    def _breakdowns(self) -> Iterator[tuple[str, str]]:
        total, other, count = self._total(0), self._total(1), self._count
        first, second, third = self._group(0), self._group(1), self._group(2)
        if test := self._test(1):
            yield f"{other.words} for {test.words}", f"SELECT {other.sql} {_FROM} WHERE {test.sql}"
        yield (
            f"{count.words} by {first.words}",
            f"SELECT {first.sql}, {count.sql} {_FROM} GROUP BY {first.sql}",
        )
        if other != count:
            yield (
                f"Average {other.words.removeprefix('total ')} per {_said(self._event.name)}, "
                f"by {second.words}",
                f"SELECT {second.sql}, {other.sql} / {count.sql} {_FROM} GROUP BY {second.sql}",
            )
        yield (
            f"{plural(third.words)} with {total.words} above 900",
            f"SELECT {third.sql}, {total.sql} {_FROM} GROUP BY {third.sql} "
            f"HAVING {total.sql} > 900",
        )
        yield (
            f"How many {plural(first.words)} have at least 7 {count.words.partition(' of ')[2]}?",
            f"SELECT COUNT(*) {_FROM} GROUP BY {first.sql} HAVING {count.sql} >= 7",
        )

    def _shares(self) -> Iterator[tuple[str, str]]:
        total, count, group = self._total(1), self._count, self._group(1)
        yield (
            f"Each {group.words}'s share of {total.words}",
            f"SELECT {group.sql}, SHARE({total.sql}) {_FROM} GROUP BY {group.sql}",
        )
        if test := self._test(2):
            yield (
                f"What percentage of {self._total(0).words} is from {test.words}?",
                f"SELECT SHARE({self._total(0).sql}, {test.sql}) {_FROM}",
            )
        flags = [field for field in self._view.fields if field.kind == "filter"]
        test = _Phrase(plural(flags[0].phrase), flags[0].name) if flags else self._test(3)
        if test and test.sql.split()[0] != (group := self._group(0)).sql:
            yield (
                f"By {group.words}, what percentage of {count.words.partition(' of ')[2]} "
                f"are {test.words}?",
                f"SELECT {group.sql}, SHARE({count.sql}, {test.sql}) {_FROM} GROUP BY {group.sql}",
            )

    def _periods(self) -> Iterator[tuple[str, str]]:
        periods = [field.name for field in self._fields if field.kind == "period"]
        if len(periods) < 3:
            return
        year, quarter, month = periods[:3]
        total, other, count = self._total(0), self._total(1), self._count
        yield (
            f"{count.words} in June {_YEAR}",
            f"SELECT {count.sql} {_FROM} WHERE {month} = '{_YEAR}-06'",
        )
        yield (
            f"Cumulative {other.words} by quarter",
            f"SELECT {quarter}, RUNNING({other.sql}) {_FROM} GROUP BY {quarter}",
        )
        yield (
            f"How did {total.words} change from each month to the next in {_YEAR}?",
            f"SELECT {month}, CHANGE({total.sql}) {_FROM} WHERE {year} = {_YEAR} GROUP BY {month}",
        )
        growth = f"GROWTH({other.sql}, {year} = {_YEAR - 1}, {year} = {_YEAR})"
        between = f"between {_YEAR - 1} and {_YEAR}"
        yield f"Percentage growth of {other.words} {between}", f"SELECT {growth} {_FROM}"
        dates = [f for f in self._fields if f.kind == "date" and f.thing is self._event]
        if len(dates) > 1:
            first, last = dates[0].name, dates[1].name
            yield (
                f"The most days from {_said(first)} to {_said(last)}",
                f"SELECT MAX(DAYS({first}, {last})) {_FROM}",
            )

    def _rankings(self) -> Iterator[tuple[str, str]]:
        total, outer, inner = self._total(1), self._group(2), self._group(0)
        if outer != inner:
            yield (
                f"In each {outer.words}, which {inner.words} has the highest {total.words}?",
                f"SELECT {outer.sql}, {inner.sql}, {total.sql} {_FROM} "
                f"GROUP BY {outer.sql}, {inner.sql} ORDER BY {total.sql} DESC "
                f"LIMIT 1 BY {outer.sql}",
            )
        total = self._total(0)
        yield (
            f"The 4 {plural(inner.words)} with the highest {total.words}",
            f"SELECT {inner.sql}, {total.sql} {_FROM} GROUP BY {inner.sql} "
            f"ORDER BY {total.sql} DESC LIMIT 4",
        )
