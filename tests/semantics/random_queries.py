"""Random flat queries, each with the rows that it should give.

The view is asked only what it calls each column.
"""

import operator
from dataclasses import dataclass, replace
from datetime import date

from nl2sql.catalog.knowledge.entries import Term
from nl2sql.semantics.definitions import bind_definitions
from nl2sql.semantics.view import FlatView
from nl2sql.sources.schema import quote
from tests.semantics.random_schemas import TEXTS, as_sql
from tests.semantics.reckoning import (
    Reckoner,
    Total,
    UnclearError,
    Value,
    added,
    divided,
    either,
    growth,
    known,
    nulls_last,
    percent,
)

COMPARISONS = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
FOLDS = {
    "SUM": added,
    "COUNT": len,
    "AVG": lambda values: divided(added(values), len(values)),
    "MIN": lambda values: min(values, default=None),
    "MAX": lambda values: max(values, default=None),
}
PERIODS = {
    "year": lambda day: day.year,
    "quarter": lambda day: f"{day.year}-Q{(day.month + 2) // 3}",
    "month": lambda day: f"{day.year}-{day.month:02}",
}


@dataclass
class Case:
    sql: str
    rows: list
    # With a limit, `rows` are sorted by their last column, and any of those that tie may be given.
    limit: int | None = None
    question: str = ""


def derived(sql, function, *values):
    places = tuple(place for value in values for place in value.places)
    return Value(sql, places, lambda row: function(*(value.of(row) for value in values)))


def select(shown, tests=(), groups=(), rest=""):
    columns = ", ".join(each if isinstance(each, str) else each.sql for each in shown)
    where = f" WHERE {' AND '.join(test.sql for test in tests)}" if tests else ""
    group = f" GROUP BY {', '.join(group.sql for group in groups)}" if groups else ""
    return f"SELECT {columns} FROM data{where}{group} {rest}".strip()


