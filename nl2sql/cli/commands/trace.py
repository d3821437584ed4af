"""Define `nl2sql trace`, whose subcommands list, show, remove and send past runs."""

from enum import StrEnum
from typing import Annotated

import typer

from nl2sql.cli.commands.app import require_terminal, run_app
from nl2sql.cli.console import say
from nl2sql.cli.options import TableOrJson
from nl2sql.errors import Nl2sqlError, UsageError
from nl2sql.printable import counted, one_line, printable
from nl2sql.settings import load_settings

app = typer.Typer(help="Look at past runs.", no_args_is_help=True, rich_markup_mode=None)

EveryRun = Annotated[
    bool, typer.Option("--all", help="Also send the runs from before Langfuse was set up.")
]
RunName = Annotated[
    str, typer.Argument(metavar="RUN", help="A run's id or a part of it, `last`, or a trace file.")
]


class ShowFormat(StrEnum):
    """These are the values of `--format` for `nl2sql trace show`."""

    TABLE = "table"
    JSON = "json"
    MARKDOWN = "markdown"
    MERMAID = "mermaid"


@app.command("list")
def list_runs(
    limit: Annotated[int, typer.Option(min=0, help="How many to list; 0 for all.")] = 50,
    form: Annotated[TableOrJson, typer.Option("--format")] = TableOrJson.TABLE,
) -> None:
    """List past runs, the newest first."""
    from nl2sql.cli.output import print_json, print_table
    from nl2sql.trace.listing import summarise, trace_files
    from nl2sql.trace.steps import duration

    files = trace_files(load_settings().folders.traces)
    runs = [summarise(path) for path in files[: limit or None]]
    if form == TableOrJson.JSON:
        print_json([vars(run) for run in runs])
    elif runs:
        rows = [
            [r.run_id, r.when, r.status, duration(r.seconds), r.source, one_line(r.question, 70)]
            for r in runs
        ]
        print_table(["run", "started", "status", "took", "source", "question"], rows, {3})
    else:
        say("There are no runs yet. Ask a question with `nl2sql` or `nl2sql ask`.")
    if len(runs) < len(files):
        say(f"These are the newest {len(runs):,} of {len(files):,}. `--limit 0` lists them all.")


@app.command()
def show(
    run: RunName, form: Annotated[ShowFormat, typer.Option("--format")] = ShowFormat.TABLE
) -> None:
    """Print the steps of a run, write it as a report, or draw it."""
    from nl2sql.cli.output import print_json
    from nl2sql.trace.compatibility import as_public
    from nl2sql.trace.files import find_trace, read_trace
    from nl2sql.trace.reports import markdown_report, mermaid_report, plain_report

    events = read_trace(find_trace(load_settings().folders.traces, run))
    if form == ShowFormat.JSON:
        print_json([as_public(event).model_dump(mode="json") for event in events])
    else:
        reports = {"table": plain_report, "markdown": markdown_report, "mermaid": mermaid_report}
        print(printable(reports[form](events)))


@app.command("open")
def open_run(run: RunName) -> None:
    """Step through a run in the app, with no model and no database."""
    from nl2sql.trace.files import find_trace, read_trace

    events = read_trace(find_trace(load_settings().folders.traces, run))
    require_terminal("`nl2sql trace show`")

    from nl2sql.ui.app import make_app

    run_app(make_app([], trace=events))


@app.command()
def prune(
    older_than: Annotated[
        float | None, typer.Option(min=0, metavar="DAYS", help="Remove runs older than this.")
    ] = None,
    keep: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Remove all but the newest N.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list them.")] = False,
) -> None:
    """Remove old runs. Nothing else ever does. With both limits, a run must be past both."""
    from nl2sql.trace.cleanup import remove_run, runs_to_prune

    if older_than is None and keep is None:
        raise UsageError("Say which runs to remove, with --older-than DAYS or --keep N.")
    settings = load_settings()
    old, waiting = runs_to_prune(settings, older_than, keep or 0)
    for run_id in old:
        if not dry_run:
            remove_run(settings, run_id)
        print(one_line(run_id))
    say(f"{'Would remove' if dry_run else 'Removed'} {counted(len(old), 'run')}.")
    if waiting:
        say(
            f"Kept {counted(waiting, 'run')} that Langfuse has yet to get. See `nl2sql trace sync`."
        )


@app.command()
def sync(every_run: EveryRun = False) -> None:
    """Send the runs and marks that wait for Langfuse."""
    from nl2sql.trace.langfuse.destination import HOW_TO_SET_UP, destination_of

    settings = load_settings()
    if (destination := destination_of(settings)) is None:
        raise UsageError(f"Langfuse is not set up. {HOW_TO_SET_UP}")

    from nl2sql.trace.langfuse.delivery import deliver
    from nl2sql.trace.langfuse.errors import cannot_store
    from nl2sql.trace.langfuse.outbox import Outbox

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
