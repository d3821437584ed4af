"""Put quotes around a real name that needs them, such as a keyword or a name with a space.

Before:   SELECT max(Berth Count) FROM ports
After:    SELECT max("Berth Count") FROM ports
"""

import re

from nl2sql.catalog.ddl import as_name
from nl2sql.checks.subject import Subject
from nl2sql.checks.verdict import Verdict

_SKIPPED = r"""'[^']*'|"[^"]*"|`[^`]*`|\[[^\]]*\]|--[^\n]*"""
# A keyword that stands between these two patterns can only be a name.
_BEFORE_NAME = re.compile(r"(?:[.,(=]|\b(?:select|from|join|where|and|or|by|on))\s*$", re.I)
_AFTER_NAME = re.compile(
    r"\s*(?:$|[.,);=<>!]|(?:from|where|join|inner|left|on|as|in|is|like|between|group|order"
    r"|having|limit|asc|desc)\b|[a-z]\d?\s)",
    re.I,
)
_VALUES = frozenset({"null", "true", "false"})


def unquoted_name(subject: Subject) -> Verdict | None:
    names = subject.catalog.names
    awkward = {n.lower(): n for n in names if as_name(n) != n and re.search(r"[^\W\d]", n)}
    if not awkward:
        return None
    alternatives = "|".join(map(re.escape, sorted(awkward, key=len, reverse=True)))
    edits, quoted = [], []
    for found in re.finditer(rf"{_SKIPPED}|(?<!\w)({alternatives})(?!\w)", subject.sql, re.I):
        name = awkward.get((found[1] or "").lower())
        if name and (not name.isidentifier() or _is_keyword_as_name(subject, found)):
            edits.append((found.span(), subject.spelt(name)))
            quoted.append(subject.spelt(name))
    message = f"Put quotes around {', '.join(dict.fromkeys(quoted))}."
    return subject.mended("unquoted-name", message, edits)


def _is_keyword_as_name(subject: Subject, found: re.Match[str]) -> bool:
    assert subject.error
    return bool(
        found[0].isascii()
        and found[0].lower() not in _VALUES
        and (subject.error.stage == "guard" or subject.error_mentions("syntax"))
        and _BEFORE_NAME.search(subject.sql[max(found.start() - 40, 0) : found.start()])
        and _AFTER_NAME.match(subject.sql, found.end())
    )
