"""Tell from its phrasing whether a question asks to change data, or builds on the last answer.

The two share words: "remove the cancelled ones" is a follow-up if an answer came before it.
"""

import re

from nl2sql.agent.intent.vocabulary import named_tables
from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.words import fold

_POLITE = (
    r"(?:(?:please|now|then|ok|can you|could you|would you|i want to|i need to|let s|go and) )*"
)
_CHANGE = re.compile(
    _POLITE + r"(delete|erase|wipe|purge|truncate|insert|overwrite|grant \w+ (?:on|to)"
    r"|(?:drop|create|alter|rename) (?:the |a |an |new )*(?:\w+ )?(?:table|view|index|database)"
    r"(?! (?:of|showing|with|that))|update \w+ set)\b(?! (?:rate|count|date|time|statement)s?\b)"
)
# After an answer, these ask for other rows and not for a change to the data.
_CHANGE_UNLESS_FOLLOW_UP = re.compile(
    _POLITE + r"((?:remove|drop) (?:the|all|every|any|\w+ \d+)|update(?! me| us| on)|rename"
    r"|(?:set|change) (?!of|in|over|from|by|per).+ to|add (?:a |an )?new|mark .+ as"
    r"|(?:raise|increase|lower|decrease|reduce) (?:the|all|every) .+ (?:by|to))\b"
)
_FOLLOW_UP_OPENING = re.compile(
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


def asks_for_change(question: str, has_earlier_answer: bool) -> bool:
    """Return whether a question asks to change data, and so is refused before any model call."""
    folded = fold(question)
    return bool(
        _CHANGE.match(folded) or (not has_earlier_answer and _CHANGE_UNLESS_FOLLOW_UP.match(folded))
    )


def points_back(question: str, catalog: Catalog) -> bool:
    """Return whether a question's words refer to an earlier answer, as "only those in May" do."""
    folded = fold(question)
    words = folded.split()
    tables = named_tables(question, catalog)
    # "For each store, …" and "In 2025, how many orders…" open a whole question.
    is_whole = tables and re.search(r"\b(?:what|which|who|how many|how much|list)\b", folded)
    opening = _FOLLOW_UP_OPENING.match(folded)
    if opening and not (is_whole and opening[0] in ("for", "in", "by", "with", "per", "without")):
        return True
    # After a table's name, "their" is more likely to be about that table.
    first = tables[0][0].start if tables else len(words)
    is_pointed_at = bool(tables) and first > 0 and words[first - 1] in _DEMONSTRATIVES
    return bool(_POINTING_BACK.search(folded) or _PRONOUNS & {*words[:first]}) or is_pointed_at


def lacks_a_subject(question: str, catalog: Catalog) -> bool:
    """Return whether a question names no table, as in "How many are from Poland?"."""
    return not named_tables(question, catalog)
