"""Define the lines of a result file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from nl2sql.evaluation.appended import AppendedFile, Line
from nl2sql.trace.answer import Answer
from nl2sql.trace.events import Event, ModelReplied, ModelRequested, ToolRequested
from nl2sql.trace.purposes import task_of


class Result(Answer, Line):
    """A result is one question's answer, with its score and its cost."""

    id: str | int
    db: str | int | None = None
    match: bool | None = None  # None without a gold query that runs
    loose_match: bool | None = None  # allowing extra columns on either side
    gold_error: str | None = None
    model: str | None = None
    seconds: float = 0
    tokens: int = 0  # read and written, those in the server's cache included
    reply_tokens: int = 0
    model_calls: int = 0
    tool_calls: int = 0
    retries: int = 0
    setup: str  # a digest of the question and of every setting that bears on its answer


def result_file(path: Path) -> AppendedFile[Result]:
    return AppendedFile(path, Result, "a result file")


def cost_of(events: Sequence[Event]) -> dict[str, Any]:
    """Return the fields of a result that count a run's tokens, calls and retries."""
    replies = [
        event.reply for event in events if isinstance(event, ModelReplied) and not event.busy
    ]
    purposes = [event.purpose for event in events if isinstance(event, ModelRequested)]
    return {
        "tokens": sum(reply.prompt_tokens + reply.reply_tokens for reply in replies),
        "reply_tokens": sum(reply.reply_tokens for reply in replies),
        "model_calls": len(replies),
        "tool_calls": sum(isinstance(event, ToolRequested) for event in events),
        "retries": sum(task_of(purpose).is_retry for purpose in purposes),
    }
