"""Write the FROM clause that connects some tables along their keys, for a model to copy."""

from collections.abc import Sequence

from nl2sql.catalog.ddl import as_name, as_table_name
from nl2sql.catalog.joins import KeyGraph, Link
from nl2sql.sources.schema import Table

_LONGEST = 4  # joins. A mend goes less far, since nobody reads its path before it is taken.


def route_between(tables: Sequence[Table], keys: KeyGraph) -> str:
    """Return the joins that connect the tables, and name any table that no key leads to.

    The nearest table is joined first, so that a path goes through the tables that were asked for.
    """
    joined, lines, others = [tables[0]], [f"FROM {as_table_name(tables[0])}"], []
    while paths := keys.shortest_paths(joined, [t for t in tables if t not in joined], _LONGEST):
        # Of equally short paths, the one through the most rows is likeliest to be the facts.
        path = max(paths, key=lambda links: sum(link.end.row_count or 0 for link in links[:-1]))
        lines += map(_join, path)
        joined += [link.end for link in path]
        others += [rival for rival in paths if rival is not path and rival[-1].end is path[-1].end]
    route = [" ".join(lines)] if len(joined) > 1 else []
    route += [
        f"Another way to {rival[-1].end.full_name}: {' '.join(map(_join, rival))}"
        for rival in others[:1]
    ]
    if apart := [each.full_name for each in tables if each not in joined]:
        route.append(f"No key leads from {tables[0].full_name} to {', '.join(apart)}.")
    return "\n".join(route)


def nearest_of(wanted: Sequence[Table], start: Sequence[Table], keys: KeyGraph) -> Table:
    """Return the one of `wanted` that the fewest joins lead to from `start`, or else the first."""
    paths = keys.shortest_paths(start, wanted, _LONGEST)
    reached = [*(each for each in wanted if each in start), *(path[-1].end for path in paths)]
    return (reached or wanted)[0]


def _join(link: Link) -> str:
    """Return the JOIN that follows one key."""
    left, right, dialect = as_table_name(link.start), as_table_name(link.end), link.end.dialect
    tests = (
        f"{left}.{as_name(own, dialect)} = {right}.{as_name(theirs, dialect)}"
        for own, theirs in link.pairs
    )
    return f"JOIN {right} ON {' AND '.join(tests)}"
