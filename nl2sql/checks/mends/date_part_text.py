"""Cast STRFTIME where it is compared with a number, since its text never equals one in SQLite.

Engine:   sqlite
Before:   SELECT ship_name FROM ships WHERE strftime('%Y', built) = 2010
After:    SELECT ship_name FROM ships WHERE CAST(strftime('%Y', built) AS INTEGER) = 2010
"""

from sqlglot import exp

from nl2sql.checks.analysis.conditions import sides
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict

_NUMBERED_PARTS = frozenset({"%Y", "%m", "%d", "%H", "%M", "%S", "%j", "%w", "%W"})


def date_part_text(subject: Subject) -> Verdict | None:
    if not subject.dialect.text_never_equals_number:
        return None
    edits = [
        (subject.text.span(part), f"CAST({subject.text.of(part)} AS INTEGER)")
        for part in subject.tree.find_all(exp.TimeToStr)
        if part.parent
        and part.text("format") in _NUMBERED_PARTS
        and any(tested is part and value.is_number for tested, value in sides(part.parent))
    ]
    message = "Made a number of the part of a date, since STRFTIME gives text."
    return subject.mended("date-part-text", message, edits)
