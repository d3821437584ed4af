"""Doubt a query that never reads a column which the question names in full.

Question: Show the flag of all ships.
SQL:      SELECT ship_name FROM ships
Doubt:    The question names ships.flag, but the query ignores it.
"""

import re

from nl2sql.catalog.words import COMMON_WORDS, OPERATION_WORDS, name_words
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult

_UNSPECIFIC = COMMON_WORDS | OPERATION_WORDS
_BEFORE = "the|their|its|his|her|and|each|by|what|which"
_AFTER = "of|for|and|is|are|has|have|do|does|in|with"


def unused_column(subject: Subject, result: QueryResult) -> Verdict | None:
    scopes = subject.scopes
    if any(select.is_star for select in scopes.selects):
        return None
    read = [*(column.name for column in scopes.columns), *(t.name for t in subject.catalog.tables)]
    covered = " ".join("".join(name_words(name)) for name in read)
    for table in scopes.tables:
        for column in table.columns:
            words = [word for word in name_words(column.name) if word not in _UNSPECIFIC]
            if all(word in covered for word in words) or not _is_asked_for(subject, column.name):
                continue
            place = f"{table.full_name}.{column.name}"
            return subject.doubt(
                "unused-column", f"The question names {place}, but the query ignores it."
            )
    return None


def _is_asked_for(subject: Subject, name: str) -> bool:
    """Tell whether the question asks for a column, which no column that is read stands for."""
    request, words = subject.request, name_words(name)
    phrase = " ".join(rf"{re.escape(word)}(?:e?s)?" for word in words)
    # A single word may be a verb, as in "state the names", or qualify the next, as in "state fair".
    asked = phrase if len(words) > 1 else rf"(?:{_BEFORE}) {phrase}(?= (?:{_AFTER})\b|$)"
    if not request.wording.says(asked) or request.is_described(name):
        return False
    return not request.is_hinted(" ".join(words))
