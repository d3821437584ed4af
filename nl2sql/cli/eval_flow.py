"""Drive an evaluation from the command line: resume it, show its progress, and send its scores."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import aclosing
from datetime import timedelta
from pathlib import Path

import typer

from nl2sql.agent.assistant import Assistant
from nl2sql.cli.console import say
from nl2sql.cli.front_end import Terminal
from nl2sql.cli.signals import interrupt_on_terminate
from nl2sql.errors import UsageError
from nl2sql.evaluation.evaluation import Evaluation
from nl2sql.evaluation.questions import Question
from nl2sql.evaluation.results import Result, result_file
from nl2sql.printable import counted, one_line
from nl2sql.settings import Settings
from nl2sql.trace.files import find_trace, read_trace
from nl2sql.trace.langfuse.destination import HOW_TO_SET_UP, destination_of
from nl2sql.trace.langfuse.outbox import Outbox
from nl2sql.trace.marks import write_match


def run_evaluation(
    evaluation: Evaluation, questions: Sequence[Question], out: Path, restart: bool, send: bool
) -> list[Result]:
    """Ask the questions that `out` has no answer to yet, and return all the results."""
    outbox = _outbox(evaluation.settings) if send else None
    interrupt_on_terminate()
    try:
        results = asyncio.run(_run(evaluation, questions, out, restart))
    except KeyboardInterrupt:
        say(f"Stopped. The answers so far are in {out}, and the same command goes on from them.")
        raise typer.Exit(1) from None
    if outbox:
        _send(outbox, results)
    return results


async def _run(
    evaluation: Evaluation, questions: Sequence[Question], out: Path, restart: bool
) -> list[Result]:
    terminal = Terminal(downloads_embedder=True)
    async with aclosing(Assistant(evaluation.settings, terminal)) as assistant:
        if not evaluation.recorded:
            await evaluation.use_models_of(assistant)
        file = result_file(out)
        stored = {str(result.id): result for result in file.resume(restart)}
        done = _finished(evaluation, questions, stored, out)
        left = [question for question in questions if str(question.id) not in stored]
        began, resumed = time.monotonic(), len(done)
        async for result in evaluation.results(left):
            file.append(result)
            done.append(result)
            pace = (time.monotonic() - began) / (len(done) - resumed)
            _tell(
                done, len(questions), timedelta(seconds=round(pace * (len(questions) - len(done))))
            )
        return done


def _finished(
    evaluation: Evaluation, questions: Sequence[Question], stored: dict[str, Result], out: Path
) -> list[Result]:
    pairs = [(q, stored[str(q.id)]) for q in questions if str(q.id) in stored]
    for question, result in pairs:
        if result.setup != evaluation.setup_of(question):
            raise UsageError(
                f"{out} has an answer to '{question.id}' from other settings, or to another "
                "question. Name a new file in --out, or discard its results with --restart."
            )
        if question.conversation is not None and result.run_id:
            traces = evaluation.settings.folders.traces
            evaluation.recall(question, read_trace(find_trace(traces, result.run_id)))
    if pairs:
        say(f"{out} already has {len(pairs):,} of the {counted(len(questions), 'answer')}.")
    return [result for _, result in pairs]


def _tell(done: Sequence[Result], total: int, left: timedelta) -> None:
    last = done[-1]
    word = {True: "right", False: "wrong", None: "gold failed" if last.gold_error else ""}
    scored = [result.match for result in done if result.match is not None]
    so_far = f"{sum(scored) / len(scored):.0%} right, " if scored else ""
    say(
        f"{len(done):>{len(str(total))}}/{total}  {one_line(str(last.id), 30)}  {last.status:9} "
        f"{word[last.match]:5} {last.seconds:5.1f}s  ({so_far}{left} left)"
    )


def _outbox(settings: Settings) -> Outbox:
    if (destination := destination_of(settings)) is None:
        raise UsageError(f"Langfuse is not set up. {HOW_TO_SET_UP}")
    return Outbox(settings, destination)


def _send(outbox: Outbox, results: Sequence[Result]) -> None:
    from nl2sql.trace.langfuse.delivery import deliver  # The SDK is slow to import.

    for result in results:
        if result.run_id and result.match is not None:
            write_match(outbox.settings, result.run_id, result.match)
    outbox.enqueue_unsent({result.run_id for result in results if result.run_id})
    report = deliver(outbox)
    say(f"Sent {counted(report.runs, 'run')} to {outbox.destination.url}.")
    if report.problem:
        say(report.problem)
