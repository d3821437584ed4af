"""Guard and run a query as written, with no model and no trace."""

from nl2sql.sources.query_error import QueryError
from nl2sql.sources.result import Kind, QueryResult
from nl2sql.sources.source import Connection, Source
from nl2sql.trace.answer import Answer


async def run_as_written(source: Source, sql: str) -> tuple[Answer, list[Kind]]:
    sql = sql.encode(errors="replace").decode()

    def run(connection: Connection) -> QueryResult:
        connection.allowed = sql if source.limits.allow_expensive else None
        return connection.run(sql)

    try:
        result = await source.use(run)
    except QueryError as error:
        return await _failed(source, sql, error), []
    return Answer(status="answered", question=sql, sql=sql).with_rows(result), result.kinds


async def _failed(source: Source, sql: str, error: QueryError) -> Answer:
    from nl2sql.catalog.catalog import Catalog  # A query that runs does not wait for these.
    from nl2sql.checks.failure import failure_verdict

    tables = await source.use(lambda connection: connection.tables())
    message = failure_verdict(error, sql, Catalog(source.dialect, tables, {})).message
    if error.rule in ("bind", "run"):
        message += "\nCorrect the query; `nl2sql schema` lists the names and types."
    if error.is_refusal:
        return Answer(status="refused", question=sql, sql=sql, error=message)
    return Answer(status="failed", question=sql, sql=sql, error=message)
