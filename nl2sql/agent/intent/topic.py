"""Whether a question is about this data, and whether the data has what it asks for.

A word is known if the schema, a stored value or the notes have it, or something near in meaning.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from rapidfuzz.distance import OSA

from nl2sql.agent.intent.vocabulary import MEASURES, NEUTRAL, is_english
from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.mentions import quoted_phrases
from nl2sql.catalog.words import fold, name_words, stem
from nl2sql.checks.describe import listed
from nl2sql.models.embedding import Embedder

_NEAR = 0.56  # the cosine at which a word may stand for a name in the schema
_FAR = 0.42
_MOST_COMPARED = 12
_ASKS_FOR_DATA = re.compile(
    r"\b(?:how many|how much|number of|count|list|show|which|our|we|total|average|each|per|all)\b"
)
_ASKS_FOR_PROSE = re.compile(
    r"^(?:why|how (?:can|do|does|to|should|would|could)|explain|write|translate|should)\b"
    r"|\b(?:your|joke|poem)\b"
)
_ADVERB = re.compile(r"(?:nt|ed|ul|ous|al|ve|te|r|st)ly$")
_ARTICLE = r"(?:the|a|an|their|its|each|every|per|by|average|total|highest|lowest|most|many)"
_THE_FIGURE = re.compile(
    r"^(?:what (?:is|are|was|s)|show(?: me)?|list|give me|find) the "
    r"(?:average |total |highest |lowest )?(\w+(?: \w+)?) (?:of|for|per|in|by)\b"
)


@dataclass(frozen=True)
class Misfit:
    status: Literal["off_topic", "unanswerable"]
    message: str
    is_sure: bool  # Otherwise the model is asked, and this stands beside its answer as a doubt.


async def misfit(
    question: str,
    catalog: Catalog,
    values: Sequence[str],
    noted: set[str],
    embedder: Embedder | None,
) -> Misfit | None:
    """`values` are its phrases that the data stores, and `noted` the stems of the user's notes."""
    if not is_english(question):
        return None
    plain = question
    for phrase in [*values, *quoted_phrases(question)]:
        plain = plain.replace(phrase, " ")
    known = catalog.stems | noted
    # An adverb says how, and needs no column.
    words = [w for w in dict.fromkeys(fold(plain).split()) if w.isalpha() and not _ADVERB.search(w)]
    tables = {stem(word) for table in catalog.tables for word in name_words(table.name)}
    named = [w for w in words if _is_in(w, known) and stem(w) not in NEUTRAL - tables]
    strange = [w for w in words if stem(w) not in NEUTRAL and not _is_in(w, known)]
    nearness = await _nearness(strange[:_MOST_COMPARED], catalog, embedder)
    unknown = [word for word in strange if nearness.get(word, 0) < _NEAR]
    if not unknown:
        return None
    folded = fold(question)
    anchors = len(named) + len(strange) - len(unknown)
    asks_for_data = _ASKS_FOR_DATA.search(folded) or MEASURES & {*map(stem, words)}
    is_prose = bool(_ASKS_FOR_PROSE.search(folded))
    is_adrift = not anchors
    if (is_adrift and not asks_for_data) or (is_prose and len(unknown) > 2 * anchors):
        return Misfit(
            "off_topic", f"This does not seem to be about the data. {_lacks(unknown)}", True
        )
    far = [word for word in unknown if nearness.get(word, 1) < _FAR]
    figure = _THE_FIGURE.match(folded)
    own = [word for word in figure[1].split() if stem(word) not in NEUTRAL] if figure else []
    if own and set(own) <= set(far):
        is_abbreviation = own[0].upper() in question  # which a model may well know
        return Misfit("unanswerable", _lacks([" ".join(own)]), not is_abbreviation)
    if is_adrift or len(unknown) >= max(3, 2 * (anchors + len(values))):
        return Misfit("off_topic", _lacks(unknown), False)
    # A verb may be put in any number of ways, but a thing that is asked about needs a column.
    lower = set(re.findall(r"\b[a-z]+\b", question))
    things = [
        word
        for word in unknown
        if word in nearness and word in lower and re.search(rf"\b{_ARTICLE} {word}\b", folded)
    ]
    return Misfit("unanswerable", _lacks(things), False) if things else None


def _is_in(word: str, known: set[str] | frozenset[str]) -> bool:
    """Names are often cut short or run together, as in `dept` and `firstname`."""
    root = stem(word)
    if root in known or len(root) < 4:
        return root in known
    return any(
        len(name) >= 3 and (root in name or root.startswith(name) or _is_slip(word, name))
        for name in known
    )


def _is_slip(word: str, name: str) -> bool:
    """One letter added, dropped, swapped or wrong."""
    return len(word) >= 5 and min(OSA.distance(w, name) for w in (word, word[:-1], stem(word))) <= 1


async def _nearness(
    words: list[str], catalog: Catalog, embedder: Embedder | None
) -> dict[str, float]:
    """Each word's cosine to the nearest in the schema, where the embedding model is there."""
    names = sorted(word for word in catalog.words if word.isalpha())
    found = {}
    for word in words if names else ():
        if not (similarities := embedder and await embedder.similarities(word, names)):
            return {}
        found[word] = max(similarities)
    return found


def _lacks(words: Sequence[str]) -> str:
    return f"No table, column or stored value matches {listed(map(repr, words[:4]), 'or')}."
