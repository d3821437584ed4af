"""Correct the table before a column's name, where another of the query's tables has the column.

Before:   SELECT v.flag FROM ships s JOIN voyages v ON v.ship_id = s.ship_id
After:    SELECT s.flag FROM ships s JOIN voyages v ON v.ship_id = s.ship_id
"""

from sqlglot import exp

from nl2sql.checks.analysis.conditions import equal_slots
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.scopes import Relation


def wrong_alias(subject: Subject) -> Verdict | None:
    scopes = subject.scopes
    edits, moves = [], []
    for column in (column for column in subject.unknown_columns if column.table):
        levels = list(scopes.visible(column))
        meant = subject.catalog.table(column.table)
        if meant and any(r.alias == column.table.casefold() for level in levels for r in level):
            meant = None
        # `orders.id` means that table, even where it is missing and another has an `id`.
        meant = meant if meant and meant.column(column.name) else None
        holders = [
            [r for r in level if r.has(column.name) and meant in (None, r.table)]
            for level in levels
        ]
        owners = next(filter(None, holders), [])
        slots = {(owner, column.name.casefold()) for owner in owners}
        is_one = len(owners) == 1 or (
            owners and any(slots <= group for group in equal_slots(owners[0].select, scopes))
        )
        # A join of a column to itself would hold for every row.
        if not is_one or (not meant and _joins_to_itself(subject, column, owners[0])):
            continue
        qualifier = subject.qualifier(owners[0])
        span = subject.text.span(column)[0], subject.text.span(column.args["table"])[1]
        edits.append((span, qualifier))
        moves.append(f"{column.name} from {qualifier}, not {column.table}")
    return subject.mended("wrong-alias", f"Took {'; '.join(dict.fromkeys(moves))}.", edits)


def _joins_to_itself(subject: Subject, column: exp.Column, owner: Relation) -> bool:
    if not isinstance(test := column.parent, exp.EQ):
        return False
    other = test.expression if test.this is column else test.this
    return isinstance(other, exp.Column) and subject.scopes.owner(other) is owner
