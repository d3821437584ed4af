"""Whether a question builds on the answer before it, or starts a new topic."""

import re

from nl2sql.agent.intent.naming import named_tables
from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.words import fold

_OPENING = re.compile(
    r"(?:(?:ok|okay|great|thanks|please|hmm|so) )*"
    r"(?:only|just|and|but|no|nope|also|instead|actually|rather|same|what about|how about"
    r"|i mean|i meant|without|except|excluding|exclude|remove|drop|add|include|limit|filter|keep"
    r"|(?:now |then )?(?:by|per|for|in|with|sort|sorted|order by|group|split|break)\b(?! each))\b"
)
_POINTING_BACK = re.compile(
    r"\b(?:(?:of|among|from|for|in) (?:these|those|them|that|this)\b(?! (?:who|that|which|with|"
    r"week|month|quarter|year))|(?:that|this|which|each) one|the ones|instead|as well$|too$"
    r"|(?<!is )(?<!are )(?<!was )(?<!were )there$"
    r"|the same (?:for|but|thing)|the (?:results?|list|above))\b"
)
_PRONOUNS = frozenset("it its they them their these those he him his she her".split())  # noqa: SIM905
_DEMONSTRATIVES = ("this", "that", "such")


def points_back(question: str, catalog: Catalog) -> bool:
    """It cannot be understood alone, by its own words."""
    folded = fold(question)
    words = folded.split()
    tables = named_tables(question, catalog)
    # "For each store, …" and "In 2025, how many orders…" open a whole question.
    is_whole = tables and re.search(r"\b(?:what|which|who|how many|how much|list)\b", folded)
    opening = _OPENING.match(folded)
    if opening and not (is_whole and opening[0] in ("for", "in", "by", "with", "per", "without")):
        return True
    # After a table's name, "their" is more likely to be about that table.
    first = tables[0][0].start if tables else len(words)
    is_pointed_at = bool(tables) and first > 0 and words[first - 1] in _DEMONSTRATIVES
    return bool(_POINTING_BACK.search(folded) or _PRONOUNS & {*words[:first]}) or is_pointed_at


def lacks_a_subject(question: str, catalog: Catalog) -> bool:
    """As "How many are from Poland?" does."""
    return not named_tables(question, catalog)
