"""Define `nl2sql schema`, which lists a source's tables."""

from typing import Annotated, Any

import typer

from nl2sql.cli.console import say
from nl2sql.cli.options import Sources, TableOrJson, with_source_flags
from nl2sql.printable import counted, one_line
from nl2sql.settings import load_settings


@with_source_flags
def schema(
    sources: Sources = None,
    form: Annotated[TableOrJson, typer.Option("--format")] = TableOrJson.TABLE,
    **source_flags: Any,
) -> None:
    """List the tables, with their columns, types, keys and row counts."""
    from nl2sql.catalog.catalog import build_catalog
    from nl2sql.cli.output import print_json, print_table
    from nl2sql.sources.open.opener import open_source
    from nl2sql.sources.schema import Schema

    source = open_source(sources or [], load_settings(**source_flags), say)
    with source.connect() as connection:
        tables = build_catalog(connection, source.dialect).tables
    for notice in source.notices:
        say(notice)
    if form == TableOrJson.JSON:
        print_json(Schema(source=source.name, dialect=source.dialect, tables=tables).model_dump())
        return
    print(one_line(f"{source.name} ({source.dialect}), {counted(len(tables), 'table')}"))
    for table in tables:
        print(f"\n{one_line(table.full_name)}  {one_line(table.facts)}")
        print_table(["column", "type", "key"], [[c.name, c.type, c.key] for c in table.columns])
