"""Put in the tables that a join skips, where only one shortest path of keys leads to its table.

Before:   SELECT cargo FROM voyages v JOIN ports p ON v.home_id = p.id
After:    SELECT cargo FROM voyages v JOIN ships ON v.ship_id = ships.ship_id JOIN ports p ON
          ships.home_id = p.id
"""

from sqlglot import exp

from nl2sql.catalog.joins import Link
from nl2sql.checks.mends.missing_join import edits_to_keep_meaning, key_tests
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.scopes import Relation, select_of


def skipped_table(subject: Subject) -> Verdict | None:
    for column in subject.unknown_columns:
        test, select = column.parent, select_of(column)
        if not select or not isinstance(test, exp.EQ) or test.arg_key != "on":
            continue
        relations = subject.scopes.relations(select)
        joined = next((each for each in relations if each.join is test.parent), None)
        if not joined or not joined.join or joined.join.side not in ("", "LEFT"):
            continue
        before = relations[: relations.index(joined)]
        if not (path := _only_path(subject, column, before, joined)):
            continue
        *between, last = path
        anchors = [each for each in before if each.table is path[0].start]
        taken = {r.alias for level in subject.scopes.visible(column) for r in level}
        taken |= {each.table.name.casefold() for each in relations if each.table}
        if len(anchors) != 1 or any(link.end.name.casefold() in taken for link in between):
            continue
        left, added = subject.qualifier(anchors[0]), ""
        kind = f"{joined.join.side} JOIN".strip()
        for link in between:
            right = subject.spelt(link.end.name)
            tests = key_tests(subject, link, left, right)
            added += f"{subject.spelt_table(link.end)} ON {tests} {kind} "
            left = right
        start, _ = subject.text.span(joined.node)
        edits = [
            ((start, start), added),
            (subject.text.span(test), key_tests(subject, last, left, subject.qualifier(joined))),
            *edits_to_keep_meaning(subject, select, between),
        ]
        names = " and ".join(link.end.full_name for link in between)
        message = f"Joined {names}, through which the only key path leads to {last.end.full_name}."
        return subject.mended("skipped-table", message, edits)
    return None


def _only_path(
    subject: Subject, column: exp.Column, before: list[Relation], joined: Relation
) -> list[Link] | None:
    """Return the path to a joined table, if its last key has the name that the query wrote."""
    starts = [each.table for each in before if each.table]
    paths = subject.keys.shortest_paths(starts, [joined.table] if joined.table else [])
    if len(paths) != 1 or len(paths[0]) < 2:
        return None
    is_named = column.name.casefold() in map(str.casefold, paths[0][-1].pairs[0])
    return paths[0] if is_named else None
