"""Doubt a query that uses no date although the question names a period.

-- How many ships were built last year?
SELECT count(*) FROM ships
"""

import re

from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult

_CLOCK = re.compile(r"\b(?:\d{4}|current_\w+|now|today|curdate)\b", re.I)


def ignored_period(subject: Subject, result: QueryResult) -> Verdict | None:
    periods = subject.context.periods
    if not periods or _CLOCK.search(subject.sql):
        return None
    return subject.doubt("ignored-period", f"{periods[0]}, but the query does not use those dates.")
