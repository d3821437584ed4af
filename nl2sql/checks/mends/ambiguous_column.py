"""Qualify a column that several joined tables have, where the join makes them equal.

Before:   SELECT ship_id FROM ships s JOIN voyages v ON v.ship_id = s.ship_id
After:    SELECT s.ship_id FROM ships s JOIN voyages v ON v.ship_id = s.ship_id
"""

from sqlglot import exp

from nl2sql.checks.analysis.conditions import equal_slots
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.scopes import Relation


def ambiguous_column(subject: Subject) -> Verdict | None:
    edits, names = [], []
    for column in subject.scopes.columns:
        owners = subject.scopes.owners(column)
        if column.table or len(owners) < 2 or not owners[0].has(column.name):
            continue
        if owner := _side_of_join(subject, column, owners) or _any_if_equal(
            subject, column, owners
        ):
            start, _ = subject.text.span(column)
            edits.append(((start, start), f"{subject.qualifier(owner)}."))
            names.append(column.name)
    message = (
        f"Said which table's {', '.join(dict.fromkeys(names))} is meant; they are joined on it."
    )
    return subject.mended("ambiguous-column", message, edits)


def _side_of_join(subject: Subject, column: exp.Column, owners: list[Relation]) -> Relation | None:
    """Return the column's table in `ON id = id` or `ON a.id = id`, where each side has one."""
    test = column.parent
    if not isinstance(test, exp.EQ) or len(owners) != 2:
        return None
    other = test.expression if test.this is column else test.this
    if not isinstance(other, exp.Column) or other.name.casefold() != column.name.casefold():
        return None
    if not other.table:
        return owners[1] if test.expression is column else owners[0]
    rest = [owner for owner in owners if owner is not subject.scopes.owner(other)]
    return rest[0] if len(rest) == 1 else None


def _any_if_equal(subject: Subject, column: exp.Column, owners: list[Relation]) -> Relation | None:
    """Return the first of `owners`, if the joins give the column the same value in them all."""
    select = owners[0].select
    slots = {(owner, column.name.casefold()) for owner in owners}
    if not any(slots <= group for group in equal_slots(select, subject.scopes)):
        return None
    sides = {join.side for join in select.args.get("joins") or ()} - {""}
    if not sides:
        return owners[0]
    # After an outer join one of them may be NULL, which a count or a test for NULL would notice.
    is_noticed = isinstance(column.parent, exp.Is) or column.find_ancestor(exp.AggFunc)
    return owners[0] if sides == {"LEFT"} and not is_noticed else None
