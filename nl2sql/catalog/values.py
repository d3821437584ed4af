"""Index the text values that a source stores, and search them for near matches."""

import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from rapidfuzz import fuzz, process

from nl2sql.catalog.sampling import (
    LONGEST_TEXT,
    MOST_SAMPLED_TABLES,
    ColumnKey,
    as_sql_text,
    sampled_texts,
    text_statistics,
)
from nl2sql.catalog.words import fold
from nl2sql.sources.query_error import QueryError
from nl2sql.sources.schema import Column, Table, literal, quote
from nl2sql.sources.source import Connection

_INDEXED_PER_COLUMN = 20_000
_INDEXED_AHEAD = 500_000  # values in all. Past that, a column is read when it is searched.
_SECONDS_PER_COLUMN = 5
_ROWS_FROM_A_SERVER = 10_000
_SECONDS_TO_SEARCH_A_SERVER = 5
_LOWEST_SCORE = 75
_MATCHES_PER_COLUMN = 3


@dataclass(frozen=True)
class ValueMatch:
    """A match is a stored value that a search found, with a score of up to 100."""

    table: str
    column: str
    value: str
    score: float


@dataclass(frozen=True)
class Mention:
    """A mention is a stored value that a phrase of the question names."""

    phrase: str  # as the question has it
    table: str
    column: str
    value: str
    exact: bool  # the same words, in any letter case. Otherwise a plural, initials or a near miss.
    is_name: bool = False  # quoted or capitalised, so not a word that only happens to be stored


@dataclass(frozen=True)
class ColumnValues:
    """Each entry of the index holds the distinct values that were read from one column."""

    values: list[str]
    folded: list[str]  # the same values, without letter case, accents or punctuation
    complete: bool  # The column holds no others.


class ValueIndex:
    """The index holds each text column's values. One thread may fill it while others read."""

    def __init__(self) -> None:
        self.columns: dict[ColumnKey, ColumnValues] = {}
        self._places: dict[str, list[tuple[ColumnKey, str]]] = {}  # by folded value
        self._adding = threading.Lock()
        self._sampled: set[str] = set()  # tables on a server

    def add(self, key: ColumnKey, found: ColumnValues) -> None:
        """Index a column's values, unless that column is indexed already."""
        with self._adding:
            if self.columns.setdefault(key, found) is found:
                for value, folded in zip(found.values, found.folded, strict=True):
                    self._places.setdefault(folded, []).append((key, value))

    def _extend(self, key: ColumnKey, texts: Iterable[str], complete: bool) -> None:
        with self._adding:
            known = self.columns.get(key) or ColumnValues([], [], False)
            new = sorted({text for text in texts if len(text) <= LONGEST_TEXT} - {*known.values})
            folded = [fold(value) for value in new]
            complete = complete or known.complete
            self.columns[key] = ColumnValues(known.values + new, known.folded + folded, complete)
            for value, spelling in zip(new, folded, strict=True):
                self._places.setdefault(spelling, []).append((key, value))

    def fill(self, connection: Connection, tables: Sequence[Table]) -> None:
        """Index the text columns, up to a limit. A server's tables are only sampled."""
        remote = [table for table in tables if table.is_remote]
        for key, known in text_statistics(connection, remote).items():
            if len(self._places) < _INDEXED_AHEAD:
                self._extend(key, known.values, complete=False)
        if len(remote) <= MOST_SAMPLED_TABLES:
            for table in remote:
                self._sample(connection, table, _SECONDS_PER_COLUMN)
        for table, column in _text_columns(table for table in tables if not table.is_remote):
            if len(self._places) < _INDEXED_AHEAD:
                self._column(connection, table, column)

    def _sample(self, connection: Connection, table: Table, seconds: float) -> None:
        if table.full_name not in self._sampled:
            with suppress(QueryError):
                found, is_whole = sampled_texts(connection, table, _ROWS_FROM_A_SERVER, seconds)
                for key, texts in found.items():
                    is_short = all(len(text) <= LONGEST_TEXT for text in texts)
                    self._extend(key, texts, complete=is_whole and is_short)
            self._sampled.add(table.full_name)

    def places(self, folded: str) -> list[tuple[ColumnKey, str]]:
        """Return each indexed column that stores a folded text, with its spelling there."""
        return list(self._places.get(folded, ()))

    def spellings(self) -> list[str]:
        """Return every indexed value in its folded form."""
        with self._adding:
            return list(self._places)

    def is_complete(self, table: Table) -> bool:
        """Tell whether the index has every value of every text column of a table."""
        found = (self.columns.get((table.full_name, c.name)) for _, c in _text_columns([table]))
        return all(each and each.complete for each in found)

    def search(
        self, connection: Connection, tables: Sequence[Table], term: str, limit: int = 8
    ) -> list[ValueMatch]:
        """Return the stored values that are most like `term`, the best first.

        A server is asked only about its first `MOST_SAMPLED_TABLES` tables, and for a few seconds.
        """
        matches: list[ValueMatch] = []
        deadline = time.monotonic() + _SECONDS_TO_SEARCH_A_SERVER
        asked = [table.full_name for table in tables if table.is_remote][:MOST_SAMPLED_TABLES]
        for table, column in _text_columns(tables):
            may_ask = table.full_name in asked and time.monotonic() < deadline
            if may_ask:
                self._sample(connection, table, 1)
            indexed = self._column(connection, table, column)
            scores = _scores(term, indexed)
            if may_ask and not indexed.complete:
                scores |= _scores(term, _find_on_server(connection, table, column, term))
            elif not indexed.complete and not table.is_remote:
                # What the index left out can still be found by its exact spelling.
                scores |= _scores(term, _read(connection, table, column, containing=term))
            best = sorted(scores, key=lambda value: -scores[value])[:_MATCHES_PER_COLUMN]
            matches += [ValueMatch(table.full_name, column.name, v, scores[v]) for v in best]
        return sorted(matches, key=lambda match: -match.score)[:limit]

    def _column(self, connection: Connection, table: Table, column: Column) -> ColumnValues:
        key = (table.full_name, column.name)
        if table.is_remote:
            return self.columns.get(key) or ColumnValues([], [], complete=False)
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
        values = [text for text in texts if containing or len(text) <= LONGEST_TEXT]
        complete = not found.truncated and len(values) == len(texts)
        return ColumnValues(values, [fold(value) for value in values], complete)
    return ColumnValues([], [], complete=False)


def _find_on_server(
    connection: Connection, table: Table, column: Column, term: str
) -> ColumnValues:
    """Search a column for values that hold `term`. If that is too slow, seek the exact value."""
    name, wanted = quote(column.name, table.dialect), literal(term, table.dialect)
    holds = f"position(lower({wanted}) IN lower({as_sql_text(table, column)})) > 0"
    # Where a scan would cost too much, an index of the server's may still find the exact value.
    for test in (holds, f"{name} = {wanted}"):
        with suppress(QueryError):
            sql = f"SELECT {name} FROM {table.sql_name} WHERE {test} LIMIT 200"
            values = sorted({str(value) for [value] in connection.run(sql, seconds=1).rows})
            return ColumnValues(values, [fold(value) for value in values], complete=False)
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
