"""Define `nl2sql ask`, which answers one question."""

from enum import StrEnum
from typing import Annotated, Any

import typer

from nl2sql.cli.options import (
    EffortFlag,
    ExpensiveFlag,
    ModelFlag,
    NotesFlag,
    PipelineFlag,
    ReviewFlag,
    Sources,
    with_source_flags,
)
from nl2sql.settings import load_settings


class AskFormat(StrEnum):
    """These are the values of `--format` for `nl2sql ask`."""

    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    SQL = "sql"


@with_source_flags
def ask(
    question: Annotated[
        str, typer.Argument(help="With --continue, an answer or a follow-up.", show_default=False)
    ] = "",
    sources: Sources = None,
    effort: EffortFlag = None,
    review: ReviewFlag = None,
    model: ModelFlag = None,
    notes: NotesFlag = None,
    form: Annotated[AskFormat, typer.Option("--format")] = AskFormat.TABLE,
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Do not tell the steps.")] = False,
    run: Annotated[
        str | None, typer.Option("--continue", metavar="RUN", help="Go on from a run, or `last`.")
    ] = None,
    no_clarify: Annotated[
        bool, typer.Option("--no-clarify", help="Print a question back, and do not wait.")
    ] = False,
    assume: Annotated[
        bool, typer.Option("--assume", help="Take the likeliest reading, and say which.")
    ] = False,
    keep_term: Annotated[
        bool,
        typer.Option("--keep-term", help="Keep what you clarify, or what is proposed, as a term."),
    ] = False,
    pipeline: PipelineFlag = False,
    allow_expensive: ExpensiveFlag = False,
    **source_flags: Any,
) -> None:
    """Answer one question."""
    from nl2sql.agent.question import checked_question

    is_skipping = run and assume and not question
    question = question if is_skipping else checked_question(question)
    switches = {"assume": assume, "pipeline": pipeline, "allow_expensive": allow_expensive}
    source_flags |= {name: True for name, is_on in switches.items() if is_on}
    settings = load_settings(effort=effort, review=review, model=model, **source_flags)

    from nl2sql.agent.conversation import stored_run
    from nl2sql.catalog.knowledge.note_files import read_notes
    from nl2sql.cli.ask_flow import ask_question
    from nl2sql.cli.output import print_answer, print_for_people
    from nl2sql.cli.signals import until_stopped

    previous = stored_run(settings, run) if run else None
    names = sources or (previous.start.source_names if previous else [])
    work = ask_question(
        question,
        names,
        read_notes(notes) if notes else "",
        previous,
        settings,
        show_steps=not quiet,
        may_clarify=not no_clarify,
        keep_term=keep_term,
    )
    answer, kinds = until_stopped(work, question)
    is_for_people = form == AskFormat.TABLE and answer.status == "answered"
    raise typer.Exit(
        print_for_people(answer, kinds) if is_for_people else print_answer(answer, form, kinds)
    )
