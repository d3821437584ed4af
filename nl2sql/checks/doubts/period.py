"""A period such as "last month" that the query ignores, or that the data does not reach."""

import re
from collections.abc import Iterator

from sqlglot import exp

from nl2sql.checks.probes import named, values_of
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult, as_text
from nl2sql.sources.scopes import Stored

DATA_ENDS = "data-ends"
_CLOCK = re.compile(r"\b(?:\d{4}|current_\w+|now|today|curdate)\b", re.I)


def data_ends(subject: Subject, result: QueryResult) -> Verdict | None:
    for period in subject.context.periods[:1]:
        for node, stored in _filtered(subject):
            column = values_of(stored.table, stored.column)
            query = column.select(exp.Max(this=named(stored.column)), append=False)
            [[latest]] = subject.probes.rows(query, 1) or [[None]]
            day = re.match(r"\d{4}-\d\d-\d\d", as_text(latest))
            if day and day[0] < str(period.first):
                return subject.doubt(DATA_ENDS, f"{stored} ends on {day[0]}, and {period}.", node)
    return None


def ignored_period(subject: Subject, result: QueryResult) -> Verdict | None:
    periods = subject.context.periods
    if not periods or _CLOCK.search(subject.sql):
        return None
    return subject.doubt("ignored-period", f"{periods[0]}, but the query does not use those dates.")


def _filtered(subject: Subject) -> Iterator[tuple[exp.Column, Stored]]:
    for node in subject.scopes.columns:
        stored = subject.scopes.stored(node)
        may_be_date = stored and (stored.column.is_date or stored.column.is_text)
        if stored and may_be_date and node.find_ancestor(exp.Where, exp.Having, exp.Case):
            yield node, stored
