"""Search the words of a question. The patterns are English, so other languages match none."""

import re

from nl2sql.catalog.words import COMMON_WORDS, fold, name_words, singular

EXTREMES = (
    "(?<!at )(?:most|least)|fewest|highest|lowest|largest|smallest|greatest|maximum|minimum"
    "|oldest|youngest|earliest|latest|longest|shortest|cheapest|biggest"
)
_STEM = 5  # letters


class Wording:
    """The wording of a question is its text without letter case, accents or punctuation."""

    def __init__(self, question: str) -> None:
        self.folded = fold(re.sub(r"n['’]t\b", " not", question))
        self._singulars = " ".join(map(singular, self.folded.split()))

    def says(self, pattern: str) -> re.Match[str] | None:
        """Search for `pattern` as whole words. It must be in lower case, with no punctuation."""
        return re.search(rf"\b(?:{pattern})\b", self.folded)

    def has_phrase(self, text: str) -> bool:
        """Tell whether the question has the words of `text`, in a row."""
        return bool(fold(text)) and f" {fold(text)} " in f" {self.folded} "

    def shares_word_with(self, name: str) -> bool:
        """Tell whether the question has any uncommon word of a name, or a word with its stem."""
        stems = (word[:_STEM] for word in name_words(name) if word not in COMMON_WORDS)
        return any(f" {stem}" in f" {self._singulars}" for stem in stems)

    def names(self, name: str) -> bool:
        """Tell whether the question has a table's or a column's whole name, singular or plural."""
        words = name_words(name)
        return bool(words) and f" {' '.join(words)} " in f" {self._singulars} "
