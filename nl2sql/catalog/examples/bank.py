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
_BEHIND_THE_BEST = 0.04  # Each example costs a slow model seconds to read.


class Example(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    question: str
    sql: str
    avoid: str | None = None
    avoid_in_full: str | None = None
    because: str | None = None

    def sql_in(self, dialect: str) -> str:
        """Only dates are spelt differently. A full transpile would add NULLS LAST and casts."""
        return re.sub(
            r"strftime\(.*?\)",
            lambda call: sqlglot.transpile(call[0], "duckdb", dialect)[0],
            self.sql,
        )

    @property
    def names(self) -> list[str]:
        """Of the tables and columns that it uses."""
        return [node.name for node in sqlglot.parse_one(self.sql).find_all(exp.Table, exp.Column)]


@cache
def bank() -> tuple[Example, ...]:
    stored = read_toml(Path(__file__).with_name("bank.toml"))
    return tuple(Example(**entry) for entry in stored["example"])


@dataclass(frozen=True)
class Retrieved:
    examples: list[Example]
    by_meaning: bool


async def nearest_examples(
    question: str,
    names: Iterable[str],
    values: Iterable[str],
    embedder: Embedder | None,
    most: int,
) -> Retrieved:
    """`names` are the schema's, and `values` the phrases of the question that it stores."""
    shape = shape_of(question, names, values)
    by_meaning = await embedder.similarities(shape, _shapes()) if embedder else None
    scores = by_meaning or _by_words(shape)
    lowest = _LOWEST_BY_MEANING if by_meaning else _LOWEST_BY_WORDS
    lowest = max(lowest, max(scores) - _BEHIND_THE_BEST)
    ranked = sorted(zip(scores, bank(), strict=True), key=lambda pair: -pair[0])
    return Retrieved([e for score, e in ranked[:most] if score >= lowest], bool(by_meaning))


def shape_of(question: str, names: Iterable[str], values: Iterable[str] = ()) -> str:
    """'Which towns have at least 2 members?' is 'which thing have at least 2 thing'."""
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
    """The cosine over words and pairs of words, the rarer counting for more."""
    known = [_terms(each) for each in _shapes()]
    holders = Counter(term for terms in known for term in terms)

    def weight(terms: set[Sequence[str]]) -> float:
        return sum(math.log(1 + len(known) / holders[t]) ** 2 for t in terms if t in holders)

    asked = _terms(shape)
    return [weight(asked & own) / math.sqrt(weight(asked) * weight(own) or 1) for own in known]


def _terms(shape: str) -> set[Sequence[str]]:
    words = shape.split()
    return {*words, *pairwise(words)}
