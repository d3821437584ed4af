"""Define the terms, examples and keys that a user saves, and match them to a question."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from nl2sql.catalog.words import COMMON_WORDS, fold, singular, stem

_LOWEST_OVERLAP = 0.4


class _Entry(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)


class Term(_Entry):
    """A term is a phrase that the user has defined, such as "big order"."""

    section: ClassVar[str] = "terms"
    noun: ClassVar[str] = "term"

    term: str = Field(min_length=1)
    meaning: str = Field(min_length=1)  # words, or an SQL condition

    @property
    def key(self) -> str:
        """Return the form in which two spellings of the same term are equal."""
        return " ".join(map(singular, fold(self.term).split()))

    @property
    def texts(self) -> tuple[str, str]:
        return self.term, self.meaning


class SavedExample(_Entry):
    """A saved example is a question with the SQL that the user has confirmed for it."""

    section: ClassVar[str] = "examples"
    noun: ClassVar[str] = "example"

    question: str = Field(min_length=1)
    sql: str = Field(min_length=1)
    stands_alone: bool = True  # False for a follow-up, whose SQL answers more than its words ask
    flat_sql: str | None = None  # the query on the flat view, if `sql` was compiled from one

    @property
    def key(self) -> str:
        return question_key(self.question)

    @property
    def texts(self) -> tuple[str, str]:
        return self.question, self.sql


class KeyCorrection(_Entry):
    """A correction says which column a column points at. With no parent, it points at none."""

    model_config = ConfigDict(str_strip_whitespace=False)  # A name may end in a space.

    section: ClassVar[str] = "keys"

    table: str = Field(min_length=1)
    column: str = Field(min_length=1)
    parent_table: str = ""
    parent_column: str = ""

    @model_validator(mode="after")
    def _has_whole_parent(self) -> Self:
        if bool(self.parent_table) != bool(self.parent_column):
            raise ValueError("give both parent_table and parent_column, or neither")
        return self

    @property
    def key(self) -> str:
        return f"{self.table}.{self.column}".casefold()


Entry = Term | SavedExample


def question_key(question: str) -> str:
    """Return the form in which questions are compared, to tell whether they are the same.

    Only letter case, spacing and the closing mark may differ, since `<` for `>` changes a question.
    """
    return " ".join(question.casefold().split()).rstrip("?.! ")


def terms_in(question: str, terms: Iterable[Term]) -> list[tuple[str, Term]]:
    """Return the terms that a question uses, as pairs of the question's own words and the term.

    A longer term wins over one that is a part of it.
    """
    words = list(re.finditer(r"[^\W_]+", question))
    keys = [singular(fold(word[0])) for word in words]
    found: dict[int, tuple[str, Term]] = {}
    for term in sorted(terms, key=lambda term: -len(term.key)):
        wanted = term.key.split()
        if not wanted:
            continue
        for first in range(len(keys)):
            end = first + len(wanted)
            if keys[first:end] == wanted:
                found[first] = question[words[first].start() : words[end - 1].end()], term
                keys[first:end] = [""] * len(wanted)
    return [found[first] for first in sorted(found)]


def similar(question: str, examples: Sequence[SavedExample], most: int) -> list[SavedExample]:
    """Return up to `most` examples that share enough words with the question, best first."""
    asked = telling_words(question)

    def overlap(example: SavedExample) -> float:
        own = telling_words(example.question)
        return 2 * len(asked & own) / (len(asked) + len(own) or 1)

    near = [example for example in examples if overlap(example) >= _LOWEST_OVERLAP]
    return sorted(near, key=overlap, reverse=True)[:most]


@lru_cache(maxsize=20_000)  # Each question is compared with every saved one.
def telling_words(text: str) -> frozenset[str]:
    """Return the stems of a text's words, leaving out common ones such as "the"."""
    return frozenset(stem(word) for word in fold(text).split() if word not in COMMON_WORDS)
