"""Decide whether an answer's rows are the gold query's. Gold SQL goes nowhere but here."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlglot import exp

from nl2sql.checks.same_rows import rows_match
from nl2sql.errors import SourceError
from nl2sql.sources.engines.sqlite.source import SqliteSource
from nl2sql.sources.guard.read_only import guard
from nl2sql.sources.query_error import QueryError
from nl2sql.sources.rows.result import QueryResult
from nl2sql.sources.source import Source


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
