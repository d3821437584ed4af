"""Load the query patterns of `bank.toml`, and find those nearest to a question.

They are ranked by the question's shape, since what it is about would only distract.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

import sqlglot
from pydantic import BaseModel, ConfigDict
from sqlglot import exp

from nl2sql.catalog.words import COMMON_WORDS, OPERATION_WORDS, fold, name_words, singular
from nl2sql.models.embedding import Embedder
from nl2sql.storage import read_toml

_LOWEST_BY_MEANING = 0.66
_LOWEST_BY_WORDS = 0.5
# Only scores this close to the best are kept, since a slow model takes seconds to read an example.
_BEHIND_THE_BEST = 0.04


class Example(BaseModel):
    """An example shows one query pattern, as a question about a lending library and its SQL."""

    model_config = ConfigDict(frozen=True)

    name: str
    question: str
    sql: str
    avoid: str | None = None  # a tempting piece of SQL that would be wrong
    avoid_in_full: str | None = None  # that mistake as a whole query, which tests run
    because: str | None = None  # why it would be wrong

    def sql_in(self, dialect: str) -> str:
        """Return the example's SQL for an engine, translating only its date functions.

        Nothing else differs, and a full transpile would add NULLS LAST and casts.
        """
        return re.sub(
            r"strftime\(.*?\)",
            lambda call: sqlglot.transpile(call[0], "duckdb", dialect)[0],
            self.sql,
        )

    @property
    def names(self) -> list[str]:
        """Return the names of the tables and columns that the example uses."""
        return [node.name for node in sqlglot.parse_one(self.sql).find_all(exp.Table, exp.Column)]


@cache
def bank() -> tuple[Example, ...]:
    """Return every example in `bank.toml`."""
    stored = read_toml(Path(__file__).with_name("bank.toml"))
    return tuple(Example(**entry) for entry in stored["example"])


@dataclass(frozen=True)
class Retrieved:
    """A search of the bank gives the examples that are near a question, the nearest first."""

    examples: list[Example]
    by_meaning: bool  # They were ranked by the embedding model, and not by shared words.


async def nearest_examples(
    question: str,
    names: Iterable[str],
    values: Iterable[str],
    embedder: Embedder | None,
    most: int,
) -> Retrieved:
    """Return up to `most` examples whose questions are near this one in shape.

    `names` are the schema's names, and `values` the phrases of the question that are stored values.
    """
    shape = shape_of(question, names, values)
    by_meaning = await embedder.similarities(shape, _shapes()) if embedder else None
    scores = by_meaning or _by_words(shape)
    lowest = _LOWEST_BY_MEANING if by_meaning else _LOWEST_BY_WORDS
    lowest = max(lowest, max(scores) - _BEHIND_THE_BEST)
    ranked = sorted(zip(scores, bank(), strict=True), key=lambda pair: -pair[0])
    return Retrieved([e for score, e in ranked[:most] if score >= lowest], bool(by_meaning))


def shape_of(question: str, names: Iterable[str], values: Iterable[str] = ()) -> str:
    """Return a question's shape, which is its words with the schema's names and values masked.

    "Which towns have at least 2 members?" becomes "which thing have at least 2 thing".
    """
    for value in values:
        question = question.replace(value, "X")
    question = re.sub(r"""(?<!\w)['"][^'"]+['"](?!\w)""", "X", question)
    topics = {word for name in names for word in name_words(name)} - COMMON_WORDS - OPERATION_WORDS
    words = ("thing" if singular(word) in topics else word for word in fold(question).split())
    return re.sub(r"\bthing( thing\b)+", "thing", " ".join(words))


@cache
def _shapes() -> tuple[str, ...]:
    names = {name for example in bank() for name in example.names}
    return tuple(shape_of(example.question, names) for example in bank())


def _by_words(shape: str) -> list[float]:
    """Score each example by the cosine of its words and word pairs, weighting the rare ones."""
    known = [_words_and_pairs(each) for each in _shapes()]
    holders = Counter(term for terms in known for term in terms)

    def weight(terms: set[Sequence[str]]) -> float:
        return sum(math.log(1 + len(known) / holders[t]) ** 2 for t in terms if t in holders)

    asked = _words_and_pairs(shape)
    return [weight(asked & own) / math.sqrt(weight(asked) * weight(own) or 1) for own in known]


def _words_and_pairs(shape: str) -> set[Sequence[str]]:
    words = shape.split()
    return {*words, *pairwise(words)}
