"""Doubt a query that does not use a number which the question names.

Question: Which ships are over 400 tons?
SQL:      SELECT ship_name FROM ships
Doubt:    The question names the number 400, but the query ignores it.
"""

import re

from nl2sql.catalog.words import fold
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult

_NUMBER = re.compile(r"(?<![\w.,:/-])\d+(?:,\d{3})*(?:\.\d+)?(?![\w:/%-]|[.,]\d)")
_YEAR = r"(?!2000)(?:19|20)\d\d"
_SCALED = "thousand|million|billion|percent|dozen|(?:hour|day|week|month|year)s?"


def ignored_number(subject: Subject, result: QueryResult) -> Verdict | None:
    sql = subject.sql
    if not subject.wording.says(f"(?:top|bottom|first|last|limit|to) {_YEAR}|{_YEAR} rows"):
        sql = re.sub(rf"(?i)\blimit {_YEAR}\b", "", sql)  # "Only 2025" is not LIMIT 2025.
    written = {float(number) for number in re.findall(r"\d+(?:\.\d+)?", sql)}
    for found in _NUMBER.finditer(subject.question):
        number = float(found[0].replace(",", ""))
        is_scaled = subject.wording.says(f"{fold(found[0])} (?:{_SCALED})")
        # "At least 2" may be written as "> 1", and "1" as a plain join.
        if number > 1 and not is_scaled and written.isdisjoint({number - 1, number, number + 1}):
            message = f"The question names the number {found[0]}, but the query ignores it."
            return subject.doubt("ignored-number", message)
    return None
