"""Define `nl2sql sql`, which runs the user's own query."""

from enum import StrEnum
from typing import Annotated, Any

import typer

from nl2sql.cli.console import say
from nl2sql.cli.options import ExpensiveFlag, Sources, with_source_flags
from nl2sql.settings import load_settings


class SqlFormat(StrEnum):
    """These are the values of `--format` for `nl2sql sql`."""

    TABLE = "table"
    JSON = "json"
    CSV = "csv"


@with_source_flags
def sql(
    sql: str,
    sources: Sources = None,
    form: Annotated[SqlFormat, typer.Option("--format")] = SqlFormat.TABLE,
    allow_expensive: ExpensiveFlag = False,
    **source_flags: Any,
) -> None:
    """Guard and run a query as written, with no model."""
    from nl2sql.agent.own_sql import answer_own_sql
    from nl2sql.cli.output import print_answer
    from nl2sql.cli.signals import until_stopped
    from nl2sql.sources.open.opener import open_source

    source_flags["allow_expensive"] = allow_expensive or None
    source = open_source(sources or [], load_settings(**source_flags), say)
    for notice in source.notices:
        say(notice)
    answer, kinds = until_stopped(answer_own_sql(source, sql), sql)
    raise typer.Exit(print_answer(answer, form, kinds))
