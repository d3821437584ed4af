"""Find the stored values, the columns and the @-pinned tables that a question names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from rapidfuzz import fuzz, process

from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.values import Mention, ValueIndex
from nl2sql.catalog.words import COMMON_WORDS, fold, name_words, singular
from nl2sql.sources.schema import Column, Table

_WORD = re.compile(r"[^\W_]+")
_QUOTED = re.compile(r"""(?<!\w)['"‘“]([^'"‘’“”]+)['"’”](?!\w)""")
_OF_TIME = frozenset({"time", "day", "week", "month", "quarter", "year"})  # Day is also a surname.
_LONGEST_PHRASE = 8  # words
_NEAR_SCORE = 84
_MOST_NEAR_SEARCHES = 6

_PIN = re.compile(r"(?<!\w)@(\w+(?:\.\w+)*)")


@dataclass(frozen=True)
class _Phrase:
    text: str
    words: range
    is_name: bool  # quoted, or capitalised where grammar does not ask for it


def mentions(question: str, catalog: Catalog) -> list[Mention]:
    """Return the stored values that the question names, in the question's order.

    Only the values that have been indexed so far can be found.
    """
    ordinary = COMMON_WORDS | _OF_TIME | catalog.words
    phrases = sorted(_phrases(question), key=lambda phrase: -len(phrase.words))
    found: dict[int, list[Mention]] = {}
    taken: set[int] = set()

    def keep(phrase: _Phrase, matches: list[Mention]) -> None:
        if matches:
            found[phrase.words.start] = matches
            taken.update(phrase.words)

    for phrase in phrases:
        if taken.isdisjoint(phrase.words):
            keep(phrase, _spelt_alike(phrase, catalog.values, ordinary))
    unknown = [p for p in phrases if p.is_name and not _is_ordinary(p, ordinary)]
    for phrase in [p for p in unknown if taken.isdisjoint(p.words)][:_MOST_NEAR_SEARCHES]:
        if taken.isdisjoint(phrase.words):
            keep(phrase, _near(phrase, catalog.values))
    return list(dict.fromkeys(mention for start in sorted(found) for mention in found[start]))


def named_columns(question: str, catalog: Catalog) -> list[tuple[Table, Column]]:
    """Return the columns whose words are all in the question, apart from their table's name."""
    asked = set(map(singular, fold(question).split()))

    def is_named(table: Table, column: Column) -> bool:
        words = set(name_words(column.name))
        return bool(words) and (words - COMMON_WORDS - {*name_words(table.name)} or words) <= asked

    return [(t, column) for t in catalog.tables for column in t.columns if is_named(t, column)]


def quoted_phrases(question: str) -> list[str]:
    return _QUOTED.findall(question)


def _phrases(question: str) -> Iterator[_Phrase]:
    words = list(_WORD.finditer(question))
    quoted = {found.span(1) for found in _QUOTED.finditer(question)}
    capitalised = [
        word[0][0].isupper() and question[: word.start()].rstrip()[-1:] not in ".?!"
        for word in words
    ]
    for first, opening in enumerate(words):
        for end in range(first + 1, min(first + _LONGEST_PHRASE, len(words)) + 1):
            start, stop = opening.start(), words[end - 1].end()
            is_name = (start, stop) in quoted or all(capitalised[first:end])
            yield _Phrase(question[start:stop], range(first, end), is_name)


def _is_ordinary(phrase: _Phrase, ordinary: frozenset[str]) -> bool:
    words = fold(phrase.text).split()
    return all(w in ordinary or singular(w) in ordinary or w.isdigit() for w in words)


def _spelt_alike(phrase: _Phrase, index: ValueIndex, ordinary: frozenset[str]) -> list[Mention]:
    """Find the stored values that are the phrase, or its singular, in any letter case."""
    folded = fold(phrase.text)
    # "in" is not Indiana's 'IN', nor is "name" a value wherever some row happens to hold it.
    if not phrase.is_name and (_is_ordinary(phrase, ordinary) or len(folded) < 2):
        return []
    if phrase.text == "I":
        return []
    exact = _mentions_of(phrase, index, folded, exact=True)
    if exact or len(folded) <= 3:
        return exact
    return _mentions_of(phrase, index, singular(folded)) or _mentions_of(
        phrase, index, folded.removesuffix("s")
    )


def _near(phrase: _Phrase, index: ValueIndex) -> list[Mention]:
    """Find the stored values that are the phrase's initials, nearly match it, or contain it."""
    folded = fold(phrase.text)
    if len(phrase.words) > 1:
        initials = "".join(word[0] for word in folded.split())
        if found := [m for m in _mentions_of(phrase, index, initials) if m.value.isupper()]:
            return found
    if len(folded) < 4:
        return []
    spellings = index.spellings()
    if best := process.extractOne(folded, spellings, scorer=fuzz.ratio, score_cutoff=_NEAR_SCORE):
        return _mentions_of(phrase, index, best[0])
    # A phrase that is part of one or two values names them. In more, it is a pattern to search for.
    holders = [each for each in spellings if folded in each and f" {folded} " in f" {each} "]
    return (
        [m for each in holders for m in _mentions_of(phrase, index, each)]
        if len(holders) <= 2
        else []
    )


def _mentions_of(
    phrase: _Phrase, index: ValueIndex, folded: str, exact: bool = False
) -> list[Mention]:
    places = index.places(folded)
    return [Mention(phrase.text, *key, value, exact, phrase.is_name) for key, value in places]


def pinned(question: str, catalog: Catalog) -> list[Table]:
    """Return the tables that the user insists on, by `@table` or `@table.column`."""
    return list(filter(None, (_pinned_table(name, catalog) for name in _PIN.findall(question))))


def without_pins(question: str, catalog: Catalog) -> str:
    """Drop the @ from each pinned table. Any other @ stays, since it may be part of a value."""
    return _PIN.sub(lambda pin: pin[1] if _pinned_table(pin[1], catalog) else pin[0], question)


def _pinned_table(name: str, catalog: Catalog) -> Table | None:
    return catalog.table(name) or catalog.table(name.rpartition(".")[0])
