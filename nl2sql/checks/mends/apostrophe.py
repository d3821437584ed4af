"""Double an apostrophe that would end its string too soon.

Before:   SELECT id FROM ports WHERE name = 'St John's'
After:    SELECT id FROM ports WHERE name = 'St John''s'
"""

import re

from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict

_STRING = re.compile(r"(?<!\w)'((?:[^'\\\n]|''|\\'(?=\w)|(?<=\w)'(?=[^\W\d_]))*)'(?![\w'])")
_LONE = re.compile(r"''|\\?'")


def apostrophe(subject: Subject) -> Verdict | None:
    if not subject.error or subject.error.stage != "guard":
        return None
    edits = [
        (found.span(1), doubled)
        for found in _STRING.finditer(subject.sql)
        if (doubled := _LONE.sub("''", found[1])) != found[1] and ";" not in doubled
    ]
    return subject.mended("apostrophe", "Doubled the apostrophe inside a string.", edits)
