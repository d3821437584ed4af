"""Drop the prose or markup that follows the end of a query.

Before:   SELECT flag FROM ships; This query lists the flags
After:    SELECT flag FROM ships
"""

import re

from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict
from nl2sql.sources.guard.read_only import CHANGING_WORDS

_QUOTED = r"""'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/"""
_SENTENCE = r"[A-Z][a-z]+[:,]?(?: +[^\s;]+){3}"
_END = re.compile(rf"{_QUOTED}|(?P<end>;?\s*(?:```|\\[a-z])|(?:;|\n *\n)\s*(?={_SENTENCE}))", re.S)
_CHANGE = "|".join(sorted(CHANGING_WORDS))
_OPENING = rf"{_CHANGE}|SELECT|WITH|FROM|VALUES|TABLE|SHOW|DESCRIBE|EXPLAIN|DO|KILL|LOCK"
_CLAUSE = r"WHERE|AND|OR|ON|JOIN|LEFT|RIGHT|INNER|GROUP|HAVING|ORDER|LIMIT|UNION|INTERSECT|EXCEPT"
_MORE_SQL = re.compile(
    rf"\b(?:{_CHANGE})\b|(?i:^\W*(?:{_OPENING}|{_CLAUSE})\b|;\s*(?:{_OPENING})\b"
    r"|\b(?:insert\s+into|delete\s+from|update\s+\S+\s+set|(?:drop|alter|create)\s+table)\b)"
)


def stray_text(subject: Subject) -> Verdict | None:
    if not subject.error or subject.error.stage != "guard":
        return None
    end = next((found.start() for found in _END.finditer(subject.sql) if found["end"]), 0)
    if not end or _MORE_SQL.search(subject.sql[end:]):
        return None
    edit = (end, len(subject.sql)), ""
    return subject.mended("stray-text", "Dropped the text that followed the query.", [edit])
