"""Follow the keys between tables, to find the paths along which they can be joined."""

from collections.abc import Iterable
from dataclasses import dataclass

from nl2sql.sources.schema import Column, Table

_LONGEST_PATH = 3  # joins


@dataclass(frozen=True)
class Link:
    """A link is one foreign key, followed in either direction from `start` to `end`."""

    start: Table
    end: Table
    pairs: tuple[tuple[str, str], ...]  # a column of `start`, and its match in `end`


class KeyGraph:
    """The graph connects a source's tables by their foreign keys, declared or inferred."""

    def __init__(self, tables: Iterable[Table]) -> None:
        self._tables = {table.full_name.casefold(): table for table in tables}
        self._links: dict[str, list[Link]] = {t.full_name: [] for t in self._tables.values()}
        self._referenced: set[tuple[str, str]] = set()
        for table in self._tables.values():
            for link in self._keys_of(table):
                back = Link(link.end, table, tuple((theirs, own) for own, theirs in link.pairs))
                self._links[table.full_name].append(link)
                self._links[link.end.full_name].append(back)
                if len(link.pairs) == 1:
                    self._referenced.add((link.end.full_name, link.pairs[0][1]))

    def _keys_of(self, table: Table) -> list[Link]:
        by_parent: dict[str, list[tuple[str, str]]] = {}
        for column in table.columns:
            if target := self.target(column):
                by_parent.setdefault(target[0].full_name, []).append((column.name, target[1].name))
        links = []
        for name, pairs in by_parent.items():
            # Two columns that point at the same column are two keys, such as a buyer and a seller.
            is_one_key = len({theirs for _, theirs in pairs}) == len(pairs)
            keys = [tuple(pairs)] if is_one_key else [(pair,) for pair in pairs]
            links += [Link(table, self._tables[name.casefold()], key) for key in keys]
        return links

    def target(self, column: Column) -> tuple[Table, Column] | None:
        """Return the table and the column that a foreign key points at, if it is one."""
        if not column.references:
            return None
        table = self._tables.get(column.references.table.casefold())
        found = table and table.column(column.references.column)
        return (table, found) if table and found else None

    def origin(self, table: Table, column: Column) -> tuple[str, str]:
        """Follow a column's keys to their end. Columns with the same origin can be joined."""
        seen: list[tuple[str, str]] = []
        while (place := (table.full_name, column.name)) not in seen:
            seen.append(place)
            table, column = self.target(column) or (table, column)
        return min(seen[seen.index(place) :])

    def links(self, table: Table) -> list[Link]:
        """Return the links that start at a table, whichever end holds the foreign key."""
        return self._links[table.full_name]

    def unique_keys(self, table: Table) -> list[tuple[str, ...]]:
        """Return a table's primary key, and then each other column that a key points at."""
        primary = tuple(column.name for column in table.columns if column.primary_key)
        names = (column.name for column in table.columns if not column.primary_key)
        others: list[tuple[str, ...]] = [
            (name,) for name in names if (table.full_name, name) in self._referenced
        ]
        return [primary, *others] if primary else others

    def is_key(self, table: Table, column: Column) -> bool:
        """Tell whether a column is a foreign key, or identifies its table's rows by itself."""
        return bool(self.target(column)) or (column.name,) in self.unique_keys(table)

    def shortest_paths(
        self, starts: Iterable[Table], ends: Iterable[Table], longest: int = _LONGEST_PATH
    ) -> list[list[Link]]:
        """Return every path of the fewest joins from any of `starts` to any of `ends`."""
        wanted = {table.full_name for table in ends}
        tables = {table.full_name: table for table in starts}
        seen = set(tables)
        paths = [[link] for table in tables.values() for link in self.links(table)]
        for _ in range(longest):
            paths = [path for path in paths if path[-1].end.full_name not in seen]
            if found := [path for path in paths if path[-1].end.full_name in wanted]:
                return found
            seen |= {path[-1].end.full_name for path in paths}
            paths = [[*path, link] for path in paths for link in self.links(path[-1].end)]
        return []
