"""Two columns that are matched to each other, though no key connects them."""

from collections.abc import Iterator

from sqlglot import exp

from nl2sql.checks.analysis.conditions import subquery_tests
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult
from nl2sql.sources.scopes import StoredColumn

_SAMPLED = 200


def join_off_key(subject: Subject, result: QueryResult) -> Verdict | None:
    keys = subject.keys
    for test, left, right in _matched(subject):
        origins = {keys.origin(side.table, side.column) for side in (left, right)}
        if len(origins) == 1 or not any(keys.is_key(s.table, s.column) for s in (left, right)):
            continue
        links = [link for link in keys.links(left.table) if link.end is right.table]
        # A database need not declare every key. One that it lacks has the name or the values.
        are_both_known = all(keys.is_key(side.table, side.column) for side in (left, right))
        if not are_both_known and _overlap(subject, left, right):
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


def _matched(subject: Subject) -> Iterator[tuple[exp.Expr, StoredColumn, StoredColumn]]:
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


def _overlap(subject: Subject, left: StoredColumn, right: StoredColumn) -> bool:
    """Whether they share values, as far as can be seen."""
    first, second = (
        {str(value) for value in subject.probes.values(side)} for side in (left, right)
    )
    return bool(first & second) or max(len(first), len(second)) >= _SAMPLED
