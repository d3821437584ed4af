"""`nl2sql ask`."""

from enum import StrEnum
from typing import Annotated, Any

import typer

from nl2sql.cli.options import EffortFlag, ModelFlag, NotesFlag, ReviewFlag, Sources
from nl2sql.cli.reading_flags import with_reading_flags
from nl2sql.settings import load_settings


class AskFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    SQL = "sql"


@with_reading_flags
def ask(
    question: str,
    sources: Sources = None,
    effort: EffortFlag = None,
    review: ReviewFlag = None,
    model: ModelFlag = None,
    notes: NotesFlag = None,
    form: Annotated[AskFormat, typer.Option("--format")] = AskFormat.TABLE,
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Do not tell the steps.")] = False,
    **reading: Any,
) -> None:
    """Answer one question."""
    from nl2sql.agent.question import checked_question

    question = checked_question(question)
    settings = load_settings(effort=effort, review=review, ollama_model=model, **reading)

    from nl2sql.catalog.notes import read_notes
    from nl2sql.cli.asking import ask_once
    from nl2sql.cli.output import print_answer
    from nl2sql.cli.running import until_stopped
    from nl2sql.printable import printable

    work = ask_once(
        question, sources or [], settings, read_notes(notes) if notes else "", not quiet
    )
    answer, kinds = until_stopped(work, question)
    is_for_people = form == AskFormat.TABLE and answer.status == "answered"
    if is_for_people:
        print(printable(f"{answer.sql}\n"))
    code = print_answer(answer, form, kinds)
    if is_for_people:
        print(printable(f"\n{answer.summary} ({answer.agreement})"))
        for other in answer.alternatives:
            print(printable(f"{other}\n  {' '.join(other.sql.split())}"))
    raise typer.Exit(code)
