"""An aggregate whose outcome a filter on its own column has already settled or skewed."""

from collections.abc import Iterator

from sqlglot import exp

from nl2sql.catalog.words import name_words
from nl2sql.checks.analysis.conditions import RANGES, sides
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult
from nl2sql.sources.scopes import Stored, conjuncts, select_of

_BOUND = r"(?:(?:is|are|was|were|of) )?(?:\w+ than|above|below|over|under|at (?:least|most))"


def count_of_one(subject: Subject, result: QueryResult) -> Verdict | None:
    for count in subject.tree.find_all(exp.Count):
        counted = count.this.expressions if isinstance(count.this, exp.Distinct) else []
        if len(counted) != 1 or not (stored := subject.scopes.stored(counted[0])):
            continue
        for test in _filters(subject, count, stored):
            if isinstance(test, exp.EQ):
                message = f"{subject.shown(count)} is at most 1, since {subject.shown(test)}."
                return subject.doubt("count-of-one", message, count)
    return None


def where_for_having(subject: Subject, result: QueryResult) -> Verdict | None:
    for aggregate in subject.tree.find_all(exp.Avg, exp.Sum):
        select, stored = select_of(aggregate), subject.scopes.stored(aggregate.this)
        if not stored or not select or not select.args.get("group") or select.args.get("having"):
            continue
        word = "average" if isinstance(aggregate, exp.Avg) else "total"
        words = name_words(stored.column.name)
        name = " ".join(rf"{each}\w*" for each in words)
        # "Total over 100" may well be about a column that is itself a total.
        if word in words or not subject.wording.says(f"{word} {name} {_BOUND}"):
            continue
        for test in _filters(subject, aggregate, stored):
            if isinstance(test, RANGES):
                message = (
                    f"The question bounds the {word}, but {subject.shown(test)} drops single rows "
                    "before it is taken; HAVING would test each group."
                )
                return subject.doubt("where-for-having", message, test)
    return None


def _filters(subject: Subject, aggregate: exp.Expr, stored: Stored) -> Iterator[exp.Expr]:
    """The conditions of its own query that compare its column with a value."""
    select = select_of(aggregate)
    for test in conjuncts(select.args.get("where") if select else None):
        tested = (a for a, b in sides(test) if isinstance(b, exp.Literal))
        if stored in map(subject.scopes.stored, tested):
            yield test
