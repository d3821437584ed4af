"""Look at the rows on both sides of the place where a LIMIT cuts a sorted list."""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlglot import exp

from nl2sql.checks.analysis.grouping import resolved_term
from nl2sql.checks.probes import standalone
from nl2sql.checks.subject import Subject
from nl2sql.sources.rows.result import Row

MOST_BEYOND = 50  # rows that are read past the cut
_LONGEST_LIST = 100


@dataclass(frozen=True)
class Ranked:
    """A ranked row has the values that are shown, and those that it is sorted by."""

    shown: Row
    keys: Row


@dataclass(frozen=True)
class Cut:
    """A cut holds the rows that a query keeps, and the first of those that it drops."""

    select: exp.Select
    keys: list[exp.Ordered]
    kept: list[Ranked]
    dropped: list[Ranked]


def row_limit(select: exp.Expr) -> int | None:
    """Return the number of rows that a query keeps, if it plainly says."""
    limit = select.args.get("limit")
    count = limit and (limit.args.get("expression") or limit.args.get("count"))
    options = limit and limit.args.get("limit_options")
    is_plain = not options or not any(map(options.args.get, ("percent", "with_ties")))
    return int(count.name) if count and count.is_int and is_plain else None


def cuts(subject: Subject) -> Iterator[Cut]:
    """Yield the cut of each query in the SQL that sorts its rows and drops some."""
    for select in subject.scopes.selects:
        order, count = select.args.get("order"), row_limit(select)
        if not order or not count or count > _LONGEST_LIST or select.args.get("offset"):
            continue
        terms = [resolved_term(key.this, subject.scopes) for key in order.expressions]
        keys = [exp.alias_(term.copy(), f"sort_key_{n}") for n, term in enumerate(terms)]
        outputs = [*(output.copy() for output in select.expressions), *keys]
        longer = standalone(select, expressions=outputs).limit(count + MOST_BEYOND)
        found = subject.probes.rows(longer, count + MOST_BEYOND) or []
        rows = [Ranked(row[: -len(keys)], row[-len(keys) :]) for row in found]
        if len(rows) > count:
            yield Cut(select, order.expressions, rows[:count], rows[count:])
