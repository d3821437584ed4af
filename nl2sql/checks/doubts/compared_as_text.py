"""Doubt a query that sorts or compares numbers or dates by their spelling, as stored text.

SQL:      SELECT max(crew) FROM ships
Doubt:    ships.crew holds numbers as text, so '30' sorts before '9'.
"""

import re
from collections.abc import Iterator

from sqlglot import exp

from nl2sql.catalog.ddl import quoted
from nl2sql.checks.analysis.conditions import RANGES, sides
from nl2sql.checks.analysis.grouping import resolved_term
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult

_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_YEAR_LAST = re.compile(r"(?:\d\d?|[A-Z][a-z]+)[-/. ]+(?:\d\d?|[A-Za-z]{3,9})[-/., ]+(\d{4})\b.*")
_LEAST_SHARE = 0.9  # of a column's values that must be numbers, or dates


def compared_as_text(subject: Subject, result: QueryResult) -> Verdict | None:
    for node, bound in _ordered(subject):
        stored = subject.scopes.stored(node)
        if not stored or not stored.column.is_text:
            continue
        texts = [value for value in subject.probes.values(stored) if isinstance(value, str)]
        if misplaced := _misplaced(texts, bound):
            kind, first, second = misplaced
            message = (
                f"{stored} holds {kind} as text, so {quoted(first)} sorts before {quoted(second)}."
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


def _misplaced(texts: list[str], bound: str | None) -> tuple[str, str, str] | None:
    """Find two values that sort wrongly as text, and return them after "numbers" or "dates"."""
    numbers = {text: float(text) for text in texts if _NUMBER.fullmatch(text)}
    years = {text: float(found[1]) for text in texts if (found := _YEAR_LAST.fullmatch(text))}
    for kind, true_values in (("numbers", numbers), ("dates", years)):
        if not true_values or len(true_values) < _LEAST_SHARE * len(texts):
            continue
        pairs = list(zip(sorted(true_values), sorted(true_values)[1:], strict=False))
        if bound and kind == "numbers" and _NUMBER.fullmatch(bound):
            pairs = [(min(text, bound), max(text, bound)) for text in true_values]
            true_values[bound] = float(bound)
        for first, second in pairs:
            if true_values[first] > true_values[second]:
                return kind, first, second
    return None
