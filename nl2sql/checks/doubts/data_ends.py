"""Doubt an answer about a period that starts after the data ends.

Today:    2011-06-15
Question: How many ships were built last month?
SQL:      SELECT count(*) FROM ships WHERE built BETWEEN '2011-05-01' AND '2011-05-31'
Doubt:    ships.built ends on 2010-09-01, and "last month" is 2011-05-01 to 2011-05-31.
"""

import re
from collections.abc import Iterator

from sqlglot import exp

from nl2sql.catalog.stored_forms import may_hold_dates
from nl2sql.checks.probes import moment_node, select_column
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult, as_text
from nl2sql.sources.scopes import StoredColumn

DATA_ENDS = "data-ends"


def data_ends(subject: Subject, result: QueryResult) -> Verdict | None:
    for period in subject.context.periods[:1]:
        for node, stored in _tested_columns(subject):
            column = select_column(stored.table, stored.column)
            moment = moment_node(stored.column, subject.catalog.dialect)
            query = column.select(exp.Max(this=moment), append=False)
            [[latest]] = subject.probes.rows(query, 1) or [[None]]
            day = re.match(r"\d{4}-\d\d-\d\d", as_text(latest))
            if day and day[0] < str(period.first):
                return subject.doubt(DATA_ENDS, f"{stored} ends on {day[0]}, and {period}.", node)
    return None


def _tested_columns(subject: Subject) -> Iterator[tuple[exp.Column, StoredColumn]]:
    """Yield the columns in the query's conditions that may hold dates."""
    for node in subject.scopes.columns:
        stored = subject.scopes.stored(node)
        may_be_date = stored and may_hold_dates(stored.column)
        if stored and may_be_date and node.find_ancestor(exp.Where, exp.Having, exp.Case):
            yield node, stored
