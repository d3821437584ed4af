"""Define `nl2sql eval`, which scores the agent on a file of questions."""

from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from nl2sql.cli.options import (
    EffortFlag,
    ModelFlag,
    NotesFlag,
    PipelineFlag,
    ReviewFlag,
    Sources,
    TableOrJson,
    with_source_flags,
)
from nl2sql.errors import UsageError
from nl2sql.settings import ReviewMode, load_settings

# Each part of the agent, and the setting that turns it off.
SWITCHES: dict[str, dict[str, Any]] = {
    "tools": {"tool_rounds": 0},
    "flat": {"flat_view": False},
    "samples": {"sample_values": False},
    "grounding": {"grounding": False},
    "examples": {"examples": 0},
    "mends": {"mends": False},
    "doubts": {"doubts": False},
    "repair": {"repairs": 0},
    "vote": {"candidates": 1},
    "thinking": {"thinking": False},
    "review": {"review": ReviewMode.NEVER},
    "summary": {"summary": False},
    "intent": {"intent": False},
    "history": {"history": False},
    "notes": {"read_notes": False},
}
Part = StrEnum("Part", list(SWITCHES))  # type: ignore[misc]


def _file(text: str) -> Any:
    return typer.Option(metavar="FILE", help=text)


@with_source_flags
def evaluate(
    questions: Annotated[Path, typer.Argument(help="JSON Lines or CSV: question, gold_sql.")],
    out: Annotated[Path, _file("One JSON line a question. An unfinished one is resumed.")],
    databases: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Holds NAME/NAME.sqlite for each `db`.")
    ] = None,
    sources: Sources = None,
    candidates: Annotated[
        list[Path] | None, _file("Recorded SQL (id, sql) in place of the model. Repeatable.")
    ] = None,
    cache: Annotated[Path | None, _file("Keep the model's replies here, and reuse them.")] = None,
    sample: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Only a fixed sample of N questions.")
    ] = None,
    without: Annotated[
        list[Part] | None, typer.Option(help="Turn a part of the agent off. Repeatable.")
    ] = None,
    today: Annotated[
        datetime | None, typer.Option(formats=["%Y-%m-%d"], help="The date that the model is told.")
    ] = None,
    restart: Annotated[bool, typer.Option("--restart", help="Discard --out's results.")] = False,
    langfuse: Annotated[
        bool, typer.Option("--langfuse", help="Send the runs to Langfuse, with a `match` score.")
    ] = False,
    rpm: Annotated[
        float | None, typer.Option(metavar="N", help="At most N model requests a minute.")
    ] = None,
    pipeline: PipelineFlag = False,
    effort: EffortFlag = None,
    review: ReviewFlag = None,
    model: ModelFlag = None,
    notes: NotesFlag = None,
    form: Annotated[TableOrJson, typer.Option("--format")] = TableOrJson.TABLE,
    **source_flags: Any,
) -> None:
    """Run a file of questions through the agent, and score the answers."""
    if databases and sources:
        raise UsageError("Give --databases or --source, not both.")
    if databases and not databases.is_dir():
        raise UsageError(f"{databases} is not a folder. Give --databases the one with NAME/.")
    flags = {"effort": effort, "review": review, "model": model, **source_flags}
    flags |= {"pipeline": pipeline or None, "requests_per_minute": rpm}
    for part in without or []:
        flags |= SWITCHES[part]
    settings = load_settings(**flags)
    if settings.seed is None:  # The same command should give the same figures.
        settings = settings.model_copy(update={"seed": 0})

    from nl2sql.catalog.knowledge.note_files import read_notes
    from nl2sql.catalog.knowledge.notes import Notes
    from nl2sql.cli.commands.results import print_figures
    from nl2sql.cli.eval_flow import run_evaluation
    from nl2sql.evaluation.evaluation import Evaluation
    from nl2sql.evaluation.questions import read_questions, read_recorded, sample_of
    from nl2sql.evaluation.reply_cache import ReplyCache

    asked = read_questions(questions)
    if not databases and not sources and any(question.db for question in asked):
        raise UsageError("Say where the questions' data is, with --databases DIR or --source.")
    recorded = [read_recorded(path) for path in candidates or []]
    for path, queries in zip(candidates or [], recorded, strict=True):
        if not any(str(question.id) in queries for question in asked):
            raise UsageError(f"{path} has none of the ids of {questions}. Check that they belong.")
    evaluation = Evaluation(
        settings,
        databases,
        sources or [],
        notes=read_notes(notes) if notes and settings.read_notes else Notes(),
        today=today.date() if today else None,
        recorded=recorded,
        cache=ReplyCache(cache) if cache else None,
    )
    asked = sample_of(asked, sample) if sample else asked
    print_figures(run_evaluation(evaluation, asked, out, restart, langfuse), form, out)
