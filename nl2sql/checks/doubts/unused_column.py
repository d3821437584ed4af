"""Doubt a query that never reads a column which the question names in full.

Question: Show the flag of all ships.
SQL:      SELECT ship_name FROM ships
Doubt:    The question names ships.flag, but the query ignores it.
"""

from nl2sql.catalog.words import COMMON_WORDS, OPERATION_WORDS, name_words
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult

_UNSPECIFIC = COMMON_WORDS | OPERATION_WORDS


def unused_column(subject: Subject, result: QueryResult) -> Verdict | None:
    scopes = subject.scopes
    if any(select.is_star for select in scopes.selects):
        return None
    read = [*(column.name for column in scopes.columns), *(t.name for t in subject.catalog.tables)]
    covered = " ".join("".join(name_words(name)) for name in read)
    for table in scopes.tables:
        for column in table.columns:
            words = [word for word in name_words(column.name) if word not in _UNSPECIFIC]
            if all(word in covered for word in words) or not subject.wording.names(column.name):
                continue
            place = f"{table.full_name}.{column.name}"
            return subject.doubt(
                "unused-column", f"The question names {place}, but the query ignores it."
            )
    return None