class Queries:
    def __init__(self, random, tables, catalog):
        self.random, self.dialect = random, catalog.dialect
        self.reckoner = Reckoner(tables)
        self.places = self.reckoner.places
        self._measures, self._flags = {}, {}
        definitions = bind_definitions(list(self._terms()), catalog)
        assert not definitions.problems
        self.view = FlatView(catalog, definitions.bound)
        self._things = {}
        for place in self.places:
            if not place.is_role:
                self._things[place] = self.view.thing_named(place.table.name)
            for link, parent in (up for up in place.ups if up[1].is_role):
                keys = self._things[place].keys
                self._things[parent] = next(
                    k.parent for k in keys if k.pairs[0][0] == link.columns[0] and k.parent.is_role
                )

    def cases(self, count):
        shapes = [self.totals, self.totals, self.totals, self.ratio, self.ratio, self.threshold]
        shapes += [self.few, self.never, self.share, self.over_periods, self.two_years]
        shapes += [self.top, self.top_of_each, self.listing, self.listing, self.nested]
        while count:
            # Asking for ids keeps the compiler from adding a label beside each.
            self._question, self._counted = "ids", None
            self._focus = self.pick([p for p in self.places for _ in p.above])
            try:
                case = self.pick(shapes)()
            except UnclearError:
                continue
            count -= 1
            yield replace(case, question=self._question)

    def pick(self, choices):
        if not choices:
            raise UnclearError
        return self.random.choice(list(choices))

    def chance(self, odds):
        return self.random.random() < odds

    def some(self, make, *counts):
        return list(
            {each.sql: each for each in (make() for _ in range(self.pick(counts)))}.values()
        )

    def place(self):
        return self.pick(self._focus.above if self.chance(0.75) else self.places)

    # The user's definitions

    def _terms(self):
        def stored(place, name):
            sql = f"{quote(place.table.name, self.dialect)}.{quote(name, self.dialect)}"
            return Value(sql, (place,), lambda row: (row[place] or {}).get(name))

        for n, place in enumerate(p for p in self.places if not p.is_role):
            other = self.pick([p for p in place.above if not p.is_role])
            units, price = (
                stored(place, place.table.numbers[0]),
                stored(other, other.table.numbers[1]),
            )
            amount = derived("", known(lambda a, b: a * b - 1), units, price)
            yield Term(term=f"worth{n}", meaning=f"SUM({units.sql} * {price.sql} - 1)")
            yield Term(term=f"usual{n}", meaning=f"AVG({units.sql})")
            self._measures[place] = [
                Total(f"SUM(worth{n})", place, amount, added),
                Total(f"SUM(usual{n})", place, units, FOLDS["AVG"]),
            ]
            yield Term(term=f"big{n}", meaning=f"{units.sql} > 2 OR {price.sql} > 3")
            self._flags[place] = derived(
                f"is_big{n}", lambda a, b: (a or 0) > 2 or (b or 0) > 3, units, price
            )

    # What one row has

    def column(self, place, names):
        name = self.pick([name for name in names if name])
        fields = self.view.fields_of(self._things[place])
        field = self.pick([f for f in fields if f.column and f.column.name == name])
        return Value(field.name, (place,), lambda row: (row[place] or {}).get(name))

    def period(self, place, part=None):
        day, part = self.column(place, place.table.dates), part or self.pick(PERIODS)
        stored = self.view.field(day.sql).expression
        fields = self.view.fields_of(self._things[place])
        name = next(f.name for f in fields if f.part == part and stored in f.expression.walk())
        return derived(name, known(PERIODS[part]), day)

    def days(self, place):
        other = self.pick(place.above)
        first, last = self.column(other, other.table.dates), self.column(place, place.table.dates)
        between = known(lambda a, b: b.toordinal() - a.toordinal())
        return derived(f"DAYS({first.sql}, {last.sql})", between, first, last)

    def amount(self, place):
        own, above = self.column(place, place.table.numbers), self.pick(place.above)
        other = self.column(above, above.table.numbers)
        if place.table.dates and self.chance(0.1):
            return self.days(place)
        return self.pick(
            [
                *[own] * 5,
                derived(f"{own.sql} * {other.sql}", known(operator.mul), own, other),
                derived(f"COALESCE({own.sql}, 5)", lambda n: 5 if n is None else n, own),
            ]
        )

    def group(self, place=None):
        place = place or self.place()
        if place.table.dates and self.chance(0.25):
            return self.period(place)
        if self.chance(0.08):
            n = self.column(place, place.table.numbers)
            sql = f"CASE WHEN {n.sql} > 1 THEN 'high' ELSE 'low' END"
            return derived(sql, lambda n: "high" if (n or 0) > 1 else "low", n)
        return self.column(place, [*place.table.texts, place.table.id])

    def compared(self, value, constant, signs=COMPARISONS):
        sign = self.pick(signs)
        holds = known(lambda each: COMPARISONS[sign](each, constant))
        return derived(f"{value.sql} {sign} {as_sql(constant, self.dialect)}", holds, value)

    def test(self, place=None):
        place = place or self.place()
        text, number = (self.column(place, n) for n in (place.table.texts, place.table.numbers))
        some = self.random.sample(TEXTS, 3)
        listed = ", ".join(as_sql(each, self.dialect) for each in some)
        first, second = self.compared(number, 2), self.compared(text, some[0], ["=", "<>"])
        tests = [
            first,
            second,
            derived(f"{text.sql} IN ({listed})", known(some.__contains__), text),
            derived(f"{text.sql} NOT IN ({listed})", known(lambda t: t not in some), text),
            derived(f"{number.sql} BETWEEN 1 AND 4", known(lambda n: 1 <= n <= 4), number),
            derived(f"{number.sql} IS NULL", lambda n: n is None, number),
            derived(f"{text.sql} IS NOT NULL", lambda t: t is not None, text),
            derived(f"NOT {first.sql}", known(operator.not_), first),
            derived(f"COALESCE({number.sql}, 0) < 2", lambda n: (n or 0) < 2, number),
        ]
        above = self.pick(place.above)
        third = self.compared(self.column(above, above.table.numbers), 1)
        tests.append(derived(f"({second.sql} OR {third.sql})", either, second, third))
        if flag := self._flags.get(place):
            tests += [flag, derived(f"NOT {flag.sql}", operator.not_, flag)]
        if place.table.dates:
            month, day = self.period(place, "month"), self.column(place, place.table.dates)
            is_late = known(lambda d: d.toordinal() >= date(2023, 12, 1).toordinal())
            tests += [
                self.compared(self.period(place, "year"), 2024),
                self.compared(self.period(place, "quarter"), "2023-Q4"),
                self.compared(month, "2024-01"),
                derived(f"{month.sql} <= 3", known(lambda m: int(m[5:]) <= 3), month),
                derived(f"{day.sql} >= '2023-12-01'", is_late, day),
            ]
        return self.pick(tests)

    def tests(self):
        return self.some(self.test, 0, 0, 1, 1, 2)

    # What a group has

    def summed(self, place=None):
        place = place or self.place()
        if place in self._measures and self.chance(0.25):
            return self._measures[place][0]
        amount = self.amount(place)
        return Total(f"SUM({amount.sql})", place, amount, added)

    def count(self, groups, place=None):
        place = place or self.place()
        value = self.column(place, [place.table.id, place.table.id, *place.table.texts])
        # A plain count of what is grouped by is read as a count of its facts.
        is_grouped = any(place in p.above for group in groups for p in group.places)
        if is_grouped or self.chance(0.4):
            return Total(f"COUNT(DISTINCT {value.sql})", place, value, lambda v: len(set(v)))
        if self._counted in (None, place) and self.chance(0.5):
            self._counted = place
            self._question = f"ids: how many {self._things[place].name}"
            return Total("COUNT(*)", place, Value("*", (place,), lambda row: 1), len)
        return Total(f"COUNT({value.sql})", place, value, len)

    def additive(self, groups, place=None):
        return self.summed(place) if self.chance(0.6) else self.count(groups, place)

    def total(self, groups):
        place, name = self.place(), self.pick(["AVG", "MIN", "MAX"])
        if self.chance(0.55):
            return self.additive(groups, place)
        if place in self._measures and self.chance(0.15):
            return self._measures[place][1]
        value = self.amount(place)
        if self.chance(0.3):
            test = self.test()
            sql = self.pick(
                [
                    f"SUM(CASE WHEN {test.sql} THEN {value.sql} END)",
                    f"SUM({value.sql}) FILTER (WHERE {test.sql})",
                ]
            )
            return Total(sql, place, value, added, test)
        if name != "AVG" and self.chance(0.4):
            value = self.column(place, [*place.table.dates, *place.table.texts])
        return Total(f"{name}({value.sql})", place, value, FOLDS[name])

    def headed(self, groups, totals):
        """Name some totals, at times after the stored column that they add up."""
        names = dict.fromkeys(
            self.pick(["total", "Sum Of It", *t.own.table.numbers]) for t in totals
        )
        shown = [group.sql for group in groups]
        names = [*(None if name in shown else name for name in names), *[None] * len(totals)]
        return [
            f"{total.sql} AS {quote(name, self.dialect)}"
            if name and self.chance(0.4)
            else total.sql
            for total, name in zip(totals, names, strict=False)
        ]

    # The shapes of query

    def totals(self):
        groups, tests = self.some(self.group, 0, 1, 1, 2), self.tests()
        totals = self.some(lambda: self.total(groups), 1, 2, 3, 4)
        found = self.reckoner.grouped(groups, totals, tests)
        sql = select([*groups, *self.headed(groups, totals)], tests, groups)
        return Case(sql, [[*key, *values] for key, values in found.items()])

    def ratio(self):
        groups, tests = self.some(self.group, 0, 1), self.tests()
        above = self.additive(groups, self._focus)
        counted = self.count(groups, self.pick(self._focus.above[1:] or [self._focus]))
        below = plain = counted if self.chance(0.7) else self.additive(groups)
        if below.sql.startswith("COUNT") and below.own in above.own.above[1:]:
            below = replace(below, having=above.own)
        beside = [plain] if self.chance(0.3) else []
        found = self.reckoner.grouped(groups, [above, below, *beside], tests)
        sql = select([*groups, f"{above.sql} / {below.sql}", *beside], tests, groups)
        return Case(sql, [[*key, divided(a, b), *c] for key, (a, b, *c) in found.items()])

    def threshold(self):
        groups, tests = self.some(self.group, 1, 2), self.tests()
        shown, tested = self.total(groups), self.additive(groups)
        found = self.reckoner.grouped(groups, [shown, tested], tests)
        sql = select(
            [*groups, *self.headed(groups, [shown])], tests, groups, f"HAVING {tested.sql} > 1"
        )
        return Case(sql, [[*key, a] for key, (a, b) in found.items() if (b or 0) > 1])

    def few(self):
        """A bound that zero meets also lets through the groups that have no facts."""
        subject = self.pick(self._focus.above[1:])
        groups, tests = [self.group(subject)], self.tests()
        total = self.additive(groups, self._focus)
        own = [test for test in tests if set(test.places) <= set(subject.above)]
        found = {
            (groups[0].of(row),): [0]
            for row in self.reckoner.passing(subject, groups, own, with_idle=True)
        }
        found |= self.reckoner.grouped(groups, [total], tests)
        sign, bound = self.pick([("=", 0), ("<", 3), ("<=", 1)])
        rows = [[*key, n or 0] for key, [n] in found.items() if COMPARISONS[sign](n or 0, bound)]
        having = f"HAVING {total.sql} {sign} {bound}"
        return Case(select([*groups, total], tests, groups, having), rows)

    def never(self):
        fact, subject = self._focus, self.pick(self._focus.above[1:])
        name = self.column(subject, subject.table.texts)
        own = self.some(lambda: self.test(subject), 0, 1)
        narrowing = self.some(lambda: self.compared(self.column(fact, fact.table.numbers), 2), 0, 1)
        having = {id(row[subject]) for row in self.reckoner.passing(fact, [name], narrowing)}
        rows = [
            r
            for r in self.reckoner.passing(subject, [], own, with_idle=True)
            if id(r[subject]) not in having
        ]
        if narrowing and self.chance(0.6):
            key = self.column(subject, [subject.table.id]).sql
            matching = Value(f"inside.{key} = data.{key}", (), None)
            inside = select(["1"], [matching, *narrowing]).replace(" data ", " data AS inside ")
            lacks = self.pick(
                [f"{key} NOT IN ({select([key], narrowing)})", f"NOT EXISTS ({inside})"]
            )
            tests = [*own, Value(lacks, (), None)]
        else:
            key = self.column(fact, [fact.table.id])
            tests = [*own, Value(f"{key.sql} IS NULL", (), None), *narrowing]
        if self.chance(0.3):
            return Case(
                select([f"COUNT({name.sql})"], tests), [[sum(bool(name.of(r)) for r in rows)]]
            )
        return Case(select([name], tests), [[name.of(row)] for row in rows])

    def share(self):
        groups, tests = self.some(self.group, 0, 1, 1, 2), self.tests()
        total = self.additive(groups)
        if not groups or self.chance(0.4):
            test = self.test()
            if test.sql in [each.sql for each in tests]:
                raise UnclearError
            found = self.reckoner.grouped(groups, [replace(total, only=test), total], tests)
            rows = [[*key, percent(part or 0, whole)] for key, (part, whole) in found.items()]
            return Case(select([*groups, f"SHARE({total.sql}, {test.sql})"], tests, groups), rows)
        found = self.reckoner.grouped(groups, [total], tests)
        # Shares of a sum add up to 100. A thing that is counted may be in several groups.
        [[whole]] = self.reckoner.grouped([], [total], tests).values()
        if total.sql.startswith("SUM"):
            whole = added(n for [n] in found.values())
        rows = [[*key, percent(n, whole)] for key, [n] in found.items()]
        return Case(select([*groups, f"SHARE({total.sql})"], tests, groups), rows)

    def over_periods(self):
        place, tests = self.place(), self.tests()
        others = self.some(lambda: self.column(place, ["name"]), 0, 1)
        groups = [*others, self.period(self.place())]
        total, name = self.additive(groups), self.pick(["RUNNING", "CHANGE", "GROWTH"])
        found = self.reckoner.grouped(groups, [total], tests)
        rows, earlier = [], {}
        for key in sorted(found, key=lambda key: nulls_last(key[-1])):
            before, [now] = earlier.setdefault(key[:-1], [None]), found[key]
            outcomes = {
                "RUNNING": added([*before, now]),
                "CHANGE": known(operator.sub)(now, before[-1]),
                "GROWTH": growth(before[-1], now),
            }
            rows.append([*key, outcomes[name]])
            before.append(now)
        return Case(select([*groups, f"{name}({total.sql})"], tests, groups), rows)

    def two_years(self):
        place, year = self.place(), self.period(self.place(), "year")
        groups = self.some(lambda: self.column(place, ["name"]), 0, 1)
        total, name = self.additive(groups), self.pick(["CHANGE", "GROWTH"])
        first, last = (self.compared(year, n, ["="]) for n in (2023, 2024))
        both = [replace(total, only=first), replace(total, only=last)]
        compare = growth if name == "GROWTH" else known(lambda before, after: after - before)
        found = self.reckoner.grouped(groups, both, [])
        sql = select([*groups, f"{name}({total.sql}, {first.sql}, {last.sql})"], [], groups)
        return Case(sql, [[*key, compare(a, b or 0)] for key, (a, b) in found.items()])

    def _ranking(self, rows, sql, descending):
        sign = -1 if descending else 1
        rows = sorted(rows, key=lambda row: nulls_last(known(operator.mul)(row[-1], sign)))
        return rows, f"ORDER BY {sql}{' DESC' if descending else ''}"

    def top(self):
        groups, tests, limit = self.some(self.group, 1, 2), self.tests(), self.pick([1, 3])
        totals = self.some(lambda: self.additive(groups), 1, 2)
        rows = [[*key, *n] for key, n in self.reckoner.grouped(groups, totals, tests).items()]
        rows, order = self._ranking(rows, totals[-1].sql, self.chance(0.5))
        shown = [*groups, *self.headed(groups, totals)]
        return Case(select(shown, tests, groups, f"{order} LIMIT {limit}"), rows, limit)

    def top_of_each(self):
        groups, tests, limit = self.some(self.group, 2), self.tests(), self.pick([1, 2])
        totals = self.some(lambda: self.additive(groups), 1, 2)
        rows = [[*key, *n] for key, n in self.reckoner.grouped(groups, totals, tests).items()]
        rows, order = self._ranking(rows, totals[-1].sql, self.chance(0.5))
        kept = [r for r in rows if [o[-1] for o in rows if o[0] == r[0]].index(r[-1]) < limit]
        rest = f"{order} LIMIT {limit} BY {groups[0].sql}"
        return Case(select([*groups, *self.headed(groups, totals)], tests, groups, rest), kept)

    def listing(self):
        subject, tests = self.place(), self.tests()
        shown = self.some(lambda: self.group(self.pick(subject.above)), 0, 1, 2)
        last = self.amount(subject)
        if self.chance(0.2):
            units = self.column(subject, subject.table.numbers[:1])
            last = derived(f"({last.sql}) / {units.sql}", divided, last, units)
        rows = self.reckoner.listed(subject, [*shown, last], tests)
        if self.chance(0.6):
            return Case(select([*shown, last], tests), rows)
        rows, order = self._ranking(rows, last.sql, self.chance(0.5))
        if self.chance(0.7) or not shown:
            return Case(select([*shown, last], tests, rest=f"{order} LIMIT 3"), rows, 3)
        kept = [r for r in rows if next(o[-1] for o in rows if o[0] == r[0]) == r[-1]]
        return Case(select([*shown, last], tests, rest=f"{order} LIMIT 1 BY {shown[0].sql}"), kept)

    def nested(self):
        groups, tests = [self.group()], self.tests()
        totals = [self.summed(), self.summed()]
        found = self.reckoner.grouped(groups, totals, tests)
        if self.chance(0.5):
            inner = select(
                [*groups, f"{totals[0].sql} AS a", f"{totals[1].sql} AS b"], tests, groups
            )
            outer = "SELECT SUM(a), COUNT(b) FROM"
            sql = self.pick([f"WITH t AS ({inner}) {outer} t", f"{outer} ({inner}) AS t"])
            values = list(found.values())
            return Case(sql, [[added(a for a, _ in values), sum(b is not None for _, b in values)]])
        place = self.place()
        least = self.amount(place)
        least = Total(f"MIN({least.sql})", place, least, FOLDS["MIN"])
        [[bound]] = self.reckoner.grouped([], [least], []).values()
        rows = [[*key, a] for key, (a, b) in found.items() if known(operator.gt)(b, bound)]
        having = f"HAVING {totals[1].sql} > ({select([least])})"
        return Case(select([*groups, totals[0]], tests, groups, having), rows)
