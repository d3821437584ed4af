"""Define `nl2sql mark` and `nl2sql knowledge`, which save examples and list what is saved."""

from enum import StrEnum
from typing import Annotated, Any

import typer

from nl2sql.cli.console import say
from nl2sql.cli.options import Sources, TableOrJson, with_source_flags
from nl2sql.errors import UsageError
from nl2sql.settings import load_settings


class Mark(StrEnum):
    """A mark is what the user says of an answer."""

    RIGHT = "right"
    WRONG = "wrong"


@with_source_flags
def mark(
    run: Annotated[str, typer.Argument(help="A run's id, or `last`.")],
    verdict: Mark,
    sql: Annotated[str | None, typer.Option(help="The right SQL for a wrong answer.")] = None,
    sources: Sources = None,
    **source_flags: Any,
) -> None:
    """Mark an answer. A right one, or a correction, is saved as an example."""
    from nl2sql.agent.conversation import stored_run
    from nl2sql.agent.learning import example_of, mark_run
    from nl2sql.catalog.knowledge.store import KnowledgeFile
    from nl2sql.sources.open.opener import open_source

    settings, is_right = load_settings(**source_flags), verdict == Mark.RIGHT
    if sql and is_right:
        raise UsageError("--sql corrects a wrong answer. Leave it out, or mark the run wrong.")
    marked = stored_run(settings, run)
    knowledge = KnowledgeFile(settings, marked.start.source_names)
    if sql:
        with open_source(sources or marked.start.source_names, settings).connect() as connection:
            connection.bind(sql)
    example = mark_run(settings, marked, is_right)
    if sql and (example := example_of(marked, sql)):
        knowledge.put(example)
    advice = "" if is_right else " Give the right query with --sql to have it saved."
    say(
        f"Marked {verdict}." + (f" Saved as an example in {knowledge.path}." if example else advice)
    )


@with_source_flags
def knowledge(
    sources: Sources = None,
    form: Annotated[TableOrJson, typer.Option("--format")] = TableOrJson.TABLE,
    **source_flags: Any,
) -> None:
    """List a source's saved terms and examples, and any that no longer fit its schema."""
    from nl2sql.catalog.catalog import Catalog
    from nl2sql.catalog.knowledge.staleness import why_stale
    from nl2sql.catalog.knowledge.store import KnowledgeFile
    from nl2sql.cli.output import print_json, print_table
    from nl2sql.sources.open.opener import open_source

    settings = load_settings(**source_flags)
    source = open_source(sources or [], settings, say)
    file = KnowledgeFile(settings, source.names)
    with source.connect() as connection:
        catalog = Catalog(source.dialect, connection.tables(), {})
        found = [(entry, why_stale(entry, catalog, connection)) for entry in file.read().entries]
    if form == TableOrJson.JSON:
        listed: dict[str, list[Any]] = {"terms": [], "examples": []}
        for entry, why in found:
            listed[entry.section].append(entry.model_dump() | {"stale": why})
        return print_json({"path": str(file.path), **listed})
    say(f"Kept in {file.path}")
    rows = [[entry.noun, *entry.texts, why or ""] for entry, why in found]
    return print_table(["kind", "for", "means", "stale because"], rows)
