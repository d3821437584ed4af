"""`nl2sql sql`."""

from enum import StrEnum
from typing import Annotated, Any

import typer

from nl2sql.cli.console import say
from nl2sql.cli.options import ExpensiveFlag, Sources
from nl2sql.cli.reading_flags import with_reading_flags
from nl2sql.settings import load_settings


class SqlFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


@with_reading_flags
def sql(
    sql: str,
    sources: Sources = None,
    form: Annotated[SqlFormat, typer.Option("--format")] = SqlFormat.TABLE,
    allow_expensive: ExpensiveFlag = False,
    **reading: Any,
) -> None:
    """Guard and run a query as written, with no model."""
    from nl2sql.catalog.catalog import Catalog
    from nl2sql.checks.failure import failure_verdict
    from nl2sql.cli.output import print_answer
    from nl2sql.cli.running import Result, until_stopped
    from nl2sql.sources.opening import open_source
    from nl2sql.sources.query_error import QueryError
    from nl2sql.sources.result import QueryResult
    from nl2sql.sources.source import Connection
    from nl2sql.trace.answer import Answer

    sql = sql.encode(errors="replace").decode()
    reading["allow_expensive"] = allow_expensive or None
    source = open_source(sources or [], load_settings(**reading), say)
    for notice in source.notices:
        say(notice)

    def run(connection: Connection) -> QueryResult:
        connection.allowed = sql if source.limits.allow_expensive else None
        return connection.run(sql)

    async def work() -> Result:
        try:
            result = await source.use(run)
        except QueryError as error:
            tables = await source.use(lambda connection: connection.tables())
            message = failure_verdict(error, sql, Catalog(source.dialect, tables, {})).message
            if error.rule in ("bind", "run"):
                message += "\nCorrect the query; `nl2sql schema` lists the names and types."
            if error.is_refusal:
                return Answer(status="refused", question=sql, sql=sql, error=message), []
            return Answer(status="failed", question=sql, sql=sql, error=message), []
        answer = Answer(status="answered", question=sql, sql=sql)
        return answer.with_rows(result), result.kinds

    answer, kinds = until_stopped(work(), sql)
    raise typer.Exit(print_answer(answer, form, kinds))
