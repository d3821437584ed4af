"""Define `nl2sql mark` and `nl2sql knowledge`, which save and list examples and terms."""

from collections.abc import Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nl2sql.cli.console import say
from nl2sql.cli.options import NotesFlag, Sources, TableOrJson, with_source_flags
from nl2sql.errors import UsageError
from nl2sql.settings import Settings, load_settings

if TYPE_CHECKING:
    from nl2sql.agent.workspace import Workspace
    from nl2sql.catalog.knowledge.entries import Term
    from nl2sql.catalog.knowledge.store import KnowledgeFile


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
    notes: NotesFlag = None,
    form: Annotated[TableOrJson, typer.Option("--format")] = TableOrJson.TABLE,
    keep: Annotated[
        str | None,
        typer.Option(metavar="RUN", help="Keep what a run, or `last`, clarified or proposed."),
    ] = None,
    take_terms: Annotated[
        bool, typer.Option("--take-terms", help="Copy those of a source with the same tables.")
    ] = False,
    decline_terms: Annotated[
        bool, typer.Option("--decline-terms", help="Stop offering another source's terms.")
    ] = False,
    **source_flags: Any,
) -> None:
    """List a source's saved terms and examples, and any that no longer fit its schema."""
    import asyncio

    from nl2sql.agent.workspace import Workspace
    from nl2sql.catalog.knowledge.note_files import read_notes
    from nl2sql.catalog.knowledge.staleness import why_stale
    from nl2sql.cli.output import print_json, print_table

    settings = load_settings(**source_flags)
    if sum([bool(keep), take_terms, decline_terms]) > 1:
        raise UsageError("--keep, --take-terms and --decline-terms exclude each other. Give one.")
    if keep and sources:
        raise UsageError("--keep saves a term for the run's own source. Leave out --source.")
    if keep:
        return _keep(settings, keep)
    given = read_notes(notes) if notes else ""
    workspace = asyncio.run(Workspace.open(sources or [], settings, given, say))
    _answer_offer(workspace, take_terms, decline_terms)
    file = workspace.knowledge
    saved = file.read()
    terms = [*workspace.notes.terms, *saved.terms]
    with workspace.source.connect() as connection:
        found = [(e, why_stale(e, workspace.catalog, connection, terms)) for e in saved.entries]
    if form == TableOrJson.JSON:
        listed: dict[str, list[Any]] = {"terms": [], "examples": []}
        for entry, why in found:
            listed[entry.section].append(entry.model_dump() | {"stale": why})
        return print_json({"path": str(file.path), **listed})
    say(f"Kept in {file.path}")
    rows = [[entry.noun, *entry.texts, why or ""] for entry, why in found]
    return print_table(["kind", "for", "means", "stale because"], rows)


def _keep(settings: Settings, run: str) -> None:
    from nl2sql.agent.learning import keep_terms
    from nl2sql.catalog.knowledge.store import KnowledgeFile
    from nl2sql.trace.files import find_trace, read_trace, started

    events = read_trace(find_trace(settings.folders.traces, run))
    file = KnowledgeFile(settings, started(events).source_names)
    say_kept(keep_terms(file, events), file)


def say_kept(terms: Sequence["Term"], file: "KnowledgeFile") -> None:
    """Tell the user which terms were saved, and where."""
    for term in terms:
        say(f'"{term.term}" means {term.meaning}')
    say(f"Kept in {file.path}.")


def _answer_offer(workspace: "Workspace", take: bool, decline: bool) -> None:
    """Take or decline the terms of an earlier source, or else tell that there are some."""
    from nl2sql.agent.earlier_terms import find_offer, open_offer, stop_offering, take_over

    if decline:
        stop_offering(workspace)
        say("No other source's terms will be offered here. --take-terms still copies them.")
    elif not take:
        if offer := open_offer(workspace):
            say(f"{offer} Add --take-terms to use the same here, or --decline-terms.")
    elif offer := find_offer(workspace):
        take_over(workspace, offer)
        say(f"{offer} This source now has the same.")
    else:
        say("No source with the same tables has a term that this one lacks.")
