"""Doubt a result whose rows repeat where the question asks for different ones.

Question: What are the different flags?
SQL:      SELECT flag FROM ships
Doubt:    The question says "different", but some rows repeat.
"""

from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.rows.result import QueryResult


def repeated_rows(subject: Subject, result: QueryResult) -> Verdict | None:
    asked = subject.request.wording.says("distinct|different|unique")
    if not asked or len(set(map(repr, result.rows))) == len(result.rows):
        return None
    return subject.doubt("repeated-rows", f'The question says "{asked[0]}", but some rows repeat.')
