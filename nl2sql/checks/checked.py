"""Hold what came of checking a query, and check SQL that must run exactly as it was written.

This module imports no mend or doubt, so that `nl2sql sql` starts quickly.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from nl2sql.checks.verdict import Verdict
from nl2sql.printable import counted
from nl2sql.sources.query_error import QueryError
from nl2sql.sources.rows.result import QueryResult
from nl2sql.sources.source import Connection

if TYPE_CHECKING:
    from nl2sql.catalog.catalog import Catalog


@dataclass(frozen=True)
class Checked:
    """A checked query has its verdicts, and either its `result` or the `error` that stopped it."""

    sql: str  # after any mends
    verdicts: list[Verdict]
    result: QueryResult | None
    error: QueryError | None = None
    data_notes: Sequence[str] = ()
    misfit: str | None = None  # "" if it fits its question, and None if that was not checked


def passed_verdict(sql: str, result: QueryResult) -> Verdict:
    """Return the verdict on a query that ran."""
    rows = counted(len(result.rows), "row") + (", cut at the row cap" if result.truncated else "")
    message = f"{rows}; guard, bind and run passed"
    return Verdict(layer="execution", outcome="passed", rule="run", message=message, sql=sql)


def check_as_written(
    connection: Connection, dialect: str, sql: str, catalog: "Catalog | None" = None
) -> Checked:
    """Guard and run the user's own SQL, which is neither mended nor doubted.

    A failure's verdict offers the nearest real names. They come from `catalog`, or else from the
    tables, which are listed only if the query fails.
    """
    try:
        result = connection.run(sql)
    except QueryError as error:
        from nl2sql.catalog.catalog import Catalog
        from nl2sql.checks.failure import failure_verdict

        catalog = catalog or Catalog(dialect, connection.tables(), {})
        return Checked(sql, [failure_verdict(error, sql, catalog)], None, error)
    return Checked(sql, [passed_verdict(sql, result)], result)
