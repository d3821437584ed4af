"""Tell whether a question is about this data, and whether the data has what it asks for.

A word is known if the schema, a stored value or the notes have it, or something near in meaning.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from rapidfuzz.distance import OSA

from nl2sql.agent.intent.vocabulary import MEASURES, NEUTRAL
from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.mentions import quoted_phrases
from nl2sql.catalog.words import fold, is_english, name_words, stem
from nl2sql.checks.describe import listed
from nl2sql.models.embedding import Embedder

_NEAR = 0.56  # the cosine at which a word may stand for a name in the schema
_FAR = 0.42  # below this, the schema has nothing like the word
_MOST_COMPARED = 12
_ASKS_FOR_DATA = re.compile(
    r"\b(?:how many|how much|number of|count|list|show|which|our|we|total|average|each|per|all"
    r"|return|give|find|get|display|(?:names?|ids?) (?:of|and)|sorted|most|least|fewest|highest"
    r"|lowest|common|how (?:big|large|long|tall|high|old|often)|(?:after|before|since) \d{4})\b"
)
_ASKS_FOR_PROSE = re.compile(
    r"^(?:why|how (?:can|do|does|to|should|would|could)|explain|write|translate|should)\b"
    r"|\b(?:your|joke|poem)\b"
)
# A table with a key to itself answers these, whatever that key is called.
_OF_A_HIERARCHY = frozenset(map(stem, ["report", "manage", "supervise", "boss", "parent"]))
_ADVERB = re.compile(r"(?:nt|ed|ul|ous|al|ve|te|r|st)ly$")
_ARTICLE = r"(?:the|a|an|their|its|each|every|per|by|average|total|highest|lowest|most|many)"
_THE_FIGURE = re.compile(
    r"^(?:what (?:is|are|was|s)|show(?: me)?|list|give me|find) the "
    r"(?:average |total |highest |lowest )?(\w+(?: \w+)?) (?:of|for|per|in|by)\b"
)


@dataclass(frozen=True)
class Mismatch:
    """A mismatch says why a question does not seem to fit the data."""

    status: Literal["off_topic", "unanswerable"]
    message: str
    is_sure: bool  # Otherwise the model is asked.
    is_likely: bool = False  # If the model answers all the same, this stands as a doubt.


@dataclass(frozen=True)
class WordMatch:
    """This sorts a question's words by whether the data knows them."""

    words: list[str]
    known_count: int  # of those that say what the question is about
    unknown: list[str]
    nearness: dict[str, float]  # a word's cosine to the nearest name, where it was measured


async def match_words(
    question: str,
    catalog: Catalog,
    values: Sequence[str],
    note_stems: frozenset[str],
    embedder: Embedder | None,
) -> WordMatch:
    """Look up a question's words in the data.

    `values` are its phrases that the data stores, and `note_stems` the words of the user's notes.
    """
    plain = question
    for phrase in [*values, *quoted_phrases(question)]:
        plain = plain.replace(phrase, " ")
    known = catalog.stems | note_stems
    if any(link.end is table for table in catalog.tables for link in catalog.keys.links(table)):
        known |= _OF_A_HIERARCHY
    # An adverb says how, and needs no column.
    words = [w for w in dict.fromkeys(fold(plain).split()) if w.isalpha() and not _ADVERB.search(w)]
    tables = {stem(word) for table in catalog.tables for word in name_words(table.name)}
    named = [w for w in words if _is_known(w, known) and stem(w) not in NEUTRAL - tables]
    unmatched = [w for w in words if stem(w) not in NEUTRAL and not _is_known(w, known)]
    compared = unmatched[:_MOST_COMPARED] if is_english(question) else []
    nearness = await _nearness(compared, catalog, embedder)
    unknown = [word for word in unmatched if nearness.get(word, 0) < _NEAR]
    return WordMatch(words, len(named) + len(unmatched) - len(unknown), unknown, nearness)


def find_mismatch(question: str, match: WordMatch, value_count: int) -> Mismatch | None:
    """Return why a question seems off topic or unanswerable, or None if it fits the data."""
    words, known_count = match.words, match.known_count
    unknown, nearness = match.unknown, match.nearness
    if not unknown or not is_english(question):
        return None
    folded = fold(question)
    asks_for_data = (
        _ASKS_FOR_DATA.search(folded) or MEASURES & {*map(stem, words)} or quoted_phrases(question)
    )
    is_prose = bool(_ASKS_FOR_PROSE.search(folded))
    knows_no_word = not known_count
    # Any match may be what the question is about, and then only a model can tell.
    matches_nothing = knows_no_word and not value_count
    if (matches_nothing and not asks_for_data) or (is_prose and len(unknown) > 2 * known_count):
        message = f"This does not seem to be about the data. {_no_match_message(unknown)}"
        return Mismatch("off_topic", message, matches_nothing, is_likely=True)
    far = [word for word in unknown if nearness.get(word, 1) < _FAR]
    figure = _THE_FIGURE.match(folded)
    own = [word for word in figure[1].split() if stem(word) not in NEUTRAL] if figure else []
    if own and set(own) <= set(far):
        is_abbreviation = own[0].upper() in question  # which a model may well know
        is_sure = matches_nothing and not is_abbreviation
        return Mismatch("unanswerable", _no_match_message([" ".join(own)]), is_sure, is_sure)
    if knows_no_word or len(unknown) >= max(3, 2 * (known_count + value_count)):
        return Mismatch("off_topic", _no_match_message(unknown), False)
    # A verb may be put in any number of ways, but a thing that is asked about needs a column.
    lower = set(re.findall(r"\b[a-z]+\b", question))
    things = [
        word
        for word in unknown
        if word in nearness and word in lower and re.search(rf"\b{_ARTICLE} {word}\b", folded)
    ]
    return Mismatch("unanswerable", _no_match_message(things), False) if things else None


def _is_known(word: str, known: set[str] | frozenset[str]) -> bool:
    """Match a word loosely, since names are cut short or run together: `dept`, `firstname`."""
    root = stem(word)
    if root in known or len(root) < 4:
        return root in known
    return any(
        len(name) >= 3 and (root in name or root.startswith(name) or _is_typo(word, name))
        for name in known
    )


def _is_typo(word: str, name: str) -> bool:
    """Return whether a word is a name with one letter added, dropped, swapped or wrong."""
    return len(word) >= 5 and min(OSA.distance(w, name) for w in (word, word[:-1], stem(word))) <= 1


async def _nearness(
    words: list[str], catalog: Catalog, embedder: Embedder | None
) -> dict[str, float]:
    """Return each word's cosine to the nearest in the schema, or nothing without an embedder."""
    names = sorted(word for word in catalog.words if word.isalpha())
    if not names:
        return {}
    found = {}
    for word in words:
        if not (similarities := embedder and await embedder.similarities(word, names)):
            return {}
        found[word] = max(similarities)
    return found


def _no_match_message(words: Sequence[str]) -> str:
    return f"No table, column or stored value matches {listed(map(repr, words[:4]), 'or')}."
