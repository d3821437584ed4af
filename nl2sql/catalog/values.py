"""An index of the text that a source stores, and a fuzzy search of it."""

import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from rapidfuzz import fuzz, process

from nl2sql.catalog.words import fold
from nl2sql.sources.query_error import QueryError
from nl2sql.sources.schema import Column, Table, literal, quote
from nl2sql.sources.source import Connection

_INDEXED_PER_COLUMN = 20_000
_INDEXED_AHEAD = 500_000  # values in all. Past that, a column is read when it is searched.
_LONGEST_INDEXED = 200
_SECONDS_PER_COLUMN = 5
_LOWEST_SCORE = 75
_MATCHES_PER_COLUMN = 3

Key = tuple[str, str]  # a table's full name, and a column


@dataclass(frozen=True)
class ValueMatch:
    table: str
    column: str
    value: str
    score: float


@dataclass(frozen=True)
class ColumnValues:
    values: list[str]
    folded: list[str]
    complete: bool


class ValueIndex:
    """The distinct values of each text column. One thread may fill it while others read."""

    def __init__(self) -> None:
        self.columns: dict[Key, ColumnValues] = {}
        self._places: dict[str, list[tuple[Key, str]]] = {}  # by folded value
        self._adding = threading.Lock()

    def add(self, key: Key, found: ColumnValues) -> None:
        with self._adding:
            if self.columns.setdefault(key, found) is found:
                for value, folded in zip(found.values, found.folded, strict=True):
                    self._places.setdefault(folded, []).append((key, value))

    def fill(self, connection: Connection, tables: Iterable[Table]) -> None:
        for table, column in _text_columns(tables):
            if len(self._places) < _INDEXED_AHEAD:
                self._column(connection, table, column)

    def places(self, folded: str) -> list[tuple[Key, str]]:
        """Where a folded text is stored, and how it is spelt there, as far as it is indexed."""
        return list(self._places.get(folded, ()))

    def spellings(self) -> list[str]:
        with self._adding:
            return list(self._places)

    def search(
        self, connection: Connection, tables: Iterable[Table], term: str, limit: int = 8
    ) -> list[ValueMatch]:
        matches: list[ValueMatch] = []
        for table, column in _text_columns(tables):
            indexed = self._column(connection, table, column)
            scores = _scores(term, indexed)
            if not indexed.complete:
                # What the index left out can still be found by its exact spelling.
                scores |= _scores(term, _read(connection, table, column, containing=term))
            best = sorted(scores, key=lambda value: -scores[value])[:_MATCHES_PER_COLUMN]
            matches += [ValueMatch(table.full_name, column.name, v, scores[v]) for v in best]
        return sorted(matches, key=lambda match: -match.score)[:limit]

    def _column(self, connection: Connection, table: Table, column: Column) -> ColumnValues:
        key = (table.full_name, column.name)
        if key not in self.columns:
            self.add(key, _read(connection, table, column, containing=""))
        return self.columns[key]


def _text_columns(tables: Iterable[Table]) -> list[tuple[Table, Column]]:
    return [(table, column) for table in tables for column in table.columns if column.is_text]


def _read(connection: Connection, table: Table, column: Column, containing: str) -> ColumnValues:
    name = quote(column.name)
    test = f"{name} IS NOT NULL"
    if containing:
        test = f"instr(lower(CAST({name} AS TEXT)), lower({literal(containing)})) > 0"
    sql = f"SELECT DISTINCT {name} FROM {table.sql_name} WHERE {test}"
    with suppress(QueryError):
        found = connection.run(sql, _INDEXED_PER_COLUMN, _SECONDS_PER_COLUMN)
        texts = sorted(value for (value,) in found.rows if isinstance(value, str))
        values = [text for text in texts if containing or len(text) <= _LONGEST_INDEXED]
        complete = not found.truncated and len(values) == len(texts)
        return ColumnValues(values, [fold(value) for value in values], complete)
    return ColumnValues([], [], complete=False)


def _scores(term: str, indexed: ColumnValues) -> dict[str, float]:
    wanted = fold(term)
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
