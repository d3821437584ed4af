"""List the kinds of thing in a source, and find the joins that bring some of them together.

Each table is one thing. A table that plays a role, as a manager or a buyer does, is another thing
for each role, so that no two keys ever compete for one name.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from nl2sql.catalog.joins import KeyGraph, Link
from nl2sql.catalog.words import singular, spaced
from nl2sql.sources.schema import Table

_KEY_WORDS = frozenset({"id", "key", "code", "no", "number", "num", "fk"})
_DEEPEST_ROLE = 2  # keys, as in the country of a flight's origin


class NotExpressibleError(Exception):
    """A query cannot be compiled from the flat view. The message says why."""


@dataclass(eq=False)
class Thing:
    """A thing is a table, or a table in one role."""

    name: str  # in the singular, as in "order_item" or "manager"
    table: Table
    key: tuple[str, ...]  # the columns that tell its rows apart, if any are known to
    holder: "Thing | None" = None  # for a role, the plain thing whose keys lead to it
    is_aside: bool = False  # a role that is seldom meant, so only its label is listed
    keys: list["Key"] = field(default_factory=list, repr=False)  # those that it holds
    other_names: list[str] = field(default_factory=list)  # what the keys to it call it

    @property
    def is_role(self) -> bool:
        return self.holder is not None

    @cached_property
    def reach(self) -> dict["Thing", int]:
        """Return itself and all that its keys lead to, each with the fewest joins to it."""
        found, queue = {self: 0}, [self]
        for thing in queue:
            for key in thing.keys:
                if key.parent not in found:
                    found[key.parent] = found[thing] + 1
                    queue.append(key.parent)
        return found

    def is_beside(self, other: "Thing") -> bool:
        """Return whether neither leads to the other, as with orders and payments."""
        return other not in self.reach and self not in other.reach


@dataclass(frozen=True, eq=False)
class Key:
    """A key leads from each row of `child` to at most one row of `parent`."""

    child: Thing
    parent: Thing
    pairs: tuple[tuple[str, str], ...]  # a column of the child, and its match in the parent


@dataclass(frozen=True)
class Join:
    """A join adds one thing along a key. Followed backwards, a key repeats rows."""

    key: Key
    is_backwards: bool = False

    @property
    def known(self) -> Thing:
        return self.key.parent if self.is_backwards else self.key.child

    @property
    def added(self) -> Thing:
        return self.key.child if self.is_backwards else self.key.parent


@dataclass(frozen=True)
class Route:
    """A route is the thing in a FROM clause, with the joins that follow it."""

    root: Thing
    joins: tuple[Join, ...] = ()

    @property
    def things(self) -> list[Thing]:
        return [self.root, *(join.added for join in self.joins)]

    def repeats(self, thing: Thing) -> bool:
        """Return whether one row of a thing can be in several of the joined rows."""
        towards = {join.added: join for join in self.joins}
        above = set()
        while thing in towards:
            above.add(towards[thing])
            thing = towards[thing].known
        # Seen from the thing, the joins between it and the root run the other way.
        return any(join.is_backwards != (join in above) for join in self.joins)

    def widened(self, other: "Route") -> "Route | None":
        """Return a route with the things of both, if the two have the same rows."""
        joins = tuple(dict.fromkeys([*self.joins, *other.joins]))
        only_look_up = not any(join.is_backwards for join in {*self.joins} ^ {*other.joins})
        agree = len({join.added for join in joins}) == len(joins)
        return (
            Route(self.root, joins) if self.root is other.root and only_look_up and agree else None
        )


def snake(name: str) -> str:
    """Write a name in lower case with underscores, so that it needs no quotes."""
    return spaced(name).replace(" ", "_")


def things_of(tables: Sequence[Table]) -> list[Thing]:
    """Return a thing for each table, and then one for each role."""
    graph = KeyGraph(tables)
    repeated = Counter(_thing_name(table) for table in tables)
    things: dict[str, Thing] = {}
    for table in tables:
        name = _thing_name(table)
        name = snake(table.full_name) if repeated[name] > 1 else name
        name = _unused(name, things.values())
        things[table.full_name] = Thing(name, table, next(iter(graph.unique_keys(table)), ()))
    in_roles: list[Key] = []
    for child in things.values():
        keys = [Key(child, things[k.end.full_name], k.pairs) for k in _held(child.table, graph)]
        # Keys that are named after their table come first, so that a circle is cut at another.
        for key in sorted(keys, key=lambda key: _role_name(key) != key.parent.name):
            has_rival = sum(other.parent is key.parent for other in keys) > 1
            is_named = _role_name(key) == key.parent.name
            if key.parent is child or (has_rival and not is_named):
                in_roles.append(key)
            else:
                child.keys.append(key)
    in_roles += _cut_circles(list(things.values()))
    every = list(things.values())
    asides = list(_second_ways(every))
    for key in [key for thing in every for key in thing.keys]:
        if (name := _role_name(key)) != key.parent.name and name not in key.parent.other_names:
            key.parent.other_names.append(name)
    plain = {thing: list(thing.keys) for thing in every}
    for key in [*in_roles, *asides]:
        name = _role_name(key)
        name = f"{key.child.name}_{name}" if any(name == t.name for t in every) else name
        _add_role(key, name, key in asides, every, plain)
    for thing in every:
        vars(thing).pop("reach", None)  # It was worked out before the roles were added.
    return every


def _thing_name(table: Table) -> str:
    *first, last = spaced(table.name).split() or ["row"]
    return "_".join([*first, last if last.endswith(("us", "is")) else singular(last)])


def _unused(name: str, things: Collection[Thing]) -> str:
    name = name if name[:1].isalpha() else f"t_{name}"
    taken = {thing.name for thing in things}
    return next(
        n for n in (name, *(f"{name}{i}" for i in range(2, len(taken) + 3))) if n not in taken
    )


def _held(table: Table, graph: KeyGraph) -> Iterator[Link]:
    """Yield the foreign keys that a table holds, if they lead to single rows."""
    for link in dict.fromkeys(graph.links(table)):
        own, theirs = link.pairs[0]
        column = table.column(own)
        target = graph.target(column) if column else None
        primary = {column.name for column in link.end.columns if column.primary_key}
        if not target or target[0] is not link.end or target[1].name != theirs:
            continue
        is_to_itself = link.end is table and own == theirs
        if not is_to_itself and not {theirs for _, theirs in link.pairs} < primary:
            yield link


def _role_name(key: Key) -> str:
    """Return what a key calls its parent: "manager" for `manager_id`."""
    words = spaced(key.pairs[0][0]).split()
    is_plain = len(key.pairs) > 1 or (
        key.parent is not key.child and snake(key.pairs[0][0]) == snake(key.pairs[0][1])
    )
    name = "_".join(word for word in words if word not in _KEY_WORDS)
    return key.parent.name if is_plain or not name else name


def _cut_circles(things: list[Thing]) -> list[Key]:
    """Take out and return the keys that close a circle, such as a department's manager."""

    def leads(start: Thing, end: Thing) -> bool:
        seen, queue = {start}, [start]
        for thing in queue:
            queue += (new := {key.parent for key in thing.keys} - seen)
            seen |= new
        return end in seen

    cut = []
    keys = [key for thing in things for key in thing.keys]
    for key in sorted(keys, key=lambda key: _role_name(key) == key.parent.name):
        if leads(key.parent, key.child):
            key.child.keys.remove(key)
            cut.append(key)
    return cut


