"""`nl2sql trace sync`."""

from typing import Annotated

import typer

from nl2sql.errors import Nl2sqlError, UsageError
from nl2sql.printable import counted
from nl2sql.settings import load_settings

EveryRun = Annotated[
    bool, typer.Option("--all", help="Also send the runs from before Langfuse was set up.")
]


def sync(every_run: EveryRun = False) -> None:
    """Send the runs and marks that wait for Langfuse."""
    from nl2sql.trace.langfuse.destination import HOW_TO_SET_UP, destination_of

    settings = load_settings()
    if (destination := destination_of(settings)) is None:
        raise UsageError(f"Langfuse is not set up. {HOW_TO_SET_UP}")

    from nl2sql.cli.console import say
    from nl2sql.trace.langfuse.delivery import deliver
    from nl2sql.trace.langfuse.outbox import Outbox
    from nl2sql.trace.langfuse.trouble import cannot_store

    outbox = Outbox(settings, destination)
    try:
        if every_run:
            outbox.enqueue_unsent()
        report = deliver(outbox)
        backlog = outbox.backlog()
        others = len(set(outbox.unsent_runs()) - backlog.waiting)
    except OSError as error:
        raise Nl2sqlError(str(cannot_store(error))) from None
    marks = f" and {counted(report.marks, 'mark')}" if report.marks else ""
    running = f", of which {len(backlog.running):,} still running" if backlog.running else ""
    print(
        f"Sent {counted(report.runs, 'run')}{marks} to {destination.url}; "
        f"{len(backlog.waiting):,} waiting{running}."
    )
    if report.problem:
        raise Nl2sqlError(report.problem)
    if others:
        say(
            f"Not sent: {counted(others, 'run')} from before this Langfuse project was set up. "
            "`--all` sends those too."
        )
