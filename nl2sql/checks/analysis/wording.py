"""The words of a question. Patterns are English, so other languages match none."""

import re

from nl2sql.catalog.words import COMMON_WORDS, fold, name_words, singular

EXTREMES = (
    "(?<!at )(?:most|least)|fewest|highest|lowest|largest|smallest|greatest|maximum|minimum"
    "|oldest|youngest|earliest|latest|longest|shortest|cheapest|biggest"
)
_STEM = 5  # letters


class Wording:
    def __init__(self, question: str) -> None:
        self.folded = fold(re.sub(r"n['’]t\b", " not", question))
        self._singulars = " ".join(map(singular, self.folded.split()))

    def says(self, pattern: str) -> re.Match[str] | None:
        """`pattern` is matched against whole words, in lower case and without punctuation."""
        return re.search(rf"\b(?:{pattern})\b", self.folded)

    def holds(self, text: str) -> bool:
        return bool(fold(text)) and f" {fold(text)} " in f" {self.folded} "

    def touches(self, name: str) -> bool:
        """Whether any word of a name, or its stem, is in it."""
        stems = (word[:_STEM] for word in name_words(name) if word not in COMMON_WORDS)
        return any(f" {stem}" in f" {self._singulars}" for stem in stems)

    def names(self, name: str) -> bool:
        """Whether it has the words of a table's or column's name, in a row."""
        words = name_words(name)
        return bool(words) and f" {' '.join(words)} " in f" {self._singulars} "
