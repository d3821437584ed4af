"""Doubt a query that takes a number for a date, or compares a date's text with a number.

Engine:   sqlite
SQL:      SELECT count(*) FROM voyages WHERE days < '2011-01-01'
Doubt:    voyages.days holds numbers, which cannot be compared with the text '2011-01-01'.

Engine:   sqlite
SQL:      SELECT count(*) FROM ships WHERE built > 2005
Doubt:    ships.built holds dates as text, such as '2001-05-01', which cannot be compared with the
          number 2005.
"""

import re

from sqlglot import exp

from nl2sql.catalog.ddl import quoted
from nl2sql.catalog.stored_forms import as_moment, units_per_second
from nl2sql.checks.analysis.conditions import RANGES, sides
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult
from nl2sql.sources.scopes import StoredColumn

_DATE = re.compile(r"\d{4}[-/]\d\d?(?:[-/]\d\d?\b.*)?")
_DATE_CALL = re.compile(
    r"\b(?:date|datetime|strftime|julianday|year|month|now|current_\w+)\b", re.I
)


def number_for_date(subject: Subject, result: QueryResult) -> Verdict | None:
    for test in subject.tree.find_all(exp.EQ, exp.NEQ, exp.Between, exp.Like, exp.In, *RANGES):
        for tested, value in sides(test):
            if (stored := subject.scopes.stored(tested)) and (
                fault := _mismatch(subject, stored, tested, value)
            ):
                return subject.doubt("number-for-date", fault, test)
    for node in subject.scopes.columns:
        stored = subject.scopes.stored(node)
        if stored and units_per_second(stored.column) and _is_misread(subject, node, stored):
            return subject.doubt("number-for-date", _advice(subject, stored, node), node)
    return None


def _mismatch(
    subject: Subject, stored: StoredColumn, tested: exp.Expr, value: exp.Expr
) -> str | None:
    column = stored.column
    is_date_text = value.is_string and bool(_DATE.fullmatch(value.name.rstrip("-%")))
    if units_per_second(column):
        written = value.sql(subject.catalog.dialect)
        is_converted = re.search("epoch|unix|%s|[*+] ", written, re.I) and value.find(exp.Func)
        is_date = is_date_text or (isinstance(value, exp.Func) and _DATE_CALL.match(written))
        return _advice(subject, stored, tested) if is_date and not is_converted else None
    # In SQLite a column's type says little, so its values decide.
    if is_date_text and column.is_number:
        values = subject.probes.values(stored)
        if values and not any(isinstance(each, str) for each in values):
            text = quoted(value.name)
            return f"{stored} holds numbers, which cannot be compared with the text {text}."
    # A column of the type TEXT turns the year into text, which serves as the start of a range.
    is_start = column.is_text and isinstance(value.parent, exp.GTE | exp.LT)
    is_year = value.is_int and len(value.name) == 4 and not is_start
    if is_year and not column.is_number and not subject.dialect.has_date_types:
        texts = [str(each) for each in subject.probes.values(stored)]
        if texts and all(map(_DATE.fullmatch, texts)):
            return (
                f"{stored} holds dates as text, such as {quoted(min(texts))}, "
                f"which cannot be compared with the number {value.name}."
            )
    return None


def _is_misread(subject: Subject, node: exp.Column, stored: StoredColumn) -> bool:
    """Tell whether a date function is given the count as it is, or in the wrong unit."""
    call = node.parent
    while call and isinstance(call.parent, exp.Func) and isinstance(call, exp.TsOrDsToTimestamp):
        call = call.parent
    if not isinstance(call, exp.Func) or isinstance(call, exp.AggFunc | exp.Case | exp.If):
        return False
    written = call.sql(subject.catalog.dialect).casefold()
    if re.match(r"to_timestamp|from_unixtime|\w+\(.*'unixepoch'", written):
        return units_per_second(stored.column) != 1
    return bool(_DATE_CALL.match(written)) and "'auto'" not in written


def _advice(subject: Subject, stored: StoredColumn, node: exp.Expr) -> str:
    moment = as_moment(stored.column, subject.shown(node), subject.catalog.dialect)
    return f"{stored} holds {stored.column.note}, and not dates; {moment} is its date and time."
