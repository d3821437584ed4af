"""A request to change data, which is refused before any model reads it."""

import re

from nl2sql.catalog.words import fold

_POLITE = (
    r"(?:(?:please|now|then|ok|can you|could you|would you|i want to|i need to|let s|go and) )*"
)
_ALWAYS = re.compile(
    _POLITE + r"(delete|erase|wipe|purge|truncate|insert|overwrite|grant \w+ (?:on|to)"
    r"|(?:drop|create|alter|rename) (?:the |a |an |new )*(?:\w+ )?(?:table|view|index|database)"
    r"(?! (?:of|showing|with|that))|update \w+ set)\b(?! (?:rate|count|date|time|statement)s?\b)"
)
# After an answer these are about its rows, as in "remove the cancelled ones".
_ON_ITS_OWN = re.compile(
    _POLITE + r"((?:remove|drop) (?:the|all|every|any|\w+ \d+)|update(?! me| us| on)|rename"
    r"|(?:set|change) (?!of|in|over|from|by|per).+ to|add (?:a |an )?new|mark .+ as"
    r"|(?:raise|increase|lower|decrease|reduce) (?:the|all|every) .+ (?:by|to))\b"
)


def asks_for_change(question: str, has_earlier_answer: bool) -> bool:
    folded = fold(question)
    return bool(_ALWAYS.match(folded) or (not has_earlier_answer and _ON_ITS_OWN.match(folded)))
