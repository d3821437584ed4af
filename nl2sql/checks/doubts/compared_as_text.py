"""Doubt a query that sorts or compares text by its spelling, where most of it is numbers or dates.

SQL:      SELECT max(crew) FROM ships
Doubt:    ships.crew holds numbers as text, so '30' sorts before '9'.
"""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise

from sqlglot import exp

from nl2sql.catalog.ddl import quoted
from nl2sql.checks.analysis.conditions import RANGES, sides
from nl2sql.checks.analysis.grouping import resolved_term
from nl2sql.checks.probes import string_node, with_replaced
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult
from nl2sql.sources.scopes import select_of

_NUMBER = re.compile(r"\W{0,2}?(-?\d+(?:,\d{3})*)(?:[.,](\d+))? ?[%€£$]?")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)\b.*")
_YEAR_LAST = re.compile(r"(?:\d\d?|[A-Z][a-z]+)[-/. ]+(?:\d\d?|[A-Za-z]{3,9})[-/., ]+(\d{4})\b.*")


def _as_number(text: str) -> float | None:
    found = _NUMBER.fullmatch(text.strip())
    return float(f"{found[1].replace(',', '')}.{found[2] or 0}") if found else None


def _as_date(text: str) -> float | None:
    """Return a number that sorts as the date does. A day and a month may be in either order."""
    if found := _YEAR_FIRST.fullmatch(text):
        return int(found[1]) + int(found[2]) / 13 + int(found[3]) / 500
    return float(found[1]) if (found := _YEAR_LAST.fullmatch(text)) else None


_READERS: dict[str, Callable[[str], float | None]] = {"numbers": _as_number, "dates": _as_date}


def compared_as_text(subject: Subject, result: QueryResult) -> Verdict | None:
    for node, bound in _ordered(subject):
        stored = subject.scopes.stored(node)
        if not stored or not stored.column.is_text:
            continue
        texts = [value for value in subject.probes.values(stored) if isinstance(value, str)]
        for kind, read in _READERS.items():
            values = {text: value for text in texts if (value := read(text)) is not None}
            if 2 * len(values) <= len(texts):
                continue
            if pair := _misplaced(values, bound, read):
                first, second = map(quoted, pair)
                message = f"{stored} holds {kind} as text, so {first} sorts before {second}."
                return subject.doubt("compared-as-text", message, node)
            if stray := _stray(
                subject, result, node, [t for t in texts if t not in values], values
            ):
                message = (
                    f"{stored} holds {kind} as text, and also {quoted(stray)}, "
                    f"which sorts {'after' if stray > min(values) else 'before'} them."
                )
                return subject.doubt("compared-as-text", message, node)
    return None


def _ordered(subject: Subject) -> Iterator[tuple[exp.Expr, str | None]]:
    """Yield what the query sorts or compares, each with any literal that it is compared with."""
    for node in subject.tree.find_all(exp.Ordered, exp.Min, exp.Max):
        yield resolved_term(node.this, subject.scopes), None
    for test in subject.tree.find_all(exp.Between, *RANGES):
        for tested, value in sides(test):
            yield tested, value.name if isinstance(value, exp.Literal) else None


def _misplaced(
    values: dict[str, float], bound: str | None, read: Callable[[str], float | None]
) -> tuple[str, str] | None:
    """Return two values of which the larger sorts first as text."""
    pairs = list(pairwise(sorted(values)))
    if bound and (number := read(bound)) is not None and read is _as_number:
        pairs = [(min(text, bound), max(text, bound)) for text in values]
        values = values | {bound: number}
    return next(((a, b) for a, b in pairs if values[a] > values[b]), None)


def _stray(
    subject: Subject,
    result: QueryResult,
    node: exp.Expr,
    strays: list[str],
    values: dict[str, float],
) -> str | None:
    """Return a value such as 'unknown' that sorts beyond the rest, if it decides the result."""
    select = select_of(node)
    # In a list of every row, it does no harm at either end.
    if not select or not (select.args.get("limit") or subject.tree.find(exp.Min, exp.Max, *RANGES)):
        return None
    for stray in [text for text in strays if not min(values) < text < max(values)][:2]:
        without = select.where(exp.NullSafeNEQ(this=node.copy(), expression=string_node(stray)))
        if subject.probes.other_rows(with_replaced(subject.tree, select, without), result):
            return stray
    return None
