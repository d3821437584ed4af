"""Join the table that has a missing column, where only one shortest path of keys leads there.

Before:   SELECT ship_name, country FROM ships
After:    SELECT ship_name, country FROM ships JOIN ports ON ships.home_id = ports.id
"""

from collections.abc import Iterator

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from nl2sql.catalog.joins import Link
from nl2sql.checks.analysis.conditions import equal_slots
from nl2sql.checks.analysis.text import Edit
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.scopes import Relation, select_of


def missing_join(subject: Subject) -> Verdict | None:
    for column in subject.unknown_columns:
        select = select_of(column)
        relations = subject.scopes.relations(select)
        holders = [table for table in subject.catalog.tables if table.column(column.name)]
        is_known = any(relation.alias == column.table.casefold() for relation in relations)
        if not is_known and (named := subject.catalog.table(column.table)) in holders:
            holders = [named]
        elif any(relation.has(column.name) for relation in relations):
            continue
        paths = subject.keys.shortest_paths((r.table for r in relations if r.table), holders)
        if len(paths) > 1:
            paths = _through_equal_keys(subject, paths, relations)
        if (
            not select
            or len(paths) != 1
            or column.find_ancestor(exp.Join, exp.Select) is not select
        ):
            continue
        [path] = paths
        anchors = [relation for relation in relations if relation.table is path[0].start]
        taken = {r.alias for level in subject.scopes.visible(column) for r in level}
        if len(anchors) != 1 or any(link.end.name.casefold() in taken for link in path):
            continue
        edits = [
            _added_joins(subject, select, anchors[0], path),
            *edits_to_keep_meaning(subject, select, path),
        ]
        joined = " and ".join(link.end.full_name for link in path)
        message = f"Joined {joined} along the only key path, to reach {column.name}."
        return subject.mended("missing-join", message, edits)
    return None


def _through_equal_keys(
    subject: Subject, paths: list[list[Link]], relations: list[Relation]
) -> list[list[Link]]:
    """Reduce the paths to one, if they differ only in starting from columns that are equal."""
    first = paths[0]
    starts = set()
    for path in paths:
        is_alike = path[1:] == first[1:] and path[0].end is first[0].end
        if not is_alike or [end for _, end in path[0].pairs] != [first[0].pairs[0][1]]:
            return paths
        own = path[0].pairs[0][0].casefold()
        starts |= {(relation, own) for relation in relations if relation.table is path[0].start}
    groups = equal_slots(relations[0].select, subject.scopes)
    return [first] if any(starts <= group for group in groups) else paths


def _added_joins(subject: Subject, select: exp.Select, anchor: Relation, path: list[Link]) -> Edit:
    start, end = subject.text.clauses(select)[TokenType.FROM]
    line = subject.sql[:start].rpartition("\n")
    gap = f"\n{line[2]}" if line[1] and not line[2].strip() else " "
    # An inner join would drop the rows that an outer join has kept.
    kind = "LEFT JOIN" if anchor.join and anchor.join.side else "JOIN"
    left, written = subject.qualifier(anchor), ""
    for link in path:
        right = subject.spelt(link.end.name)
        tests = key_tests(subject, link, left, right)
        written += f"{gap}{kind} {subject.spelt_table(link.end)} ON {tests}"
        left = right
    return (end, end), written


def key_tests(subject: Subject, link: Link, left: str, right: str) -> str:
    """Return the condition that joins along a link, given the names of its two tables."""
    tests = (f"{left}.{subject.spelt(a)} = {right}.{subject.spelt(b)}" for a, b in link.pairs)
    return " AND ".join(tests)


def edits_to_keep_meaning(subject: Subject, select: exp.Select, path: list[Link]) -> Iterator[Edit]:
    """Qualify the bare names and the `*` whose meaning the new tables would change."""
    scopes = subject.scopes
    for column in select.find_all(exp.Column):
        owner = scopes.owner(column)
        if column.table or not owner or not any(link.end.column(column.name) for link in path):
            continue
        if owner.select is select or select_of(column) is select:
            start, _ = subject.text.span(column)
            yield (start, start), f"{subject.qualifier(owner)}."
    for star in (output for output in select.expressions if isinstance(output, exp.Star)):
        stars = (f"{subject.qualifier(relation)}.*" for relation in scopes.relations(select))
        yield subject.text.span(star), ", ".join(stars)
