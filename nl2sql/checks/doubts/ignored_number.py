"""Doubt a query that does not use a number which the question names.

Question: Which ships are over 400 tons?
SQL:      SELECT ship_name FROM ships
Doubt:    The question names the number 400, but the query ignores it.
"""

import re

from nl2sql.catalog.words import fold
from nl2sql.checks.analysis.periods import spans_of
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult

_NUMBER = re.compile(r"(?<![\w.,:/-])\d+(?:,\d{3})*(?:\.\d+)?(?![\w:/%-]|[.,]\d)")
_YEAR = r"(?!2000)(?:19|20)\d\d"
_SCALED = "thousand|million|billion|percent|dozen|(?:hour|minute|day|week|month|year)s?"
_OF_ROUNDING = "decimals?|digits?|places?|significant|dp|d p"


def ignored_number(subject: Subject, result: QueryResult) -> Verdict | None:
    sql = subject.sql
    if not subject.request.wording.says(f"(?:top|bottom|first|last|limit|to) {_YEAR}|{_YEAR} rows"):
        sql = re.sub(rf"(?i)\blimit {_YEAR}\b", "", sql)  # "Only 2025" is not LIMIT 2025.
    written = {float(number) for number in re.findall(r"\d+(?:\.\d+)?", sql)}
    # A series may cover the years that were asked for without a filter.
    if subject.request.wording.says(rf"(?:from|between) {_YEAR}"):
        written |= {span.first.year for span in spans_of(result)[1] if span}
    request = subject.request
    for found in _NUMBER.finditer(request.text):
        number, digits = float(found[0].replace(",", "")), fold(found[0])
        # "At least 2" may be written as "> 1", and a column may hold thousands or fractions.
        alike = {number - 1, number + 1, *(number / 10**power for power in range(7))}
        if number <= 1 or not written.isdisjoint(alike - {0, 1}) or (number == 2 and 1 in written):
            continue
        # A column may be about that number, as one that is described as "sales in 2019" is.
        is_covered = request.is_described(digits) or _is_explained(subject, digits)
        if not is_covered and not request.wording.says(f"{digits} (?:{_SCALED}|{_OF_ROUNDING})"):
            message = f"The question names the number {found[0]}, but the query ignores it."
            return subject.doubt("ignored-number", message)
    return None


def _is_explained(subject: Subject, digits: str) -> bool:
    """Tell whether a hint puts the number in other terms, and the query follows that."""
    hint = subject.request.hint_on(digits)
    if re.search(rf"(?:[=<>]|between|and)\W*{digits}\b", hint, re.I):
        return False
    return subject.request.is_hinted(digits)