def _second_ways(things: list[Thing]) -> Iterator[Key]:
    """Yield each key to a table that some rows also reach by another way, no longer than it."""
    found: dict[Key, None] = {}
    for root in things:
        keys = [key for thing in root.reach for key in thing.keys]
        for key in keys:
            rivals = (k for k in keys if k.parent is key.parent and k is not key)
            if any(root.reach[k.child] <= root.reach[key.child] for k in rivals):
                found[key] = None
    return iter(found)


def _add_role(
    key: Key,
    name: str,
    is_aside: bool,
    every: list[Thing],
    plain: dict[Thing, list[Key]],
    depth: int = 1,
) -> None:
    parent = key.parent
    is_brief = is_aside or parent.table is key.child.table
    holder = key.child.holder or key.child
    role = Thing(_unused(name, every), parent.table, parent.key, holder, is_brief)
    every.append(role)
    key.child.keys.append(Key(key.child, role, key.pairs))
    for onward in plain[parent] if depth < _DEEPEST_ROLE else []:
        further = Key(role, onward.parent, onward.pairs)
        _add_role(further, f"{role.name}_{onward.parent.name}", True, every, plain, depth + 1)


def roots_of(needed: Collection[Thing], things: Sequence[Thing]) -> list[Thing]:
    """Return the coarsest things whose keys lead to all that is needed."""
    roots = [thing for thing in things if all(each in thing.reach for each in needed)]
    return [r for r in roots if not any(o is not r and o in r.reach for o in roots)]


def route_to(needed: Sequence[Thing], things: Sequence[Thing]) -> Route:
    """Return the fewest joins that hold every needed thing. `things` has the likeliest first."""
    roots = roots_of(needed, things)
    # With no common root, the first thing's rows are joined to the rest through a shared table.
    root = roots[0] if roots else needed[0]
    joins: list[Join] = []
    held = [root]
    for target in sorted(needed, key=lambda thing: root.reach.get(thing, len(things))):
        if target not in held:
            way = _way_up(root, target, needed, things) or _way_across(held, target, things)
            for join in way:
                if join.added not in held:
                    joins.append(join)
                    held.append(join.added)
    return Route(root, tuple(sorted(joins, key=lambda join: _depth(join, joins, things))))


def _depth(join: Join, joins: list[Join], things: Sequence[Thing]) -> tuple[int, int]:
    """Order joins so that equal routes are written alike, and each after those that it needs."""
    before = next((other for other in joins if other.added is join.known), None)
    return 1 + (_depth(before, joins, things)[0] if before else 0), things.index(join.added)


def _way_up(
    root: Thing, target: Thing, needed: Sequence[Thing], things: Sequence[Thing]
) -> list[Join]:
    """Return the shortest chain of keys. Of several, it is the one through what is needed."""
    way: list[Join] = []
    while target in root.reach and target is not root:
        keys = [
            key
            for thing, joins in root.reach.items()
            if joins == root.reach[target] - 1
            for key in thing.keys
            if key.parent is target
        ]
        key = min(keys, key=lambda key: (key.child not in needed, things.index(key.child)))
        way.insert(0, Join(key))
        target = key.child
    return way


def _way_across(held: list[Thing], target: Thing, things: Sequence[Thing]) -> list[Join]:
    """Return the way to a thing that follows the fewest keys backwards, and then the fewest."""
    joins = [Join(key, back) for thing in things for key in thing.keys for back in (False, True)]
    ways: dict[Thing, list[Join]] = {thing: [] for thing in held}
    while target not in ways:
        onward = [[*ways[j.known], j] for j in joins if j.known in ways and j.added not in ways]
        if not onward:
            raise NotExpressibleError(
                f"No key leads from {held[0].table.name} to {target.table.name}."
            )
        best = min(onward, key=lambda way: (sum(j.is_backwards for j in way), len(way)))
        ways[best[-1].added] = best
    return ways[target]
