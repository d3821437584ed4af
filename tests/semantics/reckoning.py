"""What a flat query means, worked out over plain rows. It uses no SQL, and nothing of nl2sql.

A joined row maps each place to one of its table's rows, or to None where a key is NULL.
"""

from collections.abc import Callable
from dataclasses import dataclass, field


class UnclearError(Exception):
    """The query has two fair meanings, or the schema does not allow it, so it tests nothing."""


@dataclass(eq=False)
class Place:
    """A table, or a table as one key sees it, such as a flight's origin."""

    table: object
    is_role: bool = False
    ups: list = field(default_factory=list)  # each link that it holds, with the place it leads to

    def ways_up(self):
        yield self, []
        for link, parent in self.ups:
            for end, way in parent.ways_up():
                yield end, [(self, link, parent), *way]

    @property
    def above(self):
        """Itself, and all that its keys lead to."""
        return list(dict.fromkeys(end for end, _ in self.ways_up()))


@dataclass(frozen=True)
class Value:
    """Something that a joined row has: a column, an amount, or the outcome of a test."""

    sql: str
    places: tuple
    of: Callable


@dataclass(frozen=True)
class Total:
    sql: str
    own: Place  # whose rows it goes through
    value: Value
    fold: Callable  # of the values that are not NULL
    only: Value | None = None  # a test that its rows must pass, beside the query's own
    having: Place | None = None  # the facts that its rows must have


def places_of(tables):
    plain = {table: Place(table) for table in tables}
    roles = []
    for table, place in plain.items():
        place.ups = [(link, plain[link.parent]) for link in table.links if not link.is_role]
        for link in (link for link in table.links if link.is_role):
            onward = [(k, Place(k.parent, True)) for k in link.parent.links if not k.is_role]
            place.ups.append((link, role := Place(link.parent, True, onward)))
            roles += role.above
    return [*plain.values(), *roles]


def only(choices):
    if len(choices) != 1:
        raise UnclearError
    return choices[0]


def _shortest(ways):
    return only([way for way in ways if len(way) == min(map(len, ways))])


class Reckoner:
    def __init__(self, tables):
        self.places = places_of(tables)

    def _below(self, places, plain=False):
        """The coarsest places whose keys lead to all of these."""
        below = [p for p in self.places if set(places) <= set(p.above)]
        below = [p for p in below if not (plain and p.is_role)]
        return [p for p in below if not any(o is not p and o in p.above for o in below)]

    def joined(self, own, values, with_idle=False):
        """The rows of the flat table, as far as it holds a place and what some values read."""
        needed = [own, *(place for value in values for place in value.places)]
        start = only(self._below(needed) or [own])
        if start.is_role and not with_idle:  # An airport is an origin only if a flight leaves it.
            start = only(self._below([start], plain=True))
        rows = [{start: row} for row in start.table.rows]
        steps = []
        for place in needed:
            ups = [way for end, way in start.ways_up() if end is place]
            steps += _shortest(ups) if ups else only(list(self._ways(start, place, [start])))
        held = {start}
        for child, link, parent in dict.fromkeys(steps):
            if child in held and parent in held:
                raise UnclearError
            if child in held:
                rows = [r | {parent: _parent_of(r[child], link)} for r in rows]
            else:
                rows = [
                    r | {child: row}
                    for r in rows
                    for row in child.table.rows
                    if r[parent] is not None and _parent_of(row, link) is r[parent]
                ]
            held |= {child, parent}
        return rows

    def _ways(self, start, end, seen):
        """Every way between two places, along keys in either direction."""
        if start is end:
            yield []
            return
        for step in ((p, link, parent) for p in self.places for link, parent in p.ups):
            for here, there in (step[::2], step[::-2]):
                if here is start and there not in seen:
                    yield from ([step, *way] for way in self._ways(there, end, [*seen, there]))

    def passing(self, own, values, tests, with_idle=False):
        rows = self.joined(own, [*values, *tests], with_idle)
        return [row for row in rows if all(test.of(row) for test in tests)]

    def listed(self, subject, shown, tests):
        rows = self.passing(subject, shown, tests)
        once = {id(row[subject]): row for row in rows if row[subject] is not None}
        if len({(id(r[subject]), *(v.of(r) for v in shown)) for r in rows if r[subject]}) > len(
            once
        ):
            raise UnclearError  # The filter brings a second way to something that is shown.
        return [[value.of(row) for value in shown] for row in once.values()]

    def grouped(self, groups, totals, tests):
        """Each group's totals, by its key."""
        found = [self._values(total, groups, self._its(total, totals, tests)) for total in totals]
        keys = dict.fromkeys(key for each in found for key in each) if groups else [()]
        return {
            key: [total.fold(each.get(key, [])) for total, each in zip(totals, found, strict=True)]
            for key in keys
        }

    def _its(self, total, totals, tests):
        """Leave out the tests that are about the facts of another total."""

        def is_about(test, total):
            return self._below([total.having or total.own, *test.places])

        return [t for t in tests if is_about(t, total) or not any(is_about(t, o) for o in totals)]

    def _values(self, total, groups, tests):
        read = [total.value, *groups, *filter(None, [total.only])]
        read += [Value("", (total.having,), None)] if total.having else []
        by_group = {}
        for row in self.passing(total.own, read, tests):
            seen = by_group.setdefault(tuple(group.of(row) for group in groups), {})
            if row[total.own] is None or (total.only and not total.only.of(row)):
                continue
            if seen.setdefault(id(row[total.own]), value := total.value.of(row)) != value:
                raise UnclearError
        return {key: [v for v in seen.values() if v is not None] for key, seen in by_group.items()}


def _parent_of(row, link):
    key = [row[name] for name in link.columns] if row else None
    return next((p for p in link.parent.rows if [p[name] for name in link.targets] == key), None)


def known(function):
    """Make a function give NULL when any argument is NULL."""
    return lambda *values: None if None in values else function(*values)


def divided(above, below):
    return None if above is None or not below else above / below


def percent(part, whole):
    return divided(None if part is None else 100 * part, whole)


def growth(before, after):
    return None if None in (before, after) else percent(after - before, abs(before))


def added(values):
    values = [value for value in values if value is not None]
    return sum(values) if values else None


def either(*outcomes):
    return True if any(outcomes) else None if None in outcomes else False


def nulls_last(value):
    return (value is None, value if value is not None else 0)
