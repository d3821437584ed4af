"""Write LIMIT in place of TOP, and in place of FETCH FIRST where the engine lacks that.

Before:   SELECT TOP 2 ship_name FROM ships ORDER BY tonnage
After:    SELECT ship_name FROM ships ORDER BY tonnage LIMIT 2
"""

import re
from collections.abc import Iterator

from sqlglot.tokenizer_core import TokenType

from nl2sql.checks.analysis.text import SET_OPERATORS, Edit, QueryText
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict

_TOP = re.compile(
    r"SELECT\s+(?:DISTINCT\s+)?(TOP\b\s*(?:(\d+)\b|\(\s*(\d+)\s*\))\s*+)(?!PERCENT\b|WITH\b)", re.I
)
_FETCH = re.compile(r"FETCH\s+(?:FIRST|NEXT)\s+(\d*)\s*ROWS?\s+ONLY", re.I)


def row_limit(subject: Subject) -> Verdict | None:
    edits = list(_tops(subject.text))
    if not subject.dialect.has_fetch_first:
        for token in subject.text.tokens:
            if found := _FETCH.match(subject.sql, token.start):
                edits.append((found.span(), f"LIMIT {found[1] or 1}"))
    return subject.mended("row-limit", "Wrote the row limit as LIMIT.", edits)


def _tops(text: QueryText) -> Iterator[Edit]:
    for index, token in enumerate(text.tokens):
        if not (found := _TOP.match(text.sql, token.start)):
            continue
        clauses = text.clauses_from(index)
        end = max(end for _, end in clauses.values())
        beside = [
            *text.tokens[max(index - 2, 0) : index],
            *[t for t in text.tokens if t.start >= end][:1],
        ]
        # At the end of one side of a UNION, LIMIT would cut both sides.
        if TokenType.LIMIT in clauses or any(t.token_type in SET_OPERATORS for t in beside):
            continue
        yield found.span(1), ""
        yield (end, end), f" LIMIT {found[2] or found[3]}"
