"""Decide whether an answer's rows are the gold query's. Gold SQL goes nowhere but here."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from sqlglot import exp

from nl2sql.checks.vote import comparable_rows
from nl2sql.errors import SourceError
from nl2sql.sources.engines.sqlite.source import SqliteSource
from nl2sql.sources.guard.read_only import guard
from nl2sql.sources.query_error import QueryError
from nl2sql.sources.rows.result import QueryResult
from nl2sql.sources.source import Source

_Rows = Sequence[tuple[str, ...]]


@dataclass(frozen=True)
class Scored:
    """This says whether an answer matched, or why it could not be scored."""

    match: bool | None = None
    loose_match: bool | None = None
    gold_error: str | None = None


def score(source: Source, golds: Sequence[str], got: QueryResult | None) -> Scored:
    """Compare an answer's rows with each of `golds`. With none that runs, it is not scored."""
    wanted, errors = [], []
    for sql in golds:
        try:
            wanted.append((gold_rows(source, sql), is_ordered(sql, source.dialect)))
        except (QueryError, SourceError) as error:
            errors.append(str(error))
    if not wanted:
        return Scored(gold_error=errors[0] if errors else None)
    strictly, loosely = (
        got is not None and any(rows_match(gold, got, ordered, extra) for gold, ordered in wanted)
        for extra in (False, True)
    )
    return Scored(strictly, loosely)


def gold_rows(source: Source, sql: str) -> QueryResult:
    """Return a gold query's rows, or raise QueryError if it fails or has too many to compare."""
    if isinstance(source, SqliteSource):
        source = SqliteSource(source.paths[0], source.limits, quoted_strings=True)
    with source.connect() as connection:
        result = connection.run(sql)
    if result.truncated:
        raise QueryError("run", "row-cap", "Its rows were cut at the cap. Raise NL2SQL_MAX_ROWS.")
    return result


def is_ordered(sql: str, dialect: str) -> bool:
    """Tell whether any query in the SQL has ORDER BY. That of a window or aggregate is ignored."""
    return any(isinstance(o.parent, exp.Query) for o in guard(sql, dialect).find_all(exp.Order))


def rows_match(
    gold: QueryResult, got: QueryResult, ordered: bool, extra_columns: bool = False
) -> bool:
    """Tell whether two results have the same rows, in any column order.

    Floats are rounded to 4 places. With `extra_columns`, the wider result may have columns that the
    other lacks.
    """
    if got.truncated or len(gold.rows) != len(got.rows):
        return False
    if len(gold.columns) != len(got.columns) and not extra_columns:
        return False
    narrow, wide = sorted((gold, got), key=lambda result: len(result.columns))
    return not gold.rows or _fits(comparable_rows(narrow), comparable_rows(wide), ordered, [])


def _fits(narrow: _Rows, wide: _Rows, ordered: bool, chosen: list[int]) -> bool:
    """Tell whether each narrow column has a wide one, given those `chosen` for the first few."""
    if len(chosen) == len(narrow[0]):
        return True
    wanted = [row[: len(chosen) + 1] for row in narrow]
    tried = set()
    for index, column in enumerate(zip(*wide, strict=True)):
        if index in chosen or column in tried:
            continue
        tried.add(column)  # Equal columns would each lead to the same dead end.
        found = [tuple(row[at] for at in (*chosen, index)) for row in wide]
        agrees = found == wanted if ordered else Counter(found) == Counter(wanted)
        if agrees and _fits(narrow, wide, ordered, [*chosen, index]):
            return True
    return False
