"""Doubt a filter on a value that comes from the model, and not from the question.

Question: List the ships.
SQL:      SELECT ship_name FROM ships WHERE flag = 'Malta'
Doubt:    It filters ships.flag on 'Malta', which the question does not name.
"""

import re

from sqlglot import exp

from nl2sql.catalog.ddl import quoted
from nl2sql.catalog.mentions import mentions
from nl2sql.catalog.words import fold
from nl2sql.checks.analysis.conditions import is_negated, text_filters
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult
from nl2sql.sources.schema import literal

_STEM = 3  # letters, so that 'Europe' stands for "European"
_NAME = re.compile(r"(?<=[\w,] )[A-Z]\w+")


def unasked_filter(subject: Subject, result: QueryResult) -> Verdict | None:
    filters = list(text_filters(subject.tree, subject.scopes))
    question = subject.spelt_out
    named = {m.value for m in mentions(question, subject.catalog)} if filters else set()
    # A name that is stored nowhere may be another word for the value, as "Dutch" is for a country.
    if any(name not in " ".join(named) for name in _NAME.findall(question)):
        return None
    asked = subject.wording.folded.split()
    measuring = subject.tree.find_all(exp.Min, exp.Max, exp.Sum, exp.Avg, exp.Ordered)
    measured = [subject.scopes.stored(c) for part in measuring for c in part.find_all(exp.Column)]
    for each in filters:
        text, column = each.literal.name, each.stored.column
        words = fold(text).split()
        # A question says a code, such as 'F' or one that a description explains, in other words.
        is_code = len(text) <= _STEM or text.isupper() or fold(text) in fold(column.comment or "")
        is_echoed = any(a[:_STEM] == b[:_STEM] for a in words for b in asked)
        is_carried_over = literal(text) in subject.context.earlier_sql
        if is_code or is_echoed or is_carried_over or text in named or not column.is_text:
            continue
        # To leave 'unknown' out of a column that is sorted or added up is only prudent.
        if is_negated(each.test) and each.stored in measured:
            continue
        if isinstance(each.test.find_ancestor(exp.Where, exp.Select), exp.Where):
            message = (
                f"It filters {each.stored} on {quoted(text)}, which the question does not name."
            )
            return subject.doubt("unasked-filter", message, each.test)
    return None
