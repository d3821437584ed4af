"""Doubt a query that matches two columns which no key connects.

SQL:      SELECT ship_name, country FROM ships JOIN ports ON ship_id = id
Doubt:    It matches ships.ship_id with ports.id, which no key connects; the key is ships.home_id
          = ports.id.
"""

from collections.abc import Iterator

from sqlglot import exp

from nl2sql.checks.analysis.conditions import subquery_tests
from nl2sql.checks.probes import SAMPLED_VALUES
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult
from nl2sql.sources.scopes import StoredColumn


def join_off_key(subject: Subject, result: QueryResult) -> Verdict | None:
    keys = subject.keys
    for test, left, right in _matched_columns(subject):
        origins = {keys.origin(side.table, side.column) for side in (left, right)}
        if len(origins) == 1 or not any(keys.is_key(s.table, s.column) for s in (left, right)):
            continue
        links = [link for link in keys.links(left.table) if link.end is right.table]
        # A database need not declare every key, so shared values or a shared name may pass for one.
        are_both_known = all(keys.is_key(side.table, side.column) for side in (left, right))
        if not are_both_known and _may_share_values(subject, left, right):
            continue
        is_alike = left.column.name.casefold() == right.column.name.casefold() != "id"
        if is_alike and not links:
            continue
        message = f"It matches {left} with {right}, which no key connects"
        if len(links) == 1:
            own, theirs = links[0].pairs[0]
            message += (
                f"; the key is {left.table.full_name}.{own} = {right.table.full_name}.{theirs}"
            )
        return subject.doubt("join-off-key", f"{message}.", test)
    return None


def _matched_columns(subject: Subject) -> Iterator[tuple[exp.Expr, StoredColumn, StoredColumn]]:
    """Yield the pairs of columns that a comparison, a subquery, INTERSECT or EXCEPT matches."""
    pairs: list[tuple[exp.Expr, exp.Expr, exp.Expr]] = [
        (test, test.this, test.expression) for test in subject.tree.find_all(exp.EQ)
    ]
    pairs += [
        (test, tested, inner.expressions[0].unalias())
        for test, tested, inner in subquery_tests(subject.tree)
    ]
    for both in subject.tree.find_all(exp.Intersect, exp.Except):
        outputs = zip(both.left.selects, both.right.selects, strict=False)
        pairs += [(right, left.unalias(), right.unalias()) for left, right in outputs]
    for test, first, second in pairs:
        left, right = subject.scopes.stored(first), subject.scopes.stored(second)
        if left and right and left.relation is not right.relation:
            yield test, left, right


def _may_share_values(subject: Subject, left: StoredColumn, right: StoredColumn) -> bool:
    """Tell whether two columns share a value, or have too many for a sample to rule it out."""
    first, second = (
        {str(value) for value in subject.probes.values(side)} for side in (left, right)
    )
    return bool(first & second) or max(len(first), len(second)) >= SAMPLED_VALUES
