"""Say that the data covers only a part of the last period in an answer.

SQL:      SELECT substr(CAST(built AS TEXT), 1, 4) AS year, count(*) FROM ships GROUP BY 1
Note:     2010 is incomplete: ships.built ends on 2010-09-01.
"""

from collections.abc import Iterator
from datetime import date
from itertools import pairwise

from sqlglot import exp

from nl2sql.catalog.stored_forms import may_hold_dates
from nl2sql.checks.analysis.conditions import sides
from nl2sql.checks.analysis.grouping import aggregates, group_terms
from nl2sql.checks.analysis.periods import Span, span_in, spans_of
from nl2sql.checks.probes import moment_node, select_column
from nl2sql.checks.subject import Subject
from nl2sql.sources.rows.result import QueryResult
from nl2sql.sources.scopes import StoredColumn

_LEAST_COVER = 0.9  # of a period's days. A few without rows at its end are no sign.
_FEWEST_DAYS = 20  # with rows in the period before, for the last to be called thin beside it
_MOST_DAYS = 800


def incomplete_period(subject: Subject, result: QueryResult) -> str | None:
    for stored, span in _last_periods(subject, result):
        days = _days_from(subject, stored, span.moved(-1).first)
        within = [day for day in days if day >= span.first]
        before = [day for day in days if day < span.first]
        if not within or within[-1] > span.last:
            continue
        if (_covered_until(days) - span.first) < _LEAST_COVER * (span.last - span.first):
            return f"{span} is incomplete: {stored} ends on {within[-1]}."
        if len(before) >= _FEWEST_DAYS and 2 * len(within) < len(before):
            return (
                f"{span} may be incomplete: {stored} has {len(within)} days in it, "
                f"and {len(before)} in the {span.unit} before."
            )
    return None


def _covered_until(days: list[date]) -> date:
    """Return the last day that there is data for. A figure dated on the 1st covers its period."""
    if any(day.day > 1 for day in days):
        return days[-1]
    months = [12 * day.year + day.month for day in days]
    step = min((later - earlier for earlier, later in pairwise(months)), default=12)
    return Span(days[-1], step).last


def _last_periods(subject: Subject, result: QueryResult) -> Iterator[tuple[StoredColumn, Span]]:
    """Yield the date that the query adds up by, or picks periods of, with its latest period."""
    totals = [select for select in subject.scopes.selects if aggregates(select)]
    shown = [span for span in spans_of(result)[1] if span]
    terms = [term for select in totals for term in group_terms(select, subject.scopes)]
    if shown and (stored := next(filter(None, (_date_in(subject, t) for t in terms)), None)):
        yield stored, max(shown)
        return
    named = [
        (span, stored)
        for test in (subject.tree.find_all(exp.EQ, exp.In) if totals else ())
        for tested, value in sides(test)
        if isinstance(value, exp.Literal) and (span := span_in(value.name))
        if (stored := _date_in(subject, tested))
    ]
    if named:
        span, stored = max(named, key=lambda pair: pair[0].last)
        yield stored, span


def _date_in(subject: Subject, part: exp.Expr) -> StoredColumn | None:
    """Return the stored date that a part of the query takes a period of."""
    for stored in filter(None, map(subject.scopes.stored, part.find_all(exp.Column))):
        if may_hold_dates(stored.column) and not isinstance(part, exp.Column):
            return stored
    return None


def _days_from(subject: Subject, stored: StoredColumn, first: date) -> list[date]:
    """Return the days from `first` on that a column holds, in order."""
    text = exp.cast(moment_node(stored.column, subject.catalog.dialect), "TEXT")
    day = exp.Substring(this=text, start=exp.convert(1), length=exp.convert(10))
    query = select_column(stored.table, stored.column).select(day, append=False).distinct()
    query = query.where(day >= exp.Literal.string(str(first))).order_by("1")
    try:
        return [date.fromisoformat(each) for [each] in subject.probes.rows(query, _MOST_DAYS) or ()]
    except ValueError:  # The text is not all dates.
        return []
