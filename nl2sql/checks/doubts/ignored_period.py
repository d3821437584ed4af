"""Doubt a query that uses no date although the question names a period.

Today:    2011-06-15
Question: How many ships were built last year?
SQL:      SELECT count(*) FROM ships
Doubt:    "last year" is 2010-01-01 to 2010-12-31, but the query does not use those dates.
"""

import re

from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult

_YEAR_OR_NOW = re.compile(r"\b(?:\d{4}|current_\w+|now|today|curdate)\b", re.I)


def ignored_period(subject: Subject, result: QueryResult) -> Verdict | None:
    periods = subject.context.periods
    if not periods or _YEAR_OR_NOW.search(subject.sql):
        return None
    return subject.doubt("ignored-period", f"{periods[0]}, but the query does not use those dates.")
