"""Find stored values that resemble a term."""

import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from rapidfuzz import fuzz, process, utils

from nl2sql.sources.query_error import QueryError
from nl2sql.sources.schema import Column, Table, literal, quote
from nl2sql.sources.source import Connection

_INDEXED_PER_COLUMN = 20_000
_LONGEST_INDEXED = 200
_LOWEST_SCORE = 75
_MATCHES_PER_COLUMN = 3


@dataclass(frozen=True)
class ValueMatch:
    table: str
    column: str
    value: str
    score: float


@dataclass(frozen=True)
class _Indexed:
    values: list[str]
    folded: list[str]
    complete: bool


class ValueIndex:
    """The distinct values of each text column, read when they are first searched."""

    def __init__(self) -> None:
        self._columns: dict[tuple[str, str], _Indexed] = {}

    def search(
        self, connection: Connection, tables: Iterable[Table], term: str, limit: int = 8
    ) -> list[ValueMatch]:
        matches: list[ValueMatch] = []
        for table in tables:
            for column in table.columns:
                if column.is_text:
                    with suppress(QueryError):
                        matches += self._search_column(connection, table, column, term)
        return sorted(matches, key=lambda match: -match.score)[:limit]

    def _search_column(
        self, connection: Connection, table: Table, column: Column, term: str
    ) -> list[ValueMatch]:
        key = (table.full_name, column.name)
        if key not in self._columns:
            self._columns[key] = _read(connection, table, column, containing="")
        indexed = self._columns[key]
        scores = _scores(term, indexed)
        if not indexed.complete:
            # What the index left out can still be found by its exact spelling.
            scores |= _scores(term, _read(connection, table, column, containing=term))
        best = sorted(scores, key=lambda value: -scores[value])[:_MATCHES_PER_COLUMN]
        return [ValueMatch(*key, value, scores[value]) for value in best]


def _read(connection: Connection, table: Table, column: Column, containing: str) -> _Indexed:
    name = quote(column.name)
    test = f"{name} IS NOT NULL"
    if containing:
        test = f"instr(lower(CAST({name} AS TEXT)), lower({literal(containing)})) > 0"
    sql = f"SELECT DISTINCT {name} FROM {table.sql_name} WHERE {test}"
    found = connection.run(sql, _INDEXED_PER_COLUMN)
    texts = [value for (value,) in found.rows if isinstance(value, str)]
    values = [text for text in texts if containing or len(text) <= _LONGEST_INDEXED]
    complete = not found.truncated and len(values) == len(texts)
    return _Indexed(values, [_fold(value) for value in values], complete)


def _fold(text: str) -> str:
    """Without letter case, accents or punctuation, which people seldom type as stored."""
    letters = unicodedata.normalize("NFKD", text)
    return utils.default_process("".join(c for c in letters if not unicodedata.combining(c)))


def _scores(term: str, indexed: _Indexed) -> dict[str, float]:
    wanted = _fold(term)
    scores: dict[str, float] = {}
    if not wanted:
        return scores
    # Holding the term counts for less than being it. A short term is inside too many words.
    part_scorer = fuzz.partial_ratio if len(wanted) > 3 else fuzz.token_set_ratio
    for scorer, weight in ((part_scorer, 0.9), (fuzz.ratio, 1.0)):
        found = process.extract(
            wanted, indexed.folded, scorer=scorer, score_cutoff=_LOWEST_SCORE / weight, limit=None
        )
        for folded, score, index in found:
            if scorer is fuzz.ratio or len(folded) > len(wanted):
                value = indexed.values[index]
                scores[value] = max(score * weight, scores.get(value, 0))
    return scores
