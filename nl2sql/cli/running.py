"""Drive a run from the command line."""

import asyncio
from typing import TYPE_CHECKING

from nl2sql.cli.console import say
from nl2sql.cli.signals import Result
from nl2sql.errors import SourceError
from nl2sql.printable import one_line
from nl2sql.trace.answer import Answer
from nl2sql.trace.events import ResultChosen
from nl2sql.trace.live import Notice, Update
from nl2sql.trace.steps import duration, steps_of

if TYPE_CHECKING:
    from nl2sql.agent.runtime.run import Run


async def follow(run: "Run", show_steps: bool) -> Result:
    """Execute the run, telling its steps on stderr as they finish."""
    told = 0

    def tell(update: Update) -> None:
        nonlocal told
        if isinstance(update, Notice):
            say(update.message)
        elif show_steps and run.events and update is run.events[-1]:
            steps = steps_of(run.events)
            finished = steps[told : len(steps) - steps[-1].is_pending]
            for number, step in enumerate(finished, told + 1):
                line = f"{number:3} {step.kind:6} {one_line(step.label, 58):58}"
                say(f"{line} {duration(step.seconds):>6}".rstrip())
            told += len(finished)

    run.subscribe(tell)
    try:
        answer = await run.execute()
    except asyncio.CancelledError:
        answer = Answer(status="cancelled", question=run.start.question, run_id=run.start.run_id)
    if isinstance(run.failure, SourceError):
        raise run.failure
    chosen = [event for event in run.events if isinstance(event, ResultChosen)]
    return answer, chosen[-1].rows.kinds if chosen else []
