"""Define `nl2sql schema`, which lists a source's tables."""

from typing import Annotated, Any

import typer

from nl2sql.cli.console import say
from nl2sql.cli.options import NotesFlag, Sources, TableOrJson, with_source_flags
from nl2sql.printable import counted, one_line
from nl2sql.settings import load_settings


@with_source_flags
def schema(
    sources: Sources = None,
    notes: NotesFlag = None,
    form: Annotated[TableOrJson, typer.Option("--format")] = TableOrJson.TABLE,
    **source_flags: Any,
) -> None:
    """List the tables, with their columns, types, keys, descriptions and row counts."""
    import asyncio

    from nl2sql.agent.workspace import Workspace
    from nl2sql.catalog.knowledge.note_files import read_notes
    from nl2sql.cli.output import print_json, print_table
    from nl2sql.sources.schema import Schema

    settings, given = load_settings(**source_flags), read_notes(notes) if notes else ""
    workspace = asyncio.run(Workspace.open(sources or [], settings, given, say))
    source, tables = workspace.source, workspace.catalog.tables
    for notice in workspace.notices(in_full=True):
        say(notice)
    if form == TableOrJson.JSON:
        print_json(Schema(source=source.name, dialect=source.dialect, tables=tables).model_dump())
        return
    print(one_line(f"{source.name} ({source.dialect}), {counted(len(tables), 'table')}"))
    for table in tables:
        print(f"\n{one_line(table.full_name)}  {one_line(table.facts)}")
        width = 4 if any(column.comment for column in table.columns) else 3
        rows = [[c.name, c.type, c.key, c.comment or ""][:width] for c in table.columns]
        print_table(["column", "type", "key", "description"][:width], rows)
