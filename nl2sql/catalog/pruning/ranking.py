"""Rank tables by how much of a question they, and the tables that they join, account for."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from nl2sql.catalog.joins import KeyGraph
from nl2sql.catalog.values import Mention
from nl2sql.catalog.words import COMMON_WORDS, OPERATION_WORDS, fold, name_words, stem
from nl2sql.sources.schema import Table

# These weights say how strongly a word points at a table, by where the table has it.
_IN_NAME, _AS_VALUE, _IN_COLUMN, _IN_PASSING = 1.0, 0.7, 0.55, 0.3
_ONE_JOIN_AWAY = 0.8  # the share of a table's weight that its neighbours get
_OWN_SHARE = 0.35  # extra, for the table that has the word itself
_MEANING_SHARE = 1.0  # of the best score, for nearness in meaning
_NOTES_SHARE = 0.5  # of the best score, for being named in the notes

Evidence = dict[str, float]  # by a table's full name


@dataclass(frozen=True)
class Ranked:
    """A ranked table has its score for a question, and the reason that the trace shows."""

    table: Table
    score: float
    why: str


class Ranking:
    """A ranking indexes a schema's words once, and then ranks its tables for any question."""

    def __init__(self, tables: Sequence[Table], keys: KeyGraph) -> None:
        self.tables = list(tables)
        self.descriptions = list(map(_description, tables))
        self._neighbours = {
            table.full_name: {link.end.full_name for link in keys.links(table)} for table in tables
        }
        self._holders: dict[str, Evidence] = defaultdict(dict)
        for table in tables:
            name = table.full_name
            for word, weight in _words_of(table):
                holders = self._holders[stem(word)]
                holders[name] = max(weight, holders.get(name, 0))

    def ranked(
        self,
        question: str,
        values: Sequence[Mention] = (),
        noted: Iterable[str] = (),
        similarities: Sequence[float] | None = None,
    ) -> list[Ranked]:
        """Return the tables that bear on a question, the best first.

        `noted` are the tables that the user's notes name. `similarities` has, for each table, how
        near its description is to the question in meaning.
        """
        scores: Evidence = defaultdict(float)
        reasons: dict[str, list[str]] = defaultdict(list)
        for reason, weight, holders in self._clues(question, values):
            weight *= math.log(1 + len(self.tables) / sum(holders.values()))
            for name, share in self._spread(self._spread(holders)).items():
                scores[name] += weight * share
            for name, share in holders.items():
                scores[name] += weight * share * _OWN_SHARE
                reasons[name].append(reason)
        best = max(scores.values(), default=0) or 1
        for name in noted:
            scores[name] += best * _NOTES_SHARE
            reasons[name].append("the notes")
        if similarities:
            own = {t.full_name: s for t, s in zip(self.tables, similarities, strict=True)}
            for name, share in self._spread(own).items():
                scores[name] += best * _MEANING_SHARE * (share + own[name]) / 2
        fallback = "near in meaning" if similarities else "joins a table that matches"
        found = (
            Ranked(table, scores[name], ", ".join(reasons[name]) or fallback)
            for table in self.tables
            if (name := table.full_name) in scores
        )
        return sorted(found, key=lambda each: -each.score)

    def _clues(
        self, question: str, values: Sequence[Mention]
    ) -> Iterable[tuple[str, float, Evidence]]:
        """Yield each word or stored value of the question, its weight and the tables with it."""
        words = {stem(w): w for w in fold(question).split() if w not in COMMON_WORDS}
        for root, word in words.items():
            if holders := self._holders.get(root):
                yield word, 0.5 if word in OPERATION_WORDS else 1, holders
        for phrase in dict.fromkeys(each.phrase for each in values):
            places = [each for each in values if each.phrase == phrase]
            weight = 1 if places[0].is_name else 0.4
            yield f"stores '{phrase}'", weight, {each.table: _AS_VALUE for each in places}

    def _spread(self, evidence: Evidence) -> Evidence:
        """Pass a share of each table's weight on to the tables that are one join away."""
        spread = dict(evidence)
        for name, share in evidence.items():
            for neighbour in self._neighbours.get(name, ()):
                spread[neighbour] = max(spread.get(neighbour, 0), share * _ONE_JOIN_AWAY)
        return spread


def _description(table: Table) -> str:
    """Describe a table in words, for the embedding model to compare with a question."""
    columns = ", ".join(" ".join(name_words(column.name)) for column in table.columns[:20])
    return f"{' '.join(name_words(table.full_name))}: {table.comment or ''} {columns}"


def _words_of(table: Table) -> Iterable[tuple[str, float]]:
    own = name_words(table.name)
    # `orders` is a better bet for "order" than `order_status_history`.
    yield from ((word, _IN_NAME / len(own) ** 0.3) for word in own)
    yield from ((word, _IN_PASSING) for word in name_words(table.namespace or ""))
    for column in table.columns:
        yield from ((word, _IN_COLUMN) for word in name_words(column.name))
    for comment in filter(None, [table.comment, *(column.comment for column in table.columns)]):
        yield from ((word, _IN_PASSING) for word in fold(comment).split())
